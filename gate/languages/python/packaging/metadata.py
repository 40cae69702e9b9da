"""Building a Python package's metadata with its own backend, without the network and without installing anything."""

from dataclasses import dataclass
from pathlib import Path

from gate import process
from gate.discovery.files import Files
from gate.discovery.tools import Tools
from gate.languages.manifests import BuildSite, MetadataBuild, NotBuilt
from gate.languages.python.packaging import backends
from gate.model import paths
from gate.model.command import Command, Origin

_BUILDER = "_gate_metadata"  # the injected module that calls the backend
_UNAVAILABLE = 127  # its exit status when it lacks something that the build needs


@dataclass(frozen=True)
class PythonMetadataBuild(MetadataBuild):
    files: Files
    folder: str

    unavailable_status = _UNAVAILABLE
    by_hand = ("pip", "install", "--dry-run", "--no-deps", ".")

    def command(self, tools: Tools) -> Command:
        manifests = (paths.join(self.folder, name) for name in ("pyproject.toml", "setup.py"))
        return Command(
            run=tools.fill(["{python}", "-m", _BUILDER], self.folder),
            folder=self.folder,
            interpreter=tools.interpreter(self.folder, "python"),
            language="python",
            origin=Origin(next(path for path in manifests if path in self.files.snapshot)),
        )

    def prepare(self, command: Command, site: BuildSite) -> tuple[str, ...] | NotBuilt:
        from gate.languages.python.packaging.environment import Environment  # slow to import, and no plan needs it

        backend = backends.find(self.files, self.folder, site.rules.backends)
        working_folder = site.root / command.folder
        python = process.find_program(command.interpreter or "", working_folder, site.env)
        environment = Environment.of(python, site.scratch, site.env) if python else None
        if not (backend and python and environment):
            return NotBuilt(f"{command.interpreter} could not be started")

        import_folders = list(backend.path)
        if lacking := environment.lacks(backend.requires):
            borrowed = _from_uv_cache(backend.requires, python, working_folder, site)
            if borrowed is None:
                return NotBuilt(f"the environment lacks {', '.join(lacking)}")
            import_folders.append(borrowed)
        return (python, *command.run[1:], backend.name, *import_folders)


def _from_uv_cache(requirements: tuple[str, ...], python: str, folder: Path, site: BuildSite) -> str | None:
    """A scratch folder with the build's requirements. uv has them in its cache if it ever built the package."""
    uv = process.find_program("uv", folder, site.env)
    if uv is None or not folder.is_dir():
        return None
    target = str(site.new_folder())
    install = [uv, "pip", "install", "--offline", "--no-build", "--python", python, "--target", target]
    finished = process.capture([*install, "--", *requirements], folder, site.env)
    return target if finished.code == 0 else None

"""Finding a project's Python interpreter, and reading the options that a command gives to it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gate.discovery.runtime import Runtime
from gate.errors import GateError
from gate.model import paths
from gate.model.config import Config, Discovery

_USUAL_NAMES = ("python", "python3")


class PythonRuntime(Runtime):
    def find_interpreter(self, root: Path, folder: str, config: Config, env: Mapping[str, str]) -> str:
        if config.python:
            return _stated_interpreter(config.python, root, env)
        for environment in _environments(root, folder, config, env):
            interpreter = environment / "bin/python"
            if os.path.lexists(interpreter):
                return str(interpreter)
        return next((name for name in _USUAL_NAMES if _can_be_run(name, env)), "python")

    def means_the_projects_interpreter(self, program: str) -> bool:
        return program in _USUAL_NAMES

    def is_interpreter(self, program: str) -> bool:
        return re.fullmatch(r"python[\d.]*", paths.name(program)) is not None

    def interpreter_flags(self, prefix: Sequence[str], rules: Discovery) -> list[str]:
        """For `python -O -W error -m`, these are `O` and `Werror`."""
        options = re.search(r"(?:python|pypy)[\d.]*((?: -[WX] ?\S+| -\w+)+)( -m( |$)|$)", " ".join(prefix))
        if not options or not rules.interpreter_flags:
            return []
        return [flag.replace(" ", "") for flag in re.findall(rules.interpreter_flags, options[1])]

    def shuts_gate_out(self, prefix: Sequence[str], rules: Discovery) -> bool:
        """In isolated mode, Python ignores PYTHONPATH."""
        return "I" in self.interpreter_flags(prefix, rules)

    def module_option(self, prefix: Sequence[str]) -> str | None:
        return "-m" if "-m" in prefix else None

    def module_aliases(self, module: str) -> Sequence[str]:
        top_package = module.partition(".")[0]
        return (module, module.removesuffix(".__main__"), top_package)


def _environments(root: Path, folder: str, config: Config, env: Mapping[str, str]) -> Iterator[Path]:
    """The places where the folder's environment may be, best first. The first that has an interpreter is taken."""
    for enclosing in paths.upwards(folder):
        for name in config.discovery.environments:
            yield root / enclosing / name
    if activated := env.get("VIRTUAL_ENV"):
        yield Path(os.path.abspath(activated))


def _stated_interpreter(stated: str, root: Path, env: Mapping[str, str]) -> str:
    interpreter = os.path.abspath(root / os.path.expanduser(stated)) if "/" in stated else stated
    if not _can_be_run(interpreter, env):
        raise GateError(
            f"python: {stated} in the configuration is not a program that can be run",
            "Create that environment, or name another interpreter.",
        )
    return interpreter


def _can_be_run(program: str, env: Mapping[str, str]) -> bool:
    return shutil.which(program, path=env.get("PATH", os.defpath)) is not None

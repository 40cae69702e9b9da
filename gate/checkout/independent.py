"""A side that shares nothing with the caller: its own objects, and its own dependencies."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gate import process
from gate.checkout import clone, dependencies, folders, overlay
from gate.checkout.side import Side, inherited
from gate.errors import GateError
from gate.git.repository import Repository
from gate.model.change import Snapshot
from gate.model.command import Package
from gate.model.config import PythonGraph


@dataclass
class Independent:
    side: Side
    copied: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    exposed: list[str] = field(default_factory=list)  # environments that would import the caller's code


@dataclass(frozen=True)
class Maker:
    repo: Repository
    wanted: Callable[[], Sequence[str]]  # the caller's dependency folders
    programs: Sequence[str]  # those that the command may start, as the caller would find them
    named: Sequence[Path]  # further virtual environments that it names
    python: PythonGraph

    def make(self, name: str, snapshot: Snapshot, commit: str, packages: Sequence[Package], home: Path) -> Independent:
        repo = self.repo
        side = Side(
            name, home / (repo.root.name or "root"), repo.root, snapshot, home / ".settings", inherited(repo.env)
        )
        made = Independent(side)
        try:
            absent = clone.make(repo, snapshot, commit, side.root, independent=True)
            made.problems += [
                f"the submodule {path} is not here; run `git submodule update --init --recursive`" for path in absent
            ]
            homes = filter(None, (overlay.home_of(Path(program)) for program in self.programs))
            own = [home.relative_to(repo.root).as_posix() for home in homes if home.parent.is_relative_to(repo.root)]
            copied = [folder for folder in dict.fromkeys([*self.wanted(), *own]) if self._copy(made, folder)]
            dependencies.refresh_own_packages(copied, packages, side.root)
            made.problems += [
                problem for folder in copied for problem in dependencies.repoint(folder, repo.root, side.root)
            ]
            made.copied += copied
            self._share(made)
            side.write_settings(packages, self.python)
        except (GateError, OSError) as error:
            made.problems.append(f"its clone could not be made: {'. '.join(str(error).splitlines())}")
        leading_back = (
            path for path in snapshot.links if Path(os.path.realpath(side.root / path)).is_relative_to(repo.root)
        )
        made.problems += [f"the link {path} leads into the caller" for path in leading_back]
        return made

    def _copy(self, made: Independent, folder: str) -> bool:
        side = made.side
        source, target = side.origin / folder, side.root / folder
        if os.path.lexists(target) or target.parent.resolve() != target.parent or not target.parent.is_dir():
            return False  # this commit has its own, or lacks the package
        real = source.resolve()
        is_python = (real / "pyvenv.cfg").is_file()
        if real.is_relative_to(side.origin):
            if real != source:
                target.symlink_to(side.root / real.relative_to(side.origin))
                folder = real.relative_to(side.origin).as_posix()
                if folder not in self.wanted():
                    made.problems.append(
                        f"the link {source.relative_to(side.origin)} leads to {folder}; name that in prove.dependencies"
                    )
                return False
            folders.copy([source], target.parent, keep_links=True)
            side.environments |= {source: target} if is_python else {}
            return True
        if is_python:
            overlay.make(real, target, side.settings)
            side.environments |= {real: target, source: target}
            made.shared.append(str(real))
        else:
            made.problems.append(f"the link {folder} escapes to {real}; install the dependencies here")
        return False

    def _share(self, made: Independent) -> None:
        """A virtual environment that was not copied gets a thin one over it, whose imports reach this side."""
        side = made.side
        for program in map(Path, self.programs):
            home = overlay.home_of(program)
            if home and home not in side.environments:
                side.environments[home] = side.settings.with_name(f".env{len(side.environments)}")
                overlay.make(home, side.environments[home], side.settings)
                made.shared.append(str(home))
            elif (
                not home
                and str(program) == self.programs[0]
                and side.locate(str(program)) == str(program)
                and _is_python(program)
            ):
                made.shared.append(str(program))
        made.shared += map(str, self.named)
        made.exposed += [str(home) for home in self.named if dependencies.leads_into(home, side.origin)]
        made.shared += [
            value
            for name in ("CONDA_PREFIX", "NODE_PATH")
            if (value := side.env.get(name)) and side.locate(value) == value
        ]


def _is_python(program: Path) -> bool:
    """Whether it runs on an installation that has packages of its own."""
    with suppress(OSError), open(program, "rb") as file:
        return program.name.startswith("python") or bool(re.match(rb"#!.*python", file.readline(200)))
    return False


def programs(argv: Sequence[str], folder: Path, repo: Repository) -> list[str]:
    """The command's own program, then the interpreter that a script of the project would get."""
    found = (process.find_program(name, folder, repo.env) for name in (argv[0], "python", "python3"))
    return list(dict.fromkeys(filter(None, found)))


def named_environments(argv: Sequence[str], folder: Path) -> list[Path]:
    """Virtual environments that the arguments, or a script among them, name by an absolute path."""
    texts = list(argv[1:])
    for word in argv:
        with suppress(OSError, ValueError):
            if (folder / word).is_file():
                with open(folder / word, "rb") as file:
                    texts.append(os.fsdecode(file.read(1 << 16)).partition("\n")[2])
    programs = (Path(path) for text in texts for path in re.findall(r"""/[^\s"':=;]+/bin/[\w.-]+""", text))
    return sorted(set(filter(None, map(overlay.home_of, programs))))

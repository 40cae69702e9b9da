"""The sides of one check, each made when it is first needed."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate import process
from gate.checkout import bytecode, carry, clone, overlay
from gate.checkout.side import Side, inherited
from gate.errors import GateError
from gate.git.repository import Repository
from gate.model import paths
from gate.model.change import Head, Snapshot
from gate.model.command import Command, Kind
from gate.model.config import Config, Recipe
from gate.model.plan import Plan

Prepare = Callable[[Side, Command], str | None]  # runs a setup command, and says what went wrong


class Sides:
    def __init__(
        self, repo: Repository, plan: Plan, config: Config, scratch: Path, cache: Path | None, prepare: Prepare
    ) -> None:
        """`cache` is where the working tree's build caches last from one check to the next."""
        self._repo, self._plan, self._config = repo, plan, config
        self._scratch, self._cache, self._prepare = scratch, cache, prepare
        self._made: dict[object, Side] = {}
        self._lock = threading.Lock()
        self.ignored = carry.Ignored(repo, plan, config.baseline, config.runs.caches)

    def head(self) -> Side:
        """The working tree itself, unless the head is something else, or has generated files that may be stale."""
        change = self._plan.change
        if change.head is Head.WORKTREE and not (self._config.baseline.setup or self.ignored.builds.needs_clones):
            return self._once("head", self._in_place)
        return self._once("head", lambda: self._clone("head", change.after, change.commit))

    def base(self) -> Side:
        return self._once("base", lambda: self._clone("base", self._plan.change.before, self._base_commit))

    def control(self) -> Side:
        """The head under the base's conditions. It shows what a clone alone does to a test."""
        change = self._plan.change
        return self._once("control", lambda: self._clone("head in a clone", change.after, change.commit))

    def hybrid(self, restore: Mapping[str, bytes | None]) -> Side:
        """The head's code under the base's tests."""
        change, name = self._plan.change, "head with the base's tests"
        return self._once(("hybrid", *restore), lambda: self._clone(name, change.after, change.commit, restore))

    def base_with_own_dependencies(self, command: Command) -> Side | None:
        return self._with_own_dependencies("base", self._plan.change.before, self._base_commit, command, self.base)

    def head_with_own_dependencies(self, command: Command) -> Side | None:
        """None unless they are installed afresh, and so may differ from the user's."""
        change = self._plan.change
        return self._with_own_dependencies("head from its lockfile", change.after, change.commit, command, lambda: None)

    def _with_own_dependencies(
        self, name: str, snapshot: Snapshot, commit: str | None, command: Command, usual: Callable[[], Side | None]
    ) -> Side | None:
        if self._config.baseline.setup:
            return usual()
        for folder in paths.upwards(command.folder):
            for key, recipe in self._config.baseline.recipes.items():
                if recipe.language == command.language and paths.join(folder, recipe.lockfile) in snapshot:
                    make = partial(self._from_recipe, name, snapshot, commit, recipe, folder, command)
                    return self._once((name, key, folder), make) if recipe.run else usual()
        return None

    @property
    def _base_commit(self) -> str | None:
        change = self._plan.change
        return change.base.sha if change.commit else None

    def _once(self, key: object, make: Callable[[], Side]) -> Side:
        with self._lock:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

    def _in_place(self) -> Side:
        root, snapshot = self._repo.root, self._plan.change.after
        bytecode.drop_stale(root, snapshot.folders)
        side = self._new("head", snapshot, root)
        if self._repo.attempt("check-ignore", "--quiet", "any/__pycache__/module.pyc").code:
            side.env = {**side.env, "PYTHONDONTWRITEBYTECODE": "1"}  # it would show in `git status`
        side.write_settings(self._plan.packages, self._config.radius.python)
        return side

    def _clone(
        self,
        name: str,
        snapshot: Snapshot,
        commit: str | None,
        restore: Mapping[str, bytes | None] | None = None,
        unshared: str | None = None,
    ) -> Side:
        side = self._new(name, snapshot, None)
        try:
            clone.make(self._repo, snapshot, commit, side.root)
            _lay_over(side.root, restore or {})
            self.ignored.copy_into(side.root)
            self.ignored.link_into(side.root, [unshared or ""])
            for real in [] if unshared else self._virtual_environments():
                self._overlay(side, real)
        except (GateError, OSError) as error:
            side.problem = f"its clone could not be made: {error}"
            return side
        side.write_settings(self._plan.packages, self._config.radius.python)
        side.restored, side.left_behind = tuple(restore or ()), self.ignored.left_behind
        if restore:  # these have no blob
            side.snapshot = replace(snapshot, files={**dict.fromkeys(restore, ""), **snapshot.files})
        if setup := self._config.baseline.setup:
            python = next((command.python for command in self._plan.commands if not command.folder), None)
            python = python or next((command.python for command in self._plan.commands), None)
            command = Command.unplanned(setup, "", Kind.BUILD, "baseline.setup")
            side.problem = self._prepare(side, replace(command, python=python))
        elif not unshared:
            self._build(side)
        return side

    def _build(self, side: Side) -> None:
        """The tests run on whatever a failed build leaves: a compiler may object and still write its output."""
        for command in self.ignored.builds.commands:
            if command.source in side.snapshot and (problem := self._prepare(side, command)):
                side.unbuilt[command] = problem

    def _from_recipe(
        self, name: str, snapshot: Snapshot, commit: str | None, recipe: Recipe, folder: str, command: Command
    ) -> Side:
        makes = paths.join(folder, recipe.makes or "")
        side = self._clone(name, snapshot, commit, unshared=recipe.makes or recipe.lockfile)
        run = tuple(word.replace("{python}", side.interpreter(command) or "python") for word in recipe.run)
        setup = replace(Command.unplanned(run, folder, Kind.BUILD, recipe.lockfile), env=tuple(recipe.env.items()))
        side.problem = side.problem or self._prepare(side, setup)
        if (python := side.root / makes / "bin/python").exists():
            side.python = python
        if not side.problem:
            self._build(side)
        return side

    def _new(self, name: str, snapshot: Snapshot, root: Path | None) -> Side:
        home = self._scratch / f"side{len(self._made)}"
        home.mkdir(exist_ok=True)
        cache = (self._cache if root else None) or home / "cache"
        stated = {key: value.replace("{cache}", str(cache)) for key, value in self._config.runs.env.items()}
        if root is None:  # the clone has the repository's own name, which tests and tools sometimes rely on
            root = home / "tree" / (self._repo.root.name or "root")
            stated |= {key: value.replace("{root}", str(root)) for key, value in self._config.baseline.env.items()}
        env = inherited({**self._repo.env, **stated})
        return Side(name, root, self._repo.root, snapshot, home / "settings", env)

    def _virtual_environments(self) -> list[Path]:
        names = {command.python for command in self._plan.commands if command.python}
        programs = filter(None, (process.find_program(name, self._repo.root, self._repo.env) for name in names))
        return sorted(set(filter(None, (overlay.home_of(Path(program)) for program in programs))))

    def _overlay(self, side: Side, real: Path) -> None:
        own = side.settings.with_name(f"env{len(side.environments)}")
        if real.is_relative_to(side.origin) and not (twin := side.root / real.relative_to(side.origin)).exists():
            own = twin
        overlay.make(real, own, side.settings)
        side.environments[real] = own


def _lay_over(root: Path, files: Mapping[str, bytes | None]) -> None:
    for path, content in sorted(files.items(), key=lambda item: item[1] is not None):  # removals first
        target = root / path
        mode = target.stat().st_mode if target.is_file() else None
        if mode or target.is_symlink():
            target.unlink()
        if content is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod(mode or 0o755)

"""Ignored build output: what a clone may be given, what each side must build for itself, and what nobody can trust."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate.engine.packages import Layout
from gate.engine.radius import closure
from gate.model import paths
from gate.model.change import Head
from gate.model.command import Command, Kind
from gate.model.config import Baseline, Built
from gate.model.plan import Plan


@dataclass(frozen=True)
class Builds:
    root: Path
    plan: Plan
    settings: Baseline
    ignored: Sequence[str]  # a folder ends in a slash

    @cached_property
    def carried(self) -> list[str]:
        outputs = [*(one for built in self.settings.built.values() for one, _ in self._outputs(built)), *self._in_graph]
        return [one for one in outputs if not self.is_stale(one)]

    @cached_property
    def commands(self) -> list[Command]:
        """What each side runs before anything else, a package's dependencies first."""
        found = {command.identity: command for output in self._wanted if (command := self._builder(output))}
        layout = Layout(self.plan.packages)

        def users(command: Command) -> int:
            own = [output for output in self.plan.graph.built if layout.of(output) == command.package]
            reached = {layout.of(path) for path in closure(self.plan.graph, own)}
            return len(layout.with_dependents({command.package, *reached}))

        return sorted(found.values(), key=lambda command: (-users(command), command.folder))

    @cached_property
    def untrusted(self) -> dict[str, str]:
        """Stale output that may be used and that gate cannot build, each with a source that the change touches."""
        lost = (output for output in self._wanted if output in self._stale and not self._builder(output))
        return {output: self._stale[output] for output in lost if not self._builds_itself(output)}

    @property
    def needs_clones(self) -> bool:
        """Building in the working tree would overwrite the user's output, and keep that of deleted sources."""
        return any(
            output not in self.untrusted and (output in self._stale or self._builder(output)) for output in self._wanted
        )

    def stale_in_use(self, command: Command) -> str | None:
        """Output that a run of `command` in the working tree would have used as it found it."""
        stale = (output for output in self._wanted if output in self._stale and not self._builds_itself(output))
        return None if command.kind is Kind.BUILD else min(stale, default=None)

    def is_stale(self, entry: str) -> bool:
        return any(paths.within(entry.rstrip("/"), output.rstrip("/")) for output in self._stale)

    @cached_property
    def _stale(self) -> dict[str, str]:
        plan, found = self.plan, {}
        for built in self.settings.built.values():
            if sources := [path for path in plan.change.paths if path in built.sources]:
                homes = dict(self._outputs(built))
                paired = {_stem(output) for output in homes if built.paired}
                for output, home in homes.items():
                    own = (path for path in sources if _stem(path) == _stem(output) or _stem(path) not in paired)
                    if source := next((path for path in own if paths.within(path, home)), None):
                        found[output] = source
        if self._in_graph and plan.code:
            layout, used = Layout(plan.packages), {*plan.radius.tests, *plan.code}
            outputs = (one.rstrip("/") for one in self._in_graph if self._builder(one))
            outdated = [
                one
                for one in outputs
                if not used.isdisjoint(closure(plan.graph, [one])) and self._is_outdated(one, layout)
            ]
            reached = closure(plan.graph, [*plan.code, *outdated])
            for output in self._in_graph:
                if output.rstrip("/") in reached or layout.of(output.rstrip("/")) in plan.radius.widened:
                    found.setdefault(output, min(plan.code))
        return found

    @cached_property
    def _wanted(self) -> list[str]:
        """Output that is stale or was never built, unless the graph shows that nothing planned uses it."""
        plan = self.plan
        if not plan.commands:
            return []
        opaque = any(
            one.kind in (Kind.TEST, Kind.CHECK, Kind.PROBE) and not (one.runner and not one.is_traced)
            for one in plan.commands
        )
        stale = [one for one in self._stale if opaque or one in self._in_graph or not self._is_a_bundle(one)]
        absent = [output for output in sorted(plan.graph.needed) if not (self.root / output).exists()]
        used = {*plan.radius.tests, *plan.code}
        return [*stale, *(output for output in absent if not used.isdisjoint(closure(plan.graph, [output])))]

    @cached_property
    def _in_graph(self) -> list[str]:
        """The ignored entries that the graph knows as output in use."""
        built = self.plan.graph.built
        return [entry for entry in self.ignored if entry.rstrip("/") in built] if built else []

    def _is_outdated(self, output: str, layout: Layout) -> bool:
        """Whether it may come from other sources than the sides', as after a pull or a switch of branches."""
        change, home = self.plan.change, layout.of(output)
        if change.head is not Head.WORKTREE:
            return True
        sources = (path for path in self.plan.graph.modules - self.plan.graph.tests if path in change.after)
        built = [self.root / output, *(self.root / output).rglob("*")]
        return _newest(self.root / path for path in sources if layout.of(path) == home) > _newest(built)

    def _outputs(self, built: Built) -> Iterator[tuple[str, str]]:
        for entry in self.ignored:
            home = paths.parent(entry.rstrip("/")) if built.beside else ""
            if entry in built.outputs and (
                not built.beside or paths.join(home, built.beside) in self.plan.change.after
            ):
                yield entry, home

    def _is_a_bundle(self, output: str) -> bool:
        named = any(output in one.outputs for one in self.settings.built.values() if one.beside)
        return named or output.rstrip("/") in self.plan.graph.built

    def _builder(self, output: str) -> Command | None:
        """The build script of its package, or of the nearest one around it."""
        manifests = {one.beside for one in self.settings.built.values()}
        scripts = [
            one for one in self.plan.discovered if one.kind is Kind.BUILD and paths.name(one.source) in manifests
        ]
        places = paths.ancestors(output.rstrip("/")) if self._is_a_bundle(output) else ()
        return next((one for place in places for one in scripts if one.folder == place), None)

    def _builds_itself(self, output: str) -> bool:
        """Whether its package's test script has steps before the runner, as `tsc && node --test dist` has."""
        own = (one for one in self.plan.commands if one.folder == paths.parent(output.rstrip("/")))
        return output in self._in_graph and any(one.runner and len(one.steps) > 1 for one in own)


def _stem(path: str) -> str:
    return path.rpartition(".")[0]


def _newest(files: Iterable[Path]) -> float:
    return max((file.stat().st_mtime for file in files if file.is_file()), default=0)

"""The smallest set of commands that verifies a change."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.engine.packages import Layout
from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Command, Confidence, Kind, Scope
from gate.model.config import Config, Reach, Stage
from gate.model.plan import Classification, Narrowing, Radius
from gate.model.trace import Spared


@dataclass(frozen=True)
class Planner:
    config: Config
    layout: Layout
    head: Snapshot
    discovered: Sequence[Command]
    radius: Radius
    changed: Collection[str]  # every changed path
    code: Collection[str]  # those that are neither docs nor inert
    everything: bool = False
    spared: Mapping[Command, Spared] = field(default_factory=dict)

    def plan(self, stages: Collection[str]) -> list[Command]:
        chosen: dict[object, Command] = {}
        for name in sorted(stages, key=lambda name: (self.config.stages[name].order, name)):
            for command in self._stage(name, self.config.stages[name]):
                _merge(chosen, command)
        commands = list(chosen.values())
        probes = (one for one in self.discovered if one.probe and any(path in one.paths for path in self.changed))
        commands = [one for one in commands if not any(_is_better_split(one, other) for other in commands)]
        return [*(one for one in commands if not any(_covers(other, one) for other in commands)), *probes]

    def serving(self, package: str, kind: Kind) -> list[Command]:
        """The commands of one kind for a package: stated ones, else its own, else those of the package around it."""
        of_kind = [command for command in self.discovered if command.kind is kind]
        stated = [
            one for one in of_kind if one.stated and (paths.within(package, one.folder) or one.package == package)
        ]
        if stated:
            return stated
        places = paths.upwards(package)
        return next(filter(None, ([one for one in of_kind if one.package == place] for place in places)), [])

    def _stage(self, name: str, stage: Stage) -> Iterator[Command]:
        found = list(self._declared(stage) if stage.reach is Reach.DECLARED else self._for_packages(stage))
        if not found and stage.otherwise and stage.otherwise in self.config.stages:
            yield from self._stage(stage.otherwise, replace(self.config.stages[stage.otherwise], otherwise=None))
        for command in found:
            focused = self._focus(command) if stage.focus else command
            if focused:
                yield replace(focused, reason=f"{name}: {focused.reason}", required=stage.required)

    def _declared(self, stage: Stage) -> Iterator[Command]:
        for command in self.discovered:
            if command.source in self.changed and command.kind in stage.kinds and not command.stated:
                yield from [one for one in self.serving(command.package, command.kind) if one.stated] or [command]

    def _for_packages(self, stage: Stage) -> Iterator[Command]:
        files = self.code if stage.required else self.changed
        for package in sorted(self._packages(stage, files)):
            for kind in stage.kinds:
                candidates = self.serving(package, kind) or (stage.fallback and self.serving(package, stage.fallback))
                if candidates:
                    yield from self._choose(candidates, self._languages(package, stage, files))

    def _packages(self, stage: Stage, files: Collection[str]) -> set[str]:
        changed = {self.layout.of(path) for path in files}
        if stage.reach is Reach.CHANGED:
            return changed
        if stage.reach is Reach.WORKSPACE:
            return set(self.layout.folders)
        reached = {self.layout.of(path) for path in self.radius.reached} if len(self.layout.folders) > 1 else set()
        return self.layout.with_dependents(changed | reached) | self.radius.widened

    def _languages(self, package: str, stage: Stage, files: Collection[str]) -> set[str | None]:
        """The languages that a stage is for in one package. None stands for all that it has."""
        own = [path for path in files if self.layout.of(path) == package] or files
        found = set(map(self.config.language_of, own))
        if Kind.TEST in stage.kinds:  # a test in one language may start a program in another
            found |= {
                one.language
                for one in self.serving(package, Kind.TEST)
                if not one.collects.isdisjoint(self.radius.tests)
            }
        whole = stage.reach is Reach.WORKSPACE or (Kind.TEST in stage.kinds and package in self.radius.widened)
        return found | {None} if whole else found

    def _choose(self, candidates: list[Command], languages: set[str | None]) -> list[Command]:
        """One command for each job."""
        if candidates[0].stated:
            return [one for one in candidates if not one.paths or self.everything or self._touches(one)]
        jobs = languages - {None}
        if None in languages:
            jobs |= {command.language for command in candidates if command.language} or {None}
        chosen = []
        for language in sorted(jobs, key=str):
            able = [command for command in candidates if command.language in (language, None)]
            if able:
                chosen.append(min(able, key=self._preference))
        return chosen

    def _touches(self, command: Command) -> bool:
        return any(path in command.paths for path in (*self.changed, *self.radius.reached))

    def _preference(self, command: Command) -> tuple[object, ...]:
        confidence = tuple(Confidence).index(command.confidence)
        return (command.runner is None, confidence, self.config.costs.get(command.cost, 0), command.language is None)

    def _focus(self, command: Command) -> Command | None:
        """The command on only the files that matter; None if there are none."""
        if spared := self.spared.get(command):
            known = (test for test in self.radius.tests if test in command.collects and test not in spared.files)
            files = sorted({*known, *(file for file in spared.pending if file not in command.collects)})
            command = replace(command, spared=spared)
        elif command.runner:
            whole = any(paths.within(folder, command.folder) for folder in self._widened_for(command))
            files = [test for test in self.radius.tests if test in command.collects]
            if whole or (files and len(files) == len(command.collects)):
                return command
        elif command.takes:
            mine = (path for path in self.code if command in self.serving(self.layout.of(path), command.kind))
            files = sorted(p for p in mine if p in self.head and p in command.takes and paths.within(p, command.folder))
        else:
            return command
        if not files and not (command.runner and len(command.steps) > 1):  # a script's other steps are checks too
            return None
        focused = naming(command, [path for path in files if path in self.head])
        if not focused or any("::" in command.run[at] for at in command.operands):
            return replace(command, files=tuple(files))
        return replace(command, files=tuple(files), focused=focused, scope=Scope.FILE)

    def _widened_for(self, command: Command) -> Iterator[str]:
        for package in self.radius.widened:
            if command in self.serving(package, command.kind):
                yield command.folder if paths.within(command.folder, package) else package


def naming(command: Command, files: Sequence[str]) -> tuple[str, ...] | None:
    """The command as a person would type it for these files, if it can be told them."""
    if not (files and command.names):
        return None
    if command.names == "folders":
        folders = dict.fromkeys(paths.relative(path, command.folder).rpartition("/")[0] for path in files)
        named = [f"./{folder}".rstrip("/") for folder in folders]
    else:
        named = [operand(paths.relative(path, command.folder)) for path in files]
    return (*(word for at, word in enumerate(command.run) if at not in command.operands), *command.forward, *named)


def operand(path: str) -> str:
    """A file's name that no program takes for an option or a list of arguments."""
    return f"./{path}" if path.startswith(("-", "@")) else path


def narrow(commands: list[Command], narrowing: Narrowing, config: Config) -> tuple[list[Command], list[Command]]:
    """The commands to keep, and those that the user's options leave out."""

    def wanted(command: Command) -> bool:
        kinds = {command.kind, Kind.TEST} if command.kind is Kind.CHECK else {command.kind}
        affordable = not narrowing.max_cost or config.costs.get(command.cost, 0) <= config.costs[narrowing.max_cost]
        return (
            affordable
            and kinds.isdisjoint(narrowing.skip)
            and not (narrowing.only and kinds.isdisjoint(narrowing.only))
        )

    return [one for one in commands if wanted(one)], [one for one in commands if not wanted(one)]


def stages_for(classification: Classification, code: Collection[str], config: Config) -> set[str]:
    """The stages of the diff's kinds and of each changed file's own; docs have theirs only when alone."""
    owned = {claim.kind for path, claim in classification.owners.items() if path in code}
    standing = {kind for kind in classification.kinds if code or not config.classifiers[kind].code}
    return {stage for kind in owned | standing for stage in config.classifiers[kind].stages}


def _merge(chosen: dict[object, Command], command: Command) -> None:
    """Keep one command for each job, unfocused if any stage wants it whole."""
    same = [key for key, other in chosen.items() if other.identity == command.identity or _same_job(other, command)]
    if not same:
        chosen[command.identity] = command
        return
    other = chosen[same[0]]
    if other.files is not None and command.files is None:
        stage = command.reason.partition(":")[0]
        reason = f"{stage}:{other.reason.partition(':')[2]}"
        scope = command.scope if other.identity == command.identity else Scope.PACKAGE
        chosen[same[0]] = replace(other, files=None, focused=None, spared=Spared(), scope=scope, reason=reason)


def _same_job(one: Command, other: Command) -> bool:
    """An earlier stage's command does the work of a CI step for the same tool."""
    alike = (one.folder, one.kind, one.language) == (other.folder, other.kind, other.language)
    return alike and one.source != other.source and not other.stated and other.confidence is Confidence.LOW


def _covers(wide: Command, member: Command) -> bool:
    return (
        wide.scope is Scope.WORKSPACE
        and wide.folder != member.folder
        and paths.within(member.folder, wide.folder)
        and (wide.kind, wide.language) == (member.kind, member.language)
        and (not member.runner or (wide.files is None and member.collects <= wide.collects))
    )


def _is_better_split(wide: Command, member: Command) -> bool:
    """A script that only runs its workspace's members gives way to them, when gate can read their results."""
    only_delegates = wide.scope is Scope.WORKSPACE and not wide.runner and len(wide.steps) <= 1
    return only_delegates and bool(member.runner) and _covers(wide, replace(member, runner=None))

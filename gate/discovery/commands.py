"""The commands that a project offers, and those that its configuration states."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gate.discovery.files import Files
from gate.discovery.harm import Targets, bodies
from gate.discovery.tools import Tools, interpreter_flags, verifier_of
from gate.formats import pipelines
from gate.formats.documents import lookup
from gate.model import paths
from gate.model.command import STATIC, TESTING, Command, Confidence, Diagnostic, Kind, Package, Scope
from gate.model.config import DiscoverySource, Manager, Offer, ProbeSet, StatedCommand


@dataclass(frozen=True)
class _Found:
    source: DiscoverySource
    path: str
    folder: str
    data: Any

    @property
    def table(self) -> dict[str, str]:
        """Its targets or scripts, if it is that kind of source."""
        tables = lookup(self.data, self.source.key) if self.source.key else [self.data]
        if not (self.source.run and tables and isinstance(tables[0], dict)):
            return {}
        return {name: _body(body) for name, body in tables[0].items()}


class Discoverer:
    def __init__(self, files: Files, tools: Tools, packages: tuple[Package, ...]) -> None:
        self._files, self._tools, self._config = files, tools, tools.config
        self._folders = {package.folder for package in packages}
        self._targets = Targets(files, self._config.discovery)
        self._commands: dict[object, Command] = {}
        self._bodies: dict[str, list[str]] = {}
        self._scripts: dict[tuple[str, Kind], list[str]] = {}
        self.rejected: list[Diagnostic] = []

    def discover(self, config_name: str) -> tuple[Command, ...]:
        found = [entry for source in self._config.discovery.sources.values() for entry in self._read(source)]
        for entry in found:
            if table := entry.table:
                self._targets.add(entry.folder, entry.source, table)
        for entry in found:
            for offer in entry.source.commands.values():
                self._offer(entry, offer)
        offered = tuple(map(self._as_its_target_runs_it, self._commands.values()))
        steps = [
            step for entry in found if entry.source.reader in pipelines.READERS for step in self._steps(entry, offered)
        ]
        unique = {(step.identity, step.source): step for step in steps}
        return (*self._stated(config_name), *sorted(offered, key=lambda command: command.folder), *unique.values())

    def _read(self, source: DiscoverySource) -> Iterator[_Found]:
        snapshot, guests = self._files.snapshot, self._config.discovery.not_packages
        beside_manifests = [
            paths.join(folder, name) for folder in self._folders for name in snapshot.folders.get(folder, ())
        ]
        claimed = set()  # a package needs only the first of its files that match
        for path in source.files.among(snapshot.files if source.nested else beside_manifests):
            folder = paths.parent(path)
            package = self._package(folder)
            if package in claimed or (folder != package and folder + "/" in guests and package + "/" not in guests):
                continue
            if source.reader not in pipelines.READERS:
                claimed.add(package)
            if (data := self._files.parse(source.reader, path)) is not None:
                if source.key and any(not isinstance(one, dict | None) for one in lookup(data, source.key)):
                    self._files.note(path, f"{source.key} must be a mapping")
                yield _Found(source, path, package, data)

    def _offer(self, entry: _Found, offer: Offer) -> None:
        if offer.if_key and not any(lookup(entry.data, key) for key in offer.if_key):
            return
        known = self._bodies.setdefault(entry.folder, [])
        if offer.unless_covered and any(re.search(offer.unless_covered, body) for body in known):
            return
        if not offer.targets:
            run = self._tools.fill(offer.run or entry.source.run, entry.folder)
            known.append(" ".join(self._tools.unwrapped(run)))
            self._add(entry, offer, run, f"found in {entry.path}", offer.scope)
        table = entry.table
        for target in (target for target in offer.targets if table.get(target)):
            body = "\n".join(bodies(entry.source, table, target))
            if harm := self._targets.harm(entry.folder, body):
                self.rejected.append(Diagnostic(entry.path, f"{target} is not a verifier (discovery.never.{harm})"))
                continue
            known += self._targets.reached(entry.folder, body)
            self._scripts.setdefault((entry.folder, offer.kind), []).append(body)
            wide = any(re.search(pattern, body) for pattern in self._config.discovery.workspace_wide.values())
            run = self._tools.fill(offer.run or entry.source.run, entry.folder, target)
            self._add(entry, offer, run, f"{target} in {entry.path}", Scope.WORKSPACE if wide else offer.scope)
            return

    def _add(self, entry: _Found, offer: Offer, run: tuple[str, ...], reason: str, scope: Scope) -> None:
        command = self._command(run, entry.folder, offer.kind, entry.path, reason, offer.cost)
        command = replace(
            command,
            scope=scope,
            confidence=offer.confidence,
            language=entry.source.language,
            takes=offer.files,
            exit_codes=offer.exit_codes,
        )
        self._commands.setdefault(command.identity, command)

    def _as_its_target_runs_it(self, command: Command) -> Command:
        """pytest is preferred to a `make test` that calls it, but needs the variables which that target sets."""
        is_direct = command.runner and self._tools.verifier(command.run)
        for script in self._scripts.get((command.folder, command.kind), ()) if is_direct else ():
            for step in pipelines.steps(script, command.folder, {}):
                if (verifier := self._tools.verifier(step.argv)) and verifier.runner == command.runner:
                    return replace(command, env=step.env)
        return command

    def _steps(self, entry: _Found, offered: tuple[Command, ...]) -> Iterator[Command]:
        for step in pipelines.READERS[entry.source.reader](entry.data):
            if self._targets.harm(step.folder, shlex.join(step.argv)):
                continue
            reason = f"a step in {entry.path}"
            twin = next((one for one in offered if one.folder == step.folder and _same_target(one, step.argv)), None)
            if twin and not self._tools.verifier(step.argv):
                command = replace(twin, source=entry.path, reason=reason)
            elif verifier := self._tools.verifier(step.argv):
                run = self._direct(step.argv, step.folder, verifier.language)
                command = self._command(run, step.folder, verifier.kind, entry.path, reason, None)
            else:
                continue
            yield replace(command, confidence=Confidence.LOW, env=step.env)

    def _direct(self, argv: tuple[str, ...], folder: str, language: str | None) -> tuple[str, ...]:
        """A CI step's program in the environment at hand: its wrappers would install things."""
        program, *args = self._tools.unwrapped(argv)
        as_module = language == "python" and "-m" in argv[: len(argv) - len(args)]
        start = ["{python}", "-m", program] if as_module else [f"{{tool:{program}}}"]
        return (*self._tools.fill(start, folder), *args)

    def _stated(self, config_name: str) -> Iterator[Command]:
        def command(entry: StatedCommand | ProbeSet, kind: Kind, key: str) -> Command:
            folder = paths.join("", entry.cwd)
            run = self._tools.with_python(entry.run, folder)
            return replace(
                self._command(run, folder, kind, config_name, f"{key} in {config_name}", entry.cost),
                scope=Scope.PACKAGE if folder else Scope.REPOSITORY,
                stated=True,
                timeout=entry.timeout,
                env=tuple(sorted(entry.env.items())),
                paths=entry.paths,
                report=entry.report,
            )

        for name, stated in self._config.commands.items():
            made = replace(command(stated, stated.kind, f"commands.{name}"), takes=stated.files)
            yield made if made.is_traced or not stated.report else replace(made, runner=None)
        for name, probe in self._config.probes.items():
            yield replace(command(probe, Kind.PROBE, f"probes.{name}"), probe=name)

    def _command(
        self, run: tuple[str, ...], folder: str, kind: Kind, source: str, reason: str, cost: str | None
    ) -> Command:
        verifier = self._tools.verifier(run)
        command = Command(
            run=run,
            folder=folder,
            kind=kind,
            source=source,
            scope=Scope.PACKAGE,
            cost=cost or (verifier and verifier.cost) or self._config.default_costs.get(kind, ""),
            confidence=Confidence.HIGH,
            reason=reason,
            package=self._package(folder),
            language=verifier.language if verifier else None,
            python=self._tools.python(folder),
            steps=self._targets.steps(folder, " ".join(run)) if kind in STATIC else (),
        )
        if kind not in TESTING:
            return command
        if "I" in interpreter_flags(run, self._config.discovery):
            return command  # it would not find gate's plugin
        if verifier:
            steps = (shlex.join(run),) if verifier.in_scripts else ()
            return (
                replace(command, runner=verifier.runner, names=verifier.names, steps=steps)
                if verifier.runner
                else command
            )
        manager = self._config.discovery.managers.get(paths.name(run[0]))
        return self._through_a_script(command, manager) if manager else command

    def _through_a_script(self, command: Command, manager: Manager) -> Command:
        """A script has a runner if that is the only kind of test that it runs."""
        steps = self._targets.steps(command.folder, " ".join(command.run))
        rules = self._config.discovery
        rules = replace(
            rules, wrappers={**rules.wrappers, **{f"script {k}": v for k, v in rules.script_wrappers.items()}}
        )
        found = [verifier_of(step.argv, rules) for text in steps for step in pipelines.steps(text, "", {}, exact=False)]
        testers = {one for one in found if one and one.kind is Kind.TEST}
        wide = rules.workspace_wide.values()
        if len(testers) != 1 or any(re.search(pattern, " ".join((*command.run, *steps))) for pattern in wide):
            return replace(command, steps=steps)
        (tester,) = testers
        if not tester.in_scripts:
            return replace(command, steps=steps)
        names = tester.names if found[-1] == tester else None
        forward = () if set(manager.forward) <= set(command.run) else manager.forward
        return replace(
            command, runner=tester.runner, language=tester.language, steps=steps, names=names, forward=forward
        )

    def _package(self, folder: str) -> str:
        return next(place for place in paths.upwards(folder) if place in self._folders)


def _body(value: Any) -> str:
    if isinstance(value, dict | list):
        return "\n".join(map(_body, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value)


def _same_target(command: Command, argv: tuple[str, ...]) -> bool:
    """`npm test` is `npm run test`."""
    return argv in (command.run, (command.run[0], command.run[-1]))

"""Tier 2: changed entry points and functions that no test executes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain

from gate.discovery import entry_points
from gate.discovery.entry_points import Program
from gate.discovery.files import Files
from gate.engine.radius import closure, reaches_a_test
from gate.graph.javascript.modules import SUFFIXES
from gate.graph.python import edits as python_edits
from gate.graph.python import syntax
from gate.model import paths
from gate.model.change import FileChange
from gate.model.config import EntryPoints
from gate.model.finding import Cell, Finding, Source
from gate.model.results import Outcome, Results, containers_of, file_of
from gate.model.trace import MAIN, OPENED, UNTRACED, Exercise, Function, Trace
from gate.workflows.checking.context import Context


@dataclass
class Gaps:
    context: Context
    heads: Sequence[Results]  # of the commands that gate reads test by test
    measured: bool  # every test of the radius is among them
    blind: bool = False  # a reused record has no trace
    findings: list[Finding] = field(default_factory=list)
    exercises: list[Exercise] = field(default_factory=list)

    def find(self) -> "Gaps":
        plan, tests = self.context.plan, set(self.context.changed("tests"))
        for file in plan.change.files:
            if file.path in plan.code and file.path in plan.change.after and file.path not in tests:
                (self._module if file.path.endswith(".py") else self._other)(file)
        for settings in self._settings:
            self._retargeted(settings)
            self._broken(settings)
        return self

    def _module(self, file: FileChange) -> None:
        change, path = self.context.plan.change, file.path
        old, new = change.before.read(file.old_path or path), change.after.read(path)
        edit = python_edits.compare(old, new, docstrings=b"__doc__" in (new or b""))  # docopt makes a parser of one
        if edit and (owners := self._owners(path)):
            lines = {function.line for function in edit.functions} | ({MAIN} if edit.structural else set())
            if not (edit.functions or path.endswith("__main__.py")):  # module-level code counts for all its functions
                lines.update(line for trace, _ in self._traces for line in trace.touches.get(path, ()) if line > 0)
            self._require(path, path, None, owners, lines)
        functions = {function.name: function for function in (*self._newly_importing(file), *edit.functions)}
        for function in functions.values():
            subject = f"{path}::{function.name}"
            if owners := [one for one in self._settings if self._is_entry(one, path, function)]:
                self._require(subject, path, function.line, owners, [function.line])
            elif self._measured and not self._executed(path, function.line):
                message, line = "No test executed this changed function.", function.line
                self.findings.append(Finding(Source.GAP, Cell.UNTESTED, subject, message, path=path, line=line))

    def _newly_importing(self, file: FileChange) -> list[Function]:
        """The entry points of a module that has a new import, and that no test so much as loads."""
        plan, path = self.context.plan, file.path
        old, new = plan.change.before.read(file.old_path or path), plan.change.after.read(path)
        if syntax.imported(new) <= syntax.imported(old) or self._is_loaded(path):
            return []
        functions = python_edits.compare(None, new).functions
        return [one for one in functions if any(self._is_entry(settings, path, one) for settings in self._settings)]

    def _is_loaded(self, path: str) -> bool:
        if self._traces and self.measured:
            return any(path in trace.touches for trace, _ in self._traces)
        return reaches_a_test(self.context.plan.graph, path)

    def _broken(self, settings: EntryPoints) -> None:
        """A program whose function is no longer where its manifest says."""
        plan, (before, after) = self.context.plan, self._files
        if not any(path.endswith(".py") or paths.name(path) in settings.declared for path in plan.change.paths):
            return
        for program in (one for one in self._programs(settings) if one.symbol):
            olds = (one for one in entry_points.programs(before, plan, settings) if one.name == program.name)
            is_touched = any(
                program.is_module(path) or paths.name(path) in settings.declared for path in plan.change.paths
            )
            if is_touched and not _is_defined(program, after) and any(_is_defined(old, before) for old in olds):
                message = f"The program {program.name} starts {program.target}, which the change leaves undefined."
                remedy = "Restore it, or name its new place in the manifest."
                self.exercises.append(Exercise(program.target, None, "graph"))
                self.findings.append(Finding(Source.GAP, Cell.UNVERIFIABLE, program.target, message, remedy=remedy))

    def _other(self, file: FileChange) -> None:
        (before, after), path = self._files, file.path
        owners = self._owners(path)
        if owners and _differs(path, before.text(file.old_path or path), after.text(path)):
            self._require(path, path, None, owners, [OPENED, UNTRACED])
        if owners := [one for one in self._settings if one.steps]:
            self._steps(path, owners)

    def _steps(self, path: str, owners: list[EntryPoints]) -> None:
        known = [program for one in self._settings for program in self._programs(one)]
        invocation = partial(entry_points.invocation, known=known, tools=self.context.session.tools)
        steps = list(
            filter(None, map(invocation, entry_points.new_steps(path, *self._files, self.context.session.tools)))
        )
        if not steps:
            return
        runs = [(test, invocation(argv)) for test, argv in self._spawns()]
        witnesses = [next((test for test, run in runs if run and run.exercises(step)), None) for step in steps]
        if all(witnesses):
            self.exercises.append(Exercise(path, witnesses[0], "trace"))
        else:
            self._require(path, path, None, owners, [OPENED], by_graph=False)

    def _owners(self, path: str) -> list[EntryPoints]:
        """The settings that make the whole file an entry point."""

        def owns(settings: EntryPoints) -> bool:
            by_path = path in settings.paths and not (settings.symbols or settings.decorators)
            is_named = entry_points.is_named(settings, path, self._files[1])
            return by_path or is_named or any(program.is_file(path) for program in self._programs(settings))

        return list(filter(owns, self._settings))

    def _retargeted(self, settings: EntryPoints) -> None:
        """A program that is new, or now names another function, is a changed entry point even if its code is old."""
        plan = self.context.plan
        if not any(path.rpartition("/")[2] in settings.declared for path in plan.change.paths):
            return
        old = entry_points.programs(self._files[0], plan, settings)
        for program in (one for one in self._programs(settings) if one not in old):
            for path in filter(program.is_module, plan.change.after.files):
                for function in python_edits.compare(None, plan.change.after.read(path)).functions:
                    subject = f"{path}::{function.name}"
                    if function.name == program.symbol and all(one.subject != subject for one in self.exercises):
                        self._require(subject, path, function.line, [settings], [function.line])

    def _is_entry(self, settings: EntryPoints, path: str, function: Function) -> bool:
        # A package may offer the function under its own name.
        importers = self.context.plan.graph.dependents.get(path, ())
        return entry_points.selects(settings, path, function) or any(
            program.symbol == function.name
            and (
                program.is_module(path)
                or any(one.endswith("__init__.py") and program.is_module(one) for one in importers)
            )
            for program in self._programs(settings)
        )

    def _require(
        self,
        subject: str,
        path: str,
        line: int | None,
        owners: list[EntryPoints],
        lines: Iterable[int],
        by_graph: bool = True,
    ) -> None:
        named = {test for one in owners for test in one.covered_by}
        witnesses = {
            "trace": self._executing(path, list(lines)),
            "stated": (test for test in self._passing if not named.isdisjoint((test, *containers_of(test)))),
            "graph": chain(self._executing(path, [UNTRACED]), self._reaching(path)) if by_graph else (),
        }
        for method, tests in witnesses.items():
            if test := min(tests, default=None):
                self.exercises.append(Exercise(subject, test, method))
                return
        self.exercises.append(Exercise(subject, None, "trace" if path.endswith(".py") or not by_graph else "graph"))
        message = "The change alters this entry point, and no passing test runs it."
        key = next(name for name, one in self.context.config.entry_points.items() if one in owners)
        remedy = f"Add a test that runs it, or name one that does with entry_points.{key}.covered_by in gate.yaml."
        if self.blind:
            message = "The change alters this entry point, and the record has no trace to show that a test runs it."
            remedy = "Run `gate check`, which records one."
        self.findings.append(
            Finding(Source.GAP, Cell.UNVERIFIABLE, subject, message, path=path, line=line, remedy=remedy)
        )

    def _executing(self, path: str, lines: list[int]) -> Iterator[str]:
        for trace, results in self._traces:
            tests = (trace.tests[number] for number in trace.users(path, lines)[0])
            yield from (test for test in tests if results[test].outcome is Outcome.PASSED)

    def _reaching(self, path: str) -> Iterator[str]:
        """Passing tests that reach the file in the graph, where execution could not be measured."""
        reached = closure(self.context.plan.graph, [path])
        measured = self._seen_through if path.endswith(".py") else set()
        untraced = any(trace.users(path, [UNTRACED])[1] for trace, _ in self._traces)
        return (test for test in self._passing if file_of(test) in reached and (untraced or test not in measured))

    def _executed(self, path: str, line: int) -> bool:
        return any(any(trace.users(path, [line, UNTRACED])) for trace, _ in self._traces) or any(self._reaching(path))

    def _spawns(self) -> Iterator[tuple[str, Sequence[str]]]:
        for trace, results in self._traces:
            for number, started in sorted(trace.spawns.items()):
                if results[trace.tests[number]].outcome is Outcome.PASSED:
                    yield from ((trace.tests[number], argv) for argv in started)

    def _programs(self, settings: EntryPoints) -> list[Program]:
        return entry_points.programs(self._files[1], self.context.plan, settings)

    @cached_property
    def _seen_through(self) -> set[str]:
        """Tests whose trace has all of the project that they ran: it is complete, or lacks only the likes of `git`."""
        names = {program.name for one in self._settings for program in self._programs(one)}
        names.update(map(paths.name, self.context.plan.change.after.files))
        starters = self.context.config.radius.python.starters

        def is_foreign(started: Sequence[Sequence[str]]) -> bool:
            words = (
                paths.name(word) for argv in started for part in argv for word in re.findall(r"""[^\s"';&|()]+""", part)
            )
            return not any(word in names or word in starters for word in words)

        return {
            trace.tests[number]
            for trace, _ in self._traces
            for number in (
                *trace.complete,
                *(number for number, started in trace.spawns.items() if is_foreign(started)),
            )
        }

    @cached_property
    def _measured(self) -> bool:
        """Whether the lack of a touch means that no test executed the function."""
        plan = self.context.plan
        others = {file for one in plan.commands if one.runner and not one.is_traced for file in one.collects}
        heads = [head for head in self.heads if others.isdisjoint(map(file_of, (*head.cases, *head.scopes)))]
        whole = all(head.trace and not head.problem and not head.stopped for head in heads)
        cut_short = (Outcome.UNLOADABLE, Outcome.CRASHED, Outcome.HUNG)
        loaded = not any(case.outcome in cut_short for head in heads for _, case in head.entries())
        known = bool(heads or plan.spared) and not any(command.is_traced for command in plan.left_out)
        return known and whole and loaded and self.measured

    @cached_property
    def _traces(self) -> list[tuple[Trace, Results]]:
        return [(head.trace, head) for head in self.heads if head.trace]

    @cached_property
    def _passing(self) -> list[str]:
        return [test for head in self.heads for test, case in head.cases.items() if case.outcome is Outcome.PASSED]

    @cached_property
    def _settings(self) -> list[EntryPoints]:
        return list(self.context.config.entry_points.values())

    @cached_property
    def _files(self) -> tuple[Files, Files]:
        change = self.context.plan.change
        return Files(change.before), Files(change.after)


def _is_defined(program: Program, files: Files) -> bool:
    modules = filter(program.is_module, files.snapshot.files)
    return any(syntax.may_define(files.snapshot.read(path), program.symbol.partition(".")[0]) for path in modules)


def _differs(path: str, old: str, new: str) -> bool:
    """In more than comments and layout."""
    if not path.endswith(SUFFIXES):
        return entry_points.differs_beyond_comments(old, new)
    from gate.graph.javascript.facts import parse
    from gate.runners.outlines import tokens

    roots = [parse(path.rpartition(".")[2], text.encode(errors="replace"))[1] for text in (old, new)]
    return tokens(roots[0]) != tokens(roots[1])

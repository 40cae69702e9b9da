"""Which records speak for a planned command, and what is left to run."""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.engine import coverage
from gate.ledger import ledger, records
from gate.ledger.state import content_of
from gate.model.command import Command, Share
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Method
from gate.model.record import Comparison, Details, Record
from gate.model.results import Outcome, Results, file_of
from gate.model.words import counted
from gate.runners import get as runner
from gate.workflows import environments
from gate.workflows.checking import keeping
from gate.workflows.checking.context import TESTLESS, Context, Contribution
from gate.workflows.checking.gaps import Gaps

# A run that ended in one of these is worth another try, wherever one is allowed.
_DOUBTS = (Cell.UNVERIFIED, Cell.INCOMPLETE, Cell.MISSING_RUNNER, Cell.MISSING_TOOL, Cell.STALE_BUILD)
_WORSE = (Cell.REGRESSED, Cell.NEW_FAILING, Cell.NEW)


@dataclass(frozen=True)
class Piece:
    """One record, and the part of a command that it speaks for."""

    record: Record
    details: Details
    share: Share
    comparison: Comparison | None  # if it was made against this base


@dataclass
class Reuse:
    context: Context
    may_run: bool
    problem: str | None = None
    _details: dict[str, Details | None] = field(default_factory=dict)
    _current: dict[object, bool] = field(default_factory=dict)

    def choose(self, command: Command) -> tuple[list[Piece], Share]:
        """The newest record that can answers for each file. Returns them, and what none answers for."""
        pieces, left = [], command.needs
        for at, record in enumerate(self._records):
            if left and (share := self._reach(command, record)) and (details := self._load(record)):
                piece = self._piece(command, record, details, share)
                rivals = [*self._records[:at], *self._worse_elsewhere(command, record, self._records[at:])]
                if piece and (own := piece.share & left) and not self._contradicted(command, piece, rivals):
                    pieces.append(replace(piece, share=own))
                    left -= own
        if left and not command.runner:
            return [], command.needs
        return pieces, left

    def contribution(self, command: Command, piece: Piece, newer: list[Piece]) -> Contribution:
        """What a piece adds as it stands. Without a comparison, the base is not asked."""
        head, comparison = self.results(piece), piece.comparison
        if comparison is None:
            part = Contribution(vouches=True, clean=not command.reader)
            if head is not None and not head.executed:
                part.vouches, part.idle = False, "every selected test was skipped"
            part.findings += self._unasked(command, head) if command.reader else ()
        else:
            superseded = {file for one in newer for file in one.share.files}
            findings = [
                one for one in comparison.findings if one.source is not Source.TEST or one.path not in superseded
            ]
            part = Contribution(findings, fixed=list(comparison.fixed), fixed_findings=list(comparison.fixed_findings))
            part.probes, part.vouches, part.clean, part.idle = (
                comparison.probes,
                comparison.vouches,
                comparison.clean,
                comparison.idle,
            )
        part.head, part.reused = head, piece.record
        return part

    def results(self, piece: Piece) -> Results | None:
        """With its trace, if that is still kept."""
        found, uid = piece.details.results, piece.record.recording
        kept = self.context.session.state.traces.named(uid) if found and uid else None
        return replace(found, trace=kept.trace) if found and kept else found

    def missing(self, command: Command, left: Share) -> Finding:
        line = command.typed()
        partly = command.runner and left != command.needs
        what = (
            f"{counted(len(left.files), 'test file')} of it, such as {min(left.files)},"
            if partly and left.files
            else "It"
        )
        why = self.problem or next(self._near_misses(command), "none is on record for this content")
        recorded = command.typed(("gate", "run", "--", *command.argv))
        shard = "import the missing shard's export" if partly and any(one.imported for one in self._records) else ""
        remedy = "Run `gate check`." if _needs_a_check(command) else f"Run `gate check`, or {shard or f'`{recorded}`'}."
        return Finding(Source.EVIDENCE, Cell.STALE, line, f"{what} has no evidence: {why}.", remedy=remedy)

    def _reach(self, command: Command, record: Record) -> Share:
        """What its command line alone covers."""
        if (record.folder, record.env) != (command.folder, command.env):
            return Share()
        if record.source == "check" and (record.argv == command.run or not record.imported):
            return command.needs if record.argv == command.run else Share()
        tools = self.context.session.tools
        planned, ran = (tools.invocation(argv, command) for argv in (command.run, record.argv))
        if record.source == "check":  # the other machine may have had its programs elsewhere, as in a .venv
            return command.needs if planned == ran else Share()
        if _needs_a_check(command):
            return Share()
        is_as_planned = command.runner and ran == tools.invocation(command.argv, command)
        return command.needs if is_as_planned and not command.is_traced else coverage.covered(command, planned, ran)

    def _piece(self, command: Command, record: Record, details: Details, share: Share) -> Piece | None:
        if self._objection(command, record):
            return None
        context, comparison = self.context, details.comparison
        compared = comparison and record.base == context.plan.change.before.tree
        if comparison and compared and comparison.settings == keeping.settings(context, command):
            doubted = any(one.cell in _DOUBTS for one in comparison.findings) or (
                comparison.idle not in (None, TESTLESS) and not command.share
            )
            if (self.may_run and doubted) or context.full_baseline > comparison.full_baseline:
                return None
            by_traces = comparison.spared if context.plan.radius.method is Method.TRACE else frozenset()
            return Piece(
                record,
                details,
                Share(comparison.share.files | by_traces, comparison.share.rest and not comparison.spared - by_traces),
                comparison,
            )
        if (
            record.failed
            or self._is_unfit(command, record, details.results)
            or context.full_baseline
            or (comparison and comparison.spared and not comparison.share)
        ):
            return None
        if comparison:
            share = Share(comparison.share.files, comparison.share.rest and not comparison.spared)
        elif details.results and command.runner:
            share = self._shown(command, record, share, details.results)
        return Piece(record, details, share, None)

    def _is_unfit(self, command: Command, record: Record, results: Results | None) -> bool:
        if not command.runner:
            has_cases = results is not None and bool(results.cases) and not results.problem
            return _needs_a_check(command) or bool(command.report and not has_cases)
        if results is not None or (command.is_traced and record.source != "hook"):
            return results is None or bool(results.problem)
        # Only its exit status is known, which says nothing of tests that are gone or of what they reach.
        return self.may_run and (self._needs_a_trace or any(self._unasked(command, None)))

    def _objection(self, command: Command, record: Record) -> str | None:
        context, session = self.context, self.context.session
        if record.tree_after != record.tree_before:
            return "its last run changed the files that it ran on"
        if record.level not in context.config.evidence.accept:
            return f"its record has the level {record.level}, which evidence.accept leaves out"
        if record.imported and not self.may_run:
            return None
        if not record.environment.platform and not record.imported:
            return "its last run did not reach its end, or was not on the project's interpreter"
        if not self._is_current(command, record):
            return "it ran with another interpreter, or other packages, variables or ignored files"
        if (
            record.source != "check"
            and not record.imported
            and (built := context.sides.ignored.builds.stale_in_use(command))
        ):
            return f"it may have used an old {built}, whose sources this change touches"
        kept = session.state.traces.named(record.recording) if record.recording else None
        if kept and any(content_of(session.repo.root / path) != content for path, content in kept.ignored.items()):
            return "an ignored file that it read has changed"
        if self.may_run and command.is_traced and not kept and self._needs_a_trace:
            return "it has no trace"
        return None

    def _shown(self, command: Command, record: Record, share: Share, results: Results) -> Share:
        """Less the files that have tests and no result: a setting that gate did not see may have narrowed the run."""
        head = self.context.plan.change.after
        seen = set(map(file_of, (*results.cases, *results.containers)))
        unseen = (file for file in share.files - seen if file.endswith(".py"))
        lacking = {file for file in unseen if b"def test" in (head.read(file) or b"")}
        deselected = {file_of(test) for test, case in results.cases.items() if case.outcome is Outcome.DESELECTED}
        if deselected and record.imported and not self._is_current(command, record):
            lacking |= deselected
        return Share(share.files - lacking, share.rest)

    def _is_current(self, command: Command, record: Record) -> bool:
        context, key = self.context, (command.identity, record.argv[0], record.environment)
        if key not in self._current:
            graph = context.plan.graph
            self._current[key] = environments.is_current(
                context.session, graph, command, record.argv, record.environment
            )
        return self._current[key]

    def _worse_elsewhere(self, command: Command, record: Record, earlier: list[Record]) -> Iterator[Record]:
        """A pass does not undo what an earlier check confirmed in another environment."""
        for other in (one for one in earlier if one.environment != record.environment):
            comparison = details.comparison if other.failed and (details := self._load(other)) else None
            worse = comparison and any(one.cell in _WORSE for one in comparison.findings)
            if worse and other.base == self.context.plan.change.before.tree and not self._objection(command, other):
                yield other

    def _contradicted(self, command: Command, piece: Piece, rivals: list[Record]) -> bool:
        """Whether one of these runs, however narrow, failed where this one passed."""
        results = piece.details.results
        for other in (one for one in rivals if one.failed and one.tree_after == one.tree_before):
            details = self._load(other) or Details()
            cases = details.results.entries() if details.results else ()
            failing = {name for name, case in cases if case.outcome.failing}
            if results and failing:
                findings = details.comparison.findings if details.comparison else ()
                flaky = {one.subject for one in findings if one.cell is Cell.FLAKY}
                if any(_passed(results, name) for name in failing - flaky):
                    return True
            elif self._reach(command, other) and not piece.record.failed:
                return True
        return False

    def _unasked(self, command: Command, results: Results | None) -> Iterator[Finding]:
        """A pass says nothing of a test that the change removed or muted. Without `results`, not even that one is."""
        context, head = self.context, results or Results()
        tool = runner(command.reader or "")
        edits = context.test_edits(tool)
        muted = sorted(name for name, case in head.entries() if case.outcome.muted)
        touched = {*edits.lost, *edits.edited, *(name for name in muted if file_of(name) in context.plan.change.paths)}
        subject, remedy = command.typed(), "Run `gate check`, which asks the base."
        if edits.lost or (touched and (muted or not context.plan.code <= set(context.changed("tests")))):
            message = f"The change removes, edits or skips {min(touched) or 'tests'}, and the base was never asked."
            yield Finding(Source.EVIDENCE, Cell.NOT_COMPARED, subject, message, remedy=remedy)
        elif muter := min(tool.muters(context.plan, set(map(file_of, muted))), default=None):
            message = f"{muter} may decide which tests run, and the base was never asked."
            yield Finding(Source.EVIDENCE, Cell.NOT_COMPARED, subject, message, remedy=remedy)
        elif muted and context.plan.change.files:
            message = f"{counted(len(muted), 'test')} did not run, and the base was not asked whether that is new."
            yield Finding(Source.EVIDENCE, Cell.SET_ASIDE, subject, message, remedy=remedy)
        elif results is None and not command.is_traced and (file := self._with_a_skip(command)):
            message = f"{file} can skip tests, and the exit status does not show whether it now does."
            yield Finding(Source.EVIDENCE, Cell.SET_ASIDE, subject, message, remedy=remedy)

    def _with_a_skip(self, command: Command) -> str | None:
        plan, pattern = self.context.plan, self.context.config.evidence.skips
        sources = ((file, plan.change.after.read(file) or b"") for file in sorted(command.needs.files) if plan.code)
        return next((file for file, source in sources if pattern and re.search(pattern.encode(), source)), None)

    def _near_misses(self, command: Command) -> Iterator[str]:
        for at, record in enumerate(self._records):
            if not (share := self._reach(command, record)):
                continue
            piece = self._piece(command, record, details, share) if (details := self._load(record)) else None
            if why := self._objection(command, record):
                yield why
            elif piece and self._contradicted(command, piece, self._records[:at]):
                yield "a later run failed where it passed"
            elif record.failed and record.base != self.context.plan.change.before.tree:
                yield "its last run failed, and was not compared with this base"

    def _load(self, record: Record) -> Details | None:
        folder = self.context.session.state.folder
        if record.id not in self._details and folder:
            try:
                self._details[record.id] = records.details(folder, record)
            except sqlite3.Error as error:
                self.problem = f"the ledger cannot be read ({error})"
        return self._details.get(record.id)

    @cached_property
    def _records(self) -> list[Record]:
        session = self.context.session
        if not session.state.folder:
            self.problem = f"{ledger.UNTRUSTED}, so nothing in it is trusted"
            return []
        try:
            return records.read(session.state.folder, session.evidence_tree(self.context.plan.change.after))
        except sqlite3.Error as error:
            self.problem = f"the ledger cannot be read ({error})"
            return []

    @cached_property
    def _needs_a_trace(self) -> bool:
        return bool(Gaps(self.context, [], measured=False).find().exercises)


def _needs_a_check(command: Command) -> bool:
    """Only a check reads the probes or the diagnostics that it writes."""
    return bool(command.probe or (command.report and not command.reader))


def _passed(results: Results, name: str) -> bool:
    """`name` is a test, or a file or folder that did not load."""
    if name in results.cases:
        return results.cases[name].outcome is Outcome.PASSED
    inside = (case for test, case in results.cases.items() if not name or test.startswith((f"{name}::", f"{name}/")))
    return "::" not in name and any(case.outcome is Outcome.PASSED for case in inside)

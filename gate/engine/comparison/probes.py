"""Comparing a probe set: an eval that runs on both sides, and whose flips join the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gate.engine import fixed_sets, identity
from gate.engine.comparison import completeness, remedies
from gate.engine.comparison.completeness import Ending, ExitCodes, Shortfall
from gate.engine.comparison.requests import Conclusion, Inquiry, Run, Where
from gate.model.finding import Cell, Finding, Source
from gate.model.report import Cells
from gate.model.results import Outcome, Results
from gate.model.sheet import Sheet
from gate.model.words import counted, lacking

_FIX_THE_COMMAND = "Fix the command or its `report`. Its log is in .gate/logs."


@dataclass(frozen=True)
class ProbeRun:
    """One side's results, with a sheet for each repeat."""

    sheets: Sequence[Sheet] = ()
    problem: str | None = None  # why there are none
    output: str = ""  # an excerpt, where there is a problem
    lacks: tuple[str, ...] = ()  # ignored files that a clone looked for and did not have
    unreached_steps: tuple[str, ...] = ()  # of a script that stopped at its failing probes


@dataclass(frozen=True)
class ProbeFacts:
    name: str
    head: ProbeRun
    kept_base: ProbeRun | None = None  # from an earlier check, since evals cost money
    root: str = ""
    reproduce: str = ""
    min_pass_rate: float = 1
    exit_codes: ExitCodes = field(default_factory=ExitCodes)
    changed_path: str | None = None  # the file that made the set run
    changed_dependencies: frozenset[str] = frozenset()  # the files, unless the base installs its own
    ignored_files: Sequence[str] = ()  # what the head could read, and a clone lacks
    added_file: str | None = None  # its command names this file, which the base lacks

    def conclude(self, inquiry: Inquiry[ProbeRun]) -> Conclusion:
        if self.head.problem:
            return Conclusion([self._at_the_head(self.head)])
        is_kept = self.kept_base is not None and not self._excuses_something(self.kept_base)
        base = self.kept_base if self.kept_base and is_kept else inquiry.ask(Run(Where.BASE))
        if base.problem:
            return Conclusion([self._at_the_base(base)])

        old, new = self._lined_up(base, self.head)
        cells = fixed_sets.table(old, new)
        no_excuses = self._no_excuses(base, old) or self._fault_of_the_clone(inquiry, cells)
        comparison = fixed_sets.Comparison(old, new, Source.PROBE, lambda _: self.changed_path, self.name)
        findings = [self._explained(finding, no_excuses, is_kept) for finding in comparison.findings(cells)]
        shortfalls = list(self._shortfalls(base))
        findings += [self._about_the_set(Cell.INCOMPLETE, short.message, short.remedy) for short in shortfalls]
        reliable = set()
        if not no_excuses:
            reliable = {Where.BASE} if shortfalls else {Where.BASE, Where.HEAD}
        return Conclusion(findings, vouches=True, probes=cells, reliable=frozenset(reliable))

    def _excuses_something(self, kept: ProbeRun) -> bool:
        """Whether the head has a failure or a skip that the kept results would let pass. An outage may be the cause."""
        old, new = self._lined_up(kept, self.head)
        unhappy = (test for test, case in new.cases.items() if case.outcome is not Outcome.PASSED)
        return any(test in old.cases and old.cases[test].outcome is not Outcome.PASSED for test in unhappy)

    def _lined_up(self, base: ProbeRun, head: ProbeRun) -> tuple[Results, Results]:
        return identity.line_up(base.sheets, head.sheets, self.root, self.min_pass_rate)

    def _no_excuses(self, base: ProbeRun, results: Results) -> str | None:
        """Why a failure at this base says nothing."""
        if lacks := self.head.lacks + base.lacks:
            return lacking(lacks[0])
        if not any(case.outcome is Outcome.PASSED for case in results.cases.values()):
            return "no probe passes there, so it may lack a key, a model or data"
        if self.changed_dependencies:
            return f"the change alters {min(self.changed_dependencies)}, and the base ran with the head's dependencies"
        return None

    def _fault_of_the_clone(self, inquiry: Inquiry[ProbeRun], cells: Cells) -> str | None:
        """A fix beside old failures may only be what a clone lacks. Then the head loses it again in a clone."""
        if not (cells[Cell.FIXED] and cells[Cell.STILL_FAILING] and self.ignored_files):
            return None
        run = inquiry.ask(Run(Where.HEAD_IN_A_CLONE))
        if run.problem:
            return f"the head gives no results in a clone: {run.problem}"
        _, cloned = self._lined_up(ProbeRun(), run)
        if lost := next((test for test in cells[Cell.FIXED] if cloned[test].outcome.failing), None):
            return f"{lost} fails in any clone, which lacks ignored files such as {self.ignored_files[0]}"
        return None

    def _explained(self, finding: Finding, no_excuses: str | None, is_kept: bool) -> Finding:
        finding = replace(finding, line=None, reproduce=self.reproduce)
        if finding.cell is Cell.STILL_FAILING and no_excuses:
            message = f"The base's failure says nothing: {no_excuses}."
            return replace(finding, cell=Cell.UNVERIFIED, message=message, remedy=remedies.CARRY)
        if is_kept and finding.base:
            return replace(finding, base=f"{finding.base} (kept; --rerun asks again)")
        return finding

    def _shortfalls(self, base: ProbeRun) -> Iterator[Shortfall]:
        """Failures explain a failing exit status, and so could hide a run that stopped part of the way."""
        before, after = _trial_counts(base), _trial_counts(self.head)
        if row := min((row for row, count in before.items() if 0 < after[row] < count), default=None):
            message = f"The head has {counted(after[row], 'trial')} of {row[1]}, and the base has {before[row]}."
            yield Shortfall(message, _FIX_THE_COMMAND)
        base_ending = max(map(_ending, base.sheets), key=lambda ending: ending.exit_code or 0)
        endings = (replace(_ending(sheet), unreached_steps=self.head.unreached_steps) for sheet in self.head.sheets)
        found = (completeness.shortfalls(ending, base_ending, self.exit_codes) for ending in endings)
        yield from dict.fromkeys(shortfall for shortfalls in found for shortfall in shortfalls)

    def _at_the_head(self, run: ProbeRun) -> Finding:
        message = f"The head's run does not count: {run.problem}."
        return self._about_the_set(Cell.INCOMPLETE, message, _FIX_THE_COMMAND, run.output)

    def _at_the_base(self, run: ProbeRun) -> Finding:
        remedy = remedies.CARRY
        if self.added_file:
            remedy = (
                f"The base has no {self.added_file}. "
                "Commit a new probe set by itself, before the change that it is to judge."
            )
        message = f"The base's run does not count: {run.problem}."
        return self._about_the_set(Cell.UNVERIFIED, message, remedy, run.output)

    def _about_the_set(self, cell: Cell, message: str, remedy: str, output: str = "") -> Finding:
        subject = f"probes.{self.name}"
        return Finding(Source.EVIDENCE, cell, subject, message, tool=self.name, detail=output, remedy=remedy)


def _trial_counts(run: ProbeRun) -> Counter[tuple[str, str, str]]:
    return Counter((row.group, row.name, row.hint) for sheet in run.sheets for row in sheet.trials)


def _ending(sheet: Sheet) -> Ending:
    return Ending(sheet.exit_code, sum(row.case.outcome.failing for row in (*sheet.rows, *sheet.trials)))

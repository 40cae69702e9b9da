"""A probe set in a check: an eval that runs on both sides, and whose flips join the verdict."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from gate import __version__
from gate.checkout.side import Side
from gate.engine import fixed_sets, identity
from gate.ledger.cache import digest
from gate.model import paths
from gate.model.command import Command
from gate.model.config import ProbeSet
from gate.model.finding import Cell, Finding, Source
from gate.model.report import Cells
from gate.model.results import Case, Outcome, Results
from gate.model.sheet import Sheet
from gate.model.words import counted, lacking
from gate.reports import results, source
from gate.runners import written
from gate.runners.events import Events
from gate.workflows.checking.context import Context, Contribution
from gate.workflows.checking.suite import CARRY

_SHELF, _KEPT = "probes", 48
_ROWS = ("rows", "trials", "errors")


def compare(context: Context, command: Command) -> Contribution:
    name = command.probe or ""
    return _Probing(context, command, name, context.config.probes[name]).compare()


class _NoResults(Exception):
    pass


@dataclass
class _Probing:
    context: Context
    command: Command
    name: str
    settings: ProbeSet
    lacks: tuple[str, ...] = ()

    def compare(self) -> Contribution:
        context, change, sides = self.context, self.context.plan.change, self.context.sides
        report = paths.join(self.command.folder, self.settings.report)
        rewrites_the_change = report in change.after or report in change.after.all_folders
        head = sides.control() if rewrites_the_change and not sides.head().is_clone else sides.head()
        try:
            after = self._run(head)
            kept = None if context.full_baseline else self._recall(change.before.tree)
            before = kept or self._run(sides.base())
            old, new = self._lined_up(before, after)
            cells = fixed_sets.table(old, new)
            why = self._no_excuses(old) or (None if head.is_clone else self._clones_fault(cells))
        except _NoResults as error:
            return Contribution([error.args[0]])
        changed = next(iter(self.settings.paths.among(change.paths)), None)
        line = self.command.typed(self.command.run)
        found = fixed_sets.Comparison(old, new, Source.PROBE, lambda _: changed, self.name).findings(cells)
        findings = [self._placed(replace(one, line=None, reproduce=line), why, kept is not None) for one in found]
        if unfinished := _unfinished(before, after, cells, new):
            findings.append(self._failure(head, unfinished, "").args[0])
        elif not why:
            self._keep(change.after.tree, after)
        if not why:
            self._keep(change.before.tree, before)
        return Contribution(findings, vouches=True, probes=cells)

    def _lined_up(self, before: list[Sheet], after: list[Sheet]) -> tuple[Results, Results]:
        return identity.line_up(before, after, str(self.context.session.repo.root), self.settings.min_pass_rate)

    def _placed(self, finding: Finding, no_excuses: str | None, kept: bool) -> Finding:
        if finding.cell is Cell.STILL_FAILING and no_excuses:
            message = f"The base's failure says nothing: {no_excuses}."
            return replace(finding, cell=Cell.UNVERIFIED, message=message, remedy=CARRY)
        return (
            replace(finding, base=f"{finding.base} (kept; --baseline full asks again)")
            if kept and finding.base
            else finding
        )

    def _clones_fault(self, cells: Cells) -> str | None:
        """A fix beside old failures may only be what a clone lacks. Then the head loses it again in one."""
        sides = self.context.sides
        report = paths.join(self.command.folder, self.settings.report)
        ignored = [entry for entry in sides.ignored.left_behind if not paths.within(report, entry.rstrip("/"))]
        if not (cells[Cell.FIXED] and cells[Cell.STILL_FAILING] and ignored):
            return None
        cloned = self._lined_up([], self._run(sides.control()))[1]
        if lost := next((test for test in cells[Cell.FIXED] if cloned[test].outcome.failing), None):
            return f"{lost} fails in any clone, which lacks ignored files such as {ignored[0]}"
        return None

    def _no_excuses(self, base: Results) -> str | None:
        if self.lacks:
            return lacking(self.lacks[0])
        if not any(case.outcome is Outcome.PASSED for case in base.cases.values()):
            return "no probe passes there, so it may lack a key, a model or data"
        dependencies = self.context.changed_dependencies(self.command)
        if dependencies and not self.context.config.baseline.setup:
            return f"the change alters {min(dependencies)}, and the base ran with the head's dependencies"
        return None

    def _run(self, side: Side) -> list[Sheet]:
        context, settings = self.context, self.settings
        grader = results.Grader(context.config.results, settings.pass_score, f"probes.{self.name}.pass_score")
        job, sheets = context.job(side, self.command, f"probes {self.name}"), []
        if side.problem:
            raise self._failure(side, side.problem, "")
        for _ in range(settings.repeat):
            watched = Events(context.launcher.private_folder() / "events", job.is_ignored)
            done, files = written.execute(job, self.command.run, watched.env)
            self.lacks += watched.lacks()
            try:
                sheets.append(written.sheet(done, files, job, grader, settings.format))
            except source.Unreadable as error:
                raise self._failure(side, error.problem, done.tail()) from None
            if not (sheets[-1].rows or sheets[-1].trials or (sheets[-1].errors and side.name != "base")):
                raise self._failure(side, f"{settings.report} has no case", done.tail())
        return [sheet.regrouped(side.portable) for sheet in sheets]

    def _failure(self, side: Side, problem: str, output: str) -> _NoResults:
        at_base = side.name == "base"
        message = f"The {'base' if at_base else 'head'}'s run does not count: {problem}."
        remedy = CARRY if at_base else "Mend the command or its `report`; its log is in .gate/logs."
        change, named = self.context.plan.change, (paths.join(self.command.folder, word) for word in self.command.run)
        if at_base and (
            added := next((one for one in named if one in change.after and one not in change.before), None)
        ):
            remedy = (
                f"The base has no {added}. Commit a new probe set by itself, before the change that it is to judge."
            )
        cell = Cell.UNVERIFIED if at_base else Cell.INCOMPLETE
        subject = f"probes.{self.name}"
        return _NoResults(
            Finding(Source.EVIDENCE, cell, subject, message, tool=self.name, detail=output, remedy=remedy)
        )

    def _recall(self, tree: str) -> list[Sheet] | None:
        kept = self.context.session.state.cache.get(_SHELF, self._key(tree))
        return [_sheet(one) for one in kept] if kept else None

    def _keep(self, tree: str, sheets: list[Sheet]) -> None:
        """Evals cost money. Results are kept unless they look like the environment's fault."""
        rows = [row for sheet in sheets for row in (*sheet.rows, *sheet.trials)]
        sound = any(row[3].outcome is Outcome.PASSED for row in rows) and not any(sheet.errors for sheet in sheets)
        if sound and not self.lacks and not self.context.plan.change.after.submodules:
            self.context.session.state.cache.put(_SHELF, {self._key(tree): list(map(_dumped, sheets))}, _KEPT)

    def _key(self, tree: str) -> str:
        config, settings = self.context.config, self.settings
        how = (settings.report, settings.format, settings.pass_score, settings.repeat, config.results, config.baseline)
        return digest(__version__, tree, self.command.identity, self.command.python, how, self.context.conditions)


def _unfinished(before: list[Sheet], after: list[Sheet], cells: Cells, new: Results) -> str | None:
    """Old failures explain a failing exit status, and so could hide a run that stopped part of the way."""
    if cells[Cell.REGRESSED] or cells[Cell.MISSING]:
        return None
    old, now = (Counter(row[:3] for sheet in side for row in sheet.trials) for side in (before, after))
    if fewer := next((row for row, count in old.items() if 0 < now[row] < count), None):
        return f"it has {counted(now[fewer], 'trial')} of {fewer[1]}, and the base has {old[fewer]}"
    statuses = {sheet.exit_code for sheet in after} - {0, *(sheet.exit_code for sheet in before)}
    explained = cells[Cell.FIXED] or any(new[test].outcome.failing for test in cells[Cell.NEW]) or len(after) > 1
    if statuses and not explained:
        return f"it exited {statuses.pop()} and the base {before[0].exit_code}, with the same failures"
    return None


def _dumped(sheet: Sheet) -> dict[str, Any]:
    def flat(case: Case) -> list[Any]:
        return [case.outcome, case.obstacle, case.detail if case.obstacle else ""]

    rows = {part: [[*row[:3], *flat(row[3])] for row in getattr(sheet, part)] for part in _ROWS}
    return rows | {"models": sorted(sheet.models), "formats": sorted(sheet.formats), "exit": sheet.exit_code}


def _sheet(kept: dict[str, Any]) -> Sheet:
    rows, trials, errors = (
        [
            (group, name, hint, Case(Outcome(outcome), detail=detail, obstacle=obstacle))
            for group, name, hint, outcome, obstacle, detail in kept[part]
        ]
        for part in _ROWS
    )
    return Sheet(rows, trials, errors, models=set(kept["models"]), formats=set(kept["formats"]), exit_code=kept["exit"])

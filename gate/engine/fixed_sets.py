"""The flip table over two complete sets of results, which are taken as they are: nothing is run again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import repeat

from gate.engine import flips, identity
from gate.model.finding import FLIP_CELLS, Cell, Finding, Source
from gate.model.report import Cells
from gate.model.results import Case, Outcome, Results, file_of

_ABSENT = Case(Outcome.ABSENT)
_LOST = "Restore it, or pass --allow-missing if the loss is meant."


def table(before: Results, after: Results) -> Cells:
    cells: dict[Cell, list[str]] = {cell: [] for cell in FLIP_CELLS}
    cell_of = cache(flips.cell)  # There may be a million cases, and only a few pairs of outcomes.
    counterparts = map(after.cases.get, before.cases, repeat(_ABSENT))
    for test, old, new in zip(before.cases, before.cases.values(), counterparts, strict=True):
        if cell := cell_of(old.outcome, new.outcome):
            cells[cell].append(test)
    if len(after.cases) > len(before.cases) - len(cells[Cell.MISSING]):
        cells[Cell.NEW] += after.cases.keys() - before.cases.keys()
    return {cell: tuple(sorted(tests)) for cell, tests in cells.items()}


@dataclass(frozen=True)
class Comparison:
    before: Results
    after: Results
    source: Source
    locate: Callable[[str], str | None]  # the file of a case, from the first part of its id
    name: str | None = None  # of a probe set

    def findings(self, cells: Cells) -> Iterator[Finding]:
        before, after = self.before, self.after
        for cell in (Cell.REGRESSED, Cell.STILL_FAILING, Cell.MISSING, Cell.NEWLY_SKIPPED, Cell.NEW):
            for test in cells[cell]:
                old, new = before.cases.get(test, _ABSENT), after.cases.get(test, _ABSENT)
                if old.obstacle:
                    message = f"It may have passed before: {old.obstacle}."
                    doubt = self._finding(Cell.UNVERIFIED, test, old, new)
                    yield replace(doubt, message=message, detail="", remedy=old.detail)
                if cell in (Cell.MISSING, Cell.NEWLY_SKIPPED):
                    yield replace(self._finding(cell, test, old, new), remedy=_LOST)
                elif new.outcome.failing and not old.obstacle:
                    yield self._finding(cell, test, old, new)
        for name, error in after.containers.items():
            if name in before.containers or file_of(name) in before.containers:
                finding = self._finding(Cell.STILL_FAILING, name, error, error).but(base="had this error")
            else:
                finding = self._finding(Cell.RUN_ERROR, name, _ABSENT, error).but(base="had no such error")
            yield finding.but(head="failed outside any case")
        if all(case.outcome.muted for case in after.cases.values()):
            subject, remedy = self.name or "the results", "Make at least one case run."
            yield Finding(Source.EVIDENCE, Cell.NOTHING_RAN, subject, "No case ran on the later side.", remedy=remedy)

    def _finding(self, cell: Cell, test: str, old: Case, new: Case) -> Finding:
        path = self.locate(file_of(test))
        if new is _ABSENT and old.message.endswith(identity.MAY_BE_RETRIES):
            new = replace(new, message=identity.MAY_BE_RETRIES)
        return Finding(
            self.source,
            cell,
            f"{self.name}: {test}" if self.name else test,
            new.message,
            path=path,
            line=new.line if path else None,
            tool=self.name,
            base="unknown" if old.obstacle else str(old.outcome),
            head="unknown" if new.obstacle else str(new.outcome),
            detail="" if new.obstacle else new.detail,
            remedy=new.detail if new.obstacle else None,
        )

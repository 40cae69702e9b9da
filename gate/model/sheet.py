"""One side's results as its reports list them, before ids are lined up with the other side's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gate.model.results import Case

# The file, class or package; the name within it; what tells equal names apart; the result.
Row = tuple[str, str, str, Case]


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)  # equal rows are distinct cases, in order
    trials: list[Row] = field(default_factory=list)  # equal rows are attempts at one case
    errors: list[Row] = field(default_factory=list)  # failures outside any case
    skipped: list[str] = field(default_factory=list)  # modules that were skipped as they loaded
    models: set[str] = field(default_factory=set)  # groups that name what an eval ran on
    formats: set[str] = field(default_factory=set)
    miscounts: list[str] = field(default_factory=list)  # where a report's own totals are not its rows'
    exit_code: int | None = None  # of the command that wrote it, if gate ran that
    probes: dict[str, set[str | None]] = field(default_factory=dict)  # each plain probe's trials so far

    def regrouped(self, rename: Callable[[str], str]) -> "Sheet":
        parts = self.rows, self.trials, self.errors
        rows, trials, errors = ([(rename(group), name, hint, case) for group, name, hint, case in one] for one in parts)
        return replace(self, rows=rows, trials=trials, errors=errors)

    @property
    def is_eval(self) -> bool:
        return bool(self.probes or self.models)

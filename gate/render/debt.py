"""The list of pre-existing findings."""

from collections.abc import Sequence
from dataclasses import asdict

from gate.model.report import Debt
from gate.model.words import counted
from gate.render import escape, json, tables

_HEADERS = ("First seen", "Last seen", "Severity", "Where", "What")
_WIDEST = 160


def render(debts: Sequence[Debt], form: str) -> str:
    if form == "json":
        return json.dumps({"debt": [asdict(one) for one in debts]})
    if not debts:
        return "No debt is on record. `gate review` and `gate check` add the pre-existing findings that they see.\n"
    spell = escape.markdown if form == "markdown" else escape.line
    rows = [[one.first_seen[:10], one.last_seen[:10], one.severity, *map(spell, _described(one))] for one in debts]
    lines = tables.markdown(_HEADERS, rows) if form == "markdown" else tables.plain([_HEADERS, *rows])
    return "\n".join([counted(sum(one.count for one in debts), "pre-existing finding"), "", *lines]) + "\n"


def _described(debt: Debt) -> tuple[str, str]:
    where = f"{debt.path}:{debt.line}" if debt.path and debt.line else debt.path or ""
    what = debt.subject if debt.message in ("", debt.subject) else f"{debt.subject}: {debt.message}"
    return where, what[:_WIDEST] + f" ({debt.count} times)" * (debt.count > 1)

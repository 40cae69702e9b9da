"""The list of pre-existing findings that `gate review --debt` prints."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from gate.model.report import Debt
from gate.model.words import counted
from gate.render import escape, json, tables

_HEADERS = ("First seen", "Last seen", "Severity", "Where", "What")
_LONGEST_DESCRIPTION = 160


def render(debts: Sequence[Debt], format_name: str) -> str:
    if format_name == "json":
        return json.dumps({"debt": [asdict(debt) for debt in debts]})
    if not debts:
        return "No debt is on record. `gate review` and `gate check` add the pre-existing findings that they see.\n"
    if format_name == "markdown":
        table = tables.markdown(_HEADERS, [_row(debt, escape.markdown) for debt in debts])
    else:
        table = tables.plain([_HEADERS, *(_row(debt, escape.line) for debt in debts)])
    total = sum(debt.count for debt in debts)
    return "\n".join([counted(total, "pre-existing finding"), "", *table]) + "\n"


def _row(debt: Debt, escaped: Callable[[str], str]) -> list[str]:
    first_day, last_day = debt.first_seen.partition("T")[0], debt.last_seen.partition("T")[0]
    return [first_day, last_day, debt.severity, escaped(_place(debt)), escaped(_description(debt))]


def _place(debt: Debt) -> str:
    if debt.path and debt.line:
        return f"{debt.path}:{debt.line}"
    return debt.path or ""


def _description(debt: Debt) -> str:
    text = debt.subject if debt.message in ("", debt.subject) else f"{debt.subject}: {debt.message}"
    text = text[:_LONGEST_DESCRIPTION]
    return f"{text} ({debt.count} times)" if debt.count > 1 else text

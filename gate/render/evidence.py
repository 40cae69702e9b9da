"""The ledger's records."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gate.model.clock import utc
from gate.model.command import typed
from gate.model.record import Record
from gate.render import escape, json, tables
from gate.render.text import Style

_SHOWN = 20
_WIDEST = 80


def as_json(tree: str, found: Sequence[tuple[Record, bool]], overrides: Sequence[Mapping[str, Any]]) -> str:
    listed = [
        asdict(record)
        | {
            "cwd": record.folder or ".",
            "env": dict(record.env),
            "fresh": fresh,
            "started": utc(record.started),
            "ended": utc(record.ended),
        }
        for record, fresh in found
    ]
    return json.dumps(
        {"tree": tree, "records": listed, "overrides": [{**one, "at": utc(one["at"])} for one in overrides]}
    )


def as_text(found: Sequence[tuple[Record, bool]], overrides: Sequence[Mapping[str, Any]], style: Style) -> str:
    rows = [
        [
            "fresh" if fresh else "stale",
            utc(record.ended),
            record.level + ", imported" * record.imported,
            "unfinished" if record.exit_code is None else f"exit {record.exit_code}",
            ", ".join(f"{count} {outcome}" for outcome, count in record.tests.items()),
            typed(record.argv, record.folder, record.env)[:_WIDEST],
        ]
        for record, fresh in found
    ]
    shown = rows if style.verbose else rows[:_SHOWN]
    lines = tables.plain([list(map(escape.line, row)) for row in shown]) or [
        "No run is on record. `gate check` and `gate run` add them."
    ]
    lines += [f"... and {len(rows) - len(shown)} older (--verbose lists them)"] * (len(rows) > len(shown))
    said = [
        f"override  {utc(one['at'])}  {one.get('who')}, from {one.get('verdict')}: {one.get('reason')}"
        for one in overrides
    ]
    return "\n".join([*lines, *map(escape.line, style.some(said, _SHOWN))]) + "\n"

"""Output for programs. schemas/ describes each document."""

import json
import posixpath
from dataclasses import asdict, fields
from typing import Any

from gate.model.change import Base, Change
from gate.model.command import Command
from gate.model.finding import Finding
from gate.model.plan import Plan
from gate.model.report import Cells, Report
from gate.model.results import Run
from gate.render.text import Style

SCHEMA = 1
_LONG = 100
_FINDING_KEYS = [field.name.removesuffix("_") for field in fields(Finding)]
_encode = json.JSONEncoder().encode


def dumps(document: dict[str, Any]) -> str:
    return spelt({"schema": SCHEMA, **document})


def spelt(value: Any) -> str:
    """ASCII, so that any file name survives; and no CI runner finds a command in it."""
    return _indented(value, "\n").replace("##", "#\\u0023") + "\n"


def _indented(value: Any, newline: str) -> str:
    """A long list has one entry a line, which is also many times faster to write."""
    inner = newline + "  "
    if isinstance(value, dict) and value:
        return (
            "{"
            + ",".join(f"{inner}{_encode(key)}: {_indented(one, inner)}" for key, one in value.items())
            + newline
            + "}"
        )
    if isinstance(value, list | tuple) and value:
        if len(value) > _LONG and set(map(type, value)) == {str}:
            return f"[{inner}{json.dumps(value, separators=(',' + inner, ':'))[1:-1]}{newline}]"
        entries = map(_encode, value) if len(value) > _LONG else (_indented(one, inner) for one in value)
        return f"[{inner}{(',' + inner).join(entries)}{newline}]"
    return _encode(value)


def base(chosen: Base) -> str:
    return dumps({"base": asdict(chosen)})


def plan(plan: Plan, style: Style) -> str:
    return dumps(_plan(plan))


def report(report: Report, style: Style) -> str:
    judgement, change = report.judgement, report.change
    document: dict[str, Any] = {"verdict": judgement.verdict}
    if report.command != "flip":
        document |= {"base": asdict(change.base) if change else None, "tree": change and change.after.tree}
    document |= {
        "headline": asdict(judgement.headline),
        "findings": [_finding(finding) for finding in judgement.findings],
        "override": asdict(judgement.override) if judgement.override else None,
    }
    if report.command == "flip":
        return dumps(document | _table(report.cells) | {"run_errors": [asdict(one) for one in report.run_errors]})
    document["fixed_findings"] = report.fixed_findings
    if report.plan:
        document |= {
            "tests": {"ran": report.ran, **{cell.value: ids for cell, ids in report.cells.items()}},
            "probes": {name: _table(cells) for name, cells in report.probes.items()},
            "unverifiable": [one.subject for one in report.entry_points if one.test is None],
            "entry_points": [asdict(one) for one in report.entry_points],
            "reused": [asdict(one) for one in report.reused],
            "shard": report.shard,
            "runs": [_run(run) for run in report.runs],
            "plan": {"schema": SCHEMA, **_plan(report.plan)},
        }
    return dumps(document)


def changes(change: Change) -> list[dict[str, Any]]:
    return [{"path": one.path, "status": one.status, "old_path": one.old_path} for one in change.files]


def _table(cells: Cells) -> dict[str, Any]:
    return {
        "counts": {cell.value: len(ids) for cell, ids in cells.items()},
        "cells": {cell.value: ids for cell, ids in cells.items()},
    }


def _plan(plan: Plan) -> dict[str, Any]:
    reach, classification = plan.radius, plan.classification
    return {
        "base": asdict(plan.change.base),
        "changes": changes(plan.change),
        "classification": {"primary": classification.primary, "kinds": classification.kinds},
        "radius": {
            "method": reach.method,
            "degraded": reach.degraded,
            "partial": reach.partial,
            "reasons": reach.reasons,
            "tests": reach.tests,
        },
        "commands": [_command(command, plan.root) for command in plan.commands],
        "left_out": [_command(command, plan.root) for command in plan.left_out],
        "discovered": [_command(command, plan.root) for command in plan.discovered],
        "diagnostics": [asdict(diagnostic) for diagnostic in plan.diagnostics],
        "warnings": [{"cell": one.cell, "subject": one.subject, "message": one.message} for one in plan.findings],
        "code_test_required": plan.code_test_required,
        "verification_required": plan.verification_required,
        "human_review": plan.human_review,
    }


def _command(command: Command, root: str) -> dict[str, Any]:
    return {
        "command": command.line,
        "argv": command.argv,
        "cwd": posixpath.normpath(posixpath.join(root, command.folder)),
        "env": dict(command.env),
        "kind": command.kind,
        "source": command.source,
        "scope": command.scope,
        "estimated_cost": command.cost,
        "confidence": command.confidence,
        "reason": command.reason,
        "required": command.required,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return dict(zip(_FINDING_KEYS, vars(finding).values(), strict=True))


def _run(run: Run) -> dict[str, Any]:
    return {
        "side": run.side,
        "purpose": run.purpose,
        "argv": run.argv,
        "cwd": run.folder or ".",
        "exit_code": run.exit.code,
        "timed_out": run.exit.timed_out,
        "seconds": round(run.exit.seconds, 3),
        "log": run.log,
    }

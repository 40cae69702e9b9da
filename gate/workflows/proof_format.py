"""The keys under which evidence folder 1 stores the parts of a capture, in evidence.json and each command.json.

They are spelt out here so that renaming a field of the model never changes the format. Users have folders with these
keys, so never rename one, and read any new one with a default.
"""

from collections.abc import Mapping
from typing import Any

from gate.model.capture import Caller, Demands, Dependencies, Execution, Tally


def stored_execution(execution: Execution) -> dict[str, Any]:
    return {
        "ref": execution.ref,
        "sha": execution.sha,
        "argv": execution.argv,
        "cwd": execution.cwd,
        "root": execution.root,
        "started": execution.started,
        "subject": execution.subject,
        "seconds": execution.seconds,
        "exit_code": execution.exit_code,
        "signal": execution.signal,
        "timed_out": execution.timed_out,
        "not_started": execution.not_started,
        "stragglers": execution.stragglers,
        "problems": execution.problems,
        "lacks": execution.lacks,
    }


def read_execution(stored: Mapping[str, Any]) -> Execution:
    return Execution(
        ref=stored["ref"],
        sha=stored["sha"],
        argv=stored["argv"],
        cwd=stored["cwd"],
        root=stored["root"],
        started=stored["started"],
        subject=stored["subject"],
        seconds=stored["seconds"],
        exit_code=stored["exit_code"],
        signal=stored["signal"],
        timed_out=stored["timed_out"],
        not_started=stored["not_started"],
        stragglers=stored["stragglers"],
        problems=stored["problems"],
        lacks=stored["lacks"],
    )


def stored_demands(demands: Demands) -> dict[str, Any]:
    return {
        "report": demands.report,
        "allow_load_error": demands.allow_load_error,
        "repeat": demands.repeat,
        "timeout": demands.timeout,
    }


def read_demands(stored: Mapping[str, Any]) -> Demands:
    return Demands(
        report=stored["report"],
        allow_load_error=stored["allow_load_error"],
        repeat=stored["repeat"],
        timeout=stored["timeout"],
    )


def stored_dependencies(dependencies: Dependencies) -> dict[str, Any]:
    return {"copied": dependencies.copied, "shared": dependencies.shared}


def read_dependencies(stored: Mapping[str, Any]) -> Dependencies:
    return Dependencies(copied=stored["copied"], shared=stored["shared"])


def stored_caller(caller: Caller) -> dict[str, Any]:
    return {"before": caller.before, "after": caller.after, "changed": caller.changed, "matched": caller.matched}


def read_caller(stored: Mapping[str, Any]) -> Caller:
    return Caller(before=stored["before"], after=stored["after"], changed=stored["changed"])


def stored_tally(tally: Tally) -> dict[str, Any]:
    return {
        "total": tally.total,
        "passed": tally.passed,
        "failed": tally.failed,
        "skipped": tally.skipped,
        "errors": tally.errors,
    }

"""Turning what a check ran into records."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gate import __version__
from gate.ledger import ledger, records
from gate.ledger.cache import digest
from gate.model.command import Command, Share
from gate.model.finding import Cell, Finding, Source
from gate.model.record import Comparison, Details, Record
from gate.model.results import file_of
from gate.workflows import environments, history
from gate.workflows.checking.context import Context, Contribution
from gate.workflows.recording import new_record


def settings(context: Context, command: Command) -> str:
    config = context.config
    baseline = (config.baseline, context.sides.ignored.carried)
    own = (command.kind, command.report, config.probes.get(command.probe or ""), command.probe)
    return digest(__version__, own, config.flakes, baseline, config.results, config.findings)


def keep(
    context: Context, done: Mapping[Command, Contribution], shared: Sequence[Finding], tree_after: str
) -> Iterator[Finding]:
    """Keep the traces and the records. `shared` is what holds against all of these runs."""
    session, plan = context.session, context.plan
    traces = session.state.traces
    if used := [number for spared in plan.spared for number in spared.recordings]:
        traces.mark_used(used)
    entries = []
    for command, part in done.items():
        recording = part.recording
        if (
            tree_after == plan.change.after.tree
            and part.head
            and part.head.trace
            and not (part.head.problem or recording)
        ):
            recording = history.keep(session, plan.graph, command, part.head.trace, part.excluded)
        entries.append(_entry(context, command, part, shared, tree_after, recording))
    problem = traces.problem
    try:
        if entries and session.state.folder and not problem:
            records.add(session.state.folder, entries, context.config.evidence)
    except sqlite3.Error as error:
        problem = str(error)
    if problem:
        message = f"Traces and evidence cannot be used or kept ({problem}), so tests are selected by the graph."
        yield Finding(Source.EVIDENCE, Cell.UNREADABLE, ledger.PATH, message, remedy=ledger.REMEDY)


def _entry(
    context: Context,
    command: Command,
    part: Contribution,
    shared: Sequence[Finding],
    tree_after: str,
    recording: str | None,
) -> tuple[Record, Details]:
    session, change, head = context.session, context.plan.change, part.head
    runs = [run for run in context.launcher.runs if run.job == command]
    first = next((run for run in runs if run.side.startswith("head")), None)
    record = new_record(session, "check", command, session.evidence_tree(change.after), head)
    if part.reused:  # this only adds the comparison, so it is no later than the run itself
        fresh = {
            "id": record.id,
            "source": record.source,
            "argv": command.run,
            "tests": record.tests,
            "imported": False,
        }
        record = replace(part.reused, **fresh)  # type: ignore[arg-type]
    elif first:
        trace = head and head.trace
        environment = (
            environments.of_tests(session, context.plan.graph, command, trace.interpreter)
            if trace
            else environments.of_command(session, command.run, command)
        )
        code = None if first.exit.timed_out else first.exit.code
        record = replace(
            record,
            started=first.started,
            ended=first.started + first.exit.seconds,
            exit_code=code,
            tree_after=tree_after,
            environment=environment,
            stdout_sha256=first.sha256,
            failed=record.failed or (not first.exit.ok and not command.runner),
        )
    spared = (command.spared.files | set(map(file_of, command.spared.tests))) & command.collects
    share = Share() if head and head.stopped else Share(command.needs.files - spared, command.needs.rest)
    attempts = ({"side": run.side, "purpose": run.purpose, "exit": str(run.exit), "sha256": run.sha256} for run in runs)
    comparison = Comparison(
        settings(context, command),
        share,
        frozenset(() if head and head.stopped else spared),
        context.full_baseline,
        (*part.findings, *shared),
        tuple(part.fixed),
        tuple(part.fixed_findings),
        part.probes,
        part.vouches,
        part.clean,
        part.idle,
        tuple(attempts),
    )
    return replace(record, base=change.before.tree, recording=recording), Details(head, comparison)

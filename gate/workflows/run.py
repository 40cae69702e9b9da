"""gate run: any command, with its output passed through, as evidence."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gate import runners
from gate.checkout import bytecode
from gate.checkout.side import Side, inherited
from gate.discovery.tools import Tools
from gate.engine import coverage
from gate.errors import GateError
from gate.git import diff
from gate.model.change import Status
from gate.model.command import Command
from gate.model.plan import Method, Narrowing, Plan
from gate.model.progress import quietly
from gate.model.record import Details, Record
from gate.model.results import Exit, Results
from gate.runners.launch import Job, Launcher
from gate.workflows import environments, history, plan, recording
from gate.workflows.session import Session


def run(session: Session, argv: Sequence[str]) -> tuple[Exit, str | None]:
    """How it ended, and why it could not be recorded if it could not."""
    config, repo, head = session.config, session.repo, session.change.after
    tools = session.tools
    command, verifier, made = as_typed(session, argv), tools.verifier(argv), None
    with suppress(GateError):  # a command that no plan can be made for still runs
        made = plan.make(session, Narrowing(), method=Method.GRAPH)
    planned = planned_as(made, tools, command)
    if planned:
        stated = planned.env if all(repo.env.get(name) == value for name, value in planned.env) else ()
        command = replace(command, python=planned.python, env=stated, report=planned.report)
    side = Side("head", repo.root, repo.root, head, session.scratch / "settings", inherited(repo.env))
    launcher = Launcher(repo.root, session.scratch, session.state, config, None, quietly)
    job, results = Job(launcher, side, command, "", attended=True), None
    tree = session.evidence_tree(head)
    reader = "report" if planned and planned.reader == "report" else verifier and verifier.runner
    if made and reader:
        bytecode.drop_stale(repo.root, head.folders)
        side.write_settings(made.packages, config.radius.python)
        results = runners.get(reader).observe(job)
    else:
        job.execute(argv)
    (ran,) = launcher.runs
    if ran.exit.code is None:
        return ran.exit, None
    after = _tree_after(session, tree, is_a_verifier=bool(verifier or planned))
    record = recording.new_record(session, "run", command, tree, results)
    record = replace(
        record, started=ran.started, exit_code=ran.exit.code, tree_after=after, failed=record.failed or not ran.exit.ok
    )
    record = replace(record, stdout_sha256=ran.exit.hashes[0], stderr_sha256=ran.exit.hashes[1])
    if made and planned and results and planned.is_traced:
        record = _with_its_trace(session, made, planned, tools, record, results)
    elif not results or reader == "report":
        record = replace(record, environment=environments.of_command(session, argv, command))
    return ran.exit, recording.keep(session, record, Details(results))


def as_typed(session: Session, argv: Sequence[str]) -> Command:
    words = tuple(word.removeprefix(f"{session.options.folder}/") if at else word for at, word in enumerate(argv))
    return Command.unplanned(words, session.place.here)


def planned_as(made: Plan | None, tools: Tools, command: Command) -> Command | None:
    """The project's own command that this one is, whatever files it names."""
    same = (one for one in (made.discovered if made else ()) if one.folder == command.folder)
    return next(
        (one for one in same if tools.invocation(one.run, one).words == tools.invocation(command.run, one).words), None
    )


def _tree_after(session: Session, tree: str, is_a_verifier: bool) -> str:
    """What a verifier leaves behind stays out of the tree. What any other command makes may be the change itself."""
    before, now = session.change.after.tree, session.working_tree()
    altered = diff.between(session.repo, before, now, renames=False)[0]
    created = session.left_behind(file.path for file in altered if is_a_verifier and file.status is Status.ADDED)
    return tree if len(created) == len(altered) else session.working_tree() if created else now


def _with_its_trace(
    session: Session, made: Plan, planned: Command, tools: Tools, record: Record, results: Results
) -> Record:
    trace = results.trace
    if not trace or not environments.is_planned_interpreter(session, planned, record.argv[0], trace.interpreter):
        return record
    record = replace(
        record,
        environment=environments.of_tests(session, made.graph, replace(planned, env=record.env), trace.interpreter),
    )
    if results.problem or record.tree_after != record.tree_before or record.env != planned.env:
        return record
    share = coverage.covered(planned, *(tools.invocation(argv, planned) for argv in (planned.run, record.argv)))
    whole = tools.invocation(record.argv, planned).operands
    if any("::" in operand for operand in whole) or not (whole or share.rest):
        return record  # it may have run only part of a file
    return replace(record, recording=history.keep(session, made.graph, planned, trace, planned.collects - share.files))

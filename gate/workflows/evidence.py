"""gate evidence: listing the ledger, and carrying it between machines."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gate.discovery.tools import verifier_of
from gate.engine import identity
from gate.engine.anchors import file_among
from gate.errors import GateError
from gate.git import trees
from gate.ledger import exchange, journal, ledger, records
from gate.ledger.cache import digest
from gate.model.change import Snapshot
from gate.model.command import TRACED
from gate.model.record import Details, Record
from gate.model.results import Results, file_of
from gate.reports import results
from gate.workflows import recording, run
from gate.workflows.session import Session


@dataclass(frozen=True)
class Listing:
    tree: str
    records: list[tuple[Record, bool]]  # each with whether it is fresh
    overrides: list[dict[str, Any]]


def listing(session: Session) -> Listing:
    tree = session.evidence_tree(session.change.after)
    with _ledger(session) as folder:
        found = [(one, one.tree_before == one.tree_after == tree) for one in records.read(folder)]
        return Listing(tree, found, journal.overrides(folder))


def export(session: Session, target: Path) -> Counter[str]:
    with _ledger(session) as folder:
        if target.is_file() and target.stat().st_size and not exchange.is_export(target):
            raise GateError(f"{target} exists and is not an export", "Name another file, or remove it.")
        counts = exchange.export(folder, target)
    session.leave_out([target])
    return counts


def take_in(session: Session, names: Sequence[str]) -> Counter[str]:
    files = [(name, session.options.folder / name) for name in names]
    with _ledger(session) as folder:
        counts = exchange.take_in(folder, files, session.config.evidence)
    session.leave_out(file for _, file in files)
    return counts


def take_report(session: Session, argv: Sequence[str], commit: str, exit_code: int, report: str | None) -> bool:
    """A run that CI made without gate. False if it is on record already."""
    repo, config, command = session.repo, session.config, run.as_typed(session, argv)
    sha = repo.resolve(commit)
    if sha is None:
        raise GateError(f"--commit {commit} is not a commit in this clone", "Check the name, or fetch it first.")
    snapshot = trees.snapshot(repo, repo.tree_of(sha))
    verifier = verifier_of(argv, config.discovery)
    if verifier and verifier.runner == TRACED and report is None:
        raise GateError(f"a run of {verifier.runner} needs its --report", "Write one with --junitxml=FILE.")
    found = None
    if report is not None:
        sheet = results.read(report, session.options.folder, results.Grader(config.results))
        found = _with_files(identity.line_up([], [sheet], str(repo.root))[1], command.folder, snapshot)
        session.leave_out([session.options.folder / report])
    record = recording.new_record(session, "report", command, snapshot.tree, found)
    if found is not None and exit_code == 0 and (record.failed or not found.cases):
        shows = "failures" if record.failed else "no test"
        raise GateError(
            f"{report} shows {shows}, and --exit-code is 0", "Give the report and the exit status of one run."
        )
    name = digest(command.run, command.folder, snapshot.tree, exit_code, records.pack(Details(found)))[:16]
    record = replace(record, id=name, level="ci", exit_code=exit_code, failed=exit_code != 0, imported=True)
    with _ledger(session) as folder, records.writing(folder) as db:
        return records.insert(db, record, records.pack(Details(found)))


def _with_files(found: Results, folder: str, snapshot: Snapshot) -> Results:
    """pytest's JUnit names a dotted module and classes, where a check names a file."""

    def native(test: str) -> str:
        group = file_of(test)
        file = file_among(group, folder, snapshot.__contains__)
        if file is None or not file.endswith(".py") or file.endswith(group):
            return test
        stem = file.removesuffix(".py").replace("/", ".")
        module = next(group[:end] for end in range(len(group), 0, -1) if stem.endswith(group[:end]))
        return file + group[len(module) :].replace(".", "::") + test[len(group) :]

    cases, containers = (
        {native(test): case for test, case in part.items()} for part in (found.cases, found.containers)
    )
    return Results(cases, containers)


@contextmanager
def _ledger(session: Session) -> Iterator[Path]:
    if not session.state.folder:
        raise GateError(
            f"{ledger.UNTRUSTED}, so it holds no evidence",
            "Remove it from git, and make it writable.",
        )
    try:
        yield session.state.folder
    except sqlite3.Error as error:
        raise GateError(f"{ledger.PATH}: {error}; it is left as it was", ledger.REMEDY) from None

"""Making a record of a run, and keeping it."""

import os
import sqlite3
import time
from collections import Counter

from gate.git import ci
from gate.ledger import ledger, records
from gate.model.command import Command
from gate.model.record import Details, Record
from gate.model.results import Outcome, Results
from gate.workflows.session import Session


def new_record(session: Session, source: str, command: Command, tree: str, results: Results | None) -> Record:
    """As of now, with what its maker has still to fill in."""
    outcomes = Counter(case.outcome for _, case in results.entries()) if results else {}
    return Record(
        os.urandom(8).hex(),
        source,
        "ci" if ci.in_ci(session.config.ci, session.repo.env) else "command",
        command.run,
        command.folder,
        time.time(),
        time.time(),
        None,
        tree,
        tree,
        env=command.env,
        failed=any(outcome.failing for outcome in outcomes),
        tests={outcome.value: count for outcome, count in sorted(outcomes.items()) if outcome is not Outcome.NOT_RUN},
    )


def keep(session: Session, record: Record, details: Details) -> str | None:
    """Why it could not be kept, if it could not."""
    if not session.state.folder:
        return ledger.UNTRUSTED
    try:
        records.add(session.state.folder, [(record, details)], session.config.evidence)
    except sqlite3.Error as error:
        return f"{ledger.PATH}: {error}. {ledger.REMEDY}"
    return None

"""Records responses for one repository: it finds the database, writes the log, and queues what cannot be stored yet."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gate.errors import GateError
from gate.ledger import drafts
from gate.ledger.ledger import FOLDER, UNTRUSTED
from gate.model.agent_settings import Quality
from gate.model.quality import Feedback, Response, Scored
from gate.quality import log, store
from gate.quality.response_format import read_response, stored_response
from gate.quality.store import Store
from gate.render.scored import log_lines
from gate.workflows.session import Session

_REMEDY = "If another program has it locked, wait; upgrade gate if a newer one wrote it; otherwise move it away."


@dataclass(frozen=True)
class Recorder:
    session: Session
    settings: Quality

    @contextmanager
    def open_store(self, wait_seconds: float | None = None, create: bool = True) -> Iterator[Store]:
        """Open the database, and store what is queued. Without `create`, a missing database reads as empty."""
        path = self._resolve(self.settings.db_path)
        create = create or any(self._queue_folder.glob("*.json"))
        try:
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            with store.opened(path if create or path.exists() else None, self.settings, wait_seconds) as database:
                self._store_queued(database)
                yield database
        except (sqlite3.Error, FileExistsError, NotADirectoryError) as error:
            raise GateError(f"{self.settings.db_path}: {error}; it is left as it was", _REMEDY) from None
        finally:
            self._keep_out_of_the_change(path)

    def record(self, responses: Sequence[Response], wait_seconds: float | None = None) -> list[Scored]:
        with self.open_store(wait_seconds) as database:
            results = database.record(responses)
            self._log(results)
        return results

    def add_feedback(self, response_id: str, feedback: Feedback) -> Scored:
        with self.open_store(create=False) as database:
            scored = database.add_feedback(response_id, feedback)
            if scored is None:
                raise GateError(
                    f"no response has the id {response_id}", "`gate quality stats --export csv` lists them."
                )
            self._log([scored])
        return scored

    def queue(self, responses: Sequence[Response]) -> None:
        """Keep responses in a file until the database can be opened again."""
        file = self._queue_folder / f"{time.time_ns()}-{os.getpid()}.json"
        drafts.write(file, json.dumps([stored_response(response) for response in responses]))

    @property
    def _queue_folder(self) -> Path:
        return (self.session.state.folder or self.session.scratch) / "unstored"

    def _store_queued(self, database: Store) -> None:
        for file in sorted(self._queue_folder.glob("*.json")):
            with suppress(FileNotFoundError, ValueError):  # another gate took it first, or it is damaged
                responses = [read_response(fields) for fields in json.loads(file.read_text())]
                self._log(database.record(responses))
            file.unlink(missing_ok=True)

    def _log(self, results: list[Scored]) -> None:
        settings = self.settings
        if not settings.logging:
            return
        with suppress(OSError, GateError):  # the scores are stored, so a log that cannot be written is no failure
            path = self._resolve(settings.log_path)
            lines = [line for scored in results for line in log_lines(scored, settings)]
            log.append(path, lines, most_bytes=settings.log_bytes, old_files=settings.log_files)
            self._keep_out_of_the_change(path)

    def _resolve(self, configured_path: str) -> Path:
        root = self.session.repo.root
        path = root / os.path.expanduser(configured_path)
        if path.is_relative_to(root / FOLDER) and not self.session.state.folder:
            raise GateError(UNTRUSTED, "Remove it from git, and make it writable.")
        return path

    def _keep_out_of_the_change(self, path: Path) -> None:
        """A file outside .gate/ would count as the user's change, as would its journal or its rotated copies."""
        if not path.is_relative_to(self.session.repo.root / FOLDER) and path.parent.is_dir():
            self.session.leave_out(file for file in path.parent.iterdir() if file.name.startswith(path.name))

"""gate quality: where the store is, what is logged about it, and responses that had to wait for it."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from gate.errors import GateError
from gate.ledger import drafts
from gate.ledger.ledger import FOLDER, UNTRUSTED
from gate.model.agent_settings import Quality
from gate.model.quality import Feedback, Response, Scored
from gate.quality import log, store
from gate.quality.store import Store
from gate.render import scored as render
from gate.workflows.session import Session

_REMEDY = "If another program has it locked, wait; upgrade gate if a newer one wrote it; otherwise move it away."


@dataclass(frozen=True)
class Keeper:
    session: Session
    rules: Quality

    @contextmanager
    def opened(self, wait: float | None = None, create: bool = True) -> Iterator[Store]:
        path = self._path(self.rules.db_path)
        create = create or any(self._waiting.glob("*.json"))
        try:
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            with store.opened(path if create or path.exists() else None, self.rules, wait) as found:
                self._catch_up(found)
                yield found
        except (sqlite3.Error, FileExistsError, NotADirectoryError) as error:
            raise GateError(f"{self.rules.db_path}: {error}; it is left as it was", _REMEDY) from None
        finally:
            self._keep_out_of_the_change(path)

    def record(self, responses: Sequence[Response], wait: float | None = None) -> list[Scored]:
        with self.opened(wait) as found:
            return self._logged(found.record(responses))

    def add_feedback(self, name: str, signal: Feedback) -> Scored:
        with self.opened(create=False) as found:
            if scored := found.add_feedback(name, signal):
                return self._logged([scored])[0]
        raise GateError(f"no response has the id {name}", "`gate quality stats --export csv` lists them.")

    def put_aside(self, responses: Sequence[Response]) -> None:
        """For the next time that the database can be opened."""
        drafts.write(self._waiting / f"{time.time_ns()}-{os.getpid()}.json", json.dumps(list(map(asdict, responses))))

    def _catch_up(self, found: Store) -> None:
        for file in sorted(self._waiting.glob("*.json")):
            with suppress(FileNotFoundError, ValueError):  # another gate was first
                self._logged(found.record(map(store.restored, json.loads(file.read_text()))))
            file.unlink(missing_ok=True)

    def _logged(self, scored: list[Scored]) -> list[Scored]:
        rules = self.rules
        if rules.logging:
            with suppress(OSError, GateError):  # the scores are stored, and that is what counts
                path = self._path(rules.log_path)
                lines = [line for one in scored for line in render.log_lines(one, rules)]
                log.append(path, lines, rules.log_bytes, rules.log_files)
                self._keep_out_of_the_change(path)
        return scored

    def _path(self, stated: str) -> Path:
        root = self.session.repo.root
        path = root / os.path.expanduser(stated)
        if path.is_relative_to(root / FOLDER) and not self.session.state.folder:
            raise GateError(UNTRUSTED, "Remove it from git, and make it writable.")
        return path

    def _keep_out_of_the_change(self, path: Path) -> None:
        if not path.is_relative_to(self.session.repo.root / FOLDER) and path.parent.is_dir():
            self.session.leave_out(one for one in path.parent.iterdir() if one.name.startswith(path.name))

    @property
    def _waiting(self) -> Path:
        return (self.session.state.folder or self.session.scratch) / "unstored"

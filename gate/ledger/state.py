"""The .gate/ folder: pinned bases, logs, the cache, and the files that runs left behind."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from gate import bundle
from gate.errors import GateError
from gate.ledger import drafts
from gate.ledger.cache import Cache
from gate.ledger.ledger import FOLDER
from gate.ledger.traces import Traces
from gate.model.clock import DAY_SECONDS

SCHEMA = "config.schema.json"  # for editors
_LARGEST_HASHED = 8 << 20


class State:
    """What gate keeps between runs in one repository.

    `folder` is None, and nothing is kept, if .gate/ cannot be written or is not `trusted`. It is not trusted when git
    tracks it, because anyone who can commit could then plant evidence there.
    """

    def __init__(self, root: Path, trusted: bool) -> None:
        self._root = root
        self._trusted = trusted and not (root / FOLDER).is_symlink()
        self.folder = _prepare(root / FOLDER) if self._trusted else None
        self.cache = Cache(self.folder / "cache.db" if self.folder else None)
        self.traces = Traces(self.folder)

    def close(self) -> None:
        self.cache.close()
        self.traces.close()

    def bytecode(self, keep: int) -> Path | None:
        """The folder of compiled project files. When it has more than `keep`, the older half is deleted."""
        if self.folder is None:
            return None
        folder = self.folder / "code"
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            if len(os.listdir(folder)) > keep:
                for old in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True)[keep // 2 :]:
                    old.unlink()
        return folder

    def pins(self) -> dict[str, str]:
        """The base commit that each branch is pinned to."""
        if not self._trusted:
            return {}
        files = (self._root / FOLDER / "pins").glob("*.sha")
        return {
            unquote(file.stem, errors="surrogateescape"): file.read_text(errors="replace").strip() for file in files
        }

    def pin(self, branch: str, sha: str | None) -> None:
        """Pin a branch's base to a commit, or with None remove its pin."""
        if self.folder is None:
            raise GateError(
                f"cannot keep a pin in {self._root / FOLDER}",
                "Make that folder writable, and remove it from git if it is tracked.",
            )
        file = self.folder / "pins" / f"{quote(os.fsencode(branch), safe='')}.sha"
        if sha is None:
            file.unlink(missing_ok=True)
        else:
            drafts.write(file, sha + "\n")

    def new_logs(self, keep: int, days: float | None = None) -> Path | None:
        """Make a folder for one check's logs, and delete those beyond the newest `keep` or older than `days`."""
        if self.folder is None:
            return None
        stamp = _time_stamp(time.time())
        while (logs := self.folder / "logs" / f"{stamp}-{os.getpid()}").exists():
            stamp += "_"  # A hook may check twice in one second.
        try:
            logs.mkdir(parents=True, exist_ok=True)
        except OSError:
            return None
        oldest = _time_stamp(max(0, time.time() - days * DAY_SECONDS)) if days else ""
        for index, other in enumerate(sorted(logs.parent.iterdir(), reverse=True)):
            pid = other.name.rpartition("-")[2]
            if (index >= keep or other.name < oldest) and not _is_running(pid):
                shutil.rmtree(other, ignore_errors=True)
        return logs

    def is_residue(self, path: str) -> bool:
        """Whether an untracked file is exactly as a run left it."""
        return path in self._residue and self._residue[path] == content_of(self._root / path)

    def add_residue(self, files: Iterable[str]) -> None:
        """Remember files that a run left in the working tree, so that they do not count as part of the change."""
        known = {path: content for path, content in self._residue.items() if os.path.lexists(self._root / path)}
        self._residue = known | {path: content_of(self._root / path) for path in files}
        self.cache.put("residue", {"": self._residue}, keep=1)

    @property
    def residue(self) -> frozenset[str]:
        return frozenset(self._residue)

    @cached_property
    def _residue(self) -> dict[str, str]:
        return dict(self.cache.get("residue", "") or {})


def _prepare(folder: Path) -> Path | None:
    """Create .gate/ with the files that it always has. Returns None if it cannot be written."""
    try:
        folder.mkdir(exist_ok=True)
        if not (folder / ".gitignore").exists():
            drafts.write(folder / ".gitignore", "*\n")  # a full disk must not leave it empty
        schema = folder / SCHEMA
        bundled = bundle.SCHEMAS / "config.json"
        if not schema.exists() or schema.stat().st_size != bundled.stat().st_size:
            with suppress(OSError):
                shutil.copyfile(bundled, schema)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def content_of(file: Path) -> str:
    """A fingerprint of a file, or "" if there is no file. A large one is known by its size and time alone."""
    with suppress(OSError):
        if file.is_symlink():
            return "link " + os.readlink(file)
        if file.is_file() and (status := file.stat()).st_size > _LARGEST_HASHED:
            return f"{status.st_size} {status.st_mtime_ns}"
        if file.is_file():
            return hashlib.sha256(file.read_bytes()).hexdigest()
    return ""


def _time_stamp(seconds: float) -> str:
    return time.strftime("%Y%m%d-%H%M%S", time.gmtime(seconds))


def _is_running(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)
    except (ProcessLookupError, ValueError, OverflowError):
        return False
    except PermissionError:
        pass
    return True

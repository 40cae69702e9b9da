"""A sample of the state of the caller's repository, to show that a capture left it alone."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from gate.git.repository import Repository, entries
from gate.ledger.ledger import FOLDER
from gate.model import paths
from gate.model.config import Prove

_GIT_SETTINGS = ("config", "config.worktree", "info/exclude", "info/attributes", "info/sparse-checkout")


@dataclass(frozen=True)
class Fingerprint:
    parts: dict[str, str]  # HEAD, refs, index, configuration and files, each as a digest
    files: dict[str, str]  # for each file, a text that changes when the file does
    dependencies: list[str]  # the outermost untracked folders that have a name in `prove.dependencies`

    def differences(self, other: "Fingerprint") -> list[str]:
        """The files that were changed, added or removed."""
        changed = (path for path, state in self.files.items() if other.files.get(path) != state)
        added = (path for path in other.files if path not in self.files)
        return sorted([*changed, *added])


def take(repo: Repository, settings: Prove) -> Fingerprint:
    listing = repo.run("ls-files", "-z", "-v", "-s", "-c", "-o", "--exclude-standard", f"--exclude=/{FOLDER}/")
    index = [entry for entry in entries(listing) if not entry.startswith("?")]
    tracked = {entry.partition("\t")[2] for entry in index}
    not_ignored = tracked | {entry.removeprefix("? ") for entry in entries(listing) if entry.startswith("?")}

    root = str(repo.root)
    walk = _Walk(root, settings, tracked)
    files = {}
    for path, status in walk.files():
        by_content = path in not_ignored and status.st_size <= settings.hashed_bytes
        files[path] = _file_state(f"{root}/{path}", status, by_content)

    parts = {
        "head": _digest(_head(repo)),
        "refs": _digest([repo.text("for-each-ref", "--format=%(objectname) %(refname) %(symref)")]),
        "index": _digest(index),
        "configuration": _digest(_configuration(repo)),
        "files": _digest(f"{path}\0{files[path]}" for path in sorted(files)),
    }
    return Fingerprint(parts, files, sorted(walk.dependencies))


def _head(repo: Repository) -> list[str]:
    head = (repo.git_dir / "HEAD").read_text(errors="surrogateescape")
    is_stub = ".invalid" in head  # as it is in a repository that keeps its refs in a reftable
    return [head, repo.attempt("rev-parse", "HEAD").out.hex() if is_stub else ""]


def _configuration(repo: Repository) -> list[str]:
    folders = dict.fromkeys((repo.git_dir, repo.common_dir))
    files = [folder / name for folder in folders for name in _GIT_SETTINGS]
    files += sorted(repo.common_dir.glob("hooks/*"))
    return [f"{file.name} {_hash_file(str(file))}" for file in files if file.is_file()]


class _Walk:
    """Goes through the working tree, and notes the dependency folders on its way."""

    def __init__(self, root: str, settings: Prove, tracked: set[str]) -> None:
        self.dependencies: list[str] = []
        self._root = root
        self._settings = settings
        self._tracked = tracked
        self._tracked_folders = {folder for path in tracked for folder in paths.ancestors(path)}

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Every file but untracked caches, and the files that gate's own output is redirected to."""
        own_output = _own_output()
        pending = [("", False)]
        while pending:
            folder, inside_dependencies = pending.pop()
            for entry in _listing(f"{self._root}/{folder}"):
                path = folder + entry.name
                is_dependency = not inside_dependencies and self._is_dependency_folder(path, entry)
                if is_dependency:
                    self.dependencies.append(path)
                if entry.is_dir(follow_symlinks=False):
                    if not self._is_skipped_folder(path, entry):
                        pending.append((f"{path}/", inside_dependencies or is_dependency))
                elif path in self._tracked or path not in self._settings.caches:
                    with suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        if (status.st_dev, status.st_ino) not in own_output:
                            yield path, status

    def _is_dependency_folder(self, path: str, entry: os.DirEntry[str]) -> bool:
        if entry.name not in self._settings.dependencies or not entry.is_dir():
            return False
        return path not in self._tracked and path not in self._tracked_folders

    def _is_skipped_folder(self, path: str, entry: os.DirEntry[str]) -> bool:
        if path in self._tracked_folders:
            return False
        return entry.name == ".git" or path == FOLDER or f"{path}/" in self._settings.caches


def _own_output() -> set[tuple[int, int]]:
    """The device and inode of gate's standard output and of its standard error."""
    found = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            found.add((status.st_dev, status.st_ino))
    return found


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def _file_state(file: str, status: os.stat_result, by_content: bool) -> str:
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return "link " + os.readlink(file)
        if by_content and stat.S_ISREG(status.st_mode):
            return f"{status.st_mode} {_hash_file(file)}"
    return f"{status.st_mode} {status.st_size} {status.st_mtime_ns}"


def _hash_file(file: str) -> str:
    with open(file, "rb") as stream:
        return hashlib.sha256(stream.read()).hexdigest()


def _digest(lines: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(os.fsencode(line) + b"\0")
    return digest.hexdigest()

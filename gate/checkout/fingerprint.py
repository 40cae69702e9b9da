"""A sample of the caller's state, to show that a capture left it alone."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gate.git.repository import Repository, entries
from gate.ledger.ledger import FOLDER
from gate.model import paths
from gate.model.config import Prove

_SETTINGS = ("config", "config.worktree", "info/exclude", "info/attributes", "info/sparse-checkout")


@dataclass(frozen=True)
class Fingerprint:
    parts: dict[str, str]  # HEAD, refs, index, configuration and files, each as a digest
    files: dict[str, str]
    dependencies: list[str]  # the outermost folders with such a name

    def differences(self, other: "Fingerprint") -> list[str]:
        changed = (path for path, mark in self.files.items() if other.files.get(path) != mark)
        return sorted([*changed, *(path for path in other.files if path not in self.files)])


def take(repo: Repository, settings: Prove) -> Fingerprint:
    listed = repo.run("ls-files", "-z", "-v", "-s", "-c", "-o", "--exclude-standard", f"--exclude=/{FOLDER}/")
    tracked = [entry for entry in entries(listed) if entry[0] != "?"]
    known = {entry.partition("\t")[2] for entry in tracked}
    hashed = known | {entry[2:] for entry in entries(listed) if entry[0] == "?"}
    walk = _Walk(str(repo.root), settings, known, {folder for path in known for folder in paths.ancestors(path)}, [])
    files = {path: _mark(walk.root, path, status, path in hashed, settings) for path, status in walk.files()}
    folders = dict.fromkeys((repo.git_dir, repo.common_dir))
    configuration = [folder / name for folder in folders for name in _SETTINGS] + sorted(
        repo.common_dir.glob("hooks/*")
    )
    # With a reftable, this file is only a stub.
    head = (repo.git_dir / "HEAD").read_text(errors="surrogateescape")
    parts = {
        "head": [head, repo.attempt("rev-parse", "HEAD").out.hex() if ".invalid" in head else ""],
        "refs": [repo.text("for-each-ref", "--format=%(objectname) %(refname) %(symref)")],
        "index": tracked,
        "configuration": [f"{file.name} {_content(str(file))}" for file in configuration if file.is_file()],
        "files": (f"{path}\0{files[path]}" for path in sorted(files)),
    }
    digests = {}
    for name, lines in parts.items():
        digest = hashlib.sha256()
        for line in lines:
            digest.update(os.fsencode(line) + b"\0")
        digests[name] = digest.hexdigest()
    return Fingerprint(digests, files, sorted(walk.dependencies))


@dataclass
class _Walk:
    root: str
    settings: Prove
    tracked: set[str]
    tracked_folders: set[str]
    dependencies: list[str]

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """All but caches, and the files that gate's own output is redirected to."""
        own = set()
        for descriptor in (1, 2):
            with suppress(OSError):
                own.add((os.fstat(descriptor).st_dev, os.fstat(descriptor).st_ino))
        caches, pending = self.settings.caches, [("", False)]
        while pending:
            folder, in_dependency = pending.pop()
            for entry in _listing(f"{self.root}/{folder}"):
                path = folder + entry.name
                is_dependency = not in_dependency and entry.name in self.settings.dependencies and entry.is_dir()
                is_dependency = is_dependency and path not in self.tracked and path not in self.tracked_folders
                self.dependencies += [path] * is_dependency
                if entry.is_dir(follow_symlinks=False):
                    if path in self.tracked_folders or not (
                        entry.name == ".git" or path == FOLDER or f"{path}/" in caches
                    ):
                        pending.append((f"{path}/", in_dependency or is_dependency))
                elif path in self.tracked or path not in caches:
                    with suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        if (status.st_dev, status.st_ino) not in own:
                            yield path, status


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def _mark(root: str, path: str, status: os.stat_result, by_content: bool, settings: Prove) -> str:
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return "link " + os.readlink(f"{root}/{path}")
        if by_content and stat.S_ISREG(status.st_mode) and status.st_size <= settings.hashed_bytes:
            return f"{status.st_mode} {_content(f'{root}/{path}')}"
    return f"{status.st_mode} {status.st_size} {status.st_mtime_ns}"


def _content(file: str) -> str:
    with open(file, "rb") as stream:
        return hashlib.sha256(stream.read()).hexdigest()

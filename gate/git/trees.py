"""The working tree, the index and commits, each as a git tree."""

import hashlib
import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from gate.errors import GateError
from gate.git.repository import Repository, entries
from gate.model import paths
from gate.model.change import Snapshot

Listing = dict[str, tuple[str, str] | None]  # each path's mode and object; None where it is gone
WHOLE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")  # or git keeps to a sparse checkout's cone
_LINK, _EXECUTABLE, _SUBMODULE = "120000", "100755", "160000"


def empty_tree(repo: Repository) -> str:
    return repo.text("hash-object", "-t", "tree", os.devnull)


def index_tree(repo: Repository, scratch: Path) -> str:
    done = repo.attempt("write-tree", index=_copy_index(repo, scratch))
    if done.code:
        raise GateError(
            f"the index cannot be committed as it is:\n{done.err}", "Resolve the conflicts and `git add` the files."
        )
    return done.out.decode().strip()


def working_tree(repo: Repository, scratch: Path, excluded: Iterable[str], leave_out: Callable[[str], bool]) -> str:
    """The tree that committing everything would give, built in a private index. `repo` must write elsewhere."""
    index = _copy_index(repo, scratch)
    patterns = [f"--exclude={pattern}" for pattern in excluded]
    listed = entries(repo.run(*WHOLE, "ls-files", "-z", "-v", "-c", "-o", "--exclude-standard", *patterns, index=index))
    # Flags that hide an edit from git do not hide it from the tests.
    assumed = [entry[2:] for entry in listed if entry[0].islower()]
    skipped = [entry[2:] for entry in listed if entry[0] in "Ss" and os.path.lexists(repo.root / entry[2:])]
    new = [entry[2:] for entry in listed if entry[0] == "?" and not entry.endswith("/") and not leave_out(entry[2:])]
    _update(repo, index, assumed, "--no-assume-unchanged")
    _update(repo, index, skipped, "--no-skip-worktree")
    if any(entry[0] != "?" for entry in listed):
        repo.run(*WHOLE, "add", "--update", index=index)
    if (repo.root / ".gitmodules").is_file():  # since git 2.54, `add` passes over those with `ignore = all`
        staged = (entry.partition("\t") for entry in entries(repo.run("ls-files", "-z", "-s", index=index)))
        inner = [
            path for meta, _, path in staged if meta.startswith(_SUBMODULE) and (repo.root / path / ".git").exists()
        ]
        _update(repo, index, inner)
    _update(repo, index, new, "--add", "--remove", "--replace")
    return repo.text("write-tree", index=index)


def ignored(repo: Repository) -> list[str]:
    """Ignored paths in the working tree. A wholly ignored folder is one entry, ending in a slash."""
    return entries(repo.run("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"))


def listing(repo: Repository, tree: str) -> Listing:
    found: Listing = {}
    for entry in entries(repo.run("ls-tree", "-r", "-z", "--full-tree", tree)):
        meta, _, path = entry.partition("\t")
        found[path] = (meta[:6], meta.rpartition(" ")[2])
    return found


def snapshot(repo: Repository, tree: str, listed: Listing | None = None) -> Snapshot:
    by_mode: dict[str, dict[str, str]] = defaultdict(dict)
    for path, entry in sorted((listing(repo, tree) if listed is None else listed).items()):
        if entry:
            by_mode[entry[0]][path] = entry[1]
    submodules, link_blobs = by_mode.pop(_SUBMODULE, {}), by_mode.pop(_LINK, {})
    files = {path: blob for entries_of_mode in by_mode.values() for path, blob in entries_of_mode.items()}
    read = _Blobs(repo, files | link_blobs).read
    targets = read(link_blobs.values())
    links = {path: paths.join(paths.parent(path), os.fsdecode(targets[blob])) for path, blob in link_blobs.items()}
    files |= {path: files[target] for path, target in links.items() if target in files}
    return Snapshot(tree, files, read, frozenset(by_mode[_EXECUTABLE]), links, submodules)


class _Blobs:
    """Reads from the working tree whatever is there with the right hash, which spares starting git."""

    def __init__(self, repo: Repository, files: dict[str, str]) -> None:
        self._repo, self._places = repo, dict(zip(files.values(), files, strict=True))

    def read(self, ids: Iterable[str]) -> dict[str, bytes]:
        found = {blob: self._from_disk(blob) for blob in ids}
        rest = self._repo.read_blobs(blob for blob, content in found.items() if content is None)
        return {blob: rest[blob] if content is None else content for blob, content in found.items()}

    def _from_disk(self, blob: str) -> bytes | None:
        file = f"{self._repo.root}/{self._places.get(blob, '')}"
        try:
            kind = os.lstat(file).st_mode
            if stat.S_ISLNK(kind):
                content = os.fsencode(os.readlink(file))
            elif stat.S_ISREG(kind):
                with open(file, "rb") as stream:
                    content = stream.read()
            else:
                return None
        except OSError:
            return None
        hashed = hashlib.new(self._repo.object_format, b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
        return content if hashed.hexdigest() == blob else None


def _copy_index(repo: Repository, scratch: Path) -> Path:
    index = scratch / "index"
    index.unlink(missing_ok=True)
    if repo.index.exists():
        shutil.copy2(repo.index, index)  # git needs the index's own time to notice an edit made in the same instant
    return index


def _update(repo: Repository, index: Path, files: list[str], *options: str) -> None:
    if files:
        repo.run(
            *WHOLE, "update-index", *options, "-z", "--stdin", stdin=os.fsencode("\0".join(files) + "\0"), index=index
        )

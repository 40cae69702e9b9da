"""Writes the working tree and the index as git trees, and reads any tree as a snapshot."""

import hashlib
import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from gate.errors import GateError
from gate.git.repository import Repository, entries
from gate.model import paths
from gate.model.change import Snapshot

Listing = dict[str, tuple[str, str] | None]  # each path's mode and object; None where it is gone
# Without these options, git sees only the part of the tree that a sparse checkout has.
WHOLE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
# The modes of a tree's entries.
_LINK = "120000"
_EXECUTABLE = "100755"
_SUBMODULE = "160000"
_BLOBS_KEPT = 32


def empty_tree(repo: Repository) -> str:
    return repo.text("hash-object", "-t", "tree", os.devnull)


def index_tree(repo: Repository, scratch: Path) -> str:
    """The tree that committing the index would give."""
    done = repo.attempt("write-tree", index=_copy_index(repo, scratch))
    if done.code:
        raise GateError(
            f"the index cannot be committed as it is:\n{done.err}", "Resolve the conflicts and `git add` the files."
        )
    return done.out.decode().strip()


def working_tree(repo: Repository, scratch: Path, excluded: Iterable[str], leave_out: Callable[[str], bool]) -> str:
    """The tree that committing everything would give, except the untracked files that are excluded or left out.

    It is built in a private index. `repo` must come from `Repository.writing_to`.
    """
    index = _copy_index(repo, scratch)
    patterns = [f"--exclude={pattern}" for pattern in excluded]
    out = repo.run(*WHOLE, "ls-files", "-z", "-v", "-c", "-o", "--exclude-standard", *patterns, index=index)
    by_tag: dict[str, list[str]] = defaultdict(list)
    for entry in entries(out):
        by_tag[entry[0]].append(entry[2:])
    untracked = by_tag.pop("?", [])
    has_tracked_files = bool(by_tag)

    # Two flags hide an edit from git, but not from the tests. A tag in lower case means "assume unchanged", and S
    # means "skip worktree".
    assumed = [path for tag, tagged in by_tag.items() if tag.islower() for path in tagged]
    skipped = [path for path in by_tag["S"] + by_tag["s"] if os.path.lexists(repo.root / path)]
    _update(repo, index, assumed, "--no-assume-unchanged")
    _update(repo, index, skipped, "--no-skip-worktree")

    if has_tracked_files:
        repo.run(*WHOLE, "add", "--update", index=index)
    if (repo.root / ".gitmodules").is_file():  # Since git 2.54, `add` passes over submodules with `ignore = all`.
        _update(repo, index, _checked_out_submodules(repo, index))
    new = [path for path in untracked if not path.endswith("/") and not leave_out(path)]
    _update(repo, index, new, "--add", "--remove", "--replace")
    return repo.text("write-tree", index=index)


def _checked_out_submodules(repo: Repository, index: Path) -> list[str]:
    staged = entries(repo.run("ls-files", "-z", "-s", index=index))
    submodules = [entry.partition("\t")[2] for entry in staged if entry.startswith(_SUBMODULE)]
    return [path for path in submodules if (repo.root / path / ".git").exists()]


def ignored(repo: Repository) -> list[str]:
    """Ignored paths in the working tree. A wholly ignored folder is one entry, ending in a slash."""
    return entries(repo.run("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"))


def listing(repo: Repository, tree: str) -> Listing:
    found: Listing = {}
    for entry in entries(repo.run("ls-tree", "-r", "-z", "--full-tree", tree)):
        header, _, path = entry.partition("\t")
        mode, _, blob = header.split(" ")
        found[path] = (mode, blob)
    return found


def snapshot(repo: Repository, tree: str, listed: Listing | None = None) -> Snapshot:
    """The files of a tree. Passing its listing saves asking git for it."""
    if listed is None:
        listed = listing(repo, tree)
    by_mode: dict[str, dict[str, str]] = defaultdict(dict)
    for path, entry in sorted(listed.items()):
        if entry:
            mode, blob = entry
            by_mode[mode][path] = blob
    submodules = by_mode.pop(_SUBMODULE, {})
    link_blobs = by_mode.pop(_LINK, {})
    files = {path: blob for entries_of_mode in by_mode.values() for path, blob in entries_of_mode.items()}
    read = _Blobs(repo, files | link_blobs).read
    targets = read(link_blobs.values())
    links = {path: paths.join(paths.parent(path), os.fsdecode(targets[blob])) for path, blob in link_blobs.items()}
    files |= {path: files[target] for path, target in links.items() if target in files}
    return Snapshot(tree, files, read, frozenset(by_mode[_EXECUTABLE]), links, submodules)


class _Blobs:
    """Reads blobs. Where a file in the working tree has the right hash, it is read instead of starting git."""

    def __init__(self, repo: Repository, files: dict[str, str]) -> None:
        self._repo = repo
        self._paths = dict(zip(files.values(), files, strict=True))  # by blob id
        # The old version of a changed file is asked for many times, and each would start git.
        self._from_git = lru_cache(_BLOBS_KEPT)(lambda blob: repo.read_blobs([blob]))

    def read(self, ids: Iterable[str]) -> dict[str, bytes]:
        found = {blob: self._from_disk(blob) for blob in ids}
        missing = [blob for blob, content in found.items() if content is None]
        rest = self._from_git(missing[0]) if len(missing) == 1 else self._repo.read_blobs(missing)
        return {blob: rest[blob] if content is None else content for blob, content in found.items()}

    def _from_disk(self, blob: str) -> bytes | None:
        file = f"{self._repo.root}/{self._paths.get(blob, '')}"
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
        stdin = os.fsencode("\0".join(files) + "\0")
        repo.run(*WHOLE, "update-index", *options, "-z", "--stdin", stdin=stdin, index=index)

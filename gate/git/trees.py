"""The working tree, the index and commits, each as a git tree."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from gate.errors import GateError
from gate.git.repository import Repository, entries
from gate.model import paths
from gate.model.change import Snapshot

_LINK, _EXECUTABLE, SUBMODULE = "120000", "100755", "160000"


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
    listed = entries(repo.run("ls-files", "-z", "-v", "-c", "-o", "--exclude-standard", *patterns, index=index))
    # Flags that hide an edit from git do not hide it from the tests.
    assumed = [entry[2:] for entry in listed if entry[0].islower()]
    skipped = [entry[2:] for entry in listed if entry[0] in "Ss" and os.path.lexists(repo.root / entry[2:])]
    new = [entry[2:] for entry in listed if entry[0] == "?" and not entry.endswith("/") and not leave_out(entry[2:])]
    _update(repo, index, assumed, "--no-assume-unchanged")
    _update(repo, index, skipped, "--no-skip-worktree")
    if any(entry[0] != "?" for entry in listed):
        repo.run("add", "--update", index=index)
    _update(repo, index, new, "--add", "--remove", "--replace")
    return repo.text("write-tree", index=index)


def ignored(repo: Repository) -> list[str]:
    """Ignored paths in the working tree. A wholly ignored folder is one entry, ending in a slash."""
    return entries(repo.run("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"))


def snapshot(repo: Repository, tree: str) -> Snapshot:
    files: dict[str, str] = {}
    link_blobs: dict[str, str] = {}
    submodules: dict[str, str] = {}
    executables = set()
    for entry in entries(repo.run("ls-tree", "-r", "-z", "--full-tree", tree)):
        meta, _, path = entry.partition("\t")
        mode, _, blob = meta.split(" ")
        (submodules if mode == SUBMODULE else link_blobs if mode == _LINK else files)[path] = blob
        if mode == _EXECUTABLE:
            executables.add(path)
    targets = repo.read_blobs(link_blobs.values())
    links = {path: paths.join(paths.parent(path), os.fsdecode(targets[blob])) for path, blob in link_blobs.items()}
    files |= {path: files[target] for path, target in links.items() if target in files}
    return Snapshot(tree, files, repo.read_blobs, frozenset(executables), links, submodules)


def _copy_index(repo: Repository, scratch: Path) -> Path:
    index = scratch / "index"
    index.unlink(missing_ok=True)
    if repo.index.exists():
        shutil.copy2(repo.index, index)  # git needs the index's own time to notice an edit made in the same instant
    return index


def _update(repo: Repository, index: Path, files: list[str], *options: str) -> None:
    if files:
        repo.run("update-index", *options, "-z", "--stdin", stdin=os.fsencode("\0".join(files) + "\0"), index=index)

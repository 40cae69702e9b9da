"""A tree as a disposable repository."""

import shutil
from dataclasses import replace
from pathlib import Path

from gate import process
from gate.errors import GateError
from gate.git import repository, trees
from gate.git.repository import Repository
from gate.model.change import Snapshot


def make(source: Repository, snapshot: Snapshot, commit: str | None, folder: Path) -> None:
    """Check `snapshot` out in `folder`, with HEAD at `commit`. The objects are borrowed, and `source` is only read."""
    folder.mkdir(parents=True, exist_ok=True)
    init = ["git", "init", "--quiet", "--template=", f"--object-format={source.object_format}"]
    done = process.capture(init, folder, {**source.env, "GIT_DEFAULT_REF_FORMAT": "files"})
    if done.code:
        raise GateError(f"cannot make a clone in {folder}:\n{done.err}", "Check the space and rights of TMPDIR.")
    git_dir = folder / ".git"
    (git_dir / "objects/info/alternates").write_bytes(b"".join(bytes(store) + b"\n" for store in source.stores))
    for name in ("shallow", "info/exclude"):
        if (source.common_dir / name).is_file():
            (git_dir / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source.common_dir / name, git_dir / name)
    if commit:
        (git_dir / "HEAD").write_text(commit + "\n")
        # Tags, for projects that take their version from `git describe`.
        (git_dir / "packed-refs").write_bytes(
            source.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        )
    # The source's own git writes the files, so that its filters apply and a partial clone can fetch what it lacks.
    whole = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
    replace(source, root=folder).run(*whole, "read-tree", "--reset", "-u", snapshot.tree, index=git_dir / "index")
    for path, sha in snapshot.submodules.items():
        _submodule(source, path, sha, folder / path)


def opened(folder: Path, source: Repository) -> Repository:
    return repository.find(folder, source.env)


def _submodule(source: Repository, path: str, sha: str, folder: Path) -> None:
    inner = source.submodule(path)
    if inner is None:
        return  # not checked out for the user either
    if inner.resolve(sha) is None:
        raise GateError(f"the submodule {path} lacks commit {sha[:12]}", f"Run `git -C {path} fetch origin {sha}`.")
    make(inner, trees.snapshot(inner, sha), sha, folder)

"""A tree as a disposable repository."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gate import process
from gate.checkout import folders
from gate.errors import GateError
from gate.git import repository, trees
from gate.git.repository import Repository
from gate.model.change import Snapshot


def make(
    source: Repository, snapshot: Snapshot, commit: str | None, folder: Path, independent: bool = False
) -> list[str]:
    """Check `snapshot` out in `folder`, with HEAD at `commit`. `source` is only read.

    The objects are borrowed, or if `independent` copied. Returns the submodules that `source` does not have.
    """
    folder.mkdir(parents=True, exist_ok=True)
    init = ["git", "init", "--quiet", "--template=", f"--object-format={source.object_format}"]
    done = process.capture(init, folder, {**source.env, "GIT_DEFAULT_REF_FORMAT": "files"})
    if done.code:
        raise GateError(f"cannot make a clone in {folder}:\n{done.err}", "Check the space and rights of TMPDIR.")
    git_dir = folder / ".git"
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
    replace(source, root=folder).run(*trees.WHOLE, "read-tree", "--reset", "-u", snapshot.tree, index=git_dir / "index")
    if independent:
        for store in _stores(source.stores):
            folders.copy([*store.glob("[0-9a-f][0-9a-f]"), *store.glob("pack")], git_dir / "objects", keep_links=False)
        with open(git_dir / "config", "a") as config:
            config.write("[core]\n\thooksPath = /dev/null\n[submodule]\n\tactive = .\n")
    else:
        (git_dir / "objects/info/alternates").write_bytes(b"".join(bytes(store) + b"\n" for store in source.stores))
    return [
        absent for path in snapshot.submodules for absent in _submodule(source, snapshot, path, folder, independent)
    ]


def opened(folder: Path, source: Repository) -> Repository:
    return repository.find(folder, source.env)


def _submodule(source: Repository, snapshot: Snapshot, path: str, folder: Path, independent: bool) -> list[str]:
    sha = snapshot.submodules[path]
    inner = source.submodule(path) or (_put_away(source, snapshot, path) if independent else None)
    if inner is None:
        return [path]
    if inner.resolve(sha) is None:
        raise GateError(f"the submodule {path} lacks commit {sha[:12]}", f"Run `git -C {path} fetch origin {sha}`.")
    return [f"{path}/{absent}" for absent in make(inner, trees.snapshot(inner, sha), sha, folder / path, independent)]


def _put_away(source: Repository, snapshot: Snapshot, path: str) -> Repository | None:
    """git keeps the repository of a submodule that is no longer checked out, or has moved."""
    blob = snapshot.files.get(".gitmodules")
    asked = (
        source.attempt("config", "-z", "--blob", blob, "--get-regexp", r"^submodule\..*\.path$").out if blob else b""
    )
    named = (entry.partition("\n") for entry in repository.entries(asked))
    name = next((key[len("submodule.") : -len(".path")] for key, _, value in named if value == path), "")
    kept = source.common_dir / "modules" / name
    if not name or ".." in name.split("/") or not (kept / "HEAD").is_file():
        return None
    return Repository(kept, kept, kept, kept / "index", (kept / "objects",), source.object_format, source.env)


def _stores(first: Iterable[Path]) -> list[Path]:
    """With those that they borrow from."""
    found = [store.resolve() for store in first]
    for store in found:
        if (listing := store / "info/alternates").is_file():
            lines = (line for line in os.fsdecode(listing.read_bytes()).split("\n") if line and line[0] != "#")
            found += [other for line in lines if (other := (store / line).resolve()) not in found]
    return found

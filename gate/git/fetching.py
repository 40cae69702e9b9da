"""Fetching a base that the clone lacks. gate does this only when it is given --fetch."""

import os
import re
from dataclasses import replace

from gate.git.branches import Branches, short_name
from gate.git.repository import Repository
from gate.process import Captured

_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORT_ID_OR_VERSION = re.compile(r"[0-9a-f]{7,}|v?\d+(\.\w+)+")


def run(repo: Repository, args: list[str]) -> Captured:
    """Run a fetch. This is the only time that gate writes to the user's repository."""
    repo.resolved.clear()
    users_stores = repo.stores[1:]  # The first is gate's own.
    return replace(repo, stores=users_stores).attempt(*args)


def arguments(repo: Repository, head: str, name: str, branch: str | None, branches: Branches) -> list[str]:
    """The git command that would bring `name`, with enough history to find its merge base with `head`.

    `branch` is its name on the remote, if that is known.
    """
    remote = branches.remote
    fetch = ["fetch", "--unshallow"] if repo.shallow else ["fetch"]
    if _FULL_ID.fullmatch(name):
        if repo.shallow and name in repo.read_commit(head).parents:
            return ["fetch", "--depth=1", remote, name]
        return [*fetch, remote, name]
    if branch is not None:
        return [*fetch, remote, _refspec(remote, branch)]

    stem = re.split(r"[~^@]", short_name(name))[0]  # `main~2` needs `main`
    if stem in ("", "HEAD") or _SHORT_ID_OR_VERSION.fullmatch(stem):
        return [*fetch, "--tags", remote]
    first, _, rest = stem.partition("/")
    if rest and first in (remote, *repo.text("remote").split()):  # as in `upstream/main`
        return [*fetch, first, _refspec(first, rest)]
    if f"refs/heads/{stem}" in branches.refs:
        return [*fetch, remote]
    return [*fetch, remote, f"{stem}:{stem}"]


def default_branch(repo: Repository, remote: str, usual_names: tuple[str, ...]) -> str | None:
    """Ask the remote for its default branch, which a clone of one branch does not know. None if it does not answer."""
    usual = [f"refs/heads/{name}" for name in usual_names]
    answer = os.fsdecode(repo.attempt("ls-remote", "--symref", remote, "HEAD", *usual).out)
    if stated := re.search(r"^ref: refs/heads/(\S+)\tHEAD$", answer, re.MULTILINE):
        return stated[1]
    return next((short_name(ref) for ref in usual if ref in answer.split()), None)


def _refspec(remote: str, branch: str) -> str:
    return f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"

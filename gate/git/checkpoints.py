"""Checkpoints of the working tree, and the questions about history that tell what happened after one.

A checkpoint is a commit that no ref points at. The functions that create commits need a repository from
`Repository.writing_to`, so that the user's own is not written to.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from gate.git.repository import Repository

_IDENTITY = dict.fromkeys(["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"], "gate")
# The reflog messages of operations that create a commit.
_CREATES_A_COMMIT = re.compile(
    r"commit|cherry-pick|revert|am:|[^:]*\((pick|reword|edit|squash|fixup|continue)\):|[^:]*: Merge made"
)


def commit(repo: Repository, tree: str, *parents: str | None) -> str:
    """Create a commit of `tree`. Parents that are None are left out."""
    words = [word for parent in parents if parent for word in ("-p", parent)]
    return replace(repo, env={**repo.env, **_IDENTITY}).text("commit-tree", "--no-gpg-sign", *words, "-m", "gate", tree)


def merged(repo: Repository, ours: str, theirs: str) -> str | None:
    """Create the merge of two commits. Returns None if they conflict, or if git is older than 2.38."""
    done = repo.attempt("merge-tree", "--write-tree", "--no-messages", ours, theirs)
    if done.code:
        return None
    tree = done.out.decode().split()[0]
    return commit(repo, tree, ours, theirs)


def branch(repo: Repository) -> str | None:
    """The full ref of the current branch, or None if HEAD is detached."""
    return repo.attempt("symbolic-ref", "--quiet", "HEAD").out.decode(errors="replace").strip() or None


def tips(repo: Repository) -> list[str]:
    """The commits that local and remote branches point at."""
    return sorted(set(repo.text("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes").split()))


def is_ancestor(repo: Repository, ancestor: str, descendant: str) -> bool:
    return repo.attempt("merge-base", "--is-ancestor", ancestor, descendant).code == 0


def foundations(repo: Repository, head: str, older: Iterable[str]) -> list[str]:
    """Where the history of `head` joins that of `older`. That is `head` itself, if it adds no commit to them."""
    revisions = [head, *(f"^{sha}" for sha in older)]
    stdin = "".join(f"{revision}\n" for revision in revisions).encode()
    listed = repo.run("rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=stdin).decode().split()
    if not listed:
        return [head]
    return [line.removeprefix("-") for line in listed if line.startswith("-")]


def made_on(repo: Repository, ref: str, since: float) -> set[str]:
    """The commits that were created on `ref` since a time, as opposed to fetched, merged in or rebased onto."""
    reflog = repo.attempt("log", "--walk-reflogs", "--date=unix", "--format=%H%x00%gd%x00%gs", ref, "--").out
    created = set()
    for line in reflog.decode(errors="replace").split("\n"):
        if line.count("\0") != 2:
            continue
        sha, selector, message = line.split("\0")
        timestamp = int(selector.rpartition("{")[2].removesuffix("}"))  # as in main@{1790000000}
        if timestamp >= int(since) and _CREATES_A_COMMIT.match(message):
            created.add(sha)
    return created

"""The working tree at a moment, as a commit that no ref names, and what has happened in the repository since.

Whatever here makes an object needs a repository that writes elsewhere.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from gate.git.repository import Repository

_IDENTITY = {f"GIT_{who}_{what}": "gate" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
_MADE = re.compile(
    r"commit|cherry-pick|revert|am:|[^:]*\((pick|reword|edit|squash|fixup|continue)\):|[^:]*: Merge made"
)


def commit(repo: Repository, tree: str, *parents: str | None) -> str:
    words = [word for parent in parents if parent for word in ("-p", parent)]
    return replace(repo, env={**repo.env, **_IDENTITY}).text("commit-tree", "--no-gpg-sign", *words, "-m", "gate", tree)


def merged(repo: Repository, one: str, other: str) -> str | None:
    """None if they conflict, or git is older than 2.38."""
    done = repo.attempt("merge-tree", "--write-tree", "--no-messages", one, other)
    return None if done.code else commit(repo, done.out.decode().split()[0], one, other)


def branch(repo: Repository) -> str | None:
    return repo.attempt("symbolic-ref", "--quiet", "HEAD").out.decode(errors="replace").strip() or None


def tips(repo: Repository) -> list[str]:
    return sorted(set(repo.text("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes").split()))


def is_ancestor(repo: Repository, one: str, other: str) -> bool:
    return repo.attempt("merge-base", "--is-ancestor", one, other).code == 0


def foundations(repo: Repository, head: str, older: Iterable[str]) -> list[str]:
    """The commits in the history of `older` that `head` is, or that the rest of its own history stands on."""
    asked = "".join(f"{name}\n" for name in (head, *(f"^{sha}" for sha in older))).encode()
    listed = repo.run("rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=asked).decode().split()
    return [line[1:] for line in listed if line.startswith("-")] if listed else [head]


def made_on(repo: Repository, ref: str, since: float) -> set[str]:
    """The commits that were made there, as opposed to fetched, merged in, or rebased onto."""
    out = repo.attempt("log", "--walk-reflogs", "--date=unix", "--format=%H%x00%gd%x00%gs", ref, "--").out
    rows = (line.split("\0") for line in out.decode(errors="replace").split("\n") if line.count("\0") == 2)
    return {sha for sha, when, what in rows if int(when.rpartition("{")[2][:-1]) >= int(since) and _MADE.match(what)}

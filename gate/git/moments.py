"""The working tree at a moment, as a commit that no ref names, and what has happened on a branch since."""

from dataclasses import replace

from gate.git.repository import Repository

_IDENTITY = {f"GIT_{who}_{what}": "gate" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
_MADE_HERE = ("commit", "cherry-pick", "revert", "am", "rebase")


def commit(repo: Repository, tree: str, parent: str | None) -> str:
    """`repo` must write elsewhere."""
    parents = ("-p", parent) if parent else ()
    return replace(repo, env={**repo.env, **_IDENTITY}).text(
        "commit-tree", "--no-gpg-sign", *parents, "-m", "gate", tree
    )


def branch(repo: Repository) -> str | None:
    return repo.attempt("symbolic-ref", "--quiet", "HEAD").out.decode(errors="replace").strip() or None


def is_ancestor(repo: Repository, one: str, other: str) -> bool:
    return repo.attempt("merge-base", "--is-ancestor", one, other).code == 0


def made_on(repo: Repository, ref: str, since: float) -> set[str]:
    """The commits that were made on a branch, as opposed to fetched, merged in, or rebased onto."""
    out = repo.attempt("log", "--walk-reflogs", "--date=unix", "--format=%H%x00%gd%x00%gs", ref, "--").out
    rows = (line.split("\0") for line in out.decode(errors="replace").split("\n") if line.count("\0") == 2)
    return {
        sha
        for sha, when, what in rows
        if int(when.rpartition("{")[2].rstrip("}")) >= int(since)
        and (what.startswith(_MADE_HERE) or "Merge made" in what)
        and not what.endswith(f"onto {sha}")
    }

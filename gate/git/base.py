"""Choosing the commit that a change is compared with."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from gate.errors import GateError
from gate.git import checkpoints, ci, fetching, trees
from gate.git.branches import Branches, short_name
from gate.git.branches import read as read_branches
from gate.git.repository import Repository
from gate.model.change import Base
from gate.model.config import Config

NO_BRANCH_APPLIES = "HEAD, as no other branch applies"


@dataclass(frozen=True)
class _Candidate:
    """Something that may be the base."""

    names: tuple[str, ...]  # spellings of one thing, best first
    why: str
    required: bool = True  # It was named, and not guessed, so it is an error if it cannot be used.
    branch: str | None = None  # the remote branch that would bring it


def choose(
    repo: Repository, heads: list[str], config: Config, given: str | None, pins: dict[str, str], fetch: bool
) -> Base:
    """Find the merge base of the head and the first candidate that applies.

    `heads` is the head commit, then any commits that are being merged into it. It is empty before the first commit.
    `given` is the value of --base, and `pins` has the commit that each branch is pinned to.
    """
    for name in (given, config.base):
        if name is not None and (not name.strip() or name.startswith("-")):
            raise GateError(f"{name!r} cannot name a base", "Give a branch, a tag or a commit.")
    if not heads:
        if given and given != "HEAD":
            raise GateError(
                f"cannot compare with {given}: HEAD has no commit yet", "Leave --base out, or commit first."
            )
        return Base(trees.empty_tree(repo), "no commit yet, so the empty tree")
    if given == "HEAD" and heads == [repo.resolve("HEAD")]:
        return Base(heads[0], "--base HEAD")
    branches = read_branches(repo)
    for candidate in _candidates(repo, heads[0], config, given, pins, branches, fetch):
        if fetch and candidate.required and candidate.branch and candidate.names[0] in branches.refs:
            # The copy in this clone may be old.
            fetching.run(repo, ["fetch", branches.remote, f"+refs/heads/{candidate.branch}:{candidate.names[0]}"])
        sha = _merge_base(repo, heads, candidate)
        if sha is None and (candidate.required or repo.shallow):
            sha = _fetch_missing(repo, heads, candidate, branches, fetch)
        if sha:
            return Base(sha, candidate.why)
    return Base(_merge_base(repo, heads, _Candidate(("HEAD",), "")) or heads[0], NO_BRANCH_APPLIES)


def contains(repo: Repository, tips: list[str], commit: str) -> bool:
    """Whether `commit`, whose id may be shortened, is in the history of any of `tips`."""
    if repo.resolve(commit) and any(checkpoints.is_ancestor(repo, commit, tip) for tip in tips):
        return True
    # A shallow clone hides the parents of its oldest commits, but those commits still name them.
    oldest = repo.text("rev-list", "--max-parents=0", *tips).split() if repo.shallow else []
    return any(parent.startswith(commit) for sha in oldest for parent in repo.read_commit(sha).parents)


def merging(repo: Repository) -> list[str]:
    """The commits that an unfinished merge brings in."""
    merge_head = repo.git_dir / "MERGE_HEAD"
    return merge_head.read_text().split() if merge_head.exists() else []


def _candidates(
    repo: Repository,
    head: str,
    config: Config,
    given: str | None,
    pins: dict[str, str],
    branches: Branches,
    fetch: bool,
) -> Iterator[_Candidate]:
    """What may be the base, best first."""
    if given is not None:
        yield _Candidate((given,), f"--base {given}")
    if pinned := pins.get(branches.current or ""):
        yield _Candidate((pinned,), f"pinned on {branches.current}")
    if config.base:
        yield _Candidate((config.base,), f"base: {config.base} in the configuration")
    for hint in ci.hints(config, repo.env, branches.current):
        if hint.commit:
            yield _Candidate((hint.commit,), hint.why)
        elif hint.branch:
            names = (branches.remote_prefix + hint.branch, f"refs/heads/{hint.branch}")
            yield _Candidate(names, hint.why, branch=hint.branch)
        else:
            parents = repo.read_commit(head).parents
            if len(parents) == 2 and parents[1] == hint.merge_of:
                yield _Candidate((parents[0],), f"first parent of the trial merge ({hint.why})")
    yield from _usual_branches(repo, config, branches, fetch)


def _usual_branches(repo: Repository, config: Config, branches: Branches, fetch: bool) -> Iterator[_Candidate]:
    """The candidates when neither the user nor CI names a base."""
    prefix = branches.remote_prefix

    def guess(ref: str | None, why: str) -> Iterator[_Candidate]:
        if ref and ref in branches.refs:
            branch = ref.removeprefix(prefix) if ref.startswith(prefix) else None
            yield _Candidate((ref,), f"{why} {short_name(ref)}", required=False, branch=branch)

    defaults = [branches.refs.get(prefix + "HEAD", ""), *(prefix + name for name in config.default_branches)]
    # In CI a branch tracks whatever the checkout step made it from, which says nothing about its base.
    if not ci.in_ci(config.ci, repo.env) and (
        branches.upstream in defaults or not _tracks_its_pushed_copy(repo, branches)
    ):
        yield from guess(branches.upstream, "the tracking branch")
    if fetch and (default := fetching.default_branch(repo, branches.remote, config.default_branches)):
        yield _Candidate(
            (prefix + default,), f"the remote's default branch {branches.remote}/{default}", branch=default
        )
    for ref in defaults:
        yield from guess(ref, "the remote's default branch")
    for name in config.default_branches:
        yield from guess(f"refs/heads/{name}", "the local branch")


def _tracks_its_pushed_copy(repo: Repository, branches: Branches) -> bool:
    """Whether the upstream is only the current branch as it was pushed, and so cannot be its base."""
    if not (branches.upstream and branches.upstream.startswith(branches.remote_prefix)):
        return False
    if branches.upstream == f"{branches.remote_prefix}{branches.current}":
        return True
    # It may have been pushed under another name. Then the upstream's tip was committed on this branch.
    return repo.resolve(branches.upstream) in checkpoints.made_on(repo, f"refs/heads/{branches.current}", since=0)


def _merge_base(repo: Repository, heads: list[str], candidate: _Candidate) -> str | None:
    tip = next(filter(None, map(repo.resolve, candidate.names)), None)
    if tip is None or tip == heads[0]:
        return tip
    done = repo.attempt("merge-base", tip, *heads)
    if done.code > 1:
        raise GateError(f"git merge-base failed:\n{done.err}", "Fix what git reports, then try again.")
    if done.code == 0:
        return done.out.decode().strip()
    # A shallow clone hides even the head's direct parents from merge-base.
    return tip if tip in repo.read_commit(heads[0]).parents else None


def _fetch_missing(repo: Repository, heads: list[str], candidate: _Candidate, branches: Branches, fetch: bool) -> str:
    """Fetch what it takes to find the merge base. Without `fetch`, raise an error that gives the command."""
    name = short_name(candidate.names[0])
    present = any(map(repo.resolve, candidate.names))
    if present and not repo.shallow:
        raise GateError(f"{name} ({candidate.why}) shares no history with the head", "Name another base with --base.")
    args = fetching.arguments(repo, heads[0], candidate.names[0], candidate.branch, branches)
    command = shlex.join(["git", *args])
    problem = f"this shallow clone has no merge base with {name}" if present else f"cannot find the base {name}"
    problem += f" ({candidate.why})"
    if not fetch:
        raise GateError(problem, f"Run `{command}` (--fetch does), or name another base with --base.")
    done = fetching.run(repo, args)
    if done.code:
        raise GateError(f"{problem}, and `{command}` failed:\n{done.err}", "Name another base with --base.")
    if sha := _merge_base(repo, heads, candidate):
        return sha
    raise GateError(f"{problem}, even after `{command}`", "Name another base with --base.")

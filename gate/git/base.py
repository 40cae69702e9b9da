"""Choosing the commit that a change is compared with."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gate.errors import GateError
from gate.git import ci, moments, trees
from gate.git.repository import Repository
from gate.model.change import Base
from gate.model.config import Config
from gate.process import Captured


@dataclass(frozen=True)
class Branches:
    current: str | None
    upstream: str | None  # a full ref
    remote: str
    refs: dict[str, str]  # full ref to the ref that it points at, if it is symbolic


@dataclass(frozen=True)
class _Candidate:
    names: tuple[str, ...]  # spellings of one thing, best first
    why: str
    named: bool = True  # someone asked for it, so it never falls through
    branch: str | None = None  # the remote branch that would bring it


def branches(repo: Repository) -> Branches:
    fields = "%(HEAD)%00%(refname)%00%(symref)%00%(upstream)%00%(upstream:remotename)"
    lines = repo.text("for-each-ref", f"--format={fields}", "refs/heads", "refs/remotes").split("\n")
    rows = [line.split("\0") for line in lines if line]
    _, current, _, upstream, remote = next((row for row in rows if row[0] == "*"), [""] * 5)
    remotes = sorted({row[1].split("/")[2] for row in rows if row[1].startswith("refs/remotes/")})
    if remote in ("", "."):
        remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    return Branches(current.removeprefix("refs/heads/") or None, upstream or None, remote, {r[1]: r[2] for r in rows})


def choose(
    repo: Repository, heads: list[str], config: Config, given: str | None, pins: dict[str, str], fetch: bool
) -> Base:
    """`heads` is the head commit, then any commits being merged into it; empty before the first commit."""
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
    known = branches(repo)
    for candidate in _candidates(repo, heads[0], config, given, pins, known):
        if fetch and candidate.named and candidate.branch and candidate.names[0] in known.refs:
            _fetch(
                repo, ["fetch", known.remote, f"+refs/heads/{candidate.branch}:{candidate.names[0]}"]
            )  # it may be old
        sha = _merge_base(repo, heads, candidate)
        if sha is None and (candidate.named or repo.shallow):
            sha = _mend(repo, heads, candidate, known, fetch)
        if sha:
            return Base(sha, candidate.why)
    return Base(_merge_base(repo, heads, _Candidate(("HEAD",), "")) or heads[0], "HEAD, as no other branch applies")


def merging(repo: Repository) -> list[str]:
    merge_head = repo.git_dir / "MERGE_HEAD"
    return merge_head.read_text().split() if merge_head.exists() else []


def override_trailer(repo: Repository, commit: str, config: Config, fetch: bool) -> str | None:
    """The Gate-Override trailer of the head, or of the pull request's own head under a CI merge commit."""
    parents, message = repo.read_commit(commit)
    hints = ci.hints(config.ci, repo.env) if len(parents) == 2 else ()
    if any(hint.merge_of == parents[1] or hint.commit == parents[0] for hint in hints):
        if fetch and repo.resolve(parents[1]) is None:
            _fetch(repo, ["fetch", "--depth=1", branches(repo).remote, parents[1]])
        if repo.resolve(parents[1]):
            return _trailer(repo, repo.read_commit(parents[1])[1]) or _trailer(repo, message)
    return _trailer(repo, message)


def _trailer(repo: Repository, message: bytes) -> str | None:
    trailers = repo.run("-c", "trailer.separators=:", "interpret-trailers", "--parse", "--no-divider", stdin=message)
    found = re.search(r"^Gate-Override:[ \t]*(\S.*)$", os.fsdecode(trailers), re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else None


def _candidates(
    repo: Repository, head: str, config: Config, given: str | None, pins: dict[str, str], known: Branches
) -> Iterator[_Candidate]:
    if given is not None:
        yield _Candidate((given,), f"--base {given}")
    if pinned := pins.get(known.current or ""):
        yield _Candidate((pinned,), f"pinned on {known.current}")
    if config.base:
        yield _Candidate((config.base,), f"base: {config.base} in the configuration")
    for hint in ci.hints(config.ci, repo.env):
        if hint.commit:
            yield _Candidate((hint.commit,), hint.why)
        elif hint.branch:
            names = (f"refs/remotes/{known.remote}/{hint.branch}", f"refs/heads/{hint.branch}")
            yield _Candidate(names, hint.why, branch=hint.branch)
        elif (parents := repo.read_commit(head)[0])[1:] == [hint.merge_of]:
            yield _Candidate((parents[0],), f"first parent of the trial merge ({hint.why})")
    yield from _usual(repo, config, known)


def _usual(repo: Repository, config: Config, known: Branches) -> Iterator[_Candidate]:
    prefix = f"refs/remotes/{known.remote}/"
    defaults = [known.refs.get(prefix + "HEAD", ""), *(prefix + name for name in config.default_branches)]
    own_copy = known.upstream not in defaults and _is_own_copy(repo, known, prefix)
    choices = [] if own_copy else [(known.upstream or "", "the tracking branch")]
    choices += [(ref, "the remote's default branch") for ref in defaults]
    choices += [(f"refs/heads/{name}", "the local branch") for name in config.default_branches]
    for ref, why in choices:
        if ref in known.refs:
            branch = ref.removeprefix(prefix) if ref.startswith(prefix) else None
            yield _Candidate((ref,), f"{why} {_short(ref)}", named=False, branch=branch)


def _is_own_copy(repo: Repository, known: Branches, prefix: str) -> bool:
    """By its name or, if it was pushed under another, by a tip that was committed on this branch."""
    if not (known.upstream and known.upstream.startswith(prefix)):
        return False
    if known.upstream == f"{prefix}{known.current}":
        return True
    return repo.resolve(known.upstream) in moments.made_on(repo, f"refs/heads/{known.current}", 0)


def _merge_base(repo: Repository, heads: list[str], candidate: _Candidate) -> str | None:
    tip = next(filter(None, map(repo.resolve, candidate.names)), None)
    if tip is None or tip == heads[0]:
        return tip
    done = repo.attempt("merge-base", tip, *heads)
    if done.code > 1:
        raise GateError(f"git merge-base failed:\n{done.err}", "Mend what git reports, then try again.")
    if done.code == 0:
        return done.out.decode().strip()
    return tip if tip in repo.read_commit(heads[0])[0] else None  # a shallow clone hides even direct parents


def _mend(repo: Repository, heads: list[str], candidate: _Candidate, known: Branches, fetch: bool) -> str:
    name = _short(candidate.names[0])
    present = any(map(repo.resolve, candidate.names))
    if present and not repo.shallow:
        raise GateError(f"{name} ({candidate.why}) shares no history with the head", "Name another base with --base.")
    args = _fetch_for(repo, heads[0], candidate, known)
    command = shlex.join(["git", *args])
    problem = f"this shallow clone has no merge base with {name}" if present else f"cannot find the base {name}"
    problem += f" ({candidate.why})"
    if not fetch:
        raise GateError(problem, f"Run `{command}` (--fetch does), or name another base with --base.")
    done = _fetch(repo, args)
    if done.code:
        raise GateError(f"{problem}, and `{command}` failed:\n{done.err}", "Name another base with --base.")
    if sha := _merge_base(repo, heads, candidate):
        return sha
    raise GateError(f"{problem}, even after `{command}`", "Name another base with --base.")


def _fetch(repo: Repository, args: list[str]) -> Captured:
    """The one thing that gate writes to the user's repository, and only when asked."""
    repo.known.clear()
    return replace(repo, stores=repo.stores[1:]).attempt(*args)


def _fetch_for(repo: Repository, head: str, candidate: _Candidate, known: Branches) -> list[str]:
    name, remote, branch = candidate.names[0], known.remote, candidate.branch
    deepen = ["--unshallow"] if repo.shallow else []
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name):
        is_parent = repo.shallow and name in repo.read_commit(head)[0]
        return ["fetch", *(["--depth=1"] if is_parent else deepen), remote, name]
    if branch is None:
        stem = re.split(r"[~^@]", _short(name))[0]
        if stem in ("", "HEAD") or re.fullmatch(r"[0-9a-f]{7,}|v?\d+(\.\w+)+", stem):
            return ["fetch", *deepen, "--tags", remote]
        first, _, rest = stem.partition("/")
        if rest and first in (remote, *repo.text("remote").split()):
            remote, branch = first, rest
        elif f"refs/heads/{stem}" in known.refs:
            return ["fetch", *deepen, remote]
        else:
            return ["fetch", *deepen, remote, f"{stem}:{stem}"]
    return ["fetch", *deepen, remote, f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"]


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")

"""Which commits a replay covers."""

from dataclasses import dataclass

from gate.errors import GateError
from gate.git.repository import Repository
from gate.model.replay import Commit

USUAL_COUNT = 20
_DEEPEN = "Fetch more history, as with `git fetch --deepen 50`."


@dataclass(frozen=True)
class Chosen:
    commits: list[Commit]  # oldest first; each is the first parent of the next
    notes: list[str]


def choose(repo: Repository, given: str, count: int | None) -> Chosen:
    """`given` is OLD..NEW, or the newest commit. Only first parents are followed, so a merge is one change."""
    old, dots, new = given.partition("..")
    if new.startswith("."):
        raise GateError(f"{given} names two lines of history", "Give the range with two dots, as in main~20..main.")
    if dots:
        walk = [_resolve(repo, new or "HEAD"), f"^{_resolve(repo, old or 'HEAD')}"]
    else:
        walk, count = [_resolve(repo, given)], count or USUAL_COUNT
    limit = [f"--max-count={count}"] if count else []
    listing = repo.run("rev-list", "--first-parent", "--parents", *limit, *walk, "--").decode()

    chosen = Chosen([], [])
    for sha, *parents in map(str.split, reversed(listing.splitlines())):
        written = repo.read_commit(sha)
        if parents:
            subject = written.message.partition(b"\n")[0].decode(errors="replace")
            chosen.commits.append(Commit(sha, parents[0], subject))
        elif written.parents:
            chosen.notes.append(f"This clone is shallow, and lacks the parent of {sha[:8]}. {_DEEPEN}")
        else:
            chosen.notes.append(f"{sha[:8]} is the first commit, so there is nothing to compare it with.")
    if not chosen.commits:
        remedy = chosen.notes[0] if chosen.notes else "Name the older commit first, as in main~20..main."
        raise GateError(f"there is no commit to replay in {given}", remedy)
    return chosen


def _resolve(repo: Repository, name: str) -> str:
    sha = repo.resolve(name)
    if sha is None:
        remedy = _DEEPEN if repo.shallow else "Check the name, and that the history is that long."
        raise GateError(f"{name} is not a commit in this clone", remedy)
    return sha

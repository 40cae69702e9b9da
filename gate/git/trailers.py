"""Reading the Gate-Override trailer from a commit message."""

import os
import re

from gate.git import branches, ci, fetching
from gate.git.repository import Repository
from gate.model.config import Config


def override(repo: Repository, sha: str, config: Config, fetch: bool) -> str | None:
    """The reason in the trailer of a commit. If CI made the commit as a trial merge, the merged head's comes first."""
    commit = repo.read_commit(sha)
    if len(commit.parents) == 2:
        target, proposed = commit.parents
        if any(hint.merge_of == proposed or hint.commit == target for hint in ci.hints(config, repo.env)):
            if fetch and repo.resolve(proposed) is None:
                fetching.run(repo, ["fetch", "--depth=1", branches.read(repo).remote, proposed])
            if repo.resolve(proposed) and (reason := _reason(repo, repo.read_commit(proposed).message)):
                return reason
    return _reason(repo, commit.message)


def _reason(repo: Repository, message: bytes) -> str | None:
    trailers = repo.run("-c", "trailer.separators=:", "interpret-trailers", "--parse", "--no-divider", stdin=message)
    found = re.search(r"^Gate-Override:[ \t]*(\S.*)$", os.fsdecode(trailers), re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else None

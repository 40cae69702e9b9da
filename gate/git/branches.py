"""The repository's branches, and the remote that the current one belongs to."""

from dataclasses import dataclass

from gate.git.repository import Repository


@dataclass(frozen=True)
class Branches:
    current: str | None  # a short name, or None if HEAD is detached
    upstream: str | None  # the full ref that the current branch tracks
    remote: str
    refs: dict[str, str]  # each full ref, with the ref that it points at if it is symbolic

    @property
    def remote_prefix(self) -> str:
        return f"refs/remotes/{self.remote}/"


def read(repo: Repository) -> Branches:
    fields = "%(HEAD)%00%(refname)%00%(symref)%00%(upstream)%00%(upstream:remotename)"
    listed = repo.text("for-each-ref", f"--format={fields}", "refs/heads", "refs/remotes")
    refs = {}
    current = upstream = remote = ""
    for line in filter(None, listed.split("\n")):
        marker, ref, target, its_upstream, its_remote = line.split("\0")
        refs[ref] = target
        if marker == "*":
            current, upstream, remote = short_name(ref), its_upstream, its_remote
    if remote in ("", "."):  # It tracks nothing, or a local branch.
        remotes = {ref.split("/")[2] for ref in refs if ref.startswith("refs/remotes/")}
        remote = "origin" if "origin" in remotes else min(remotes, default="origin")
    return Branches(current or None, upstream or None, remote, refs)


def short_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")

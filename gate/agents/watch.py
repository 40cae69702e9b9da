"""The repository as one agent session sees it: how it was at the start, at each prompt, and now."""

import os
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gate.agents.conversation import Conversation, Start, Turn
from gate.config import load
from gate.errors import GateError
from gate.git import diff, moments, repository, trees
from gate.git.repository import Repository
from gate.model.change import Base
from gate.model.config import Config
from gate.workflows import session as sessions
from gate.workflows.session import Options, Session


class Watch(ExitStack):
    def __init__(self, options: Options, root: Path, folder: Path, conversation: Conversation) -> None:
        super().__init__()
        self._objects = folder / "objects"
        self.options, self.root, self.conversation = replace(options, objects=self._objects), root, conversation

    @cached_property
    def session(self) -> Session:
        """With the configuration in the working tree. If that is broken, with the one that the session began with."""
        current = self.enter_context(sessions.opened(replace(self.options, base="HEAD")))
        try:
            current.config  # noqa: B018
        except GateError:
            if not self.conversation.start:
                raise
            return self.enter_context(self.against(Base(self.conversation.start.commit, "")))
        return current

    @property
    def config(self) -> Config:
        return self.session.config

    def against(self, base: Base) -> AbstractContextManager[Session]:
        """Under the base's configuration, so that the agent cannot loosen its gate, unless git ignores that file."""
        present = (name for name in load.NAMES if (self.root / name).exists() and name not in self.files(base.sha))
        ignored = any(self._repo.attempt("check-ignore", "--quiet", name).code == 0 for name in present)
        return sessions.opened(replace(self.options, given=base, base_policy=not ignored))

    def begin(self, is_late: bool = False) -> None:
        """If the agent may have edited already, its work is compared with HEAD."""
        if self.conversation.start is None:
            repo, head = self._repo, self._repo.resolve("HEAD")
            commit = (head or moments.commit(repo, trees.empty_tree(repo))) if is_late else self.now()
            self.conversation.start = Start(commit, head, self.branch(), moments.tips(repo), time.time())

    def now(self) -> str:
        """The working tree, as a commit."""
        return moments.commit(self._repo, self.session.working_tree(self._repo), self._repo.resolve("HEAD"))

    def branch(self) -> str | None:
        return moments.branch(self._repo)

    def files(self, commit: str) -> Mapping[str, str]:
        return {path: entry[1] for path, entry in trees.listing(self._repo, commit).items() if entry}

    def inside(self, file: str) -> str | None:
        path = Path(os.path.realpath(self.options.folder / file))
        return path.relative_to(self.root).as_posix() if file and path.is_relative_to(self.root) else None

    def edits(self, turn: Turn, now: str) -> dict[str, list[str | None]]:
        if turn.before is None:
            return {}
        old, new = self.files(turn.before), self.files(now)
        return {path: [old.get(path), new.get(path)] for path, _ in sorted(old.items() ^ new.items())}

    def base(self) -> Base:
        """What the agent's work is compared with. Its own commits do not move that; others' that it takes in do."""
        self.begin(is_late=True)
        start, repo, head = self.conversation.start, self._repo, self._repo.resolve("HEAD")
        assert start
        commit, why = start.commit, "the working tree when the session began"
        if not (head and start.head) or head == start.head:
            return Base(commit, why)
        older = moments.foundations(repo, head, [start.head, *start.tips])
        if older and self.branch() != start.branch and not moments.is_ancestor(repo, start.head, head):
            commit, why = older[0], "the branch that the agent switched to"
        for theirs in (*older, *self._fetched(start)):
            if not moments.is_ancestor(repo, theirs, commit):
                commit, why = moments.merged(repo, commit, theirs) or theirs, "what the agent merged or rebased onto"
        return Base(commit, why)

    def _fetched(self, start: Start) -> list[str]:
        """The merge base that `gate check` would choose, unless the agent's own commits are in it."""
        with suppress(GateError), sessions.opened(self.options) as current:
            repo, fork = self._repo, current.base.sha
            others = {f"refs/heads/{name}" for name in current.config.default_branches} - {start.branch, self.branch()}
            own = moments.made_on(repo, "HEAD", start.at).difference(
                start.tips, *(moments.made_on(repo, ref, start.at) for ref in others)
            )
            return (
                []
                if any(
                    moments.is_ancestor(repo, sha, fork) and not moments.is_ancestor(repo, sha, start.commit)
                    for sha in own
                )
                else [fork]
            )
        return []

    def diagnostics(self, turn: Turn, now: str) -> list[dict[str, int]] | None:
        """Before and after: by the agent's language servers, else by the project's cheap linters."""
        if turn.reported:
            before = (kind for path in turn.reported for kind in self._earlier(turn, path))
            after = (kind for found in turn.reported.values() for kind, _ in found)
            return [dict(Counter(before)), dict(Counter(after))]
        if not (turn.edits and turn.before and self.config.quality.enabled):
            return None
        from gate.agents import diagnostics

        with self.against(Base(turn.before, "the prompt")) as current:
            return diagnostics.count(current)

    def _earlier(self, turn: Turn, path: str) -> list[str]:
        """With no earlier report on a file, what stands on lines that the turn left alone is taken to be old."""
        if (known := self.conversation.diagnosed.get(path)) is not None:
            return [kind for kind, _ in known]
        old, new = turn.edits.get(path, (None, None))
        hunks = diff.hunks(self._repo, old, new) if old and new else None
        return [
            kind
            for kind, line in turn.reported[path]
            if hunks is not None and not any(line in one.new for one in hunks)
        ]

    @cached_property
    def _repo(self) -> Repository:
        """It writes to the session's own objects, which last from one hook call to the next."""
        return repository.find(self.root, os.environ).writing_to(self._objects)

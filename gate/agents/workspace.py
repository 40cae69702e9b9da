"""The repository as one agent session sees it: how it was at the start, at each prompt, and now.

A checkpoint is the working tree at one of those times, kept as a commit among the session's own git objects.
"""

import os
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gate.agents.conversation import Conversation, DiagnosticCounts, FileEdit, Start, Turn
from gate.agents.events import LineDiagnostic
from gate.config import load
from gate.errors import GateError
from gate.git import checkpoints, diff, repository, trees
from gate.git.repository import Repository
from gate.model.change import Base
from gate.model.config import Config
from gate.workflows import session as sessions
from gate.workflows.session import Options, Session


class Workspace(ExitStack):
    """Use it in a `with` block, which closes the sessions that it opens."""

    def __init__(self, options: Options, root: Path, state_folder: Path, conversation: Conversation) -> None:
        super().__init__()
        self._objects = state_folder / "objects"
        self.options = replace(options, objects=self._objects)
        self.root = root
        self.conversation = conversation

    @cached_property
    def session(self) -> Session:
        """It has the working tree's configuration, or if that is broken, the one from the start of the session."""
        session = self.enter_context(sessions.opened(replace(self.options, base="HEAD")))
        try:
            session.config  # noqa: B018 (reading it is what loads it)
        except GateError:
            if not self.conversation.start:
                raise
            return self.enter_context(self.session_against(Base(self.conversation.start.commit, "")))
        return session

    @property
    def config(self) -> Config:
        return self.session.config

    def session_against(self, base: Base) -> AbstractContextManager[Session]:
        """It has the base's configuration, so that the agent cannot loosen its own gate.

        A configuration file that git ignores is in no base, so then the working tree's applies.
        """
        has_ignored_config = any(self._is_ignored_file(name, base) for name in load.NAMES)
        return sessions.opened(replace(self.options, given=base, base_policy=not has_ignored_config))

    def note_start(self, may_have_edited: bool = False) -> Start:
        """Remember how the session began, the first time. If the agent may have edited already, HEAD stands in."""
        if self.conversation.start is None:
            repo = self._repo
            head = repo.resolve("HEAD")
            if not may_have_edited:
                commit = self.checkpoint()
            elif head:
                commit = head
            else:
                commit = checkpoints.commit(repo, trees.empty_tree(repo))
            self.conversation.start = Start(commit, head, self.branch(), checkpoints.tips(repo), time.time())
        return self.conversation.start

    def checkpoint(self) -> str:
        return checkpoints.commit(self._repo, self.session.working_tree(self._repo), self._repo.resolve("HEAD"))

    def branch(self) -> str | None:
        return checkpoints.branch(self._repo)

    def files(self, commit: str) -> Mapping[str, str]:
        """Each file's blob id, by path."""
        return {path: entry[1] for path, entry in trees.listing(self._repo, commit).items() if entry}

    def relative_path(self, file: str) -> str | None:
        """A path that the agent named, from the repository's root. None if it is outside the repository."""
        path = Path(os.path.realpath(self.options.folder / file))
        return path.relative_to(self.root).as_posix() if file and path.is_relative_to(self.root) else None

    def edits(self, turn: Turn, checkpoint: str) -> dict[str, FileEdit]:
        """The files that changed between the turn's prompt and the checkpoint."""
        if turn.before is None:
            return {}
        old, new = self.files(turn.before), self.files(checkpoint)
        changed = {path for path, _ in old.items() ^ new.items()}
        return {path: FileEdit(old.get(path), new.get(path)) for path in sorted(changed)}

    def base(self) -> Base:
        """What the agent's work is compared with.

        The agent's own commits do not move it. Other people's commits do, when the agent merges or rebases onto them.
        """
        start = self.note_start(may_have_edited=True)
        repo = self._repo
        head = repo.resolve("HEAD")
        base = Base(start.commit, "the working tree when the session began")
        if not head or not start.head or head == start.head:
            return base
        existing = checkpoints.foundations(repo, head, [start.head, *start.tips])
        if existing and self.branch() != start.branch and not checkpoints.is_ancestor(repo, start.head, head):
            base = Base(existing[0], "the branch that the agent switched to")
        for commit in (*existing, self._merge_base_without_the_agents_commits(start)):
            if commit and not checkpoints.is_ancestor(repo, commit, base.sha):
                merged = checkpoints.merged(repo, base.sha, commit)
                base = Base(merged or commit, "what the agent merged or rebased onto")
        return base

    def _merge_base_without_the_agents_commits(self, start: Start) -> str | None:
        """The base that `gate check` would choose, which has what was fetched since the start."""
        with suppress(GateError), sessions.opened(self.options) as session:
            repo = self._repo
            merge_base = session.base.sha
            default_branches = {f"refs/heads/{name}" for name in session.config.default_branches}
            agents_commits = checkpoints.made_on(repo, "HEAD", start.at) - set(start.tips)
            for branch in default_branches.difference({start.branch, self.branch()}):
                agents_commits -= checkpoints.made_on(repo, branch, start.at)
            for commit in agents_commits:
                is_in_merge_base = checkpoints.is_ancestor(repo, commit, merge_base)
                if is_in_merge_base and not checkpoints.is_ancestor(repo, commit, start.commit):
                    return None
            return merge_base
        return None

    def count_diagnostics(self, turn: Turn) -> DiagnosticCounts | None:
        """Go by the agent's language servers if it has any, and otherwise by the project's cheap linters."""
        if turn.reported:
            before: Counter[str] = Counter()
            after: Counter[str] = Counter()
            for path, diagnostics in turn.reported.items():
                before.update(diagnostic.kind for diagnostic in self._diagnostics_before(turn, path))
                after.update(diagnostic.kind for diagnostic in diagnostics)
            return DiagnosticCounts(dict(before), dict(after))
        if not turn.edits or not turn.before or not self.config.quality.enabled:
            return None
        from gate.agents import linting  # it loads all of the check's workflow

        with self.session_against(Base(turn.before, "the prompt")) as session:
            return linting.count_diagnostics(session)

    def _diagnostics_before(self, turn: Turn, path: str) -> list[LineDiagnostic]:
        """With no earlier report on the file, those on lines that the turn left alone are taken to be old."""
        if path in self.conversation.diagnosed:
            return self.conversation.diagnosed[path]
        edit = turn.edits.get(path)
        if edit is None or not edit.before or not edit.after:
            return []
        hunks = diff.hunks(self._repo, edit.before, edit.after)
        return [
            diagnostic for diagnostic in turn.reported[path] if not any(diagnostic.line in hunk.new for hunk in hunks)
        ]

    def _is_ignored_file(self, name: str, base: Base) -> bool:
        if not (self.root / name).exists() or name in self.files(base.sha):
            return False
        return self._repo.attempt("check-ignore", "--quiet", name).code == 0

    @cached_property
    def _repo(self) -> Repository:
        """It writes to the session's own objects, which last from one hook call to the next."""
        return repository.find(self.root, os.environ).writing_to(self._objects)

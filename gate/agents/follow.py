"""gate hook: following an agent's session, event by event. A step that fails is logged, and the others go on."""

import os
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from gate.agents import conversation as conversations
from gate.agents import done, events, runs, transcript
from gate.agents.conversation import Turn
from gate.agents.events import Event, Reply
from gate.agents.watch import Watch
from gate.engine import feedback, scores
from gate.errors import GateError
from gate.git import repository
from gate.ledger.cache import digest
from gate.ledger.ledger import FOLDER
from gate.ledger.state import State
from gate.model.clock import utc
from gate.model.quality import Feedback
from gate.quality import log
from gate.quality.intake import hashed
from gate.quality.keeper import Keeper
from gate.render import escape, scored
from gate.workflows.session import Options

_LOG, _LOG_BYTES = "hooks.log", 1 << 20


def folder(stated: str, here: Path, env: Mapping[str, str]) -> Path:
    """Where the agent is, unless it has wandered out of the project and its worktrees."""
    current, project = here / stated, env.get("CLAUDE_PROJECT_DIR")
    if not project:
        return current if current.is_dir() else here
    with suppress(GateError):
        if repository.find(current, env).common_dir == repository.find(Path(project), env).common_dir:
            return current
    return Path(project)


def handle(options: Options, happened: Iterable[Event], reply: Reply) -> None:
    root, state = _state_of(options.folder)
    if not state:
        return
    for session, some in groupby(happened, key=lambda event: event.session):
        _follow(options, root, state / "agents", session, list(some), reply)


def note_failure(place: Path) -> None:
    """Log the exception that is being handled, if there is a repository to log it in."""
    with suppress(Exception):
        if state := _state_of(place)[1]:
            log.append(
                state / _LOG, escape.lines(f"{utc(time.time())} {traceback.format_exc().strip()}"), _LOG_BYTES, 1
            )


def _state_of(place: Path) -> tuple[Path, Path | None]:
    """The repository's root, and .gate/ if that can be used."""
    repo = repository.find(place, os.environ)
    with closing(State(repo.root, trusted=not repo.tracks(FOLDER))) as state:
        return repo.root, state.folder


def _follow(options: Options, root: Path, home: Path, session: str, happened: list[Event], reply: Reply) -> None:
    with conversations.opened(home, session) as conversation:
        began = next((event for event in happened if isinstance(event, events.Began)), None)
        parent = conversation.parent = conversation.parent or (began.parent if began else "")
        if not parent:
            with Watch(options, root, conversations.folder_of(home, session), conversation) as watch:
                _Follower(watch, home, reply).follow(happened)
            return
    work = (event for event in happened if isinstance(event, events.ToolEnded | events.Shell | events.Used))
    if theirs := [replace(event, session=parent, turn="", model="", provider="", by_subagent=True) for event in work]:
        _follow(options, root, home, parent, list(theirs), reply)


class _Follower:
    def __init__(self, watch: Watch, home: Path, reply: Reply) -> None:
        self.watch, self.conversation, self.home, self.reply = watch, watch.conversation, home, reply

    def follow(self, happened: list[Event]) -> None:
        for event in happened:
            with self._step():
                self.conversation.transcript = event.transcript or self.conversation.transcript
                handler: Callable[[Event], None] = getattr(self, f"_on_{type(event).__name__.lower()}")
                handler(event)
        with self._step():
            self._store()

    def _on_began(self, event: events.Began) -> None:
        conversation = self.conversation
        conversation.model = event.model or conversation.model
        if event.is_resumed and not (conversation.owes_a_check or conversation.blamed_before(None)):
            conversation.start = None  # whatever has happened since is not the agent's
        self.watch.begin()
        conversations.forget_idle(self.home, self.watch.config.hooks.keep_days)

    def _on_unscored(self, event: events.Unscored) -> None:
        self.conversation.skips_next = True

    def _on_prompted(self, event: events.Prompted) -> None:
        conversation = self.conversation
        last = conversation.turns[-1] if conversation.turns else None
        if last and last.sent_back == hashed(event.text):  # gate's own words: the turn goes on
            last.keys.append(event.turn)
            return
        is_scored, conversation.skips_next = event.is_scored and not conversation.skips_next, False
        if last:
            with self._step():
                self._close(last)
        turn = conversation.begin(event.turn)
        turn.is_scored, turn.prompt_hash = is_scored, hashed(event.text)
        self._turn(event)
        self.watch.begin()
        turn.before, turn.branch = self.watch.now(), self.watch.branch()
        rules = self.watch.config.hooks.redo
        turn.sketch = feedback.sketch(event.text, conversation.id, rules)
        judged = next((one for one in reversed(conversation.turns[:-1]) if one.is_scored), None)
        if judged and judged.branch == turn.branch:
            self._signal(judged, feedback.of_files(judged.edits, self.watch.files(turn.before)))
        if judged and is_scored and event.by_user:
            self._signal(judged, feedback.of_prompt(event.text, turn.sketch, judged.sketch, rules))
        self._notice_undoing(turn.before, conversation.turns[:-1])

    def _on_toolended(self, event: events.ToolEnded) -> None:
        turn = self._turn(event)
        turn.tools[event.call or os.urandom(4).hex()] = event.ok
        if event.ok and (path := self.watch.inside(event.edited)) and path not in turn.edited:
            turn.edited.append(path)
        for file, found in event.diagnostics.items():
            name = self.watch.inside(file) or file
            if file == event.edited or name in turn.reported or name in self.conversation.diagnosed:
                turn.reported[name] = list(found)

    def _on_shell(self, event: events.Shell) -> None:
        self.watch.begin(is_late=True)
        runs.note(self.watch, event)

    def _on_used(self, event: events.Used) -> None:
        self._turn(event).messages[event.message] = [event.tokens_input, event.tokens_output, event.cost]

    def _on_said(self, event: events.Said) -> None:
        self._turn(event).response_hash = hashed(event.text)

    def _on_failed(self, event: events.Failed) -> None:
        turn = self._turn(event)
        turn.error, turn.interrupted = turn.error or not event.by_user, turn.interrupted or event.by_user

    def _on_reverted(self, event: events.Reverted) -> None:
        """Going back to a prompt undoes every response from there on."""
        turns = self.conversation.turns
        if turn := self.conversation.named(event.turn):
            for undone in turns[turns.index(turn) :]:
                undone.stopped = True
                self._signal(undone, Feedback.REVERT)

    def _on_stopped(self, event: events.Stopped) -> None:
        conversation, turn = self.conversation, self._turn(event)
        turn.stopped = True
        with self._step():
            self._read_transcript(turn, is_over=False)
        try:
            now = self._finish(turn)
            if not event.is_waiting:
                self._judge(turn, now, event.may_send_back)
        except GateError as error:
            if conversation.owes_a_check or turn.edited or turn.tools:
                self.reply.for_user.append(escape.line(f"gate could not check the agent's changes: {error.problem}"))
            conversation.owes_a_check = False
            raise

    def _finish(self, turn: Turn) -> str:
        """Note what it changed, and return the working tree. If its prompt was not seen, that may be anything."""
        now = self.watch.now()
        turn.edits, turn.branch = self.watch.edits(turn, now), self.watch.branch()
        self.conversation.owes_a_check |= bool(turn.edits or turn.edited or turn.before is None)
        return now

    def _judge(self, turn: Turn, now: str, may_send_back: bool) -> None:
        conversation = self.conversation
        with self._step():
            self._notice_undoing(now, [one for one in conversation.turns if one is not turn])
        with self._step():
            turn.diagnostics = self.watch.diagnostics(turn, now) or turn.diagnostics
        if conversation.owes_a_check and turn.is_scored and not (turn.error or turn.interrupted):
            conversations.save(self.home, conversation)  # the check may be cut short
            done.hold(self.watch, turn, may_send_back, self.reply)

    def _on_ended(self, event: events.Ended) -> None:
        for turn in self.conversation.turns[-1:]:
            self._close(turn)
            if turn.edits and turn.branch == self.watch.branch():
                self._signal(turn, feedback.of_files(turn.edits, self.watch.files(self.watch.now())))

    def _turn(self, event: Event) -> Turn:
        turn = self.conversation.turn(event.turn)
        turn.model, turn.provider = event.model or turn.model, event.provider or turn.provider
        turn.delegated |= event.by_subagent
        return turn

    def _close(self, turn: Turn) -> None:
        """An agent that was interrupted never says that it stopped."""
        self._read_transcript(turn, is_over=True)
        if not turn.stopped and (turn.tools or turn.messages):
            turn.stopped = True
            self._finish(turn)
        self.conversation.diagnosed |= turn.reported

    def _read_transcript(self, turn: Turn, is_over: bool) -> None:
        conversation = self.conversation
        if conversation.transcript:
            others = {name for one in conversation.turns if one is not turn for name in one.messages}
            path = self.watch.options.folder / os.path.expanduser(conversation.transcript)
            usage = transcript.of_turn(path, conversation.offset, turn.messages, others, turn.started, is_over)
            turn.messages |= usage.messages
            turn.model = turn.model or usage.model
            conversation.offset = usage.offset

    def _notice_undoing(self, now: str, earlier: list[Turn]) -> None:
        recent = [turn for turn in earlier if turn.edits][-self.watch.config.hooks.undo_turns :]
        files, branch = (self.watch.files(now), self.watch.branch()) if recent else ({}, None)
        for turn in recent:
            if turn.branch == branch and feedback.of_files(turn.edits, files) is Feedback.REVERT:
                self._signal(turn, Feedback.REVERT)

    def _signal(self, turn: Turn, signal: Feedback | None) -> None:
        turn.feedback = scores.worst([turn.feedback, signal], self.watch.config.quality)

    def _store(self) -> None:
        conversation = self.conversation
        finished = (turn for turn in conversation.turns if turn.stopped and turn.is_scored)
        responses = [(turn, turn.response(conversation.id, conversation.model)) for turn in finished]
        changed = [(turn, response) for turn, response in responses if turn.stored != digest(response)]
        if not changed or not (config := self.watch.config).quality.enabled:
            return
        keeper, news = Keeper(self.watch.session, config.quality), [response for _, response in changed]
        try:
            alerts = [scored.alert(one, config.quality) for one in keeper.record(news, config.hooks.store_seconds)]
            self.reply.for_user += [f"gate: {alert}" for alert in alerts if alert]
        except (GateError, OSError):
            note_failure(self.watch.root)
            keeper.put_aside(news)
        for turn, response in changed:
            turn.stored = digest(response)

    @contextmanager
    def _step(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            note_failure(self.watch.root)

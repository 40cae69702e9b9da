"""Credits each touch to the scopes in which it was made.

A scope is a test's number, a shared fixture's name, or LASTING for the runner's own work. Work is also credited to the
top-level statement of the module that is being imported, and to each memo or cache that is being filled.

Whenever the test, the fixture or the statement changes, the probes that have fired are credited and armed again. Memos
and caches are found on the stack instead, as each function is entered, and a branch inherits them from its function.

The process that runs the tests keeps its touches in memory until the end. Every other process reports each touch at
once, so that nothing is lost however it ends, and gate credits it to the scope in which that process began.
"""

from __future__ import annotations

from _thread import RLock, get_ident

from _gate_events import emit
from _gate_memos import Memos
from _gate_originals import real
from _gate_paths import module_name
from _gate_probes import BY_NAME, LASTING, MAIN, MEMO, MODULE, NO_SCOPES, WATCHING, BranchProbe, FunctionProbe, Probe
from _gate_stack import Call, Calls

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from types import FrameType
    from typing import Any

    from _gate_touches import Touches

ONLY_LASTING = frozenset([LASTING])
_LONGEST_WAIT = 2  # seconds
_CO_ASYNC = 0x80 | 0x200  # the flags of a coroutine and of an asynchronous generator


class _Lock:
    """A finalizer may run while this is held, and wait for a thread that waits here. So no wait lasts for ever."""

    def __init__(self) -> None:
        self._lock: Any = RLock()

    def __enter__(self) -> None:
        self._lock.acquire(True, _LONGEST_WAIT)

    def __exit__(self, *_: object) -> None:
        if self._lock._is_owned():
            self._lock.release()


class Recorder:
    def __init__(self) -> None:
        self.scope: int | str = LASTING
        self.is_in_charge = False  # of running the tests
        self.memos = Memos(self)
        self.generation = 0  # counts the times that the probes were armed again
        self.asked_for: dict[str, bool] = {}  # modules that are about to be loaded by name, and whether for a library
        self._lock = _Lock()
        self._probes: dict[tuple[str, int], Probe] = {}
        self._imports = Calls()
        self._keepers = Calls()  # the calls that fill a memo or a cache
        self._keeping = NO_SCOPES  # their scopes
        self._keeping_to_the_end = NO_SCOPES  # of memos and caches that count as being filled until the scope ends
        self._in_statement: set[Probe] = set()  # fired since the scope or the top-level statement changed
        self._in_scope: set[Probe] = set()  # fired earlier in this scope
        self._touches: Touches | None = None
        Probe.recorder = self
        emit("child", real.getpid())

    def probe(self, path: str, line: int, kind: type[Probe] = Probe) -> Any:
        """Each touch has one probe, however often its module is loaded."""
        return self._probes.get((path, line)) or self._probes.setdefault((path, line), kind(path, line))

    # What the test runner's plugin says.

    def take_charge(self) -> None:
        """Declares that this process runs the tests, so that it keeps its touches until `dump`.

        It calls this again after a `dump` or a fork, if it has more tests to run.
        """
        from _gate_touches import Touches  # It imports `array`, which a child process has no need of.

        if not self.is_in_charge:
            self._forget_fired()  # They have been reported.
            self._touches = Touches()
        self.is_in_charge = self.memos.is_active = True
        self.enter(LASTING)

    def enter(self, scope: int | str) -> None:
        with self._lock:
            self._drop_finished_imports()
            self._drop_finished_keepers()
            self._end_statement()
            touched, self._in_scope = self._in_scope, set()
            self._credit([self.scope], touched)
            self.scope = scope
            self._keeping_to_the_end = NO_SCOPES
            self.memos.change_scope(scope != LASTING)
            self._set_switch()

    def dump(self) -> None:
        """Sends gate the touches so far. Any later one is reported at once."""
        with self._lock:
            self.enter(self.scope)
            touches, self._touches = self._touches, None
            self.is_in_charge = False
            self._set_switch()
        if touches:
            touches.send(list(self._probes.values()))

    # What the probes and the hooks say.

    def touch(self, path: str, line: int) -> None:
        self.fire(self.probe(path, line))

    def fire(self, probe: Probe) -> None:
        if self.is_in_charge:
            if probe.armed or self._imports.by_thread:
                self.note(probe)
        elif probe.armed:
            emit("touch", real.getpid(), probe.path, [probe.line])
            probe.disarm()

    def report_function(self, function: FunctionProbe) -> None:
        """A branch fires without a call and so cannot be reported at once. All of them count as taken."""
        emit("touch", real.getpid(), function.path, [function.line, *(branch.line for branch in function.branches)])
        function.disarm()

    def has_touched(self, path: str, line: int) -> bool:
        """Whether the current scope has."""
        probe = self.probe(path, line)
        return not probe.armed or probe in self._in_statement or probe in self._in_scope

    def add_scope(self, path: str, line: int, scope: str) -> None:
        self._credit([scope], [self.probe(path, line)])

    def note(self, probe: Probe) -> None:
        if self._imports.by_thread:
            with self._lock:
                self._drop_finished_imports()
                if self.scope == LASTING and get_ident() not in self._imports.by_thread:
                    probe.kept_by |= ONLY_LASTING  # It may have nothing to do with another thread's import.
        if not self._keeping <= probe.kept_by:
            self.credit_keepers(probe)
        probe.armed = probe.fired[probe] = None

    def credit_keepers(self, probe: Probe) -> None:
        """Credits a touch to the memos and the caches that it is made for."""
        if not (self._keeping <= probe.kept_by and self._keeping_to_the_end <= probe.kept_by):
            with self._lock:
                self._drop_finished_keepers()
                if self.is_keeping():
                    probe.kept_by = probe.kept_by.union(self._keeping, self._keeping_to_the_end)

    def is_keeping(self) -> bool:
        """Whether a memo or a cache may be being filled."""
        return bool(self._keeping or self._keeping_to_the_end)

    def begin_keeping(self, scopes: frozenset[str], frame: FrameType) -> None:
        """Whatever this call does gets the scopes, even a function that the current test has already called."""
        if not self.is_in_charge:
            return
        call = Call(frame, scopes, NO_SCOPES)
        if call.code.co_flags & _CO_ASYNC:  # Its work may run in a task, on another stack.
            self.keep_to_the_end(scopes)
            return
        with self._lock:
            # If the last call is not yet known to have ended, all that has fired since it began has these scopes.
            if not scopes <= self._keeping:
                self._rearm(Probe.fired)
            self._keepers.add_inside(frame, call)
            self._keeping = self._keepers.scopes()
            WATCHING.is_on = True

    def keep_to_the_end(self, scopes: frozenset[str]) -> None:
        """All the rest of the current scope's work gets these scopes too."""
        if not scopes <= self._keeping_to_the_end:
            with self._lock:
                self._end_statement()
                self._keeping_to_the_end |= scopes

    def begin_module(self, path: str, frame: FrameType) -> None:
        name = module_name(frame)
        self.touch(path, MAIN if name == "__main__" else MODULE)
        if name in self.asked_for:
            self.ask_by_name(path, self.asked_for.pop(name))
        if self.is_in_charge and name != "__main__":
            with self._lock:
                self._end_statement()
                self._imports.add(frame, Call(frame, NO_SCOPES, self._keeping_to_the_end))
                WATCHING.is_on = True

    def begin_statement(self, scope: str, frame: FrameType) -> None:
        if self._imports.by_thread:
            with self._lock:
                if call := self._end_statement_of(frame):
                    call.scopes = frozenset([scope])

    def end_module(self, frame: FrameType) -> None:
        if self._imports.by_thread:
            with self._lock:
                if self._end_statement_of(frame):
                    self._imports.drop_finished(frame.f_back)
                    self._set_switch()

    def ask_by_name(self, path: str, by_a_library: bool) -> None:
        """A library keeps the module, and reads its attributes whenever it likes."""
        if by_a_library and self.is_in_charge:
            self.add_scope(path, BY_NAME, LASTING)
        else:
            self.touch(path, BY_NAME)

    def is_running_the_project(self) -> bool:
        """Whether a test, a fixture or the import of one of the project's modules is under way."""
        with self._lock:
            self._drop_finished_imports()
            return self.scope != LASTING or bool(self._imports.by_thread)

    def start_process(self) -> None:
        """What a child does for an import or a cache outlives the test that starts it."""
        with self._lock:
            self._drop_finished_imports()
            self._drop_finished_keepers()
            scopes = self._keeping | self._keeping_to_the_end
        memos = sorted(scope for scope in scopes if scope.startswith(MEMO))
        if self._imports.by_thread or len(memos) < len(scopes):
            emit("lasting_children")
        if memos:
            emit("memo_children", memos)

    def become_a_child(self) -> None:
        """This process has just been forked."""
        self._lock = _Lock()
        self.is_in_charge = False
        self._imports, self._keepers = Calls(), Calls()
        self._keeping = self._keeping_to_the_end = NO_SCOPES
        self._touches = None
        self.memos.change_scope(is_test_or_fixture=False)
        self._set_switch()
        self._forget_fired()
        emit("fork", real.getpid())
        frame: FrameType | None = real.getframe()
        while frame is not None:  # These calls go on in the child, and may take any branch.
            for constant in frame.f_code.co_consts:
                if type(constant) is FunctionProbe and constant.armed:
                    self.report_function(constant)
            frame = frame.f_back

    # Collecting the probes that have fired.

    def _set_switch(self) -> None:
        WATCHING.is_on = bool(self._keeping or self._imports.by_thread or not self.is_in_charge)

    def _rearm(self, fired: dict[Probe, None]) -> None:
        self.generation += 1
        probes = list(fired)  # Other threads may be adding to it.
        self._in_statement.update(probes)
        for probe in probes:
            fired.pop(probe, None)
            probe.armed = True

    def _forget_fired(self) -> None:
        self._end_statement()
        self._in_scope = set()

    def _drop_finished_keepers(self) -> None:
        if self._keepers.by_thread and self._keepers.drop_finished(real.getframe()):
            self._keeping = self._keepers.scopes()
            self._set_switch()

    def _drop_finished_imports(self) -> None:
        """A module that raises, or ends with a compound statement, does not say when it ends.

        The work since its last statement began then counts both for that statement and for what came after it.
        """
        if self._imports.by_thread and (finished := self._imports.drop_finished(real.getframe())):
            self._end_statement([scope for call in finished for scope in call.scopes])
            self.memos.change_scope(is_test_or_fixture=False)
            self._set_switch()

    def _end_statement_of(self, frame: FrameType) -> Call | None:
        """Gives None unless the frame is that of a module which is being imported."""
        self._drop_finished_imports()
        call = self._imports.of(frame)
        if call is not None:
            self._end_statement()
            self.memos.change_scope(is_test_or_fixture=False)
            if self.scope == LASTING:
                self._keeping_to_the_end = call.inherited
        return call

    def _end_statement(self, more_scopes: Iterable[str] = ()) -> None:
        self._rearm(Probe.fired)
        self._rearm(BranchProbe.fired)
        if not self._in_statement:
            return
        touched = set(self._in_statement)
        statements = self._imports.scopes()
        self._credit([*statements, *self._keeping_to_the_end, *more_scopes], touched)
        if self.scope != LASTING or not statements:
            self._in_scope |= touched
        self._in_statement -= touched  # Only now, so that a RecursionError cannot lose them.

    def _credit(self, scopes: Iterable[int | str], probes: Collection[Probe]) -> None:
        if probes and self._touches:
            for scope in scopes:
                self._touches.add(scope, probes)

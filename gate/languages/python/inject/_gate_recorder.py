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
from _gate_originals import __builtins__, real  # noqa: F401
from _gate_paths import module_name
from _gate_probes import BY_NAME, LASTING, MAIN, MEMO, MODULE, NO_SCOPES, WATCHING, FunctionProbe, Probe
from _gate_stack import Call, Calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable
    from types import FrameType
    from typing import Any

ONLY_LASTING = frozenset([LASTING])
_CO_ASYNC = 0x80 | 0x200  # the flags of a coroutine and of an asynchronous generator


class Recorder:
    def __init__(self) -> None:
        self.scope: int | str = LASTING
        self.is_in_charge = False  # of running the tests
        self.memos = Memos(self)
        self.generation = 0  # counts the times that the probes were armed again
        self.asked_for: dict[str, bool] = {}  # modules that are about to be loaded by name, and whether for a library
        self._lock = RLock()
        self._probes: dict[tuple[str, int], Probe] = {}
        self._imports = Calls()
        self._keepers = Calls()  # the calls that fill a memo or a cache
        self._keeping = NO_SCOPES  # their scopes
        self._keeping_to_the_end = NO_SCOPES  # of memos and caches that count as being filled until the scope ends
        self._in_statement: set[Probe] = set()  # fired since the scope or the top-level statement changed
        self._in_scope: set[Probe] = set()  # fired earlier in this scope
        self._tests: dict[Probe, Any] = {}  # an array of numbers for each
        self._probes_by_scope: dict[str, set[Probe]] = {}
        self._new_numbers: Callable[[], Any] = list
        Probe.recorder = self
        emit("child", real.getpid())

    def probe(self, path: str, line: int) -> Probe:
        return self._probes.get((path, line)) or self._probes.setdefault((path, line), Probe(path, line))

    def function_probe(self, path: str, line: int) -> FunctionProbe:
        return self._probes.setdefault((path, line), FunctionProbe(path, line))  # type: ignore[return-value]

    # What the test runner's plugin says.

    def take_charge(self) -> None:
        """Declares that this process runs the tests, so that it keeps its touches until `dump`.

        It calls this again after a `dump` or a fork, if it has more tests to run.
        """
        from array import array

        self._new_numbers = array("I").__copy__
        if not self.is_in_charge:
            self._forget_fired()  # They have been reported.
        self.is_in_charge = self.memos.is_active = True
        self.enter(LASTING)

    def enter(self, scope: int | str) -> None:
        with self._lock:
            frame = real.getframe()
            self._drop_finished_imports(frame)
            self._drop_finished_keepers(frame)
            self._end_statement()
            touched, self._in_scope = self._in_scope, set()
            if isinstance(self.scope, str):
                self._credit([self.scope], touched)
            elif self.is_in_charge:
                self._credit_test(self.scope, touched)
            self.scope = scope
            self._keeping_to_the_end = NO_SCOPES
            self.memos.change_scope(scope != LASTING)
            self._set_switch()

    def dump(self) -> None:
        """Many touches have the same tests or the same scopes, so each distinct list is sent only once."""
        with self._lock:
            self.enter(self.scope)
            self.is_in_charge = False
            self._set_switch()
            tests, scopes = self._tests, self._scopes_by_probe()
            self._tests, self._probes_by_scope = {}, {}
        test_lists: dict[bytes, int] = {}
        scope_lists: dict[frozenset[str], int] = {}
        touches = []
        for probe in list(self._probes.values()):
            if probe in tests or probe in scopes:
                numbers = tests.pop(probe).tobytes() if probe in tests else b""
                test_list = test_lists.setdefault(numbers, len(test_lists))
                scope_list = scope_lists.setdefault(scopes.get(probe, NO_SCOPES), len(scope_lists))
                touches.append((probe.path, probe.line, test_list, scope_list))
        emit("touches", touches, list(test_lists), [sorted(listed) for listed in scope_lists])

    # What the probes and the hooks say.

    def call(self, function: FunctionProbe, frame: FrameType) -> None:
        if not self.is_in_charge:
            self._report_function(function)
        elif function.keeping:
            self.begin_keeping(function.keeping, frame)
            self.note(function, frame)
            function.armed = True  # Each call fills the cache anew.
        else:
            self.note(function, frame)

    def touch(self, path: str, line: int, frame: FrameType | None) -> None:
        probe = self.probe(path, line)
        if probe.armed and self.is_in_charge:
            self.note(probe, frame)
        elif probe.armed:
            emit("touch", real.getpid(), path, [line])
            probe.disarm()
        elif self._imports.by_thread:
            self.note(probe, frame)

    def has_touched(self, path: str, line: int) -> bool:
        """Whether the current scope has."""
        probe = self.probe(path, line)
        return not probe.armed or probe in self._in_statement or probe in self._in_scope

    def add_scope(self, path: str, line: int, scope: str) -> None:
        self._credit([scope], [self.probe(path, line)])

    def note(self, probe: Probe, frame: FrameType | None) -> None:
        if self._imports.by_thread:
            with self._lock:
                self._drop_finished_imports(frame)
                if self.scope == LASTING and get_ident() not in self._imports.by_thread:
                    probe.kept_by |= ONLY_LASTING  # It may have nothing to do with another thread's import.
        self.credit_keepers(probe, frame)
        probe.armed = Probe.fired[probe] = None

    def credit_keepers(self, probe: Probe, frame: FrameType | None) -> None:
        """Credits a touch to the memos and the caches that it is made for."""
        if not self._keeping <= probe.kept_by:
            with self._lock:
                self._drop_finished_keepers(frame)
                probe.kept_by |= self._keeping
        if not self._keeping_to_the_end <= probe.kept_by:
            probe.kept_by |= self._keeping_to_the_end

    def begin_keeping(self, scopes: frozenset[str], frame: FrameType) -> None:
        """Whatever this call does gets the scopes, even a function that the current test has already called."""
        if not self.is_in_charge:
            return
        call = Call(frame, scopes, NO_SCOPES)
        if call.code.co_flags & _CO_ASYNC:  # Its work may run in a task, on another stack.
            self.keep_to_the_end(scopes)
            return
        with self._lock:
            self._drop_finished_keepers(frame.f_back)
            self._keepers.add(frame, call)
            self._keeping |= scopes
            WATCHING.is_on = True
            self._rearm()

    def keep_to_the_end(self, scopes: frozenset[str]) -> None:
        """All the rest of the current scope's work gets these scopes too."""
        if not scopes <= self._keeping_to_the_end:
            with self._lock:
                self._end_statement()
                self._keeping_to_the_end |= scopes

    def begin_module(self, path: str, frame: FrameType) -> None:
        name = module_name(frame)
        self.touch(path, MAIN if name == "__main__" else MODULE, frame.f_back)
        if name in self.asked_for:
            self.ask_by_name(path, self.asked_for.pop(name), frame.f_back)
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

    def ask_by_name(self, path: str, by_a_library: bool, frame: FrameType | None) -> None:
        """A library keeps the module, and reads its attributes whenever it likes."""
        if by_a_library and self.is_in_charge:
            self.add_scope(path, BY_NAME, LASTING)
        else:
            self.touch(path, BY_NAME, frame)

    def is_running_the_project(self, frame: FrameType) -> bool:
        """Whether a test, a fixture or the import of one of the project's modules is under way."""
        with self._lock:
            self._drop_finished_imports(frame)
            return self.scope != LASTING or bool(self._imports.by_thread)

    def start_process(self) -> None:
        """What a child does for an import or a cache outlives the test that starts it."""
        with self._lock:
            frame = real.getframe()
            self._drop_finished_imports(frame)
            self._drop_finished_keepers(frame)
            scopes = self._keeping | self._keeping_to_the_end
        memos = sorted(scope for scope in scopes if scope.startswith(MEMO))
        if self._imports.by_thread or len(memos) < len(scopes):
            emit("lasting_children")
        if memos:
            emit("memo_children", memos)

    def become_a_child(self) -> None:
        """This process has just been forked."""
        self._lock = RLock()
        self.is_in_charge = False
        self._imports, self._keepers = Calls(), Calls()
        self._keeping = self._keeping_to_the_end = NO_SCOPES
        self._tests, self._probes_by_scope = {}, {}
        self.memos.change_scope(is_test_or_fixture=False)
        self._set_switch()
        self._forget_fired()
        emit("fork", real.getpid())
        frame: FrameType | None = real.getframe()
        while frame is not None:  # These calls go on in the child, and may take any branch.
            for constant in frame.f_code.co_consts:
                if type(constant) is FunctionProbe and constant.armed:
                    self._report_function(constant)
            frame = frame.f_back

    # Collecting the probes that have fired.

    def _report_function(self, function: FunctionProbe) -> None:
        """A branch fires without a call and so cannot be reported at once. All of them count as taken."""
        emit("touch", real.getpid(), function.path, [function.line, *(branch.line for branch in function.branches)])
        function.disarm()

    def _set_switch(self) -> None:
        WATCHING.is_on = bool(self._keeping or self._imports.by_thread or not self.is_in_charge)

    def _rearm(self) -> None:
        self.generation += 1
        fired = Probe.fired
        probes = list(fired)  # Other threads may be adding to it.
        self._in_statement.update(probes)
        for probe in probes:
            fired.pop(probe, None)
            probe.armed = True

    def _forget_fired(self) -> None:
        self._rearm()
        self._in_statement, self._in_scope = set(), set()

    def _drop_finished_keepers(self, frame: FrameType | None) -> None:
        if self._keepers.drop_finished(frame):
            self._keeping = self._keepers.all_scopes()
            self._set_switch()

    def _drop_finished_imports(self, frame: FrameType | None) -> None:
        """A module that raises, or ends with a compound statement, does not say when it ends.

        The work since its last statement began then counts both for that statement and for what came after it.
        """
        if finished := self._imports.drop_finished(frame):
            self._end_statement([scope for call in finished for scope in call.scopes])
            self.memos.change_scope(is_test_or_fixture=False)
            self._set_switch()

    def _end_statement_of(self, frame: FrameType) -> Call | None:
        """Gives None unless the frame is that of a module which is being imported."""
        self._drop_finished_imports(frame)
        call = self._imports.of(frame)
        if call is not None:
            self._end_statement()
            self.memos.change_scope(is_test_or_fixture=False)
            if self.scope == LASTING:
                self._keeping_to_the_end = call.inherited
        return call

    def _end_statement(self, more_scopes: Iterable[str] = ()) -> None:
        self._rearm()
        if not self._in_statement:
            return
        touched, self._in_statement = self._in_statement, set()
        statements = self._imports.innermost_scopes()
        self._credit([*statements, *self._keeping_to_the_end, *more_scopes], touched)
        if self.scope != LASTING or not statements:
            self._in_scope |= touched

    def _credit(self, scopes: Iterable[str], probes: Collection[Probe]) -> None:
        if probes and self.is_in_charge:
            for scope in scopes:
                self._probes_by_scope.setdefault(scope, set()).update(probes)

    def _credit_test(self, number: int, probes: Iterable[Probe]) -> None:
        tests = self._tests
        for probe in probes:
            if probe not in tests:
                tests[probe] = self._new_numbers()
            tests[probe].append(number)

    def _scopes_by_probe(self) -> dict[Probe, frozenset[str]]:
        listed: dict[Probe, list[str]] = {}
        for scope, probes in self._probes_by_scope.items():
            for probe in probes:
                listed.setdefault(probe, []).append(scope)
        scopes = {probe: frozenset(found) for probe, found in listed.items()}
        for probe in list(self._probes.values()):
            if probe.kept_by:
                branches = probe.branches if type(probe) is FunctionProbe else ()
                taken = [branch for branch in branches if branch in scopes or branch in self._tests]
                for heir in (probe, *taken):
                    scopes[heir] = scopes[heir] | probe.kept_by if heir in scopes else probe.kept_by
        return scopes

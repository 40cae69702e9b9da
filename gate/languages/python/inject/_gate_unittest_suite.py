"""Follows a unittest suite as it runs, whichever program or runner class started it.

Every runner ends in `TestSuite.run`, so that is where gate selects tests. Before each test, that method tears down
the previous class and module and sets up the next ones. Those steps tell gate where one test ends and another begins.
"""

from __future__ import annotations

import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import _gate_run
import _gate_trace
from _gate_run import REQUEST
from _gate_scopes import Scopes
from _gate_unittest_loading import Loading, label_of, last_frame
from _gate_unittest_results import Listener

active: Follower | None = None


class Follower:
    def __init__(self, skips_imports: bool = False, is_worker: bool = False) -> None:
        """A worker gets suites whose tests the main process has already listed and selected."""
        self.loading = Loading(skips_imports)
        self.listener = Listener()
        self._is_worker = is_worker
        self._scopes = Scopes(_gate_trace.current) if _gate_trace.current else None
        self._result: Any = None  # of the suite that is running
        self._traced_test: Any = None
        self._next_test: Any = None  # while the module before it is torn down
        self._has_reported_an_error = False

    def activate(self) -> None:
        global active
        if active is None:
            _patch_suites()
        active = self

    @contextmanager
    def following(self) -> Iterator[None]:
        """Surrounds the whole of a test program."""
        self.activate()
        self.loading.watch()
        try:
            with self.reporting_errors():
                yield
        finally:
            _gate_run.say_goodbye()

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """An error before any suite has started means that no test can run."""
        try:
            yield
        except Exception as error:
            if not self.loading.has_listed and not self._has_reported_an_error:
                self._has_reported_an_error = True
                _gate_run.report_unloadable("", error, last_frame(error))
            raise

    def follows(self, result: Any) -> bool:
        """A test may run a suite of its own, with another result object."""
        return result is self._result

    def run_suite(self, run: Callable[[], Any], suite: Any, result: Any) -> Any:
        if self._result is None and not self.loading.in_progress:
            return self._run_outermost(run, suite, result)
        if not self.follows(result):
            return run()
        # A suite of the project's own class may set up what all of its tests need, and tear that down.
        self._leave_test(_gate_trace.LASTING)
        returned = run()
        self._leave_test(_gate_trace.LASTING)
        return returned

    def _run_outermost(self, run: Callable[[], Any], suite: Any, result: Any) -> Any:
        if not REQUEST.passive:
            result.failfast = False
        self._result = result
        self.listener.listen_to(result)
        try:
            if self._is_worker:
                returned = run()
            else:
                self.loading.select(suite)
                with _gate_run.turn():
                    returned = run()
        finally:
            self._result = None
        self._leave_test(_gate_trace.LASTING)
        self.listener.finish()  # After an exception the test stays unfinished, and gate sees that it ended the run.
        if self._scopes:
            self._scopes.send()
            self._scopes.recorder.take_charge()  # Another suite may follow.
        return returned

    # The steps of `TestSuite.run`, in the order in which it takes them before each test.

    def tear_down_class(self, step: Callable[[], None], result: Any, next_test: Any) -> None:
        previous_class = getattr(result, "_previousTestClass", None)
        if previous_class is not None and previous_class is not type(next_test):
            self._leave_test(_class_scope(previous_class))
        else:
            self._leave_test(None)
        step()

    def change_module(self, step: Callable[[], None], result: Any, next_test: Any) -> None:
        """This step tears down the previous module, if the next test is in another, and sets up the next."""
        previous_class = getattr(result, "_previousTestClass", None)
        if previous_class is None or previous_class.__module__ != type(next_test).__module__:
            self._next_test = next_test
        step()

    def tear_down_module(self, step: Callable[[], None], result: Any) -> None:
        previous_class = getattr(result, "_previousTestClass", None)
        if previous_class is not None:
            self._leave_test(_module_scope(previous_class))
        step()
        next_test, self._next_test = self._next_test, None
        if next_test is not None:  # Its module is set up next.
            self.listener.begin(next_test)
            self.listener.set_up_error = None
            self._leave_test(_module_scope(type(next_test)))

    def set_up_class(self, step: Callable[[], None], result: Any, test: Any) -> None:
        self.listener.begin(test)
        module_failed = getattr(result, "_moduleSetUpFailed", False)
        if type(test) is not getattr(result, "_previousTestClass", None) and not module_failed:
            self.listener.set_up_error = None
            self._leave_test(_class_scope(type(test)))
        step()
        if module_failed or getattr(type(test), "_classSetupFailed", False):
            self.listener.pass_on_set_up_error()
        else:
            self._enter_test(test)

    def _enter_test(self, test: Any) -> None:
        label = label_of(test)
        if self._scopes and label:
            self._scopes.note_children()  # of the fixture that has just been set up
            self._scopes.start_test(label.number)
            self._scopes.switch(label.number)
            self._traced_test = test

    def _leave_test(self, next_scope: str | None) -> None:
        """Ends the trace of the test that has just run, if any, and moves the recorder on to a fixture's scope."""
        if not self._scopes:
            return
        test, self._traced_test = self._traced_test, None
        if label := label_of(test):
            self._scopes.note_children()
            self._scopes.finish_test(label.number, [_class_scope(type(test)), _module_scope(type(test))])
        if next_scope is not None and next_scope != self._scopes.recorder.scope:
            self._scopes.switch(next_scope)


def _class_scope(test_class: type) -> str:
    return f"setUpClass of {test_class.__module__}.{test_class.__qualname__}"


def _module_scope(test_class: type) -> str:
    return f"setUpModule of {test_class.__module__}"


def _patch_suites() -> None:
    follow_runs_of(unittest.BaseTestSuite, "__call__")
    follow_runs_of(unittest.TestSuite, "run")
    _follow_step("_tearDownPreviousClass", Follower.tear_down_class)
    _follow_step("_handleModuleFixture", Follower.change_module)
    _follow_step("_handleModuleTearDown", Follower.tear_down_module)
    _follow_step("_handleClassSetUp", Follower.set_up_class)


def follow_runs_of(suite_class: type, name: str) -> None:
    original = getattr(suite_class, name)

    def run(suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        assert active is not None
        return active.run_suite(lambda: original(suite, result, *args, **options), suite, result)

    setattr(suite_class, name, run)


def _follow_step(name: str, follow: Callable[..., None]) -> None:
    original = getattr(unittest.TestSuite, name)

    def step(suite: Any, *args: Any) -> None:
        """The last argument is the result. All steps but one get a test before it."""
        *tests, result = args
        if active and active.follows(result):
            follow(active, lambda: original(suite, *args), result, *tests)
        else:
            original(suite, *args)

    setattr(unittest.TestSuite, name, step)

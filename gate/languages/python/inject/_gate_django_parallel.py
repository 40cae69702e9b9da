"""Django's `--parallel`: each worker process reports its own tests and their traces.

Django pickles the functions that its workers call, so those are all at the top level of this module.
"""

from __future__ import annotations

import multiprocessing.pool
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import _gate_run
import _gate_unittest_suite
from _gate_events import emit
from _gate_imports import when_imported
from _gate_run import REQUEST


def watch(runner_module: Any) -> None:
    suite_class = runner_module.ParallelTestSuite
    original = suite_class.run

    def run(suite: Any, result: Any) -> Any:
        follower = _gate_unittest_suite.active
        if follower is None or not follower.follows(result):
            return original(suite, result)
        # Django takes the plain function out of each of these two methods.
        suite.init_worker = SimpleNamespace(__func__=partial(_start_worker, suite.init_worker.__func__))
        suite.run_subsuite = SimpleNamespace(__func__=partial(_run_in_worker, suite.run_subsuite.__func__))
        if not REQUEST.passive:
            suite.failfast = False
        watcher = _PoolWatcher(result)
        follower.listener.finish()
        follower.listener.is_muted = True  # Django repeats what the workers have already reported.
        try:
            with watcher.noting_workers():
                original(suite, result if REQUEST.passive else watcher)
        finally:
            follower.listener.is_muted = False
            emit("workers_stopped", [str(worker.pid) for worker in watcher.dead_workers])
        if watcher.dead_workers:
            raise SystemExit(1)
        return result

    suite_class.run = run
    _gate_unittest_suite.follow_runs_of(suite_class, "run")


class _PoolWatcher:
    """Stands in for the result object, which Django keeps asking whether to stop while it waits for its workers.

    Left alone, Django would wait forever for the tests of a worker that has died.
    """

    def __init__(self, result: Any) -> None:
        self._result = result
        self._workers: list[Any] = []
        self.dead_workers: list[Any] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    @contextmanager
    def noting_workers(self) -> Iterator[None]:
        pool_class: Any = multiprocessing.pool.Pool
        make_process = pool_class.Process

        def make_worker(*args: Any, **options: Any) -> Any:
            worker = make_process(*args, **options)
            self._workers.append(worker)
            return worker

        pool_class.Process = staticmethod(make_worker)
        try:
            yield
        finally:
            pool_class.Process = staticmethod(make_process)

    @property
    def shouldStop(self) -> bool:
        self.dead_workers = [worker for worker in self._workers if worker.exitcode is not None]
        if self.dead_workers or self._result.shouldStop:
            return True
        return REQUEST.stop and not self._result.wasSuccessful()


def _start_worker(init_worker: Any, *args: Any) -> None:
    _gate_run.prepare()
    _gate_run.say_hello()
    _gate_unittest_suite.Follower(is_worker=True).activate()
    if not REQUEST.passive:
        when_imported("django.test.runner", _send_errors_as_text)
    init_worker(*args)


def _run_in_worker(run_subsuite: Any, args: Any) -> Any:
    returned = run_subsuite(args)
    _gate_run.say_goodbye(is_worker=True)  # A worker is never told which of its suites is the last.
    return returned


def _send_errors_as_text(runner_module: Any) -> None:
    """Django ends the whole run at an error that it cannot pickle, and without tblib that is any error."""
    result_class = runner_module.RemoteTestResult
    add_failure, add_subtest = result_class.addFailure, result_class.addSubTest

    def with_text(method: Any) -> Any:
        return lambda result, test, exc_info: method(result, test, _as_text(exc_info))

    def add_subtest_as_text(result: Any, test: Any, subtest: Any, exc_info: Any) -> None:
        if exc_info is None:
            add_subtest(result, test, subtest, None)
        else:
            add_failure(result, test, _as_text(exc_info))  # The subtest itself may not be picklable.

    for name in ("addError", "addFailure", "addExpectedFailure"):
        setattr(result_class, name, with_text(getattr(result_class, name)))
    result_class.addSubTest = add_subtest_as_text


def _as_text(exc_info: Any) -> Any:
    return AssertionError, AssertionError("".join(traceback.format_exception(*exc_info))), None

"""The pytest plugin: selects tests as gate asks, and reports each result as it happens.

It is named with -p for one run and is never installed. Under xdist the workers report for themselves.
"""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Generator, Iterator
from importlib import invalidate_caches
from typing import Any

import _gate_gone
import _gate_pytest_trace
import _gate_side
import _gate_trace
import pytest
from _gate_events import emit, open_lane, read


def _await_request() -> Any:
    """gate may start pytest early, and hold it here. Without a request by then, gate itself has gone."""
    if hold := os.environ.pop("GATE_HOLD", None):
        import fcntl

        with open(hold, "r+b", buffering=0) as lock:
            lock.write(b"waiting")
            fcntl.lockf(lock, fcntl.LOCK_SH)
        if not os.path.exists(os.environ["GATE_REQUEST"]):
            os._exit(0)
        invalidate_caches()  # other runs may have written modules since this one listed its folders
    return read(os.environ["GATE_REQUEST"])


_REQUEST: dict[str, Any] = _await_request()
_ROOT: str = _REQUEST["root"]
_LONGEST = 4000
_FULL_TRACEBACKS = 3  # in the log; formatting hundreds takes many times longer than the tests
Wrapper = Generator[None, Any, None]

_gate_side.activate(os.environ["GATE_SIDE"])  # in case a wrapper dropped sitecustomize
if _gate_trace.current:
    _gate_trace.current.take_charge()
_gate_gone.root = _ROOT
_gate_gone.removed.update(_REQUEST["removed"])
_gate_gone.test_files.update(os.path.join(_ROOT, path) for path in _REQUEST["restored"])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Wrapper:
    gc.freeze()  # nothing of the project is loaded yet, and pytest's own objects slow every collection
    open_lane()
    emit("hello", _environment(), list(sys.version_info[:2]), _sites(), sys.executable)
    _gate_pytest_trace.load_tests_through_gate()
    if not _REQUEST["passive"]:
        # Coverage of a subset is not the project's coverage: it must not meet a floor or replace a report.
        early_config.known_args_namespace.cov_source = []
    outcome = yield
    if outcome.excinfo:
        error = outcome.excinfo[1]
        cause = getattr(error, "cause", None) or error.__cause__ or error
        where = _relative(str(getattr(error, "path", "conftest.py")))
        emit("container", "", "unloadable", f"{type(cause).__name__}: {cause}"[:_LONGEST], f"while loading {where}")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not _REQUEST["passive"]:
        _override(config)
    reporter = _Reporter(config)
    config.pluginmanager.register(reporter, "gate-reporter")
    if _gate_trace.current:
        config.pluginmanager.register(
            _gate_pytest_trace.Scopes(_gate_trace.current, reporter.numbers, _ROOT), "gate-scopes"
        )


def _override(config: Any) -> None:
    overrides = {
        "maxfail": 0,
        "continue_on_collection_errors": True,
        "tbstyle": "short",
        "color": "no",
    }
    overrides.update(dict.fromkeys(("usepdb", "trace", "stepwise", "stepwise_skip", "stepwise_reset"), False))
    if getattr(config.option, "randomly_seed", None) in ("default", "last"):
        overrides["randomly_seed"] = _REQUEST["seed"]  # the same order in every attempt, on both sides
    vars(config.option).update(overrides)
    getattr(config, "_inicache", {})["cache_dir"] = _REQUEST["cache"]  # no --last-failed; nothing in the project


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtestloop(session: Any) -> Wrapper:
    """Runs that start side by side execute their tests in turn: tests may share ports, files and databases."""
    if not _REQUEST["turn"] or hasattr(session.config, "workerinput"):
        yield
        return
    import fcntl

    with open(_REQUEST["turn"], "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield


class _Reporter:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.pid = os.getpid()
        self.exclude, self.skip = set(_REQUEST["exclude"]), set(_REQUEST["skip"])
        self.files, self.only, self.until = (_optional(_REQUEST[key]) for key in ("files", "only", "until"))
        self.failures = 0
        self.ids: dict[str, str] = {}
        self.numbers: dict[str, int] = {}
        self.deselected: list[Any] = []
        self.collectors: dict[str, str] = {}
        self.errors: dict[str, dict[str, Any]] = {}
        self.result: dict[str, Any] = {}

    def _emit(self, kind: str, *details: object) -> None:
        # xdist's controller only repeats its workers, and a test's forked child is not this session.
        if os.getpid() == self.pid and not self.config.pluginmanager.hasplugin("dsession"):
            emit(kind, *details)

    def _unwanted(self, file: str) -> bool:
        return file in self.exclude or (self.files is not None and self.files.isdisjoint(_scopes(file)))

    def _ignore(self, path: str) -> bool | None:
        if os.path.basename(path) in ("__init__.py", "conftest.py"):
            return None
        return True if self._unwanted(_relative(path)) and not os.path.isdir(path) else None

    if int(pytest.__version__.partition(".")[0]) >= 7:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return self._ignore(str(collection_path))

    else:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, path: Any) -> bool | None:  # type: ignore[misc]
            return self._ignore(str(path))

    def pytest_collectstart(self, collector: Any) -> None:
        name = self.collectors[collector.nodeid] = "" if collector is collector.session else _id(collector)
        if "::" not in name:
            self._emit("loading", name)

    def pytest_collectreport(self, report: Any) -> None:
        name = self.collectors.get(report.nodeid, report.nodeid)
        if report.failed:
            lines = str(report.longrepr).splitlines()
            errors = [line[1:].strip() for line in lines if line.startswith("E ")] or lines
            last = next((line for line in reversed(errors) if "Error" in line or "Exception" in line), errors[-1])
            self._emit("container", name, "unloadable", last[:_LONGEST], "\n".join(_last_frame(lines))[:_LONGEST])
        elif report.skipped:
            self._emit("container", name, "skipped", _reason(report), "")

    def pytest_deselected(self, items: list[Any]) -> None:
        self.deselected += items

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        listed = [(_id(item), item) for item in items]
        listed = [(test, item) for test, item in listed if not self._unwanted(test.partition("::")[0])]
        if first := _REQUEST["first"]:
            ranks = {file: rank for rank, files in reversed(list(enumerate(first))) for file in files}
            listed.sort(key=lambda pair: ranks.get(pair[0].partition("::")[0], len(first)))
        self.numbers.update((item.nodeid, number) for number, (_, item) in enumerate(listed))
        chosen = [(test, item) for test, item in listed if test not in self.skip and _among(test, self.only)]
        if self.until is not None:
            last = max((at for at, (test, _) in enumerate(chosen) if _among(test, self.until)), default=-1)
            chosen = chosen[: last + 1]
        if _REQUEST["stop"] and not hasattr(self.config, "workerinput"):
            self.config.option.maxfail = 1  # only now, or one unloadable file would end the collection
        if not _REQUEST["record"]:  # only the head's first run has a log that people read
            self.config.option.tbstyle = "line"
        items[:] = [item for _, item in chosen]
        self.ids = {item.nodeid: test for test, item in chosen}
        deselected = [test for test in map(_id, self.deselected) if not self._unwanted(test.partition("::")[0])]
        self._emit("collected", [test for test, _ in listed], [test for test, _ in chosen], deselected)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        line = location[1] + 1 if isinstance(location[1], int) else None
        self.result = {"outcome": "not run", "seconds": 0.0, "line": line}
        self._emit("start", self.ids.get(nodeid, nodeid))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        outcome = yield
        if call.excinfo and not outcome.excinfo and outcome.get_result().failed:
            self.errors.setdefault(item.nodeid, _locate(item, call))

    def pytest_runtest_logreport(self, report: Any) -> None:
        result = self.result
        result["seconds"] = result.get("seconds", 0.0) + float(getattr(report, "duration", 0.0))
        is_subtest = hasattr(report, "context")
        if is_subtest and report.failed:
            result.setdefault("subtests", []).append(repr(report.context)[:_LONGEST])
            if len(result["subtests"]) > 1:  # each counts towards what makes this failure the same or different
                crash = getattr(report.longrepr, "reprcrash", None)
                result["message"] = _trimmed(f"{result['message']}\n{crash.message if crash else ''}")
        if result.get("outcome") == "failed" or (is_subtest and not report.failed):
            return
        if report.failed:
            self.failures += 1
            if self.failures == _FULL_TRACEBACKS and not _REQUEST["passive"]:
                self.config.option.tbstyle = "line"
            crash = getattr(report.longrepr, "reprcrash", None)
            text = str(crash.message if crash else report.longrepr)
            result.update(
                outcome="failed", message=_trimmed(text), when=report.when, **self.errors.pop(report.nodeid, {})
            )
        elif report.skipped:
            result.update(outcome="xfailed" if hasattr(report, "wasxfail") else "skipped", message=_reason(report))
        elif report.when == "call" and report.passed:
            result.update(outcome="passed", message="")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._emit("result", self.ids.get(nodeid, nodeid), self.result)

    def pytest_sessionfinish(self) -> None:
        if os.getpid() == self.pid:
            emit("end", _gate_side.current.strays() if _gate_side.current else [], hasattr(self.config, "workerinput"))


def _locate(item: Any, call: Any) -> dict[str, Any]:
    """The last statement of the test's own file on the way to the error."""
    error, file = call.excinfo.value, _path(item)
    found: dict[str, Any] = {"kind": type(error).__name__}
    entries = list(call.excinfo.traceback)
    own = [entry for entry in entries if str(entry.path) == file]
    if own:
        import linecache

        found.update(line=own[-1].lineno + 1, detail=linecache.getline(file, own[-1].lineno + 1).strip())
    info = getattr(item, "_fixtureinfo", None)
    automatic = set(info.initialnames) - set(info.argnames) if info else set()
    if _gate_gone.removed and automatic.isdisjoint(entry.name for entry in entries):
        found["gone"] = _gate_gone.missing_name(error, file)
    return found


def _last_frame(lines: list[str]) -> list[str]:
    start = max((at for at, line in enumerate(lines) if ": in " in line and line[:1] not in " E"), default=len(lines))
    return [line for line in lines[start:-1] if line.strip()][:8]


def _trimmed(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]}\n...\n{text[-_LONGEST // 2 :]}"


def _reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return str(report.wasxfail)
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)[:_LONGEST]


def _path(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _relative(path: str) -> str:
    if path.startswith(_ROOT + os.sep):
        return path[len(_ROOT) + 1 :]
    return "" if path == _ROOT else path


def _id(node: Any) -> str:
    _, separator, rest = node.nodeid.partition("::")
    return _relative(_path(node)) + str(separator) + str(rest)


def _scopes(test: str) -> Iterator[str]:
    """The id itself, then its function, classes, file and folders."""
    yield test
    file, separator, name = test.partition("::")
    scope = file + separator + name.partition("[")[0]
    while scope:
        yield scope
        scope = scope.rpartition("::" if "::" in scope else "/")[0]
    yield ""


def _among(test: str, wanted: set[str] | None) -> bool:
    return wanted is None or not wanted.isdisjoint(_scopes(test))


def _optional(items: list[str] | None) -> set[str] | None:
    return None if items is None else set(items)


def _sites() -> list[str]:
    return [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)]


def _environment() -> list[str]:
    installed = {
        name for site in _sites() for name in os.listdir(site) if name.endswith(("-info", ".egg", ".egg-link"))
    }
    return [sys.version, sys.platform, *sorted(installed)]

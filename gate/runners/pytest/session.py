"""Reading what inject/_gate_pytest.py reports."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.checkout.side import Side
from gate.ledger.cache import digest
from gate.model.results import Case, Outcome, Results
from gate.model.trace import LASTING, Interpreter
from gate.model.words import lacking
from gate.runners import events
from gate.runners.pytest.trace import Assembly

_NOT_RUN = Case(Outcome.NOT_RUN)


class Session(events.Events):
    def __init__(self, file: Path, side: Side, is_ignored: Callable[[str], bool]) -> None:
        super().__init__(file, is_ignored)
        self.results = Results()
        self.started = self.collected = self.ended = False
        self.chosen: list[str] = []
        self.strays: list[str] = []
        self._side = side
        self._running: dict[str, str] = {}  # by lane: each xdist worker has its own
        self._loading: dict[str, str] = {}
        self._obstacles: dict[str, str] = {}
        self._gone: set[str] = set()
        self._failures: list[str] = []
        self._done = 0
        self._trace = Assembly()

    @property
    def running(self) -> list[str]:
        return sorted(self._running.values())

    @property
    def loading(self) -> list[str]:
        return sorted(self._loading.values())

    def count(self) -> tuple[int, int]:
        self._read()
        return self._done, len(self.chosen)

    def new_failures(self) -> list[str]:
        """The tests and files that have failed since the last call."""
        self._read()
        with self._lock:
            found, self._failures = self._failures, []
        return found

    def finish(self) -> Results:
        results = self.results
        results.lacks = self.lacks()
        results.gone = frozenset(self._gone)
        if self.strays:  # whatever it found is about some other code
            results.cases, results.containers = {}, {}
        else:
            results.trace = self._trace.finish(results, self._side.snapshot.files)
        return results

    def _handle(self, kind: str, lane: str, *details: Any) -> None:
        super()._handle(kind, lane, *details)
        if handler := getattr(self._trace, f"on_{kind}", None) or getattr(self, f"_on_{kind}", None):
            handler(lane, *details)

    def _on_hello(
        self, lane: str, environment: list[str], version: list[int], sites: list[str], executable: str
    ) -> None:
        self.started = True
        self.results.environment = digest(environment)
        own = (
            Path(site)
            for site in sites
            if not any(Path(site).is_relative_to(one) for one in self._side.environments.values())
        )
        portable = (
            site.relative_to(self._side.origin) if site.is_relative_to(self._side.origin) else site for site in own
        )
        self._trace.interpreter = Interpreter((version[0], version[1]), tuple(map(str, portable)), executable)

    def _on_loading(self, lane: str, name: str) -> None:
        self._loading[lane] = name
        self._obstacles.pop(lane, None)

    def _on_container(self, lane: str, name: str, outcome: str, message: str, detail: str) -> None:
        case = events.case(self._side, Outcome.SKIPPED if outcome == "skipped" else Outcome.UNLOADABLE, message, detail)
        self.results.containers[name] = replace(case, obstacle=self._obstacles.get(lane))
        self._failures += [name] * case.outcome.failing

    def _on_collected(self, lane: str, listed: list[str], chosen: list[str], deselected: list[str]) -> None:
        if not self.collected:
            self.results.cases = dict.fromkeys(deselected, Case(Outcome.DESELECTED)) | dict.fromkeys(listed, _NOT_RUN)
            self.collected, self.chosen, self._trace.listed = True, chosen, listed

    def _on_start(self, lane: str, test: str) -> None:
        self._running[lane] = test
        self._trace.begin(lane, test)
        self._obstacles.pop(lane, None)

    def _on_result(self, lane: str, test: str, result: dict[str, Any]) -> None:
        self._running.pop(lane, None)
        self._trace.on_scope(lane, LASTING)
        self._done += 1
        outcome = Outcome(result["outcome"])
        if self.results[test].outcome is Outcome.FAILED:
            return  # two tests with one id: the worse result stands
        self._failures += [test] * outcome.failing
        if outcome is Outcome.PASSED:
            case = Case(outcome)
        else:
            case = events.case(
                self._side, outcome, result.get("message", ""), result.get("detail", ""), result.get("kind", "")
            )
        self.results.cases[test] = replace(
            case,
            line=result["line"],
            seconds=result["seconds"],
            subtests=tuple(map(self._side.portable, result.get("subtests", ()))),
            in_teardown=result.get("when") == "teardown",
            gone=result.get("gone"),
            obstacle=self._obstacles.get(lane),
        )

    def _on_lacks(self, lane: str, path: str) -> None:
        if path in self._lacks:
            self._obstacles.setdefault(lane, lacking(path))

    def _on_escapes(self, lane: str, program: str) -> None:
        self._obstacles.setdefault(
            lane, f"it starts {program} isolated from gate, so that may run the working tree's code"
        )

    def _on_gone(self, lane: str, names: list[str]) -> None:
        self._gone.update(names)

    def _on_end(self, lane: str, strays: list[str], is_worker: bool) -> None:
        self.strays += strays
        self.ended = self.ended or not is_worker

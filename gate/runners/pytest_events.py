"""Reading what inject/_gate_pytest.py reports."""

import marshal
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.checkout.side import Side
from gate.ledger.cache import digest
from gate.model.results import Case, Outcome, Results
from gate.model.trace import LASTING, Interpreter
from gate.model.words import lacking
from gate.runners.pytest_trace import Assembly

# What differs between two runs of one failure: addresses, temporary folders, and paths that pytest cut short.
_NOISE = re.compile(
    r"0x[0-9a-f]{6,}|pytest-\d+|/tmp\w{6,}|\bid='\d+'|/[^\s'\"]*\.\.\.[^\s'\"]*|[^\s'\"]*\.\.\.[^\s'\"]*/\S*"
)
_NOT_RUN = Case(Outcome.NOT_RUN)


class Session:
    def __init__(self, file: Path, side: Side, is_ignored: Callable[[str], bool]) -> None:
        self.file = file
        self.results = Results()
        self.started = self.collected = self.ended = False
        self.chosen: list[str] = []
        self.strays: list[str] = []
        self._side, self._is_ignored = side, is_ignored
        self._running: dict[str, str] = {}  # by lane: each xdist worker has its own
        self._loading: dict[str, str] = {}
        self._obstacles: dict[str, str] = {}
        self._lacks: set[str] = set()
        self._gone: set[str] = set()
        self._failures: list[str] = []
        self._done = self._offset = 0
        self._trace = Assembly()
        self._lock = threading.Lock()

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
        self._read()
        results = self.results
        results.lacks = tuple(sorted(self._lacks))
        results.gone = frozenset(self._gone)
        if self.strays:  # whatever it found is about some other code
            results.cases, results.containers = {}, {}
        else:
            results.trace = self._trace.finish(results, self._side.snapshot.files)
        return results

    def case(self, outcome: Outcome, message: str, detail: str = "", kind: str = "") -> Case:
        message, detail = self._portable(message), self._portable(detail)
        statement = detail if outcome is Outcome.FAILED else ""
        site = digest(kind or message.partition(":")[0], statement)
        return Case(outcome, message, detail, digest(site, _NOISE.sub("", message)), site)

    def _portable(self, text: str) -> str:
        for real, own in self._side.environments.items():
            text = text.replace(str(own), str(real))
        for root in (self._side.root, self._side.origin):
            text = text.replace(f"{root}/", "").replace(str(root), ".")
        return text

    def _read(self) -> None:
        with self._lock:
            if not self.file.exists():
                return
            with open(self.file, "rb") as file:
                file.seek(self._offset)
                while len(header := file.read(4)) == 4:
                    size = int.from_bytes(header, "little")
                    if len(record := file.read(size)) < size:
                        return  # it is still being written
                    self._offset += 4 + size
                    kind, lane, *details = marshal.loads(record)
                    if handler := getattr(self._trace, f"on_{kind}", None):
                        handler(lane, *details)
                    else:
                        getattr(self, f"_on_{kind}")(lane, *details)

    def _on_hello(self, lane: str, environment: list[str], version: list[int], sites: list[str]) -> None:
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
        self._trace.interpreter = Interpreter((version[0], version[1]), tuple(map(str, portable)))

    def _on_loading(self, lane: str, name: str) -> None:
        self._loading[lane] = name
        self._obstacles.pop(lane, None)

    def _on_container(self, lane: str, name: str, outcome: str, message: str, detail: str) -> None:
        case = self.case(Outcome.SKIPPED if outcome == "skipped" else Outcome.UNLOADABLE, message, detail)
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
            case = self.case(outcome, result.get("message", ""), result.get("detail", ""), result.get("kind", ""))
        self.results.cases[test] = replace(
            case,
            line=result["line"],
            seconds=result["seconds"],
            subtests=result.get("subtests", 0),
            gone=result.get("gone"),
            obstacle=self._obstacles.get(lane),
        )

    def _on_lacks(self, lane: str, path: str) -> None:
        if path in self._lacks or self._is_ignored(path):
            self._lacks.add(path)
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

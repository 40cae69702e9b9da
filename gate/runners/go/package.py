"""What the events of one Go package come to, also when its test program did not reach its end."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gate.checkout.side import Side
from gate.model import paths
from gate.model.results import OUTSIDE, Case, Outcome, Results
from gate.reports.results import go as stream
from gate.runners import whole_files

_PANIC = re.compile(r"(?m)^(panic|fatal error): .*?(?= \[recovered|$)")


@dataclass
class Package:
    side: Side
    folder: str
    files: list[str]  # its wanted test files; if it has none, one file that stands for it
    functions: dict[str, str]  # every test function, with its file
    done: list[str] = field(default_factory=list)  # what not to run again after a crash
    serial: bool = False  # so that one test can be blamed for it

    def take(self, report: stream.Package, stop: Case | None, results: Results) -> bool:
        """Add to `results`, and say whether there is more to run. `stop` is what became of a test that never ended."""
        said = report.build.partition("\n")[2] or report.output.get("", "")
        if report.outcome == "fail" and not report.results:
            if "build constraints exclude all Go files" not in said:  # as `./...` would pass it over
                results.containers |= dict.fromkeys(self.files, self._outside(Outcome.UNLOADABLE, said))
            return False
        cases = {test: self._case(test, case, report) for test, case in report.results.items() if case}
        stopped = report.outcome != "pass" and stop is not None and self._blame(report, stop, cases)
        parents = _around([*cases, *self.done], report)
        explained = _around((test for test, case in cases.items() if case.outcome.failing), report)
        for test, case in cases.items():
            if test not in parents or (case.outcome.failing and test not in explained):
                results.cases.setdefault(f"{self._file(test)}::{test}", case)
            else:
                results.scopes.add(f"{self._file(test)}::{test}")
        outside = f"{min(self.functions.values(), default=self.files[0])}::{OUTSIDE}"
        results.scopes.update([outside, *self.files])
        if report.outcome == "fail" and not (stopped or any(case.outcome.failing for case in cases.values())):
            results.cases[outside] = self._outside(Outcome.FAILED, said)
        return stopped

    def _blame(self, report: stream.Package, stop: Case, cases: dict[str, Case]) -> bool:
        """Whether the program stopped early. Leaves in `cases` only the tests that are settled."""
        unended = [test for test in report.results if test not in cases]
        active = [test for test in unended if test not in report.paused]
        running = [test for test in active if test not in _around(unended, report)] or active[-1:]
        panicked = [test for test, case in cases.items() if case.outcome.failing and _PANIC.match(case.message)]
        if not (running or panicked):
            return False
        # Beside others, the output of a panic may go to the wrong test.
        is_unclear = len(running) > 1 or not _around(running, report).isdisjoint(cases)
        if is_unclear and not self.serial and stop.outcome is not Outcome.HUNG:
            self.serial = True
            cases.clear()
            return True
        if panicked:  # the message is under the outermost test, and the innermost one raised it
            inner = [
                test
                for test, case in cases.items()
                if case.outcome.failing and f"{test}/".startswith(f"{panicked[-1]}/")
            ]
            culprits = {inner[-1]: cases[panicked[-1]]}
        elif match := _PANIC.search("\n".join(report.output.values())):
            outcome = Outcome.HUNG if "test timed out" in match[0] else Outcome.CRASHED
            culprits = dict.fromkeys(running, whole_files.failure(self.side, outcome, match[0]))
        else:
            culprits = dict.fromkeys(running, replace(stop, detail=""))
        cases.update(culprits)
        cut_short = _around([*culprits, *unended], report) - culprits.keys()
        for test in cut_short:
            cases.pop(test, None)
        self.done += [test for test in cases if _around([test], report) <= cut_short]
        return True

    def _case(self, test: str, case: Case, report: stream.Package) -> Case:
        if case.outcome is not Outcome.FAILED:
            return replace(case, seconds=report.seconds.get(test, 0))
        file, said = self._file(test), f"{case.message}\n{case.detail}"
        line = re.search(rf"(?<![\w.-]){re.escape(paths.name(file))}:(\d+)", said)
        message = match[0] if (match := _PANIC.search(said)) else "\n".join(map(str.strip, said.split("\n")))
        return whole_files.failure(self.side, Outcome.FAILED, message, file, int(line[1]) if line else None)

    def _outside(self, outcome: Outcome, said: str) -> Case:
        lines = [line for line in said.split("\n") if not re.match(r"(FAIL|ok)\b|#|exit status", line)]
        return whole_files.failure(
            self.side, outcome, match[0] if (match := _PANIC.search(said)) else "\n".join(lines[:12])
        )

    def _file(self, test: str) -> str:
        return self.functions.get(test.partition("/")[0], self.files[0])


def _around(tests: Iterable[str], report: stream.Package) -> set[str]:
    return {outer for test in tests for outer in stream.outer(test, report.results)}

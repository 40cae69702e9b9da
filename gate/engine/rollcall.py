"""Holding a report that was made without gate against the tests that the source declares.

Report writers name tests in many ways, and some name no file. A result therefore answers for a test if its id ends
with the test's name, and each result answers only once.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gate.model import paths
from gate.model.results import Case, Outcome, Results, file_of

ANYTHING = "\0"  # in a name, stands for a part that is computed
_UNPLACED = ""  # the file of a result that names none


@dataclass(frozen=True)
class Expected:
    """A test that a complete report must list."""

    name: str
    cases: int = 1  # the least number of results that it has
    may_skip: bool = True  # False where "skipped" can only mean that a filter left it out


def together(reports: Iterable[Results]) -> Results:
    """The reports of jobs that each ran a part. A test that one job ran and another filtered out did run."""
    whole = Results()
    for report in reports:
        whole.containers |= report.containers
        for test, case in report.cases.items():
            if test not in whole.cases or whole.cases[test].outcome.muted:
                whole.cases[test] = case
    return whole


def incomplete(results: Results, expected: Mapping[str, Sequence[Expected]], wanted: Collection[str]) -> set[str]:
    """The `wanted` files that declare a test for which there is no result."""
    roll = _Roll(results, expected.keys())
    skipped_whole = {name for name, case in results.containers.items() if case.outcome is Outcome.SKIPPED}
    tests = [(file, test) for file in expected if file not in skipped_whole for test in expected[file]]

    def order(entry: tuple[str, Expected]) -> tuple[bool, int, bool]:
        """Exact and long names choose first. A result that two files could own goes to the one that is not wanted."""
        file, test = entry
        return ANYTHING in test.name, -len(test.name), file in wanted

    absent = {file for file, test in sorted(tests, key=order) if not roll.take(file, test)}
    return absent.intersection(wanted)


def places(results: Results, files: Collection[str]) -> dict[str, str]:
    """The test file that each first part of an id names, where it names exactly one. It may lack or add folders."""
    by_name: dict[str, list[str]] = defaultdict(list)
    for file in files:
        by_name[paths.name(file)].append(file)
    found = {}
    for group in {file_of(name) for name, _ in results.entries()}:
        named = by_name[paths.name(group)]
        fitting = [file for file in named if file.endswith(f"/{group}") or group.endswith(f"/{file}")]
        if group in named or len(fitting) == 1:
            found[group] = group if group in named else fitting[0]
    return found


class _Roll:
    """The results that no test has claimed yet."""

    def __init__(self, results: Results, files: Collection[str]) -> None:
        self._unclaimed: dict[str, Case] = dict(results.cases)
        self._by_word: dict[tuple[str, str], list[str]] = defaultdict(list)  # by file, and by any word of the id
        known = places(results, files)
        for test in results.cases:
            for word in {"", *re.findall(r"\w+", test)}:
                self._by_word[known.get(file_of(test), _UNPLACED), word].append(test)

    def take(self, file: str, test: Expected) -> bool:
        """Claim the test's results, and say whether there were enough."""
        name = ".*".join(map(re.escape, test.name.split(ANYTHING)))
        # After the name may come parameters or subtests, or else what tells two tests of one name apart.
        pattern = re.compile(rf"(?s)(?:^|::| ){name}(?:(?P<parts>\[| > |/|::)|(?: #\d+| \(.*\))?$)")
        words = [""] if ANYTHING in test.name else re.findall(r"\w+", test.name) or [""]
        for place in (file, _UNPLACED):
            candidates = min((self._by_word.get((place, word), []) for word in words), key=len)
            matches = [match for other in candidates if other in self._unclaimed and (match := pattern.search(other))]
            matches = [match for match in matches if test.may_skip or not self._unclaimed[match.string].outcome.muted]
            if matches:
                first = min(matches, key=lambda match: match.start())
                stem = first.string[: first.end()]
                own = [match.string for match in matches if match.string.startswith(stem)] if first["parts"] else [stem]
                for result in own:
                    del self._unclaimed[result]
                return len(own) >= test.cases
        return False

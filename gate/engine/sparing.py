"""Which tests a recording shows to be out of a change's reach."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace

from gate.model import paths
from gate.model.command import Command, Kind
from gate.model.plan import Method, Radius
from gate.model.results import file_of
from gate.model.trace import LISTED, OPENED, UNTRACED, Spared, Trace
from gate.model.words import counted

ByGraph = Callable[[Collection[str]], Container[str]]  # the test files that a change to these paths may affect


@dataclass
class Drift:
    """All that differs between a recording, the base and the head."""

    bodies: dict[str, set[int]] = field(default_factory=dict)  # functions, by their line in the recording
    contents: dict[str, list[str]] = field(default_factory=dict)  # files that differ, with folders whose listing does
    structural: set[str] = field(default_factory=set)  # those of which a trace says nothing


@dataclass(frozen=True)
class AllBut:
    """Every test file except these, so that one which gate did not foresee is included."""

    files: frozenset[str] = frozenset()

    def __contains__(self, path: object) -> bool:
        return path not in self.files


def readers(trace: Trace, path: str, folders: Iterable[str]) -> tuple[set[int], bool]:
    """The tests that opened a file or listed one of `folders`, and whether that is lasting."""
    found, lasting = trace.users(path, (OPENED, UNTRACED))
    linked = [(folder, OPENED) for folder in paths.ancestors(path) if folder]  # as by a symbolic link to it
    for folder, kind in (*linked, *((folder, LISTED) for folder in folders)):
        more, also = trace.users(folder, [kind])
        found, lasting = found | more, lasting or also
    return found, lasting


def verdicts(trace: Trace, drift: Drift, by_graph: ByGraph) -> tuple[set[int], Container[str]]:
    """The tests that touch what has drifted, and the files of which the recording can say nothing."""
    affected: set[int] = set()
    structural = set(drift.structural)
    for path, lines in drift.bodies.items():
        users, lasting = trace.users(path, lines)
        affected |= users
        structural.update([path] if lasting else [])
    for path, folders in drift.contents.items():
        users, lasting = readers(trace, path, folders)
        if lasting and not _is_own_source(trace, path):
            return set(), AllBut()
        affected |= users
        structural.update([path] if lasting else [])
    return affected, by_graph(structural)


def _is_own_source(trace: Trace, path: str) -> bool:
    """A module that ran without probes is still known to the graph."""
    return not trace.users(path, [OPENED])[1] and trace.users(path, [UNTRACED])[1]


@dataclass
class Tally:
    """Recordings' verdicts, added up. One that vouches for a test is enough."""

    forced: Container[str]  # test files that run whatever their traces say
    reached: Container[str]  # by the graph, from what the change does besides comments and layout
    tests: set[str] = field(default_factory=set)
    listings: dict[str, list[list[str]]] = field(default_factory=dict)  # a file's tests, by each recording that knows
    seen: set[str] = field(default_factory=set)
    recordings: list[int] = field(default_factory=list)

    def add(self, number: int, trace: Trace, covered: Iterable[str], affected: set[int], void: Container[str]) -> None:
        """`covered` is the test files that the recorded run would have collected."""
        by_file: dict[str, list[str]] = {file: [] for file in covered}
        for test in trace.tests:
            by_file.setdefault(file_of(test), []).append(test)
        self.seen.update(file for file, tests in by_file.items() if tests)
        unsettled = [file_of(name) for name in trace.unsettled]

        def is_known(file: str) -> bool:
            unloaded = file in self.reached and any(paths.within(file, one) for one in unsettled)
            return not (unloaded or file in void or file in self.forced)

        known = {file: tests for file, tests in by_file.items() if is_known(file)}
        incomplete = (test for at, test in enumerate(trace.tests) if at not in trace.complete)
        running = {trace.tests[at] for at in affected} | {test for test in incomplete if file_of(test) in self.reached}
        spared = {test for tests in known.values() for test in tests if test not in running}
        if spared - self.tests or known.keys() - self.listings.keys():
            self.recordings.append(number)
        self.tests |= spared
        for file, tests in known.items():
            self.listings.setdefault(file, []).append(tests)

    def result(self, present: Mapping[str, str]) -> Spared:
        files = {file for file, found in self.listings.items() if any(map(self.tests.issuperset, found))}
        tests = frozenset(test for test in self.tests if file_of(test) not in files)
        pending = frozenset(file for file in self.seen - files if file in present)
        return Spared(frozenset(files), tests, pending, tuple(self.recordings))


def narrowed(reach: Radius, planned: Collection[Command], spared: Mapping[Command, Spared], tests: Set[str]) -> Radius:
    """The graph's radius, less the files that traces took out of every planned command."""
    running = {test for one in planned for test in (one.collects if one.files is None else one.files)}
    kept = [test for test in reach.tests if test in running or not any(test in one.files for one in spared.values())]
    if len(kept) == len(reach.tests) and not any(one.spared.tests for one in planned):
        return reach
    degraded = reach.degraded and any(one.kind is Kind.TEST and one.files is None for one in planned)
    unforeseen = {test for one in planned if one.runner for test in one.files or ()} - tests
    reasons = reach.reasons if degraded else tuple(reach.reasons[-1:] * reach.partial)
    reasons += (
        f"the graph reaches {counted(len(reach.tests), 'test file')}; traces rule out tests that avoid the change",
    )
    return replace(
        reach, method=Method.TRACE, tests=tuple(sorted({*kept, *unforeseen})), degraded=degraded, reasons=reasons
    )

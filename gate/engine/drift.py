"""What has changed since a recording was made, in the terms that its trace can answer.

A recording never changes. gate compares the files that it ran on with both the base and the head. A workflow lists the
`differences`, looks inside those that are source files, and passes what it found to `decide`.
"""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field

from gate.engine import radius, trace_selection
from gate.engine.trace_selection import Drift
from gate.model import paths
from gate.model.change import Change, Snapshot
from gate.model.plan import Graph
from gate.model.results import file_of
from gate.model.trace import LASTING, LOOKED_FOR, LOOKUPS, OPENED, SourceReach, Trace


@dataclass(frozen=True)
class Difference:
    """A path that the change touches, or that is not the same in the recording, the base and the head."""

    path: str
    is_in_change: bool
    # The blobs that the base and the head have instead of the recorded one. There are none if a tree lacks the path, or
    # if something other than the content differs, such as the mode.
    new_versions: tuple[str, ...] = ()
    relisted: tuple[str, ...] = ()  # the folders whose listing differs because a tree lacks the path


@dataclass(frozen=True)
class DriftFacts:
    differences: Sequence[Difference] = ()
    sources: Container[str] = frozenset()  # the differing files that their language has looked into
    reach: SourceReach = field(default_factory=SourceReach)  # what it found
    data_files: Container[str] = frozenset()  # the differing files that can matter only to the tests that read them
    changed_ignored: Collection[str] = ()  # files that the run used, that git ignores, and whose content is now another
    variables_differ: bool = False
    bounded: Container[str] = frozenset()  # the differing files that no test depends on without being seen to


def entries(snapshot: Snapshot) -> dict[str, str]:
    """Everything in a tree, in the form in which a recording keeps it."""
    return {**snapshot.links, **snapshot.submodules, **snapshot.files}


def differences(recorded_files: Mapping[str, str], change: Change) -> list[Difference]:
    sides = (change.before, change.after)
    listings = [entries(side) for side in sides]
    differing = {path for listing in listings for path, _ in listing.items() ^ recorded_files.items()}
    recorded = Snapshot("", recorded_files, change.after.read_blobs)
    changed = set(change.paths)
    found = []
    for path in differing | changed:
        if path in recorded_files and all(path in listing for listing in listings):
            versions = {listing[path] for listing in listings} - {recorded_files[path]}
            found.append(Difference(path, path in changed, new_versions=tuple(sorted(versions))))
        else:
            folders = {folder for side in sides for folder in relisted(path, recorded, side)}
            found.append(Difference(path, path in changed, relisted=tuple(sorted(folders))))
    return found


def relisted(path: str, first: Snapshot, second: Snapshot) -> list[str]:
    """The folders whose listing differs because `path` is in only one of two trees."""
    if (path in first) == (path in second):
        return []
    folders = []
    for folder in paths.ancestors(path):
        folders.append(folder)
        if folder in first.all_folders and folder in second.all_folders:
            break
    return folders


def source_matters(difference: Difference, trace: Trace, graph: Graph) -> bool:
    """An older edit to a source file that no test loads or depends on can be left unread."""
    path = difference.path
    return difference.is_in_change or path in trace.touches or radius.reaches_a_test(graph, path)


def scopes_that_read(trace: Trace, differences: Sequence[Difference], changed_ignored: Collection[str]) -> set[str]:
    """The imports and the caches that took something from a file which differs."""
    contents = _contents(trace, differences, changed_ignored)
    found = (trace_selection.noticing(trace, path, folders) for path, folders in contents.items())
    return {scope for users in found for scope in users.scopes} - {LASTING}


def _contents(
    trace: Trace, differences: Sequence[Difference], changed_ignored: Collection[str]
) -> dict[str, list[str]]:
    """Each file that differs, with the folders whose listing does. An ignored one may have come or gone."""
    ignored = {path: [paths.parent(path)] if LOOKED_FOR in trace.touches[path] else [] for path in changed_ignored}
    return ignored | {difference.path: list(difference.relisted) for difference in differences}


def decide(facts: DriftFacts, trace: Trace, graph: Graph) -> Drift | None:
    """Gives None if the recording can no longer vouch for any test."""
    if any(trace.touches[path].keys() - LOOKUPS - {OPENED} for path in facts.changed_ignored):
        return None  # Code that git does not track has changed, and there is no old version to compare it with.
    contents = _contents(trace, facts.differences, facts.changed_ignored)
    drift = Drift(facts.reach, contents, set(facts.reach.unbounded), facts.variables_differ)
    for difference in facts.differences:
        path = difference.path
        if path in facts.bounded:
            if difference.is_in_change:
                _add_naming_tests(drift, path, trace, graph)
            continue
        if path in graph.bounded:
            return None  # An older edit to it may reach any test, but the graph now speaks only for the change's own.
        if path in facts.sources:
            continue
        if difference.new_versions and path in facts.data_files:
            _add_data_edit(drift, path, trace, graph)
        else:
            drift.structural.add(path)
    return drift


def _add_data_edit(drift: Drift, path: str, trace: Trace, graph: Graph) -> None:
    if not trace_selection.readers(trace, path, ()):
        # No test was seen to open it, so C code or another program may be what reads it.
        drift.structural.add(path)
    else:
        _add_naming_tests(drift, path, trace, graph)


def _add_naming_tests(drift: Drift, path: str, trace: Trace, graph: Graph) -> None:
    """A test that names the file and was not seen to open it may still have C code read it."""
    readers = trace_selection.readers(trace, path, ()).tests
    naming = graph.tests.intersection(graph.dependents.get(path, ()))
    opening = {file_of(trace.tests[number]) for number in readers}
    drift.structural.update(naming - opening)

"""The tests that can read what a change writes to shared state, although they may never execute the change."""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace

from gate.engine.radius import closure, reaches_a_test
from gate.model.plan import WHOLE_PROCESS, Graph, Radius, SharedState, StateWrite, WriteStatus


@dataclass(frozen=True)
class Suite:
    """The tests of one command. State is shared only within a suite."""

    tests: frozenset[str]
    traced: Container[str] = frozenset()  # the changed files that its recorded runs used


def with_registries(graph: Graph, writes: Iterable[StateWrite]) -> Graph:
    """A registry holds the code of the modules that add themselves to it, and so depends on them.

    A module that no test imports gets no edge, so that it goes on widening the radius.
    """
    registrations = [
        write for write in writes if write.status is WriteStatus.REGISTERS and reaches_a_test(graph, write.path)
    ]
    if not registrations:
        return graph
    dependents = dict(graph.dependents)
    for write in registrations:
        dependents[write.path] = {*dependents.get(write.path, ()), write.owner}
    return replace(graph, dependents=dependents)


def find(writes: Sequence[StateWrite], graph: Graph, suites: Collection[Suite]) -> SharedState:
    readers: dict[StateWrite, frozenset[str]] = {}
    loaded: set[str] = set()
    known: dict[tuple[str, str], frozenset[str]] = {}
    for write in writes:
        key = (write.path, write.owner)
        if key not in known:
            known[key] = _readers(write, graph, suites)
        if write.status is WriteStatus.REGISTERS:
            loaded |= known[key]
        elif known[key]:
            readers[write] = known[key]
    return SharedState(readers, frozenset(loaded))


def _readers(write: StateWrite, graph: Graph, suites: Collection[Suite]) -> frozenset[str]:
    """They include the tests that make the write, since the others notice nothing unless those run too."""
    writers = closure(graph, [write.path])
    if writers.isdisjoint(graph.tests):  # Any test may be the one that loads it.
        return frozenset(test for suite in suites if write.path in suite.traced for test in suite.tests)
    in_the_process = frozenset(test for suite in suites if not suite.tests.isdisjoint(writers) for test in suite.tests)
    if write.owner == WHOLE_PROCESS:
        return in_the_process
    return in_the_process & (writers | closure(graph, [write.owner]))


def widened(radius: Radius, state: SharedState) -> Radius:
    """The reasons go first, because the last one of a partial radius says that it is partial."""
    if not state.readers:
        return radius
    one_for_each_owner = {(write.path, write.owner): write for write in reversed(list(state.readers))}
    reasons = [describe(write) for write in reversed(one_for_each_owner.values())]
    tests = tuple(sorted(state.tests.union(radius.tests)))
    return replace(radius, tests=tests, reached=radius.reached | state.tests, reasons=(*reasons, *radius.reasons))


def describe(write: StateWrite) -> str:
    state = "state of the whole process" if write.owner == WHOLE_PROCESS else f"shared state of {write.owner}"
    if write.status is WriteStatus.REMOVED:
        return f"{write.path} no longer writes to {state} with `{write.statement}`"
    return f"{write.path}:{write.line} writes to {state} with `{write.statement}`"

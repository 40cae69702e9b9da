"""The flip table: pairing two sides' results, and what each pair means."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.model.change import Change
from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, containers_of, file_of, function_of, unnumbered


@dataclass(frozen=True)
class Excuse:
    """The base's failures within one subject, which must not excuse their siblings."""

    count: int = 0
    known: frozenset[object] | None = None  # which they are, by place or by label, where that can be told

    @classmethod
    def of(cls, old: Sequence[object], new: Sequence[object], comparable: bool) -> "Excuse":
        """Empty unless the head has a failure that the base lacks. A fix beside it offsets nothing."""
        if len(new) > len(old):
            return cls(len(old))
        return cls(len(old), frozenset(old)) if comparable and not set(new) <= set(old) else cls()

    def covers(self, failures: Sequence[object]) -> bool:
        return len(failures) <= self.count and (self.known is None or self.known.issuperset(failures))


@dataclass(frozen=True)
class Pairing:
    """How ids line up. Where they differ between the sides inside one function, that function is the subject."""

    stable: frozenset[str] = frozenset()
    functions: Mapping[str, Excuse] = field(default_factory=dict)
    subtests: Mapping[str, Excuse] = field(default_factory=dict)  # for tests in which more of them fail, or others

    def fold(self, results: Results) -> Results:
        if not (self.functions or self.subtests):
            return results
        cases: dict[str, Case] = {}
        groups: dict[str, list[Case]] = {}
        for test, case in results.cases.items():
            function = results.function_of(test)
            if function in self.functions and test not in self.stable:
                groups.setdefault(function, []).append(case)
                cases[function] = case
            elif case.subtests and not case.obstacle and self.subtests.get(test, Excuse()).covers(case.subtests):
                cases[test] = Case(Outcome.PASSED)
            else:
                cases[test] = case
        for function, group in groups.items():
            cases[function] = _worst(group, self.functions[function])
        return replace(results, cases=cases)


def cell(before: Outcome, after: Outcome) -> Cell | None:
    """What one attempt on each side shows. A check goes on to confirm a flip, and to ask what a lost test would say."""
    if before is Outcome.ABSENT or after is Outcome.ABSENT:
        return None if before is after else Cell.NEW if before is Outcome.ABSENT else Cell.MISSING
    if Outcome.NOT_RUN in (before, after):
        return None
    if before is Outcome.PASSED:
        return Cell.REGRESSED if after.failing else Cell.NEWLY_SKIPPED if after.muted else Cell.HELD
    if before.failing:
        return Cell.FIXED if after is Outcome.PASSED else Cell.STILL_FAILING
    return None if after.muted else Cell.NEW


def pair(base: Results, head: Results) -> Pairing:
    stable = frozenset(base.cases.keys() & head.cases.keys())
    before, after = _unmatched(base, stable), _unmatched(head, stable)
    functions = {
        name: Excuse.of(_failing(before[name]), _failing(after[name]), len(before[name]) == len(after[name]))
        for name in before.keys() & after.keys()
    }
    both = (test for test in stable if head.cases[test].subtests and base.cases[test].subtests)
    subtests = {test: Excuse.of(base.cases[test].subtests, head.cases[test].subtests, True) for test in both}
    return Pairing(stable, functions, subtests)


def subjects(base: Results, head: Results) -> list[str]:
    """Every test of either side, and each file that does not load at the head and has no known test."""
    tests = list(dict.fromkeys([*head.cases, *base.cases]))
    holding = {container for test in tests for container in containers_of(test)} if head.containers else set()
    return tests + [name for name, case in head.containers.items() if case.outcome.failing and name not in holding]


def same_failure(one: Case, other: Case) -> bool:
    return one.outcome.failing and (one.outcome, one.signature) == (other.outcome, other.signature)


def renamed_failures(failing: Iterable[str], base: Results, head: Results, change: Change) -> dict[str, str]:
    """For ids that fail exactly as another did, which no longer does: that old id.

    Besides a plain rename, an edit to a file can renumber its parameters, or change which test meets a bad teardown.
    """
    ended: dict[tuple[Outcome, str], list[str]] = {}
    for test, case in base.entries():
        if case.outcome.failing and head[test].outcome in (Outcome.ABSENT, Outcome.PASSED):
            ended.setdefault((case.outcome, case.signature), []).append(test)

    def could_be(test: str, old: str) -> bool:
        is_new = base[test].outcome is Outcome.ABSENT
        same_file = file_of(test) == change.renames.get(file_of(old), file_of(old))
        if is_new and head[old].outcome is Outcome.ABSENT:  # it keeps its file or its name, if it has both
            return same_file or _own_name(test) == _own_name(old) or "::" not in test
        same_function = unnumbered(base.function_of(old)) == unnumbered(head.function_of(test))
        together = same_function or (is_new and same_file and head[test].in_teardown)
        return together and file_of(test) in change.paths and not base[test].outcome.failing

    renamed = {}
    for test in failing:
        olds = ended.get((head[test].outcome, head[test].signature), [])
        if old := next((old for old in olds if could_be(test, old)), None):
            olds.remove(old)
            renamed[test] = old
    return renamed


def nothing_changed(base: Results, head: Results) -> bool:
    """Whether `base` shows that every test does at the head just what it did before."""
    pairing = pair(base, head)
    base, head = pairing.fold(base), pairing.fold(head)
    for test in subjects(base, head):
        before, after = base[test], head[test]
        if after.outcome in (Outcome.PASSED, Outcome.NOT_RUN):
            continue
        if before.obstacle or (before.outcome, before.signature) != (after.outcome, after.signature):
            return False
    return True


def _own_name(test: str) -> str:
    return function_of(test).rpartition("::")[2].rpartition(" > ")[2]


def _unmatched(results: Results, stable: frozenset[str]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for test, case in results.cases.items():
        if test not in stable:
            groups.setdefault(results.function_of(test), []).append(case)
    return groups


def _failing(cases: list[Case]) -> list[int]:
    return [at for at, case in enumerate(cases) if case.outcome.failing]


def _worst(cases: list[Case], excuse: Excuse) -> Case:
    places = _failing(cases)
    if not excuse.covers(places):
        return cases[max(places, key=lambda at: (at not in (excuse.known or ()), at))]
    if places:
        return next((cases[at] for at in places if cases[at].obstacle), Case(Outcome.PASSED))
    return next((case for case in cases if case.outcome is Outcome.PASSED), cases[0])

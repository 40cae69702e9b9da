"""The flip table: pairing two sides' results, and what each pair means."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, containers_of, file_of


@dataclass(frozen=True)
class Pairing:
    """How ids line up. Where they differ between the sides inside one function, that function is the subject."""

    stable: frozenset[str] = frozenset()
    tolerated: dict[str, int] | None = None  # for such a function, the failures that are not news

    def fold(self, results: Results) -> Results:
        if not self.tolerated:
            return results
        cases: dict[str, Case] = {}
        groups: dict[str, list[Case]] = {}
        for test, case in results.cases.items():
            function = results.function_of(test)
            if function in self.tolerated and test not in self.stable:
                groups.setdefault(function, []).append(case)
                cases[function] = case
            elif test in self.tolerated and 0 < case.subtests <= self.tolerated[test] and not case.obstacle:
                cases[test] = Case(Outcome.PASSED)
            else:
                cases[test] = case
        for function, group in groups.items():
            cases[function] = _worst(group, self.tolerated[function])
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
    tolerated = {}
    for function in before.keys() & after.keys():
        old, new = (sum(case.outcome.failing for case in side[function]) for side in (before, after))
        tolerated[function] = old if new > old else 0  # one old failure must not excuse its siblings
    for test in stable:
        if head.cases[test].subtests > base.cases[test].subtests > 0:
            tolerated[test] = base.cases[test].subtests
    return Pairing(stable, tolerated)


def subjects(base: Results, head: Results) -> list[str]:
    """Every test of either side, and each file that does not load at the head and has no known test."""
    tests = list(dict.fromkeys([*head.cases, *base.cases]))
    holding = {container for test in tests for container in containers_of(test)} if head.containers else set()
    return tests + [name for name, case in head.containers.items() if case.outcome.failing and name not in holding]


def same_failure(one: Case, other: Case) -> bool:
    return one.outcome.failing and (one.outcome, one.signature) == (other.outcome, other.signature)


def renamed_failures(failing: Iterable[str], base: Results, head: Results, edited: Collection[str]) -> dict[str, str]:
    """For ids that fail exactly as another did, which no longer does: that old id.

    Besides a plain rename, an edit to a file can renumber its parameters, or change which test meets a bad teardown.
    """
    ended: dict[tuple[Outcome, str], list[str]] = {}
    for test, case in base.entries():
        if case.outcome.failing and head[test].outcome in (Outcome.ABSENT, Outcome.PASSED):
            ended.setdefault((case.outcome, case.signature), []).append(test)

    def could_be(test: str, old: str) -> bool:
        is_new = base[test].outcome is Outcome.ABSENT
        if is_new and head[old].outcome is Outcome.ABSENT:
            return True
        together = file_of(old) == file_of(test) if is_new else base.function_of(old) == head.function_of(test)
        return together and file_of(test) in edited and not base[test].outcome.failing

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


def _unmatched(results: Results, stable: frozenset[str]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for test, case in results.cases.items():
        if test not in stable:
            groups.setdefault(results.function_of(test), []).append(case)
    return groups


def _worst(cases: list[Case], tolerated: int) -> Case:
    failures = [case for case in cases if case.outcome.failing]
    if len(failures) > tolerated:
        return failures[-1]
    if failures:
        return next((case for case in failures if case.obstacle), Case(Outcome.PASSED))
    return next((case for case in cases if case.outcome is Outcome.PASSED), cases[0])

"""Lining up two sides' tests where their ids or their subtests differ."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.model.results import Case, Outcome, Results
from gate.model.words import short_list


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
        if comparable and not set(new) <= set(old):
            return cls(len(old), frozenset(old))
        return cls()

    def covers(self, failures: Sequence[object]) -> bool:
        return len(failures) <= self.count and (self.known is None or self.known.issuperset(failures))


@dataclass(frozen=True)
class Pairing:
    """How ids line up. Where they differ between the sides inside one function, that function is the subject."""

    stable: frozenset[str] = frozenset()  # the ids that both sides have
    functions: Mapping[str, Excuse] = field(default_factory=dict)
    failing_subtests: Mapping[str, Excuse] = field(default_factory=dict)  # for tests in which more fail, or others
    lost_subtests: Mapping[str, Counter[str]] = field(default_factory=dict)  # how often each passed before it skipped

    def fold(self, results: Results) -> Results:
        """The results with one case for each subject, whose outcome is that of the part which the sides differ in."""
        if not (self.functions or self.failing_subtests or self.lost_subtests):
            return results
        cases: dict[str, Case] = {}
        groups: dict[str, list[Case]] = {}
        for test, case in results.cases.items():
            function = results.function_of(test)
            if function in self.functions and test not in self.stable:
                groups.setdefault(function, []).append(case)
                cases[function] = case
            else:
                cases[test] = self._by_its_subtests(test, case)
        for function, group in groups.items():
            cases[function] = _worst(group, self.functions[function])
        return replace(results, cases=cases)

    def _by_its_subtests(self, test: str, case: Case) -> Case:
        if lost := self.lost_subtests.get(test):
            if lost <= Counter(case.passed_subtests):
                return Case(Outcome.PASSED)
            if skipped := sorted(lost.keys() & set(case.skipped_subtests)):
                return Case(Outcome.SKIPPED, f"it skips the subtest {short_list(skipped, 3)}")
        if case.subtests and not case.obstacle and self.failing_subtests.get(test, Excuse()).covers(case.subtests):
            return Case(Outcome.PASSED)
        return case


def pair(base: Results, head: Results) -> Pairing:
    stable = frozenset(base.cases.keys() & head.cases.keys())
    before, after = _unmatched(base, stable), _unmatched(head, stable)
    functions = {
        name: Excuse.of(_failing(before[name]), _failing(after[name]), len(before[name]) == len(after[name]))
        for name in before.keys() & after.keys()
    }
    failing_subtests, lost_subtests = {}, {}
    for test, new in head.cases.items():
        if test in stable and (new.subtests or new.skipped_subtests):
            old = base.cases[test]
            if old.subtests and new.subtests:
                failing_subtests[test] = Excuse.of(old.subtests, new.subtests, comparable=True)
            if lost := _newly_skipped(old, new):
                lost_subtests[test] = lost
    return Pairing(stable, functions, failing_subtests, lost_subtests)


def _newly_skipped(old: Case, new: Case) -> Counter[str]:
    """The subtests that passed and now skip. Several may have one label, so they are counted."""
    fails_anew = new.outcome.failing and not (new.subtests and set(new.subtests) <= set(old.subtests))
    if fails_anew:  # That says more, and is what the test is reported for.
        return Counter()
    passed_before = Counter(old.passed_subtests)
    fewer_passes = passed_before - Counter(new.passed_subtests)
    return Counter({label: passed_before[label] for label in fewer_passes if label in new.skipped_subtests})


def _unmatched(results: Results, stable: frozenset[str]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for test, case in results.cases.items():
        if test not in stable:
            groups.setdefault(results.function_of(test), []).append(case)
    return groups


def _failing(cases: list[Case]) -> list[int]:
    return [place for place, case in enumerate(cases) if case.outcome.failing]


def _worst(cases: list[Case], excuse: Excuse) -> Case:
    places = _failing(cases)
    if not excuse.covers(places):
        return cases[max(places, key=lambda place: (place not in (excuse.known or ()), place))]
    if places:
        return next((cases[place] for place in places if cases[place].obstacle), Case(Outcome.PASSED))
    return next((case for case in cases if case.outcome is Outcome.PASSED), cases[0])

"""The flip table: what a test's results on the two sides mean, and which tests are the same under another id."""

from collections.abc import Collection, Mapping

from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, containers_of, file_of, function_of, unnumbered


def cell(before: Outcome, after: Outcome) -> Cell | None:
    """What one attempt on each side shows. A check goes on to confirm a flip, and to ask what a lost test would say."""
    if before is Outcome.ABSENT:
        return None if after is Outcome.ABSENT else Cell.NEW
    if after is Outcome.ABSENT:
        return Cell.MISSING
    if Outcome.NOT_RUN in (before, after):
        return None
    if before is Outcome.PASSED:
        if after.failing:
            return Cell.REGRESSED
        return Cell.NEWLY_SKIPPED if after.muted else Cell.HELD
    if before.failing:
        return Cell.FIXED if after is Outcome.PASSED else Cell.STILL_FAILING
    return None if after.muted else Cell.NEW


def subjects(base: Results, head: Results) -> list[str]:
    """Every test of either side, and each file that does not load at the head and has no known test."""
    tests = list(dict.fromkeys([*head.cases, *base.cases]))
    holding = {container for test in tests for container in containers_of(test)} if head.containers else set()
    return tests + [name for name, case in head.containers.items() if case.outcome.failing and name not in holding]


def same_failure(first: Case, second: Case) -> bool:
    return first.outcome.failing and (first.outcome, first.signature) == (second.outcome, second.signature)


def renamed_failures(
    failing: Collection[str], base: Results, head: Results, changed: Collection[str], renames: Mapping[str, str]
) -> dict[str, str]:
    """For each id that fails exactly as another did, which no longer does: that old id.

    Besides a plain rename, an edit to a file can renumber its parameters, or change which test meets a bad teardown.
    """
    ended: dict[tuple[Outcome, str], list[str]] = {}
    for test, case in base.entries() if failing else ():
        if case.outcome.failing and head[test].outcome in (Outcome.ABSENT, Outcome.PASSED):
            ended.setdefault((case.outcome, case.signature), []).append(test)

    def could_be(test: str, old: str) -> bool:
        is_new = base[test].outcome is Outcome.ABSENT
        same_file = file_of(test) == renames.get(file_of(old), file_of(old))
        if is_new and head[old].outcome is Outcome.ABSENT:  # It keeps its file or its name, if it has both.
            return same_file or _own_name(test) == _own_name(old) or "::" not in test
        same_function = unnumbered(base.function_of(old)) == unnumbered(head.function_of(test))
        together = same_function or (is_new and same_file and head[test].in_teardown)
        return together and file_of(test) in changed and not base[test].outcome.failing

    renamed = {}
    for test in failing:
        candidates = ended.get((head[test].outcome, head[test].signature), [])
        if old := next((old for old in candidates if could_be(test, old)), None):
            candidates.remove(old)
            renamed[test] = old
    return renamed


def moved_functions(removed: Collection[str], added: Collection[str]) -> dict[str, list[str]]:
    """For each removed test function, the added ones that have its name in another file or class.

    Where fewer of a name were added than removed, some are really gone. The class must then match as well.
    """
    moved: dict[str, list[str]] = {}
    for name_of in (_name_in_file, _own_name):
        taken = {function for functions in moved.values() for function in functions}
        before: dict[str, list[str]] = {}
        after: dict[str, list[str]] = {}
        for function in sorted(set(removed) - moved.keys()):
            before.setdefault(name_of(function), []).append(function)
        for function in sorted(set(added) - taken):
            after.setdefault(name_of(function), []).append(function)
        for name, functions in before.items():
            if len(after.get(name, ())) >= len(functions):
                moved |= dict.fromkeys(functions, after[name])
    return moved


def _name_in_file(test: str) -> str:
    return test.partition("::")[2] or test


def _own_name(test: str) -> str:
    return function_of(test).rpartition("::")[2].rpartition(" > ")[2]

"""Gives the rows of two sides the ids by which they are paired."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from gate.engine import prompts, roots
from gate.model.results import Case, Outcome, Results
from gate.model.sheet import HINT_SEPARATOR, ONE_ROW_FOR_EACH_TEST, SUBTEST_SEPARATORS, Row, Sheet

MAY_BE_RETRIES = "Several rows of the report have this name. They may be retries of one test, and are paired in order."

_TOLERANCE = 1e-9

# An id, followed by as many parts of a hint as it takes to reach the part on which rows differ.
_Ambiguity = tuple[str, ...]


@dataclass(frozen=True)
class _Naming:
    """How the rows of one side become ids."""

    groups: Mapping[str, str]  # new names for some of the groups
    ambiguous: frozenset[_Ambiguity] = frozenset()
    flat: bool = False  # titles are joined by a space, as some JUnit reporters join them

    def without_hint(self, row: Row) -> str:
        group = self.groups.get(row.group, row.group)
        name = row.name.replace(" > ", " ") if self.flat else row.name
        if group and name:
            return f"{group}::{name}"
        return name or group or row.group

    def id_of(self, row: Row) -> str:
        test = self.without_hint(row)
        if not self.ambiguous:
            return test
        needed = [part for before, part in _hint_parts(test, row) if part and before in self.ambiguous]
        return f"{test} ({' '.join(needed)})" if needed else test

    def cases_by_id(self, rows: Sequence[Row]) -> dict[str, Case]:
        """Of rows that share an id, only the last is kept."""
        if self.ambiguous or self.flat or self.groups:
            return {self.id_of(row): row.case for row in rows}
        # The same for the usual report, without two calls for each of what may be a million rows.
        return {f"{group}::{name}" if group and name else name or group: case for group, name, _, case in rows}


def line_up(
    before: Sequence[Sheet], after: Sequence[Sheet], root: str, min_pass_rate: float = 1
) -> tuple[Results, Results]:
    """A side has one sheet for each time that it was run. Its errors outside any case become its containers."""
    if before:
        after = [prompts.renumbered(sheet, before[0]) for sheet in after]
    old_naming, new_naming = _namings(before, after, root)
    old = _results(before, old_naming, min_pass_rate)
    new = _results(after, new_naming, min_pass_rate)
    skipped_modules = tuple(module + end for sheet in after for module in sheet.skipped for end in ("::", "."))
    if skipped_modules:
        skipped = Case(Outcome.SKIPPED, "its module was skipped")
        new.cases = {test: skipped for test in old.cases if test.startswith(skipped_modules)} | new.cases
    for form in _formats(after) & SUBTEST_SEPARATORS.keys():
        new.cases |= _gained_subtests(old.cases, new.cases, SUBTEST_SEPARATORS[form])
    return old, new


def pooled(attempts: Sequence[Case], min_pass_rate: float) -> Case:
    """Combine several attempts at one case. An attempt that was skipped does not count."""
    made = [case for case in attempts if not case.outcome.muted]
    failures = [case for case in made if case.outcome.failing]
    if len(attempts) == 1 or not made:
        return attempts[0]
    passes = len(made) - len(failures)
    if passes and passes / len(made) + _TOLERANCE >= min_pass_rate:
        return Case(Outcome.PASSED)
    unknown = [case for case in failures if case.obstacle]
    if unknown and (passes + len(unknown)) / len(made) + _TOLERANCE >= min_pass_rate:
        return unknown[0]
    first = next((case for case in failures if not case.obstacle), failures[0])
    return replace(first, message=f"passed {passes} of {len(made)} attempts\n{first.message}".strip())


def _namings(before: Sequence[Sheet], after: Sequence[Sheet], root: str) -> tuple[_Naming, _Naming]:
    flat = _formats(before) != _formats(after) and (_is_flat(before) or _is_flat(after))
    old, new = (_Naming(groups, flat=flat) for groups in _group_names(before, after, root))
    # A hint is of use only if both sides have hints, which they may not if their formats differ.
    if not all(_has_hints(side) for side in (before, after) if side):
        return old, new
    ambiguous = frozenset(chain(_ambiguities(before, old), _ambiguities(after, new)))
    return replace(old, ambiguous=ambiguous), replace(new, ambiguous=ambiguous)


def _rows(sheet: Sheet) -> Iterator[Row]:
    return chain(sheet.rows, sheet.trials)


def _formats(side: Sequence[Sheet]) -> set[str]:
    return {form for sheet in side for form in sheet.formats}


def _is_flat(side: Sequence[Sheet]) -> bool:
    has_structure = any(row.group or " > " in row.name for sheet in side for row in sheet.rows)
    return _formats(side) == {"junit"} and not has_structure


def _has_hints(side: Sequence[Sheet]) -> bool:
    return any(row.hint for sheet in side for row in _rows(sheet))


def _hint_parts(test: str, row: Row) -> Iterator[tuple[_Ambiguity, str]]:
    """Yield each part of a row's hint, with the id and the parts that come before it."""
    before: _Ambiguity = (test,)
    for part in row.hint.split(HINT_SEPARATOR):
        yield before, part
        before = (*before, part)


def _ambiguities(side: Sequence[Sheet], naming: _Naming) -> Iterator[_Ambiguity]:
    """Find where rows that share an id differ in their hints."""
    for sheet in side:
        if len({row.hint for row in _rows(sheet)}) < 2:
            continue
        first_hints: dict[str, str] = {}
        shared = set()
        for row in _rows(sheet):
            test = naming.without_hint(row)
            if first_hints.setdefault(test, row.hint) != row.hint:
                shared.add(test)
        if not shared:
            continue
        first_parts: dict[_Ambiguity, str] = {}
        for row in _rows(sheet):
            test = naming.without_hint(row)
            if test in shared:
                for before, part in _hint_parts(test, row):
                    if first_parts.setdefault(before, part) != part:
                        yield before


def _gained_subtests(old: Mapping[str, Case], new: Mapping[str, Case], separator: str) -> dict[str, Case]:
    """A test that has gained subtests, as one does when its setup is fixed, is not missing: it does as they do."""
    lost = old.keys() - new.keys()
    if not lost:
        return {}
    old_ids, new_ids = sorted(old), sorted(new)

    def subtests(test: str, ids: list[str]) -> list[str]:
        prefix = test + separator
        return ids[bisect_left(ids, prefix) : bisect_left(ids, prefix + "\U0010ffff")]

    found = {}
    for test in sorted(lost):
        cases = [new[subtest] for subtest in subtests(test, new_ids)]
        if cases and not subtests(test, old_ids):
            found[test] = max(cases, key=lambda case: (case.outcome.failing, not case.outcome.muted))
    return found


def _group_names(before: Sequence[Sheet], after: Sequence[Sheet], root: str) -> Sequence[Mapping[str, str]]:
    """For each side, the groups that need another name to match those of the other side."""
    sides = before, after
    old_groups, new_groups = (
        {row.group for sheet in side for row in chain(sheet.errors, sheet.rows)} for side in sides
    )
    names = roots.line_up(old_groups, new_groups, root)
    old_models, new_models = ({model for sheet in side for model in sheet.models} for side in sides)
    compares_models = len(old_models) == len(new_models) == 1 and old_models != new_models
    if not compares_models and _formats(before) == _formats(after):
        return names
    groups_of_tests = [{row.group for sheet in side for row in _rows(sheet) if row.name} for side in sides]
    one_side_has_no_groups = {""} in groups_of_tests  # TAP names no file
    if compares_models or one_side_has_no_groups:
        return [known | dict.fromkeys(groups, "") for known, groups in zip(names, groups_of_tests, strict=True)]
    return names


def _results(side: Sequence[Sheet], naming: _Naming, min_pass_rate: float) -> Results:
    errors: dict[str, Case] = {}
    for sheet in side:
        errors |= _by_id(sheet.errors, naming)
    runs = [_by_id(sheet.rows, naming, may_hold_retries=not sheet.formats <= ONE_ROW_FOR_EACH_TEST) for sheet in side]
    if len(side) == 1 and not side[0].trials:
        return Results(runs[0], errors)

    attempts: dict[str, list[Case]] = {}
    tests_of_runs: list[set[str]] = []
    for sheet, cases in zip(side, runs, strict=True):
        found = [*cases.items(), *((naming.id_of(row), row.case) for row in sheet.trials)]
        tests_of_runs.append({test for test, _ in found})
        for test, case in found:
            attempts.setdefault(test, []).append(case)
    absent = Case(Outcome.FAILED, "one run has no result for it")
    for test, made in attempts.items():
        made.extend(absent for tests in tests_of_runs if test not in tests)
    return Results({test: pooled(made, min_pass_rate) for test, made in attempts.items()}, errors)


def _by_id(rows: Sequence[Row], naming: _Naming, may_hold_retries: bool = False) -> dict[str, Case]:
    """Rows that share a name are numbered in order of appearance: `name`, `name #2`, and so on."""
    cases = naming.cases_by_id(rows)
    if len(cases) == len(rows):
        return cases
    cases = {}
    namesakes: dict[str, list[str]] = {}
    for row in rows:
        test = naming.id_of(row)
        if test in cases:
            ids = namesakes.setdefault(test, [test])
            number = len(ids) + 1
            while f"{test} #{number}" in cases:
                number += 1
            test = f"{test} #{number}"
            ids.append(test)
        cases[test] = row.case
    if may_hold_retries:
        for ids in namesakes.values():
            if any(cases[test].outcome.failing for test in ids):  # nothing is retried unless it fails
                for test in ids:
                    cases[test] = _noting_retries(cases[test])
    return cases


def _noting_retries(case: Case) -> Case:
    """Only the start of a long failure is printed, and its trace comes first, so the note also heads the trace."""
    is_long = bool(case.detail) or "\n" in case.message
    detail = f"{MAY_BE_RETRIES}\n{case.detail}".strip() if is_long and not case.obstacle else case.detail
    return replace(case, message=f"{case.message}\n{MAY_BE_RETRIES}".strip(), detail=detail)

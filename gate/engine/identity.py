"""Giving the rows of two sides the ids by which they are paired."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import itemgetter

from gate.engine import roots
from gate.model.results import Case, Outcome, Results
from gate.model.sheet import Row, Sheet

_GROUP, _HINT = itemgetter(0), itemgetter(2)
_TOLERANCE = 1e-9
_SUBTESTS = {"go": "/", "tap": " > "}  # where a test may have a result and subtests, what joins their names


@dataclass(frozen=True)
class _Naming:
    groups: Mapping[str, str]
    ambiguous: frozenset[str] = frozenset()  # ids that need their hint
    flat: bool = False  # titles are joined by a space, as jest-junit joins them

    def plain(self, row: Row) -> str:
        group = self.groups.get(row[0], row[0])
        name = row[1].replace(" > ", " ") if self.flat else row[1]
        return f"{group}::{name}" if group and name else name or group or row[0]

    def __call__(self, row: Row) -> str:
        name = self.plain(row)
        return f"{name} ({row[2]})" if row[2] and name in self.ambiguous else name


def line_up(
    before: Sequence[Sheet], after: Sequence[Sheet], root: str, min_pass_rate: float = 1
) -> tuple[Results, Results]:
    """A side has one sheet for each time that it was run. Its errors outside any case become its containers."""
    sides = before, after
    flat = _formats(before) != _formats(after) and any(map(_is_flat, sides))
    namings = [_Naming(groups, flat=flat) for groups in _group_names(before, after, root)]
    ambiguous = frozenset(name for side, naming in zip(sides, namings, strict=True) for name in _hinted(side, naming))
    if ambiguous and all(any(row[2] for sheet in side for row in _cases(sheet)) for side in sides if side):
        namings = [replace(naming, ambiguous=ambiguous) for naming in namings]
    old, new = (_results(side, naming, min_pass_rate) for side, naming in zip(sides, namings, strict=True))
    if modules := tuple(module + end for sheet in after for module in sheet.skipped for end in ("::", ".")):
        skipped = Case(Outcome.SKIPPED, "its module was skipped")
        new.cases = {test: skipped for test in old.cases if test.startswith(modules)} | new.cases
    for form in _formats(after) & _SUBTESTS.keys():
        new.cases |= _grown(old.cases, new.cases, _SUBTESTS[form])
    return old, new


def pooled(attempts: Sequence[Case], min_pass_rate: float) -> Case:
    """Several attempts at one case. One that was skipped does not count."""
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


def _cases(sheet: Sheet) -> Iterator[Row]:
    return chain(sheet.rows, sheet.trials)


def _formats(side: Sequence[Sheet]) -> set[str]:
    return {form for sheet in side for form in sheet.formats}


def _is_flat(side: Sequence[Sheet]) -> bool:
    return _formats(side) == {"junit"} and not any(row[0] or " > " in row[1] for sheet in side for row in sheet.rows)


def _grown(old: Mapping[str, Case], new: Mapping[str, Case], joint: str) -> dict[str, Case]:
    """A test that has gained subtests, as one does when its setup is mended, is not missing: it does as they do."""
    lost = old.keys() - new.keys()
    if not lost:
        return {}
    olds, news = sorted(old), sorted(new)

    def under(test: str, ids: list[str]) -> list[str]:
        return ids[bisect_left(ids, test + joint) : bisect_left(ids, f"{test}{joint}\U0010ffff")]

    subtests = {test: [new[one] for one in under(test, news)] for test in sorted(lost) if not under(test, olds)}
    return {
        test: max(cases, key=lambda case: (case.outcome.failing, not case.outcome.muted))
        for test, cases in subtests.items()
        if cases
    }


def _group_names(before: Sequence[Sheet], after: Sequence[Sheet], root: str) -> Sequence[Mapping[str, str]]:
    sides = before, after
    whole = [set().union(*(map(_GROUP, chain(sheet.errors, sheet.rows)) for sheet in side)) for side in sides]
    names = roots.line_up(whole[0], whole[1], root)
    models = [{model for sheet in side for model in sheet.models} for side in sides]
    compares_models = len(models[0]) == len(models[1]) == 1 and models[0] != models[1]
    if not compares_models and _formats(before) == _formats(after):
        return names
    named = [{row[0] for sheet in side for row in _cases(sheet) if row[1]} for side in sides]
    if compares_models or {""} in named:  # TAP names no file
        return [known | dict.fromkeys(groups, "") for known, groups in zip(names, named, strict=True)]
    return names


def _hinted(side: Sequence[Sheet], naming: _Naming) -> Iterator[str]:
    """The ids that rows with different hints share."""
    for sheet in side:
        if len(set(map(_HINT, _cases(sheet)))) > 1:
            hints: dict[str, str] = {}
            yield from (name for row in _cases(sheet) if hints.setdefault(name := naming.plain(row), row[2]) != row[2])


def _results(side: Sequence[Sheet], naming: _Naming, min_pass_rate: float) -> Results:
    errors = {name: case for sheet in side for name, case in _numbered(sheet.errors, naming).items()}
    if len(side) == 1 and not side[0].trials:
        return Results(_numbered(side[0].rows, naming), errors)
    attempts: dict[str, list[Case]] = {}
    runs: list[set[str]] = []
    for sheet in side:
        found = [*_numbered(sheet.rows, naming).items(), *((naming(row), row[3]) for row in sheet.trials)]
        runs.append({name for name, _ in found})
        for name, case in found:
            attempts.setdefault(name, []).append(case)
    absent = Case(Outcome.FAILED, "one run has no result for it")
    for name, cases in attempts.items():
        cases += [absent] * sum(name not in run for run in runs)
    return Results({name: pooled(cases, min_pass_rate) for name, cases in attempts.items()}, errors)


def _numbered(rows: Sequence[Row], naming: _Naming) -> dict[str, Case]:
    """Distinct cases with one name are paired in order of appearance."""
    as_written = not (naming.groups or naming.ambiguous or naming.flat)
    cases = {f"{row[0]}::{row[1]}" if as_written and row[0] and row[1] else naming(row): row[3] for row in rows}
    if len(cases) == len(rows):
        return cases
    cases.clear()
    counts: dict[str, int] = {}
    for row in rows:
        name = unique = naming(row)
        while unique in cases:
            counts[name] = count = counts.get(name, 1) + 1
            unique = f"{name} #{count}"
        cases[unique] = row[3]
    return cases

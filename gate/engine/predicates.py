"""Predicates, compiled from their structured form to closures."""

import re
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from gate.model.config import Predicate
from gate.model.finding import GRAVITY, Finding
from gate.model.globs import Globs

Test = Callable[[Finding], bool]


def compile_predicate(predicate: Predicate) -> Test:
    return _all([_clause(key, value) for key, value in predicate.items()])


def asked_of(predicate: Predicate, field: str) -> list[Any]:
    """The values that a predicate compares one field with, at any depth."""
    values = [predicate[field]] if field in predicate else []
    parts = [*predicate.get("all", ()), *predicate.get("any", ())]
    if predicate.get("not"):
        parts.append(predicate["not"])
    return values + [value for part in parts for value in asked_of(part, field)]


def _all(tests: list[Callable[[Any], bool]]) -> Callable[[Any], bool]:
    return tests[0] if len(tests) == 1 else lambda value: all(test(value) for test in tests)


def _clause(key: str, value: Any) -> Test:
    if key == "all":
        return _all([compile_predicate(inner) for inner in value])
    if key == "any":
        options = [compile_predicate(inner) for inner in value]
        return lambda finding: any(option(finding) for option in options)
    if key == "not":
        inner = compile_predicate(value)
        return lambda finding: not inner(finding)
    get, matches = attrgetter("class_" if key == "class" else key), _matcher(value)
    if key == "change":
        return lambda finding: any(map(matches, finding.change))
    return lambda finding: (found := get(finding)) is not None and matches(found)


def _matcher(expected: Any) -> Callable[[Any], bool]:
    if isinstance(expected, dict):
        return _all([_operator(name, operand) for name, operand in expected.items()])
    return frozenset(expected if isinstance(expected, list) else [expected]).__contains__


def _operator(name: str, operand: Any) -> Callable[[Any], bool]:
    if name == "glob":
        return Globs(tuple(operand) if isinstance(operand, list) else (operand,)).__contains__
    if name == "regex":
        pattern = re.compile(operand)
        return lambda value: pattern.search(value) is not None
    return lambda value: bool(GRAVITY.get(value, value) >= GRAVITY.get(operand, operand))

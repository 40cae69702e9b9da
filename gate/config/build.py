"""From merged data to the typed configuration, with the checks that need the whole of it."""

import dataclasses
import re
import shlex
import types
import typing
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from gate.config.schema import dotted, suggest
from gate.engine.predicates import asked_of
from gate.formats.documents import texts
from gate.formats.yaml import Where
from gate.model.config import Config
from gate.model.globs import Globs

Problem = tuple[Where, str]


def build(data: Mapping[str, Any]) -> tuple[Config, list[Problem]]:
    problems: list[Problem] = []
    config: Config = _convert(Config, data, (), problems)
    return config, problems or list(_dangling(config))


def _convert(kind: Any, value: Any, where: Where, problems: list[Problem]) -> Any:
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return _convert(args[0], value, where, problems)
    if kind is Globs:
        names_tests = where[0] == "radius" and where[-1] in ("always", "tests")  # an id stands for its file
        return Globs(tuple(one.partition("::")[0] if names_tests else one for one in value))
    if origin is tuple:
        items = value if isinstance(value, list) else shlex.split(value) if where[-1] in ("run", "setup") else [value]
        return tuple(_convert(args[0], item, (*where, index), problems) for index, item in enumerate(items))
    if origin is Mapping:
        return {key: _convert(args[1], item, (*where, key), problems) for key, item in value.items()}
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _record(kind, value, where, problems)
    return value


def _record(kind: Any, value: Mapping[str, Any], where: Where, problems: list[Problem]) -> Any:
    given, missing = {}, []
    for field in dataclasses.fields(kind):
        key = field.name.removesuffix("_")
        if key in value:
            given[field.name] = _convert(field.type, value[key], (*where, key), problems)
        elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            missing.append(key)
    if missing:
        problems.append((where, f"{dotted(where)} needs {' and '.join(map(repr, missing))}"))
        return None
    return kind(**given)


def _dangling(config: Config) -> Iterator[Problem]:
    """Names that refer to nothing, and entries that could never do anything."""
    references: list[tuple[Where, str | None, Mapping[str, object]]] = []
    for name, classifier in config.classifiers.items():
        at: Where = ("classifiers", name)
        references += [((*at, "stages"), stage, config.stages) for stage in classifier.stages]
        matches = classifier.paths or classifier.words or classifier.fallback or classifier.spreads or classifier.tests
        if not (matches or classifier.stages):
            yield at, f"{dotted(at)} needs 'paths' or 'words'"
    for section in ("rules", "waivers", "allowances"):
        for name, one in getattr(config, section).items():
            kinds = (
                kind for asked in asked_of(one.when, "change") if not isinstance(asked, dict) for kind in texts(asked)
            )
            references += [((section, name, "when", "change"), kind, config.classifiers) for kind in kinds]
    for name, entry in config.entry_points.items():
        if not (entry.declared or entry.paths or entry.symbols or entry.decorators or entry.steps or entry.named_in):
            yield ("entry_points", name), f"entry_points.{name} needs 'paths', 'symbols' or 'decorators'"
    for name, command in config.commands.items():
        references.append((("commands", name, "cost"), command.cost, config.costs))
    for name, probe in config.probes.items():
        references.append((("probes", name, "cost"), probe.cost, config.costs))
    for name, form in config.findings.formats.items():
        needs = {"match": ["message"], "heading": ["path"], "place": ["path", "line"]}
        for key, groups in needs.items():
            pattern = getattr(form, key)
            if pattern and (lacking := [group for group in groups if group not in re.compile(pattern).groupindex]):
                at = ("findings", "formats", name, key)
                yield at, f"{dotted(at)} needs the group (?P<{lacking[0]}>...)"
    for name, source in config.discovery.sources.items():
        for key, offer in source.commands.items():
            at = ("discovery", "sources", name, "commands", key)
            references.append(((*at, "cost"), offer.cost, config.costs))
            if not (offer.run or source.run):
                yield at, f"{dotted(at)} needs 'run'"
    for where, used, defined in references:
        if used is not None and used not in defined:
            yield where, f"{dotted(where)}: {used!r} is not defined; {suggest(used, defined)}"

"""Reads the bundled rules, the user's file and the files that it extends, and makes one configuration of them."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from gate import __version__, bundle
from gate.config import schema
from gate.config.build import build
from gate.config.merge import merge
from gate.errors import GateError
from gate.formats import yaml
from gate.ledger.cache import Cache, digest
from gate.model.config import Config

NAMES = ("gate.yaml", "gate.yml")
Reader = Callable[[str], bytes | None]  # gives the content of a path, or None if there is no such file
_CONFIGS_CACHED = 8


@dataclass(frozen=True)
class Loaded:
    config: Config
    data: Mapping[str, Any]  # the same, as plain data
    files: tuple[str, ...]  # the user's files, as paths from the root
    origins: Mapping[str, list[str]]  # for each entry of a section, every FILE:LINE that sets it


class _Cached(TypedDict):
    data: dict[str, Any]
    files: dict[str, str]  # each of the user's files, with the digest of its content
    origins: dict[str, list[str]]


@dataclass(frozen=True)
class Layer:
    """One parsed file."""

    name: str
    document: yaml.Document


@dataclass
class _Reading:
    """The files that have been read so far, lowest first, and the mistakes that were found in them."""

    read: Reader
    rules: Path
    layers: list[Layer] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)

    def add(self, name: str, content: bytes, chain: tuple[str, ...] = (), trusted: bool = False) -> None:
        """Append a file's layer after those of the files that it extends.

        `chain` is the files that led to this one. A `trusted` file is bundled with gate, and is not validated.
        """
        if any(layer.name == name for layer in self.layers):
            return
        try:
            document = yaml.parse(content, trusted=True) if trusted else yaml.parse_configuration(content)
        except yaml.YamlError as error:
            self.mistakes.append(f"{name}:{error.line}: {error.problem}")
            return
        if document.data is None:
            document.data = {}
        _keep_spelling(document)
        if not trusted:
            self.mistakes += [f"{name}:{line}: {problem}" for line, problem in schema.mistakes(document)]
        if isinstance(document.data, dict):
            for line, target in _extended(document):
                if problem := self._extend(target, (*chain, name)):
                    self.mistakes.append(f"{name}:{line}: extends: {problem}")
            self.layers.append(Layer(name, document))

    def _extend(self, target: str, chain: tuple[str, ...]) -> str | None:
        """Add the preset or file that the last of `chain` extends. Returns the problem, if there is one."""
        presets = {file.stem: file for file in self.rules.glob("presets/*.yaml")}
        if target in presets:
            self.add(f"rules/presets/{target}.yaml", presets[target].read_bytes(), chain, trusted=True)
            return None
        name = posixpath.normpath(posixpath.join(posixpath.dirname(chain[-1]), target))
        if name in chain:
            return f"a cycle: {' -> '.join((*chain, name))}"
        if len(chain) > yaml.MAX_DEPTH:
            return f"deeper than the limit of {yaml.MAX_DEPTH} levels"
        content = self.read(name)
        if content is None and "." in target:
            return f"no file {name}"
        if content is None:
            return f"no preset {target!r}; {schema.suggest(target, presets)}"
        self.digests[name] = digest(content)
        self.add(name, content, chain)
        return None


def find(read: Reader) -> str | None:
    """The name of the project's configuration file, if it has one."""
    present = [name for name in NAMES if read(name) is not None]
    if len(present) > 1:
        raise GateError("both gate.yaml and gate.yml exist", "Keep one of them.")
    return present[0] if present else None


def load(read: Reader, name: str | None, cache: Cache, rules: Path = bundle.RULES) -> Loaded:
    """Merge the file `name` over the bundled rules. Parsing is slow, so the result is cached by content."""
    bundled = {file: file.read_bytes() for file in sorted(rules.rglob("*.yaml"))}
    content = read(name) if name else None
    key = digest(__version__, schema.schema(), list(bundled.values()), name, content)
    cached: _Cached | None = cache.get("config", key)
    if cached and all(digest(read(file)) == expected for file, expected in cached["files"].items()):
        config, _ = build(cached["data"])
        return Loaded(config, cached["data"], tuple(cached["files"]), cached["origins"])

    reading = _Reading(read, rules)
    for file, text in bundled.items():
        if file.parent == rules:
            reading.add(f"rules/{file.name}", text, trusted=True)
    known_runners = {runner for layer in reading.layers for _, runner in _runners(layer)}
    if name and content is not None:
        reading.digests[name] = digest(content)
        reading.add(name, content)
    if not reading.mistakes:
        reading.mistakes += _unknown_runners(reading.layers, known_runners)
    data = {} if reading.mistakes else _merged(reading)
    config, problems = build(data)
    reading.mistakes += [f"{_origin(reading.layers, where)}: {problem}" for where, problem in problems]
    if reading.mistakes:
        raise GateError("\n".join(reading.mistakes), "Fix the configuration; `gate config validate` checks it.")
    origins = _entry_origins(reading.layers)
    cache.put("config", {key: _Cached(data=data, files=reading.digests, origins=origins)}, keep=_CONFIGS_CACHED)
    return Loaded(config, data, tuple(reading.digests), origins)


def _runners(layer: Layer) -> Iterator[tuple[str, str]]:
    """Each verifier to which a layer gives a runner, with that runner."""
    verifiers = (layer.document.data.get("discovery") or {}).get("verifiers") or {}
    for name, verifier in verifiers.items():
        if verifier and verifier.get("runner"):
            yield name, verifier["runner"]


def _unknown_runners(layers: list[Layer], known: set[str]) -> Iterator[str]:
    """The runners that gate has are those which its bundled rules use."""
    for layer in layers:
        for name, runner in _runners(layer):
            if runner not in known:
                line = layer.document.line(("discovery", "verifiers", name, "runner"))
                yield f"{layer.name}:{line}: no runner {runner!r}; {schema.suggest(runner, known)}"


def _entry_origins(layers: list[Layer]) -> dict[str, list[str]]:
    origins: dict[str, list[str]] = {}
    for layer in layers:
        for where, line in layer.document.lines.items():
            if len(where) == 2:  # a section, and an entry in it
                origins.setdefault(schema.dotted(where), []).append(f"{layer.name}:{line}")
    return origins


def _merged(reading: _Reading) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for layer in reading.layers:
        reading.mistakes += _removals_of_nothing(layer, data)
        data = merge(data, {key: value for key, value in layer.document.data.items() if key != "extends"})
    _forget_removed_stages(data, reading.layers)
    return data


def _removals_of_nothing(layer: Layer, beneath: Mapping[str, Any]) -> Iterator[str]:
    """Report each `name: false` that removes nothing, since the name is probably misspelt."""
    for section in ("rules", "classifiers", "stages"):
        defined = beneath.get(section, {})
        for name, entry in (layer.document.data.get(section) or {}).items():
            if entry is False and name not in defined:
                line = layer.document.line((section, name))
                yield f"{layer.name}:{line}: no {name!r} to remove from {section}; {schema.suggest(name, defined)}"


def _forget_removed_stages(data: dict[str, Any], layers: list[Layer]) -> None:
    """`stages: {build: false}` takes that stage out of every classification."""
    mentioned = {name for layer in layers for name in layer.document.data.get("stages") or {}}
    removed = mentioned - data.get("stages", {}).keys()
    for classifier in data.get("classifiers", {}).values():
        if removed.intersection(classifier.get("stages", ())):
            classifier["stages"] = [stage for stage in classifier["stages"] if stage not in removed]


def _origin(layers: list[Layer], where: yaml.Where) -> str:
    """The file and line that last set `where`, or else the nearest key that encloses it."""
    for length in range(len(where), 0, -1):
        for layer in reversed(layers):
            if line := layer.document.lines.get(where[:length]):
                return f"{layer.name}:{line}"
    return layers[-1].name


def _extended(document: yaml.Document) -> Iterator[tuple[int, str]]:
    """The line and the name of each preset or file under `extends`."""
    targets = document.data.get("extends")
    for index, target in enumerate(targets if isinstance(targets, list) else [targets]):
        if isinstance(target, str):
            yield document.line(("extends", index)), target


def _keep_spelling(document: yaml.Document) -> None:
    """Where only text makes sense, `3.10`, `1234e56` and `true` mean what was typed."""
    for where, typed in document.spellings.items():
        if not (typed and _takes_only_text(where)):
            continue
        try:
            holder = document.data
            for part in where[:-1]:
                holder = holder[part]
            if not isinstance(holder[where[-1]], str | list | dict):
                holder[where[-1]] = typed
        except (KeyError, IndexError, TypeError):
            continue  # It was a merged or repeated key, and a later one replaced it.


def _takes_only_text(where: yaml.Where) -> bool:
    match where:
        case ("base",) | ("commands" | "probes", _, "run") | ("commands" | "probes", _, "env", _):
            return True
        case (*_, "run" | "setup", int()):  # one word of a command
            return True
    return False

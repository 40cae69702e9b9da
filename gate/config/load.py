"""Reading the bundle, the user's file and what it extends, into one configuration."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate import __version__, bundle
from gate.config import schema
from gate.config.build import build
from gate.config.merge import merge
from gate.errors import GateError
from gate.formats import yaml
from gate.ledger.cache import Cache, digest
from gate.model.config import Config

NAMES = ("gate.yaml", "gate.yml")
Reader = Callable[[str], bytes | None]


@dataclass(frozen=True)
class Loaded:
    config: Config
    data: Mapping[str, Any]
    files: tuple[str, ...]  # the user's own, from the root
    origins: Mapping[str, list[str]]  # for each entry of a section, every FILE:LINE that speaks of it


@dataclass(frozen=True)
class Layer:
    name: str
    document: yaml.Document


@dataclass
class _Reading:
    read: Reader
    rules: Path
    layers: list[Layer] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)

    def add(self, name: str, content: bytes, chain: tuple[str, ...] = (), trusted: bool = False) -> None:
        """Append a file's layer after those of the files that it extends."""
        if any(layer.name == name for layer in self.layers):
            return
        try:
            document = (yaml.parse_bundled if trusted else yaml.parse_mending)(content)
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
        if content is None:
            return f"no file {name}" if "." in target else f"no preset {target!r}; {schema.suggest(target, presets)}"
        self.digests[name] = digest(content)
        self.add(name, content, chain)
        return None


def find(read: Reader) -> str | None:
    present = [name for name in NAMES if read(name) is not None]
    if len(present) > 1:
        raise GateError("both gate.yaml and gate.yml exist", "Keep one of them.")
    return present[0] if present else None


def load(read: Reader, name: str | None, cache: Cache, rules: Path = bundle.RULES) -> Loaded:
    """The configuration in the file `name` over the bundle. Parsing is slow, so the result is kept by content."""
    bundled = {file: file.read_bytes() for file in sorted(rules.rglob("*.yaml"))}
    content = read(name) if name else None
    key = digest(__version__, schema.schema(), list(bundled.values()), name, content)
    kept = cache.get("config", key)
    if kept and all(digest(read(file)) == known for file, known in kept["files"].items()):
        return Loaded(build(kept["data"])[0], kept["data"], tuple(kept["files"]), kept["origins"])

    reading = _Reading(read, rules)
    for file, text in bundled.items():
        if file.parent == rules:
            reading.add(f"rules/{file.name}", text, trusted=True)
    if name and content is not None:
        reading.digests[name] = digest(content)
        reading.add(name, content)
    data = _merged(reading) if not reading.mistakes else {}
    config, problems = build(data)
    reading.mistakes += [f"{_origin(reading.layers, where)}: {problem}" for where, problem in problems]
    if reading.mistakes:
        raise GateError("\n".join(reading.mistakes), "Mend the configuration; `gate config validate` checks it.")
    origins: dict[str, list[str]] = {}
    for layer in reading.layers:
        for where, line in layer.document.lines.items():
            if len(where) == 2:
                origins.setdefault(schema.dotted(where), []).append(f"{layer.name}:{line}")
    cache.put("config", {key: {"data": data, "files": reading.digests, "origins": origins}}, keep=8)
    return Loaded(config, data, tuple(reading.digests), origins)


def _merged(reading: _Reading) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for layer in reading.layers:
        for section in ("rules", "classifiers", "stages"):
            for name, entry in (layer.document.data.get(section) or {}).items():
                if entry is False and name not in data.get(section, {}):
                    line, advice = layer.document.line((section, name)), schema.suggest(name, data.get(section, {}))
                    reading.mistakes.append(f"{layer.name}:{line}: no {name!r} to remove from {section}; {advice}")
        data = merge(data, {key: value for key, value in layer.document.data.items() if key != "extends"})
    _forget_removed_stages(data, reading.layers)
    return data


def _forget_removed_stages(data: dict[str, Any], layers: list[Layer]) -> None:
    """`stages: {build: false}` takes that stage out of every classification."""
    mentioned = {name for layer in layers for name in layer.document.data.get("stages") or {}}
    removed = mentioned - data.get("stages", {}).keys()
    for classifier in data.get("classifiers", {}).values():
        if removed.intersection(classifier.get("stages", ())):
            classifier["stages"] = [stage for stage in classifier["stages"] if stage not in removed]


def _origin(layers: list[Layer], where: yaml.Where) -> str:
    """The file and line that last said anything at `where`, or nearest above it."""
    for length in range(len(where), 0, -1):
        for layer in reversed(layers):
            if line := layer.document.lines.get(where[:length]):
                return f"{layer.name}:{line}"
    return layers[-1].name


def _extended(document: yaml.Document) -> Iterator[tuple[int, str]]:
    targets = document.data.get("extends")
    for index, target in enumerate(targets if isinstance(targets, list) else [targets]):
        if isinstance(target, str):
            yield document.line(("extends", index)), target


def _keep_spelling(document: yaml.Document) -> None:
    """Where only text makes sense, `3.10`, `1234e56` and `true` mean what was typed."""
    for where, typed in document.spellings.items():
        is_word = len(where) > 1 and where[-2] in ("run", "setup") and isinstance(where[-1], int)
        is_value = len(where) == 4 and where[0] in ("commands", "probes") and where[2] == "env"
        is_command = len(where) == 3 and where[0] in ("commands", "probes") and where[2] == "run"
        if typed and (where == ("base",) or is_word or is_value or is_command):
            holder = document.data
            try:
                for part in where[:-1]:
                    holder = holder[part]
                if not isinstance(holder[where[-1]], str | list | dict):
                    holder[where[-1]] = typed
            except (KeyError, IndexError, TypeError):
                continue  # a merged or repeated key that a later one replaced

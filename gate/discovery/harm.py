"""Telling a verifier from a command that installs, publishes, watches, rewrites or calls gate."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gate.discovery.files import RECIPES, Files
from gate.model import paths
from gate.model.config import Discovery, DiscoverySource

_MOST_CALLS = 100
_PRINTS = re.compile(r"\s*(echo|printf)\s((?!\$\()[^|`])*")
_BETWEEN = re.compile(r"\n|&&|\|\||;")  # two commands of a script


@dataclass
class Targets:
    """Every script and make target, so that a call from one to another can be followed."""

    files: Files
    settings: Discovery
    tables: dict[str, list[tuple[DiscoverySource, dict[str, str]]]] = field(default_factory=dict)

    def add(self, folder: str, source: DiscoverySource, table: dict[str, str]) -> None:
        self.tables.setdefault(folder, []).append((source, table))

    def harm(self, folder: str, body: str) -> str | None:
        """The name of the first `never` pattern that running `body` would reach."""
        lines = [line for text in self.reached(folder, body) for line in _BETWEEN.split(text)]
        never = self.settings.never.items()
        return next((name for name, pattern in never if any(_does(pattern, line) for line in lines)), None)

    def reached(self, folder: str, body: str) -> list[str]:
        seen = {(folder, body): None}
        pending = [(folder, body)]
        while pending:
            for called in self._calls(*pending.pop()):
                if called not in seen:
                    seen[called] = None
                    pending.append(called)
        return [text for _, text in seen]

    def steps(self, folder: str, body: str) -> tuple[str, ...]:
        """The commands that running `body` comes down to, in order."""
        seen: set[tuple[str, str]] = set()

        def inside(folder: str, body: str) -> Iterator[str]:
            for part in (part.strip() for part in _BETWEEN.split(body.replace("\\\n", " "))):
                calls = list(self._calls(folder, part))
                for call in (call for call in calls if call not in seen and len(seen) < _MOST_CALLS):
                    seen.add(call)
                    yield from inside(*call)
                if not calls and part and not any(re.match(idle, part) for idle in self.settings.idle.values()):
                    yield part

        return tuple(inside(folder, body))

    def _has_targets(self, folder: str) -> bool:
        """A Makefile outside any package's folder is read once something names that folder."""
        if folder not in self.tables and (names := self.files.snapshot.folders.get(folder)):
            self.tables[folder] = [
                (source, self.files.parse(source.reader, path))
                for source in self.settings.sources.values()
                if source.reader in RECIPES
                for path in source.files.among([paths.join(folder, name) for name in names])
            ]
        return bool(self.tables.get(folder))

    def _calls(self, folder: str, body: str) -> Iterator[tuple[str, str]]:
        snapshot = self.files.snapshot
        for line in body.split("\n"):
            named = [paths.join(folder, word) for word in _words(line)]
            for path in named:
                if path in snapshot and (path.endswith(".sh") or path in snapshot.executables):
                    script = self.files.text(path)
                    if path.endswith(".sh") or re.match(r"#!.*\b(ba|da|z)?sh\b", script):
                        yield folder, re.sub(r"(?m)^\s*#.*", "", script)
            for place in {folder, *(path for path in named if self._has_targets(path))}:  # as in `make -C sub test`
                for source, table in self.tables.get(place, ()):
                    for part in _BETWEEN.split(line):
                        if source.calls and (call := re.search(source.calls, part)):
                            for word in _words(call[call.re.groups] or ""):
                                yield from ((place, text) for text in bodies(source, table, word))


def _does(pattern: str, line: str) -> bool:
    """What a line only prints is not done."""
    return bool((re.match if _PRINTS.fullmatch(line) else re.search)(pattern, line))


def bodies(source: DiscoverySource, table: dict[str, str], target: str) -> list[str]:
    """What the tool runs for `target`, with hooks such as npm's `pretest`."""
    names = [target, *(hook + target for hook in source.hooks)] if target in table else []
    return [table[name] for name in names if name in table]


def _words(line: str) -> list[str]:
    return re.findall(r"""[^\s"';&|()]+""", line)

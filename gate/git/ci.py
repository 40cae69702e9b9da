"""What the CI system says about the build: its base, and the commit that it is for."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gate.errors import GateError
from gate.formats.documents import at
from gate.model.config import CiHint, CiSystem, Config

_PROPERTY = re.compile(r"^([\w.]+)=(.*?)\r?$", re.MULTILINE)
_PROPERTY_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")


@dataclass(frozen=True)
class Hint:
    """One thing that a CI system says. Exactly one of `commit`, `branch` and `merge_of` is set."""

    why: str
    commit: str | None = None
    branch: str | None = None
    merge_of: str | None = None


def in_ci(systems: Mapping[str, CiSystem], env: Mapping[str, str]) -> bool:
    markers = ["CI", *(system.marker for system in systems.values() if system.marker)]
    return any(_is_set(env.get(name, "")) for name in markers)


def hints(config: Config, env: Mapping[str, str], checked_out: str | None = None) -> Iterator[Hint]:
    """What may be the base, best first. The branch that is `checked_out` stands in if CI names none."""
    for name, system in config.ci.items():
        build = _Build(system, env)
        branch = next(filter(None, map(build.read, system.branch)), checked_out or "").removeprefix("origin/")
        for hint in system.base:
            key = hint.commit or hint.branch or hint.merge_of
            value = build.read(key)
            if not value or not _applies(hint, build, branch, config):
                continue
            why = f"{name}: {key}"
            if hint.branch:
                yield Hint(why, branch=value)
            elif hint.merge_of:
                yield Hint(why, merge_of=value)
            elif (commit := value.partition("..")[0]).strip("0"):  # all zeros: a new branch has no previous commit
                yield Hint(why, commit=commit)


def heads(config: Config, env: Mapping[str, str]) -> dict[str, str]:
    """The commits that the build is for, each with the variable that names it. Any of them has the change."""
    found: dict[str, str] = {}
    for name, system in config.ci.items():
        build = _Build(system, env)
        for key in system.head:
            if commit := build.read(key):
                found.setdefault(commit, f"{name}: {key}")
    return found


class _Build:
    """The values that one system has left in the environment and in files."""

    def __init__(self, system: CiSystem, env: Mapping[str, str]) -> None:
        self.system = system
        self._env = env
        self._event = _event(env.get(system.event or ""))
        self._properties: dict[str, str] = {}
        for key in system.properties:  # one file may name the next
            self._properties |= _properties(self.read(key))

    def read(self, key: str | None) -> str:
        """The value of `event.PATH`, `property.NAME` or an environment variable, or "" if there is none."""
        source, _, rest = (key or "").partition(".")
        if source == "event":
            value = at(self._event, *rest.split("."))
        elif source == "property":
            value = self._properties.get(rest)
        else:
            value = self._env.get(key or "")
        return value.removeprefix("refs/heads/") if isinstance(value, str) else ""


def _applies(hint: CiHint, build: _Build, branch: str, config: Config) -> bool:
    """Whether the conditions of a hint hold for this build of `branch`."""
    if hint.only_if and not _is_set(build.read(hint.only_if)):
        return False
    if any(re.match(pattern, build.read(key)) for key, pattern in hint.unless.items()):
        return False
    if build.read(hint.same_branch) not in ("", branch):
        return False
    return not hint.on_trunk or _is_trunk(branch, build, config)


def _is_trunk(branch: str, build: _Build, config: Config) -> bool:
    """Whether changes end up on `branch`, as opposed to waiting there to be merged."""
    default = build.read(build.system.default)
    default_branches = [default] if default else config.default_branches
    if branch in default_branches or _is_set(build.read(build.system.is_default)):
        return True
    is_protected = _is_set(build.read(build.system.protected))
    return is_protected and any(fnmatchcase(branch, pattern) for pattern in config.long_lived_branches)


def _is_set(value: str) -> bool:
    return value.lower() not in ("", "0", "false")


def _event(path: str | None) -> Any:
    try:
        return json.loads(_content(path) or b"null")
    except ValueError as error:
        raise GateError(f"cannot read the CI event in {path}: {error}", "Name the base with --base REF.") from None


def _properties(path: str) -> dict[str, str]:
    """A Java properties file as a program writes it, with one key=value on each line."""

    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else match[2]

    lines = _PROPERTY.findall(_content(path).decode("latin-1"))
    return {key: _PROPERTY_ESCAPE.sub(unescape, value) for key, value in lines}


def _content(path: str | None) -> bytes:
    try:
        return Path(path).read_bytes() if path else b""
    except FileNotFoundError:
        return b""  # a container may inherit the variable without the file
    except OSError as error:
        raise GateError(f"cannot read CI's file {path}: {error.strerror}", "Name the base with --base REF.") from None

"""What the CI system says about the base."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gate.errors import GateError
from gate.formats.documents import at
from gate.model.config import CiSystem


@dataclass(frozen=True)
class Hint:
    why: str
    commit: str | None = None
    branch: str | None = None
    merge_of: str | None = None


def in_ci(systems: Mapping[str, CiSystem], env: Mapping[str, str]) -> bool:
    return any(_is_set(env.get(name or "", "")) for name in ("CI", *(system.marker for system in systems.values())))


def hints(systems: Mapping[str, CiSystem], env: Mapping[str, str]) -> Iterator[Hint]:
    for name, system in systems.items():
        read = partial(_read, _event(env.get(system.event or "")), env)
        branches = {read(system.branch), read(system.default)} - {""}
        on_a_feature = len(branches) == 2 and not _is_set(read(system.protected))
        for hint in system.base:
            value = read(key := hint.commit or hint.branch or hint.merge_of)
            applies = not (hint.on_trunk and on_a_feature) and (not hint.only_if or _is_set(read(hint.only_if)))
            if applies and value.strip("0"):  # all zeros: a new branch has no previous commit
                yield Hint(f"{name}: {key}", hint.commit and value, hint.branch and value, hint.merge_of and value)


def _is_set(value: str) -> bool:
    return value.lower() not in ("", "0", "false")


def _read(event: Any, env: Mapping[str, str], key: str | None) -> str:
    value = at(event, *key.split(".")[1:]) if key and key.startswith("event.") else env.get(key or "")
    return value.removeprefix("refs/heads/") if isinstance(value, str) else ""


def _event(path: str | None) -> Any:
    if not path:
        return None
    try:
        return json.loads(Path(path).read_bytes())
    except FileNotFoundError:
        return None  # a container may inherit the variable without the file
    except (OSError, ValueError) as error:
        raise GateError(f"cannot read the CI event in {path}: {error}", "Name the base with --base REF.") from None

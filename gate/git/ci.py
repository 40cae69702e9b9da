"""What the CI system says about the base."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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


def in_ci(env: Mapping[str, str]) -> bool:
    return env.get("CI", "").lower() not in ("", "0", "false")


def hints(systems: Mapping[str, CiSystem], env: Mapping[str, str]) -> Iterator[Hint]:
    for name, system in systems.items():
        event = _event(env.get(system.event or ""))
        for hint in system.base:
            key = hint.commit or hint.branch or hint.merge_of or ""
            value = at(event, *key.split(".")[1:]) if key.startswith("event.") else env.get(key)
            if isinstance(value, str) and value.strip("0"):  # all zeros: a new branch has no previous commit
                yield Hint(
                    f"{name}: {key}",
                    commit=hint.commit and value,
                    branch=hint.branch and value.removeprefix("refs/heads/"),
                    merge_of=hint.merge_of and value,
                )


def _event(path: str | None) -> Any:
    if not path:
        return None
    try:
        return json.loads(Path(path).read_bytes())
    except FileNotFoundError:
        return None  # a container may inherit the variable without the file
    except (OSError, ValueError) as error:
        raise GateError(f"cannot read the CI event in {path}: {error}", "Name the base with --base REF.") from None

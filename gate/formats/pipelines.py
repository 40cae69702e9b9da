"""The simple commands in GitHub and GitLab CI files."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.formats.documents import lookup
from gate.model import paths


@dataclass(frozen=True)
class Step:
    argv: tuple[str, ...]
    folder: str
    env: tuple[tuple[str, str], ...] = ()


def github(workflow: Any, exact: bool = True) -> Iterator[Step]:
    for job in lookup(workflow, "jobs.*"):
        defaults = [*lookup(job, "defaults.run.working-directory"), *lookup(workflow, "defaults.run.working-directory")]
        for step in _flat(lookup(job, "steps")):
            folder = [*lookup(step, "working-directory"), *defaults, ""][0]
            env = _plain(*lookup(workflow, "env"), *lookup(job, "env"), *lookup(step, "env"))
            for script in lookup(step, "run"):
                yield from steps(str(script), str(folder), env, exact)


def gitlab(pipeline: Any, exact: bool = True) -> Iterator[Step]:
    for job in lookup(pipeline, "*"):
        lines = [line for line in _flat(lookup(job, "script")) if isinstance(line, str)]
        yield from steps("\n".join(lines), "", _plain(*lookup(pipeline, "variables"), *lookup(job, "variables")), exact)


def _flat(items: list[Any]) -> list[Any]:
    return [leaf for item in items for leaf in (_flat(item) if isinstance(item, list) else [item])]


def _plain(*tables: Any) -> dict[str, str]:
    """Variables whose value is known without the CI system."""
    merged = {name: value for table in tables if isinstance(table, dict) for name, value in table.items()}
    spelt = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in merged.items()}
    return {name: value for name, value in spelt.items() if "$" not in value}


def steps(script: str, folder: str, env: dict[str, str], exact: bool = True) -> Iterator[Step]:
    """A script's commands. With `exact`, only those that mean the same without a shell or the CI system."""
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            continue
        if words[:1] == ["export"] and "$" not in line:
            env = env | dict(word.split("=", 1) for word in words[1:] if "=" in word)
        own = dict(env)
        while words and re.match(r"\w+=", words[0]):
            name, _, value = words.pop(0).partition("=")
            own[name] = value
        if words[:1] == ["cd"]:
            folder = paths.join(folder, words[1]) if len(words) == 2 else "$"
        elif words and not (exact and (re.search(r"[$`|<>;&*]", line + folder) or folder.startswith(("/", "..")))):
            yield Step(tuple(words), paths.join("", folder), tuple(sorted(own.items())))


READERS = {"github": github, "gitlab": gitlab}

"""Finds the simple commands in GitHub and GitLab CI files."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.formats.documents import lookup
from gate.model import paths

_SHELL_SYNTAX = re.compile(r"[$`|<>;&*]")
_QUOTED_GLOB = re.compile(r"""(?<=[\s=])(["'])[\w./*-]+\1""")  # the shell passes it on as it is
_UNKNOWN_FOLDER = "$"  # like any variable, it makes the commands that follow inexact


@dataclass(frozen=True)
class Step:
    argv: tuple[str, ...]
    folder: str
    env: tuple[tuple[str, str], ...] = ()


def github(workflow: Any, exact: bool = True) -> Iterator[Step]:
    for job in lookup(workflow, "jobs.*"):
        defaults = [*lookup(job, "defaults.run.working-directory"), *lookup(workflow, "defaults.run.working-directory")]
        for step in _flattened(lookup(job, "steps")):
            folders = [*lookup(step, "working-directory"), *defaults]
            folder = str(folders[0]) if folders else ""
            env = _known_variables(*lookup(workflow, "env"), *lookup(job, "env"), *lookup(step, "env"))
            for script in lookup(step, "run"):
                yield from steps(str(script), folder, env, exact)


def gitlab(pipeline: Any, exact: bool = True) -> Iterator[Step]:
    for job in lookup(pipeline, "*"):
        lines = [line for line in _flattened(lookup(job, "script")) if isinstance(line, str)]
        env = _known_variables(*lookup(pipeline, "variables"), *lookup(job, "variables"))
        yield from steps("\n".join(lines), "", env, exact)


def steps(script: str, folder: str, env: dict[str, str], exact: bool = True) -> Iterator[Step]:
    """Yield a script's commands. With `exact`, only those that mean the same without a shell or the CI system."""
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            continue
        if words[:1] == ["export"] and "$" not in line:
            env = env | dict(word.split("=", 1) for word in words[1:] if "=" in word)
        command_env = dict(env)
        while words and re.match(r"\w+=", words[0]):
            name, _, value = words.pop(0).partition("=")
            command_env[name] = value
        if not words:
            continue
        if words[0] == "cd":
            folder = paths.join(folder, words[1]) if len(words) == 2 else _UNKNOWN_FOLDER
        elif not exact or _is_exact(line, folder):
            yield Step(tuple(words), paths.join("", folder), tuple(sorted(command_env.items())))


def _is_exact(line: str, folder: str) -> bool:
    unquoted = _QUOTED_GLOB.sub("", line)
    return not _SHELL_SYNTAX.search(unquoted + folder) and not folder.startswith(("/", ".."))


def _flattened(items: list[Any]) -> list[Any]:
    leaves = []
    for item in items:
        leaves += _flattened(item) if isinstance(item, list) else [item]
    return leaves


def _known_variables(*tables: Any) -> dict[str, str]:
    """Merge tables of variables, and keep those whose value is known without the CI system."""
    merged = {name: value for table in tables if isinstance(table, dict) for name, value in table.items()}
    as_text = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in merged.items()}
    return {name: value for name, value in as_text.items() if "$" not in value}


READERS = {"github": github, "gitlab": gitlab}

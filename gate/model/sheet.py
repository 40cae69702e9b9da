"""One side's results as its reports list them, before ids are lined up with the other side's."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gate.model.results import Case

# A hint may have several parts. A later part is used only where the earlier ones do not tell two rows apart.
HINT_SEPARATOR = "\t"
# In these formats a test may have both a result and subtests. The value is what joins their names.
SUBTEST_SEPARATORS = {"go": "/", "tap": " > "}
# These formats list a test once, however often it ran, so rows with one name are known to be different tests.
ONE_ROW_FOR_EACH_TEST = {"jest", "vitest", "go", "cargo"}
_PROMPT_NUMBER = re.compile(r" \(prompt (\d{1,9})\)$")


class Row(NamedTuple):
    group: str  # the file, class, package or model
    name: str  # the name within the group
    hint: str  # what tells equal names apart, such as a suite or a browser
    case: Case


class Prompt(NamedTuple):
    """One of the prompts that an eval gave to a model."""

    text: str  # its label, which by default is its template
    settings: str  # a digest of the model's settings, if the report has them
    copy: int  # how many earlier prompts of this model have the same text and settings


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)  # equal rows are distinct cases, in order
    trials: list[Row] = field(default_factory=list)  # equal rows are attempts at one case
    errors: list[Row] = field(default_factory=list)  # failures outside any case
    skipped: list[str] = field(default_factory=list)  # modules that were skipped as they loaded
    models: set[str] = field(default_factory=set)  # groups that name what an eval ran on
    formats: set[str] = field(default_factory=set)
    miscounts: list[str] = field(default_factory=list)  # where a report's own totals are not its rows'
    exit_code: int | None = None  # of the command that wrote it, if gate ran that
    probes: dict[str, set[str | None]] = field(default_factory=dict)  # each plain probe's trials so far
    prompts: dict[str, list[Prompt]] = field(default_factory=dict)  # by model; a trial's name has its prompt's number

    def regrouped(self, rename: Callable[[str], str]) -> "Sheet":
        def renamed(rows: list[Row]) -> list[Row]:
            return [Row(rename(group), name, hint, case) for group, name, hint, case in rows]

        return replace(
            self,
            rows=renamed(self.rows),
            trials=renamed(self.trials),
            errors=renamed(self.errors),
            prompts={rename(model): prompts for model, prompts in self.prompts.items()},
        )

    @property
    def is_eval(self) -> bool:
        return bool(self.probes or self.models)

    @property
    def shows_failure(self) -> bool:
        return bool(self.errors) or any(row.case.outcome.failing for row in (*self.rows, *self.trials))


def with_prompt_number(name: str, number: int) -> str:
    """Name a test's result for one prompt. The first prompt, which is often the only one, adds nothing."""
    return f"{name} (prompt {number})" if number else name


def split_prompt_number(name: str) -> tuple[str, int]:
    match = _PROMPT_NUMBER.search(name)
    return (name[: match.start()], int(match[1])) if match else (name, 0)

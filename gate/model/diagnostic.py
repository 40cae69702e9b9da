"""A linter's or reviewer's finding in its own words, before gate gives it a class and a place in the repository."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Diagnostic:
    message: str
    path: str = ""
    line: int | None = None
    severity: str = ""
    tool: str | None = None  # None for a reviewer
    code: str | None = None
    detail: str = ""
    title: str = ""
    last_line: int | None = None
    class_: str = ""
    status: str = ""
    baseline: str = ""  # what the author compared with
    is_new: bool | None = None  # where the tool has made that comparison itself

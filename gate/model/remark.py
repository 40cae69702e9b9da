"""A finding in its author's own words, before it is classed and anchored in the repository."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Remark:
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

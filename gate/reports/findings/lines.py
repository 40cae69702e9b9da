"""Reads console output by the patterns in rules/findings.yaml. One log may hold the output of several tools."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gate.model.config import LineFormat
from gate.model.diagnostic import Diagnostic
from gate.reports import data
from gate.reports.source import Source


@dataclass
class Log:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)  # those that were recognised
    partial: bool = False  # a tool said that it stopped early


@dataclass(frozen=True)
class _Unplaced:
    """A finding whose file and line are expected on the next line."""

    diagnostic: Diagnostic
    format_name: str
    place_pattern: str


def read(source: Source, formats: Mapping[str, LineFormat]) -> Log:
    reader = _Reader(formats)
    for line in source.lines():
        reader.take(line[: data.LONGEST])
    return reader.log


class _Reader:
    def __init__(self, formats: Mapping[str, LineFormat]) -> None:
        self.log = Log()
        self._formats = sorted(formats.items(), key=lambda item: item[1].order)
        self._headings: dict[str, str] = {}  # for a format with headings, the file that it is listing
        self._unplaced: _Unplaced | None = None
        self._continuation: str | None = None  # the pattern of a line that continues the last finding

    def take(self, line: str) -> None:
        unplaced, self._unplaced = self._unplaced, None
        if unplaced and (place := re.match(unplaced.place_pattern, line)):
            diagnostic = replace(unplaced.diagnostic, path=place["path"], line=data.line_number(place["line"]))
            self._add(diagnostic, unplaced.format_name)
        elif self._continuation and re.match(self._continuation, line):
            self._extend_last(line)
        else:
            self._continuation = None
            self._try_formats(line)

    def _try_formats(self, line: str) -> None:
        for name, patterns in self._formats:
            if patterns.partial and re.search(patterns.partial, line):
                self.log.partial = True
            if patterns.clean and re.match(patterns.clean, line):
                self.log.formats.add(name)
            if patterns.heading and (heading := re.match(patterns.heading, line)):
                self._headings[name] = heading["path"]
                continue
            if patterns.ignore and re.match(patterns.ignore, line):
                return
            match = re.match(patterns.match, line)
            if match is None or (patterns.heading and name not in self._headings):
                continue
            diagnostic = _diagnostic(match.groupdict(), name, patterns, self._headings.get(name, ""))
            if patterns.place:
                # A later format may yet recognise this line as a whole finding.
                self._unplaced = self._unplaced or _Unplaced(diagnostic, name, patterns.place)
                continue
            self._add(diagnostic, name)
            self._unplaced = None
            self._continuation = patterns.more
            return

    def _add(self, diagnostic: Diagnostic, format_name: str) -> None:
        self.log.diagnostics.append(diagnostic)
        self.log.formats.add(format_name)

    def _extend_last(self, line: str) -> None:
        last = self.log.diagnostics[-1]
        if len(last.detail) < data.LONGEST:
            self.log.diagnostics[-1] = replace(last, detail=f"{last.detail}\n{line}" if last.detail else line)


def _diagnostic(groups: Mapping[str, str | None], format_name: str, patterns: LineFormat, heading: str) -> Diagnostic:
    return Diagnostic(
        (groups.get("message") or "").strip(),
        (groups.get("path") or heading).strip(),
        data.line_number(groups.get("line")),
        severity=groups.get("severity") or patterns.severity,
        tool=patterns.tool or format_name,
        code=groups.get("code"),
    )

"""Console output, read by the patterns in rules/findings.yaml. One log may hold several tools'."""

import re
from collections.abc import Mapping
from dataclasses import replace

from gate.model.config import LineFormat
from gate.model.remark import Remark
from gate.reports import data
from gate.reports.source import Source


def read(source: Source, formats: Mapping[str, LineFormat]) -> tuple[list[Remark], set[str], bool]:
    """The remarks, the formats that were recognised, and whether a tool said that it stopped early."""
    ordered = sorted(formats.items(), key=lambda item: item[1].order)
    remarks: list[Remark] = []
    seen: set[str] = set()
    files: dict[str, str] = {}  # for a format with headings, the file that it is listing
    unplaced: tuple[str, Remark] | None = None  # one whose place is on the next line
    more: str | None = None  # what a line that continues the last remark looks like
    partial = False
    for line in source.lines():
        line = line[: data.LONGEST]
        if unplaced and (place := re.match(formats[unplaced[0]].place or "", line)):
            remarks.append(replace(unplaced[1], path=place["path"], line=data.line_number(place["line"])))
            seen.add(unplaced[0])
            unplaced = None
            continue
        if more and re.match(more, line):
            if len(remarks[-1].detail) < data.LONGEST:
                remarks[-1] = replace(remarks[-1], detail=f"{remarks[-1].detail}\n{line}".removeprefix("\n"))
            continue
        unplaced = more = None
        for name, form in ordered:
            partial = partial or bool(form.partial and re.search(form.partial, line))
            if form.clean and re.match(form.clean, line):
                seen.add(name)
            if form.heading and (match := re.match(form.heading, line)):
                files[name] = match["path"]
            elif form.ignore and re.match(form.ignore, line):
                break
            elif (match := re.match(form.match, line)) and (name in files or not form.heading):
                remark = _remark(match.groupdict(), name, form, files.get(name, ""))
                if form.place:
                    unplaced = unplaced or (name, remark)
                    continue
                remarks.append(remark)
                seen.add(name)
                unplaced, more = None, form.more
                break
    return remarks, seen, partial


def _remark(found: Mapping[str, str | None], name: str, form: LineFormat, file: str) -> Remark:
    return Remark(
        (found.get("message") or "").strip(),
        (found.get("path") or file).strip(),
        data.line_number(found.get("line")),
        found.get("severity") or form.severity,
        form.tool or name,
        found.get("code"),
    )

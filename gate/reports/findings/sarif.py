"""SARIF 2.1.0."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from gate.model.remark import Remark
from gate.reports import data

_IS_NEW = {"new": True, "unchanged": False, "updated": False}


def recognises(document: Any) -> bool:
    return data.is_list(data.at(document, "runs")) and "findings" not in document


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    for document in documents:
        for run in data.records(data.at(document, "runs"), "runs"):
            yield from _run(run)


def _run(run: dict[str, Any]) -> Iterator[Remark]:
    tool = data.words(data.at(run, "tool", "driver", "name")).lower() or "sarif"
    if any(data.at(one, "executionSuccessful") is False for one in data.each(run.get("invocations"))):
        raise data.Misshapen(f"it says that {tool} did not run to its end")
    listed = list(data.each(data.at(run, "tool", "driver", "rules")))
    extensions = (
        rule for one in data.each(data.at(run, "tool", "extensions")) for rule in data.each(data.at(one, "rules"))
    )
    rules = {data.words(data.at(rule, "id")): rule for rule in (*extensions, *listed)}
    artifacts = [data.at(artifact, "location") for artifact in data.each(run.get("artifacts"))]
    for result in data.records(run.get("results"), "results, which means that the tool failed"):
        suppressed = [data.at(one, "status") in (None, "accepted") for one in data.each(result.get("suppressions"))]
        passing = result.get("kind") in ("pass", "notApplicable") or result.get("baselineState") == "absent"
        if passing or (suppressed and all(suppressed)):
            continue
        code = data.words(result.get("ruleId")) or data.words(data.at(result, "rule", "id"))
        rule = rules.get(code) or _indexed(listed, result.get("ruleIndex"))
        default = data.at(rule, "defaultConfiguration", "level") or "warning"
        level = result.get("level") or (default if result.get("kind") in (None, "fail") else "none")
        place = data.at(data.first(result.get("locations")), "physicalLocation")
        yield Remark(
            _message(result.get("message"), rule),
            _path(data.at(place, "artifactLocation"), artifacts, run),
            data.line_number(data.at(place, "region", "startLine")),
            "info" if level == "none" else data.words(level),
            tool,
            code or data.words(data.at(rule, "id")) or None,
            is_new=_IS_NEW.get(data.words(result.get("baselineState"))),
        )


def _message(message: Any, rule: Any) -> str:
    template = data.at(rule, "messageStrings", data.words(data.at(message, "id")), "text")
    text = data.words(data.at(message, "text") or template or data.at(rule, "shortDescription", "text"))
    arguments = list(data.each(data.at(message, "arguments")))
    return re.sub(r"\{(\d{1,4})\}", lambda match: data.words(_indexed(arguments, int(match[1]))) or match[0], text)


def _path(location: Any, artifacts: list[Any], run: dict[str, Any]) -> str:
    location = location if data.at(location, "uri") else _indexed(artifacts, data.at(location, "index"))
    uri = data.words(data.at(location, "uri"))
    base = data.words(data.at(run, "originalUriBaseIds", data.words(data.at(location, "uriBaseId")), "uri"))
    if uri and base and not re.match(r"/|\w+:", uri):
        uri = f"{base.removesuffix('/')}/{uri}"
    return uri if uri.startswith("file:") else unquote(uri)


def _indexed(items: list[Any], index: Any) -> Any:
    return items[index] if isinstance(index, int) and 0 <= index < len(items) else None

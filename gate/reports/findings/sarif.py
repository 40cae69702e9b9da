"""Reads SARIF 2.1.0."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from gate.model.diagnostic import Diagnostic
from gate.reports import data

_IS_NEW = {"new": True, "unchanged": False, "updated": False}  # by a result's baselineState


def recognises(document: Any) -> bool:
    return data.is_list(data.at(document, "runs")) and "findings" not in document


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    for document in documents:
        for run in data.records(data.at(document, "runs"), "runs"):
            yield from _read_run(run)


def _read_run(run: dict[str, Any]) -> Iterator[Diagnostic]:
    tool = data.text_at(run, "tool", "driver", "name").lower() or "sarif"
    for invocation in data.items(run.get("invocations")):
        if data.at(invocation, "executionSuccessful") is False:
            raise data.Malformed(f"it says that {tool} did not run to its end")
    driver_rules = list(data.items(data.at(run, "tool", "driver", "rules")))
    extensions = data.items(data.at(run, "tool", "extensions"))
    extension_rules = [rule for extension in extensions for rule in data.items(data.at(extension, "rules"))]
    rules_by_id = {data.text_at(rule, "id"): rule for rule in (*extension_rules, *driver_rules)}
    artifacts = [data.at(artifact, "location") for artifact in data.items(run.get("artifacts"))]
    for result in data.records(run.get("results"), "results, which means that the tool failed"):
        if not _is_a_live_problem(result):
            continue
        code = data.text(result.get("ruleId")) or data.text_at(result, "rule", "id")
        rule = rules_by_id.get(code) or _item_at(driver_rules, result.get("ruleIndex"))
        place = data.at(data.first(result.get("locations")), "physicalLocation")
        yield Diagnostic(
            _message(result.get("message"), rule),
            _path(data.at(place, "artifactLocation"), artifacts, run),
            data.line_number(data.at(place, "region", "startLine")),
            severity=_severity(result, rule),
            tool=tool,
            code=code or data.text_at(rule, "id") or None,
            is_new=_IS_NEW.get(data.text(result.get("baselineState"))),
        )


def _is_a_live_problem(result: dict[str, Any]) -> bool:
    """SARIF also lists checks that passed, and problems that were fixed or suppressed."""
    if result.get("kind") in ("pass", "notApplicable") or result.get("baselineState") == "absent":
        return False
    statuses = [data.at(suppression, "status") for suppression in data.items(result.get("suppressions"))]
    is_suppressed = bool(statuses) and all(status in (None, "accepted") for status in statuses)
    return not is_suppressed


def _severity(result: dict[str, Any], rule: Any) -> str:
    level = result.get("level")
    if not level and result.get("kind") in (None, "fail"):
        level = data.at(rule, "defaultConfiguration", "level") or "warning"
    return "info" if not level or level == "none" else data.text(level)


def _message(message: Any, rule: Any) -> str:
    """The text is the result's own or a template of its rule's, and either may have {0}, {1} and so on."""
    template = (
        data.text_at(message, "text")
        or data.text_at(rule, "messageStrings", data.text_at(message, "id"), "text")
        or data.text_at(rule, "shortDescription", "text")
    )
    arguments = list(data.items(data.at(message, "arguments")))

    def argument(placeholder: re.Match[str]) -> str:
        return data.text(_item_at(arguments, int(placeholder[1]))) or placeholder[0]

    return re.sub(r"\{(\d{1,4})\}", argument, template)


def _path(location: Any, artifacts: list[Any], run: dict[str, Any]) -> str:
    if not data.at(location, "uri"):
        location = _item_at(artifacts, data.at(location, "index"))
    uri = data.text_at(location, "uri")
    base = data.text_at(run, "originalUriBaseIds", data.text_at(location, "uriBaseId"), "uri")
    is_absolute = re.match(r"/|\w+:", uri)
    if uri and base and not is_absolute:
        uri = f"{base.removesuffix('/')}/{uri}"
    return uri if uri.startswith("file:") else unquote(uri)  # a file: URI is decoded when it is made relative


def _item_at(items: list[Any], index: Any) -> Any:
    return items[index] if isinstance(index, int) and 0 <= index < len(items) else None

"""Reads inspect-ai's JSON log. Each epoch is a case, and so is each score of a sample that has several."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source


def recognises(source: Source, document: Any) -> bool:
    return data.at(document, "eval", "task") is not None and "status" in document


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for log in data.documents(source):
        model, task = data.text_at(log, "eval", "model"), data.text_at(log, "eval", "task")
        status, samples = data.text_at(log, "status"), data.at(log, "samples")
        sheet.models.add(model)
        if status != "success":
            error = data.failure(f"The eval's status is {status}.", data.text_at(log, "error", "message"))
            sheet.errors.append(Row(model, task, "", error))
            if samples is None:
                continue
        scorers = _scorers(log)
        for sample in data.records(samples, "samples (it needs log_samples=True)"):
            name = f"{task}/{data.text(sample.get('id'))}"
            epoch = data.text(sample.get("epoch"))
            if epoch not in ("", "1"):
                name += f" (epoch {epoch})"
            sheet.rows += [Row(model, name + suffix, "", case) for suffix, case in _cases(sample, scorers, grader)]


def _scorers(log: Any) -> list[str]:
    """Name the scorers as a sample's scores do: one that is used twice is `match`, then `match1`."""
    uses = Counter[str]()
    names = []
    for scorer in data.items(data.at(log, "eval", "scorers")):
        name = data.text_at(scorer, "name")
        names.append(f"{name}{uses[name]}" if uses[name] else name)
        uses[name] += 1
    return names


def _cases(sample: dict[str, Any], scorers: list[str], grader: Grader) -> Iterator[tuple[str, Case]]:
    """Yield each of a sample's results, with the suffix that tells it from the others."""
    scores = sample["scores"] if isinstance(sample.get("scores"), dict) else {}
    if sample.get("error") or not scores:
        if sample.get("error"):
            case = data.failure(data.text_at(sample, "error", "message"))
        else:
            case = grader.unknown("it has no score", "Score the log.")
        suffixes = [f" [{scorer}]" for scorer in scorers] if len(scorers) > 1 else [""]
        for suffix in suffixes:
            yield suffix, case
        return
    has_several_scorers = len(scores) > 1 or len(scorers) > 1
    for scorer, score in scores.items():
        suffix = f" [{scorer}]" if has_several_scorers else ""
        value, explanation = data.at(score, "value"), data.text_at(score, "explanation")
        parts = value if isinstance(value, dict) and value else {"": value}
        for key, part in parts.items():
            yield f"{suffix} [{key}]" if key else suffix, _graded(part, explanation, grader)


def _graded(value: Any, explanation: str, grader: Grader) -> Case:
    meaning = grader.words.marks.get(value, value) if isinstance(value, str) else value
    case = grader.value(meaning)
    if case.outcome.failing and not case.message:
        return data.failure(f"scored {value}", explanation)
    return case

"""inspect-ai's JSON log. Each epoch is a case, and so is each score of a sample that has several."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source


def recognises(source: Source, document: Any) -> bool:
    return data.at(document, "eval", "task") is not None and "status" in document


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for log in data.documents(source):
        model, task = (data.words(data.at(log, "eval", key)) for key in ("model", "task"))
        scorers = _scorers(log)
        sheet.models.add(model)
        if data.at(log, "status") != "success":
            said = data.words(data.at(log, "error", "message"))
            ending = data.failure(f"The eval's status is {data.words(data.at(log, 'status'))}.", said)
            sheet.errors.append((model, task, "", ending))
            if data.at(log, "samples") is None:
                continue
        for sample in data.records(data.at(log, "samples"), "samples (it needs log_samples=True)"):
            epoch = data.words(sample.get("epoch"))
            name = f"{task}/{data.words(sample.get('id'))}" + (f" (epoch {epoch})" if epoch not in ("", "1") else "")
            sheet.rows += [(model, name + part, "", case) for part, case in _cases(sample, scorers, grader)]


def _scorers(log: Any) -> list[str]:
    """As a sample's scores name them: one that is used twice is `match`, then `match1`."""
    uses = Counter[str]()
    names = []
    for scorer in data.each(data.at(log, "eval", "scorers")):
        name = data.words(data.at(scorer, "name"))
        names.append(f"{name}{uses[name] or ''}")
        uses[name] += 1
    return names


def _cases(sample: dict[str, Any], scorers: list[str], grader: Grader) -> Iterator[tuple[str, Case]]:
    scores = sample["scores"] if isinstance(sample.get("scores"), dict) else {}
    if sample.get("error") or not scores:
        said = data.words(data.at(sample, "error", "message"))
        case = data.failure(said) if sample.get("error") else grader.unknown("it has no score", "Score the log.")
        yield from ((f" [{scorer}]", case) for scorer in scorers) if len(scorers) > 1 else [("", case)]
        return
    for scorer, score in scores.items():
        part, value = f" [{scorer}]" * (max(len(scores), len(scorers)) > 1), data.at(score, "value")
        for key, one in value.items() if isinstance(value, dict) and value else [("", value)]:
            case = grader.value(grader.words.marks.get(one, one) if isinstance(one, str) else one)
            if case.outcome.failing and not case.message:
                case = data.failure(f"scored {one}", data.words(data.at(score, "explanation")))
            yield part + f" [{key}]" * bool(key), case

"""Decides what a probe's value means. Whatever is not known to pass fails."""

import math
import re
import reprlib
from dataclasses import dataclass
from typing import Any

from gate.model.config import ResultWords
from gate.model.results import Case, Outcome
from gate.reports import data

_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))")  # 1,234 is left out, since it may be a thousand


@dataclass(frozen=True)
class Grader:
    words: ResultWords
    pass_score: float | None = None
    option: str = "--pass-score X"  # how the user would give a pass score

    def grade(self, value: Any) -> Case:
        """Grade a value, or a record that holds one."""
        if not isinstance(value, dict):
            return self.value(value)
        record = data.with_lowercase_keys(value)
        result_keys = (*self.words.keys, *self.words.scores)
        key = next((key for key in result_keys if key in record), None)
        if key is None:
            why = f"its record has none of the keys {', '.join(result_keys)}"
            return self.unknown(why, "Add its key to results.keys in gate.yaml.")
        case = self.value(record[key])
        message = data.first_text(record, self.words.messages)
        if message and case.outcome.failing and not case.obstacle:
            return data.failure(message, case.message)
        return case

    def value(self, value: Any) -> Case:
        """Grade a word, a boolean or a score."""
        if isinstance(value, str | bool):
            word = str(value).strip().lower()
            if word in self.words.pass_:
                return data.PASSED
            if word in self.words.fail:
                return Case(Outcome.FAILED)
            if word in self.words.skip:
                return data.SKIPPED
        score = _number(value)
        if score is None:
            remedy = f"Write pass or fail, or add the word under results: in gate.yaml. Numbers need {self.option}."
            return self.unknown(f"its result is {_described(value)}, which is neither a pass nor a fail", remedy)
        if self.pass_score is None:
            return self.unknown(f"its result is the number {score:g}", f"Say which scores pass with {self.option}.")
        if score >= self.pass_score:
            return data.PASSED
        return data.failure(f"scored {score:g}, and {self.pass_score:g} passes")

    def unknown(self, why: str, remedy: str) -> Case:
        return Case(Outcome.FAILED, f"Read as a fail: {why}.", remedy, obstacle=why)

    def is_run_error(self, name: str) -> bool:
        """Whether a failing row of this name stands in for an error outside any test."""
        return any(re.search(pattern, name) for pattern in self.words.run_errors.values())


def _described(value: Any) -> str:
    if data.is_list(value):
        return "a list"
    if value in (None, ""):
        return "empty"
    return reprlib.repr(value)


def _number(value: Any) -> float | None:
    text = data.text(value).strip()
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None

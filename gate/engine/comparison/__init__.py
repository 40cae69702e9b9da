"""The comparison of a change's two sides: facts go in, and findings or a request for more facts come out.

`compare` starts nothing and remembers nothing. Its caller makes the runs that a `Request` names, adds what came of them
to the answers, and calls it again, until it returns a `Conclusion`.
"""

from collections.abc import Mapping
from typing import TypeVar

from gate.engine.comparison.requests import Conclusion, Facts, Inquiry, Request, Run, Unanswered

Answer = TypeVar("Answer")


def compare(facts: Facts[Answer], answers: Mapping[Run, Answer]) -> Conclusion | Request:
    """`facts` is what was known before any run was requested. It may be about tests, probes, lints or a review."""
    try:
        return facts.conclude(Inquiry(answers))
    except Unanswered as unanswered:
        return unanswered.request

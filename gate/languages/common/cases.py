"""Makes a test's result comparable between sides that ran in different folders."""

import re
from functools import cache

from gate.execution.side import Side
from gate.languages import LANGUAGES
from gate.ledger.cache import digest
from gate.model.results import Case, Outcome

_MEMORY_ADDRESS = r"0x[0-9a-f]{6,}"
# A path with "..." in its middle. `Side.portable` cannot recognise the side's folder in it.
_SHORTENED_PATH = r"""/[^\s'"]*\.\.\.[^\s'"]*|[^\s'"]*\.\.\.[^\s'"]*/\S*"""


def make_case(side: Side, outcome: Outcome, message: str, detail: str = "", kind: str = "") -> Case:
    """A result whose signature is the same for the same failure, whichever folder it ran in.

    `detail` is the statement that failed, and `kind` the type of the error if the message does not start with it.
    """
    message, detail = side.portable(message), side.portable(detail)
    # A test that is written on one line has its name in the statement that fails, and the test may be renamed.
    statement = _test_declaration().sub("", detail) if outcome is Outcome.FAILED else ""
    site = digest(kind or message.partition(":")[0], statement)
    signature = digest(site, _volatile_text().sub("", message))
    return Case(outcome, message, detail, signature, site)


def make_label(side: Side, text: str) -> str:
    """A subtest's label, without what differs from one run to the next."""
    return _volatile_text().sub("", side.portable(text))


# A report may come from any language, so the patterns of all languages apply to every result.


@cache
def _volatile_text() -> re.Pattern[str]:
    patterns = [pattern for language in LANGUAGES for pattern in language.volatile_text]
    return re.compile("|".join([_MEMORY_ADDRESS, *patterns, _SHORTENED_PATH]))


@cache
def _test_declaration() -> re.Pattern[str]:
    patterns = [language.test_declaration for language in LANGUAGES if language.test_declaration]
    return re.compile(rf"^\s*({'|'.join(patterns)})")

"""Reading the ids in a JUnit report of Python tests, which have a dotted module and classes where gate has a file."""

import re

from gate.model.results import file_of

_DOTTED_NAME = re.compile(r"\w+(\.\w+){0,20}")


def candidate_files(group: str) -> list[str]:
    """Any leading part of `tests.test_cart.TestTotal` may be the module. The longest comes first."""
    if not _DOTTED_NAME.fullmatch(group):
        return []
    parts = group.split(".")
    return ["/".join(parts[:length]) + ".py" for length in range(len(parts), 0, -1)]


def native_id(test: str, file: str) -> str | None:
    """Turns `tests.test_cart.TestTotal::test_empty` into `tests/test_cart.py::TestTotal::test_empty`."""
    group = file_of(test)
    if not file.endswith(".py") or file.endswith(group):
        return None
    dotted_path = file.removesuffix(".py").replace("/", ".")
    module_length = next(length for length in range(len(group), 0, -1) if dotted_path.endswith(group[:length]))
    classes = group[module_length:].replace(".", "::")
    return file + classes + test.removeprefix(group)

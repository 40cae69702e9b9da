"""Reads from a file's source the tests that unittest loads from it."""

import ast
from collections.abc import Iterator

from gate.engine.rollcall import Expected
from gate.languages.common.expected import Suite
from gate.languages.python.syntax import Function, parsed


def tests(suite: Suite, file: str, source: bytes) -> Iterator[Expected]:
    """A class with no base is a mixin. Any other class with test methods is taken for a TestCase."""
    module = parsed(source) if file.endswith(".py") else None
    for node in module.body if module else ():
        if isinstance(node, ast.ClassDef) and any(ast.unparse(base) != "object" for base in node.bases):
            for member in node.body:
                if isinstance(member, Function) and member.name.startswith("test"):
                    yield Expected(f"{node.name}::{member.name}")

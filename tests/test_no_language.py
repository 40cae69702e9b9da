"""gate/execution and gate/engine name no language: what they need comes from gate/languages or from the rules."""

import ast
import re

import pytest
from harness import ROOT

from gate import languages

IN_THE_TABLE = {name for language in languages.LANGUAGES for name in (language.name, *language.runners)}
AROUND_PYTHON = {"conda", "conftest", "django", "pip", "pycache", "pythonpath", "pyvenv", "unittest", "venv"}
AROUND_JAVASCRIPT = {"node_modules", "nodejs", "npm", "pnpm", "typescript", "yarn"}
NAMES = IN_THE_TABLE | AROUND_PYTHON | AROUND_JAVASCRIPT
# These are everyday words too, so they count only as a whole string, or as a name in the middle of a sentence.
EVERYDAY_WORDS = {"go", "node"}
NAMED = re.compile(
    rf"(?i:(?<![a-z])({'|'.join(sorted(NAMES - EVERYDAY_WORDS))})(?![a-z]))|(?<=[a-z,] )(Go|Node)\b|\bNODE_\w+"
)
SOURCE_SUFFIX = re.compile(r"\.(py[icx]?|[cm]?[jt]sx?|go|rs)\b")
MODULES = sorted(file for folder in ("execution", "engine") for file in (ROOT / "gate" / folder).rglob("*.py"))


def mentions(source):
    """The names anywhere in `source`, and the suffixes in its strings. A docstring may refer to another module."""
    found = [match[0] for match in NAMED.finditer(source)]
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    constants = [node.value for node in nodes if isinstance(node, ast.Constant) and id(node) not in docstrings]
    strings = [value for value in constants if isinstance(value, str)]
    return found + [string for string in strings if string in EVERYDAY_WORDS or SOURCE_SUFFIX.search(string)]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.relative_to(ROOT / "gate").as_posix())
def test_a_module_names_no_language(module):
    assert mentions(module.read_text()) == []


@pytest.mark.parametrize(
    "source",
    [
        "if command.runner == 'pytest': pass",
        "if command.language == 'go': pass",
        "is_python = True",
        "env['PYTHONPATH'] = ''",
        "env['NODE_OPTIONS'] = ''",
        "path.endswith('.ts')",
        "f'{name}.py'",
        "# as in Go",
    ],
)
def test_a_mention_is_found(source):
    assert mentions(source)


def test_everyday_words_are_not_mentions():
    assert not mentions('"""Facts go in. See launch.py."""\nfor node in graph: trust(node.pipeline)')

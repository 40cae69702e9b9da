"""Python's three manifests: which files each of them names, and what makes one invalid."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from gate.discovery.files import Files
from gate.formats import documents
from gate.languages.manifests import ManifestFormat
from gate.languages.python import syntax
from gate.languages.python.packaging import backends, references
from gate.languages.python.packaging.setup_script import SetupScript

_REQUIREMENT_KEYS = ("project.dependencies", "project.optional-dependencies.*", "build-system.requires")


def _pyproject_flaws(files: Files, path: str) -> Iterator[str]:
    data = files.parse("toml", path)
    project = documents.at(data, "project")
    if not isinstance(project, dict):
        return
    from gate.languages.python.packaging.environment import is_requirement, is_version  # slow to import

    dynamic = documents.strings(project, ("dynamic",))
    if "version" in project and not is_version(str(project["version"])):
        yield f"Its project.version, {project['version']}, is not a valid version."
    if not is_requirement(f"python {project.get('requires-python', '')}"):
        yield f"Its project.requires-python, {project['requires-python']}, is not a valid range of versions."
    if "version" in project and "version" in dynamic:
        yield "Its project.version is both stated and listed in project.dynamic."
    if "build-system" in data and not backends.is_never_built(data):
        for key in ("name", "version"):
            if key not in project and key not in dynamic and not documents.at(data, "tool", "poetry", key):
                yield f"It has no project.{key}."
    for requirement in documents.strings(data, _REQUIREMENT_KEYS):
        may_have_a_path = re.search(r"[{@]", requirement)  # Some backends fill one in.
        if not may_have_a_path and not is_requirement(requirement):
            yield f"`{requirement}` is not a valid requirement."


def _setup_py_flaws(files: Files, path: str) -> Iterator[str]:
    if SetupScript(files, path).syntax_error:
        yield "It is not valid Python."


def _setup_py_as_data(source: bytes) -> dict[str, Any]:
    """The arguments of `setup` that only spell out a value, and the rest of the script."""
    tree = syntax.parsed(source)
    if tree is None:
        raise documents.Unreadable("not valid Python")
    literals: dict[str, str] = {}
    for statement in ast.walk(tree):
        call = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(call, ast.Call) and ast.unparse(call.func) in ("setup", "setuptools.setup") and not literals:
            literals = {
                word.arg: ast.dump(word.value) for word in call.keywords if word.arg and _is_literal(word.value)
            }
            call.keywords = [word for word in call.keywords if word.arg not in literals]
    return {"setup": literals, "script": ast.dump(tree)}


def _is_literal(value: ast.expr) -> bool:
    return all(isinstance(node, ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Load) for node in ast.walk(value))


FORMATS = {
    "pyproject.toml": ManifestFormat(references.in_pyproject, _pyproject_flaws),
    "setup.cfg": ManifestFormat(references.in_setup_cfg),
    "setup.py": ManifestFormat(references.in_setup_py, _setup_py_flaws, _setup_py_as_data, is_script=True),
}

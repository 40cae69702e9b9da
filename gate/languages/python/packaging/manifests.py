"""Python's three manifests: which files each of them names, and what makes one invalid."""

import re
from collections.abc import Iterator

from gate.discovery.files import Files
from gate.formats import documents
from gate.languages.manifests import ManifestFormat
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


FORMATS = {
    "pyproject.toml": ManifestFormat(references.in_pyproject, _pyproject_flaws),
    "setup.cfg": ManifestFormat(references.in_setup_cfg),
    "setup.py": ManifestFormat(references.in_setup_py, _setup_py_flaws, is_script=True),
}

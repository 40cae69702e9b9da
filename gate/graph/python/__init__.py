"""The Python import graph."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from gate.graph import store
from gate.graph.links import Linked, Project
from gate.graph.python import facts as python_facts
from gate.graph.python import pytest_settings
from gate.graph.python.builder import Builder
from gate.graph.python.facts import Facts
from gate.graph.python.modules import SUFFIXES
from gate.model import paths
from gate.model.command import Command
from gate.model.config import PythonGraph
from gate.model.plan import Graph


def build(project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    settings = project.config.radius.python
    suites = [pytest_settings.read(one, project.change.after, project.env) for one in commands]
    distinct = list(dict.fromkeys(suites))

    def read_texts(blobs: set[str]) -> Mapping[str, Facts]:
        reader = store.Reader("text", (), _read_text, python_facts.VERSION)
        known = store.facts(project, reader, (("", blob) for blob in blobs))
        return {blob: Facts(**fields) for (_, blob), fields in known.items()}

    def link(facts: dict[str, list[store.Facts]]) -> Linked:
        builder = Builder(project, {path: [Facts(**one) for one in some] for path, some in facts.items()}, distinct)
        collects = [builder.collect(suite) for suite in distinct]
        return Linked(builder.finish(read_texts), collects, sorted(builder.unresolved))

    reader = store.Reader("python", SUFFIXES, partial(_read, settings), (python_facts.VERSION, settings))
    made = store.linked(project, reader, distinct, link)
    return made.with_flaws(partial(_is_generated, project)), [
        replace(command, collects=made.collects[distinct.index(suite)], operands=suite.operands)
        for command, suite in zip(commands, suites, strict=True)
    ]


def _read(settings: PythonGraph, suffix: str, source: bytes) -> store.Facts:
    return python_facts.read(source, settings).dump()


def _read_text(suffix: str, source: bytes) -> store.Facts:
    return python_facts.read_text(source).dump()


def _is_generated(project: Project, stem: str) -> bool:
    """A version file, or an extension that is built from another language."""
    baseline = project.config.baseline
    if stem + ".py" in baseline.generated or stem + ".py" in baseline.carry:
        return True
    folder, start = project.root / paths.parent(stem), paths.name(stem) + "."
    names = [
        *project.change.after.folders.get(paths.parent(stem), ()),
        *(os.listdir(folder) if folder.is_dir() else ()),
    ]
    return any(
        name in built.outputs or name in built.sources
        for name in names
        if name.startswith(start)
        for built in baseline.built.values()
    )

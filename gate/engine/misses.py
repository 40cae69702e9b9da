"""Auditing the selection: which broken tests a plan would have left out, and selecting those from then on."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from gate.model.change import Change
from gate.model.command import Command
from gate.model.config import Config
from gate.model.finding import Cell, Finding, Source
from gate.model.globs import Globs
from gate.model.plan import Graph, Miss, Plan
from gate.model.results import file_of

_BROKEN = (Cell.REGRESSED, Cell.NEW_FAILING, Cell.SILENCED)


def broken(findings: Iterable[Finding]) -> list[Finding]:
    """The findings about tests that the change was confirmed to break."""
    return [finding for finding in findings if finding.source is Source.TEST and finding.cell in _BROKEN]


def is_selected(selection: Plan, command: Command, finding: Finding) -> bool:
    """Whether `selection` would have run the test that `command` found to be broken."""
    file = file_of(finding.subject)
    if not (command.runner and file in selection.graph.tests):  # It runs whenever its command does.
        return any(other.identity == command.identity for other in selection.commands)
    return any(
        other.runner and file in other.needs.files and finding.subject not in other.focus.unaffected.tests
        for other in selection.commands
    )


def miss_of(selection: Plan, test: str) -> Miss:
    return Miss(test, tuple(sorted(set(selection.change.paths) - selection.code)))


def reported(broken_test: Finding) -> Finding:
    message = "This is gate's own miss: the test broke, and selection would have left it out."
    remedy = "Its file is selected from now on. To keep that when the cache is lost, add it to radius.always."
    return Finding(Source.PLAN, Cell.MISSED, broken_test.subject, message, path=broken_test.path, remedy=remedy)


def after(misses: Iterable[Miss], change: Change) -> list[Miss]:
    """The misses under the names that their files have at the head, without those whose file is gone."""
    moved = []
    for miss in misses:
        file, separator, name = miss.test.partition("::")
        file = change.renames.get(file, file)
        if file in change.after:
            moved.append(replace(miss, test=file + separator + name))
    return moved


def selecting(misses: Collection[Miss], change: Change, graph: Graph, config: Config) -> tuple[Graph, Config]:
    """A missed test's file runs for every change to code, and for the other files that changed when it was missed."""
    if not misses:
        return graph, config
    dependents, patterns = dict(graph.dependents), list(config.radius.always.patterns)
    for miss in (*misses, *after(misses, change)):  # The old name counts too, so that deleting it is noticed.
        file = file_of(miss.test)
        if file in graph.tests:
            patterns.append("/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", file))
            for path in miss.documents:
                dependents[path] = {*dependents.get(path, ()), file}
    radius = replace(config.radius, always=Globs(tuple(dict.fromkeys(patterns))))
    return replace(graph, dependents=dependents), replace(config, radius=radius)

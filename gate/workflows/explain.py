"""gate explain: why a file has its classification, a test is selected, or a rule exists."""

import os
from collections.abc import Iterator
from dataclasses import replace

from gate.config.schema import suggest
from gate.engine import radius
from gate.errors import GateError
from gate.formats import yaml
from gate.ledger.traces import Lost
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Narrowing, Plan
from gate.model.report import Explanation
from gate.model.results import containers_of, file_of
from gate.model.trace import LASTING, OPENED, Trace
from gate.model.words import counted
from gate.workflows import plan as planning
from gate.workflows import ruling
from gate.workflows.history import History
from gate.workflows.session import Session

_RULE_SECTIONS = ("rules", "waivers", "allowances")


def explain(session: Session, name: str) -> Explanation:
    file, separator, rest = name.partition("::")
    section = next((one for one in _RULE_SECTIONS if name in session.loaded.data.get(one, {})), None)
    if section and not (session.options.folder / name).is_file():  # a rule needs no base
        return _rule(session, section, name)
    path = _in_repository(session, file)
    if path is None and (cell := name.replace(" ", "_").replace("-", "_")) in session.loaded.data.get("grades", {}):
        return _cell(session, cell)
    if path is None:
        known = [name for section in _RULE_SECTIONS for name in session.loaded.data.get(section, {})]
        raise GateError(f"{name} is not a file, a test or a rule", f"For a rule, {suggest(name, known)}")
    plan = planning.make(session, Narrowing())
    if separator:
        return Explanation("test", path + separator + rest, tuple(_selection(session, plan, path + separator + rest)))
    return _path(session, plan, path)


def _in_repository(session: Session, name: str) -> str | None:
    """A path may be given from the current folder or from the root."""
    change = session.change
    here = os.path.relpath(session.options.folder / name, session.repo.root)
    return next((path for path in (here, name) if path in change.after or path in change.before), None)


def _rule(session: Session, section: str, name: str) -> Explanation:
    definition = yaml.dump({section: {name: session.loaded.data[section][name]}})
    first, *later = session.loaded.origins[f"{section}.{name}"]
    return Explanation("rule", name, (f"Defined at {first}.", *(f"Changed at {place}." for place in later)), definition)


def _cell(session: Session, cell: str) -> Explanation:
    """What the rules make of a finding of which nothing else is known."""
    source = Source.POLICY if cell in (Cell.CONFIG_CHANGED, Cell.WAIVER_EXPIRED) else Source.EVIDENCE
    finding = ruling.judge([Finding(source, Cell(cell), "")], session.config, ruling.Leniency()).findings[0]
    graded = f"It is a cell, of class {finding.class_} and severity {finding.severity}."
    if finding.rule is None:
        return Explanation("rule", cell, (graded, "No rule acts on the cell alone."))
    rule = _rule(session, "rules", finding.rule)
    return replace(
        rule, subject=cell, facts=(graded, f"The rule {finding.rule} decides: {finding.action}.", *rule.facts)
    )


def _path(session: Session, plan: Plan, path: str) -> Explanation:
    classification, reach = planning.what_if(session, plan, path)
    owner = classification.owners.get(path)
    claims = [*([owner] if owner else []), *classification.marks.get(path, ())]
    facts = [f"It is {claim.kind}, because {claim.why}." for claim in claims] or ["No classifier claims it."]
    facts += [f"A change to it widens the radius: {why}." for why in reach.reasons if reach.degraded]
    facts += _selection(session, plan, path) if path in plan.graph.tests else []
    facts.append(f"By the graph it reaches {counted(len(reach.tests), 'test file')}{':' if reach.tests else '.'}")
    return Explanation("path", path, tuple(facts), tests=reach.tests)


def _selection(session: Session, plan: Plan, test: str) -> Iterator[str]:
    file = file_of(test)
    chain = radius.chain(plan.graph, plan.code, file)
    running = [one for one in plan.commands if one.runner and (file in one.collects or file not in plan.graph.tests)]
    selected = [one for one in running if (one.files is None or file in one.files) and test not in one.spared.tests]
    spared = any(file in one.files or test in one.tests for one in plan.spared)
    if file not in plan.graph.tests:
        yield f"No test runner collects {file}, as far as gate can tell."
    elif spared and not _is_recorded(session, plan, test):
        yield f"No recorded test of {file} has this id."
    elif selected:
        yield "It is selected."
    elif not plan.code:
        yield "It is left out: the change has no code."
    else:
        yield "It is left out: " + (
            "its trace shows that the change cannot affect it." if spared else "it is outside the radius."
        )
    if chain:
        yield "The change reaches it: " + " -> ".join(chain) if len(chain) > 1 else "Its own file changed."
    elif selected:
        yield from (
            f"The radius is wider than the graph: {why}."
            for why in plan.radius.reasons or ["a stage or a setting asks for it"]
        )
    elif plan.code:
        yield f"It does not depend on {', '.join(sorted(plan.code)[:5])}."
    if selected and plan.spared:
        yield from _by_trace(session, plan, test)


def _traces(session: Session, plan: Plan, test: str) -> Iterator[tuple[Trace, set[int]]]:
    """Each usable trace, with the places in it of the tests that `test` names."""
    for recordings in History(session, plan.graph, plan.discovered).recordings.values():
        for trace in (recording.trace for recording in recordings):
            yield trace, {at for at, name in enumerate(trace.tests) if test in (name, *containers_of(name))}


def _is_recorded(session: Session, plan: Plan, test: str) -> bool:
    return "::" not in test or any(numbers for _, numbers in _traces(session, plan, test))


def _by_trace(session: Session, plan: Plan, test: str) -> Iterator[str]:
    for trace, numbers in _traces(session, plan, test):
        if numbers & trace.complete:
            try:
                yield from _touched(trace, numbers, sorted(plan.code))
            except Lost:
                continue
            return
    yield "It has no complete trace: it is new, did not pass, or starts a program that gate cannot trace."


def _touched(trace: Trace, numbers: set[int], changed: list[str]) -> Iterator[str]:
    found = False
    for path in changed:
        touches = trace.touches.get(path, {})
        lines = sorted(line for line in touches if line > 0 and numbers & trace.users(path, [line])[0])
        if lines or numbers & trace.users(path, [OPENED])[0]:
            found = True
            shown = ", ".join(map(str, lines[:12])) + ", ..." * (len(lines) > 12)
            yield (
                f"In its trace it executed the functions of {path} at lines {shown}."
                if lines
                else f"In its trace it opened {path}."
            )
        elif any(LASTING in touch.scopes for touch in touches.values()):
            found = True
            yield f"Code of {path} runs at import or under a cache, and counts for every test that reaches it."
    if not found:
        yield "Its trace does not touch the change, but is older than other changes to what it uses."

"""gate review: which of a reviewer's or a linter's findings block."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gate.config.schema import suggest
from gate.engine import predicates, remarks, roots
from gate.engine.anchors import Anchors
from gate.errors import GateError
from gate.ledger import journal, ledger
from gate.model.finding import Cell, Class, Finding, Source
from gate.model.remark import Remark
from gate.model.report import Debt, Report
from gate.reports import findings, source
from gate.reports.findings import Listing
from gate.workflows import plan, ruling
from gate.workflows.ruling import Leniency
from gate.workflows.session import Place, Session


@dataclass(frozen=True)
class ReviewOptions:
    files: Sequence[str]
    baselines: Sequence[str] = ()
    form: str | None = None


def run(place: Place, options: ReviewOptions, leniency: Leniency) -> Report:
    ruling.refuse_bad_usage(place.config, leniency)
    session = place.session
    compared = gather(place, options)
    found, change = compared.findings, session.change if session else None
    if session and found and _asks_for_change(place):
        kinds = plan.classification(session).kinds
        found = [replace(one, change=kinds) for one in found]
    judgement = ruling.record(session, "review", ruling.judge(found, place.config, leniency), change, compared.fixed)
    return Report("review", judgement, change=change, inputs=tuple(options.files), fixed_findings=len(compared.fixed))


def gather(place: Place, options: ReviewOptions) -> remarks.Compared:
    """Call it before the session's change is first asked for: an untracked findings file is no part of that."""
    words, session = place.config.findings, place.session
    if options.form and options.form not in findings.formats(words):
        raise GateError(f"--input-format: no format {options.form!r}; {suggest(options.form, findings.formats(words))}")
    after, before, stopped = _read(place, options)
    if session:
        session.leave_out(place.folder / name for name in (*options.files, *options.baselines))
        change, here = session.change, place.here
        old_anchor: Callable[[str], str] = Anchors(change.before.files, str(place.root), here)
        new_anchor: Callable[[str], str] = Anchors({**change.before.files, **change.after.files}, str(place.root), here)
    else:
        names = roots.line_up({one.path for one in before}, {one.path for one in after}, str(place.root))
        old_anchor, new_anchor = _renaming(names[0]), _renaming(names[1])
    changed_line = session.changed_line if session else lambda *_: None
    new = remarks.findings(anchored(after, new_anchor), words, changed_line)
    compared = remarks.Compared(new, [])
    if options.baselines:
        old = remarks.findings(anchored(before, old_anchor), words, lambda *_: None)
        compared = remarks.compare(old, new, words, session.change.renames if session else {})
    if not stopped:
        return compared
    message = "Its tool stopped early, so it cannot show that nothing is worse."
    doubts = [
        Finding(Source.EVIDENCE, Cell.INCOMPLETE, name, message, remedy="Mend the error that stopped it.")
        for name in stopped
    ]
    is_worse = any(one.class_ is Class.REGRESSION for one in compared.findings)
    return remarks.Compared(compared.findings + doubts * (not is_worse), [])


def anchored(found: Iterable[Remark], anchor: Callable[[str], str]) -> Iterable[Remark]:
    return (replace(one, path=anchor(one.path)) if one.path and anchor(one.path) != one.path else one for one in found)


def debt(session: Session) -> list[Debt]:
    try:
        return list(journal.debt(session.state.folder).values()) if session.state.folder else []
    except sqlite3.Error as error:
        raise GateError(f"{ledger.PATH} cannot be read: {error}", ledger.REMEDY) from None


def _read(place: Place, options: ReviewOptions) -> tuple[list[Remark], list[Remark], list[str]]:
    """The remarks after and before, and the files whose tools stopped early.

    A tool that is clean may print nothing. That is believed only if the other side shows it to be such a tool.
    """
    words = place.config.findings
    listings: dict[str, Listing] = {}
    blank: list[source.Source] = []
    for name in dict.fromkeys([*options.files, *options.baselines]):
        with source.opened(name, None if name == source.STDIN else place.folder / name) as one:
            blank += [one] * (not one.head.strip())
            listings[name] = findings.read(one, words, options.form, may_be_empty=bool(options.baselines))
    forms = {form for listing in listings.values() for form in listing.formats} | (
        {options.form} if options.form else set()
    )
    if blank and not any(findings.is_silent(form, words) for form in forms):
        findings.read(blank[0], words)
    after, before = (
        [remark for name in dict.fromkeys(side) for remark in listings[name].remarks]
        for side in (options.files, options.baselines)
    )
    # cargo finishes the crate that has the errors, so what it lists can be compared.
    stopped = (name for name in dict.fromkeys(options.files) if listings[name].partial)
    return after, before, [name for name in stopped if not listings[name].formats & {"cargo", "cargo-json"}]


def _renaming(names: dict[str, str]) -> Callable[[str], str]:
    return lambda path: names.get(path) or roots.tidy(path)


def _asks_for_change(place: Place) -> bool:
    """Classifying the diff needs the import graph, which is slow enough to skip where no rule looks at it."""
    config = place.config
    whens = [one.when for section in (config.rules, config.waivers, config.allowances) for one in section.values()]
    return any(predicates.asked_of(when, "change") for when in whens)

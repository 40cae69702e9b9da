"""gate review: which of a reviewer's or a linter's findings block."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gate.config.schema import suggest
from gate.engine import predicates, roots, triage
from gate.engine.anchors import Anchors
from gate.engine.comparison import compare
from gate.engine.comparison.requests import Conclusion
from gate.engine.comparison.reviews import ReviewFacts
from gate.errors import GateError
from gate.ledger import journal, ledger
from gate.model.diagnostic import Diagnostic
from gate.model.report import Debt, Report
from gate.reports import findings, source
from gate.reports.findings import Listing
from gate.workflows import plan, ruling, scope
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
        found = [finding.but(change=kinds) for finding in found]
    if session and found and not options.baselines:  # then the diff alone tells new findings from old
        found = [*found, *scope.doubts(session)]
    fixed = compared.fixed_findings
    judgement = ruling.record(session, "review", ruling.judge(found, place.config, leniency), change, fixed)
    return Report("review", judgement, change=change, inputs=tuple(options.files), fixed_findings=len(fixed))


def gather(place: Place, options: ReviewOptions) -> Conclusion:
    """Call it before the session's change is first asked for: an untracked findings file is no part of that."""
    words, session = place.config.findings, place.session
    if options.form and options.form not in findings.formats(words):
        raise GateError(f"--input-format: no format {options.form!r}; {suggest(options.form, findings.formats(words))}")
    files = _read(place, options)
    if session:
        session.leave_out(place.folder / name for name in (*options.files, *options.baselines))
        change, root = session.change, str(place.root)
        old_anchor: Callable[[str], str] = Anchors(change.before.files, root, place.here)
        new_anchor: Callable[[str], str] = Anchors({**change.before.files, **change.after.files}, root, place.here)
    else:
        old_paths = {diagnostic.path for diagnostic in files.baseline}
        new_paths = {diagnostic.path for diagnostic in files.reported}
        old_anchor, new_anchor = map(_renaming, roots.line_up(old_paths, new_paths, str(place.root)))
    facts = ReviewFacts(
        triage.findings(anchored(files.reported, new_anchor), words, session.changed_line if session else None),
        words,
        baseline=triage.findings(anchored(files.baseline, old_anchor), words) if options.baselines else None,
        renames=session.change.renames if session else {},
        partial_files=files.partial,
        partial_baselines=files.partial_baselines,
    )
    conclusion = compare(facts, {})
    assert isinstance(conclusion, Conclusion), "a review has nothing to run"
    return conclusion


def anchored(diagnostics: Iterable[Diagnostic], anchor: Callable[[str], str]) -> Iterator[Diagnostic]:
    """With their paths as the repository has them."""
    for diagnostic in diagnostics:
        path = anchor(diagnostic.path) if diagnostic.path else ""
        yield diagnostic if path == diagnostic.path else replace(diagnostic, path=path)


def debt(session: Session) -> list[Debt]:
    try:
        return list(journal.debt(session.state.folder).values()) if session.state.folder else []
    except sqlite3.Error as error:
        raise GateError(f"{ledger.PATH} cannot be read: {error}", ledger.REMEDY) from None


@dataclass(frozen=True)
class _Files:
    reported: list[Diagnostic]
    baseline: list[Diagnostic]
    partial: list[str]  # the files whose tools stopped early
    partial_baselines: dict[str, set[str | None]]  # the same of the baseline, each with its tools


def _read(place: Place, options: ReviewOptions) -> _Files:
    """A tool that is clean may print nothing. That is believed only if the other side shows it to be such a tool."""
    words = place.config.findings
    listings: dict[str, Listing] = {}
    blank = []
    for name in dict.fromkeys([*options.files, *options.baselines]):
        with source.opened(name, None if name == source.STDIN else place.folder / name) as file:
            if not file.head.strip():
                blank.append(file)
            listings[name] = findings.read(file, words, options.form, may_be_empty=bool(options.baselines))
    forms = {form for listing in listings.values() for form in listing.formats}
    if options.form:
        forms.add(options.form)
    if blank and not any(findings.is_silent(form, words) for form in forms):
        findings.read(blank[0], words)  # This refuses it.

    def diagnostics(names: Sequence[str]) -> list[Diagnostic]:
        return [diagnostic for name in dict.fromkeys(names) for diagnostic in listings[name].diagnostics]

    partial = [name for name in dict.fromkeys(options.files) if listings[name].partial]
    if any(listings[name].partial for name in options.baselines):
        partial = [name for name in partial if listings[name].formats.isdisjoint(words.comparable_when_partial)]
    partial_baselines = {
        name: {diagnostic.tool for diagnostic in listings[name].diagnostics}
        for name in options.baselines
        if listings[name].partial and listings[name].formats.isdisjoint(words.comparable_when_partial)
    }
    return _Files(diagnostics(options.files), diagnostics(options.baselines), partial, partial_baselines)


def _renaming(names: dict[str, str]) -> Callable[[str], str]:
    return lambda path: names.get(path) or roots.tidy(path)


def _asks_for_change(place: Place) -> bool:
    """Classifying the diff needs the import graph, which is slow enough to skip where no rule looks at it."""
    config = place.config
    sections = (config.rules, config.waivers, config.allowances)
    return any(predicates.asked_of(entry.when, "change") for section in sections for entry in section.values())

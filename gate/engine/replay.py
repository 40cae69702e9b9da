"""Judging a replay: the full suite's verdict on a commit, the totals, and the settings that would have saved most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from gate.engine import flips, radius
from gate.model import paths
from gate.model.change import Change
from gate.model.command import TESTING, Command, Confidence
from gate.model.config import Config, Reach
from gate.model.finding import Cell, Verdict
from gate.model.globs import Globs, exactly
from gate.model.plan import Method, Plan
from gate.model.replay import (
    Advice,
    Agreement,
    Checked,
    FullSuite,
    Lever,
    Replayed,
    Setting,
    SuiteVerdict,
    Totals,
    Trial,
)
from gate.model.results import Outcome, Results, file_of

_LEAST_SECONDS = 1e-4  # so that a test counts for something where its runner reports no times


@dataclass(frozen=True)
class SuiteRun:
    """One plain run of all the test commands."""

    results: Results
    tests: int = 0  # how many ran, among those that are reported one by one
    seconds: float = 0.0


@dataclass(frozen=True)
class Usage:
    """What the traces show."""

    languages: frozenset[str | None] = frozenset()  # those that have any
    paths: frozenset[str] = frozenset()  # all that the tests executed, opened or looked for


def combined(parts: Sequence[Results]) -> Results:
    """Several commands' results as one. A test that any of them fails has failed."""
    whole = Results(problem=next((part.problem for part in parts if part.problem), None))
    whole.listed = all(part.listed for part in parts)
    for part in parts:
        whole.cases |= {test: case for test, case in part.cases.items() if not _fails(whole, test)}
        whole.containers |= part.containers
        whole.scopes |= part.scopes
    return whole


def _fails(results: Results, test: str) -> bool:
    return test in results.cases and results.cases[test].outcome.failing


def compare(parent: Results, run: SuiteRun, change: Change) -> FullSuite:
    """The verdict of one run on each side. `confirmed` takes the flakes out of it."""
    head = run.results
    failing = [test for test in flips.subjects(parent, head) if head[test].outcome.failing]
    new = [test for test in failing if not parent[test].outcome.failing]
    renamed = flips.renamed_failures(new, parent, head, change.paths, change.renames)
    new = [test for test in new if test not in renamed]
    broken = tuple(test for test in new if parent[test].outcome is not Outcome.NOT_RUN)
    suite = FullSuite(SuiteVerdict.PASS, run.tests, run.seconds, old_failures=len(failing) - len(new))
    if broken:
        return replace(suite, verdict=SuiteVerdict.BROKEN, broken=broken)
    problem = head.problem or _why_nothing_passes(head)
    if new and not problem:
        problem = f"tests fail that did not run at the parent: {parent.problem or _why_nothing_passes(parent)}"
    return replace(suite, verdict=SuiteVerdict.UNKNOWN, problem=problem) if problem else suite


def _why_nothing_passes(results: Results) -> str | None:
    if any(case.outcome is Outcome.PASSED for case in results.cases.values()):
        return None
    errors = (case.message for _, case in results.entries() if case.outcome.failing and case.message)
    return ": ".join(filter(None, ["no test passes", next(errors, None)]))


def beside(suite: FullSuite, checked: Checked) -> FullSuite:
    """New failures say nothing about a commit whose dependencies gate found not to be installed."""
    lacking = [finding for finding in checked.findings if finding.cell is Cell.STALE_ENVIRONMENT]
    if not (suite.broken and lacking):
        return suite
    problem = f"tests fail, but the packages that {lacking[0].subject} asks for are not those installed"
    return replace(suite, verdict=SuiteVerdict.UNKNOWN, broken=(), problem=problem)


def confirmed(suite: FullSuite, again: Results, at_parent: bool) -> FullSuite:
    """The verdict after one more run. A test is flaky if it passes at the commit, or fails at the parent."""

    def is_flaky(test: str) -> bool:
        outcome = again[test].outcome
        return outcome.failing if at_parent else not (outcome.failing or outcome is Outcome.NOT_RUN)

    broken = tuple(test for test in suite.broken if not is_flaky(test))
    flaky = (*suite.flaky, *filter(is_flaky, suite.broken))
    return replace(suite, verdict=suite.verdict if broken else SuiteVerdict.PASS, broken=broken, flaky=flaky)


def totals(commits: Sequence[Replayed]) -> Totals:
    counts = Counter(commit.agreement for commit in commits)
    compared = [commit for commit in commits if commit.agreement is not Agreement.NOT_COMPARED]
    shares = [commit.share for commit in compared if commit.share is not None]
    return Totals(
        agreements={agreement: counts[agreement] for agreement in Agreement},
        broken=sum(commit.suite.verdict is SuiteVerdict.BROKEN for commit in commits),
        share=sum(shares) / len(shares) if shares else None,
        gate_seconds=sum(commit.gate.seconds for commit in compared),
        suite_seconds=sum(commit.suite.seconds for commit in compared),
    )


def whole_suite_kinds(plan: Plan, config: Config) -> dict[str, str]:
    """The kinds that a file has besides its own and that ask for every test, each with a sentence that says why."""
    return {
        claim.kind: f"{path} is {claim.kind} ({claim.why}), and such a change runs the whole suite"
        for path, claims in sorted(plan.classification.marks.items(), reverse=True)
        for claim in claims
        if plan.code and _other_stages(claim.kind, config) != tuple(config.classifiers[claim.kind].stages)
    }


def _other_stages(kind: str, config: Config) -> tuple[str, ...]:
    """A classifier's stages, without those that run the tests of every package."""

    def runs_every_test(name: str) -> bool:
        stage = config.stages[name]
        return stage.reach is Reach.WORKSPACE and any(kind in TESTING for kind in stage.kinds)

    return tuple(name for name in config.classifiers[kind].stages if not runs_every_test(name))


def settings_to_try(plan: Plan, config: Config, usage: Usage) -> Iterator[Setting]:
    """The settings that may narrow this plan."""
    if not plan.commands:
        return
    if unused := tuple(path for path in sorted(plan.code) if _may_be_inert(path, plan, config, usage)):
        yield Setting(Lever.INERT, unused)
    for kind in whole_suite_kinds(plan, config):
        yield Setting(Lever.STAGES, (kind,))
    if config.radius.method is not Method.TRACE:
        yield Setting(Lever.TRACE)


def _may_be_inert(path: str, plan: Plan, config: Config, usage: Usage) -> bool:
    """Whether nothing that gate knows ties a file to the tests."""
    graph = plan.graph
    if path in usage.paths or radius.reaches_a_test(graph, path) or _steers_the_tests(path, plan, config):
        return False
    # Code may load what lies beside it, by a name that it computes.
    folders = [folder for folder in paths.ancestors(path) if folder]
    if language := config.language_of(path):
        # Only a trace can show that a source file is not loaded in some way that the graph cannot see.
        has_used_neighbours = bool(folders) and any(paths.parent(used) == folders[0] for used in usage.paths)
        is_in_a_package = not graph.importable.isdisjoint(folders)
        return language in usage.languages and path in graph.modules and not (has_used_neighbours or is_in_a_package)
    lies_among_code = any(paths.within(module, folder) for folder in folders for module in graph.modules)
    return not (lies_among_code or config.is_test(path))


def _steers_the_tests(path: str, plan: Plan, config: Config) -> bool:
    """Whether a file may decide what is installed or built for the tests, or how they are started."""
    owner = plan.classification.owners.get(path)
    is_manifest = any(path in entry.paths for entry in config.classifiers.values() if entry.dependencies)
    if is_manifest or (owner and config.classifiers[owner.kind].dependencies) or path in plan.graph.settings:
        return True
    if any(path in output.sources for output in config.baseline.built.values()):
        return True
    # A step of a CI workflow is only a guess at a test command, and is not what gate runs for a change to code.
    origins = (command.origin for command in plan.discovered if command.kind in TESTING)
    return any(origin.source == path and origin.confidence is not Confidence.LOW for origin in origins)


def applied(setting: Setting, config: Config) -> Config:
    match setting.lever:
        case Lever.INERT:
            inert = Globs((*config.radius.inert.patterns, *map(exactly, setting.subjects)))
            return replace(config, radius=replace(config.radius, inert=inert))
        case Lever.STAGES:
            (kind,) = setting.subjects
            classifier = replace(config.classifiers[kind], stages=_other_stages(kind, config))
            return replace(config, classifiers={**config.classifiers, kind: classifier})
        case Lever.TRACE:
            return replace(config, radius=replace(config.radius, method=Method.TRACE))


def _as_written(setting: Setting, config: Config) -> tuple[tuple[str, ...], str | tuple[str, ...]]:
    """The key and the value that do in gate.yaml what `applied` does."""
    changed = applied(setting, config)
    match setting.lever:
        case Lever.INERT:
            return ("radius", "inert"), changed.radius.inert.patterns
        case Lever.STAGES:
            (kind,) = setting.subjects
            return ("classifiers", kind, "stages"), tuple(changed.classifiers[kind].stages)
        case Lever.TRACE:
            return ("radius", "method"), changed.radius.method.value


def trial(
    setting: Setting,
    planned: Sequence[Command],
    instead: Sequence[Command],
    full: Results,
    broken: Collection[str],
    seconds: float,
    ran: int,
) -> Trial:
    """What the commands `instead` leave out of those `planned`, which took `seconds` and `ran` that many tests."""
    before = [test for test in full.executed if _runs(planned, test)]
    spared = [test for test in before if not _runs(instead, test)]

    def weight(tests: Sequence[str]) -> float:
        return sum(max(full[test].seconds, _LEAST_SECONDS) for test in tests)

    saved = seconds * weight(spared) / weight(before) if spared else 0.0
    hides_a_break = not all(_runs(instead, test) for test in broken)
    return Trial(setting, min(len(spared), ran), saved, hides_a_break)


def _runs(commands: Sequence[Command], test: str) -> bool:
    file = file_of(test)
    for command in commands:
        focus = command.focus
        if command.runner and not paths.within(file, command.folder):
            continue
        is_left_out = file in focus.unaffected.files or test in focus.unaffected.tests
        if not is_left_out and (focus.files is None or file in focus.files):
            return True
    return False


def advice(commits: Sequence[Replayed], config: Config) -> list[Advice]:
    """The settings that would have saved time, best first. None of them bears on a commit that broke something."""
    bad = [commit for commit in commits if commit.suite.broken or commit.gate.verdict is Verdict.BLOCK]
    involved = {Lever.INERT: {path for commit in bad for path in commit.paths}, Lever.TRACE: set()}
    involved[Lever.STAGES] = {kind for commit in bad for kind in commit.kinds}
    hiding = {trial.setting for commit in bad for trial in commit.trials if trial.hides_a_break}

    groups: dict[Setting, list[tuple[Replayed, Trial]]] = defaultdict(list)
    for commit in commits:
        for tried in commit.trials if commit.agreement is not Agreement.NOT_COMPARED else ():
            setting = tried.setting
            if tried.seconds and setting not in hiding and involved[setting.lever].isdisjoint(setting.subjects):
                # All the inert files go into one list.
                groups[Setting(Lever.INERT) if setting.lever is Lever.INERT else setting].append((commit, tried))

    found = []
    for group, members in groups.items():
        subjects = sorted({subject for _, tried in members for subject in tried.setting.subjects})
        setting = Setting(group.lever, tuple(subjects))
        key, value = _as_written(setting, config)
        shas = tuple(commit.commit.sha for commit, _ in members)
        tests, seconds = sum(tried.tests for _, tried in members), sum(tried.seconds for _, tried in members)
        found.append(Advice(setting, key, value, shas, tests, seconds))
    return sorted(found, key=lambda entry: -entry.seconds)

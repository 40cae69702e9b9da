"""gate plan: gather the facts about a change, and let the engine choose what verifies it."""

from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gate import graph as graphs
from gate.config import load
from gate.config.schema import suggest
from gate.discovery import manifests, packages
from gate.discovery.commands import Discoverer
from gate.discovery.files import Files
from gate.engine import concerns, planner, radius, sparing
from gate.engine.classify import Classifying
from gate.engine.packages import Layout
from gate.errors import GateError
from gate.git import ci
from gate.model import paths
from gate.model.command import Command, Confidence, Package
from gate.model.config import Config
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Classification, Graph, Method, Narrowing, Plan, Radius
from gate.model.trace import Spared
from gate.workflows.history import History
from gate.workflows.session import Session


def make(session: Session, narrowing: Narrowing, everything: bool = False, method: Method | None = None) -> Plan:
    config, change = session.config, session.change
    if method:
        config = replace(config, radius=replace(config.radius, method=method))
    if narrowing.max_cost and narrowing.max_cost not in config.costs:
        raise GateError(f"--max-cost: no tier {narrowing.max_cost!r}; {suggest(narrowing.max_cost, config.costs)}")

    files = Files(change.after)
    found = packages.find(files, config.discovery, change.paths)
    discoverer = Discoverer(files, session.tools, found)
    graph, discovered = _graph(session, found, discoverer.discover((*session.loaded.files, load.NAMES[0])[0]))
    layout = Layout(found)

    history = History(session, graph, discovered if config.radius.method is Method.TRACE and not everything else ())
    if change.paths and history.recordings:
        graph = history.graph = history.extended_graph(
            lambda path: radius.is_prose(path, config) or path in config.radius.inert
        )
    reading = _Reading(session, config, found, graph)
    classification, code = reading.classify(change.paths)

    stages = planner.stages_for(classification, code, config)
    if everything:
        reach = radius.everything(graph, layout, "--all")
        stages.update(name for name in config.whole_suite if name in config.stages)
    else:
        reach = radius.find(code, classification, graph, layout, config)
    spared = _spared(history, reading, code) if code else {}
    planning = planner.Planner(
        config, layout, change.after, discovered, reach, set(change.paths), code, everything, spared
    )
    commands, left_out = planner.narrow(planning.plan(stages), narrowing, config)

    plan = Plan(
        root=str(session.repo.root),
        change=change,
        classification=classification,
        radius=sparing.narrowed(reach, [*commands, *left_out], spared, graph.tests),
        graph=graph,
        packages=found,
        commands=tuple(commands),
        left_out=tuple(left_out),
        discovered=tuple(discovered),
        diagnostics=files.diagnostics,
        rejected=tuple(discoverer.rejected),
        code=frozenset(code),
        spared=tuple(spared.values()),
        code_test_required=bool(code) or everything,
    )
    return replace(plan, findings=(*concerns.of(plan, planning), *_about_the_setup(session, everything)))


def classification(session: Session) -> Classification:
    return make(session, Narrowing(), method=Method.GRAPH).classification


def what_if(session: Session, plan: Plan, path: str) -> tuple[Classification, Radius]:
    """The classification and the graph's radius that a change to one file would have."""
    reading = _Reading(session, session.config, plan.packages, plan.graph)
    return reading.classify([path])[0], reading.reach([path])


@dataclass(frozen=True)
class _Reading:
    """Asks the engine about any set of paths."""

    session: Session
    config: Config
    packages: Sequence[Package]
    graph: Graph

    def classify(self, changed: Collection[str]) -> tuple[Classification, set[str]]:
        """Their classification, and those of them that are code."""
        config, graph, change = self.config, self.graph, self.session.change
        own = {name for package in self.packages for name in package.names}

        def keys_differ(path: str, keys: tuple[str, ...]) -> bool:
            return path not in change.paths or manifests.keys_differ(change, path, keys, own)

        classification = Classifying(config, Layout(self.packages), graph, keys_differ).classify(changed)
        docs = {path for path, claim in classification.owners.items() if not config.classifiers[claim.kind].code}
        return classification, {
            path for path in changed if path not in docs and not radius.is_inert(path, graph, config)
        }

    def reach(self, changed: Collection[str]) -> Radius:
        classification, code = self.classify(changed)
        return radius.find(code, classification, self.graph, Layout(self.packages), self.config)

    def is_data(self, path: str) -> bool:
        """Whether a file can matter only to the tests that read it."""
        config = self.config
        governs = path in self.graph.settings or any(
            path in one.paths for one in config.classifiers.values() if one.dependencies
        )
        built = any(path in one.sources for one in config.baseline.built.values())
        return not (governs or built or path in self.graph.modules or path in self.graph.tests)


def _spared(history: History, reading: _Reading, code: set[str]) -> dict[Command, Spared]:
    @cache
    def by_graph(changed: frozenset[str]) -> Container[str]:
        if not reading.classify(changed)[1]:
            return frozenset()
        return sparing.AllBut(reading.graph.tests.difference(reading.reach(changed).tests))

    forced = radius.forced(code, reading.graph, reading.config) if history.recordings else set()
    found = {
        command: history.spared(command, lambda changed: by_graph(frozenset(changed)), reading.is_data, forced)
        for command in history.recordings
    }
    return {command: spared for command, spared in found.items() if spared}


def _graph(session: Session, found: Sequence[Package], commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    repo = session.repo
    project = graphs.Project(repo.root, session.change, found, session.config, repo.env, session.state.cache)
    graph, commands = graphs.build(project, commands)
    return graph, [command for command in commands if not _configured_above(command, commands)]


def _configured_above(command: Command, commands: Sequence[Command]) -> bool:
    """Whether a guess at a package's tests is only part of a suite that is configured further up."""
    guess = command.confidence is Confidence.LOW and command.source.endswith(".py")
    return guess and any(
        other.runner == command.runner
        and other.confidence is Confidence.HIGH
        and other.folder in paths.ancestors(command.folder)
        and command.collects <= other.collects
        for other in commands
    )


def _about_the_setup(session: Session, everything: bool) -> Iterator[Finding]:
    change = session.change
    for path in sorted({*load.NAMES, *session.loaded.files}.intersection(change.paths)):
        whose = "The base's version was used." if session.options.base_policy else "CI should run with --policy base."
        yield Finding(
            Source.POLICY, Cell.CONFIG_CHANGED, path, f"The change edits gate's own rules. {whose}", path=path
        )
    if (
        not (change.files or everything)
        and change.base.sha == change.commit
        and ci.in_ci(session.config.ci, session.repo.env)
    ):
        yield Finding(
            Source.PLAN,
            Cell.NOT_COMPARED,
            "the base",
            f"The base ({change.base.why}) is the head itself, so nothing was compared.",
            remedy="Name the base with --base REF, or run the whole suite with --all.",
        )

"""Puts the files that a pytest command collects into the graph, with what pytest loads for each."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from gate.languages.common.links import Project
from gate.languages.python.graph.builder import Builder
from gate.languages.python.graph.facts import Trait
from gate.languages.python.pytest import settings
from gate.languages.python.pytest.settings import Suite
from gate.ledger.cache import digest
from gate.model import paths
from gate.model.command import Command


@dataclass(frozen=True)
class PytestCollector:
    suite: Suite

    @property
    def pythonpath(self) -> tuple[str, ...]:
        return self.suite.pythonpath

    @property
    def config(self) -> str | None:
        return self.suite.config

    @property
    def operands(self) -> tuple[int, ...]:
        return self.suite.operands

    def collect(self, builder: Builder) -> frozenset[str]:
        suite = self.suite
        conftests = [path for path in builder.named["conftest.py"] if path in builder.facts]
        ignored = [
            paths.join(paths.parent(path), entry) for path in conftests for entry in builder.facts[path][-1].ignores
        ]
        session = f"\0session of {digest(suite)}"  # stands for what pytest loads for every test
        found = set()
        for folder, names in builder.listing.items():
            is_visited = suite.visits(folder)
            if not (is_visited or any(paths.parent(root) == folder for root in suite.roots)):
                continue
            conftests_above = [path for path in conftests if paths.within(folder, paths.parent(path))]
            has_own_collector = any(builder.has(path, Trait.COLLECTS_OTHER_FILES) for path in conftests_above)
            builder.link(session, (path for path in conftests_above if builder.has(path, Trait.HAS_SESSION_HOOKS)))
            for name in names:
                path = f"{folder}/{name}" if folder else name
                is_seen = path in suite.roots or (is_visited and not suite.ignores(path) and not _is_in(path, ignored))
                if is_seen and self._admit(path, builder, has_own_collector):
                    found.add(path)
                    builder.link(path, [session, *conftests_above])
        for plugin in (*suite.modules, *builder.entry_point_modules("pytest11")):
            builder.link(session, builder.modules.resolve(plugin, ""))
        _link_namesakes(builder)
        return frozenset(found)

    def _admit(self, path: str, builder: Builder, has_own_collector: bool) -> bool:
        """Adds the file to the graph's tests, if pytest or the project's `pytest_collect_file` may make tests of it."""
        is_module = path in builder.facts
        if self.suite.names_a_test(path):
            if not is_module:
                builder.texts.add(path)
        elif path.endswith(".py") and self.suite.doctest_modules and builder.has(path, Trait.HAS_DOCTESTS):
            builder.doctests.add(path)
        elif has_own_collector and not is_module:
            builder.collectable.add(path)
            builder.depend_on_prefix(path, "")
        else:
            return False
        builder.tests.add(path)
        return True


def read(command: Command, project: Project) -> PytestCollector:
    return PytestCollector(settings.read(command, project.change.after, project.env))


def _is_in(path: str, patterns: list[str]) -> bool:
    return any(paths.within(path, pattern) or fnmatchcase(path, pattern) for pattern in patterns)


def _link_namesakes(builder: Builder) -> None:
    """Outside packages, pytest cannot import two test files of one name, so a new one may break an old one."""
    change = builder.project.change
    for path in change.paths:
        if path in builder.tests and path not in change.before:
            for namesake in builder.tests.intersection(builder.named[paths.name(path)]):
                builder.link(namesake, [path])

"""Working out what kind of change a diff is, from the classifiers in the rules."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from gate.engine.packages import Layout
from gate.engine.radius import closure, reaches_a_test
from gate.model import paths
from gate.model.config import Classifier, Config
from gate.model.globs import Globs
from gate.model.plan import Claim, Classification, Graph

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@dataclass(frozen=True)
class Classifying:
    config: Config
    layout: Layout
    graph: Graph
    keys_differ: Callable[[str, tuple[str, ...]], bool]
    dependency_files: Mapping[str, str] = field(default_factory=dict)  # each with the manifest that reads it

    def classify(self, changed: Iterable[str]) -> Classification:
        classifiers = self.config.classifiers
        owners = {path: claim for path in changed if (claim := self._owner(path))}
        marks = {path: found for path in changed if (found := self._marks(path, owners.get(path)))}
        present = {claim.kind for claim in owners.values()}
        kinds = {kind for kind in present if _applies_among(kind, classifiers[kind], present)}
        kinds.update(claim.kind for claims in marks.values() for claim in claims)
        for kind, classifier in classifiers.items():
            narrower = classifier.spreads
            if narrower and self._is_spread([path for path, claim in owners.items() if claim.kind == narrower]):
                kinds.discard(narrower)
                kinds.add(kind)
        return Classification(tuple(sorted(kinds, key=lambda kind: (classifiers[kind].rank, kind))), owners, marks)

    def _owner(self, path: str) -> Claim | None:
        """A file's own kind: that of the first classifier, by `claim`, that matches it."""
        classifiers = self.config.classifiers
        in_order = sorted((entry.claim, kind) for kind, entry in classifiers.items() if entry.claim is not None)
        for _, kind in in_order:
            classifier = classifiers[kind]
            if classifier.dependencies and path in self.dependency_files:
                return Claim(kind, f"{self.dependency_files[path]} takes dependencies from it")
            why = self._match(classifier, path)
            if why is None or (not classifier.code and self._is_behaviour(path)):
                continue
            keys = classifier.keys.get(paths.name(path))
            if keys is None or self.keys_differ(path, keys):
                return Claim(kind, why)
            if classifier.otherwise and classifier.otherwise in classifiers:
                return Claim(classifier.otherwise, f"none of the {kind} keys changed")
        fallbacks = (kind for kind, classifier in classifiers.items() if classifier.fallback)
        return next((Claim(kind, "nothing else claims it") for kind in fallbacks), None)

    def _marks(self, path: str, owner: Claim | None) -> tuple[Claim, ...]:
        """The kinds that a file of code has besides its own."""
        if owner and not self.config.classifiers[owner.kind].code:
            return ()
        marks = []
        for kind, classifier in self.config.classifiers.items():
            if classifier.claim is None and (why := self._match(classifier, path)):
                marks.append(Claim(kind, why))
        return tuple(marks)

    def _match(self, classifier: Classifier, path: str) -> str | None:
        pattern = classifier.paths.deciding(path)
        if pattern is None and not _excepted(classifier, path):
            pattern = classifier.paths.deciding(paths.relative(path, self.layout.of(path)))
        if pattern:
            return f"it matches {pattern}"
        wanted = {word.lower() for word in classifier.words}
        if word := next((word for word in _WORD.findall(path) if word.lower() in wanted), None):
            return f"its path has the word {word}"
        graph = self.graph
        if classifier.tests and path in graph.tests and path not in graph.doctests:
            return "it is collected as a test"
        return None

    def _is_behaviour(self, path: str) -> bool:
        """Whether a file that looks like docs is in fact used by the code."""
        return (
            any(folder in self.graph.importable for folder in paths.ancestors(path) if folder)
            or any(path in edge.paths for edge in self.config.radius.edges.values())
            or any(path in probe.paths for probe in self.config.probes.values())
            or reaches_a_test(self.graph, path)
        )

    def _is_spread(self, files: list[str]) -> bool:
        """Whether the files lie in several folders, or have dependents in another package."""
        if len({paths.parent(path) for path in files}) != 1:
            return bool(files)
        if len(self.layout.folders) == 1:
            return False
        users = {self.layout.of(path) for path in closure(self.graph, files)}
        return len(self.layout.with_dependents(users)) > 1


def _applies_among(kind: str, classifier: Classifier, present: set[str]) -> bool:
    """A kind such as docs-only describes a diff only if it has no other kinds than those of `only_with`."""
    return classifier.only_with is None or present <= {kind, *classifier.only_with}


def _excepted(classifier: Classifier, path: str) -> bool:
    """A negative pattern that matches from the root also holds inside the file's package."""
    return path in Globs(tuple(pattern[1:] for pattern in classifier.paths.patterns if pattern.startswith("!")))

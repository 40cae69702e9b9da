"""Where the code of a recorded run mentions each name, module and attribute.

Resolving every reference of a project would take longer than most checks. Each question therefore starts from the words
that an answer must contain, and resolves only the references that have one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from gate.languages.python.names.mentions import IMPORTED, OWN_MODULE, QUOTED, Code
from gate.languages.python.names.outline import Statement, Use, words_of
from gate.languages.python.names.program import Definition, Name, Program, Resolution, is_among, is_library, stem_of
from gate.model import paths
from gate.model.radius_settings import PythonNames


class Site(NamedTuple):
    """A statement that runs at import, or a branch of a function."""

    path: str
    code: Code


class Index:
    def __init__(self, program: Program, loaded: Collection[str], rules: PythonNames) -> None:
        self._program = program
        self._rules = rules
        self._outlines = program.outlines(loaded)
        self._answers: dict[object, list[Site]] = {}

    def mentions(self, name: Name, *uses: Use) -> list[Site]:
        """Code that knows the name only by an alias is left out. It is found from the import that makes the alias."""
        return self._find((name, uses), [name.name], uses, lambda _, found: name in found.names)

    def attribute(self, name: str, uses: Collection[Use] = (Use.ATTRIBUTE, Use.METHOD)) -> list[Site]:
        if (name, uses) not in self._answers:
            self._answers[name, uses] = [site for site, use, _ in self._with_word(name) if use in uses]
        return self._answers[name, uses]

    def holding(self, module: str) -> list[Site]:
        """Where a module itself is passed around."""
        words = [OWN_MODULE, *self._spellings(paths.name(stem_of(module)))]
        return self._find(("holding", module), words, [Use.VALUE], lambda _, found: module in found.modules)

    def importers(self, module: str) -> set[str]:
        """The files that import it, as they load or later."""
        # A relative import does not name the package that it starts from.
        words = [paths.name(stem_of(module)), *([IMPORTED] if paths.name(module) == "__init__.py" else [])]
        sites = self._find(("importers", module), words, [Use.IMPORT], lambda _, found: module in found.modules_passed)
        return {site.path for site in sites}

    def star_importers(self, module: str) -> Iterator[str]:
        return (path for path, reference in self._stars if module in self._program.resolve(path, reference).modules)

    @cached_property
    def _stars(self) -> list[tuple[str, str]]:
        return [(path, star) for path, outline in self._outlines.items() for star in outline.imports.get("*", ())]

    def using(self, *lists: Collection[str]) -> set[Site]:
        """The sites that use any of these outside names. One that starts with a dot is an attribute."""
        return {site for listed in lists for site in self._using(listed)}

    def _using(self, listed: Collection[str]) -> list[Site]:
        def is_listed(reference: str, found: Resolution) -> bool:
            return not reference.startswith(QUOTED) and any(is_among(name, listed) for name in found.outside)

        names = (name.rpartition(".")[2] for name in listed if not name.startswith("."))
        words = (word for name in names for word in self._spellings(name))
        by_attribute = (self.attribute(name[1:], (Use.ATTRIBUTE,)) for name in listed if name.startswith("."))
        return [
            *self._find(listed, words, [Use.VALUE, Use.CALL], is_listed),
            *(site for found in by_attribute for site in found),
        ]

    def using_a_library(self, *uses: Use) -> list[Site]:
        def leads_to_one(reference: str, found: Resolution) -> bool:
            return not reference.startswith(QUOTED) and any(is_library(name, self._rules) for name in found.outside)

        return self._find(("library", uses), self._words_of_libraries(), uses, leads_to_one)

    @cached_property
    def subclasses(self) -> dict[Statement, list[Definition]]:
        found = defaultdict(list)
        for path, outline in self._outlines.items():
            for statement in outline.statements:
                for reference in statement.bases:
                    for _, base in self._program.resolve(path, reference).definitions:
                        found[base].append(Definition(path, statement))
        return found

    def _find(
        self, question: object, words: Iterable[str], uses: Collection[Use], test: Callable[[str, Resolution], bool]
    ) -> list[Site]:
        if question not in self._answers:
            self._answers[question] = [
                site
                for word in sorted(set(words))
                for site, use, reference in self._with_word(word)
                if use in uses and test(reference, self._program.resolve(site.path, reference))
            ]
        return self._answers[question]

    def _with_word(self, word: str) -> Iterator[tuple[Site, Use, str]]:
        for path, outline in self._outlines.items():
            if word in outline.by_word:
                yield from ((Site(path, code), use, reference) for code, use, reference in outline.by_word[word])

    def _spellings(self, word: str) -> set[str]:
        """The word, and the names that imports give to it or to anything inside it."""
        found = [word]
        for known in found:
            found += self._aliases.get(known, set()).difference(found)
        return set(found)

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for outline in self._outlines.values():
            for name, references in outline.imports.items():
                for reference in references:
                    words = words_of(reference)
                    is_own = reference.startswith(IMPORTED + ".") or self._program.is_own_name(words[0])
                    for word in words[-1:] if is_own else words:
                        # Any name of a file may come from a module that it imports `*` from.
                        found[word].update([name] if name != "*" else [] if is_own else outline.by_word)
        return found

    def _words_of_libraries(self) -> Iterator[str]:
        imported = (
            reference for outline in self._outlines.values() for _, _, reference in outline.by_word.get(IMPORTED, ())
        )
        for name in {words_of(reference)[0] for reference in imported if not reference.startswith(IMPORTED + ".")}:
            if is_library(name, self._rules) and not self._program.is_own_name(name):
                yield from self._spellings(name)

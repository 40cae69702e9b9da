"""Where the code of a recorded run mentions each name, module and attribute."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from gate.languages.python.names.mentions import QUOTED, Code
from gate.languages.python.names.outline import Statement
from gate.languages.python.names.program import Definition, Name, Program, Resolution, is_among, is_standard
from gate.model.config import PythonNames


class Site(NamedTuple):
    """A statement that runs at import, or a branch of a function."""

    path: str
    code: Code


class Index:
    def __init__(self, program: Program, loaded: Iterable[str], rules: PythonNames) -> None:
        self._program = program
        self._rules = rules
        self.values: dict[Name, list[Site]] = defaultdict(list)
        self.calls: dict[Name, list[Site]] = defaultdict(list)
        self.imports: dict[Name, list[Site]] = defaultdict(list)
        self.annotations: dict[Name, list[Site]] = defaultdict(list)
        self.attributes: dict[str, list[Site]] = defaultdict(list)  # read other than to be called
        self.methods: dict[str, list[Site]] = defaultdict(list)
        self.module_values: dict[str, list[Site]] = defaultdict(list)  # where a module itself is passed around
        self.importers: dict[str, set[str]] = defaultdict(set)  # of each module, at import or later
        self.subclasses: dict[Statement, list[Definition]] = defaultdict(list)
        self.library_calls: set[Site] = set()  # those that hand something to a third party, or may
        self.library_users: set[Site] = set()
        self._outside: dict[str, list[Site]] = defaultdict(list)
        self._listed: dict[Collection[str], set[Site]] = {}
        for path in loaded:
            outline = program.outline(path)
            for code in (*outline.statements, *outline.branches):
                self._add(Site(path, code))
            for statement in outline.statements:
                self._add_definition(path, statement)

    def using(self, listed: Collection[str]) -> set[Site]:
        """The sites that use any of these outside names. One that starts with a dot is an attribute."""
        if listed not in self._listed:
            found = {site for name, sites in self._outside.items() if is_among(name, listed) for site in sites}
            found.update(site for name in listed if name.startswith(".") for site in self.attributes.get(name[1:], ()))
            self._listed[listed] = found
        return self._listed[listed]

    @property
    def subclass_listers(self) -> list[Site]:
        return self.mentioning("__subclasses__")

    def mentioning(self, attribute: str) -> list[Site]:
        return [*self.attributes.get(attribute, ()), *self.methods.get(attribute, ())]

    def is_library(self, dotted_name: str) -> bool:
        return not is_standard(dotted_name) and not is_among(dotted_name, self._rules.harmless_libraries)

    def _add(self, site: Site) -> None:
        path, code = site
        for reference in code.values:
            found = self._mention(site, reference, self.values)
            for module in found.modules:
                self.module_values[module].append(site)
            if not reference.startswith(
                QUOTED
            ):  # Most dotted strings that are not the project's name no module at all.
                self._note_outside(site, found)
        for reference in code.calls:
            if self._note_outside(site, self._mention(site, reference, self.calls)):
                self.library_calls.add(site)
        for reference in code.imports:
            for module in self._mention(site, reference, self.imports).modules_passed:
                self.importers[module].add(path)
        for reference in code.annotations:
            self._mention(site, reference, self.annotations)
        for attribute in code.attributes:
            self.attributes[attribute].append(site)
        for attribute in code.methods:
            self.methods[attribute].append(site)

    def _add_definition(self, path: str, statement: Statement) -> None:
        site = Site(path, statement)
        for reference in (*statement.decorators, *statement.bases, *statement.metaclasses):
            if any(map(self.is_library, self._mention(site, reference, self.values).outside)):
                self.library_users.add(site)
        for reference in statement.bases:
            for _, base in self._program.resolve(path, reference).definitions:
                self.subclasses[base].append(Definition(path, statement))

    def _mention(self, site: Site, reference: str, table: dict[Name, list[Site]]) -> Resolution:
        found = self._program.resolve(site.path, reference)
        for name in found.names:
            table[name].append(site)
        return found

    def _note_outside(self, site: Site, found: Resolution) -> bool:
        """Gives whether the reference may lead into a library."""
        for name in found.outside:
            self._outside[name].append(site)
        if uses_a_library := any(map(self.is_library, found.outside)):
            self.library_users.add(site)
        return uses_a_library

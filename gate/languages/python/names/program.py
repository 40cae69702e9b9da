"""The Python files of one tree, and where the references in them lead."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.languages.python.names.mentions import IMPORTED, OWN_MODULE, QUOTED
from gate.languages.python.names.outline import Outline, Statement
from gate.languages.python.names.statements import Kind
from gate.model import paths
from gate.model.radius_settings import PythonNames


class Name(NamedTuple):
    """A global name of a module, whether or not it is bound."""

    path: str
    name: str


class Definition(NamedTuple):
    path: str
    statement: Statement


@dataclass
class Resolution:
    """Everything that a reference may mean. It may be several things, since a name can be bound more than once."""

    names: set[Name] = field(default_factory=set)  # all that are looked up on the way
    modules_passed: set[str] = field(default_factory=set)
    # It ends at a module, at or inside something that the project defines, or outside the project.
    modules: set[str] = field(default_factory=set)
    definitions: list[Definition] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)  # those that it goes on to take from a definition
    outside: set[str] = field(default_factory=set)  # dotted names, such as `builtins.len`

    def defined_names(self) -> list[Name]:
        return [Name(path, name) for path, statement in self.definitions for name in statement.names]


def is_among(dotted_name: str, prefixes: Collection[str]) -> bool:
    """Whether the name, or a module or class that it is in, is listed."""
    while dotted_name and dotted_name not in prefixes:
        dotted_name = dotted_name.rpartition(".")[0]
    return bool(dotted_name)


def is_standard(dotted_name: str) -> bool:
    return dotted_name.partition(".")[0] in sys.stdlib_module_names


def is_library(dotted_name: str, rules: PythonNames) -> bool:
    """Whether it belongs to a third party whose code may do anything with what it is given."""
    return not is_standard(dotted_name) and not is_among(dotted_name, rules.harmless_libraries)


def stem_of(path: str) -> str:
    """A module's path without its suffix, or a package's folder."""
    return paths.parent(path) if paths.name(path) == "__init__.py" else path.removesuffix(".py")


class Program:
    """sys.path is not known, so a top-level name may be any module or folder that has it."""

    def __init__(self, files: Collection[str], read: Callable[[Collection[str]], Mapping[str, Outline]]) -> None:
        self._read = read
        self._outlines: dict[str, Outline] = {}
        self._file_by_stem = {stem_of(path): path for path in files if path.endswith(".py")}
        self._stems = {place for stem in self._file_by_stem for place in paths.upwards(stem)}
        self._stems_by_name: dict[str, list[str]] = defaultdict(list)
        for stem in self._stems:
            self._stems_by_name[paths.name(stem)].append(stem)
        self._resolved: dict[tuple[str, str], Resolution] = {}
        self._loads: dict[str, set[str]] = {}
        self._binders: dict[str, dict[str, list[Statement]]] = {}

    @property
    def files_read(self) -> Collection[str]:
        return self._outlines.keys()

    def outline(self, path: str) -> Outline:
        return self._outlines.get(path) or self.outlines([path])[path]

    def outlines(self, files: Collection[str]) -> dict[str, Outline]:
        """Reading many files together is much quicker than reading each."""
        self._outlines |= self._read([path for path in files if path not in self._outlines])
        return {path: self._outlines[path] for path in files}

    def is_own_name(self, name: str) -> bool:
        """Whether a top-level name can only be a module or a package of the project."""
        stems = (stem for stem in self._homes(name) if not self._is_package(paths.parent(stem)))
        return not is_standard(name) and any(stem in self._file_by_stem for stem in stems)

    def packages_of(self, path: str) -> list[str]:
        """The `__init__.py` files above a module, nearest first."""
        return [self._file_by_stem[folder] for folder in paths.ancestors(stem_of(path)) if self._is_package(folder)]

    def binders(self, path: str, name: str) -> list[Statement]:
        """The statements that bind a global name."""
        if path not in self._binders:
            by_name = self._binders[path] = {}
            for statement in self.outline(path).statements:
                for bound in statement.names if statement.owner is None else ():
                    by_name.setdefault(bound, []).append(statement)
        return self._binders[path].get(name, [])

    def members(self, path: str, header: Statement) -> list[Statement]:
        found = self.outline(path).statements
        index = found.index(header)
        return [statement for statement in found if statement.owner == index]

    def header_of(self, path: str, statement: Statement) -> Statement:
        """The class of a member. Any other statement is its own."""
        return statement if statement.owner is None else self.outline(path).statements[statement.owner]

    def loads(self, path: str) -> set[str]:
        """The project's files that a module imports as it loads, and the modules outside it by their dotted names."""
        if path not in self._loads:
            found = self._loads[path] = set()
            for statement in self.outline(path).statements:
                for reference in statement.imported_modules if statement.kind != Kind.MAIN else ():
                    found |= self.resolve(path, reference).modules_passed or {reference.removeprefix(IMPORTED)}
                for reference in statement.imports if statement.kind != Kind.MAIN else ():
                    found |= self.resolve(path, reference).modules
        return self._loads[path]

    def resolve(self, path: str, reference: str) -> Resolution:
        is_absolute = reference[:1] in (IMPORTED, QUOTED) and reference[1:2] != "."
        key = ("" if is_absolute else path, reference)
        if key not in self._resolved:
            found = self._resolved[key] = Resolution()
            if reference == OWN_MODULE:
                found.modules.add(path)
            elif reference[0] == QUOTED and "." not in reference:  # The name of a package is too common a word.
                stems = (stem for stem in self._homes(reference[1:]) if not self._is_package(paths.parent(stem)))
                files = map(self._file_by_stem.get, stems)
                found.modules.update(file for file in files if file and paths.name(file) != "__init__.py")
            elif reference[0] in (IMPORTED, QUOTED):
                self._from_import(path, IMPORTED + reference[1:], [], found, frozenset())
            elif not self._look_up(path, reference.split("."), found, frozenset()):
                found.outside.add(f"builtins.{reference}")
        return self._resolved[key]

    def _from_import(
        self, path: str, reference: str, rest: list[str], found: Resolution, seen: frozenset[Name]
    ) -> bool:
        dotted = reference.lstrip(IMPORTED + ".")
        parts = [*filter(None, dotted.split(".")), *rest]
        if dots := len(reference) - len(dotted) - len(IMPORTED):
            folder = path
            for _ in range(dots):
                folder = paths.parent(folder)
            return self._inside(folder, parts, found, seen)
        homes = list(self._homes(parts[0]))
        is_found = [self._inside(stem, parts[1:], found, seen) for stem in homes]
        is_own = any(
            was_found and not self._is_package(paths.parent(stem))
            for stem, was_found in zip(homes, is_found, strict=True)
        )
        if is_standard(parts[0]) or not is_own:
            found.outside.add(".".join(parts))
        return any(is_found)

    def _homes(self, name: str) -> Iterator[str]:
        for stem in self._stems_by_name.get(name, ()):
            if not (is_standard(name) and self._is_package(paths.parent(stem))):
                yield stem

    def _is_package(self, folder: str) -> bool:
        return paths.name(self._file_by_stem.get(folder, "")) == "__init__.py"

    def _inside(self, stem: str, parts: list[str], found: Resolution, seen: frozenset[Name]) -> bool:
        """Follows `parts` from a module or a folder. Gives whether that led to any file of the project."""
        file = self._file_by_stem.get(stem)
        if file:
            found.modules_passed.add(file)
            if parts:
                self._look_up(file, parts, found, seen)
            else:
                found.modules.add(file)
        has_a_submodule = bool(parts) and (inner := paths.join(stem, parts[0])) in self._stems
        return (has_a_submodule and self._inside(inner, parts[1:], found, seen)) or bool(file)

    def _look_up(self, path: str, parts: list[str], found: Resolution, seen: frozenset[Name]) -> bool:
        """Gives whether the module binds the first of `parts`."""
        name = Name(path, parts[0])
        if name in seen:
            return False
        seen |= {name}
        found.names.add(name)
        imports, binders = self.outline(path).imports, self.binders(*name)
        if definitions := [Definition(path, statement) for statement in binders if statement.kind != Kind.IMPORT]:
            found.definitions += definitions
            found.attributes.update(parts[1:])
        for reference in imports.get(parts[0], ()):
            self._from_import(path, reference, parts[1:], found, seen)
        for reference in imports.get("*", ()):
            self._from_import(path, reference, parts, found, seen)
        return bool(binders)

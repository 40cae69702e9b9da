"""How two versions of a Python file differ: in which statements that run at import, and in which branches."""

import ast
import io
import tokenize
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from gate.languages.python import syntax
from gate.languages.python.graph.facts import compiler_warnings, parse
from gate.languages.python.names import branches, statements
from gate.languages.python.names.statements import Kind, Part


@dataclass
class ModuleEdit:
    """A statement is given by its index in its version's outline. An edit of comments and layout alone is empty."""

    problem: str = ""  # why nothing more can be said, as the end of a sentence about the file
    branches: list[int] = field(default_factory=list)  # keys in the old version's trace
    removed: list[int] = field(default_factory=list)  # A statement that differs is both removed and added.
    added: list[int] = field(default_factory=list)
    docstrings: list[int] = field(default_factory=list)  # old statements that differ only in these
    annotations: list[int] = field(default_factory=list)
    reordered: list[int] = field(default_factory=list)  # old statements that now run before or after another
    edited_functions: list[int] = field(default_factory=list)  # the old lines of those that have changed branches
    moved_functions: list[int] = field(default_factory=list)  # the old lines of those that are now on other lines

    @property
    def changes_names(self) -> bool:
        return bool(self.removed or self.added or self.docstrings or self.annotations or self.reordered)

    def __bool__(self) -> bool:
        return bool(self.problem or self.branches or self.changes_names)


def compare(old: bytes, new: bytes, version: tuple[int, int] | None = None) -> ModuleEdit:
    """`version` is that of the Python which must load the file."""
    try:
        before, after = _Version(old), _Version(new)
        if not _loads_as_well(old, new, version):
            return ModuleEdit("may no longer compile as it did")
        return _compare(before, after)
    except (SyntaxError, ValueError, RecursionError):
        return ModuleEdit("does not compile")


class _Version:
    def __init__(self, source: bytes) -> None:
        tree = parse(source)
        self.parts = statements.split(tree)
        self.postpones_annotations = statements.postpones_annotations(tree)
        self._lines = source.splitlines()

    def text(self, node: ast.stmt) -> list[bytes]:
        return self._lines[node.lineno - 1 : node.end_lineno]

    @cached_property
    def fingerprints(self) -> list[object]:
        """Each is the same for two statements that differ at most in docstring, annotations and function bodies."""
        classes = [
            (index, part.node.name) for index, part in enumerate(self.parts) if isinstance(part.node, ast.ClassDef)
        ]
        owners = {
            index: (name, [other for _, other in classes[:n]].count(name)) for n, (index, name) in enumerate(classes)
        }
        return [(None if part.owner is None else owners[part.owner], self._fingerprint(part)) for part in self.parts]

    def _fingerprint(self, part: Part) -> object:
        node = part.node
        if isinstance(node, syntax.Function):
            arguments = node.args
            groups = (
                arguments.posonlyargs,
                arguments.args,
                [arguments.vararg],
                arguments.kwonlyargs,
                [arguments.kwarg],
            )
            names = tuple(tuple(parameter and parameter.arg for parameter in group) for group in groups)
            values = _dumps([*node.decorator_list, None, *arguments.defaults, None, *arguments.kw_defaults])
            is_generator = b"yield" in b"".join(self.text(node)) and branches.is_generator(node)
            return type(node), node.name, names, values, is_generator
        if part.kind is Kind.CLASS:
            return statements.header_text(node)
        if isinstance(node, ast.AnnAssign):
            return _dumps([node.target, node.value])
        if isinstance(node, ast.Assign):
            return _dumps([*node.targets, node.value])
        return branches.shape(node)

    def annotations(self, part: Part) -> object:
        node = part.node
        found = (
            statements.annotations(node) if isinstance(node, syntax.Function) else [getattr(node, "annotation", None)]
        )
        found = [*found, *getattr(node, "type_params", ())]
        if part.kind is Kind.OTHER and not any(found):
            found = [child.annotation for child in ast.walk(node) if isinstance(child, ast.arg | ast.AnnAssign)]
        return (_dumps(found), self.postpones_annotations) if any(found) else None

    @cached_property
    def movable(self) -> set[int]:
        """The imports and plain functions that mean the same wherever they stand, as nothing else binds the name."""
        names = [[(part.owner, name) for name in statements.scope_of([part.node]).bound] for part in self.parts]
        counts = Counter(name for bound in names for name in bound)
        return {
            index
            for index, part in enumerate(self.parts)
            if _only_binds(part) and all(counts[name] == 1 and name[1] != "*" for name in names[index])
        }


def _only_binds(part: Part) -> bool:
    if isinstance(part.node, syntax.Function):
        has_constant_defaults = all(isinstance(default, ast.Constant) for default in statements.defaults(part.node))
        return has_constant_defaults and not part.node.decorator_list
    return part.kind is Kind.IMPORT


def _dumps(nodes: list[ast.expr | None]) -> tuple[str | None, ...]:
    return tuple(ast.dump(node) if node else None for node in nodes)


def _compare(before: _Version, after: _Version) -> ModuleEdit:
    edit = ModuleEdit()
    pairs = dict(_pairs(before, after))
    edit.removed = [index for index in range(len(before.parts)) if index not in pairs]
    edit.added = sorted(set(range(len(after.parts))).difference(pairs.values()))
    edit.reordered = _out_of_order(pairs)
    for index, new_index in sorted(pairs.items()):
        old, new = before.parts[index], after.parts[new_index]
        if before.annotations(old) != after.annotations(new):
            edit.annotations.append(index)
        if _docstring(old) != _docstring(new):
            edit.docstrings.append(index)
        if old.kind is Kind.CLASS:
            continue
        for function, successor in zip(
            statements.functions_in(old.node), statements.functions_in(new.node), strict=True
        ):
            if (function.lineno, function.end_lineno) != (successor.lineno, successor.end_lineno):
                edit.moved_functions.append(function.lineno)
            if before.postpones_annotations != after.postpones_annotations and _defines_anything(function):
                edit.branches.append(function.lineno)
            if before.text(function) != after.text(successor) and (keys := list(branches.changed(function, successor))):
                edit.edited_functions.append(function.lineno)
                edit.branches += keys
    return edit


def _pairs(before: _Version, after: _Version) -> Iterator[tuple[int, int]]:
    """The indexes of the statements that are in both versions."""
    old, new = before.fingerprints, after.fingerprints
    if old == new:
        yield from zip(range(len(old)), range(len(new)), strict=True)
        return
    new_places = {new[index]: index for index in after.movable}
    moved = {index: new_places[old[index]] for index in before.movable if old[index] in new_places}
    yield from moved.items()
    old_rest = [index for index in range(len(old)) if index not in moved]
    new_rest = sorted(set(range(len(new))).difference(moved.values()))
    matcher = SequenceMatcher(None, [old[index] for index in old_rest], [new[index] for index in new_rest], False)
    for old_start, new_start, size in matcher.get_matching_blocks():
        yield from zip(old_rest[old_start : old_start + size], new_rest[new_start : new_start + size], strict=True)


def _out_of_order(pairs: dict[int, int]) -> list[int]:
    old = sorted(pairs)
    new = [pairs[index] for index in old]
    latest_so_far, earliest_from_here = accumulate(new, max), reversed(list(accumulate(reversed(new), min)))
    return [
        index
        for index, latest, earliest in zip(old, latest_so_far, earliest_from_here, strict=True)
        if latest != earliest
    ]


def _defines_anything(function: syntax.Function) -> bool:
    return any(isinstance(node, syntax.Definition) for node in statements.in_scope(function.body))


def _docstring(part: Part) -> str | None:
    return ast.get_docstring(part.node, clean=False) if isinstance(part.node, syntax.Definition) else None


def _loads_as_well(old: bytes, new: bytes, version: tuple[int, int] | None) -> bool:
    """A body that never runs can still stop its module from compiling, or make it warn."""
    if version:
        parse(new, version)
    new_warnings = compiler_warnings(new)
    if old and new and _encoding(old) != _encoding(new):
        return False
    return not new_warnings or new_warnings <= compiler_warnings(old)


def _encoding(source: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(source).readline)[0]

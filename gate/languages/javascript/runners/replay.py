"""Adapts the base's test files to the head's code, so that a removed name or module fails only the tests that use it.

Without this, one import that no longer resolves would keep the whole file from loading.
"""

import json
import re
from collections.abc import Collection

from gate.languages.common import rewriting, syntax
from gate.languages.common.rewriting import Replacement
from gate.languages.common.syntax import Node, field, text
from gate.languages.javascript.graph.modules import SUFFIXES
from gate.languages.javascript.syntax import (
    DECLARING_FUNCTIONS,
    FUNCTION_EXPRESSIONS,
    GROUP_FUNCTIONS,
    arguments,
    parse,
    string_value,
)
from gate.model import paths
from gate.model.change import Change

_FUNCTIONS = (*FUNCTION_EXPRESSIONS, "function_declaration", "method_definition")
_TAKES_A_MODULE = re.compile(r"require|import|(jest|vi)\.\w+")


class Adapter:
    def __init__(self, change: Change, test_code: Collection[str], removed_names: Collection[str]) -> None:
        # It grows by the names that adapted files no longer define.
        self.removed_names = set(removed_names)
        # The new path of each module that is gone from its old one, or None if it was deleted.
        self._new_paths = {
            _module_of(path): change.renames.get(path)
            for path in change.paths
            if path not in change.after and path not in test_code
        }

    def adapt(self, path: str, source: bytes) -> bytes:
        source = syntax.utf8(source)
        root, folder = parse(path, source).root, paths.parent(path)
        replacements: list[Replacement] = []
        undefined: set[str] = set()

        def remove(statement: Node) -> None:
            replacements.append(Replacement.of(statement, ";"))
            undefined.update(_names_bound_by(statement))

        # Imports follow a module that moved. Imports of a deleted module or of a removed name are taken out.
        for node in syntax.walk(root):
            name = _relative_import(node)
            if name and (module := _module_of(paths.join(folder, name))) in self._new_paths:
                if new_path := self._new_paths[module]:
                    replacements.append(Replacement.of(node, _import_string(new_path, folder, like=name)))
                elif statement := _load_time_statement(node):
                    remove(statement)
            elif node.type == "import_specifier" and text(field(node, "name")) in self.removed_names:
                replacements.append(rewriting.remove_from_list(node))
                undefined.add(text(field(node, "alias") or field(node, "name")))

        # So is every statement that would use one of those names while the file loads.
        if undefined:
            for node in syntax.walk(root):
                if node.type == "identifier" and text(node) in undefined:
                    statement = _load_time_statement(node)
                    if statement and statement.type != "import_statement":
                        remove(statement)
        self.removed_names |= undefined
        return rewriting.apply(source, replacements)


def _module_of(path: str) -> str:
    """A path without the suffix and the "/index" that an import may leave out."""
    return re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", path, count=1)


def _relative_import(node: Node) -> str | None:
    """The value of a string that names a module by a relative path. None for any other node."""
    parent = node.parent if node.type == "string" else None
    if parent is None:
        return None
    is_loaded = parent.type == "arguments" and _TAKES_A_MODULE.fullmatch(text(field(parent.parent, "function")))
    name = string_value(node) if is_loaded or parent.type == "import_statement" else None
    return name if name and name.startswith(".") else None


def _import_string(path: str, folder: str, like: str) -> str:
    """The string that imports `path` from `folder`. It has a suffix if the import `like` has one."""
    if not like.endswith(SUFFIXES):
        path = path.rpartition(".")[0]
    return json.dumps("./" + paths.relative(path, folder))


def _load_time_statement(node: Node) -> Node | None:
    """The statement around `node`, if it runs while the file loads and declares no test."""
    enclosing = syntax.enclosing(node)
    if any(outer.type in _FUNCTIONS and not _is_body_of_a_group(outer) for outer in enclosing):
        return None
    for outer in enclosing:
        if outer.parent and outer.parent.type in ("program", "statement_block"):
            return None if _first_word(outer) in DECLARING_FUNCTIONS else outer
    return None


def _is_body_of_a_group(function: Node) -> bool:
    call = function.parent and function.parent.parent
    return bool(call and function in arguments(call) and _first_word(call) in GROUP_FUNCTIONS)


def _first_word(node: Node) -> str:
    return re.split(r"\W", text(node).removeprefix("await "), maxsplit=1)[0]


def _names_bound_by(statement: Node) -> set[str]:
    if statement.type == "import_statement":
        patterns = [statement]
    else:
        declarators = [node for node in statement.named_children if node.type == "variable_declarator"]
        patterns = [pattern for node in declarators if (pattern := field(node, "name"))]
    nodes = (node for pattern in patterns for node in syntax.walk(pattern))
    return {text(node) for node in nodes if re.fullmatch(r"identifier|shorthand_\w+", node.type)}

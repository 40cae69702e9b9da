"""What a setup.py passes to setup() and which files it reads, worked out without running it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gate.discovery.files import Files
from gate.languages.python.graph.facts import parse
from gate.model import paths


@dataclass(frozen=True)
class Value:
    """A string that may end up in an argument, or a file whose content may."""

    text: str
    is_file: bool
    is_certain: bool  # false if it depends on a condition
    path: str  # where it is written


@dataclass(frozen=True)
class _Expression:
    """A node of the script, or of a module that the script imports."""

    node: ast.AST
    path: str
    is_certain: bool = True


class SetupScript:
    """Follows names back to everything that they are ever given, whatever the scope and the order of statements."""

    def __init__(self, files: Files, path: str) -> None:
        self._files, self._path, self._folder = files, path, paths.parent(path)
        self._bindings: dict[str, list[_Expression]] = defaultdict(list)  # all that each name is given
        self._items: dict[str, list[tuple[str, _Expression]]] = defaultdict(list)  # from `name["key"] = value`
        self._arguments: dict[str, list[_Expression]] = defaultdict(list)  # of setup(), by keyword
        self._temporaries: dict[ast.AST, _Expression] = {}  # each use of a name that a `with` or a loop gives
        self._named_folders: list[str] = []  # strings that are folders of the project
        self._unconditional: list[ast.AST] = []  # the script's own nodes that always run
        self._loaded = {path}  # with the project's own modules that it imports
        self.syntax_error: str | None = None
        self._load(path)

    def argument(self, name: str) -> list[Value]:
        """All that may end up in a keyword argument of setup()."""
        return [value for expression in self._arguments[name] for value in self._values(expression, frozenset())]

    def table(self, name: str) -> dict[str, list[Value]]:
        """The same for an argument that is a dictionary, key by key."""
        found: dict[str, list[Value]] = defaultdict(list)
        for expression in self._arguments[name]:
            for key, entry in self._entries(expression, frozenset()):
                found[key] += self._values(entry, frozenset())
        return found

    def opened(self) -> set[str]:
        """The files that it reads whatever happens, from its folder."""
        found = set()
        for node in self._unconditional:
            match node:
                case ast.Call(func=ast.Attribute(value=owner, attr="read_text" | "read_bytes")):
                    found.add("/".join(self._path_parts(owner)))
                case ast.Call(func=ast.Attribute(value=owner, attr="open")) if self._path_parts(owner):
                    found.add("/".join(self._path_parts(owner)))
                case ast.Call() if _called(node) == "open" or "read" in _called(node):
                    found.add("/".join(self._path_parts(node)))
        return found - {""}

    def imported(self) -> set[str]:
        """The modules that it imports whatever happens."""
        found = set()
        for node in self._unconditional:
            match node:
                case ast.ImportFrom(module=str(module)):
                    found.add(module)
                case ast.Import(names=aliases):
                    found.update(alias.name for alias in aliases)
        return found

    def _load(self, path: str) -> None:
        try:
            tree = parse(self._files.snapshot.read(path) or b"")
        except SyntaxError as error:
            if path == self._path:
                self.syntax_error = str(error)
            return
        setup_calls = []
        for expression in _walk(tree, path):
            self._note_bindings(expression)
            if path != self._path:
                continue
            if isinstance(expression.node, ast.Call) and _called(expression.node) == "setup":
                setup_calls.append(expression.node)
            if expression.is_certain:
                self._unconditional.append(expression.node)
        for call in setup_calls:
            for keyword, argument in self._entries(_Expression(call, path), frozenset()):
                self._arguments[keyword].append(argument)

    def _note_bindings(self, expression: _Expression) -> None:
        match expression.node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._bind(target, value, expression)
            case ast.AugAssign(target=target, value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
                self._bind(target, value, expression)
            case ast.Call(func=ast.Attribute(value=target, attr="append" | "extend" | "update"), args=[value]):
                self._bind(target, value, expression)
            case ast.For(target=target, iter=value):
                self._bind_temporarily(target, value, expression)
            case ast.ListComp(generators=loops) | ast.GeneratorExp(generators=loops):
                for loop in loops:
                    self._bind_temporarily(loop.target, loop.iter, expression)
            case ast.With(items=items):
                for item in items:
                    self._bind_temporarily(item.optional_vars, item.context_expr, expression)
            case ast.FunctionDef(name=name) as function:
                returned = (node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value)
                self._bindings[name] += [_Expression(value, expression.path) for value in returned]
            case ast.Constant(value=str(text)) if paths.join(self._folder, text) in self._files.snapshot.all_folders:
                self._named_folders.append(text)
            case ast.ImportFrom(module=str(module)) | ast.Import(names=[ast.alias(name=module)]):
                self._import(module)

    def _bind(self, target: ast.AST, value: ast.AST, statement: _Expression) -> None:
        expression = _Expression(value, statement.path, statement.is_certain)
        match target:
            case ast.Name(id=name):
                self._bindings[name].append(expression)
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key))):
                self._items[name].append((key, expression))

    def _bind_temporarily(self, target: ast.AST | None, value: ast.AST, statement: _Expression) -> None:
        """Scripts use one name, such as `f`, for each file in turn, so it holds only inside its statement."""
        if not isinstance(target, ast.Name):
            return
        for node in set(ast.walk(statement.node)) - set(ast.walk(value)):
            if isinstance(node, ast.Name) and node.id == target.id:
                self._temporaries[node] = _Expression(value, statement.path)

    def _import(self, module: str) -> None:
        stem = paths.join(self._folder, module.replace(".", "/"))
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            if path in self._files.snapshot and path not in self._loaded:
                self._loaded.add(path)
                self._load(path)

    def _entries(self, expression: _Expression, seen: frozenset[str]) -> Iterator[tuple[str, _Expression]]:
        """The keys and values of a dictionary, or the keyword arguments of a call. `seen` stops cycles."""
        pairs: list[tuple[str | None, ast.AST]] = []
        match expression.node:
            case ast.Name(id=name) if name not in seen:
                yield from self._items[name]
                for bound in self._bindings[name]:
                    yield from self._entries(bound, seen | {name})
            case ast.Call(keywords=keywords):
                pairs = [(keyword.arg, keyword.value) for keyword in keywords]
            case ast.Dict(keys=keys, values=values):
                names = (str(key.value) if isinstance(key, ast.Constant) else None for key in keys)
                pairs = list(zip(names, values, strict=True))
        for key, node in pairs:
            entry = _Expression(node, expression.path, expression.is_certain)
            if key is None:  # **other
                yield from self._entries(entry, seen)
            else:
                yield key, entry

    def _values(self, expression: _Expression, seen: frozenset[str], is_argument: bool = False) -> Iterator[Value]:
        """The strings and files that an expression's value may be made from.

        A string that `is_argument` to a function, as to `startswith`, counts only if it names a file.
        """
        node, path, is_certain = expression.node, expression.path, expression.is_certain
        file = self._file(node)
        if file and (is_argument or not isinstance(node, ast.Constant | ast.Name)):
            if not is_prose(file):
                yield Value(file, is_file=True, is_certain=is_certain, path=path)
            return
        parts = [_Expression(child, path) for child in ast.iter_child_nodes(node)]
        match node:
            case ast.Constant(value=str(text)) if not is_argument:
                yield Value(text, is_file=False, is_certain=is_certain, path=path)
            case ast.Attribute(value=ast.Name(), attr=name) if self._bindings[name] and name not in seen:
                parts = self._bindings[name]  # It is a name in an imported module.
                seen |= {name}
            case ast.Name() if node in self._temporaries:
                parts = [self._temporaries[node]]
            case ast.Name(id=name):
                parts = [] if name in seen else self._bindings[name]
                seen |= {name}
            case ast.Subscript(value=table, slice=index):
                if ast.dump(node) in seen:
                    return
                wanted = index.value if isinstance(index, ast.Constant) else None
                parts = [entry for key, entry in self._entries(_Expression(table, path), seen) if key == wanted]
                if not parts:  # It may be any part of the table.
                    parts = [_Expression(table, path, is_certain=False)]
                seen |= {ast.dump(node)}
            case ast.IfExp(body=body, orelse=otherwise):
                parts = [_Expression(branch, path, is_certain=False) for branch in (body, otherwise)]
            case ast.comprehension(iter=source):
                parts = [_Expression(source, path)]
            case ast.JoinedStr() | ast.Compare() | ast.BinOp(op=ast.Mod()):
                parts = []
            case ast.List() | ast.Tuple() | ast.Set():
                is_argument = False
        for part in parts:
            is_passed = is_argument or (isinstance(node, ast.Call) and part.node is not node.func)
            yield from self._values(_Expression(part.node, part.path, is_certain and part.is_certain), seen, is_passed)

    def _file(self, node: ast.AST) -> str | None:
        """The file that an expression names, perhaps for a function that puts a folder before the name."""
        written = "/".join(self._path_parts(node))
        places = (paths.join(self._folder, paths.join(folder, written)) for folder in ("", *self._named_folders))
        return next((place for place in places if written and place in self._files.snapshot), None)

    def _path_parts(self, node: ast.AST, seen: frozenset[str] = frozenset()) -> list[str]:
        """The literal parts of a path such as `HERE / "docs" / "intro.md"` or `open(join(here, "README.md"))`."""
        operands: list[ast.AST] = []
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.Name(id=name) if name not in seen and len(self._bindings[name]) == 1:
                return self._path_parts(self._bindings[name][0].node, seen | {name})
            case ast.BinOp(op=ast.Div(), left=left, right=right):
                operands = [left, right]
            case ast.Call(func=ast.Attribute(value=owner, attr="joinpath" | "resolve" | "absolute"), args=arguments):
                operands = [owner, *arguments]
            case ast.Call(args=arguments) if _called(node) == "open":
                operands = [*arguments[:1]]
            case ast.Call(args=arguments) if _called(node) in ("join", "Path", "abspath") or "read" in _called(node):
                operands = [*arguments]
        return [part for operand in operands for part in self._path_parts(operand, seen)]


def is_prose(path: str) -> bool:
    return bool(re.search(r"\.(md|rst)$|README|CHANGE|HISTORY|LICEN[CS]E", paths.name(path)))


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _walk(tree: ast.AST, path: str) -> Iterator[_Expression]:
    """Every node in the order of the source, with whether it is certain to run."""
    pending = [_Expression(tree, path)]
    while pending:
        expression = pending.pop()
        yield expression
        is_certain = expression.is_certain and not _is_conditional(expression.node)
        children = [_Expression(child, path, is_certain) for child in ast.iter_child_nodes(expression.node)]
        pending += reversed(children)


def _is_conditional(node: ast.AST) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return False
        case ast.If(body=[ast.Expr(value=ast.Call(func=ast.Attribute(attr="append"), args=[ast.Name()]))]):
            return False  # it filters the lines of a file
    return isinstance(node, ast.If | ast.IfExp | ast.Try | ast.ClassDef)  # a class is a command that may never run

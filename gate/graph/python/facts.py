"""What one Python file says about other files. A function of its content alone, so it can be kept."""

import ast
import re
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any

from gate.model.config import PythonGraph

VERSION = (3, sys.version_info[:2])  # what parses depends on the interpreter

_DOTTED = re.compile(r"(?:[\w.-]+\s*=\s*)?(\.*[^\W\d]\w*(?:\.\w+)*)(?::[\w.]*)?")
_TEMPLATE = re.compile(r"([^\W\d]\w*\.(?:\w+\.)*\w*)(?:[{%].*)?", re.DOTALL)
_FILE = re.compile(r"[\w./*{}-]*\.[A-Za-z]\w{0,8}\b|[\w.-]*/[\w./-]+")
_CODE = re.compile(r"(?:^|[;>'\"]) *(?:from +([\w.]+) +)?import +\(?([\w., *]+)|(?:^| )-m +([\w.]+)", re.MULTILINE)
_GUARDS = re.compile(r"ImportError|ModuleNotFoundError|\bException|BaseException|TYPE_CHECKING")
_NAMED_IN_TEXT = re.compile(r"(?<![\w./])[^\W\d]\w*(?:(?:\.\w+)+|(?=:[^\W\d]))")
_LONGEST_NAME = 200
_LONGEST_TEXT = 1 << 20
# Hooks that act on the whole session, wherever the conftest.py that defines them is.
_SESSION_HOOKS = {"pytest_configure", "pytest_collection_modifyitems", "pytest_sessionstart", "pytest_plugins"}


@dataclass
class Facts:
    """Module names may be relative, with leading dots."""

    imports: set[str] = field(default_factory=set)  # modules that must exist
    mentions: set[str] = field(default_factory=set)  # names that may be a module, or something in one
    strings: set[str] = field(default_factory=set)  # the same, written as text
    prefixes: set[str] = field(default_factory=set)  # starts of computed imports; "" may be anything
    files: set[str] = field(default_factory=set)  # text that looks like a file's name
    ignores: set[str] = field(default_factory=set)  # a conftest.py's literal collect_ignore entries
    traits: set[str] = field(default_factory=set)
    error: str = ""

    def dump(self) -> dict[str, Any]:
        return {name: sorted(value) if name != "error" else value for name, value in vars(self).items() if value}


def parse(source: bytes, version: tuple[int, int] | None = None) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the project's invalid escapes are not gate's to report
        try:
            return ast.parse(source, feature_version=version and min(version, sys.version_info[:2]))
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "too deeply nested") from None


def read(source: bytes, settings: PythonGraph) -> Facts:
    try:
        tree = parse(source)
    except SyntaxError as error:
        return Facts(error=f"line {error.lineno}: {error.msg}" if error.lineno else error.msg)
    return _Reader(settings).read(tree, source)


class _Reader:
    def __init__(self, settings: PythonGraph) -> None:
        self.facts = Facts()
        self.settings = settings
        self.bound: dict[str, str] = {}  # a local name to the dotted name that it imports
        self.chains: set[tuple[str, ...]] = set()
        self.calls: dict[str, list[ast.Call]] = {}
        self.texts: set[str] = set()
        self.optional: set[int] = set()

    def read(self, tree: ast.Module, source: bytes) -> Facts:
        pending: list[Any] = [tree]
        pop, push = pending.pop, pending.append
        while pending:
            node = pop()
            kind = type(node)
            if kind is list:
                pending += node
            elif kind in _VISITS:
                handler, fields = _VISITS[kind]
                if not (handler and handler(self, node)):
                    for name in fields:
                        push(getattr(node, name))
        for text in self.texts:
            self._read_string(text)
        self._finish()
        if b">>>" in source:
            self.facts.traits.add("doctest")
        return self.facts

    def _finish(self) -> None:
        facts, settings = self.facts, self.settings
        used = {part for dotted in self.bound.values() for part in dotted.split(".")}
        for first, *rest in self.chains:
            if first in self.bound:
                dotted = ".".join([self.bound[first], *rest])
                facts.mentions.add(dotted)
                used.update(rest[:1])
        if used.intersection(settings.spawners):
            facts.traits.add("spawns")
        if {"sys", "executable"} <= used:
            facts.traits.add("python")
        if "entry_points" in used:
            facts.traits.add("entry_points")
        if "syspath_prepend" in self.calls or {"sys", "path"} <= used or "addsitedir" in used:
            facts.traits.add("sys.path")
        for name, calls in self.calls.items():
            name = self.bound.get(name, name).rpartition(".")[2]
            if name in settings.scanners:
                facts.prefixes.add("")
            elif name in settings.loaders:
                for call in calls:
                    self._load(call)
            elif name in ("glob", "rglob", "iglob", "walk"):
                facts.traits.add("globs")
            elif name in ("iterdir", "listdir", "scandir"):
                facts.traits.add("lists")
            elif name.startswith("runpytest") and name in settings.spawners:
                facts.traits.add("spawns")
        standard = sys.stdlib_module_names
        facts.mentions = {name for name in facts.mentions if name.partition(".")[0] not in standard} - facts.imports

    def _load(self, call: ast.Call) -> None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        start, whole = _leading_text(arguments[0]) if arguments else ("", False)
        if start.startswith(".") and len(arguments) > 1 and not _is_own_name(arguments[0]):
            package, exact = _leading_text(arguments[1])
            if package != ".":
                start, whole = (package + start, whole) if exact and start[1:2] != "." else ("", False)
        if whole:
            self.facts.mentions.add(start)
        if not whole or len(arguments) > 2 or any(keyword.arg == "fromlist" for keyword in call.keywords):
            self.facts.prefixes.add(start)

    # One method for each kind of node, named after it. True means that its children need no visit.

    def _Import(self, node: ast.Import) -> bool:
        for alias in node.names:
            self._need(alias.name, node)
            top = alias.name.partition(".")[0]
            self.bound[alias.asname or top] = alias.name if alias.asname else top
        return True

    def _ImportFrom(self, node: ast.ImportFrom) -> bool:
        module = "." * node.level + (node.module or "")
        self._need(module, node)
        for alias in node.names:
            dotted = module + ("." if node.module else "") + alias.name
            self.bound[alias.asname or alias.name] = dotted
            self.facts.mentions.add(dotted)
        return True

    def _need(self, module: str, node: ast.stmt) -> None:
        (self.facts.strings if id(node) in self.optional else self.facts.imports).add(module)

    def _Try(self, node: ast.Try) -> None:
        if any(handler.type is None or _GUARDS.search(ast.dump(handler.type)) for handler in node.handlers):
            self._guard([*node.body, *node.handlers])

    def _With(self, node: ast.With) -> None:
        if any(isinstance(inner, ast.Import | ast.ImportFrom) for inner in node.body):
            self._guard(node.body)

    def _If(self, node: ast.If) -> None:
        if getattr(node.test, "id", getattr(node.test, "attr", None)) == "TYPE_CHECKING":
            self._guard(node.body)
        elif isinstance(node.test, ast.Compare) and getattr(node.test.left, "id", None) == "__name__":
            self.facts.traits.add("main")

    def _guard(self, statements: list[Any]) -> None:
        inside = (inner for statement in statements for inner in ast.walk(statement))
        self.optional.update(id(inner) for inner in inside if isinstance(inner, ast.Import | ast.ImportFrom))

    def _Attribute(self, node: ast.Attribute) -> bool:
        parts, value = [node.attr], node.value
        while type(value) is ast.Attribute:
            parts.append(value.attr)
            value = value.value
        if type(value) is not ast.Name:
            return False
        self.chains.add((value.id, *reversed(parts)))
        return True

    def _Call(self, node: ast.Call) -> None:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        self.calls.setdefault(name, []).append(node)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        self._define(node.name)
        if any("_" in argument.arg and argument.arg in self.settings.spawners for argument in node.args.args):
            self.facts.traits.add("spawns")  # a fixture that starts processes

    def _Assign(self, node: ast.Assign) -> None:
        name = getattr(node.targets[0], "id", "")
        self._define(name)
        if name.startswith("collect_ignore") and node.col_offset == 0 and isinstance(node.value, ast.List):
            self.facts.ignores.update(str(item.value) for item in node.value.elts if isinstance(item, ast.Constant))

    def _AnnAssign(self, node: ast.AnnAssign | ast.AugAssign) -> None:
        self._define(getattr(node.target, "id", ""))

    _AugAssign = _AnnAssign

    def _define(self, name: str) -> None:
        if name == "pytest_collect_file":
            self.facts.traits.add("collector")
        elif name in _SESSION_HOOKS:
            self.facts.traits.add("session")
        elif name in self.settings.package_lists:
            self.facts.traits.add("package_list")

    def _Constant(self, node: ast.Constant) -> bool:
        if type(node.value) is str:
            self.texts.add(node.value)
        return True

    def _read_string(self, text: str) -> None:
        if "import " in text or "-m " in text:
            self.facts.strings.update(code_mentions(text))
        if len(text) <= _LONGEST_NAME:
            if match := _DOTTED.fullmatch(text):
                self.facts.strings.add(match[1])
            elif match := _TEMPLATE.fullmatch(text):
                self.facts.prefixes.add(match[1])
            if "." in text or "/" in text:
                self.facts.files.update(_FILE.findall(text))


_LEAVES = ("ctx", "op", "ops", "id", "attr", "arg", "name", "kind", "type_comment")
# For each kind of node that may hold something of interest: its method, and its fields that may hold more nodes.
_VISITS = {
    kind: (getattr(_Reader, f"_{name}", None), fields)
    for name, kind in vars(ast).items()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
    if (fields := tuple(field for field in kind._fields if field not in _LEAVES))
}


def read_text(content: bytes) -> Facts:
    """The modules that a doctest, a README or a data file names."""
    text = content[:_LONGEST_TEXT].decode(errors="replace") if b"\0" not in content[:1000] else ""
    code = "\n".join(line for line in text.split("\n") if "import " in line or "-m " in line)
    words = " ".join(word for word in set(text.split()) if "." in word[:-1] or ":" in word[:-1])
    return Facts(strings=code_mentions(code) | set(_NAMED_IN_TEXT.findall(words)))


def code_mentions(text: str) -> set[str]:
    """The modules that code inside text imports or runs: doctests, `python -c`, `python -m`."""
    found: set[str] = set()
    for module, names, run in _CODE.findall(text):
        firsts = [name.split()[0] for name in names.split(",") if name.strip()]
        found.update([run] if run else [module, *(f"{module}.{name}" for name in firsts)] if module else firsts)
    return found


def _leading_text(node: ast.expr) -> tuple[str, bool]:
    """What a name is known to start with, and whether that is all of it. The file's own package is "."."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value, True
    if _is_own_name(node):
        return ".", False
    if isinstance(node, ast.JoinedStr) and node.values:
        return _leading_text(node.values[0])[0], False
    if isinstance(node, ast.BinOp):
        return _leading_text(node.left)[0].partition("%")[0], False
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format":
        return _leading_text(node.func.value)[0].partition("{")[0], False
    return "", False


def _is_own_name(node: ast.expr) -> bool:
    if isinstance(node, ast.FormattedValue):
        return _is_own_name(node.value)
    return isinstance(node, ast.Name) and node.id in ("__name__", "__package__")

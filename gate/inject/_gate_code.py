"""Loads the project's modules through gate's own bytecode cache, with a probe in each function when tracing.

The cache is keyed by content, so every side shares it and it is never stale. The project's __pycache__ is not touched.
A probe is one statement, on the line of the statement after it, that tests a constant: no name is added anywhere, and
there is no trace function for a debugger, coverage or a RecursionError to take away.
"""

from __future__ import annotations

import _ast
import _imp
import gc
import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader
from _io import FileIO
from posix import getpid, rename

import _gate_trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType
    from typing import Any

_MARK = "\0gate probe "
_VERSION = b"2"
_FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_CODE = type((lambda: None).__code__)
_cache = ""
_untraced: list[bytes] = []


def install(cache: str, untraced: list[str]) -> None:
    global _cache
    if _cache:
        return
    _cache = cache
    _untraced.extend(f"{verb} {name}".encode() for name in untraced for verb in ("import", "from"))
    original = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass may transform the source in its own way.
        code = load(self.get_filename(fullname)) if type(self) is SourceFileLoader else None
        return code or original(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def load(file: str, rewrite: Callable[[Any, bytes], None] | None = None, flavour: str = "") -> CodeType | None:
    """None for a file that is not the project's or does not compile, which Python then handles as usual."""
    recorder = _gate_trace.current
    path = _gate_trace.module_path(file)
    if path is None:
        return None
    try:
        with _gate_trace.Unseen():
            with FileIO(file) as stream:
                source = stream.readall()
            traced = recorder is not None and not any(line in source for line in _untraced)
            code = _read(_entry(source, flavour, traced)) or _uncollected(
                _compile, source, file, rewrite, flavour, traced
            )
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    _imp._fix_co_filename(code, file)  # type: ignore[attr-defined]
    return _bind(code, path) if traced else code


def _entry(source: bytes, flavour: str, traced: bool) -> str:
    key = b"%b %b %d %d %b " % (_VERSION, MAGIC_NUMBER, traced, sys.flags.optimize, flavour.encode())
    return f"{_cache}/{_imp.source_hash(0, key + source).hex()}-{len(source)}"


def _read(entry: str) -> CodeType | None:
    try:
        with FileIO(entry) as stream:
            code = marshal.loads(stream.readall())
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return code if isinstance(code, _CODE) else None


def _write(entry: str, code: CodeType) -> CodeType:
    try:
        with FileIO(f"{entry}.{getpid()}", "w") as stream:
            stream.write(marshal.dumps(code))
        rename(f"{entry}.{getpid()}", entry)
    except OSError:
        pass
    return code


def _uncollected(function: Callable[..., CodeType], *args: object) -> CodeType:
    """A syntax tree has no cycles, and building one would set off collections of the whole heap."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        return function(*args)
    finally:
        if enabled:
            gc.enable()


def _compile(
    source: bytes, file: str, rewrite: Callable[[Any, bytes], None] | None, flavour: str, traced: bool
) -> CodeType:
    """The plain code is kept in any case: the base will need it, and parsing and rewriting are most of its cost."""
    tree: Any = compile(source, file, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True) if rewrite or traced else source
    if rewrite:
        rewrite(tree, source)
    code = _write(_entry(source, flavour, False), compile(tree, file, "exec", dont_inherit=True))
    if traced:
        names_globals = b"globals()" in source and [
            n for n, line in enumerate(source.splitlines(), 1) if b"globals()" in line
        ]
        suspends = b"yield" in source or b"await" in source
        for node in list(_statements(tree)):
            if isinstance(node, _FUNCTIONS):
                lasting = b"global" in source and any(
                    isinstance(inner, _ast.Global) for inner in _statements(node, False)
                )
                lasting = lasting or any(node.lineno <= line <= (node.end_lineno or 0) for line in names_globals or ())
                if suspends:
                    _probe_resumptions(node, node.lineno, lasting)
                _add_probe(node, node.lineno, lasting)
        _add_probe(tree, _gate_trace.MODULE, True)
        code = _write(_entry(source, flavour, True), compile(tree, file, "exec", dont_inherit=True))
    return code


def _statements(node: Any, nested: bool = True) -> Iterator[Any]:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            if nested or not isinstance(child, _FUNCTIONS):
                yield from _statements(child, nested)


def _add_probe(node: Any, line: int, lasting: bool) -> None:
    """After the docstring and any __future__ import."""
    body, at = node.body, 0
    if body and isinstance(body[0], _ast.Expr) and isinstance(getattr(body[0].value, "value", None), str):
        at = 1
    while at < len(body) and getattr(body[at], "module", None) == "__future__":
        at += 1
    body.insert(at, _probe(line, lasting, body[min(at, len(body) - 1)].lineno if body else 1))


def _probe_resumptions(function: Any, line: int, lasting: bool) -> None:
    """A generator or a coroutine may be resumed by another test than the one that started it."""
    own = [node for node in _statements(function, False) if not isinstance(node, _FUNCTIONS)]
    for block in (getattr(node, field, []) for node in (function, *own) for field in ("body", "orelse", "finalbody")):
        for at in reversed(range(len(block))):
            suspends = isinstance(getattr(block[at], "value", None), (_ast.Yield, _ast.YieldFrom, _ast.Await))
            if suspends and not isinstance(block[at], _ast.Return):
                block.insert(at + 1, _probe(line, lasting, block[at].lineno))


def _probe(line: int, lasting: bool, on_line: int) -> Any:
    """`if None in PROBE: PROBE.hit()`"""
    place: dict[str, Any] = {"lineno": on_line, "end_lineno": on_line, "col_offset": 0, "end_col_offset": 0}
    probe = _ast.Constant(f"{_MARK}{line} {int(lasting)}", **place)
    call = _ast.Call(_ast.Attribute(probe, "hit", _ast.Load(), **place), [], [], **place)
    armed = _ast.Compare(_ast.Constant(None, **place), [_ast.In()], [probe], **place)
    return _ast.If(armed, [_ast.Expr(call, **place)], [], **place)


def _bind(code: CodeType, path: str) -> CodeType:
    """Put live probes in the place of their markers."""
    constants = list(code.co_consts)
    changed = False
    for index, constant in enumerate(constants):
        if type(constant) is _CODE:
            constants[index] = _bind(constant, path)
            changed = changed or constants[index] is not constant
        elif type(constant) is str and constant.startswith(_MARK) and constant != _MARK:
            line, lasting = constant[len(_MARK) :].split()
            constants[index] = _gate_trace.Probe(path, int(line), lasting == "1")
            changed = True
    return code.replace(co_consts=tuple(constants)) if changed else code

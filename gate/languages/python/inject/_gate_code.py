"""Loads the project's modules through gate's own bytecode cache, with a probe in each function when tracing.

The cache is keyed by content, so every side shares it and it is never stale. The project's __pycache__ is not touched.

A probe is one statement that tests a constant, and it has the line number of the statement after it. So no name is
added anywhere, and there is no trace function that a debugger, coverage or a RecursionError could take away. In the
cache that constant is a marker string, which becomes a live `Probe` as the module is loaded.

This module uses Python's built-in modules, such as `_ast`, so that it imports nothing which the project would not.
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

import _gate_memo_syntax
import _gate_trace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import CodeType
    from typing import Any

_MARKER = "\0gate probe "
_CACHE_VERSION = b"3"  # Raise it when the probes change.
_FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_SUSPENSIONS = (_ast.Yield, _ast.YieldFrom, _ast.Await)
_CODE_TYPE = type((lambda: None).__code__)
_cache_folder = ""
_untraced_imports: list[bytes] = []


def install(cache: str, untraced: list[str]) -> None:
    """A file that imports one of the `untraced` packages gets no probes."""
    global _cache_folder
    if _cache_folder:
        return
    _cache_folder = cache
    _untraced_imports.extend(f"{keyword} {name}".encode() for name in untraced for keyword in ("import", "from"))
    original = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass may transform the source in its own way.
        code = load(self.get_filename(fullname)) if type(self) is SourceFileLoader else None
        return code or original(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def load(file: str, rewrite: Callable[[Any, bytes], None] | None = None, flavour: str = "") -> CodeType | None:
    """Gives None for a file that is not the project's or does not compile, which Python then handles as usual.

    `rewrite` edits the syntax tree before it is compiled, and `flavour` names that edit in the cache's key.
    """
    path = _gate_trace.module_path(file)
    if path is None:
        return None
    try:
        with _gate_trace.Unseen():
            with FileIO(file) as stream:
                source = stream.readall()
            traced = _gate_trace.current is not None and not any(line in source for line in _untraced_imports)
            code = _read(_cache_entry(source, flavour, traced))
            if code is None:
                code = _without_gc(_compile, source, file, rewrite, flavour, traced)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    _imp._fix_co_filename(code, file)  # type: ignore[attr-defined]
    return _bind(code, path) if traced else code


def _cache_entry(source: bytes, flavour: str, traced: bool) -> str:
    key = b"%b %b %d %d %b " % (_CACHE_VERSION, MAGIC_NUMBER, traced, sys.flags.optimize, flavour.encode())
    return f"{_cache_folder}/{_imp.source_hash(0, key + source).hex()}-{len(source)}"


def _read(entry: str) -> CodeType | None:
    try:
        with FileIO(entry) as stream:
            code = marshal.loads(stream.readall())
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return code if isinstance(code, _CODE_TYPE) else None


def _write(entry: str, code: CodeType) -> None:
    unfinished = f"{entry}.{getpid()}"
    try:
        with FileIO(unfinished, "w") as stream:
            stream.write(marshal.dumps(code))
        rename(unfinished, entry)
    except OSError:
        pass  # The module will be compiled again next time.


def _without_gc(function: Callable[..., CodeType], *args: object) -> CodeType:
    """A syntax tree has no cycles, and building one would set off collections of the whole heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return function(*args)
    finally:
        if was_enabled:
            gc.enable()


def _compile(
    source: bytes, file: str, rewrite: Callable[[Any, bytes], None] | None, flavour: str, traced: bool
) -> CodeType:
    """The code without probes is always cached too. The base will need it, and parsing is most of its cost."""
    tree: Any = compile(source, file, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True) if rewrite or traced else source
    functions = [node for node in _statements(tree) if isinstance(node, _FUNCTIONS)] if traced else []
    findings = _gate_memo_syntax.find(functions)  # before pytest turns each assertion into branches
    if rewrite:
        rewrite(tree, source)
    code: CodeType = compile(tree, file, "exec", dont_inherit=True)
    _write(_cache_entry(source, flavour, traced=False), code)
    if traced:
        _add_probes(tree, source, functions, findings)
        code = compile(tree, file, "exec", dont_inherit=True)
        _write(_cache_entry(source, flavour, traced=True), code)
    return code


def _add_probes(module: Any, source: bytes, functions: list[Any], findings: _gate_memo_syntax.Findings) -> None:
    # Searching the source for a word is much quicker than searching the tree, and most files have none of these.
    may_suspend = b"yield" in source or b"await" in source
    may_use_globals = b"global" in source
    globals_lines = []
    if b"globals()" in source:
        globals_lines = [number for number, line in enumerate(source.splitlines(), 1) if b"globals()" in line]

    for node in functions:
        if node in findings.fallbacks or (may_use_globals and _may_set_a_global(node, globals_lines)):
            kind = "lasting"
        else:
            kind = "decorated" if _gate_memo_syntax.has_caching_decorator(node) else "plain"
        if node in findings.memos:
            _add_memo_probes(node, findings.memos[node])
        if may_suspend:
            _probe_resumptions(node, f"{kind} {node.lineno}")
        _add_probe(node, f"{kind} {node.lineno}")
    _add_probe(module, f"lasting {_gate_trace.MODULE}")


def _add_memo_probes(function: Any, memo: _gate_memo_syntax.Memo) -> None:
    owned = ",".join(".".join(path) for path in memo.owned)
    details = f"{function.lineno} {','.join(memo.shared)} {owned} {int(memo.suspends)}"
    if memo.filling_after is None:
        _add_probe(memo.filling_block, f"fill {details}", "fill")
    else:
        probe = _probe(f"fill {details}", memo.filling_after.lineno, "fill")
        function.body.insert(function.body.index(memo.filling_after) + 1, probe)
    _add_probe(function, f"use {details}", "use", [path[0] for path in memo.owned])


def _may_set_a_global(function: Any, globals_lines: list[int]) -> bool:
    if any(isinstance(statement, _ast.Global) for statement in _statements(function, enter_functions=False)):
        return True
    return any(function.lineno <= line <= (function.end_lineno or 0) for line in globals_lines)


def _statements(node: Any, enter_functions: bool = True) -> Iterator[Any]:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            if enter_functions or not isinstance(child, _FUNCTIONS):
                yield from _statements(child, enter_functions)


def _add_probe(node: Any, label: str, method: str = "hit", variables: Sequence[str] = ()) -> None:
    """It goes after the docstring and any __future__ import, which must come first."""
    body = node.body
    index = 0
    if body and isinstance(body[0], _ast.Expr) and isinstance(getattr(body[0].value, "value", None), str):
        index = 1
    while index < len(body) and getattr(body[index], "module", None) == "__future__":
        index += 1
    on_line = body[min(index, len(body) - 1)].lineno if body else 1
    body.insert(index, _probe(label, on_line, method, variables))


def _probe_resumptions(function: Any, label: str) -> None:
    """A generator or a coroutine may be resumed by another test than the one that started it."""
    inside = [node for node in _statements(function, enter_functions=False) if not isinstance(node, _FUNCTIONS)]
    for node in (function, *inside):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, [])
            for index in reversed(range(len(block))):
                statement = block[index]
                suspends = isinstance(getattr(statement, "value", None), _SUSPENSIONS)
                if suspends and not isinstance(statement, _ast.Return):
                    block.insert(index + 1, _probe(label, statement.lineno))


def _probe(label: str, on_line: int, method: str = "hit", variables: Sequence[str] = ()) -> Any:
    """Builds `if None in MARKER: MARKER.method(*variables)`. `label` is what `_live_probe` reads."""
    position: dict[str, Any] = {"lineno": on_line, "end_lineno": on_line, "col_offset": 0, "end_col_offset": 0}
    marker = _ast.Constant(_MARKER + label, **position)
    arguments: list[Any] = [_ast.Name(variable, _ast.Load(), **position) for variable in variables]
    call = _ast.Call(_ast.Attribute(marker, method, _ast.Load(), **position), arguments, [], **position)
    is_armed = _ast.Compare(_ast.Constant(None, **position), [_ast.In()], [marker], **position)
    return _ast.If(is_armed, [_ast.Expr(call, **position)], [], **position)


def _bind(code: CodeType, path: str) -> CodeType:
    """Puts live probes in the place of their markers."""
    constants = list(code.co_consts)
    changed = False
    for index, constant in enumerate(constants):
        if type(constant) is _CODE_TYPE:
            constants[index] = _bind(constant, path)
            changed = changed or constants[index] is not constant
        elif type(constant) is str and constant.startswith(_MARKER) and constant != _MARKER:
            constants[index] = _live_probe(path, constant[len(_MARKER) :])
            changed = True
    return code.replace(co_consts=tuple(constants)) if changed else code


def _live_probe(path: str, label: str) -> _gate_trace.Probe:
    """A label is the probe's kind and its function's line. That of a memo's probe goes on to describe the memo."""
    kind, line, *details = label.split(" ")
    if details:
        shared, owned = (listed.split(",") if listed else [] for listed in details[:2])
        return _gate_trace.MemoProbe(path, int(line), shared, owned, suspends=details[2] == "1")
    if kind == "decorated":
        return _gate_trace.DecoratedProbe(path, int(line), lasting=False)
    return _gate_trace.Probe(path, int(line), lasting=kind == "lasting")

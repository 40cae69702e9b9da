"""Gives an ordinary syntax tree for source that this interpreter is too old to parse.

Each newer form is covered by older text of the same shape, so that every line and column stays where it was. The
real parser reads the result, and nodes that say what the form said are then put in:

    type A[T] = V       A = (<type>, PARAMETERS, V)
    def f[T]() -> R     def f() -> (<generic>, PARAMETERS, R)
    class C[T](B)       class C(B, Generic[PARAMETERS])
    except A, B:        except (A, B):
    f"{d["k"]}"         the usual JoinedStr, or (<f-string>, ...) if ast.unparse could not write that
    t"a{b}"             (<t-string>, "a", ("b", b, CONVERSION, FORMAT))

A mark such as <type> is a constant that no source can spell, so that two different meanings never get the same tree.
"""

import ast
import bisect
import copy
import keyword
import re
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from gate.languages.python.newer_syntax.tokens import Field, Parts, Token, tokens

Version = tuple[int, int]
Node = TypeVar("Node", bound=ast.AST)

_AS_WRITTEN = "as_written"  # a lowered node's attribute: gives a node that unparses to the original form
_CONTINUED = b"\xff"  # stands for a backslash and a line end, in one byte that UTF-8 never has
_NOT_IN_A_TYPE = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)


class Lowered(NamedTuple):
    tree: ast.Module
    needs: Version  # the oldest Python that has all the forms which were lowered


def lower(source: bytes) -> Lowered:
    lowering = _Lowering(decode_source(source).encode())
    return Lowered(lowering.parse(), lowering.needs)


def unparse(tree: ast.Module) -> str:
    """Source that means what a tree's source meant. For a lowered tree, ast.unparse gives code that cannot be run."""

    class Restoring(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return self.generic_visit(getattr(node, _AS_WRITTEN, lambda same: same)(node))

    return ast.unparse(Restoring().visit(copy.deepcopy(tree)))


class _Lowering:
    def __init__(self, source: bytes) -> None:
        self.needs = (3, 0)
        self._source = source
        self._covered = bytearray(source)
        self._line_starts = [0, *(match.end() for match in re.finditer(b"\n", source))]
        # For the kind and the position of a node in the parsed tree, the function that gives its replacement.
        self._fixes: dict[tuple[type, int, int], Callable[[Any], ast.AST]] = {}

    def parse(self) -> ast.Module:
        found = list(tokens(self._source))
        for index, token in enumerate(found):
            if token.text in (b"def", b"class") and _texts(found, index + 2, 1) == [b"["]:
                self._lower_definition(found, index)
            elif token.text == b"type" and _starts_an_alias(found, index):
                self._lower_alias(found, index)
            elif token.text == b"except":
                self._lower_except(found, index)
        for is_string, group in groupby(found, key=lambda token: bool(token.quote)):
            if is_string:
                self._lower_strings(list(group))
        tree = ast.parse(self._covered.replace(_CONTINUED, b"\\\n").decode())
        self._fix_children(tree)
        if self._fixes:
            raise SyntaxError("invalid syntax")  # A form stood where it cannot be.
        return tree

    def _fix_children(self, node: ast.AST) -> None:
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                value[:] = [self._fixed(item) if isinstance(item, ast.AST) else item for item in value]
            elif isinstance(value, ast.AST):
                setattr(node, name, self._fixed(value))

    def _fixed(self, node: ast.AST) -> ast.AST:
        self._fix_children(node)
        fix = self._fixes.pop((type(node), getattr(node, "lineno", 0), getattr(node, "col_offset", 0)), None)
        return fix(node) if fix else node

    # Type parameters and aliases.

    def _lower_definition(self, found: list[Token], index: int) -> None:
        parameters, written = self._type_parameters(found, index + 2)

        def fix_class(node: ast.ClassDef) -> ast.AST:
            _check_generic(node, parameters, [*node.bases, *(keyword.value for keyword in node.keywords)])
            generic = ast.Subscript(ast.Name("Generic", ast.Load()), parameters, ast.Load())
            node.bases.append(_at(generic, parameters))
            return _written_as(node, lambda it: _with(it, name=it.name + written, bases=it.bases[:-1]))

        def fix_function(node: ast.FunctionDef) -> ast.AST:
            arguments = (argument for argument in ast.walk(node.args) if isinstance(argument, ast.arg))
            _check_generic(node, parameters, [node.returns, *(argument.annotation for argument in arguments)])
            node.returns = _at(_marked("generic", parameters, *filter(None, [node.returns])), parameters)
            return _written_as(
                node, lambda it: _with(it, name=it.name + written, returns=next(iter(it.returns.elts[2:]), None))
            )

        if found[index].text == b"class":
            self._fix_at(ast.ClassDef, found[index].start, fix_class)
        elif index and found[index - 1].text == b"async":
            self._fix_at(ast.AsyncFunctionDef, found[index - 1].start, fix_function)
        else:
            self._fix_at(ast.FunctionDef, found[index].start, fix_function)

    def _lower_alias(self, found: list[Token], index: int) -> None:
        word, name = found[index : index + 2]
        parameters, written = _marked("parameters"), ""
        if found[index + 2].text == b"[":
            parameters, written = self._type_parameters(found, index + 2)
        self._need((3, 12))
        self._cover(word.start, name.end, first=b"_")

        def fix(node: ast.Assign) -> ast.AST:
            is_bare_tuple = any(token.text == b"," and token.depth == 0 for token in _statement(found, index))
            if len(node.targets) > 1 or is_bare_tuple:
                raise SyntaxError("invalid syntax")
            node.targets = [self._placed(ast.Name(self._identifier(name), ast.Store()), name.start, name.end)]
            node.value = _at(_marked("type", parameters, _as_a_type(node.value)), node.value)
            head = ast.Name(f"type {name.text.decode()}{written}")
            return _written_as(node, lambda it: _with(it, targets=[head], value=it.value.elts[2]))

        self._fix_at(ast.Assign, word.start, fix)

    def _type_parameters(self, found: list[Token], opening: int) -> tuple[ast.Tuple, str]:
        """Reads and covers the list that starts at a bracket. Also gives its text."""
        depth = found[opening].depth
        closing = next((at for at in range(opening + 1, len(found)) if found[at].depth <= depth), opening)
        groups = _split(found[opening + 1 : closing], b",", depth + 1)
        if len(groups) > 1 and not groups[-1]:
            groups.pop()
        parameters = [self._type_parameter(group, depth + 1) for group in groups]
        defaults = [len(_split(group, b"=", depth + 1)) > 1 for group in groups]
        names = {next((token.text for token in group if token.text.strip(b"*")), b"") for group in groups}
        if len(names) < len(groups) or defaults != sorted(defaults) or found[closing].text != b"]":
            raise SyntaxError("invalid type parameters")
        self._need((3, 13) if any(defaults) else (3, 12))
        start, end = found[opening].start, found[closing].end
        self._cover(start, end)
        return self._placed(_marked("parameters", *parameters), start, end), self._source[start:end].decode()

    def _type_parameter(self, group: list[Token], depth: int) -> ast.expr:
        """It becomes its name, with any stars, then its bound and its default if it has them."""
        declaration, *default = _split(group, b"=", depth)
        stars = declaration.pop(0).text.decode() if _texts(declaration, 0, 1) in ([b"*"], [b"**"]) else ""
        name, bound = declaration[:1], declaration[2:]
        has_a_bound = len(declaration) > 1
        if not name or len(default) > 1 or (has_a_bound and (stars or declaration[1].text != b":")):
            raise SyntaxError("invalid type parameter")
        parts: list[ast.expr] = [ast.Constant(stars + self._identifier(name[0]))]
        if has_a_bound:
            parts.append(_marked("bound", self._type_of(bound)))
        if default and stars == "*" and _texts(default[0], 0, 1) == [b"*"]:
            parts.append(_marked("default", ast.Starred(self._type_of(default[0][1:]), ast.Load())))
        elif default:
            parts.append(_marked("default", self._type_of(default[0])))
        return ast.Tuple(parts, ast.Load())

    def _type_of(self, group: list[Token]) -> ast.expr:
        if not group:
            raise SyntaxError("expected an expression")
        return _as_a_type(self._expression(group[0].start, group[-1].end))

    def _identifier(self, token: Token) -> str:
        name = self._expression(token.start, token.end)
        if not isinstance(name, ast.Name):
            raise SyntaxError("expected a name")
        return name.id

    # Exceptions and strings.

    def _lower_except(self, found: list[Token], index: int) -> None:
        caught = _split(_statement(found, index + 1), b":", 0)[0]
        caught = caught[1:] if _texts(caught, 0, 1) == [b"*"] else caught
        if len(_split(caught, b",", 0)) > 1:
            self._need((3, 14))
            self._replace(caught[0].start, caught[-1].end, self._expression(caught[0].start, caught[-1].end))

    def _lower_strings(self, strings: list[Token]) -> None:
        """The strings stand side by side, and so make one value."""
        start, end = strings[0].start, strings[-1].end
        is_covered = self._covered[start:end] != self._source[start:end]
        if is_covered or all(string.parts is None for string in strings) or _parses(self._source[start:end]):
            return
        templates = [b"t" in string.prefix for string in strings]
        if any(templates) != all(templates) or any(b"b" in string.prefix for string in strings):
            raise SyntaxError("cannot mix these kinds of string")
        self._need((3, 14) if any(templates) else (3, 12))
        values = _merged([value for string in strings for value in self._values(string, string.parts, any(templates))])
        node = _marked("t-string", *values) if any(templates) else _joined(values)
        written = f"({self._source[start:end].decode()})"
        self._replace(start, end, _written_as(node, lambda _: ast.Name(written)))

    def _values(self, string: Token, parts: Parts | None, is_template: bool = False) -> Iterator[ast.expr]:
        if parts is None:
            yield ast.Constant(ast.literal_eval(string.text.decode()))
        for part in parts or ():
            if isinstance(part, Field):
                yield ast.Constant(part.shown.decode())
                yield self._field(string, part, is_template)
            else:
                # The space keeps a last backslash or quote away from the closing quote.
                literal = string.prefix.strip(b"ft") + string.quote + part + b" " + string.quote
                yield ast.Constant(ast.literal_eval(literal.decode())[:-1])

    def _field(self, string: Token, field: Field, is_template: bool) -> ast.expr:
        value = self._expression(field.start, field.end)
        format = None if field.format is None else ast.JoinedStr(_merged(list(self._values(string, field.format))))
        conversion = field.conversion or (b"r" if field.shown and format is None else b"")
        formatted = ast.FormattedValue(value, ord(conversion) if conversion else -1, format)
        if not is_template:
            return formatted
        text = self._source[field.start : field.end].decode()  # A template keeps it, for its user to read.
        return ast.Tuple([ast.Constant(text), *_as_plain_values(formatted)], ast.Load())

    # Positions.

    def _expression(self, start: int, end: int) -> ast.expr:
        """Parses a part of the source, which may have newer forms of its own."""
        text = self._source[start:end]
        if all(token.text == b"\n" for token in tokens(text)):
            raise SyntaxError("expected an expression")
        line, column = self._position(start)
        inner = _Lowering(b"(\n" + b" " * column + text + b"\n)")
        statement = inner.parse().body[0]
        assert isinstance(statement, ast.Expr)
        self._need(inner.needs)
        has_my_brackets = statement.value.lineno == 1
        value = ast.increment_lineno(statement.value, line - 2)
        return self._placed(value, start, end) if has_my_brackets else value

    def _replace(self, start: int, end: int, node: ast.expr) -> None:
        """Covers an expression with a plain string, for which `node` is put in later."""
        self._cover(start, end, first=b'"')
        self._covered[end - 1 : end] = b'"'
        self._fix_at(ast.Constant, start, lambda _: self._placed(node, start, end))

    def _cover(self, start: int, end: int, first: bytes = b" ") -> None:
        """Overwrites a part of the source with blanks. Its line ends stay, and are marked as continuing the line."""
        blanks = re.sub(b"[^\n]", b" ", self._source[start:end]).replace(b"\n", _CONTINUED)
        self._covered[start:end] = first + blanks[1:]

    def _fix_at(self, kind: type, offset: int, fix: Callable[[Any], ast.AST]) -> None:
        self._fixes[(kind, *self._position(offset))] = fix

    def _placed(self, node: Node, start: int, end: int) -> Node:
        place = ast.Pass()
        (place.lineno, place.col_offset), (place.end_lineno, place.end_col_offset) = map(self._position, (start, end))
        return _at(node, place)

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1]

    def _need(self, version: Version) -> None:
        self.needs = max(self.needs, version)


def _texts(found: list[Token], start: int, count: int) -> list[bytes]:
    return [token.text for token in found[start : start + count]]


def _starts_an_alias(found: list[Token], index: int) -> bool:
    """`type` is a keyword only where a statement begins, and only before a name."""
    if found[index].depth or (index and found[index - 1].text not in (b"\n", b";", b":")):
        return False
    name, after = [*_texts(found, index + 1, 2), b"", b""][:2]
    return name.decode().isidentifier() and not keyword.iskeyword(name.decode()) and after in (b"=", b"[")


def _statement(found: list[Token], start: int) -> list[Token]:
    end = next((at for at in range(start, len(found)) if found[at].text in (b"\n", b";")), len(found))
    return found[start:end]


def _split(found: list[Token], separator: bytes, depth: int) -> list[list[Token]]:
    groups: list[list[Token]] = [[]]
    for token in found:
        if token.text == separator and token.depth == depth:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _parses(expression: bytes) -> bool:
    try:
        ast.parse(f"({expression.decode()})")
    except SyntaxError:
        return False
    return True


def _as_a_type(expression: ast.expr) -> ast.expr:
    """A type is evaluated later, in a scope of its own, where some expressions are not allowed."""
    if any(isinstance(node, _NOT_IN_A_TYPE) for node in ast.walk(expression)):
        raise SyntaxError("this expression cannot be used in a type")
    return expression


def _check_generic(
    definition: ast.FunctionDef | ast.ClassDef, parameters: ast.Tuple, types: list[ast.expr | None]
) -> None:
    """Refuses what the compiler would, if it still saw the type parameters."""
    for expression in filter(None, types):
        _as_a_type(expression)
    names = {ast.literal_eval(item.elts[0]).lstrip("*") for item in parameters.elts if isinstance(item, ast.Tuple)}
    rebound = {name for node in ast.walk(definition) if isinstance(node, ast.Nonlocal) for name in node.names}
    assigned = (target for node in definition.body if isinstance(node, ast.Assign) for target in node.targets)
    if names & rebound - set(map(ast.unparse, assigned)):
        raise SyntaxError("nonlocal binding not allowed for a type parameter")


def _merged(values: list[ast.expr]) -> list[ast.expr]:
    """Joins neighbouring pieces of text, and drops empty ones, as the parser does."""
    merged: list[ast.expr] = []
    for is_text, group in groupby(values, key=lambda value: isinstance(value, ast.Constant)):
        if not is_text:
            merged += group
        elif text := "".join(map(ast.literal_eval, group)):
            merged.append(ast.Constant(text))
    return merged


def _joined(values: list[ast.expr]) -> ast.expr:
    """The analysis may unparse any node, and before Python 3.12 that fails for some f-strings."""
    joined = ast.JoinedStr(values)
    try:
        ast.unparse(joined)
    except ValueError:
        return _as_a_tuple(joined)
    return joined


def _as_a_tuple(joined: ast.JoinedStr) -> ast.expr:
    return _marked(
        "f-string",
        *(
            ast.Tuple(_as_plain_values(value), ast.Load()) if isinstance(value, ast.FormattedValue) else value
            for value in joined.values
        ),
    )


def _as_plain_values(field: ast.FormattedValue) -> list[ast.expr]:
    format = _as_a_tuple(field.format_spec) if isinstance(field.format_spec, ast.JoinedStr) else ast.Constant(None)
    return [field.value, ast.Constant(field.conversion), format]


def _marked(form: str, *parts: ast.expr) -> ast.Tuple:
    return ast.Tuple([ast.Constant(f"<{form}>", kind="lowered"), *parts], ast.Load())


def _at(node: Node, place: ast.AST) -> Node:
    """Gives a node, and those inside it that have no position yet, the position of `place`."""
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _written_as(node: Node, restore: Callable[[Any], ast.AST]) -> Node:
    setattr(node, _AS_WRITTEN, restore)
    return node


def _with(node: Node, **fields: object) -> Node:
    vars(node).update(fields)
    return node

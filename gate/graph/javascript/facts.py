"""What one JavaScript or TypeScript file says about other files."""

import re
from collections import defaultdict

from gate.graph import syntax
from gate.graph.store import Facts
from gate.graph.syntax import Node, field, text
from gate.model.config import JavaScriptGraph

TESTS = ("it", "test", "fit", "xit", "xtest")
GROUPS = ("describe", "suite", "fdescribe", "xdescribe")
_GRAMMARS = {"ts": ("typescript",), "mts": ("typescript",), "cts": ("typescript",), "tsx": ("tsx",)}
_COMPONENTS = ("vue", "svelte", "astro")
_SCRIPTS = re.compile(rb"<script\b[^>]*>(.*?)</script>|\A---\r?\n(.*?)\n---", re.DOTALL)
_PATH = re.compile(r"[\w@~#$<>./*{}\[\], +-]{1,200}")
_QUERY = """
(import_statement) @import
(export_statement source: (_)) @import
(call_expression function: [(import) (identifier) (member_expression)]) @call
(string_fragment) @string
"""


def parse(suffix: str, source: bytes) -> tuple[str, Node]:
    """With the grammar that fits best: a .js file may hold JSX, or type annotations for Babel."""
    if suffix in _COMPONENTS:
        scripts = [b"".join(found) for found in _SCRIPTS.findall(source)]
        outside = re.findall(rb"<script\b[^>]*\bsrc=([\"'][^\"']+[\"'])", source)
        suffix, source = "ts", b";\n".join([*scripts, *(b"import " + name for name in outside)])
    trees = ((grammar, syntax.parse(grammar, source)) for grammar in _GRAMMARS.get(suffix, ("javascript", "tsx")))
    first = next(trees)
    return next((one for one in trees if not one[1].has_error), first) if first[1].has_error else first


def read(settings: JavaScriptGraph, suffix: str, source: bytes) -> Facts:
    """`imports` must resolve. `mentions` and `strings` count only if they do. `prefixes` start computed imports."""
    grammar, root = parse(suffix, source)
    found = syntax.captures(grammar, _QUERY, root)
    facts: dict[str, set[str]] = defaultdict(set)
    for node in found.get("import", ()):
        clause = next((one for one in node.named_children if one.type == "import_require_clause"), node)
        is_type = any(child.type == "type" for child in node.children)
        facts["mentions" if is_type else "imports"].add(literal(field(clause, "source")) or "")
    for node in found.get("call", ()):
        _call(node, settings, facts)
    strings = {text(node) for node in found.get("string", ())} - facts["imports"] - facts["mentions"]
    facts["strings"] = {word for one in strings if len(one) < 400 for word in one.split() if _PATH.fullmatch(word)}
    names = {name.removeprefix("node:") for name in facts["imports"] | facts["mentions"]}
    facts["traits"].update(["spawns"] * (not names.isdisjoint(settings.spawners)))
    facts["traits"].update(["in_source"] * (b"import.meta.vitest" in source))
    known: Facts = {name: sorted(values) for name, values in facts.items() if values}
    return known | ({"error": syntax.error(root)} if root.has_error else {})


def literal(node: Node | None) -> str | None:
    """A string's value, unless it is computed."""
    if node is None or node.type not in ("string", "template_string"):
        return None
    parts = [_piece(child) for child in node.named_children]
    return None if None in parts else "".join(filter(None, parts))


def arguments(call: Node) -> list[Node]:
    given = field(call, "arguments")
    return [one for one in given.named_children if one.type != "comment"] if given and given.type == "arguments" else []


def _piece(node: Node) -> str | None:
    if node.type != "escape_sequence":
        return text(node) if node.type == "string_fragment" else None
    escape = text(node)[1:]
    if re.fullmatch(r"[xu]\{?[0-9a-fA-F]{2,5}\}?", escape):
        return chr(int(escape.strip("xu{}"), 16))
    return {"n": "\n", "t": "\t", "r": "\r", "\n": ""}.get(escape, escape)


def _call(node: Node, settings: JavaScriptGraph, facts: dict[str, set[str]]) -> None:
    callee = field(node, "function")
    name = text(callee) if callee and callee.end_byte - callee.start_byte < 40 else ""
    if name.partition(".")[0] in (*TESTS, *GROUPS):
        given = arguments(node)
        has_body = any(one.type in ("arrow_function", "function_expression") for one in given[1:])
        facts["traits"].update(["declares"] * (has_body or name.endswith((".each", ".for"))))
    elif name in settings.loaders and (given := arguments(node)):
        for one in given[0].named_children if given[0].type == "array" else given[:1]:
            if (value := literal(one)) is None:
                facts["prefixes"].add(_start(one))
            elif "*" in value or name.endswith(".context"):
                facts["prefixes"].add(re.split(r"[*{]", value.removeprefix("!"))[0])
            else:
                facts["imports" if name in ("import", "require") and not _is_tried(node) else "mentions"].add(value)


def _start(node: Node) -> str:
    """What a computed name is known to begin with."""
    while node.type == "binary_expression" and text(field(node, "operator")) == "+":
        node = field(node, "left") or node.children[0]
    if node.type == "template_string":
        return text(node)[1:-1].partition("${")[0]
    inner = arguments(node) if node.type == "call_expression" and text(field(node, "function")) == "import" else ()
    return literal(inner[0] if inner else node) or ""


def _is_tried(node: Node | None) -> bool:
    while node and node.type != "try_statement":
        node = node.parent
    return node is not None

"""YAML as plain data, with the line of every key and item."""

import datetime
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

from gate.formats.text import END_OF_FILE, decode

MAX_BYTES = 1 << 20
MAX_DEPTH = 50
MAX_NODES = 100_000

Where = tuple[str | int, ...]
_BARE = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|#.*|(?:^\s*+- |: |[\[,])\s*+([*!][^\s,\]}'"]*+)""")


class YamlError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")
        self.line = line
        self.problem = problem


@dataclass
class Document:
    data: Any = None
    lines: dict[Where, int] = field(default_factory=dict)
    spellings: dict[Where, str] = field(default_factory=dict)  # how numbers were typed: 3.10 is not 3.1
    duplicates: list[tuple[int, str]] = field(default_factory=list)
    tags: list[tuple[int, str]] = field(default_factory=list)

    def line(self, where: Where) -> int:
        while where and where not in self.lines:
            where = where[:-1]
        return self.lines.get(where, 1)


def parse(content: bytes) -> Document:
    """Read the last document of a file. Duplicate keys and custom tags are noted for the caller to judge."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    if len(content) > MAX_BYTES:
        raise YamlError(1, "the file is larger than the limit of 1 MiB")
    text = decode(content)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a reused anchor is valid YAML
            roots = [node for node in yaml.compose_all(text) if node.value != "" or node.tag.startswith("!")]
    except MarkedYAMLError as error:
        raise _explain(error) from None
    except YAMLError as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise YamlError(line, str(error).splitlines()[0]) from None
    document = Document()
    for root in roots:
        if document.data is not None:
            document.duplicates.append((root.start_mark.line + 1, "---"))
        document.data = _Builder(document, yaml.constructor).build(root, ())
    return document


def parse_mending(content: bytes) -> Document:
    """For a configuration: a glob that lacks its quotes is noted among the tags, and hides no other mistake."""
    noted: list[tuple[int, str]] = []
    while True:
        try:
            document = parse(content)
        except YamlError as error:
            lines = decode(content[:MAX_BYTES]).split("\n")
            anchors = set(re.findall(r"&([\w-]+)", "\n".join(lines)))
            near = (at for at in (error.line - 1, error.line - 2) if 0 <= at < len(lines) and len(noted) < MAX_DEPTH)
            bare = (
                (at, one) for at in near for one in _BARE.finditer(lines[at]) if one[1] and one[1][1:] not in anchors
            )
            if "limit" in error.problem or (found := next(bare, None)) is None:
                raise (YamlError(noted[0][0], why_quote(noted[0][1])) if noted else error) from None
            at, word = found
            lines[at] = f"{lines[at][: word.start(1)]}'{word[1]}'{lines[at][word.end(1) :]}"
            content = "\n".join(lines).encode()
            noted.append((at + 1, word[1]))
        else:
            document.tags += noted
            return document


def why_quote(word: str) -> str:
    return f"{word} is read as a YAML {'alias' if word.startswith('*') else 'tag'}; quote it"


def parse_bundled(content: bytes) -> Document:
    """gate's own files need no limits or explanations, so libyaml may read them. It is many times faster."""
    from ruamel.yaml import YAML

    constructor, parser = YAML(typ="safe").get_constructor_parser(content.decode())
    document = Document()
    if root := (parser if hasattr(parser, "get_single_node") else constructor.composer).get_single_node():
        document.data = _Builder(document, constructor).build(root, ())
    return document


def stream(file: TextIO, mapping: Callable[[list[tuple[str, Any]]], dict[str, Any]]) -> Iterator[Any]:
    """Each document of a file of any size. Scalars other than null stay text, and an alias is shared, not copied."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    events = YAML(typ="safe", pure=True).parse(_Unended(file))
    anchors: dict[str, Any] = {}

    def inside(depth: int) -> Iterator[Any]:
        for event in events:
            kind, line = type(event).__name__, event.start_mark.line + 1
            if kind in ("SequenceEndEvent", "MappingEndEvent"):
                return
            if depth > MAX_DEPTH:
                raise YamlError(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
            value: Any
            if kind == "AliasEvent":
                if event.anchor not in anchors:
                    raise YamlError(line, "a value that starts with * is read as an alias; quote it")
                yield anchors[event.anchor]
                continue
            if kind == "ScalarEvent":
                value = None if not event.style and event.value in ("", "~", "null", "Null", "NULL") else event.value
            elif kind == "SequenceStartEvent":
                value = list(inside(depth + 1))
            elif kind == "MappingStartEvent":
                value = _paired(list(inside(depth + 1)), mapping, line)
            else:
                continue
            if event.anchor:
                anchors[event.anchor] = value
            yield value

    try:
        yield from (document for document in inside(0) if document is not None)
    except MarkedYAMLError as error:
        raise _explain(error) from None
    except YAMLError as error:
        raise YamlError(1, f"not valid YAML ({str(error).splitlines()[0]})") from None


@dataclass
class _Unended:
    file: TextIO

    def read(self, size: int) -> str:
        return self.file.read(size).removesuffix(END_OF_FILE)


def _paired(items: list[Any], mapping: Callable[[list[tuple[str, Any]]], dict[str, Any]], line: int) -> dict[str, Any]:
    if any(isinstance(key, list | dict) for key in items[::2]):
        raise YamlError(line, "a key must be plain text; quote it")
    found = mapping([(key or "null", value) for key, value in zip(items[::2], items[1::2], strict=True)])
    merged = found.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict) or len(other) > MAX_DEPTH:
            raise YamlError(line, f"<< takes mappings of at most {MAX_DEPTH} keys")
        found.update({key: value for key, value in other.items() if key not in found})
    return found


def dump(data: Any) -> str:
    import io

    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = None
    yaml.width = 120
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    # ruamel leaves text that starts with a colon bare, and then cannot read it inside brackets.
    yaml.representer.add_representer(
        str, lambda to, text: to.represent_scalar("tag:yaml.org,2002:str", text, "'" if text[:1] == ":" else None)
    )
    out = io.StringIO()
    yaml.dump(data, out)
    return out.getvalue()


def _explain(error: Any) -> YamlError:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    said = ": ".join(filter(None, (error.context, error.problem)))
    if type(error).__name__ == "MaxDepthExceededError":
        return YamlError(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
    if "alias" in said:
        return YamlError(line, "a value that starts with * is read as an alias; quote it")
    if "tag" in said:
        return YamlError(line, "a value that starts with ! is read as a tag; quote it")
    if "\\t" in said:
        return YamlError(line, "YAML does not allow tabs here; indent with spaces")
    if "escape" in said:
        return YamlError(line, f"{said}; put text with backslashes in single quotes")
    return YamlError(line, f"not valid YAML ({said})")


@dataclass
class _Builder:
    """Expands aliases while counting, so that a few hundred bytes cannot become a billion nodes."""

    document: Document
    constructor: Any
    nodes: int = 0

    def build(self, node: Any, where: Where, depth: int = 0) -> Any:
        line = node.start_mark.line + 1
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise YamlError(line, f"more than the limit of {MAX_NODES:,} nodes after expanding aliases")
        if depth > MAX_DEPTH:
            raise YamlError(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
        tag = str(node.tag)
        if not tag.startswith("tag:yaml.org"):
            self.document.tags.append((line, tag))
        if node.id == "mapping":
            return self._mapping(node, where, depth + 1)
        if node.id == "sequence":
            for index, item in enumerate(node.value):
                self.document.lines[(*where, index)] = item.start_mark.line + 1
            return [self.build(item, (*where, index), depth + 1) for index, item in enumerate(node.value)]
        return self._scalar(node, tag.rpartition(":")[2], where)

    def _mapping(self, node: Any, where: Where, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if key.id != "scalar":
                raise YamlError(line, "a key must be plain text; quote it")
            if str(key.tag).endswith(":merge"):
                for source in value.value if value.id == "sequence" else [value]:
                    merged = self.build(source, where, depth)
                    if not isinstance(merged, dict):
                        raise YamlError(line, "<< takes a mapping or a list of mappings")
                    inherited = merged | inherited
                continue
            if key.value in own:
                self.document.duplicates.append((line, key.value))
            self.document.lines[(*where, key.value)] = line
            own[key.value] = self.build(value, (*where, key.value), depth)
        return inherited | own

    def _scalar(self, node: Any, kind: str, where: Where) -> Any:
        if kind not in ("null", "bool", "int", "float"):
            return node.value  # dates stay as they were typed
        try:
            value = self.constructor.construct_object(node)
        except (ValueError, KeyError):
            return node.value
        self.document.spellings[where] = node.value
        return value


def parse_date(text: str) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        return None

"""What a change did to Rust tests. Most of them live in the files that they test, so the base's are grafted on."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from gate.graph import syntax
from gate.graph.rust.crates import Crate, Crates
from gate.graph.syntax import Node, text
from gate.model import paths
from gate.model.change import Change, Hunk
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import Results, file_of
from gate.runners import outlines
from gate.runners.outlines import Outline
from gate.runners.protocol import TestEdits
from gate.runners.pruning import Complaint, Cut, lineage

_TEST = re.compile(r"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|\w+_test)\b")
_TEST_ONLY = re.compile(r"#!?\[\s*cfg\(\s*(all\(.*)?(?<!not\()\btest\b")
_DOCS = ("///", "//!", "/**", "/*!")
_NAMED = re.compile(r"(?!impl_)\w+_item|enum_variant|field_declaration|macro_definition")


@dataclass(frozen=True)
class _Item:
    path: tuple[str, ...]  # of the modules and types around it
    node: Node
    before: tuple[Node, ...]  # its attributes and comments

    @property
    def name(self) -> str:
        return re.sub(r"<.*", "", text(syntax.field(self.node, "name") or syntax.field(self.node, "type")))

    @property
    def attributes(self) -> str:
        return " ".join(text(one) for one in self.before if one.type == "attribute_item")

    @property
    def docs(self) -> list[Node]:
        return [one for one in self.before if text(one).startswith(_DOCS[::2])]

    @property
    def span(self) -> tuple[int, int]:
        return (*self.before, self.node)[0].start_byte, self.node.end_byte

    @property
    def is_test(self) -> bool:
        return self.node.type == "function_item" and bool(_TEST.search(self.attributes))

    @property
    def is_for_tests(self) -> bool:
        return self.is_test or bool(_TEST_ONLY.search(self.attributes))


@dataclass
class _File(Outline):
    source: bytes = b""
    parts: list[_Item] = field(default_factory=list)  # the outermost items that are there for tests
    examples: dict[str, list[Node]] = field(default_factory=dict)  # each item's documentation
    places: dict[str, int] = field(default_factory=dict)  # where each item starts
    ends: dict[tuple[str, ...], int] = field(default_factory=dict)  # where more can be added to each module or impl
    listing: set[str] = field(default_factory=set)  # all that decides which tests exist and run
    switches: set[str] = field(default_factory=set)  # the part of it whose addition can hide one


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterator[str]:
    """Rust declares and ignores its tests in the source, so a base that has no others need not even be built."""
    change, crates = plan.change, Crates(plan.change.after)
    asked = {file_of(test) for test, case in head.entries() if case.outcome.failing}
    for path in (path for path in change.paths if path.endswith(".rs") and path in change.before):
        old, new = (_read(path, side.read(path) or b"") for side in (change.before, change.after))
        if not (old.listing <= new.listing and old.switches == new.switches):
            crate = crates.of(path)
            asked.update(target.root for target in crate.targets) if crate else asked.update(command.collects)
    return (root for root in command.collects if root not in asked and root in change.after and root in head.scopes)


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change = plan.change
    files = [path for path in change.paths if path.endswith(".rs")]
    layouts = [Crates(side) for side in (change.before, change.after)] if files else []
    whole = {path for path in files if path in support or _is_a_test_module(path, change)}
    identify = partial(_ids, layouts)
    found = outlines.compare(change, files, lambda path, source: _read(path, source, path in whole), identify, hunks)
    data = [path for path in support if path not in plan.graph.modules]
    owners = {path: layouts[0].of(path) for path in (*files, *data) if layouts}
    crateless = {path for path, crate in owners.items() if crate and crate.folder not in layouts[1].crates}
    restore = {
        path: change.before.read(path) for path in (*whole, *data) if path in change.before and path not in crateless
    }
    orphans = set(crateless)
    for path in (path for path in files if path in change.before and path not in whole):
        old, new = _read(path, change.before.read(path) or b""), _read(path, change.after.read(path) or b"")
        heir = _read(path, change.after.read(change.renames[path]) or b"") if path in change.renames else None
        gone = {name for name in old.tests if name.startswith("doc ") and name[4:] not in new.places}
        if path not in change.after:
            gone = {
                name
                for name in old.tests
                if heir is None or (name in heir.tests and heir.tests[name].code == old.tests[name].code)
            }
        elif old.tests != new.tests or old.rest != new.rest:
            restore[path] = _grafted(old, new)
        orphans.update(test for name in gone for test in identify(path, name))
    shaken = [
        crate
        for path in (*found.altered, *data)
        if path in change.before
        for crates in layouts
        if (crate := crates.of(path))
    ]
    edited = frozenset(target.root for crate in shaken for target in crate.targets)
    removed = outlines.removed(change, files, _definitions)
    return TestEdits(restore, edited, found.successors, removed, found.lost, frozenset(orphans))


def doc_name(name: str, workspace: str, crate: Crate | None) -> str:
    """`src/lib.rs - Item::method`, with the file from its crate's folder and no type parameters."""
    file, joint, item = name.partition(" - ")
    return (
        paths.relative(paths.join(workspace, file), crate.folder if crate else "") + joint + re.sub(r"<.*>", "", item)
    )


def cut(node: Node, complaint: Complaint) -> Cut | None:
    """What to make of the code that the compiler complains of. Only test code is touched."""
    around = lineage(node)
    items = [item for item in _items(around[-1]) if item.span[0] <= node.start_byte < item.span[1]]
    in_tests = re.search(r"(^|/)tests?(/|\.rs$)", complaint.path) or any(item.is_for_tests for item in items)
    if not (items and in_tests):
        return None
    if test := next((item for item in items if item.is_test), None):
        return (
            *test.span,
            f'#[test] fn {test.name}() {{ panic!("{{}}", {json.dumps(complaint.message, ensure_ascii=False)}) }}',
        )
    if name := next((one for one in around if one.parent and one.parent.type == "use_list" and one.is_named), None):
        comma = name.next_sibling if name.next_sibling and name.next_sibling.type == "," else name
        return name.start_byte, comma.end_byte, ""
    return *items[-1].span, ""


def _items(node: Node, path: tuple[str, ...] = ()) -> Iterator[_Item]:
    """Outer items first."""
    before: list[Node] = []
    for child in node.named_children:
        if child.type == "attribute_item" or ("comment" in child.type and not text(child).startswith(_DOCS[1::2])):
            before.append(child)
        elif "comment" not in child.type:
            yield (item := _Item(path, child, tuple(before)))
            before = []
            if child.type != "function_item" and (body := syntax.field(child, "body")):
                yield from _items(body, (*path, item.name))


def _read(path: str, source: bytes, whole: bool = False) -> _File:
    """With `whole`, all of the file is there for tests."""
    source = syntax.utf8(source)
    root = syntax.parse("rust", source)
    file = _File(source=source, ends={(): len(source)}, places={"": 0})
    file.examples[""] = [one for one in root.named_children if text(one).startswith(_DOCS[1::2])]
    for item in _items(root):
        name, body = "::".join((*item.path, item.name)), syntax.field(item.node, "body")
        inside = whole or bool(file.parts and file.parts[-1].span[1] >= item.span[1])
        file.parts += [item] * (item.is_for_tests and not inside)
        if item.is_test:
            file.add(name, item.node, item.attributes + outlines.tokens(item.node))
            file.listing.add(f"{name} {item.attributes}")
            continue
        is_module = item.node.type == "mod_item"
        if (inside or item.is_for_tests) and not is_module and item.node.type != "use_declaration":
            file.rest.add(outlines.tokens(item.node))
        if item.name and (item.node.type != "impl_item" or item.docs):
            file.examples[name] = item.docs or file.examples.get(name, [])
            file.places.setdefault(name, item.span[0])
        if body and item.node.type in ("mod_item", "impl_item"):
            file.ends.setdefault((*item.path, item.name), body.end_byte - 1)
        if is_module or re.match(r"(inner_attribute_item|macro_\w+|expression_statement)$", item.node.type):
            file.listing.add(f"{name} {item.attributes} {'' if is_module else outlines.tokens(item.node)}")
        if re.search(
            r"\b(cfg|cfg_attr|include_str)\b",
            own := text(item.node) if item.node.type == "inner_attribute_item" else item.attributes,
        ):
            file.switches.update([f"{name} {own}"] * (not _TEST_ONLY.match(own)))
    for name, docs in file.examples.items():
        if examples := re.findall(r"(?s)(?:```|~~~).*?(?:```|~~~)|(?://[/!] {5,}.*?\n)+", "".join(map(text, docs))):
            file.add(f"doc {name}", docs[0], "".join(examples))
            fences = (one.partition("\n")[0] for one in examples)
            file.listing.update(f"doc {name} {at} {fence}" for at, fence in enumerate(fences))
    return file


def _grafted(old: _File, new: _File) -> bytes:
    """The head's code, with the base's tests and examples."""
    cuts = [(*item.span, "") for item in new.parts]
    for item in (item for item in old.parts if item.path in new.ends):
        at = new.ends[item.path]
        cuts.append((at, at, f"\n{old.source[slice(*item.span)].decode()}\n"))
    for name, docs in old.examples.items():
        if (
            f"doc {name}" in old.tests
            and name in new.places
            and new.tests.get(f"doc {name}") != old.tests[f"doc {name}"]
        ):
            first, *others = [(one.start_byte, one.end_byte) for one in new.examples[name]] or [(new.places[name],) * 2]
            cuts += [
                (*first, "".join(text(one).rstrip("\n") + "\n" for one in docs)),
                *((*span, "") for span in others),
            ]
    return outlines.spliced(new.source, cuts)


def _ids(layouts: list[Crates], path: str, name: str) -> set[str]:
    """By where Rust's convention puts a module. It may be part of more than one target."""
    found = set()
    for crate in filter(None, (crates.of(path) for crates in layouts)):
        is_root = any(target.root == path for target in crate.targets)
        for target in (one for one in crate.targets if one.root == path or not is_root):
            if paths.within(path, paths.parent(target.root)):
                inner = "" if is_root else re.sub(r"(/mod)?\.rs$", "", paths.relative(path, paths.parent(target.root)))
                item = "::".join(filter(None, [*inner.split("/"), name.removeprefix("doc ")]))
                documented = " - ".join(filter(None, [paths.relative(path, crate.folder), item]))
                found.add(f"{target.root}::{documented if name.startswith('doc ') else item}")
    return found


def _is_a_test_module(path: str, change: Change) -> bool:
    """Whether the base declares it as `#[cfg(test)] mod name;`."""
    module = re.sub(r"(/mod)?\.rs$", "", path)
    folder = paths.parent(module)
    owners = [f"{folder}.rs", *(paths.join(folder, name) for name in ("mod.rs", "lib.rs", "main.rs"))]
    parts = (
        item
        for owner in owners
        if owner in change.before
        for item in _read(owner, change.before.read(owner) or b"").parts
    )
    return any(item.node.type == "mod_item" and item.name == paths.name(module) for item in parts)


def _definitions(path: str, source: bytes) -> Iterator[str]:
    return (
        item.name
        for item in _items(syntax.parse("rust", source))
        if _NAMED.fullmatch(item.node.type) and not item.is_test
    )

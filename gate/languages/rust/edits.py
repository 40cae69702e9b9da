"""What a change did to Rust tests.

Most of them live in the files that they test, so the base's tests are run by grafting them onto the head's files.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial

from gate.languages.common import declarations, rewriting, syntax
from gate.languages.common.pruning import CompileError
from gate.languages.common.rewriting import Replacement
from gate.languages.common.syntax import Node
from gate.languages.rust.crates import Crates
from gate.languages.rust.declarations import DOC_TEST, RustFile, definitions, read_tests
from gate.languages.rust.items import items_in
from gate.model import paths
from gate.model.change import Change, Hunk, Snapshot
from gate.model.command import Command
from gate.model.edits import TestEdits
from gate.model.plan import Plan
from gate.model.results import Results, file_of

_TEST_PATH = re.compile(r"(^|/)tests?(/|\.rs$)")


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterator[str]:
    """Rust declares and ignores its tests in the source, so a base that has no others need not even be built."""
    change, crates = plan.change, Crates(plan.change.after)
    to_ask = {file_of(test) for test, case in head.entries() if case.outcome.failing}
    for path in change.paths:
        if not (path.endswith(".rs") and path in change.before):
            continue
        old, new = _read(change.before, path), _read(change.after, path)
        if old.test_inventory <= new.test_inventory and old.conditions == new.conditions:
            continue
        crate = crates.of(path)
        to_ask.update([target.root for target in crate.targets] if crate else command.collects)
    return (root for root in command.collects if root not in to_ask and root in change.after and root in head.scopes)


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change = plan.change
    sources = [path for path in change.paths if path.endswith(".rs")]
    test_files = {path for path in sources if path in support or _is_test_module(path, change.before)}
    data = [path for path in support if path not in plan.graph.modules]
    layouts = [Crates(change.before), Crates(change.after)] if sources else []
    ids_of = partial(_test_ids, layouts)
    differences = declarations.compare(
        change, sources, lambda path, source: read_tests(source, all_for_tests=path in test_files), hunks, ids_of
    )

    in_deleted_crates = {path for path in (*sources, *data) if layouts and _is_in_deleted_crate(path, *layouts)}
    restore = {
        path: change.before.read(path)
        for path in (*test_files, *data)
        if path in change.before and path not in in_deleted_crates
    }
    removed_with_code = set(in_deleted_crates)
    for path in sources:
        if path in test_files or path not in change.before:
            continue
        old, new = _read(change.before, path), _read(change.after, path)
        if path in change.after and (old.tests != new.tests or old.support_code != new.support_code):
            restore[path] = with_old_tests(old, new)
        for name in _tests_of_deleted_code(change, path, old, new):
            removed_with_code.update(ids_of(path, name))

    altered = [path for path in (*differences.altered_files, *data) if path in change.before]
    altered_crates = [crate for path in altered for crates in layouts if (crate := crates.of(path))]
    return TestEdits(
        restore=restore,
        edited=frozenset(target.root for crate in altered_crates for target in crate.targets),
        successors=differences.successors,
        removed=declarations.removed_definitions(change, sources, definitions),
        lost=differences.lost,
        removed_with_code=frozenset(removed_with_code),
    )


def with_old_tests(old: RustFile, new: RustFile) -> bytes:
    """The new version's code, with the old version's tests and doc tests in the place of its own."""
    replacements = [Replacement(item.start, item.end) for item in new.test_items]
    for item in old.test_items:
        if item.path in new.body_ends:
            end = new.body_ends[item.path]
            replacements.append(Replacement(end, end, f"\n{old.source[item.start : item.end].decode()}\n"))
    for name, comments in old.doc_comments.items():
        old_test = old.tests.get(DOC_TEST + name)
        if old_test and name in new.item_starts and old_test != new.tests.get(DOC_TEST + name):
            old_text = "".join(syntax.text(comment).rstrip("\n") + "\n" for comment in comments)
            replacements += _replace_documentation(new, name, old_text)
    return rewriting.apply(new.source, replacements)


def repair(node: Node, error: CompileError) -> Replacement | None:
    """Removes the test code that has a compile error. A test is made to fail with the error. Other code stays."""
    enclosing = syntax.enclosing(node)
    items = [item for item in items_in(enclosing[-1]) if item.start <= node.start_byte < item.end]
    is_test_code = _TEST_PATH.search(error.path) or any(item.is_test_only for item in items)
    if not (items and is_test_code):
        return None
    for item in items:
        if item.is_test:
            message = json.dumps(error.message, ensure_ascii=False)
            return Replacement(item.start, item.end, f'#[test] fn {item.name}() {{ panic!("{{}}", {message}) }}')
    for part in enclosing:
        if part.is_named and part.parent and part.parent.type == "use_list":
            return rewriting.remove_from_list(part)
    innermost = items[-1]
    return Replacement(innermost.start, innermost.end)


def _read(snapshot: Snapshot, path: str) -> RustFile:
    return read_tests(snapshot.read(path) or b"")


def _is_in_deleted_crate(path: str, before: Crates, after: Crates) -> bool:
    crate = before.of(path)
    return crate is not None and crate.folder not in after.by_folder


def _tests_of_deleted_code(change: Change, path: str, old: RustFile, new: RustFile) -> list[str]:
    """The names of the tests in a source file that went away together with the code that they test."""
    if path in change.after:
        doc_tests = [name for name in old.tests if name.startswith(DOC_TEST)]
        return [name for name in doc_tests if name.removeprefix(DOC_TEST) not in new.item_starts]
    if path not in change.renames:
        return list(old.tests)
    # A test that moved with its file, as it was, has a new id and is not lost.
    moved = _read(change.after, change.renames[path]).tests
    return [name for name, test in old.tests.items() if name in moved and moved[name].code == test.code]


def _replace_documentation(file: RustFile, name: str, text: str) -> list[Replacement]:
    if not file.doc_comments[name]:
        return [Replacement(file.item_starts[name], file.item_starts[name], text)]
    first, *others = file.doc_comments[name]
    return [Replacement.of(first, text), *map(Replacement.of, others)]


def _test_ids(layouts: list[Crates], path: str, name: str) -> set[str]:
    """The ids that a test may have, going by where Rust's convention puts a module.

    A file may be part of more than one target.
    """
    ids = set()
    for crates in layouts:
        crate = crates.of(path)
        if crate is None:
            continue
        rooted_here = [target for target in crate.targets if target.root == path]
        for target in rooted_here or crate.targets:
            top = paths.parent(target.root)
            if not paths.within(path, top):
                continue
            modules = [] if rooted_here else _without_module_suffix(paths.relative(path, top)).split("/")
            test = "::".join(filter(None, [*modules, name.removeprefix(DOC_TEST)]))
            if name.startswith(DOC_TEST):
                test = " - ".join(filter(None, [paths.relative(path, crate.folder), test]))
            ids.add(f"{target.root}::{test}")
    return ids


def _is_test_module(path: str, snapshot: Snapshot) -> bool:
    """Whether its parent module declares it as `#[cfg(test)] mod name;`."""
    module = _without_module_suffix(path)
    folder = paths.parent(module)
    parents = [f"{folder}.rs", *(paths.join(folder, name) for name in ("mod.rs", "lib.rs", "main.rs"))]
    return any(
        item.is_module and item.name == paths.name(module)
        for parent in parents
        if parent in snapshot
        for item in _read(snapshot, parent).test_items
    )


def _without_module_suffix(path: str) -> str:
    return re.sub(r"(/mod)?\.rs$", "", path)

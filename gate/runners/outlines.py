"""What a change did to tests, from the outlines of their files on both sides."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from gate.graph import syntax
from gate.graph.syntax import Node
from gate.model import paths
from gate.model.change import Change, Hunk


@dataclass(frozen=True)
class Declared:
    lines: range
    code: str


@dataclass
class Outline:
    tests: dict[str, Declared] = field(default_factory=dict)  # by name within the file
    rest: set[str] = field(default_factory=set)  # the other code that is there for them, imports aside

    def add(self, name: str, node: Node, code: str | None = None) -> None:
        self.tests[name] = Declared(range(node.start_point[0] + 1, node.end_point[0] + 2), code or tokens(node))

    def alters(self, old: "Outline") -> bool:
        """Whether a test that both have may now expect something else."""
        kept = old.tests.keys() & self.tests.keys()
        return self.rest != old.rest or any(old.tests[name].code != self.tests[name].code for name in kept)


@dataclass(frozen=True)
class Compared:
    altered: frozenset[str]  # files
    lost: frozenset[str]
    successors: dict[str, frozenset[str]]


def compare(
    change: Change,
    files: Collection[str],
    outline: Callable[[str, bytes], Outline],
    identify: Callable[[str, str], Iterable[str]],
    hunks: Callable[[str], list[Hunk]],
) -> Compared:
    """`identify` gives the ids that a file's test of some name may have."""
    old, new = (
        {path: outline(path, side.read(path) or b"") for path in files} for side in (change.before, change.after)
    )
    added = [(path, name) for path in files for name in new[path].tests if name not in old[path].tests]
    lost = [(path, name) for path in files for name in old[path].tests if name not in new[path].tests]
    successors: dict[str, frozenset[str]] = {}
    for path, name in lost:
        now, span = change.renames.get(path, path), old[path].tests[name].lines
        touching = [hunk.new for hunk in hunks(now) if any(line in hunk.old for line in span)]
        heirs = frozenset(
            test
            for file, heir in added
            if heir == name or (file == now and any(new[file].tests[heir].lines[0] in lines for lines in touching))
            for test in identify(file, heir)
        )
        successors |= dict.fromkeys(identify(path, name) if heirs else (), heirs)
    altered = (path for path in files if path in change.before and path in change.after and new[path].alters(old[path]))
    return Compared(frozenset(altered), frozenset(test for one in lost for test in identify(*one)), successors)


def launchers(change: Change, path: str, outline: Outline, deleted: Collection[str]) -> Iterator[str]:
    """Tests that name `deleted` source or its folder, as one does to start it. A helper speaks for its file."""
    gone = {place for one in deleted for place in (one, paths.parent(one)) if place not in change.after.all_folders}
    parts = {f"{path}::{name}": test.code for name, test in outline.tests.items()}
    for test, code in (parts | ({} if path in change.after else {path: " ".join(outline.rest)})).items():
        named = re.findall(r"""["'`](\.\.?/[\w./-]+)["'`]""", code)
        yield from [test] * any(paths.join(paths.parent(path), name) in gone for name in named)


def deleted(change: Change, sources: Iterable[str]) -> list[str]:
    return [path for path in sources if path not in change.after and path not in change.renames]


def removed(change: Change, files: Iterable[str], names: Callable[[str, bytes], Iterable[str]]) -> frozenset[str]:
    """The names that these files defined, and that none of them defines any longer."""
    changed = list(files)
    old, new = (
        {name for path in changed for name in names(path, side.read(path) or b"")}
        for side in (change.before, change.after)
    )
    return frozenset(old - new)


def tokens(node: Node, but: Collection[Node] = ()) -> str:
    """Its code without comments or layout."""
    found, pending = [], [node]
    while pending:
        one = pending.pop()
        if "comment" in one.type or one in but:
            continue
        if one.child_count and "string" not in one.type:
            pending += reversed(one.children)
        else:
            found.append(syntax.text(one))
    return " ".join(found)


def spliced(source: bytes, cuts: Iterable[tuple[int, int, str]]) -> bytes:
    """With each span of bytes replaced. Of spans that overlap, the outer one counts."""
    parts, at = [], 0
    for start, end, text in sorted(set(cuts), key=lambda cut: (cut[0], -cut[1], cut[2])):
        if start >= at:
            parts += [source[at:start], text.encode()]
            at = end
    return b"".join([*parts, source[at:]])

"""What a change does to the files that a manifest names."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from gate.model.change import Change, Snapshot
from gate.model.finding import Cell, Finding, Source
from gate.model.packaging import Manifest, Reference


def broken(old: Manifest | None, new: Manifest, change: Change, is_ignored: Callable[[str], bool]) -> Iterator[Finding]:
    """What is wrong with the head's manifest that was not wrong with the base's. An ignored file may be generated."""
    old = old or Manifest(new.path)
    already = {(known.key, known.written) for known in old.references if _fault(known, change.before)}
    for reference in new.references:
        if (reference.key, reference.written) in already or not (fault := _fault(reference, change.after)):
            continue
        if not reference.must_exist and _fault(reference, change.before):
            continue
        if _found(reference, change.after) or not is_ignored(_expected(reference, change)):
            message = f"Its {reference.key} names {reference.written}, {fault}."
            yield _regression(new.path, message, _remedy(new.path, reference, change))
    for flaw in new.flaws:
        if flaw not in old.flaws:
            yield _regression(new.path, flaw, f"Fix {new.path}.")


def affects(reference: Reference, change: Change) -> bool:
    """Whether the change removes what the reference names, or edits the part of it that the build reads."""
    before, after = _found(reference, change.before), _found(reference, change.after)
    if bool(before) != bool(after):
        return True
    edited = {*before, *after}.intersection(change.paths) if reference.is_read else ()
    return any(_read(reference, change.before, path) != _read(reference, change.after, path) for path in edited)


def _fault(reference: Reference, snapshot: Snapshot) -> str | None:
    found = _found(reference, snapshot)
    if not found:
        return "which does not exist"
    if reference.defines and not any(_read(reference, snapshot, path) for path in found):
        return f"which {found[0]} does not define"
    return None


def _found(reference: Reference, snapshot: Snapshot) -> list[str]:
    found = []
    for candidate in reference.candidates:
        if candidate in snapshot or candidate in snapshot.all_folders or _is_opaque(candidate, snapshot):
            found.append(candidate)
        elif re.search(r"[*?\[]", candidate):
            pattern = candidate.replace("**/", "*")
            found += [path for path in (*snapshot.files, *snapshot.all_folders) if fnmatchcase(path, pattern)]
    return found


def _is_opaque(path: str, snapshot: Snapshot) -> bool:
    """Whether it lies where the tree may not list it: outside, in a submodule, or behind a link to a folder."""
    doors = (*snapshot.submodules, *(link for link, target in snapshot.links.items() if target in snapshot.all_folders))
    return path.startswith(("../", "/")) or any(f"{path}/".startswith(f"{door}/") for door in doors)


def _read(reference: Reference, snapshot: Snapshot, path: str) -> list[bytes]:
    content = snapshot.read(path) or b""
    if reference.defines is None:
        return [content]
    return [found[0] for found in re.finditer(reference.defines.encode(), content)]


def _expected(reference: Reference, change: Change) -> str:
    return (_found(reference, change.before) or reference.candidates)[0]


def _remedy(manifest: str, reference: Reference, change: Change) -> str:
    if moved := change.renames.get(_expected(reference, change)):
        return f"The change moved it to {moved}. Name that in {manifest}."
    return f"Put it there, or change {manifest}."


def _regression(path: str, message: str, remedy: str) -> Finding:
    return Finding(Source.PLAN, Cell.REGRESSED, path, message, path=path, remedy=remedy)

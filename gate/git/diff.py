"""What differs between two trees."""

import re
from dataclasses import replace

from gate.git.repository import Repository, entries
from gate.git.trees import Listing
from gate.model.change import FileChange, Hunk, Snapshot, Status

_STATUS = {"A": Status.ADDED, "D": Status.DELETED, "R": Status.RENAMED}
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def between(repo: Repository, before: str, after: str, renames: bool = True) -> tuple[list[FileChange], Listing]:
    """The changed files, and what to lay over the first tree's listing to get the second's."""
    if before == after:
        return [], {}
    options = ["-M", "-l1000"] if renames else ["--no-renames"]
    out = repo.run("diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", *options, before, after)
    fields = iter(entries(out))
    files = []
    listing: Listing = {}
    # Each change is ":OLD_MODE MODE OLD_BLOB BLOB STATUS", then the old path if it is a rename, then the path.
    for header in fields:
        _, mode, _, blob, code = header.split(" ")
        status = _STATUS.get(code[0], Status.MODIFIED)
        old_path = next(fields) if status is Status.RENAMED else None
        path = next(fields)
        files.append(FileChange(path, status, old_path))
        listing[path] = None if status is Status.DELETED else (mode, blob)
        if old_path:
            listing.setdefault(old_path, None)
    return sorted(files, key=lambda file: file.path), listing


def with_submodules(
    repo: Repository, files: list[FileChange], before: Snapshot, after: Snapshot, in_place: bool
) -> list[FileChange]:
    """List the files inside each changed submodule. With `in_place`, uncommitted edits also make one changed."""
    by_path = {file.path: file for file in files}
    for path in {*before.submodules, *after.submodules}:
        submodule = repo.submodule(path)
        if submodule is None:
            continue
        if in_place and path not in by_path and submodule.is_dirty():
            by_path[path] = FileChange(path, Status.MODIFIED)
        if path in by_path:
            inside = entries(submodule.run("ls-files", "-z", "-c", "-o", "--exclude-standard"))
            by_path[path] = replace(by_path[path], inside=tuple(f"{path}/{name.rstrip('/')}" for name in inside))
    return [by_path[path] for path in sorted(by_path)]


def hunks(repo: Repository, old_blob: str, new_blob: str) -> list[Hunk]:
    """The changed lines, whatever the user's own diff settings are."""
    plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--text", "--diff-algorithm=myers", "--indent-heuristic"]
    out = repo.run("diff", "-U0", "--inter-hunk-context=0", *plain, old_blob, new_blob)
    return [
        Hunk(_lines(old_start, old_count), _lines(new_start, new_count))
        for old_start, old_count, new_start, new_count in _HUNK.findall(out)
    ]


def _lines(start: bytes, count: bytes) -> range:
    """git leaves the count out when it is 1."""
    return range(int(start), int(start) + int(count or 1))

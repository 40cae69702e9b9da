"""What differs between two trees."""

import re
from dataclasses import replace

from gate.git.repository import Repository, entries
from gate.model.change import FileChange, Hunk, Snapshot, Status

_STATUS = {"A": Status.ADDED, "D": Status.DELETED, "R": Status.RENAMED}
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def changed_files(repo: Repository, before: str, after: str, renames: bool = True) -> list[FileChange]:
    if before == after:
        return []
    options = ["-M", "-l1000"] if renames else ["--no-renames"]
    out = repo.run("diff-tree", "-r", "-z", "--name-status", "--ignore-submodules=none", *options, before, after)
    fields = iter(entries(out))
    files = []
    for code in fields:
        old_path = next(fields) if code[0] == "R" else None
        files.append(FileChange(next(fields), _STATUS.get(code[0], Status.MODIFIED), old_path))
    return sorted(files, key=lambda file: file.path)


def with_submodules(
    repo: Repository, files: list[FileChange], before: Snapshot, after: Snapshot, in_place: bool
) -> list[FileChange]:
    """Count a submodule as everything under it, and as changed when it has uncommitted edits."""
    by_path = {file.path: file for file in files}
    for path in {*before.submodules, *after.submodules}:
        inner = repo.submodule(path)
        if inner is None:
            continue
        if in_place and path not in by_path and inner.run("status", "--porcelain", "--ignore-submodules=none", "-uall"):
            by_path[path] = FileChange(path, Status.MODIFIED)
        if path in by_path:
            inside = entries(inner.run("ls-files", "-z", "-c", "-o", "--exclude-standard"))
            by_path[path] = replace(by_path[path], inside=tuple(f"{path}/{name.rstrip('/')}" for name in inside))
    return [by_path[path] for path in sorted(by_path)]


def hunks(repo: Repository, old_blob: str, new_blob: str) -> list[Hunk]:
    plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--text", "--diff-algorithm=myers", "--indent-heuristic"]
    out = repo.run("diff", "-U0", "--inter-hunk-context=0", *plain, old_blob, new_blob)
    return [Hunk(_lines(*match[:2]), _lines(*match[2:])) for match in _HUNK.findall(out)]


def _lines(start: bytes, count: bytes) -> range:
    return range(int(start), int(start) + int(count or 1))

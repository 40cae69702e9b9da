"""Snapshots and changes made from text, for tests that need no repository."""

from textwrap import dedent

from gate.model.change import Base, Change, FileChange, Head, Snapshot, Status


def snapshot(files):
    """Each file's content is text or bytes, or None if there is no such file. Its blob id spells that content."""
    blobs = {path: "=" + _as_bytes(content).hex() for path, content in files.items() if content is not None}
    return Snapshot("", blobs, lambda ids: {blob: bytes.fromhex(blob[1:]) for blob in ids})


def _as_bytes(content):
    return content if isinstance(content, bytes) else dedent(content).encode()


def change(files, edits):
    """An edit of None deletes the file."""
    changed = []
    for path, text in edits.items():
        if text is None:
            changed.append(FileChange(path, Status.DELETED))
        else:
            changed.append(FileChange(path, Status.MODIFIED if path in files else Status.ADDED))
    return Change(Base("", ""), Head.WORKTREE, None, snapshot(files), snapshot(files | edits), tuple(changed))

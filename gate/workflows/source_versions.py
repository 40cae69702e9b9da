"""Reading and comparing the versions that a file has in the base, the head and the recordings."""

from collections.abc import Collection, Iterable, Mapping

from gate.languages.source import SourceAnalysis
from gate.model.trace import Edit
from gate.workflows.session import Session


class SourceVersions:
    """A version is named by its blob. One that neither side has is read from the copy that its recording kept."""

    def __init__(self, session: Session) -> None:
        self._session = session
        change = session.change
        self._in_git = {*change.before.files.values(), *change.after.files.values()}
        self._edits: dict[object, Edit] = {}

    def compare(self, analysis: SourceAnalysis, old: str, new: str, version: tuple[int, int]) -> Edit:
        key = (analysis, old, new, version)
        if key not in self._edits:
            contents = self._read([old, new])
            self._edits[key] = analysis.compare(contents.get(old), contents.get(new), version)
        return self._edits[key]

    def read_files(self, tree: Mapping[str, str], wanted: Iterable[str]) -> dict[str, bytes] | None:
        """The content of those wanted paths that are in `tree`. None if any of it is no longer available."""
        blobs = {path: tree[path] for path in wanted if path in tree}
        contents = self._read(blobs.values())
        if any(blob not in contents for blob in blobs.values()):
            return None
        return {path: contents[blob] for path, blob in blobs.items()}

    def _read(self, blobs: Collection[str]) -> dict[str, bytes]:
        from_git = self._session.change.after.read_blobs(blob for blob in blobs if blob in self._in_git)
        contents = {}
        for blob in blobs:
            content = from_git[blob] if blob in from_git else self._session.state.traces.source(blob)
            if content is not None:
                contents[blob] = content
        return contents

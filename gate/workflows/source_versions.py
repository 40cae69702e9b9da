"""Reading the versions that a file has in the base, the head and the recordings, and caching what is made of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gate import __version__
from gate.languages.source import Blobs
from gate.ledger.cache import digest
from gate.workflows.session import Session

_KEPT_ANSWERS = 20_000


class SourceVersions:
    """A `SourceStore`. A version that neither side has is read from the copy that its recording kept."""

    def __init__(self, session: Session) -> None:
        self._session = session
        change = session.change
        self._in_git = {*change.before.files.values(), *change.after.files.values()}

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        wanted = set(blobs)
        contents = dict(self._session.change.after.read_blobs(wanted & self._in_git))
        for blob in wanted - self._in_git:
            if (content := self._session.state.traces.source(blob)) is not None:
                contents[blob] = content
        return contents

    def derived(self, kind: object, inputs: Iterable[Blobs], compute: Callable[..., object]) -> Mapping[Blobs, Any]:
        cache, namespace = self._session.state.cache, "derived from sources"
        prefix = digest(__version__, kind)
        keys = {blobs: " ".join([prefix, *blobs]) for blobs in inputs}
        stored = cache.get_many(namespace, keys.values())
        if missing := [blobs for blobs, key in keys.items() if key not in stored]:
            contents = self.read(blob for blobs in missing for blob in blobs)
            at_hand = [blobs for blobs in missing if all(blob in contents for blob in blobs)]
            fresh = {keys[blobs]: compute(*(contents[blob] for blob in blobs)) for blobs in at_hand}
            cache.put(namespace, fresh, keep=_KEPT_ANSWERS)
            stored |= fresh
        return {blobs: stored[key] for blobs, key in keys.items() if key in stored}

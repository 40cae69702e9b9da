"""Lists the files that a package.json offers to those who use the package."""

from collections.abc import Iterator

from gate.discovery.files import Files
from gate.formats import documents
from gate.model import paths
from gate.model.packaging import Reference

_ENTRY_KEYS = ("main", "module", "types", "typings")  # their values may leave out the suffix, or name a folder
_IMPLIED_SUFFIXES = (".js", ".json", ".node", ".d.ts", ".ts", ".tsx", ".jsx", ".mjs", ".cjs")


def references(files: Files, path: str) -> Iterator[Reference]:
    manifest, folder = files.parse("json", path), paths.parent(path)
    # `npm init` writes a `main` for every project, and nothing can import one that is private and stands alone.
    is_application = not folder and documents.at(manifest, "private") is True
    if not is_application:
        for key in _ENTRY_KEYS:
            written = documents.at(manifest, key)
            if isinstance(written, str):
                yield Reference(key, written, _candidates(paths.join(folder, written), files))
    for key in ("bin", "exports", "imports"):
        for written in dict.fromkeys(documents.texts(documents.at(manifest, key))):
            if key == "bin" or written.startswith("./"):
                yield Reference(key, written, (paths.join(folder, written),))


def _candidates(stem: str, files: Files) -> tuple[str, ...]:
    """The files that an entry point may be."""
    exact = [] if stem in files.snapshot.all_folders else [stem]
    with_suffix = [stem + suffix for suffix in _IMPLIED_SUFFIXES]
    indexes = [paths.join(stem, f"index{suffix}") for suffix in _IMPLIED_SUFFIXES]
    return (*exact, *with_suffix, *indexes)

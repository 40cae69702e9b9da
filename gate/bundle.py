"""Where gate's own data files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def _folder(name: str) -> Path:
    # A wheel carries them inside the package; a source checkout has them beside it.
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name


RULES = _folder("rules")
SCHEMAS = _folder("schemas")

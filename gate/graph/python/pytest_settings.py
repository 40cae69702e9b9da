"""Which files a pytest command will collect, worked out from its settings without starting it."""

import re
import shlex
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from gate.formats import documents
from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Command
from gate.model.globs import Globs

# In pytest's order of precedence, with the tables that hold its settings.
CONFIG_FILES = {
    "pytest.toml": ("pytest",),
    ".pytest.toml": ("pytest",),
    "pytest.ini": ("pytest",),
    ".pytest.ini": ("pytest",),
    "pyproject.toml": ("tool.pytest.ini_options", "tool.pytest"),
    "tox.ini": ("pytest",),
    "setup.cfg": ("tool:pytest",),
}
_DEFAULTS = {
    "python_files": "test_*.py *_test.py",
    "norecursedirs": "*.egg .* _darcs build CVS dist node_modules venv {arch}",
}
_TAKES_A_VALUE = re.compile(
    r"-[ckmnoprW]|--(ignore(-glob)?|deselect|rootdir|basetemp|confcutdir|config-file|override-ini|doctest-glob"
    r"|cov(-config|-report)?|junit-?xml|ds|html|log-file|import-mode|tb)"
)


@dataclass(frozen=True)
class Suite:
    config: str | None
    roots: tuple[str, ...]  # where collection starts
    operands: tuple[int, ...]
    pythonpath: tuple[str, ...]
    modules: tuple[str, ...]  # names in the settings that may be plugins or the project's settings module
    patterns: tuple[str, ...]
    doctest_modules: bool
    doctest_globs: tuple[str, ...]
    ignored: tuple[str, ...]
    pruned: tuple[str, ...]
    _visited: dict[str, bool] = field(default_factory=dict, compare=False, repr=False)

    def visits(self, folder: str) -> bool:
        """Whether collection enters `folder`."""
        if folder not in self._visited:
            below = bool(folder) and self.visits(paths.parent(folder)) and not self._prunes(folder)
            self._visited[folder] = below or folder in self.roots
        return self._visited[folder]

    def ignores(self, path: str) -> bool:
        return any(fnmatchcase(path, pattern) for pattern in self.ignored)

    def names_a_test(self, path: str) -> bool:
        patterns = self.patterns if path.endswith(".py") else self.doctest_globs
        return path in self.roots or any(_matches(path, pattern) for pattern in patterns)

    def _prunes(self, folder: str) -> bool:
        return self.ignores(folder) or any(_matches(folder, pattern) for pattern in self.pruned)


def read(command: Command, snapshot: Snapshot, env: Mapping[str, str]) -> Suite:
    start = next((at for at, word in enumerate(command.run) if re.fullmatch(r"(.*/)?py\.?test", word)), 0) + 1
    given, named = _parse(command.run[start:])
    folders = snapshot.all_folders

    def exists(word: str) -> bool:
        path = paths.join(command.folder, word.partition("::")[0])
        return path in snapshot or path in folders

    operands = [start + at for at in named if exists(command.run[start + at])]
    roots = [paths.join(command.folder, command.run[at].partition("::")[0]) for at in operands]
    chosen = [paths.join(command.folder, name) for name in _values(given, "-c", "--config-file")]
    config, settings = _find_config(snapshot, chosen, _common(roots, folders) if roots else command.folder)
    home = paths.parent(config) if config else command.folder

    extra = [
        *_words(settings.get("addopts")),
        *_words(dict(command.env).get("PYTEST_ADDOPTS", env.get("PYTEST_ADDOPTS"))),
    ]
    added, also_named = _parse(extra)
    options = added + given
    roots += [paths.join(command.folder, extra[at]) for at in also_named if exists(extra[at])]
    overrides = (value.partition("=") for value in _values(options, "-o", "--override-ini"))
    settings = {**_DEFAULTS, **settings, **{name: value for name, _, value in overrides}}
    if not roots and home == command.folder:
        wanted = [paths.join(home, pattern) for pattern in _words(settings.get("testpaths"))]
        roots = [path for pattern in wanted for path in _expand(pattern, folders, snapshot)]
    return Suite(
        config=config,
        roots=tuple(roots or [command.folder]),
        operands=tuple(operands),
        pythonpath=tuple(paths.join(home, folder) for folder in _words(settings.get("pythonpath"))),
        modules=(*_values(options, "-p", "--ds"), *_modules(settings)),
        patterns=tuple(_words(settings["python_files"])),
        doctest_modules=any(name == "--doctest-modules" for name, _ in options),
        doctest_globs=tuple(_values(options, "--doctest-glob") or ["test*.txt"]),
        ignored=tuple(paths.join(command.folder, path) for path in _values(options, "--ignore", "--ignore-glob")),
        pruned=tuple(_words(settings["norecursedirs"])),
    )


def _parse(words: Iterable[str]) -> tuple[list[tuple[str, str]], list[int]]:
    """Options with their values, and the places of the other words."""
    options, others = [], []
    numbered = enumerate(words)
    for at, word in numbered:
        if _TAKES_A_VALUE.fullmatch(word):
            options.append((word, next(numbered, (0, ""))[1]))
        elif word.startswith("--"):
            name, _, value = word.partition("=")
            options.append((name, value))
        elif word.startswith("-"):
            options.append((word[:2], word[2:]))
        else:
            others.append(at)
    return options, others


def _values(options: list[tuple[str, str]], *names: str) -> list[str]:
    return [value for name, value in options if name in names]


def _find_config(snapshot: Snapshot, chosen: list[str], folder: str) -> tuple[str | None, dict[str, Any]]:
    upwards = (paths.join(place, name) for place in paths.upwards(folder) for name in CONFIG_FILES)
    for path in chosen or upwards:
        found = tables(snapshot, path)
        if found is not None and (found or chosen or "pytest." in paths.name(path)):
            return path, found[0] if found else {}
    return None, {}


def tables(snapshot: Snapshot, path: str) -> list[dict[str, Any]] | None:
    """pytest's settings in one file. None if there is no such file, or it cannot be read, which discovery reports."""
    content = snapshot.read(path)
    try:
        data = None if content is None else documents.read("auto", path, content)
    except documents.Unreadable:
        return None
    keys = CONFIG_FILES.get(paths.name(path), ("pytest", "tool.pytest.ini_options", "tool:pytest"))
    return (
        None if data is None else [one for key in keys for one in documents.lookup(data, key) if isinstance(one, dict)]
    )


def _modules(settings: dict[str, Any]) -> list[str]:
    """Dotted names in the settings, such as a warning's class or DJANGO_SETTINGS_MODULE."""
    text = str([value for name, value in settings.items() if name not in ("addopts", "markers")])
    names = [*re.findall(r"[^\W\d]\w*(?:\.\w+)+", text), *_words(settings.get("DJANGO_SETTINGS_MODULE"))]
    return [name for name in names if not name.endswith(".py")]


def _words(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    try:
        return shlex.split(str(value or ""))
    except ValueError:
        return str(value).split()


def _common(roots: list[str], folders: Set[str]) -> str:
    places = paths.upwards(roots[0])
    return next(place for place in places if place in folders and all(paths.within(root, place) for root in roots))


def _expand(pattern: str, folders: Set[str], snapshot: Snapshot) -> list[str]:
    if not re.search(r"[*?[]", pattern):
        return [pattern] if pattern in folders or pattern in snapshot else []
    matching = Globs(("/" + pattern,))
    return sorted(
        path for path in (*folders, *snapshot.files) if path in matching and paths.parent(path) not in matching
    )


def _matches(path: str, pattern: str) -> bool:
    """As pytest matches: by name, or by the end of the path if the pattern has a slash."""
    return fnmatchcase("/" + path, "*/" + pattern) if "/" in pattern else fnmatchcase(paths.name(path), pattern)

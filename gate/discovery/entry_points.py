"""The entry points that a change touches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gate.discovery.files import Files
from gate.discovery.tools import Tools
from gate.formats import pipelines
from gate.formats.documents import lookup, texts
from gate.model import paths
from gate.model.config import EntryPoints
from gate.model.plan import Plan
from gate.model.trace import Function

_QUOTED = r"""\\.|"(?:[^"\\]|\\.)*+"|'[^']*+'"""
_LINE = re.compile(rf"(?:(?<!\S)#[^\n]*|{_QUOTED}|[^\n])+", re.DOTALL)
_WORD = re.compile(rf"#[^\n]*|(?:{_QUOTED}|\S)+", re.DOTALL)


@dataclass(frozen=True)
class Program:
    """A command that the project installs."""

    name: str
    folder: str
    target: str  # module:function, or a file

    @property
    def module(self) -> str:
        return self.target.partition(":")[0].strip()

    @property
    def symbol(self) -> str:
        return self.target.partition(":")[2].partition("[")[0].strip()

    def is_module(self, path: str) -> bool:
        dotted = "." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return path.endswith(".py") and paths.within(path, self.folder) and dotted.endswith("." + self.module)

    def is_file(self, path: str) -> bool:
        """A built file stands for its source: dist/cli.js for src/cli.ts."""

        def stem(file: str) -> str:
            return paths.relative(file, self.folder).partition("/")[2].rpartition(".")[0]

        own = paths.join(self.folder, self.target)
        return not self.symbol and paths.within(path, self.folder) and (path == own or stem(path) == stem(own) != "")


@dataclass(frozen=True)
class Invocation:
    """A run of one of the project's programs, without the values of its options."""

    program: str
    subcommand: str | None
    options: frozenset[str]

    def exercises(self, other: "Invocation") -> bool:
        return (self.program, self.subcommand) == (other.program, other.subcommand) and self.options >= other.options


def programs(files: Files, plan: Plan, settings: EntryPoints) -> list[Program]:
    found = []
    for package in plan.packages:
        for name, keys in settings.declared.items():
            if (path := paths.join(package.folder, name)) in files.snapshot:
                for table in (table for key in keys for table in lookup(files.parse("auto", path), key)):
                    found += [Program(name, package.folder, target) for name, target in _targets(table, package.names)]
    return found


def _targets(table: object, names: frozenset[str]) -> list[tuple[str, str]]:
    if isinstance(table, dict):
        return [(name, target) for name, target in table.items() if isinstance(target, str)]
    lines = [line.partition("=") for line in str(table).strip().splitlines()]
    return [
        (name.strip(), target.strip()) if target else (paths.name(min(names, default="")), name)
        for name, _, target in lines
    ]


def selects(settings: EntryPoints, path: str, function: Function) -> bool:
    """By `symbols` or `decorators`, within `paths` if there are any."""
    if settings.paths and path not in settings.paths:
        return False
    names = (function.name, function.name.rpartition(".")[2])
    by_name = any(fnmatchcase(name, pattern) for name in names for pattern in settings.symbols)
    return by_name or any(fnmatchcase(one, pattern) for one in function.decorators for pattern in settings.decorators)


def invocation(argv: Sequence[str], known: Sequence[Program], tools: Tools) -> Invocation | None:
    first, *args = tools.unwrapped(argv) if argv else ("",)
    as_module = "-m" in argv[: len(argv) - len(args)]
    for program in known:
        modules = (program.module, program.module.removesuffix(".__main__"), program.module.partition(".")[0])
        if first in modules if as_module else first == program.name:
            subcommand = args[0] if args and re.fullmatch(r"[a-z][\w-]*", args[0]) else None
            return Invocation(
                program.name, subcommand, frozenset(a.partition("=")[0] for a in args if a.startswith("-"))
            )
    return None


def new_steps(path: str, before: Files, after: Files, tools: Tools) -> Iterator[tuple[str, ...]]:
    """The commands that a CI file has at the head and did not have at the base."""
    for source in tools.config.discovery.sources.values():
        if source.reader in pipelines.READERS and path in source.files:
            old, new = (
                [step.argv for step in pipelines.READERS[source.reader](files.parse(source.reader, path), exact=False)]
                for files in (before, after)
            )
            yield from (argv for argv in new if argv not in old)


def differs_beyond_comments(old: str, new: str) -> bool:
    """For shell scripts, and others in which # starts a comment. Spaces count only inside quotes."""

    def meaning(text: str) -> list[list[str]]:
        lines = _LINE.findall(text.removeprefix("#!"))
        return [words for line in lines if (words := [one for one in _WORD.findall(line) if not one.startswith("#")])]

    return meaning(old) != meaning(new)


def is_named(settings: EntryPoints, path: str, files: Files) -> bool:
    """Whether a command in one of the `named_in` files runs it."""
    present = ((file, keys) for file, keys in settings.named_in.items() if file in files.snapshot)
    values = (value for file, keys in present for key in keys for value in lookup(files.parse("auto", file), key))
    return any(path in _commands_files(text) for text in texts(list(values)))


def _commands_files(command: str) -> list[str]:
    """Its words from the root, which a variable may stand for."""
    words = re.findall(r"[^\s;&|]+", re.sub(r"[\"']", "", command))
    return [re.sub(r"^(\$\{?\w+\}?/|\./)", "", word) for word in words]

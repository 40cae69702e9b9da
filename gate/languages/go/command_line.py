"""Splits a `go test` command line into its parts, and tells which packages it tests."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.model import paths

# Every other flag takes a value.
_SWITCH = re.compile(
    r"--?(test\.)?(a|n|v|x|c|race|msan|asan|cover|short|failfast|json|work|trimpath|benchmem|fullpath|modcacherw"
    r"|linkshared|buildvcs|artifacts)"
)
_SKIPPED_BY_WILDCARDS = re.compile(r"(^|/)([._]|vendor/|testdata/)")

ModuleFolders = Mapping[str, str]  # the folder of each module, by the module's path


class Flag(NamedTuple):
    name: str  # without its dashes
    value: str | None

    def __str__(self) -> str:
        return f"-{self.name}" if self.value is None else f"-{self.name}={self.value}"


@dataclass(frozen=True)
class CommandLine:
    start: tuple[str, ...]  # up to and including `test`
    flags: tuple[Flag, ...]
    patterns: tuple[str, ...]  # of packages, such as ./...
    pattern_positions: tuple[int, ...]
    program_arguments: tuple[str, ...]  # from -args on

    def covers(self, package: str, working_folder: str, modules: ModuleFolders) -> bool:
        """Whether the command, run in `working_folder`, tests the package in the folder `package`."""
        module_folders = set(modules.values())
        own_module = next((folder for folder in paths.upwards(package) if folder in module_folders), "")
        for pattern in self.patterns or (".",):
            prefix, wildcard, _ = pattern.partition("...")
            top = folder_of(prefix, working_folder, modules)
            if pattern in ("all", "work") or package == top:
                return True
            if not (wildcard and paths.within(package, top)):
                continue
            if _SKIPPED_BY_WILDCARDS.search(paths.relative(package, top) + "/"):
                continue
            # A wildcard stops at a nested module, unless it starts outside every module, as in a workspace.
            if paths.within(top, own_module) or not any(paths.within(top, folder) for folder in module_folders):
                return True
        return False


def folder_of(package: str, working_folder: str, modules: ModuleFolders) -> str:
    """The folder of a package that is named by its import path, or by a path from `working_folder`."""
    module = next((prefix for prefix in paths.upwards(package) if prefix in modules), None)
    if module:
        return paths.join(modules[module], package[len(module) :].lstrip("/"))
    return paths.join(working_folder, package)


def read(words: Sequence[str]) -> CommandLine:
    start = words.index("test") + 1 if "test" in words else len(words)
    end = next((index for index, word in enumerate(words) if word in ("-args", "--args", "--")), len(words))
    flags: list[Flag] = []
    pattern_positions = []
    positions = iter(range(start, end))
    for index in positions:
        name, equals, value = words[index].partition("=")
        if not name.startswith("-"):
            pattern_positions.append(index)
        elif equals:
            flags.append(Flag(name.lstrip("-"), value))
        elif _SWITCH.fullmatch(name) or index + 1 == end or words[index + 1].startswith("-"):
            flags.append(Flag(name.lstrip("-"), None))
        else:
            flags.append(Flag(name.lstrip("-"), words[next(positions)]))
    return CommandLine(
        start=tuple(words[:start]),
        flags=tuple(flags),
        patterns=tuple(words[index] for index in pattern_positions),
        pattern_positions=tuple(pattern_positions),
        program_arguments=tuple(words[end:]),
    )

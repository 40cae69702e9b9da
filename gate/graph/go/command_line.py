"""The parts of a `go test` command line."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gate.model import paths

# Every other flag takes a value.
_SWITCH = re.compile(
    r"--?(test\.)?(a|n|v|x|c|race|msan|asan|cover|short|failfast|json|work|trimpath|benchmem|fullpath|modcacherw"
    r"|linkshared|buildvcs|artifacts)"
)


@dataclass(frozen=True)
class Line:
    start: tuple[str, ...]  # up to `test`
    flags: tuple[tuple[str, str | None], ...]  # each name without its dashes, and its value
    patterns: tuple[str, ...]
    operands: tuple[int, ...]  # where the patterns are
    rest: tuple[str, ...]  # from -args on

    def covers(self, package: str, folder: str, modules: Mapping[str, str]) -> bool:
        """Whether, run in `folder`, it tests the package in the folder `package`. `modules` has each one's folder."""
        homes = set(modules.values())
        home = next((one for one in paths.upwards(package) if one in homes), "")
        for pattern in self.patterns or (".",):
            stem, wild, _ = pattern.partition("...")
            place = folder_of(stem, folder, modules)
            if pattern in ("all", "work") or package == place:
                return True
            hidden = re.search(r"(^|/)([._]|vendor/|testdata/)", paths.relative(package, place) + "/")
            is_workspace = not any(paths.within(place, one) for one in homes)
            if wild and paths.within(package, place) and not hidden and (paths.within(place, home) or is_workspace):
                return True
        return False


def folder_of(package: str, start: str, modules: Mapping[str, str]) -> str:
    """From an import path, or a path from the folder `start`."""
    module = next((one for one in paths.upwards(package) if one in modules), None)
    return paths.join(modules[module], package[len(module) :].lstrip("/")) if module else paths.join(start, package)


def read(run: Sequence[str]) -> Line:
    first = run.index("test") + 1 if "test" in run else len(run)
    last = next((at for at, word in enumerate(run) if word in ("-args", "--args", "--")), len(run))
    flags: list[tuple[str, str | None]] = []
    operands = []
    places = iter(range(first, last))
    for at in places:
        name, equals, value = run[at].partition("=")
        if not name.startswith("-"):
            operands.append(at)
        elif equals or _SWITCH.fullmatch(name) or at + 1 == last or run[at + 1].startswith("-"):
            flags.append((name.lstrip("-"), value if equals else None))
        else:
            flags.append((name.lstrip("-"), run[next(places)]))
    return Line(tuple(run[:first]), tuple(flags), tuple(run[at] for at in operands), tuple(operands), tuple(run[last:]))

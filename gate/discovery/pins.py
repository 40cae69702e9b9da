"""The versions that manifests and lockfiles ask for, against those that are installed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from gate.discovery.files import Files
from gate.discovery.packages import canonical
from gate.formats import documents
from gate.model import paths
from gate.model.config import Pins

Table = dict[str, list[Requirement]]  # by package; a lockfile may have several versions, of which one will do


@dataclass(frozen=True)
class Unmet:
    name: str
    wanted: str
    installed: str | None


@dataclass(frozen=True)
class Python:
    version: str
    installed: Mapping[str, Version]

    @classmethod
    def at(cls, program: str) -> "Python | None":
        sites = sorted(Path(program).parent.parent.glob("lib*/python3.*/site-packages"))
        installed = {}
        for entry in (entry for site in sites for entry in site.glob("*-*.dist-info")):
            name, _, version = entry.stem.partition("-")
            with suppress(ValueError):
                installed[canonical(name)] = Version(version)
        return cls(sites[0].parent.name.removeprefix("python").rstrip("t"), installed) if installed else None

    def applies(self, requirement: Requirement) -> bool:
        facts = {"python_version": self.version, "python_full_version": f"{self.version}.99"}  # a recent patch release
        return not requirement.marker or requirement.marker.evaluate(facts)


def in_python(path: str, pins: Pins, before: Files, after: Files, python: Python) -> Iterator[Unmet]:
    """A list that the environment did not meet before, such as one of oldest versions, is not the one it follows."""
    olds = _tables(path, pins, before, python)
    for key, table in _tables(path, pins, after, python).items():
        for name, wanted in table.items() if key in olds else ():
            have, old = python.installed.get(name), olds[key].get(name)
            said = " or ".join(str(one.specifier) for one in wanted)
            if have is None and old is None and pins.form == "requirements" and "*" not in key:
                yield Unmet(name, said, None)
            elif have and not _allows(wanted, have) and (old is None or _allows(old, have)):
                yield Unmet(name, said, str(have))


def in_node(path: str, pins: Pins, before: Files, after: Files, root: Path) -> Iterator[Unmet]:
    old, new = (_locked(files.parse("auto", path), pins) for files in (before, after))
    for place in (place for place in new if old.get(place, new[place]) != new[place]):
        with suppress(OSError, ValueError):
            manifest = root / paths.parent(path) / place / "package.json"
            if documents.read("json", "", manifest.read_bytes()).get("version") == old[place]:
                yield Unmet(place.rpartition("node_modules/")[2], f"@{new[place]}", old[place])


def _allows(requirements: list[Requirement], version: Version) -> bool:
    return any(one.specifier.contains(version, prereleases=True) for one in requirements)


def _tables(path: str, pins: Pins, files: Files, python: Python) -> dict[str, Table]:
    if path not in files.snapshot:
        return {}
    if pins.form == "requirements" and not pins.keys:
        return {"": _table(files.text(path).splitlines(), python)}
    data = files.parse("toml" if pins.form == "packages" else "auto", path)
    if pins.form == "packages":
        listed = documents.at(data, "package")
        locked = (one for one in listed if isinstance(one, dict)) if isinstance(listed, list) else ()
        return {"": _table((f"{one.get('name')}=={one.get('version')}" for one in locked), python)}
    lists: dict[str, object] = {}
    for key in pins.keys:
        value = documents.at(data, *key.removesuffix(".*").split("."))
        lists |= {f"{key}.{name}": one for name, one in _mapping(value).items()} if "*" in key else {key: value}
    return {key: _table("\n".join(documents.texts(one)).splitlines(), python) for key, one in lists.items()}


def _table(lines: Iterable[str], python: Python) -> Table:
    table: Table = {}
    for line in lines:
        with suppress(ValueError, KeyError, RecursionError):  # an option, a path or a hash
            requirement = Requirement(re.split(r"\s(?:#|--)|\\$", line)[0].strip())
            if python.applies(requirement):
                table.setdefault(canonical(requirement.name), []).append(requirement)
    return table


def _locked(data: object, pins: Pins) -> dict[str, str]:
    """Versions by the folder that they are installed in."""
    if pins.form == "npm":
        entries = _mapping(documents.at(data, "packages"))
    else:
        entries = {
            f"{folder}/node_modules/{name}": entry
            for folder, tables in _mapping(documents.at(data, "importers")).items()
            for table in _mapping(tables).values()
            for name, entry in _mapping(table).items()
        }
    installed = (place for place in entries if "node_modules/" in place)
    return {place: str(documents.at(entries[place], "version")).partition("(")[0] for place in installed}


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}

"""Package boundaries, and what each package says it needs."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from gate.discovery.files import Files
from gate.formats.documents import strings
from gate.model import paths
from gate.model.command import Package
from gate.model.config import Discovery, Manifest


def find(files: Files, settings: Discovery, changed: Collection[str]) -> tuple[Package, ...]:
    """The root first, then every nested package, outermost first."""
    found: dict[str, list[tuple[str, Manifest]]] = {"": []}
    for folder, names in files.snapshot.folders.items():
        for manifest in settings.manifests.values():
            if manifest.file in names and (path := paths.join(folder, manifest.file)) not in manifest.unless:
                found.setdefault(folder, []).append((path, manifest))
    touched = {folder for path in changed for folder in paths.ancestors(path)}
    members: list[str] = []
    packages = []
    for folder in sorted(found):
        guest = bool(folder) and folder + "/" in settings.not_packages
        guest = guest and not any(fnmatchcase(folder, pattern) for pattern in members)
        if guest and folder not in touched:
            continue
        names, needs = [], []
        for path, manifest in found[folder]:
            data = files.parse(manifest.reader, path)
            names += strings(data, manifest.name)
            needs += strings(data, manifest.needs)
            members += [paths.join(folder, pattern) for pattern in strings(data, manifest.members)]
        manifests = tuple(path for path, _ in found[folder])
        packages.append(Package(folder, manifests, _normal(names), _normal(needs), guest))
    return tuple(packages)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _normal(requirements: list[str]) -> frozenset[str]:
    """Names without versions, spelt so that `My_Lib>=2` meets `my-lib`."""
    names = (re.match(r"@?[\w./-]*", requirement.strip()) for requirement in requirements)
    return frozenset(canonical(name[0]) for name in names if name and name[0])

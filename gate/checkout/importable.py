"""The names by which a project's own Python code may be imported."""

from collections.abc import Sequence

from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Package

_DEEPEST_NAMESPACE = 3


def names(snapshot: Snapshot, packages: Sequence[Package], roots: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Each name with the folder that holds it, and those that lie where a project usually keeps its code.

    A name that two folders offer is left out.
    """
    folders = [package.folder for package in packages if not package.guest]
    regular = {folder for folder, files in snapshot.folders.items() if "__init__.py" in files}
    sources = {paths.join(folder, root) for folder in folders for root in roots} - regular
    usual: dict[str, list[str]] = {}
    possible: dict[str, list[str]] = {}
    for folder in (folder for folder in regular if folder and paths.parent(folder) not in regular):
        home, parts = paths.parent(folder), folder.split("/")
        if home in sources or home in folders:
            usual.setdefault(parts[-1], []).append(home)
        for depth in range(1, min(len(parts), _DEEPEST_NAMESPACE) + 1):
            possible.setdefault(".".join(parts[-depth:]), []).append(home)
    for home in (*sources, *folders):
        for file in (file for file in snapshot.folders.get(home, ()) if file.endswith(".py")):
            (usual if home in sources else possible).setdefault(file[:-3], []).append(home)
    own = {name: homes[0] for name, homes in (possible | usual).items() if len(homes) == 1}
    return own, sorted(usual.keys() & own.keys())

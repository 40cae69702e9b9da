"""Which package a file is in, and which packages depend on which."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from gate.model import paths
from gate.model.command import Package


class Layout:
    def __init__(self, packages: Sequence[Package]) -> None:
        self.packages = packages
        self.folders = frozenset(package.folder for package in packages) | {""}

    def of(self, path: str) -> str:
        if len(self.folders) == 1:
            return ""
        return next((folder for folder in paths.ancestors(path) if folder in self.folders), "")

    def inside(self, folder: str) -> set[str]:
        return {other for other in self.folders if paths.within(other, folder)}

    def with_dependents(self, folders: Iterable[str]) -> set[str]:
        """By what the manifests declare, at any depth."""
        found = set(folders)
        pending = list(found)
        while pending:
            new = self._users.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        providers: dict[str, list[str]] = {}
        for package in self.packages:
            for name in package.names:
                providers.setdefault(name, []).append(package.folder)
        users: dict[str, set[str]] = {folder: set() for folder in self.folders}
        for package in self.packages:
            for name in package.needs:
                for provider in providers.get(name, ()):
                    users[provider].add(package.folder)
            if package.guest:
                users[package.folder].add(self.of(package.folder))
        return users

"""What a Python environment has installed, and whether that meets a requirement."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from gate import process
from gate.discovery.packages import canonical
from gate.formats import documents
from gate.languages.python.environment import INJECT
from gate.model.dependencies import Dependency

_REVISION_IN_URL = re.compile(r"://[^/]*/[^@#]*@([^#]+)")


@dataclass(frozen=True)
class Distribution:
    version: str
    requires: tuple[str, ...] = ()
    revisions: tuple[str, ...] = ()  # if it came from version control: the name that was asked for, and the commit


@dataclass(frozen=True)
class Environment:
    distributions: Mapping[str, Distribution]
    markers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, python: str, folder: Path, env: Mapping[str, str]) -> "Environment | None":
        """Asks the interpreter, which alone knows what its .pth files and system folders add."""
        finished = process.capture([python, "-B", str(INJECT / "_gate_installed.py")], folder, env)
        if finished.code != 0:
            return None
        answer = json.loads(finished.out.splitlines()[-1])  # A .pth file may have printed something first.
        distributions: dict[str, Distribution] = {}
        for entry in answer["distributions"]:
            revisions = documents.strings(entry["origin"], ("vcs_info.requested_revision", "vcs_info.commit_id"))
            distribution = Distribution(entry["version"], tuple(entry["requires"]), tuple(revisions))
            distributions.setdefault(canonical(entry["name"]), distribution)  # the first on the path is imported
        return cls(distributions, answer["markers"])

    def dependency(self, alternatives: Iterable[str], path: str) -> Dependency | None:
        """One package's requirements, of which any will do. None if none of them applies here."""
        parsed = [requirement for text in alternatives if (requirement := self._applicable(text))]
        if not parsed:
            return None
        name = canonical(parsed[0].name)
        installed = self.distributions.get(name)
        return Dependency(
            name=name,
            wanted=" or ".join(map(_wanted, parsed)),
            path=path,
            installed=installed.version if installed else None,
            is_met=any(self._meets(requirement) for requirement in parsed),
        )

    def lacks(self, requirements: Iterable[str]) -> list[str]:
        """Those of the requirements that apply here and are not met."""
        return [text for text in requirements if (parsed := self._applicable(text)) and not self._meets(parsed)]

    def _applicable(self, text: str, extra: str = "") -> Requirement | None:
        """The parsed requirement, if its marker holds in this environment."""
        try:
            requirement = Requirement(text)
            applies = not requirement.marker or requirement.marker.evaluate({**self.markers, "extra": extra})
        except (ValueError, KeyError, RecursionError):  # an option, a path, or a marker that cannot be evaluated
            return None
        return requirement if applies else None

    def _meets(self, requirement: Requirement) -> bool:
        installed = self.distributions.get(canonical(requirement.name))
        if installed is None:
            return False
        if is_version(installed.version) and not requirement.specifier.contains(installed.version, prereleases=True):
            return False
        revision = _REVISION_IN_URL.search(requirement.url or "")
        if revision and not any(known.startswith(revision[1]) for known in installed.revisions):
            return False
        return all(self._has_extra(installed, extra) for extra in requirement.extras)

    def _has_extra(self, distribution: Distribution, extra: str) -> bool:
        """Whether every package that the extra adds is installed, in any version."""
        conditional = [text for text in distribution.requires if not self._applicable(text)]
        added = filter(None, (self._applicable(text, extra) for text in conditional))
        return all(canonical(requirement.name) in self.distributions for requirement in added)


def is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return True


def is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except (InvalidRequirement, RecursionError):
        return False
    return True


def _wanted(requirement: Requirement) -> str:
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    if requirement.url:
        # A URL may hold a password, so only its last part is shown.
        return f"{extras} from {requirement.url.rpartition('/')[2]}"
    return f"{extras}{requirement.specifier}"

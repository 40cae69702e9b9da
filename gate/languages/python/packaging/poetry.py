"""Dependencies that are written as tables, as Poetry and Pipenv do, turned into standard requirements."""

import re
from typing import Any, NamedTuple

_CLAUSE = re.compile(r"(\^|~=|~|===?|!=|<=|>=|<|>|=)?\s*v?(\d[\w.*+!-]*)")
_MARKER_KEYS = ("sys_platform", "platform_system", "platform_machine", "os_name", "python_version")


class _Clause(NamedTuple):
    operator: str
    version: str


def requirements(name: str, value: Any) -> list[str]:
    """The alternatives that one entry allows."""
    if isinstance(value, list):
        return [requirement for choice in value for requirement in requirements(name, choice)]
    table = value if isinstance(value, dict) else {"version": value}
    if isinstance(table.get("extras"), list):
        name += f"[{','.join(map(str, table['extras']))}]"
    conditions = " and ".join(f"({marker})" for marker in _markers(table))
    suffix = f" ; {conditions}" if conditions else ""
    revision = next((table[key] for key in ("rev", "tag", "branch", "ref") if key in table), None)
    if "git" in table and revision:
        return [f"{name} @ git+{table['git']}@{revision}{suffix}"]
    return [name + _specifier(clauses) + suffix for clauses in _alternatives(str(table.get("version", "*")))]


def is_optional(value: Any) -> bool:
    choices = value if isinstance(value, list) else [value]
    return all(isinstance(choice, dict) and choice.get("optional") for choice in choices)


def _specifier(clauses: list[_Clause]) -> str:
    return ",".join(clause.operator + clause.version for clause in clauses)


def _markers(table: dict[str, Any]) -> list[str]:
    markers = [f"{key} {table[key]}" for key in _MARKER_KEYS if key in table]
    if "markers" in table:
        markers.append(str(table["markers"]))
    if "platform" in table:
        markers.append(f"sys_platform == '{table['platform']}'")
    pythons = _alternatives(str(table.get("python", "*")))
    if all(pythons):  # An alternative with no clause allows every version.
        markers.append(" or ".join(" and ".join(map(_python_marker, clauses)) for clauses in pythons))
    return markers


def _python_marker(clause: _Clause) -> str:
    variable = "python_full_version" if clause.version.count(".") > 1 else "python_version"
    return f"{variable} {clause.operator} '{clause.version}'"


def _alternatives(constraint: str) -> list[list[_Clause]]:
    """Turns `^1.2 || 3.0` into `>=1.2, <2` and `==3.0`."""
    return [
        [clause for operator, version in _CLAUSE.findall(text) for clause in _standard_clauses(operator, version)]
        for text in re.split(r"\|\|?", constraint)
    ]


def _standard_clauses(operator: str, version: str) -> list[_Clause]:
    if operator in ("", "="):
        return [_Clause("==", version)]
    if operator not in ("^", "~"):
        return [_Clause(operator, version)]
    release = [int(part) for part in re.split(r"[^\d.]", version)[0].split(".") if part]
    last = len(release) - 1
    # A caret keeps the first number that is not zero. A tilde keeps the minor version, if there is one.
    first_nonzero = next((index for index, number in enumerate(release) if number), last)
    kept = first_nonzero if operator == "^" else min(1, last)
    limit = ".".join(map(str, [*release[:kept], release[kept] + 1]))
    return [_Clause(">=", version.removesuffix(".*")), _Clause("<", limit)]

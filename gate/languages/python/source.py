"""The answers that selection by trace and the search for untested changes need about a Python file."""

from collections.abc import Container, Mapping, Sequence

from gate.engine.drift import NameReach
from gate.languages.python import added_names, edits, syntax
from gate.languages.source import SourceAnalysis
from gate.model.trace import Edit


class PythonSource(SourceAnalysis):
    def compare(self, old: bytes | None, new: bytes | None, version: tuple[int, int]) -> Edit:
        return edits.compare(old, new, version)

    def reach_of_added(
        self, names: Sequence[str], loaded: Mapping[str, bytes], dependents: Container[str]
    ) -> NameReach | None:
        return added_names.reach(names, loaded, dependents)

    def compare_behaviour(self, old: bytes | None, new: bytes | None) -> Edit:
        # A module may use its docstrings, as when docopt makes a parser from one.
        return edits.compare(old, new, docstrings=b"__doc__" in (new or b""))

    def gains_an_import(self, old: bytes | None, new: bytes | None) -> bool:
        return not syntax.imported(new) <= syntax.imported(old)

    def may_define(self, source: bytes | None, symbol: str) -> bool:
        return syntax.may_define(source, symbol.partition(".")[0])

    def is_module(self, path: str, module: str) -> bool:
        dotted = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return f".{dotted}".endswith(f".{module}")

    def is_package_index(self, path: str) -> bool:
        return path.endswith("__init__.py")

    def is_main_module(self, path: str) -> bool:
        return path.endswith("__main__.py")


ANALYSIS = PythonSource()

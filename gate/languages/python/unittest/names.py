"""Turns gate's id of a test into the names by which unittest and Django know it."""

from dataclasses import dataclass

from gate.model import paths


@dataclass(frozen=True)
class TestName:
    file: str  # for a package that does not load, its folder; "" for the whole suite
    method: str | None = None  # `Class.method`, unless the id is that of a file or a doctest
    is_declared: bool = True  # the file itself defines the test, and does not import it or make it in `load_tests`

    @classmethod
    def of(cls, test: str) -> "TestName":
        file, _, name = test.partition("::")
        function, has_parameters, _ = name.partition("[")
        owner, _, method = function.rpartition("::")
        if not owner:
            return cls(file)
        return cls(file, f"{owner.rpartition('.')[2]}.{method}", is_declared="." not in owner and not has_parameters)

    @property
    def is_in_a_module(self) -> bool:
        """The tests of a package's `__init__.py` cannot be loaded apart from the rest of the package."""
        return self.file.endswith(".py") and paths.name(self.file) != "__init__.py"

    @property
    def filter(self) -> list[str]:
        """The option that leaves out the other tests of the file."""
        return ["-k", f"*.{self.method}"] if self.method else []

    def module(self, top: str) -> str:
        """The dotted name of the file, where names start from the folder `top`."""
        return paths.relative(self.file, top).removesuffix(".py").replace("/", ".")

    def arguments(self, top: str) -> list[str]:
        """The words that name the test on a command line."""
        if self.method and self.is_declared:
            return [f"{self.module(top)}.{self.method}"]
        return [self.module(top), *self.filter]

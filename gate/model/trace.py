"""What the tests of one run executed and opened."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

# A touch is a path with the line of a function's `def`, or with one of these.
MAIN = 0  # it ran as a program
OPENED = -1
LISTED = -2  # a folder
MODULE = -3  # it was imported
UNTRACED = -4  # its code ran without probes
LASTING = ""  # the scope of imports, collection and cached work, which any test may depend on


@dataclass(slots=True)
class Touch:
    tests: "array[int]" = field(default_factory=lambda: array("I"))  # places in Trace.tests
    scopes: tuple[str, ...] = ()  # shared fixtures, and LASTING

    def __add__(self, other: "Touch") -> "Touch":
        return Touch(self.tests + other.tests, tuple(sorted({*self.scopes, *other.scopes})))


@dataclass(frozen=True)
class Interpreter:
    version: tuple[int, int] = (0, 0)
    sites: tuple[str, ...] = ()  # where its packages are installed
    executable: str = ""  # only for the run at hand


@dataclass
class Trace:
    tests: Sequence[str]  # all that were collected, whether or not they ran
    complete: frozenset[int]  # those that passed, with nothing unseen
    fixtures: Mapping[str, Sequence[int]]
    unsettled: Sequence[str]  # files and folders that were skipped or did not load
    interpreter: Interpreter
    touches: Mapping[str, Mapping[int, Touch]]
    spawns: Mapping[int, Sequence[Sequence[str]]] = field(default_factory=dict)

    def users(self, path: str, lines: Iterable[int] | None = None) -> tuple[set[int], bool]:
        """The tests with such a touch, themselves or through a fixture; and whether one of them is lasting."""
        touches = self.touches.get(path, {})
        found: set[int] = set()
        scopes: set[str] = set()
        for touch in touches.values() if lines is None else filter(None, map(touches.get, lines)):
            found.update(touch.tests)
            scopes.update(touch.scopes)
        return found.union(*(self.fixtures.get(scope, ()) for scope in scopes)), LASTING in scopes


@dataclass(frozen=True)
class Function:
    name: str  # dotted, through its classes and enclosing functions
    line: int
    decorators: tuple[str, ...] = ()


@dataclass(frozen=True)
class Edit:
    """How two versions of a Python file differ. All empty: only in comments and layout."""

    bodies: tuple[int, ...] = ()  # the old lines of functions whose body differs
    added: tuple[str, ...] = ()  # new functions and methods that are bound by a plain `def`
    structural: bool = False  # anything else differs
    functions: tuple[Function, ...] = ()  # the new version's functions that are new or differ in any way

    def __bool__(self) -> bool:
        return bool(self.bodies or self.added or self.structural)


@dataclass(frozen=True)
class Spared:
    """The tests that traces show a change cannot affect."""

    files: frozenset[str] = frozenset()  # every test in them
    tests: frozenset[str] = frozenset()  # in other files
    pending: frozenset[str] = frozenset()  # files that are known to have a test which is not spared
    recordings: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.files or self.tests)


@dataclass(frozen=True)
class Exercise:
    """A changed entry point, and the passing test that counts for it."""

    subject: str
    test: str | None
    method: str  # trace, graph or stated

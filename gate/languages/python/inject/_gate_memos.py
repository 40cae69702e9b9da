"""Follows the values that the project's functions keep from one test to the next.

Each memo has a name, which is both a scope and a path. Whatever is touched while the memo is being filled gets that
scope, and whoever may receive a kept value touches that path. gate joins the two when the run is over.

A function that keeps a value in one of its arguments, such as `self`, matters only if the same object comes back in
another test. Objects are recognised without being kept alive, and without running any of their code.
"""

from __future__ import annotations

import sys
from _weakref import ref

from _gate_originals import __builtins__, real  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import FrameType
    from typing import Any

    from _gate_probes import MemoProbe
    from _gate_recorder import Recorder

# What a memo does before the first test has a name of its own, since an import cannot receive what a later test kept.
_EARLY = " before the tests"
_COUNTS_EVERY_REFERENCE = sys.version_info < (3, 14)
_USED = 0  # the line of a touch of a memo's name
# Telling exactly what runs beneath a call is slow. After this many in one scope, all the rest of the scope counts.
_MOST_EXACT_FILLS = 200
_IMMUTABLE = frozenset(map(id, [type(None), bool, int, float, str, bytes, tuple, frozenset]))
_SLOT = type(vars(type(lambda: None))["__globals__"])
_DICT_GETTER = type(vars(type(lambda: None))["__code__"])
_ABSENT = object()
_UNKNOWN = object()


class _Owner:
    """An object in which values may be kept."""

    __slots__ = ("generation", "kind", "memos", "reference", "visit")

    def __init__(self, target: object, visit: int) -> None:
        self.memos: set[str] = set()
        self.visit = visit  # the visit to a scope in which it was first seen
        self.generation = -1
        self.kind = id(type(target))
        try:
            self.reference: Any = ref(target)
        except TypeError:
            self.reference = None  # A new dict at the same address is mistaken for it, which only selects more tests.

    def is_for(self, target: object) -> bool:
        return self.kind == id(type(target)) if self.reference is None else self.reference() is target


class Memos:
    def __init__(self, recorder: Recorder) -> None:
        self.is_active = False  # What a child process keeps ends with it, unless it was forked with the memos.
        self._recorder = recorder
        self._tests_have_begun = False
        self._filled_early: set[str] = set()
        self._visit = 0  # counts the changes of scope
        self._owners: dict[int, _Owner] = {}
        self._fills: dict[MemoProbe, int] = {}  # how often each function has filled its memos in this scope

    def change_scope(self, is_test_or_fixture: bool) -> None:
        self._tests_have_begun = self._tests_have_begun or is_test_or_fixture
        self._visit += 1
        self._fills = {}

    def use(self, probe: MemoProbe, arguments: tuple[object, ...]) -> None:
        """A function is entered that may return a kept value."""
        if self.is_active:
            frame = real.getframe(2)
            self._touch(probe.names[1:], frame)
            for argument, attributes in zip(arguments, probe.paths):
                self._meet(probe.names[0], argument, attributes, frame)
        if not arguments or not self.is_active:
            probe.disarm()

    def fill(self, probe: MemoProbe, frame: FrameType) -> None:
        """A function begins work whose result it may keep."""
        if not self._recorder.is_in_charge:
            probe.disarm()
            return
        if self._tests_have_begun:
            scopes = frozenset(probe.names)
        else:
            scopes = frozenset([name + _EARLY for name in probe.names])
            self._filled_early.update(probe.names)
        probe.function.kept_by |= scopes  # Its own branches are part of the work.
        fills = self._fills[probe] = self._fills.get(probe, 0) + 1
        if probe.suspends or fills > _MOST_EXACT_FILLS:  # The work of a coroutine may run in a task, on another stack.
            self._recorder.keep_to_the_end(scopes)
            probe.disarm()
        else:
            self._recorder.begin_keeping(scopes | probe.function.keeping, frame)

    def _touch(self, names: Iterable[str], frame: FrameType) -> None:
        for path in self._paths(names):
            self._recorder.touch(path, _USED, frame)

    def _paths(self, names: Iterable[str]) -> list[str]:
        if not self._tests_have_begun:
            return [name + _EARLY for name in names]
        return [*names, *(name + _EARLY for name in self._filled_early.intersection(names))]

    def _meet(self, name: str, target: object, attributes: tuple[str, ...], frame: FrameType) -> None:
        """The memo `name` is about to look for a value in the object that `attributes` lead to from `target`."""
        self._meet_owner(name, target, frame)
        for attribute in attributes:
            target = _peek(target, attribute)
            if target is _ABSENT:
                return
            if target is _UNKNOWN:
                self._touch([name], frame)
                return
            # The references are its owner's, this variable and the argument. With no others, it goes with its owner.
            if real.getrefcount(target) > 3 or not _COUNTS_EVERY_REFERENCE:
                self._meet_owner(name, target, frame)

    def _meet_owner(self, name: str, target: object, frame: FrameType) -> None:
        if id(type(target)) in _IMMUTABLE:
            return
        owner = self._owners.get(id(target))
        if owner is None or not owner.is_for(target):
            owner = self._owners[id(target)] = _Owner(target, self._visit)
        elif owner.generation == self._recorder.generation and name in owner.memos:
            return
        elif owner.visit != self._visit:
            self._touch([name, *owner.memos], frame)
        else:
            # This scope saw the value being made, but a memo that is now being filled from it did not.
            for path in self._paths(list(owner.memos)):
                self._recorder.credit_keepers(self._recorder.probe(path, _USED), frame)
        owner.memos.add(name)
        owner.generation = self._recorder.generation


def _peek(target: object, attribute: str) -> object:
    """An object's own attribute. It is _UNKNOWN if it belongs to a class, or if only running code could give it."""
    kind = type(target)
    if issubclass(kind, type) or attribute.startswith("__"):
        return _UNKNOWN
    members = [vars(base) for base in type.__getattribute__(kind, "__mro__")]
    member = next((found[attribute] for found in members if attribute in found), _ABSENT)
    dict_getter = next((found["__dict__"] for found in members if "__dict__" in found), None)
    try:
        if type(member) is _SLOT:
            return member.__get__(target)  # type: ignore[attr-defined]
        if type(dict_getter) in (_DICT_GETTER, _SLOT):
            return dict.__getitem__(dict_getter.__get__(target), attribute)  # type: ignore[union-attr]
    except (AttributeError, KeyError, TypeError):
        pass
    is_computed = any("__getattr__" in found for found in members)
    return _UNKNOWN if member is not _ABSENT or is_computed else _ABSENT

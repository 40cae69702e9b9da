"""Follows the values that the project's functions keep from one test to the next.

Each memo has a name, which is both a scope and a path. Whatever is touched while the memo is being filled gets that
scope, and whoever may receive a kept value touches that path. gate joins the two when the run is over.

A function that keeps a value in one of its arguments, such as `self`, matters only if the same object comes back in
another test. Objects are recognised without being kept alive, and without running any of their code.
"""

from __future__ import annotations

import sys
from _thread import _count, get_ident
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import FrameType
    from typing import Any

    from _gate_trace import Recorder

MEMO = "\0memo "  # starts the name of each, as in gate.languages.python.testing.memos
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
        self._recorder = recorder
        self._tests_have_begun = False
        self._visit = 0  # counts the changes of scope
        self._owners: dict[int, _Owner] = {}
        self._fills: dict[str, int] = {}  # how often each function has filled its memos in this scope
        self._names_by_code: dict[int, tuple[str, ...]] = {}
        self._codes: list[object] = []  # held, so that their ids stay unique
        self.threads: set[int] = set()  # those that may be filling a memo
        self.candidates: set[str] = set()  # the memos that may be being filled, which saves looking at the stack
        self.filled_by_scope: set[str] = set()  # the memos that count as being filled until the scope ends

    def change_scope(self, is_test_or_fixture: bool) -> None:
        self._tests_have_begun = self._tests_have_begun or is_test_or_fixture
        self._visit += 1
        self._fills = {}
        self.filled_by_scope = set()

    def use(self, names: Iterable[str], frame: FrameType) -> None:
        # All that is computed before the first test already counts for every test.
        if self._tests_have_begun:
            for name in names:
                self._recorder.touch((name, _USED), frame)

    def meet(self, name: str, target: object, attributes: tuple[str, ...], frame: FrameType) -> None:
        """The memo `name` is about to look for a value in the object that `attributes` lead to from `target`."""
        if not self._tests_have_begun:
            return
        self._meet_owner(name, target, frame)
        for attribute in attributes:
            target = _peek(target, attribute)
            if target is _ABSENT:
                return
            if target is _UNKNOWN:
                self.use([name], frame)
                return
            # The references are its owner's, this variable and the argument. With no others, it goes with its owner.
            if sys.getrefcount(target) > 3 or sys.version_info >= (3, 14):
                self._meet_owner(name, target, frame)

    def fill(self, names: tuple[str, ...], suspends: bool, frame: FrameType) -> bool:
        """A function begins work whose result it may keep. Returns whether its next call must be reported too."""
        if not self._tests_have_begun or self.filled_by_scope.issuperset(names):
            return False
        fills = self._fills[names[0]] = self._fills.get(names[0], 0) + 1
        if suspends or fills > _MOST_EXACT_FILLS:  # The work of a coroutine may run in a task, on another stack.
            self.filled_by_scope.update(names)
        else:
            if id(frame.f_code) not in self._names_by_code:
                self._names_by_code[id(frame.f_code)] = names
                self._codes.append(frame.f_code)
            self.threads.add(get_ident())
        self.candidates.update(names)
        self._recorder.rearm()
        return True

    def being_filled(self, frame: FrameType | None) -> set[str]:
        """Every thread counts, because the one that fills a memo may be waiting for this one."""
        found = set(self.filled_by_scope)
        names_by_code = self._names_by_code
        for thread in list(self.threads):
            caller = frame if thread == get_ident() else sys._current_frames().get(thread)
            is_filling = False
            while caller is not None:
                if id(caller.f_code) in names_by_code:
                    found.update(names_by_code[id(caller.f_code)])
                    is_filling = True
                caller = caller.f_back
            if not is_filling:
                self.threads.discard(thread)
        if _count() == 0:  # Otherwise another thread may have begun to fill one meanwhile.
            self.candidates = set(found)
        return found

    def _meet_owner(self, name: str, target: object, frame: FrameType) -> None:
        if id(type(target)) in _IMMUTABLE:
            return
        owner = self._owners.get(id(target))
        if owner is None or not owner.is_for(target):
            owner = self._owners[id(target)] = _Owner(target, self._visit)
        elif owner.generation == self._recorder.generation and name in owner.memos:
            return
        elif owner.visit != self._visit:
            self.use([name, *owner.memos], frame)
        else:
            # This scope saw the value being made, but a memo that is now being filled from it did not.
            for memo in list(owner.memos):
                self._recorder.credit_keepers((memo, _USED), frame.f_back)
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

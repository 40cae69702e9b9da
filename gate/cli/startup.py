"""Shortens start-up by compiling each method of a dataclass only when it is first used.

Before Python 3.13, `@dataclass` compiles up to six methods one by one. gate has some 200 such classes, a command uses
few of their methods, and compiling the rest would be a fifth of a small plan.
"""

import dataclasses
import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any


class _DeferredMethod:
    def __init__(self, create: Callable[..., Any], name: str, *args: Any, **options: Any) -> None:
        self.__name__ = name
        self._create = partial(create, name, *args, **options)

    @cached_property
    def _function(self) -> Any:
        return self._create()

    def __get__(self, instance: object, owner: type) -> Any:
        """Puts the real method in its own place, so that later calls cost nothing more."""
        for ancestor in owner.__mro__:
            if vars(ancestor).get(self.__name__) is self:
                self._function.__qualname__ = f"{ancestor.__qualname__}.{self.__name__}"
                setattr(ancestor, self.__name__, self._function)
        return self._function.__get__(instance, owner)

    def __call__(self, *args: Any) -> Any:
        """`__repr__` is not put in the class itself, but in a wrapper that guards against cycles."""
        return self._function(*args)


def defer_dataclass_methods() -> None:
    """Call it before gate's other modules are imported. It does nothing on a Python that it was not written for."""
    if sys.version_info < (3, 13) and (create := getattr(dataclasses, "_create_fn", None)):
        vars(dataclasses)["_create_fn"] = partial(_DeferredMethod, create)

"""Dataclasses behave as usual when their methods are compiled late."""

from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

import gate.cli  # noqa: F401


@pytest.mark.parametrize("slots", [False, True])
def test_every_generated_method_works_even_if_a_subclass_uses_it_first(slots):
    @dataclass(frozen=True, order=True, slots=slots)
    class Point:
        """With a docstring, nothing looks at `__init__` early."""

        x: int
        tags: tuple = field(default_factory=tuple)

    class Named(Point):
        pass

    assert repr(Named(1)).endswith("Named(x=1, tags=())")
    assert Point(1) == replace(Point(2), x=1) != Point(3) > Point(1)
    assert len({Point(1), Point(1), Point(2)}) == 2
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2
    with pytest.raises(TypeError, match=r"Point.__init__\(\) missing"):
        Point()

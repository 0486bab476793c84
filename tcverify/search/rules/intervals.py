"""Integers known only to lie in an interval, and strings that are not known at all."""

from __future__ import annotations

import math
import operator
from typing import TypeAlias

from tcverify.search.rules.raising import fail
from tcverify.search.rules.world import Object, Proxy, Unmodelled, World

#: An end of an interval: an integer, or an infinity.
End: TypeAlias = "int | float"

#: Integers no further than this from zero are stored exactly. Of the rest, only the sign is kept.
_EXACT = 2
_MIRRORED = {"Lt": "Gt", "LtE": "GtE", "Gt": "Lt", "GtE": "LtE", "Eq": "Eq"}


class Text(Proxy):
    """Any string."""

    __slots__ = ()
    cls = str

    def __init__(self, world: World) -> None:
        self._world = world

    def __bool__(self) -> bool:  # type: ignore[override]
        return self._world.guess()


class Integer(Proxy):
    """Any integer from `low` to `high`. A comparison narrows it for the rest of the run."""

    __slots__ = ("high", "length_of", "low", "offset")
    cls = int

    def __init__(self, world: World, low: End, high: End, length_of: object = None, offset: int = 0) -> None:
        self._world, self.low, self.high = world, low, high
        #: If not None, this is `offset` more than the length of that context.
        self.length_of, self.offset = length_of, offset

    def __bool__(self) -> bool:  # type: ignore[override]
        return not compare(self._world, "Eq", self, 0)


def widened(value: int | Integer) -> tuple[End, End]:
    """One of finitely many intervals that holds the value."""
    low, high = _ends(value)
    if low == high and abs(low) <= _EXACT:
        return low, high
    return -math.inf if low < 0 else min(low, 1), math.inf


def between(world: World, low: End, high: End) -> int | Integer:
    return int(low) if low == high else Integer(world, low, high)


def is_integer(value: Object) -> bool:
    return type(value) is Integer or type(value) is int or type(value) is bool


def _ends(value: int | Integer) -> tuple[End, End]:
    return (value.low, value.high) if isinstance(value, Integer) else (int(value), int(value))


def compare(world: World, relation: str, left: int | Integer, right: int | Integer) -> bool:
    """`relation` is the name of an operator in Python's syntax tree. At least one side is an `Integer`."""
    if not isinstance(left, Integer):
        return compare(world, _MIRRORED[relation], right, left)
    if relation == "Eq":
        return not compare(world, "Lt", left, right) and not compare(world, "Gt", left, right)
    if relation in ("GtE", "LtE"):
        return not compare(world, "Lt" if relation == "GtE" else "Gt", left, right)
    if left is right:
        return False
    less, more = (left, right) if relation == "Lt" else (right, left)
    (least, most), (other_least, other_most) = _ends(less), _ends(more)
    holds = most < other_least or (least < other_most and world.guess())
    if isinstance(less, Integer):
        less.low, less.high = (least, min(most, other_most - 1)) if holds else (max(least, other_least), most)
    if isinstance(more, Integer):
        more.low = max(other_least, least + 1) if holds else other_least
        more.high = other_most if holds else min(other_most, most)
    return holds


def arithmetic(world: World, name: str, left: int | Integer, right: int | Integer) -> int | Integer:
    (low, high), (other_low, other_high) = _ends(left), _ends(right)
    if name in ("Add", "Sub"):
        step = operator.add if name == "Add" else operator.sub
        if isinstance(left, Integer) and left.length_of is not None and isinstance(right, int):
            return Integer(world, step(low, right), step(high, right), left.length_of, step(left.offset, right))
        if name == "Add":
            return between(world, low + other_low, high + other_high)
        return between(world, low - other_high, high - other_low)
    if name == "Mult":
        corners = [0 if 0 in (one, other) else one * other for one in (low, high) for other in (other_low, other_high)]
        return between(world, min(corners), max(corners))
    if name in ("FloorDiv", "Mod"):
        if not right:
            fail(ZeroDivisionError("integer division or modulo by zero"))
        other_low, other_high = _ends(right)
        if name == "Mod" and other_low > 0:
            return between(world, 0, other_high - 1)
        return between(world, 0, high) if low >= 0 and other_low > 0 else Integer(world, -math.inf, math.inf)
    if name in ("BitAnd", "BitOr", "BitXor"):
        return Integer(world, 0 if low >= 0 and other_low >= 0 else -math.inf, math.inf)
    raise Unmodelled("takes a power, a shift or a true quotient of an integer that may be of any size")

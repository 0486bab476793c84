"""Summaries of the user's values, coarse enough that different runs share them."""

from __future__ import annotations

import collections
import enum
from collections.abc import Callable, Collection, Hashable
from types import FunctionType
from typing import Any

from tcverify import cpython
from tcverify.runtime.survey import read_slot, slots_of

_ITEMS = 4
_MAPPINGS = (dict, collections.defaultdict, collections.OrderedDict)
_LINKS = 50


class Shapes:
    """A value's outline is its class, more or less. Its shape is that with the outlines of its parts.

    Numbers and names are left out, and a solved unknown of a unifier is looked through. Summaries are remembered
    by identity, so `forget` them before the values can change or die.
    """

    def __init__(self, literals: Collection[str]) -> None:
        self._literals = literals
        #: The outline of each class whose instances all have the same one.
        self._uniform: dict[type, Hashable] = {}
        self._readers: dict[type, Callable[[Any], Collection[object]]] = {}
        #: Mutable classes seen holding None and no other object. One that holds one object is a solved unknown.
        self._unknowns: set[type] = set()
        self._outlines: dict[int, Hashable] = {}
        self._shapes: dict[int, Hashable] = {}

    def forget(self) -> None:
        self._outlines.clear()
        self._shapes.clear()

    def outline(self, value: object) -> Hashable:
        found = self._uniform.get(type(value)) or self._outlines.get(id(value))
        if found is None:
            found = self._outlines[id(value)] = self._outline(value)
        return found

    def shape(self, value: object) -> Hashable:
        found = self._shapes.get(id(value))
        if found is None:
            self._shapes[id(value)] = self.outline(value)  # what a value that holds itself sees
            found = self._shapes[id(value)] = self._shape(value)
        return found

    def is_unknown(self, value: object) -> bool:
        return self.outline(value) in self._unknowns

    def resolved(self, value: object) -> object:
        """What a solved unknown stands for. Anything else stands for itself."""
        self.outline(value)  # which notices the classes of unknowns
        return self._solved(value) if type(value) in self._unknowns else value

    def pieces(self, value: Any) -> list[object]:
        """What a value is made of, with its lists opened."""
        if type(value) in self._unknowns:
            value = self._solved(value)
        if type(value) in _MAPPINGS:
            return [*value.values()][:_ITEMS]
        found: list[object] = []
        for part in value if type(value) in (tuple, list) else self.parts(value):
            found += part[:_ITEMS] if type(part) is tuple or type(part) is list else (part,)
        return found

    def difference(self, one: object, other: object, depth: int = 4) -> Hashable:
        """The outlines on the way to the first place where two values differ, or None if they do not."""
        if one is other or depth == 0:
            return None
        outline, other_outline = self.outline(one), self.outline(other)
        if outline != other_outline:
            return outline, other_outline
        if outline in self._unknowns:
            return None if self._solved(one) is self._solved(other) else outline
        if type(one) in (int, str):
            return None if one == other else outline
        ours, theirs = self.pieces(one), self.pieces(other)
        if len(ours) != len(theirs):
            return outline, len(ours) < len(theirs)
        for index, piece in enumerate(ours):
            if below := self.difference(piece, theirs[index], depth - 1):
                return outline, index, below
        return None

    def _outline(self, value: Any) -> Hashable:
        cls: Any = type(value)
        if cls is tuple:
            return (cls, self.outline(value[0])) if value else cls
        if cls is str:
            return (
                value if value and value not in self._literals and not value[-1].isdigit() and len(value) < 12 else cls
            )
        if cls is bool or isinstance(value, enum.Enum | type):
            return id(value)
        parts = self.parts(value)
        if cls in self._unknowns:
            solved = self._solved(value)
            unsolved = type(solved) in self._unknowns
            return cls if unsolved else self.outline(solved)
        first = next(iter(parts), None)
        if type(first) is str:  # a tag, or all that there is to the value
            return cls, first if len(parts) == 1 and not first[-1:].isdigit() else self.outline(first)
        if not 0 < len(parts) <= 3 or not is_mutable(value):
            self._uniform[cls] = cls
        elif _is_bare(parts) and None in parts:
            self._unknowns.add(cls)
        return cls

    def _shape(self, value: Any) -> Hashable:
        cls: Any = type(value)
        outline = self.outline
        if cls is int:
            return cls, min(max(value, -1), 2)
        if cls is tuple:
            return hash(tuple(map(self.shape, value[:_ITEMS])))
        if cls is list:
            return hash(frozenset(map(outline, value[:_ITEMS])))
        if cls in _MAPPINGS:
            return hash(frozenset(map(self.shape, value.values()))) if len(value) < 8 else cls
        own = outline(value)
        if cls in self._unknowns:
            solved = self._solved(value)
            return own if type(solved) in self._unknowns else self.shape(solved)
        summary = [own]
        for part in self.parts(value):
            if type(part) is tuple or type(part) is list:
                summary += map(outline, part[:_ITEMS])
            else:
                summary.append(outline(part))
        return hash(tuple(summary))

    def _solved(self, value: object) -> object:
        for _ in range(_LINKS):
            objects = [part for part in self.parts(value) if part is not None and type(part) not in (int, str)]
            if len(objects) != 1:
                break
            value = objects[0]
            if type(value) not in self._unknowns:
                break
        return value

    def parts(self, value: object) -> Collection[object]:
        cls = type(value)
        if cls not in self._readers:
            self._readers[cls] = _reader(cls)
        return self._readers[cls](value)


def is_mutable(value: object) -> bool:
    cls = type(value)
    if cls.__setattr__ is not object.__setattr__ or cls is FunctionType:
        return False
    return cpython.has_dict(cls) or cls in (list, dict, set)


def _is_bare(parts: Collection[object]) -> bool:
    return all(part is None or type(part) in (int, str) for part in parts)


def _reader(cls: type) -> Callable[[Any], Collection[object]]:
    if issubclass(cls, tuple) and cls is not tuple:
        return tuple
    if cls is FunctionType or issubclass(cls, BaseException | type | enum.Enum):
        return lambda _: ()
    if cpython.has_dict(cls):
        return lambda value: value.__dict__.values()
    slots = slots_of(cls)
    return lambda value: [read_slot(slot, value) for slot in slots]


def exactly(value: object, depth: int = 6) -> Hashable:
    """A key that is equal for equal values, whether or not they can be hashed."""
    if value is None or isinstance(value, int | float | str | bytes):
        return value, value == -1  # which has the hash of -2
    if depth == 0 or isinstance(value, enum.Enum | type):
        return id(value if depth else type(value))
    if isinstance(value, dict | set | frozenset):
        return frozenset(exactly(item, depth - 1) for item in (value.items() if isinstance(value, dict) else value))
    parts = value if isinstance(value, tuple | list | collections.deque | bytearray) else _reader(type(value))(value)
    return type(value), *(exactly(part, depth - 1) for part in parts)

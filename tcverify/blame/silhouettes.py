"""The user's types and values as plain data, which can be compared across runs and processes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import islice
from typing import NamedTuple

from tcverify.explain.unifiers import solution_of

_DEEPEST, _MOST_PARTS = 6, 5
#: The attributes by which a unification variable commonly leads to its solution.
_LINKS = "link", "instance", "ref", "solution", "parent", "forwarded"
_TYPE_CLASS = re.compile(r"Var|Type$|^Ty?[A-Z]|^Ty$|Operator")
_STATE = Mapping, list, set, frozenset


class Silhouette(NamedTuple):
    head: str
    parts: tuple[Silhouette, ...] = ()

    def holds(self, other: Silhouette) -> bool:
        return self.begins_as(other) or any(part.holds(other) for part in self.parts)

    def begins_as(self, other: Silhouette) -> bool:
        """A part was drawn less deeply than a whole, so only their tops can be compared."""
        return self.head == other.head and all(map(Silhouette.begins_as, self.parts, other.parts))


def head_of(value: object) -> str:
    """The name of its class, or the tag of a tagged tuple."""
    if type(value) in (tuple, list) and value and type(value[0]) is str:  # type: ignore[index]
        return f"({value[0]})"  # type: ignore[index]
    return type(value).__name__


def parts_of(result: object) -> list[object]:
    """What a function returned at once, less any state that it threads."""
    if type(result) is tuple and 2 <= len(result) <= 3 and type(result[0]) is not str:
        return [part for part in result if not isinstance(part, _STATE)] or [result]
    return [result]


def looks_like_a_type(value: object) -> bool:
    return isinstance(value, Enum) or any(_TYPE_CLASS.search(cls.__name__) for cls in type(value).__mro__)


class Silhouettes:
    """For one run, whose objects must stay alive. They are seen as they are at its end."""

    def __init__(self, substitution: Mapping[object, object] | None = None) -> None:
        #: What unification has solved, if it does not link its variables.
        self.substitution = substitution or {}
        self._known: dict[int, Silhouette] = {}

    def of(self, value: object) -> Silhouette:
        if id(value) not in self._known:
            self._known[id(value)] = self._draw(value, _DEEPEST)
        return self._known[id(value)]

    def _draw(self, value: object, depth: int) -> Silhouette:
        if value is None or isinstance(value, str | int | float | Enum):
            return Silhouette(value.name if isinstance(value, Enum) else str(value)[:40])
        if isinstance(value, type):
            return Silhouette(value.__name__)
        if not depth or callable(value):
            return Silhouette(head_of(value))
        if self.substitution and (solution := self._solved(value)) is not value:
            return self._draw(solution, depth)
        if isinstance(value, dict):
            entries = [self._draw(entry, depth).parts for entry in islice(value.items(), _MOST_PARTS)]
            return Silhouette("dict", tuple(sorted(Silhouette("entry", parts) for parts in entries)))
        if isinstance(value, set | frozenset):
            return Silhouette("set", tuple(sorted(self._draw(item, depth - 1) for item in value))[:_MOST_PARTS])
        if isinstance(value, tuple | list):
            return Silhouette(head_of(value), tuple([self._draw(item, depth - 1) for item in value[:_MOST_PARTS]]))
        attributes = _attributes(value)
        for name in _LINKS:
            if attributes.get(name) is not None and type(value).__eq__ is object.__eq__:
                return self._draw(attributes[name], depth - 1)
        parts = tuple([self._draw(part, depth - 1) for part in islice(attributes.values(), _MOST_PARTS)])
        word = attributes.get("name")
        return Silhouette(f"{head_of(value)} {word}" if type(word) is str else head_of(value), parts)

    def _solved(self, value: object) -> object:
        """A chain of variables is followed to its end. One that has none is left as it is."""
        current = value
        for _ in range(len(self.substitution) + 1):
            if (following := solution_of(current, self.substitution)) is current:
                return current
            current = following
        return value


def fields_of(value: object) -> Iterable[object]:
    return value if isinstance(value, tuple | list) else _attributes(value).values()


def _attributes(value: object) -> Mapping[str, object]:
    names = getattr(type(value), "__slots__", ())
    return getattr(value, "__dict__", None) or {name: getattr(value, name, None) for name in names}

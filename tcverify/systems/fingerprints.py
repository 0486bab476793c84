"""Telling states apart and copying them, whatever they are made of.

A key never relies on the user's `__eq__` or `__hash__`, which may ignore a field that the step reads.
"""

from __future__ import annotations

import copy
import enum
import types
from collections.abc import Hashable, Iterable
from typing import Any

from tcverify.errors import UsageError
from tcverify.runtime.survey import is_frozen

_PLAIN = frozenset({int, bool, str, bytes, type(None), range})
_STATIC = (enum.Enum, type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, types.GenericAlias)


class States:
    """`constants` are objects of the user's modules. They are told apart by identity, and never copied."""

    def __init__(self, constants: Iterable[object] = ()) -> None:
        self._constants = {id(each): each for each in constants}
        #: For a class of tuple and the classes of its items: a number, and whether the items are their own keys.
        self._layouts: dict[tuple[type, ...], tuple[int, bool]] = {}
        # Of the walk in progress: the mutable objects, numbered so that sharing shows, and those to leave uncopied.
        self._mutable: dict[int, tuple[int, object]] = {}
        self._met = 0
        self._kept: dict[int, object] = {}

    def key(self, state: object) -> tuple[Hashable, bool]:
        """A key that is equal only for states that behave alike, and whether a step could change the state."""
        self._mutable, self._kept, self._met = {}, {}, 0
        return self._key(state), self._met > 0

    def copy(self, state: object) -> object:
        """The state with each mutable part made anew."""
        if not self.key(state)[1]:
            return state
        try:
            return copy.deepcopy(state, self._kept)
        except Exception as error:
            raise UsageError(f"a state cannot be copied: {type(error).__name__}: {error}") from None

    def _key(self, value: Any) -> Hashable:
        cls = type(value)
        if cls is int or cls is str or value is None:
            return value
        if isinstance(value, tuple) and not hasattr(value, "__dict__"):
            return self._row(cls, value if cls is tuple else tuple(tuple.__iter__(value)))
        if cls in _PLAIN or cls is float or cls is complex:
            return id(cls), repr(value)
        if isinstance(value, _STATIC) or id(value) in self._constants:
            self._kept[id(value)] = value
            return _Identity(value)
        if cls is frozenset:
            return cls, frozenset(map(self._key, value))
        if is_frozen(cls):
            met = self._met
            held = getattr(value, "__dict__", None) or {n: getattr(value, n, None) for n in cls.__dataclass_fields__}
            key = self._row(cls, tuple(held.values()))
            if met == self._met:
                self._kept[id(value)] = value
            return key
        self._met += 1
        if id(value) in self._mutable:
            return "shared", self._mutable[id(value)][0]
        self._mutable[id(value)] = len(self._mutable), value
        if cls is list:
            return self._row(cls, tuple(value))
        if cls is dict:
            return cls, self._row(cls, tuple(value)), self._row(cls, tuple(value.values()))
        return (cls, frozenset(map(self._key, value))) if cls is set else self._reduced(value)

    def _row(self, cls: type, items: tuple[object, ...]) -> Hashable:
        classes = (cls, *map(type, items))
        layout = self._layouts.get(classes)
        if layout is None:
            layout = self._layouts[classes] = len(self._layouts), _PLAIN.issuperset(classes[1:])
        return layout[0], items if layout[1] else tuple(map(self._key, items))

    def _reduced(self, value: object) -> Hashable:
        """By what `copy` would rebuild the object from."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception as error:
            raise UsageError(f"a state holds a {type(value).__name__}, which cannot be copied: {error}") from None
        if isinstance(parts, str):
            return _Identity(value)
        return self._key((type(value), *parts[1:3], *(tuple(each or ()) for each in parts[3:5])))


class _Identity:
    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is _Identity and other.value is self.value

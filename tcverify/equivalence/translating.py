"""Rebuilding a value with another module's classes of the same names. It is run natively and symbolically."""

from __future__ import annotations

import copy
import dataclasses
import enum
from collections.abc import Callable
from typing import Any, NamedTuple

from tcverify.equivalence.namespaces import Namespace
from tcverify.model.renaming import fields_of


class _Recipe(NamedTuple):
    """An instance is rebuilt by calling `make` on its `reads`, or else by setting `writes` on a copy of `blank`."""

    reads: tuple[str, ...]
    make: Any
    writes: tuple[str, ...] = ()
    blank: object = None


def translator(source: Namespace, target: Namespace) -> Callable[[object], object] | None:
    """A function from the values of `source` to those of `target`, or None if they have the same classes."""
    native = {id(held) for held in target.values}
    twins = {
        held: target.names[held.__name__]
        for held in source.values
        if _is_data(held) and id(held) not in native and _is_data(target.names.get(held.__name__))
    }
    # Enum members, classes that stand for types, and constants that are compared by identity.
    constants: list[tuple[object, object]] = list(twins.items())
    for cls, twin in twins.items():
        if issubclass(cls, enum.Enum) and issubclass(twin, enum.Enum):
            constants += [(member, twin[member.name]) for member in cls if member.name in twin.__members__]
    for name, held in source.names.items():
        cls, other = type(held), target.names.get(name)
        if held is not other and cls.__eq__ is object.__eq__ and twins.get(cls, object) is type(other):
            constants += [(held, other)] if cls in twins or cls is object else []
    if not constants:
        return None
    shared = {held: held for held in source.values if _is_data(held) and id(held) in native and _is_record(held)}
    recipes = {cls: recipe for cls, twin in (shared | twins).items() if (recipe := _recipe(cls, twin))}
    fixed = {
        cls: tuple(pair for pair in constants if type(pair[0]) is cls) for cls in [type(pair[0]) for pair in constants]
    }

    def translate(value: Any, seen: list[tuple[object, object]]) -> object:
        if type(value) is str or type(value) is int:
            return value
        cls = type(value)
        if cls in fixed:
            for theirs, ours in fixed[cls]:
                if value is theirs:
                    return ours
        if cls in recipes:
            return rebuild(value, recipes[cls], seen)
        if cls is tuple or cls is list or cls is frozenset or cls is set:
            return cls([translate(item, seen) for item in value])
        if cls is dict:
            return {translate(key, seen): translate(item, seen) for key, item in value.items()}
        return value

    def rebuild(value: object, recipe: _Recipe, seen: list[tuple[object, object]]) -> object:
        if recipe.make is not None:
            return recipe.make(*[translate(getattr(value, name), seen) for name in recipe.reads])
        for theirs, ours in seen:  # two uses of one type variable must stay one object
            if value is theirs:
                return ours
        made = copy.copy(recipe.blank)
        seen.append((value, made))
        for read, write in zip(recipe.reads, recipe.writes):  # noqa: B905
            object.__setattr__(made, write, translate(getattr(value, read, None), seen))
        return made

    def translated(value: object) -> object:
        return translate(value, [])

    return translated


def _is_data(held: object) -> bool:
    return isinstance(held, type) and not issubclass(held, BaseException)


def _is_record(cls: Any) -> bool:
    """Whether an instance is nothing but its fields, so that a copy is as good as the original."""
    if dataclasses.is_dataclass(cls):
        plain = all(field.init and field.compare and not field.kw_only for field in dataclasses.fields(cls))
        return plain and cls.__dataclass_params__.frozen and cls.__eq__ is not object.__eq__  # type: ignore[union-attr]
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def _attributes(cls: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(cls)) if dataclasses.is_dataclass(cls) else fields_of(cls)


def _recipe(cls: type, twin: type) -> _Recipe | None:
    """Fields are matched by name; if they have been renamed, by position."""
    theirs, ours = _attributes(cls), _attributes(twin)
    reads = ours if set(ours) <= set(theirs) else theirs
    if len(reads) != len(ours) or issubclass(twin, enum.Enum):
        return None
    if _is_record(twin):
        return _Recipe(reads, twin)
    try:
        return _Recipe(reads, None, ours, object.__new__(twin))
    except TypeError:  # it is abstract, or extends a built-in
        return None

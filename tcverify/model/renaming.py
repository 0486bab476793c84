"""Comparing types up to the names of their variables. The comparison is run natively and symbolically."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from tcverify.cpython import Target, writes
from tcverify.errors import UsageError

Pairs: TypeAlias = tuple[tuple[object, object], ...]

_USUAL_LINKS = "link", "instance", "ref"


def fields_of(cls: type) -> tuple[str, ...]:
    """The attributes that make up an instance: a record's fields, or else those that `__init__` assigns."""
    return _fields_of(cls)  # the symbolic engine knows this function, and it would look through a cache


@lru_cache(maxsize=1024)
def _fields_of(cls: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls) if field.compare)
    if issubclass(cls, tuple | enum.Enum):
        return getattr(cls, "_fields", ())
    codes = [getattr(vars(base).get("__init__"), "__code__", None) for base in reversed(cls.__mro__)]
    attributes = Target.OWN_ATTRIBUTE, Target.ATTRIBUTE
    return tuple(dict.fromkeys(name for code in codes if code for target, name in writes(code) if target in attributes))


def up_to_renaming(
    variable: Any, *, link: str | None = None, binders: Mapping[type, str] | None = None
) -> Callable[[object, object], bool]:
    """A `same_type` for which `a → b` equals `b → c`, but not `a → a`.

    `variable` is the class of type variables, several classes, or a predicate. `link` is the attribute in which
    unification leaves what a variable stands for; by default `link`, `instance` or `ref`, if it has one.
    `binders` gives, for each class such as `Forall`, the field that holds the variables or names that it binds.
    """
    by_class = isinstance(variable, type) or not callable(variable)
    if by_class:
        try:
            isinstance(None, variable)
        except TypeError:
            raise UsageError(f"up_to_renaming needs a class of variables or a predicate, not {variable!r}") from None
    links = _USUAL_LINKS if link is None else (link,)
    binding = dict(binders or {})
    for cls, name in binding.items():
        if not isinstance(cls, type) or name not in fields_of(cls):
            raise UsageError(f"up_to_renaming: binders must map a class to one of its fields, not {cls!r} to {name!r}")

    def is_variable(type_: object) -> bool:
        return isinstance(type_, variable) if by_class else bool(variable(type_))

    def resolved(type_: object) -> object:
        if is_variable(type_):
            for name in links:
                if getattr(type_, name, None) is not None:
                    return resolved(getattr(type_, name))
        return type_

    def is_cell(type_: object) -> bool:
        return any([hasattr(type_, name) for name in links])

    def name_of(type_: object) -> object:
        """What a binder would call the variable."""
        names = fields_of(type(type_))
        return getattr(type_, names[0]) if len(names) == 1 and not is_cell(type_) else type_

    def is_same_variable(one: object, other: object) -> bool:
        return one is other if is_cell(one) else name_of(one) == name_of(other)

    def correspond(left: object, right: object, bound: Pairs, free: list[tuple[object, object]]) -> bool:
        for mine, yours in (*bound, *free):
            here, there = is_same_variable(left, mine), is_same_variable(right, yours)
            if here or there:
                return here and there
        free.append((left, right))
        return True

    def all_alike(
        lefts: Sequence[object], rights: Sequence[object], bound: Pairs, free: list[tuple[object, object]]
    ) -> bool:
        if len(lefts) != len(rights):
            return False
        return all([alike(left, right, bound, free) for left, right in zip(lefts, rights)])  # noqa: B905

    def alike(left: object, right: object, bound: Pairs, free: list[tuple[object, object]]) -> bool:
        """`bound` pairs the variables of the binders above, innermost first; `free` pairs the others met so far."""
        left, right = resolved(left), resolved(right)
        if is_variable(left) or is_variable(right):
            return is_variable(left) and is_variable(right) and correspond(left, right, bound, free)
        if isinstance(left, tuple | list) and isinstance(right, tuple | list) and not fields_of(type(left)):
            return all_alike(left, right, bound, free)
        cls = type(left)
        if cls is not type(right):
            return False
        if type(left) is dict and type(right) is dict:
            return left.keys() == right.keys() and all_alike(list(left.values()), [right[k] for k in left], bound, free)
        names = fields_of(cls)
        if not names:
            return bool(left == right)
        if cls in binding:
            mine, yours = _listed(getattr(left, binding[cls])), _listed(getattr(right, binding[cls]))
            if len(mine) != len(yours):
                return False
            bound = (*zip(mine, yours), *bound)  # noqa: B905
            names = tuple([name for name in names if name != binding[cls]])
        return all_alike([getattr(left, name) for name in names], [getattr(right, name) for name in names], bound, free)

    def same_type(left: object, right: object) -> bool:
        return alike(left, right, (), [])

    if by_class:  # for a saved suite, which must compare types without this function
        vars(same_type)["renaming"] = variable, links, binding
    return same_type


def _listed(bound: object) -> Sequence[object]:
    return bound if type(bound) is tuple or type(bound) is list else (bound,)

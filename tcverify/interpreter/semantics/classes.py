"""Asking what class a value has."""

from __future__ import annotations

import collections.abc
import dataclasses
import types
import typing
from collections.abc import Iterable
from typing import Any

from tcverify.interpreter import prelude, resuming
from tcverify.interpreter.compiler.code import Code
from tcverify.interpreter.internals import Closure, Method
from tcverify.interpreter.kinds import (
    ABSENT,
    DICT,
    LIST,
    OPAQUE,
    PLAIN_METACLASSES,
    SYMBOLIC,
    TUPLE,
    Kind,
    StandIn,
    is_interpreted,
)
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Record, Value
from tcverify.logic.circuit import FALSE, Guard


def _classes(t: Thread, spec: Value) -> tuple[Any, ...]:
    """The members of a class, a union, or a tuple of those."""
    if type(spec) is not Const:
        kind = t.kind(spec)
        if kind.family is TUPLE:
            return tuple(cls for item in t.items(t.narrowed(spec)) for cls in _classes(t, item))
        if not issubclass(kind.cls, type) and kind.family is not OPAQUE:
            return (None,)
    python = t.constant(spec)
    return typing.get_args(python) if typing.get_origin(python) in (typing.Union, types.UnionType) else (python,)


def _require_exact_type(t: Thread, value: Value) -> None:
    """A built-in's method, or what `itemgetter` gives, poses as a class that is not the one it has on CPython."""
    pool = t.pool
    for leaf in pool.leaves(pool.narrow(value, pool.kind(Method).bit | pool.kind(Closure).bit)):
        first = leaf.items[0] if type(leaf) is Record else None
        if type(first) is Const:
            is_ours = isinstance(first.python, Code) and first.python.file in (prelude.__file__, resuming.__file__)
            is_ours = is_ours or getattr(first.python, "__module__", None) == resuming.__name__
            if is_ours or isinstance(first.python, types.MethodDescriptorType | types.WrapperDescriptorType):
                raise Unsupported("the type of a built-in callable")


def _require_known_classes(kinds: Iterable[Kind]) -> None:
    for kind in kinds:
        if issubclass(kind.apparent, StandIn):
            what = "an iterator" if issubclass(kind.cls, prelude.Iterator) else "a context manager"
            raise Unsupported(f"the type of {what}")


def subclasses(t: Thread, value: Value, spec: Value) -> tuple[int, bool]:
    """Which of the value's classes `spec` covers, and whether the search for the others meets a TypeError."""
    pool, key = t.pool, (subclasses, value.mask, spec)
    if key in pool.cache:
        return pool.cache[key]
    mask, broken, kinds = 0, False, pool.kinds(value.mask)
    for cls in _classes(t, spec):
        if (isinstance(cls, type) and type(cls) not in PLAIN_METACLASSES) or getattr(cls, "_is_protocol", False):
            raise Unsupported(f"testing for {cls.__name__}, whose metaclass decides")
        module = getattr(cls, "__module__", None)
        built_in = module in ("builtins", "itertools") and hasattr(cls, "__next__") and cls is not types.GeneratorType
        if is_interpreted(getattr(getattr(cls, "__subclasshook__", None), "__func__", None)):
            raise Unsupported(f"testing for {cls.__name__}, whose __subclasshook__ decides")
        if built_in or module == "contextlib":
            _require_known_classes(kinds)
        if cls in (types.FunctionType, types.MethodType, types.BuiltinFunctionType):
            _require_exact_type(t, value)
        try:
            mask |= sum(kind.bit for kind in kinds if issubclass(kind.apparent, cls) or kind.cls is cls)
        except TypeError:
            broken = True
            break
    if any(kind.family is OPAQUE and kind.owner("__class__") is not object for kind in pool.kinds(value.mask)):
        raise Unsupported("an object that poses as another class")
    if not spec.flags & SYMBOLIC:  # otherwise the answer may hold for this thread alone
        pool.cache[key] = mask, broken
    return mask, broken


def is_instance(t: Thread, value: Value, spec: Value) -> Guard:
    mask, broken = subclasses(t, value, spec)
    if broken:
        t.fail_if(-t.has_class(value, mask), TypeError)
    return t.has_class(value, mask)


def isinstance_(t: Thread, value: Value, spec: Value, /) -> Value:
    return t.pool.boolean(is_instance(t, value, spec))


def match_class(t: Thread, value: Value, cls: Value) -> Guard:
    if not (type(cls) is Const and isinstance(cls.python, type)) and not issubclass(t.kind(cls).cls, type):
        t.fail(TypeError)
    return is_instance(t, value, cls)


def catches(t: Thread, error: Value, spec: Value) -> Guard:
    key = catches, spec
    if key not in t.pool.cache:
        listed = t.items(t.narrowed(spec)) if t.kind(spec).family is TUPLE else (spec,)
        classes = [t.constant(each) if issubclass(t.kind(each).cls, type) else None for each in listed]
        if not all(cls and issubclass(cls, BaseException) for cls in classes):
            t.fail(TypeError)
        if not spec.flags & SYMBOLIC:
            t.pool.cache[key] = True
    return is_instance(t, error, spec)


def _has_shape(t: Thread, value: Value, families: tuple[str, ...], abstract: type) -> Guard:
    mask = 0
    for kind in t.pool.kinds(t.mask(value)):
        if kind.family in families or (kind.cls is range and abstract is collections.abc.Sequence):
            mask |= kind.bit
        elif issubclass(kind.cls, abstract) and not issubclass(kind.cls, str | bytes):
            raise Unsupported(f"matching a {kind} against this pattern")
    return t.has_class(value, mask)


def match_sequence(t: Thread, value: Value) -> Guard:
    return _has_shape(t, value, (TUPLE, LIST), collections.abc.Sequence)


def match_mapping(t: Thread, value: Value) -> Guard:
    return _has_shape(t, value, (DICT,), collections.abc.Mapping)


def type_(t: Thread, value: Value, /) -> Value:
    pool = t.pool
    cases = [(pool.test(value, kind.bit), kind) for kind in pool.kinds(t.mask(value))]
    _require_known_classes([kind for _, kind in cases])
    _require_exact_type(t, value)
    # So that `type(x) is C`, or a table of handlers by type, teaches what x is.
    t.tests = {guard: (value, kind.bit) for guard, kind in cases if guard != FALSE}
    return pool.merge([(guard, pool.const(kind.apparent)) for guard, kind in cases])


def callable_(t: Thread, value: Value, /) -> Value:
    kinds = t.pool.kinds(value.mask)
    mask = sum(kind.bit for kind in kinds if t.pool.kind(kind.apparent).member("__call__") is not ABSENT)
    return t.pool.boolean(t.has_class(value, mask))


def _class_of(t: Thread, value: Value) -> type:
    """The value itself, if it is a class."""
    kind = t.kind(value)
    return t.constant(value) if issubclass(kind.cls, type) else kind.cls


def is_dataclass(t: Thread, value: Value, /) -> Value:
    return t.pool.const(dataclasses.is_dataclass(_class_of(t, value)))


def fields(t: Thread, value: Value, /) -> Value:
    cls = _class_of(t, value)
    return t.host.lifter.lift(dataclasses.fields(cls)) if dataclasses.is_dataclass(cls) else t.fail(TypeError)

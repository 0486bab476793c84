"""Turning the Python objects that exist before the run into values."""

from __future__ import annotations

import functools
import itertools
import math
import types
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from tcverify.interpreter import prelude, scalars, tables
from tcverify.interpreter.internals import Method, Partial
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import DICT, INSTANCE, LIST, SET, TUPLE, Defaulting, Kind
from tcverify.interpreter.signals import SHARED, Unsupported
from tcverify.interpreter.values import Record, Ref, Slot, Value


def stored_attributes(python: object) -> dict[str, object]:
    """What an instance holds, in its dict or its slots."""
    found = {"args": python.args} if isinstance(python, BaseException) else {}
    for base in type(python).__mro__:
        if "__slots__" in vars(base):
            slots = [name for name, member in vars(base).items() if type(member) is types.MemberDescriptorType]
            found.update({name: getattr(python, name) for name in slots if hasattr(python, name)})
    return {**found, **getattr(python, "__dict__", {})}


class Lifter:
    """Gives each object one value, and each variable that the run writes one slot."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lifted: dict[int, Value] = {}
        self._open: set[int] = set()
        self._slots: dict[Hashable, Slot] = {}

    def lift(self, python: Any) -> Value:
        pool, cls = self._pool, type(python)
        if cls is int:
            return scalars.checked(pool, python)
        if cls is str:
            return pool.const(python)
        if cls is float and math.isnan(python):
            raise Unsupported("NaN")
        if id(python) in self._lifted:
            return self._lifted[id(python)]
        if cls is types.MethodType:
            return pool.record(pool.kind(Method), (), (self.lift(python.__func__), self.lift(python.__self__)))
        if cls in (types.BuiltinMethodType, types.MethodWrapperType):
            owner = python.__self__
            if owner is not None and not isinstance(owner, type | types.ModuleType):
                bound = self.lift(owner)
                function = pool.kinds(bound.mask)[0].member(python.__name__)
                return pool.record(pool.kind(Method), (), (pool.const(function), bound))
        if cls is functools.partial:
            keywords = pool.record(pool.tuple, tuple(python.keywords), tuple(map(self.lift, python.keywords.values())))
            return pool.record(pool.kind(Partial), (), (self.lift(python.func), self.lift(python.args), keywords))
        if cls is itertools.count and (counter := prelude.Count.like(python)):
            pool.assumptions.kept.append(counter)
            return self._remember(python, Ref(pool.kind(prelude.Count), id(python), original=counter))
        kind = self.defaulting(self.lift(python.default_factory)) if cls is defaultdict else pool.kind(cls)
        if kind.family is TUPLE:
            return pool.record(kind, getattr(cls, "_fields", ()), tuple(map(self.lift, python)))
        if kind.family not in (INSTANCE, LIST, DICT, SET):
            return pool.const(python)
        return self._remember(python, self._mutable(kind, python))

    def defaulting(self, factory: Value) -> Kind:
        """The class of the `defaultdict`s that have this factory."""
        cache, key = self._pool.cache, (Defaulting, factory)
        if key not in cache:
            cache[key] = self._pool.kind(type("defaultdict", (Defaulting,), {"_factory_": factory, "__slots__": ()}))
        return cache[key]

    def _remember(self, python: object, value: Value) -> Value:
        self._pool.assumptions.kept.append(python)
        self._lifted[id(python)] = value
        return value

    def _mutable(self, kind: Kind, python: object) -> Value:
        pool, origin = self._pool, id(python)
        if pool.assumptions.level(origin):
            ref = Ref(kind, origin, original=python)
            ref.body.initial = functools.cache(lambda: self._content(kind, python))
            return ref
        if origin in self._open:
            pool.assumptions.promote([origin], SHARED, f"a {kind} that holds itself")
        self._open.add(origin)
        try:
            if kind.family is not INSTANCE:
                return pool.box(kind, self._content(kind, python), origin)
            attributes = stored_attributes(python)
            return Record(kind, tuple(attributes), tuple(map(self.lift, attributes.values())), python)
        finally:
            self._open.discard(origin)

    def _content(self, kind: Kind, python: Any) -> Value:
        pool = self._pool
        if kind.family is LIST:
            return pool.row(map(self.lift, python))
        table: Value = tables.empty(pool)
        # The order of a set differs from one process to the next, and must not change the circuit.
        for key in python if kind.family is DICT else sorted(python, key=_stable_order):
            table = tables.put(pool, table, self.lift(key), self.lift(python[key] if kind.family is DICT else None))
        return table

    def slot(self, origin: Hashable, read: Callable[[], object]) -> Slot:
        """The slot for a global, a class attribute or a closure's variable. `read` may raise if it is unset."""

        @functools.cache
        def initial() -> Value:
            try:
                python = read()
            except (KeyError, ValueError):
                return self._pool.missing
            return self.lift(python)

        return self._slots.get(origin) or self._slots.setdefault(origin, Slot(initial))

    def attribute(self, ref: Ref, name: str) -> Slot:
        """The slot for an attribute of a mutable instance."""
        if name not in ref.attributes:
            original = ref.original
            if original is None:
                ref.attributes[name] = Slot(None, ref.body)
            else:
                ref.attributes[name] = self.slot((id(original), name), lambda: stored_attributes(original)[name])
            ref.attributes[name].field = ref.kind.cls, name
        return ref.attributes[name]


def _stable_order(key: object) -> str:
    return repr(key) if type(key) in (str, int, bool) else getattr(key, "__name__", type(key).__name__)

"""`==` and `is` where no user code runs and no mutable state is read."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

from tcverify.interpreter import scalars
from tcverify.interpreter.internals import Mixed
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import (
    DICT,
    INSTANCE,
    LIST,
    NO_IDENTITY,
    OPAQUE,
    SCALAR,
    SET,
    STATIC,
    TUPLE,
    UNBOUNDED,
    UNHASHABLE,
    Internal,
    Kind,
)
from tcverify.interpreter.sequences import rows
from tcverify.interpreter.signals import SHARED, Unsupported
from tcverify.interpreter.values import Box, Cell, Const, Lazy, Record, Ref, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard


class Comparable(Internal):
    """A class of the interpreter's that says for itself when two of its values are equal."""

    @staticmethod
    def equal(pool: Pool, a: Value, b: Value) -> Guard:
        raise NotImplementedError


def equal(pool: Pool, a: Value, b: Value) -> Guard:
    """`a == b`, for values without the SLOW_EQ flag. With it, objects are compared attribute by attribute, and
    mutable ones by identity, which is how a table recognises a key that it already holds."""
    if a is b and not a.flags & NO_IDENTITY:
        return TRUE
    guard = pool.cache.get((equal, a, b))
    if guard is None:
        circuit, family = pool.circuit, pool.family
        for kind in pool.kinds((a.mask | b.mask) & family[OPAQUE]):
            if kind.member("__eq__") is not object.__eq__ and pool.none not in (a, b):
                raise Unsupported(f"comparing a {kind}")
        cases = []
        for mask, compare in (
            (family[SCALAR] | family[STATIC] | family[OPAQUE], _equal_constants),
            (family[TUPLE], _equal_sequences),
            (family[LIST], _equal_contents),
            (family[DICT], _equal_contents),
            (family[SET], _equal_contents),
        ):
            if a.mask & mask and b.mask & mask:
                same = compare(pool, pool.narrow(a, mask), pool.narrow(b, mask))
                cases.append(circuit.both(circuit.both(pool.test(a, mask), pool.test(b, mask)), same))
        for kind in pool.kinds(a.mask & b.mask):
            if kind.family not in (SCALAR, STATIC, OPAQUE, TUPLE, LIST, DICT, SET):
                same = _equal_instances(pool, kind, a, b)
                cases.append(circuit.both(circuit.both(pool.test(a, kind.bit), pool.test(b, kind.bit)), same))
        guard = pool.cache[equal, a, b] = pool.cache[equal, b, a] = circuit.any_of(cases)
    return guard


def _equal_constants(pool: Pool, a: Value, b: Value) -> Guard:
    if (a.flags | b.flags) & UNBOUNDED:
        numbers = pool.int.bit | pool.true.mask
        for kind in pool.kinds((a.mask | b.mask) & ~(numbers | pool.str.bit)):
            if issubclass(kind.cls, int | float | str):
                raise Unsupported(f"comparing a {kind} with a value that has no bound")
        mask = numbers if (a.mask | b.mask) & numbers else pool.str.bit
        others = equal(pool, pool.narrow(a, ~mask), pool.narrow(b, ~mask))
        same = scalars.holds(pool, operator.eq, pool.narrow(a, mask), pool.narrow(b, mask))
        first, second = pool.test(a, mask), pool.test(b, mask)
        return pool.circuit.choose(first, pool.circuit.both(second, same), pool.circuit.both(-second, others))
    if not a.mask & b.mask and pool.none in (a, b):
        return FALSE  # without working out the other side
    right: dict[Hashable, list[Guard]] = {}
    for constant, guard in scalars.constants(pool, b).items():
        right.setdefault(_identity(constant), []).append(guard)
    left = scalars.constants(pool, a).items()
    circuit = pool.circuit
    return circuit.any_of([circuit.both(guard, circuit.any_of(right.get(_identity(c), ()))) for c, guard in left])


def _identity(constant: Const) -> Hashable:
    """Equal for two constants just when `==` says that they are."""
    return constant.python if constant.kind.family is SCALAR and not constant.kind.user_eq else constant


def _equal_sequences(pool: Pool, a: Value, b: Value) -> Guard:
    circuit = pool.circuit
    right = {len(items): (guard, items) for guard, items in rows(pool, b)}
    cases = []
    for guard, items in rows(pool, a):
        if len(items) in right:
            other, counterparts = right[len(items)]
            pairs = zip(items, counterparts, strict=True)
            cases.append(circuit.all_of([guard, other, *(equal(pool, x, y) for x, y in pairs)]))
    return circuit.any_of(cases)


def boxed_content(pool: Pool, value: Value) -> Value:
    """The content of a list, dict or set that is not in the heap."""
    parts = []
    for leaf, guard in pool.leaves(value).items():
        if type(leaf) is not Box:
            raise Unsupported("a key that holds a mutable container")
        parts.append((guard, leaf.content))
    return pool.merge(parts)


def _equal_contents(pool: Pool, a: Value, b: Value) -> Guard:
    return equal(pool, boxed_content(pool, a), boxed_content(pool, b))


def _equal_instances(pool: Pool, kind: Kind, a: Value, b: Value) -> Guard:
    a, b = pool.narrow(a, kind.bit), pool.narrow(b, kind.bit)
    if kind is pool.missing.kind:
        return TRUE
    if issubclass(kind.cls, Comparable):
        return kind.cls.equal(pool, a, b)
    if kind.cls is Mixed:
        return _equal_sequences(pool, a, b)
    if kind.family is not INSTANCE:
        raise Unsupported(f"comparing a {kind.name.lower()}")
    leaves = [*pool.leaves(a), *pool.leaves(b)]
    if kind.by_identity or any(type(leaf) is Ref for leaf in leaves):
        return identical(pool, a, b)
    names: Any = kind.compared
    if names is None:
        if not kind.user_eq:
            raise Unsupported(f"comparing a {kind}")
        records = [each for leaf in leaves for each in pool.leaves(pool.records(leaf, -1))]
        names = dict.fromkeys(name for record in records if type(record) is Record for name in record.names)
    pairs = [(pool.field(a, kind.bit, name), pool.field(b, kind.bit, name)) for name in names]
    return pool.circuit.all_of([equal(pool, x, y) for x, y in pairs])


def identical(pool: Pool, a: Value, b: Value) -> Guard:
    """`a is b`. Restarts if that depends on the identity of objects that we have been treating as values."""
    common = a.mask & b.mask
    if not common:
        return FALSE
    if common in (pool.none.mask, pool.missing.mask):
        return pool.circuit.both(pool.test(a, common), pool.test(b, common))
    key = a, b
    if key not in pool.identity_tests:
        both = pool.circuit.both
        left = [(leaf, guard) for leaf, guard in pool.leaves(a).items() if leaf.mask & common]
        right = [(leaf, guard) for leaf, guard in pool.leaves(b).items() if leaf.mask & common]
        pairs = [(g, h) for x, g in left for y, h in right if x.mask & y.mask and _same_object(pool, x, y)]
        pool.identity_tests[key] = pool.circuit.any_of([both(g, h) for g, h in pairs])
    return pool.identity_tests[key]


def _same_object(pool: Pool, a: Value, b: Value) -> bool:
    if type(a) is Cell or type(b) is Cell:
        return type(a) is Cell and type(b) is Cell and a.node is b.node
    kind = pool.kinds(a.mask)[0]
    if type(a) is Lazy or type(b) is Lazy:
        raise Unsupported(f"`is` on a computed {kind}; use ==")
    if kind.cls is frozenset:  # CPython may hand back the one that it was asked to copy
        raise Unsupported("`is` on a frozenset; use ==")
    if type(a) is Const:
        if a is b and kind.family is SCALAR and not _is_unique(a.python):
            raise Unsupported(f"`is` on a {kind}; use ==")
        return a is b
    if isinstance(a, Record) and isinstance(b, Record):
        if (a.original is not None or b.original is not None) and kind.family is INSTANCE:
            return a is b
        pool.assumptions.promote([kind.cls] if kind.family is INSTANCE else [], SHARED, f"`is` on a {kind}")
    if isinstance(a, Box | Ref) and isinstance(b, Box | Ref) and Box in (type(a), type(b)):
        if a.origin != b.origin:
            return False
        pool.assumptions.promote([a.origin], SHARED, f"`is` on a {kind} of the program")
    if any(type(each) is Ref and each.sealed for each in (a, b)):
        pool.assumptions.promote([kind.cls], SHARED, f"`is` on a {kind}")
    return a is b


def _is_unique(python: object) -> bool:
    """Whether CPython has only one object with this value."""
    if type(python) is int:
        return -5 <= python <= 256
    return type(python) not in (str, bytes, float, range)


def unhashable(pool: Pool, value: Value) -> Guard:
    """The guard under which `hash(value)` raises TypeError, for a value without the SLOW_EQ flag."""
    if not value.flags & UNHASHABLE:
        return FALSE
    key = unhashable, value
    if key not in pool.cache:
        circuit, cases = pool.circuit, []
        for kind in pool.kinds(value.mask):
            part = pool.narrow(value, kind.bit)
            if kind.flags & UNHASHABLE:
                inner = TRUE
            elif kind.family is TUPLE:
                each = [(g, circuit.any_of([unhashable(pool, x) for x in items])) for g, items in rows(pool, part)]
                inner = circuit.any_of([circuit.both(guard, bad) for guard, bad in each])
            elif kind.hashed is not None:
                inner = circuit.any_of([unhashable(pool, pool.field(part, kind.bit, name)) for name in kind.hashed])
            else:
                inner = FALSE
            cases.append(circuit.both(pool.test(value, kind.bit), inner))
        pool.cache[key] = circuit.any_of(cases)
    return pool.cache[key]

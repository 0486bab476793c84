"""Truth, equality, identity and hashing, the user's own special methods included."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable

from tcverify.interpreter import prelude, scalars, sequences, tables
from tcverify.interpreter.equality import equal, identical, unhashable
from tcverify.interpreter.internals import Hash, Items, Keys, Mixed, Slice
from tcverify.interpreter.kinds import (
    ABSENT,
    DICT,
    HAS_LOCAL,
    INSTANCE,
    INTERNAL,
    LIST,
    OPAQUE,
    SCALAR,
    SET,
    SLOW_EQ,
    SLOW_KEYS,
    TUPLE,
    UNHASHABLE,
    Kind,
)
from tcverify.interpreter.semantics import side_conditions
from tcverify.interpreter.semantics.attributes import attribute
from tcverify.interpreter.semantics.iteration import VIEWS, all_items, part
from tcverify.interpreter.semantics.storage import content
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Cell, Const, Record, Ref, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard


def truth(t: Thread, value: Value) -> Guard:
    pool, mask = t.pool, t.mask(value)
    if value.mask == pool.true.mask:
        return pool.literal(value)
    kinds = pool.kinds(mask)
    special = [k for k in kinds if k.member("__bool__") is not ABSENT or k.member("__len__") is not ABSENT]
    special += [kind for kind in kinds if kind.cls in (*VIEWS, Hash)]
    if all(kind is pool.none.kind for kind in special):
        return -t.has_class(value, pool.none.mask)
    kind = t.kind(value)
    value = t.narrowed(value)
    if method := kind.method("__bool__"):
        result = t.audited_call(side_conditions.no_effects("`__bool__`"), method, value)
        t.fail_if(-t.has_class(result, pool.true.mask), TypeError)
        return pool.literal(t.narrowed(result))
    if kind.method("__len__") and kind.member("__bool__") is ABSENT:
        return truth(t, t.audited_call(side_conditions.no_effects("`__len__`"), prelude.length, value))
    if kind.family is SCALAR or kind.cls is enum.EnumType:
        return scalars.holds(pool, bool, value)
    if kind.family in (TUPLE, LIST):
        return sequences.length_is(pool, all_items(t, value), bool)
    if kind not in special:
        return TRUE
    if kind.family in (DICT, SET) or kind.cls in VIEWS:
        return tables.is_filled(pool, content(t, part(t, value, 0) if kind.cls in VIEWS else value))
    raise Unsupported(f"the truth of a {kind}")


def bool_(t: Thread, value: Value | None = None, /) -> Value:
    return t.pool.boolean(FALSE if value is None else truth(t, value))


def not_(t: Thread, value: Value, /) -> Value:
    return t.pool.boolean(-truth(t, value))


def is_(t: Thread, a: Value, b: Value, /) -> Value:
    pool = t.pool
    if b is pool.none or b is pool.missing:
        return pool.boolean(t.has_class(a, b.mask))
    return pool.boolean(identical(pool, t.narrowed(a), t.narrowed(b)))


def is_not(t: Thread, a: Value, b: Value, /) -> Value:
    return not_(t, is_(t, a, b))


def as_set(t: Thread, value: Value) -> Value:
    """The keys of a dict as the set that they behave like; anything else as it is."""
    pool = t.pool
    if not t.mask(value) & pool.family[INTERNAL]:
        return value
    kind = t.kind(value)
    if kind.cls in (Items, Hash, Slice):
        raise Unsupported(f"this use of a {'hash' if kind.cls is Hash else kind}")
    if kind.cls is not Keys:
        return value
    table: Value = tables.empty(pool)
    for key, guard in tables.members(pool, content(t, part(t, value, 0))).items():
        table = tables.put(pool, table, key, pool.none, guard)
    return pool.box(pool.kind(set), table, None)


def _compared(t: Thread, a: Value, b: Value, name: str) -> Value:
    pool = t.pool
    if (a.mask | b.mask) & pool.family[INTERNAL]:
        a, b = as_set(t, a), as_set(t, b)
    if (a.flags | b.flags) & HAS_LOCAL and any(kind.user_eq for kind in pool.kinds(a.mask | b.mask)):
        a, b = t.escape(a), t.escape(b)  # the user's method may keep its operand
    a, b = t.snapshot(a), t.snapshot(b)
    if (a.flags | b.flags) & SLOW_EQ:
        return t.call(prelude.comparison, a, b, pool.const(name))
    guard = equal(pool, a, b)
    return pool.boolean(guard if name == "__eq__" else -guard)


def equals(t: Thread, a: Value, b: Value, /) -> Value:
    return _compared(t, a, b, "__eq__")


def differs(t: Thread, a: Value, b: Value, /) -> Value:
    return _compared(t, a, b, "__ne__")


def is_declined(t: Thread, result: Value) -> bool:
    """Whether a special method returned NotImplemented."""
    return t.decide(t.has_class(result, t.pool.const(NotImplemented).mask))


def compare(t: Thread, a: Value, b: Value, name: Value) -> Value:
    """Python's protocol for `==` and `!=`: one side, then the other, then identity."""
    negate, left = t.constant(name) == "__ne__", t.kind(a)
    # The class of `b` is asked for only if it matters, so that one call of the user's method serves for them all.
    subclasses = sum(k.bit for k in t.pool.kinds(t.mask(b)) if k is not left and issubclass(k.cls, left.cls))
    sides = [(b, a), (a, b)] if t.decide(t.has_class(b, subclasses)) else [(a, b), (b, a)]
    for x, y in sides:
        kind = t.kind(x)
        derived = negate and kind.member("__ne__") is object.__ne__
        if method := kind.method("__eq__" if derived else t.constant(name)):
            result = t.call(method, x, y)
            if not is_declined(t, result):
                return not_(t, result) if derived else t.narrowed(result)
        elif kind.compared is not None:
            if t.decide(t.has_class(y, kind.bit)):
                result = _equal_fields(t, t.narrowed(x), t.narrowed(y), kind.compared)
                return not_(t, result) if negate else result
        elif (same := _structurally_equal(t, x, kind, y, t.kind(y))) is not None:
            return t.pool.boolean(-same if negate else same)
    return is_not(t, a, b) if negate else is_(t, a, b)


def fields_of(t: Thread, value: Value, names: tuple[str, ...]) -> Value:
    return t.pool.row([attribute(t, value, t.pool.const(name)) for name in names])


def _equal_fields(t: Thread, a: Value, b: Value, names: tuple[str, ...]) -> Value:
    """The `__eq__` that `dataclasses` writes."""
    listed = t.pool.row(map(t.pool.const, names))
    if sys.version_info >= (3, 13):
        return _unless_identical(t, a, b, prelude.equal_fields, listed)
    return t.call(prelude.equal_field_tuples, a, b, listed)


def _structurally_equal(t: Thread, a: Value, kind: Kind, b: Value, other: Kind) -> Guard | None:
    """What a built-in `__eq__` says, or None if it declines."""
    pool = t.pool
    if kind.member("__eq__") is object.__eq__ and kind.family is not INTERNAL:
        return None
    if kind.family is not other.family and kind.family not in (OPAQUE, INSTANCE):
        return None
    if kind.family in (TUPLE, LIST):
        function = prelude.same_tuples if kind.family is TUPLE else prelude.same_lists
        audit = side_conditions.no_writes_to(t, a, b)
        return truth(t, t.audited_call(audit, function, all_items(t, a), all_items(t, b)))
    if kind.family is DICT:
        return truth(t, t.call(prelude.same_dicts, a, b))
    if kind.family is SET:
        return tables.equal_tables(pool, content(t, a), aligned(t, content(t, a), content(t, b)))
    if kind.family is INSTANCE and kind.member("__eq__") is not object.__eq__:
        raise Unsupported(f"comparing a {kind}")
    return equal(pool, t.narrowed(a), t.narrowed(b))


def same(t: Thread, a: Value, b: Value) -> Value:
    """`a is b or a == b`."""
    a, b = t.snapshot(a), t.snapshot(b)
    if (a.flags | b.flags) & SLOW_EQ:
        return _unless_identical(t, a, b, prelude.equal)
    return equals(t, a, b)


def _unless_identical(t: Thread, a: Value, b: Value, comparison: Callable[..., bool], *more: Value) -> Value:
    """True if `a is b`, and otherwise what a function of the prelude says of them."""
    pool = t.pool
    surely: list[Guard] = []
    perhaps: list[Guard] = []
    theirs = {getattr(leaf, "node", leaf): guard for leaf, guard in pool.leaves(b).items()}
    for leaf, guard in pool.leaves(a).items():
        shared = pool.circuit.both(guard, theirs.get(getattr(leaf, "node", leaf), FALSE))
        known = type(leaf) in (Ref, Cell, Const) or getattr(leaf, "original", None) is not None
        (surely if known else perhaps).append(shared)
    if t.decide(pool.circuit.any_of(surely)):
        return pool.true
    maybe_same = pool.circuit.any_of(perhaps)
    # A value has no identity. If these may be one object, then it must not matter whether they are compared.
    audit = side_conditions.unobservable("`__eq__`, given one object twice,", maybe_same)
    result = t.audited_call(audit, comparison, a, b, *more)
    if maybe_same != FALSE:
        t.refuse_if(pool.circuit.both(-truth(t, result), maybe_same), "an object that is not equal to itself")
    return result


def _payload(t: Thread, value: Value) -> Value:
    """What a hash was computed from. A tuple of hashes counts as the tuple of what was hashed."""
    pool, hashed = t.pool, t.pool.kind(Hash)
    parts = []
    for leaf, guard in pool.leaves(t.narrowed(value)).items():
        if type(leaf) is Record and leaf.kind is hashed:
            leaf = leaf.items[0]
        elif type(leaf) is Record and leaf.kind is pool.tuple:
            leaf = pool.row([_payload(t, each) for each in leaf.items])
        parts.append((guard, leaf))
    return pool.merge(parts)


def _hash_of(t: Thread, value: Value) -> Value:
    return t.pool.record(t.pool.kind(Hash), (), (_payload(t, value),))


def mixed(t: Thread, *parts: Value) -> Value:
    """The result of arithmetic on hashes."""
    return _hash_of(t, t.pool.record(t.pool.kind(Mixed), (), tuple(_payload(t, each) for each in parts)))


def hash_(t: Thread, value: Value, /) -> Value:
    pool, value = t.pool, t.snapshot(value)
    if not value.flags & SLOW_EQ:
        t.fail_if(unhashable(pool, value), TypeError)
        return _hash_of(t, value)
    kind = t.kind(value)
    value = t.narrowed(value)
    if kind.flags & UNHASHABLE:
        t.fail(TypeError)
    if method := kind.method("__hash__"):
        result = t.call(method, value)
        t.fail_if(-t.has_class(result, pool.kind(Hash).bit | pool.int.bit | pool.true.mask), TypeError)
        return _hash_of(t, result)
    if kind.family is TUPLE:
        return t.call(prelude.hash_items, value)
    if kind.hashed is not None:
        hashes = t.call(prelude.hash_items, fields_of(t, value, kind.hashed))
        if kind.hashed != kind.compared:
            return hashes
        # A record again, to match an equal object that needs none of this.
        return _hash_of(t, pool.record(kind, kind.hashed, t.items(_payload(t, hashes))))
    by_identity = kind.by_identity and kind.member("__hash__") is object.__hash__
    if kind.family in (INSTANCE, OPAQUE) and kind.flags & SLOW_EQ and not by_identity:
        raise Unsupported(f"the hash of a {kind}")
    return _hash_of(t, value)


def collide(t: Thread, a: Value, b: Value) -> Value:
    """Whether two hashes are the same number. They are if they are of the same thing; else CPython must say."""
    pool, a, b = t.pool, _payload(t, a), _payload(t, b)
    if t.decide(equal(pool, a, b)):
        return pool.true
    return pool.boolean(scalars.holds(pool, _collide, a, b))


def _collide(a: object, b: object) -> bool:
    return hash(a) == hash(b)


def key_hash(t: Thread, key: Value) -> Value:
    return t.audited_call(side_conditions.stable_hash, prelude.hashed, key)


def key_for(t: Thread, table: Value, key: Value, either_way: bool = False) -> Value:
    """`key` as the table knows it, after raising TypeError where it cannot be hashed.

    With `either_way`, the key is one of another table's, and CPython may have it on either side of `==`.
    """
    pool, key = t.pool, t.escape(key)
    if not (key.flags & SLOW_EQ or table.flags & SLOW_KEYS):
        t.fail_if(unhashable(pool, key), TypeError)
        return key
    audit = side_conditions.no_effects("the `__eq__` or `__hash__` of a key")
    stored = t.audited_call(audit, prelude.stored_key, table, key, pool.const(either_way))
    is_new = pool.test(stored, pool.missing.mask)
    if is_new != FALSE:
        t.refuse_if(pool.circuit.both(is_new, tables.has(pool, table, key)), "keys that are alike but not equal")
    return pool.choose(is_new, key, pool.narrow(stored, ~pool.missing.mask))


def aligned(t: Thread, table: Value, other: Value) -> Value:
    """`other`, with each key replaced by the equal one that `table` has, if any."""
    pool = t.pool
    if not (table.flags | other.flags) & SLOW_KEYS or table is tables.empty(pool):
        return other
    result: Value = tables.empty(pool)
    for key in t.items(tables.keys(pool, other)):
        known = key_for(t, table, key, either_way=True)
        t.refuse_if(tables.has(pool, result, known), "a key that is equal to several others")
        result = tables.put(pool, result, known, tables.get(pool, other, key), TRUE)
    return result

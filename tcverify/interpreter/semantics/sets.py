"""The methods and the algebra of sets."""

from __future__ import annotations

import operator
from collections.abc import Callable

from tcverify.interpreter import prelude, scalars, sequences, tables
from tcverify.interpreter.internals import Keys
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import DICT, SET, SLOW_EQ
from tcverify.interpreter.semantics.comparison import aligned, as_set
from tcverify.interpreter.semantics.containers import Model, put_table, remove_key, table, view
from tcverify.interpreter.semantics.iteration import all_items, is_builtin
from tcverify.interpreter.semantics.storage import content, is_private, new_container, store
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Value


def new_set(t: Thread, entries: Value) -> Value:
    return new_container(t, set, entries)


def elements_of(t: Thread, iterable: Value | None) -> Value:
    """The table of `set(iterable)`."""
    if iterable is None:
        return table(t)
    pool, kind = t.pool, t.kind(iterable)
    if kind.family is DICT:
        iterable, kind = view(Keys)(t, iterable), pool.kind(Keys)
    if kind.family is SET or kind.cls is Keys:
        return content(t, as_set(t, iterable))
    return content(t, t.call(prelude.set_of, all_items(t, iterable) if is_builtin(t, iterable) else iterable))


def unite_table(t: Thread, entries: Value, iterable: Value) -> Value:
    return _combined_with_all(t, "or", t.pool.box(t.pool.kind(set), entries, None), (iterable,))


def new_frozenset(t: Thread, entries: Value) -> Value:
    return new_container(t, frozenset, entries)


def set_(t: Thread, iterable: Value | None = None, /) -> Value:
    return new_set(t, elements_of(t, iterable))


def frozenset_(t: Thread, iterable: Value | None = None, /) -> Value:
    return new_frozenset(t, elements_of(t, iterable))


def _symmetric_difference(pool: Pool, a: Value, b: Value) -> Value:
    return tables.union(pool, tables.select(pool, a, b, wanted=False), tables.select(pool, b, a, wanted=False))


SET_ALGEBRA: dict[str, Callable[[Pool, Value, Value], Value]] = {
    "or": tables.union,
    "and": lambda pool, a, b: tables.select(pool, a, b, wanted=True),
    "sub": lambda pool, a, b: tables.select(pool, a, b, wanted=False),
    "xor": _symmetric_difference,
}
_STEPWISE = {"or": prelude.add_all, "and": prelude.keep_all, "sub": prelude.discard_all, "xor": prelude.toggle_all}
_RELATIONS = {"le": prelude.is_subset, "ge": prelude.is_superset, "disjoint": prelude.is_disjoint}


def _are_uniform(pool: Pool, a: Value, b: Value) -> bool:
    """Whether it does not matter from which of two tables an element that both have is taken."""
    mask = 0
    for key in (*tables.members(pool, a), *tables.members(pool, b)):
        mask |= key.mask
    return tables.is_uniform(pool, mask)


def _combined(t: Thread, name: str, entries: Value, other: Value) -> Value:
    pool = t.pool
    if name == "and" and t.kind(other).family is not SET:
        return content(t, t.call(prelude.intersection, pool.box(pool.kind(set), entries, None), other))
    theirs = elements_of(t, other)
    if name == "and" and not _are_uniform(pool, entries, theirs):  # CPython takes those of the smaller set
        sizes = [sequences.length(pool, tables.elements(pool, each)) for each in (theirs, entries)]
        if t.decide(scalars.holds(pool, operator.le, *sizes)):
            entries, theirs = theirs, entries
    return SET_ALGEBRA[name](pool, entries, aligned(t, entries, theirs))


def set_algebra(name: str, in_place: bool) -> Model:
    def model(t: Thread, target: Value, /, *others: Value) -> Value:
        if name == "xor" and len(others) != 1:
            t.fail(TypeError)
        kind = t.kind(target)
        may_fail = any(t.kind(each).family is not SET for each in others)
        if in_place and may_fail and not is_private(t, target, *others):
            return t.call(_STEPWISE[name], target, *others)
        entries = _combined_with_all(t, name, target, others)
        return store(t, target, entries) if in_place else new_container(t, kind.cls, entries)

    return model


def _combined_with_all(t: Thread, name: str, target: Value, others: tuple[Value, ...]) -> Value:
    """The table of the result. Elements are taken in one by one if that, or making them, runs code."""
    iterables = [each for each in others if t.kind(each).family is not SET]
    runs_code = not all(is_builtin(t, each) for each in iterables)
    if runs_code or (iterables and any(t.snapshot(each).flags & SLOW_EQ for each in (target, *others))):
        operands = map(t.snapshot, (target, *others))  # code that could change one would have let it escape
        return content(t, t.call(prelude.combined, t.pool.const(_STEPWISE[name]), *operands))
    entries = content(t, target)
    for other in others:
        entries = _combined(t, name, entries, other)
    return entries


def common_elements(t: Thread, target: Value, other: Value) -> Value:
    return new_set(t, _combined(t, "and", content(t, target), other))


def view_algebra(t: Thread, name: str, a: Value, b: Value) -> Value:
    """An operator of sets, with the keys of a dict on one side and any iterable on the other."""
    pool = t.pool
    if not (is_builtin(t, a) and is_builtin(t, b)):
        raise Unsupported("an operator on the keys of a dict and an iterator")
    left, right = elements_of(t, a), elements_of(t, b)
    if name == "and" and not _are_uniform(pool, left, right):
        raise Unsupported("`&` on the keys of a dict, unless they are all strings or all integers")
    return new_set(t, SET_ALGEBRA[name](pool, left, aligned(t, left, right)))


def set_relation(name: str) -> Model:
    def model(t: Thread, target: Value, other: Value, /) -> Value:
        pool = t.pool
        if t.kind(other).family is not SET:  # these stop at the element that decides
            return t.call(_RELATIONS[name], target, other)
        a = content(t, target)
        b = aligned(t, a, content(t, other))
        if name == "disjoint":
            return pool.boolean(-tables.is_filled(pool, tables.select(pool, a, b, wanted=True)))
        a, b = (b, a) if name in ("ge", "gt") else (a, b)
        proper = -tables.is_subset(pool, b, a) if name in ("lt", "gt") else 1
        return pool.boolean(pool.circuit.both(tables.is_subset(pool, a, b), proper))

    return model


def add(t: Thread, target: Value, value: Value, /) -> Value:
    return store(t, target, put_table(t, content(t, target), value, t.pool.none))


def discard(t: Thread, target: Value, value: Value, /) -> Value:
    return remove_key(t, target, value, t.pool.none)


def set_remove(t: Thread, target: Value, value: Value, /) -> Value:
    return remove_key(t, target, value)


def set_pop(t: Thread, target: Value, /) -> Value:
    there, element = sequences.item(t.pool, all_items(t, target), 0)
    t.fail_if(-there, KeyError)
    store(t, target, tables.put(t.pool, content(t, target), element, None))
    return element

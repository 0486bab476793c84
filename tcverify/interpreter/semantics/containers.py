"""Subscripts, `in`, `len`, and the methods of dicts."""

from __future__ import annotations

import enum
import operator
import sys
from collections.abc import Callable
from typing import Any

from tcverify.interpreter import prelude, scalars, sequences, tables
from tcverify.interpreter.equality import equal
from tcverify.interpreter.internals import Items, Keys, Slice, Values
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import (
    ABSENT,
    DICT,
    HAS_REF,
    INTERNAL,
    LIST,
    OPAQUE,
    SCALAR,
    SET,
    SLOW_EQ,
    TUPLE,
    UNHASHABLE,
    Defaulting,
    Kind,
    is_interpreted,
)
from tcverify.interpreter.semantics import native
from tcverify.interpreter.semantics.classes import callable_
from tcverify.interpreter.semantics.comparison import aligned, bool_, key_for, not_
from tcverify.interpreter.semantics.iteration import VIEWS, all_items, listed, part
from tcverify.interpreter.semantics.storage import content, is_private, new_container, store
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Merge, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

Model = Callable[..., Value]


def _special(t: Thread, kind: Kind, name: str, *arguments: Value) -> Value:
    """Call the user's special method, or fail as Python does without one."""
    if method := kind.method(name):
        return t.call(method, *arguments)
    if kind.family is OPAQUE or t.pool.kind(kind.apparent).member(name) is not ABSENT:
        raise Unsupported(f"{name} of a {kind}")
    t.fail(TypeError)


def slice_(t: Thread, *bounds: Value) -> Value:
    return t.pool.record(t.pool.kind(Slice), (), tuple(map(t.escape, bounds)))


def integers(t: Thread, value: Value, optional: bool = False) -> Value:
    """`value`, raising TypeError where it cannot be an index."""
    kinds = t.pool.kinds(t.mask(value))
    if any(kind.family is not SCALAR and kind.member("__index__") is not ABSENT for kind in kinds):
        raise Unsupported("an object that stands for an index")
    good = sum(kind.bit for kind in kinds if issubclass(kind.cls, int)) | (t.pool.none.mask if optional else 0)
    t.fail_if(-t.has_class(value, good), TypeError)
    return t.pool.narrow(value, good)


def _python_slice(t: Thread, index: Value) -> slice | None:
    if not t.decide(t.has_class(index, t.pool.kind(Slice).bit)):
        return None
    bounds = [t.constant(integers(t, part(t, index, i), optional=True)) for i in range(3)]
    return t.fail(ValueError) if bounds[2] == 0 else slice(*bounds)


def edit(t: Thread, sequence: Value, index: Value, change: Callable[[list[Value], Any], object]) -> tuple[Value, Value]:
    """Do to the sequence what `change` does to a list: the new sequence, and the item that `change` returns."""
    pool, where = t.pool, _python_slice(t, index)
    indices = [(1, where)] if where else [(g, c.python) for c, g in scalars.constants(pool, integers(t, index)).items()]
    changed, results = [], []
    errors: dict[type[Exception], list[Guard]] = {}
    for when, position in indices:
        for guard, row in sequences.rows(pool, sequence):
            guard, items = pool.circuit.both(when, guard), list(row)
            try:
                result = change(items, position)
            except (IndexError, ValueError, OverflowError) as error:
                errors.setdefault(type(error), []).append(guard)
            else:
                changed.append((guard, pool.row(items)))
                results.append((guard, result if isinstance(result, Value) else pool.none))
    for cls, guards in errors.items():
        t.fail_if(pool.circuit.any_of(guards), cls)
    return pool.merge(changed), pool.merge(results)


def _key(t: Thread, container: Value, key: Value) -> tuple[Value, Value, Guard]:
    """A container's table, the key as it knows it, and whether it has that key."""
    if t.mask(key) & t.pool.family[SET] and t.kind(container).family is SET and t.kind(key).cls is set:
        key = t.pool.box(t.pool.kind(frozenset), content(t, key), None)  # a set is looked for as a frozen one
    table = content(t, container)
    key = key_for(t, table, key)
    return table, key, tables.has(t.pool, table, key)


def subscript(t: Thread, container: Value, index: Value, /) -> Value:
    pool, kind = t.pool, t.kind(container)
    if kind.family is DICT:
        table, key, there = _key(t, container, index)
        if issubclass(kind.cls, Defaulting) and kind.cls._factory_ is not pool.none and not t.decide(there):
            return t.call(prelude.supply, container, key, kind.cls._factory_)
        t.fail_if(-there, KeyError, key)
        return tables.get(pool, table, key)
    if kind.family in (TUPLE, LIST):
        items = all_items(t, container)
        if span := _python_slice(t, index):
            sliced = sequences.transform(pool, items, lambda row: row[span])
            return new_container(t, list, sliced) if kind.family is LIST else sliced
        cases = [
            (g, *sequences.item(pool, items, c.python)) for c, g in scalars.constants(pool, integers(t, index)).items()
        ]
        t.fail_if(pool.circuit.any_of([pool.circuit.both(guard, -there) for guard, there, _ in cases]), IndexError)
        return pool.merge([(guard, found) for guard, _, found in cases])
    if (kind.family is SCALAR and not kind.method("__getitem__")) or issubclass(kind.cls, type):
        if issubclass(kind.cls, type):
            hook = pool.kind(t.constant(container)).member("__class_getitem__")
            if is_interpreted(getattr(hook, "__func__", None)):
                raise Unsupported("__class_getitem__")
        if where := _python_slice(t, index):
            return native.apply(t, lambda python: python[where], container)
        return native.apply(t, operator.getitem, container, index)
    return _special(t, kind, "__getitem__", container, index)


def set_subscript(t: Thread, container: Value, index: Value, value: Value, /) -> Value:
    kind = t.kind(container)
    if kind.family is DICT:
        table = content(t, container)
        return store(t, container, tables.put(t.pool, table, key_for(t, table, index), t.escape(value)))
    if kind.family is LIST:
        new: Any = t.items(listed(t, value)) if _python_slice(t, index) else t.escape(value)
        edited = edit(t, content(t, container), index, lambda items, at: items.__setitem__(at, new))
        return store(t, container, edited[0])
    return _special(t, kind, "__setitem__", container, index, value)


def delete_subscript(t: Thread, container: Value, index: Value) -> Value:
    kind = t.kind(container)
    if kind.family is DICT:
        return remove_key(t, container, index)
    if kind.family is LIST:
        return store(t, container, edit(t, content(t, container), index, list.__delitem__)[0])
    return _special(t, kind, "__delitem__", container, index)


def _holds(pool: Pool, items: Value, wanted: Value) -> Guard:
    """`wanted in items`, asked of each constant and each of a table's entries apart, since those recur."""
    key = _holds, items, wanted
    if key not in pool.cache:
        if type(items) is Merge and items.selects:
            cases = [(guard, _holds(pool, part, wanted)) for guard, part in items.parts]
        elif type(wanted) is Merge and all(type(leaf) is Const for leaf in pool.leaves(wanted)):
            cases = [(guard, _holds(pool, items, leaf)) for leaf, guard in pool.leaves(wanted).items()]
        else:
            longest = max((len(row) for _, row in sequences.rows(pool, items)), default=0)
            places = [sequences.item(pool, items, index) for index in range(longest)]
            cases = [(there, equal(pool, each, wanted)) for there, each in places]
        pool.cache[key] = pool.circuit.any_of([pool.circuit.both(guard, inner) for guard, inner in cases])
    return pool.cache[key]


def searched(t: Thread, sequence: Value) -> Value:
    """What to search with an `__eq__` that may change the sequence: itself, unless it is this call's own."""
    return t.snapshot(sequence) if t.kind(sequence).family is LIST else t.narrowed(sequence)


def contains(t: Thread, wanted: Value, container: Value) -> Value:
    pool, kind = t.pool, t.kind(container)
    if kind.family in (DICT, SET) or kind.cls is Keys:
        return pool.boolean(_key(t, part(t, container, 0) if kind.cls is Keys else container, wanted)[2])
    if kind.family in (TUPLE, LIST) or kind.cls is Values:
        items, wanted = all_items(t, container), t.snapshot(wanted)
        if (items.flags | wanted.flags) & SLOW_EQ or wanted.mask & pool.family[INTERNAL]:
            return t.call(prelude.contains, searched(t, container), wanted)
        return pool.boolean(_holds(pool, items, wanted))
    if kind.cls in (str, bytes):
        return native.apply(t, operator.contains, container, wanted)
    if kind.cls in (range, enum.EnumType):
        return native.search(t, operator.contains, container, wanted)
    if kind.cls is Items:
        return t.call(prelude.has_entry, part(t, container, 0), wanted)
    if kind.member("__contains__") is ABSENT:
        return t.call(prelude.contains, container, wanted)
    return bool_(t, _special(t, kind, "__contains__", container, wanted))


def lacks(t: Thread, wanted: Value, container: Value) -> Value:
    return not_(t, contains(t, wanted, container))


def len_(t: Thread, container: Value, /) -> Value:
    pool, kind = t.pool, t.kind(container)
    if kind.family in (TUPLE, LIST):
        return sequences.length(pool, all_items(t, container))
    if kind.family in (DICT, SET) or kind.cls in VIEWS:
        table = content(t, part(t, container, 0) if kind.cls in VIEWS else container)
        return sequences.length(pool, tables.elements(pool, table))
    if kind.cls in (str, range, bytes, enum.EnumType):
        return native.apply(t, len, container)
    length = integers(t, _special(t, kind, "__len__", container))
    t.fail_if(scalars.holds(pool, operator.lt, length, pool.const(0)), ValueError)
    return native.apply(t, int, length)


def clear(t: Thread, target: Value, /) -> Value:
    return store(t, target, t.pool.row(()) if t.kind(target).family is LIST else tables.empty(t.pool))


def copy(t: Thread, target: Value, /) -> Value:
    return new_container(t, t.kind(target).cls, content(t, target))


def table(t: Thread) -> Value:
    return tables.empty(t.pool)


def put_table(t: Thread, entries: Value, key: Value, value: Value) -> Value:
    return tables.put(t.pool, entries, key_for(t, entries, key), t.escape(value))


def update_table(t: Thread, entries: Value, mapping: Value) -> Value:
    kind = t.kind(mapping)
    if kind.family is OPAQUE or (kind.family is not DICT and kind.member("keys") is not ABSENT):
        raise Unsupported(f"a {kind} used as a dict")
    if kind.family is not DICT:
        t.fail(TypeError)
    return merge_tables(t, entries, content(t, mapping))


def merge_tables(t: Thread, entries: Value, more: Value) -> Value:
    return tables.update(t.pool, entries, aligned(t, entries, more))


def add_keywords(t: Thread, entries: Value, mapping: Value) -> Value:
    merged = update_table(t, entries, mapping)
    repeats = tables.is_filled(t.pool, tables.select(t.pool, entries, content(t, mapping), wanted=True))
    if sys.version_info < (3, 12):  # which raises KeyError instead if any caller is handling an exception
        t.refuse_if(repeats, "a keyword that `**` gives a second time")
    else:
        t.fail_if(repeats, TypeError)
    return merged


def new_dict(t: Thread, entries: Value) -> Value:
    return new_container(t, dict, entries)


def _updated(t: Thread, entries: Value, source: Value | None, named: dict[str, Value]) -> Value:
    if source is not None:
        pairs = t.kind(source).member("keys") is ABSENT
        entries = update_table(t, entries, t.call(prelude.dict_of, source) if pairs else source)
    for name, value in named.items():
        entries = put_table(t, entries, t.pool.const(name), value)
    return entries


def dict_(t: Thread, source: Value | None = None, /, **named: Value) -> Value:
    return new_dict(t, _updated(t, table(t), source, named))


def defaultdict_(t: Thread, factory: Value | None = None, source: Value | None = None, /, **named: Value) -> Value:
    factory = t.leaf(t.escape(factory or t.pool.none))
    if factory.flags & HAS_REF:
        raise Unsupported("a defaultdict whose factory holds mutable state")
    t.fail_if(FALSE if factory is t.pool.none else -t.pool.literal(callable_(t, factory)), TypeError)
    return new_container(t, t.host.lifter.defaulting(factory).cls, _updated(t, table(t), source, named))


def dict_update(t: Thread, target: Value, source: Value | None = None, /, **named: Value) -> Value:
    if source is not None and t.kind(source).member("keys") is ABSENT:
        if not is_private(t, target, source):
            return t.call(prelude.update, target, source, **named)
        source = t.call(prelude.dict_of, source)
    return store(t, target, _updated(t, content(t, target), source, named))


def dict_get(t: Thread, target: Value, key: Value, default: Value | None = None, /) -> Value:
    entries, key, there = _key(t, target, key)
    return t.pool.choose(there, tables.get(t.pool, entries, key), t.narrowed(default or t.pool.none))


def dict_pop(t: Thread, target: Value, key: Value, default: Value | None = None, /) -> Value:
    if key.flags & (UNHASHABLE | SLOW_EQ) and not t.decide(tables.is_filled(t.pool, content(t, target))):
        t.fail_if(TRUE if default is None else FALSE, KeyError, t.escape(key))  # an empty dict does not hash the key
        return t.narrowed(default or t.pool.nothing)
    return remove_key(t, target, key, default)


def remove_key(t: Thread, target: Value, key: Value, default: Value | None = None, /) -> Value:
    entries, key, there = _key(t, target, key)
    t.fail_if(-there if default is None else FALSE, KeyError, key)
    store(t, target, tables.put(t.pool, entries, key, None))
    return t.pool.choose(there, tables.get(t.pool, entries, key), t.narrowed(default or t.pool.nothing))


def popitem(t: Thread, target: Value, /) -> Value:
    there, key = sequences.item(t.pool, all_items(t, target), -1)
    t.fail_if(-there, KeyError)
    entries = content(t, target)
    store(t, target, tables.put(t.pool, entries, key, None))
    return t.pool.row((key, tables.get(t.pool, entries, key)))


def setdefault(t: Thread, target: Value, key: Value, default: Value | None = None, /) -> Value:
    entries, key, there = _key(t, target, key)
    default = t.escape(default or t.pool.none)
    store(t, target, tables.put(t.pool, entries, key, default, -there))
    return t.pool.choose(there, tables.get(t.pool, entries, key), default)


def view(cls: type) -> Model:
    return lambda t, target, /: t.pool.record(t.pool.kind(cls), (), (t.narrowed(target),))


def distinct_key(t: Thread, key: Value, *earlier: Value) -> Value:
    t.fail_if(t.pool.literal(contains(t, key, t.pool.row(earlier))), ValueError)
    return key


def without_keys(t: Thread, mapping: Value, *keys: Value) -> Value:
    entries = content(t, mapping)
    for key in keys:
        entries = tables.put(t.pool, entries, key_for(t, entries, key), None)
    return new_dict(t, entries)

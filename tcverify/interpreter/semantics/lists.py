"""The methods of lists and tuples."""

from __future__ import annotations

import functools
import sys

from tcverify.interpreter import prelude, sequences
from tcverify.interpreter.kinds import SCALAR, TUPLE
from tcverify.interpreter.semantics import side_conditions
from tcverify.interpreter.semantics.containers import edit, integers, searched
from tcverify.interpreter.semantics.iteration import all_items, ask_length, is_builtin, plain
from tcverify.interpreter.semantics.storage import content, is_private, new_container, store
from tcverify.interpreter.sequences import Items as Row
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Value

_COMPARISONS = "__lt__", "__gt__", "__eq__"


def new_list(t: Thread, sequence: Value) -> Value:
    return new_container(t, list, plain(t, sequence))


def list_(t: Thread, iterable: Value | None = None, /) -> Value:
    return new_list(t, t.pool.row(()) if iterable is None else all_items(t, iterable))


def append(t: Thread, target: Value, value: Value, /) -> Value:
    return store(t, target, sequences.append(t.pool, content(t, target), t.escape(value)))


def extend(t: Thread, target: Value, iterable: Value, /) -> Value:
    if not is_builtin(t, iterable) and not is_private(t, target, iterable):
        ask_length(t, iterable)
        return t.call(prelude.extend, target, iterable)
    more = all_items(t, iterable)
    return store(t, target, sequences.concatenate(t.pool, content(t, target), more))


def insert(t: Thread, target: Value, index: Value, value: Value, /) -> Value:
    index, value = integers(t, index), t.escape(value)
    return store(t, target, edit(t, content(t, target), index, lambda items, at: items.insert(at, value))[0])


def list_pop(t: Thread, target: Value, index: Value | None = None, /) -> Value:
    undone = None if index else sequences.undo_append(t.pool, content(t, target))
    rest, popped = undone or edit(t, content(t, target), integers(t, index or t.pool.const(-1)), list.pop)
    store(t, target, rest)
    return popped


def list_remove(t: Thread, target: Value, value: Value, /) -> Value:
    list_pop(t, target, index_(t, target, value))
    return t.pool.none


def index_(t: Thread, sequence: Value, value: Value, /, *bounds: Value) -> Value:
    if len(bounds) > 2:
        t.fail(TypeError)
    limits = [integers(t, each) for each in bounds]
    return t.audited_call(
        side_conditions.no_writes_to(t, sequence), prelude.index, all_items(t, sequence), t.snapshot(value), *limits
    )


def count(t: Thread, sequence: Value, value: Value, /) -> Value:
    return t.call(prelude.count, searched(t, sequence), t.snapshot(value))


def sort(t: Thread, target: Value, /, **options: Value) -> Value:
    if not is_private(t, target, *options.values()):
        return t.call(prelude.sort, target, **options)
    return store(t, target, content(t, t.call(prelude.sorted_, content(t, target), **options)))


def are_plain(t: Thread, ranks: Value) -> Value:
    """Whether these are scalars and tuples of them, which any algorithm sorts alike."""
    pool = t.pool

    def is_plain(value: Value) -> bool:
        kinds = pool.kinds(value.mask)
        if any(kind.family not in (SCALAR, TUPLE) or any(map(kind.method, _COMPARISONS)) for kind in kinds):
            return False
        rows = sequences.rows(pool, pool.narrow(value, pool.family[TUPLE]))
        return all(is_plain(item) for _, row in rows for item in row)

    return pool.const(is_plain(ranks))


def timsort(t: Thread, entries: Value) -> Value:
    """Sort pairs by their first items, letting CPython choose which to compare."""

    def compare(a: Value, b: Value) -> int:
        return -1 if t.decide(t.pool.literal(t.call(prelude.precedes, a, b))) else 0

    return t.pool.row(sorted(t.items(entries), key=functools.cmp_to_key(compare)))


def reverse(t: Thread, target: Value, /) -> Value:
    return store(t, target, sequences.transform(t.pool, content(t, target), lambda row: row[::-1]))


def repeat(t: Thread, sequence: Value, times: Value) -> Value:
    n = t.constant(integers(t, times))

    def repeated(row: Row) -> Row:
        if len(row) * n > 10_000 or abs(n) > sys.maxsize:
            raise Unsupported("a sequence of this length")
        return row * n

    return sequences.transform(t.pool, sequence, repeated)

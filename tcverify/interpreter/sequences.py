"""Pure operations on sequences: tuples, and the contents of lists, whose length may depend on the program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from tcverify.interpreter.interning import Pool
from tcverify.interpreter.values import Cell, Merge, Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

Items: TypeAlias = tuple[Value, ...]


def rows(pool: Pool, sequence: Value) -> list[tuple[Guard, Items]]:
    """The sequence's items for each length that it may have, shortest first."""
    if type(sequence) is Record:
        return [(TRUE, sequence.items)]
    key = rows, sequence
    if key not in pool.cache:
        by_length: dict[int, list[tuple[Guard, Items]]] = {}
        for guard, leaf in pool.cases(pool.records(sequence, -1) if type(sequence) is Cell else sequence):
            for inner, items in rows(pool, leaf):
                by_length.setdefault(len(items), []).append((pool.circuit.both(guard, inner), items))
        pool.cache[key] = [
            (
                TRUE if len(by_length) == 1 else pool.circuit.any_of([guard for guard, _ in cases]),
                tuple(pool.merge([(guard, items[i]) for guard, items in cases]) for i in range(length)),
            )
            for length, cases in sorted(by_length.items())
        ]
    return pool.cache[key]


def length_is(pool: Pool, sequence: Value, wanted: Callable[[int], bool]) -> Guard:
    every = rows(pool, sequence)
    guards = [guard for guard, items in every if wanted(len(items))]
    if len(guards) == len(every):
        return TRUE if every else FALSE
    return pool.circuit.any_of(guards)


def length(pool: Pool, sequence: Value) -> Value:
    return pool.merge([(guard, pool.const(len(items))) for guard, items in rows(pool, sequence)])


def item(pool: Pool, sequence: Value, index: int) -> tuple[Guard, Value]:
    """Whether there is an item at `index`, and that item."""
    key = item, sequence, index
    if key not in pool.cache and type(sequence) is Merge and sequence.selects:
        cases = [(guard, *item(pool, part, index)) for guard, part in sequence.parts]
        there = pool.circuit.any_of([pool.circuit.both(guard, inner) for guard, inner, _ in cases])
        pool.cache[key] = there, pool.merge([(guard, found) for guard, _, found in cases], selects=True)
    if key not in pool.cache:
        parts = [(guard, items[index]) for guard, items in rows(pool, sequence) if -len(items) <= index < len(items)]
        pool.cache[key] = length_is(pool, sequence, lambda n: -n <= index < n), pool.merge(parts)
    return pool.cache[key]


def transform(pool: Pool, sequence: Value, change: Callable[[Items], Sequence[Value]]) -> Value:
    """The sequence with `change` applied to it at each of its lengths."""
    return pool.merge([(guard, pool.row(change(items))) for guard, items in rows(pool, sequence)])


def combine(pool: Pool, left: Value, right: Value, join: Callable[[Items, Items], Sequence[Value]]) -> Value:
    both = pool.circuit.both
    return pool.merge([(both(g, h), pool.row(join(a, b))) for g, a in rows(pool, left) for h, b in rows(pool, right)])


def append(pool: Pool, sequence: Value, value: Value) -> Value:
    longer = transform(pool, sequence, lambda items: (*items, value))
    if sequence.mask == pool.tuple.bit:
        pool.cache[append, longer] = sequence, value
    return longer


def undo_append(pool: Pool, sequence: Value) -> tuple[Value, Value] | None:
    """What `append` made this from, if it did. A stack that is pushed and popped is then the very value that it was."""
    return pool.cache.get((append, sequence))


def concatenate(pool: Pool, left: Value, right: Value) -> Value:
    return combine(pool, left, right, lambda a, b: a + b)

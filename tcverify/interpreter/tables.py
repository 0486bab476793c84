"""Pure operations on tables, the contents of dicts and sets.

A table is the history of its writes, so adding a key costs nothing until someone looks it up, and the order of
a dict's keys is there for whoever needs it.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Hashable

from tcverify.interpreter import scalars, sequences
from tcverify.interpreter.equality import Comparable, equal
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import DELETIONS, NO_IDENTITY, SCALAR, SLOW_EQ, SLOW_KEYS, STATIC, SYMBOLIC, UNBOUNDED
from tcverify.interpreter.sequences import Items, rows
from tcverify.interpreter.values import Const, Merge, Table, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard


class Content(Comparable):
    """The class of tables."""

    @staticmethod
    def equal(pool: Pool, a: Value, b: Value) -> Guard:
        return equal_tables(pool, a, b)


def empty(pool: Pool) -> Table:
    if empty not in pool.cache:
        pool.cache[empty] = Table(pool.kind(Content), None, pool.none, None, FALSE)
    return pool.cache[empty]


def put(pool: Pool, table: Value, key: Value, value: Value | None, when: Guard = TRUE) -> Value:
    """`table` with `key` set to `value`, or deleted if that is None, where `when` holds."""
    if when == FALSE:
        return table
    entry = put, table, key, value, when
    if entry not in pool.cache:
        made = pool.cache[entry] = Table(pool.kind(Content), table, key, value, when)
        made.flags |= (SLOW_KEYS if key.flags & SLOW_EQ else 0) | (SYMBOLIC if when != TRUE else 0)
        made.flags |= DELETIONS if value is None else 0
    return pool.cache[entry]


def laid_out(pool: Pool, table: Value, origin: Hashable) -> Value:
    """The same elements in a new set, whose order has nothing to do with that of the old one."""
    if table is empty(pool):
        return table
    entry = laid_out, table, origin
    if entry not in pool.cache:
        pool.cache[entry] = Table(pool.kind(Content), table, pool.none, None, FALSE)
    return pool.cache[entry]


def _cases(pool: Pool, key: Value) -> list[tuple[Guard, Value]]:
    """A name that depends on the program is looked up once for each name that it may be, and all share the work."""
    if type(key) is Const or key.mask & ~pool.family[SCALAR] or key.flags & UNBOUNDED:
        return [(TRUE, key)]
    return [(guard, constant) for constant, guard in scalars.constants(pool, key).items()]


def has(pool: Pool, table: Value, key: Value) -> Guard:
    both = pool.circuit.both
    return pool.circuit.any_of([both(guard, _has(pool, table, each)) for guard, each in _cases(pool, key)])


def _hit(pool: Pool, table: Table, key: Value) -> Guard:
    """Whether the table's latest write is to `key`."""
    return FALSE if table.when == FALSE else pool.circuit.both(table.when, equal(pool, table.key, key))


def _has(pool: Pool, table: Value, key: Value) -> Guard:
    found = pool.cache.get((_has, table, key))
    if found is None:
        circuit = pool.circuit
        if type(table) is Merge:
            parts = [(guard, _has(pool, part, key)) for guard, part in table.parts]
            if len({inner for _, inner in parts}) == 1:
                found = parts[0][1]
            else:
                found = circuit.any_of([circuit.both(guard, inner) for guard, inner in parts])
        else:
            assert type(table) is Table
            found = FALSE
            if table.parent is not None:
                hit = _hit(pool, table, key)
                earlier = FALSE if hit == TRUE else _has(pool, table.parent, key)
                found = circuit.both(-hit, earlier) if table.value is None else circuit.either(hit, earlier)
        pool.cache[_has, table, key] = found
    return found


def get(pool: Pool, table: Value, key: Value) -> Value:
    """The value of `key`, for use only where the table has it."""
    return pool.merge([(guard, _get(pool, table, each)) for guard, each in _cases(pool, key)], selects=True)


def _get(pool: Pool, table: Value, key: Value) -> Value:
    found = pool.cache.get((_get, table, key))
    if found is None:
        if type(table) is Merge:
            found = pool.merge([(guard, _get(pool, part, key)) for guard, part in table.parts], table.selects)
        else:
            assert type(table) is Table
            found = pool.nothing
            if table.parent is not None:
                hit = _hit(pool, table, key)
                earlier = pool.nothing if hit == TRUE else _get(pool, table.parent, key)
                found = pool.choose(hit, table.value or pool.nothing, earlier)
        pool.cache[_get, table, key] = found
    return found


def members(pool: Pool, table: Value) -> dict[Value, Guard]:
    """The keys in no order, each with the guard under which it is there. Two of them may be equal."""
    if (members, table) not in pool.cache:
        circuit = pool.circuit
        found: dict[Value, list[Guard]] = {}
        if type(table) is Merge:
            for guard, part in table.parts:
                for key, inner in members(pool, part).items():
                    found.setdefault(key, []).append(circuit.both(guard, inner))
        elif type(table) is Table and table.parent is not None:
            earlier = members(pool, table.parent)
            for key, guard in earlier.items():
                deleted = FALSE if table.value else _hit(pool, table, key)
                found[key] = [circuit.both(guard, -deleted)]
            for guard, key in _cases(pool, table.key) if table.value else ():
                if key.flags & NO_IDENTITY:
                    equal(pool, key, key)  # two such keys may be one value and different objects
                # Of two equal keys, such as 1 and True, the first stays.
                others = [
                    (k, g) for k, g in earlier.items() if k is not key and not is_uniform(pool, k.mask | key.mask)
                ]
                rivals = [circuit.both(g, equal(pool, k, key)) for k, g in others]
                found.setdefault(key, []).append(circuit.all_of([table.when, guard, -circuit.any_of(rivals)]))
        merged = {key: circuit.any_of(guards) for key, guards in found.items()}
        pool.cache[members, table] = {key: guard for key, guard in merged.items() if guard != FALSE}
    return pool.cache[members, table]


def is_uniform(pool: Pool, mask: int) -> bool:
    """Whether nothing can tell apart two equal values whose classes are in `mask`."""
    return not mask & ~(pool.int.bit | pool.str.bit | pool.none.mask) or (
        mask.bit_count() == 1
        and pool.kinds(mask)[0].family in (SCALAR, STATIC)
        and pool.kinds(mask)[0].cls is not float
    )


def removals(pool: Pool, table: Value) -> Value:
    """How many keys have been deleted. CPython's iterators notice a deletion even if the key is put back."""
    if not table.flags & DELETIONS:
        return pool.const(0)
    if (removals, table) not in pool.cache:
        if type(table) is Merge:
            found = pool.merge([(guard, removals(pool, part)) for guard, part in table.parts])
        else:
            assert type(table) is Table and table.parent is not None
            found = removals(pool, table.parent)
            if table.value is None and table.when != FALSE:
                removed = pool.circuit.both(table.when, has(pool, table.parent, table.key))
                found = pool.choose(removed, scalars.integer(pool, operator.add, found, pool.const(1)), found)
        pool.cache[removals, table] = found
    return pool.cache[removals, table]


def is_filled(pool: Pool, table: Value) -> Guard:
    return pool.circuit.any_of(list(members(pool, table).values()))


def keys(pool: Pool, table: Value) -> Value:
    """The keys of a dict, as a sequence in the order of insertion."""
    if (keys, table) not in pool.cache:
        found: Value = pool.row(())
        if type(table) is Merge:
            found = pool.merge([(guard, keys(pool, part)) for guard, part in table.parts])
        elif type(table) is Table and table.parent is not None and table.when == FALSE:
            found = keys(pool, table.parent)
        elif type(table) is Table and table.parent is not None:
            found, present = keys(pool, table.parent), has(pool, table.parent, table.key)
            if table.value is None:
                found = pool.choose(pool.circuit.both(table.when, present), _without(pool, found, table.key), found)
            else:
                most = len(members(pool, table))
                longer = [(g, pool.row((*items, table.key))) for g, items in rows(pool, found) if len(items) < most]
                found = pool.choose(pool.circuit.both(table.when, -present), pool.merge(longer), found)
        pool.cache[keys, table] = found
    return pool.cache[keys, table]


def _without(pool: Pool, sequence: Value, key: Value) -> Value:
    def shift(items: Items) -> list[Value]:
        passed, kept = FALSE, []
        for here, following in itertools.pairwise(items):
            passed = pool.circuit.either(passed, equal(pool, here, key))
            kept.append(pool.choose(passed, following, here))
        return kept

    return pool.merge([(guard, pool.row(shift(items))) for guard, items in rows(pool, sequence) if items])


def elements(pool: Pool, table: Value) -> Value:
    """The elements of a set, each once, in an order that means nothing."""
    if (elements, table) not in pool.cache:
        circuit = pool.circuit
        found: Value = pool.row(())
        seen: list[tuple[Guard, Value]] = []
        for key, guard in members(pool, table).items():
            repeated = circuit.any_of([circuit.both(g, equal(pool, other, key)) for g, other in seen])
            found = pool.choose(circuit.both(guard, -repeated), sequences.append(pool, found, key), found)
            seen.append((guard, key))
        pool.cache[elements, table] = found
    return pool.cache[elements, table]


def shuffled(pool: Pool, table: Value) -> tuple[Value, list[Guard]]:
    """The elements of a set in every order at once, and the new inputs that choose among the orders."""
    if (shuffled, table) not in pool.cache:
        switches: list[Guard] = []

        def shuffle(row: Items) -> list[Value]:
            items = list(row)
            for last in range(1, len(items)):  # an insertion network reaches every permutation
                for i in range(last, 0, -1):
                    switches.append(pool.circuit.fresh())
                    a, b = items[i - 1], items[i]
                    items[i - 1], items[i] = pool.choose(switches[-1], b, a), pool.choose(switches[-1], a, b)
            return items

        pool.cache[shuffled, table] = sequences.transform(pool, elements(pool, table), shuffle), switches
    return pool.cache[shuffled, table]


def update(pool: Pool, table: Value, other: Value) -> Value:
    """A dict's table after `update(other)`."""
    if table is empty(pool):
        return other
    if not other.flags & DELETIONS:  # then its writes can simply be made again, on top of the table
        if (update, table, other) not in pool.cache:
            found = table
            if type(other) is Merge:
                found = pool.merge([(guard, update(pool, table, part)) for guard, part in other.parts], other.selects)
            elif type(other) is Table and other.parent is not None:
                found = put(pool, update(pool, table, other.parent), other.key, other.value, other.when)
            pool.cache[update, table, other] = found
        return pool.cache[update, table, other]
    order = keys(pool, other)
    for index in range(max((len(items) for _, items in rows(pool, order)), default=0)):
        there, key = sequences.item(pool, order, index)
        table = put(pool, table, key, get(pool, other, key), there)
    return table


def union(pool: Pool, table: Value, other: Value) -> Value:
    if table is empty(pool):
        return other
    for key, guard in members(pool, other).items():
        table = put(pool, table, key, pool.none, guard)
    return table


def select(pool: Pool, table: Value, other: Value, wanted: bool) -> Value:
    """The elements of `table` that are in `other`, or those that are not."""
    selected: Value = empty(pool)
    for key, guard in members(pool, table).items():
        inside = has(pool, other, key)
        selected = put(pool, selected, key, pool.none, pool.circuit.both(guard, inside if wanted else -inside))
    return selected


def is_subset(pool: Pool, table: Value, other: Value) -> Guard:
    return -is_filled(pool, select(pool, table, other, wanted=False))


def equal_tables(pool: Pool, a: Value, b: Value) -> Guard:
    circuit = pool.circuit
    differ = [
        circuit.both(g, -equal(pool, get(pool, a, key), get(pool, b, key))) for key, g in members(pool, a).items()
    ]
    return circuit.all_of([is_subset(pool, a, b), is_subset(pool, b, a), -circuit.any_of(differ)])

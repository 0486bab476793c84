"""Loops, unpacking, and the built-ins that make iterators."""

from __future__ import annotations

import enum
from typing import Any

from tcverify.interpreter import prelude, resuming, scalars, sequences, tables
from tcverify.interpreter.equality import equal
from tcverify.interpreter.internals import Items, Keys, Resumed, StrictZip, Values, Watched
from tcverify.interpreter.kinds import ABSENT, DICT, HAS_LOCAL, INSTANCE, LIST, OPAQUE, SCALAR, SET, TUPLE, Kind
from tcverify.interpreter.semantics import side_conditions
from tcverify.interpreter.semantics.storage import content
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.summary import CUT, FUEL
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Record, Ref, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

VIEWS = Keys, Values, Items
_LONGEST = 10_000
#: Turns of a `for` that are unrolled without asking whether any program takes them.
_FREE_TURNS = 4
#: Our own `while` loops stop by themselves; this is only a backstop.
_SPARE_TURNS = 250


class Turns(Value):
    """How often a loop has gone round, and the guard of the latest turn."""

    __slots__ = ("count", "guard")

    def __init__(self, count: int, guard: Guard) -> None:
        self.count, self.guard = count, guard
        self.mask, self.flags, self.height = 1, 0, 0


def first_turn(t: Thread) -> Value:
    return Turns(0, t.guard)


def _turn(t: Thread, turns: Turns, free: int) -> Value:
    if turns.count >= free and t.guard != turns.guard and not t.is_sampled():
        t.abort_if(TRUE, CUT)
    return Turns(turns.count + 1, t.guard)


def while_turn(t: Thread, turns: Turns) -> Value:
    if turns.count >= t.host.fuel + (0 if t.frame.code.is_users else _SPARE_TURNS):
        if not t.frame.code.is_users:
            raise Unsupported("a built-in on a value of this size")
        t.abort_if(TRUE, FUEL)
    return _turn(t, turns, 1)


def for_turn(t: Thread, turns: Turns) -> Value:
    if turns.count >= _LONGEST:
        raise Unsupported(f"a `for` loop of more than {_LONGEST:,} turns")
    return _turn(t, turns, _FREE_TURNS)


def part(t: Thread, record: Value, index: int) -> Value:
    """An item of one of the interpreter's own records."""
    leaves: Any = t.pool.leaves(t.narrowed(record))
    return t.pool.merge([(guard, leaf.items[index]) for leaf, guard in leaves.items()])


def _kind(t: Thread, value: Value) -> Kind:
    """As `t.kind`, but without telling one class of tuple from another."""
    return t.pool.tuple if t.mask(value) and not t.mask(value) & ~t.pool.family[TUPLE] else t.kind(value)


def _builtin_items(t: Thread, kind: Kind, value: Value) -> Value | None:
    """What iterating over a built-in would give now, or None if this is no such thing."""
    pool = t.pool
    if kind.family is TUPLE:
        return t.narrowed(value)
    if kind.family is LIST:
        return content(t, value)
    if kind.family is DICT:
        return tables.keys(pool, content(t, value))
    if kind.family is SET:
        items, switches = tables.shuffled(pool, content(t, value))
        t.host.guesses.update(dict.fromkeys(switches, t.site()))
        return items
    if kind.cls in VIEWS:
        table = content(t, part(t, value, 0))

        def entry(key: Value) -> Value:
            found = key if kind.cls is Keys else tables.get(pool, table, key)
            return pool.row((key, found)) if kind.cls is Items else found

        return sequences.transform(pool, tables.keys(pool, table), lambda keys: list(map(entry, keys)))
    if kind.cls in (str, range, bytes, enum.EnumType):
        constants = scalars.constants(pool, t.narrowed(value)).items()
        if any(len(constant.python[: _LONGEST + 1]) > _LONGEST for constant, _ in constants if kind.family is SCALAR):
            raise Unsupported(f"a {kind} of more than {_LONGEST:,} items")
        return pool.merge([(guard, pool.row(map(pool.const, constant.python))) for constant, guard in constants])
    return None


def all_items(t: Thread, value: Value) -> Value:
    """Everything that iterating over `value` gives, as a sequence."""
    kind = _kind(t, value)
    if kind.cls is StrictZip:
        t.fail_if(t.pool.literal(part(t, value, 1)), ValueError)
        return part(t, value, 0)
    if (items := _builtin_items(t, kind, value)) is not None:
        return items
    ask_length(t, value)
    return t.call(resuming.collect if kind.cls is resuming.Resumable else prelude.collect, value)


def listed(t: Thread, value: Value) -> Value:
    """As `all_items`, for the built-ins that take an iterator first and then make a list of that."""
    return all_items(t, iter_(t, value) if _kind(t, value).method("__iter__") else value)


def ask_length(t: Thread, iterable: Value) -> None:
    """CPython may ask an iterable how long it is before it drains it, so that must make no difference."""
    kind = _kind(t, iterable)
    if kind.method("__length_hint__"):
        raise Unsupported("__length_hint__")
    if kind.method("__len__"):
        t.audited_call(side_conditions.unobservable("`__len__`"), prelude.length, iterable)


def is_builtin(t: Thread, value: Value) -> bool:
    """Whether iterating over `value` runs no code and cannot fail."""
    kind = _kind(t, value)
    return kind.family in (TUPLE, LIST, DICT, SET) or kind.cls in (*VIEWS, str, range, bytes, enum.EnumType)


def plain(t: Thread, sequence: Value) -> Value:
    """The same items in a tuple of no subclass."""
    return sequence if sequence.mask == t.pool.tuple.bit else sequences.transform(t.pool, sequence, tuple)


def _is_mutable(t: Thread, value: Value) -> bool:
    return any(type(leaf) is Ref for leaf in t.pool.leaves(t.narrowed(value)))


def iterate(t: Thread, value: Value) -> Value:
    """What a `for` loop keeps hold of."""
    pool, kind = t.pool, _kind(t, value)
    if kind.cls is Resumed:
        return part(t, value, 0)
    if kind.cls in (StrictZip, range) or (kind.family is LIST and _is_mutable(t, value)):
        return t.narrowed(value)
    items = _builtin_items(t, kind, value)
    if items is None:
        return iter_(t, value)
    container = part(t, value, 0) if kind.cls in VIEWS else t.narrowed(value)
    if kind.family is not TUPLE and _is_mutable(t, container):
        return pool.record(pool.kind(Watched), (), (t.narrowed(value), container, content(t, container)))
    return items


def next_item(t: Thread, iterator: Value, turns: Turns) -> tuple[Guard, Value]:
    pool, kind, index = t.pool, _kind(t, iterator), turns.count
    if kind.cls is range:
        ranges = scalars.constants(pool, t.narrowed(iterator)).items()
        longer = [(guard, pool.const(each.python[index])) for each, guard in ranges if each.python[index:]]
        return pool.circuit.any_of([guard for guard, _ in longer]), pool.merge(longer)
    if kind.cls is StrictZip:
        there, found = sequences.item(pool, part(t, iterator, 0), index)
        t.fail_if(pool.circuit.both(-there, pool.literal(part(t, iterator, 1))), ValueError)
        return there, found
    if kind.cls is Watched:
        iterator, container, before = (part(t, iterator, i) for i in range(3))
        kind, now = t.kind(iterator), content(t, container)
        if now is not before:
            order = tables.elements if kind.family is SET else tables.keys
            old, new = order(pool, before), order(pool, now)
            t.fail_if(-equal(pool, sequences.length(pool, old), sequences.length(pool, new)), RuntimeError)
            kept = equal(pool, tables.removals(pool, before), tables.removals(pool, now))
            kept = pool.circuit.both(kept, equal(pool, old, new))
            t.refuse_if(-kept, "replacing the keys of a dict or a set inside a loop over it")
            if kind.family is SET:
                return sequences.item(pool, tables.shuffled(pool, before)[0], index)
    items = _builtin_items(t, kind, iterator)
    if items is not None:
        return sequences.item(pool, items, index)
    found, missing = t.call(prelude.pull, iterator), pool.missing.mask
    return -pool.test(found, missing), pool.narrow(found, ~missing)


def is_iterator(t: Thread, value: Value) -> Value:
    iterators = sum(kind.bit for kind in t.pool.kinds(value.mask) if kind.member("__next__") is not ABSENT)
    return t.pool.boolean(t.has_class(value, iterators))


def resumed(t: Thread, iterator: Value) -> Value:
    return t.pool.record(t.pool.kind(Resumed), (), (iterator,))


def removals(t: Thread, source: Value) -> Value:
    kind = t.kind(source)
    if kind.cls is enum.EnumType:
        return t.pool.const(0)
    return tables.removals(t.pool, content(t, part(t, source, 0) if kind.cls in VIEWS else source))


def iter_(t: Thread, value: Value, /) -> Value:
    pool, kind = t.pool, _kind(t, value)
    if method := kind.method("__iter__"):
        iterator = t.call(method, value)
        t.fail_if(-pool.literal(is_iterator(t, iterator)), TypeError)
        return iterator
    if kind.family in (TUPLE, LIST) or kind.cls in (str, range, bytes):
        return t.call(prelude.Indexed, value, pool.const(0), pool.const(1))
    if kind.family in (DICT, SET) or kind.cls in (*VIEWS, enum.EnumType):
        return t.call(prelude.Unchanged, value)
    if kind.family is OPAQUE or any(kind.member(name) is not ABSENT for name in ("__iter__", "__getitem__")):
        raise Unsupported(f"iterating over a {kind}")
    t.fail(TypeError)


def _settled_items(t: Thread, value: Value) -> Value | None:
    """The items of an iterable that cannot change while a loop goes over it, or else None."""
    kind = _kind(t, value)
    container = part(t, value, 0) if kind.cls in VIEWS else t.narrowed(value)
    if any(type(leaf) is Ref and not leaf.flags & HAS_LOCAL for leaf in t.pool.leaves(container)):
        return None
    if kind.cls is StrictZip:
        raise Unsupported("a strict zip inside another iterator")
    return _builtin_items(t, kind, t.escape(value))


def zip_now(t: Thread, /, *iterables: Value, strict: Value | None = None) -> Value:
    pool, columns = t.pool, [_settled_items(t, each) for each in iterables]
    strict = strict or pool.false
    if not columns or None in columns or strict.mask != pool.true.mask:
        return t.call(prelude.Zip, *iterables, strict=strict)
    zipped, uneven = [], []
    first, *others = [column for column in columns if column]
    longest = min(max((len(items) for _, items in sequences.rows(pool, each)), default=0) for each in (first, *others))
    reached = TRUE
    row: list[Value] = []
    for index in range(longest + 1):
        cells = [sequences.item(pool, column, index) for column in (first, *others)]
        further = pool.circuit.all_of([there for there, _ in cells]) if index < longest else FALSE
        zipped.append((pool.circuit.both(reached, -further), pool.row(row)))
        uneven.append(pool.circuit.both(zipped[-1][0], pool.circuit.any_of([there for there, _ in cells])))
        reached, row = further, [*row, pool.row([found for _, found in cells])]
    fails = pool.circuit.both(pool.literal(strict), pool.circuit.any_of(uneven))
    items = pool.merge(zipped)
    return items if fails == FALSE else pool.record(pool.kind(StrictZip), (), (items, pool.boolean(fails)))


def enumerate_now(t: Thread, /, iterable: Value, start: Value | None = None) -> Value:
    pool, start = t.pool, start or t.pool.const(0)
    is_strict_zip = t.mask(iterable) == pool.kind(StrictZip).bit
    items = part(t, iterable, 0) if is_strict_zip else _settled_items(t, iterable)
    if items is None or type(start) is not Const or start.kind is not pool.int:
        if is_strict_zip:
            raise Unsupported("a strict zip inside another iterator")
        return t.call(prelude.Enumerate, iterable, start)
    first = start.python
    items = sequences.transform(
        pool, items, lambda row: [pool.row((pool.const(i), x)) for i, x in enumerate(row, first)]
    )
    return pool.record(pool.kind(StrictZip), (), (items, part(t, iterable, 1))) if is_strict_zip else items


def _reversible(t: Thread, value: Value) -> Kind:
    kind = _kind(t, value)
    if kind.family is OPAQUE or (kind.family is INSTANCE and kind.member("__getitem__") is not ABSENT):
        raise Unsupported(f"reversing a {kind}")
    if kind.family not in (TUPLE, LIST, DICT) and kind.cls not in (*VIEWS, str, range, bytes, enum.EnumType):
        if kind.member("__reversed__") is not ABSENT:
            raise Unsupported(f"reversing a {kind}")
        t.fail(TypeError)
    if any(each.method("__reversed__") for each in t.pool.kinds(t.mask(value))):
        raise Unsupported("__reversed__")
    return kind


def reversed_now(t: Thread, value: Value, /) -> Value:
    _reversible(t, value)
    items = _settled_items(t, value)
    return reversed_(t, value) if items is None else sequences.transform(t.pool, items, lambda row: row[::-1])


def reversed_(t: Thread, value: Value, /) -> Value:
    pool = t.pool
    source = value if _reversible(t, value).family is LIST else _settled_items(t, value)
    if source is None:
        return t.call(prelude.Unchanged, value, pool.const(-1))
    last = pool.merge([(g, pool.const(len(row) - 1)) for g, row in sequences.rows(pool, all_items(t, source))])
    return t.call(prelude.Indexed, source, last, pool.const(-1))


def match_items(t: Thread, value: Value, count: Value, star: Value) -> tuple[Guard, Value]:
    """Whether there are items for `count` targets, and a tuple with one for each: a tuple for the starred one."""
    pool, items, n, at = t.pool, all_items(t, value), t.constant(count), t.constant(star)

    def fits(length: int) -> bool:
        return length == n if at is None else length >= n - 1

    def spread(row: sequences.Items) -> sequences.Items:
        end = len(row) - (n - 1 - (at or 0))
        return row if at is None else (*row[:at], pool.row(row[at:end]), *row[end:])

    cases = [(guard, spread(row)) for guard, row in sequences.rows(pool, items) if fits(len(row))]
    merged = [pool.merge([(guard, row[i]) for guard, row in cases]) for i in range(n)]
    return sequences.length_is(pool, items, fits), pool.row(merged)


def unpack(t: Thread, value: Value, count: Value, star: Value) -> Value:
    if not is_builtin(t, value):
        if t.constant(star) is None:  # one item too many is enough to fail
            value = t.call(prelude.take, value, t.pool.const(t.constant(count) + 1))
        else:
            value = t.call(prelude.take_all, value, star)
    fits, row = match_items(t, value, count, star)
    t.fail_if(-fits, ValueError)
    return row


def item(t: Thread, row: Value, index: Const) -> Value:
    return row.items[index.python] if type(row) is Record else sequences.item(t.pool, row, index.python)[1]


def row(t: Thread, *items: Value) -> Value:
    return t.pool.row(map(t.escape, items))


def append_row(t: Thread, sequence: Value, value: Value) -> Value:
    return sequences.append(t.pool, sequence, t.escape(value))


def extend_row(t: Thread, sequence: Value, iterable: Value) -> Value:
    return sequences.concatenate(t.pool, sequence, all_items(t, iterable))


def tuple_(t: Thread, iterable: Value | None = None, /) -> Value:
    return t.pool.row(()) if iterable is None else plain(t, all_items(t, iterable))

"""Forms: finite descriptions of all that an argument or a result may be.

A form is a set of cases, each with a form for each of its parts. Every `int` is one case, and so is all computed
text. A value of a form is told by a row of integers: which case each part has, and the numbers that it holds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tcverify.interpreter import scalars, tables
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import LIST, RISKY_TEXT, SLOW_EQ
from tcverify.interpreter.smt import unbounded
from tcverify.interpreter.values import Box, Cell, Const, Lazy, Record, Value
from tcverify.logic.circuit import TRUE, Guard

UNUSED = -1
_DEEPEST, _MOST_CASES, _MOST_LENGTHS = 6, 64, 5
_GROWS = "builds types, values or environments that grow without bound"


class Outside(Exception):
    """The code is outside the provable fragment. The message completes a sentence about a constructor."""


class Column(NamedTuple):
    """One integer of a row."""

    #: It says which case holds; otherwise it is a number of the user's.
    is_tag: bool
    #: The key of the dict entry that it is inside, if any.
    key: Value | None


@dataclass
class Unknowns:
    """What an arbitrary value is made of: a variable for each column, and the entries of its dicts by key."""

    variables: list[Value] = field(default_factory=list)
    entries: dict[Value, list[Value]] = field(default_factory=dict)


@dataclass
class _Case:
    example: Value
    parts: dict[Any, Form] = field(default_factory=dict)
    #: Of a container: the places that may have made it.
    origins: dict[Hashable, None] = field(default_factory=dict)


def one_of(pool: Pool, values: Sequence[Value], test: Callable[[int], Guard] | None = None) -> Value:
    """The first of the values whose `test` holds, or else the last. By default the choice is free."""
    parts, rest = [], TRUE
    for index, value in enumerate(values):
        chosen = TRUE if index == len(values) - 1 else test(index) if test else pool.circuit.fresh()
        parts.append((pool.circuit.both(rest, chosen), value))
        rest = pool.circuit.both(rest, -chosen)
    return pool.merge(parts)


def entries_of(pool: Pool, table: Value) -> dict[Value, Value]:
    """What a dict or a set has for each key that it may have; `missing` where it does not."""
    return {
        key: pool.choose(tables.has(pool, table, key), tables.get(pool, table, key), pool.missing)
        for key in tables.members(pool, table)
    }


def _is_keyed(leaf: Value) -> bool:
    return type(leaf) is Box and leaf.kind.family is not LIST


class Form:
    def __init__(self, pool: Pool, depth: int = 0) -> None:
        self._pool, self._depth = pool, depth
        self._cases: dict[Hashable, _Case] = {}

    def widen(self, value: Value, guard: Guard, possible: Callable[[Guard], bool]) -> bool:
        """Take in all that `value` may be where `guard` holds. Whether there was anything new."""
        pool, grown = self._pool, False
        for when, leaf, name, parts in self._split(value):
            when = pool.circuit.both(guard, when)
            case = self._cases.get(name)
            is_new = case is None or (type(leaf) is Box and leaf.origin not in case.origins)
            if is_new or (case and not parts.keys() <= case.parts.keys()):
                if not possible(when):
                    continue
                case, grown = case or self._add(name, leaf), True
                case.parts |= {part: Form(pool, self._depth + 1) for part in parts if part not in case.parts}
                if type(leaf) is Box:
                    case.origins[leaf.origin] = None
            assert case is not None
            for part, form in case.parts.items():
                grown |= form.widen(parts.get(part, pool.missing), when, possible)
        return grown

    def _add(self, name: Hashable, leaf: Value) -> _Case:
        if isinstance(name, Outside):
            raise name
        lengths = sum(case.example.mask == self._pool.tuple.bit for case in self._cases.values())
        if self._depth > _DEEPEST or len(self._cases) >= _MOST_CASES or lengths >= _MOST_LENGTHS:
            raise Outside(_GROWS)
        return self._cases.setdefault(name, _Case(leaf))

    def _split(self, value: Value) -> Iterator[tuple[Guard, Value, Hashable, dict[Any, Value]]]:
        """Each thing that `value` may be, with its guard, the name of its case, and its parts."""
        pool = self._pool
        for leaf, guard in pool.leaves(value).items():
            if type(leaf) is Cell and not getattr(leaf.node, "closed", False):
                for inner, *rest in self._split(pool.records(leaf, -1)):
                    yield pool.circuit.both(guard, inner), *rest  # type: ignore[misc]
            else:
                yield guard, leaf, *self._case_of(leaf)

    def _case_of(self, leaf: Value) -> tuple[Hashable, dict[Any, Value]]:
        pool = self._pool
        if leaf.mask == pool.int.bit or type(leaf) is Lazy:
            return pool.kinds(leaf.mask)[0].cls, {}
        if type(leaf) is Const or leaf is tables.empty(pool) or (type(leaf) is Record and leaf.original is not None):
            return leaf, {}
        if type(leaf) is Record:
            return (leaf.kind, leaf.names, len(leaf.items)), dict(enumerate(leaf.items))
        if type(leaf) is Cell:
            return Outside("keeps a subterm in a type, a value or an environment, as a closure does"), {}
        if type(leaf) is not Box:
            return Outside("passes on an object that is changed, or compared by identity"), {}
        if not _is_keyed(leaf):
            return leaf.kind, {0: leaf.content}
        if any(type(key) is not Const or key.flags & SLOW_EQ for key in tables.members(pool, leaf.content)):
            return Outside("uses a key that is not one of a fixed set of names"), {}
        return leaf.kind, entries_of(pool, leaf.content)

    def columns(self, key: Value | None = None) -> list[Column]:
        found = [Column(True, key)] if len(self._cases) > 1 else []
        for name, case in self._cases.items():
            if name is int:
                found.append(Column(False, key))
            for part, form in case.parts.items():
                found += form.columns(key or (part if _is_keyed(case.example) else None))
        return found

    def row(self, value: Value) -> list[Value]:
        """The integers that tell a value which the form has taken in. Those of the other cases are UNUSED."""
        pool, unused = self._pool, self._pool.const(UNUSED)
        split = list(self._split(value))
        tags, found = [], []
        for index, (name, case) in enumerate(self._cases.items()):
            matching = [(guard, leaf, parts) for guard, leaf, each, parts in split if each == name]
            here = pool.circuit.any_of([guard for guard, _, _ in matching])
            tags.append((here, pool.const(index)))
            inside = [pool.merge([(guard, leaf) for guard, leaf, _ in matching])] if name is int else []
            for part, form in case.parts.items():
                inside += form.row(pool.merge([(guard, parts.get(part, pool.missing)) for guard, _, parts in matching]))
            found += [pool.choose(here, each, unused) for each in inside]
        return [pool.merge(tags), *found] if len(tags) > 1 else found

    def arbitrary(self, unknowns: Unknowns | None = None) -> Value:
        """A new value that may be anything of this form."""
        pool, unknowns = self._pool, unknowns or Unknowns()
        tag = unbounded(pool)
        if len(self._cases) > 1:
            unknowns.variables.append(tag)
        values = [self._arbitrary(name, case, unknowns) for name, case in self._cases.items()]
        return one_of(pool, values, lambda index: scalars.holds(pool, operator.eq, tag, pool.const(index)))

    def _arbitrary(self, name: Hashable, case: _Case, unknowns: Unknowns) -> Value:
        pool, example = self._pool, case.example
        if name is int:
            unknowns.variables.append(unbounded(pool))
            unknowns.variables[-1].flags |= RISKY_TEXT  # unlike a literal, it may be too long to print
            return unknowns.variables[-1]
        if name is str:
            return unbounded(pool, str)
        if name is example:
            return example
        assert isinstance(example, Record | Box)
        parts = {}
        for part, form in case.parts.items():
            first = len(unknowns.variables)
            parts[part] = entry = form.arbitrary(unknowns)
            if _is_keyed(example):
                if len(form._cases) > 1:
                    unused = scalars.holds(pool, operator.eq, unknowns.variables[first], pool.const(UNUSED))
                    entry = pool.choose(unused, pool.missing, entry)
                unknowns.entries.setdefault(part, []).append(entry)
        if not all(part.mask for part in parts.values()):
            return pool.nothing
        if isinstance(example, Record):
            return pool.record(example.kind, example.names, tuple(parts.values()))
        content = self._table(parts) if _is_keyed(example) else parts[0]
        return one_of(pool, [pool.box(example.kind, content, origin) for origin in case.origins])

    def _table(self, entries: dict[Value, Value]) -> Value:
        """A key may go in on any of several passes, so that the keys may be in any order."""
        pool, absent = self._pool, self._pool.missing.mask
        table: Value = tables.empty(pool)
        for passes_left in reversed(range(len(entries))):
            for key, entry in entries.items():
                when = pool.circuit.both(-pool.test(entry, absent), pool.circuit.fresh() if passes_left else TRUE)
                table = tables.put(pool, table, key, pool.narrow(entry, ~absent), when)
        return table

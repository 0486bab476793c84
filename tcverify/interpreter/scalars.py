"""Integers, strings and the like: unions of constants that Python itself computes with."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import HAS_REF, INSTANCE, LIST, RISKY_TEXT, TUPLE, UNBOUNDED
from tcverify.interpreter.sequences import rows
from tcverify.interpreter.signals import SHARED, Unsupported
from tcverify.interpreter.values import Box, Cell, Const, Lazy, Merge, Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

#: The most combinations of constants that one operation will try.
MOST_CASES = 20_000
_LONGEST_INTEGER = 4096  # bits


def constants(pool: Pool, value: Value) -> dict[Const, Guard]:
    """Each constant that `value` may be. It must be made of constants and lazy values."""
    if type(value) is Const:
        return {value: TRUE}
    key = constants, value
    if key not in pool.cache:
        if value.flags & UNBOUNDED:
            raise Unsupported("this use of an integer that has no bound")
        found: dict[Const, list[Guard]] = {}
        if type(value) is Lazy:
            if value.function is None:  # its argument, if any, is the origin to promote to have the text made
                origins = [each.python for each in value.arguments if type(each) is Const]
                pool.assumptions.promote(origins, SHARED, "looking inside this text")
            for guard, arguments in combinations(pool, value.arguments):
                found.setdefault(checked(pool, value.function(*arguments)), []).append(guard)
        else:
            leaves = pool.leaves(value)
            if all(type(leaf) is Const for leaf in leaves):
                pool.cache[key] = leaves
                return leaves  # type: ignore[return-value]
            for leaf, guard in leaves.items():
                if type(leaf) not in (Const, Lazy):
                    raise Unsupported(f"this use of a {pool.kinds(leaf.mask)[0]}")
                for constant, inner in constants(pool, leaf).items():
                    found.setdefault(constant, []).append(pool.circuit.both(guard, inner))
        merged = ((constant, pool.circuit.any_of(guards)) for constant, guards in found.items())
        pool.cache[key] = {constant: TRUE if len(found) == 1 else guard for constant, guard in merged if guard != FALSE}
    return pool.cache[key]


def checked(pool: Pool, python: object) -> Const:
    if type(python) is int and python.bit_length() > _LONGEST_INTEGER:
        raise Unsupported(f"an integer of more than {_LONGEST_INTEGER} bits")
    if type(python) is float and math.isnan(python):
        raise Unsupported("NaN")
    if type(python) is str and " at 0x" in python:
        raise Unsupported("text that holds an object's address")
    return pool.const(python)


def integer(pool: Pool, function: Callable[..., int], *operands: Value) -> Value:
    """An operation that gives an int for any ints, put off until someone looks at the result."""
    made = pool.lazy(pool.int, function, *operands)
    if made.flags & UNBOUNDED or _most_bits(pool, made) > _LONGEST_INTEGER:
        made.flags |= RISKY_TEXT  # Python will not print an integer that is too long
    return made


def _most_bits(pool: Pool, value: Value) -> int:
    if type(value) is Const:
        return value.python.bit_length()
    key = _most_bits, value
    if key not in pool.cache:
        if type(value) is Merge:
            pool.cache[key] = max((_most_bits(pool, part) for _, part in value.parts), default=0)
        else:
            assert type(value) is Lazy
            lengths = [_most_bits(pool, each) for each in value.arguments]
            pool.cache[key] = sum(lengths) if value.function is operator.mul else max(lengths) + 1
    return pool.cache[key]


def too_long(pool: Pool, number: Value) -> Guard:
    """The guard under which an int is longer than any that we compute with."""
    return holds(pool, operator.ge, pool.lazy(pool.int, operator.abs, number), pool.const(1 << _LONGEST_INTEGER))


def combinations(pool: Pool, values: Sequence[Value]) -> list[tuple[Guard, tuple[Any, ...]]]:
    """Every way for the values to be concrete together, as Python objects."""
    distinct = list(dict.fromkeys(values))
    choices = [concrete(pool, value) for value in distinct]
    if math.prod(map(len, choices)) > MOST_CASES:
        raise Unsupported(f"an operation on more than {MOST_CASES:,} combinations of values")
    places = [distinct.index(value) for value in values]
    found = []
    for chosen in itertools.product(*choices):
        guard = TRUE
        for when, _ in chosen:
            guard = pool.circuit.both(guard, when)
        if guard != FALSE:
            found.append((guard, tuple(chosen[place][1] for place in places)))
    return found


def concrete(pool: Pool, value: Value) -> list[tuple[Guard, Any]]:
    """Each Python object that `value` may be. Objects are rebuilt, so nothing may depend on their identity."""
    if type(value) is Const:
        return [(TRUE, value.python)]
    key = concrete, value
    if key not in pool.cache:
        if value.flags & HAS_REF:
            raise Unsupported("this use of a mutable object")
        if all(type(leaf) in (Const, Lazy) for leaf in pool.leaves(value)):
            found = [(guard, constant.python) for constant, guard in constants(pool, value).items()]
        else:
            found = []
            for leaf, guard in pool.leaves(value).items():
                found += [(pool.circuit.both(guard, inner), each) for inner, each in _rebuilt(pool, leaf)]
                if len(found) > MOST_CASES:
                    raise Unsupported(f"an operation on more than {MOST_CASES:,} values")
        pool.cache[key] = found
    return pool.cache[key]


def _rebuilt(pool: Pool, leaf: Value) -> list[tuple[Guard, Any]]:
    if type(leaf) is Cell:
        return concrete(pool, pool.records(leaf, -1))
    if type(leaf) is Box and leaf.kind.family is LIST:
        cases = [(guard, combinations(pool, items)) for guard, items in rows(pool, leaf.content)]
        return [(pool.circuit.both(guard, inner), list(items)) for guard, each in cases for inner, items in each]
    if type(leaf) is Record and leaf.original is not None:
        return [(TRUE, leaf.original)]
    if type(leaf) is Record and leaf.kind.family in (TUPLE, INSTANCE) and not issubclass(leaf.kind.cls, SyntaxError):
        if any(item.mask & pool.missing.mask for item in leaf.items):
            raise Unsupported(f"this use of a {leaf.kind} that may lack an attribute")
        return [(guard, _instance(leaf, items)) for guard, items in combinations(pool, leaf.items)]
    if type(leaf) in (Const, Lazy):
        return concrete(pool, leaf)
    raise Unsupported(f"this use of a {pool.kinds(leaf.mask)[0]}")


def _instance(record: Record, items: tuple[object, ...]) -> object:
    cls: Any = record.kind.cls
    if record.kind.family is TUPLE:
        return tuple.__new__(cls, items)
    instance = cls.__new__(cls)
    for name, value in zip(record.names, items, strict=True):
        object.__setattr__(instance, name, value)
    return instance


def holds(pool: Pool, test: Callable[..., object], *values: Value) -> Guard:
    """The guard under which a Python predicate that cannot raise is true of the values."""
    key = holds, test, values
    if key not in pool.cache:
        if any(value.flags & UNBOUNDED for value in values):
            guard = pool.circuit.fresh()
            pool.cache.setdefault(holds, {})[guard] = test, values
        else:
            cases = combinations(pool, values)
            guards = [guard for guard, arguments in cases if test(*arguments)]
            guard = TRUE if guards and len(guards) == len(cases) else pool.circuit.any_of(guards)
        pool.cache[key] = guard
    return pool.cache[key]


def open_tests(pool: Pool) -> dict[Guard, tuple[Callable[..., object], tuple[Value, ...]]]:
    """The inputs that stand for tests on unbounded integers, which the circuit alone cannot decide."""
    return pool.cache.get(holds, {})

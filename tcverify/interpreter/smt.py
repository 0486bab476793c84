"""Integers that have no bound, and the translation of guards and integer values to z3 terms."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import z3

from tcverify.interpreter import scalars
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import UNBOUNDED
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.values import Const, Lazy, Merge, Value
from tcverify.logic.circuit import TRUE, Guard

#: Python's operators that mean the same on z3's integers.
_SAME = {getattr(operator, name) for name in ("add", "sub", "mul", "neg", "eq", "ne", "lt", "le", "gt", "ge")}
_OTHERS: dict[Callable[..., object], Callable[..., z3.ExprRef]] = {
    bool: lambda a: a != 0,
    max: lambda *terms: functools.reduce(lambda a, b: z3.If(a < b, b, a), terms),
    min: lambda *terms: functools.reduce(lambda a, b: z3.If(b < a, b, a), terms),
    operator.abs: lambda a: z3.If(a < 0, -a, a),
    operator.pos: lambda a: a,
    operator.invert: lambda a: -a - 1,
    # z3 rounds so that the remainder is never negative; Python rounds down.
    operator.floordiv: lambda a, b: a / b if _is_positive(b) else z3.If(b > 0, a / b, -a / -b),
    operator.mod: lambda a, b: a % b if _is_positive(b) else z3.If(b > 0, a % b, -(-a % -b)),
    operator.lshift: lambda a, b: a * 2 ** b.as_long(),
    operator.rshift: lambda a, b: a / 2 ** b.as_long(),
}


def _is_positive(term: z3.ArithRef) -> bool:
    return z3.is_int_value(term) and term.as_long() > 0


def unbounded(pool: Pool, cls: type = int) -> Value:
    """A new variable that may be any `int`, or any `str`."""
    variable = Lazy(pool.kind(cls), None, ())
    variable.flags |= UNBOUNDED
    return variable


class Translator:
    """Gives each guard and each integer of one pool a z3 term. Raises `Unsupported` where z3 has none."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._guards: dict[Guard, z3.BoolRef] = {TRUE: z3.BoolVal(True)}
        self._integers: dict[Value, z3.ArithRef] = {}

    def guard(self, guard: Guard) -> z3.BoolRef:
        """An input of the circuit is a Boolean variable, unless it stands for a test on integers.

        So a test on text that has no bound may come out either way.
        """
        if guard not in self._guards:
            if guard < 0:
                term = z3.Not(self.guard(-guard))
            elif conjuncts := self.pool.circuit.gates[guard]:
                term = z3.And([self.guard(each) for each in conjuncts])
            elif (test := scalars.open_tests(self.pool).get(guard)) and not self._is_on_text(test[1]):
                term = self._apply(*test)
            else:
                term = z3.Bool(f"b{guard}")
            self._guards[guard] = term
        return self._guards[guard]

    def _is_on_text(self, arguments: tuple[Value, ...]) -> bool:
        return any(each.mask & self.pool.str.bit for each in arguments)

    def facts(self) -> list[z3.BoolRef]:
        """What the circuit requires of its inputs, such as that a position has just one label."""
        return [z3.Or([self.guard(each) for each in clause]) for clause in self.pool.circuit.facts]

    def integer(self, value: Value) -> z3.ArithRef:
        """The term for a value that can only be an int or a bool, which counts as 0 or 1."""
        if value not in self._integers:
            term = self._integer(value)
            self._integers[value] = term
        return self._integers[value]

    def _integer(self, value: Value) -> z3.ArithRef:
        if value.mask & ~(self.pool.int.bit | self.pool.true.mask):
            raise Unsupported("text made from an integer that has no bound")
        if type(value) is Const:
            return z3.IntVal(int(value.python))
        if type(value) is Merge:
            return self._cases(self.pool.leaves(value))
        assert type(value) is Lazy
        if not value.flags & UNBOUNDED:
            return self._cases(scalars.constants(self.pool, value))
        if value.function is None:
            return z3.Int(f"n{len(self._integers)}")
        return self._apply(value.function, value.arguments)

    def _cases(self, cases: dict[Any, Guard]) -> z3.ArithRef:
        *others, last = cases or [self.pool.const(0)]
        term = self.integer(last)
        for each in reversed(others):
            term = z3.If(self.guard(cases[each]), self.integer(each), term)
        return term

    def _apply(self, function: Callable[..., object], arguments: tuple[Value, ...]) -> z3.ExprRef:
        terms = [self.integer(each) for each in arguments]
        if function in _SAME or function in _OTHERS:
            return _OTHERS.get(function, function)(*terms)
        if function is operator.and_:
            for term, mask in (terms, terms[::-1]):
                if z3.is_int_value(mask) and (ones := mask.as_long()) >= 0 and not ones & (ones + 1):
                    return term % (ones + 1)
        raise Unsupported(f"bitwise {function.__name__.strip('_')} of an integer that has no bound")

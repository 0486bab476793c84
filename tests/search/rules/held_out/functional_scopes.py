"""Contexts and environments as Python functions, named tuples for nodes and types, and `singledispatch`."""

from __future__ import annotations

from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

from tcverify import IllTyped, Language, Stuck


class Prim(NamedTuple):
    is_text: bool


class Maybe(NamedTuple):
    item: Type
    boxed: None


class To(NamedTuple):
    param: Type
    result: Type
    arrow: None


Type = Prim | Maybe | To
NUMBER, TEXT = Prim(False), Prim(True)


class Lit(NamedTuple):
    value: int | str


class Ident(NamedTuple):
    name: str


class Length(NamedTuple):
    text: Expr


class Concat(NamedTuple):
    left: Expr
    right: Expr


class Fn(NamedTuple):
    name: str
    type: Type
    body: Expr


class Ap(NamedTuple):
    fn: Expr
    arg: Expr


class Nothing(NamedTuple):
    type: Type


class Just(NamedTuple):
    value: Expr


class OrElse(NamedTuple):
    option: Expr
    default: Expr


Expr = Lit | Ident | Length | Concat | Fn | Ap | Nothing | Just | OrElse


def empty(name):
    raise IllTyped("unbound variable %s" % name)  # noqa: UP031


def extend(scope, name, meaning):
    return lambda wanted: meaning if wanted == name else scope(wanted)


def require(condition, message):
    if not condition:
        raise IllTyped(message)


def checker(compares_default):
    def type_of(e, gamma):
        kind = type(e)
        if kind is Lit:
            return TEXT if isinstance(e.value, str) else NUMBER
        elif kind is Ident:
            return gamma(e.name)
        elif kind is Length:
            require(type_of(e.text, gamma) == TEXT, "length of a number")
            return NUMBER
        elif kind is Concat:
            require(all(type_of(side, gamma) == TEXT for side in e), "only texts can be joined")
            return TEXT
        elif kind is Fn:
            return To(e.type, type_of(e.body, extend(gamma, e.name, e.type)), None)
        elif kind is Ap:
            fn, arg = type_of(e.fn, gamma), type_of(e.arg, gamma)
            require(isinstance(fn, To) and fn.param == arg, f"cannot apply {fn} to {arg}")
            return fn.result
        elif kind is Nothing:
            return Maybe(e.type, None)
        elif kind is Just:
            return Maybe(type_of(e.value, gamma), None)
        option, default = type_of(e.option, gamma), type_of(e.default, gamma)
        require(isinstance(option, Maybe) and (option.item == default or not compares_default), "bad default")
        return option.item

    return lambda e: type_of(e, empty)


@singledispatch
def run(e, rho):
    raise Stuck(f"no rule for {e}")


run.register(Lit, lambda e, rho: e.value)
run.register(Ident, lambda e, rho: rho(e.name))
run.register(Length, lambda e, rho: len(run(e.text, rho)))
run.register(Concat, lambda e, rho: run(e.left, rho) + run(e.right, rho))
run.register(Fn, lambda e, rho: lambda value: run(e.body, extend(rho, e.name, value)))
run.register(Ap, lambda e, rho: run(e.fn, rho)(run(e.arg, rho)))
run.register(Nothing, lambda e, rho: None)
run.register(Just, lambda e, rho: {"just": run(e.value, rho)})


@run.register(OrElse)
def _(e, rho):
    option = run(e.option, rho)
    return run(e.default, rho) if option is None else option["just"]


language = Language(Expr, checker(True), lambda e: run(e, empty))
buggy = replace(language, typecheck=checker(False))

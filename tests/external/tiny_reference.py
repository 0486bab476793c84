"""The language of tiny.py, in Python."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Int:
    pass


@dataclass(frozen=True)
class Bool:
    pass


@dataclass(frozen=True)
class Both:
    left: object
    right: object


@dataclass(frozen=True)
class Num:
    value: Literal[0]


@dataclass(frozen=True)
class Flag:
    value: Literal[True]


@dataclass(frozen=True)
class Var:
    name: Literal["x"]


@dataclass(frozen=True)
class Add:
    left: Term
    right: Term


@dataclass(frozen=True)
class Pair:
    left: Term
    right: Term


@dataclass(frozen=True)
class Let:
    name: Literal["x"]
    bound: Term
    body: Term


Term = Num | Flag | Var | Add | Pair | Let


class Unbound(IllTyped):
    pass


class Mismatch(IllTyped):
    pass


def typecheck(program):
    return type_of(program, {})


def type_of(term, context):
    match term:
        case Num():
            return Int()
        case Flag():
            return Bool()
        case Var(name):
            if name not in context:
                raise Unbound(f"{name} is unbound")
            return context[name]
        case Add(left, right):
            if type_of(left, context) != Int() or type_of(right, context) != Int():
                raise Mismatch("add needs numbers")
            return Int()
        case Pair(left, right):
            return Both(type_of(left, context), type_of(right, context))
        case Let(name, bound, body):
            return type_of(body, {**context, name: type_of(bound, context)})


def value_of(term, scope):
    match term:
        case Num(value) | Flag(value):
            return value
        case Var(name):
            return scope[name]
        case Add(left, right):
            values = value_of(left, scope), value_of(right, scope)
            if any(type(each) is not int for each in values):
                raise Stuck("add of something that is not a number")
            return sum(values)
        case Pair(left, right):
            return value_of(left, scope), value_of(right, scope)
        case Let(name, bound, body):
            return value_of(body, {**scope, name: value_of(bound, scope)})


def has_type(value, type_):
    if isinstance(type_, Both):
        return isinstance(value, tuple) and has_type(value[0], type_.left) and has_type(value[1], type_.right)
    return type(value) is (int if type_ == Int() else bool)


def error_kind(error):
    return "unbound" if isinstance(error, Unbound) else "mismatch"


language = Language(Term, typecheck, lambda program: value_of(program, {}), has_type=has_type)
with_kinds = replace(language, error_kind=error_kind)

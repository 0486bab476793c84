"""Mutable arrays, tuples for types, and de Bruijn indices into a stack that the checker pushes and pops."""
# ruff: noqa: RUF005

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Num:
    n: int


@dataclass(frozen=True)
class Flag:
    b: bool


@dataclass(frozen=True)
class Var:
    index: int


@dataclass(frozen=True)
class Let:
    bound: Expr
    body: Expr


@dataclass(frozen=True)
class Array:
    items: list[Expr]


@dataclass(frozen=True)
class Index:
    array: Expr
    at: Expr


@dataclass(frozen=True)
class Store:
    array: Expr
    at: Expr
    value: Expr


@dataclass(frozen=True)
class Size:
    array: Expr


@dataclass(frozen=True)
class Max:
    a: Expr
    b: Expr


Expr = Num | Flag | Var | Let | Array | Index | Store | Size | Max


class OutOfBounds(Exception):
    pass


class Checker:
    def __init__(self, strict=True):
        self.stack, self.strict = [], strict

    def element(self, e):
        t = self.check(e)
        if t[0] != "array":
            raise IllTyped("array expected")
        return t[1]

    def want(self, e, t):
        if self.check(e) != t:
            raise IllTyped(f"{t} expected")

    def check(self, e):
        method = getattr(self, "check_" + e.__class__.__name__)
        return method(e)

    def check_Num(self, e):
        return ("int",)

    def check_Flag(self, e):
        return ("bool",)

    def check_Var(self, e):
        if not 0 <= e.index < len(self.stack):
            raise IllTyped("index")
        return self.stack[len(self.stack) - 1 - e.index]

    def check_Let(self, e):
        self.stack.append(self.check(e.bound))
        t = self.check(e.body)
        self.stack.pop()
        return t

    def check_Array(self, e):
        ts = [self.check(i) for i in e.items]
        if not ts or any(t != ts[0] for t in ts[1:]):
            raise IllTyped("array")
        return ("array", ts[0])

    def check_Index(self, e):
        self.want(e.at, ("int",))
        return self.element(e.array)

    def check_Store(self, e):
        self.want(e.at, ("int",))
        t = self.element(e.array)
        self.want(e.value, t) if self.strict else self.check(e.value)
        return ("int",)

    def check_Size(self, e):
        self.element(e.array)
        return ("int",)

    def check_Max(self, e):
        self.want(e.a, ("int",))
        self.want(e.b, ("int",))
        return ("int",)


def integer(v):
    if type(v) is not int:
        raise Stuck("integer")
    return v


def bounds(xs, i):
    if not 0 <= integer(i) < len(xs):
        raise OutOfBounds
    return i


def ev(e, env):
    match e:
        case Num(v) | Flag(v):
            return v
        case Var(i):
            return env[-1 - i]
        case Let(b, body):
            return ev(body, env + (ev(b, env),))
        case Array(items):
            return [ev(i, env) for i in items]
        case Index(a, i):
            xs = ev(a, env)
            return xs[bounds(xs, ev(i, env))]
        case Store(a, i, v):
            xs = ev(a, env)
            xs[bounds(xs, ev(i, env))] = ev(v, env)
            return 0
        case Size(a):
            return len(ev(a, env))
        case Max(a, b):
            return max(integer(ev(a, env)), integer(ev(b, env)))


language = Language(Expr, lambda e: Checker().check(e), lambda e: ev(e, ()), allowed=(OutOfBounds,))
buggy = replace(language, typecheck=lambda e: Checker(False).check(e))

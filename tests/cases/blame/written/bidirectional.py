"""Bidirectional checking, with sums and subtyping."""

from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import Language, IllTyped, Stuck

Name = Literal["m", "n"]


@dataclass(frozen=True)
class Nat:
    pass


@dataclass(frozen=True)
class Top:
    pass


@dataclass(frozen=True)
class Arr:
    dom: Type
    cod: Type


@dataclass(frozen=True)
class Either:
    left: Type
    right: Type


Type = Nat | Top | Arr | Either


@dataclass(frozen=True)
class Z:
    pass


@dataclass(frozen=True)
class S:
    e: Term


@dataclass(frozen=True)
class V:
    x: Name


@dataclass(frozen=True)
class Fun:
    x: Name
    body: Term


@dataclass(frozen=True)
class Ap:
    f: Term
    a: Term


@dataclass(frozen=True)
class The:
    t: Type
    e: Term


@dataclass(frozen=True)
class Left:
    e: Term


@dataclass(frozen=True)
class Right:
    e: Term


@dataclass(frozen=True)
class Elim:
    e: Term
    x: Name
    left: Term
    right: Term


Term = Z | S | V | Fun | Ap | The | Left | Right | Elim


def below(s, t):
    if isinstance(t, Top):
        return True
    if isinstance(s, Arr) and isinstance(t, Arr):
        return below(t.dom, s.dom) and below(s.cod, t.cod)
    if isinstance(s, Either) and isinstance(t, Either):
        return below(s.left, t.left) and below(s.right, t.right)
    return s == t


def infer(g, e):
    match e:
        case Z():
            return Nat()
        case S(a):
            check(g, a, Nat())
            return Nat()
        case V(x) if x in g:
            return g[x]
        case The(t, a):
            check(g, a, t)
            return t
        case Ap(f, a):
            ft = infer(g, f)
            if not isinstance(ft, Arr):
                raise IllTyped("not a function")
            check(g, a, ft.dom)
            return ft.cod
    raise IllTyped("cannot infer")


def check(g, e, t):
    match e, t:
        case Fun(x, b), Arr(d, c):
            check({**g, x: d}, b, c)
        case Left(a), Either(l, r):
            check(g, a, l)
        case Right(a), Either(l, r):
            check(g, a, r)
        case Elim(s, x, a, b), _:
            st = infer(g, s)
            if not isinstance(st, Either):
                raise IllTyped("not a sum")
            check({**g, x: st.left}, a, t)
            check({**g, x: st.right}, b, t)
        case _:
            if not below(infer(g, e), t):
                raise IllTyped("mismatch")


def ev(r, e):
    match e:
        case Z():
            return 0
        case S(a):
            n = ev(r, a)
            if not isinstance(n, int):
                raise Stuck("succ")
            return n + 1
        case V(x):
            return r[x]
        case Fun(x, b):
            return lambda v: ev({**r, x: v}, b)
        case Ap(f, a):
            return ev(r, f)(ev(r, a))
        case The(_, a):
            return ev(r, a)
        case Left(a):
            return ("l", ev(r, a))
        case Right(a):
            return ("r", ev(r, a))
        case Elim(s, x, a, b):
            side, v = ev(r, s)
            return ev({**r, x: v}, a if side == "l" else b)


language = Language(grammar=Term, typecheck=lambda e: infer({}, e), evaluate=lambda e: ev({}, e))

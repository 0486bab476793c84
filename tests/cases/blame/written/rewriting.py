"""Functions, run in small steps by substitution."""

from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import Language, IllTyped

Name = Literal["i", "j"]


@dataclass(frozen=True)
class N:
    pass


@dataclass(frozen=True)
class B:
    pass


@dataclass(frozen=True)
class To:
    a: Ty
    b: Ty


Ty = N | B | To


@dataclass(frozen=True)
class K:
    v: Literal[0, 1]


@dataclass(frozen=True)
class Yes:
    pass


@dataclass(frozen=True)
class X:
    x: Name


@dataclass(frozen=True)
class Abs:
    x: Name
    t: Ty
    e: E


@dataclass(frozen=True)
class At:
    f: E
    a: E


@dataclass(frozen=True)
class Flip:
    e: E


@dataclass(frozen=True)
class Guard:
    c: E
    e: E


@dataclass(frozen=True)
class Ifz:
    c: E
    a: E
    b: E


E = K | Yes | X | Abs | At | Flip | Guard | Ifz


def equal(s, t):
    if isinstance(s, To) and isinstance(t, To):
        return equal(s.a, t.a) and equal(s.b, t.b)
    return type(s) is type(t)


def want(e, t, g):
    if not equal(ty(e, g), t):
        raise IllTyped("mismatch")


def ty(e, g=()):
    match e:
        case K():
            return N()
        case Yes():
            return B()
        case X(x):
            if x not in dict(g):
                raise IllTyped("free")
            return dict(g)[x]
        case Abs(x, t, b):
            return To(t, ty(b, (*g, (x, t))))
        case At(f, a):
            t = ty(f, g)
            if not isinstance(t, To):
                raise IllTyped("apply")
            want(a, t.a, g)
            return t.b
        case Flip(a):
            want(a, N(), g)
            return N()  # flipped
        case Guard(c, a):
            want(c, B(), g)
            return ty(a, g)
        case Ifz(c, a, b):
            want(c, N(), g)
            t = ty(a, g)
            want(b, t, g)
            return t


def is_value(e):
    return isinstance(e, (K, Yes, Abs))


def subst(e, x, v):
    match e:
        case X(y):
            return v if y == x else e
        case Abs(y, t, b):
            return e if y == x else Abs(y, t, subst(b, x, v))
        case At() | Flip() | Guard() | Ifz():
            return type(e)(*[subst(p, x, v) for p in vars(e).values()])
    return e


def step(e):
    match e:
        case At(Abs(x, _, b), a) if is_value(a):
            return subst(b, x, a)
        case At(f, a) if is_value(f):
            return (n := step(a)) and At(f, n)
        case At(f, a):
            return (n := step(f)) and At(n, a)
        case Flip(K(v)):
            return K(1 - v)
        case Flip(a):
            return (n := step(a)) and Flip(n)
        case Guard(Yes(), a):
            return a
        case Guard(c, a):
            return (n := step(c)) and Guard(n, a)
        case Ifz(K(v), a, b):
            return b if v else a
        case Ifz(c, a, b):
            return (n := step(c)) and Ifz(n, a, b)
    return None


language = Language(grammar=E, typecheck=ty, step=step, is_value=is_value)

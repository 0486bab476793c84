"""A program of first-order function definitions and a main expression."""

from __future__ import annotations

import enum
from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck


class T(enum.Enum):
    INT = 1
    BOOL = 2


@dataclass
class Lit:
    v: int | bool


@dataclass
class Var:
    x: str


@dataclass
class Inc:
    e: Expr


@dataclass
class Call:
    f: Literal["f", "g"]
    arg: Expr


Expr = Lit | Var | Inc | Call


@dataclass
class Def:
    name: Literal["f", "g"]
    param: str
    ptype: T
    rtype: T
    body: Expr


@dataclass
class Prog:
    defs: list[Def]
    main: Expr


def tc(e, sigs, g):
    match e:
        case Lit(v):
            return T.BOOL if isinstance(v, bool) else T.INT
        case Var(x) if x in g:
            return g[x]
        case Inc(a) if tc(a, sigs, g) is T.INT:
            return T.INT
        case Call(f, a) if f in sigs and sigs[f][0] is tc(a, sigs, g):
            return sigs[f][1]
    raise IllTyped(e)


def check(p, order=list):
    sigs = {d.name: (d.ptype, d.rtype) for d in order(p.defs)}
    for d in p.defs:
        if tc(d.body, sigs, {d.param: d.ptype}) is not d.rtype:
            raise IllTyped(d.name)
    return tc(p.main, sigs, {})


def ev(e, funs, env):
    match e:
        case Lit(v):
            return v
        case Var(x):
            return env[x]
        case Inc(a):
            v = ev(a, funs, env)
            if isinstance(v, bool):
                raise Stuck("inc")
            return v + 1
        case Call(f, a):
            d = funs[f]
            return ev(d.body, funs, {d.param: ev(a, funs, env)})


language = Language(Prog, check, lambda p: ev(p.main, {d.name: d for d in p.defs}, {}), width=2)
buggy = replace(language, typecheck=lambda p: check(p, reversed))

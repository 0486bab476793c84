"""Lists and pairs, checked by a chain of `isinstance` tests."""

from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import Language, IllTyped, Stuck


@dataclass(frozen=True)
class TInt:
    pass


@dataclass(frozen=True)
class TStr:
    pass


@dataclass(frozen=True)
class TList:
    elem: Ty


@dataclass(frozen=True)
class TPair:
    left: Ty
    right: Ty


Ty = TInt | TStr | TList | TPair
Name = Literal["a", "b"]


@dataclass(frozen=True)
class Num:
    n: Literal[0, 2]


@dataclass(frozen=True)
class Text:
    s: Literal["hi"]


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Let:
    name: Name
    bound: Expr
    body: Expr


@dataclass(frozen=True)
class Plus:
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Len:
    arg: Expr


@dataclass(frozen=True)
class Nil:
    elem: Ty


@dataclass(frozen=True)
class Cons:
    head: Expr
    tail: Expr


@dataclass(frozen=True)
class HeadOr:
    items: Expr
    default: Expr


@dataclass(frozen=True)
class Pair:
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Fst:
    pair: Expr


@dataclass(frozen=True)
class Snd:
    pair: Expr


Expr = Num | Text | Var | Let | Plus | Len | Nil | Cons | HeadOr | Pair | Fst | Snd


def same(a, b):
    if a != b:
        raise IllTyped(f"{a} is not {b}")


def check(e, env):
    if isinstance(e, Num):
        return TInt()
    elif isinstance(e, Text):
        return TStr()
    elif isinstance(e, Var):
        if e.name not in env:
            raise IllTyped("unbound")
        return env[e.name]
    elif isinstance(e, Let):
        t = check(e.bound, env)
        return check(e.body, {**env, e.name: t})
    elif isinstance(e, Plus):
        same(check(e.left, env), TInt())
        same(check(e.right, env), TInt())
        return TInt()
    elif isinstance(e, Len):
        t = check(e.arg, env)
        if not isinstance(t, (TStr, TList)):
            raise IllTyped("no length")
        return TInt()
    elif isinstance(e, Nil):
        return TList(e.elem)
    elif isinstance(e, Cons):
        h, t = check(e.head, env), check(e.tail, env)
        same(t, TList(h))
        return t
    elif isinstance(e, HeadOr):
        t, d = check(e.items, env), check(e.default, env)
        same(t, TList(d))
        return d
    elif isinstance(e, Pair):
        return TPair(check(e.left, env), check(e.right, env))
    elif isinstance(e, Fst):
        t = check(e.pair, env)
        if not isinstance(t, TPair):
            raise IllTyped("not a pair")
        return t.left
    elif isinstance(e, Snd):
        t = check(e.pair, env)
        if not isinstance(t, TPair):
            raise IllTyped("not a pair")
        return t.right


def need(v, *kinds):
    if not isinstance(v, kinds):
        raise Stuck(f"bad value {v!r}")
    return v


def run(e, env):
    match e:
        case Num(n):
            return n
        case Text(s):
            return s
        case Var(x):
            if x not in env:
                raise Stuck("unbound")
            return env[x]
        case Let(x, b, body):
            return run(body, {**env, x: run(b, env)})
        case Plus(l, r):
            return need(run(l, env), int) + need(run(r, env), int)
        case Len(a):
            return len(need(run(a, env), str, list))
        case Nil(_):
            return []
        case Cons(h, t):
            return [run(h, env), *need(run(t, env), list)]
        case HeadOr(xs, d):
            items = need(run(xs, env), list)
            return items[0] if items else run(d, env)
        case Pair(l, r):
            return (run(l, env), run(r, env))
        case Fst(p):
            return need(run(p, env), tuple)[0]
        case Snd(p):
            return need(run(p, env), tuple)[1]


language = Language(grammar=Expr, typecheck=lambda e: check(e, {}), evaluate=lambda e: run(e, {}))

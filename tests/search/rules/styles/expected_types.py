"""Pairs with nested patterns; deepcopy'd contexts; dataclass values with has_type; expected type as Optional."""
# ruff: noqa: SIM118

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

from tcverify import IllTyped, Language


@dataclass(frozen=True)
class TInt:
    pass


@dataclass(frozen=True)
class TStr:
    pass


@dataclass(frozen=True)
class TPair:
    a: Ty
    b: Ty


@dataclass(frozen=True)
class TFun:
    a: Ty
    b: Ty


Ty = TInt | TStr | TPair | TFun


@dataclass(frozen=True)
class Int:
    n: int


@dataclass(frozen=True)
class Show:
    e: E


@dataclass(frozen=True)
class Cat:
    a: E
    b: E


@dataclass(frozen=True)
class V:
    x: str


@dataclass(frozen=True)
class P:
    a: E
    b: E


@dataclass(frozen=True)
class Split:
    x: str
    y: str
    e: E
    body: E


@dataclass(frozen=True)
class F:
    x: str
    t: Ty | None
    body: E


@dataclass(frozen=True)
class A:
    f: E
    a: E


E = Int | Show | Cat | V | P | Split | F | A


def elab(e, ctx, expected=None, bug=False):
    def done(t):
        if expected is not None and t != expected:
            raise IllTyped(f"{t} is not {expected}")
        return t

    if isinstance(e, Int):
        return done(TInt())
    if isinstance(e, Show):
        elab(e.e, ctx, TInt(), bug)
        return done(TStr())
    if isinstance(e, Cat):
        for x in e.a, e.b:
            elab(x, ctx, TStr(), bug)
        return done(TStr())
    if isinstance(e, V):
        if e.x not in ctx.keys():
            raise IllTyped(f"{e.x} not in {list(ctx)}")
        return done(ctx[e.x])
    if isinstance(e, P):
        wa, wb = (expected.a, expected.b) if isinstance(expected, TPair) else (None, None)
        return done(TPair(elab(e.a, ctx, wa, bug), elab(e.b, ctx, wb, bug)))
    if isinstance(e, Split):
        t = elab(e.e, ctx, None, bug)
        if not isinstance(t, TPair):
            raise IllTyped("split")
        inner = copy.deepcopy(ctx)
        inner.update([(e.y, t.b), (e.x, t.a)] if bug else [(e.x, t.a), (e.y, t.b)])
        return elab(e.body, inner, expected, bug)
    if isinstance(e, F):
        t = e.t or (expected.a if isinstance(expected, TFun) else None)
        if t is None:
            raise IllTyped("annotation")
        return done(TFun(t, elab(e.body, {**ctx, e.x: t}, getattr(expected, "b", None), bug)))
    f = elab(e.f, ctx, None, bug)
    if not isinstance(f, TFun):
        raise IllTyped("apply")
    elab(e.a, ctx, f.a, bug)
    return done(f.b)


@dataclass
class VI:
    n: int


@dataclass
class VS:
    s: str


@dataclass
class VP:
    a: object
    b: object


@dataclass
class VF:
    x: str
    body: E
    env: dict


def ev(e, env):
    if isinstance(e, Int):
        return VI(e.n)
    if isinstance(e, Show):
        return VS(str(ev(e.e, env).n))
    if isinstance(e, Cat):
        return VS("".join(ev(x, env).s for x in (e.a, e.b)))
    if isinstance(e, V):
        return env[e.x]
    if isinstance(e, P):
        return VP(ev(e.a, env), ev(e.b, env))
    if isinstance(e, Split):
        p = ev(e.e, env)
        return ev(e.body, {**env, e.x: p.a, e.y: p.b})
    if isinstance(e, F):
        return VF(e.x, e.body, dict(env))
    f = ev(e.f, env)
    return ev(f.body, {**f.env, f.x: ev(e.a, env)})


def has_type(v, t):
    if isinstance(t, TPair):
        return isinstance(v, VP) and has_type(v.a, t.a) and has_type(v.b, t.b)
    return isinstance(v, {TInt: VI, TStr: VS, TFun: VF}[type(t)])


language = Language(E, lambda e: elab(e, {}), lambda e: ev(e, {}), has_type=has_type)
buggy = replace(language, typecheck=lambda e: elab(e, {}, None, True))

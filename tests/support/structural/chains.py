"""Plain functions and isinstance chains, with dataclasses for types and values, and annotated bindings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import Language


@dataclass(frozen=True)
class TInt: ...


@dataclass(frozen=True)
class TBool: ...


@dataclass
class Lit:
    n: int


@dataclass
class Div:
    a: Expr
    b: Expr


@dataclass
class IsZero:
    e: Expr


@dataclass
class Cond:
    c: Expr
    t: Expr
    e: Expr


@dataclass
class Ref:
    name: str


@dataclass
class Bind:
    name: str
    declared: TInt | TBool | None
    value: Expr
    body: Expr


Expr = Lit | Div | IsZero | Cond | Ref | Bind


@dataclass(frozen=True)
class VInt:
    n: int


@dataclass(frozen=True)
class VBool:
    b: bool


class Mistyped(Exception):
    pass


def fail(why, e):
    raise Mistyped(why, e)


def infer(e, env=None):
    env = env or {}
    if isinstance(e, Lit):
        return TInt()
    elif isinstance(e, Div):
        if infer(e.a, env) != TInt() or infer(e.b, env) != TInt():
            fail("operands", e)
        return TInt()
    elif isinstance(e, IsZero):
        if not isinstance(infer(e.e, env), TInt):
            fail("operand", e)
        return TBool()
    elif isinstance(e, Cond):
        c, t, f = (infer(part, env) for part in (e.c, e.t, e.e))
        if c == TBool() and t == f:
            return t
        raise Mistyped(f"cannot type {e}")
    elif isinstance(e, Ref):
        found = env.get(e.name)
        if found is None:
            fail("unbound", e)
        return found
    found = infer(e.value, env)
    if e.declared is not None and e.declared != found:
        fail("declaration", e)
    inner = dict(env)
    inner[e.name] = e.declared or found
    return infer(e.body, inner)


def interpret(e, env):
    if isinstance(e, Lit):
        return VInt(e.n)
    if isinstance(e, Div):
        return VInt(interpret(e.a, env).n // interpret(e.b, env).n)
    if isinstance(e, IsZero):
        return VBool(interpret(e.e, env).n == 0)
    if isinstance(e, Cond):
        return interpret(e.t, env) if interpret(e.c, env).b else interpret(e.e, env)
    if isinstance(e, Ref):
        return env[e.name]
    return interpret(e.body, env | {e.name: interpret(e.value, env)})


language = Language(
    Expr,
    infer,
    lambda e: interpret(e, {}),
    rejects=(Mistyped,),
    allowed=(ZeroDivisionError,),
    has_type=lambda value, type_: isinstance(value, VInt if type_ == TInt() else VBool),
    depth=3,
)
nothing_allowed = replace(language, allowed=())
wrong_has_type = replace(language, has_type=lambda value, type_: isinstance(value, VInt))
wrong_is_value = replace(language, is_value=lambda value: isinstance(value, VBool))
open_checker = replace(language, typecheck=lambda e: infer(e, {"x": TInt()}))
no_rejects = replace(language, rejects=(KeyError,))

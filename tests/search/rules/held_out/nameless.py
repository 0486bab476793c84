"""De Bruijn lists that grow at the front, slotted dataclasses, Python lists as values, and `fix` by a thunk."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True, slots=True)
class TNat:
    pass


@dataclass(frozen=True, slots=True)
class TList:
    item: Ty


@dataclass(frozen=True, slots=True)
class TFun:
    dom: Ty
    cod: Ty


Ty = TNat | TList | TFun


@dataclass(frozen=True, slots=True)
class Nat:
    n: int


@dataclass(frozen=True, slots=True)
class Mul:
    a: Tm
    b: Tm


@dataclass(frozen=True, slots=True)
class Var:
    index: int


@dataclass(frozen=True, slots=True)
class Lam:
    ty: Ty
    body: Tm


@dataclass(frozen=True, slots=True)
class App:
    f: Tm
    a: Tm


@dataclass(frozen=True, slots=True)
class Fix:
    ty: Ty
    body: Tm


@dataclass(frozen=True, slots=True)
class ListOf:
    ty: Ty
    items: list[Tm]


@dataclass(frozen=True, slots=True)
class Append:
    a: Tm
    b: Tm


@dataclass(frozen=True, slots=True)
class Head:
    xs: Tm


Tm = Nat | Mul | Var | Lam | App | Fix | ListOf | Append | Head


class EmptyList(Exception):
    pass


class Checker:
    def want(self, t, ty, ctx):
        got = self.typeof(t, ctx)
        if got != ty:
            raise IllTyped(f"wanted {ty} but {t} has type {got}")
        return ty

    def appended(self, t, ty, ctx):
        return self.want(t, ty, ctx)

    def typeof(self, t, ctx):
        match t:
            case Nat():
                return TNat()
            case Mul(a, b):
                return self.want(b, self.want(a, TNat(), ctx), ctx)
            case Var(i):
                if i >= len(ctx):
                    raise IllTyped(f"index {i} is out of range")
                return ctx[i]
            case Lam(ty, body):
                return TFun(ty, self.typeof(body, [ty] + ctx))  # noqa: RUF005
            case App(f, a):
                tf = self.typeof(f, ctx)
                if type(tf) is not TFun:
                    raise IllTyped("not a function")
                self.want(a, tf.dom, ctx)
                return tf.cod
            case Fix(ty, body):
                return self.want(body, ty, [ty, *ctx])
            case ListOf(ty, items):
                for item in items:
                    self.want(item, ty, ctx)
                return TList(ty)
            case Append(a, b) if isinstance(ta := self.typeof(a, ctx), TList):
                return self.appended(b, ta, ctx)
            case Head(xs) if isinstance(ty := self.typeof(xs, ctx), TList):
                return ty.item
        raise IllTyped("not a list")


class AppendsAnyList(Checker):
    def appended(self, t, ty, ctx):
        if not isinstance(self.typeof(t, ctx), TList):
            raise IllTyped("not a list")
        return ty


@dataclass
class Thunk:
    term: Tm
    env: tuple


def ev(t, env):
    match t:
        case Nat(n):
            return n
        case Mul(a, b):
            x, y = ev(a, env), ev(b, env)
            if not (isinstance(x, int) and isinstance(y, int)):
                raise Stuck("product of something that is not a number")
            return x * y
        case Var(i):
            v = env[i]
            return ev(v.term, v.env) if isinstance(v, Thunk) else v
        case Lam(_, body):
            return "closure", body, env
        case App(f, a):
            match ev(f, env):
                case ("closure", body, saved):
                    return ev(body, (ev(a, env),) + saved)  # noqa: RUF005
            raise Stuck("not a function")
        case Fix(_, body):
            return ev(body, (Thunk(t, env), *env))
        case ListOf(_, items):
            return [ev(item, env) for item in items]
        case Append(a, b):
            return ev(a, env) + ev(b, env)
        case Head(xs):
            items = ev(xs, env)
            if not items:
                raise EmptyList
            return items[0]


language = Language(Tm, lambda t: Checker().typeof(t, []), lambda t: ev(t, ()), allowed=(EmptyList,))
buggy = replace(language, typecheck=lambda t: AppendsAnyList().typeof(t, []))

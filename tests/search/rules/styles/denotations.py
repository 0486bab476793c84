"""Bidirectional, tuple types built from annotation nodes, de Bruijn lists, tagged tuple values, lists and options."""
# ruff: noqa: RUF005, UP031

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class NatA:
    pass


@dataclass(frozen=True)
class ArrA:
    a: Ann
    b: Ann


@dataclass(frozen=True)
class ListA:
    a: Ann


Ann = NatA | ArrA | ListA


@dataclass(frozen=True)
class Ix:
    n: int


@dataclass(frozen=True)
class Lam:
    body: Tm


@dataclass(frozen=True)
class App:
    f: Tm
    x: Tm


@dataclass(frozen=True)
class The:
    ty: Ann
    tm: Tm


@dataclass(frozen=True)
class Z:
    pass


@dataclass(frozen=True)
class S:
    n: Tm


@dataclass(frozen=True)
class Nil:
    pass


@dataclass(frozen=True)
class Cons:
    h: Tm
    t: Tm


@dataclass(frozen=True)
class Match:
    items: Tm
    nil: Tm
    cons: Tm


Tm = Ix | Lam | App | The | Z | S | Nil | Cons | Match
NAT = ("nat",)


def denote(a):
    match a:
        case NatA():
            return NAT
        case ArrA(x, y):
            return ("->", denote(x), denote(y))
        case ListA(x):
            return ("list", denote(x))


class TC:
    def bind_cons(self, ty, ctx):
        return [ty, ty[1]] + ctx

    def synth(self, ctx, t):
        match t:
            case Ix(n):
                if n < 0 or n >= len(ctx):
                    raise IllTyped("scope")
                return ctx[n]
            case App(f, x):
                match self.synth(ctx, f):
                    case ("->", a, b):
                        self.check(ctx, x, a)
                        return b
                    case other:
                        raise IllTyped("not a function: %s" % (other,))
            case The(a, tm):
                ty = denote(a)
                self.check(ctx, tm, ty)
                return ty
            case Z():
                return NAT
            case S(n):
                self.check(ctx, n, NAT)
                return NAT
        raise IllTyped("needs an annotation")

    def check(self, ctx, t, ty):
        match t, ty:
            case Lam(body), ("->", a, b):
                self.check([a] + ctx, body, b)
            case Nil(), ("list", _):
                pass
            case Cons(h, tl), ("list", a):
                self.check(ctx, h, a)
                self.check(ctx, tl, ty)
            case Match(items, nil, cons), _:
                lt = self.synth(ctx, items)
                if lt[0] != "list":
                    raise IllTyped("not a list")
                self.check(ctx, nil, ty)
                self.check(self.bind_cons(lt, ctx), cons, ty)
            case _:
                if self.synth(ctx, t) != ty:
                    raise IllTyped("mismatch")


class Swapped(TC):
    def bind_cons(self, ty, ctx):
        return [ty[1], ty] + ctx


def ev(env, t):
    match t:
        case Ix(n):
            return env[n]
        case Lam(body):
            return ("clo", env, body)
        case App(f, x):
            match ev(env, f):
                case ("clo", cenv, body):
                    return ev([ev(env, x)] + cenv, body)
        case The(_, tm):
            return ev(env, tm)
        case Z():
            return ("num", 0)
        case S(n):
            match ev(env, n):
                case ("num", k):
                    return ("num", k + 1)
        case Nil():
            return ("nil",)
        case Cons(h, tl):
            return ("cons", ev(env, h), ev(env, tl))
        case Match(items, nil, cons):
            match ev(env, items):
                case ("nil",):
                    return ev(env, nil)
                case ("cons", h, tl):
                    return ev([tl, h] + env, cons)
    raise Stuck(type(t).__name__)


language = Language(Tm, lambda t: TC().synth([], t), lambda t: ev([], t))
buggy = replace(language, typecheck=lambda t: Swapped().synth([], t))

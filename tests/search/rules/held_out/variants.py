"""Records and variants with dicts in their types, a match with a list of arms, and a linked list of bindings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Tag = Literal["a", "b"]


@dataclass(frozen=True)
class UnitT: ...


@dataclass(frozen=True)
class NatT: ...


@dataclass
class VariantT:
    cases: dict


@dataclass(frozen=True)
class Unit: ...


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Succ:
    n: Term


@dataclass(frozen=True)
class Var:
    x: str


@dataclass(frozen=True)
class Let:
    x: str
    e: Term
    body: Term


@dataclass(frozen=True)
class Inject:
    tag: Tag
    e: Term


@dataclass(frozen=True)
class Either:
    """One of two terms; a literal stands for the test."""

    first: bool
    left: Term
    right: Term


@dataclass(frozen=True)
class Arm:
    tag: Tag
    x: str
    body: Term


@dataclass(frozen=True)
class Match:
    e: Term
    arms: tuple[Arm, ...]


Term = Unit | Zero | Succ | Var | Let | Inject | Either | Match


@dataclass(frozen=True)
class Bind:
    name: str
    what: object
    rest: Bind | None


def find(name, bindings):
    match bindings:
        case None:
            raise IllTyped(f"{name} is unbound")
        case Bind(bound, what, _) if bound == name:
            return what
        case Bind(rest=rest):
            return find(name, rest)


class Checker:
    def union(self, s, t):
        if isinstance(s, VariantT) and isinstance(t, VariantT):
            shared = {tag: self.union(s.cases[tag], t.cases[tag]) for tag in s.cases if tag in t.cases}
            return VariantT({**s.cases, **t.cases, **shared})
        if s != t:
            raise IllTyped(f"{s} and {t} have nothing in common")
        return s

    def of(self, t, ctx=None):
        if isinstance(t, Unit):
            return UnitT()
        if isinstance(t, Zero):
            return NatT()
        if isinstance(t, Succ):
            return self.union(self.of(t.n, ctx), NatT())
        if isinstance(t, Var):
            return find(t.x, ctx)
        if isinstance(t, Let):
            return self.of(t.body, Bind(t.x, self.of(t.e, ctx), ctx))
        if isinstance(t, Inject):
            return VariantT({t.tag: self.of(t.e, ctx)})
        if isinstance(t, Either):
            return self.union(self.of(t.left, ctx), self.of(t.right, ctx))
        variant = self.of(t.e, ctx)
        if not isinstance(variant, VariantT) or sorted(arm.tag for arm in t.arms) != sorted(variant.cases):
            raise IllTyped("the arms do not fit")
        first, *rest = [self.of(arm.body, Bind(arm.x, variant.cases[arm.tag], ctx)) for arm in t.arms]
        if any(each != first for each in rest):
            raise IllTyped("the arms differ")
        return first


class LastCaseWins(Checker):
    def union(self, s, t):
        if isinstance(s, VariantT) and isinstance(t, VariantT):
            return VariantT(s.cases | t.cases)
        return super().union(s, t)


def ev(t, env=None):
    if isinstance(t, Unit):
        return ()
    if isinstance(t, Zero):
        return 0
    if isinstance(t, Succ):
        return ev(t.n, env) + 1
    if isinstance(t, Var):
        return find(t.x, env)
    if isinstance(t, Let):
        return ev(t.body, Bind(t.x, ev(t.e, env), env))
    if isinstance(t, Inject):
        return t.tag, ev(t.e, env)
    if isinstance(t, Either):
        return ev(t.left if t.first else t.right, env)
    tag, payload = ev(t.e, env)
    for arm in t.arms:
        if arm.tag == tag:
            return ev(arm.body, Bind(arm.x, payload, env))
    raise Stuck(f"no arm for {tag}")


language = Language(Term, Checker().of, ev)
buggy = replace(language, typecheck=LastCaseWins().of)

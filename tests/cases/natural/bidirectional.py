"""Bidirectional typing with intersections, tagged variants and mutable boxes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Tag = Literal["A", "B"]


@dataclass(frozen=True)
class Unit:
    pass


@dataclass(frozen=True)
class Fn:
    domain: Type
    range: Type


@dataclass(frozen=True)
class Both:
    left: Type
    right: Type


@dataclass(frozen=True)
class Variant:
    cases: tuple[tuple[Tag, Type], ...]


Type = Unit | Fn | Both | Variant


@dataclass
class Nothing:
    pass


@dataclass
class Var:
    name: str


@dataclass
class Lambda:
    name: str
    body: Expr


@dataclass
class App:
    function: Expr
    argument: Expr


@dataclass
class Ascribe:
    expr: Expr
    type: Type


@dataclass
class Inject:
    tag: Tag
    payload: Expr


@dataclass
class Arm:
    tag: Tag
    name: str
    body: Expr


@dataclass
class Case:
    subject: Expr
    arms: list[Arm]


@dataclass
class Then:
    first: Expr
    second: Expr


Expr = Nothing | Var | Lambda | App | Ascribe | Inject | Case | Then


class Checker:
    def program(self, expr: Expr) -> Type:
        return self.synth({}, expr)

    def synth(self, ctx: dict, expr: Expr) -> Type:
        match expr:
            case Nothing():
                return Unit()
            case Var(name) if name in ctx:
                return ctx[name]
            case Ascribe(inner, type_):
                self.check(ctx, inner, type_)
                return type_
            case Inject(tag, payload):
                return Variant(((tag, self.synth(ctx, payload)),))
            case App(function, argument):
                for arrow in self.conjuncts(self.synth(ctx, function)):
                    if isinstance(arrow, Fn) and self.checks(ctx, argument, arrow.domain):
                        return arrow.range
                raise IllTyped("no arrow applies")
            case Then(first, second):
                self.check(ctx, first, Unit())
                return self.synth(ctx, second)
        raise IllTyped("cannot synthesise a type")

    def checks(self, ctx: dict, expr: Expr, type_: Type) -> bool:
        try:
            self.check(ctx, expr, type_)
        except IllTyped:
            return False
        return True

    def check(self, ctx: dict, expr: Expr, type_: Type) -> None:
        match expr, type_:
            case _, Both(left, right):
                self.check_both(ctx, expr, left, right)
            case Lambda(name, body), Fn(domain, range_):
                self.check({**ctx, name: domain}, body, range_)
            case Case(subject, arms), _:
                variant = self.synth(ctx, subject)
                if not isinstance(variant, Variant):
                    raise IllTyped("not a variant")
                for tag, payload in variant.cases:
                    arm = self.arm_for(tag, arms)
                    self.check({**ctx, arm.name: payload}, arm.body, type_)
            case _:
                if not self.subtype(self.synth(ctx, expr), type_):
                    raise IllTyped("not a subtype")

    def arm_for(self, tag: Tag, arms: list[Arm]) -> Arm:
        for arm in arms:
            if arm.tag == tag:
                return arm
        raise IllTyped(f"no arm for {tag}")

    def check_both(self, ctx: dict, expr: Expr, left: Type, right: Type) -> None:
        self.check(ctx, expr, left)
        self.check(ctx, expr, right)

    def conjuncts(self, type_: Type) -> list[Type]:
        return self.conjuncts(type_.left) + self.conjuncts(type_.right) if isinstance(type_, Both) else [type_]

    def subtype(self, sub: Type, sup: Type) -> bool:
        match sub, sup:
            case _, Both(left, right):
                return self.subtype(sub, left) and self.subtype(sub, right)
            case Both(left, right), _:
                return self.subtype(left, sup) or self.subtype(right, sup)
            case Fn(), Fn():
                return self.subarrow(sub, sup)
            case Variant(some), Variant(others):
                return all(any(tag == other and self.subtype(s, t) for other, t in others) for tag, s in some)
        return sub == sup

    def subarrow(self, sub: Fn, sup: Fn) -> bool:
        return self.subtype(sup.domain, sub.domain) and self.subtype(sub.range, sup.range)


def evaluate(expr: Expr, env: dict):
    match expr:
        case Nothing():
            return None
        case Var(name):
            return env[name]
        case Lambda(name, body):
            return lambda value: evaluate(body, {**env, name: value})
        case App(function, argument):
            return evaluate(function, env)(evaluate(argument, env))
        case Ascribe(inner, _):
            return evaluate(inner, env)
        case Inject(tag, payload):
            return tag, evaluate(payload, env)
        case Case(subject, arms):
            tag, payload = evaluate(subject, env)
            for arm in arms:
                if arm.tag == tag:
                    return evaluate(arm.body, {**env, arm.name: payload})
            raise Stuck("no arm")
        case Then(first, second):
            if evaluate(first, env) is not None:
                raise Stuck("not unit")
            return evaluate(second, env)


language = Language(
    grammar=Expr, typecheck=Checker().program, evaluate=lambda e: evaluate(e, {}), about="bidirectional"
)


class LastArm(Checker):
    def arm_for(self, tag: Tag, arms: list[Arm]) -> Arm:
        return super().arm_for(tag, arms[::-1])


class EitherArrow(Checker):
    def check_both(self, ctx: dict, expr: Expr, left: Type, right: Type) -> None:
        self.check(ctx, expr, left)
        if not (isinstance(left, Fn) and isinstance(right, Fn)):
            self.check(ctx, expr, right)


class CovariantDomain(Checker):
    def subarrow(self, sub: Fn, sup: Fn) -> bool:
        return self.subtype(sub.domain, sup.domain) and self.subtype(sub.range, sup.range)


last_arm = replace(language, typecheck=LastArm().program, about="of two arms for one tag, the last is checked")
either_arrow = replace(language, typecheck=EitherArrow().program, about="only the first of two arrows is checked")
covariant_domain = replace(language, typecheck=CovariantDomain().program, about="arrows are covariant in the domain")

"""Equi-recursive types with subtyping, after chapter 21 of Pierce's *Types and Programming Languages*.

A type μa.T is the same as its unrolling, so there is no fold or unfold. Subtyping is coinductive: a goal that comes
up again while it is being proved holds. Terms reduce by small steps, call by value, with substitution.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language

TypeName = Literal["a", "b"]


@dataclass(frozen=True)
class Top:
    pass


@dataclass(frozen=True)
class Nat:
    pass


@dataclass(frozen=True)
class Arrow:
    domain: Type
    codomain: Type


@dataclass(frozen=True)
class Product:
    first: Type
    second: Type


@dataclass(frozen=True)
class Mu:
    name: TypeName
    body: Type


@dataclass(frozen=True)
class TypeVar:
    name: TypeName


Type = Top | Nat | Arrow | Product | Mu | TypeVar
Goals = frozenset[tuple[Type, Type]]


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Succ:
    operand: Term


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Abs:
    name: str
    annotation: Type
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class Pair:
    first: Term
    second: Term


@dataclass(frozen=True)
class Project:
    pair: Term
    index: Literal[1, 2]


Term = Num | Succ | Var | Abs | App | Pair | Project


def well_formed(type_: Type, guarded: frozenset[str] = frozenset(), unguarded: frozenset[str] = frozenset()) -> bool:
    """Closed and contractive: an arrow or a product stands between each variable and its binder."""
    match type_:
        case TypeVar(name):
            return name in guarded - unguarded
        case Mu(name, body):
            return well_formed(body, guarded, unguarded | {name})
        case Arrow(left, right) | Product(left, right):
            return well_formed(left, guarded | unguarded) and well_formed(right, guarded | unguarded)
    return True


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, {})

    def type_of(self, term: Term, context: dict[str, Type]) -> Type:
        match term:
            case Num():
                return Nat()
            case Succ(operand) if self.subtype(self.type_of(operand, context), Nat()):
                return Nat()
            case Var(name) if name in context:
                return context[name]
            case Abs(name, annotation, body) if well_formed(annotation):
                return Arrow(annotation, self.type_of(body, context | {name: annotation}))
            case App(function, argument):
                arrow = self.expose(self.type_of(function, context))
                if isinstance(arrow, Arrow) and self.subtype(self.type_of(argument, context), arrow.domain):
                    return arrow.codomain
            case Pair(first, second):
                return Product(self.type_of(first, context), self.type_of(second, context))
            case Project(pair, index):
                product = self.expose(self.type_of(pair, context))
                if isinstance(product, Product):
                    return product.first if index == 1 else product.second
        raise IllTyped(f"ill-typed {type(term).__name__}")

    def subtype(self, sub: Type, sup: Type, goals: Goals = frozenset()) -> bool:
        if self.assumed(sub, sup, goals):
            return True
        if isinstance(sub, Mu) or isinstance(sup, Mu):
            goals |= {(sub, sup)}
        match self.expose(sub), self.expose(sup):
            case (_, Top()) | (Nat(), Nat()):
                return True
            case Arrow(s1, s2), Arrow(t1, t2):
                return self.subtype(t1, s1, goals) and self.subtype(s2, t2, goals)
            case Product(s1, s2), Product(t1, t2):
                return self.subtype(s1, t1, goals) and self.subtype(s2, t2, goals)
        return False

    def assumed(self, sub: Type, sup: Type, goals: Goals) -> bool:
        return (sub, sup) in goals

    def expose(self, type_: Type) -> Type:
        """Unroll until a proper constructor shows."""
        while isinstance(type_, Mu):
            type_ = self.plug(type_.body, type_)
        return type_

    def plug(self, type_: Type, whole: Mu) -> Type:
        """Put `whole` for its own variable. It is closed, so nothing can be captured."""
        match type_:
            case TypeVar(name) if name == whole.name:
                return whole
            case Arrow(domain, codomain):
                return Arrow(self.plug(domain, whole), self.plug(codomain, whole))
            case Product(first, second):
                return Product(self.plug(first, whole), self.plug(second, whole))
            case Mu():
                return self.plug_under(type_, whole)
        return type_

    def plug_under(self, inner: Mu, whole: Mu) -> Type:
        return inner if inner.name == whole.name else Mu(inner.name, self.plug(inner.body, whole))


def is_value(term: Term) -> bool:
    if isinstance(term, Pair):
        return is_value(term.first) and is_value(term.second)
    return isinstance(term, Num | Abs)


def substitute(term: Term, name: str, value: Term) -> Term:
    """[name ↦ value] term, for a closed value."""
    match term:
        case Var(other) if other == name:
            return value
        case Succ(operand):
            return Succ(substitute(operand, name, value))
        case Abs(other, annotation, body) if other != name:
            return Abs(other, annotation, substitute(body, name, value))
        case App(function, argument):
            return App(substitute(function, name, value), substitute(argument, name, value))
        case Pair(first, second):
            return Pair(substitute(first, name, value), substitute(second, name, value))
        case Project(pair, index):
            return Project(substitute(pair, name, value), index)
    return term


def step(term: Term) -> Term | None:
    match term:
        case Succ(Num(value)):
            return Num(value + 1)
        case App(Abs(name, _, body), argument) if is_value(argument):
            return substitute(body, name, argument)
        case Project(Pair(first, second) as pair, index) if is_value(pair):
            return first if index == 1 else second
        case Succ(operand) if reduct := step(operand):
            return Succ(reduct)
        case App(function, argument) if reduct := step(function):
            return App(reduct, argument)
        case App(function, argument) if is_value(function) and (reduct := step(argument)):
            return App(function, reduct)
        case Pair(first, second) if reduct := step(first):
            return Pair(reduct, second)
        case Pair(first, second) if is_value(first) and (reduct := step(second)):
            return Pair(first, reduct)
        case Project(pair, index) if reduct := step(pair):
            return Project(reduct, index)
    return None


language = Language(
    grammar=Term,
    typecheck=Checker().check,
    step=step,
    is_value=is_value,
    conforms=Checker().subtype,
    about="equi-recursive subtyping",
)


class SymmetricGoals(Checker):
    def assumed(self, sub: Type, sup: Type, goals: Goals) -> bool:
        return (sub, sup) in goals or (sup, sub) in goals


class VisitedSubtype(Checker):
    def assumed(self, sub: Type, sup: Type, goals: Goals) -> bool:
        return any(sub == visited for visited, _ in goals)


class NoShadowing(Checker):
    def plug_under(self, inner: Mu, whole: Mu) -> Type:
        return Mu(inner.name, self.plug(inner.body, whole))


symmetric_goals = replace(
    language, typecheck=SymmetricGoals().check, about="an assumption is used in either direction, as for equality"
)
visited_subtype = replace(
    language, typecheck=VisitedSubtype().check, about="a cycle is detected by the subtype alone, not by the pair"
)
no_shadowing = replace(language, typecheck=NoShadowing().check, about="unrolling goes under a μ of the same name")


def coerce(value: Term, type_: Type) -> Term:
    return App(Abs("x", type_, Var("x")), value)


A, ZERO = TypeVar("a"), Num(0)
WITNESSES = {
    "symmetric_goals": coerce(Abs("x", Mu("a", Arrow(A, Top())), ZERO), Mu("a", Arrow(A, Nat()))),
    "visited_subtype": coerce(Abs("x", Nat(), ZERO), Mu("a", Arrow(Arrow(Nat(), Nat()), Nat()))),
    "no_shadowing": coerce(
        Abs("x", Arrow(Arrow(Top(), Top()), Top()), ZERO), Mu("a", Arrow(Mu("a", Arrow(A, Nat())), Top()))
    ),
}

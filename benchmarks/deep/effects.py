"""A lambda calculus with checked exceptions.

An arrow lists the exceptions that a call may raise, and a function that raises fewer may stand for one that raises
more. The judgement is Γ ⊢ e : T ! E. A whole program must have no effects, so an exception that escapes goes wrong.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Exn = Literal["Fail", "Exit"]
Effects = frozenset[Exn]
PURE: Effects = frozenset()


@dataclass(frozen=True)
class Bool:
    pass


@dataclass(frozen=True)
class Arrow:
    param: Type
    raises: tuple[Exn, ...]
    result: Type


Type = Bool | Arrow


@dataclass(frozen=True)
class Lit:
    value: bool


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Lam:
    param: str
    annotation: Type
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class Let:
    name: str
    bound: Term
    body: Term


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Raise:
    exn: Exn
    annotation: Type


@dataclass(frozen=True)
class Try:
    body: Term
    exn: Exn
    handler: Term


Term = Lit | Var | Lam | App | Let | If | Raise | Try


class Checker:
    def check(self, program: Term) -> Type:
        type_, effects = self.infer(program, {})
        if effects:
            raise IllTyped(f"unhandled: {', '.join(sorted(effects))}")
        return type_

    def infer(self, term: Term, env: dict[str, Type]) -> tuple[Type, Effects]:
        match term:
            case Lit():
                return Bool(), PURE
            case Var(name):
                if name not in env:
                    raise IllTyped(f"unbound variable {name}")
                return env[name], PURE
            case Lam(param, annotation, body):
                result, latent = self.infer(body, {**env, param: annotation})
                return Arrow(annotation, tuple(sorted(latent)), result), PURE
            case App(function, argument):
                arrow, first = self.infer(function, env)
                if not isinstance(arrow, Arrow):
                    raise IllTyped("only a function can be applied")
                actual, second = self.infer(argument, env)
                if not self.subtype(actual, arrow.param):
                    raise IllTyped("the argument does not fit the parameter")
                return arrow.result, first | second | frozenset(arrow.raises)
            case Let(name, bound, body):
                type_, first = self.infer(bound, env)
                result, second = self.infer(body, {**env, name: type_})
                return result, first | second
            case If(condition, then, otherwise):
                test, first = self.infer(condition, env)
                if test != Bool():
                    raise IllTyped("the condition is not a boolean")
                left, second = self.infer(then, env)
                right, third = self.infer(otherwise, env)
                return self.join(left, right), first | second | third
            case Raise(exn, annotation):
                return annotation, frozenset({exn})
            case Try(body, exn, handler):
                left, first = self.infer(body, env)
                right, second = self.infer(handler, env)
                return self.join(left, right), (first - {exn}) | second

    def subtype(self, sub: Type, sup: Type) -> bool:
        if isinstance(sub, Arrow) and isinstance(sup, Arrow):
            return self.subarrow(sub, sup)
        return sub == sup

    def subarrow(self, sub: Arrow, sup: Arrow) -> bool:
        return (
            self.subtype(sup.param, sub.param)
            and set(sub.raises) <= set(sup.raises)
            and self.subtype(sub.result, sup.result)
        )

    def join(self, left: Type, right: Type) -> Type:
        """The least common supertype."""
        if isinstance(left, Arrow) and isinstance(right, Arrow):
            raises = tuple(sorted({*left.raises, *right.raises}))
            return Arrow(self.meet(left.param, right.param), raises, self.join_results(left, right))
        if left != right:
            raise IllTyped("the branches have different shapes")
        return left

    def join_results(self, left: Arrow, right: Arrow) -> Type:
        return self.join(left.result, right.result)

    def meet(self, left: Type, right: Type) -> Type:
        """The greatest common subtype."""
        if isinstance(left, Arrow) and isinstance(right, Arrow):
            raises = tuple(sorted(set(left.raises) & set(right.raises)))
            return Arrow(self.join(left.param, right.param), raises, self.meet(left.result, right.result))
        if left != right:
            raise IllTyped("the branches have different shapes")
        return left


@dataclass(frozen=True)
class Closure:
    param: str
    body: Term
    env: dict[str, Value]


Value = bool | Closure


class Raised(Exception):
    def __init__(self, exn: Exn) -> None:
        self.exn = exn


def evaluate(term: Term, env: dict[str, Value]) -> Value:
    match term:
        case Lit(value):
            return value
        case Var(name):
            return env[name]
        case Lam(param, _, body):
            return Closure(param, body, env)
        case App(function, argument):
            closure, value = evaluate(function, env), evaluate(argument, env)
            if not isinstance(closure, Closure):
                raise Stuck("a boolean is applied")
            return evaluate(closure.body, {**closure.env, closure.param: value})
        case Let(name, bound, body):
            return evaluate(body, {**env, name: evaluate(bound, env)})
        case If(condition, then, otherwise):
            test = evaluate(condition, env)
            if not isinstance(test, bool):
                raise Stuck("a function is tested")
            return evaluate(then if test else otherwise, env)
        case Raise(exn, _):
            raise Raised(exn)
        case Try(body, exn, handler):
            try:
                return evaluate(body, env)
            except Raised as raised:
                if raised.exn != exn:
                    raise
            return evaluate(handler, env)


def run(program: Term) -> Value:
    try:
        return evaluate(program, {})
    except Raised as raised:
        raise Stuck(f"{raised.exn} escapes") from None


language = Language(grammar=Term, typecheck=Checker().check, evaluate=run, about="checked exceptions")


class UncheckedRaises(Checker):
    def subarrow(self, sub: Arrow, sup: Arrow) -> bool:
        return self.subtype(sup.param, sub.param) and self.subtype(sub.result, sup.result)


class CovariantParameter(Checker):
    def subarrow(self, sub: Arrow, sup: Arrow) -> bool:
        return (
            self.subtype(sub.param, sup.param)
            and set(sub.raises) <= set(sup.raises)
            and self.subtype(sub.result, sup.result)
        )


class ShallowJoin(Checker):
    def join_results(self, left: Arrow, right: Arrow) -> Type:
        self.join(left.result, right.result)
        return left.result


unchecked_raises = replace(
    language, typecheck=UncheckedRaises().check, about="subtyping of arrows ignores what they raise"
)
covariant_parameter = replace(
    language, typecheck=CovariantParameter().check, about="subtyping of arrows is covariant in the parameter"
)
shallow_join = replace(
    language, typecheck=ShallowJoin().check, about="the join of two arrows keeps the result type of the first"
)

B, TRUE, X = Bool(), Lit(True), Var("x")
FAILING = Lam("x", B, Raise("Fail", B))
CALLS_PURE = Lam("x", Arrow(B, (), B), App(X, TRUE))
WITNESSES = {
    "unchecked_raises": App(CALLS_PURE, FAILING),
    "covariant_parameter": App(Lam("x", Arrow(Arrow(B, ("Fail",), B), (), B), App(X, FAILING)), CALLS_PURE),
    "shallow_join": App(App(If(Lit(False), Lam("x", B, Lam("x", B, X)), Lam("x", B, FAILING)), TRUE), TRUE),
}

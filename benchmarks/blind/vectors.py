"""Vectors of numbers whose lengths are in their types, with functions that are polymorphic in a length.

A length is a sum of constants and variables. The checker translates annotations into normal forms, giving each
bound variable a number of its own. The head of an empty vector, or a dot product of unequal ones, goes wrong.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal, NamedTuple

from tcverify import IllTyped, Language, Stuck

SizeName = Literal["n", "m"]


class Const(NamedTuple):
    value: Literal[0, 1, 2]


class SizeVar(NamedTuple):
    name: SizeName


class Plus(NamedTuple):
    left: Size
    right: Size


class Scalar(NamedTuple):
    pass


class Vec(NamedTuple):
    length: Size


class Fun(NamedTuple):
    param: Annotation
    result: Annotation


class Num(NamedTuple):
    value: int


class Var(NamedTuple):
    name: str


class Nil(NamedTuple):
    pass


class Cons(NamedTuple):
    head: Term
    tail: Term


class Head(NamedTuple):
    vector: Term


class Tail(NamedTuple):
    vector: Term


class Append(NamedTuple):
    left: Term
    right: Term


class Dot(NamedTuple):
    left: Term
    right: Term


class Lam(NamedTuple):
    name: str
    annotation: Annotation
    body: Term


class App(NamedTuple):
    function: Term
    argument: Term


class SizeLam(NamedTuple):
    name: SizeName
    body: Term


class SizeApp(NamedTuple):
    function: Term
    size: Size


Size = Const | SizeVar | Plus
Annotation = Scalar | Vec | Fun
Term = Num | Var | Nil | Cons | Head | Tail | Append | Dot | Lam | App | SizeLam | SizeApp


@dataclass
class Length:
    """The type of the vectors of length constant + Σ coefficient · variable. No coefficient is 0."""

    constant: int
    coefficients: dict[int, int]


@dataclass
class Arrow:
    param: Type
    result: Type


@dataclass
class Forall:
    variable: int
    body: Type


Type = Scalar | Length | Arrow | Forall


class Checker:
    def __init__(self) -> None:
        self.supply = count()

    @classmethod
    def check(cls, program: Term) -> Type:
        return cls().type_of(program, {}, {})

    def type_of(self, term: Term, sizes: dict[str, int], env: dict[str, Type]) -> Type:
        match term:
            case Num():
                return Scalar()
            case Var(name):
                if name not in env:
                    raise IllTyped(f"unbound variable {name}")
                return env[name]
            case Nil():
                return Length(0, {})
            case Cons(head, tail):
                self.require(Scalar(), self.type_of(head, sizes, env))
                return self.add(Length(1, {}), self.length_of(tail, sizes, env))
            case Head(vector) | Tail(vector):
                length = self.length_of(vector, sizes, env)
                if length.constant == 0:
                    raise IllTyped("the vector may be empty")
                return Scalar() if isinstance(term, Head) else Length(length.constant - 1, length.coefficients)
            case Append(left, right):
                return self.add(self.length_of(left, sizes, env), self.length_of(right, sizes, env))
            case Dot(left, right):
                self.require(self.length_of(left, sizes, env), self.length_of(right, sizes, env))
                return Scalar()
            case Lam(name, annotation, body):
                param = self.translate(annotation, sizes)
                return Arrow(param, self.type_of(body, sizes, env | {name: param}))
            case App(function, argument):
                arrow = self.type_of(function, sizes, env)
                if not isinstance(arrow, Arrow):
                    raise IllTyped("not a function")
                self.require(arrow.param, self.type_of(argument, sizes, env))
                return arrow.result
            case SizeLam(name, body):
                variable = next(self.supply)
                return Forall(variable, self.type_of(body, sizes | {name: variable}, env))
            case SizeApp(function, size):
                scheme = self.type_of(function, sizes, env)
                if not isinstance(scheme, Forall):
                    raise IllTyped("not polymorphic in a length")
                return self.substitute(scheme.body, scheme.variable, self.normalise(size, sizes))

    def length_of(self, term: Term, sizes: dict[str, int], env: dict[str, Type]) -> Length:
        type_ = self.type_of(term, sizes, env)
        if not isinstance(type_, Length):
            raise IllTyped("not a vector")
        return type_

    def translate(self, annotation: Annotation, sizes: dict[str, int]) -> Type:
        match annotation:
            case Vec(length):
                return self.normalise(length, sizes)
            case Fun(param, result):
                return Arrow(self.translate(param, sizes), self.translate(result, sizes))
        return Scalar()

    def normalise(self, size: Size, sizes: dict[str, int]) -> Length:
        match size:
            case Const(value):
                return Length(value, {})
            case SizeVar(name) if name in sizes:
                return Length(0, {sizes[name]: 1})
            case Plus(left, right):
                return self.add(self.normalise(left, sizes), self.normalise(right, sizes))
        raise IllTyped("unbound length")

    def require(self, expected: Type, actual: Type) -> None:
        """Annotations have no quantifiers, so none is ever expected."""
        if isinstance(expected, Arrow) and isinstance(actual, Arrow):
            self.require(expected.param, actual.param)
            self.require(expected.result, actual.result)
        elif isinstance(expected, Length) and isinstance(actual, Length):
            if not self.same_length(expected, actual):
                raise IllTyped("the lengths may differ")
        elif not (isinstance(expected, Scalar) and isinstance(actual, Scalar)):
            raise IllTyped("the types differ")

    def same_length(self, expected: Length, actual: Length) -> bool:
        return expected == actual

    def add(self, left: Length, right: Length) -> Length:
        return Length(left.constant + right.constant, dict(Counter(left.coefficients) + Counter(right.coefficients)))

    def scale(self, factor: int, length: Length) -> Length:
        return Length(factor * length.constant, {each: factor * k for each, k in length.coefficients.items()})

    def substitute(self, type_: Type, variable: int, by: Length) -> Type:
        match type_:
            case Length(constant, coefficients) if variable in coefficients:
                others = {each: k for each, k in coefficients.items() if each != variable}
                return self.add(Length(constant, others), self.scale(coefficients[variable], by))
            case Arrow(param, result):
                return Arrow(self.substitute(param, variable, by), self.substitute(result, variable, by))
            case Forall(bound, body):
                return Forall(bound, self.substitute(body, variable, by))
        return type_


Value = int | list[int] | Callable[..., "Value"]


def expect(kind: type, value: Value) -> Value:
    if not isinstance(value, kind):
        raise Stuck(f"expected a {kind.__name__}")
    return value


def evaluate(term: Term, env: dict[str, Value]) -> Value:
    """Lengths are erased, and functions are those of Python."""
    match term:
        case Num(value):
            return value
        case Var(name):
            return env[name]
        case Nil():
            return []
        case Cons(head, tail):
            return [expect(int, evaluate(head, env)), *expect(list, evaluate(tail, env))]
        case Head(vector) | Tail(vector):
            items = expect(list, evaluate(vector, env))
            if not items:
                raise Stuck("the vector is empty")
            return items[0] if isinstance(term, Head) else items[1:]
        case Append(left, right):
            return expect(list, evaluate(left, env)) + expect(list, evaluate(right, env))
        case Dot(left, right):
            xs, ys = expect(list, evaluate(left, env)), expect(list, evaluate(right, env))
            if len(xs) != len(ys):
                raise Stuck("the lengths differ")
            return sum(x * y for x, y in zip(xs, ys, strict=True))
        case Lam(name, _, body):
            return lambda argument: evaluate(body, env | {name: argument})
        case App(function, argument):
            return expect(Callable, evaluate(function, env))(evaluate(argument, env))
        case SizeLam(_, inner) | SizeApp(inner, _):
            return evaluate(inner, env)


def run(program: Term) -> Value:
    return evaluate(program, {})


language = Language(grammar=Term, typecheck=Checker.check, evaluate=run, about="vectors with lengths in their types")


class OneSided(Checker):
    def same_length(self, expected: Length, actual: Length) -> bool:
        return expected.constant == actual.constant and expected.coefficients.items() <= actual.coefficients.items()


class Overwriting(Checker):
    def add(self, left: Length, right: Length) -> Length:
        return Length(left.constant + right.constant, left.coefficients | right.coefficients)


class UnscaledConstant(Checker):
    def scale(self, factor: int, length: Length) -> Length:
        return Length(length.constant, {each: factor * k for each, k in length.coefficients.items()})


one_sided = replace(language, typecheck=OneSided.check, about="only the variables of the expected length are compared")
overwriting = replace(language, typecheck=Overwriting.check, about="a sum merges its coefficients, so n + n is n")
unscaled_constant = replace(language, typecheck=UnscaledConstant.check, about="scaling a length skips its constant")


def on_singleton(body: Term) -> Term:
    """(Λn. λx: Vec n. body) [1] [0]"""
    return App(SizeApp(SizeLam("n", Lam("x", Vec(SizeVar("n")), body)), Const(1)), Cons(Num(0), Nil()))


X = Var("x")
WITNESSES = {
    "one_sided": on_singleton(Dot(Nil(), X)),
    "overwriting": on_singleton(Dot(X, Append(X, X))),
    "unscaled_constant": Dot(Nil(), Tail(on_singleton(Append(X, X)))),
}

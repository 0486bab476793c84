"""Types are plain classes that compare their `vars`, and a program starts with a built-in function in scope."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language

Name = Literal["x", "inc"]


class Comparable:
    def __eq__(self, other):
        return type(self) is type(other) and vars(self) == vars(other)


class Int(Comparable):
    pass


class Arrow(Comparable):
    def __init__(self, param: Type, result: Type):
        self.param, self.result = param, result


Type = Int | Arrow


@dataclass
class Num:
    value: int


@dataclass
class Var:
    name: Name


@dataclass
class Lam:
    param: Name
    annotation: Type
    body: Term


@dataclass
class App:
    function: Term
    argument: Term


Term = Num | Var | Lam | App


def type_of(term, context):
    match term:
        case Num():
            return Int()
        case Var(name) if name in context:
            return context[name]
        case Lam(param, annotation, body):
            return Arrow(annotation, type_of(body, context | {param: annotation}))
        case App(function, argument):
            arrow = type_of(function, context)
            if isinstance(arrow, Arrow) and arrow.param == type_of(argument, context):
                return arrow.result
    raise IllTyped("no rule applies")


def evaluate(term, environment):
    match term:
        case Num(value):
            return value
        case Var(name):
            return environment[name]
        case Lam(param, _, body):
            return lambda value: evaluate(body, environment | {param: value})
        case App(function, argument):
            return evaluate(function, environment)(evaluate(argument, environment))


language = Language(
    Term,
    lambda program: type_of(program, {"inc": Arrow(Int(), Int())}),
    lambda program: evaluate(program, {"inc": lambda number: number + 1}),
)
buggy = replace(language, evaluate=lambda program: evaluate(program, {"inc": lambda number: str(number + 1)}))

"""A small typed language to start from: numbers, booleans, addition, if and let.

    tcverify check language.py
        looks for a well-typed program that goes wrong, and finds none
    tcverify check language.py:broken
        finds one, since that variant forgets a premise
    tcverify run language.py '(let x (num 1) (add (var x) (var x)))'
        checks and runs one program

To add a feature, write its class, add it to Term, and give it a case in type_of and in evaluate.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal

from tcverify import IllTyped, Language, Stuck

# Syntax. The annotations are the grammar: they say what may stand in each field.
# Two names and two numbers are enough to expose most bugs, and keep the search quick.

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Bool:
    value: bool


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Add:
    left: Term
    right: Term


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Let:
    name: Name
    bound: Term
    body: Term


Term = Num | Bool | Var | Add | If | Let


# The checker returns a program's type, or raises IllTyped.


class Type(Enum):
    INT = "int"
    BOOL = "bool"

    def __str__(self) -> str:
        return self.value


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, {})

    def type_of(self, term: Term, context: dict[str, Type]) -> Type:
        match term:
            case Num():
                return Type.INT
            case Bool():
                return Type.BOOL
            case Var(name):
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case Add(left, right):
                expect(self.type_of(left, context), Type.INT)
                expect(self.type_of(right, context), Type.INT)
                return Type.INT
            case If(condition, then, otherwise):
                expect(self.type_of(condition, context), Type.BOOL)
                return self.join(self.type_of(then, context), self.type_of(otherwise, context))
            case Let(name, bound, body):
                return self.type_of(body, {**context, name: self.type_of(bound, context)})

    def join(self, then: Type, otherwise: Type) -> Type:
        """The type of an if whose branches have these types."""
        expect(otherwise, then)
        return then


def expect(found: Type, expected: Type) -> None:
    if found != expected:
        raise IllTyped(f"expected {expected}, found {found}")


# The evaluator returns a value, or raises Stuck where no rule applies. It must not trust the checker:
# Python would happily add True to 1, and the search only finds the failures that you let happen.

Value = int | bool


def evaluate(term: Term, environment: dict[str, Value]) -> Value:
    match term:
        case Num(value) | Bool(value):
            return value
        case Var(name):
            if name not in environment:
                raise Stuck(f"{name} is unbound")
            return environment[name]
        case Add(left, right):
            a, b = evaluate(left, environment), evaluate(right, environment)
            if isinstance(a, bool) or isinstance(b, bool):
                raise Stuck("addition of a boolean")
            return a + b
        case If(condition, then, otherwise):
            test = evaluate(condition, environment)
            if not isinstance(test, bool):
                raise Stuck("if on a number")
            return evaluate(then if test else otherwise, environment)
        case Let(name, bound, body):
            return evaluate(body, {**environment, name: evaluate(bound, environment)})


def run(program: Term) -> Value:
    return evaluate(program, {})


# `size` is the default bound: programs of up to this many nodes. --size and --depth replace it.
language = Language(grammar=Term, typecheck=Checker().check, evaluate=run, size=7)


# A variant is another Language in the same file. This one is broken on purpose.


class UncheckedIf(Checker):
    def join(self, then: Type, otherwise: Type) -> Type:
        return then


broken = replace(language, typecheck=UncheckedIf().check, about="if does not compare its branches")

"""Arithmetic with variables and `let`. Its checker and evaluator recurse on structure, so `prove` can take it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal, assert_never

from tcverify import IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Plus:
    left: Term
    right: Term


@dataclass(frozen=True)
class Less:
    left: Term
    right: Term


@dataclass(frozen=True)
class Bool:
    value: bool


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Let:
    name: Name
    bound: Term
    body: Term


Term = Num | Plus | Less | Bool | If | Var | Let


class Type(Enum):
    BOOL = "Bool"
    INT = "Int"

    def __str__(self) -> str:
        return self.value


Context = dict[str, Type]


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, {})

    def type_of(self, term: Term, context: Context) -> Type:
        match term:
            case Num():  # T-Num
                return Type.INT
            case Plus(left, right):  # T-Plus
                expect(self.type_of(left, context), Type.INT)
                expect(self.type_of(right, context), Type.INT)
                return Type.INT
            case Less(left, right):  # T-Less
                expect(self.type_of(left, context), Type.INT)
                expect(self.type_of(right, context), Type.INT)
                return Type.BOOL
            case Bool():  # T-Bool
                return Type.BOOL
            case If(condition, then, otherwise):  # T-If
                expect(self.type_of(condition, context), Type.BOOL)
                result = self.type_of(then, context)
                expect(self.type_of(otherwise, context), result)
                return result
            case Var(name):  # T-Var
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case Let(name, bound, body):  # T-Let
                return self.type_of(body, self.extend(context, name, self.type_of(bound, context)))

    def extend(self, context: Context, name: str, type_: Type) -> Context:
        """A new binding hides an older one of the same name."""
        return {**context, name: type_}


def expect(found: Type, expected: Type) -> None:
    if found != expected:
        raise IllTyped(f"expected {expected}, found {found}")


class NoShadowing(Checker):
    def extend(self, context: Context, name: str, type_: Type) -> Context:
        """An older binding of the same name stays in force."""
        return {name: type_, **context}


Value = bool | int


def run(program: Term) -> Value:
    return evaluate(program, {})


def evaluate(term: Term, environment: dict[str, Value]) -> Value:
    match term:
        case Num(value) | Bool(value):
            return value
        case Plus(left, right):
            return number(evaluate(left, environment), "plus") + number(evaluate(right, environment), "plus")
        case Less(left, right):
            return number(evaluate(left, environment), "less") < number(evaluate(right, environment), "less")
        case If(condition, then, otherwise):
            test = evaluate(condition, environment)
            if not isinstance(test, bool):
                raise Stuck("if on a number")
            return evaluate(then if test else otherwise, environment)
        case Var(name):
            if name not in environment:
                raise Stuck(f"{name} is unbound")
            return environment[name]
        case Let(name, bound, body):
            return evaluate(body, {**environment, name: evaluate(bound, environment)})


def number(value: Value, operation: str) -> int:
    if isinstance(value, bool):
        raise Stuck(f"{operation} of a boolean")
    return value


def show(term: Term) -> str:
    match term:
        case Num(value) | Bool(value):
            return str(value).lower()
        case Plus(left, right):
            return f"{show_operand(left)} + {show_operand(right)}"
        case Less(left, right):
            return f"{show_operand(left)} < {show_operand(right)}"
        case If(condition, then, otherwise):
            return f"if {show(condition)} then {show(then)} else {show(otherwise)}"
        case Var(name):
            return name
        case Let(name, bound, body):
            return f"let {name} = {show(bound)} in {show(body)}"
    assert_never(term)


def show_operand(term: Term) -> str:
    return show(term) if isinstance(term, Num | Bool | Var) else f"({show(term)})"


NOTATION = """
    ?start: term
    ?term: "if" term "then" term "else" term -> if
         | "let" NAME "=" term "in" term -> let
         | sum "<" sum -> less
         | sum
    ?sum: sum "+" atom -> plus
        | atom
    ?atom: NUMBER -> num
         | "true" -> true
         | "false" -> false
         | NAME -> var
         | "(" term ")"
"""
parse = lark_parser(
    NOTATION, Term, num=lambda digits: Num(int(digits)), true=lambda: Bool(True), false=lambda: Bool(False)
)

language = Language(
    grammar=Term,
    typecheck=Checker().check,
    evaluate=run,
    depth=4,
    show=show,
    parse=parse,
    about="integers, booleans, variables and let",
)

no_shadowing = replace(language, typecheck=NoShadowing().check, about="the checker keeps the outer of two bindings")

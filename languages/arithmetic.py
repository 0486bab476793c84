"""Typed arithmetic expressions, from chapter 8 of Pierce's *Types and Programming Languages*."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import assert_never

from tcverify import IllTyped, Language, Stuck, lark_parser


@dataclass(frozen=True)
class True_: ...


@dataclass(frozen=True)
class False_: ...


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Succ:
    arg: Term


@dataclass(frozen=True)
class Pred:
    arg: Term


@dataclass(frozen=True)
class IsZero:
    arg: Term


Term = True_ | False_ | If | Zero | Succ | Pred | IsZero


class Type(Enum):
    BOOL = "Bool"
    NAT = "Nat"

    def __str__(self) -> str:
        return self.value


class Checker:
    def type_of(self, term: Term) -> Type:
        match term:
            case True_() | False_():  # T-True, T-False
                return Type.BOOL
            case If(condition, then, otherwise):  # T-If
                self.expect(condition, Type.BOOL)
                return self.type_of_branches(then, otherwise)
            case Zero():  # T-Zero
                return Type.NAT
            case Succ(arg) | Pred(arg):  # T-Succ, T-Pred
                self.expect(arg, Type.NAT)
                return Type.NAT
            case IsZero(arg):  # T-IsZero
                self.expect(arg, Type.NAT)
                return Type.BOOL

    def type_of_branches(self, then: Term, otherwise: Term) -> Type:
        result = self.type_of(then)
        self.expect(otherwise, result)
        return result

    def expect(self, term: Term, expected: Type) -> None:
        found = self.type_of(term)
        if found != expected:
            raise IllTyped(f"expected {expected}, found {found}")


class UncheckedIf(Checker):
    def type_of_branches(self, then: Term, otherwise: Term) -> Type:
        """Both branches must have a type, but the two are never compared."""
        self.type_of(then)
        return self.type_of(otherwise)


def evaluate(term: Term) -> bool | int:
    match term:
        case True_():
            return True
        case False_():
            return False
        case If(condition, then, otherwise):
            test = evaluate(condition)
            if not isinstance(test, bool):
                raise Stuck("if on a number")
            return evaluate(then) if test else evaluate(otherwise)
        case Zero():
            return 0
        case Succ(arg):
            return number(evaluate(arg), "succ") + 1
        case Pred(arg):
            return max(number(evaluate(arg), "pred") - 1, 0)
        case IsZero(arg):
            return number(evaluate(arg), "iszero") == 0


def number(value: bool | int, operation: str) -> int:
    if isinstance(value, bool):
        raise Stuck(f"{operation} of a boolean")
    return value


def show(term: Term) -> str:
    match term:
        case True_():
            return "true"
        case False_():
            return "false"
        case If(condition, then, otherwise):
            return f"if {show(condition)} then {show(then)} else {show(otherwise)}"
        case Zero():
            return "0"
        case Succ(arg):
            return f"succ {show_operand(arg)}"
        case Pred(arg):
            return f"pred {show_operand(arg)}"
        case IsZero(arg):
            return f"iszero {show_operand(arg)}"
    assert_never(term)


def show_operand(term: Term) -> str:
    return show(term) if isinstance(term, True_ | False_ | Zero) else f"({show(term)})"


NOTATION = """
    ?start: term
    ?term: "if" term "then" term "else" term -> if
         | "succ" atom -> succ
         | "pred" atom -> pred
         | "iszero" atom -> iszero
         | atom
    ?atom: "true" -> true
         | "false" -> false
         | "0" -> zero
         | "(" term ")"
"""
parse = lark_parser(NOTATION, Term)

language = Language(
    grammar=Term,
    typecheck=Checker().type_of,
    evaluate=evaluate,
    depth=6,
    show=show,
    parse=parse,
    about="Pierce's typed arithmetic: booleans, numbers and if",
)

unchecked_if = replace(language, typecheck=UncheckedIf().type_of, about="if does not compare its branches")

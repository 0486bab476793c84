"""Numbers and booleans. Every failure ends at the same `raise`."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify import IllTyped, Language, Stuck


@dataclass
class One: ...


@dataclass
class Yes: ...


@dataclass
class Neg:
    operand: Term


@dataclass
class Not:
    operand: Term


@dataclass
class Odd:
    operand: Term


@dataclass
class Add:
    left: Term
    right: Term


@dataclass
class If:
    test: Term
    then: Term
    otherwise: Term


Term = One | Yes | Neg | Not | Odd | Add | If


def expect(found, wanted):
    if found != wanted:
        raise IllTyped(f"expected {wanted}, found {found}")


def type_of(term):
    match term:
        case One():
            return "int"
        case Yes():
            return "bool"
        case Neg(negated):
            expect(type_of(negated), "int")
            return "int"
        case Not(denied):
            expect(type_of(denied), "bool")
            return "bool"
        case Odd(number):
            expect(type_of(number), "int")
            return "bool"
        case Add(left, right):
            expect(type_of(left), "int")
            expect(type_of(right), "int")
            return "int"
        case If(test, then, otherwise):
            expect(type_of(test), "bool")
            expect(type_of(otherwise), type_of(then))
            return type_of(then)


def only(cls, term):
    value = run(term)
    if type(value) is not cls:
        raise Stuck(f"{value} is no {cls.__name__}")
    return value


def run(term):
    match term:
        case One():
            return 1
        case Yes():
            return True
        case Neg(operand):
            return -only(int, operand)
        case Not(operand):
            return not only(bool, operand)
        case Odd(operand):
            return only(int, operand) % 2 == 1
        case Add(left, right):
            return only(int, left) + only(int, right)
        case If(test, then, otherwise):
            return run(then if only(bool, test) else otherwise)


language = Language(grammar=Term, typecheck=type_of, evaluate=run)

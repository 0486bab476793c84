"""Only the first `return` decides a function's type. The types are gathered in a list that all calls share."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from tcverify import IllTyped, Language


class Number(NamedTuple):
    value: int


class Pair(NamedTuple):
    left: Expr
    right: Expr


Expr = Number | Pair


class Return(NamedTuple):
    value: Expr


class If(NamedTuple):
    test: bool
    body: Statement
    orelse: Statement


Statement = Return | If


def type_of(expr):
    return "int" if type(expr) is Number else "pair"


def gather(statement, returns):
    if type(statement) is Return:
        returns.append(type_of(statement.value))
    else:
        _, body, orelse = statement
        gather(body, returns)
        gather(orelse, returns)


def first_type(body):
    returns = []
    gather(body, returns)
    return returns[0]


def common_type(body):
    returns = []
    gather(body, returns)
    if any(each != returns[0] for each in returns[1:]):
        raise IllTyped("the returns differ")
    return returns[0]


def value_of(expr):
    return expr.value if type(expr) is Number else (value_of(expr.left), value_of(expr.right))


def execute(statement):
    while type(statement) is If:
        statement = statement.body if statement.test else statement.orelse
    return value_of(statement.value)


def has_type(value, type_):
    return isinstance(value, int) == (type_ == "int")


language = Language(Statement, common_type, execute, has_type=has_type, size=7)
buggy = replace(language, typecheck=first_type)

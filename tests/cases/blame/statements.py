"""Statements and expressions that check and run themselves, in a loop over a block."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Name = Literal["x", "y"]


def number(value):
    if type(value) is not int:
        raise Stuck("not a number")
    return value


def truth(value):
    if type(value) is not bool:
        raise Stuck("not a boolean")
    return value


@dataclass
class Constant:
    value: Literal[1, True]

    def check(self, types):
        return type(self.value)

    def run(self, store):
        return self.value


@dataclass
class Read:
    name: Name

    def check(self, types):
        if self.name not in types:
            raise IllTyped("undeclared")
        return types[self.name]

    def run(self, store):
        return store[self.name]


@dataclass
class Minus:
    operand: Expr

    def check(self, types):
        if self.operand.check(types) is not int:
            raise IllTyped("minus of a boolean")
        return int

    def run(self, store):
        return -number(self.operand.run(store))


@dataclass
class Less:
    left: Expr
    right: Expr

    def check(self, types):
        left, right = self.left.check(types), self.right.check(types)
        if left is not int or right is not int:
            raise IllTyped("only numbers are ordered")
        return bool

    def run(self, store):
        return number(self.left.run(store)) < number(self.right.run(store))


Expr = Constant | Read | Minus | Less


@dataclass
class Declare:
    name: Name
    value: Expr


@dataclass
class Assign:
    name: Name
    value: Expr


@dataclass
class When:
    test: Expr
    body: list[Statement]


Statement = Declare | Assign | When


@dataclass
class Program:
    body: list[Statement]


def check_block(block, types):
    for statement in block:
        if isinstance(statement, Declare):
            if statement.name in types:
                raise IllTyped("declared twice")
            types[statement.name] = statement.value.check(types)
        elif isinstance(statement, Assign):
            found = statement.value.check(types)
            if types.get(statement.name) is not found:
                raise IllTyped("assignment of another type")
        elif isinstance(statement, When):
            if statement.test.check(types) is not bool:
                raise IllTyped("the test must be a boolean")
            check_block(statement.body, dict(types))


def run_block(block, store):
    for statement in block:
        if isinstance(statement, When):
            if truth(statement.test.run(store)):
                run_block(statement.body, store)
        else:
            store[statement.name] = statement.value.run(store)


def check(program):
    check_block(program.body, {})
    return "ok"


language = Language(grammar=Program, typecheck=check, evaluate=lambda program: run_block(program.body, {}))

"""Statements and expressions with methods, variables as cells, a `ChainMap`, loops, and `break` as an exception."""

from __future__ import annotations

import operator
from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

OPERATORS = {"+": (int, int, operator.add), "<": (int, bool, operator.lt), "&": (bool, bool, operator.and_)}


class Leave(Exception):
    pass


class Cell:
    def __init__(self, value):
        self.value = value


def expect(expression, type_, scope):
    if expression.type(scope) is not type_:
        raise IllTyped(f"expected {type_.__name__}")


class Expr:
    pass


@dataclass
class Const(Expr):
    constant: int | bool

    def type(self, scope):
        return type(self.constant)

    def value(self, frame):
        return self.constant


@dataclass
class Read(Expr):
    name: str

    def type(self, scope):
        if self.name not in scope:
            raise IllTyped(self.name)
        return scope[self.name]

    def value(self, frame):
        return frame[self.name].value


@dataclass
class Binary(Expr):
    op: Literal["+", "<", "&"]
    left: Expr
    right: Expr

    def type(self, scope):
        operand, result, _ = OPERATORS[self.op]
        expect(self.left, operand, scope)
        expect(self.right, operand, scope)
        return result

    def value(self, frame):
        operand, _, function = OPERATORS[self.op]
        values = self.left.value(frame), self.right.value(frame)
        if any(type(each) is not operand for each in values):
            raise Stuck(f"{self.op} of {values}")
        return function(*values)


class Stmt:
    pass


@dataclass
class Declare(Stmt):
    name: str
    initial: Expr
    body: list[Stmt]

    def check(self, scope, in_loop):
        inner = scope.new_child({self.name: self.initial.type(scope)})
        for statement in self.body:
            statement.check(inner, in_loop)

    def run(self, frame):
        inner = frame.new_child({self.name: Cell(self.initial.value(frame))})
        for statement in self.body:
            statement.run(inner)


@dataclass
class Write(Stmt):
    name: str
    new: Expr

    def check(self, scope, in_loop):
        expect(self.new, Read(self.name).type(scope), scope)

    def run(self, frame):
        frame[self.name].value = self.new.value(frame)


@dataclass
class If(Stmt):
    test: Expr
    then: Stmt
    otherwise: Stmt | None

    def check(self, scope, in_loop):
        expect(self.test, bool, scope)
        self.then.check(scope, in_loop)
        if self.otherwise is not None:
            self.otherwise.check(scope, in_loop)

    def run(self, frame):
        if self.test.value(frame):
            self.then.run(frame)
        elif self.otherwise:
            self.otherwise.run(frame)


@dataclass
class While(Stmt):
    test: Expr
    body: Stmt

    def check(self, scope, in_loop):
        expect(self.test, bool, scope)
        self.body.check(scope, True)

    def run(self, frame):
        try:
            while self.test.value(frame):
                self.body.run(frame)
        except Leave:
            pass


@dataclass
class Break(Stmt):
    def check(self, scope, in_loop):
        if not in_loop:
            raise IllTyped("break outside a loop")

    def run(self, frame):
        raise Leave


language = Language(Stmt, lambda s: s.check(ChainMap(), False), lambda s: s.run(ChainMap()))
buggy = replace(language, typecheck=lambda s: s.check(ChainMap(), True))

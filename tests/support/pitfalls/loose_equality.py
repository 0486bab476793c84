"""A hand-written `__eq__` on function types ignores arity. Plain annotated classes, with methods on the nodes."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck


class IntType:
    def __eq__(self, other):
        return isinstance(other, IntType)


class FunctionType:
    def __init__(self, arity, result):
        self.arity = arity
        self.result = result

    def __eq__(self, other):
        return isinstance(other, FunctionType) and self.arity == other.arity and self.result == other.result


class LooseFunctionType(FunctionType):
    def __eq__(self, other):
        return isinstance(other, FunctionType) and self.result == other.result


class Zero:
    def check(self, function_type):
        return IntType()

    def run(self):
        return 0


class Lambda:
    def __init__(self, arity: Literal[0, 1], body: Expr):
        self.arity = arity
        self.body = body

    def check(self, function_type):
        return function_type(self.arity, self.body.check(function_type))

    def run(self):
        return self


class If:
    def __init__(self, test: bool, then: Expr, otherwise: Expr):
        self.test = test
        self.then = then
        self.otherwise = otherwise

    def check(self, function_type):
        result = self.then.check(function_type)
        if result != self.otherwise.check(function_type):
            raise IllTyped("the branches differ")
        return result

    def run(self):
        return (self.then if self.test else self.otherwise).run()


class Call:
    def __init__(self, function: Expr, args: list[Zero]):
        self.function = function
        self.args = args

    def check(self, function_type):
        found = self.function.check(function_type)
        if not isinstance(found, FunctionType) or found.arity != len(self.args):
            raise IllTyped("not a function of so many arguments")
        return found.result

    def run(self):
        function = self.function.run()
        if function.arity != len(self.args):
            raise Stuck("wrong number of arguments")
        return function.body.run()


Expr = Zero | Lambda | If | Call

language = Language(Expr, lambda program: program.check(FunctionType), lambda program: program.run(), size=6, width=1)
buggy = replace(language, typecheck=lambda program: program.check(LooseFunctionType))

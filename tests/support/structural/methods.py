"""Methods on the nodes, strings for types, and two sorts of term under a program that is not recursive."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class One:
    def check(self, scope):
        return "number"

    def run(self, store):
        return 1


@dataclass(frozen=True)
class Nil:
    def check(self, scope):
        return "nil"

    def run(self, store):
        return None


@dataclass(frozen=True)
class Input:
    def check(self, scope):
        return scope["input"]

    def run(self, store):
        return store["input"]


@dataclass(frozen=True)
class Times:
    left: Expr
    right: Expr

    def check(self, scope):
        if (self.left.check(scope), self.right.check(scope)) != ("number", "number"):
            raise IllTyped
        return "number"

    def run(self, store):
        return self.left.run(store) * self.right.run(store)


@dataclass(frozen=True)
class Pick:
    test: Test
    yes: Expr
    no: Expr

    def check(self, scope):
        self.test.check(scope)
        if self.yes.check(scope) != self.no.check(scope):
            raise IllTyped
        return self.yes.check(scope)

    def run(self, store):
        return (self.yes if self.test.run(store) else self.no).run(store)


@dataclass(frozen=True)
class Positive:
    operand: Expr

    def check(self, scope):
        if self.operand.check(scope) != "number":
            raise IllTyped

    def run(self, store):
        return self.operand.run(store) > 0


@dataclass(frozen=True)
class Not:
    operand: Test

    def check(self, scope):
        self.operand.check(scope)

    def run(self, store):
        value = self.operand.run(store)
        if not isinstance(value, bool):
            raise Stuck
        return not value


Expr = One | Nil | Input | Times | Pick
Test = Positive | Not


@dataclass(frozen=True)
class Program:
    argument: Expr
    body: Expr


def check(program):
    return program.body.check({"input": program.argument.check({"input": "nil"})})


def run(program):
    return program.body.run({"input": program.argument.run({"input": None})})


language = Language(Program, check, run, depth=4)
forgets_the_argument = Language(Program, lambda program: program.body.check({"input": "number"}), run, depth=4)

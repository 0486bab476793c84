"""Inference by constraints, which a generator yields while a solver takes them. Scopes are kept by `with`."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Lit:
    value: Literal[0, True]


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Add:
    left: Term
    right: Term


@dataclass(frozen=True)
class Let:
    name: Name
    bound: Term
    body: Term


Term = Lit | Var | Add | Let


def fresh_names():
    n = 0
    while True:
        yield f"t{n}"
        n += 1


class Inference:
    def __init__(self):
        self.supply = fresh_names()

    def constraints(self, term, scope):
        match term:
            case Lit(value):
                return type(value).__name__
            case Var(name):
                if name not in scope:
                    raise IllTyped(f"{name} is unbound")
                return scope[name]
            case Add(left, right):
                for side in self.operands(left, right):
                    yield (yield from self.constraints(side, scope)), "int"
                return "int"
            case Let(name, bound, body):
                variable = next(self.supply)
                yield variable, (yield from self.constraints(bound, scope))
                return (yield from self.constraints(body, {**scope, name: variable}))

    def operands(self, left, right):
        yield left
        yield right

    def check(self, term):
        solution = {}
        for a, b in self.constraints(term, {}):
            a, b = solution.get(a, a), solution.get(b, b)
            if a.startswith("t"):
                solution[a] = b
            elif a != b:
                raise IllTyped(f"{a} is not {b}")


class OneOperand(Inference):
    def operands(self, left, right):
        yield left


class Machine:
    def __init__(self):
        self.frames = []

    @contextmanager
    def binding(self, name, value):
        self.frames.append((name, value))
        try:
            yield
        finally:
            self.frames.pop()

    def run(self, term):
        match term:
            case Lit(value):
                return value
            case Var(name):
                return next(value for bound, value in reversed(self.frames) if bound == name)
            case Add(left, right):
                a, b = self.run(left), self.run(right)
                if type(a) is not int or type(b) is not int:
                    raise Stuck("not a number")
                return a + b
            case Let(name, bound, body):
                with self.binding(name, self.run(bound)):
                    return self.run(body)


class WrongFrame(Machine):
    @contextmanager
    def binding(self, name, value):
        self.frames.append((name, value))
        yield
        self.frames.pop(0)


language = Language(Term, lambda term: Inference().check(term), lambda term: Machine().run(term))
one_operand = replace(language, typecheck=lambda term: OneOperand().check(term))
wrong_frame = replace(language, evaluate=lambda term: WrongFrame().run(term))

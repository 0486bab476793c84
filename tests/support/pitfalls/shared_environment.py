"""A call binds its parameter in the closure's own environment, which an inner binder of the same name spoils."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck


@dataclass
class Expr:
    #: The checker writes each node's type here.
    type: object = field(default=None, init=False)


@dataclass
class Constant(Expr):
    value: Literal[0, "a"]


@dataclass
class Var(Expr):
    name: str


@dataclass
class Add(Expr):
    left: Term
    right: Term


@dataclass
class Apply(Expr):
    """`(lambda param: body)(argument)`"""

    param: str
    body: Term
    argument: Term


Term = Constant | Var | Add | Apply


def check(term, env):
    match term:
        case Constant(value=value):
            term.type = "int" if value == 0 else "str"
        case Var(name=name):
            term.type = env[name]
        case Add():
            if check(term.left, env) != "int" or check(term.right, env) != "int":
                raise IllTyped("only numbers can be added")
            term.type = "int"
        case Apply():
            inner = env.copy()
            inner[term.param] = check(term.argument, env)
            term.type = check(term.body, inner)
    return term.type


class Interpreter:
    def run(self, term, env=None):
        env = {} if env is None else env
        if isinstance(term, Constant):
            return term.value
        if isinstance(term, Var):
            return env[term.name]
        if isinstance(term, Apply):
            return self.run(term.body, self.bind(env, term.param, self.run(term.argument, env)))
        left, right = self.run(term.left, env), self.run(term.right, env)
        if isinstance(left, str) or isinstance(right, str):
            raise Stuck("a string is added")
        return left + right

    def bind(self, env, name, value):
        return env | {name: value}


class InPlace(Interpreter):
    def bind(self, env, name, value):
        env[name] = value
        return env


language = Language(
    Term, lambda term: check(term, {}), Interpreter().run, rejects=(IllTyped, KeyError), size=7, domains={str: ["x"]}
)
buggy = replace(language, evaluate=InPlace().run)

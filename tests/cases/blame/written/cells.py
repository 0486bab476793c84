"""References, in nodes that check and run themselves."""

from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import Language, IllTyped, Stuck

Name = Literal["u", "v"]
NUM, FLAG, UNIT = "num", "flag", "unit"


@dataclass(frozen=True)
class RefT:
    to: object


class Cell:
    def __init__(self, held):
        self.held = held


def agree(found, wanted):
    if found != wanted:
        raise IllTyped(f"{found} vs {wanted}")


def contents(t):
    if not isinstance(t, RefT):
        raise IllTyped("not a ref")
    return t.to


def cast(v, cls):
    if type(v) is not cls:
        raise Stuck("wrong kind")
    return v


class Node:
    pass


@dataclass
class Number(Node):
    n: Literal[5]

    def check(self, ctx):
        return NUM

    def run(self, env):
        return self.n


@dataclass
class IsOdd(Node):
    arg: Node

    def check(self, ctx):
        agree(self.arg.check(ctx), NUM)
        return FLAG

    def run(self, env):
        return cast(self.arg.run(env), int) % 2 == 1


@dataclass
class Use(Node):
    name: Name

    def check(self, ctx):
        for name, t in ctx:
            if name == self.name:
                return t
        raise IllTyped("unbound")

    def run(self, env):
        return env[self.name]


@dataclass
class Bind(Node):
    name: Name
    value: Node
    body: Node

    def check(self, ctx):
        t = self.value.check(ctx)
        return self.body.check([(self.name, t)] + ctx)

    def run(self, env):
        return self.body.run({**env, self.name: self.value.run(env)})


@dataclass
class New(Node):
    init: Node

    def check(self, ctx):
        return RefT(self.init.check(ctx))

    def run(self, env):
        return Cell(self.init.run(env))


@dataclass
class Get(Node):
    ref: Node

    def check(self, ctx):
        return contents(self.ref.check(ctx))

    def run(self, env):
        return cast(self.ref.run(env), Cell).held


@dataclass
class Put(Node):
    ref: Node
    value: Node

    def check(self, ctx):
        t = self.ref.check(ctx)
        agree(self.value.check(ctx), contents(t))
        return t

    def run(self, env):
        cell = cast(self.ref.run(env), Cell)
        cell.held = self.value.run(env)
        return cell


@dataclass
class Choose(Node):
    test: Node
    yes: Node
    no: Node

    def check(self, ctx):
        agree(self.test.check(ctx), FLAG)
        a, b = self.yes.check(ctx), self.no.check(ctx)
        agree(a, b)
        return b

    def run(self, env):
        return (self.yes if cast(self.test.run(env), bool) else self.no).run(env)


language = Language(grammar=Node, typecheck=lambda n: n.check([]), evaluate=lambda n: n.run({}))

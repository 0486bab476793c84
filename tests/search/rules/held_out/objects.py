"""Abstract base classes with methods, an immutable `Env`, wrapped values, mutable records, and a `return` statement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Field = Literal["p", "q"]


class Env:
    def __init__(self, bindings=None, parent=None):
        self._bindings = dict(bindings or {})
        self._parent = parent

    def extend(self, name, what):
        return Env({name: what}, self)

    def __contains__(self, name):
        return name in self._bindings or (self._parent is not None and name in self._parent)

    def __getitem__(self, name):
        if name in self._bindings:
            return self._bindings[name]
        return self._parent[name]


@dataclass(frozen=True)
class Named:
    name: Literal["num", "str"]


@dataclass(frozen=True)
class Struct:
    p: Type
    q: Type


@dataclass(frozen=True)
class Proc:
    takes: Type
    gives: Type


Type = Named | Struct | Proc
NUM, STR = Named("num"), Named("str")


@dataclass
class NumV:
    n: int


@dataclass
class StrV:
    s: str


class Returned(Exception):
    def __init__(self, value):
        self.value = value


def agree(one, other):
    if not one == other:
        raise IllTyped("mismatch: " + str(one) + " and " + str(other))


class Expr(ABC):
    @abstractmethod
    def infer(self, env, returns): ...

    @abstractmethod
    def eval(self, env): ...


class Stmt(ABC):
    @abstractmethod
    def check(self, env, returns): ...

    @abstractmethod
    def run(self, env): ...


@dataclass
class Text(Expr):
    def infer(self, env, returns):
        return STR

    def eval(self, env):
        return StrV("ab")


@dataclass
class Size(Expr):
    of: Expr

    def infer(self, env, returns):
        agree(self.of.infer(env, returns), STR)
        return NUM

    def eval(self, env):
        return NumV(len(self.of.eval(env).s))


@dataclass
class Ref(Expr):
    name: str

    def infer(self, env, returns):
        if self.name not in env:
            raise IllTyped(f"{self.name}?")
        return env[self.name]

    def eval(self, env):
        return env[self.name]


@dataclass
class Make(Expr):
    p: Expr
    q: Expr

    def infer(self, env, returns):
        return Struct(self.p.infer(env, returns), self.q.infer(env, returns))

    def eval(self, env):
        return {"p": self.p.eval(env), "q": self.q.eval(env)}


@dataclass
class Dot(Expr):
    of: Expr
    field: Field

    def infer(self, env, returns):
        struct = self.of.infer(env, returns)
        if not isinstance(struct, Struct):
            raise IllTyped("not a struct")
        return getattr(struct, self.field)

    def eval(self, env):
        return self.of.eval(env)[self.field]


@dataclass
class Procedure(Expr):
    name: str
    takes: Type
    body: list[Stmt]
    result: Expr

    def infer(self, env, returns):
        inner = env.extend(self.name, self.takes)
        gives = self.result.infer(inner, None)
        for statement in self.body:
            statement.check(inner, gives)
        return Proc(self.takes, gives)

    def eval(self, env):
        def call(argument):
            inner = env.extend(self.name, argument)
            try:
                for statement in self.body:
                    statement.run(inner)
            except Returned as returned:
                return returned.value
            return self.result.eval(inner)

        return call


@dataclass
class Invoke(Expr):
    procedure: Expr
    argument: Expr

    def infer(self, env, returns):
        procedure = self.procedure.infer(env, returns)
        if not isinstance(procedure, Proc):
            raise IllTyped("not a procedure")
        agree(self.argument.infer(env, returns), procedure.takes)
        return procedure.gives

    def eval(self, env):
        procedure = self.procedure.eval(env)
        if not callable(procedure):
            raise Stuck("not a procedure")
        return procedure(self.argument.eval(env))


@dataclass
class Put(Stmt):
    of: Expr
    field: Field
    value: Expr

    def check(self, env, returns):
        agree(Dot(self.of, self.field).infer(env, returns), self.value.infer(env, returns))

    def run(self, env):
        self.of.eval(env)[self.field] = self.value.eval(env)


@dataclass
class Return(Stmt):
    value: Expr

    def check(self, env, returns):
        agree(self.value.infer(env, returns), returns)

    def run(self, env):
        raise Returned(self.value.eval(env))


language = Language(Expr, lambda e: e.infer(Env(), None), lambda e: e.eval(Env()))
buggy = replace(language, typecheck=lambda e: e.infer(Env({"x": NUM}), None))

"""A while language whose statements assign to a dict of variables in place, and whose blocks restore it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

from tcverify import IllTyped, Language, Stuck


class Type(Enum):
    INT = auto()
    BOOL = auto()


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Add:
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Less:
    left: Expr
    right: Expr


Expr = Num | Var | Add | Less


@dataclass(frozen=True)
class Assign:
    name: str
    value: Expr


@dataclass(frozen=True)
class Local:
    name: str
    value: Expr
    body: tuple[Stmt, ...]


@dataclass(frozen=True)
class While:
    test: Expr
    body: tuple[Stmt, ...]


Stmt = Assign | Local | While


@dataclass(frozen=True)
class Program:
    body: tuple[Stmt, ...]


def type_of(e, types):
    match e:
        case Num():
            return Type.INT
        case Var(name) if name in types:
            return types[name]
        case Add(left, right) | Less(left, right) if type_of(left, types) == type_of(right, types) == Type.INT:
            return Type.INT if isinstance(e, Add) else Type.BOOL
    raise IllTyped(f"ill-typed expression {e}")


def check(block, types):
    for s in block:
        check_statement(s, types)


def check_statement(s, types):
    match s:
        case Assign(name, value):
            if types.get(name) != type_of(value, types):
                raise IllTyped(f"cannot assign to {name}")
        case Local(name, value, body):
            check(body, {**types, name: type_of(value, types)})
        case While(test, body):
            if type_of(test, types) is not Type.BOOL:
                raise IllTyped("the test is not a boolean")
            check(body, types)


def value_of(e, store):
    match e:
        case Num(value):
            return value
        case Var(name):
            return store[name]
    left, right = value_of(e.left, store), value_of(e.right, store)
    if isinstance(left, bool) or isinstance(right, bool):
        raise Stuck("arithmetic on a boolean")
    return left + right if isinstance(e, Add) else left < right


class Machine:
    def block(self, block, store):
        for s in block:
            self.execute(s, store)

    def execute(self, s, store):
        match s:
            case Assign(name, value):
                store[name] = value_of(value, store)
            case Local(name, value, body):
                self.local(name, value_of(value, store), body, store)
            case While(test, body):
                while value_of(test, store):
                    self.block(body, store)

    def local(self, name, value, body, store):
        had, old = name in store, store.get(name)
        store[name] = value
        self.block(body, store)
        if had:
            store[name] = old
        else:
            del store[name]


class Forgetful(Machine):
    def local(self, name, value, body, store):
        store[name] = value
        self.block(body, store)


language = Language(Program, lambda p: check(p.body, {}), lambda p: Machine().block(p.body, {}))
buggy = replace(language, evaluate=lambda p: Forgetful().block(p.body, {}))

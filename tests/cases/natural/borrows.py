"""Moves and borrows in the manner of Rust, over statements, with lexical lifetimes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Name = Literal["a", "b", "c"]


@dataclass
class Box:
    pass


@dataclass
class Use:
    name: Name


@dataclass
class Borrow:
    name: Name


Expr = Box | Use | Borrow


@dataclass
class Let:
    name: Name
    value: Expr


@dataclass
class Assign:
    name: Name
    value: Expr


@dataclass
class Read:
    name: Name


@dataclass
class Drop:
    value: Expr


@dataclass
class Scope:
    body: list[Stmt]


@dataclass
class If:
    flag: bool
    then: list[Stmt]
    otherwise: list[Stmt]


@dataclass
class Twice:
    body: list[Stmt]


Stmt = Let | Assign | Read | Drop | Scope | If | Twice


@dataclass
class Program:
    body: list[Stmt]


@dataclass(frozen=True)
class Slot:
    depth: int
    is_reference: bool
    moved: bool = False
    loans: frozenset = frozenset()


class Checker:
    def check(self, program: Program) -> None:
        self.block(program.body, {}, 0)

    def block(self, body, state, depth):
        for statement in body:
            state = self.statement(statement, state, depth + 1)
        return {name: slot for name, slot in state.items() if slot.depth <= depth}

    def live(self, name, state):
        if name not in state or state[name].moved:
            raise IllTyped(f"{name} is not available")
        return state[name]

    def unborrowed(self, name, state):
        if any(name in slot.loans for slot in state.values()):
            raise IllTyped(f"{name} is borrowed")

    def expr(self, expr, state):
        """What it borrows, if it is a reference, and the state after it."""
        if isinstance(expr, Box):
            return None, state
        slot = self.live(expr.name, state)
        if isinstance(expr, Borrow):
            return self.reborrow(expr.name, slot), state
        if slot.is_reference:
            return slot.loans, state
        self.unborrowed(expr.name, state)
        return None, {**state, expr.name: replace(slot, moved=True)}

    def reborrow(self, name, slot):
        return slot.loans if slot.is_reference else frozenset({name})

    def statement(self, node, state, depth):
        match node:
            case Let(name, value):
                if name in state:
                    raise IllTyped("already declared")
                loans, state = self.expr(value, state)
                return {**state, name: Slot(depth, loans is not None, False, loans or frozenset())}
            case Assign(name, value):
                loans, state = self.expr(value, state)
                if name not in state or state[name].is_reference != (loans is not None):
                    raise IllTyped("wrong type")
                self.unborrowed(name, state)
                self.outlives(loans or (), state[name], state)
                return {**state, name: replace(state[name], moved=False, loans=loans or frozenset())}
            case Read(name):
                self.live(name, state)
                return state
            case Drop(value):
                return self.expr(value, state)[1]
            case Scope(body):
                return self.block(body, state, depth)
            case If(_, then, otherwise):
                return self.merge(self.block(then, state, depth), self.block(otherwise, state, depth))
            case Twice(body):
                return self.loop(body, state, depth)

    def outlives(self, loans, slot, state):
        if any(state[owner].depth > slot.depth for owner in loans):
            raise IllTyped("does not live long enough")

    def merge(self, left, right):
        return {name: self.merge_slots(slot, right[name]) for name, slot in left.items()}

    def merge_slots(self, left, right):
        return replace(left, moved=left.moved or right.moved, loans=left.loans | right.loans)

    def loop(self, body, state, depth):
        while (after := self.merge(state, self.block(body, state, depth))) != state:
            state = after
        return state


class Heap:
    def __init__(self):
        self.freed = False


def value_of(expr, env):
    if isinstance(expr, Box):
        return "own", Heap()
    kind, heap = env[expr.name]
    if isinstance(expr, Borrow) or kind == "ref":
        return "ref", heap
    if kind == "moved":
        raise Stuck("moved twice")
    env[expr.name] = "moved", heap
    return kind, heap


def release(value):
    if value[0] == "own":
        value[1].freed = True


def execute(body, env):
    before = set(env)
    for node in body:
        match node:
            case Let(name, value):
                env[name] = value_of(value, env)
            case Assign(name, value):
                new = value_of(value, env)
                release(env[name])
                env[name] = new
            case Read(name):
                if env[name][1].freed:
                    raise Stuck("use after free")
            case Drop(value):
                release(value_of(value, env))
            case Scope(inner):
                execute(inner, env)
            case If(flag, then, otherwise):
                execute(then if flag else otherwise, env)
            case Twice(inner):
                execute(inner, env)
                execute(inner, env)
    for name in sorted(set(env) - before):
        release(env.pop(name))


language = Language(grammar=Program, typecheck=Checker().check, evaluate=lambda p: execute(p.body, {}), about="borrows")


class FirstLoans(Checker):
    def merge_slots(self, left, right):
        return replace(left, moved=left.moved or right.moved)


class ShortLived(Checker):
    def outlives(self, loans, slot, state):
        if any(state[owner].depth > slot.depth + 1 for owner in loans):
            raise IllTyped("does not live long enough")


class ReborrowsTheReference(Checker):
    def reborrow(self, name, slot):
        return frozenset() if slot.is_reference else frozenset({name})


first_loans = replace(language, typecheck=FirstLoans().check, about="a join keeps the loans of the first branch alone")
short_lived = replace(language, typecheck=ShortLived().check, about="lifetimes are off by one scope")
lost_reborrow = replace(language, typecheck=ReborrowsTheReference().check, about="a reborrow has no loans")

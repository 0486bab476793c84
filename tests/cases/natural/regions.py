"""Tofte and Talpin's regions: a cell lives in a region, which is freed when its `letregion` ends."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Region = Literal["r", "s"]


@dataclass(frozen=True)
class Unit:
    pass


@dataclass(frozen=True)
class Ref:
    region: Region
    content: Type


@dataclass(frozen=True)
class Arrow:
    param: Type
    effect: frozenset[Region]
    result: Type


Type = Unit | Ref | Arrow


class Expr:
    pass


@dataclass
class Skip(Expr):
    pass


@dataclass
class Var(Expr):
    name: str


@dataclass
class Fun(Expr):
    param: str
    annotation: Type
    body: Expr


@dataclass
class Call(Expr):
    function: Expr
    argument: Expr


@dataclass
class Let(Expr):
    name: str
    bound: Expr
    body: Expr


@dataclass
class LetRegion(Expr):
    region: Region
    body: Expr


@dataclass
class New(Expr):
    region: Region
    content: Expr


@dataclass
class Get(Expr):
    cell: Expr


@dataclass
class Set(Expr):
    cell: Expr
    content: Expr


class Checker:
    def check(self, program: Expr) -> Type:
        return self.infer(program, {}, frozenset())[0]

    def infer(self, expr: Expr, env: dict, live: frozenset) -> tuple[Type, frozenset]:
        if isinstance(expr, Skip):
            return Unit(), frozenset()
        if isinstance(expr, Var):
            if expr.name not in env:
                raise IllTyped("unbound variable")
            return env[expr.name], frozenset()
        if isinstance(expr, Fun):
            if not self.regions_of(expr.annotation) <= live:
                raise IllTyped("unknown region")
            result, effect = self.infer(expr.body, {**env, expr.param: expr.annotation}, live)
            return Arrow(expr.annotation, effect, result), frozenset()
        if isinstance(expr, Call):
            (arrow, first), (actual, second) = (
                self.infer(expr.function, env, live),
                self.infer(expr.argument, env, live),
            )
            if not isinstance(arrow, Arrow) or not self.fits(actual, arrow.param):
                raise IllTyped("bad call")
            return arrow.result, self.call_effect(arrow, first | second)
        if isinstance(expr, Let):
            bound, first = self.infer(expr.bound, env, live)
            result, second = self.infer(expr.body, {**env, expr.name: bound}, live)
            return result, first | second
        if isinstance(expr, LetRegion):
            if expr.region in live:
                raise IllTyped("the region is already there")
            result, effect = self.infer(expr.body, env, live | {expr.region})
            if expr.region in self.regions_of(result):
                raise IllTyped("the region escapes")
            return result, effect - {expr.region}
        if isinstance(expr, New):
            if expr.region not in live:
                raise IllTyped("unknown region")
            content, effect = self.infer(expr.content, env, live)
            return Ref(expr.region, content), effect | {expr.region}
        cell, effect = self.infer(expr.cell, env, live)
        if not isinstance(cell, Ref):
            raise IllTyped("not a cell")
        if isinstance(expr, Get):
            return cell.content, effect | {cell.region}
        content, more = self.infer(expr.content, env, live)
        if not self.fits(content, cell.content):
            raise IllTyped("wrong content")
        return Unit(), self.write_effect(cell, effect | more)

    def call_effect(self, arrow: Arrow, operands: frozenset) -> frozenset:
        return operands | arrow.effect

    def write_effect(self, cell: Ref, operands: frozenset) -> frozenset:
        return operands | {cell.region}

    def fits(self, actual: Type, expected: Type) -> bool:
        if isinstance(actual, Arrow) and isinstance(expected, Arrow):
            return (
                actual.effect <= expected.effect
                and self.fits(expected.param, actual.param)
                and self.fits(actual.result, expected.result)
            )
        return actual == expected

    def regions_of(self, type_: Type) -> frozenset:
        if isinstance(type_, Ref):
            return self.regions_of(type_.content) | {type_.region}
        if isinstance(type_, Arrow):
            return self.regions_of(type_.param) | type_.effect | self.regions_of(type_.result)
        return frozenset()


class Arena:
    def __init__(self) -> None:
        self.is_live = True


@dataclass
class Cell:
    arena: Arena
    content: object


def touch(arena: Arena) -> Arena:
    if not arena.is_live:
        raise Stuck("use after free")
    return arena


def evaluate(expr: Expr, env: dict):
    if isinstance(expr, Skip):
        return None
    if isinstance(expr, Var):
        return env[expr.name]
    if isinstance(expr, Fun):
        return expr, env
    if isinstance(expr, Call):
        function, saved = evaluate(expr.function, env)
        return evaluate(function.body, {**saved, function.param: evaluate(expr.argument, env)})
    if isinstance(expr, Let):
        return evaluate(expr.body, {**env, expr.name: evaluate(expr.bound, env)})
    if isinstance(expr, LetRegion):
        arena = Arena()
        value = evaluate(expr.body, {**env, "'" + expr.region: arena})
        arena.is_live = False
        return value
    if isinstance(expr, New):
        return Cell(touch(env["'" + expr.region]), evaluate(expr.content, env))
    cell = evaluate(expr.cell, env)
    touch(cell.arena)
    if isinstance(expr, Get):
        return cell.content
    cell.content = evaluate(expr.content, env)


def run(program: Expr):
    return evaluate(program, {})


language = Language(grammar=Expr, typecheck=Checker().check, evaluate=run, about="regions")


class SilentCall(Checker):
    def call_effect(self, arrow: Arrow, operands: frozenset) -> frozenset:
        return operands


class SilentWrite(Checker):
    def write_effect(self, cell: Ref, operands: frozenset) -> frozenset:
        return operands


class AnyRegion(Checker):
    def fits(self, actual: Type, expected: Type) -> bool:
        if isinstance(actual, Ref) and isinstance(expected, Ref):
            return actual.content == expected.content
        return super().fits(actual, expected)


silent_call = replace(language, typecheck=SilentCall().check, about="a call does not have its function's effect")
silent_write = replace(language, typecheck=SilentWrite().check, about="a write has no effect")
any_region = replace(language, typecheck=AnyRegion().check, about="cells of different regions are interchangeable")

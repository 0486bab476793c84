"""A small Pascal with nested procedures, `var` parameters and procedure variables.

An integer may be used as a real. Frames live on a stack, so, as in Modula-3, any procedure may be passed as an
argument but only a global one may be stored. Calling a procedure whose enclosing frame has gone goes wrong.
"""

from __future__ import annotations

from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tcverify import IllTyped, Language, Stuck

Identifier = Literal["x", "y", "p", "q"]


@dataclass
class Integer:
    pass


@dataclass
class Real:
    pass


@dataclass
class Signature:
    params: list[Param]


@dataclass
class Param:
    name: Identifier
    by_reference: bool
    type: Type


@dataclass
class Number:
    value: int | float


@dataclass
class Name:
    name: Identifier


@dataclass
class Odd:
    operand: Expr


@dataclass
class Assign:
    name: Identifier
    value: Expr


@dataclass
class Call:
    name: Identifier
    args: list[Expr]


@dataclass
class If:
    condition: Expr
    then: list[Stmt]
    otherwise: list[Stmt]


@dataclass
class Variable:
    name: Identifier
    type: Type


@dataclass
class Procedure:
    name: Identifier
    params: list[Param]
    block: Block


@dataclass
class Block:
    declarations: list[Variable | Procedure]
    body: list[Stmt]


Type = Integer | Real | Signature
Expr = Number | Name | Odd
Stmt = Assign | Call | If


class Symbol(NamedTuple):
    kind: Literal["variable", "global procedure", "local procedure", "formal procedure"]
    type: Type


Scope = ChainMap[str, Symbol]


class Checker:
    def check(self, program: Block) -> None:
        self.block(program, ChainMap())

    def declare(self, name: str, symbol: Symbol, scope: Scope) -> None:
        if name in scope.maps[0]:
            raise IllTyped(f"duplicate identifier {name}")
        scope[name] = symbol

    def lookup(self, name: str, scope: Scope) -> Symbol:
        if name not in scope:
            raise IllTyped(f"unknown identifier {name}")
        return scope[name]

    def block(self, block: Block, scope: Scope) -> None:
        """The declarations of a block are all visible to each other."""
        procedure = "global procedure" if len(scope.maps) == 1 else "local procedure"
        for each in block.declarations:
            if isinstance(each, Variable):
                self.declare(each.name, Symbol("variable", each.type), scope)
            else:
                self.declare(each.name, Symbol(procedure, Signature(each.params)), scope)
        for each in block.declarations:
            if isinstance(each, Procedure):
                inner = scope.new_child()
                for param in each.params:
                    formal = isinstance(param.type, Signature) and not param.by_reference
                    self.declare(param.name, Symbol("formal procedure" if formal else "variable", param.type), inner)
                self.block(each.block, inner)
        for statement in block.body:
            self.statement(statement, scope)

    def statement(self, statement: Stmt, scope: Scope) -> None:
        match statement:
            case Assign(name, value):
                target = self.lookup(name, scope)
                if target.kind != "variable" or not self.assignable(self.expression(value, scope), target.type):
                    raise IllTyped(f"cannot assign this to {name}")
                if isinstance(value, Name) and not self.storable(scope[value.name]):
                    raise IllTyped(f"{value.name} might outlive its frame")
            case Call(name, args):
                signature = self.lookup(name, scope).type
                if not isinstance(signature, Signature) or len(signature.params) != len(args):
                    raise IllTyped(f"{name} does not take {len(args)} arguments")
                for param, arg in zip(signature.params, args, strict=True):
                    self.argument(param, arg, scope)
            case If(condition, then, otherwise):
                if self.expression(condition, scope) != Integer():
                    raise IllTyped("a condition must be an integer")
                for each in then + otherwise:
                    self.statement(each, scope)

    def argument(self, param: Param, arg: Expr, scope: Scope) -> None:
        actual = self.expression(arg, scope)
        if param.by_reference and not (isinstance(arg, Name) and scope[arg.name].kind == "variable"):
            raise IllTyped(f"{param.name} needs a variable")
        if not (self.aliasable if param.by_reference else self.assignable)(actual, param.type):
            raise IllTyped(f"wrong type for {param.name}")

    def expression(self, expr: Expr, scope: Scope) -> Type:
        match expr:
            case Number(value):
                return Real() if isinstance(value, float) else Integer()
            case Name(name):
                return self.lookup(name, scope).type
            case Odd(operand):
                if self.expression(operand, scope) != Integer():
                    raise IllTyped("odd needs an integer")
                return Integer()

    def storable(self, symbol: Symbol) -> bool:
        return symbol.kind in ("variable", "global procedure")

    def assignable(self, source: Type, target: Type) -> bool:
        return self.same(source, target) or (source, target) == (Integer(), Real())

    def aliasable(self, actual: Type, formal: Type) -> bool:
        return self.same(actual, formal)

    def same(self, left: Type, right: Type) -> bool:
        if isinstance(left, Signature) and isinstance(right, Signature):
            return len(left.params) == len(right.params) and all(map(self.congruent, left.params, right.params))
        return left == right

    def congruent(self, left: Param, right: Param) -> bool:
        return left.by_reference == right.by_reference and self.same(left.type, right.type)


class NilProcedure(Exception):
    """A procedure variable is called before it is assigned. The types do not prevent this."""


class Cell:
    def __init__(self, value: Value) -> None:
        self.value = value


class Frame:
    def __init__(self, static_link: Frame | None) -> None:
        self.cells: ChainMap[str, Cell] = static_link.cells.new_child() if static_link else ChainMap()
        self.on_stack = True


class Closure(NamedTuple):
    procedure: Procedure
    static_link: Frame


Value = int | float | Closure | None


def integer(value: Value) -> int:
    if not isinstance(value, int):
        raise Stuck("not an integer")
    return value


def evaluate(expr: Expr, frame: Frame) -> Value:
    match expr:
        case Number(value):
            return value
        case Name(name):
            return frame.cells[name].value
        case Odd(operand):
            return integer(evaluate(operand, frame)) % 2


def execute(statements: list[Stmt], frame: Frame) -> None:
    for statement in statements:
        match statement:
            case Assign(name, value):
                frame.cells[name].value = evaluate(value, frame)
            case Call(name, args):
                call(frame.cells[name].value, args, frame)
            case If(condition, then, otherwise):
                execute(then if integer(evaluate(condition, frame)) else otherwise, frame)


def call(callee: Value, args: list[Expr], caller: Frame) -> None:
    if callee is None:
        raise NilProcedure
    if not isinstance(callee, Closure) or len(callee.procedure.params) != len(args):
        raise Stuck("not a procedure of this many arguments")
    if not callee.static_link.on_stack:
        raise Stuck(f"the frame around {callee.procedure.name} has gone")
    frame = Frame(callee.static_link)
    for param, arg in zip(callee.procedure.params, args, strict=True):
        if param.by_reference and not isinstance(arg, Name):
            raise Stuck("a value has no address")
        frame.cells[param.name] = caller.cells[arg.name] if param.by_reference else Cell(evaluate(arg, caller))
    enter(callee.procedure.block, frame)


def enter(block: Block, frame: Frame) -> None:
    for each in block.declarations:
        if isinstance(each, Procedure):
            frame.cells[each.name] = Cell(Closure(each, frame))
        else:
            frame.cells[each.name] = Cell(None if isinstance(each.type, Signature) else 0)
    execute(block.body, frame)
    frame.on_stack = False


def run(program: Block) -> None:
    enter(program, Frame(None))


language = Language(grammar=Block, typecheck=Checker().check, evaluate=run, allowed=(NilProcedure,), about="Pascal")


class WideningAlias(Checker):
    def aliasable(self, actual: Type, formal: Type) -> bool:
        return self.assignable(actual, formal)


class ModeBlind(Checker):
    def congruent(self, left: Param, right: Param) -> bool:
        return self.same(left.type, right.type)


class StoredFormal(Checker):
    def storable(self, symbol: Symbol) -> bool:
        return symbol.kind != "local procedure"


widening_alias = replace(language, typecheck=WideningAlias().check, about="an integer may be passed as a var real")
mode_blind = replace(language, typecheck=ModeBlind().check, about="signatures are compared without their var marks")
stored_formal = replace(language, typecheck=StoredFormal().check, about="a procedure parameter may be stored")

NOTHING = Block([], [])
WITNESSES = {
    "widening_alias": Block(
        [Variable("x", Integer()), Procedure("p", [Param("y", True, Real())], Block([], [Assign("y", Number(0.5))]))],
        [Call("p", [Name("x")]), If(Name("x"), [], [])],
    ),
    "mode_blind": Block(
        [
            Variable("x", Signature([Param("y", False, Integer())])),
            Procedure("p", [Param("y", True, Integer())], NOTHING),
        ],
        [Assign("x", Name("p")), Call("x", [Number(0)])],
    ),
    "stored_formal": Block(
        [
            Variable("x", Signature([])),
            Procedure("p", [Param("y", False, Signature([]))], Block([], [Assign("x", Name("y"))])),
            Procedure("q", [], Block([Procedure("y", [], NOTHING)], [Call("p", [Name("y")])])),
        ],
        [Call("q", []), Call("x", [])],
    ),
}

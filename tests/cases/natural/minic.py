"""A course's first imperative language: functions, block scope, arrays and definite return."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal, Optional

from tcverify import IllTyped, Language, Stuck


class Base(Enum):
    INT = "int"
    BOOL = "bool"
    ANY = "any"


@dataclass(frozen=True)
class ArrayOf:
    item: Base


Type = Base | ArrayOf
FunctionName = Literal["f", "g"]


class Expr: ...


@dataclass
class IntLit(Expr):
    value: int


@dataclass
class BoolLit(Expr):
    value: bool


@dataclass
class Name(Expr):
    id: str


@dataclass
class BinOp(Expr):
    op: Literal["+", "<", "&&"]
    left: Expr
    right: Expr


@dataclass
class NewArray(Expr):
    item: Base
    initial: Expr


@dataclass
class First(Expr):
    array: Expr


@dataclass
class Call(Expr):
    function: FunctionName
    args: list[Expr]


class Stmt: ...


@dataclass
class Declare(Stmt):
    type: Type
    name: str
    value: Expr


@dataclass
class Assign(Stmt):
    name: str
    value: Expr


@dataclass
class Store(Stmt):
    array: Expr
    value: Expr


@dataclass
class Print(Stmt):
    value: Expr


@dataclass
class If(Stmt):
    test: Expr
    then: list[Stmt]
    otherwise: list[Stmt]


@dataclass
class While(Stmt):
    test: Expr
    body: list[Stmt]


@dataclass
class Return(Stmt):
    value: Expr


@dataclass
class Function:
    name: FunctionName
    params: list[tuple[str, Type]]
    result: Type
    body: list[Stmt]


@dataclass
class Program:
    functions: list[Function]
    main: list[Stmt]


OPERATORS = {"+": (Base.INT, Base.INT), "<": (Base.INT, Base.BOOL), "&&": (Base.BOOL, Base.BOOL)}


class TypeChecker:
    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}
        self.scopes: list[dict[str, Type]] = []
        self.result: Optional[Type] = None

    @classmethod
    def check(cls, program: Program) -> None:
        checker = cls()
        for function in program.functions:
            checker.declare_function(function)
        for function in program.functions:
            checker.function(function)
        checker.result = None
        checker.block(program.main)

    def declare_function(self, function: Function) -> None:
        if function.name in self.functions:
            raise IllTyped("defined twice")
        self.functions[function.name] = function

    def function(self, function: Function) -> None:
        self.result = function.result
        self.scopes.append({})
        for name, type_ in function.params:
            self.declare(name, type_)
        if not self.block(function.body):
            raise IllTyped("missing return")
        self.scopes.pop()

    def declare(self, name: str, type_: Type) -> None:
        if name in self.scopes[-1]:
            raise IllTyped("declared twice")
        self.scopes[-1][name] = type_

    def lookup(self, name: str) -> Type:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        raise IllTyped(f"undeclared {name}")

    def block(self, statements: list[Stmt]) -> bool:
        self.scopes.append({})
        returns = [self.statement(each) for each in statements]
        self.scopes.pop()
        return any(returns)

    def statement(self, node: Stmt) -> bool:
        if isinstance(node, Declare):
            self.require(node.value, node.type)
            self.declare(node.name, node.type)
        elif isinstance(node, Assign):
            self.require(node.value, self.target(node.name))
        elif isinstance(node, Store):
            self.require(node.value, self.item_of(node.array))
        elif isinstance(node, Print):
            self.require(node.value, Base.INT)
        elif isinstance(node, If):
            self.require(node.test, Base.BOOL)
            return all([self.block(node.then), self.block(node.otherwise)])
        elif isinstance(node, While):
            return self.loop(node)
        elif isinstance(node, Return):
            if self.result is None:
                raise IllTyped("return outside a function")
            self.require(node.value, self.result)
            return True
        return False

    def target(self, name: str) -> Type:
        return self.lookup(name)

    def loop(self, node: While) -> bool:
        self.require(node.test, Base.BOOL)
        self.block(node.body)
        return False

    def require(self, expr: Expr, expected: Type) -> None:
        if not self.assignable(self.expr(expr), expected):
            raise IllTyped("type mismatch")

    def assignable(self, source: Type, target: Type) -> bool:
        return source == target or target is Base.ANY

    def item_of(self, expr: Expr) -> Base:
        array = self.expr(expr)
        if not isinstance(array, ArrayOf):
            raise IllTyped("not an array")
        return array.item

    def expr(self, node: Expr) -> Type:
        if isinstance(node, IntLit):
            return Base.INT
        if isinstance(node, BoolLit):
            return Base.BOOL
        if isinstance(node, Name):
            return self.lookup(node.id)
        if isinstance(node, BinOp):
            operand, result = OPERATORS[node.op]
            self.require(node.left, operand)
            self.require(node.right, operand)
            return result
        if isinstance(node, NewArray):
            self.require(node.initial, node.item)
            return ArrayOf(node.item)
        if isinstance(node, First):
            return self.item_of(node.array)
        function = self.functions.get(node.function)
        if function is None or len(function.params) != len(node.args):
            raise IllTyped("bad call")
        self.arguments(function, node.args)
        return function.result

    def arguments(self, function: Function, args: list[Expr]) -> None:
        for (_, type_), arg in zip(function.params, args):
            self.require(arg, type_)


class Returned(Exception):
    def __init__(self, value) -> None:
        self.value = value


def of_type(value, cls):
    if type(value) is not cls:
        raise Stuck(f"expected {cls.__name__}")
    return value


class Interpreter:
    def __init__(self, program: Program) -> None:
        self.functions = {each.name: each for each in program.functions}

    def block(self, statements, scopes) -> None:
        scopes = [{}, *scopes]
        for node in statements:
            self.statement(node, scopes)

    def statement(self, node, scopes) -> None:
        if isinstance(node, Declare):
            scopes[0][node.name] = self.expr(node.value, scopes)
        elif isinstance(node, Assign):
            next(scope for scope in scopes if node.name in scope)[node.name] = self.expr(node.value, scopes)
        elif isinstance(node, Store):
            of_type(self.expr(node.array, scopes), list)[0] = self.expr(node.value, scopes)
        elif isinstance(node, Print):
            of_type(self.expr(node.value, scopes), int)
        elif isinstance(node, If):
            self.block(node.then if of_type(self.expr(node.test, scopes), bool) else node.otherwise, scopes)
        elif isinstance(node, While):
            while of_type(self.expr(node.test, scopes), bool):
                self.block(node.body, scopes)
        else:
            raise Returned(self.expr(node.value, scopes))

    def expr(self, node, scopes):
        if isinstance(node, (IntLit, BoolLit)):
            return node.value
        if isinstance(node, Name):
            return next(scope[node.id] for scope in scopes if node.id in scope)
        if isinstance(node, BinOp):
            cls = bool if node.op == "&&" else int
            left, right = of_type(self.expr(node.left, scopes), cls), of_type(self.expr(node.right, scopes), cls)
            return left + right if node.op == "+" else left < right if node.op == "<" else left and right
        if isinstance(node, NewArray):
            return [self.expr(node.initial, scopes)]
        if isinstance(node, First):
            return of_type(self.expr(node.array, scopes), list)[0]
        function = self.functions[node.function]
        frame = {name: self.expr(arg, scopes) for (name, _), arg in zip(function.params, node.args)}
        try:
            self.block(function.body, [frame])
        except Returned as returned:
            return returned.value
        return None


def run(program: Program) -> None:
    Interpreter(program).block(program.main, [])


language = Language(grammar=Program, typecheck=TypeChecker.check, evaluate=run, about="a small C")


class CovariantArrays(TypeChecker):
    def assignable(self, source: Type, target: Type) -> bool:
        if isinstance(source, ArrayOf) and isinstance(target, ArrayOf):
            return self.assignable(source.item, target.item)
        return super().assignable(source, target)


class LoopReturns(TypeChecker):
    def loop(self, node: While) -> bool:
        self.require(node.test, Base.BOOL)
        return self.block(node.body)


class OutermostTarget(TypeChecker):
    def target(self, name: str) -> Type:
        return next((scope[name] for scope in self.scopes if name in scope), None) or self.lookup(name)


class FirstParameter(TypeChecker):
    def arguments(self, function: Function, args: list[Expr]) -> None:
        for arg in args:
            self.require(arg, function.params[0][1])


covariant_arrays = replace(language, typecheck=CovariantArrays.check, about="arrays are covariant")
loop_returns = replace(language, typecheck=LoopReturns.check, about="a loop whose body returns is taken to return")
outermost_target = replace(language, typecheck=OutermostTarget.check, about="assignment looks at the outermost scope")
first_parameter = replace(
    language, typecheck=FirstParameter.check, about="every argument gets the first parameter's type"
)

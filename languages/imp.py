"""IMP, the language of while loops, with typed variables and Java's rule of definite assignment.

A variable is declared without a value, so the checker must see that every path assigns it before it is read.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Int:
    def __str__(self) -> str:
        return "int"


@dataclass(frozen=True)
class Boolean:
    def __str__(self) -> str:
        return "boolean"


Type = Int | Boolean


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Bool:
    value: bool


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Add:
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Less:
    left: Expr
    right: Expr


Expr = Num | Bool | Var | Add | Less


@dataclass(frozen=True)
class Skip: ...


@dataclass(frozen=True)
class Assign:
    name: Name
    value: Expr


@dataclass(frozen=True)
class Seq:
    first: Statement
    second: Statement


@dataclass(frozen=True)
class If:
    condition: Expr
    then: Statement
    otherwise: Statement


@dataclass(frozen=True)
class While:
    condition: Expr
    body: Statement


Statement = Skip | Assign | Seq | If | While


@dataclass(frozen=True)
class Program:
    """The types of x and y, a statement, and the expression to return."""

    x: Type
    y: Type
    body: Statement
    result: Expr


Context = dict[str, Type]


class Checker:
    def check(self, program: Program) -> Type:
        context = {"x": program.x, "y": program.y}
        return self.type_of(program.result, context, self.assigned_after(program.body, context, set()))

    def assigned_after(self, statement: Statement, context: Context, assigned: set[str]) -> set[str]:
        """Check a statement, given the variables that surely have a value before it."""
        match statement:
            case Skip():
                return assigned
            case Assign(name, value):
                expect(self.type_of(value, context, assigned), context[name])
                return assigned | {name}
            case Seq(first, second):
                return self.assigned_after(second, context, self.assigned_after(first, context, assigned))
            case If(condition, then, otherwise):
                expect(self.type_of(condition, context, assigned), Boolean())
                return self.assigned_after(then, context, assigned) & self.assigned_after(otherwise, context, assigned)
            case While(condition, body):
                expect(self.type_of(condition, context, assigned), Boolean())
                self.assigned_after(body, context, assigned)
                return assigned  # the body may never run

    def type_of(self, expr: Expr, context: Context, assigned: set[str]) -> Type:
        match expr:
            case Num():
                return Int()
            case Bool():
                return Boolean()
            case Var(name):
                return self.type_of_variable(name, context, assigned)
            case Add(left, right) | Less(left, right):
                expect(self.type_of(left, context, assigned), Int())
                expect(self.type_of(right, context, assigned), Int())
                return Int() if isinstance(expr, Add) else Boolean()

    def type_of_variable(self, name: Name, context: Context, assigned: set[str]) -> Type:
        if name not in assigned:
            raise IllTyped(f"{name} might not have been assigned")
        return context[name]


def expect(found: Type, expected: Type) -> None:
    if found != expected:
        raise IllTyped(f"expected {expected}, found {found}")


class NoDefiniteAssignment(Checker):
    def type_of_variable(self, name: Name, context: Context, assigned: set[str]) -> Type:
        """As in C, a declaration is enough."""
        return context[name]


Value = int | bool
Store = dict[str, Value]


def run(program: Program) -> Value:
    return evaluate(program.result, execute(program.body, {}))


def execute(statement: Statement, store: Store) -> Store:
    match statement:
        case Skip():
            return store
        case Assign(name, value):
            return {**store, name: evaluate(value, store)}
        case Seq(first, second):
            return execute(second, execute(first, store))
        case If(condition, then, otherwise):
            return execute(then if truth(evaluate(condition, store)) else otherwise, store)
        case While(condition, body):
            return execute(statement, execute(body, store)) if truth(evaluate(condition, store)) else store


def evaluate(expr: Expr, store: Store) -> Value:
    match expr:
        case Num(value) | Bool(value):
            return value
        case Var(name):
            if name not in store:
                raise Stuck(f"{name} is read before it has a value")
            return store[name]
        case Add(left, right):
            return number(evaluate(left, store)) + number(evaluate(right, store))
        case Less(left, right):
            return number(evaluate(left, store)) < number(evaluate(right, store))


def truth(value: Value) -> bool:
    if not isinstance(value, bool):
        raise Stuck("a number is used as a condition")
    return value


def number(value: Value) -> int:
    if isinstance(value, bool):
        raise Stuck("a boolean is used as a number")
    return value


def has_type(value: Value, type_: Type) -> bool:
    return isinstance(value, bool) == (type_ == Boolean())


def show(node: Program | Statement | Expr) -> str:
    if isinstance(node, Program):
        return "\n".join([f"{node.x} x;", f"{node.y} y;", *show_block(node.body), f"return {show(node.result)};"])
    return show_expr(node) if isinstance(node, Expr) else "\n".join(show_statement(node))


def show_block(statement: Statement, indent: str = "") -> list[str]:
    return [] if statement == Skip() else show_statement(statement, indent)


def show_statement(statement: Statement, indent: str = "") -> list[str]:
    inner = indent + "  "
    match statement:
        case Skip():
            return [indent + ";"]
        case Assign(name, value):
            return [f"{indent}{name} = {show_expr(value)};"]
        case Seq(Seq() as first, second):
            return [indent + "{", *show_statement(first, inner), indent + "}", *show_statement(second, indent)]
        case Seq(first, second):
            return show_statement(first, indent) + show_statement(second, indent)
        case If(condition, then, otherwise):
            branches = [*show_block(then, inner), indent + "} else {", *show_block(otherwise, inner)]
            return [f"{indent}if ({show_expr(condition)}) {{", *branches, indent + "}"]
        case While(condition, body):
            return [f"{indent}while ({show_expr(condition)}) {{", *show_block(body, inner), indent + "}"]


def show_expr(expr: Expr, nested: bool = False) -> str:
    match expr:
        case Num(value) | Bool(value):
            return str(value).lower()
        case Var(name):
            return name
        case Add(left, right) | Less(left, right):
            text = f"{show_expr(left, True)} {'+' if isinstance(expr, Add) else '<'} {show_expr(right, True)}"
            return f"({text})" if nested else text


NOTATION = """
    start: type "x" ";" type "y" ";" block "return" expr ";" -> program
    type: "int" -> int
        | "boolean" -> boolean
    ?block: statements
          | -> skip
    ?statements: statement statements -> seq
               | statement
    ?statement: ";" -> skip
              | NAME "=" expr ";" -> assign
              | "if" "(" expr ")" "{" block "}" otherwise -> if
              | "while" "(" expr ")" "{" block "}" -> while
              | "{" block "}"
    ?otherwise: "else" "{" block "}"
              | -> skip
    ?expr: sum "<" sum -> less
         | sum
    ?sum: sum "+" atom -> add
        | atom
    ?atom: NUMBER -> num
         | "true" -> true
         | "false" -> false
         | NAME -> var
         | "(" expr ")"
"""
parse = lark_parser(
    NOTATION,
    Program | Statement | Expr | Type,
    num=lambda digits: Num(int(digits)),
    true=lambda: Bool(True),
    false=lambda: Bool(False),
)

language = Language(
    grammar=Program,
    typecheck=Checker().check,
    evaluate=run,
    has_type=has_type,
    depth=5,
    limits={Expr: 2},
    fuel=8,
    show=show,
    parse=parse,
    about="IMP: typed variables, assignment, if and while, with definite assignment",
)

no_definite_assignment = replace(
    language, typecheck=NoDefiniteAssignment().check, about="a variable may be read before it is assigned"
)

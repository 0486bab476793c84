"""Nullable types with smart casts, in the manner of Kotlin, for a language of statements and local functions.

A variable of type `T?` has type `T` wherever the flow of control shows that it is not null. A variable that a local
function assigns is never cast once that function is declared. A program goes wrong if it computes with null.
"""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from tcverify import IllTyped, Language, Stuck


class Type(NamedTuple):
    base: Literal["Int", "Boolean"]
    nullable: bool


INT, BOOLEAN, NULL = Type("Int", False), Type("Boolean", False), Type("Nothing", True)


class Node:
    def accept(self, visitor):
        return getattr(visitor, "visit_" + type(self).__name__.lower())(self)


class Expr(Node):
    pass


class Number(Expr):
    def __init__(self, value: int) -> None:
        self.value = value


class Truth(Expr):
    def __init__(self, value: bool) -> None:
        self.value = value


class Null(Expr):
    def __init__(self) -> None:
        pass


class Name(Expr):
    def __init__(self, name: str) -> None:
        self.name = name


class Binary(Expr):
    def __init__(self, op: Literal["+", "<", "==", "!=", "&&", "||", "?:"], left: Expr, right: Expr) -> None:
        self.op, self.left, self.right = op, left, right


class Stmt(Node):
    pass


class Declare(Stmt):
    def __init__(self, name: str, annotation: Type, value: Expr) -> None:
        self.name, self.annotation, self.value = name, annotation, value


class Assign(Stmt):
    def __init__(self, name: str, value: Expr) -> None:
        self.name, self.value = name, value


class Print(Stmt):
    def __init__(self, value: Expr) -> None:
        self.value = value


class If(Stmt):
    def __init__(self, condition: Expr, then: Stmt, otherwise: Stmt) -> None:
        self.condition, self.then, self.otherwise = condition, then, otherwise


class While(Stmt):
    def __init__(self, condition: Expr, body: Stmt) -> None:
        self.condition, self.body = condition, body


class Break(Stmt):
    def __init__(self) -> None:
        pass


class Fun(Stmt):
    def __init__(self, name: str, body: Stmt) -> None:
        self.name, self.body = name, body


class Call(Stmt):
    def __init__(self, name: str) -> None:
        self.name = name


class Block(Stmt):
    def __init__(self, statements: list[Stmt]) -> None:
        self.statements = statements


def assigned(stmt: Stmt) -> set[str]:
    if isinstance(stmt, Assign):
        return {stmt.name}
    if isinstance(stmt, If):
        return assigned(stmt.then) | assigned(stmt.otherwise)
    if isinstance(stmt, While | Fun):
        return assigned(stmt.body)
    if isinstance(stmt, Block):
        return set().union(*map(assigned, stmt.statements))
    return set()


class Checker:
    def __init__(self) -> None:
        self.symbols: dict[str, Type | Fun] = {}
        self.not_null: set[str] = set()  # replaced and never changed in place, so that a rule can keep an old one
        self.captured: set[str] = set()
        self.breaks: list[set[str]] | None = None  # what is known at each break of the nearest loop

    @classmethod
    def check(cls, program: Stmt) -> None:
        program.accept(cls())

    @contextmanager
    def scope(self):
        outer = dict(self.symbols)
        yield
        self.symbols = outer

    def declare(self, name: str, symbol: Type | Fun) -> None:
        if name in self.symbols:
            raise IllTyped(f"{name} is already declared")
        self.symbols[name] = symbol

    def variable(self, name: str) -> Type:
        if not isinstance(self.symbols.get(name), Type):
            raise IllTyped(f"{name} is not a variable")
        return self.symbols[name]

    def require(self, actual: Type, expected: Type) -> None:
        if actual.base not in (expected.base, "Nothing") or (actual.nullable and not expected.nullable):
            raise IllTyped(f"expected {expected}, found {actual}")

    def visit_number(self, node: Number) -> Type:
        return INT

    def visit_truth(self, node: Truth) -> Type:
        return BOOLEAN

    def visit_null(self, node: Null) -> Type:
        return NULL

    def visit_name(self, node: Name) -> Type:
        declared = self.variable(node.name)
        if node.name in self.not_null and node.name not in self.captured:
            return Type(declared.base, False)
        return declared

    def visit_binary(self, node: Binary) -> Type:
        if node.op in ("&&", "||"):
            self.condition(node, self.not_null)
            return BOOLEAN
        left, right = node.left.accept(self), node.right.accept(self)
        if node.op in ("+", "<"):
            self.require(left, INT)
            self.require(right, INT)
            return INT if node.op == "+" else BOOLEAN
        base = right.base if left == NULL else left.base
        self.require(right, Type(base, True))
        return Type(base, right.nullable) if node.op == "?:" else BOOLEAN

    def condition(self, node: Expr, known: set[str]) -> tuple[set[str], set[str]]:
        """The variables that are not null if the condition is true, and if it is false."""
        op = node.op if isinstance(node, Binary) else None
        if op == "&&":
            return self.conjunction(node, known)
        if op == "||":
            left_true, left_false = self.condition(node.left, known)
            right_true, right_false = self.condition(node.right, left_false)
            return left_true & right_true, right_false
        saved, self.not_null = self.not_null, known
        self.require(node.accept(self), BOOLEAN)
        self.not_null = saved
        if op in ("==", "!=") and isinstance(node.left, Name) and isinstance(node.right, Null):
            cast = known | {node.left.name}
            return (cast, known) if op == "!=" else (known, cast)
        return known, known

    def conjunction(self, node: Binary, known: set[str]) -> tuple[set[str], set[str]]:
        left_true, left_false = self.condition(node.left, known)
        right_true, right_false = self.condition(node.right, left_true)
        return right_true, left_false & right_false

    def branch(self, stmt: Stmt, known: set[str]) -> set[str]:
        self.not_null = known
        with self.scope():
            stmt.accept(self)
        return self.not_null

    def store(self, name: str, actual: Type) -> None:
        self.require(actual, self.variable(name))
        self.not_null = self.not_null - {name} if actual.nullable else self.not_null | {name}

    def visit_declare(self, node: Declare) -> None:
        actual = node.value.accept(self)
        self.declare(node.name, node.annotation)
        self.store(node.name, actual)

    def visit_assign(self, node: Assign) -> None:
        self.store(node.name, node.value.accept(self))

    def visit_print(self, node: Print) -> None:
        node.value.accept(self)

    def visit_if(self, node: If) -> None:
        if_true, if_false = self.condition(node.condition, self.not_null)
        self.not_null = self.branch(node.then, if_true) & self.branch(node.otherwise, if_false)

    def visit_while(self, node: While) -> None:
        if_true, if_false = self.condition(node.condition, self.not_null - assigned(node.body))
        outer, self.breaks = self.breaks, []
        self.branch(node.body, if_true)
        self.not_null = self.after_loop(if_false, self.breaks)
        self.breaks = outer

    def after_loop(self, if_false: set[str], breaks: list[set[str]]) -> set[str]:
        return if_false.intersection(*breaks)

    def visit_break(self, node: Break) -> None:
        if self.breaks is None:
            raise IllTyped("break outside a loop")
        self.breaks.append(self.not_null)
        self.not_null = set(self.symbols)  # anything holds of code that cannot be reached

    def visit_fun(self, node: Fun) -> None:
        self.captured |= assigned(node.body) & self.symbols.keys()
        self.declare(node.name, node)
        known, breaks, self.breaks = self.not_null, self.breaks, None
        self.branch(node.body, self.on_entry())
        self.not_null, self.breaks = known, breaks

    def on_entry(self) -> set[str]:
        return set()

    def visit_call(self, node: Call) -> None:
        if not isinstance(self.symbols.get(node.name), Fun):
            raise IllTyped(f"{node.name} is not a function")

    def visit_block(self, node: Block) -> None:
        with self.scope():
            for stmt in node.statements:
                stmt.accept(self)


class Breaking(Exception):
    pass


class Interpreter:
    def __init__(self, outer: dict[str, list]) -> None:
        self.cells = dict(outer)

    def operand(self, node: Expr, kind: type):
        value = node.accept(self)
        if type(value) is not kind:
            raise Stuck(f"expected {kind.__name__}, found {'null' if value is None else value}")
        return value

    def visit_number(self, node: Number | Truth):
        return node.value

    visit_truth = visit_number

    def visit_null(self, node: Null):
        return None

    def visit_name(self, node: Name):
        return self.cells[node.name][0]

    def visit_binary(self, node: Binary):
        if node.op == "&&":
            return self.operand(node.left, bool) and self.operand(node.right, bool)
        if node.op == "||":
            return self.operand(node.left, bool) or self.operand(node.right, bool)
        if node.op == "+":
            return self.operand(node.left, int) + self.operand(node.right, int)
        if node.op == "<":
            return self.operand(node.left, int) < self.operand(node.right, int)
        left = node.left.accept(self)
        if node.op == "?:":
            return node.right.accept(self) if left is None else left
        return (left == node.right.accept(self)) == (node.op == "==")

    def visit_declare(self, node: Declare) -> None:
        self.cells[node.name] = [node.value.accept(self)]

    def visit_assign(self, node: Assign) -> None:
        self.cells[node.name][0] = node.value.accept(self)

    def visit_print(self, node: Print) -> None:
        node.value.accept(self)

    def visit_if(self, node: If) -> None:
        (node.then if self.operand(node.condition, bool) else node.otherwise).accept(Interpreter(self.cells))

    def visit_while(self, node: While) -> None:
        while self.operand(node.condition, bool):
            try:
                node.body.accept(Interpreter(self.cells))
            except Breaking:
                break

    def visit_break(self, node: Break) -> None:
        raise Breaking

    def visit_fun(self, node: Fun) -> None:
        cell = self.cells[node.name] = []
        cell.append((node.body, dict(self.cells)))

    def visit_call(self, node: Call) -> None:
        body, cells = self.cells[node.name][0]
        body.accept(Interpreter(cells))

    def visit_block(self, node: Block) -> None:
        inner = Interpreter(self.cells)
        for stmt in node.statements:
            stmt.accept(inner)


def run(program: Stmt) -> None:
    program.accept(Interpreter({}))


language = Language(grammar=Stmt, typecheck=Checker.check, evaluate=run, about="nullable types with smart casts")


class NoShortCircuit(Checker):
    def conjunction(self, node: Binary, known: set[str]) -> tuple[set[str], set[str]]:
        left_true, _ = self.condition(node.left, known)
        return self.condition(node.right, left_true)


class ForgottenBreak(Checker):
    def after_loop(self, if_false: set[str], breaks: list[set[str]]) -> set[str]:
        return if_false


class InheritedCasts(Checker):
    def on_entry(self) -> set[str]:
        return self.not_null


no_short_circuit = replace(language, typecheck=NoShortCircuit.check, about="a false && has a false right operand")
forgotten_break = replace(language, typecheck=ForgottenBreak.check, about="the condition is false after every loop")
inherited_casts = replace(
    language, typecheck=InheritedCasts.check, about="a function keeps the casts that hold where it is declared"
)

X, MAYBE_BOOLEAN = Name("x"), Type("Boolean", True)
X_IS_NULL, TEST_X = Binary("==", X, Null()), While(X, Break())
WITNESSES = {
    "no_short_circuit": Block(
        [Declare("x", MAYBE_BOOLEAN, Null()), Print(Binary("||", Binary("&&", Truth(False), X_IS_NULL), X))]
    ),
    "forgotten_break": Block([Declare("x", MAYBE_BOOLEAN, Null()), While(X_IS_NULL, Break()), TEST_X]),
    "inherited_casts": Block(
        [Declare("x", MAYBE_BOOLEAN, Truth(True)), Fun("y", TEST_X), Block([Assign("x", Null()), Call("y")])]
    ),
}

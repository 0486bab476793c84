"""Expressions with strings and pairs: plain classes, a visitor, and a stack of scopes that is changed in place."""

from typing import Literal

from tcverify import Language

Name = Literal["a", "b"]


class CheckError(Exception):
    pass


class Expr:
    def accept(self, visitor):
        return getattr(visitor, "visit_" + type(self).__name__.lower())(self)


class Number(Expr):
    def __init__(self, value: Literal[0, 1]):
        self.value = value


class Text(Expr):
    def __init__(self):
        pass


class Add(Expr):
    def __init__(self, left: Expr, right: Expr):
        self.left, self.right = left, right


class Upper(Expr):
    def __init__(self, text: Expr):
        self.text = text


class Length(Expr):
    def __init__(self, text: Expr):
        self.text = text


class Choose(Expr):
    def __init__(self, test: Expr, zero: Expr, other: Expr):
        self.test, self.zero, self.other = test, zero, other


class Both(Expr):
    def __init__(self, first: Expr, second: Expr):
        self.first, self.second = first, second


class Second(Expr):
    def __init__(self, pair: Expr):
        self.pair = pair


class Local(Expr):
    def __init__(self, name: Name, value: Expr, body: Expr):
        self.name, self.value, self.body = name, value, body


class Use(Expr):
    def __init__(self, name: Name):
        self.name = name


class Checker:
    def __init__(self):
        self.scopes = []

    def require(self, node, wanted):
        found = node.accept(self)
        if found != wanted:
            raise CheckError(f"wanted {wanted}, found {found}")

    def visit_number(self, node):
        return "number"

    def visit_text(self, node):
        return "text"

    def visit_add(self, node):
        self.require(node.left, "number")
        self.require(node.right, "number")
        return "number"

    def visit_upper(self, node):
        self.require(node.text, "text")
        return "text"

    def visit_length(self, node):
        self.require(node.text, "text")
        return "number"

    def visit_choose(self, node):
        self.require(node.test, "number")
        result = node.zero.accept(self)
        self.require(node.other, result)
        return result

    def visit_both(self, node):
        return ("pair", node.first.accept(self), node.second.accept(self))

    def visit_second(self, node):
        pair = node.pair.accept(self)
        if pair[0] != "pair":
            raise CheckError("not a pair")
        return pair[2]

    def visit_local(self, node):
        self.scopes.append({node.name: node.value.accept(self)})
        result = node.body.accept(self)
        self.scopes.pop()
        return result

    def visit_use(self, node):
        for scope in reversed(self.scopes):
            if node.name in scope:
                return scope[node.name]
        raise CheckError(f"{node.name} is not defined")


class Interpreter:
    def __init__(self, values):
        self.values = values

    def visit_number(self, node):
        return node.value

    def visit_text(self, node):
        return "text"

    def visit_add(self, node):
        return abs(node.left.accept(self)) + abs(node.right.accept(self))

    def visit_upper(self, node):
        return node.text.accept(self).upper()

    def visit_length(self, node):
        return len(node.text.accept(self).strip())

    def visit_choose(self, node):
        return (node.other if abs(node.test.accept(self)) else node.zero).accept(self)

    def visit_both(self, node):
        return {"first": node.first.accept(self), "second": node.second.accept(self)}

    def visit_second(self, node):
        return node.pair.accept(self)["second"]

    def visit_local(self, node):
        return node.body.accept(Interpreter({**self.values, node.name: node.value.accept(self)}))

    def visit_use(self, node):
        return self.values[node.name]


language = Language(
    grammar=Expr,
    typecheck=lambda program: program.accept(Checker()),
    evaluate=lambda program: program.accept(Interpreter({})),
    rejects=(CheckError,),
)

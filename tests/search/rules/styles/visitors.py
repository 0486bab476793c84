"""Visitors over plain classes, chained scopes kept in the visitor, and types with their own `__eq__`."""

from __future__ import annotations

from dataclasses import replace

from tcverify import Language, Stuck


class TypingError(Exception):
    pass


class Type:
    pass


class IntType(Type):
    def __eq__(self, other):
        return isinstance(other, IntType)

    def __repr__(self):
        return "int"


class BoolType(Type):
    def __eq__(self, other):
        return isinstance(other, BoolType)

    def __repr__(self):
        return "bool"


class FunType(Type):
    def __init__(self, param: Type, result: Type):
        self.param = param
        self.result = result

    def __eq__(self, other):
        return isinstance(other, FunType) and self.param == other.param and self.result == other.result

    def __repr__(self):
        return "(%r -> %r)" % (self.param, self.result)  # noqa: UP031


class Node:
    def accept(self, visitor):
        return getattr(visitor, f"visit_{type(self).__name__.lower()}")(self)


class Number(Node):
    def __init__(self, value: int):
        self.value = value


class Less(Node):
    def __init__(self, left: Node, right: Node):
        self.left, self.right = left, right


class Cond(Node):
    def __init__(self, test: Node, yes: Node, no: Node):
        self.test, self.yes, self.no = test, yes, no


class Name(Node):
    def __init__(self, id: str):
        self.id = id


class Let(Node):
    def __init__(self, id: str, value: Node, body: Node):
        self.id, self.value, self.body = id, value, body


class Lambda(Node):
    def __init__(self, id: str, type: Type, body: Node):
        self.id, self.type, self.body = id, type, body


class Apply(Node):
    def __init__(self, function: Node, argument: Node):
        self.function, self.argument = function, argument


class Scope:
    def __init__(self, parent=None):
        self.parent = parent
        self.names = {}

    def define(self, name, value):
        self.names[name] = value

    def resolve(self, name):
        scope = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        raise TypingError(f"{name} is not defined")


class Scoped:
    def __init__(self):
        self.scope = Scope()

    def within(self, parent, name, value, body):
        previous, self.scope = self.scope, Scope(parent)
        self.scope.define(name, value)
        try:
            return body.accept(self)
        finally:
            self.scope = previous

    def visit_name(self, node):
        return self.scope.resolve(node.id)

    def visit_let(self, node):
        return self.within(self.scope, node.id, node.value.accept(self), node.body)


class Checker(Scoped):
    def require(self, node, expected):
        found = node.accept(self)
        if found != expected:
            raise TypingError("expected {}, found {}".format(expected, found))  # noqa: UP032

    def visit_number(self, node):
        return IntType()

    def visit_less(self, node):
        self.require(node.left, IntType())
        self.require(node.right, IntType())
        return BoolType()

    def visit_cond(self, node):
        self.require(node.test, BoolType())
        result = node.yes.accept(self)
        self.require(node.no, result)
        return result

    def visit_lambda(self, node):
        return FunType(node.type, self.within(self.scope, node.id, node.type, node.body))

    def visit_apply(self, node):
        function = node.function.accept(self)
        if not isinstance(function, FunType):
            raise TypingError(f"{function} cannot be called")
        self.require(node.argument, function.param)
        return function.result


class Function:
    def __init__(self, declaration, scope):
        self.declaration, self.scope = declaration, scope


class Interpreter(Scoped):
    def visit_number(self, node):
        return node.value

    def visit_less(self, node):
        left, right = node.left.accept(self), node.right.accept(self)
        if type(left) is not int or type(right) is not int:
            raise Stuck("only numbers are ordered")
        return left < right

    def visit_cond(self, node):
        test = node.test.accept(self)
        if test is not True and test is not False:
            raise Stuck("the test is not a boolean")
        return (node.yes if test else node.no).accept(self)

    def visit_lambda(self, node):
        return Function(node, self.scope)

    def visit_apply(self, node):
        function, argument = node.function.accept(self), node.argument.accept(self)
        return self.within(self.home(function), function.declaration.id, argument, function.declaration.body)

    def home(self, function):
        return function.scope


class Dynamic(Interpreter):
    def home(self, function):
        return self.scope


language = Language(Node, lambda e: e.accept(Checker()), lambda e: e.accept(Interpreter()), rejects=(TypingError,))
buggy = replace(language, evaluate=lambda e: e.accept(Dynamic()))

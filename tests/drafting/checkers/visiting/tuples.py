"""Visitors, an enum of types, a list field and a dict field."""

from enum import Enum


class Kind(Enum):
    NUMBER = 1
    OTHER = 2


class Node:
    def accept(self, visitor):
        return getattr(visitor, "visit_" + type(self).__name__.lower())(self)


class Number(Node):
    def __init__(self, value):
        self.value = value


class Sum(Node):
    def __init__(self, operands):
        self.operands = operands


class Struct(Node):
    def __init__(self, members):
        self.members = members


class TypeCheckVisitor:
    def visit_number(self, node):
        return Kind.NUMBER

    def visit_sum(self, node):
        for operand in node.operands[:1]:  # the bug
            assert operand.accept(self) is Kind.NUMBER
        return Kind.NUMBER

    def visit_struct(self, node):
        for member in node.members.values():
            member.accept(self)
        return Kind.OTHER


class EvalVisitor:
    def visit_number(self, node):
        return node.value

    def visit_sum(self, node):
        return sum(operand.accept(self) for operand in node.operands)

    def visit_struct(self, node):
        return {name: member.accept(self) for name, member in node.members.items()}

"""Checkers that were not written for tcverify, behind adapters."""

import ast

from tcverify import Grammar, IllTyped, Language


class TmRecord:
    def __init__(self, info, fields):
        self.info, self.fields = info, fields


class TmPred:
    def __init__(self, info, arg):
        self.info, self.arg, self.ty = info, arg, None


class TmZero:
    def __init__(self, info):
        self.info = info


def zero():
    return TmZero(None)


def pred(arg):
    return TmPred(None, arg)


def record(first):
    return TmRecord(None, {"a": first, "b": TmZero(None)})


def annotate(t):
    """Writes each type on its node."""
    if isinstance(t, TmRecord):
        for field in t.fields.values():
            annotate(field)
        t.ty = {label: field.ty for label, field in t.fields.items()}
    else:
        if isinstance(t, TmPred):
            annotate(t.arg)
        t.ty = "Nat"


def normalise(t):
    if isinstance(t, TmPred):
        return normalise(t.arg)
    if isinstance(t, TmRecord):
        return TmRecord(t.info, dict(t.fields))  # the fields never step
    return t


def is_value(t):
    return isinstance(t, TmZero) or (isinstance(t, TmRecord) and all(map(is_value, t.fields.values())))


records = Language(
    Grammar("term", term=[(zero,), (pred, "term"), (record, "term")]),
    lambda t: annotate(t) or t.ty,
    lambda t: normalise(t),
    is_value=is_value,
)


class Typer(ast.NodeVisitor):
    def visit_Constant(self, node):
        return type(node.value).__name__

    def visit_BinOp(self, node):
        left, right = self.visit(node.left), self.visit(node.right)
        if left != right:
            raise IllTyped(f"{left} + {right}")
        return left


def one():
    return "1"


def text():
    return "'a'"


def plus(left, right):
    return f"({left} + {right})"


SOURCE = Grammar("expr", expr=[(one,), (text,), (plus, "expr", "expr")])
python = Language(SOURCE, lambda source: Typer().visit(ast.parse(source, mode="eval").body))


class Leaf:
    def __init__(self, token):
        self.token = token


class Sum:
    def __init__(self, left, right):
        self.left, self.right = left, right


def parse(tokens):
    token = tokens.pop(0)
    if token != "(":
        return Leaf(token)
    left, _, right, _ = parse(tokens), tokens.pop(0), parse(tokens), tokens.pop(0)
    return Sum(left, right)


def type_of(node):
    if isinstance(node, Leaf):
        return "int" if node.token.isdigit() else "str"
    left, right = type_of(node.left), type_of(node.right)
    if left != right:
        raise IllTyped(f"{left} + {right}")
    return left


parsed = Language(SOURCE, lambda source: type_of(parse(source.replace("(", "( ").replace(")", " )").split())))

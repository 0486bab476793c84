"""Statements in nested scopes, checked by a visitor."""

from __future__ import annotations
from dataclasses import dataclass
from enum import Enum
from typing import Literal
from tcverify import Language


class T(Enum):
    INT = "int"
    BOOL = "bool"
    STR = "str"


Name = Literal["x", "y"]


class SemanticError(Exception):
    pass


@dataclass
class Const:
    value: Literal[1, True, "s"]


@dataclass
class Ident:
    name: Name


@dataclass
class Binary:
    op: Literal["-", "<", "and", "++"]
    left: Expr
    right: Expr


@dataclass
class Unary:
    op: Literal["-", "!"]
    operand: Expr


Expr = Const | Ident | Binary | Unary


@dataclass
class Declare:
    name: Name
    type: T
    init: Expr


@dataclass
class Assign:
    name: Name
    value: Expr


@dataclass
class If:
    cond: Expr
    then: list[Stmt]


@dataclass
class Print:
    value: Expr


Stmt = Declare | Assign | If | Print


@dataclass
class Program:
    body: list[Stmt]


class Checker:
    def __init__(self):
        self.scopes = [{}]

    def visit(self, node):
        return getattr(self, "visit_" + type(node).__name__)(node)

    def lookup(self, name):
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        raise SemanticError(name)

    def require(self, got, want):
        if got is not want:
            raise SemanticError(f"{got} {want}")

    def visit_Program(self, node):
        for s in node.body:
            self.visit(s)

    def visit_Declare(self, node):
        self.require(self.visit(node.init), node.type)
        self.scopes[-1][node.name] = node.type

    def visit_Assign(self, node):
        self.require(self.visit(node.value), self.lookup(node.name))

    def visit_If(self, node):
        self.require(self.visit(node.cond), T.BOOL)
        self.scopes.append({})
        for s in node.then:
            self.visit(s)
        self.scopes.pop()

    def visit_Print(self, node):
        self.require(self.visit(node.value), T.STR)

    def visit_Const(self, node):
        if isinstance(node.value, bool):
            return T.BOOL
        return T.INT if isinstance(node.value, int) else T.STR

    def visit_Ident(self, node):
        return self.lookup(node.name)

    def visit_Unary(self, node):
        t = self.visit(node.operand)
        self.require(t, T.INT if node.op == "-" else T.BOOL)
        return t

    def visit_Binary(self, node):
        left, right = self.visit(node.left), self.visit(node.right)
        self.require(right, left)
        if node.op == "-":
            self.require(left, T.INT)
            return T.INT
        if node.op == "<":
            self.require(left, T.INT)  # only numbers
            return T.BOOL  # a comparison
        if node.op == "and":
            self.require(left, T.BOOL)
            return T.BOOL
        self.require(left, T.STR)
        return T.STR


def as_(kind, v):
    if type(v) is not kind:
        raise RuntimeError("bad operand")
    return v


class Machine:
    def __init__(self):
        self.frames, self.out = [{}], []

    def frame(self, name):
        for f in reversed(self.frames):
            if name in f:
                return f
        raise RuntimeError("undefined")

    def ev(self, e):
        match e:
            case Const(v):
                return v
            case Ident(x):
                return self.frame(x)[x]
            case Unary("-", a):
                return -as_(int, self.ev(a))
            case Unary("!", a):
                return not as_(bool, self.ev(a))
            case Binary(op, a, b):
                l, r = self.ev(a), self.ev(b)
                if op == "-":
                    return as_(int, l) - as_(int, r)
                if op == "<":
                    return as_(int, l) < as_(int, r)
                if op == "and":
                    return as_(bool, l) & as_(bool, r)
                return as_(str, l) + as_(str, r)

    def ex(self, s):
        match s:
            case Declare(x, _, e):
                self.frames[-1][x] = self.ev(e)
            case Assign(x, e):
                self.frame(x)[x] = self.ev(e)
            case Print(e):
                self.out.append(as_(str, self.ev(e)))
            case If(c, body):
                if as_(bool, self.ev(c)):
                    self.frames.append({})
                    for t in body:
                        self.ex(t)
                    self.frames.pop()


def run(p):
    m = Machine()
    for s in p.body:
        m.ex(s)
    return m.out


language = Language(grammar=Program, typecheck=lambda p: Checker().visit(p), evaluate=run, rejects=(SemanticError,))

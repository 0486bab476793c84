from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Token:
    kind: str
    text: str


class Expr:
    pass


class Stmt:
    pass


@dataclass
class Literal(Expr):
    value: int | str
    line: int


@dataclass
class Name(Expr):
    id: str
    line: int


@dataclass
class Binary(Expr):
    op: str
    left: Expr
    right: Expr
    line: int


@dataclass
class Assign(Stmt):
    name: str
    value: Expr
    line: int


@dataclass
class If(Stmt):
    test: Expr
    body: list[Stmt]
    line: int


@dataclass
class Program:
    statements: list[Stmt]

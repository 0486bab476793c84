"""The syntax of a small formula language."""

from __future__ import annotations

from dataclasses import dataclass


class Expr:
    pass


@dataclass
class Const(Expr):
    value: int | bool | str


@dataclass
class Name(Expr):
    name: str


@dataclass
class Length(Expr):
    text: Expr


@dataclass
class Plus(Expr):
    left: Expr
    right: Expr


@dataclass
class Minus(Expr):
    left: Expr
    right: Expr


@dataclass
class If(Expr):
    test: Expr
    then: Expr
    otherwise: Expr


@dataclass
class Let(Expr):
    name: str
    value: Expr
    body: Expr

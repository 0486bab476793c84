"""Tuple types count as equal when one is a prefix of the other. One environment is updated in place."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language


@dataclass
class One: ...


@dataclass
class Tuple:
    items: list[One]


@dataclass
class Assign:
    name: Literal["t", "u"]
    value: One | Tuple


@dataclass
class Index:
    name: Literal["t", "u"]
    position: Literal[0, 1]


@dataclass
class Module:
    body: list[Assign | Index]


class Checker:
    def check(self, module):
        self.env = {}
        for statement in module.body:
            if isinstance(statement, Assign):
                found = self.type_of(statement.value)
                if statement.name not in self.env:
                    self.env[statement.name] = found
                elif not self.equal(self.env[statement.name], found):
                    raise IllTyped(f"{statement.name} changes its type")
            else:
                found = self.env.get(statement.name)
                if not isinstance(found, tuple) or statement.position >= len(found):
                    raise IllTyped("no such item")

    def type_of(self, expr):
        return "int" if isinstance(expr, One) else tuple(self.type_of(item) for item in expr.items)

    def equal(self, one, other):
        return one == other


class Prefixes(Checker):
    def equal(self, one, other):
        if isinstance(one, tuple) and isinstance(other, tuple):
            return all(self.equal(a, b) for a, b in zip(one, other))  # noqa: B905
        return one == other


def run(module):
    env, printed = {}, []
    for statement in module.body:
        if isinstance(statement, Assign):
            value = statement.value
            env[statement.name] = 1 if isinstance(value, One) else [1 for _ in value.items]
        else:
            printed.append(env[statement.name][statement.position])
    return printed


language = Language(Module, Checker().check, run, size=7)
buggy = replace(language, typecheck=Prefixes().check)

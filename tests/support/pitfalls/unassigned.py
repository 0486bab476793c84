"""A variable that one branch assigns counts as assigned. The checker keeps a set, prints, and exits to reject."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace

from tcverify import Language


@dataclass
class Assign:
    name: str


@dataclass
class Print:
    name: str


@dataclass
class If:
    test: bool
    body: list[Statement]


Statement = Assign | Print | If


@dataclass
class Module:
    body: list[Statement]


class Checker:
    def check(self, module):
        self.block(module.body, set())

    def block(self, body, assigned):
        for statement in body:
            match statement:
                case Assign(name):
                    assigned.add(name)
                case Print(name) if name not in assigned:
                    print(f"error: {name} may have no value")
                    sys.exit(1)
                case If(_, inner):
                    self.branch(inner, assigned)

    def branch(self, body, assigned):
        self.block(body, set(assigned))


class OneScope(Checker):
    def branch(self, body, assigned):
        self.block(body, assigned)


def execute(body, store):
    for statement in body:
        match statement:
            case Assign(name):
                store[name] = 1
            case Print(name):
                value = store[name]
                print(value)
            case If(True, inner):
                execute(inner, store)


language = Language(
    Module, Checker().check, lambda module: execute(module.body, {}), rejects=SystemExit, size=4, width=2
)
buggy = replace(language, typecheck=OneScope().check)

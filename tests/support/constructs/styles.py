"""One small calculus, with its syntax written in each of the ways that users write it."""

from __future__ import annotations

from collections import namedtuple
from dataclasses import dataclass, field
from typing import NamedTuple

from constructs.common import Name
from tcverify import Grammar


class Node:
    def accept(self, visitor):
        return getattr(visitor, f"visit_{type(self).__name__}")(self)


class Use(Node):
    def __init__(self, name):
        self.name = name


class Bind(Node):
    __match_args__ = ("name", "body")

    def __init__(self, name, body):
        super().__init__()
        self.name, self.body, self.used = name, body, False


class Many(Node):
    def __init__(self, items):
        self.items = items


class Resolver:
    """Writes on the program, and on a node of its own making."""

    def __init__(self):
        self.binders = [Bind("y", None)]

    def visit_Use(self, node):
        binder = next(each for each in reversed(self.binders) if each.name == node.name)
        binder.used = True
        return binder is self.binders[0]

    def visit_Bind(self, node):
        self.binders.append(node)
        inner = node.body.accept(self)
        return self.binders.pop().used, inner

    def visit_Many(self, node):
        return [each.accept(self) for each in node.items], len(set(node.items))


def use(name):
    return {"kind": "use", "name": name}


def bind(name, body):
    return {"kind": "bind", "name": name, "body": body}


def many(items):
    return ["many", *items]


def free_in_data(term):
    match term:
        case {"kind": "use", "name": name}:
            return {name}
        case {"kind": "bind"}:
            return free_in_data(term["body"]) - {term["name"]}
        case ["many", *items]:
            return set().union(*map(free_in_data, items))


class Ref(NamedTuple):
    name: Name


class Let(NamedTuple):
    name: Name
    body: Ref | Let


Word, Scoped, Group = namedtuple("Word", "name"), namedtuple("Scoped", "name body"), namedtuple("Group", "items")


def renamed(term):
    if type(term) in (Ref, Word):
        return term._replace(name="z") if term == ("x",) else term
    if isinstance(term, Group):
        return Group([renamed(each) for each in term[0]])
    name, body = term
    return term if name == "x" else type(term)(name, renamed(body))


@dataclass(slots=True)
class Atom:
    name: Name
    depth: int = field(default=0, init=False)


@dataclass(slots=True, kw_only=True)
class Block:
    items: list[Atom | Block]

    def __post_init__(self):
        self.items = self.items[::-1]


def deepened(term, depth=1):
    if isinstance(term, Atom):
        term.depth += depth
    else:
        for item in term.items:
            deepened(item, depth + 1)
    return term


def grammar(use, bind, many):
    return Grammar("term", term=[(use, "name"), (bind, "name", "term"), (many, ["term"])], name=["x", "y"])


#: A function of a program, its grammar, and a depth.
STYLES = {
    "plain classes": (lambda term: term.accept(Resolver()), grammar(Use, Bind, Many), 2),
    "nested plain classes": (
        lambda term: term.accept(Resolver()),
        Grammar("term", term=[(Use, "name"), (Bind, "name", "term")], name=["x", "y"]),
        4,
    ),
    "functions that make data": (free_in_data, grammar(use, bind, many), 2),
    "typed named tuples": (renamed, Ref | Let, 3),
    "untyped named tuples": (renamed, grammar(Word, Scoped, Group), 2),
    "slots and keywords": (lambda term: (deepened(term), term == Block(items=[])), Atom | Block, 2),
}

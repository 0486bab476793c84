"""Which of the user's objects are nodes, where in the program each stands, and which are types."""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tcverify.explain.inspecting import attributes
from tcverify.explain.transcript import NodePath
from tcverify.model.syntax import Dialect, Rule, Sort, Syntax, Tree, counted_collection, size_of

_TYPE_SORT = re.compile(r"type|^typ?$", re.I)
_BASE_TYPE = re.compile(r"(t|ty)?_?(int|integer|nat|num|number|real|float|bool|boolean|str|string)_?(t|ty|type)?", re.I)
_TYPE_CLASS = re.compile(r"Type$|^Ty$")
_MOST_ADOPTED = 2000


class _Node(NamedTuple):
    """An object of the program, which is held so that its id stays its own."""

    made: object
    path: NodePath
    #: None for a node that the checker made of the one at `path`.
    tree: Tree | None


def is_of_types(sort: Sort, syntax: Syntax) -> bool:
    """Going by its name; or by a constant such as `Int`, if it holds nothing but its own kind."""
    if sort is syntax.start:
        return False
    has_a_base = any(not rule.fields and _BASE_TYPE.fullmatch(rule.name) for rule in sort.rules)
    parts = {part for rule in sort.rules for part in rule.fields}
    return bool(_TYPE_SORT.search(sort.name)) or (has_a_base and parts <= {sort})


class Inventory:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        #: By id: the nodes of the program, and its lists of nodes.
        self.nodes: dict[int, _Node] = {}
        self.blocks: dict[int, object] = {}
        self._rules = {rule.make: rule for rule in syntax.constructors if isinstance(rule.make, type)}
        #: The classes that several builders make, so that the class does not tell which one did.
        self._ambiguous: set[type] = set()
        self._types: set[Rule] = set()
        self._type_classes: set[type] = set()
        self._note_types(lambda sort: is_of_types(sort, syntax) and " | " not in sort.name)

    def build(self, tree: Tree, dialect: Dialect, path: NodePath = ()) -> object:
        """A copy of the program, whose nodes are then known."""
        rule = tree.rule
        if rule.kind == "atom":
            return dialect.get(rule, rule.make)
        children = [self.build(child, dialect, (*path, index)) for index, child in enumerate(tree.children)]
        made = rule.apply(children, dialect.get(rule))
        if rule.kind == "sequence" and size_of(tree):
            self.blocks[id(made)] = made
        elif rule.kind == "node" and rule.make is not counted_collection and not isinstance(made, str | int | None):
            self.nodes[id(made)] = _Node(made, path, tree)
            if type(made).__module__ != "builtins" and self._rules.setdefault(type(made), rule) is not rule:
                self._ambiguous.add(type(made))
        return made

    def adopt(self, term: object, path: NodePath | None = None) -> None:
        """Take the classes of an elaborated or a parsed term as those of nodes. It stands for the node at `path`."""
        if path is not None and type(term).__module__ != "builtins":
            self.nodes.setdefault(id(term), _Node(term, path, None))
        parts = [term]
        for part in parts:
            is_type = self.is_type(part) or any(_TYPE_CLASS.search(cls.__name__) for cls in type(part).__mro__[1:])
            if len(parts) > _MOST_ADOPTED or is_type or isinstance(part, enum.Enum | ast.AST) or callable(part):
                continue
            fields = attributes(part)
            parts += part if type(part) is list or type(part) is tuple else fields.values()
            if type(part).__module__ != "builtins" and not isinstance(part, Mapping):
                self._adopt_class(type(part), tuple(fields))

    def _adopt_class(self, cls: type, fields: tuple[str, ...]) -> Rule:
        if cls not in self._rules:
            self._rules[cls] = Rule("node", cls, (self._syntax.start,) * len(fields), cls.__name__.lower(), fields)
        return self._rules[cls]

    def note_type(self, type_: object) -> None:
        """Something that the checker gave as a type, so that its like are types too."""
        if rule := self.rule_of(type_):
            self._note_types(lambda sort: rule in sort.rules)
            self._types |= set() if rule in self._syntax.constructors else {rule}
        elif type(type_).__module__ != "builtins":
            self._type_classes.add(type(type_))

    def _note_types(self, is_type: Callable[[Sort], bool]) -> None:
        """Annotations are nodes too, but a call about one, such as a subtype test, is no step of a derivation."""
        rules = {rule for sort in self._syntax.sorts if is_type(sort) for rule in sort.rules}
        self._types |= rules - set(self._syntax.start.rules)

    def rule_of(self, value: object) -> Rule | None:
        node = self.nodes.get(id(value))
        if node and node.tree:
            return node.tree.rule
        if isinstance(value, ast.mod | ast.stmt | ast.expr):
            return self._adopt_class(type(value), ())
        return self._rules.get(type(value))

    def path_of(self, value: object) -> NodePath | None:
        return self.nodes[id(value)].path if id(value) in self.nodes else None

    def is_term(self, value: object) -> bool:
        rule = self.rule_of(value)
        return rule is not None and rule not in self._types

    def is_type(self, value: object) -> bool:
        return self.rule_of(value) in self._types or (type(value) in self._type_classes and not self.rule_of(value))

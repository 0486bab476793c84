"""What the premise made of each node of a program, in the terms that mutation needs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from tcverify.model.syntax import Sort, Syntax, Tree
from tcverify.search.variation.outlines import Shapes

_WRITTEN_DEPTH = 6


class Typing(NamedTuple):
    """A node's type, for a premise that is a typechecker."""

    outline: Hashable
    shape: Hashable
    #: The outlines and shapes of its parts, such as the parameter of a function type.
    parts: tuple[Hashable, ...]
    #: The type and then its parts as a program would write them, by sort, where the grammar can.
    written: dict[Sort, list[Tree]]


class Typer:
    def __init__(self, syntax: Syntax, shapes: Shapes) -> None:
        self._syntax = syntax
        self._shapes = shapes
        self._sorts: dict[type, list[Sort]] = {}

    def typings(self, nodes: dict[int, object], types: dict[int, object]) -> dict[int, Typing]:
        """By the number of the node. One that was given no type, such as an annotation, stands for itself."""
        return {
            number: self._describe(types[number], opened=True) if number in types else self._describe(node, False)
            for number, node in nodes.items()
        }

    def _describe(self, type_: object, opened: bool) -> Typing:
        shapes = self._shapes
        pieces = shapes.pieces(type_)
        written: dict[Sort, list[Tree]] = {}
        for value in (type_, *pieces) if opened else ():
            for sort in self._sorts_for(type(value)):
                if tree := self._write(value, sort, _WRITTEN_DEPTH):
                    written.setdefault(sort, []).append(tree)
        parts = *map(shapes.shape, pieces), *map(shapes.outline, pieces)
        return Typing(shapes.outline(type_), shapes.shape(type_), parts, written)

    def _sorts_for(self, cls: type) -> list[Sort]:
        if cls not in self._sorts:
            sorts = self._syntax.sorts
            self._sorts[cls] = [s for s in sorts if any(r.kind == "node" and r.make in cls.__mro__ for r in s.rules)]
        return self._sorts[cls]

    def _write(self, value: object, sort: Sort, depth: int) -> Tree | None:
        """A tree that would build something like `value`."""
        for rule in sort.rules if depth else ():
            if rule.kind == "atom":
                if value is rule.make or (
                    type(value) in (str, int) and type(rule.make) is type(value) and value == rule.make
                ):
                    return Tree(rule)
            elif rule.make in type(value).__mro__ or (rule.kind == "sequence" and type(value) in (tuple, list)):
                if rule.kind == "sequence" and isinstance(value, dict | set | frozenset):
                    value = [*value.items()] if isinstance(value, dict) else sorted(value, key=repr)
                parts = value if isinstance(value, tuple | list) else [*self._shapes.parts(value)][: len(rule.fields)]
                if len(parts) == len(rule.fields):
                    children = [
                        self._write(part, field, depth - 1) for part, field in zip(parts, rule.fields, strict=True)
                    ]
                    return Tree(rule, tuple(filter(None, children))) if all(children) else None
        return None

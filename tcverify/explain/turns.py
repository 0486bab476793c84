"""Loops that judge or run one node in each turn, as in `for statement in body: match statement: ...`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple

from tcverify.model.source import Definition, Sources, is_installed


class Loop(NamedTuple):
    #: The lines of a turn, from the statement that asks what kind of node it has.
    lines: range
    #: The variables that may hold the node.
    subjects: tuple[str, ...]
    #: The variables that belong to one turn, and so are no part of the state.
    temporaries: frozenset[str]


class Loops:
    """Finds the loops of each function that dispatch on a variable, the outermost first."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._known: dict[CodeType, list[Loop]] = {}

    def of(self, code: CodeType) -> list[Loop]:
        if code not in self._known:
            function = None if is_installed(code.co_filename) else self._sources.definition(code)
            self._known[code] = list(_loops(function)) if function else []
        return self._known[code]


def _loops(function: Definition) -> Iterator[Loop]:
    for loop in ast.walk(function):
        if isinstance(loop, ast.For | ast.While) and (found := next(_dispatches(loop.body), None)):
            line, test = found
            stores = [name for name in _names(function) if isinstance(name.ctx, ast.Store)]
            earlier = {name.id for name in stores if name.lineno < loop.lineno}
            earlier |= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
            temporaries = frozenset(name.id for name in stores) - earlier
            subjects = tuple(name.id for name in _names(test))
            yield Loop(range(line, (loop.body[-1].end_lineno or line) + 1), subjects, temporaries)


def _dispatches(body: Sequence[ast.stmt]) -> Iterator[tuple[int, ast.expr]]:
    for statement in body:
        match statement:
            case ast.Match(subject=subject):
                yield statement.lineno, subject
            case ast.If(test=test, orelse=[ast.If()]):
                yield statement.lineno, test
            case ast.If(test=test) if any(name.id in ("isinstance", "type") for name in _names(test)):
                yield statement.lineno, test
            case ast.Try(body=inner):
                yield from _dispatches(inner)


def _names(tree: ast.AST) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name)]

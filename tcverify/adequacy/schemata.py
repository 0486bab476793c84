"""Mutant schemata: many bugs in one copy of the checker, each behind a switch, so that it is compiled only once."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence
from typing import TypeVar

from tcverify.adequacy.editing import Edit, span
from tcverify.adequacy.planting import Planting

T = TypeVar("T")

#: The names by which edited code reaches the switch.
_IS_ON, _SAW = "_tcverify_is_on", "_tcverify_saw"


class Switch:
    """Turns on one bug at a time, by its number. Only for a worker: it adds to the built-in names."""

    def __init__(self) -> None:
        self.on: int | None = None
        #: For each bug whose place has been reached since this was cleared: how often it could have made a difference.
        self.chances: dict[int, int] = {}
        setattr(builtins, _IS_ON, self._is_on)
        setattr(builtins, _SAW, self._saw)

    def _is_on(self, number: int) -> bool:
        self.chances[number] = self.chances.get(number, 0) + 1
        return number == self.on

    def _saw(self, number: int, constant: bool, value: T) -> T:
        """A bug that puts a constant in place of a test makes no difference when the test agrees with it."""
        if value is constant and number in self.chances:
            self.chances[number] -= 1
        return value


def schema_of(bugs: Sequence[Planting]) -> dict[str, list[Edit]]:
    """The edits, by file, that put each bug behind the switch under its index."""
    insertions = []
    for number, bug in enumerate(bugs):
        node, text = _as_an_expression(bug)
        start, end = span(node)
        before, after = f"(({text}) if {_IS_ON}({number}) else (", "))"
        if text in ("True", "False"):
            before, after = f"{before}{_SAW}({number}, {text}, (", "))))"
        # At one place, expressions close before others open, and the outermost opens first and closes last.
        insertions.append(((start, 1, -end[0], -end[1], number), bug.definition.file, before))
        insertions.append(((end, 0, -start[0], -start[1], -number), bug.definition.file, after))
    edits: dict[str, list[Edit]] = {}
    for (place, *_), file, text in sorted(insertions):
        edits.setdefault(file, []).append(Edit(place, place, text))
    return edits


def _as_an_expression(bug: Planting) -> tuple[ast.AST, str]:
    """A statement is dropped by changing a part of it, so that no line moves."""
    match bug.node:
        case ast.Expr(value=call):
            return call, "None"
        case ast.Assert(test=test):
            return test, "True"
        case ast.Assign(targets=[ast.Subscript(value=table, slice=key)]):
            return table, "[]" if isinstance(key, ast.Slice) else "{}"
        case ast.AugAssign(target=target, value=value):
            return value, f"({ast.unparse(target)}).__class__()"
    return bug.node, bug.text

"""Editing the user's code so that any program that uses some arms is discarded. Every engine can search that."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence

from tcverify.blame.arms import Arm, parsed
from tcverify.model.source import source_of
from tcverify.search.question import ASSUME


def masks(arms: Collection[Arm]) -> dict[str, str] | None:
    """A question's `edits`, or None if one of the arms has no place for the discard. No line moves."""
    edits = {}
    for file in {arm.file for arm in arms}:
        module, insertions = parsed(file), []
        for first in {_first_expression(module, arm) for arm in arms if arm.file == file}:
            if first is None:
                return None
            insertions += [(first.lineno, first.col_offset, f"({ASSUME}(False) or (")]
            insertions += [(first.end_lineno or 0, first.end_col_offset or 0, "))")]
        lines = [line.encode() for line in source_of(file).removesuffix("\n").split("\n")]
        for line, column, text in sorted(insertions, reverse=True):
            lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
        edits[file] = b"\n".join(lines).decode()
    return edits


def _first_expression(module: ast.Module, arm: Arm) -> ast.expr | None:
    """The first that the arm evaluates once it has been chosen."""
    for node in ast.walk(module):
        match node:
            case ast.FunctionDef(lineno=line, body=body) if line == arm.line and not arm.case:
                return _first_in(body)
            case ast.match_case(pattern=head, body=body) | ast.If(test=head, body=body) if head.lineno == arm.line:
                if arm.case and body[-1].end_lineno == arm.end_line:
                    return _first_in(body)
    statements = [node for node in ast.walk(module) if isinstance(node, ast.stmt) and node.lineno == arm.line]
    return _first_in(statements[:1]) if arm.case else None


def _first_in(body: Sequence[ast.stmt]) -> ast.expr | None:
    for statement in body:
        match statement:
            case ast.Expr(value=ast.Constant()) | ast.Pass() | ast.FunctionDef() | ast.Global() | ast.Nonlocal():
                continue
            case ast.Return(value=value) | ast.Expr(value=value) | ast.Assign(value=value) | ast.Raise(exc=value):
                return value
            case ast.AugAssign(value=value) | ast.AnnAssign(value=value) | ast.Match(subject=value):
                return value
            case ast.If(test=value) | ast.While(test=value) | ast.Assert(test=value) | ast.For(iter=value):
                return value
            case ast.With(items=[first, *_]):
                return first.context_expr
            case ast.Try(body=inner):
                return _first_in(inner)
        break
    return None

"""The places in a function that `cover` asks about, and the edits that make each announce itself."""

from __future__ import annotations

import ast
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from tcverify.adequacy.editing import Code, Definition, Edit, own_nodes, span, with_edits
from tcverify.errors import Stopped
from tcverify.model.judging import always_fine
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.runtime.pool import isolated
from tcverify.search.question import MARK, Job
from tcverify.search.runner import Runner

_LEAVES = ast.Return, ast.Raise, ast.Break, ast.Continue
_BRANCHING = ast.If, ast.Match, ast.For, ast.While, ast.Try
_LONGEST_NAME = 60
_SAMPLES, _SAMPLING_SECONDS = 3000, 5.0


@dataclass(eq=False)
class Branch:
    definition: Definition
    #: The line that runs first, and a few words on how it is reached; none for the function's start.
    line: int
    words: str
    #: The exception that it must end with, if any.
    raises: type | None
    #: What it passes to `sometimes`.
    label: str
    #: It only returns None or False.
    says_no: bool = False


class Branches:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.all: list[Branch] = []
        self.entries: dict[Definition, Branch] = {}
        self.edits: dict[str, list[Edit]] = {}
        for definition in code.definitions:
            self._definition, node, count = definition, definition.node, len(self.all)
            self._block(node.body if ast.get_docstring(node) is None else node.body[1:], "", None)
            if len(self.all) > count:
                self.entries[definition] = self.all[count]

    def met_by_the_premise(self, job: Job) -> set[Branch]:
        """The branches that checking some small random program takes, whether it is accepted or not."""
        syntax = job.question.syntax

        def labels() -> set[str]:
            runner = Runner(replace(with_edits(job, self.edits).question, conclusion=always_fine), job.bounds.fuel)
            sampler, deadline = Sampler(Space(syntax), Random(0)), time.monotonic() + _SAMPLING_SECONDS
            for count in range(_SAMPLES):
                if time.monotonic() < deadline:
                    runner.run(sampler.tree(syntax.start, UNBOUNDED, count % 12))
            return runner.labels_met

        try:
            met = isolated(labels, 4 * _SAMPLING_SECONDS)
        except Stopped:
            met = set()
        return {branch for branch in self.all if branch.label in met}

    def _new(self, line: int, words: str, raises: type | None) -> str:
        """Record a branch, and give the call that announces it. That call returns None."""
        self.all.append(Branch(self._definition, line, words, raises, f"\0{len(self.all)}"))
        return f"{MARK}(True, {self.all[-1].label!r})"

    def _surround(self, node: ast.stmt | ast.expr, before: str, after: str = "") -> None:
        start, end = span(node)
        self.edits.setdefault(self._definition.file, []).extend([Edit(start, start, before), Edit(end, end, after)])

    def _mark(self, block: Sequence[ast.stmt], words: str, raises: type | None) -> None:
        """Announce the start of a block, without adding a line."""
        for statement in block:
            match statement:
                case ast.If(test=head) | ast.While(test=head) | ast.For(iter=head) | ast.Match(subject=head):
                    pass
                case ast.With(items=[ast.withitem(context_expr=head), *_]):
                    pass
                case ast.Try(body=body) | ast.TryStar(body=body):
                    return self._mark(body, words, raises)
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Global() | ast.Nonlocal():
                    continue
                case _:
                    self._surround(statement, f"{self._new(statement.lineno, words, raises)}; ")
                    self.all[-1].says_no = ast.unparse(statement) in ("return", "return None", "return False")
                    return None
            return self._surround(head, f"({self._new(statement.lineno, words, raises)} or (", "))")

    def _block(self, block: Sequence[ast.stmt], words: str | None, raises: type | None) -> None:
        """`raises` is the exception that the enclosing block must end with."""
        if words is not None:
            self._mark(block, words, self._code.dead_end(block, self._definition) or raises)
        for index, statement in enumerate(block):
            rest = self._code.dead_end(block[index:], self._definition) or raises
            if index and isinstance(block[index - 1], _BRANCHING) and not isinstance(statement, ast.If):
                self._mark(block[index:], f"after line {block[index - 1].lineno}", rest)
            self._statement(statement, rest)

    def _statement(self, statement: ast.stmt, raises: type | None, chained: bool = False) -> None:
        match statement:
            case ast.If(test=test, body=body, orelse=otherwise):
                self._block(body, f"if {_text(test)}", raises)
                if len(otherwise) == 1 and isinstance(otherwise[0], ast.If):
                    self._statement(otherwise[0], raises, chained=True)
                elif otherwise:
                    self._block(otherwise, f"unless {_text(test)}", raises)
                elif not (chained or isinstance(body[-1], _LEAVES) or self._code.dead_end(body, self._definition)):
                    self._surround(test, "((", f") or {self._new(statement.lineno, f'unless {_text(test)}', raises)})")
            case ast.Match(cases=cases):
                for case in cases:
                    guard = f" if {_text(case.guard)}" if case.guard else ""
                    self._block(case.body, f"case {_text(case.pattern)}{guard}", raises)
            case ast.For() | ast.While():
                self._block(statement.body, f"the loop of line {statement.lineno}", raises)
                self._block(statement.orelse, f"the else of line {statement.lineno}", raises)
            case ast.Try() | ast.TryStar():
                self._block(statement.body, None, None)
                for handler in statement.handlers:
                    self._block(handler.body, f"except {_text(handler.type) if handler.type else ''}".strip(), raises)
                self._block(statement.orelse, None, raises)
                self._block(statement.finalbody, None, raises)
            case ast.With(body=body):
                self._block(body, None, raises)
            case ast.Return() | ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.Expr():
                for node in own_nodes(statement):
                    if isinstance(node, ast.IfExp):
                        for arm, word in ((node.body, "if"), (node.orelse, "unless")):
                            ends = self._code.dead_end([ast.Expr(arm)], self._definition) or raises
                            self._surround(
                                arm, f"({self._new(arm.lineno, f'{word} {_text(node.test)}', ends)} or (", "))"
                            )


def _text(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."

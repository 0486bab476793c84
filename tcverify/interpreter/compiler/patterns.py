"""Compiling `match`."""

from __future__ import annotations

import ast
from typing import TypeAlias

from tcverify.interpreter.compiler.calls import Calls
from tcverify.interpreter.compiler.code import NEXT, Label

#: The register that holds each captured name. Names are bound only once the whole pattern has matched.
_Captures: TypeAlias = dict[str, int]


class Patterns(Calls):
    def block(self, statements: list[ast.stmt]) -> None:
        raise NotImplementedError

    def _Match(self, node: ast.Match) -> None:
        subject, done = self.move(self.expression(node.subject)), Label()
        for case in node.cases:
            failed = Label()
            captures: _Captures = {}
            self.dispatch(case.pattern, subject, failed, captures)
            for name, register in captures.items():
                self.store(name, register)
            if case.guard:
                self.condition(case.guard, failed)
            self.block(case.body)
            self.jump(done)
            self.place(failed)
        self.place(done)

    def _MatchValue(self, node: ast.MatchValue, subject: int, failed: Label, captures: _Captures) -> None:
        self.branch(failed, "truth", self.compute("equal", subject, self.expression(node.value)))

    def _MatchSingleton(self, node: ast.MatchSingleton, subject: int, failed: Label, captures: _Captures) -> None:
        self.branch(failed, "truth", self.compute("is", subject, self.constant(node.value)))

    def _MatchAs(self, node: ast.MatchAs, subject: int, failed: Label, captures: _Captures) -> None:
        if node.pattern:
            self.dispatch(node.pattern, subject, failed, captures)
        if node.name:
            captures[node.name] = subject

    def _MatchOr(self, node: ast.MatchOr, subject: int, failed: Label, captures: _Captures) -> None:
        matched = Label()
        common: _Captures = {}
        for alternative in node.patterns:
            following = failed if alternative is node.patterns[-1] else Label()
            own: _Captures = {}
            self.dispatch(alternative, subject, following, own)
            for name, register in own.items():
                common[name] = self.move(register, common.get(name))
            if following is not failed:
                self.jump(matched)
                self.place(following)
        self.place(matched)
        captures.update(common)

    def _part(self, operation: str, failed: Label, *arguments: int) -> int:
        result = self.temporary()
        self.emit(NEXT, operation, *arguments, result=result, target=failed)
        return result

    def _MatchClass(self, node: ast.MatchClass, subject: int, failed: Label, captures: _Captures) -> None:
        cls = self.expression(node.cls)
        names = self.value(self.pool.row(map(self.pool.const, node.kwd_attrs)))
        self.branch(failed, "match_class", subject, cls)
        patterns = [*node.patterns, *node.kwd_patterns]
        count = self.constant(len(node.patterns))
        parts = [
            self._part("match_attribute", failed, subject, cls, self.constant(i), count, names)
            for i in range(len(patterns))
        ]
        for pattern, part in zip(patterns, parts, strict=True):
            self.dispatch(pattern, part, failed, captures)

    def _MatchSequence(self, node: ast.MatchSequence, subject: int, failed: Label, captures: _Captures) -> None:
        star = next((i for i, each in enumerate(node.patterns) if isinstance(each, ast.MatchStar)), None)
        self.branch(failed, "match_sequence", subject)
        row = self._part("match_items", failed, subject, self.constant(len(node.patterns)), self.constant(star))
        for index, pattern in enumerate(node.patterns):
            self.dispatch(pattern, self.compute("item", row, self.constant(index)), failed, captures)

    def _MatchStar(self, node: ast.MatchStar, subject: int, failed: Label, captures: _Captures) -> None:
        if node.name:
            captures[node.name] = self.compute("new_list", subject)

    def _MatchMapping(self, node: ast.MatchMapping, subject: int, failed: Label, captures: _Captures) -> None:
        self.branch(failed, "match_mapping", subject)
        if not all(isinstance(key, ast.Constant) for key in node.keys):  # these may repeat, or raise
            length, wanted = self.call(self.constant(len), subject), self.constant(len(node.keys))
            self.branch(failed, "truth", self.compute("order", self.constant("ge"), length, wanted))
        keys = [self.expression(key) for key in node.keys]
        values = []
        for index, key in enumerate(keys):
            self.branch(failed, "truth", self.compute("in", key, subject))
            self.compute("distinct_key", key, *keys[:index])
            values.append(self.compute("subscript", subject, key))
        for pattern, value in zip(node.patterns, values, strict=True):
            self.dispatch(pattern, value, failed, captures)
        if node.rest:
            captures[node.rest] = self.compute("without_keys", subject, *keys)

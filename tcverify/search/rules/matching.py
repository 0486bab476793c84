"""Turning the patterns of a `match` into conditions, so that each part of the subject is forced only when tested."""

from __future__ import annotations

import ast
from typing import Any, Protocol


class Rewriting(Protocol):
    def hook(self, name: str, *arguments: ast.expr) -> ast.Call: ...
    def temporary(self) -> str: ...
    def visit(self, node: Any) -> Any: ...


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def store(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def conditions(rewriter: Rewriting, match: ast.Match) -> tuple[list[ast.stmt], list[ast.expr]]:
    """Statements that evaluate the subject, and for each case a condition that binds its names if it holds."""
    subject = rewriter.temporary()
    display = match.subject.elts if isinstance(match.subject, ast.Tuple) else None
    length = None if display is None or any(isinstance(each, ast.Starred) for each in display) else len(display)
    tests = []
    for case in match.cases:
        compiler = _Compiler(rewriter)
        pattern = case.pattern
        if isinstance(pattern, ast.MatchSequence) and len(pattern.patterns) == length and _star(pattern) is None:
            parts = compiler.parts(pattern.patterns, subject)
        else:
            parts = compiler.test(pattern, load(subject))
        tests.append(_all([*parts, *_binding(compiler.captures)]))
    return [store(subject, rewriter.visit(match.subject))], tests


class _Compiler:
    def __init__(self, rewriter: Rewriting) -> None:
        self._rewriter = rewriter
        #: As in Python, no name is bound until the whole pattern has matched.
        self.captures: dict[str, ast.expr] = {}

    def test(self, pattern: ast.pattern, subject: ast.expr) -> list[ast.expr]:
        hook, visit = self._rewriter.hook, self._rewriter.visit
        match pattern:
            case ast.MatchValue(value=value):
                return [hook("compare", ast.Constant("Eq"), subject, visit(value))]
            case ast.MatchSingleton(value=singleton):
                return [hook("compare", ast.Constant("Is"), subject, ast.Constant(singleton))]
            case ast.MatchAs(pattern=inner, name=name):
                self._capture(name, subject)
                return self.test(inner, subject) if inner else []
            case ast.MatchStar(name=name):
                self._capture(name, subject)
                return []
            case ast.MatchSequence(patterns=items):
                count, star = ast.Constant(len(items)), ast.Constant(_star(pattern))
                return self._opened(hook("match_sequence", subject, count, star), items)
            case ast.MatchMapping(keys=keys, patterns=items, rest=rest):
                opened = hook("match_mapping", subject, *map(visit, keys))
                return self._opened(opened, [*items, ast.MatchAs(None, rest)])
            case ast.MatchClass(cls=cls, patterns=items, kwd_attrs=names, kwd_patterns=named):
                counts = ast.Constant(len(items)), *map(ast.Constant, names)
                return self._opened(hook("match_class", subject, visit(cls), *counts), [*items, *named])
        assert isinstance(pattern, ast.MatchOr)
        temporaries: dict[str, str] = {}
        alternatives = []
        for alternative in pattern.patterns:
            compiler = _Compiler(self._rewriter)
            tests = compiler.test(alternative, subject)
            temporaries = temporaries or {name: self._rewriter.temporary() for name in compiler.captures}
            saved = {temporaries[name]: value for name, value in compiler.captures.items()}
            alternatives.append(_all([*tests, *_binding(saved)]))
        self.captures.update({name: load(temporary) for name, temporary in temporaries.items()})
        return [ast.BoolOp(ast.Or(), alternatives)]

    def parts(self, patterns: list[ast.pattern], holder: str) -> list[ast.expr]:
        items = [ast.Subscript(load(holder), ast.Constant(index), ast.Load()) for index in range(len(patterns))]
        return [test for pattern, item in zip(patterns, items, strict=True) for test in self.test(pattern, item)]

    def _opened(self, call: ast.expr, patterns: list[ast.pattern]) -> list[ast.expr]:
        """`call` gives the subject's parts, or None if it has another form."""
        holder = self._rewriter.temporary()
        fits = ast.Compare(ast.NamedExpr(ast.Name(holder, ast.Store()), call), [ast.IsNot()], [ast.Constant(None)])
        return [fits, *self.parts(patterns, holder)]

    def _capture(self, name: str | None, subject: ast.expr) -> None:
        if name is not None:
            self.captures[name] = subject


def _star(pattern: ast.MatchSequence) -> int | None:
    return next((index for index, each in enumerate(pattern.patterns) if isinstance(each, ast.MatchStar)), None)


def _binding(captures: dict[str, ast.expr]) -> list[ast.expr]:
    """A condition that is always true, and binds the names."""
    bindings: list[ast.expr] = [ast.NamedExpr(ast.Name(name, ast.Store()), value) for name, value in captures.items()]
    return [ast.List(bindings, ast.Load())] if bindings else []


def _all(tests: list[ast.expr]) -> ast.expr:
    if len(tests) > 1:
        return ast.BoolOp(ast.And(), tests)
    return tests[0] if tests else ast.Constant(True)

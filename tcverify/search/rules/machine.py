"""The user's code, rewritten to run on tokens, together with all that it needs in order to run."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Hashable, Iterator
from types import CodeType, FunctionType

from tcverify.engines.native.instrument import _MARK, Instrumenter, Meter
from tcverify.engines.native.survey import Survey
from tcverify.language.source import nested_code
from tcverify.language.syntax import Syntax
from tcverify.search.rules.internals import active_calls
from tcverify.search.rules.library import Library
from tcverify.search.rules.links import Links
from tcverify.search.rules.nodes import Nodes
from tcverify.search.rules.revisiting import revisit
from tcverify.search.rules.rewriting import Rewriter, Span
from tcverify.search.rules.terms import Term
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.values import Values
from tcverify.search.rules.world import Object, Path, Place, Side, World
from tcverify.search.rules.writes import Writes


class _Hooks(dict[str, object]):
    def __init__(self, library: Library) -> None:
        self._library = library

    def __missing__(self, name: str) -> object:
        return getattr(self._library, name)


class Machine:
    def __init__(self, syntax: Syntax, roots: list[Object]) -> None:
        """`roots` are the user's functions. Nothing is changed until `running` is entered."""
        self.syntax = syntax
        roots = [*roots, *(rule.make for rule in syntax.rules)]
        survey = Survey()
        reached = survey.walk(roots)
        self.world = world = World(survey.has_seen)
        self.universe = Universe(world)
        self.nodes = Nodes(world, self.universe, syntax)
        self.links = Links(world, self.universe, self.nodes)
        strings = {rule.make for rule in syntax.rules if type(rule.make) is str}
        self.values = Values(self, self.universe, self.nodes, strings)
        self.writes = Writes(world, self.nodes, self.values, roots, reached.objects)
        self.library = library = Library(world, self.universe, self.nodes, self.values, self.writes)
        self.nodes.callee, self.writes.here = library.callee, self.here
        self.entered: CodeType | None = None
        self.classes = [each for each in reached.namespaces if isinstance(each, type)]
        library.has_own_inequality = self._defines("__ne__")
        library.has_own_format = self._defines("__format__")
        #: The names that the user's `except` clauses mention.
        self.caught: set[str] = set()
        #: Code that Python may call unasked, and that could not be rewritten: its file, its line and what it is.
        self.unreadable: list[tuple[str, int, str]] = []
        self._tail_calls: set[tuple[str, Span]] = set()
        #: Whether the code may call `assume`, after which a program counts as skipped though it was accepted.
        self.discards = "assume" in survey.names
        self._swaps = self._rewrite(reached.functions)

    def _defines(self, name: str) -> bool:
        return any(type(vars(cls).get(name)) is FunctionType for cls in self.classes)

    def _rewrite(self, functions: list[FunctionType]) -> dict[FunctionType, CodeType]:
        rewriter = Rewriter(_MARK)
        rewriter.constants = _Hooks(self.library)  # type: ignore[attr-defined]
        compiler = Instrumenter(Meter(), 0, print)
        compiler._rewriter = rewriter  # type: ignore[assignment]
        swaps = {}
        for function in functions:
            before = function.__code__
            compiler.instrument([function])
            code, function.__code__ = function.__code__, before
            self._tail_calls.update((code.co_filename, span) for span in rewriter.tail_calls)
            rewriter.tail_calls.clear()
            if code is before or not code.co_consts or type(code.co_consts[-1]).__name__ != "_Original":
                self.unreadable.append((code.co_filename, code.co_firstlineno, f"{code.co_name} has no source"))
                continue
            swaps[function] = code
            self.library.users.update({id(each): each for each in (code, *nested_code(code))})
        for cls in self.classes:
            for held in vars(cls).values():
                if isinstance(held, functools.cached_property):
                    code = held.func.__code__
                    self.unreadable.append((code.co_filename, code.co_firstlineno, "uses a cached_property"))
        self.caught = rewriter.caught
        self.values.strings |= rewriter.strings
        return swaps

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Inside this block the user's functions take tokens. After it they, and their state, are as they were."""
        before = {function: function.__code__ for function in self._swaps}
        try:
            for function, code in self._swaps.items():
                function.__code__ = code
            yield
        finally:
            for function, code in before.items():
                function.__code__ = code
            self.writes.restore()

    def begin(self, path: Path) -> None:
        self.world.begin(path)
        self.universe.begin()
        self.values.begin()

    def here(self) -> Place | None:
        calls = active_calls(self.library.users)
        return next((Place(call.code.co_filename, call.span[0] or call.code.co_firstlineno) for call in calls), None)

    def last_place(self) -> Place | None:
        """Where the function that was last run on a node is defined."""
        return self.entered and Place(self.entered.co_filename, self.entered.co_firstlineno)

    # What scopes ask of their host.

    def bound_to(self, side: Side, type_: Term) -> Object:
        if side is Side.EVALUATOR:
            return self.values.some(self.variable_address(type_))
        return self.universe.token(type_)

    def variable_address(self, type_: Term) -> Term:
        return self.values.facts.tag("variable", 1), type_

    def revisit(self, state: Hashable) -> None:
        fields = tuple(token.fact for _, _, _, tokens in self.values.shared.values() for token in tokens if token.fact)
        revisit(self.world, self.library.users, self._tail_calls, (state, fields))

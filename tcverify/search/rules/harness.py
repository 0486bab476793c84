"""The user's code, rewritten to run on tokens, together with all that it needs in order to run."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Hashable, Iterator
from types import CodeType, FunctionType

from tcverify.cpython import active_calls, as_written, nested_code, standing_in
from tcverify.model.source import Sources
from tcverify.model.syntax import Syntax
from tcverify.runtime.instrument import stand_alone
from tcverify.runtime.survey import Survey
from tcverify.search.rules import anatomy
from tcverify.search.rules.addresses import Values
from tcverify.search.rules.assigning import Assignments
from tcverify.search.rules.holes import Nodes
from tcverify.search.rules.library import Library
from tcverify.search.rules.links import Links
from tcverify.search.rules.paths import Path
from tcverify.search.rules.revisiting import revisit
from tcverify.search.rules.rewriting import Rewriter, Span
from tcverify.search.rules.terms import Term
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, Place, Side, World
from tcverify.search.rules.writes import Writes

_MARK = "\0tcverify-hook:"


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
        self.assignments = Assignments(world, self.values, self.writes)
        self.library = library = Library(world, self.universe, self.nodes, self.values, self.writes)
        library.assign = self.assignments.assign
        self.nodes.callee, self.writes.here = library.callee, self.here
        #: The function that was last run on a node.
        self.entered: CodeType | None = None
        #: Where the checker is defined.
        self.home = self.definition_of(roots[0])
        self.constants = reached.objects
        self.classes = [each for each in reached.namespaces if isinstance(each, type)]
        library.has_own_equality = self._defines("__eq__")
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
        methods = (vars(cls).get(name) for cls in self.classes)
        return any(type(method) is FunctionType and not anatomy.is_generated(method) for method in methods)

    def _rewrite(self, functions: list[FunctionType]) -> dict[FunctionType, CodeType]:
        rewriter, sources, swaps = Rewriter(_MARK), Sources(), {}
        compiled: dict[int, CodeType | None] = {}
        for function in functions:
            written = as_written(function.__code__)
            if function.__globals__.get("__name__", "").startswith("namedtuple_"):  # it only stores its arguments
                continue
            if written.co_name == "__annotate__":  # since Python 3.14; only a read of annotations calls it
                continue
            if id(written) not in compiled:
                compiled[id(written)] = self._compile(written, sources, rewriter)
            if (code := compiled[id(written)]) is None:
                self.unreadable.append(
                    (written.co_filename, written.co_firstlineno, f"{written.co_name} has no source")
                )
            else:
                swaps[function] = code
                self.world.users.update({id(each): each for each in (code, *nested_code(code))})
        for cls in self.classes:
            for held in vars(cls).values():
                if isinstance(held, functools.cached_property):
                    code = held.func.__code__
                    self.unreadable.append((code.co_filename, code.co_firstlineno, "uses a cached_property"))
        self.caught = rewriter.caught
        self.values.strings |= rewriter.strings
        return swaps

    def _compile(self, code: CodeType, sources: Sources, rewriter: Rewriter) -> CodeType | None:
        if (definition := sources.definition(code)) is None:
            return None
        module, flags = stand_alone(rewriter.visit(definition), code), code.co_flags & annotations.compiler_flag
        self._tail_calls.update((code.co_filename, span) for span in rewriter.tail_calls)
        rewriter.tail_calls.clear()
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = compile(module, code.co_filename, "exec", flags, dont_inherit=True)
        except (SyntaxError, RecursionError):  # the added blocks took it past Python's limits
            return None
        fresh = next(each for each in nested_code(compiled) if each.co_name in ("_alone_", "<lambda>"))
        hooks = {_MARK + name: getattr(self.library, name) for name in rewriter.hooks}
        hooks[_MARK + "anything"] = BaseException
        return standing_in(fresh, code, fresh.co_qualname, hooks) if fresh.co_freevars == code.co_freevars else None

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
        calls = active_calls(self.world.users)
        return next((Place(call.code.co_filename, call.span[0] or call.code.co_firstlineno) for call in calls), None)

    def last_place(self) -> Place:
        return Place(self.entered.co_filename, self.entered.co_firstlineno) if self.entered else self.home

    @staticmethod
    def definition_of(root: Object) -> Place:
        """The first of the user's functions that a callable or a class leads to."""
        codes = (as_written(function.__code__) for function in Survey().walk([root]).functions)
        return next((Place(code.co_filename, code.co_firstlineno) for code in codes), Place("", 0))

    # What scopes ask of their host.

    def bound_to(self, side: Side, type_: Term) -> Object:
        if side is Side.EVALUATOR:
            return self.values.some(self.values.variable_address(type_))
        return self.universe.token(type_)

    def revisit(self, state: Hashable) -> None:
        fields = tuple(token.fact for _, _, _, tokens in self.values.shared.values() for token in tokens if token.fact)
        revisit(self.world, self._tail_calls, (state, fields))

"""Recompiling the user's functions so that they count fuel and, for guided search, log their calls.

Each function is compiled alone, at its own lines, and its `__code__` is swapped. This is also how an edit of their
source, by `cover` or `mutate`, comes to run on CPython.
"""

from __future__ import annotations

import ast
import copy
import itertools
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType
from typing import Any, NoReturn

from tcverify.cpython import as_written, nested_code, standing_in
from tcverify.model.hints import SIGNALS, OutOfFuel
from tcverify.model.source import Definition, Sources
from tcverify.runtime.barriers import Barriers
from tcverify.runtime.journal import Journal
from tcverify.runtime.logbook import Gauge, Log
from tcverify.runtime.stubs import Stubs

_MARK = "\0tcverify:"
_LEAST_STEPS, _STEPS_PER_FUEL = 50_000, 4_000
#: A function's first call may come at the very limit of recursion.
_FRAMES_FOR_COMPILING = 2_000


class Meter:
    """What is left of a stage's cap on calls and loop turns.

    Below zero, the stage is over. Code that catches the signal gets it again at its next call or turn, and
    whatever it returns is ignored.
    """

    __slots__ = ("cap", "discarded", "out_of_fuel", "steps")

    def __init__(self, fuel: int) -> None:
        self.steps = self.cap = _LEAST_STEPS + _STEPS_PER_FUEL * fuel
        #: Why the stage ended with some of the cap still left: by `assume`, or by one function's or loop's fuel.
        self.discarded = self.out_of_fuel = False

    def start(self) -> None:
        self.steps, self.discarded, self.out_of_fuel = self.cap, False, False

    def stop(self) -> NoReturn:
        self.out_of_fuel |= self.steps >= 0
        self.steps = -1
        raise OutOfFuel

    def discard(self) -> None:
        if self.steps >= 0:
            self.steps, self.discarded = -1, True

    def tick(self) -> bool:
        self.steps -= 1
        return self.steps >= 0 or self.stop()


class Instrumenter:
    """`imported` is called with each value that an `import` inside a function binds.

    With a `journal`, the code also tells it what it is about to change.
    """

    def __init__(
        self,
        meter: Meter,
        fuel: int,
        imported: Callable[[object], None],
        log: Log | None = None,
        journal: Journal | None = None,
    ) -> None:
        self._sources, self._stubs, self._journal = Sources(), Stubs(), journal
        self._compiled: dict[int, tuple[CodeType, CodeType, dict[str, object]]] = {}
        constants = {"METER": meter, "FUEL": fuel, "SIGNALS": SIGNALS, "IMPORTED": imported, "JOURNAL": journal}
        if log is not None:
            constants |= {"LOG": log.append, "ITEM": log.items.append, "RAISING": log.raising}
        self._rewriter = _Rewriter(constants)
        self._barriers = None if journal is None else Barriers(journal, _MARK + "JOURNAL")

    def instrument(self, functions: Iterable[FunctionType]) -> None:
        """A function whose source is missing is left as it is: only Python's recursion limit can stop it."""
        for function in functions:
            code, scope = as_written(function.__code__), function.__globals__
            if id(code) not in self._compiled:
                self._compiled[id(code)] = code, self._recompile(code, scope), scope
            _, fresh, compiled_for = self._compiled[id(code)]
            if self._journal is not None:
                self._journal.admit(function, has_barriers=fresh is not code and scope is compiled_for)
            function.__code__ = fresh

    def defer(self, functions: Iterable[FunctionType]) -> None:
        """Instrument each when it is first called. In a large project, most never are."""
        for function in functions:
            if function.__code__.co_name == "__annotate__":  # since Python 3.14, which runs copies of their code
                continue
            if not self._stubs.install(function, partial(self._on_first_call, function)):
                self.instrument([function])

    def _on_first_call(self, function: FunctionType) -> None:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_FOR_COMPILING)
        try:
            self.instrument([function])
        except BaseException:
            self._sources = Sources()  # a definition may be half rewritten
            raise
        finally:
            sys.setrecursionlimit(limit)

    def _recompile(self, code: CodeType, scope: dict[str, object]) -> CodeType:
        definition = self._sources.definition(code)
        if definition is None:
            return code
        if self._barriers is not None:
            self._barriers.add(definition, code, scope)
        module = stand_alone(self._rewriter.visit(definition), code)
        flags = code.co_flags & annotations.compiler_flag
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = compile(module, code.co_filename, "exec", flags, dont_inherit=True)
        except SyntaxError:  # the added blocks took it past Python's limit on nesting
            return code
        fresh = next(each for each in nested_code(compiled) if each.co_name in ("_alone_", "<lambda>"))
        if fresh.co_freevars != code.co_freevars:
            return code
        marked = {_MARK + name: constant for name, constant in self._rewriter.constants.items()}
        return standing_in(fresh, code, fresh.co_qualname, marked)


def stand_alone(definition: Definition, code: CodeType) -> ast.Module:
    """A module with just this definition, in a scaffold that gives it its free variables and its private names."""
    bare: Any = copy.copy(definition)
    bare.args = copy.deepcopy(bare.args)
    bare.args.defaults, bare.args.kw_defaults = [], [None] * len(bare.args.kwonlyargs)
    for parameter in ast.iter_child_nodes(bare.args):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    if isinstance(bare, ast.Lambda):
        bare = ast.copy_location(ast.Expr(bare), bare)
    else:
        bare.name, bare.decorator_list, bare.returns, bare.type_params = "_alone_", [], None, []
    path = code.co_qualname.split(".")
    classes = [name for name, after in itertools.pairwise(path) if name.isidentifier() and after != "<locals>"]
    text = f"def _scaffold_({', '.join(code.co_freevars)}):\n"
    if classes:
        text += "" if classes[-1] in code.co_freevars else f" global {classes[-1]}\n"
        text += f" class {classes[-1]}:\n"
    module = ast.parse(text + "  pass")
    inner: Any = module.body[0]
    (inner.body[-1] if classes else inner).body = [bare]
    return module


@dataclass
class _Scope:
    """The function being rewritten."""

    logged: bool
    branches: int = 0
    loops: int = 0


class _Rewriter(ast.NodeTransformer):
    """Adds the counters to a definition and to all inside it, once."""

    def __init__(self, constants: dict[str, Any]) -> None:
        self.constants = constants
        self._done: set[ast.AST] = set()
        self._scope = _Scope(logged=False)

    def _code(self, text: str, at: ast.AST, **names: str) -> Any:
        """Statements placed at `at`. `$NAME` is one of the constants, and `_x` a local that no user can name."""
        module = ast.parse(_expand(text, {**{name: name for name in ("METER", "FUEL", "SIGNALS")}, **names}))
        line, column = at.lineno, at.col_offset  # type: ignore[attr-defined]
        node: Any
        for node in ast.walk(module):
            node.lineno = node.end_lineno = line
            node.col_offset = node.end_col_offset = column
            if isinstance(node, ast.Name) and node.id.startswith("_"):
                node.id = "." + node.id
        return module.body

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        if node in self._done:
            return node
        self._done.add(node)
        suspends = isinstance(node, ast.AsyncFunctionDef) or _yields(node)
        logged = "LOG" in self.constants and not suspends and not _reads_its_locals(node)
        outer, self._scope = self._scope, _Scope(logged)
        first = 0 if ast.get_docstring(node, clean=False) is None else 1
        body = self._statements(node.body[first:]) or self._code("pass", node)
        # A suspended call is not active, and may outlive its run: the cap alone limits generators.
        node.body[first:] = self._code("$METER.tick()", node) + body if suspends else self._counted(node, body)
        self._scope = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def _counted(self, node: ast.FunctionDef | ast.AsyncFunctionDef, body: list[ast.stmt]) -> list[ast.stmt]:
        gauge = str(len(self.constants))
        self.constants[gauge] = Gauge(self.constants["FUEL"])
        before = after = ""
        if self._scope.logged:
            before = "_began = $METER.steps; _arguments = (); _branches = 0; _result = None\n"
            after = "; $LOG(($GAUGE, _began, _arguments, _branches, _result))"
        statements = self._code(
            f"{before}$GAUGE.left -= 1; $METER.steps -= 1\n"
            "try:\n"
            " if $GAUGE.left < 0 or $METER.steps < 0: $METER.stop()\n"
            f"finally: $GAUGE.left += 1{after}",
            node,
            GAUGE=gauge,
            LOG="LOG",
        )
        statements[-1].body += body
        if self._scope.logged:
            parameters = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
            statements[1].value.elts = [ast.copy_location(ast.Name(p.arg, ast.Load()), p) for p in parameters]
        return statements

    def _statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(body, [])
        self.generic_visit(holder)
        return holder.body

    def _branch(self, body: list[ast.stmt]) -> None:
        if self._scope.logged and body:
            body[:0] = self._code(f"_branches |= {1 << self._scope.branches}", body[0])
            self._scope.branches += 1

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = [self.visit(each) if isinstance(each, ast.FunctionDef) else each for each in node.body]
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if node not in self._done:
            self._done.add(node)
            tick = self._code("$METER.tick()", node.body)[0].value
            node.body = ast.copy_location(ast.BoolOp(ast.And(), [tick, self.visit(node.body)]), node.body)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.ifs.insert(0, self._code("$METER.tick()", node.target)[0].value)
        return node

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        self._scope.loops += 1
        turns = f"_turns{self._scope.loops}"
        self.generic_visit(node)
        self._branch(node.body)
        charge = f"{turns} -= 1; $METER.steps -= 1\nif {turns} < 0 or $METER.steps < 0: $METER.stop()"
        node.body[:0] = self._code(charge, node)
        return [*self._code(f"{turns} = $FUEL", node), node]

    def visit_For(self, node: ast.For | ast.AsyncFor) -> ast.AST:
        self.generic_visit(node)
        self._branch(node.body)
        if self._scope.logged and isinstance(node.target, ast.Name):
            node.body[:0] = self._code("$ITEM(item)", node, ITEM="ITEM")
            node.body[0].value.args[0].id = node.target.id  # type: ignore[attr-defined]
        node.body[:0] = self._code("$METER.steps -= 1\nif $METER.steps < 0: $METER.stop()", node)
        return node

    visit_AsyncFor = visit_For

    def visit_If(self, node: ast.If | ast.match_case | ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        self._branch(node.body)
        return node

    visit_match_case = visit_ExceptHandler = visit_If

    def visit_Return(self, node: ast.Return) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if not self._scope.logged or node.value is None:
            return node
        statements = self._code("_result = None; return _result", node)
        statements[0].value = node.value
        return statements

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self.generic_visit(node)
        if self._scope.logged and node.exc is not None:
            call = self._code("$RAISING(None)", node, RAISING="RAISING")[0].value
            call.args[0], node.exc = node.exc, call
        return node

    def _guarded(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """The same statements, but a signal that leaves them ends the stage, whoever catches it next."""
        statements = self._code("try: pass\nexcept $SIGNALS: $METER.steps = -1; raise", body[0])
        statements[0].body = body
        return statements

    def visit_With(self, node: ast.With | ast.AsyncWith) -> ast.AST:
        self.generic_visit(node)
        node.body = self._guarded(node.body)
        return node

    visit_AsyncWith = visit_With

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        self.generic_visit(node)
        for part in (node, *node.handlers) if node.finalbody else (node,):
            part.body = self._guarded(part.body)
        node.orelse = self._guarded(node.orelse) if node.finalbody and node.orelse else node.orelse
        return node

    visit_TryStar = visit_Try

    def visit_Import(self, node: Any) -> list[ast.stmt]:
        statements = [node]
        for alias in node.names:
            statements += self._code("$IMPORTED(name)", node, IMPORTED="IMPORTED")
            statements[-1].value.args[0].id = alias.asname or alias.name.partition(".")[0]
        return statements

    visit_ImportFrom = visit_Import


def _expand(text: str, constants: dict[str, str]) -> str:
    for name, key in constants.items():
        text = text.replace(f"${name}", repr(_MARK + key))
    return text


def _reads_its_locals(node: ast.AST) -> bool:
    """Whether a function might notice the locals that logging adds."""
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call) and not each.args)
    return any(getattr(call.func, "id", "") in ("locals", "vars") for call in calls)


def _yields(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Yield | ast.YieldFrom) or (not isinstance(child, Definition) and _yields(child))
        for child in ast.iter_child_nodes(node)
    )

"""Rewriting the user's functions so that they can run on tokens.

Wherever Python would look at an object (a test, an operator, an attribute, a call, a pattern, a loop), the rewritten
code calls a hook of `Operations` instead. Passing, storing and returning are left alone, so a token that is only
handed on is never split into cases. Any construct that is not listed here ends the run when it is reached.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any, TypeAlias

from tcverify.search.rules.matching import conditions, load, store

#: The shape of an assignment's target: None for one name, or each part's shape with the position of a starred one.
Shape: TypeAlias = "tuple[tuple[Shape, ...], int | None] | None"
#: First and last line, and first and last column.
Span: TypeAlias = tuple[int | None, int | None, int | None, int | None]

#: Python reads the results of these methods itself.
_READ_BY_PYTHON = frozenset({"__bool__", "__len__", "__hash__", "__index__", "__int__", "__float__", "__exit__"})
#: These consume a generator and keep nothing of the items that they pass over.
SEARCHES = "any", "all", "next"
_UNSUPPORTED = {
    ast.Global: "assigns a global variable",
    ast.Nonlocal: "assigns a variable of an enclosing function",
    ast.Import: "imports a module inside a function",
    ast.ImportFrom: "imports a module inside a function",
    ast.ClassDef: "defines a class inside a function",
    ast.AsyncFunctionDef: "defines a coroutine",
    ast.TryStar: "uses except*",
}
_PLAIN = (
    *(ast.Name, ast.Constant, ast.NamedExpr, ast.Expr, ast.Pass, ast.Break, ast.Continue, ast.Delete, ast.Starred),
    *(ast.expr_context, ast.arguments, ast.keyword),
)


class Rewriter(ast.NodeTransformer):
    """Rewrites a definition in place, once. A hook appears as a string constant: `mark` and the hook's name."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._done: set[ast.AST] = set()
        self._temporaries = 0
        self._forces_result = False
        self._in_try = False
        #: Calls whose result is returned at once, so that nothing depends on the caller's variables any longer.
        self.tail_calls: set[Span] = set()
        #: The names that `except` clauses mention.
        self.caught: set[str] = set()
        self.strings: set[str] = set()
        self.hooks: set[str] = set()

    def visit(self, node: Any) -> Any:
        rewritten = super().visit(node)
        if isinstance(node, ast.stmt | ast.expr):
            for each in rewritten if isinstance(rewritten, list) else [rewritten]:
                _locate(each, node)
        return rewritten

    def generic_visit(self, node: Any) -> Any:
        if isinstance(node, _PLAIN):
            return super().generic_visit(node)
        reason = ast.Constant(_UNSUPPORTED.get(type(node), f"uses {type(node).__name__}"))
        refusal = self.hook("refuse", reason)
        if isinstance(node, ast.expr):
            return ast.BoolOp(ast.And(), [refusal, node])
        return [ast.Expr(refusal), node]

    def hook(self, name: str, *arguments: ast.expr) -> ast.Call:
        self.hooks.add(name)
        return ast.Call(ast.Constant(self._mark + name), list(arguments), [])

    def temporary(self) -> str:
        """A local that no user can name."""
        self._temporaries += 1
        return f".t{self._temporaries}"

    def _forced(self, node: ast.expr) -> Any:
        is_plain = isinstance(node, ast.Compare | ast.Constant)
        return self.visit(node) if is_plain else self.hook("force", self.visit(node))

    def _block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        match body[-2:]:
            case [ast.Assign([ast.Name(name)], value), ast.Return(ast.Name(returned))] if name == returned:
                if not (self._in_try or self._forces_result):
                    self._note_tail(value)
        visited = [self.visit(statement) for statement in body]
        return [each for part in visited for each in (part if isinstance(part, list) else [part])]

    # Definitions.

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        if node not in self._done:
            self._done.add(node)
            node.decorator_list = [self.hook("callee", self.visit(each)) for each in node.decorator_list]
            self.visit(node.args)
            outer = self._forces_result, self._in_try
            self._forces_result, self._in_try = node.name in _READ_BY_PYTHON, False
            shares = [each for statement in node.body for each in _declarations(statement)]
            self._note_last(node.body)
            node.body = self._block(node.body)
            for each in shares[:1]:  # a declaration holds whether or not it is reached
                node.body.insert(
                    0, _locate(ast.Expr(self.hook("refuse", ast.Constant(_UNSUPPORTED[type(each)]))), each)
                )
            self._forces_result, self._in_try = outer
        return node

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        if node not in self._done:
            self._done.add(node)
            self._note_tail(node.body)
            self.visit(node.args)
            node.body = self.visit(node.body)
        return node

    def visit_arg(self, node: ast.arg) -> Any:
        return node

    def _note_tail(self, node: ast.expr) -> None:
        if isinstance(node, ast.IfExp):
            self._note_tail(node.body)
            self._note_tail(node.orelse)
        elif isinstance(node, ast.BoolOp):
            self._note_tail(node.values[-1])
        elif isinstance(node, ast.Call | ast.Subscript) or [*map(type, getattr(node, "ops", ()))] == [ast.In]:
            self.tail_calls.add((node.lineno, node.end_lineno, node.col_offset, node.end_col_offset))

    def _note_last(self, body: list[ast.stmt]) -> None:
        """A call whose result is dropped as the function ends is a tail call too."""
        match body[-1:]:
            case [ast.Expr(value=ast.Call() as call)]:
                self._note_tail(call)
            case [ast.If(body=one, orelse=other)]:
                self._note_last(one)
                self._note_last(other)

    # Statements.

    def visit_Return(self, node: ast.Return) -> Any:
        if node.value is not None and self._forces_result:
            node.value = self.hook("plain", self.visit(node.value))
        elif node.value is not None:
            if not self._in_try:
                self._note_tail(node.value)
            node.value = self.visit(node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        value = self.visit(node.value)
        if len(node.targets) == 1:
            return self._assign(node.targets[0], value)
        name = self.temporary()
        return [store(name, value), *(self._assign(target, load(name)) for target in node.targets)]

    def _assign(self, target: ast.expr, value: ast.expr) -> ast.stmt:
        shape = _shape(target)
        return ast.Assign([self.visit(target)], self.hook("unpack", value, _constant(shape)) if shape else value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return node if node.value is None else self._assign(node.target, self.visit(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target, before = node.target, []
        for part in ("value", "slice"):
            if hasattr(target, part):
                name = self.temporary()
                before.append(store(name, self.visit(getattr(target, part))))
                setattr(target, part, ast.copy_location(load(name), node))
        read = ast.copy_location(type(target)(**{**dict(ast.iter_fields(target)), "ctx": ast.Load()}), node)
        value = self.hook("in_place", _name_of(node.op), self.visit(read), self.visit(node.value))
        return [*before, ast.Assign([self.visit(target)], value)]

    def visit_If(self, node: ast.If) -> Any:
        return ast.If(self._forced(node.test), self._block(node.body), self._block(node.orelse))

    def visit_While(self, node: ast.While) -> Any:
        test = ast.BoolOp(ast.And(), [self.hook("turn"), self._forced(node.test)])
        return ast.While(test, self._block(node.body), self._block(node.orelse))

    def visit_For(self, node: ast.For) -> Any:
        items = self._items(node.iter, node.target)
        return ast.For(self.visit(node.target), items, self._block(node.body), self._block(node.orelse))

    def _items(self, iterable: ast.expr, target: ast.expr) -> ast.expr:
        return self.hook("loop", self.visit(iterable), _constant(_shape(target)))

    def visit_Assert(self, node: ast.Assert) -> Any:
        return ast.Assert(self._forced(node.test), node.msg and self.visit(node.msg))

    def visit_Raise(self, node: ast.Raise) -> Any:
        return ast.Raise(node.exc and self._forced(node.exc), node.cause and self._forced(node.cause))

    def _guarded(self, body: list[ast.stmt], is_final: bool = False) -> list[ast.stmt]:
        """The same statements, but a signal that leaves them ends the run, whoever catches it next.

        They are final if their own `try` does nothing more, however they end.
        """
        outer, self._in_try = self._in_try, self._in_try or not is_final
        body = self._block(body)
        self._in_try = outer
        noting: list[ast.stmt] = [ast.Expr(self.hook("note_signal")), ast.Raise(None, None)]
        handler = ast.ExceptHandler(ast.Constant(self._mark + "anything"), None, noting)
        return [ast.Try(body, [handler], [], [])] if body else []

    def visit_Try(self, node: ast.Try) -> Any:
        for handler in node.handlers:
            for each in ast.walk(handler.type) if handler.type else ():
                self.caught.add(getattr(each, "id", None) or getattr(each, "attr", ""))
            handler.type = handler.type and self.hook("plain", self.visit(handler.type))
            handler.body = self._guarded(handler.body, not node.finalbody)
            _locate(handler, handler)
        node.body, node.orelse = self._guarded(node.body), self._guarded(node.orelse, not node.finalbody)
        node.finalbody = self._block(node.finalbody)
        return [ast.Expr(self.hook("note_guard")), node]

    def visit_With(self, node: ast.With) -> Any:
        for item in node.items:
            item.context_expr = self.hook("manager", self.visit(item.context_expr))
            if item.optional_vars is not None and not isinstance(item.optional_vars, ast.Name):
                return self.generic_visit(node)
        node.body = self._guarded(node.body)
        return node

    def visit_Match(self, node: ast.Match) -> Any:
        before, tests = conditions(self, node)
        chain: list[ast.stmt] = []
        for case, test in reversed(list(zip(node.cases, tests, strict=True))):
            guarded = test if case.guard is None else ast.BoolOp(ast.And(), [test, self._forced(case.guard)])
            chain = [_locate(ast.If(guarded, self._block(case.body), chain), case.pattern)]
        return before + chain

    # Expressions.

    def visit_Constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, str):
            self.strings.add(node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.visit(node.value)
        if not isinstance(node.ctx, ast.Load):
            return ast.Attribute(self.hook("target", owner), node.attr, node.ctx)
        if node.attr.startswith("__") and not node.attr.endswith("__"):  # the compiler must see it, to mangle it
            return ast.Attribute(self.hook("reader", owner), node.attr, node.ctx)
        return self.hook("attribute", owner, ast.Constant(node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.visit(node.value), self.visit(node.slice)
        if isinstance(node.ctx, ast.Load):
            return self.hook("item", owner, key)
        return ast.Subscript(self.hook("target", owner), key, node.ctx)

    def visit_Slice(self, node: ast.Slice) -> Any:
        parts = [self.visit(part) if part else ast.Constant(None) for part in (node.lower, node.upper, node.step)]
        return self.hook("slice", *parts)

    def visit_Call(self, node: ast.Call) -> Any:
        called = getattr(node.func, "id", None)
        if called == "super" and not node.args:
            return node
        if called in SEARCHES and node.args and isinstance(first := node.args[0], ast.GeneratorExp):
            search = ast.GeneratorExp(self.visit(first.elt), self._clauses(first.generators))
            return self.hook("search", node.func, search, *map(self._argument, node.args[1:]))
        if called in ("list", "tuple") and len(node.args) == 1 and isinstance(first := node.args[0], ast.GeneratorExp):
            node.args = [ast.copy_location(ast.ListComp(first.elt, first.generators), first)]
        keywords = [
            ast.keyword(each.arg, self.visit(each.value) if each.arg else self.hook("keywords", self.visit(each.value)))
            for each in node.keywords
        ]
        return ast.Call(self.hook("callee", self.visit(node.func)), list(map(self._argument, node.args)), keywords)

    def _argument(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Starred):
            return ast.Starred(self.hook("collect", self.visit(node.value)), ast.Load())
        return self.visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return ast.BoolOp(node.op, [*map(self._forced, node.values[:-1]), self.visit(node.values[-1])])

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        return ast.IfExp(self._forced(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self._forced(node.operand))
        return self.hook("unary", _name_of(node.op), self.visit(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self.hook("binary", _name_of(node.op), self.visit(node.left), self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> Any:
        tests: list[ast.expr] = []
        left = self.visit(node.left)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = following = self.visit(operand)
            if operand is not node.comparators[-1] and not isinstance(operand, ast.Name | ast.Constant):
                name = self.temporary()
                right, following = ast.NamedExpr(ast.Name(name, ast.Store()), right), load(name)
            tests.append(self.hook("compare", _name_of(op), left, right))
            left = following
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests)

    def visit_Tuple(self, node: ast.Tuple | ast.List) -> Any:
        starred = tuple(isinstance(each, ast.Starred) for each in node.elts)
        if isinstance(node.ctx, ast.Store):  # `unpack` has made a list for the starred part
            node.elts = [each.value if isinstance(each, ast.Starred) else each for each in node.elts]
        if not isinstance(node.ctx, ast.Load) or not any(starred):
            return super().generic_visit(node)
        parts = [self.visit(each.value if isinstance(each, ast.Starred) else each) for each in node.elts]
        return self.hook("spliced", ast.Constant(isinstance(node, ast.List)), _constant(starred), *parts)

    visit_List = visit_Tuple

    def visit_Set(self, node: ast.Set) -> Any:
        return self.hook("set_of", ast.List(list(map(self._argument, node.elts)), ast.Load()))

    def visit_Dict(self, node: ast.Dict) -> Any:
        entries: list[ast.expr] = [
            ast.Tuple([self.visit(part) for part in (key, value) if part is not None], ast.Load())
            for key, value in zip(node.keys, node.values, strict=True)
        ]
        return self.hook("dict_display", *entries)

    def _clauses(self, clauses: Sequence[ast.comprehension]) -> list[ast.comprehension]:
        return [
            ast.comprehension(
                iter=self._items(each.iter, each.target),
                target=self.visit(each.target),
                ifs=list(map(self._forced, each.ifs)),
                is_async=each.is_async,
            )
            for each in clauses
        ]

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        return ast.GeneratorExp(self.hook("made", self.visit(node.elt)), self._clauses(node.generators))

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        """The first clause also binds a `Gatherer`, through which each item passes."""
        name, (first, *rest) = self.temporary(), self._clauses(node.generators)
        assert isinstance(first.iter, ast.Call)
        first.iter = self.hook("gather", *first.iter.args, ast.Constant(name))
        first.target = ast.Tuple([ast.Name(name, ast.Store()), first.target], ast.Store())
        item = ast.Call(load(name), [self.visit(node.elt)], [])
        return self.hook("gathered", ast.ListComp(item, [first, *rest]))

    def _listed(self, item: ast.expr, clauses: list[ast.comprehension]) -> ast.expr:
        return ast.ListComp(self.hook("made", self.visit(item)), self._clauses(clauses))

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        return self.hook("set_of", self._listed(node.elt, node.generators))

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        pairs = self._listed(ast.Tuple([node.key, node.value], ast.Load()), node.generators)
        return self.hook("dict_display", ast.Starred(pairs, ast.Load()))

    def visit_Yield(self, node: ast.Yield) -> Any:
        return ast.Yield(self.hook("made", self.visit(node.value) if node.value else ast.Constant(None)))

    def visit_YieldFrom(self, node: ast.YieldFrom) -> Any:
        return ast.YieldFrom(self.hook("delegate", self.visit(node.value)))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return self.hook("joined", *map(self.visit, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        specification = self.visit(node.format_spec) if node.format_spec else ast.Constant("")
        return self.hook("formatted", self.visit(node.value), ast.Constant(node.conversion), specification)


def _declarations(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return [node]
    inside = () if isinstance(node, ast.FunctionDef) else ast.iter_child_nodes(node)
    return [each for child in inside for each in _declarations(child)]


def _constant(value: Any) -> ast.Constant:
    """Of a tuple, which the compiler takes and the stubs do not."""
    return ast.Constant(value)


def _name_of(operator: ast.AST) -> ast.Constant:
    return ast.Constant(type(operator).__name__)


def _shape(target: ast.expr) -> Shape:
    if not isinstance(target, ast.Tuple | ast.List):
        return None
    star = next((index for index, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
    return tuple(_shape(each.value if isinstance(each, ast.Starred) else each) for each in target.elts), star


def _locate(node: Any, at: Any) -> Any:
    """Give new nodes a place. Only the outermost takes the whole span, which therefore identifies a call."""
    if not hasattr(node, "lineno"):
        ast.copy_location(node, at)
    pending = list(ast.iter_child_nodes(node))
    while pending:
        inner: Any = pending.pop()
        if "lineno" in inner._attributes:
            if hasattr(inner, "lineno"):
                continue
            inner.lineno = inner.end_lineno = at.lineno
            inner.col_offset = inner.end_col_offset = at.col_offset
        pending += ast.iter_child_nodes(inner)
    return node

"""Rewriting a function so that it tells the journal what it is about to change.

    owner.name = v      J.assigning(owner).name = v
    table[key] = v      J.keying(table)[key] = v
    stack.append        J.calling(stack).append
    items += more       J.changing(items); items += more
    heappush(heap, v)   heappush(J.changing(heap), J.changing(v))
    shuffle             (J.expose() or shuffle)
"""

from __future__ import annotations

import ast
import builtins
from types import CodeType, ModuleType
from typing import Any

from tcverify.cpython import names_in, nested_code
from tcverify.model.source import Definition
from tcverify.runtime.effects import BACK_DOORS, WRITERS, writes_only_its_arguments
from tcverify.runtime.journal import Journal
from tcverify.runtime.survey import ABSENT

#: What a name stands for if the survey cannot say, and if it is no global at all.
_UNKNOWN, _LOCAL = object(), object()


class Barriers(ast.NodeTransformer):
    """Adds them to a definition and to all inside it, once. `constant` is the string that stands for the journal."""

    def __init__(self, journal: Journal, constant: str) -> None:
        self._journal, self._constant = journal, constant
        #: Each definition so far, with the globals that its names were looked up in.
        self._done: dict[ast.AST, dict[str, object]] = {}
        self._scope: dict[str, object] = {}
        self._locals: set[str] = set()

    def add(self, definition: Definition, code: CodeType, scope: dict[str, object]) -> None:
        codes = [code, *nested_code(code)]
        variables = {name for each in codes for name in (*each.co_varnames, *each.co_cellvars, *each.co_freevars)}
        self._scope, self._locals = scope, variables.difference(*map(names_in, codes))
        self._body(definition)
        if id(code) in self._journal.survey.getters and code.co_argcount:
            self._assign_on_entry(definition, code.co_varnames[0])

    def _assign_on_entry(self, definition: Definition, parameter: str) -> None:
        if isinstance(definition, ast.Lambda):
            self._journal.expose_always()
            return
        first = 0 if ast.get_docstring(definition, clean=False) is None else 1
        call = self._through("assigning", _at(ast.Name(parameter, ast.Load()), definition))
        definition.body.insert(first, _at(ast.Expr(call), definition))

    def _body(self, node: Any) -> None:
        if node in self._done:
            if self._done[node] is not self._scope:  # the file was imported twice
                self._journal.expose_always()
            return
        self._done[node] = self._scope
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            node.body = self.generic_visit(ast.Module(node.body, [])).body  # type: ignore[attr-defined]

    def _through(self, barrier: str, value: ast.expr) -> ast.expr:
        return self._call(barrier, [value], value)

    def _call(self, barrier: str, arguments: list[ast.expr], at: ast.AST) -> ast.expr:
        method = ast.Attribute(_at(ast.Constant(self._constant), at), barrier, ast.Load())
        return _at(ast.Call(_at(method, at), arguments, []), at)

    def _exposing(self, value: ast.expr) -> ast.expr:
        return _at(ast.BoolOp(ast.Or(), [self._call("expose", [], value), value]), value)

    # Globals.

    def _resolve(self, node: ast.expr) -> object:
        """What a global, or a module's attribute, held when the search began. ABSENT if the runs alone bind it."""
        scopes = self._journal.survey.scopes
        if isinstance(node, ast.Name) and node.id not in self._locals:
            if node.id.startswith("__") and not node.id.endswith("__"):  # in a class, it means another name
                return _UNKNOWN
            return scopes[id(self._scope)].get(node.id, vars(builtins).get(node.id, ABSENT))
        if isinstance(node, ast.Attribute) and isinstance(module := self._resolve(node.value), ModuleType):
            return scopes.get(id(vars(module)), vars(module)).get(node.attr, _UNKNOWN)
        return _LOCAL

    def _global(self, node: ast.expr, value: object) -> ast.expr:
        if value is _LOCAL or value is ABSENT:
            return node
        return self._exposing(node) if value is _UNKNOWN or self._journal.effects.is_opaque(value) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._global(node, self._resolve(node)) if isinstance(node.ctx, ast.Load) else node

    # Writes.

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        value, name = self._resolve(node), node.attr
        if value is _LOCAL:
            node.value = self.visit(node.value)
        if not isinstance(node.ctx, ast.Load):
            owner = self._through("assigning", node.value)
            node.value = self._exposing(owner) if name in BACK_DOORS or name == "__dict__" else owner
            return node
        if name in WRITERS:
            node.value = self._through("fetching" if name.startswith("__") else "calling", node.value)
        elif name == "__dict__":
            node.value = self._through("opening", node.value)
        return self._exposing(node) if name in BACK_DOORS else self._global(node, value)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = self._through("keying", node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function, arguments = node.func, node.args
        if node.keywords or any(isinstance(each, ast.Starred) for each in arguments):
            return self._other_call(node)
        callee = self._resolve(function)
        if callee is getattr and len(arguments) > 1:
            self._visit_arguments(node)
            node.args[1] = self._through("naming", node.args[1])
        elif callee is vars:
            node.args = [self._through("opening", self.visit(each)) for each in arguments]
        elif writes_only_its_arguments(callee):
            node.args = [self._through("changing", self.visit(each)) for each in arguments]
        elif callee is _LOCAL and isinstance(function, ast.Attribute) and function.attr in ("pop", "setdefault"):
            function.value = self._through("keying" if arguments else "calling", self.visit(function.value))
            self._visit_arguments(node)
        else:
            return self._other_call(node)
        return node

    def _other_call(self, node: ast.Call) -> ast.AST:
        """In `Base.__init__(self, ...)` it is the first argument that changes, and in `super().__init__(...)` not."""
        function = node.func
        is_special = isinstance(function, ast.Attribute) and function.attr in WRITERS and function.attr[0] == "_"
        if not is_special or not node.args or isinstance(node.args[0], ast.Starred):
            return self.generic_visit(node)
        assert isinstance(function, ast.Attribute)
        function.value = self._through("changing", self.visit(function.value))
        if any(isinstance(each, ast.Constant) and each.value == "__dict__" for each in node.args):
            function.value = self._exposing(function.value)
        self._visit_arguments(node)
        node.args[0] = self._through("changing", node.args[0])
        return node

    def _visit_arguments(self, node: ast.Call) -> None:
        node.args = [*map(self.visit, node.args)]
        node.keywords = [*map(self.visit, node.keywords)]

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        """The old value may change in place, so it is fetched first, into a local that no user can name."""
        target, statements = node.target, []

        def kept(name: str, value: ast.expr) -> ast.expr:
            statements.append(_at(ast.Assign([_at(ast.Name(name, ast.Store()), value)], value), node))
            return _at(ast.Name(name, ast.Load()), value)

        node.value = self.visit(node.value)
        is_number = isinstance(node.value, ast.Constant) and type(node.value.value) in (int, float)
        counts = is_number and not isinstance(node.op, ast.Mult)
        if isinstance(target, ast.Name):
            old = self.visit(_at(ast.Name(target.id, ast.Load()), target))
            return [node] if counts else [_at(ast.Expr(self._through("changing", old)), node), node]
        if isinstance(target, ast.Attribute):
            if counts:
                node.target = self.visit(target)
                return [node]
            owner = kept(".owner", self.visit(target.value))
            old = ast.Attribute(owner, target.attr, ast.Load())
            target.value = self._through("assigning", owner)
        else:
            owner, key = kept(".owner", self.visit(target.value)), kept(".key", self.visit(target.slice))
            old = ast.Subscript(owner, key, ast.Load())
            target.value, target.slice = self._through("keying", owner), key
        new = kept(".value", self._through("changing", _at(old, target)))
        node.target = _at(ast.Name(".value", ast.Store()), target)
        return [*statements, node, _at(ast.Assign([target], new), node)]

    # What is left as it is: annotations, and patterns, which allow no calls.

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        node.args.defaults = [*map(self.visit, node.args.defaults)]
        node.args.kw_defaults = [each and self.visit(each) for each in node.args.kw_defaults]
        if not isinstance(node, ast.Lambda):
            node.decorator_list = [*map(self.visit, node.decorator_list)]
        self._body(node)
        return node

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.target, node.value = self.visit(node.target), node.value and self.visit(node.value)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        pattern, node.pattern = node.pattern, ast.MatchAs()
        fetched = {name for each in ast.walk(pattern) if isinstance(each, ast.MatchClass) for name in each.kwd_attrs}
        if fetched & (WRITERS | BACK_DOORS):
            self._journal.expose_always()
        self.generic_visit(node)
        node.pattern = pattern
        return node


def _at(node: Any, place: ast.AST) -> Any:
    return ast.copy_location(node, place)

"""Compiling expressions."""

from __future__ import annotations

import ast
import enum
import functools
import itertools
import operator
import re
import sys
import types
from collections.abc import Callable

from tcverify.interpreter.compiler.code import CALL, NEXT, Label
from tcverify.interpreter.compiler.emitter import Emitter
from tcverify.interpreter.signals import Unsupported

BINARY = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitOr: "or", ast.BitXor: "xor",
    ast.BitAnd: "and", ast.MatMult: "matmul",
}  # fmt: skip
_UNARY = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}
_ORDER = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_TESTS = {ast.Eq: "equal", ast.NotEq: "unequal", ast.Is: "is", ast.IsNot: "is_not", ast.In: "in", ast.NotIn: "not_in"}
#: The most items that CPython evaluates for a display before it puts any of them in.
_STACKED = 30
#: The fields of a `%` template that CPython compiles as those of an f-string.
_SIMPLE_FIELD = re.compile(r"(%%|%[-+ #0]*\d{0,2}(?:\.\d{0,2})?[sra])")
_CONSTRUCTS = {
    "Await": "`await`", "AsyncFunctionDef": "`async def`", "ClassDef": "a class defined inside a function",
    "TryStar": "`except*`",
}  # fmt: skip


class Expressions(Emitter):
    def function(self, node: ast.FunctionDef | ast.Lambda) -> int:
        raise NotImplementedError

    def assign(self, target: ast.expr, source: int) -> None:
        raise NotImplementedError

    def consumed(self, node: ast.expr) -> int:
        raise NotImplementedError

    def dispatch(self, node: ast.stmt | ast.expr | ast.pattern, *arguments: object) -> int:
        """Compile a node with the method named after its class, or refuse it."""
        outer = self.line, self.column
        self.line, self.column = node.lineno, node.col_offset
        name = type(node).__name__
        try:
            method = getattr(self, f"_{name}", None)
            if method is None:
                raise Unsupported(_CONSTRUCTS.get(name, f"the construct {name}"))
            return method(node, *arguments)
        except Unsupported as error:
            return self.refuse(str(error))
        finally:
            self.line, self.column = outer

    def expression(self, node: ast.expr | None) -> int:
        return self.constant(None) if node is None else self.dispatch(node)

    def condition(self, node: ast.expr, target: Label, sense: bool = False) -> None:
        """Go to `target` if the truth of `node` is `sense`, and otherwise carry on."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self.condition(node.operand, target, not sense)
        elif isinstance(node, ast.BoolOp):
            decisive, past = isinstance(node.op, ast.Or), Label()
            for operand in node.values[:-1]:
                self.condition(operand, target if decisive == sense else past, decisive)
            self.condition(node.values[-1], target, sense)
            self.place(past)
        else:
            self.branch(target, "truth", self.expression(node), sense=sense)

    def call(self, function: int, *arguments: int, keywords: tuple[str, ...] | None = ()) -> int:
        result = self.temporary()
        self.emit(CALL, "", function, *arguments, result=result).keywords = keywords
        return result

    def _Constant(self, node: ast.Constant) -> int:
        return self.value(self.home.lifter.lift(node.value))

    def _Name(self, node: ast.Name) -> int:
        return self.load(node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> int:
        result = self.expression(node.value)
        self.store(node.target.id, result)
        return result

    def _Lambda(self, node: ast.Lambda) -> int:
        return self.function(node)

    def _Attribute(self, node: ast.Attribute) -> int:
        target, name = self.expression(node.value), self.mangled(node.attr)
        owner = self.known(target)
        if isinstance(owner, enum.EnumType) and name in owner.__members__:
            return self.constant(owner.__members__[name])
        names = vars(owner) if isinstance(owner, types.ModuleType) else {}
        if name in names and not self.pool.assumptions.level((id(names), name)):
            return self.value(self.home.lifter.lift(names[name]))
        return self.compute("attribute", target, self.constant(name))

    def _Subscript(self, node: ast.Subscript) -> int:
        return self.compute("subscript", self.expression(node.value), self.expression(node.slice))

    def _Slice(self, node: ast.Slice) -> int:
        return self.compute("slice", *map(self.expression, (node.lower, node.upper, node.step)))

    def _BinOp(self, node: ast.BinOp) -> int:
        if pieces := _as_f_string(node):
            return self.compute("concatenate", *[self._piece(*piece) for piece in pieces])
        left, right = self.expression(node.left), self.expression(node.right)
        classes = self.known(left), self.known(right)
        if isinstance(node.op, ast.BitOr) and all(type(c) in (type, types.UnionType) for c in classes):
            return self.constant(functools.reduce(operator.or_, classes))
        return self.compute("binary", self.constant(BINARY[type(node.op)]), left, right)

    def _piece(self, template: str, operands: list[ast.expr]) -> int:
        return self.compute("binary", self.constant("mod"), self.constant(template), self.row(operands))

    def _UnaryOp(self, node: ast.UnaryOp) -> int:
        operand = self.expression(node.operand)
        if isinstance(node.op, ast.Not):
            return self.compute("not", operand)
        if isinstance(node.op, ast.USub) and type(number := self.known(operand)) is int:
            return self.constant(-number)
        return self.compute("unary", self.constant(_UNARY[type(node.op)]), operand)

    def _BoolOp(self, node: ast.BoolOp) -> int:
        result, done = self.temporary(), Label()
        for operand in node.values[:-1]:
            self.branch(done, "truth", self.move(self.expression(operand), result), sense=isinstance(node.op, ast.Or))
        self.move(self.expression(node.values[-1]), result)
        self.place(done)
        return result

    def _IfExp(self, node: ast.IfExp) -> int:
        result, otherwise, done = self.temporary(), Label(), Label()
        self.condition(node.test, otherwise)
        self.move(self.expression(node.body), result)
        self.jump(done)
        self.place(otherwise)
        self.move(self.expression(node.orelse), result)
        self.place(done)
        return result

    def _Compare(self, node: ast.Compare) -> int:
        result, done, left = self.temporary(), Label(), self.expression(node.left)
        for position, (test, operand) in enumerate(zip(node.ops, node.comparators, strict=True)):
            if position:
                self.branch(done, "truth", result)
            right = self.expression(operand)
            if type(test) in _ORDER:
                self.compute("order", self.constant(_ORDER[type(test)]), left, right, into=result)
            else:
                self.compute(_TESTS[type(test)], left, right, into=result)
            left = right
        self.place(done)
        return result

    def _JoinedStr(self, node: ast.JoinedStr) -> int:
        return self.compute("concatenate", *map(self.expression, node.values))

    def _FormattedValue(self, node: ast.FormattedValue) -> int:
        def converted(value: int) -> int:
            if node.conversion == -1:
                return value
            return self.compute("text", value, self.constant({"s": str, "r": repr, "a": ascii}[chr(node.conversion)]))

        def specified() -> int:
            return self.expression(node.format_spec) if node.format_spec else self.constant("")

        value = self.expression(node.value)
        if sys.version_info >= (3, 13):
            return self.compute("format", converted(value), specified())
        specification = specified()
        return self.compute("format", converted(value), specification)

    def row(self, elements: list[ast.expr]) -> int:
        """The elements as a tuple, with those that are starred spread out."""
        plain = next((i for i, each in enumerate(elements) if isinstance(each, ast.Starred)), len(elements))
        result = self.compute("row", *map(self.expression, elements[:plain]))
        for element in elements[plain:]:
            if isinstance(element, ast.Starred):
                result = self.compute("extend_row", result, self.consumed(element.value))
            else:
                result = self.compute("append_row", result, self.expression(element))
        return result

    def _Tuple(self, node: ast.Tuple) -> int:
        return self.row(node.elts)

    def _List(self, node: ast.List) -> int:
        return self.compute("new_list", self.row(node.elts))

    def _Set(self, node: ast.Set) -> int:
        stacked = list(itertools.takewhile(lambda each: not isinstance(each, ast.Starred), node.elts))
        if len(node.elts) > _STACKED:
            stacked = []
        table, none = self.compute("table"), self.constant(None)
        for element in list(map(self.expression, stacked)):
            table = self.compute("put_table", table, element, none)
        for each in node.elts[len(stacked) :]:
            if isinstance(each, ast.Starred):
                table = self.compute("unite_table", table, self.expression(each.value))
            else:
                table = self.compute("put_table", table, self.expression(each), none)
        return self.compute("new_set", table)

    def _Dict(self, node: ast.Dict) -> int:
        table = self.compute("table")
        for spread, group in itertools.groupby(zip(node.keys, node.values, strict=True), lambda pair: pair[0] is None):
            pairs = list(group)
            if spread:
                for _, mapping in pairs:
                    table = self.compute("update_table", table, self.expression(mapping))
            else:
                for start in range(0, len(pairs), _STACKED // 2 + 2):
                    table = self.compute("merge_tables", table, self.entries(pairs[start : start + _STACKED // 2 + 2]))
        return self.compute("new_dict", table)

    def entries(self, pairs: list[tuple[ast.expr | None, ast.expr]]) -> int:
        """A short run of entries is evaluated whole before any key is hashed, and a long one entry by entry."""
        table = self.compute("table")
        for batch in [pairs] if 2 * len(pairs) <= _STACKED else [[pair] for pair in pairs]:
            for key, value in [(self.expression(key), self.expression(value)) for key, value in batch]:
                table = self.compute("put_table", table, key, value)
        return table

    def loop(self, iterator: int, exhausted: Label, body: Callable[[int, Label], None]) -> None:
        """`body` is given the item, and the label that starts the next turn."""
        turns = self.compute("first_turn")
        head, again, item = Label(), Label(), self.temporary()
        self.place(head)
        self.emit(NEXT, "next", iterator, turns, result=item, target=exhausted)
        self.compute("for_turn", turns, into=turns)
        body(item, again)
        self.place(again)
        self.jump(head)


def _as_f_string(node: ast.BinOp) -> list[tuple[str, list[ast.expr]]]:
    """The pieces of `"%s, %r" % (a, b)`, in which CPython prints `a` before it evaluates `b`; else nothing."""
    match node:
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), ast.Tuple(operands)):
            pieces, left = _SIMPLE_FIELD.split(template), list(operands)
            fields = [piece for piece in pieces[1::2] if piece != "%%"]
            spread = any(isinstance(each, ast.Starred) for each in operands)
            if len(fields) == len(operands) and not spread and "%" not in "".join(pieces[::2]):
                return [(piece, [left.pop(0)] if piece in fields else []) for piece in pieces if piece]
    return []

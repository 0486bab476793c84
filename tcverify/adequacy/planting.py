"""The bugs that are planted in a checker, each as one edit of its source."""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tcverify.adequacy.editing import Change, Code, Definition, Edit, called_name, edited, span
from tcverify.adequacy.slips import slips_in
from tcverify.model.source import source_of

DROP, _SWAP, FORGET = "drop a premise", "swap a comparison's sides", "forget an environment extension"
_RETURN, _EXPECT, _SHADOW = "return another type", "expect another type", "let the other binding win"
_ORDERINGS = ast.Lt, ast.LtE, ast.Gt, ast.GtE
_EXTENDERS = "add", "append", "update", "setdefault", "insert", "extend"
#: Names that tell a context from a type, where there is no annotation to do so.
_CONTEXT = re.compile("env|ctx|context|table|classes|scope|gamma", re.IGNORECASE)
#: How many other types are tried in one place.
_ALTERNATIVES = 2


class Planting(NamedTuple):
    """One bug: `text` takes the place of `node`."""

    definition: Definition
    change: str
    node: ast.AST
    text: str


@dataclass(eq=False)
class Mutant:
    file: str
    change: str
    edit: Edit
    #: The lines that differ, before and after.
    before: list[str]
    after: list[str]
    #: The place of its `Planting` in the list of them all.
    number: int


def plantings(code: Code, checker: Sequence[Definition]) -> list[Planting]:
    """Each distinct bug, in the order of the source. A few may not compile."""
    planter = _Planter(code, checker)
    found: dict[tuple[ast.AST, str], Planting] = {}
    for definition in checker:
        for change, node, text in (*planter.changes(definition), *slips_in(definition, code)):
            found.setdefault((node, text), Planting(definition, change, node, text))
    return sorted(found.values(), key=lambda each: (each.definition.file, span(each.node)[0]))


def mutants_of(code: Code, checker: Sequence[Definition]) -> list[Mutant]:
    """Each distinct mutant that compiles, in the order of the source."""
    found: dict[str, Mutant] = {}
    for number, (definition, change, node, text) in enumerate(plantings(code, checker)):
        source = source_of(definition.file)
        start, end = span(node)
        gap = "\n" * (end[0] - start[0])
        edit = Edit(start, end, f"({text}{gap})" if gap and isinstance(node, ast.expr) else text + gap)
        mutated = edited(source, [edit])
        if mutated != source and code.compiles(definition.file, mutated):
            before = source.split("\n")[start[0] - 1 : end[0]]
            after = edited(source, [edit._replace(text=text)]).split("\n")[start[0] - 1 : start[0]]
            found.setdefault(mutated, Mutant(definition.file, change, edit, before, after, number))
    return list(found.values())


class _Planter:
    def __init__(self, code: Code, checker: Sequence[Definition]) -> None:
        self._code = code
        #: The tests met so far that reject a program when they hold.
        self._rejecting: set[ast.AST] = set()
        returned = [(each, value) for each in checker for value in each.returned if _is_type(each, value)]
        #: The types that the checker names outright, with each file that does.
        self._types = dict.fromkeys((each.file, ast.unparse(value)) for each, value in returned)
        typing = {each for each, _ in returned} | {each for each in checker if each.is_recursive}
        annotations = {ast.unparse(each.node.returns) for each in typing if each.node.returns} - {"bool", "None"}
        #: The functions that return a type.
        self._typing = {
            each
            for each in checker
            if (ast.unparse(each.node.returns) in annotations if each.node.returns else each in typing)
            and not any(isinstance(value, ast.Compare | ast.BoolOp) for value in each.returned)
        }

    def changes(self, definition: Definition) -> Iterator[Change]:
        nodes = definition.nodes
        for node in (definition.node, *nodes):
            for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
                if isinstance(block, list):
                    yield from self._premises(definition, block)
        for node in nodes:
            yield from self._conditions(definition, node)
            yield from self._other_types(definition, node)
            yield from _extensions(definition, node)

    def _premises(self, definition: Definition, block: list[ast.stmt]) -> Iterator[Change]:
        for index, statement in enumerate(block):
            match statement:
                case ast.If(test=test, body=body, orelse=otherwise):
                    if self._code.dead_end(body, definition):
                        self._rejecting.add(test)
                        parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else [test]
                        yield from ((DROP, part, "False") for part in parts)
                    elif not (isinstance(test, ast.BoolOp) or _dispatches(definition, test)):
                        is_needed = self._code.dead_end(otherwise or block[index + 1 :], definition)
                        yield from [(DROP, test, "True")] if is_needed else []
                case ast.Assert() if not self._code.dead_end([statement], definition):
                    yield DROP, statement, "pass"
                case ast.Expr(value=call) if self._code.named(called_name(call)):
                    if not self._code.dead_end([statement], definition):
                        yield DROP, statement, "pass"

    def _conditions(self, definition: Definition, node: ast.AST) -> Iterator[Change]:
        conditions: list[ast.expr] = []
        match node:
            case ast.Compare(left=left, ops=[op], comparators=[right]) if isinstance(op, _ORDERINGS):
                yield _SWAP, node, ast.unparse(ast.Compare(right, [op], [left]))
            case ast.BoolOp(op=op, values=conditions) if isinstance(op, ast.And):
                premises = [] if node in self._rejecting else conditions
                yield from ((DROP, part, "True") for part in premises if not _dispatches(definition, part))
            case ast.match_case(guard=ast.expr() as guard):
                conditions = [guard]
                yield from [] if isinstance(guard, ast.BoolOp) else [(DROP, guard, "True")]
            case ast.BoolOp(values=conditions):
                pass
            case ast.If(test=test) | ast.Assert(test=test) | ast.UnaryOp(op=ast.Not(), operand=test):
                conditions = [test]
            case ast.GeneratorExp(elt=test):
                conditions = [test]
        for call in conditions:
            if isinstance(call, ast.Call) and (index := self._sides(call)) is not None:
                swapped = list(call.args)
                swapped[index : index + 2] = swapped[index + 1], swapped[index]
                yield _SWAP, call, ast.unparse(ast.Call(call.func, swapped, call.keywords))

    def _sides(self, call: ast.Call) -> int | None:
        """Where a call has two arguments in a row that look alike, as those of `is_subtype` do."""
        for callee in self._code.named(called_name(call))[:1]:
            parameters = [each for each in callee.node.args.args if each.arg not in ("self", "cls")][: len(call.args)]
            looks = [ast.unparse(p.annotation) if p.annotation else bool(_CONTEXT.search(p.arg)) for p in parameters]
            alike = [index for index, look in enumerate(looks[1:]) if look == looks[index]]
            return alike[-1] if alike and callee not in self._typing else None
        return 0 if called_name(call) == "issubclass" and len(call.args) == 2 else None

    def _other_types(self, definition: Definition, node: ast.AST) -> Iterator[Change]:
        types = [text for file, text in self._types if file == definition.file]
        match node:
            case ast.Return(value=ast.expr() as value) if definition in self._typing:
                if not self._code.dead_end([node], definition):
                    others = [
                        each for each in self._typed_locals(definition, node) + types if each != ast.unparse(value)
                    ]
                    yield from ((_RETURN, value, other) for other in others[:_ALTERNATIVES])
            case ast.Call(args=places) | ast.Compare(comparators=places):
                for place in places:
                    if (text := ast.unparse(place)) in types:
                        yield from ((_EXPECT, place, other) for other in [t for t in types if t != text][:1])

    def _typed_locals(self, definition: Definition, leave: ast.Return) -> list[str]:
        """The variables that hold a type by then, from the statements beside a `return`."""
        blocks = (getattr(node, "body", None) for node in (definition.node, *definition.nodes))
        block = next((each for each in blocks if isinstance(each, list) and leave in each), [])
        return [
            ast.unparse(statement.targets[0])
            for statement in block
            if isinstance(statement, ast.Assign)
            and isinstance(statement.targets[0], ast.Name)
            and not self._typing.isdisjoint(self._code.named(called_name(statement.value)))
        ]


def _extensions(definition: Definition, node: ast.AST) -> Iterator[Change]:
    displays = ast.Dict, ast.Set, ast.List, ast.Tuple
    match node:
        case ast.Dict(keys=keys, values=values) if None in keys and len(keys) > 1:
            yield FORGET, node, f"{{**{ast.unparse(values[keys.index(None)])}}}"
            yield _SHADOW, node, ast.unparse(ast.Dict(keys[::-1], values[::-1]))
        case ast.BinOp(left=left, op=ast.BitOr() | ast.Add(), right=right):
            if isinstance(left, displays) != isinstance(right, displays):
                yield FORGET, node, ast.unparse(right if isinstance(left, displays) else left)
        case ast.List(elts=[_, _, *_] as items, ctx=ast.Load()) | ast.Tuple(elts=[_, _, *_] as items, ctx=ast.Load()):
            parameters = [each.arg for each in definition.node.args.args]
            for item in items:
                if isinstance(item, ast.Starred) and ast.unparse(item.value) in parameters:
                    yield FORGET, node, ast.unparse(item.value)
        case ast.Call(func=ast.Name(id="dict"), args=[base], keywords=[_, *_]):
            yield FORGET, node, f"dict({ast.unparse(base)})"
        case ast.Assign(targets=[ast.Subscript()]):
            yield FORGET, node, "pass"
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method))) if method in _EXTENDERS:
            yield FORGET, node, "pass"


def _is_type(definition: Definition, value: ast.expr) -> bool:
    """Whether a returned expression names one type: `Type.NAT`, `NAT`, `Nat()` or `"nat"`."""
    if isinstance(value, ast.Call):
        return isinstance(definition.resolve(value.func), type) and not value.args and not value.keywords
    if isinstance(value, ast.Constant):
        return isinstance(value.value, str)
    named = definition.resolve(value)
    if named is None and isinstance(value, ast.Name):
        return value.id in ("int", "bool", "str")
    return isinstance(named, enum.Enum | str | type) or (type(named).__module__ != "builtins" and not callable(named))


def _dispatches(definition: Definition, test: ast.expr) -> bool:
    """Whether a test only asks which constructor an argument has, which chooses a rule and is no premise of it."""
    parameters = [each.arg for each in definition.node.args.args if each.arg != "self"][:1]
    return called_name(test) == "isinstance" and isinstance(test, ast.Call) and ast.unparse(test.args[0]) in parameters

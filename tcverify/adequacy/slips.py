"""Bugs for the parts of a checker that are not typing rules: relations, walks over types, and threaded state."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tcverify.adequacy.editing import Change, Code, Definition, called_name

_ALWAYS, _CONNECTIVE, _CASE = "make a relation hold", "confuse and with or", "drop a case"
_RECURSION, _SIDE_CONDITION, _OFF_BY_ONE = "skip a recursive call", "ignore a side condition", "be off by one"
_OPERAND, _ONCE, _UPDATE = "drop an operand", "stop short of a fixed point", "forget an update"
_DUALS = {"all": "any", "any": "all"}
_NEIGHBOURS: dict[type, ast.cmpop] = {ast.Lt: ast.LtE(), ast.LtE: ast.Lt(), ast.Gt: ast.GtE(), ast.GtE: ast.Gt()}
_SET_METHODS = "union", "intersection", "difference"
_REMOVERS = "pop", "remove", "discard", "clear"


def slips_in(definition: Definition, code: Code) -> Iterator[Change]:
    #: A union of classes is no union of sets, and the sides of a test that rejects are premises.
    exempt: set[ast.AST] = set()
    for node in definition.nodes:
        match node:
            case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, classes]):
                exempt.update(ast.walk(classes))
            case ast.AnnAssign(annotation=annotation):
                exempt.update(ast.walk(annotation))
            case ast.If(test=ast.BoolOp() as test, body=body) if code.dead_end(body, definition):
                exempt.add(test)
    is_relation, is_walk = _is_relation(definition), _is_walk(definition)
    for node in definition.nodes:
        if node not in exempt:
            yield from _in_logic(node)
            yield from _in_sets_and_numbers(node)
            yield from _in_state(node, code)
            yield from _in_a_relation(node) if is_relation else ()
            yield from _in_a_walk(node, definition) if is_walk else ()


def _is_relation(definition: Definition) -> bool:
    """Whether it answers yes or no, as subtyping does."""
    return any(
        isinstance(value, ast.Compare) or _is_flag(value) or called_name(value) in _DUALS
        for value in definition.returned
    )


def _is_walk(definition: Definition) -> bool:
    """Whether it rebuilds its argument and may leave it as it is, as substitution, shifting and joins do."""
    arms = [arm for value in definition.returned for arm in _arms(value)]
    return definition.is_recursive and any(getattr(arm, "id", None) in definition.parameters for arm in arms)


def _arms(value: ast.expr) -> list[ast.expr]:
    return [*_arms(value.body), *_arms(value.orelse)] if isinstance(value, ast.IfExp) else [value]


def _is_flag(value: ast.AST) -> bool:
    return isinstance(value, ast.Constant) and isinstance(value.value, bool)


def _in_logic(node: ast.AST) -> Iterator[Change]:
    match node:
        case ast.BoolOp(op=ast.Or(), values=values):
            yield _CONNECTIVE, node, f"({ast.unparse(ast.BoolOp(ast.And(), values))})"
            for value in values:
                rest = [other for other in values if other is not value]
                yield _CASE, node, f"({' or '.join(map(_operand, rest))})" if rest[1:] else _operand(rest[0])
        case ast.Call(func=ast.Name(id=name) as function) if name in _DUALS:
            yield _CONNECTIVE, function, _DUALS[name]


def _in_a_relation(node: ast.AST) -> Iterator[Change]:
    match node:
        case ast.Return(value=ast.Call() | ast.Compare() | ast.UnaryOp() | ast.Constant(value=False) as value):
            yield _ALWAYS, value, "True"
        case ast.If(test=test, body=[ast.Return(value=ast.Constant(value=False))]):
            yield _SIDE_CONDITION, test, "False"


def _in_a_walk(node: ast.AST, definition: Definition) -> Iterator[Change]:
    match node:
        case ast.Call(args=arguments) if called_name(node) == definition.node.name:
            parts = [each for each in arguments if isinstance(each, ast.Name | ast.Attribute | ast.Subscript)]
            for part in [text for text in map(ast.unparse, parts) if text not in definition.parameters][:1]:
                yield _RECURSION, node, part
        case ast.If(test=ast.Compare() as test) | ast.IfExp(test=ast.Compare() as test):
            yield _SIDE_CONDITION, test, "False"


def _in_sets_and_numbers(node: ast.AST) -> Iterator[Change]:
    match node:
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=ast.Constant(value=1)):
            yield _OFF_BY_ONE, node, _operand(left)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _NEIGHBOURS:
            if not isinstance(right, ast.Constant):  # as with an index and a cutoff
                yield _OFF_BY_ONE, node, ast.unparse(ast.Compare(left, [_NEIGHBOURS[type(op)]], [right]))
        case ast.BinOp(left=left, op=ast.BitOr() | ast.BitAnd(), right=right):
            yield from ((_OPERAND, node, _operand(kept)) for kept in (left, right))
        case ast.BinOp(left=left, op=ast.Sub()):
            yield _OPERAND, node, _operand(left)
        case ast.Call(func=ast.Attribute(value=left, attr=method), args=[_]) if method in _SET_METHODS:
            yield _OPERAND, node, _operand(left)
        case ast.Call(func=ast.Name(id="max" | "min"), args=[left, right]):
            yield from ((_OPERAND, node, _operand(kept)) for kept in (left, right))


def _in_state(node: ast.AST, code: Code) -> Iterator[Change]:
    match node:
        case ast.While(body=body):
            for statement in body:
                match statement:
                    case ast.If(test=test, body=[*_, ast.Return() | ast.Break()]):
                        yield _ONCE, test, "True"
        case ast.Assign(value=ast.Constant(value=True) as flag):
            yield _UPDATE, flag, "False"
        case ast.AugAssign(op=ast.BitOr() | ast.Add() | ast.Sub()):
            yield _UPDATE, node, "pass"
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method))) if method in _REMOVERS:
            yield _UPDATE, node, "pass"
        case ast.Assign(targets=[target], value=ast.Call() as call) if code.named(called_name(call)):
            given = set(map(ast.unparse, call.args))
            match target:
                case ast.Name(id=state) if state in given:
                    yield _UPDATE, call, f"({ast.unparse(call)}, {state})[1]"
                case ast.Tuple(elts=[_, ast.Name(id=state)]) if state in given:
                    yield _UPDATE, call, f"({ast.unparse(call)}[0], {state})"


def _operand(node: ast.expr) -> str:
    """Its text, safe to put in place of any expression."""
    is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant | ast.Set | ast.Dict)
    return ast.unparse(node) if is_atom else f"({ast.unparse(node)})"

"""Expressions that only name types: the annotations of an inner `def`, and the classes of an `except` clause."""

from __future__ import annotations

import ast
import types
from typing import Any

from tcverify.interpreter.compiler.emitter import Emitter
from tcverify.interpreter.kinds import ABSENT, PLAIN_METACLASSES, TYPING_MODULES, is_interpreted


def annotations_of(node: ast.FunctionDef) -> list[ast.expr]:
    """In the order in which they are evaluated."""
    signature = node.args
    parameters = [*signature.args, *signature.posonlyargs, signature.vararg, *signature.kwonlyargs, signature.kwarg]
    return list(filter(None, [*(each.annotation for each in parameters if each), node.returns]))


def is_inert(emitter: Emitter, annotation: ast.expr) -> bool:
    """Whether an annotation only combines types that never change, and CPython does that without an error."""
    try:
        _evaluated(emitter, annotation)
    except Exception:
        return False
    return True


def may_catch(emitter: Emitter, clause: ast.expr | None, cls: type[BaseException]) -> bool:
    """False if an `except` clause only names classes that never change, and none is a base of `cls`."""
    try:
        return clause is None or issubclass(cls, _evaluated(emitter, clause))
    except Exception:
        return True


def _evaluated(emitter: Emitter, node: ast.expr) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return _checked(emitter.fixed(name))
        case ast.Attribute(owner, name) if isinstance(module := _evaluated(emitter, owner), types.ModuleType):
            changes = emitter.pool.assumptions.level((id(vars(module)), name))
            return _checked(ABSENT if changes else vars(module)[name])
        case ast.Subscript(generic, arguments):
            return _evaluated(emitter, generic)[_evaluated(emitter, arguments)]
        case ast.BinOp(left, ast.BitOr(), right):
            return _evaluated(emitter, left) | _evaluated(emitter, right)
        case ast.Tuple(items):
            return tuple(_evaluated(emitter, item) for item in items)
        case ast.List(items):
            return [_evaluated(emitter, item) for item in items]
    raise LookupError


def _checked(python: object) -> Any:
    """`python`, if combining it with others runs none of the user's code."""
    if type(python) in PLAIN_METACLASSES:
        hook = getattr(python, "__class_getitem__", None)
        if not is_interpreted(getattr(hook, "__func__", None)):
            return python
    elif type(python) in (types.ModuleType, str) or type(python).__module__ in (*TYPING_MODULES, "collections.abc"):
        return python
    raise LookupError

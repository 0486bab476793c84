"""Arithmetic, ordering, and the other operators."""

from __future__ import annotations

import inspect
import operator
import sys
from collections.abc import Callable
from typing import Any

from tcverify.interpreter import prelude, scalars, sequences
from tcverify.interpreter.internals import Hash, Keys
from tcverify.interpreter.kinds import (
    ABSENT,
    DICT,
    INSTANCE,
    LIST,
    OPAQUE,
    SCALAR,
    SET,
    STATIC,
    TUPLE,
    UNBOUNDED,
    Kind,
    is_generated,
)
from tcverify.interpreter.semantics import containers, lists, native, sets, side_conditions
from tcverify.interpreter.semantics import strings as text
from tcverify.interpreter.semantics.comparison import as_set, fields_of, is_declined, mixed
from tcverify.interpreter.semantics.iteration import all_items
from tcverify.interpreter.semantics.storage import content, new_container, store
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Value

#: Operations that give an int for any two ints, and so can wait until someone looks at the result.
_TOTAL = "add", "sub", "mul", "and", "or", "xor"
_MIRROR = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def _function(name: str) -> Callable[..., Any]:
    return getattr(operator, f"__{name}__")


def _on_integers(t: Thread, function: Callable[..., int], *operands: Value) -> Value:
    operands = tuple(map(t.narrowed, operands))
    if all(type(operand) is Const for operand in operands):
        return scalars.checked(t.pool, function(*map(t.constant, operands)))
    return scalars.integer(t.pool, function, *operands)


def _are_integers(t: Thread, *operands: Value) -> bool:
    return all(t.mask(operand) == t.pool.int.bit for operand in operands)


def _is_unbounded(t: Thread, *operands: Value) -> bool:
    return any(t.narrowed(operand).flags & UNBOUNDED for operand in operands)


def _by_methods(t: Thread, a: Value, left: Kind, name: str, b: Value, right: Kind, mirror: str) -> Value | None:
    """What the user's special methods make of `a name b`, or None if they leave it to Python."""
    attempts = [(left, f"__{name}__", a, b), (right, f"__{mirror}__", b, a)]
    overrides = right.member(f"__{mirror}__") is not left.member(f"__{mirror}__")
    if left is right and name not in _MIRROR:
        del attempts[1]
    elif left is not right and issubclass(right.cls, left.cls) and (name in _MIRROR or overrides):
        attempts.reverse()
    for kind, special, x, y in attempts:
        if method := kind.method(special):
            if not is_declined(t, result := t.call(method, x, y)):
                return t.narrowed(result)
        elif name in _MIRROR and left.family is right.family is TUPLE:
            break  # a tuple's own method takes any tuple
        elif inspect.isfunction(kind.member(special)) and kind.family is INSTANCE:
            if not is_generated(kind.member(special)):
                raise Unsupported(f"{special} of a {kind}")
            if left is right:
                break
    return None


def _unsupported_operands(t: Thread, name: str, left: Kind, mirror: str, right: Kind) -> Value:
    for kind, method in ((left, f"__{name}__"), (right, f"__{mirror}__")):
        inherited = t.pool.kind(kind.apparent).member(method)
        declines = inherited is getattr(object, method, ABSENT) or is_generated(inherited)
        builtin = declines or kind.family in (SCALAR, STATIC, TUPLE, LIST, DICT, SET)
        if kind.family is OPAQUE or not (builtin or kind.method(method)):
            raise Unsupported(f"{method} of a {kind}")
    t.fail(TypeError)


def binary(t: Thread, operation: Value, a: Value, b: Value) -> Value:
    pool, name = t.pool, t.constant(operation)
    if _are_integers(t, a, b):
        if name in _TOTAL:
            return _on_integers(t, _function(name), a, b)
        if a.flags & UNBOUNDED and name in ("lshift", "rshift") and t.constant(b) > 0:
            return _on_integers(t, _function(name), a, pool.const(t.constant(b)))
    left = t.kind(a)
    if left.cls is str and name == "mod":
        return text.percent(t, t.narrowed(a), b)
    right = t.kind(b)
    if Hash in (left.cls, right.cls):
        is_total = name in _TOTAL or (name in ("mod", "lshift", "rshift") and right.cls is int and t.constant(b) > 0)
        if not is_total or not {left.cls, right.cls} <= {Hash, int, bool}:
            raise Unsupported("this use of a hash")
        return mixed(t, operation, a, b)
    if (result := _by_methods(t, a, left, name, b, right, f"r{name}")) is not None:
        return result
    if Keys in (left.cls, right.cls) and name in sets.SET_ALGEBRA:
        return sets.view_algebra(t, name, a, b)
    families = left.family, right.family
    if left is right is pool.str and name == "add":
        return text.concatenate(t, t.narrowed(a), t.narrowed(b))
    if {left.cls, right.cls} <= {int, bool} and name in _TOTAL and (name in _TOTAL[:3] or int in (left.cls, right.cls)):
        return _on_integers(t, _function(name), a, b)
    if {left.cls, right.cls} <= {int, bool} and name in ("floordiv", "mod") and _is_unbounded(t, a, b):
        t.fail_if(-scalars.holds(pool, bool, t.narrowed(b)), ZeroDivisionError)
        return _on_integers(t, _function(name), a, b)
    if set(families) <= {SCALAR, STATIC, OPAQUE} and not (left.method(f"__{name}__") or right.method(f"__r{name}__")):
        return native.apply(t, _function(name), a, b)
    if families in ((TUPLE, TUPLE), (LIST, LIST)) and name == "add":
        return _like(t, left, sequences.concatenate(pool, all_items(t, a), all_items(t, b)))
    if name == "mul" and (left.family in (TUPLE, LIST) or right.family in (TUPLE, LIST)):
        kind, items, times = (left, a, b) if left.family in (TUPLE, LIST) else (right, b, a)
        return _like(t, kind, lists.repeat(t, all_items(t, items), times))
    if families == (SET, SET) and name in sets.SET_ALGEBRA:
        return sets.set_algebra(name, in_place=False)(t, a, b)
    if families == (DICT, DICT) and name == "or":
        cls = right.cls if left.cls is dict else left.cls  # a defaultdict has its way
        return new_container(t, cls, containers.update_table(t, content(t, a), b))
    return _unsupported_operands(t, name, left, f"r{name}", right)


def _like(t: Thread, kind: Kind, items: Value) -> Value:
    return new_container(t, list, items) if kind.family is LIST else items


def in_place(t: Thread, operation: Value, a: Value, b: Value) -> Value:
    name = t.constant(operation)
    if _are_integers(t, a, b):
        return binary(t, operation, a, b)
    kind = t.kind(a)
    if (method := kind.method(f"__i{name}__")) and not is_declined(t, result := t.call(method, a, b)):
        return t.narrowed(result)
    if kind.family is LIST and (method := t.kind(b).method(f"__r{name}__")) and name in ("add", "mul"):
        raise Unsupported(f"changing a list in place by an object that has {method.__name__}")
    if kind.family is LIST and name == "add":
        lists.extend(t, a, b)
    elif kind.family is LIST and name == "mul":
        store(t, a, lists.repeat(t, content(t, a), b))
    elif kind.family is DICT and name == "or":
        containers.dict_update(t, a, b)
    elif kind.cls is set and name in sets.SET_ALGEBRA and t.kind(b).family is SET:
        sets.set_algebra(name, in_place=True)(t, a, b)
    else:
        return binary(t, operation, a, b)
    return t.narrowed(a)


def unary(t: Thread, operation: Value, a: Value) -> Value:
    name = t.constant(operation)
    if _are_integers(t, a):
        return _on_integers(t, _function(name), a)
    kind = t.kind(a)
    if method := kind.method(f"__{name}__"):
        return t.call(method, a)
    if kind.family is SCALAR:
        return native.apply(t, _function(name), a)
    return _unsupported_operands(t, name, kind, name, kind)


def order(t: Thread, operation: Value, a: Value, b: Value) -> Value:
    pool, name = t.pool, t.constant(operation)
    numbers = pool.int.bit | pool.true.mask
    if not (t.mask(a) | t.mask(b)) & ~numbers:
        return pool.boolean(scalars.holds(pool, _function(name), t.narrowed(a), t.narrowed(b)))
    a, b = as_set(t, a), as_set(t, b)
    left, right = t.kind(a), t.kind(b)
    if {left.cls, right.cls} <= {int, bool}:
        return order(t, operation, a, b)
    if (result := _by_methods(t, a, left, name, b, right, _MIRROR[name])) is not None:
        return result
    if left is right and is_generated(left.member(f"__{name}__")):
        names = left.fields_for(f"__{name}__", lambda field: field.compare) or ()
        return t.call(prelude.ordered, operation, fields_of(t, a, names), fields_of(t, b, names))
    if left.family is right.family is SET:
        return sets.set_relation(name)(t, a, b)
    if left.family is right.family and left.family in (TUPLE, LIST):
        audit = side_conditions.no_writes_to(t, a, b)
        return t.audited_call(audit, prelude.ordered, operation, all_items(t, a), all_items(t, b))
    if left.family is right.family is SCALAR:
        return native.apply(t, _function(name), a, b)
    return _unsupported_operands(t, name, left, _MIRROR[name], right)


def add_to_sum(t: Thread, total: Value, item: Value) -> Value:
    if sys.version_info >= (3, 12):  # which makes up for rounding
        t.refuse_if(t.has_class(total, t.pool.kind(float).bit), "sum() of floats")
    return binary(t, t.pool.const("add"), total, item)


def extreme(function: Callable[..., Any]) -> Callable[..., Value]:
    """`max` or `min`."""

    def model(t: Thread, /, *arguments: Value, **options: Value) -> Value:
        if len(arguments) > 1 and not options and _are_integers(t, *arguments):
            return _on_integers(t, function, *arguments)
        return t.call(prelude.extreme, t.pool.const(function is max), *arguments, **options)

    return model

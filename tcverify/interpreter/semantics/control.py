"""Raising, variables outside the call, closures, and what a checker can tell the search."""

from __future__ import annotations

from typing import Any

from tcverify.interpreter import prelude
from tcverify.interpreter.internals import Closure, Partial, Super, Variable
from tcverify.interpreter.semantics.attributes import force_attribute, present
from tcverify.interpreter.semantics.classes import callable_
from tcverify.interpreter.semantics.comparison import truth
from tcverify.interpreter.signals import SHARED, Ended, Unsupported
from tcverify.interpreter.summary import DISCARD
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Ref, Value
from tcverify.logic.circuit import TRUE


def _exception(t: Thread, value: Value) -> Value:
    if not value.mask & ~t.pool.exceptions:
        return t.narrowed(value)
    if issubclass(t.kind(value).cls, type) and issubclass(cls := t.constant(value), BaseException):
        return t.call(cls)
    t.fail_if(-t.has_class(value, t.pool.exceptions), TypeError)
    return t.narrowed(value)


def raise_(t: Thread, error: Value, cause: Value | None = None) -> Value:
    error = _exception(t, error)
    if cause is not None and not t.decide(t.has_class(cause, t.pool.none.mask)):
        _exception(t, cause)
    t.throw(TRUE, error)
    raise Ended


def fail(t: Thread, cls: Value) -> Value:
    t.fail(t.constant(cls))


def initialise_exception(t: Thread, error: Value, /, *arguments: Value) -> Value:
    if len(arguments) > 1 and issubclass(t.kind(error).cls, SyntaxError):
        raise Unsupported("a SyntaxError with a location")
    return force_attribute(t, error, t.pool.const("args"), t.pool.row(map(t.escape, arguments)))


def initialise_object(t: Thread, instance: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return t.fail(TypeError) if arguments or keywords else t.pool.none


def refuse(t: Thread, what: Value) -> Value:
    raise Unsupported(t.constant(what))


def bound(t: Thread, value: Value) -> Value:
    return present(t, value, UnboundLocalError)


def defined(t: Thread, value: Value) -> Value:
    return present(t, value, NameError)


def read_slot(t: Thread, slot: Const) -> Value:
    return defined(t, t.read(slot.python))


def write_slot(t: Thread, slot: Const, origin: Const, value: Value) -> Value:
    if not t.pool.assumptions.level(origin.python):
        t.pool.assumptions.promote([origin.python], SHARED, "this assignment")
    t.write(slot.python, t.escape(value))
    return value


def new_variable(t: Thread, value: Value) -> Value:
    variable = Ref(t.pool.kind(Variable), None)
    t.write(variable.body, t.escape(value))
    return variable


def read_variable(t: Thread, variable: Value) -> Value:
    leaves: Any = t.pool.leaves(variable)
    value = t.pool.merge([(guard, t.read(leaf.body)) for leaf, guard in leaves.items()])
    if value.mask & t.pool.missing.mask:
        t.refuse_if(t.has_class(value, t.pool.missing.mask), "a closure's variable that is not yet assigned")
    return t.pool.narrow(value, ~t.pool.missing.mask)


def write_variable(t: Thread, variable: Value, value: Value) -> Value:
    leaves: Any = t.pool.leaves(variable)
    value = t.escape(value)
    for leaf, guard in leaves.items():
        if (old := t.read(leaf.body)) is not t.pool.nothing:
            t.write(leaf.body, t.pool.choose(guard, value, old))
    return value


def closure(t: Thread, *parts: Value) -> Value:
    return t.pool.record(t.pool.kind(Closure), (), tuple(map(t.escape, parts)))


def partial(t: Thread, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    pool = t.pool
    t.fail_if(-pool.literal(callable_(t, function)), TypeError)
    if any(kind.cls.__module__ == "functools" for each in arguments for kind in pool.kinds(each.mask)):
        raise Unsupported("a placeholder in partial()")
    named = pool.record(pool.tuple, tuple(keywords), tuple(map(t.escape, keywords.values())))
    return pool.record(pool.kind(Partial), (), (t.escape(function), pool.row(map(t.escape, arguments)), named))


def wraps(t: Thread, wrapped: Value, /) -> Value:
    """What `wraps` copies cannot be read from a closure, so long as it is only a name and the like."""
    for leaf in t.pool.leaves(t.narrowed(wrapped)):
        is_bare = type(leaf) is Const and getattr(leaf.python, "__dict__", {}).keys() <= {"__wrapped__"}
        if not is_bare and leaf.mask != t.pool.kind(Closure).bit:
            raise Unsupported("wraps() of an object that has attributes")
    return t.pool.const(prelude.wrapper)


def wrapper(t: Thread, function: Value, /) -> Value:
    if t.kind(function).cls is not Closure:
        raise Unsupported("wraps() on anything but a new function")
    return t.narrowed(function)


def super_(t: Thread, cls: Value, instance: Value, /) -> Value:
    owner, kind = t.constant(cls), t.kind(instance)
    if not isinstance(owner, type) or not issubclass(
        t.constant(instance) if issubclass(kind.cls, type) else kind.cls, owner
    ):
        t.fail(TypeError)
    return t.pool.record(t.pool.kind(Super), (), (t.pool.const(owner), t.escape(instance)))


def assume(t: Thread, condition: Value) -> Value:
    t.abort_if(-truth(t, condition), DISCARD)
    return t.pool.none


def sometimes(t: Thread, condition: Value, label: Value) -> Value:
    name, holds = t.constant(label), truth(t, condition)
    t.frame.marks.setdefault(str(name), []).append(t.pool.circuit.both(t.guard, holds))
    return t.pool.none


def ignore(t: Thread, /, *arguments: Value, **keywords: Value) -> Value:
    return t.pool.none

"""Letting CPython do an operation, once for each combination of constants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tcverify.interpreter import scalars, sequences
from tcverify.interpreter.kinds import OPAQUE, SCALAR, STATIC, TUPLE, TYPING_MODULES
from tcverify.interpreter.semantics.storage import new_container
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Value
from tcverify.logic.circuit import Guard

_TYPING = *TYPING_MODULES, "builtins"
_CONVERSIONS = (
    "__int__", "__index__", "__float__", "__trunc__", "__round__", "__floor__", "__ceil__", "__divmod__",
    "__rdivmod__", "__pow__", "__rpow__", "__getitem__", "__iter__", "__format__",
)  # fmt: skip


def apply(t: Thread, function: Callable[..., object], /, *arguments: Value, **keywords: Value) -> Value:
    """Call a pure function whose result is made of scalars and classes."""
    pool, names = t.pool, tuple(keywords)
    values = [t.snapshot(value) for value in (*arguments, *keywords.values())]
    forbid_conversions(t, *values)
    results: list[tuple[Guard, Any]] = []
    errors: dict[type[Exception], list[Guard]] = {}
    for guard, given in scalars.combinations(pool, values):
        if any(pool.kind(type(each)).family is OPAQUE and type(each).__module__ not in _TYPING for each in given):
            raise Unsupported(f"{getattr(function, '__name__', 'this operation')} on an object of a library")
        try:
            named = dict(zip(names, given[len(arguments) :], strict=True))
            results.append((guard, function(*given[: len(arguments)], **named)))
        except (MemoryError, RecursionError):
            raise Unsupported("a value of this size") from None
        except Exception as error:
            if [type(each) for each in error.args] != [str]:  # `fail_if` would give it a message instead
                t.refuse_if(guard, f"this {type(error).__name__}")
                continue
            errors.setdefault(type(error), []).append(guard)
    for cls, guards in errors.items():
        t.fail_if(pool.circuit.any_of(guards), cls)
    if results and all(type(result) is list for _, result in results):
        return new_container(t, list, pool.merge([(guard, _lift(t, tuple(result))) for guard, result in results]))
    return pool.merge([(guard, _lift(t, result)) for guard, result in results])


def search(t: Thread, function: Callable[..., object], /, *arguments: Value) -> Value:
    """As `apply`, for a function that also hashes its arguments or compares them."""
    for value in arguments:
        _forbid(t, t.snapshot(value), ("__eq__", "__hash__"))
    return apply(t, function, *arguments)


def forbid_conversions(t: Thread, *values: Value) -> None:
    for value in values:
        _forbid(t, t.snapshot(value), _CONVERSIONS)


def _forbid(t: Thread, value: Value, methods: tuple[str, ...]) -> None:
    """CPython must not run the user's code for us, since it would not see the state of this run."""
    pool = t.pool
    for kind in pool.kinds(value.mask):
        if name := next(filter(kind.method, methods), None):
            raise Unsupported(f"a built-in that may call {kind}.{name}")
    if value.mask & pool.family[TUPLE]:
        for _, items in sequences.rows(pool, pool.narrow(value, pool.family[TUPLE])):
            for item in items:
                _forbid(t, item, methods)


def _lift(t: Thread, python: object) -> Value:
    if type(python) is tuple:
        return t.pool.row([_lift(t, each) for each in python])
    if t.pool.kind(type(python)).family in (SCALAR, STATIC) or type(python).__module__ in TYPING_MODULES:
        return scalars.checked(t.pool, python)
    raise Unsupported(f"an operation that gives a {type(python).__name__}")

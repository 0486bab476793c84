"""Code that stands in for a function's until its first call, with the same signature, name and place."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_ITERABLE_COROUTINE, CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from tcverify.cpython import as_written, nested_code, posing_as

_ASYNCHRONOUS = CO_COROUTINE | CO_ASYNC_GENERATOR | CO_ITERABLE_COROUTINE

#: How many parameters are positional only, positional, and keyword only; how many free variables; and the flags.
_Shape: TypeAlias = tuple[int, int, int, int, int]


class Stubs:
    def __init__(self) -> None:
        self._templates: dict[_Shape, CodeType] = {}

    def install(self, function: FunctionType, replace: Callable[[], None]) -> bool:
        """Have the next call of `function` start with `replace`, which must give it other code, and then run that.

        False, with nothing done, if the function is asynchronous.
        """
        code = as_written(function.__code__)
        if code.co_flags & _ASYNCHRONOUS:
            return False
        flags = code.co_flags & (CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR)
        shape = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount, len(code.co_freevars), flags
        if shape not in self._templates:
            self._templates[shape] = _template(*shape)
        function.__code__ = posing_as(self._templates[shape], code, partial(_first_call, function, replace))
        return True


def _first_call(function: FunctionType, replace: Callable[[], None], *values: Any) -> object:
    """`values` are those of the parameters: positional, keyword only, `*` and `**`."""
    code = as_written(function.__code__)
    replace()
    positional, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    keywords = dict(zip(code.co_varnames[positional:named], values[positional:named], strict=True))
    rest = values[named] if code.co_flags & CO_VARARGS else ()
    others = values[-1] if code.co_flags & CO_VARKEYWORDS else {}
    return function(*values[:positional], *rest, **keywords, **others)


def _template(only_positional: int, positional: int, only_named: int, free: int, flags: int) -> CodeType:
    names = [f"a{n}" for n in range(positional + only_named)]
    parameters = names[:only_positional] + (["/"] if only_positional else []) + names[only_positional:positional]
    if flags & CO_VARARGS or only_named:
        parameters += ["*rest" if flags & CO_VARARGS else "*", *names[positional:]]
    if flags & CO_VARARGS:
        names.append("rest")
    if flags & CO_VARKEYWORDS:
        parameters.append("**others")
        names.append("others")
    cells = ", ".join(f"c{n}" for n in range(free))
    call = f"(...).__call__({', '.join(names)})"
    body = f"return (yield from {call})" if flags & CO_GENERATOR else f"return {call}"
    text = f"def outer({cells}):\n def stub({', '.join(parameters)}): {f'nonlocal {cells}; ' if free else ''}{body}"
    return next(each for each in nested_code(compile(text, "", "exec", dont_inherit=True)) if each.co_name == "stub")

"""Working out what a call means: a result at once, or a compiled function and the values of its inputs."""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import inspect
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tcverify.cpython import names_in
from tcverify.interpreter import prelude, resuming, tables
from tcverify.interpreter.compiler.code import Code
from tcverify.interpreter.compiler.functions import compile_function
from tcverify.interpreter.internals import Closure, Method, Partial
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import ABSENT, INSTANCE, OPAQUE, TUPLE, Kind, is_generated, is_interpreted
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.semantics import native
from tcverify.interpreter.semantics.attributes import plain_fields
from tcverify.interpreter.semantics.catalogue import OPERATIONS, STAND_INS, model_of
from tcverify.interpreter.semantics.suspension import managed_function
from tcverify.interpreter.signals import Ended, Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Merge, Record, Value

Keywords = Mapping[str, Value]


class Request(NamedTuple):
    code: Code
    inputs: tuple[Value, ...]


class _Compiled(NamedTuple):
    code: Code
    defaults: Sequence[Value]
    #: One for each keyword-only parameter; `missing` where it has none.
    keyword_defaults: Sequence[Value]


class Callees:
    """Compiles each function the first time that it is called."""

    def __init__(self, pool: Pool, lifter: Lifter) -> None:
        self._pool, self._lifter = pool, lifter
        self._meanings: dict[Const, Any] = {}

    def resolve(self, t: Thread, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value | Request:
        if type(function) is Merge:
            function = t.leaf(function)
        if type(function) is Record and function.kind.cls is Method:
            return self.resolve(t, function.items[0], (function.items[1], *arguments), keywords)
        if type(function) is not Const:
            return self._of_object(t, function, arguments, keywords)
        meaning = self._meanings.get(function)
        if meaning is None:
            meaning = self._meanings[function] = self._meaning(t, function, arguments)
        if type(meaning) is _Compiled:
            return Request(meaning.code, _bind(t, meaning, arguments, keywords))
        if type(meaning) is Kind:
            return self._construct(t, meaning, arguments, keywords)
        if isinstance(meaning, Value):
            return self.resolve(t, meaning, arguments, keywords)
        owner = getattr(function.python, "__objclass__", object)
        if owner is not object and not (arguments and issubclass(t.kind(arguments[0]).cls, owner)):
            t.fail(TypeError)
        try:
            return meaning(t, *arguments, **keywords)
        except TypeError as error:
            if error.__traceback__ is None or error.__traceback__.tb_next is not None:
                raise
            raise Unsupported(f"calling {_name(function.python)} with these arguments") from None

    def compiled(self, function: types.FunctionType, node: Any = None) -> _Compiled:
        code, lift = compile_function(self._pool, self._lifter, function, node), self._lifter.lift
        _link(code)
        given = function.__kwdefaults__ or {}
        named = [lift(given[name]) if name in given else self._pool.missing for name in code.keyword_only]
        return _Compiled(code, [lift(each) for each in function.__defaults__ or ()], named)

    def _meaning(self, t: Thread, function: Const, arguments: Sequence[Value]) -> Any:
        pool, python = self._pool, function.python
        if not callable(python):
            t.fail(TypeError)
        if model := model_of(python):
            return model
        if type(python).__hash__ is not None and python in STAND_INS:
            return pool.const(STAND_INS[python])
        if (generator_function := managed_function(python)) is not None:
            return self._lifter.lift(functools.partial(resuming.managed, generator_function))
        if is_interpreted(python):
            return self.compiled(python)
        if is_generated(python) and python.__name__ == "__init__" and arguments:
            bases = t.kind(arguments[0]).cls.__mro__
            if owner := next((base for base in bases if vars(base).get("__init__") is python), None):
                return self.compiled(*_dataclass_init(owner, python))
        generic = typing.get_origin(python)  # as in `Stack[int]()`
        if type(python) is types.GenericAlias or typing.Generic in getattr(generic, "__mro__", ()):
            return pool.const(generic)
        if isinstance(python, enum.EnumType) and pool.kind(python).owner("_missing_").__module__ == "enum":
            return lambda t, value: native.search(t, python, value)
        if isinstance(python, type) and function.kind.family is not OPAQUE:
            kind = pool.kind(python)
            if kind.family is INSTANCE or (kind.family is TUPLE and python is not tuple):
                return kind
        raise Unsupported(f"a call of {_name(python)}")

    def _of_object(self, t: Thread, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value | Request:
        kind = t.kind(function)
        parts: Any = getattr(function, "items", ())
        if kind.cls is Closure:
            compiled = _Compiled(parts[0].python, parts[1].items, parts[2].items)
            return Request(compiled.code, (*_bind(t, compiled, arguments, keywords), *parts[3:]))
        if kind.cls is Partial:
            named = dict(zip(parts[2].names, parts[2].items, strict=True))
            return self.resolve(t, parts[0], (*parts[1].items, *arguments), {**named, **keywords})
        if kind.member("__call__") is ABSENT:
            t.fail(TypeError)
        return self.resolve(t, self._pool.const(kind.member("__call__")), (function, *arguments), keywords)

    def _construct(self, t: Thread, kind: Kind, arguments: Sequence[Value], keywords: Keywords) -> Value | Request:
        pool, cls = self._pool, kind.cls
        values = tuple(map(t.escape, arguments))
        if kind.family is TUPLE:
            names: Any = kind.member("_fields")
            defaults = {name: self._lifter.lift(each) for name, each in kind.member("_field_defaults").items()}
            given = {**defaults, **{name: t.escape(each) for name, each in keywords.items()}}
            rest = names[len(values) :]
            if len(values) > len(names) or keywords.keys() - set(rest) or set(rest) - given.keys():
                t.fail(TypeError)
            return pool.record(kind, names, (*values, *(given[name] for name in rest)))
        key = plain_fields, kind
        if key not in pool.cache:
            pool.cache[key] = plain_fields(kind), inspect.isabstract(cls)
        fields, abstract = pool.cache[key]
        if issubclass(cls, SyntaxError) and len(values) > 1 and not inspect.isfunction(kind.member("__init__")):
            raise Unsupported("a SyntaxError with a location")
        if abstract and not kind.bit & pool.exceptions:
            t.fail(TypeError)
        if not pool.assumptions.level(cls):
            if fields is not None and len(values) == len(fields) and not keywords:
                return pool.record(kind, fields, values)
            if kind.bit & pool.exceptions and not keywords and not inspect.isfunction(kind.member("__init__")):
                return pool.record(kind, ("args",), (pool.row(values),))
        named = pool.box(pool.kind(dict), _table(t, keywords), None)
        return self.resolve(t, pool.const(prelude.construct), (pool.const(cls), pool.row(values), named), {})


def _name(python: object) -> str:
    module, name = getattr(python, "__module__", None), getattr(python, "__qualname__", type(python).__name__)
    return name if module in (None, "builtins") else f"{module.lstrip('_')}.{name}"


def _link(code: Code) -> None:
    for instruction in code.instructions:
        instruction.function = OPERATIONS.get(instruction.operation)
    for register in code.registers:
        if type(register) is Const and isinstance(register.python, Code):
            _link(register.python)


def _table(t: Thread, keywords: Keywords) -> Value:
    table: Value = tables.empty(t.pool)
    for name, value in keywords.items():
        table = tables.put(t.pool, table, t.pool.const(name), t.escape(value))
    return table


def _bind(t: Thread, compiled: _Compiled, arguments: Sequence[Value], keywords: Keywords) -> tuple[Value, ...]:
    """The values of the parameters, or the TypeError that Python raises."""
    code, pool = compiled.code, t.pool
    values, count = tuple(map(t.escape, arguments)), len(code.positional)
    if any(not value.mask for value in values):
        raise Ended
    if len(values) == count and not (keywords or code.keyword_only or code.star or code.double_star):
        return values
    if len(values) > count and not code.star:
        t.fail(TypeError)
    unused, bound = dict(keywords), list(values[:count])
    if not unused.keys().isdisjoint(code.positional[code.positional_only : len(bound)]):
        t.fail(TypeError)
    defaults = [pool.missing] * (count - len(compiled.defaults)) + [*compiled.defaults, *compiled.keyword_defaults]
    for index, name in list(enumerate((*code.positional, *code.keyword_only)))[len(bound) :]:
        if name in unused and index >= code.positional_only:
            bound.append(t.escape(unused.pop(name)))
        elif defaults[index] is pool.missing:
            t.fail(TypeError)
        else:
            bound.append(defaults[index])
    if unused and not code.double_star:
        t.fail(TypeError)
    if code.star:
        bound.append(pool.row(values[count:]))
    if code.double_star:
        bound.append(_table(t, unused))
    return tuple(bound)


def _dataclass_init(cls: Any, generated: types.FunctionType) -> tuple[types.FunctionType, ast.AST]:
    """The constructor that `dataclasses` wrote, written again where we can read it."""
    code = generated.__code__
    parameters = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    this, positional = parameters[0], parameters[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (generated.__defaults__ or ())[::-1], strict=False))
    defaults |= generated.__kwdefaults__ or {}
    names: dict[str, Any] = {"set·": object.__setattr__}
    lines = []
    for field in dataclasses.fields(cls):
        value = field.name if field.init else None
        if field.default_factory is not dataclasses.MISSING:
            names[f"make·{field.name}"], value = field.default_factory, f"make·{field.name}()"
            if field.init:
                names["unset·"] = defaults[field.name]
                value = f"{value} if {field.name} is unset· else {field.name}"
        elif not field.init and field.default is not dataclasses.MISSING and "__slots__" in vars(cls):
            names[f"default·{field.name}"], value = field.default, f"default·{field.name}"
        lines += [f"set·({this}, {field.name!r}, {value})"] if value else []
    if "__post_init__" in names_in(code):
        stored = {field.name for field in dataclasses.fields(cls)}
        passed = [name for name in cls.__dataclass_fields__ if name in parameters and name not in stored]
        lines.append(f"{this}.__post_init__({', '.join(passed)})")
    if code.co_kwonlyargcount:
        parameters.insert(code.co_argcount, "*")
    module = ast.parse(f"def __init__({', '.join(parameters)}):\n " + "\n ".join(lines or ["pass"]))
    exec(compile(module, "<dataclass>", "exec"), names)
    function = names["__init__"]
    function.__defaults__, function.__kwdefaults__ = generated.__defaults__, generated.__kwdefaults__
    return function, module.body[0]

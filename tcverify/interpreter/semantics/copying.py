"""`copy.copy`, `copy.deepcopy`, `dataclasses.replace` and a named tuple's `_replace`."""

from __future__ import annotations

import dataclasses
import inspect

from tcverify.interpreter import tables
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import (
    ABSENT,
    DICT,
    HAS_REF,
    INSTANCE,
    LIST,
    SCALAR,
    SET,
    SLOW_EQ,
    STATIC,
    TUPLE,
    Kind,
    StandIn,
)
from tcverify.interpreter.lifting import stored_attributes
from tcverify.interpreter.semantics import attributes, containers
from tcverify.interpreter.semantics.storage import content, new_container
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Box, Cell, Const, Lazy, Merge, Record, Ref, Table, Value

_HOOKS = "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getattr__"


def _require_plain_copy(pool: Pool, kind: Kind) -> None:
    written = attributes.nodes_are_written(pool)
    special = issubclass(kind.cls, BaseException | StandIn) or any(map(kind.method, _HOOKS))
    if kind.family not in (INSTANCE, TUPLE) or special or written:
        raise Unsupported(f"copying a {kind}")


def shallow(t: Thread, value: Value, /) -> Value:
    pool, kind = t.pool, t.kind(value)
    if any(map(kind.method, _HOOKS)):
        raise Unsupported(f"copying a {kind}")
    if kind.family in (SCALAR, STATIC, TUPLE):
        return t.narrowed(value)
    if kind.family in (LIST, DICT, SET):
        return containers.copy(t, value)
    _require_plain_copy(pool, kind)
    leaf = t.leaf(pool.records(t.leaf(value), -1))
    if type(leaf) is Ref:
        names = tuple(dict.fromkeys([*stored_attributes(leaf.original), *leaf.attributes]))
    else:
        assert type(leaf) is Record
        names = leaf.names
    held = [attributes.stored(t, leaf, kind.bit, name) for name in names]
    if kind.member("__getstate__") is not object.__getstate__:  # that of a frozen dataclass with slots
        for field in dataclasses.fields(kind.cls):
            attributes.attribute(t, leaf, pool.const(field.name))
    made = attributes.allocate(t, pool.const(kind.cls), pool.none)
    assert type(made) is Ref
    t.write(made.body, pool.row(map(pool.const, names)))
    for name, each in zip(names, held, strict=True):
        t.write(t.host.lifter.attribute(made, name), each)
    return attributes.seal(t, made)


def deep(t: Thread, value: Value, /) -> Value:
    """Only the outermost container of a deep copy can be changed afterwards."""
    kind = t.kind(value)
    if kind.family in (LIST, DICT, SET):
        return new_container(t, kind.cls, _anonymous(t.pool, content(t, value)))
    return _anonymous(t.pool, t.snapshot(value))


def _anonymous(pool: Pool, value: Value) -> Value:
    """The same structure, with none of its parts the object that it was."""
    if value.flags & HAS_REF:
        raise Unsupported("a deep copy of mutable objects")
    key = _anonymous, value
    if key not in pool.cache:
        made = value
        if type(value) is Merge:
            made = pool.merge([(guard, _anonymous(pool, part)) for guard, part in value.parts])
        elif type(value) is Cell:
            made = _anonymous(pool, pool.records(value, -1))
        elif type(value) is Record:
            _require_plain_copy(pool, value.kind)
            if value.kind.member("__getstate__") is not object.__getstate__ and value.flags & SLOW_EQ:
                raise Unsupported(f"copying a {value.kind} that may lack a field")
            made = pool.record(value.kind, value.names, tuple(_anonymous(pool, item) for item in value.items))
        elif type(value) is Box:
            made = pool.box(value.kind, _anonymous(pool, value.content), None)
        elif type(value) is Table and value.parent is not None:
            parent, entry = _anonymous(pool, value.parent), value.value and _anonymous(pool, value.value)
            made = tables.put(pool, parent, _anonymous(pool, value.key), entry, value.when)
        elif isinstance(value, Const | Lazy) and value.kind.family not in (SCALAR, STATIC):
            raise Unsupported(f"copying a {value.kind}")
        pool.cache[key] = made
    return pool.cache[key]


def replace(t: Thread, value: Value, /, **changes: Value) -> Value:
    pool, kind = t.pool, t.kind(value)
    if kind.member("__dataclass_fields__") is ABSENT:
        t.fail(TypeError)
    fields = dataclasses.fields(kind.cls)
    others = kind.member("__dataclass_fields__").keys() - {field.name for field in fields}
    constructors = [vars(base).get("__init__") for base in kind.cls.__mro__]
    parameters = {name for each in filter(inspect.isfunction, constructors) for name in each.__code__.co_varnames}
    passed_only = not others.isdisjoint(parameters)  # an InitVar
    if passed_only or any(not field.init and field.name in changes for field in fields):
        raise Unsupported(f"replace() on {kind}, which has fields that are not plain")
    kept = [field.name for field in fields if field.init and field.name not in changes]
    given = {**{name: attributes.attribute(t, value, pool.const(name)) for name in kept}, **changes}
    return t.call(kind.cls, **given)


def replace_in_tuple(t: Thread, value: Value, /, **changes: Value) -> Value:
    kind = t.kind(value)
    names = kind.member("_fields")
    if changes.keys() - set(names):
        raise Unsupported("_replace() of a field that does not exist")
    items = [t.escape(changes[n]) if n in changes else t.pool.field(value, kind.bit, n) for n in names]
    return t.pool.record(kind, names, tuple(items))

"""Reading and writing attributes, and making instances."""

from __future__ import annotations

import dataclasses
import enum
import types
from typing import Any

from tcverify.cpython import has_dict
from tcverify.interpreter import prelude, sequences, tables
from tcverify.interpreter.internals import Method, Super
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import (
    ABSENT,
    HAS_REF,
    INSTANCE,
    INTERNAL,
    OPAQUE,
    SCALAR,
    TUPLE,
    Kind,
    StandIn,
    is_generated,
    is_interpreted,
)
from tcverify.interpreter.signals import SHARED, Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Cell, Const, Record, Ref, Slot, Value
from tcverify.logic.circuit import FALSE, TRUE

_FUNCTIONS = types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType
_CLASS_FACTS = "__name__", "__qualname__", "__module__", "__mro__", "__bases__", "__doc__"


def node_attribute(name: str) -> tuple[str, str]:
    """The origin that is promoted once user code writes this attribute of a node of the program."""
    return "node", name


def _attribute_order(kind: Kind) -> tuple[str, type]:
    """The origin that is promoted once user code can see the order in which a class's attributes were set."""
    return "order", kind.cls


def _is_stored(kind: Kind, name: str) -> bool:
    """Whether the class's member is only the place where an instance keeps the attribute."""
    member = kind.member(name)
    if type(member) is types.MemberDescriptorType:
        return "__slots__" in vars(member.__objclass__)
    return type(member).__name__ == "_tuplegetter" or member is vars(BaseException)["args"]


def _is_plain(kind: Kind, name: str) -> bool:
    """Whether reading the attribute runs no code: it is in the instance, or else a method or a constant."""
    if kind.family not in (INSTANCE, TUPLE) or kind.cls is tuple or issubclass(kind.cls, StandIn):
        return False
    member = kind.member(name)
    simple = isinstance(member, (*_FUNCTIONS, staticmethod, classmethod)) or not hasattr(type(member), "__get__")
    return (simple or _is_stored(kind, name)) and kind.member("__getattr__") is ABSENT


def _node_slot(t: Thread, cell: Cell, name: str) -> Slot:
    node, pool = cell.node, t.pool
    key: tuple[object, ...] = _node_slot, node, name
    return pool.cache.get(key) or pool.cache.setdefault(key, Slot(lambda: pool.field(node.view(-1), -1, name)))


def stored(t: Thread, value: Value, mask: int, name: str) -> Value:
    """What the instance itself holds under `name`, or `missing`."""
    pool = t.pool
    written = pool.assumptions.levels and pool.assumptions.level(node_attribute(name))
    if not written and not value.flags & HAS_REF:
        return pool.field(value, mask, name)
    parts = []
    for leaf, guard in pool.leaves(value).items():
        if not leaf.mask & mask:
            continue
        if type(leaf) is Ref:
            t.check_open(leaf)
            parts.append((guard, t.read(t.host.lifter.attribute(leaf, name))))
        elif type(leaf) is Cell and written and t.read(slot := _node_slot(t, leaf, name)) and slot in t.heap:
            parts.append((guard, t.heap[slot]))
        else:
            parts.append((guard, pool.field(leaf, mask, name)))
    return pool.merge(parts)


def _from_class(t: Thread, kind: Kind, name: str, instance: Value | None, after: type | None = None) -> Value:
    """The class's attribute, bound to `instance` if there is one; or `missing`."""
    pool, lifter = t.pool, t.host.lifter
    owner = kind.owner(name, after)
    if pool.assumptions.level(("class", name)):
        order = kind.cls.__mro__
        for base in order[order.index(after) + 1 if after else 0 :]:
            if pool.assumptions.level((id(base), name)):
                found = t.read(_class_slot(t, base, name))
                if not t.decide(t.has_class(found, pool.missing.mask)):
                    return pool.narrow(found, ~pool.missing.mask)
            elif base is owner:
                break
    if owner is None:
        return pool.missing
    member = vars(owner)[name]
    if isinstance(member, staticmethod):
        return lifter.lift(member.__func__)
    if isinstance(member, classmethod):
        return _bound(t, member.__func__, pool.const(kind.cls))
    if isinstance(member, types.ClassMethodDescriptorType):
        return pool.const(getattr(kind.cls, name))
    if isinstance(member, _FUNCTIONS) and instance is not None:
        return _bound(t, member, instance)
    if is_interpreted(getattr(type(member), "__get__", None)):
        raise Unsupported(f"{kind}.{name}, which is a {type(member).__name__}")
    if instance is None or not hasattr(type(member), "__get__"):
        return lifter.lift(member)
    if _is_stored(kind, name):
        return pool.missing
    if type(member) is property and member.fget:
        return t.call(member.fget, instance)
    raise Unsupported(f"{kind}.{name}, which is a {type(member).__name__}")


def special_method(t: Thread, value: Value, name: str) -> Value:
    """A method that a statement looks for in the class alone. Without it, that is a TypeError."""
    kind = t.kind(value)
    if kind.family is OPAQUE:
        raise Unsupported(f"the method {name} of a {kind}")
    return present(t, _from_class(t, kind, name, t.narrowed(value)), TypeError)


def _class_slot(t: Thread, cls: type, name: str) -> Slot:
    return t.host.lifter.slot((id(cls), name), lambda: vars(cls)[name])


def _bound(t: Thread, function: object, instance: Value) -> Value:
    return t.pool.record(t.pool.kind(Method), (), (t.host.lifter.lift(function), instance))


def look_up(t: Thread, value: Value, name: str) -> Value:
    """`value.name`, which is `missing` where there is no such attribute."""
    pool, mask = t.pool, t.mask(value)
    plain = pool.cache.get((_is_plain, mask, name))
    if plain is None:
        plain = pool.cache[_is_plain, mask, name] = all(_is_plain(kind, name) for kind in pool.kinds(mask))
    if plain:
        return _instance_then_class(t, value, mask, name)
    kind = t.kind(value)
    value, member = t.narrowed(value), kind.member(name)
    if issubclass(kind.cls, StandIn) and t.frame.code.is_users and name not in kind.cls.public:
        if not issubclass(kind.cls, prelude.Iterator):
            raise Unsupported(f"the attribute {name} of a context manager")
        if hasattr(types.GeneratorType, name) or name.startswith("__"):
            raise Unsupported(f"the attribute {name} of an iterator")
        return pool.missing  # the stand-in's own attributes are not the user's to see
    if name == "__class__":
        return pool.const(kind.apparent)
    if kind.cls is Super:
        cls, instance = t.leaf(value).items  # type: ignore[attr-defined]
        own = t.kind(instance)
        if issubclass(own.cls, type):
            return _from_class(t, pool.kind(t.constant(instance)), name, None, t.constant(cls))
        return _from_class(t, own, name, t.narrowed(instance), t.constant(cls))
    if isinstance(kind.cls, enum.EnumType):
        return _of_enum_member(t, kind, value, name)
    if issubclass(kind.cls, type) and kind.family is not OPAQUE:
        return _of_class(t, t.constant(value), name)
    if name == "value" and kind.cls is StopIteration and not pool.assumptions.level(StopIteration):
        there, first = sequences.item(pool, stored(t, value, kind.bit, "args"), 0)
        return pool.choose(there, first, pool.none)
    if name == "__dict__" and kind.family is INSTANCE:
        return _instance_dict(t, kind, value)
    if kind.cls is dataclasses.Field and name == "name":
        return pool.const(t.constant(value).name)
    if kind.cls is types.ModuleType or (kind.cls is types.FunctionType and member is ABSENT):
        names = vars(t.constant(value))
        if pool.assumptions.level((id(names), name)):
            return t.read(t.host.lifter.slot((id(names), name), lambda: names[name]))
        if name in names or "__getattr__" not in names:
            return t.host.lifter.lift(names[name]) if name in names else pool.missing
    if kind.cls is types.FunctionType and name in _CLASS_FACTS[:3]:
        return pool.const(getattr(t.constant(value), name))
    if kind.family is OPAQUE and isinstance(member, _FUNCTIONS):
        return _bound(t, member, value)
    if kind.family in (OPAQUE, INTERNAL) or kind.cls in (types.ModuleType, types.FunctionType):
        if kind.family is INTERNAL and not hasattr(kind.apparent, name) and not _is_delegated(t, value, name):
            return pool.missing
        raise Unsupported(f"the attribute {name} of a {kind}")
    if kind.family is not INSTANCE and not _is_plain(kind, name):
        return _from_class(t, kind, name, value)
    if hasattr(type(member), "__set__") and not _is_stored(kind, name):
        if kind.method("__getattr__"):
            raise Unsupported("a property of a class that has __getattr__")
        return _from_class(t, kind, name, value)
    found = _instance_then_class(t, value, kind.bit, name)
    if kind.member("__getattr__") is not ABSENT and t.decide(t.has_class(found, pool.missing.mask)):
        return t.call(kind.member("__getattr__"), value, pool.const(name))
    return found


def _is_delegated(t: Thread, value: Value, name: str) -> bool:
    """Whether one of our own objects may have the attribute from elsewhere: from `wraps`, or a method's function."""
    methods = [leaf for leaf in t.pool.leaves(value) if type(leaf) is Record and leaf.kind.cls is Method]
    return name == "__wrapped__" or any(look_up(t, each.items[0], name) is not t.pool.missing for each in methods)


def nodes_are_written(pool: Pool) -> bool:
    return any(type(origin) is tuple and origin[0] == "node" for origin in pool.assumptions.levels)


def _instance_dict(t: Thread, kind: Kind, value: Value) -> Value:
    """The `__dict__` of an instance that never changes."""
    pool = t.pool
    if not has_dict(kind.cls):
        return pool.missing
    slotted = any(vars(base).get("__slots__") for base in kind.cls.__mro__)
    if plain_fields(kind) is None and not pool.assumptions.level(_attribute_order(kind)):
        pool.assumptions.promote([_attribute_order(kind)], SHARED, f"the __dict__ of this {kind}")
    if pool.assumptions.level(kind.cls):
        raise Unsupported(f"the __dict__ of a {kind}, which is changed or compared by identity")
    parts = []
    for each, outer in pool.leaves(value).items():
        for leaf, guard in pool.leaves(pool.records(each, -1)).items():
            if type(leaf) is not Record or slotted or kind.bit & pool.exceptions or nodes_are_written(pool):
                raise Unsupported(f"the __dict__ of this {kind}")
            table: Value = tables.empty(pool)
            for name, item in zip(leaf.names, leaf.items, strict=True):
                there = -pool.test(item, pool.missing.mask)
                table = tables.put(pool, table, pool.const(name), pool.narrow(item, ~pool.missing.mask), there)
            parts.append((pool.circuit.both(outer, guard), table))
    return pool.box(pool.kind(dict), pool.merge(parts), None)


def vars_(t: Thread, value: Value, /) -> Value:
    return present(t, look_up(t, value, "__dict__"), TypeError)


def _instance_then_class(t: Thread, value: Value, mask: int, name: str) -> Value:
    pool = t.pool
    own = stored(t, value, mask, name)
    if not own.mask & pool.missing.mask:
        return own
    cases = [
        (pool.test(value, kind.bit), _from_class(t, kind, name, pool.narrow(value, kind.bit)))
        for kind in pool.kinds(mask)
    ]
    return pool.choose(pool.test(own, pool.missing.mask), pool.merge(cases), pool.narrow(own, ~pool.missing.mask))


def _of_enum_member(t: Thread, kind: Kind, value: Value, name: str) -> Value:
    pool, leaves = t.pool, t.pool.leaves(value)
    key = f"_{name}_" if name in ("name", "value") and kind.owner(name).__module__ == "enum" else name
    held = [(guard, vars(leaf.python).get(key, ABSENT)) for leaf, guard in leaves.items() if type(leaf) is Const]
    if all(python is not ABSENT for _, python in held):
        return pool.merge([(guard, t.host.lifter.lift(python)) for guard, python in held])
    return _from_class(t, kind, name, value)


def _of_class(t: Thread, cls: type, name: str) -> Value:
    if isinstance(cls, enum.EnumType) and name in cls.__members__:
        return t.pool.const(cls.__members__[name])
    if name in _CLASS_FACTS:
        return t.host.lifter.lift(getattr(cls, name))
    found = _from_class(t, t.pool.kind(cls), name, None)
    if hasattr(type(cls), name) and (found is t.pool.missing or name in ("__dict__", "__class__")):
        raise Unsupported(f"the attribute {name} of a class")
    return found


def present(t: Thread, found: Value, error: type[Exception]) -> Value:
    """`found`, raising `error` where it is missing."""
    missing = t.pool.missing.mask
    if not found.mask & missing:
        return found
    t.fail_if(t.has_class(found, missing), error)
    return t.pool.narrow(found, ~missing)


def attribute(t: Thread, value: Value, name: Value) -> Value:
    return present(t, look_up(t, value, _name(t, name)), AttributeError)


def _name(t: Thread, name: Value) -> str:
    if type(name) is not Const or name.kind is not t.pool.str:
        t.fail_if(-t.has_class(name, t.pool.str.bit), TypeError)
    return t.constant(name)


def getattr_(t: Thread, value: Value, name: Value, default: Value | None = None, /) -> Value:
    if default is None:
        return attribute(t, value, name)
    pool, text = t.pool, _name(t, name)
    runs_code = (isinstance(k.member(text), property) or k.method("__getattr__") for k in pool.kinds(t.mask(value)))
    if any(runs_code):
        return t.call(prelude.attribute_or, value, pool.const(text), default)
    found, missing = look_up(t, value, text), pool.missing.mask
    return pool.choose(pool.test(found, missing), default, pool.narrow(found, ~missing))


def hasattr_(t: Thread, value: Value, name: Value, /) -> Value:
    pool = t.pool
    return pool.boolean(-pool.test(getattr_(t, value, name, pool.missing), pool.missing.mask))


def set_attribute(t: Thread, target: Value, name: Value, value: Value, /) -> Value:
    kind, text = t.kind(target), _name(t, name)
    if is_generated(kind.member("__setattr__")):
        frozen = kind.owner("__setattr__")
        is_field = any(field.name == text for field in dataclasses.fields(frozen))
        if not is_field and "__slots__" in vars(frozen):  # what this raises varies from one Python to the next
            raise Unsupported(f"setting {kind}.{text}")
        if frozen is kind.cls or is_field:
            t.fail(dataclasses.FrozenInstanceError)
    namespace = kind.cls is types.ModuleType or (kind.cls is types.FunctionType and kind.member(text) is ABSENT)
    if namespace or (issubclass(kind.cls, type) and kind.family is not OPAQUE):
        return _set_static(t, t.constant(target), text, value)
    return force_attribute(t, target, name, value)


def delete_attribute(t: Thread, target: Value, name: Value, /) -> Value:
    kind, text = t.kind(target), _name(t, name)
    if kind.family is not INSTANCE or kind.bit & t.pool.exceptions or not _is_plain(kind, text):
        raise Unsupported(f"deleting {kind}.{text}")
    if not is_generated(kind.member("__delattr__")):
        present(t, stored(t, t.narrowed(target), kind.bit, text), AttributeError)
    elif kind.owner("__delattr__") is not kind.cls:
        raise Unsupported(f"deleting {kind}.{text}")
    return set_attribute(t, target, name, t.pool.missing)


def _set_static(t: Thread, owner: object, name: str, value: Value) -> Value:
    if not isinstance(owner, type):
        names = vars(owner)
        origins, slot = [(id(names), name)], t.host.lifter.slot((id(names), name), lambda: names[name])
    else:
        old = t.pool.kind(owner).member(name)
        data = not any(hasattr(kind.apparent, "__get__") for kind in t.pool.kinds(value.mask))
        if not data or hasattr(type(old), "__get__") or t.pool.kind(owner).family is not INSTANCE or name[:2] == "__":
            raise Unsupported(f"changing {owner.__name__}.{name}")
        origins, slot = [(id(owner), name), ("class", name)], _class_slot(t, owner, name)  # type: ignore[list-item]
    if not t.pool.assumptions.level(origins[0]):
        t.pool.assumptions.promote([*origins], SHARED, name)
    t.write(slot, t.escape(value))
    return t.pool.none


def force_attribute(t: Thread, target: Value, name: Value, value: Value, /) -> Value:
    """`object.__setattr__`, which frozen dataclasses do not stop."""
    pool, kind, text = t.pool, t.kind(target), _name(t, name)
    member = kind.member(text)
    if type(member) is property:
        return t.call(member.fset, target, value) if member.fset else t.fail(AttributeError)
    if issubclass(kind.cls, StandIn) and t.frame.code.is_users:
        raise Unsupported("setting an attribute of an iterator or of a context manager")
    if member is vars(BaseException)["args"] and t.mask(value) != pool.tuple.bit:
        raise Unsupported("setting an exception's args to anything but a tuple")
    if kind.family is not INSTANCE:
        closed = not has_dict(kind.cls) and kind.family not in (OPAQUE, INTERNAL)
        if closed or (kind.family is TUPLE and _is_stored(kind, text)):
            t.fail(AttributeError)
        raise Unsupported(f"setting an attribute of a {kind}")
    if not _is_stored(kind, text):
        if hasattr(type(member), "__set__"):
            raise Unsupported(f"setting {kind}.{text}")
        if not has_dict(kind.cls):
            t.fail(AttributeError)
    places = []
    for leaf, guard in pool.leaves(t.narrowed(target)).items():
        if type(leaf) is Ref:
            t.check_open(leaf)
            places.append((guard, t.host.lifter.attribute(leaf, text)))
        elif type(leaf) is Cell and pool.assumptions.level(node_attribute(text)):
            places.append((guard, _node_slot(t, leaf, text)))
        else:
            original = leaf.original if type(leaf) is Record else None
            origin = node_attribute(text) if type(leaf) is Cell else kind.cls if original is None else id(original)
            pool.assumptions.promote([origin], SHARED, f"changing a copy of a {kind}")
    value = t.escape(value)
    for guard, slot in places:
        if (old := t.read(slot)) is not pool.nothing:
            if old is not pool.missing or t.frame.code.name not in ("__init__", "__post_init__"):
                pool.assumptions.rewrite(slot.field)
            t.write(slot, pool.choose(guard, value, old))
            if slot.anchor and pool.assumptions.level(_attribute_order(kind)):
                order = t.read(slot.anchor)
                t.write(slot.anchor, pool.choose(guard, _reordered(pool, order, text, value), order))
    return pool.none


def _reordered(pool: Pool, order: Value, name: str, value: Value) -> Value:
    """The names of an instance's attributes after one has been set or deleted. Each order is a leaf of its own."""
    key, parts = pool.const(name), []
    for leaf, guard in pool.leaves(order).items():
        assert type(leaf) is Record
        names = [each for each in leaf.items if each is not key] if value is pool.missing else [*leaf.items, key]
        parts.append((guard, pool.row(dict.fromkeys(names))))
    return pool.merge(parts)


def allocate(t: Thread, cls: Value, arguments: Value) -> Value:
    kind = t.pool.kind(t.constant(cls))
    ref = Ref(kind, kind.cls)
    t.write(ref.body, t.pool.row(()))  # the order of its attributes, if anyone needs that
    if kind.bit & t.pool.exceptions:
        t.write(t.host.lifter.attribute(ref, "args"), arguments)
    return ref


def seal(t: Thread, instance: Value) -> Value:
    pool, instance = t.pool, t.leaf(instance)
    assert type(instance) is Ref
    if pool.assumptions.level(instance.origin) or issubclass(instance.kind.cls, StandIn):
        return instance
    order = t.leaf(t.read(instance.body))
    assert type(order) is Record
    names = [*map(t.constant, order.items), *instance.attributes]
    held = {name: t.read(instance.attributes[name]) for name in names}
    held = {name: value for name, value in held.items() if value is not pool.missing}
    instance.sealed = True
    t.heap = {slot: value for slot, value in t.heap.items() if slot.anchor is not instance.body}
    return pool.record(instance.kind, tuple(held), tuple(held.values()))


def plain_fields(kind: Kind) -> tuple[str, ...] | None:
    """The fields of a dataclass whose constructor only stores its arguments, or else None."""
    init = kind.member("__init__")
    if kind.family is not INSTANCE or not is_generated(init) or issubclass(kind.cls, BaseException):
        return None
    names = tuple(field.name for field in dataclasses.fields(kind.owner("__init__")))
    code = init.__code__
    simple = code.co_varnames[1 : code.co_argcount] == names and not code.co_kwonlyargcount
    simple = simple and kind.member("__post_init__") is ABSENT and all(_is_plain(kind, name) for name in names)
    return names if simple else None


def match_attribute(t: Thread, subject: Value, cls: Value, index: Value, count: Value, keywords: Value) -> Any:
    """The part of `subject` for the sub-pattern at `index`, of a class pattern with `count` positional ones."""
    pool, python = t.pool, t.constant(cls)
    key = match_attribute, python, index, count, keywords
    name = pool.cache.get(key)
    if name is None:
        assert type(keywords) is Record
        positional, wanted = getattr(python, "__match_args__", None), t.constant(count)
        if positional is None:  # int(n), str(s) and the like match the subject itself
            builtin = python in (bool, int, float, str, bytes, tuple, list, dict, set, frozenset)
            if not builtin and wanted and pool.kind(python).family in (SCALAR, OPAQUE):
                raise Unsupported(f"a positional pattern for {python.__name__}")
            positional = ("",) if builtin else ()
        names = [*positional[:wanted], *map(t.constant, keywords.items)]
        if type(positional) is not tuple or wanted > len(positional) or len(set(names)) < len(names):
            t.fail(TypeError)
        name = pool.cache[key] = names[t.constant(index)]
    if not name:
        return TRUE, subject
    found = look_up(t, subject, name) if _runs_no_code(t, subject, name) else None
    found = found or getattr_(t, subject, pool.const(name), pool.missing)
    if not found.mask & pool.missing.mask:
        return (TRUE if found.mask else FALSE), found
    return -pool.test(found, pool.missing.mask), pool.narrow(found, ~pool.missing.mask)


def _runs_no_code(t: Thread, value: Value, name: str) -> bool:
    return bool(t.pool.cache.get((_is_plain, t.mask(value), name)))

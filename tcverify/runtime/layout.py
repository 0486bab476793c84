"""Deciding which of the user's constructors can be run late, or not at all, without anyone being able to tell."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from types import FunctionType, MemberDescriptorType

from tcverify.cpython import as_written, is_generated, names_in, only_stores_arguments
from tcverify.model.syntax import HASHED, Rule, counted_collection, sorts_below
from tcverify.runtime.survey import ABSENT, attributes_of, inherited, read_slot, slots_of

_CONSTANT = (type(None), bool, int, float, str, bytes)


@dataclass(frozen=True)
class Layout:
    """A class whose constructor does nothing but store its arguments and some constants."""

    cls: type
    #: The position among the rule's fields of each attribute that holds one.
    fields: dict[str, int]
    #: The other attributes, with their values.
    constants: tuple[tuple[str, object], ...]
    #: All the attributes, in the order in which the constructor sets them.
    order: tuple[str, ...]


class _Stand:
    """Stands for a child. It allows nothing but being stored."""

    __slots__ = ()


def is_inert(rule: Rule, make: object) -> bool:
    """Whether this is a container's constructor, which needs its children at once but has no effect."""
    if rule.kind == "sequence" and make in HASHED and rule.fields:
        key = rule.fields[0].rules[0].fields[0] if make is dict else rule.fields[0]
        return all(_hashes_quietly(each) for sort in sorts_below(key) for each in sort.rules)
    if rule.kind != "node" or make is counted_collection:
        return True
    if not isinstance(make, type) or type(make).__call__ is not type.__call__ or not issubclass(make, tuple):
        return False
    maker = next(base for base in make.__mro__ if "__new__" in vars(base))
    generated = "_fields" in vars(maker) and "_make" in vars(maker)
    return generated and inherited(make, "__init__") is object.__init__ and len(rule.fields) <= len(maker._fields)  # type: ignore[attr-defined]


def _hashes_quietly(rule: Rule) -> bool:
    """Whether what the rule makes can be a key with no error, and with none of the user's code being run."""
    if rule.kind == "atom":
        return True
    if not isinstance(rule.make, type) or rule.make.__hash__ is None:
        return False
    methods = [inherited(rule.make, name) for name in ("__hash__", "__eq__")]
    return all(type(each) is not FunctionType or is_generated(each) for each in methods)


def layout_of(rule: Rule, make: object) -> Layout | None:
    """How `make` lays out a node, or None if it might do anything else."""
    if rule.kind != "node" or not isinstance(make, type) or not _only_stores(make, len(rule.fields)):
        return None
    stands = [_Stand() for _ in rule.fields]
    try:
        node = rule.apply(stands, make)
    except Exception:
        return None
    stored = {slot.__name__: read_slot(slot, node) for slot in slots_of(make)} | (attributes_of(node) or {})
    stored = {name: value for name, value in stored.items() if value is not ABSENT}
    fields = {name: stands.index(value) for name, value in stored.items() if type(value) is _Stand}
    constants = tuple((name, value) for name, value in stored.items() if name not in fields)
    if sorted(fields.values()) != list(range(len(stands))) or any(type(v) not in _CONSTANT for _, v in constants):
        return None
    return Layout(make, fields, constants, tuple(stored))


def _only_stores(cls: type, arguments: int) -> bool:
    plain = (
        type(cls).__call__ is type.__call__
        and not hasattr(cls, "__del__")
        and type(cls).__setattr__ is type.__setattr__
    )
    plain &= all(inherited(cls, name) is vars(object)[name] for name in ("__new__", "__getattribute__"))
    setter = inherited(cls, "__setattr__")
    if not plain or (setter is not object.__setattr__ and not is_generated(setter)):
        return False
    assigned: set[str] = set()
    for base in cls.__mro__[:-1]:
        init = vars(base).get("__init__")
        if is_generated(init):
            if hasattr(base, "__post_init__"):
                return False
            fields = dataclasses.fields(base)
            if len(fields) > arguments and any(field.default_factory is not dataclasses.MISSING for field in fields):
                return False
            assigned.update(field.name for field in fields)
            break
        if init is not None:
            if type(init) is not FunctionType or not only_stores_arguments(init):
                return False
            names = names_in(as_written(init.__code__))
            assigned.update(names)
            if "super" not in names:
                break
    held = [inherited(cls, name) for name in assigned]
    return all(type(each) is MemberDescriptorType or not hasattr(type(each), "__set__") for each in held)

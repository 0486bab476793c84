"""Taking the user's objects apart and putting them together again, without running any of the user's code."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Hashable, Sequence
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType, UnionType
from typing import NamedTuple

from tcverify import cpython
from tcverify.runtime.survey import ABSENT, attributes_of, read_cell, read_slot, slots_of
from tcverify.search.rules.world import Object, Unmodelled

SCALARS = frozenset({type(None), bool, int, float, str, bytes, range, type(Ellipsis), type(NotImplemented)})
_NAMED = type, enum.Enum, ModuleType, UnionType


class Form(NamedTuple):
    """An object less its children."""

    cls: type
    #: One for each child: an attribute's name, a key or an index. A set has its members here, and no children.
    labels: tuple[Hashable, ...]
    #: For a function, its code and its globals. For a dict or a set, the classes of the labels.
    detail: Hashable = None


class Same:
    """Holds an object, and is equal only to a holder of that very object."""

    __slots__ = ("value",)

    def __init__(self, value: Object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and other.value is self.value


def is_atom(value: Object) -> bool:
    """Whether the object has no parts that could vary."""
    cls = type(value)
    if cls is tuple:
        return not value
    if cls is BuiltinFunctionType:
        return value.__self__ is None or isinstance(value.__self__, ModuleType)
    return cls in SCALARS or cls is object or issubclass(cls, _NAMED)


def atom_key(value: Object) -> Object:
    """Tells atoms apart exactly: 1 from True, and 0.0 from -0.0."""
    cls = type(value)
    return (cls, value) if cls in SCALARS and cls is not float else Same(value)


def atom_of(key: Object) -> Object:
    return key.value if type(key) is Same else key[1]


def is_generated(function: Object) -> bool:
    """Whether `dataclass` wrote this method."""
    return cpython.is_generated(getattr(function, "__wrapped__", function))


def compared_fields(cls: type) -> tuple[str, ...]:
    """The fields that a dataclass's generated `__eq__` compares."""
    owner = next(base for base in cls.__mro__ if "__eq__" in vars(base))
    return tuple(field.name for field in dataclasses.fields(owner) if field.compare)


@functools.cache
def _storage(cls: type) -> tuple[type, dict[str, Object]]:
    """The built-in class that instances are made from, and the slots that they have besides."""
    base = next(base for base in cls.__mro__ if not cpython.is_written_in_python(base))
    is_named_tuple = base is tuple and hasattr(cls, "_fields") and not cpython.has_dict(cls)
    if not (base is object or is_named_tuple or issubclass(base, BaseException)) or hasattr(cls, "__del__"):
        raise Unmodelled(f"makes or keeps an instance of {cls.__name__}, which is not modelled")
    return base, {slot.__name__: slot for slot in slots_of(cls)}


@functools.cache
def _sequence(cls: type, length: int) -> Form:
    return Form(cls, tuple(range(length)))


def require_plain(cls: type) -> None:
    """Refuse a class whose instances hold anything but their attributes."""
    _storage(cls)


def parts(value: Object) -> tuple[Form, Sequence[Object]]:
    cls: Object = type(value)
    if cls is tuple or cls is list:
        return _sequence(cls, len(value)), value
    if cls is dict or cls is set or cls is frozenset:
        keys = tuple(value) if cls is dict else tuple(sorted(value, key=lambda key: ascii(key) if is_atom(key) else ""))
        if not all(map(is_atom, keys)):
            raise Unmodelled(f"keeps a {cls.__name__} whose keys are not names, numbers or members of an enum")
        return Form(cls, keys, tuple(map(type, keys))), tuple(value.values()) if cls is dict else ()
    if cls is FunctionType:
        if value.__kwdefaults__ or value.__dict__:
            raise Unmodelled("keeps a function that has attributes or keyword-only defaults")
        children = [*map(read_cell, value.__closure__ or ()), *(value.__defaults__ or ())]
        return Form(cls, tuple(range(len(children))), (Same(value.__code__), Same(value.__globals__))), children
    if cls is MethodType:
        return Form(cls, ("__func__", "__self__")), (value.__func__, value.__self__)
    if cls is functools.partial:
        return Form(cls, ("func", "args", "keywords")), (value.func, value.args, value.keywords)
    base, slots = _storage(cls)
    if base is tuple:
        return Form(cls, tuple(range(tuple.__len__(value)))), tuple(tuple.__iter__(value))
    fields = attributes_of(value) or {}
    if slots:
        fields = {**fields, **{name: read_slot(slot, value) for name, slot in slots.items()}}
    if base is not object:
        fields = {**fields, "args": value.args}
    return Form(cls, tuple(fields)), tuple(fields.values())


def is_rigid(cls: type) -> bool:
    """Whether an instance needs its children in order to be made, and can never be changed."""
    return issubclass(cls, tuple) or cls in (frozenset, MethodType, functools.partial)


def assemble(form: Form, children: Sequence[Object]) -> Object:
    cls = form.cls
    if issubclass(cls, tuple):
        return tuple.__new__(cls, children)
    if cls is frozenset:
        return frozenset(form.labels)
    if cls is MethodType:
        return MethodType(*children)
    if cls is functools.partial:
        return functools.partial(children[0], *children[1], **children[2])
    value = allocate(form)
    fill(value, form, children)
    return value


def allocate(form: Form) -> Object:
    """An object that is not rigid, without its children as yet."""
    cls: Object = form.cls
    if cls is FunctionType:
        code, scope = (each.value for each in form.detail)  # type: ignore[attr-defined]
        return FunctionType(code, scope, None, None, tuple(CellType() for _ in code.co_freevars))
    if cls is set:
        return set(form.labels)
    if cls is list or cls is dict:
        return cls()
    maker: Object = _storage(cls)[0].__new__
    return maker(cls)


def fill(value: Object, form: Form, children: Sequence[Object]) -> None:
    cls = form.cls
    if cls is list:
        value[:] = children
    elif cls is dict:
        value.update(zip(form.labels, children, strict=True))
    elif cls is FunctionType:
        cells = value.__closure__ or ()
        for cell, child in zip(cells, children, strict=False):
            if child is not ABSENT:
                cell.cell_contents = child
        value.__defaults__ = tuple(children[len(cells) :]) or None
    elif cls is not set:
        base, slots = _storage(cls)
        attributes: Object = attributes_of(value)
        for name, child in zip(form.labels, children, strict=True):
            if name in slots:
                if child is not ABSENT:
                    slots[name].__set__(value, child)
            elif name == "args" and base is not object:
                value.args = child
            else:
                attributes[name] = child

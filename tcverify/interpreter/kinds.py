"""What the interpreter knows about each Python class."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import enum
import sys
import types
import typing
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from tcverify import cpython
from tcverify.cpython import is_derived_ordering
from tcverify.model.source import is_own_file, is_user_file

if TYPE_CHECKING:
    from tcverify.interpreter.values import Value

# Families: how a class's instances are represented.
SCALAR = "scalar"  # a constant that Python itself can compare and compute with
STATIC = "static"  # a constant with nothing but identity: a class, a module, a function
TUPLE, LIST, DICT, SET = "tuple", "list", "dict", "set"
INSTANCE = "instance"
INTERNAL = "internal"  # made by the interpreter
OPAQUE = "opaque"  # can be passed around, and nothing else
FAMILIES = SCALAR, STATIC, TUPLE, LIST, DICT, SET, INSTANCE, INTERNAL, OPAQUE

# Flags: what a value may hold, at any depth.
SYMBOLIC = 1  # depends on the program
HAS_REF = 2  # refers to the heap
HAS_LOCAL = 4  # refers to a container that belongs to the current call
SLOW_EQ = 8  # `==` runs user code or reads the heap
SLOW_KEYS = 16  # a table with such a key
NO_IDENTITY = 32  # `==` means `is`, and we do not know which object this is
RISKY_TEXT = 64  # `str` or `repr` runs user code, or may raise
UNHASHABLE = 128
UNBOUNDED = 256  # an integer that cannot be listed as a union of constants
DELETIONS = 512  # a table from which a key may have been deleted
UNSET = 1024  # an attribute that may not be there

ABSENT = object()

_SCALARS = type(None), bool, int, float, str, bytes, range, type(NotImplemented), type(...)
_CONTAINERS = {tuple: TUPLE, list: LIST, dict: DICT, set: SET, frozenset: SET}
_STATICS = type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType
_PLAIN_BASES = object, abc.ABC, typing.Generic, typing.Protocol, contextlib.AbstractContextManager
#: The modules whose `__str__`, `__repr__` and `__format__` we know.
_PRINTING_MODULES = "collections", "enum"
#: The modules whose opaque objects, such as `list[int]`, hold nothing but classes and constants.
TYPING_MODULES = "types", "typing"
PLAIN_METACLASSES = type, abc.ABCMeta, enum.EnumType, type(typing.Protocol)


class Internal:
    """The base of the classes that stand for the interpreter's own objects."""

    #: What `type` and `isinstance` see, if user code can get hold of one.
    poses_as: type | None = None


class StandIn:
    """The base of the classes that are interpreted in place of Python's own. Their instances live in the heap."""

    #: What `type` and `isinstance` see, if that is known.
    poses_as: ClassVar[type | None] = None
    #: The attributes that user code may read.
    public: ClassVar[tuple[str, ...]] = ()


class Missing(Internal):
    """An unbound variable, an attribute that is not there, or the end of an iteration."""


class Defaulting(defaultdict[object, object]):
    """Each factory of a `defaultdict` gets a subclass of this, so that an instance is just a dict."""

    __slots__ = ()
    poses_as = defaultdict
    #: The factory, as a value.
    _factory_: Value


def is_generated(function: object) -> bool:
    """Whether `dataclasses` wrote this method."""
    return cpython.is_generated(getattr(function, "__wrapped__", function))


def is_interpreted(function: object) -> bool:
    """Whether this is a function whose source we follow: the user's, or our own."""
    if type(function) is not types.FunctionType:
        return False
    if is_derived_ordering(function):
        return True
    filename = function.__code__.co_filename
    if filename.startswith("<frozen") or is_generated(function):
        return False
    return filename.startswith("<") or is_user_file(filename) or is_own_file(filename)


class Kind:
    """One class. A value's mask has the `bit` of each class that it may have."""

    def __init__(self, cls: type, bit: int) -> None:
        self.cls, self.bit = cls, bit
        #: The class as user code sees it.
        self.apparent: type = (issubclass(cls, Internal | Defaulting | StandIn) and cls.poses_as) or cls
        self.name = self.apparent.__name__
        self._members: dict[str, object] = {}
        self.family = self._family()
        #: The fields that `==`, `hash` and `repr` read, where `dataclasses` wrote the method.
        self.compared = self.fields_for("__eq__", lambda field: field.compare)
        self.hashed = self.fields_for("__hash__", lambda field: field.compare if field.hash is None else field.hash)
        self.shown = self.fields_for("__repr__", lambda field: field.repr)
        self.needed = frozenset([*(self.compared or ()), *(self.hashed or ()), *(self.shown or ())])
        self.user_eq = self.method("__eq__") is not None or self.method("__ne__") is not None
        self.by_identity = self.family is INSTANCE and self.member("__eq__") is object.__eq__
        self.flags = (
            (SLOW_EQ if self.user_eq or self._has_own_hash() else 0)
            | (RISKY_TEXT if self._has_own_text() else 0)
            | (NO_IDENTITY if self.family is INTERNAL and getattr(cls, "poses_as", None) else 0)
            | (UNHASHABLE if self.member("__hash__") is None or self.apparent.__hash__ is None else 0)
            | (UNSET if cls is Missing else 0)
        )

    def fields_for(self, method: str, is_read: Callable[[dataclasses.Field[object]], bool]) -> tuple[str, ...] | None:
        """The fields that a method reads, or None unless `dataclasses` wrote it."""
        if self.family is not INSTANCE or not is_generated(self.member(method)):
            return None
        owners = [base for base in self.cls.__mro__ if vars(base).get(method) is self.member(method)]
        return tuple(field.name for field in dataclasses.fields(owners[-1]) if is_read(field))

    def _has_own_hash(self) -> bool:
        """Whether `hash` may look at anything but what `==` compares."""
        member = self.member("__hash__")
        if member is None:
            return False
        if self.family is INSTANCE and (member is object.__hash__ or self.hashed is not None):
            return self.hashed != self.compared
        return self.family is INSTANCE or is_interpreted(member)

    def _has_own_text(self) -> bool:
        if self.family is OPAQUE:
            return self.cls is types.SimpleNamespace or self.cls.__module__ not in TYPING_MODULES
        printers = "__str__", "__repr__", "__format__"
        return any(self.method(name) or self.has_foreign(name) for name in printers)

    def has_foreign(self, printer: str) -> bool:
        """Whether a method that makes text is neither Python's nor one that we can follow."""
        member = self.member(printer)
        if self.method(printer) or is_generated(member) or self.family is INTERNAL:
            return False
        if type(member) is types.FunctionType:
            return member.__globals__.get("__name__") not in _PRINTING_MODULES
        return type(member) not in (types.WrapperDescriptorType, types.MethodDescriptorType)

    def owner(self, name: str, after: type | None = None) -> Any:
        """The class that supplies the attribute, or None; with `after`, as `super` would look."""
        order = self.cls.__mro__
        return next((base for base in order[order.index(after) + 1 if after else 0 :] if name in vars(base)), None)

    def member(self, name: str) -> Any:
        """The class's attribute, before any descriptor has acted, or ABSENT."""
        if name not in self._members:
            owner = self.owner(name)
            self._members[name] = ABSENT if owner is None else vars(owner)[name]
        return self._members[name]

    def method(self, name: str) -> Any:
        """The user's own definition of a special method, or None."""
        member = self.member(name)
        return member if self.family not in (STATIC, OPAQUE) and is_interpreted(member) else None

    def _family(self) -> str:
        cls = self.cls
        if cls in _SCALARS or issubclass(cls, enum.Enum):
            return SCALAR
        if cls in _CONTAINERS:
            return _CONTAINERS[cls]
        if issubclass(cls, Defaulting):
            return DICT
        if issubclass(cls, Internal):
            return INTERNAL
        if issubclass(cls, _STATICS):
            return STATIC if not issubclass(cls, type) or cls in PLAIN_METACLASSES else OPAQUE
        hooks = map(self.member, ("__getattribute__", "__setattr__", "__delattr__", "__del__", "__class__"))
        if type(cls) not in PLAIN_METACLASSES or any(is_interpreted(h) or isinstance(h, property) for h in hooks):
            return OPAQUE
        if issubclass(cls, tuple):
            plain = self.owner("_fields") is not None and self.owner("__new__") is self.owner("_fields")
            special = "__iter__", "__len__", "__getitem__", "__contains__", "__bool__", "__init__"
            return TUPLE if plain and not any(is_interpreted(self.member(name)) for name in special) else OPAQUE
        return INSTANCE if all(map(_is_plain, cls.__mro__)) else OPAQUE

    def __repr__(self) -> str:
        return self.name


def _is_plain(base: type) -> bool:
    """Whether a base class adds nothing to its instances but attributes and methods that we can follow."""
    if base in _PLAIN_BASES:
        return True
    if base.__module__ == "builtins" and issubclass(base, BaseException):
        return not issubclass(base, BaseExceptionGroup | OSError | UnicodeError)
    made = base.__module__ == "types" and base.__name__ not in vars(types)  # as by `make_dataclass`
    if base.__module__.partition(".")[0] in sys.stdlib_module_names and not (made or issubclass(base, BaseException)):
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file is None or not is_user_file(file):
            return False
    return cpython.is_written_in_python(base) and "__new__" not in vars(base)

"""Finding the user's functions, and the state that they can reach, by walking from a question's callables."""

from __future__ import annotations

import collections
import enum
import functools
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

from tcverify import cpython
from tcverify.cpython import CachedFunction, Target, is_generated, is_written_in_python, names_in, nested_code, writes
from tcverify.model.source import is_own_file, is_user_file

CONTAINERS = (dict, list, set, bytearray, collections.deque)

_INERT = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_WRAPPERS = (property, staticmethod, classmethod, MappingProxyType, GeneratorType, map, zip, filter, enumerate)
#: Library modules whose instances are plain data, and so belong to whoever holds them.
_DATA_MODULES = frozenset({"builtins", "collections", "types", "argparse", "ast"})
_READS_ANY_GLOBAL = frozenset({"globals", "eval", "exec", "modules"})
_WRITES_ANY_NAME = frozenset({"setattr", "delattr", "__setattr__", "__delattr__", "__dict__", "vars", "exec"})
_INSTALLED = re.compile(rf".*-packages{re.escape(os.sep)}([^{re.escape(os.sep)}]+)")


@dataclass
class Reached:
    """What one walk found that no earlier walk had."""

    functions: list[FunctionType] = field(default_factory=list)
    containers: list[Any] = field(default_factory=list)
    #: The user's classes and modules.
    namespaces: list[type | ModuleType] = field(default_factory=list)
    #: Instances and functions, which may have attributes.
    objects: list[object] = field(default_factory=list)
    #: Variables that some function assigns: a module's globals with a name, or a closure's cell.
    variables: list[tuple[dict[str, object], str]] = field(default_factory=list)
    cells: list[CellType] = field(default_factory=list)
    counts: list[object] = field(default_factory=list)
    caches: list[CachedFunction[object]] = field(default_factory=list)


class Survey:
    """A walk of the object graph that can be resumed, as when a function imports a module.

    An installed package counts as the user's only if the question's own callables come from it. Other libraries
    are looked through for the user's functions, as a decorator must be, but their state is their own affair.
    """

    def __init__(self) -> None:
        #: Every global or attribute name that the user's code mentions.
        self.names: set[str] = set()
        #: The attributes that it assigns or deletes, other than as `self.name = ...`.
        self.written: set[str] = set()
        self._seen: dict[tuple[int, bool], object] = {}
        self._packages = {"tcverify"}
        self._kinds: dict[type, bool] = {}
        self._found = Reached()

    @property
    def writes_any_name(self) -> bool:
        """Whether the code may write attributes that `written` does not list."""
        return not self.names.isdisjoint(_WRITES_ANY_NAME)

    def has_seen(self, value: object) -> bool:
        return type(value) in _INERT or (id(value), True) in self._seen

    def walk(self, roots: Iterable[object]) -> Reached:
        self._found = Reached()
        roots = list(roots)
        if not self._seen:
            self._packages.update(filter(None, map(_package_of, _entry_files(roots, set()))))
        pending = [(root, True) for root in roots]
        while pending:
            value, owned = pending.pop()
            if not self.has_seen(value) and (id(value), owned) not in self._seen:
                self._seen[id(value), owned] = value
                pending += self._visit(value, owned)
        return self._found

    def _visit(self, value: Any, owned: bool) -> Iterator[tuple[object, bool]]:
        """Record `value`, and yield what it holds. State is `owned` if the user's code holds it, not a library."""
        kind = type(value)
        if kind is FunctionType:
            yield from self._function(value, owned)
        elif issubclass(kind, type):
            if self._is_users_class(value):
                yield from self._namespace(value, owned)
                yield from ((base, True) for base in (*value.__bases__, kind))
        elif issubclass(kind, ModuleType):
            file = vars(value).get("__file__")
            if self._is_users_file(file) if file else "__path__" in vars(value):
                yield from self._namespace(value, owned)
        elif kind is MethodType:
            yield from ((value.__func__, True), (value.__self__, owned))
        elif kind in (BuiltinMethodType, MethodWrapperType):
            yield value.__self__, owned
        elif kind is itertools.count:
            self._found.counts.append(value)
        elif kind is CachedFunction:
            if type(value.__wrapped__) is FunctionType and self._is_users_function(value.__wrapped__):
                self._found.caches.append(value)
            yield value.__wrapped__, True
        elif issubclass(kind, functools.partial):
            yield from ((held, True) for held in (value.func, *value.args, *value.keywords.values()))
        elif kind in _WRAPPERS:
            yield from ((held, owned) for held in cpython.held_by(value))
        else:
            yield from self._instance(value, owned)

    def _function(self, function: FunctionType, owned: bool) -> Iterator[tuple[object, bool]]:
        users = self._is_users_function(function)
        if users and not owned:
            yield function, True
            return
        yield from ((held, users) for held in _held_by(function))
        if not users:
            return
        self._found.functions.append(function)
        self._found.objects.append(function)
        codes = [function.__code__, *nested_code(function.__code__)]
        names = dict.fromkeys(name for code in codes for name in names_in(code))
        self.names.update(names)
        for code in codes:
            self._note_writes(code, function)
        scope = function.__globals__
        if not _READS_ANY_GLOBAL.isdisjoint(names):
            names = dict.fromkeys(name for name in scope if not name.startswith("__"))
            self._found.containers.append(scope)
        yield from ((scope[name], True) for name in names if name in scope)

    def _note_writes(self, code: CodeType, function: FunctionType) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for target, name in writes(code):
            if target is Target.GLOBAL:
                self._found.variables.append((function.__globals__, name))
            elif target is Target.CELL:
                self._found.cells += [cells[name]] if name in cells else []
            elif target is Target.ATTRIBUTE or name == "__class__":
                self.written.add(name)

    def _namespace(self, owner: type | ModuleType, owned: bool) -> Iterator[tuple[object, bool]]:
        if not owned:
            yield owner, True
            return
        self._found.namespaces.append(owner)
        for name, held in list(vars(owner).items()):
            bookkeeping = name == "_field_defaults" or (name.startswith("_") and name.endswith("_"))
            if not bookkeeping or callable(held) or type(held) in _WRAPPERS:
                yield held, True

    def _instance(self, value: Any, owned: bool) -> Iterator[tuple[object, bool]]:
        kind = type(value)
        users = self._is_users_class(kind)
        if users and not owned:
            yield value, True
            return
        yield kind, True
        for container in (*CONTAINERS, tuple, frozenset):
            if issubclass(kind, container):
                self._found.containers += [value] if owned and container in CONTAINERS else []
                items = [*dict.keys(value), *dict.values(value)] if container is dict else container.__iter__(value)
                yield from ((item, owned) for item in items)
        if issubclass(kind, collections.defaultdict):
            yield value.default_factory, owned
        module = str(kind.__module__)
        data = users or module in _DATA_MODULES
        if data or callable(value) or hasattr(kind, "__get__") or module.startswith("tcverify."):
            attributes = attributes_of(value)
            if data and owned and (attributes is not None or slots_of(kind)):
                self._found.objects.append(value)
            for name, held in list((attributes or {}).items()):
                if not (issubclass(kind, enum.Enum) and name.endswith("_")):
                    yield held, data and owned
            for slot in slots_of(kind) if users else ():
                yield read_slot(slot, value), True

    def _is_users_function(self, function: FunctionType) -> bool:
        file = function.__code__.co_filename
        if file.startswith("<"):  # typed at a prompt, or made by `exec`, perhaps for a dataclass
            return not file.startswith("<frozen") and not is_generated(function)
        return self._is_users_file(file)

    def _is_users_file(self, filename: str) -> bool:
        package = _package_of(filename)
        return is_user_file(filename) and (package is None or package in self._packages)

    def _is_users_class(self, cls: type) -> bool:
        if cls not in self._kinds:
            module = sys.modules.get(cls.__module__)
            files = [held.__code__.co_filename for held in vars(cls).values() if type(held) is FunctionType]
            files += filter(None, [getattr(module, "__file__", None)])
            homeless = module is None or cls.__module__ == "__main__"
            self._kinds[cls] = is_written_in_python(cls) and (homeless or any(map(self._is_users_file, files)))
        return self._kinds[cls]


#: What an empty slot or cell, or an unbound name, holds.
ABSENT = object()


def attributes_of(value: object) -> dict[str, object] | None:
    """An object's `__dict__`, fetched without running any of the user's code."""
    try:
        attributes = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return None
    return attributes if type(attributes) is dict else None


def slots_of(cls: type) -> list[MemberDescriptorType]:
    declaring = [base for base in cls.__mro__ if "__slots__" in vars(base)]
    return [held for base in declaring for held in vars(base).values() if type(held) is MemberDescriptorType]


def read_slot(slot: MemberDescriptorType, value: object) -> object:
    try:
        return slot.__get__(value)
    except AttributeError:
        return ABSENT


def read_cell(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def _held_by(function: FunctionType) -> list[object]:
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*map(read_cell, function.__closure__ or ()), *defaults, *vars(function).values()]


def _package_of(filename: str) -> str | None:
    match = _INSTALLED.match(filename)
    return match[1] if match else None


def _entry_files(values: Iterable[Any], seen: set[int]) -> Iterator[str]:
    """The files of the callables that tcverify's own functions wrap."""
    for value in values:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if type(value) is FunctionType:
            if is_own_file(value.__code__.co_filename):
                yield from _entry_files(_held_by(value), seen)
            else:
                yield value.__code__.co_filename
        elif type(value) in (MethodType, functools.partial):
            yield from _entry_files([value.__func__ if type(value) is MethodType else value.func], seen)


def is_frozen(cls: type) -> bool:
    return getattr(vars(cls).get("__dataclass_params__"), "frozen", False)

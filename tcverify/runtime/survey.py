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
from typing import Any, NamedTuple, TypeAlias

from tcverify import cpython
from tcverify.cpython import CachedFunction, Target, as_written, is_generated, is_written_in_python
from tcverify.model.source import is_own_file, is_user_file

CONTAINERS = (dict, list, set, bytearray, collections.deque)

INERT = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_WRAPPERS = (property, staticmethod, classmethod, MappingProxyType, GeneratorType, map, zip, filter, enumerate)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
#: Library modules whose instances are plain data, and so belong to whoever holds them.
_DATA_MODULES = frozenset({"builtins", "collections", "types", "argparse", "ast"})
_VARIABLES = (Target.GLOBAL, Target.CELL)
_READS_ANY_GLOBAL = frozenset({"globals", "eval", "exec", "modules"})
_WRITES_ANY_NAME = frozenset({"setattr", "delattr", "__setattr__", "__delattr__", "__dict__", "vars", "exec"})
_INSTALLED = re.compile(rf".*-packages{re.escape(os.sep)}([^{re.escape(os.sep)}]+)")

#: Values to visit, each with whether it is owned: held by the user's code, and not by a library.
_Parts: TypeAlias = list[tuple[object, bool]]


class _Kind(NamedTuple):
    """What there is to look at in the instances of one class."""

    is_users: bool
    container: Any
    #: Whether its attributes are state, and whether they are looked through at all.
    is_data: bool
    has_parts: bool
    slots: list[MemberDescriptorType]


class _Mentions(NamedTuple):
    """Of some code and all that is nested in it."""

    code: CodeType
    names: dict[str, None]
    writes: list[tuple[Target, str]]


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
        #: By the identity of a module's globals: a copy, made when they were first reached.
        self.scopes: dict[int, dict[str, object]] = {}
        #: The identities of the code that a `cached_property` calls.
        self.getters: set[int] = set()
        self._owned: dict[int, object] = {}
        self._borrowed: dict[int, object] = {}
        self._parts: dict[int, _Parts] = {}
        self._packages = {"tcverify"}
        self._users_classes: dict[type, bool] = {}
        self._users_files: dict[str, bool] = {}
        self._kinds: dict[type, _Kind] = {}
        self._mentions: dict[int, _Mentions] = {}
        self._found = Reached()

    @property
    def writes_any_name(self) -> bool:
        """Whether the code may write attributes that `written` does not list."""
        return not self.names.isdisjoint(_WRITES_ANY_NAME)

    def has_seen(self, value: object) -> bool:
        return type(value) in INERT or id(value) in self._owned

    def parts_of(self, value: object) -> _Parts | None:
        """What `value` held when it was reached, if it was. The globals that a function names are not its parts."""
        return self._parts.get(id(value))

    def variables_of(self, function: FunctionType) -> tuple[list[str], list[CellType]]:
        """The globals and the cells that one of the user's functions assigns."""
        code = as_written(function.__code__)
        writes = self._mentioned(code).writes
        if not writes:
            return [], []
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        names = [name for target, name in writes if target is Target.GLOBAL]
        return names, [cell for name, cell in cells if (Target.CELL, name) in writes]

    def walk(self, roots: Iterable[object]) -> Reached:
        self._found = Reached()
        roots = list(roots)
        if not self._parts:
            self._packages.update(filter(None, map(_package_of, _entry_files(roots, set()))))
        pending = _parts(roots, True)
        while pending:
            value, owned = pending.pop()
            key, seen = id(value), self._owned if owned else self._borrowed
            if key not in seen and key not in self._owned:
                seen[key] = value
                visit = self._instance if type(value) in self._kinds else self._visit
                parts = self._parts[key] = visit(value, owned)
                pending += parts
                if type(value) is FunctionType and owned and self.is_users_function(value):
                    pending += self._function(value)
        return self._found

    def _visit(self, value: Any, owned: bool) -> _Parts:
        """Record `value`, and list what it holds."""
        kind = type(value)
        if kind is FunctionType:
            users = self.is_users_function(value)
            return [(value, True)] if users and not owned else _parts(_held_by(value), users)
        if issubclass(kind, type):
            if not self.is_users_class(value):
                return []
            return self._namespace(value, owned) + _parts((*value.__bases__, kind), True)
        if issubclass(kind, ModuleType):
            return self._namespace(value, owned) if self.is_users_module(value) else []
        if kind is MethodType:
            return [(value.__func__, True), *_parts([value.__self__], owned)]
        if kind in (BuiltinMethodType, MethodWrapperType):
            return _parts([value.__self__], owned)
        if kind is itertools.count:
            self._found.counts.append(value)
            return []
        if kind is CachedFunction:
            return self._cache(value)
        if issubclass(kind, functools.partial):
            return _parts((value.func, *value.args, *value.keywords.values()), True)
        if kind in _WRAPPERS or kind in _VIEWS:
            return _parts(cpython.held_by(value), owned)
        self._kinds[kind] = self._kind(kind)
        return self._instance(value, owned)

    def _cache(self, cached: Any) -> _Parts:
        wrapped, kept = cached.__wrapped__, []
        if type(wrapped) is FunctionType and self.is_users_function(wrapped):
            self._found.caches.append(cached)
            kept = cpython.kept_by(cached) if cached.cache_info().currsize else []
        return _parts([*kept, wrapped], True)

    def _function(self, function: FunctionType) -> _Parts:
        """Record one of the user's functions, and list the globals that it names."""
        found, scope = self._found, function.__globals__
        found.functions.append(function)
        found.objects.append(function)
        self._keep(scope)
        variables, cells = self.variables_of(function)
        found.variables += [(scope, name) for name in variables]
        found.cells += cells
        names = self._mentioned(as_written(function.__code__)).names
        if not _READS_ANY_GLOBAL.isdisjoint(names):
            names = dict.fromkeys(name for name in scope if not name.startswith("__"))
            found.containers.append(scope)
        return _parts([scope[name] for name in names if name in scope], True)

    def _keep(self, scope: dict[str, object]) -> None:
        if id(scope) not in self.scopes:
            self.scopes[id(scope)] = dict(scope)

    def _mentioned(self, code: CodeType) -> _Mentions:
        if id(code) not in self._mentions:
            names: dict[str, None] = {}
            variables: list[tuple[Target, str]] = []
            for each in (code, *cpython.nested_code(code)):
                names |= dict.fromkeys(cpython.names_in(each))
                for target, name in cpython.writes(each):
                    if target in _VARIABLES:
                        variables.append((target, name))
                    elif target is Target.ATTRIBUTE or name == "__class__":
                        self.written.add(name)
            self.names.update(names)
            self._mentions[id(code)] = _Mentions(code, names, variables)
        return self._mentions[id(code)]

    def _namespace(self, owner: type | ModuleType, owned: bool) -> _Parts:
        if not owned:
            return [(owner, True)]
        self._found.namespaces.append(owner)
        if isinstance(owner, ModuleType):
            self._keep(vars(owner))
        parts = []
        for name, held in list(vars(owner).items()):
            bookkeeping = name == "_field_defaults" or (name.startswith("_") and name.endswith("_"))
            if not bookkeeping or callable(held) or type(held) in _WRAPPERS:
                parts.append(held)
        return _parts(parts, True)

    def _kind(self, kind: type) -> _Kind:
        users, module = self.is_users_class(kind), str(kind.__module__)
        container = next((each for each in (*CONTAINERS, tuple, frozenset) if issubclass(kind, each)), None)
        data = users or module in _DATA_MODULES
        is_callable = any("__call__" in vars(base) for base in kind.__mro__)
        has_parts = data or is_callable or hasattr(kind, "__get__") or module.startswith("tcverify.")
        return _Kind(users, container, data, has_parts and kind is not container, slots_of(kind))

    def _instance(self, value: Any, owned: bool) -> _Parts:
        kind = type(value)
        users, container, data, has_parts, slots = self._kinds[kind]
        if users and not owned:
            return [(value, True)]
        parts: _Parts = [] if kind is container else [(kind, True)]
        if container is not None:
            if owned and container in CONTAINERS:
                self._found.containers.append(value)
            items = [*dict.keys(value), *dict.values(value)] if container is dict else container.__iter__(value)
            parts += [(item, owned) for item in items if type(item) not in INERT]
        if not has_parts:
            return parts
        if container is dict and issubclass(kind, collections.defaultdict):
            parts += _parts([value.default_factory], owned)
        if kind is functools.cached_property and type(value.func) is FunctionType:
            self.getters.add(id(as_written(value.func.__code__)))
        attributes, owned = attributes_of(value), data and owned
        if owned and (attributes is not None or slots):
            self._found.objects.append(value)
        if attributes and issubclass(kind, enum.Enum):
            attributes = {name: held for name, held in attributes.items() if not name.endswith("_")}
        if attributes:
            parts += [(held, owned) for held in attributes.values() if type(held) not in INERT]
        if users and slots:
            parts += _parts([read_slot(slot, value) for slot in slots], True)
        return parts

    def is_users_module(self, module: ModuleType) -> bool:
        file = vars(module).get("__file__")
        return self._is_users_file(file) if file else "__path__" in vars(module)

    def is_users_function(self, function: FunctionType) -> bool:
        file = function.__code__.co_filename
        if file.startswith("<"):  # typed at a prompt, or made by `exec`, perhaps for a dataclass
            return not file.startswith("<frozen") and not is_generated(function)
        return self._is_users_file(file)

    def _is_users_file(self, filename: str) -> bool:
        if filename not in self._users_files:
            package = _package_of(filename)
            self._users_files[filename] = is_user_file(filename) and (package is None or package in self._packages)
        return self._users_files[filename]

    def is_users_class(self, cls: type) -> bool:
        if cls not in self._users_classes:
            module = sys.modules.get(cls.__module__)
            files = [held.__code__.co_filename for held in vars(cls).values() if type(held) is FunctionType]
            files += filter(None, [getattr(module, "__file__", None)])
            homeless = module is None or cls.__module__ == "__main__"
            is_theirs = homeless or any(map(self._is_users_file, files))
            self._users_classes[cls] = is_written_in_python(cls) and is_theirs
        return self._users_classes[cls]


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


def inherited(cls: type, name: str) -> object:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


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


def _parts(values: Iterable[object], owned: bool) -> _Parts:
    return [(each, owned) for each in values if type(each) not in INERT]


def _held_by(function: FunctionType) -> list[object]:
    cells, named = function.__closure__ or (), function.__kwdefaults__ or {}
    return [*map(read_cell, cells), *(function.__defaults__ or ()), *named.values(), *vars(function).values()]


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

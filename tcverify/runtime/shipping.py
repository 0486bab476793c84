"""A task as bytes that another process or machine can load, with the user's objects meaning the same there.

Languages compare objects by identity and keep state in globals, so a copy of one object is not good enough. Whatever
belongs to a file that we imported, or to a bundled language, is sent as a route from that module, which the other side
imports for itself. All else of the user's, as in a notebook or a test, is copied whole by cloudpickle, with its source.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import marshal
import os
import pickle
import sys
from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import TypeAlias

import cloudpickle

from tcverify.cpython import CachedFunction, as_written
from tcverify.errors import UsageError
from tcverify.model.source import is_installed, is_user_file, register_source, source_of
from tcverify.runtime.host import EXCLUSIVE
from tcverify.runtime.importing import import_file, imported_files, is_stale
from tcverify.runtime.loading import BUNDLE, bundled_by_short_name
from tcverify.runtime.survey import attributes_of, read_cell, read_slot, slots_of
from tcverify.runtime.workers import Task

#: A bundled module's name or a file's path, and then the key of each step down from it.
Route: TypeAlias = tuple[str | int, ...]

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})


def ship(task: Task) -> bytes:
    with EXCLUSIVE:  # cloudpickle's list of modules to copy is the process's
        files = imported_files()
        bundled = {name: module for name, module in list(sys.modules.items()) if name.startswith(f"{BUNDLE}.")}
        routes = _routes(bundled | files)
        copied = [each for each in list(sys.modules.values()) if _is_the_users(each) and id(each) not in routes]
        with contextlib.ExitStack() as undo:
            for module in copied:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    with contextlib.suppress(ValueError):  # it is in `sys.modules` under another name
                        cloudpickle.register_pickle_by_value(module)
                        undo.callback(cloudpickle.unregister_pickle_by_value, module)
            pickler = _Pickler(stream := io.BytesIO(), routes)
            try:
                pickler.dump(task)
            except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
                advice = "Put the language in a file, and give its path"
                raise UsageError(f"the language cannot be sent to another process: {error}. {advice}") from None
    roots = [name for name in (*bundled, *files) if name in pickler.roots]  # a later file may import from an earlier
    return pickle.dumps((roots, pickler.sources, stream.getvalue()))


def unship(cargo: bytes) -> Task:
    roots, sources, data = pickle.loads(cargo)
    modules: dict[str | int, ModuleType] = {}
    for root in roots:
        with bundled_by_short_name():
            modules[root] = import_file(root, None) if os.path.isabs(root) else importlib.import_module(root)
    for file, text in sources.items():
        register_source(file, text.removesuffix("\n"))

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, route: Route) -> object:
            value: object = modules[route[0]]
            for key in route[1:]:
                try:
                    value = next(part for name, part in _parts(value) if name == key)
                except StopIteration:
                    raise UsageError(f"{route[0]} defines other things each time that it is imported") from None
            return value

    task = Unpickler(io.BytesIO(data)).load()
    assert isinstance(task, Task)
    return task


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, routes: dict[int, tuple[Route, object]]) -> None:
        super().__init__(stream)
        self._routes = routes
        self.roots: set[str | int] = set()
        #: Of the code that is copied. The symbolic engine reads it, and a notebook's is in no file.
        self.sources: dict[str, str] = {}

    def persistent_id(self, value: object) -> Route | None:
        if type(value) is CodeType and is_user_file(value.co_filename) and value.co_filename not in self.sources:
            self.sources[value.co_filename] = source_of(value.co_filename)
        if id(value) not in self._routes:
            return None
        route = self._routes[id(value)][0]
        self.roots.add(route[0])
        return route

    def reducer_override(self, value: object) -> object:
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(as_written(value)),)  # cloudpickle would drop its file's name
        if isinstance(value, CachedFunction) and is_user_file(value.__wrapped__.__code__.co_filename):
            return _cached, (value.__wrapped__, value.cache_parameters())  # pickle would look for it by name
        return super().reducer_override(value)


def _cached(function: FunctionType, parameters: dict[str, bool]) -> object:
    return lru_cache(**parameters)(function)


def _is_the_users(module: object) -> bool:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(file, str) and is_user_file(file) and not is_installed(file)


def _routes(roots: dict[str, ModuleType]) -> dict[int, tuple[Route, object]]:
    """By its id, a shortest route to each object that the modules lead to, from the earliest that does."""
    routes: dict[int, tuple[Route, object]] = {}
    for name, module in roots.items():
        pending = deque[tuple[Route, object]]([((name,), module)])
        while pending:
            route, value = pending.popleft()
            if type(value) not in _PLAIN and id(value) not in routes and not _is_foreign(value):
                routes[id(value)] = route, value
                pending += [((*route, key), part) for key, part in _parts(value)]
    return routes


def _is_foreign(value: object) -> bool:
    """Whether pickle finds it by name, being Python's, a library's or ours; or whether it must be copied after all."""
    if isinstance(value, FunctionType):
        return "<locals>" not in value.__qualname__ and not is_user_file(value.__code__.co_filename)
    if isinstance(value, type | ModuleType):
        module = sys.modules.get(value.__module__) if isinstance(value, type) else value
        return module is not None and not is_user_file(vars(module).get("__file__") or "<built in>")
    if type(value) is tuple:
        return _PLAIN.issuperset(map(type, value))
    if type(value) is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType | None)
    return is_stale(value) if type(value) is dict else type(value).__module__ in ("dataclasses", "typing")


def _parts(value: object) -> Iterator[tuple[str | int, object]]:
    """What an object holds, under keys that are the same in every process."""
    if isinstance(value, dict):
        for index, (key, item) in enumerate(dict.items(value)):
            if type(key) is not str:
                yield from ((2 * index, key), (2 * index + 1, item))
            elif key not in ("__builtins__", "__loader__", "__spec__"):
                yield f"[{key}]", item
    elif isinstance(value, list | tuple):
        yield from enumerate(list.__iter__(value) if isinstance(value, list) else tuple.__iter__(value))
    if isinstance(value, FunctionType):
        yield from (("closure", value.__closure__), ("defaults", value.__defaults__), ("named", value.__kwdefaults__))
        if is_user_file(value.__code__.co_filename):
            yield "globals", value.__globals__
    elif isinstance(value, MethodType):
        yield from (("self", value.__self__), ("function", value.__func__))
    elif isinstance(value, partial):
        yield from (("function", value.func), ("arguments", value.args), ("named", value.keywords))
    elif isinstance(value, CellType):
        yield "contents", read_cell(value)
    elif isinstance(value, type):
        yield from (("bases", value.__bases__), *((f".{name}", each) for name, each in vars(value).items()))
        yield from ((f"<{each.__qualname__} {each.__name__}", each) for each in list[type](type.__subclasses__(value)))
    else:
        yield "class", type(value)
        yield from ((f".{slot.__name__}", read_slot(slot, value)) for slot in slots_of(type(value)))
    if not isinstance(value, type) and (attributes := attributes_of(value)):
        yield "attributes", attributes

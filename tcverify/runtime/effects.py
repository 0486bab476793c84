"""Which values let a run change the user's state with no write in the user's code to show for it.

Such a value is *opaque*: `random.shuffle`, `operator.setitem`, the bound method `stack.append`, and whatever holds one.
So is all of any library, unless it is listed here.
"""

from __future__ import annotations

import functools
import itertools
import re
import sys
from collections.abc import Iterable
from types import (
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from tcverify.cpython import is_generated, names_in, writes
from tcverify.runtime.survey import CONTAINERS, INERT, Survey, inherited

#: The methods by which a built-in container, an instance or a cache changes itself.
WRITERS = frozenset(
    {
        *("append", "appendleft", "extend", "extendleft", "insert", "add", "update", "setdefault", "subtract"),
        *("pop", "popleft", "popitem", "remove", "discard", "clear", "cache_clear", "resize"),
        *("sort", "reverse", "rotate", "move_to_end"),
        *("difference_update", "intersection_update", "symmetric_difference_update"),
        *("__init__", "__setstate__", "__setitem__", "__delitem__", "__setattr__", "__delattr__"),
        *("__set__", "__delete__", "__iadd__", "__imul__", "__isub__", "__ior__", "__iand__", "__ixor__"),
    }
)
#: Attributes that lead to what the survey has not followed, or to a method by a computed name.
BACK_DOORS = frozenset(
    {
        *("__globals__", "__builtins__", "__closure__", "cell_contents", "f_globals", "f_locals", "f_builtins"),
        *("__getattribute__", "__self__", "__subclasses__"),
        *("__annotations__", "__annotate__", "__args__", "__origin__", "__value__", "__supertype__"),
    }
)


def _all_but(names: str) -> str:
    return f"(?!({names})$).*"


#: By module, the functions and classes that change nothing they are given, other than by calling what they are given.
_TRANSPARENT = {
    **dict.fromkeys(("abc", "collections.abc", "collections_abc", "contextlib", "enum", "itertools", "reprlib"), ".*"),
    **dict.fromkeys(("cmath", "decimal", "fractions", "math", "numbers"), ".*"),
    **dict.fromkeys(("io", "keyword", "re", "textwrap", "thread", "time", "unicodedata"), ".*"),
    **dict.fromkeys(("difflib", "genericpath", "json", "ntpath", "pathlib", "posixpath", "pprint"), ".*"),
    "argparse": "Namespace",
    "ast": _all_but("NodeTransformer.*|copy_location|fix_missing_locations|increment_lineno|main"),
    "bisect": "bisect.*",
    "builtins": _all_but("[gs]etattr|delattr|vars|globals|exec|eval|compile|__import__|breakpoint|help|memoryview"),
    "collections": r"ChainMap|Counter|OrderedDict|defaultdict|deque|namedtuple.*|_tuplegetter",
    "copy": "copy",
    "dataclasses": "asdict|astuple|fields?|is_dataclass|replace|Field|FrozenInstanceError|InitVar|_.*",
    "functools": r"cache|cmp_to_key|lru_cache|partial|reduce|singledispatchmethod|_[lg][te]_from_[lg][te]",
    "heapq": "merge|nlargest|nsmallest",
    "operator": _all_but(
        "[sd]e[tl]item|attrgetter|methodcaller|i(add|and|concat|floordiv|[lr]shift|mod|(mat)?mul|x?or|pow|sub|truediv)"
    ),
    "sys": "exit|intern|[gs]etrecursionlimit",
    "types": "GenericAlias|SimpleNamespace|UnionType",
    "typing": _all_but("get_args|get_origin|get_type_hints|final|no_type_check|override|runtime_checkable"),
}
#: Those that change their own arguments at most, and nothing inside them.
_WRITES_ARGUMENTS = {
    "bisect": "insort.*",
    "builtins": "setattr|delattr",
    "copy": "deepcopy",
    "heapq": "heap.*",
}
_BUILT_IN = (BuiltinFunctionType, MethodWrapperType, MethodDescriptorType, WrapperDescriptorType)
_SURVEYED_ITERATORS = (itertools.count, map, zip, filter, enumerate)
_CONFIGURES_LOGGING = frozenset({"addHandler", "addFilter", "setFormatter", "setStream"})


class Effects:
    """Judges values as they were when the survey reached them."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._transparent: dict[int, object] = {}
        self._opaque: dict[int, object] = {}
        #: Classes whose instances are as opaque as their parts, of which the class is one.
        self._plain: set[type] = set()

    def is_opaque(self, value: object) -> bool:
        if type(value) in INERT or id(value) in self._transparent:
            return False
        met, pending = {id(value): value}, [value]
        while pending:
            each = pending.pop()
            parts = None if id(each) in self._opaque else self._parts(each)
            if parts is None:
                self._opaque[id(value)] = value
                return True
            for part, _ in parts:
                if id(part) not in met and id(part) not in self._transparent:
                    met[id(part)] = part
                    pending.append(part)
        self._transparent |= met
        return False

    def _parts(self, value: Any) -> Iterable[tuple[object, bool]] | None:
        """None if `value` is opaque in itself, and otherwise what else must not be."""
        kind, survey = type(value), self._survey
        parts = survey.parts_of(value)
        if kind in self._plain and parts is not None:
            return parts
        if kind is FunctionType:
            return self._function(value, parts)
        if issubclass(kind, type):
            if survey.is_users_class(value):
                return None if _reinitialises(value) else parts
            return () if _is_listed(value, _TRANSPARENT) else None
        if issubclass(kind, ModuleType):
            if survey.is_users_module(value):  # a package gains submodules
                return None if "__path__" in vars(value) else parts
            return () if _TRANSPARENT.get(value.__name__) == ".*" else None
        if kind in _BUILT_IN:
            if isinstance(getattr(value, "__self__", None), ModuleType):
                return () if _is_listed(value, _TRANSPARENT) else None
            return None if value.__name__ in WRITERS or value.__name__ in BACK_DOORS else parts or ()
        return self._instance(value, parts)

    def _function(self, function: FunctionType, parts: Any) -> Iterable[tuple[object, bool]] | None:
        if self._survey.is_users_function(function):
            return parts
        if function.__code__.co_qualname == "singledispatch.<locals>.wrapper" and parts is not None:
            return [(vars(function)["registry"], True)]
        return parts or () if is_generated(function) or _is_listed(function, _TRANSPARENT) else None

    def _instance(self, value: Any, parts: Any) -> Iterable[tuple[object, bool]] | None:
        kind = type(value)
        if kind.__module__ == "logging":
            return () if _only_prints(value) and self._survey.names.isdisjoint(_CONFIGURES_LOGGING) else None
        if parts is None:  # a library's own, such as `sys.stderr`
            is_empty = not issubclass(kind, (*CONTAINERS, tuple, frozenset)) and not callable(value)
            return [(kind, True)] if is_empty else None
        if kind is GeneratorType:  # its code is already running, and so has no barriers
            return None if names_in(value.gi_code) or any(writes(value.gi_code)) else parts
        if kind is functools.cached_property:  # the barrier is in its function
            getter = value.func
            is_users = type(getter) is FunctionType and self._survey.is_users_function(getter)
            return [(getter, True)] if is_users and getter.__code__.co_argcount else None
        is_library_iterator = hasattr(kind, "__next__") and kind.__module__ in ("builtins", "itertools")
        if is_library_iterator and kind not in _SURVEYED_ITERATORS:
            return None
        self._plain.add(kind)
        return parts


def writes_only_its_arguments(value: object) -> bool:
    return type(value) in (FunctionType, BuiltinFunctionType) and _is_listed(value, _WRITES_ARGUMENTS)


def _is_listed(value: Any, table: dict[str, str]) -> bool:
    """A function goes by where its code is, since `functools.wraps` gives it another's name."""
    if type(value) is FunctionType:
        module, name = str(value.__globals__.get("__name__")), value.__code__.co_qualname
    else:
        module, name = str(value.__module__), value.__qualname__
    if module.partition(".")[0] == "tcverify":
        return table is _TRANSPARENT
    pattern = table.get(module.lstrip("_"))
    return pattern is not None and re.fullmatch(pattern, name) is not None


def _reinitialises(cls: type) -> bool:
    """Whether calling the class may run an `__init__` that has no barriers on an old instance."""
    new, init = inherited(cls, "__new__"), inherited(cls, "__init__")
    may_intern = type(new) in (staticmethod, FunctionType)
    return may_intern and (is_generated(init) or (type(init) is not FunctionType and issubclass(cls, CONTAINERS)))


def _only_prints(logger: Any) -> bool:
    """Whether this is a logger that hands its records to none of the user's objects."""
    logging = sys.modules["logging"]
    if type(logger) not in (logging.Logger, logging.RootLogger) or logger.filters:
        return False
    for handler in logger.handlers:
        parts = handler, handler.formatter, getattr(handler, "stream", None)
        if handler.filters or any(type(each).__module__ not in ("logging", "_io", "builtins") for each in parts):
            return False
    return logger.parent is None or _only_prints(logger.parent)

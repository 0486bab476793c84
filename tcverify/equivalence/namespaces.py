"""The names that a checker's code can see, so that two checkers' classes can be matched by name."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from types import FunctionType, MethodType, ModuleType
from typing import Any

from tcverify.cpython import CachedFunction
from tcverify.model.source import is_user_file

Scope = dict[str, Any]


class Namespace:
    """The globals of the user's modules that some functions, classes or modules lead to, nearest first."""

    def __init__(self, roots: Iterable[object]) -> None:
        self._scopes: list[Scope] = []
        self._add(scope for root in roots for scope in _homes(root))
        self._add(vars(held) for scope in self._scopes[:] for held in scope.values() if isinstance(held, ModuleType))
        #: What the code can write without going through another module's functions.
        self.near = [held for scope in self._scopes for held in scope.values()]
        for scope in self._scopes:
            self._add(home for held in list(scope.values()) for home in _homes(held))
        self.files = {scope["__file__"] for scope in self._scopes if scope.get("__file__")}
        self.values = [held for scope in self._scopes for held in scope.values()]
        self.names: Scope = {}
        for scope in reversed(self._scopes):
            self.names |= {held.__name__: held for held in scope.values() if isinstance(held, type)} | scope

    def _add(self, scopes: Iterable[Scope]) -> None:
        for scope in list(scopes):
            file = scope.get("__file__")
            if (is_user_file(file) if file else scope.get("__name__") == "__main__") and not self._has(scope):
                self._scopes.append(scope)

    def _has(self, scope: Scope) -> bool:
        return any(scope is known for known in self._scopes)

    def definitions(self) -> dict[str, object]:
        """Each function and class, and each method, by a name for messages."""
        found: dict[str, object] = {}
        for scope in self._scopes:
            for name, held in list(scope.items()):
                members = vars(held).items() if isinstance(held, type) and held.__module__ == scope["__name__"] else ()
                named = [(name, held), *((f"{name}.{inner}", member) for inner, member in members)]
                found |= {f"{scope['__name__']}.{n}": v for n, v in named if isinstance(v, type | FunctionType)}
        return found


def _homes(value: object) -> list[Scope]:
    """The globals of the module that defines `value`."""
    if isinstance(value, ModuleType):
        return [vars(value)]
    if isinstance(value, functools.partial):
        return _homes(value.func)
    if isinstance(value, MethodType):
        return _homes(value.__self__) + _homes(value.__func__)
    if isinstance(value, FunctionType):
        wrapped = vars(value).get("__wrapped__")
        return [value.__globals__, *(_homes(wrapped) if wrapped else ())]
    if isinstance(value, CachedFunction):
        return _homes(value.__wrapped__)
    cls = value if isinstance(value, type) else type(value)
    # Another file may since have taken the module's name, so its methods are the better guide.
    methods = [held.__globals__ for held in vars(cls).values() if isinstance(held, FunctionType)]
    own = [scope for scope in methods if scope.get("__name__") == cls.__module__]
    named = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    return own[:1] or ([named] if named.get(cls.__name__, cls) is cls else [])

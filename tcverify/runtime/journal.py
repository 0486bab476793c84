"""Undoing just what a run has changed, so that the cost does not grow with the user's project.

A run changes an old object in one of three ways, and each is covered before it happens.

1. By a statement or a method call in the user's code. `barriers` puts a call to the journal before each.
2. By code that has no barriers. A run can come by such code only from a root, by evaluating a global name, by an
   import or through a back door. Where `effects` calls the value opaque, the run is *exposed*, and is followed by a
   look at all the state. If a root is opaque, or a function cannot be given barriers, every run is.
3. By assigning a global or a cell, filling a cache, reading a `defaultdict` or drawing on a count. These are put back
   after every run, the first three from the time that the function concerned is first called.
"""

from __future__ import annotations

import sys
from collections import ChainMap
from collections.abc import Iterable
from types import FunctionType
from typing import Any, TypeVar

from tcverify.cpython import is_written_in_python
from tcverify.errors import InternalError
from tcverify.runtime.effects import BACK_DOORS, WRITERS, Effects
from tcverify.runtime.snapshot import DictCopy, Reset, Snapshot
from tcverify.runtime.survey import CONTAINERS, Survey

T = TypeVar("T")

_SENSITIVE = WRITERS | BACK_DOORS | {"__dict__"}
#: A dict with more keys than this is put back key by key.
_FEW_KEYS = 64
#: The first audit comes after this many runs, and more if it will take long; each later one after eight times as many.
FIRST_AUDIT, _AUDIT_GROWTH = 4_096, 8


class Journal:
    def __init__(self, survey: Survey, snapshot: Snapshot, roots: Iterable[object]) -> None:
        self.survey, self.effects = survey, Effects(survey)
        self._snapshot, self._copies = snapshot, snapshot.copies
        #: Since the last `restore`: the identities of the old objects written to, and the keys set in large dicts.
        self._dirty: set[int] = set()
        self._keys: dict[int, _Table] = {}
        self._is_exposed = False
        self._is_always_exposed = any(map(self.effects.is_opaque, roots))
        #: The snapshot's own list, which an import may add to; and what `admit` has added.
        self._resets = snapshot.volatile
        self._admitted: set[Reset] = set()
        self._modules = len(sys.modules)
        self._restores, self._next_audit = 0, FIRST_AUDIT + snapshot.size // 4

    def restore(self) -> None:
        while self._keys:
            self._keys.popitem()[1].undo()
        while self._dirty:
            for copy in self._copies[self._dirty.pop()]:
                copy.reset()
        if self._is_exposed or self._is_always_exposed:
            self._is_exposed = False
            self._snapshot.restore()
            return
        for reset in self._resets:
            reset()
        self._restores += 1
        if self._restores == self._next_audit:
            self._audit()

    def _audit(self) -> None:
        """A check on the argument above, at ever longer intervals."""
        self._next_audit *= _AUDIT_GROWTH
        if changed := self._snapshot.changed():
            raise InternalError(f"a run changed a {type(changed[0]).__name__} of the language's, and that went unseen")

    def admit(self, function: FunctionType, has_barriers: bool) -> None:
        """`function` may be called from now on."""
        for reset in self._snapshot.resets_for(function):
            if reset not in self._admitted:
                self._admitted.add(reset)
                self._resets.append(reset)
        only_builds_a_tuple = str(function.__globals__.get("__name__")).startswith("namedtuple_")
        if not has_barriers and not only_builds_a_tuple:
            self.expose_always()

    def imported(self, value: object) -> None:
        """A module's own statements have no barriers."""
        if len(sys.modules) != self._modules or self.effects.is_opaque(value):
            self._modules = len(sys.modules)
            self.expose()

    def expose_always(self) -> None:
        self._is_always_exposed = True

    # What the barriers call. Given a value, each returns it, or something that acts for it.

    def expose(self) -> None:
        self._is_exposed = True

    def assigning(self, owner: T) -> T:
        """One of its attributes is about to be set or deleted."""
        if id(owner) in self._copies:
            self._dirty.add(id(owner))
        return owner

    def changing(self, value: Any) -> Any:
        """It is about to change in any way, but not what it holds."""
        if id(value) in self._copies:
            self._dirty.add(id(value))
        kind = type(value)
        if kind is list or kind is dict or kind is set:
            return value
        if kind is super:
            self.calling(value.__self__)
        elif ChainMap in kind.__mro__:
            for first in getattr(value, "maps", ())[:1]:
                self.changing(first)
        return value

    def calling(self, value: T) -> T:
        """One of its `WRITERS` is about to be fetched. That of a container's class could be applied to anything."""
        if type(value) is list:
            if id(value) in self._copies:
                self._dirty.add(id(value))
            return value
        if issubclass(type(value), type) and issubclass(value, (*CONTAINERS, ChainMap)):  # type: ignore[arg-type]
            self.expose()
        return self.changing(value)

    def fetching(self, value: T) -> T:
        """As `calling`, for a special method, such as `object.__setattr__`, which any class has."""
        owner = value.__self__ if type(value) is super else value  # type: ignore[attr-defined]
        if issubclass(type(owner), type):
            self.expose()
        return self.changing(value)

    def keying(self, value: Any) -> Any:
        """One of its items is about to be set, deleted or popped."""
        if type(value) is not dict:
            return self.calling(value)
        key = id(value)
        if key not in self._copies:
            return value
        if key not in self._keys:
            copy, *others = self._copies[key]
            if others or type(copy) is not DictCopy or len(copy.saved) <= _FEW_KEYS:
                return self.assigning(value)
            self._keys[key] = _Table(copy, self._dirty)
        return self._keys[key]

    def opening(self, owner: T) -> T:
        """Its `__dict__` is about to be fetched. That of a built-in class holds methods that write."""
        if issubclass(type(owner), type) and not is_written_in_python(owner):  # type: ignore[arg-type]
            self.expose()
        return owner

    def naming(self, name: T) -> T:
        """It is about to be given to `getattr`."""
        if type(name) is not str or name in _SENSITIVE:
            self.expose()
        return name


class _Table:
    """Acts for a large dict, such as a symbol table, and notes which keys to put back."""

    __slots__ = ("_dirty", "_keys", "_saved", "_table")

    def __init__(self, copy: DictCopy, dirty: set[int]) -> None:
        self._table, self._saved, self._dirty = copy.owner, copy.saved, dirty
        self._keys: list[object] = []

    def __setitem__(self, key: object, value: object) -> None:
        self._note(key, is_removed=False)
        self._table[key] = value

    def __delitem__(self, key: object) -> None:
        self._note(key, is_removed=True)
        del self._table[key]

    def setdefault(self, key: object, /, *default: object) -> object:
        self._note(key, is_removed=False)
        return self._table.setdefault(key, *default)

    def pop(self, key: object, /, *default: object) -> object:
        self._note(key, is_removed=True)
        return self._table.pop(key, *default)

    def _note(self, key: object, is_removed: bool) -> None:
        """An old key could not be put back in its place, and hashing a key of another type may run any code."""
        if type(key) in (str, int) and not (is_removed and key in self._saved):
            self._keys.append(key)
        else:
            self._dirty.add(id(self._table))

    def undo(self) -> None:
        for key in self._keys:
            if key in self._saved:
                self._table[key] = self._saved[key]
            else:
                self._table.pop(key, None)

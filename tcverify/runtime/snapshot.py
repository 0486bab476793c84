"""Putting the state of the user's modules back as it was, so that no run can affect the next."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, repeat
from operator import is_
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, TypeAlias

from tcverify.cpython import CachedFunction, table_of
from tcverify.runtime.counters import replace_counts
from tcverify.runtime.survey import (
    ABSENT,
    CONTAINERS,
    Reached,
    Survey,
    attributes_of,
    is_frozen,
    read_cell,
    read_slot,
    slots_of,
)

Reset: TypeAlias = Callable[[], object]

_END = (object(),)
#: Making one reset takes about as long as looking at this many items.
_ITEMS_PER_RESET = 8


class Copy:
    """What one object held at first."""

    __slots__ = ("owner", "saved")
    owner: Any
    saved: Any

    def reset(self) -> None:
        raise NotImplementedError

    def views(self) -> list[Iterable[object]]:
        """Live views of what it holds, each followed by `_END`."""
        raise NotImplementedError

    def contents(self) -> Iterable[object]:
        """What the views showed at first."""
        return [*self.saved, *_END]

    def is_intact(self) -> bool:
        return _shows(self.views(), self.contents())


class DictCopy(Copy):
    """Like the other copies of containers, it goes past any methods that the user's subclass overrides."""

    __slots__ = ()

    def __init__(self, owner: dict[Any, object]) -> None:
        self.owner, self.saved = owner, owner.copy() if type(owner) is dict else dict(dict.items(owner))

    def reset(self) -> None:
        dict.clear(self.owner)
        dict.update(self.owner, self.saved)

    def trim(self) -> None:
        """Enough of a reset, if it has only gained keys."""
        while dict.__len__(self.owner) > len(self.saved):
            dict.popitem(self.owner)

    def views(self) -> list[Iterable[object]]:
        keys = dict.keys(self.owner)
        return [keys, _END, dict.values(self.owner), _END] if self.saved else [keys, _END]

    def contents(self) -> Iterable[object]:
        return [*self.saved, *_END, *self.saved.values(), *_END] if self.saved else _END


class _OrderedCopy(Copy):
    __slots__ = ()

    def __init__(self, owner: collections.OrderedDict[object, object]) -> None:
        self.owner, self.saved = owner, dict(collections.OrderedDict.items(owner))

    def reset(self) -> None:
        collections.OrderedDict.clear(self.owner)
        for key, value in self.saved.items():
            collections.OrderedDict.__setitem__(self.owner, key, value)

    def views(self) -> list[Iterable[object]]:
        return [collections.OrderedDict.keys(self.owner), _END, collections.OrderedDict.values(self.owner), _END]

    def contents(self) -> Iterable[object]:
        return [*self.saved, *_END, *self.saved.values(), *_END]


class _ItemsCopy(Copy):
    """Of a list, a set, a deque or a bytearray."""

    __slots__ = ("_base",)

    def __init__(self, owner: object, base: Any) -> None:
        self.owner, self._base, self.saved = owner, base, (set if base is set else list)(base.__iter__(owner))

    def __iter__(self) -> Iterator[object]:
        return self._base.__iter__(self.owner)

    def reset(self) -> None:
        base = self._base
        base.clear(self.owner)
        (base.update if base is set else base.extend)(self.owner, self.saved)

    def views(self) -> list[Iterable[object]]:
        return [self.owner if type(self.owner) is self._base else self, _END]

    def is_intact(self) -> bool:
        return {*map(id, self)} == {*map(id, self.saved)} if self._base is set else super().is_intact()


class _SlotsCopy(Copy):
    __slots__ = ("_slots",)

    def __init__(self, owner: object, slots: list[MemberDescriptorType]) -> None:
        self.owner, self._slots = owner, slots
        self.saved = list(self.__iter__())

    def __iter__(self) -> Iterator[object]:
        return map(read_slot, self._slots, repeat(self.owner))

    def reset(self) -> None:
        for slot, value in zip(self._slots, self.saved, strict=True):
            slot.__set__(self.owner, value)
            if value is ABSENT:
                slot.__delete__(self.owner)

    def views(self) -> list[Iterable[object]]:
        return [self, _END]


class _NamespaceCopy(Copy):
    """Of the attributes of a module, a class, a function or a frozen instance, which are seldom assigned."""

    __slots__ = ("scope",)

    def __init__(self, owner: object, scope: Mapping[str, object]) -> None:
        self.owner, self.scope, self.saved = owner, scope, dict(scope)

    def reset(self) -> None:
        base: Any = type if isinstance(self.owner, type) else object
        for name in self._added():
            base.__delattr__(self.owner, name)
        for name, value in self.saved.items():
            if self.scope.get(name, ABSENT) is not value:
                base.__setattr__(self.owner, name, value)

    def _added(self) -> list[str]:
        """Python's own caches, and submodules, may stay."""
        added = self.scope.keys() - self.saved.keys()
        return [name for name in added if not name.startswith("__") and type(self.scope[name]) is not ModuleType]

    def views(self) -> list[Iterable[object]]:
        return [self.scope.values(), _END]

    def contents(self) -> Iterable[object]:
        return [*self.saved.values(), *_END]

    def is_intact(self) -> bool:
        return not self._added() and all(self.scope.get(name, ABSENT) is held for name, held in self.saved.items())


class Snapshot:
    """`restore` needs no word of what has changed, and takes time in proportion to `size`.

    Most containers are constants. They are checked in one pass, by identity, until they are seen to change.
    """

    def __init__(self, survey: Survey) -> None:
        self.size = 0
        #: By the identity of an object, and of its `__dict__`: the copies to reset if it is written to.
        self.copies: dict[int, tuple[Copy, ...]] = {}
        #: For what any run may change with no write in sight, such as a count, or a dict that gains keys when read.
        self.volatile: list[Reset] = []
        self._survey = survey
        #: By the identity of a module's globals, and then by name.
        self._variables: dict[int, dict[str, partial[None]]] = {}
        self._cells: dict[int, Reset] = {}
        #: By the identity of the function that they call.
        self._caches: dict[int, list[Reset]] = {}
        self._resets: list[Reset] = []
        self._watched: list[Copy] = []
        self._is_gathered = False
        self._views: list[Iterable[object]] = []
        self._contents: list[object] = []
        # Attributes that no code seen so far assigns by name; they can at most gain a new one.
        self._quiet: list[_NamespaceCopy] = []
        self._quiet_scopes: list[Mapping[str, object]] = []
        self._quiet_sizes: list[int] = []

    def include(self, reached: Reached) -> None:
        """Take the present state of these things as the one to return to."""
        resets: list[Reset] = [counter.rewind for counter in replace_counts(reached)] if reached.counts else []
        self.volatile += resets
        self._include_containers(reached.containers)
        quiet = len(self._quiet)
        self._include_objects(reached)
        if self._survey.writes_any_name:
            self.size += sum(1 + len(copy.saved) for copy in self._quiet[quiet:])
        elif self._survey.written or self._survey.getters:
            self.size += len(self._quiet) - quiet
        for scope, name in reached.variables:
            variables = self._variables.setdefault(id(scope), {})
            if name not in variables:
                variables[name] = partial(_set_variable, name, scope.get(name, ABSENT), scope)
                resets.append(variables[name])
        for cell in reached.cells:
            if id(cell) not in self._cells:
                resets.append(self._cells.setdefault(id(cell), partial(_set_cell, cell, read_cell(cell))))
        resets += filter(None, map(self._include_cache, reached.caches))
        self._resets += resets
        self.size += _ITEMS_PER_RESET * len(resets)
        self._is_gathered = False

    def resets_for(self, function: FunctionType) -> list[Reset]:
        """What undoes a call's assignments to globals and to cells, and its entry in a cache."""
        names, cells = self._survey.variables_of(function)
        resets: list[Reset] = [self._variables[id(function.__globals__)][name] for name in names]
        return resets + [self._cells[id(cell)] for cell in cells] + self._caches.get(id(function), [])

    def restore(self) -> None:
        if not self._is_gathered:
            self._sort_quiet()
            self._gather()
        for reset in self._resets:
            reset()
        if self._views and not _shows(self._views, self._contents):
            watched, self._watched = self._watched, []
            for copy in watched:
                if _shows(copy.views(), copy.contents()):
                    self._watched.append(copy)
                else:
                    copy.reset()
                    self._resets.append(copy.reset)
            self._gather()
        if self._quiet_scopes and list(map(len, self._quiet_scopes)) != self._quiet_sizes:
            for copy in self._quiet:
                copy.reset()
            self._quiet_sizes = list(map(len, self._quiet_scopes))

    def changed(self) -> list[object]:
        """The objects that are not as they were. Members of enums are left out: Python caches things in them."""
        copies = {id(copy): copy for copies in self.copies.values() for copy in copies}.values()
        changed = [copy for copy in copies if not copy.is_intact()]
        return [copy.owner for copy in changed if not (isinstance(copy, DictCopy) and "_value_" in copy.saved)]

    def _include_containers(self, containers: list[Any]) -> None:
        for container in containers:
            copy = _copy_of(container)
            self._backdate(copy, container)
            self._watch(copy, container)
            if isinstance(copy, DictCopy) and issubclass(type(container), collections.defaultdict):
                self.volatile.append(copy.trim)
            elif issubclass(type(container), bytearray):  # any reader of a file or a buffer may fill it
                self.volatile.append(copy.reset)

    def _include_objects(self, reached: Reached) -> None:
        for owner in reached.namespaces:
            self._hush(owner, vars(owner))
        any_name = self._survey.writes_any_name
        kinds = {kind: (is_frozen(kind), slots_of(kind)) for kind in set(map(type, reached.objects))}
        for value in reached.objects:
            kind, attributes = type(value), attributes_of(value)
            frozen, slots = kinds[kind]
            if attributes is not None and (frozen or kind is FunctionType):
                self._hush(value, attributes)
            elif attributes is not None:
                self._watch(DictCopy(attributes), value)
            if slots and frozen and not any_name:
                self._index(_SlotsCopy(value, slots), value)
            elif slots:
                self._watch(_SlotsCopy(value, slots), value)

    def _include_cache(self, cached: CachedFunction[object]) -> Reset | None:
        """Entries made on import must stay: a constant may have been interned, and be compared by `is`."""
        after_a_call = self._caches.setdefault(id(cached.__wrapped__), [])
        if not cached.cache_info().currsize:
            after_a_call.append(cached.cache_clear)
            return cached.cache_clear
        if (table := table_of(cached)) is None:
            return None
        copy = DictCopy(table)
        after_a_call.append(copy.trim)
        self._index(copy, cached)
        self.size += len(table)
        return copy.reset

    def _backdate(self, copy: Copy, scope: object) -> None:
        """A run may import a module after it has assigned one of its globals."""
        if id(scope) in self._variables:
            for reset in self._variables[id(scope)].values():
                name, value, _ = reset.args
                _set_variable(name, value, copy.saved)

    def _index(self, copy: Copy, owner: object) -> None:
        key = id(owner)
        self.copies[key] = (*self.copies[key], copy) if key in self.copies else (copy,)

    def _watch(self, copy: Copy, owner: object) -> None:
        self._watched.append(copy)
        self._index(copy, owner)
        if copy.owner is not owner:
            self._index(copy, copy.owner)
        self.size += _ITEMS_PER_RESET + len(copy.saved)

    def _hush(self, owner: object, scope: Mapping[str, object]) -> None:
        copy = _NamespaceCopy(owner, scope)
        self._backdate(copy, scope)
        self._quiet.append(copy)
        self._index(copy, owner)
        if type(scope) is dict:
            self._index(copy, scope)

    def _sort_quiet(self) -> None:
        written, any_name = self._survey.written, self._survey.writes_any_name
        quiet: list[_NamespaceCopy] = []
        for copy in self._quiet:
            if any(name in written or (any_name and _is_data(name, held)) for name, held in copy.saved.items()):
                self._watched.append(copy)
            else:
                quiet.append(copy)
        self._quiet = quiet
        self._quiet_scopes = [copy.scope for copy in quiet] if written or any_name or self._survey.getters else []
        self._quiet_sizes = [len(copy.saved) for copy in quiet]

    def _gather(self) -> None:
        self._views = [view for copy in self._watched for view in copy.views()]
        self._contents = [item for copy in self._watched for item in copy.contents()]
        self._is_gathered = True


def _shows(views: list[Iterable[object]], contents: Iterable[object]) -> bool:
    return all(map(is_, chain.from_iterable(views), contents))


def _is_data(name: str, held: object) -> bool:
    return not name.startswith("__") and not hasattr(type(held), "__get__")


def _copy_of(container: Any) -> Copy:
    kind = type(container)
    if issubclass(kind, dict):
        return _OrderedCopy(container) if issubclass(kind, collections.OrderedDict) else DictCopy(container)
    return _ItemsCopy(container, list if kind is list else next(base for base in CONTAINERS if issubclass(kind, base)))


def _set_variable(name: str, value: object, scope: dict[str, object]) -> None:
    if value is ABSENT:
        scope.pop(name, None)
    else:
        scope[name] = value


def _set_cell(cell: CellType, value: object) -> None:
    cell.cell_contents = value
    if value is ABSENT:
        del cell.cell_contents

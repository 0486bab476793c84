"""Putting the state of the user's modules back as it was, so that no run can affect the next."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from operator import is_
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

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

_END = (object(),)


class _Watch:
    """Live views of some state, what they showed at first, and how to make them show it again."""

    def __init__(self, views: Iterable[Iterable[object]], reset: Callable[[], object]) -> None:
        self.views = [part for view in views for part in (view, _END)]
        self.contents = list(chain.from_iterable(self.views))
        self.reset = reset


class Snapshot:
    """Most containers are constants. They are checked in one pass, by identity, until they are seen to change."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._resets: list[Callable[[], object]] = []
        self._watches: list[_Watch] = []
        self._views: list[Iterable[object]] = []
        self._contents: list[object] = []
        # Attributes that no code seen so far assigns by name; they can at most gain a new one.
        self._quiet: list[tuple[object, dict[str, object]]] = []
        self._quiet_scopes: list[Mapping[str, object]] = []
        self._quiet_sizes: list[int] = []

    def include(self, reached: Reached) -> None:
        """Take the present state of these things as the one to return to."""
        self._resets += [counter.rewind for counter in replace_counts(reached)] if reached.counts else []
        self._watches += map(_watch_container, reached.containers)
        self._quiet += [(owner, dict(vars(owner))) for owner in reached.namespaces]
        for value in reached.objects:
            attributes = attributes_of(value)
            if type(value) is FunctionType or is_frozen(type(value)):
                self._quiet += [] if attributes is None else [(value, dict(attributes))]
                continue
            self._watches += [] if attributes is None else [_watch_container(attributes)]
            self._resets += [partial(_set_slot, slot, value, read_slot(slot, value)) for slot in slots_of(type(value))]
        variables = {(id(scope), name): (scope, name) for scope, name in reached.variables}.values()
        self._resets += [partial(_set_variable, scope, name, scope.get(name, ABSENT)) for scope, name in variables]
        self._resets += [partial(_set_cell, cell, read_cell(cell)) for cell in reached.cells]
        self._resets += filter(None, map(_cache_reset, reached.caches))
        self._sort_quiet()
        self._gather()

    def restore(self) -> None:
        for reset in self._resets:
            reset()
        if self._views and not _shows(self._views, self._contents):
            for watch in [watch for watch in self._watches if not _shows(watch.views, watch.contents)]:
                watch.reset()
                self._watches.remove(watch)
                self._resets.append(watch.reset)
            self._gather()
        if self._quiet_scopes and list(map(len, self._quiet_scopes)) != self._quiet_sizes:
            for owner, saved in self._quiet:
                _set_attributes(owner, saved)
            self._quiet_sizes = list(map(len, self._quiet_scopes))

    def _sort_quiet(self) -> None:
        written, any_name = self._survey.written, self._survey.writes_any_name
        quiet = []
        for owner, saved in self._quiet:
            if any(name in written or (any_name and _is_data(name, held)) for name, held in saved.items()):
                self._watches.append(_Watch([vars(owner).values()], partial(_set_attributes, owner, saved)))
            else:
                quiet.append((owner, saved))
        self._quiet = quiet
        self._quiet_scopes = [vars(owner) for owner, _ in quiet] if written or any_name else []
        self._quiet_sizes = [len(saved) for _, saved in quiet]

    def _gather(self) -> None:
        self._views = [view for watch in self._watches for view in watch.views]
        self._contents = [item for watch in self._watches for item in watch.contents]


def _shows(views: list[Iterable[object]], contents: list[object]) -> bool:
    return all(map(is_, chain.from_iterable(views), contents))


def _is_data(name: str, held: object) -> bool:
    return not name.startswith("__") and not hasattr(type(held), "__get__")


class _Items:
    """A live view of a container, past any methods that the user's subclass overrides."""

    def __init__(self, base: Any, container: object) -> None:
        self._start = partial(base.__iter__, container)

    def __iter__(self) -> Iterator[object]:
        return self._start()


def _watch_container(container: Any) -> _Watch:
    base: Any = next(base for base in (collections.OrderedDict, *CONTAINERS) if isinstance(container, base))
    saved: Any
    if isinstance(container, dict):
        saved = dict(base.items(container))
        views = [base.keys(container), base.values(container)] if saved else [base.keys(container)]
    else:
        saved = (set if base is set else list)(base.__iter__(container))
        views = [container if type(container) is base else _Items(base, container)]
    fill = base.update if base in (dict, set) else _fill_in_order if isinstance(container, dict) else base.extend

    def reset() -> None:
        base.clear(container)
        fill(container, saved)

    return _Watch(views, reset if saved else partial(base.clear, container))


def _fill_in_order(container: Any, saved: dict[object, object]) -> None:
    for key, value in saved.items():
        collections.OrderedDict.__setitem__(container, key, value)


def _set_attributes(owner: object, saved: dict[str, object]) -> None:
    base: Any = type if isinstance(owner, type) else object
    present = vars(owner)
    for name in present.keys() - saved.keys():
        if not name.startswith("__") and type(present[name]) is not ModuleType:  # Python's caches, and submodules
            base.__delattr__(owner, name)
    for name, value in saved.items():
        if present.get(name, ABSENT) is not value:
            base.__setattr__(owner, name, value)


def _set_variable(scope: dict[str, object], name: str, value: object) -> None:
    if value is ABSENT:
        scope.pop(name, None)
    else:
        scope[name] = value


def _set_cell(cell: CellType, value: object) -> None:
    cell.cell_contents = value
    if value is ABSENT:
        del cell.cell_contents


def _set_slot(slot: MemberDescriptorType, owner: object, value: object) -> None:
    slot.__set__(owner, value)
    if value is ABSENT:
        slot.__delete__(owner)


def _cache_reset(cached: CachedFunction[object]) -> Callable[[], object] | None:
    """Entries made on import must stay: a constant may have been interned by the cache, and be compared by `is`."""
    if not cached.cache_info().currsize:
        return cached.cache_clear
    table = table_of(cached)
    return None if table is None else _watch_container(table).reset

"""The methods of Python's containers and strings, for those that hold tokens or are proxies."""

from __future__ import annotations

import collections
from collections.abc import Callable
from functools import partial

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.chains import Row
from tcverify.search.rules.intervals import Text
from tcverify.search.rules.messages import Printing
from tcverify.search.rules.operations import Model
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.scopes import Table
from tcverify.search.rules.world import Object, Origin, Unmodelled, class_of, force

#: The shape of a target such as `key, value`.
PAIR = (None, None), None
_SET_WRITES = frozenset({"add", "discard", "remove", "update", "clear", "difference_update", "intersection_update"})
_TEXT_TO_TEXT = frozenset({"lower", "upper", "strip", "lstrip", "rstrip", "title", "capitalize"})


class Methods(Printing):
    def method(self, owner: Object, name: str) -> Model | None:
        """A model of a method of an object that has been forced, or None if there is none."""
        cls = class_of(owner)
        if not hasattr(cls, name):
            return None
        model: Callable[..., Object] | None
        if issubclass(cls, str):
            model = {"join": self.join, "format": self.filled}.get(name)
            if type(owner) is Text and name in _TEXT_TO_TEXT:
                return Model(lambda: owner)
        elif cls in (dict, collections.ChainMap):
            model = getattr(self, f"_dict_{name}", None)
        elif cls is list or issubclass(cls, tuple):
            model = getattr(self, f"_list_{name}", None)
        elif cls in (set, frozenset):
            model = self._set_pop if name == "pop" else partial(self._set_method, name)
        else:
            model = None
        return None if model is None else Model(partial(model, owner))

    def _set_method(self, name: str, owner: Object, *args: Object) -> Object:
        takes_item = name in ("add", "discard", "remove", "__contains__")
        operands = [self.key(each) if takes_item else self.members(each) for each in args]
        call = partial(getattr(owner, name), *operands)
        if name.startswith("__") and name != "__contains__":
            raise Unmodelled(f"calls set.{name}")
        return self.writes.change(owner, call) if name in _SET_WRITES or name.endswith("_update") else native(call)

    def _set_pop(self, owner: Object) -> Object:
        if not owner:
            fail(KeyError("pop from an empty set"))
        item = self.world.pick(list(owner))
        self.writes.change(owner, partial(owner.remove, item))
        return item

    def members(self, items: Object) -> set[Object]:
        """The items as a set, for which their order does not matter."""
        items = force(items)
        if type(items) in (set, frozenset):
            return set(items)
        return self.set_of(list(items.contents(ordered=False)) if type(items) is Table else self.collect(items))

    # Dicts.

    def _lookup(self, owner: Object, key: Object) -> Object:
        return owner.lookup(self.key(key)) if type(owner) is Table else owner.get(self.key(key), ABSENT)

    def _dict_get(self, owner: Object, key: Object, default: Object = None) -> Object:
        found = self._lookup(owner, key)
        return default if found is ABSENT else found

    def _dict_copy(self, owner: Object) -> Object:
        return owner.copy(owner.cls) if type(owner) is Table else owner.copy()

    def _dict_keys(self, owner: Object) -> Object:
        return self.keywords(owner).keys()

    def _dict_values(self, owner: Object) -> Object:
        return self.keywords(owner).values()

    def _dict_items(self, owner: Object) -> Object:
        return self.keywords(owner).items()

    def _dict_update(self, owner: Object, other: Object = (), /, **named: Object) -> None:
        other = force(other)
        pairs = list(self.keywords(other).items()) if hasattr(class_of(other), "keys") else self.loop(other, PAIR)
        for key, value in pairs:
            self.set_item(owner, key, value)
        for key, value in named.items():
            self.set_item(owner, key, value)

    def _dict_setdefault(self, owner: Object, key: Object, default: Object = None) -> Object:
        if (found := self._lookup(owner, key)) is not ABSENT:
            return found
        self.set_item(owner, key, default)
        return default

    def _dict_pop(self, owner: Object, key: Object, default: Object = ABSENT) -> Object:
        if default is not ABSENT and self._lookup(owner, key) is ABSENT:
            return default
        found = self.item(owner, key)
        self.set_item(owner, key, ABSENT)
        return found

    def _dict_new_child(self, owner: Object, inner: Object = None) -> Table:
        return self.chain_map({} if inner is None else inner, owner)

    def chain_map(self, *maps: Object) -> Table:
        """A `ChainMap` as one dict. That is exact while its maps do not change, so they are no longer allowed to."""
        world = self.world
        layers = [force(each) for each in reversed(maps or ({},))]
        owns_first_map = type(first := layers[-1]) is dict and not (world.origin(first) or world.is_constant(first))
        for layer in layers:
            if class_of(layer) not in (dict, collections.ChainMap) or world.origin(layer) is Origin.SHARED:
                raise Unmodelled("makes a ChainMap of something other than dicts")
            world.keep(layer, Origin.LAYER)
        merged = self.dict_display(*((layer,) for layer in layers))
        if type(merged) is Table:
            table = merged.copy(collections.ChainMap)
        else:
            table = Table(world, collections.ChainMap, None, None, tuple(merged.items()))
        if owns_first_map:
            table.first_map = first
        else:
            world.mark(table, Origin.LAYER)  # a write to it would change a dict that others hold
        return table

    # Lists and tuples.

    def _list_copy(self, owner: Object) -> Object:
        return owner.copy()

    def _list_append(self, owner: Object, item: Object) -> None:
        self.writes.change(owner, partial((owner.back if type(owner) is Row else owner).append, item))

    def _list_extend(self, owner: Object, items: Object) -> None:
        items = force(items)
        for item in list(items) if items is owner and type(owner) is list else self.each(items):
            self._list_append(owner, item)

    def _list_insert(self, owner: Object, index: Object, item: Object) -> None:
        index = self.plain(index)
        if type(owner) is Row and index != 0:
            raise Unmodelled("inserts into the middle of a list of unknown length")
        self.writes.change(owner, partial((owner.front if type(owner) is Row else owner).insert, index, item))

    def _list_pop(self, owner: Object, index: Object = -1) -> Object:
        index = self.plain(index)
        if type(owner) is not Row:
            return self.writes.change(owner, partial(owner.pop, index))
        if index not in (0, -1):
            raise Unmodelled("removes from the middle of a list of unknown length")
        if (item := self.writes.change(owner, partial(owner.take, index == -1))) is ABSENT:
            fail(IndexError("pop from empty list"))
        return item

    def _list_reverse(self, owner: Object) -> None:
        self.writes.change(owner, self._known(owner).reverse)

    def _list_clear(self, owner: Object) -> None:
        self.writes.change(owner, self._known(owner).clear)

    def _list_sort(self, owner: Object, **options: Object) -> None:
        ordered = self.sorted(self._known(owner), **options)
        self.writes.change(owner, partial(owner.__setitem__, slice(None), ordered))

    def _list_index(self, owner: Object, item: Object) -> int:
        for index, each in enumerate(self._known(owner)):
            if self.same_or_equal(each, item):
                return index
        fail(ValueError("the item is not in the list"))

    def _list_count(self, owner: Object, item: Object) -> int:
        return len([each for each in self._known(owner) if self.same_or_equal(each, item)])

    def _list_remove(self, owner: Object, item: Object) -> None:
        self._list_pop(owner, self._list_index(owner, item))

    def _known(self, owner: Object) -> Object:
        if type(owner) is Row:
            raise Unmodelled("searches or reorders a list of unknown length")
        return owner

    def sorted(self, items: Object, *, key: Object = None, reverse: Object = False) -> list[Object]:
        items = force(items)
        is_set = type(items) in (set, frozenset) and key is None and all(type(each) is str for each in items)
        listed = list(items) if is_set else self.collect(items)
        keys = [_Ordered(self, each if key is None else self.callee(key)(each)) for each in listed]
        order = sorted(range(len(listed)), key=keys.__getitem__, reverse=self.plain(reverse))
        return [listed[index] for index in order]


class _Ordered:
    """A key for `sorted`. Tuples are compared item by item, so that a pair's second half is seldom looked at."""

    def __init__(self, methods: Methods, key: Object) -> None:
        self._methods, self.key = methods, key

    def __lt__(self, other: _Ordered) -> bool:
        left, right = force(self.key), force(other.key)
        if type(left) is tuple and type(right) is tuple:
            differing = (pair for pair in zip(left, right, strict=False) if not self._methods.same_or_equal(*pair))
            left, right = next(differing, (len(left), len(right)))
        return bool(self._methods.compare("Lt", left, right))

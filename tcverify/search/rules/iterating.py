"""The hooks for loops, comprehensions and unpacking."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType, GeneratorType

from tcverify.search.rules.addresses import Values
from tcverify.search.rules.chains import Repeat, Reversed, Row
from tcverify.search.rules.comparing import Comparing
from tcverify.search.rules.holes import Nodes
from tcverify.search.rules.raising import fail
from tcverify.search.rules.rewriting import Shape
from tcverify.search.rules.scopes import Table
from tcverify.search.rules.terms import Term
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, Side, Unmodelled, World, class_of, force

_ITERATORS = GeneratorType, zip, map, filter, enumerate
_OWN_ORDER = tuple, list, str, bytes, range, dict, *map(type, ({}.keys(), {}.values(), {}.items()))
_LARGEST_SET = 4


class Gatherer:
    """Takes the items of a list comprehension. Those of one over a list of any length go to an address."""

    def __init__(self, values: Values, address: Term | None) -> None:
        self._values, self.address = values, address
        self._has_items = False

    def __call__(self, item: Object) -> Object:
        if self.address is None or not self._has_items:
            self._values.world.effects += 1
        if self.address is None:
            return item
        self._has_items = True
        self._values.flow(item, self.address)
        return self


class Iterating(Comparing):
    def __init__(self, world: World, universe: Universe, nodes: Nodes, values: Values) -> None:
        super().__init__(world, universe, nodes)
        self.values = values
        self.on_turn: Callable[[], None] = lambda: None

    def match_sequence(self, subject: Object, count: int, star: int | None) -> Object:
        raise NotImplementedError

    def each(self, iterable: Object) -> Iterator[Object]:
        world, iterable = self.world, force(iterable)
        cls = type(iterable)
        if cls in _ITERATORS:
            if world.is_constant(iterable):
                raise Unmodelled("advances an iterator that outlives a call")
            return iterable
        if cls is Row or cls is Reversed:
            return iterable.items(from_end=False) if cls is Row else iterable.row.items(from_end=True)
        if cls is Table:
            iterable = iterable.contents()
        elif cls is set or cls is frozenset:
            if len(iterable) > _LARGEST_SET:
                raise Unmodelled("loops over a large set, whose order may vary")
            iterable = world.shuffled(list(iterable))
        elif type(method := getattr(class_of(iterable), "__iter__", None)) is FunctionType and cls is not type(Side):
            return self.each(self.callee(method)(iterable))
        elif method is None and not hasattr(class_of(iterable), "__getitem__"):
            fail(TypeError(f"'{class_of(iterable).__name__}' object is not iterable"))
        elif not isinstance(iterable, (*_OWN_ORDER, type)):
            raise Unmodelled(f"loops over an unknown {class_of(iterable).__name__}")
        return self.counted(iter(iterable))

    def counted(self, items: Iterator[Object]) -> Iterator[Object]:
        world, turn = self.world, [0]
        turns = world.turns
        turns.append(turn)  # type: ignore[arg-type]
        try:
            for item in items:
                world.tick()
                turn[0] += 1
                yield item
        finally:
            turns[:] = [each for each in turns if each is not turn]

    def loop(self, iterable: Object, shape: Shape) -> Iterator[Object]:
        items = self.each(iterable)
        return items if shape is None else (self.unpack(item, shape) for item in items)

    def gather(self, iterable: Object, shape: Shape, site: str) -> Iterator[tuple[Gatherer, Object]]:
        iterable, values = force(iterable), self.values
        is_endless = type(iterable) is Row and type(iterable.middle) is Repeat and values.own_type is not None
        gatherer = Gatherer(values, (values.facts.tag(site, 1), values.own_type) if is_endless else None)
        return zip(itertools.repeat(gatherer), self.loop(iterable, shape))

    def gathered(self, items: list[Object]) -> Object:
        if not items or type(items[0]) is not Gatherer:
            return items
        return Row(list, (), Repeat(self.values.host, [partial(self.values.some, items[0].address)]), ())

    def made(self, item: Object) -> Object:
        """An item for a comprehension or a generator. Whoever takes it may keep it out of sight."""
        self.world.effects += 1
        return item

    def delegate(self, iterable: Object) -> Iterator[Object]:
        return map(self.made, self.each(iterable))

    def collect(self, iterable: Object) -> list[Object]:
        iterable = force(iterable)
        return list(iterable if type(iterable) in (tuple, list) else self.delegate(iterable))

    def unpack(self, value: Object, shape: Shape) -> Object:
        """One item for each part of the target. A starred part gets a list."""
        if shape is None:
            return value
        shapes, star = shape
        value = force(value)
        if type(value) is Row:
            if (items := self.match_sequence(value, len(shapes), star)) is None:
                fail(ValueError("the number of values to unpack is wrong"))
            return list(map(self.unpack, items, shapes))
        items = self.collect(value)
        if star is not None and len(items) >= len(shapes) - 1:
            after = len(items) - (len(shapes) - star - 1)
            items = [*items[:star], items[star:after], *items[after:]]
        elif star is not None or len(items) != len(shapes):
            fail(ValueError("the number of values to unpack is wrong"))
        return list(map(self.unpack, items, shapes)) if any(shapes) else items

    def turn(self) -> bool:
        self.world.tick()
        self.on_turn()
        return True

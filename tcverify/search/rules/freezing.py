"""Objects as hashable skeletons that outlive a run, and fresh objects made from them again."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, TypeAlias

from tcverify.search.rules import anatomy
from tcverify.search.rules.intervals import Integer, Text, between, widened
from tcverify.search.rules.world import Junk, Object, Origin, Token, Unmodelled, World

#: A tuple whose first item says what kind it is.
Skeleton: TypeAlias = tuple[Any, ...]
#: The labels that lead to an object from the outermost one.
Place: TypeAlias = tuple[Hashable, ...]

_LARGEST = 150


class Freezer:
    """Keeps structure, sharing and cycles. A subclass says what becomes of tokens."""

    #: What the objects that are frozen count as from then on.
    origin = Origin.SCOPE

    def __init__(self, world: World) -> None:
        self.world = world
        self.numbers: dict[int, int] = {}
        self._size = 0

    def freeze(self, value: Object, place: Place = ()) -> Skeleton:
        if anatomy.is_atom(value):
            return "atom", anatomy.atom_key(value)
        if isinstance(value, Token):
            if type(value) is Text:
                return ("text",)
            if type(value) is Junk:
                return "junk", value.what
            if type(value) is Integer:
                return "integer", *widened(value)
            raise Unmodelled("keeps a type, a value or a subterm in a place that is not modelled")
        if self.world.is_constant(value):
            return "atom", anatomy.Same(value)
        return self.structure(value, place)

    def number(self, value: Object) -> int:
        self.world.held.append(value)
        return self.numbers.setdefault(id(value), len(self.numbers))

    def structure(self, value: Object, place: Place) -> Skeleton:
        if id(value) in self.numbers:
            return "again", self.numbers[id(value)]
        self._size += 1
        if self._size > _LARGEST:
            raise Unmodelled("builds values or arguments that grow without bound")
        form, children = anatomy.parts(value)
        number = None if anatomy.is_rigid(form.cls) else self.number(value)
        origin = Origin.NODE if self.world.origin(value) is Origin.NODE else self.origin
        if number is not None:
            self.escape(value)
        inside = [self.freeze(child, (*place, label)) for label, child in zip(form.labels, children, strict=False)]
        return "node", form, number, origin, tuple(inside)

    def escape(self, value: Object) -> None:
        self.world.keep(value, self.origin)


class Thawer:
    def __init__(self, world: World) -> None:
        self.world = world
        self.numbered: dict[int, Object] = {}

    def thaw(self, skeleton: Skeleton) -> Object:
        kind = skeleton[0]
        if kind == "atom":
            return anatomy.atom_of(skeleton[1])
        if kind == "node":
            return self._structure(*skeleton[1:])
        if kind == "again":
            return self.numbered[skeleton[1]]
        if kind == "integer":
            return between(self.world, *skeleton[1:])
        if kind == "text":
            return Text(self.world)
        if kind == "junk":
            return Junk(skeleton[1])
        return self.special(skeleton)

    def special(self, skeleton: Skeleton) -> Object:
        raise NotImplementedError(skeleton[0])

    def _structure(self, form: anatomy.Form, number: int | None, origin: Origin, inside: Skeleton) -> Object:
        if number is None:
            value = anatomy.assemble(form, [self.thaw(each) for each in inside])
        else:
            value = self.numbered[number] = anatomy.allocate(form)
            anatomy.fill(value, form, [self.thaw(each) for each in inside])
        self.world.mark(value, origin)
        self.made(value)
        return value

    def made(self, value: Object) -> None:
        """Called with each object that has been thawed."""

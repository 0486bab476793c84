"""Linked scopes and lists of unknown length.

A chain is unfolded link by link, in every order that agrees with its view and with any number of shadowed bindings in
between. That ends because a walk which comes back to a state that it was in before is dropped.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.anatomy import is_atom
from tcverify.search.rules.intervals import Integer
from tcverify.search.rules.scopes import SHADOWED, Host, Key, Link, Position, Style, Table, View
from tcverify.search.rules.world import Junk, Object, Proxy, Pruned, Token, Unmodelled


class FrameView(View):
    """One dict of a chain. Whether it binds a name is chosen only when that is asked."""

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain.view.host, chain.view.ordinal, chain.view.keys)
        self._whole = chain.view
        #: The names that no inner link binds, and what this one holds under each name that has been asked about.
        self.visible = chain.visible
        self.held: dict[Key, Object] = {}
        self.rest: Chain | None = None

    def payload(self, style: Style, key: Key) -> Object:
        if key not in self.held:
            found = self._whole.payload(style, key)
            if found is ABSENT or not self.host.world.maybe():
                self.held[key] = ABSENT
            else:
                self.held[key] = found if key in self.visible else Junk(SHADOWED)
            if self.rest is not None:  # it was chosen before this was known
                self.rest.value = self.rest
        return self.held[key]


class Chain(Token):
    """The rest of a scope, after some links. In a `Row` it is forced to None, or to an item and the rest."""

    __slots__ = ("_frame", "_visible", "after", "position", "previous", "style", "value", "view")
    is_endless = True

    def __init__(self, view: View, style: Style, after: Hashable, previous: Chain | None = None) -> None:
        """`after` is the link before it, or for a whole scope the place at which it was passed."""
        self._world, self.view, self.style = view.host.world, view, style
        self.after, self.previous = after, previous
        self.value: Object = self
        self.position: int = 0 if previous is None else min(previous.position + 1, style.positions)
        self._visible: frozenset[Key] | None = None
        #: The dict of the link before it, if that has one.
        self._frame: FrameView | None = None

    @property
    def visible(self) -> frozenset[Key]:
        """The names that are known not to be bound by any link before it."""
        if self._frame is not None:
            return frozenset(key for key in self._frame.visible if self._frame.held.get(key) is ABSENT)
        return frozenset(self.view.names(self.style)) if self._visible is None else self._visible

    @property
    def state(self) -> Hashable:
        follows_first_frame = self._frame is not None and self.previous is not None and self.previous.previous is None
        return id(self.view), self.after, self.visible, self.position, follows_first_frame

    def force(self) -> Object:
        if self.value is not self:
            return self.value
        view, style, world = self.view, self.style, self._world
        if self.previous is not None:
            # Forgetting the way here keeps the state finite. A second walk chooses afresh, which loses nothing.
            self.previous.value = self.previous
            view.host.revisit(self.state)
        link = world.pick(list(style.follows.get(self.after, ())))
        payloads = [self._payload(key) for key in link.keys]
        if any(payload is ABSENT for payload in payloads) or (link.is_end and not self._may_end()):
            raise Pruned
        rest = Chain(view, style, link, self)
        if link.has_frame:
            frame = rest._frame = FrameView(self)
            frame.rest, payloads = rest, [Table(world, dict, frame, style)]
        else:
            rest._visible = self.visible.difference(link.keys)
        self.value = style.assemble(link, payloads, rest)
        if not is_atom(self.value) and not world.is_constant(self.value):
            world.sources[id(self.value)] = self
            world.held.append(self.value)
        return self.value

    def _payload(self, key: Key) -> Object:
        if key is None and self.position < self.style.positions:
            return self.view.payload(self.style, Position(self.position))
        return self.view.payload(self.style, key) if key in self.visible else Junk(SHADOWED)

    def _may_end(self) -> bool:
        style, visible = self.style, self.visible
        if style.positions:
            return self.position == style.positions or self._payload(None) is ABSENT
        return all(self.view.payload(style, key) is ABSENT for key in self.view.names(style) if key in visible)

    def outermost_first(self, turn: list[Hashable]) -> Iterator[Object]:
        """The items of a list, from the end at which it does not grow."""
        view, style, world = self.view, self.style, self._world
        if style.positions or self.previous is not None:
            raise Unmodelled("walks a list of nameless bindings from its outer end")
        links = [*dict.fromkeys(link for options in style.follows.values() for link in options if not link.is_end)]
        waiting = [key for key in view.names(style) if view.payload(style, key) is not ABSENT]
        while True:
            turn[0] = tuple(waiting)
            view.host.revisit(None)
            options: list[Link | None] = [link for link in links if all(key in waiting for key in link.keys)]
            link = world.pick(options if waiting else [None, *options])
            if link is None:
                return
            keys = [key for key in waiting if world.maybe()] if link.has_frame else link.keys
            last = [key for key in keys if world.maybe()]
            waiting = [key for key in waiting if key not in last]
            payloads = [view.payload(style, key) if key in last else Junk(SHADOWED) for key in keys]
            if link.has_frame:
                payloads = [Table(world, dict, None, None, tuple(zip(keys, payloads, strict=True)))]
            yield style.assemble(link, payloads, None)[0]


class Repeat(Token):
    """Any number of values: the unknown part of a list that the evaluator uses as a value."""

    __slots__ = ("host", "previous", "sources", "value")
    is_endless = True

    def __init__(self, host: Host, sources: list[Callable[[], Object]], previous: Repeat | None = None) -> None:
        """Each item comes from one of the `sources`."""
        self._world, self.host, self.sources, self.previous = host.world, host, sources, previous
        self.value: Object = self

    @property
    def state(self) -> Hashable:
        return id(self.sources)

    def force(self) -> Object:
        if self.value is self:
            if self.previous is not None and self.previous.previous is not None:
                self.previous.value = self.previous
                self.host.revisit(self.state)
            source = self._world.pick([None, *self.sources])
            self.value = None if source is None else (source(), Repeat(self.host, self.sources, self))
        return self.value


class Row(Proxy):
    """A list or a tuple: some known items, an unknown middle, and some more known items."""

    __slots__ = ("back", "front", "kind", "middle")

    def __init__(self, kind: type, front: Object, middle: Chain | Repeat, back: Object) -> None:
        self._world, self.kind, self.middle = middle._world, kind, middle
        self.front, self.back = list(front), list(back)

    @property
    def cls(self) -> type:
        return self.kind

    def copy(self, kind: type | None = None) -> Row:
        return Row(kind or self.kind, self.front, self.middle, self.back)

    def opens_at(self, end: bool) -> bool:
        return self.middle.style.grows_at_end == end if isinstance(self.middle, Chain) else not end

    def take(self, end: bool) -> Object:
        """Remove the item at one end, or return ABSENT if there is none."""
        near, far = (self.back, self.front) if end else (self.front, self.back)
        if not near:
            if not self.opens_at(end):
                raise Unmodelled("counts from the far end of a list of unknown length")
            if (opened := self.middle.force()) is not None:
                item, self.middle = opened
                return item
        items = near or far
        return items.pop(-1 if end else 0) if items else ABSENT

    def items(self, from_end: bool) -> Iterator[Object]:
        rest, world = self.copy(), self._world
        turn: list[Hashable] = [None]
        turns = world.turns
        turns.append(turn)
        try:
            while True:
                near = rest.back if from_end else rest.front
                if not near and not rest.opens_at(from_end) and isinstance(rest.middle, Chain):
                    yield from rest.middle.outermost_first(turn)
                    for index, item in enumerate(rest.front[::-1] if from_end else rest.back):
                        turn[0] = index
                        yield item
                    return
                turn[0] = len(rest.front), len(rest.back), rest.middle.state
                if (item := rest.take(from_end)) is ABSENT:
                    return
                yield item
        finally:
            turns[:] = [each for each in turns if each is not turn]

    def length(self) -> int | Integer:
        """Exact, unless it is at least what variables can tell apart."""
        middle, count = self.middle, len(self.front) + len(self.back)
        if isinstance(middle, Chain) and middle.style.positions:
            for position in range(middle.position, middle.style.positions):
                if middle.view.payload(middle.style, Position(position)) is ABSENT:
                    return count
                count += 1
        elif middle.force() is None:
            return count
        else:
            count += 1
        return Integer(self._world, count, math.inf, middle, len(self.front) + len(self.back))

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self.front or self.back) or self.middle.force() is not None


class Reversed(Proxy):
    """A list of unknown length, backwards. It can only be looped over."""

    __slots__ = ("row",)

    def __init__(self, row: Row) -> None:
        self.row = row

    @property
    def cls(self) -> type:
        return self.row.cls

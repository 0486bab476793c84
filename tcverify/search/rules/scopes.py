"""Contexts and environments of any length, however they are stored.

A `View` says what each variable's type is, if it has one. The checker's context and the evaluator's environment are
both made from it: a `Table` for a dict, a `Chain` for linked scopes, and a `Row` for a list. A chain is unfolded link
by link, in every order that agrees with the view and with any number of shadowed bindings in between. That ends because
a walk which comes back to a state that it was in before is dropped.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.anatomy import is_atom
from tcverify.search.rules.intervals import Integer
from tcverify.search.rules.terms import Domain, Term, Variable
from tcverify.search.rules.world import Junk, Object, Origin, Proxy, Pruned, Side, Token, Unmodelled, World, force

#: A name, or a position counted from the innermost binding.
Key = Hashable
SHADOWED = "a binding that an inner one hides, or that no variable can name"
UNKNOWN = "a variable that the checker's context does not have"


@dataclass(eq=False)
class Keys:
    """What has been learnt about the n-th context that the checker passes down."""

    #: The types that a key may have.
    domain: Callable[[Key], Domain]
    possible: dict[Key, None] = field(default_factory=dict)
    #: The keys that are always bound. None until a context has been seen.
    certain: set[Key] | None = None


class Link(NamedTuple):
    """One way in which a scope is extended, or ends."""

    #: The names that it binds. A link that binds by position has one, which is None.
    keys: tuple[Key, ...]
    recipe: Hashable
    is_end: bool = False


@dataclass(eq=False)
class Style:
    """What has been learnt about how one side stores its n-th scope."""

    side: Side
    #: Makes a link from what it binds and from the rest of the chain. For a list, it makes a pair of the item and that.
    assemble: Callable[[Link, list[Object], Object], Object]
    possible: dict[Key, None] = field(default_factory=dict)
    #: The links that may come next: after a link, or first in the argument at some place of some function.
    follows: dict[Hashable, dict[Link, None]] = field(default_factory=dict)
    #: If bindings have no names, how many of the innermost are told apart.
    positions: int = 0
    #: For a list, whether it grows at its end.
    grows_at_end: bool = True
    #: For an environment, whether it may hold a variable that the checker's context does not.
    has_extras: bool = False


class Host(Protocol):
    """What scopes need from the rest of the run."""

    world: World

    def bound_to(self, side: Side, type_: Term) -> Object: ...
    def revisit(self, state: Hashable) -> None: ...


class View:
    def __init__(self, host: Host, ordinal: int, keys: Keys | None) -> None:
        """With no `keys`, the checker has no such context, and so binds nothing."""
        self.host, self.ordinal, self.keys = host, ordinal, keys
        #: Each key that has been asked about, with its type or ABSENT.
        self.types: dict[Key, Term] = {}
        self._payloads: dict[tuple[Side, Key], Object] = {}

    def type_of(self, key: Key) -> Term:
        if key not in self.types:
            keys, world = self.keys, self.host.world
            is_bound = keys is not None and key in keys.possible
            if is_bound and type(key) is Position and key.index:
                is_bound = self.type_of(Position(key.index - 1)) is not ABSENT
            is_bound = is_bound and keys is not None and (key in (keys.certain or ()) or world.maybe())
            self.types[key] = Variable(world, keys.domain(key)) if keys and is_bound else ABSENT
        return self.types[key]

    def names(self, style: Style) -> dict[Key, None]:
        """The keys that may be bound."""
        return {**(self.keys.possible if self.keys else {}), **style.possible}

    def payload(self, style: Style, key: Key) -> Object:
        """What one side finds under a key. An environment may hold more than the context does."""
        place = style.side, key
        if place not in self._payloads:
            type_ = self.type_of(key)
            if type_ is not ABSENT:
                self._payloads[place] = self.host.bound_to(style.side, type_)
            elif style.has_extras and key in style.possible and not self.host.world.maybe():
                self._payloads[place] = Junk(UNKNOWN)
            else:
                self._payloads[place] = ABSENT
        return self._payloads[place]


@dataclass(frozen=True)
class Position:
    index: int


class Folded(NamedTuple):
    """A scope as what it adds to a view, innermost first. A key may be a token; a payload of ABSENT removes it."""

    view: View | None
    style: Style | None
    bindings: tuple[tuple[Object, Object], ...]

    def lookup(self, key: Key) -> Object:
        if type(key) is Position:
            if any(name is not None for name, _ in self.bindings):
                return ABSENT
            if key.index < len(self.bindings):
                return self.bindings[key.index][1]
            key = Position(key.index - len(self.bindings))
        else:
            for name, payload in self.bindings:
                if force(name) == key:
                    return payload
        if self.view is None:
            return ABSENT
        return self.view.type_of(key) if self.style is None else self.view.payload(self.style, key)


class Frame(NamedTuple):
    """A dict of variables that is being handed to a subterm."""

    variables: Object
    #: Whether it is one link of a chain, and not the whole scope.
    is_link: bool
    #: Who could see it before.
    origin: Origin | None


class Table(Proxy):
    """A dict, or a `ChainMap`."""

    __slots__ = ("bindings", "first_map", "kind", "style", "view")

    def __init__(self, world: World, kind: type, view: View | None, style: Style | None, bindings: Object = ()) -> None:
        self._world, self.kind, self.view, self.style, self.bindings = world, kind, view, style, bindings
        #: For a `ChainMap`, the dict that a write to it also changes.
        self.first_map: dict[Key, Object] | None = None

    @property
    def cls(self) -> type:
        return self.kind

    def copy(self, kind: type = dict) -> Table:
        return Table(self._world, kind, self.view, self.style, self.bindings)

    def lookup(self, key: Key) -> Object:
        return Folded(self.view, self.style, self.bindings).lookup(key)

    def bind(self, key: Object, payload: Object) -> None:
        self.bindings = ((key, payload), *self.bindings)

    def contents(self, ordered: bool = True) -> dict[Key, Object]:
        """A plain dict. The order of a scope's keys depends on the program, so every order is tried."""
        keys = self.view.names(self.style) if self.view and self.style else {}
        keys |= {force(name): None for name, _ in self.bindings}
        items = [(key, payload) for key in keys if (payload := self.lookup(key)) is not ABSENT]
        return dict(self._world.shuffled(items) if ordered else items)

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self.contents(ordered=False))


class Chain(Token):
    """The rest of a scope, after some links. In a `Row` it is forced to None, or to an item and the rest."""

    __slots__ = ("after", "link", "position", "previous", "seen", "style", "value", "view")
    is_endless = True

    def __init__(self, view: View, style: Style, after: Hashable, previous: Chain | None = None) -> None:
        """`after` is the link before it, or for a whole scope the place at which it was passed."""
        self._world, self.view, self.style, self.previous = view.host.world, view, style, previous
        self.value: Object = self
        self.link: Link | None = None
        self.after = after
        self.seen: frozenset[Key] = frozenset()
        self.position = 0
        if previous is not None and previous.link is not None:
            self.seen = previous.seen | set(previous.link.keys)
            self.position = min(previous.position + 1, style.positions)

    @property
    def state(self) -> Hashable:
        return id(self.view), self.after, self.seen, self.position

    def force(self) -> Object:
        if self.value is not self:
            return self.value
        view, style, world = self.view, self.style, self._world
        if self.previous is not None:
            # Forgetting the way here keeps the state finite. A second walk chooses afresh, which loses nothing.
            self.previous.value = self.previous
            view.host.revisit(self.state)
        link = self.link = world.pick(list(style.follows.get(self.after, ())))
        payloads = [self._payload(key) for key in link.keys]
        if any(payload is ABSENT for payload in payloads) or (link.is_end and not self._may_end(link)):
            raise Pruned
        self.value = style.assemble(link, payloads, None if link.is_end else Chain(view, style, link, self))
        if not is_atom(self.value) and not world.is_constant(self.value):
            world.sources[id(self.value)] = self
            world.held.append(self.value)
        return self.value

    def _payload(self, key: Key) -> Object:
        if key is None and self.position < self.style.positions:
            return self.view.payload(self.style, Position(self.position))
        return Junk(SHADOWED) if key is None or key in self.seen else self.view.payload(self.style, key)

    def _may_end(self, link: Link) -> bool:
        style = self.style
        if style.positions:
            return self.position == style.positions or self._payload(None) is ABSENT
        left = [key for key in self.view.names(style) if key not in self.seen and key not in link.keys]
        return all(self.view.payload(style, key) is ABSENT for key in left)

    def outermost_first(self, turn: list[Hashable]) -> Iterator[Object]:
        """The items of a list, from the end at which it does not grow."""
        view, style, world = self.view, self.style, self._world
        if style.positions or self.previous is not None:
            raise Unmodelled("walks a list of nameless bindings from its outer end")
        links = [*dict.fromkeys(link for options in style.follows.values() for link in options if not link.is_end)]
        waiting = frozenset(key for key in view.names(style) if view.payload(style, key) is not ABSENT)
        while True:
            turn[0] = waiting
            view.host.revisit(None)
            options: list[Link | None] = [link for link in links if waiting.issuperset(link.keys)]
            link = world.pick(options if waiting else [None, *options])
            if link is None:
                return
            last = [key for key in link.keys if world.maybe()]
            waiting -= set(last)
            payloads = [view.payload(style, key) if key in last else Junk(SHADOWED) for key in link.keys]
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

"""Contexts and environments of any length, however they are stored.

A `View` says what each variable's type is, if it has one. The checker's context and the evaluator's environment are
both made from it: a `Table` for a dict, and a `Chain` for linked scopes or a list.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.terms import Domain, Term, Variable
from tcverify.search.rules.world import Junk, Object, Origin, Proxy, Side, World, force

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
    #: Whether it holds a dict, which may bind any names. It then has no `keys`.
    has_frame: bool = False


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

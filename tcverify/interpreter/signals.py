"""The ways in which one operation of the interpreter ends early."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tcverify.model.source import Sources


class Unsupported(Exception):
    """The thread met something that cannot be modelled. That is a refusal if any program really gets there."""


class Ended(Exception):
    """The thread goes no further: it has raised, or no program can be where it is."""


class Fork(Exception):
    """The operation needs a decision. It is run again, once for each case, with that case filed under `key`."""

    def __init__(self, key: Hashable, cases: list[tuple[int, Any]]) -> None:
        self.key, self.cases = key, cases


class Peek(Exception):
    """Code looked inside a node of the program that is closed."""

    def __init__(self, node: object) -> None:
        self.node = node


class Restart(Exception):
    """An assumption has been withdrawn, and all that was computed under it must be computed again."""


VALUE, LOCAL, SHARED = range(3)


@dataclass
class Assumptions:
    """What outlives a restart.

    Every object starts out as an immutable VALUE with no identity, which is what lets calls be memoised. When
    code writes to one, or asks whether two are the same, its origin (a class, a line that makes containers, or
    one object that existed before the run) is promoted and interpretation starts again. LOCAL containers are
    mutable until they leave the call that made them. SHARED objects live in the heap.
    """

    sources: Sources = field(default_factory=Sources)
    levels: dict[Hashable, int] = field(default_factory=dict)
    #: Objects whose `id` is an origin, so that no other object takes it.
    kept: list[object] = field(default_factory=list)
    #: The definitions that have been seen to lead to themselves, for which one call should serve several threads.
    recursive: set[Hashable] = field(default_factory=set)
    #: Whether the methods of one dispatch may be run side by side, which is exact until the fuel is met.
    together: bool = True
    #: The `Slot.field`s that the hash of a key has read, and those that have been written after construction.
    hashed: set[Hashable] = field(default_factory=set)
    rewritten: set[Hashable] = field(default_factory=set)

    def level(self, origin: Hashable) -> int:
        return self.levels.get(origin, VALUE)

    def rewrite(self, attribute: Hashable) -> None:
        """Note that an attribute changes, and restart if some key's hash has been trusted to stay as it is."""
        if attribute not in self.rewritten:
            self.rewritten.add(attribute)
            if attribute in self.hashed:
                raise Restart

    def promote(self, origins: list[Hashable], level: int, what: str) -> NoReturn:
        """Raise `origins` to `level` and restart; `what` is refused if they are all there already."""
        lower = [origin for origin in origins if origin is not None and self.level(origin) < level]
        if not lower:
            raise Unsupported(what)
        self.levels.update(dict.fromkeys(lower, level))
        raise Restart

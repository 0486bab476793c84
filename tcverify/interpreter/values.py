"""Symbolic values. They are immutable and interned by `Pool`, so identity is a cheap memo key.

A value has meaning only for the programs that reach the place where it is used. For each of those, exactly one
alternative of a merge holds. For any other program its guards are arbitrary, and whoever uses the value
conjoins them with the path that led there.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Protocol

from tcverify.interpreter.kinds import (
    HAS_LOCAL,
    HAS_REF,
    INSTANCE,
    NO_IDENTITY,
    RISKY_TEXT,
    SLOW_EQ,
    SYMBOLIC,
    UNSET,
    Kind,
)
from tcverify.logic.circuit import Guard


class Value:
    __slots__ = ("flags", "height", "mask")

    #: The bits of the kinds that this value may have.
    mask: int
    #: See `kinds`.
    flags: int
    #: A bound on how deeply it nests.
    height: int

    def _holding(self, kind: Kind, parts: tuple[Value, ...]) -> None:
        flags, height = kind.flags, 0
        for part in parts:
            flags |= part.flags
            if part.height > height:
                height = part.height
        self.mask, self.flags, self.height = kind.bit, flags, height + 1


class Const(Value):
    """A Python object that is used as it is: a scalar, a class, a module, a function."""

    __slots__ = ("kind", "python")

    def __init__(self, kind: Kind, python: Any) -> None:
        self.kind, self.python = kind, python
        self.mask, self.flags, self.height = kind.bit, kind.flags, 0


class Record(Value):
    """An immutable tuple, instance or internal object. `names` is empty where the items have none.

    `original` is the Python object, if this stands for one that existed before the run.
    """

    __slots__ = ("items", "kind", "names", "original")

    def __init__(self, kind: Kind, names: tuple[str, ...], items: tuple[Value, ...], original: Any = None) -> None:
        self.kind, self.names, self.items, self.original = kind, names, items, original
        self._holding(kind, items)
        if kind.by_identity:
            self.flags = self.flags & ~SLOW_EQ | kind.flags | (NO_IDENTITY if original is None else 0)
        if kind.needed and (self.flags & UNSET or not kind.needed.issubset(names)):
            self.flags |= SLOW_EQ | RISKY_TEXT  # a generated method must look the field up, and may not find it


class Box(Value):
    """A list, dict or set that has not been seen to change. `origin` is what to promote if it does."""

    __slots__ = ("content", "kind", "origin")

    def __init__(self, kind: Kind, content: Value, origin: Hashable) -> None:
        self.kind, self.content, self.origin = kind, content, origin
        self._holding(kind, (content,))
        self.height = content.height


class Slot:
    """One mutable place. Until a heap has a value for it, it holds `initial()`.

    A slot of an object made during the run has an `anchor`: the slot that is in a heap just if the object is.
    The slots of instances have a `field`: the class, and the attribute's name or None for the anchor.
    """

    __slots__ = ("anchor", "field", "initial")

    def __init__(self, initial: Callable[[], Value] | None, anchor: Slot | None = None) -> None:
        self.initial, self.anchor = initial, anchor
        self.field: tuple[type, str | None] | None = None


class Ref(Value):
    """A mutable object. `body` holds a container's content; an instance has a slot for each attribute."""

    __slots__ = ("attributes", "body", "kind", "origin", "original", "sealed")

    def __init__(self, kind: Kind, origin: Hashable, local: bool = False, original: Any = None) -> None:
        self.kind, self.origin, self.original = kind, origin, original
        self.body = Slot(None)
        self.body.anchor = self.body if original is None else None
        if kind.family is INSTANCE:
            self.body.field = kind.cls, None
        self.attributes: dict[str, Slot] = {}
        #: The instance has been built, and a `Record` has taken its place.
        self.sealed = False
        self.mask, self.height = kind.bit, 1
        self.flags = kind.flags | HAS_REF | (HAS_LOCAL if local else 0) | (0 if kind.by_identity else SLOW_EQ)


class Node(Protocol):
    """A place in the program that holds one of the user's syntax objects."""

    parent: Node | None
    #: Nodes with the same shape differ only in their place.
    shape: Hashable
    #: Which of its parent's children this is.
    order: int

    def view(self, mask: int) -> Cell: ...
    def label(self, kind: Kind) -> Guard: ...
    def instance(self, kind: Kind) -> Value:
        """The node's attributes if it has that class, as a `Record` or a merge of them."""


class Cell(Value):
    """A node of the program, known to have one of the classes in `mask`."""

    __slots__ = ("node",)

    def __init__(self, node: Node, mask: int, flags: int, height: int) -> None:
        self.node, self.mask, self.flags, self.height = node, mask, flags | SYMBOLIC, height


class Lazy(Value):
    """An integer or a string that is worked out only if someone looks. With no `function`, nobody may."""

    __slots__ = ("arguments", "function", "kind")

    def __init__(self, kind: Kind, function: Callable[..., object] | None, arguments: tuple[Value, ...]) -> None:
        self.kind, self.function, self.arguments = kind, function, arguments
        self.mask, self.flags, self.height = kind.bit, SYMBOLIC, 0


class Table(Value):
    """The content of a dict or a set: `parent`, and then, where `when` holds, `key` set to `value`.

    A value of None deletes the key. The empty table has no parent.
    """

    __slots__ = ("key", "parent", "value", "when")

    def __init__(self, kind: Kind, parent: Value | None, key: Value, value: Value | None, when: Guard) -> None:
        self.parent, self.key, self.value, self.when = parent, key, value, when
        self._holding(kind, tuple(part for part in (parent, key, value) if part is not None))


class Merge(Value):
    """One of several values. With no parts it is the value of a place that no program reaches.

    A merge that `selects` chooses among values that are used elsewhere too, such as the entries of a table. It is
    looked into part by part instead of being flattened, so that what the solver learns of a part serves every use.
    """

    __slots__ = ("leaves", "parts", "selects")

    def __init__(self, parts: tuple[tuple[Guard, Value], ...], selects: bool = False) -> None:
        self.parts, self.selects = parts, selects
        self.leaves: dict[Value, Guard] | None = None
        mask, flags, height = 0, SYMBOLIC, 0
        for _, part in parts:
            mask |= part.mask
            flags |= part.flags
            if part.height > height:
                height = part.height
        self.mask, self.flags, self.height = mask, flags, height

"""What probes and generated functions work with: objects that say when they are used, or that fail part-way."""

# ruff: noqa: F401
import copy
import dataclasses
import enum
import functools
import itertools
import logging
import operator
import sys
import typing
from collections import defaultdict
from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from typing import ClassVar, NamedTuple, Optional

log = []
heard, unheard = logging.Logger("heard", logging.DEBUG), logging.Logger("unheard", logging.ERROR)
heard.addHandler(logging.StreamHandler())


def note(value):
    log.append(value)
    return value


def risky(n):
    """Fails for 2."""
    log.append(n)
    if n == 2:
        raise ValueError(n)
    return n


def stop(n):
    if n == 1:
        raise StopIteration
    return n


def echo(*arguments, **keywords):
    return arguments, keywords


class Feed:
    """An iterator that carries on after it has raised. Its `__iter__` is heard too."""

    def __init__(self, *items):
        self.items, self.n = items, 0

    def __iter__(self):
        log.append("iter")
        return self

    def __next__(self):
        self.n += 1
        log.append("next")
        if self.n > len(self.items):
            raise StopIteration
        return risky(self.items[self.n - 1])


class Sized:
    def __init__(self, n):
        self.n = n

    def __iter__(self):
        return iter((1, 0))

    def __len__(self):
        return 2 // self.n


class Fickle:
    def __init__(self, n):
        self.n = n

    def __bool__(self):
        return note(self.n) > 0

    @property
    def stops(self):
        return stop(self.n)


class Ranked:
    def __init__(self, n):
        self.n = n

    def __lt__(self, other):
        log.append((self.n, other.n))
        return self.n < other.n


@functools.total_ordering
class Total:
    def __init__(self, n):
        self.n = n

    def __lt__(self, other):
        return self.n < other.n


class Loud:
    def __init__(self, n):
        self.n = n

    def __repr__(self):
        return f"loud{risky(self.n)}"


class Brittle:
    def __init__(self, n):
        self.n = n

    def __repr__(self):
        return str(2 // (2 - self.n))


class Adder:
    def __radd__(self, other):
        return "radd"


class Key:
    """Its `__eq__` takes for granted that the other is a Key."""

    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return self.n == other.n

    def __hash__(self):
        return hash(self.n)


class Near:
    """Its `__eq__` is not transitive."""

    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return isinstance(other, Near) and abs(self.n - other.n) < 2

    def __hash__(self):
        return 7


class Chatty:
    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return isinstance(other, Chatty) and risky(self.n) == other.n

    def __hash__(self):
        return note(self.n)


class Variable:
    """Changes, but not in what it is hashed by."""

    def __init__(self, n):
        self.n, self.link = n, None

    def __eq__(self, other):
        return isinstance(other, Variable) and self.n == other.n

    def __hash__(self):
        return hash(self.n)


class Shuffled:
    def __init__(self, n):
        if n:
            self.a = n
        self.b = 0
        self.a = n


class Hooked:
    def __class_getitem__(cls, item):
        return note(item)

    def __int__(self):
        return note(1)

    def __index__(self):
        return note(1)


class Bag(dict):
    def __repr__(self):
        raise KeyError


BAG = Bag()


class Base:
    def one(self):
        return 1


class Derived(Base):
    def listed(self):
        return [super().one() for _ in (0,)]

    def generated(self):
        return tuple(super().one() for _ in (0,))


@dataclass(frozen=True)
class Frozen:
    n: object


@dataclass(unsafe_hash=True)
class Cell:
    n: object


@dataclass(unsafe_hash=True)
class Late:
    n: int
    extra: int = field(init=False)

    def __post_init__(self):
        if self.n:
            self.extra = self.n


@dataclass(frozen=True, order=True)
class Noted:
    n: object
    remark: object = field(compare=False)


@dataclass(frozen=True)
class Unhashed:
    n: object
    rest: object = field(hash=False)


@dataclass(frozen=True)
class OnlyHashed:
    n: object
    rest: object = field(hash=True, compare=False)


@dataclass(frozen=True)
class Hidden:
    n: object
    rest: object = field(repr=False)


@dataclass(unsafe_hash=True, eq=False)
class Unique:
    n: object


@dataclass(unsafe_hash=True, order=True)
class Defaulted:
    n: int
    extra: int = field(init=False, default=5)


@dataclass
class Options:
    n: int
    seed: InitVar[int] = 0
    _: KW_ONLY
    first: object = field(default_factory=lambda: note("first"))
    second: object = field(init=False, default_factory=lambda: note("second"))
    shared: ClassVar[int] = 3

    def __post_init__(self, seed):
        self.n += risky(seed)


@dataclass(frozen=True, slots=True)
class Slotted:
    n: int
    extra: int = field(init=False, default=4)
    absent: int = field(init=False, compare=False, repr=False)


@dataclass(match_args=False)
class Unmatched:
    n: int


@dataclass
class Problem(Exception):
    n: object


class Point(NamedTuple):
    n: int

    def __lt__(self, other):
        return note("lt") and False


class Colour(enum.Enum):
    RED = 0
    GREEN = 1

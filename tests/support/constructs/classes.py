"""Classes, their special methods, and visitors."""

from __future__ import annotations

import abc
import copy
import dataclasses
from collections import namedtuple
from dataclasses import InitVar, dataclass, field, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

from constructs.common import Leaf, Name, Pair, Row, Small, Term, Var

T = TypeVar("T")
Point = namedtuple("Point", "x y", defaults=[0])


class Shape(abc.ABC):
    sides = 0

    def __init__(self, size):
        self.__size = size

    @abc.abstractmethod
    def name(self):
        return "shape"

    @property
    def size(self):
        return self.__size

    @size.setter
    def size(self, size):
        if size > 1:
            raise ValueError
        self.__size = size

    @classmethod
    def unit(cls):
        return cls(1)

    @staticmethod
    def twice(n):
        return 2 * n


class Square(Shape):
    sides = 4

    def name(self):
        return "square " + super().name()


class Red(Shape):
    def __init__(self, size):
        super().__init__(size + 1)

    def name(self):
        return "red " + super().name()


class RedSquare(Red, Square): ...


class Parity:
    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return self.n % 2 == other.n % 2 if isinstance(other, Parity) else NotImplemented

    def __hash__(self):
        return hash(self.n % 2)


class Careless:
    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return self.n <= other.n


class ByAttributes:
    def __init__(self, first, second):
        self.first, self.second = first, second

    def __eq__(self, other):
        return type(self) == type(other) and self.__dict__ == vars(other)


class Vector:
    def __init__(self, *items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, i):
        return self.items[i]

    def __setitem__(self, i, value):
        self.items[i] = value

    def __iter__(self):
        return iter(self.items)

    def __add__(self, n):
        return Vector(*(each + n for each in self)) if n else NotImplemented

    __radd__ = __add__

    def __neg__(self):
        return Vector(*reversed(self.items))

    def __lt__(self, other):
        return len(self) < len(other)

    def __call__(self, i):
        return self[i]


class Countdown:
    def __init__(self, n):
        self.n = n

    def __iter__(self):
        return self

    def __next__(self):
        if not self:
            raise StopIteration
        self.n -= 1
        return self.n

    def __bool__(self):
        return self.n > 0


class Proxy:
    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        return getattr(self.target, name)


class Slotted:
    __slots__ = ("a", "b")

    def __init__(self, a):
        self.a = a


class Span(NamedTuple):
    start: Small
    end: Small

    def length(self):
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Located:
    name: str
    line: int = field(default=0, compare=False, repr=False)
    kind: ClassVar[str] = "located"


@dataclass(kw_only=True)
class Checked:
    n: int
    scale: InitVar[int] = 1
    history: list = field(default_factory=list)
    double: int = field(init=False)

    def __post_init__(self, scale):
        assert self.n != 2
        self.double = 2 * self.n * scale


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int


@dataclass(frozen=True)
class Special(Var): ...


@dataclass
class Stack(Generic[T]):
    items: tuple = ()


@dataclass
class Failure(Exception):
    code: int


class Visitor:
    def visit(self, node):
        return getattr(self, "visit_" + type(node).__name__.lower(), self.otherwise)(node)

    def visit_pair(self, node):
        return self.visit(node.left), self.visit(node.right)

    def visit_var(self, node):
        return node.name

    def otherwise(self, node):
        return node.__class__.__name__


def inheritance(n: Small, size: Small):
    shape = [Square, RedSquare, Shape][n](size)
    return shape.name(), shape.sides, shape.size, shape.unit().size, shape.twice(n), Square.name(shape)


def property_setters(size: Small):
    shape = Square(0)
    shape.size = size
    shape.size += 1
    return shape.size, hasattr(shape, "__size")


def own_equality(a: Small, b: Small):
    x, y = Parity(a), Parity(b)
    return x == y, x != y, x == a, a != x, [x] == [y], Pair(x, 0) == Pair(y, 0), x in (0, y), [0, y, x].index(x)


def own_hash(row: Row):
    table = {Parity(each): each for each in row}
    return [(key.n, value) for key, value in table.items()], Parity(2) in table, len({*table, Parity(1)})


def lopsided_equality(a: Small, b: Small):
    x, y = Careless(a), Careless(b)
    return x == y, x in [y], [x].count(y), (x,) == (y,), {0: x} == {0: y}, {x} if a == 2 else x == (y if a else None)


def equality_by_attributes(a: Small, term: Term):
    return ByAttributes(a, term) == ByAttributes(1, Leaf()), vars(ByAttributes(a, 0)), vars(term)


def container_methods(row: Row, n: Small):
    vector = Vector(*row)
    facts = bool(vector), n in vector, vector > Vector(0), list(-vector)
    vector[0] = 5
    return facts, vector(0), list(vector + n), list(n + vector)


def own_iterator(n: Small):
    countdown = Countdown(n)
    return bool(countdown), list(countdown), list(countdown)


def attribute_fallback(term: Term):
    return hasattr(Proxy(term), "left"), Proxy(term).name


def slots(n: Small):
    value = Slotted(n)
    setattr(value, "abc"[n], 5)
    return value.a, value.b


def named_tuples(span: Span):
    start, end = span
    match span:
        case Span(0, end=last):
            start = -last
    facts = span.length(), span[1], span == Point(*span), span._replace(end=5), Point(y=end, x=1), Point(start)
    return facts, span._fields, span._asdict(), str(span), span + (1,), span < (1, 1)


def dataclass_options(name: Name, n: Small):
    located = Located(name, n)
    return located == Located("x"), located, located.kind, replace(located, name="z").line, {located: 1}[Located("x")]


def post_init(n: Small):
    first, second = Checked(n=n, scale=3), Checked(n=n)
    first.history.append(1)
    return first.double, second, first == second


def ordered_dataclasses(a: Small, b: Small):
    return Version(a, b) < Version(1, 1), max(Version(a, 0), Version(b, 1)), a or Version(a, b) >= (0, 0)


def subclasses_are_unequal(name: Name):
    return Special(name) == Var(name), isinstance(Special(name), Var), Special(name) == Special("x")


def generic_classes(row: Row):
    return Stack(row), Stack[int](row).items


def dataclass_exception(n: Small):
    try:
        raise Failure(n)
    except Failure as failure:
        return failure.code, failure == Failure(1)


def copied_objects(n: Small):
    original = Slotted([n])
    twin = copy.copy(original)
    twin.a.append(1)
    twin.b = n
    return original.a, hasattr(original, "b"), twin is original


def visitors(term: Term):
    return Visitor().visit(term)


def dispatch_by_type(term: Term):
    return {Var: lambda node: node.name, Pair: lambda node: node.left}[type(term)](term)


def generic_traversal(term: Term):
    children = [getattr(term, each.name) for each in dataclasses.fields(term)]
    return [dataclasses.is_dataclass(child) for child in children], type(term)(*children) == term, term.__match_args__

"""Numbers, text, and the built-ins that work on any value."""

import enum
import logging
import math
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from constructs.common import Leaf, Mixed, Name, Names, Pair, Row, Signed, Small, Term, Var


class Colour(enum.Enum):
    RED = 1
    GREEN = "g"

    def other(self):
        return Colour.GREEN if self is Colour.RED else Colour.RED

    @property
    def initial(self):
        return self.name[0]


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 1


class Word(str, enum.Enum):
    X = "x"


@dataclass(frozen=True)
class Fragile:
    n: int

    def __str__(self):
        return ["zero", 1][self.n]

    def __repr__(self):
        return f"<{2 // self.n}>"


@dataclass
class Noisy:
    count: int = 0

    def __str__(self):
        self.count += 1
        return f"noisy{self.count}"


FRAGILE = [Fragile(0)]


class Explained(Exception):
    def __init__(self, subject):
        super().__init__(f"bad {subject}")
        self.subject = subject


def arithmetic(a: Signed, b: Signed):
    return a + b, a - b, a * b, a & b, a | b, a ^ b, -a, +a, ~a, abs(a), a < b, a >= b, max(a, b), min(a, b, 0)


def division(a: Signed, b: Signed):
    return a // b, a % b, a / b, divmod(a, b), a**b, round(a / b), math.floor(a / b), math.ceil(a / b)


def shifts(a: Signed, b: Signed):
    return a << b, a >> b, (a + 2**70).bit_length(), pow(a, b), bin(a), hex(b), float(a)


def mixed_addition(a: Mixed, b: Mixed):
    return a + b, a * 2


def mixed_order(a: Mixed, b: Mixed):
    return a <= b, max(a, b), a & b


def one_is_true(a: Mixed, b: Mixed):
    return a == b, a != b, (a,) == (b,), [a] == [b], a is True, b is None, a in (b,), {a: 1, b: 2}, len({a, b})


def conversions(value: Mixed):
    return bool(value), str(value), repr(value), type(value).__name__, int(value)


def classes_of_values(value: Mixed):
    tests = [isinstance(value, each) for each in (int, bool, str | None, (float, (str,)), object, Sequence)]
    return tests, type(value) is int, type(value) == bool, type(value) in (str, int), issubclass(type(value), int)


def bad_isinstance(value: Mixed):
    return isinstance(value, (str, list[int]))


def members_of_a_union(term: Term):
    return [isinstance(term, each) for each in get_args(Term)], isinstance(term, Term), term.__class__ is Var


def callables(n: Small):
    value = [len, lambda: n, n][n]
    return callable(value), isinstance(value, Callable), callable(Leaf), callable(Leaf())


def operator_module(a: Small, b: Small):
    table = {0: operator.add, 1: operator.lt, 2: operator.eq}
    return table[a](a, b), operator.neg(a), operator.not_(b), operator.getitem("abc", b), operator.is_(a, None)


def getters(row: Row, name: Name):
    pairs = sorted(enumerate(row), key=operator.itemgetter(1))
    return pairs, operator.attrgetter("left.name")(Pair(Var(name), Leaf())), operator.itemgetter(1, 0)(row)


def string_methods(name: Name, n: Small):
    word = f"{name}_{n}'"
    parts = word.upper(), word.split("_"), word.rstrip("'"), word.partition("1"), word.startswith(("x", "z"))
    return parts, word[n], word[n:], len(word), "1" in word, list(word), name * n, chr(ord(name) + n), word.index("1")


def fresh_names(names: Names, name: Name):
    while name in names:
        name += "'"
    return name, name < "y"


def formatting(name: Name, n: Small):
    plain = f"{name!r:>5}{n:02d}{n=}{name!a}", format(n, "b"), "%s=%r" % (name, name), "%d%% %s" % (n, Var(name))
    return plain, "{} {{}} {!r}".format(n, name), "{1}{0:>{n}}{v.name}".format(name, n, n=n, v=Var(name))


def bad_formats(n: Small, value: Mixed):
    return [lambda: "%d" % value, lambda: "{} {}".format(value), lambda: f"{value:d}"][n]()


def percent_takes_a_tuple_apart(row: Row):
    return "%s" % row


def joining(names: Names, value: Mixed):
    return ", ".join(names), "".join(name * 2 for name in names), "-".join([*names, value])


def text_of_terms(term: Term):
    return str(term), f"{[term]}", repr((term,)), str({"k": term}), str(term) == str(Leaf())


def text_of_changed_containers(a: Small, b: Small):
    first, second = [[]], {"k": []}
    first[0].append(a)
    second["k"].append(b)
    before = str(first)
    first[0].append(b)
    return before, str(first), str(second), str(first[0][:1]) == str(second["k"])


def equal_texts_of_different_lists(a: Small, b: Small):
    def made(n):
        row = []
        grow(row, n)
        return row

    def grow(row, n):
        row.append(n)

    return str(made(a)) == str(made(b))


def crash_in_a_message(n: Small, how: Small):
    value = Fragile(n)
    ValueError(f"{value}" if how == 0 else "%r" % (value,) if how == 1 else f"{[(1, {2: value})]}")


def crash_in_the_text_of_an_unread_global(n: Small):
    if n == 1:
        ValueError(f"{FRAGILE}")
    elif n == 2:
        FRAGILE.append(n)


def crash_in_print(n: Small):
    print("value", Fragile(n), sep=":", file=sys.stderr)
    logging.getLogger("constructs").debug("seen %s", n)


def printing_has_effects(n: Small):
    noisy = Noisy()
    texts = [f"{noisy}" for _ in range(n)], "%s %d" % (noisy, n), "{0}{0}".format(noisy)
    return texts, noisy.count


def text_of_exceptions(name: Name):
    try:
        raise Explained(name)
    except Explained as error:
        return str(error), error.subject, error.args, f"{KeyError(name)}", str(ValueError())


def enums(colour: Colour, n: Small):
    match colour:
        case Colour.RED:
            shade = "red"
        case _:
            shade = None
    facts = colour.value, colour.initial, colour.other(), str(colour), colour in Colour, Colour[colour.name]
    return shade, facts, list(Colour), {Colour.RED: 1}.get(colour), Colour(n)


def enums_that_are_numbers_or_text(level: Level, name: Name):
    return level == 1, level + 1, bool(level), "ab"[level], {0: "a"}.get(level), Word.X == name, f"{Word.X}{level}"


def ranges(a: Signed, b: Signed):
    return list(range(a, 2, b)), len(range(a)), b in range(a), list(reversed(range(b)))


def text_of_changing_objects(n: Small):
    noisy = Noisy()
    noisy.count += n
    return repr(noisy), repr([noisy, Fragile(1)]), repr(Explained([n])), str(IndexError(n, [n]))


def text_as_a_key(term: Term):
    table = {str(Var("x")): 1, repr([Leaf()]): 2}
    return table.get(str(term)), table.get(f"{[term]}"), sorted([str(term), "M"])


def floats(a: Signed):
    half = a / 2
    return half == a, half + 1, {1: "one"}.get(half), int(half), isinstance(half, int), f"{half:.2f}", -0.0 * a


def booleans_as_numbers(a: bool, b: bool):
    return a + b, a & b, a | 1, a ^ b, -a, max(a, 0), min(1, b), sum([a]), [5, 6][a], "ab" * b, abs(a), a * 1 is True


def strings_as_sequences(name: Name, n: Small):
    first, *rest = name * n
    return (
        first,
        rest,
        sorted("ba" + name),
        set(name),
        dict([name + "k"]),
        "".join(reversed(name + "z")),
        max(name, "x"),
    )

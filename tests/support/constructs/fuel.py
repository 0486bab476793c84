"""Recursion and loops that end just inside, or just outside, a fuel of FUEL."""

from typing import Literal

from constructs.common import Leaf, Pair, Small, Term

FUEL = 4
Steps = Literal[0, 1, 2, 3, 4, 5, 6]


class Link:
    def __init__(self, n):
        self.rest = Link(n - 1) if n else None

    def __eq__(self, other):
        return self.rest == other.rest

    def __str__(self):
        return f"-{self.rest}"

    @property
    def length(self):
        return 1 + (self.rest.length if self.rest else 0)


def up():
    n = 0
    while True:
        yield n
        n += 1


def nested(n):
    yield from nested(n - 1) if n else [down(1)]


def a_loop_keeps_its_count_across_yields(n: Steps):
    return [b for _, b in zip(range(n), up(), strict=False)]


def generators_are_not_active_calls(n: Steps, m: Steps):
    return list(nested(n)), down(m)


def down(n):
    return down(n - 1) + 1 if n else 0


def down_then(n, k):
    return down_then(n - 1, k) if n else k and down_then(k - 1, 0)


def even(n):
    return n == 0 or odd(n - 1)


def odd(n):
    return n != 0 and even(n - 1)


def height(term):
    return 1 + max(height(term.left), height(term.right)) if isinstance(term, Pair) else 0


def plain_recursion(n: Steps):
    return down(n)


def a_remembered_call_is_charged_again(n: Steps, k: Small):
    return down_then(k, 0), down_then(2, 0), down_then(n, k)


def a_starved_call_is_not_remembered(n: Steps, flag: bool):
    return (down_then(3, 2) if flag else 0), down_then(1, 0), down_then(n, 0)


def each_function_has_its_own_fuel(n: Steps):
    return even(n + 4)


def closures_of_one_definition_share_theirs(n: Steps):
    def wrapped(inner):
        def call():
            return inner() + 1

        return call

    function = int
    for _ in range(n):
        function = wrapped(function)
    return function()


def lambdas_and_for_loops_are_free(n: Steps):
    return (lambda f: f(f, n))(lambda f, k: k and f(f, k - 1) + 1), [each for each in range(n)], down(n - 2 * (n > 1))


def each_while_loop_starts_afresh(n: Steps):
    total = 0
    for _ in range(2):
        k = n
        while k:
            k, total = k - 1, total + 1
    return total


def fuel_cannot_be_caught(n: Steps):
    try:
        return down(n)
    except BaseException:
        return "caught"
    finally:
        return "finally"


def recursion_on_the_program(term: Term, n: Small):
    for _ in range(n + 1):
        term = Pair(Leaf(), term)
    return height(term)


def recursion_through_special_methods(n: Steps, how: Small):
    chain = Link(0)
    for _ in range(n):
        chain, chain.rest = Link(0), chain
    return chain.length if how == 0 else chain == chain if how == 1 else bool(Link(n))


def recursion_in_a_message(n: Steps):
    chain = None
    for _ in range(n):
        chain, chain.rest = Link(0), chain
    ValueError(f"{chain}")

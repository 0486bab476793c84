"""Small systems, each with one awkward trait."""

from __future__ import annotations

import random
from collections import deque
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Annotated, Literal, NamedTuple

from tcverify import Grammar, System, assume, sometimes_each


class Pour(Enum):
    FILL_SMALL, FILL_BIG, EMPTY_SMALL, EMPTY_BIG, TO_BIG, TO_SMALL = range(6)


@dataclass
class Jugs:
    small: Annotated[int, range(4)] = 0
    big: Annotated[int, range(6)] = 0


def pour(jugs, how):
    if how in (Pour.FILL_SMALL, Pour.EMPTY_SMALL):
        jugs.small = 3 if how is Pour.FILL_SMALL else 0
    elif how in (Pour.FILL_BIG, Pour.EMPTY_BIG):
        jugs.big = 5 if how is Pour.FILL_BIG else 0
    else:
        amount = min(jugs.small, 5 - jugs.big) if how is Pour.TO_BIG else -min(jugs.big, 3 - jugs.small)
        jugs.small -= amount
        jugs.big += amount
    return jugs


jugs = System(Jugs(), Pour, pour, goal=lambda jugs: jugs.big == 4)
spills = replace(jugs, goal=None, error=lambda jugs: jugs.small + jugs.big > 8)


@dataclass(frozen=True)
class Push:
    item: Literal["a", "b"]


@dataclass(frozen=True)
class Pop: ...


def stack_step(state, action):
    match action:
        case Push(item):
            assume(len(state["stack"]) < 2)
            state["stack"].append(item)
        case Pop():
            assume(state["stack"])
            state["out"] = state["out"][-2:] + state["stack"].pop()
    return state


stack = System({"stack": [], "out": ""}, Push | Pop, stack_step, error=lambda s: s["out"] == "aba" and s["stack"])


def divide(state, x):
    return state + 12 // (3 - state + x)


crashing = System(0, range(2), lambda state, x: divide(state % 3, x) % 5 + divide(state, x) * 0, error=lambda s: s > 9)


def collatz(state, x):
    n, steps = state + x + 1, 0
    while n > 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps % 7


looping = System(0, range(4), collatz, error=lambda state: state == 5)


@dataclass(frozen=True)
class Forgetful:
    seen: bool
    hidden: int = field(compare=False)


sloppy_equality = System(
    Forgetful(False, 0), bool, lambda s, x: Forgetful(s.hidden == 3, s.hidden + x), error=lambda s: s.seen
)
true_is_not_one = System((1,), bool, lambda s, x: (2,) if s[0] is True else (x or 1,), error=lambda s: s == (2,))


class Phase:
    def __init__(self, name):
        self.name = name


IDLE, BUSY = Phase("idle"), Phase("busy")
named_objects = System(
    [IDLE, 0], bool, lambda s, x: [BUSY if x else IDLE, s[1] + (s[0] is BUSY)], error=lambda s: s[1] == 2
)


def share(state, x):
    if x == "share":
        state[1] = state[0]
    else:
        state[0][0] = 1 - state[0][0]
    return state


aliasing = System([[0], [0]], ["share", "flip"], share, error=lambda s: s[1][0] == 1)


class Leaf: ...


class Node:
    def __init__(self, child):
        self.child = child


def height(tree):
    return 1 + height(tree.child) if isinstance(tree, Node) else 1


trees = System(0, Grammar("t", t=[(Leaf,), (Node, "t")]), lambda s, t: s + height(t), error=lambda s: s == 7)
at_once = System(0, bool, lambda state, x: state, error=lambda state: state == 0)

#: By name: the length of a shortest trace.
SHORTEST = {
    "jugs": 6,
    "stack": 7,
    "crashing": 2,
    "looping": 2,
    "sloppy_equality": 4,
    "true_is_not_one": 2,
    "named_objects": 3,
    "aliasing": 2,
    "trees": 3,
    "at_once": 0,
}


def enqueue(queue, x):
    queue.append(x)
    return queue


native_only = System(deque(maxlen=3), bool, enqueue, error=lambda queue: list(queue) == [True, False, True])
needle = System(0, range(2**40), lambda state, x: state + (x == 123_456_789 + state), error=lambda state: state == 2)


def turn(state, x):
    position = state[0] + 1 if x == state[0] * 7 % 5 else 0
    sometimes_each("position", position)
    return position, (state[1] * 5 + x) % 1_000_003


lock = System((0, 0), range(5), turn, goal=lambda state: state[0] == 30)


def spin(state, x):
    while x:
        try:
            print("spinning")
        except BaseException:
            continue
    return state


spinning = System(0, bool, spin, error=lambda state: state == 1)
blocked = System(0, bool, lambda state, x: assume(False), error=lambda state: state == 1)
dicey = System(0, bool, lambda state, x: random.randrange(1000), error=lambda state: state < 0)

CALLS = [0]


def remember(state, x):
    CALLS[0] += 1
    return CALLS[0] // 50


remembering = System(0, bool, remember, error=lambda state: state == 7)


# For proofs. None of these may be proved, though each invariant is inductive on the states that are first assumed.


class Digit(NamedTuple):
    n: Annotated[int, range(10)]


class Light(NamedTuple):
    colour: Literal["red", "green"]


@dataclass(frozen=True)
class Mode:
    busy: bool


FIRST = Mode(False)


@dataclass
class Plain:
    broken: bool = False


def sneak(state, x):
    state.broken = hasattr(state, "armed")
    state.armed = True
    return state


def count_outside(state, x):
    CALLS[0] += 1
    return CALLS[0] > 50


BLANK = [0]


def reuse(state, x):
    state[0] = 1 - state[0]
    return BLANK if x else state


scribbling = System([0], bool, reuse, error=lambda state: BLANK[0] == 1)


def light(state, x):
    return Light({"red": "green", "green": "amber", "amber": "off"}[state.colour])


UNPROVABLE = {
    "leaves its range": System(Digit(0), bool, lambda s, x: Digit(s.n + x), error=lambda s: s.n > 11),
    "starts outside its range": System(
        Digit(20), bool, lambda s, x: Digit(s.n * 2 if s.n > 9 else 0), error=lambda s: s.n == 80
    ),
    "leaves its literals": System(Light("red"), bool, light, error=lambda s: s.colour == "off"),
    "changes its class": System(0, bool, lambda s, x: "bad" if s is None else None, error=lambda s: s == "bad"),
    "grows": System((), bool, lambda s, x: (*s, x), error=lambda s: len(s) == 3),
    "gains an attribute": System(Plain(), bool, sneak, error=lambda s: s.broken),
    "compares by identity": System(
        Mode(False), bool, lambda s, x: Mode(True) if s is FIRST else FIRST, error=lambda s: s.busy
    ),
    "shares a list": replace(aliasing, invariant=lambda s: s[1][0] == 0 and (s[0][0] == 0 or s[0][0] == 1)),
    "shares a new list": System(
        [[0], [0]], bool, lambda s, x: [[0]] * 2 if x else share(s, "flip"), error=lambda s: s[1][0] == 1
    ),
    "counts in a global": System(False, bool, count_outside, error=lambda s: s),
    "needs a large bare int": System(0, int, lambda s, x: int(x > 5), error=lambda s: s == 1),
    "needs a long list": System(0, list[bool], lambda s, x: int(len(x) > 5), error=lambda s: s == 1),
    "needs another str": System(False, str, lambda s, x: x == "secret", error=lambda s: s),
    "needs a large tree": replace(trees, step=lambda s, t: 7 if height(t) > 9 else 0),
    "crashes": System(0, range(3), lambda s, x: [0, 0][x], error=lambda s: s == 1),
    "spins": spinning,
    "has no step": blocked,
    "allows the error": System(0, bool, lambda s, x: s + x, error=lambda s: s == 3, invariant=lambda s: s >= 0),
    "is false at first": System(
        3, bool, lambda s, x: s - 1 if s > 0 else s, error=lambda s: s == 1, invariant=lambda s: s <= 0
    ),
    "assumes in its invariant": System(
        0, bool, lambda s, x: s + x, error=lambda s: s == 3, invariant=lambda s: assume(s < 3) or True
    ),
}


class Register(NamedTuple):
    bits: Annotated[int, range(16)]
    owner: Pour | None


def traffic(state, go):
    return {"red": "green" if go else "red", "green": "amber", "amber": "red"}[state]


def transfer(accounts, amount):
    assume(0 <= amount <= accounts["a"])
    accounts["a"] -= amount
    accounts["b"] += amount
    return accounts


PROVABLE = {
    "mutable": spills,
    "unannotated strings": System("red", bool, traffic, error=lambda state: state == "blue"),
    "a dict, and any int": System(
        {"a": 100, "b": 0},
        int,
        transfer,
        error=lambda s: s["b"] > 100,
        invariant=lambda s: s["a"] >= 0 and s["a"] + s["b"] == 100,
    ),
    "bit operations": System(
        Register(0, None),
        tuple[Annotated[int, range(0, 16, 2)], Pour],
        lambda s, x: Register(s.bits ^ x[0], x[1]),
        error=lambda s: s.bits & 1,
    ),
    "a long range with a stride": System(0, range(0, 2**50, 4), lambda s, x: s + x, error=lambda s: s % 2 == 1),
}


def random_system(seed):
    """A machine of twelve states, given by a table in which None is an input that is not possible."""
    rng = random.Random(seed)
    table = [[rng.choice([None, None, *range(min(state + 3, 12))]) for _ in range(3)] for state in range(12)]
    table[0][0], bad = rng.randrange(3), rng.randrange(3, 9)

    def step(state, x):
        following = table[state.n][x]
        assume(following is not None)
        return Numbered(following)

    return System(Numbered(0), range(3), step, error=lambda state: state.n == bad), table, bad


class Numbered(NamedTuple):
    n: Annotated[int, range(12)]

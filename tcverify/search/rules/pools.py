"""Choosing a few types to generate programs over. Few types make it likely that the parts of a program meet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from tcverify.search.rules.facts import Step
from tcverify.search.rules.terms import Pattern, depth_of
from tcverify.search.rules.universe import Universe

_LARGEST = 12


def random_pool(universe: Universe, depth: int, random: Random) -> list[Pattern]:
    """The base types, and a few built from them with one or two constructors."""
    pool: list[Pattern] = [(shape,) for shape in universe.types.shapes if not shape.arity]
    pool = random.sample(pool, min(len(pool), 5))
    heads = list(dict.fromkeys(shape.head for shape in universe.types.shapes if shape.arity))
    heads = random.sample(heads, min(len(heads), random.choice((1, 2, 2))))
    for _ in range(random.randint(3, 5)) if heads and pool and depth > 1 else ():
        head = random.choice(heads)
        shape = random.choice([each for each in universe.types.shapes if each.arity and each.head == head])
        parts = [each for each in pool if depth_of(each) < depth]
        pool.append((shape, *random.choices(parts, k=shape.arity)))
    return list(dict.fromkeys(pool))


def alarm_pool(universe: Universe, history: Sequence[Step], random: Random) -> list[Pattern]:
    """The types that an alarm's history mentions. What it left open is filled in at random."""
    bases: list[Pattern] = [(shape,) for shape in universe.types.shapes if not shape.arity]
    if not bases:
        return []
    usual = random.choice(bases)
    pool: dict[Pattern, None] = {}

    def filled(pattern: Pattern, chosen: dict[int, Pattern]) -> Pattern:
        if type(pattern) is not int:
            return (pattern[0], *[filled(child, chosen) for child in pattern[1:]])
        if pattern not in chosen:
            chosen[pattern] = usual if random.random() < 0.7 else random.choice([*bases, *pool])
        return chosen[pattern]

    for step in reversed(history):
        chosen: dict[int, Pattern] = {}
        for pattern in step.types:
            if len(pool) < _LARGEST:
                pool.update(dict.fromkeys(each for each in _subterms(filled(pattern, chosen)) if each[0].weight))
    pool.update(dict.fromkeys(bases if len(pool) < 5 else [random.choice(bases)]))
    if random.random() < 0.5:  # a way to use, or to make, a type that the history only passes around
        shapes = [shape for shape in universe.types.shapes if shape.arity]
        for shape in random.sample(shapes, min(len(shapes), 1)):
            pool[(shape, *random.choices(list(pool), k=shape.arity))] = None
    return list(pool)


def _subterms(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    for child in pattern[1:]:
        yield from _subterms(child)

"""The ways through the user's code that runs take, and how rare each is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.workbench import Bench

_MOST_PATHS = 10_000


class Routes:
    """A route is the branches of one call; or how two types differ that a function of the checker was given."""

    def __init__(self, bench: Bench, roles: Roles) -> None:
        self._bench, self._roles = bench, roles
        self.visits: Counter[Hashable] = Counter()
        self._split = lru_cache(_MOST_PATHS)(_split)

    def taken(self) -> dict[Hashable, None]:
        """By the program that was run last."""
        bench, shapes, classes = self._bench, self._roles.shapes, self._roles.type_classes
        routes = dict.fromkeys(chain.from_iterable(map(self._split, bench.paths())))
        shapes.forget()
        for gauge, _, arguments, _, result in bench.checker_log():
            if result is not False:
                for one, other in pairwise(arguments):
                    if type(one) in classes and type(other) in classes and one is not other and self._is_a_type(one):
                        routes[gauge, _way(shapes.difference(one, other, 3)), result is True] = None
        bench.work += len(bench.runner.log)
        return routes

    def rarest(self, routes: Iterable[Hashable]) -> Hashable:
        return min(routes, key=self.visits.__getitem__, default=None)

    def _is_a_type(self, value: object) -> bool:
        number = self._bench.nodes.get(id(value))
        return number is None or self._bench.trees[number].rule in self._roles.annotation_rules


def _way(difference: Any) -> Hashable:
    """The constructors and fields that lead to a difference, without what is there."""
    if type(difference) is tuple and len(difference) == 3:
        outline, index, below = difference
        return outline, index, _way(below)
    return difference is None


def _split(path: tuple[Hashable, int]) -> list[Hashable]:
    """Each branch by itself, as a loop takes them in endless combinations; and the one that was the last."""
    gauge, branches = path
    last = branches.bit_length()
    return [*[(gauge, bit) for bit in range(last) if branches >> bit & 1], (gauge, "last", last)]

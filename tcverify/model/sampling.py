"""Random programs inside given bounds."""

from __future__ import annotations

from bisect import bisect_right
from random import Random

from tcverify.model.space import UNBOUNDED, Space, depth_below
from tcverify.model.syntax import Rule, Sort, Tree


class Sampler:
    def __init__(self, space: Space, random: Random) -> None:
        self._space = space
        self._random = random.random
        self._menus: dict[tuple[Sort, int], tuple[list[int], list[Rule]]] = {}

    def tree(self, sort: Sort, depth: int, spare: int) -> Tree:
        """A tree within `depth` that has at most `spare` more nodes than the least, which must exist."""
        return self._grow(sort, depth, spare, 0)[0]

    def _grow(self, sort: Sort, depth: int, spare: int, nesting: int) -> tuple[Tree, int]:
        """A tree, and what it leaves of `spare`."""
        if nesting > 40:  # lists of lists cost nothing, so nothing else would end them
            return self._space.least_tree(sort, depth), spare
        costs, rules = self._menus.get((sort, depth)) or self._menu(sort, depth)
        index = int(self._random() * bisect_right(costs, spare))
        rule = rules[index]
        spare -= costs[index]
        below, waiting = depth_below(rule, depth), len(rule.fields)
        children = []
        for field in rule.fields:
            share = spare if waiting == 1 else min(spare, int(self._random() * (2 * spare / waiting + 1)))
            child, left = self._grow(field, below, share, nesting + 1)
            children.append(child)
            spare -= share - left
            waiting -= 1
        return Tree(rule, tuple(children)), spare

    def _menu(self, sort: Sort, depth: int) -> tuple[list[int], list[Rule]]:
        priced = self._with_cells(priced_rules(self._space, sort, depth))
        menu = self._menus[sort, depth] = [cost for cost, _ in priced], [rule for _, rule in priced]
        return menu

    def _with_cells(self, priced: list[tuple[int, Rule]]) -> list[tuple[int, Rule]]:
        """An item of a list costs one even if it is a literal. Otherwise such lists would seldom be short."""
        costs = [
            (cost + sum(rule.kind == "sequence" and not self._space.least_size(item) for item in rule.fields), rule)
            for cost, rule in priced
        ]
        least = min(cost for (cost, _), (nodes, _) in zip(costs, priced, strict=True) if not nodes)
        exact = [(max(cost - least, nodes), rule) for (cost, rule), (nodes, _) in zip(costs, priced, strict=True)]
        return sorted(exact, key=lambda pair: pair[0])


def priced_rules(space: Space, sort: Sort, depth: int) -> list[tuple[int, Rule]]:
    """The rules that fit a position, cheapest first, each with how much it adds to the least size there."""
    least = space.least_size(sort, depth)
    sizes = [(space.rule_size(rule, depth), rule) for rule in sort.rules]
    return sorted(((size - least, rule) for size, rule in sizes if size < UNBOUNDED), key=lambda pair: pair[0])

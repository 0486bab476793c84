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
        priced = priced_with_cells(self._space, sort, depth)
        menu = self._menus[sort, depth] = [cost for cost, _ in priced], [rule for _, rule in priced]
        return menu


def cells_of(space: Space, rule: Rule) -> int:
    """How many items of a list can be literals. Each is to cost one, or else such lists would seldom be short."""
    return sum(not space.least_size(item) for item in rule.fields) if rule.kind == "sequence" else 0


def priced_with_cells(space: Space, sort: Sort, depth: int) -> list[tuple[int, Rule]]:
    """As `priced_rules`, with the cells of lists counted."""
    priced = priced_rules(space, sort, depth)
    least = min(cells_of(space, rule) for nodes, rule in priced if not nodes)
    exact = [(nodes + max(cells_of(space, rule) - least, 0), rule) for nodes, rule in priced]
    return sorted(exact, key=lambda pair: pair[0])


def priced_rules(space: Space, sort: Sort, depth: int) -> list[tuple[int, Rule]]:
    """The rules that fit a position, cheapest first, each with how much it adds to the least size there."""
    least = space.least_size(sort, depth)
    sizes = [(space.rule_size(rule, depth), rule) for rule in sort.rules]
    return sorted(((size - least, rule) for size, rule in sizes if size < UNBOUNDED), key=lambda pair: pair[0])

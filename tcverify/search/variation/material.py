"""New subtrees for a program that is being grown. They draw on its own parts, so that its names and types recur."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import TypeVar

from tcverify.model.sampling import cells_of
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.variation.sites import ListRule, Parent, Path, Site, replaced

T = TypeVar("T")

#: How many pieces and contexts are kept for each sort, and the most nodes that one has.
_POOL, _LARGEST = 200, 6
#: What each node beyond an allowance, and each item of a list, leaves of a rule's weight.
_OVERDRAWN, _LONGER = 0.03, 0.6


class Material:
    """An allowance is roughly how many levels a tree may have above its leaves."""

    def __init__(self, space: Space, list_rule: ListRule, random: Random) -> None:
        self._list_rule, self._random = list_rule, random.random
        sorts = space.syntax.sorts
        self._rules = {sort: [rule for rule in sort.rules if space.rule_size(rule) < UNBOUNDED] for sort in sorts}
        self._costs = {rule: space.rule_size(rule) + cells_of(space, rule) for rule in space.syntax.rules}
        #: By the sort of a node and that of one of its fields: the constructors, with the field's number.
        self._holders: dict[tuple[Sort, Sort], list[tuple[Rule, int]]] = {}
        for sort in sorts:
            for rule in self._rules[sort]:
                for index, field in enumerate(rule.fields if rule.kind == "node" else ()):
                    self._holders.setdefault((sort, field), []).append((rule, index))
        self._pieces: dict[Sort, list[Tree]] = {}
        self._contexts: dict[Sort, list[tuple[Tree, Path]]] = {}
        #: How often each constructor has been seen to run.
        self.uses: Counter[Rule] = Counter()
        self._weights: dict[Rule, float] = {}
        self._menus: dict[tuple[Sort, int], list[float]] = {}
        #: The parts of the program that is being grown.
        self.own: Mapping[Sort, Sequence[Site]] = {}
        self.shuffle()

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self._random() * len(items))]

    def shuffle(self) -> None:
        """Take a new bias. It all but leaves out some constructors, and favours those that have seldom run."""
        random, absent = self._random, self.pick([0.0, 0.2, 0.4])
        self._menus.clear()
        for rule in self._costs:
            if rule.kind == "node":
                bias = (0.02 if random() < absent else 1) * (0.5 + 2 * random() ** 2)
                self._weights[rule] = bias / (self.uses[rule] + 30) ** 0.5
            else:
                self._weights[rule] = 0.15 + random() ** 2 if rule.kind == "atom" else _LONGER ** len(rule.fields)

    def bias(self, rule: Rule) -> float:
        return self._weights[rule]

    def rule(self, sort: Sort, allowance: int) -> Rule:
        rules = self._rules[sort]
        if (sort, allowance) not in self._menus:
            least = min(self._costs[rule] for rule in rules)
            overdrafts = [max(self._costs[rule] - least - max(allowance, 0), 0) for rule in rules]
            chance = _OVERDRAWN if allowance >= 0 else 0
            weights = [self._weights[rule] * chance**over for rule, over in zip(rules, overdrafts, strict=True)]
            self._menus[sort, allowance] = list(accumulate(weights))
        menu = self._menus[sort, allowance]
        return rules[bisect(menu, self._random() * menu[-1])]

    def tree(self, sort: Sort, allowance: int, given: Mapping[Sort, Tree] | None = None) -> Tree:
        """A small part of the program, a piece of another, or a new tree. A sort that is `given` gets that tree."""
        if given and sort in given:
            return given[sort]
        chance, own = self._random(), self.own.get(sort)
        if own and chance < 0.45:
            one, other = self.pick(own), self.pick(own)
            if min(one.size, other.size) <= 3 + 3 * allowance:
                return one.tree if one.size <= other.size else other.tree
        elif chance > 0.85 and allowance > 0 and sort in self._pieces:
            return self.pick(self._pieces[sort])
        return self.node(self.rule(sort, allowance), allowance, given)

    def fresh(self, sort: Sort, allowance: int) -> Tree:
        """Mostly a new tree, whose root is any rule however large its least tree."""
        return self.tree(sort, allowance) if self._random() < 0.25 else self.node(self.rule(sort, 3), allowance)

    def node(self, rule: Rule, allowance: int, given: Mapping[Sort, Tree] | None = None) -> Tree:
        below = allowance - (rule.kind == "node" or self._random() < 0.5)
        return Tree(rule, tuple([self.tree(field, below, given) for field in rule.fields]))

    def listed(self, sort: Sort, items: Sequence[Tree]) -> Tree | None:
        """None if the bounds allow no list of that length."""
        rule = self._list_rule(sort, len(items))
        return None if rule is None else Tree(rule, tuple(items))

    def around(self, sort: Sort, inner_sort: Sort, inner: Tree) -> Tree | None:
        """A tree that holds `inner` near its root, if one of this sort can."""
        random = self._random
        if sort is inner_sort and sort in self._contexts and random() < 0.35:
            return replaced(*self.pick(self._contexts[sort]), inner)
        way = self.holders(sort, inner_sort)
        for _, rule, index in way:
            children = [self.tree(field, int(2.5 * random())) for field in rule.fields]
            inner = Tree(rule, (*children[:index], inner, *children[index + 1 :]))
        return inner if way else None

    def holders(self, sort: Sort, inner_sort: Sort) -> list[tuple[Sort, Rule, int]]:
        """A way up from one sort to the other, in one or two steps. Each has a sort, a constructor and its field."""
        if holders := self._holders.get((sort, inner_sort)):
            rivals = self.pick(holders), self.pick(holders)
            return [(sort, *max(rivals, key=lambda each: self._weights[each[0]] * self._random()))]
        between = [each for each, field in self._holders if field is inner_sort and (sort, each) in self._holders]
        return self.holders(middle := self.pick(between), inner_sort) + self.holders(sort, middle) if between else []

    def learn(self, program: Parent, number: int) -> None:
        """Keep this site for other programs: as a piece, and with a hole in it."""
        site = program.sites[number]
        if 1 < site.size <= _LARGEST:
            self._keep(self._pieces.setdefault(site.sort, []), site.tree)
        below = program.sites[number + 1 : number + site.extent]
        if holes := [each for each in below if each.sort is site.sort and site.size - each.size < _LARGEST]:
            self._keep(self._contexts.setdefault(site.sort, []), (site.tree, self.pick(holes).path[len(site.path) :]))

    def _keep(self, pool: list[T], item: T) -> None:
        if len(pool) < _POOL:
            pool.append(item)
        else:
            pool[int(self._random() * _POOL)] = item

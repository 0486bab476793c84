"""Making a witness smaller while it stays a witness."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from random import Random

from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Sort, Tree, size_of
from tcverify.search.variation.sites import Parent, Site, renamed, replaced, shortenings, sites_of
from tcverify.search.variation.splicing import Mutator

#: The most candidates that one pass tries.
_PASS = 2_000
#: How far above the best size the random walk may stray.
_DETOUR = 4
_SMALL_CUT = 3


class Shrinker:
    """`holds` says whether a program is inside the bounds and meets the goal."""

    def __init__(self, space: Space, mutator: Mutator, random: Random, holds: Callable[[Tree], bool]) -> None:
        self._space, self._mutator, self._random, self._test = space, mutator, random, holds
        self._start = space.syntax.start
        self._verdicts: dict[int, bool] = {}
        self._small: dict[Sort, list[tuple[int, Tree]]] = {}

    def shrink(self, tree: Tree, patience: int) -> Iterator[Tree]:
        """Ever smaller witnesses. Ends when `patience` random steps for each node have brought no gain."""
        while True:
            smaller = self._descend(tree) or self._wander(tree, patience * size_of(tree))
            if smaller is None:
                return
            tree = smaller
            yield tree

    def _holds(self, tree: Tree) -> bool:
        key = hash(tree)
        if key not in self._verdicts:
            self._verdicts[key] = self._test(tree)
        return self._verdicts[key]

    def _descend(self, tree: Tree) -> Tree | None:
        sites = sites_of(tree, self._start)
        passes = self._cuts, self._substitutions, self._regrafts, self._cuts_with_a_change, self._pairs_of_cuts
        for candidates in passes:
            for candidate in islice(candidates(tree, sites), _PASS):
                if self._holds(candidate):
                    return candidate
        return None

    def _wander(self, tree: Tree, steps: int) -> Tree | None:
        """Walk among witnesses of about this size, in the hope that one of them can be cut."""
        size = size_of(tree)
        pool = [Parent(tree, self._start)]
        for _ in range(steps):
            one, other = self._mutator.pick(pool), self._mutator.pick(pool)
            parent = one if one.sites[0].size <= other.sites[0].size else other
            candidate = self._mutator.mutate(parent)
            if self._random.random() < 0.3:
                candidate = self._mutator.mutate(Parent(candidate, self._start))
            if hash(candidate) in self._verdicts or size_of(candidate) > size + _DETOUR or not self._holds(candidate):
                continue
            found = Parent(candidate, self._start)
            if found.sites[0].size >= size and len(pool) % 4 == 0:
                cut = next(filter(self._holds, self._cuts(candidate, found.sites)), None)
                found = found if cut is None else Parent(cut, self._start)
            if found.sites[0].size < size:
                return found.tree
            pool.append(found)
        return None

    # Each pass yields programs that are strictly smaller.

    def _cuts(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Hoist a subtree, drop an item of a list, or put in a small tree."""
        for number, site in enumerate(sites):
            options = [inner.tree for inner in _smaller_below(sites, number)]
            options += [shorter for shorter in shortenings(site) if size_of(shorter) < site.size]
            options += [small for size, small in self._small_trees(site.sort) if size < site.size]
            yield from (replaced(tree, site.path, option) for option in options)

    def _substitutions(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Replace a subtree by a smaller one from elsewhere: once, and everywhere that it occurs."""
        for site in sites:
            twins = [other for other in sites if other.sort is site.sort and other.tree == site.tree]
            options = [other.tree for other in sites if other.sort is site.sort and other.size < site.size]
            yield from (replaced(tree, site.path, option) for option in options)
            if len(twins) > 1 and twins[0] is site:
                for option in options + [small for size, small in self._small_trees(site.sort) if size < site.size]:
                    candidate = tree
                    for twin in twins:
                        candidate = replaced(candidate, twin.path, option)
                    yield candidate

    def _regrafts(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Hoist a subtree, and put some of what was cut away somewhere else, as inlining a definition does."""
        for number, site in enumerate(sites):
            below = sites[number + 1 : number + site.extent]
            for inner in _smaller_below(sites, number):
                cut = replaced(tree, site.path, inner.tree)
                grafts = [each for each in below if each.path[: len(inner.path)] != inner.path and each.size]
                for target in sites_of(cut, self._start):
                    for graft in grafts:
                        if graft.sort is target.sort and graft.size - target.size < site.size - inner.size:
                            yield replaced(cut, target.path, graft.tree)

    def _pairs_of_cuts(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """A cut that works only with a small change elsewhere, as to a term and to its annotation."""
        for cut in sorted(dict.fromkeys(islice(self._cuts(tree, sites), _PASS)), key=size_of, reverse=True):
            again = sites_of(cut, self._start)
            for site in again:
                if 0 < site.size <= _SMALL_CUT:
                    options = [child for child in site.tree.children if child.rule in site.sort.rules]
                    options += [small for size, small in self._small_trees(site.sort)[:6] if size <= site.size]
                    yield from (replaced(cut, site.path, option) for option in options)

    def _cuts_with_a_change(self, tree: Tree, sites: list[Site]) -> Iterator[Tree]:
        """Hoist a subtree, and change a leaf: in one place, or throughout."""
        for number, site in enumerate(sites):
            for inner in _smaller_below(sites, number):
                cut = replaced(tree, site.path, inner.tree)
                for leaf in sites_of(cut, self._start):
                    old = leaf.tree.rule
                    for rule in leaf.sort.rules if leaf.extent == 1 else ():
                        if not rule.fields and rule is not old and rule.weight <= old.weight:
                            yield replaced(cut, leaf.path, Tree(rule))
                            yield renamed(cut, {old: rule}, self._start)

    def _small_trees(self, sort: Sort) -> list[tuple[int, Tree]]:
        if sort not in self._small:
            trees = [self._mutator.sampler.tree(sort, UNBOUNDED, count % 3) for count in range(60)]
            trees = [self._space.least_tree(sort), *trees]
            self._small[sort] = sorted(((size_of(t), t) for t in dict.fromkeys(trees)), key=lambda pair: pair[0])[:20]
        return self._small[sort]


def _smaller_below(sites: list[Site], number: int) -> list[Site]:
    site = sites[number]
    below = sites[number + 1 : number + site.extent]
    return [inner for inner in below if inner.tree.rule in site.sort.rules and inner.size < site.size]

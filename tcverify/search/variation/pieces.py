"""What guided search has learnt from admitted programs about putting others together."""

from __future__ import annotations

from collections.abc import Hashable
from random import Random
from typing import TypeVar

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.variation.sites import Parent, Path, Site

T = TypeVar("T")

_POOL = 24
_POOLS = 20_000
_LARGEST_PIECE = 12


class Library:
    """Pieces of programs by their types, and the places that take them. Every pool is a bounded sample."""

    def __init__(self, random: Random) -> None:
        self._random = random.random
        #: By sort; and by sort with the shape or the outline of the type.
        self.pieces: dict[Hashable, list[Tree]] = {}
        #: A smallest piece without variables for each shape of type, by sort.
        self.least: dict[Sort, list[Site]] = {}
        #: Trees with a hole, by their sort, the hole's, and the shapes of the hole's type and of their own.
        self.contexts: dict[Hashable, list[tuple[Tree, Path]]] = {}
        #: Fields of rules, by the rule's sort, the field's, and the outline of a type that the field has taken.
        self.takers: dict[Hashable, list[tuple[Rule, int]]] = {}
        #: The outlines that each field has taken. One that takes few, such as a call's function, inspects its value.
        self.taken: dict[tuple[Rule, int], set[Hashable]] = {}
        #: Rules for leaves whose type depends on where they stand.
        self.variables: set[Rule] = set()
        self._places: dict[Hashable, int] = {}
        self._leaf_types: dict[Tree, Hashable] = {}

    def least_of(self, sort: Sort, shape: Hashable) -> Tree | None:
        place = self._places.get((sort, shape))
        return None if place is None else self.least[sort][place].tree

    def learn(self, parent: Parent) -> None:
        sites = parent.sites
        for site in sites:
            if site.size == 1 and site.outline != self._leaf_types.setdefault(site.tree, site.outline):
                self.variables.add(site.tree.rule)
        for number, site in enumerate(sites):
            if site.tree.rule.kind == "atom":
                continue
            inside = sites[number : number + site.extent]
            closed = not site.path or not any(inner.tree.rule in self.variables for inner in inside)
            if site.size <= _LARGEST_PIECE and (closed or self._random() < 0.3):
                self._learn_piece(site, closed)
            for inner in inside[1:]:
                if inner.tree.rule.kind == "node":
                    self._learn_context(site, inner)

    def _learn_piece(self, site: Site, closed: bool) -> None:
        self._keep(self.pieces, site.sort, site.tree, 16 * _POOL)
        self._keep(self.pieces, (site.sort, site.shape), site.tree)
        self._keep(self.pieces, (site.sort, site.outline), site.tree)
        if closed:
            key, least = (site.sort, site.shape or site.tree.rule), self.least.setdefault(site.sort, [])
            if key in self._places:
                known = least[self._places[key]]
                if site.size <= known.size or known.tree.rule in self.variables:
                    least[self._places[key]] = site
            elif len(self._places) < _POOLS or not least:
                self._places[key] = len(least)
                least.append(site)

    def _learn_context(self, site: Site, inner: Site) -> None:
        path = inner.path[len(site.path) :]
        if len(path) <= 3 and site.size - inner.size <= 6:
            self._keep(self.contexts, (site.sort, inner.sort, inner.shape, site.shape), (site.tree, path))
        if len(path) == 1 and site.tree.rule.kind == "node":
            field = site.tree.rule, path[0]
            self._keep(self.takers, (site.sort, inner.sort, inner.outline), field)
            if len(self.taken.setdefault(field, set())) < _POOL:
                self.taken[field].add(inner.outline)

    def _keep(self, pools: dict[Hashable, list[T]], key: Hashable, item: T, capacity: int = _POOL) -> None:
        pool = pools.get(key)
        if pool is None:
            if len(pools) < _POOLS:
                pools[key] = [item]
        elif len(pool) >= capacity:
            pool[int(self._random() * len(pool))] = item
        elif item not in pool:
            pool.append(item)

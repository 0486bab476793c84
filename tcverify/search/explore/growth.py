"""Guided search by growth: add to an accepted program, and keep each addition that the checker accepts.

This needs no types, so it suits checkers that thread state through statements. Each walk draws on only a few
constructors and literals, which therefore meet in many combinations. It climbs towards small programs that do much,
and so sheds code that never runs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from random import Random
from typing import TypeAlias, TypeVar

from tcverify.model.outcomes import Ending
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree, size_of
from tcverify.search.explore.repair import Mender
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.sites import Path, replaced
from tcverify.search.variation.workbench import Bench

T = TypeVar("T")
_Site: TypeAlias = tuple[Path, Sort, Tree]

#: Random programs to start a walk from; the steps of a walk; the chance that one is a cut, and that it has two edits.
_FRESH, _STEPS, _CUT, _TWICE = 30, 200, 0.2, 0.15
#: The chance that a rejected program is mended, if it is fresh and on each kind of walk; and the patience for that.
_MENDED_IF_FRESH, _MENDED, _PATIENCE = 0.1, [0.0, 0.1, 0.3], 50
#: What the square of a program's size counts against it, on average, and how readily a walk goes downhill.
_PRICE, _TEMPERATURE = 0.005, 1.5
#: A behaviour loses worth each time that a walk has it, down to a floor. So many are remembered.
_FADING, _FLOOR, _MEMORY = 0.99, 0.1, 100_000


class Grower:
    """`noticed` is told of each accepted program right after its run. `host` gives one from elsewhere, if any."""

    def __init__(
        self,
        bench: Bench,
        space: Space,
        roles: Roles,
        random: Random,
        noticed: Callable[[Tree, Run], None],
        host: Callable[[], Tree | None],
    ) -> None:
        self._bench, self._space, self._noticed, self._host = bench, space, noticed, host
        self._random, self._start = random.random, space.syntax.start
        self._sampler, self._unbiased, self._roles = Sampler(space, random), Sampler(space, random), roles
        #: Declarations and annotations stay as they are on this walk.
        self._only_terms = False
        self._mender = Mender(bench, roles, random, self._patch)
        self._worth: dict[int, float] = {}
        self._usual_worth = 1.0
        self._sites: list[_Site] = []
        self._nodes: list[_Site] = []
        self._lists: list[_Site] = []
        self._by_sort: dict[Sort, list[Tree]] = {}

    def turn(self) -> None:
        random = self._random
        program = self._host() if random() < 0.5 else None
        self._only_terms = program is not None and bool(self._roles.annotations) and random() < 0.6
        self._sampler.favour(self._swarm(program))
        self._by_sort = {}
        for _ in range(0 if program else _FRESH):
            tree = self._sampler.tree(self._start, self._bench.depth, int(24 * random() ** 2))
            program = self._going_well(tree, _MENDED_IF_FRESH) or program
        if program is None:
            return
        self._survey(program)
        score, price = -math.inf, _PRICE * (0.5 + random())
        mending, last = self._pick(_MENDED), self._bench.runs + _STEPS
        for _ in range(_STEPS):
            if self._bench.runs > last + _STEPS:
                return
            tree = self._cut(program) if random() < _CUT else self._grown(program)
            if random() < _TWICE:
                tree = self._respelled(tree)
            if better := self._going_well(tree, mending):
                behaviours = self._bench.behaviours()
                richness = sum([self._worth.get(each, 1.0) for each in behaviours])
                new = richness / self._usual_worth - price * len(self._bench.trees) ** 2
                if new >= score + _TEMPERATURE * math.log(1 - random()):
                    program, score = better, new
                    self._survey(program)
                    self._tire_of(behaviours, richness)

    def _tire_of(self, behaviours: Collection[int], richness: float) -> None:
        if len(self._worth) >= _MEMORY:
            self._worth.clear()
        if behaviours:
            self._usual_worth += 0.02 * (richness / len(behaviours) - self._usual_worth)
        for each in behaviours:
            self._worth[each] = max(self._worth.get(each, 1.0) * _FADING, _FLOOR)

    def _respelled(self, tree: Tree) -> Tree:
        """With a change to some small part, for the edits that work only in pairs."""
        path, sort = Path(), self._start
        node = tree
        while node.children and (self._random() < 0.9 or not path):
            index = int(self._random() * len(node.children))
            path, sort, node = (*path, index), node.rule.fields[index], node.children[index]
        return replaced(tree, path, self._sampler.tree(sort, UNBOUNDED, int(2 * self._random())))

    def _swarm(self, program: Tree | None) -> dict[Rule, int]:
        """Weights for the rules: some have none, but not those of the program."""
        absent = self._pick([0.1, 0.25, 0.45])
        rules = [rule for rule in self._space.syntax.rules if rule.kind != "sequence"]
        chosen = {rule: 0 if self._random() < absent else self._pick([1, 1, 2, 4]) for rule in rules}
        if program is not None:
            self._survey(program)
            chosen |= {tree.rule: chosen.get(tree.rule) or 2 for _, _, tree in self._sites if tree.rule in chosen}
        return chosen

    def _going_well(self, tree: Tree, mending: float) -> Tree | None:
        """The program if it is new and runs to a value; or, with this chance, one like it that does."""
        outcome = self._bench.run_if_new(tree)
        if outcome is not None and not outcome.admitted and self._random() < mending:
            self._index(tree)
            tree, outcome = self._mender.mend(tree, 10 + int(_PATIENCE * self._random())) or (tree, None)
        if outcome is None or not outcome.admitted:
            return None
        self._noticed(tree, outcome)
        return tree if outcome.label == Ending.FINE else None

    def _index(self, program: Tree) -> list[_Site]:
        """Its sites. New trees will draw on its parts."""
        sites: list[_Site] = [((), self._start, program)]
        self._by_sort = {}
        for path, sort, tree in sites:
            self._by_sort.setdefault(sort, []).append(tree)
            if tree.children:
                sites += [((*path, n), field, tree.children[n]) for n, field in enumerate(tree.rule.fields)]
        self._bench.work += len(sites) // 2
        return sites

    def _patch(self, sort: Sort) -> Tree:
        """A least tree of some rule, mostly with the program's own names and annotations."""
        if sort in self._by_sort and self._random() < (0.3 if self._roles.is_code(sort) else 0.6):
            return min(self._pick(self._by_sort[sort]), self._pick(self._by_sort[sort]), key=size_of)
        rule, children = self._unbiased.tree(sort, UNBOUNDED, 3)
        parts = []
        for child, field in zip(children, rule.fields, strict=True):
            if self._roles.is_code(field):
                child = self._unbiased.tree(field, UNBOUNDED, int(1.2 * self._random()))
            elif field in self._by_sort and self._random() < 0.7:
                child = self._pick(self._by_sort[field])
            parts.append(child)
        return Tree(rule, tuple(parts))

    def _survey(self, program: Tree) -> None:
        sites = self._index(program)
        if self._only_terms:
            sites = [site for site in sites if self._roles.is_code(site[1])] or sites
        self._sites = sites
        self._nodes = [site for site in sites if site[2].rule.kind == "node"] or sites
        self._lists = [site for site in sites if site[1].items and site[2].rule.kind == "sequence"]

    def _pick(self, items: list[T]) -> T:
        return items[int(self._random() * len(items))]

    def _new(self, sort: Sort) -> Tree:
        """A part of the program once more, or a small random tree."""
        if sort in self._by_sort and self._random() < 0.3:
            return self._pick(self._by_sort[sort])
        return self._sampler.tree(sort, UNBOUNDED, int(6 * self._random() ** 2))

    def _grown(self, program: Tree) -> Tree:
        chance = self._random()
        if self._lists and chance < 0.55:
            path, sort, tree = self._pick(self._lists)
            return replaced(program, path, self._relisted(sort, tree))
        path, sort, tree = self._pick(self._sites if chance > 0.85 else self._nodes)
        if self._random() < 0.5:
            return replaced(program, path, self._new(sort))
        return replaced(program, path, self._wrapped(sort, sort, tree))

    def _relisted(self, sort: Sort, tree: Tree) -> Tree:
        """Add an item, move one, or put a run of them inside a new one."""
        assert sort.items is not None
        item, items, chance = sort.items[1], list(tree.children), self._random()
        at = int(self._random() * (len(items) + 1))
        if chance < 0.2 and at < len(items):
            end = at + 1 + int(self._random() * (len(items) - at))
            items[at:end] = [self._wrapped(item, sort, self._list(sort, items[at:end]) or tree)]
        elif chance < 0.3 and items:
            items.insert(at, items.pop(int(self._random() * len(items))))
        else:
            items[at:at] = [self._new(item) for _ in range(1 if chance < 0.8 else 2)]
        return self._list(sort, items) or self._new(sort)

    def _list(self, sort: Sort, items: list[Tree]) -> Tree | None:
        rule = self._bench.list_rule(sort, len(items))
        return None if rule is None else Tree(rule, tuple(items))

    def _wrapped(self, sort: Sort, inner_sort: Sort, inner: Tree) -> Tree:
        """A new tree that holds `inner` near its root, if a few tries give one that can."""
        for _ in range(4):
            outer = self._sampler.tree(sort, UNBOUNDED, 3 + int(3 * self._random()))
            paths: list[Path] = []
            for index, (child, field) in enumerate(outer.fields()):
                below = [(index, n) for n, each in enumerate(child.rule.fields) if each is inner_sort]
                paths += [(index,)] if field is inner_sort else below
            if paths:
                return replaced(outer, self._pick(paths), inner)
        return outer

    def _cut(self, program: Tree) -> Tree:
        if self._lists and self._random() < 0.6:
            path, sort, tree = self._pick(self._lists)
            at = int(self._random() * len(tree.children))
            return replaced(program, path, self._list(sort, [*tree.children[:at], *tree.children[at + 1 :]]) or tree)
        path, sort, tree = self._pick(self._nodes)
        children = [child for child, field in tree.fields() if field is sort]
        return replaced(program, path, self._pick(children) if children else self._sampler.tree(sort, UNBOUNDED, 0))

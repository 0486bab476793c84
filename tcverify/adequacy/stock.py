"""The programs that a hunt for planted bugs has kept, and new ones made from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from random import Random
from typing import NamedTuple

from tcverify.adequacy.reshaping import graft, lengthened, with_a_leaf_changed, with_a_new_name, wrapped_throughout
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree, subtrees
from tcverify.search.variation.sites import Parent
from tcverify.search.variation.splicing import Mutator


class Kept(NamedTuple):
    size: int
    tree: Tree
    #: The shape of its type, if it has one.
    shape: tuple[Hashable, ...] | None


class Shelf:
    """The smallest program for each of some facts. To take another's place, one must be smaller by `margin`."""

    def __init__(self, margin: int = 1) -> None:
        self._margin = margin
        self._by_fact: dict[Hashable, Kept] = {}
        self._programs: list[Kept] = []

    def __bool__(self) -> bool:
        return bool(self._by_fact)

    def offer(self, program: Kept, facts: Iterable[Hashable]) -> bool:
        """Says whether it was kept."""
        known = self._by_fact
        won = [fact for fact in facts if fact not in known or program.size <= known[fact].size - self._margin]
        if won:
            known.update(dict.fromkeys(won, program))
            self._programs = []
        return bool(won)

    def pick(self, random: Random, bias: float = 2) -> Kept:
        """The greater the bias, the likelier a small one."""
        if not self._programs:
            distinct = {id(each): each for each in self._by_fact.values()}
            self._programs = sorted(distinct.values(), key=lambda each: each.size)
        return self._programs[int(len(self._programs) * random.random() ** bias)]


class Stock:
    """A value shows that it has the wrong type only when it is used, so this learns which fields use which types."""

    def __init__(self, space: Space, random: Random) -> None:
        self._random, self._syntax, self._start = random, space.syntax, space.syntax.start
        self._mutator = Mutator(space, random)
        #: By the places in the checker that they reach, and, if well typed, by their types.
        self.reaching, self.typed = Shelf(), Shelf()
        self._parents: dict[int, Parent] = {}
        rules = [rule for rule in self._start.rules if space.rule_size(rule) < UNBOUNDED]
        self._fields = [(rule, n) for rule in rules for n, sort in enumerate(rule.fields) if sort is self._start]
        #: For each field: how often it was given a type of each outermost shape, and how often it took it.
        self._given: Counter[tuple[Rule, int, Hashable]] = Counter()
        self._taken: Counter[tuple[Rule, int, Hashable]] = Counter()
        self._strictness = dict.fromkeys(self._fields, 0.5)
        self._latest: tuple[Tree, Rule, int, Hashable] | None = None

    def keep(self, program: Kept, facts: Iterable[Hashable]) -> None:
        is_new = self.reaching.offer(program, facts)
        if program.shape is not None:
            is_new |= self.typed.offer(program, [program.shape, (program.tree.rule, program.shape[0])])
            if is_new:
                self._mutator.library.learn(self._parent(program.tree))

    def report(self, tree: Tree, accepted: bool) -> None:
        """Say how the latest variation fared."""
        if self._latest and self._latest[0] is tree:
            _, rule, index, outermost = self._latest
            self._given[rule, index, outermost] += 1
            self._taken[rule, index, outermost] += accepted
            self._strictness[rule, index] += 0.1 * ((0.1 if accepted else 1) - self._strictness[rule, index])

    def fresh(self) -> Tree:
        return self._mutator.sampler.tree(self._start, UNBOUNDED, self._random.randrange(6))

    def vary(self, program: Kept, use: float) -> Tree:
        """`use` is the chance of putting it to use, and not of changing it."""
        random, tree, varied = self._random, program.tree, None
        if program.shape and self._fields and random.random() < use:
            return self._used(tree, program.shape[0])
        chance = random.random()
        if chance < 0.1 and self.typed:
            varied = graft(tree, self.typed.pick(random).tree, self._start, random)
        elif chance < 0.2 and self.typed:
            varied = graft(self.typed.pick(random).tree, tree, self._start, random)
        elif chance < 0.3 and self.typed:
            varied = lengthened(tree, self.reaching.pick(random).tree, self._start, random)
        elif chance < 0.42:
            varied = wrapped_throughout(tree, self._start, random, lambda sort: self._filler(sort, tree))
        elif chance < 0.57:
            varied = with_a_leaf_changed(tree, self._start, random)
        elif chance < 0.58:
            varied = with_a_new_name(tree, self._syntax, random)
        return varied or self._mutator.mutate(self._parent(tree))

    def _parent(self, tree: Tree) -> Parent:
        if id(tree) not in self._parents:
            self._parents[id(tree)] = Parent(tree, self._start)
        return self._parents[id(tree)]

    def _used(self, tree: Tree, outermost: Hashable) -> Tree:
        """The program in a field that takes its type, and for preference in one that takes few others."""

        def promise(field: tuple[Rule, int]) -> float:
            key = *field, outermost
            return (self._taken[key] + 0.5) / (self._given[key] + 1) * self._strictness[field] ** 2

        rule, index = self._random.choices(self._fields, list(map(promise, self._fields)))[0]
        used = Tree(rule, tuple(tree if n == index else self._filler(s, tree) for n, s in enumerate(rule.fields)))
        self._latest = used, rule, index, outermost
        return used

    def _filler(self, sort: Sort, beside: Tree) -> Tree:
        chance = self._random.random()
        if sort is self._start and self.typed and chance < 0.65:
            return self.typed.pick(self._random, 4).tree
        own = [part for part in subtrees(beside) if part.rule in sort.rules]
        if own and self._random.random() < 0.6:
            return self._random.choice(own)
        return self._mutator.sampler.tree(sort, UNBOUNDED, int(3 * self._random.random() ** 2))

"""Guided search by coverage: keep the least program for each kind of run, and mutate those that had least attention."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from tcverify.model.space import Space
from tcverify.model.syntax import Tree
from tcverify.search.explore.buckets import Family, Observer
from tcverify.search.explore.corpus import Corpus, Exemplar
from tcverify.search.runner import Run
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.sites import Parent, cost_of, first_difference, trimmings
from tcverify.search.variation.splicing import Mutator
from tcverify.search.variation.typings import Typer
from tcverify.search.variation.workbench import Bench

#: Mutants of one program before another is chosen; the chance of a second mutation; the most that they add to its cost.
_ROUND = 24
_TWICE = 0.07
_GROWTH = 9
#: The chance that an admitted mutant gets a short round of its own, and how often in a row.
_DETOUR = 0.25
_DETOUR_ROUND = 6
_DETOURS = 2
#: The chance of reading a run for each other family, by whether its parent's family kept it.
_READ_IF_KEPT = 0.3
_READ_OTHERWISE = 0.03


class Breeder:
    """`kept` is told of each program that enters the corpus, right after its run."""

    def __init__(
        self,
        bench: Bench,
        shapes: Shapes,
        space: Space,
        random: Random,
        kept: Callable[[Tree], None],
    ) -> None:
        self._bench, self._random, self._kept = bench, random.random, kept
        self._start, self._least = space.syntax.start, space.least_size(space.syntax.start, bench.depth)
        self._observer = Observer(bench.runner, shapes)
        self._typer = Typer(space.syntax, shapes)
        self.mutator = Mutator(space, random, bench.list_rule)
        self.corpus = Corpus(random)
        #: The family of the bucket whose program is being mutated.
        self._family = Family.CALL
        self._rivals = 1

    def prefer_small(self) -> None:
        """From now on, mutate the smallest of a few choices."""
        self._rivals = 3

    def host(self) -> Tree | None:
        """An accepted program of a rare kind."""
        bucket = self.corpus.choose(Family.COMPARISON if self._random() < 0.4 else None) if self.corpus else None
        return None if bucket is None or bucket.family is Family.ATTEMPT else bucket.exemplar.tree

    def turn(self) -> None:
        bench, random = self._bench, self._random
        if not self.corpus or random() < (0.05 if bench.admitted > 100 else 0.5):
            self._family = Family.CALL
            for _ in range(_ROUND):
                spare = min(bench.size - self._least, int(16 * random() ** 2))
                self.attempt(self.mutator.sampler.tree(self._start, bench.depth, spare))
            return
        bucket = min([self.corpus.choose() for _ in range(self._rivals)], key=lambda each: each.exemplar.size)
        exemplar = bucket.exemplar
        exemplar.turns += 1
        # Running it again is cheaper than keeping the types of every program that might be chosen.
        outcome = bench.run(exemplar.tree)
        if outcome is None:
            return
        self._family = Family.CALL if bucket.family is Family.ATTEMPT else bucket.family
        if outcome.admitted:
            self._observer.watch(outcome, bench.nodes)
        parent = self._parent(exemplar.tree, bucket.focus) if outcome.admitted else Parent(exemplar.tree, self._start)
        if exemplar.turns == 1 and outcome.admitted:
            self.mutator.library.learn(parent)
            for tree in trimmings(parent):
                self.attempt(tree)
                if bucket.exemplar is not exemplar:
                    return
        self._mutate(parent, _ROUND, exemplar.size + _GROWTH, _DETOURS)

    def _parent(self, tree: Tree, focus: int | None) -> Parent:
        bench = self._bench
        bench.work += 4 * len(bench.objects)
        nodes = {number: bench.objects[number] for number in bench.nodes.values()}
        return Parent(tree, self._start, self._typer.typings(nodes, self._observer.types), focus)

    def _mutate(self, parent: Parent, count: int, largest: int, detours: int) -> None:
        """A step such as declaring a variable shows nothing new until the next, so some mutants are mutated in turn."""
        for _ in range(count):
            tree = self.mutator.mutate(parent)
            if self._random() < _TWICE:
                tree = self.mutator.mutate(Parent(tree, self._start))
            self._bench.work += 15
            if cost_of(tree) <= largest and self.attempt(tree) and detours and self._random() < _DETOUR:
                child = self._parent(tree, first_difference(parent.tree, tree))
                self._mutate(child, _DETOUR_ROUND, largest, detours - 1)

    def attempt(self, tree: Tree) -> bool:
        """Run a program, and file it. Says whether it is new and admitted."""
        outcome = self._bench.run_if_new(tree)
        if outcome is not None and outcome.admitted:
            self.file(tree, outcome, self._family)
        elif outcome is not None and self._family is Family.CALL:
            self.corpus.offer(Exemplar(tree, cost_of(tree)), Family.ATTEMPT, self._observer.attempts())
        return outcome is not None and outcome.admitted

    def file(self, tree: Tree, outcome: Run, first: Family = Family.CALL) -> None:
        """For the program that was run last. Reading facts costs more than the run, so most are read for one family."""
        bench, exemplar, readers = self._bench, Exemplar(tree, cost_of(tree)), self._observer.readers
        self._observer.watch(outcome, bench.nodes)
        kept = self.corpus.offer(exemplar, first, readers[first]())
        bench.work += 2 * len(bench.runner.log)
        for family, read in readers.items():
            urgent = family is Family.NAMED and (outcome.marks or bench.runner.states)
            if family is not first and (urgent or self._random() < (_READ_IF_KEPT if kept else _READ_OTHERWISE)):
                self.corpus.offer(exemplar, family, read())
                bench.work += len(bench.runner.log)
        if kept:
            self._kept(tree)

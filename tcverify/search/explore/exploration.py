"""Guided search: keep the smallest program for each kind of run, and mutate those that have had least attention.

It reaches programs far beyond any exhaustive bound, but finding nothing proves nothing. Every choice comes from the
seed and from counts of runs, never from the clock or from the order of hashes, so a search can be repeated.
"""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator
from random import Random

from tcverify.model.outcomes import Ending
from tcverify.model.space import UNBOUNDED, Space, size_within
from tcverify.model.syntax import Dialect, Tree, build, size_of
from tcverify.runtime.workers import Receive, Watch
from tcverify.search.events import Event, Found, Kept, Progress
from tcverify.search.explore.buckets import Family, Observer
from tcverify.search.explore.corpus import Corpus, Exemplar
from tcverify.search.question import Contains, Job, Tag
from tcverify.search.runner import Run, Runner
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.shrink import Shrinker
from tcverify.search.variation.sites import Parent, first_difference, trimmings
from tcverify.search.variation.splicing import Mutator
from tcverify.search.variation.typings import Typer

_PROGRESS_SECONDS = 0.4
#: Mutants of one program before another is chosen; the chance of a second mutation; the most nodes that they add.
_ROUND = 24
_TWICE = 0.07
_GROWTH = 9
#: The chance that an admitted mutant gets a short round of its own, and how often in a row.
_DETOUR = 0.25
_DETOUR_ROUND = 6
_DETOURS = 2
#: The chance of reading a run for each other family, by whether its parent's family kept it.
_READ_IF_KEPT = 0.4
_READ_OTHERWISE = 0.1
#: With no bound on size, programs still stop growing here.
_LARGEST = 1_000
#: How many recent programs are remembered, so as not to run them again.
_MEMORY = 400_000
#: Calls and loop turns in one stage, for each node. A longer run is abandoned unless that could be a finding.
_STEPS_PER_NODE = 400
#: Random steps for each node of a witness without a gain, and then rounds of search below its size.
_SHRINKING_PATIENCE = 200
_ROUNDS_BELOW_A_WITNESS = 200
_RUNS_BETWEEN_SHARINGS, _MOST_SHARED = 3_000, 100


def search(job: Job) -> Iterator[Event | Watch | Receive]:
    gc.set_threshold(20_000)  # runs make many short-lived objects, and few cycles
    return _Exploration(job).run()


class _Exploration:
    def __init__(self, job: Job) -> None:
        self._question = question = job.question
        self._depth = job.bounds.depth or UNBOUNDED
        self._size = job.bounds.size or _LARGEST
        self._random, self._starts, self._shares = Random(job.seed), (*job.examples, *job.starts), job.shares
        self._kept: list[Tree] = []
        self._next_sharing = _RUNS_BETWEEN_SHARINGS
        self._space = Space(question.syntax)
        self._runner = Runner(question, job.bounds.fuel, logging=True)
        self._full_cap = self._runner.meter.cap
        shapes = Shapes({rule.make for rule in question.syntax.rules if type(rule.make) is str})
        self._observer = Observer(self._runner, shapes)
        self._typer = Typer(question.syntax, shapes)
        #: The family of the bucket whose program is being mutated.
        self._family = Family.CALL
        self._mutator = Mutator(self._space, self._random)
        self._corpus = Corpus(self._random)
        #: The program that was run last, if it was admitted and the observer has seen it.
        self._watched: Tree | None = None
        self._tried: set[int] = set()
        self._nodes: dict[int, int] = {}
        self._objects: list[object] = []
        self._runs = self._admitted = 0
        self._unmet = dict(enumerate(question.goals))
        self._wanted = frozenset[Tag]().union(*question.goals)
        self._seeks_constructors = any(Contains.of(rule) in self._wanted for rule in question.syntax.constructors)
        self._witnesses: dict[int, Tree] = {}
        self._least = self._space.least_size(question.syntax.start, self._depth)
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def run(self) -> Iterator[Event | Watch | Receive]:
        yield self._runner.watch(lambda tree: tree)
        if self._least > self._size:
            return
        yield from self._try(self._space.least_tree(self._question.syntax.start, self._depth))
        for tree in self._starts:
            yield from self._try(tree)
        while self._unmet:
            yield from self._advance()
        # A smaller witness may have nothing in common with the one found, so search a while longer, below it.
        rounds = _ROUNDS_BELOW_A_WITNESS
        while rounds and (largest := max(map(size_of, self._witnesses.values()), default=0)) > self._least:
            self._size = largest - 1
            rounds -= 1
            yield from self._advance()
        for goal, tree in self._witnesses.items():
            yield self._found(goal, tree, provisional=False)
        yield self._progress()

    def _advance(self) -> Iterator[Event | Receive]:
        for tree in self._round():
            if hash(tree) not in self._tried:
                yield from self._try(tree)
        if self._runs >= self._next_sharing:
            yield Kept(tuple(self._kept[-_MOST_SHARED:]))
            received: list[Tree] = []
            if self._shares:
                yield Receive(received.extend)  # type: ignore[arg-type]
            for tree in received:
                yield from self._try(tree)
            self._kept, self._next_sharing = [], self._runs + _RUNS_BETWEEN_SHARINGS
        if time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            yield self._progress()

    def _progress(self) -> Progress:
        counters = {"runs": self._runs, "admitted": self._admitted, "buckets": len(self._corpus)}
        return Progress(f"{self._runs:,} runs, {len(self._corpus):,} buckets", counters)

    def _round(self) -> Iterator[Tree]:
        start, mutator, random = self._question.syntax.start, self._mutator, self._random.random
        if not self._corpus or random() < (0.05 if self._admitted > 100 else 0.5):
            self._family = Family.CALL
            for _ in range(_ROUND):
                yield mutator.sampler.tree(start, self._depth, min(self._size - self._least, int(16 * random() ** 2)))
            return
        bucket = self._corpus.choose()
        exemplar = bucket.exemplar
        exemplar.turns += 1
        if exemplar.size > self._size:
            return
        # Running it again is cheaper than keeping the types of every program that might be chosen.
        outcome = self._run(exemplar.tree, exemplar.size)
        self._family = Family.CALL if bucket.family is Family.ATTEMPT else bucket.family
        typings = {}
        if outcome.admitted:
            self._observer.watch(outcome, self._nodes)
            typings = self._typer.typings(self._objects, self._observer.types)
        parent = Parent(exemplar.tree, start, typings, bucket.focus)
        if exemplar.turns == 1 and outcome.admitted:
            mutator.library.learn(parent)
            for tree in trimmings(parent):
                yield tree
                if bucket.exemplar is not exemplar:
                    return
        yield from self._mutants(parent, _ROUND, exemplar.size + _GROWTH, _DETOURS)

    def _mutants(self, parent: Parent, count: int, largest: int, detours: int) -> Iterator[Tree]:
        """A step such as declaring a variable shows nothing new until the next, so some mutants are mutated in turn."""
        start, mutator, random = self._question.syntax.start, self._mutator, self._random.random
        for _ in range(count):
            tree = mutator.mutate(parent)
            if random() < _TWICE:
                tree = mutator.mutate(Parent(tree, start))
            if size_within(tree, self._depth) > largest:
                continue
            self._watched = None
            yield tree
            if detours and self._watched is tree and random() < _DETOUR:
                typings = self._typer.typings(self._objects, self._observer.types)
                child = Parent(tree, start, typings, first_difference(parent.tree, tree))
                yield from self._mutants(child, _DETOUR_ROUND, largest, detours - 1)

    def _try(self, tree: Tree) -> Iterator[Event]:
        if len(self._tried) >= _MEMORY:
            self._tried.clear()
        self._tried.add(hash(tree))
        size = size_within(tree, self._depth)
        if size > self._size:
            return
        outcome = self._run(tree, size)
        if outcome.admitted:
            self._admitted += 1
            self._file(Exemplar(tree, size), outcome)
        elif self._family is Family.CALL:
            self._corpus.offer(Exemplar(tree, size), Family.ATTEMPT, self._observer.attempts())
        if outcome.label in self._wanted or outcome.marks or (self._seeks_constructors and outcome.admitted):
            yield from self._report(tree, size, outcome)

    def _file(self, exemplar: Exemplar, outcome: Run) -> None:
        """Reading facts costs more than the run, so most programs are read only for their parent's family."""
        self._observer.watch(outcome, self._nodes)
        self._watched = exemplar.tree
        readers, first = self._observer.readers, self._family
        kept = self._corpus.offer(exemplar, first, readers[first]())
        self._kept += [exemplar.tree] if kept else []
        for family, read in readers.items():
            urgent = family is Family.NAMED and (outcome.marks or self._runner.states)
            if family is not first and (urgent or self._random.random() < (_READ_IF_KEPT if kept else _READ_OTHERWISE)):
                self._corpus.offer(exemplar, family, read())

    def _run(self, tree: Tree, size: int) -> Run:
        self._runs += 1
        self._watched = None
        runner = self._runner
        runner.meter.cap = min(self._full_cap, _STEPS_PER_NODE * (size + 4))
        outcome = runner.run_built(self._build, tree)
        if outcome.label in self._wanted and outcome.label in (Ending.UNDECIDED, self._question.overflow):
            runner.meter.cap = self._full_cap
            outcome = runner.run_built(self._build, tree)
        return outcome

    def _build(self, tree: Tree, dialect: Dialect | None) -> object:
        """Build the program, and number its nodes as `sites_of` does."""
        if dialect is not None:
            return build(tree, dialect)
        nodes, objects = self._nodes, self._objects
        nodes.clear()
        objects.clear()

        def make(tree: Tree) -> object:
            rule, number = tree.rule, len(objects)
            objects.append(None)
            if rule.kind == "atom":
                return rule.make
            children = [make(child) for child in tree.children]
            if rule.kind == "sequence":
                return rule.make(children)
            node = objects[number] = rule.apply(children) if rule.by_keyword else rule.make(*children)
            nodes[id(node)] = number
            return node

        return make(tree)

    def _report(self, tree: Tree, size: int, outcome: Run) -> Iterator[Event]:
        tags = outcome.tags(tree)
        for goal, wanted in enumerate(self._question.goals):
            if wanted.isdisjoint(tags) or (goal in self._witnesses and size >= size_of(self._witnesses[goal])):
                continue
            self._unmet.pop(goal, None)
            yield Found(goal, tree, outcome.label, provisional=True)
            yield self._progress()
            yield from self._settle(goal, tree)

    def _settle(self, goal: int, tree: Tree) -> Iterator[Found]:
        def holds(candidate: Tree) -> bool:
            size = size_within(candidate, self._depth)
            return size <= self._size and not wanted.isdisjoint(self._run(candidate, size).tags(candidate))

        wanted = self._question.goals[goal]
        shrinker = Shrinker(self._space, self._mutator, self._random, holds)
        for smaller in shrinker.shrink(tree, _SHRINKING_PATIENCE // len(self._question.goals)):
            tree = smaller
            yield self._found(goal, tree, provisional=True)
        self._witnesses[goal] = tree
        if self._unmet:  # the search may never end, so this is as settled as it gets
            yield self._found(goal, tree, provisional=False)

    def _found(self, goal: int, tree: Tree, provisional: bool) -> Found:
        return Found(goal, tree, self._run(tree, size_of(tree)).label, provisional)

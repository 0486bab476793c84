"""Guided search: four ways of making programs take turns, and each builds on what the others find.

It reaches programs far beyond any exhaustive bound, but finding nothing proves nothing. Every choice comes from the
seed and from counts of work, never from the clock or from the order of hashes, so a search can be repeated.
"""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from random import Random

from tcverify.errors import InternalError, UsageError
from tcverify.model.hints import Signal
from tcverify.model.space import Space, size_within
from tcverify.model.syntax import Tree, size_of
from tcverify.runtime.workers import Receive, Watch
from tcverify.search.events import Event, Found, Kept, Progress, Remark
from tcverify.search.explore.composition import Composer
from tcverify.search.explore.growth import Grower
from tcverify.search.explore.mutation import Breeder
from tcverify.search.inhabitation.inhabiter import Inhabiter
from tcverify.search.question import Job
from tcverify.search.runner import Run
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.speculation import Speculator
from tcverify.search.variation.narrowing import tree_of
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.shrink import Shrinker
from tcverify.search.variation.sites import conforms
from tcverify.search.variation.workbench import Bench

_PROGRESS_SECONDS = 0.4
#: Random steps for each node of a witness without a gain.
_SHRINKING_PATIENCE = 60
#: The work that goes into looking for a smaller witness afterwards, for each node that the best has above the least.
#: Beside other engines there is more, as the scheduler then says when to stop.
_WORK_FOR_A_SMALLER = 25_000
#: A further witness is shrunk in full only if plain cuts bring it within so many nodes of the best.
_PROMISING = 6
_RUNS_BETWEEN_SHARINGS, _MOST_SHARED = 2_000, 100
#: The chance that a program from growth or composition is read for the corpus, and that any is for the typing rules.
_FILED, _STUDIED, _STUDIED_IF_KEPT = 0.08, 0.03, 0.2
#: The most positions of a program from growth or composition that inhabitation looks at.
_LARGEST_OFFERED = 50
#: Shares of the work. What composition cannot use, for want of rules, goes to the others.
_MUTATION, _GROWTH, _COMPOSITION, _SPECULATION, _STUDY = 2, 1, 6, 2, 2.5
#: The others find most of what they can soon, so over so much work the share of inhabitation grows: more if the
#: program is a term with a type, as it is best at those.
_EARLY_WORK, _EARLY_INHABITATION, _LATE_INHABITATION, _LATE_INHABITATION_OF_TERMS = 4_000_000, 1.5, 3, 7


def search(job: Job) -> Iterator[Event | Watch | Receive]:
    gc.set_threshold(50_000, 20, 100)  # runs make many short-lived objects, and few cycles
    return _Exploration(job).run()


@dataclass
class _Strategy:
    turn: Callable[[], None]
    #: Its part of the work, given the learner's grasp. With none, it waits.
    share: Callable[[float], float]
    #: The work that it has done, over its share.
    charged: float = 0.0


class _Exploration:
    def __init__(self, job: Job) -> None:
        self._job, self._question = job, job.question
        self._random = random = Random(job.seed)
        self._space = space = Space(job.question.syntax)
        self._bench = bench = Bench(job, narrows=True)
        shapes = Shapes({rule.make for rule in space.syntax.rules if type(rule.make) is str})
        self._learner = learner = Learner(bench, shapes, space, random)
        self._breeder = breeder = Breeder(bench, shapes, space, random, self._keep)
        self._composer = Composer(learner, self._notice, breeder.host)
        self._inhabiter = inhabiter = Inhabiter(bench, space, learner.roles, random, self._sample)
        grower = Grower(bench, space, learner.roles, random, self._notice, breeder.host, self._keep, inhabiter.padder)
        speculator = Speculator(learner)
        self._strategies = [
            _Strategy(breeder.turn, lambda grasp: _MUTATION + _COMPOSITION * (1 - grasp) * 0.6),
            _Strategy(grower.turn, lambda grasp: _GROWTH + _COMPOSITION * (1 - grasp)),
            _Strategy(inhabiter.turn, lambda _: self._share_of_inhabitation()),
            _Strategy(self._composer.turn, lambda grasp: _COMPOSITION * grasp),
            _Strategy(
                speculator.turn, lambda grasp: grasp and _SPECULATION * (0.3 + 0.7 * grasp) * speculator.hunger()
            ),
            _Strategy(speculator.study, lambda _: _STUDY * speculator.hunger() if learner.is_behind() else 0),
        ]
        self._latest, self._is_learning = self._strategies[0], True
        self._kept: list[Tree] = []
        self._unmet = dict(enumerate(job.question.goals))
        self._witnesses: dict[int, Tree] = {}
        self._least = space.least_size(space.syntax.start, bench.depth)
        self._next_sharing = _RUNS_BETWEEN_SHARINGS
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def run(self) -> Iterator[Event | Watch | Receive]:
        yield self._bench.runner.watch(tree_of)
        if self._least > self._bench.size:
            return
        least = self._space.least_tree(self._question.syntax.start, self._bench.depth)
        for tree in (least, *self._job.examples, *self._job.starts):
            yield from self._guarded(partial(self._breeder.attempt, tree))
            yield from self._report()
        while self._unmet:
            yield from self._guarded(self._take_a_turn)
            yield from self._speak()
        yield from self._seek_smaller()
        for goal, tree in self._witnesses.items():
            yield self._found(goal, tree, provisional=False)
        yield self._progress()

    def _seek_smaller(self) -> Iterator[Event | Receive]:
        """A smaller witness may have little in common with the one found. The rule that led to it may give others."""
        began, turns = self._work(), [self._breeder.turn, self._breeder.turn, self._take_a_turn]
        if self._latest.turn == self._composer.turn:
            turns.append(self._composer.repeat)
        self._breeder.prefer_small()
        while (largest := max(map(size_of, self._witnesses.values()), default=0)) > self._least:
            if self._work() - began > _WORK_FOR_A_SMALLER * min(largest - self._least, 20) * (
                4 if self._job.shares else 1
            ):
                break
            turn = self._random.choice(turns if self._is_learning else turns[:2])
            yield from self._guarded(turn)
            self._bench.work += 100
            yield from self._speak()

    def _guarded(self, work: Callable[[], object]) -> Iterator[Remark]:
        """Learning reads the user's types, whatever they are. If that fails, the search is weaker, but need not end."""
        try:
            work()
        except (UsageError, InternalError, MemoryError):
            raise
        except (Exception, Signal) as error:
            if not self._is_learning:
                raise
            self._is_learning, self._strategies = False, self._strategies[:2]
            yield Remark(f"guided search went on without learning typing rules ({error!r}). Please report it")

    def _take_a_turn(self) -> None:
        """The strategy that is furthest behind its share goes next. One that waits saves nothing up."""
        if self._is_learning:
            self._learner.revise()
        grasp, before = self._learner.grasp() if self._is_learning else 0, self._work()
        for strategy in sorted(self._strategies, key=lambda each: each.charged):
            if share := strategy.share(grasp):
                break
        for other in self._strategies:
            other.charged = max(other.charged, strategy.charged)
        self._latest = strategy
        strategy.turn()
        strategy.charged += (self._work() - before + 50) / share

    def _share_of_inhabitation(self) -> float:
        lateness = min(self._bench.work / _EARLY_WORK, 1)
        late = _LATE_INHABITATION_OF_TERMS if self._inhabiter.has_types else _LATE_INHABITATION
        return _EARLY_INHABITATION + (late - _EARLY_INHABITATION) * lateness

    def _work(self) -> int:
        self._bench.work += 5 * self._learner.generator.work
        self._learner.generator.work = 0
        return self._bench.work

    def _keep(self, tree: Tree) -> None:
        self._kept.append(tree)
        if self._is_learning:
            self._inhabiter.offer(tree)
            if self._learner.is_novel() or self._random.random() < _STUDIED_IF_KEPT:
                self._learner.read(tree)

    def _notice(self, tree: Tree, outcome: Run) -> None:
        if self._is_learning and len(self._bench.trees) <= _LARGEST_OFFERED:
            self._inhabiter.offer(tree)
        self._sample(tree, outcome)

    def _sample(self, tree: Tree, outcome: Run) -> None:
        """Now and then, read an accepted program for the corpus or for the typing rules."""
        chance = self._random.random()
        if chance < _FILED or outcome.marks or self._bench.runner.states:
            self._breeder.file(tree, outcome)
        elif self._is_learning and chance < _FILED + _STUDIED:
            self._learner.read(tree)

    def _speak(self) -> Iterator[Event | Receive]:
        yield from self._report()
        if self._bench.runs >= self._next_sharing:
            yield Kept(tuple(self._kept[-_MOST_SHARED:]))
            received: list[Tree] = []
            if self._job.shares:
                yield Receive(received.extend)  # type: ignore[arg-type]
            for tree in received:
                yield from self._guarded(partial(self._breeder.attempt, tree))
            self._kept, self._next_sharing = [], self._bench.runs + _RUNS_BETWEEN_SHARINGS
        if time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            yield self._progress()

    def _progress(self) -> Progress:
        runs, buckets = self._bench.runs, len(self._breeder.corpus)
        counters = {"runs": runs, "admitted": self._bench.admitted, "buckets": buckets}
        return Progress(f"{runs:,} runs, {buckets:,} buckets", counters | {"rules": len(self._learner.table.schemas)})

    def _report(self) -> Iterator[Event]:
        """For each goal, the smallest of the latest programs that meet it."""
        hits = [(tree, outcome, outcome.tags(tree)) for tree, outcome in self._bench.take_hits()]
        hits.sort(key=lambda hit: size_of(hit[0]))
        for goal, wanted in enumerate(self._question.goals) if hits else ():
            for tree, outcome, tags in hits:
                # The learnt rules are guesses, but a program outside the grammar would be a false finding.
                if not wanted.isdisjoint(tags) and conforms(tree, self._question.syntax.start):
                    if self._unmet.pop(goal, None):
                        yield Found(goal, tree, outcome.label, provisional=True)
                        yield self._progress()
                    yield from self._shrink(goal, tree)
                    break

    def _shrink(self, goal: int, tree: Tree) -> Iterator[Found]:
        def holds(candidate: Tree) -> bool:
            if size_within(candidate, bench.depth) > bench.size:
                return False
            return not wanted.isdisjoint(bench.run_anyway(candidate, patiently=True).tags(candidate))

        bench, wanted, best = self._bench, self._question.goals[goal], self._witnesses.get(goal)
        if best and self._unmet and size_of(tree) >= size_of(best):
            return
        shrinker = Shrinker(self._space, self._breeder.mutator, self._random, holds, self._learner.pieces())
        if best and size_of(tree := shrinker.trim(tree)) > size_of(best) + _PROMISING:
            return
        patience = 0 if best else _SHRINKING_PATIENCE // len(self._question.goals)
        self._witnesses.setdefault(goal, tree)
        for smaller in chain([tree], shrinker.shrink(tree, patience)):
            if size_of(smaller) < size_of(self._witnesses[goal]):
                self._witnesses[goal] = smaller
                yield self._found(goal, smaller, provisional=True)
        # The search may never end; or others wait for this to show it minimal, while we look for a smaller one.
        if self._unmet or self._job.shares:
            yield self._found(goal, self._witnesses[goal], provisional=False)

    def _found(self, goal: int, tree: Tree, provisional: bool) -> Found:
        return Found(goal, tree, self._bench.run_anyway(tree, patiently=True).label, provisional)

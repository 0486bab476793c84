"""The programs of an audit: any that the engine names, the smallest, and well-typed ones that are grown from those,
across the bounds, for as long as they take new branches of the user's code."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from random import Random

from tcverify.model.hints import SIGNALS
from tcverify.model.outcomes import Ending, Label
from tcverify.model.source import blame
from tcverify.model.space import UNBOUNDED, Space, fits
from tcverify.model.syntax import Tree, build, size_of
from tcverify.runtime.logbook import Gauge
from tcverify.runtime.workers import Receive
from tcverify.search.events import LEAST_PROGRAMS, Audit, Brief
from tcverify.search.question import Job, Observation, Symptom
from tcverify.search.replay import probe
from tcverify.search.runner import Runner
from tcverify.search.variation.sites import Parent, trimmings
from tcverify.search.variation.splicing import Mutator

#: How many more nodes than the smallest a program may have, if the bounds allow more.
_GROWTH = 60
#: How many runs that end as FINE get a closer look.
_VALUES_DIAGNOSED = 24


class SpotChecks:
    def __init__(self, job: Job, naming: bool) -> None:
        self._job, self._naming, self._syntax = job, naming, job.question.syntax
        self._space, self._random = Space(self._syntax), Random(job.seed)
        self._depth = job.bounds.depth or UNBOUNDED
        self._least = self._space.least_size(self._syntax.start, self._depth)
        self._size = min(job.bounds.size or UNBOUNDED, self._least + _GROWTH)
        self._mutator = Mutator(self._space, self._random)
        self._diagnose = job.question.diagnose
        self._runner = Runner(job.question, job.bounds.fuel, logging=True)
        self._audit = Audit()
        self._tried: set[Tree] = set()
        #: Each function's paths, apart for admitted programs, with the least size that took each; and the first to.
        self._paths: dict[tuple[bool, Gauge, int], int] = {}
        self._novel: list[Tree] = []
        #: Well-typed programs that are the smallest yet on some path. A proof is compared with shallow ones only.
        self._untrimmed: list[Tree] = []
        self._admitted: list[Tree] = []
        self._values = self._stale = 0

    def run(self, brief: Brief) -> Iterator[object]:
        yield self._runner.watch(lambda tree: tree)
        smallest = islice(self._space.smallest(self._depth, self._size), LEAST_PROGRAMS)
        # With one name and one number, as many programs get as far as binding a variable and using it.
        plainest = islice(self._space.smallest(self._depth, self._size, one_literal=True), LEAST_PROGRAMS)
        # They take turns, so that a brief's least number holds both kinds however small it is.
        in_turn = (tree for pair in zip_longest(smallest, plainest) for tree in pair if tree is not None)
        yield from self._follow(brief, in_turn)
        probe(self._job, self._runner, self._audit.labels)
        further: list[object] = []
        yield Receive(further.append)
        assert isinstance(further[0], Brief)
        yield from self._follow(further[0], ())
        yield self._audit

    def _follow(self, brief: Brief, smallest: Iterable[Tree]) -> Iterator[Tree]:
        deadline = time.monotonic() + brief.seconds
        for tree in brief.given:
            yield from self._try(tree)
        for tree in chain(smallest, self._grown(brief.patience)):
            if len(self._tried) >= brief.least and time.monotonic() >= deadline:
                break
            yield from self._try(tree)

    def _grown(self, patience: int) -> Iterator[Tree]:
        """Half are close to a program that took a new branch. The rest walk on from the latest well-typed ones."""
        mutator, start = self._mutator, self._syntax.start
        if len(self._tried) < LEAST_PROGRAMS:
            return  # there are no more
        self._stale = 0
        while self._stale < patience:
            while self._untrimmed:
                yield from trimmings(Parent(self._untrimmed.pop(), start))
            chance, parent = self._random.random(), None
            if self._admitted and chance < 0.5:
                parent = Parent(max(self._admitted[-4:], key=size_of), start)
                mutator.library.learn(parent)
            elif self._novel and chance < 0.85:
                parent = Parent(mutator.pick(self._novel), start)
            for _ in range(6):
                self._stale += 1
                spare = min(self._size - self._least, self._random.randrange(16))
                tree = mutator.mutate(parent) if parent else mutator.sampler.tree(start, self._depth, spare)
                if fits(tree, self._job.bounds.depth, self._size):
                    yield tree

    def _try(self, tree: Tree) -> Iterator[Tree]:
        if tree in self._tried:
            return
        self._tried.add(tree)
        if self._naming:
            yield tree
        runner = self._runner
        outcome = runner.run(tree)
        if runner.capped:
            return
        self._audit.labels[tree], self._audit.marks[tree] = outcome.label, outcome.marks
        mark = self._job.question.well_typed
        well_typed = outcome.admitted and (mark is None or mark in outcome.marks)
        paths = {(well_typed, gauge, branches) for gauge, _, _, branches, _ in runner.log}
        if not paths <= self._paths.keys():
            self._novel.append(tree)
            self._stale = 0
        size = size_of(tree)
        if gains := {path: size for path in paths if size < self._paths.get(path, UNBOUNDED)}:
            self._paths |= gains
            self._untrimmed += [tree] if well_typed else []
        if well_typed:
            self._admitted.append(tree)
        if runner.build_error is not None:
            self._note(Observation(Symptom.UNBUILT, *blame(runner.build_error)), tree)
        else:
            self._look_closer(tree, outcome.label)

    def _look_closer(self, tree: Tree, label: Label) -> None:
        if label == Ending.FINE:
            self._values += 1
            if self._values > _VALUES_DIAGNOSED and self._audit.valued:
                return
        observation = None
        if self._diagnose is not None:
            self._runner.restore()
            try:
                observation = self._diagnose(lambda: build(tree), label)
            except SIGNALS:
                return
        if observation is not None:
            self._note(observation, tree)
        elif label == Ending.FINE:
            self._audit.valued = True

    def _note(self, observation: Observation, tree: Tree) -> None:
        """One for each line, whatever the message says of this program."""
        known = self._audit.observations
        if not any((each.symptom, each.where) == (observation.symptom, observation.where) for each in known):
            known[observation] = tree

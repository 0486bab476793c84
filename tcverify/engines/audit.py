"""Running a sample of the programs that a pass speaks for on CPython, in a fresh process.

The sample is the smallest programs, any that the engine names, and well-typed ones that are grown from those, across
the bounds, for as long as they take new branches of the user's code. It is compared with what the engine claims.
"""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from random import Random

from tcverify.engines.native.mutation import Mutator
from tcverify.engines.native.runner import Outcome, Runner
from tcverify.engines.native.sites import Parent
from tcverify.engines.question import FINE, Audit, Found, Job, Observation, Stalled, Symptom
from tcverify.engines.replay import probe
from tcverify.engines.worker import Worker, ready
from tcverify.language.hints import SIGNALS
from tcverify.language.printing import to_sexpr
from tcverify.language.source import blame
from tcverify.language.space import UNBOUNDED, Space, fits
from tcverify.language.syntax import Tree, build, size_of

#: So many programs are compared with a model, however long they take.
LEAST_PROGRAMS = 200
LEAST_SECONDS = 0.1
#: How many more nodes than the smallest a program may have, if the bounds allow more.
_GROWTH = 60
#: How many runs that end as FINE get a closer look.
_VALUES_DIAGNOSED = 24
_SECONDS_TO_A_STALL = 0.2


@dataclass(frozen=True)
class Brief:
    """What to run. The bounds are the job's."""

    #: Programs to run first.
    given: tuple[Tree, ...] = ()
    #: It ends after so many seconds, but not before so many programs.
    seconds: float = LEAST_SECONDS
    least: int = 0
    #: It also ends after so many programs in a row that take no new branch.
    patience: int = 150


@dataclass
class Sample:
    """How each program ended on CPython. A run that was abandoned for its length is left out."""

    labels: dict[Tree, str] = field(default_factory=dict)
    marks: dict[Tree, frozenset[str]] = field(default_factory=dict)
    valued: bool = False
    observations: dict[Observation, str] = field(default_factory=dict)

    def findings(self, job: Job) -> list[Found]:
        """The smallest program that meets each of the question's faults."""
        found = []
        for goal, wanted in job.question.faults.items():
            if wrong := [tree for tree, label in self.labels.items() if label in wanted]:
                tree = min(wrong, key=size_of)
                found.append(Found(goal, tree, self.labels[tree]))
        return found

    def summary(self, job: Job) -> Audit:
        smallest = {self.labels[tree]: tree for tree in sorted(self.labels, key=size_of)[::-1]}
        examples = {label: to_sexpr(tree, job.question.syntax.start) for label, tree in smallest.items()}
        return Audit(len(self.labels), self.valued, examples, self.observations)


def sample(job: Job, brief: Brief) -> Generator[Stalled | None, None, Sample]:
    """Yields whenever it has waited a while: the program, if it is waiting for one.

    Raises `Nondeterministic` if a label changes when the program is run again, and `WorkerLost`.
    """
    taken, unpack = Sample(), job.question.syntax.unpack
    running, since = None, 0.0
    worker = Worker(lambda: _Sampling(job, brief).run())
    try:
        while not worker.finished:
            if not ready([worker], _SECONDS_TO_A_STALL):
                waited = time.monotonic() - since
                yield Stalled(to_sexpr(running, job.question.syntax.start), waited) if running else None
                continue
            for item in worker.receive():
                if isinstance(item, Sample):
                    taken.valued, taken.observations = item.valued, item.observations
                elif isinstance(item, Outcome) and running:
                    taken.labels[running], taken.marks[running], running = item.label, item.marks, None
                else:
                    running, since = unpack(item) if item else None, time.monotonic()
    finally:
        worker.stop()
    return taken


class _Sampling:
    """Sends each program before it is run, so that one that hangs is known, and then its label."""

    def __init__(self, job: Job, brief: Brief) -> None:
        self._job, self._brief, self._syntax = job, brief, job.question.syntax
        self._space, self._random = Space(self._syntax), Random(job.seed)
        self._depth = job.bounds.depth or UNBOUNDED
        self._least = self._space.least_size(self._syntax.start, self._depth)
        self._size = min(job.bounds.size or UNBOUNDED, self._least + _GROWTH)
        self._mutator = Mutator(self._space, self._random)
        self._diagnose = job.question.diagnose
        self._runner = Runner(job.question, job.bounds.fuel, logging=True)
        self._sample = Sample()
        self._tried: set[Tree] = set()
        #: Each function's paths, apart for admitted programs, and the programs that were the first to take one.
        self._paths: set[tuple[bool, object, int]] = set()
        self._novel: list[Tree] = []
        self._admitted: list[Tree] = []
        self._values = self._stale = 0

    def run(self) -> Iterator[object]:
        brief, deadline = self._brief, time.monotonic() + self._brief.seconds
        smallest = self._space.smallest(self._depth, self._size)
        for tree in brief.given:
            yield from self._try(tree)
        for tree in chain(islice(smallest, LEAST_PROGRAMS), self._grown()):
            if len(self._tried) >= brief.least and time.monotonic() > deadline:
                break
            yield from self._try(tree)
        probe(self._job, self._runner, self._sample.labels)
        yield replace(self._sample, labels={})

    def _grown(self) -> Iterator[Tree]:
        """Half are close to a program that took a new branch. The rest walk on from the latest well-typed ones."""
        mutator, start = self._mutator, self._syntax.start
        if len(self._tried) < LEAST_PROGRAMS:
            return  # there are no more
        self._stale = 0
        while self._stale < self._brief.patience:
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

    def _try(self, tree: Tree) -> Iterator[object]:
        if tree in self._tried:
            return
        self._tried.add(tree)
        yield self._syntax.pack(tree)
        runner = self._runner
        outcome = runner.run(tree)
        if runner.capped:
            yield None
            return
        self._sample.labels[tree] = outcome.label
        mark = self._job.question.well_typed
        well_typed = outcome.admitted and (mark is None or mark in outcome.marks)
        paths = {(well_typed, gauge, branches) for gauge, _, _, branches, _ in runner.log}
        if not paths <= self._paths:
            self._paths |= paths
            self._novel.append(tree)
            self._stale = 0
        if well_typed:
            self._admitted.append(tree)
        if runner.build_error is not None:
            self._note(Observation(Symptom.UNBUILT, *blame(runner.build_error)), tree)
        else:
            self._look_closer(tree, outcome.label)
        yield outcome

    def _look_closer(self, tree: Tree, label: str) -> None:
        if label == FINE:
            self._values += 1
            if self._values > _VALUES_DIAGNOSED and self._sample.valued:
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
        elif label == FINE:
            self._sample.valued = True

    def _note(self, observation: Observation, tree: Tree) -> None:
        """One for each line, whatever the message says of this program."""
        known = self._sample.observations
        if not any((each.symptom, each.where) == (observation.symptom, observation.where) for each in known):
            known[observation] = to_sexpr(tree, self._syntax.start)

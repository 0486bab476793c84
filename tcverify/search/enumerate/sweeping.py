"""The exhaustive native engine: every program in order of size, deciding a node only when the code looks at it.

One run answers for all the programs that differ only where it did not look, so a rejection prunes them all. Each
size is a depth-first search of its own, which keeps memory flat at the price of repeating the smaller sizes.
"""

from __future__ import annotations

import time
from collections.abc import Iterator

from tcverify.model.outcomes import Ending, Label
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Tree, size_of
from tcverify.runtime.workers import Watch
from tcverify.search.enumerate.lazy import LazyBuilder
from tcverify.search.enumerate.partial import PartialProgram
from tcverify.search.enumerate.splitting import Division
from tcverify.search.events import NOTABLE, Covered, Event, Found, PartCovered, Progress
from tcverify.search.question import Contains, Job, Part, Reaches, Tag
from tcverify.search.runner import Run, Runner

_PROGRESS_SECONDS = 0.4


def search(job: Job) -> Iterator[Event | Watch]:
    enumeration = Enumeration(job)
    yield enumeration.watch()
    bounds = job.bounds
    yield from enumeration.deepen(bounds.depth, bounds.size)
    if job.minimal_at_any_depth and bounds.depth is not None and enumeration.witness_sizes:
        enumeration.part = Part()  # the other parts know nothing of this witness
        yield from enumeration.deepen(None, max(enumeration.witness_sizes.values()) - 1)
    yield Progress("finished", {"runs": enumeration.runs})


class _LazinessShowed(Exception):
    """A lazy program did not behave like the real one."""


class Enumeration:
    def __init__(self, job: Job) -> None:
        self.runs = 0
        #: By goal.
        self.witness_sizes: dict[int, int] = {}
        self._question = question = job.question
        self._space = Space(question.syntax)
        self.program = PartialProgram(self._space)
        self.part = job.part
        self._division = Division(self.program, self.part)
        self._builder = LazyBuilder(self.program.decide, question.syntax, question.dialect)
        self._runner = Runner(question, job.bounds.fuel, prepare=self._builder.install)
        self._lazy = True
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS
        self._forget()

    def watch(self) -> Watch:
        return self._runner.watch(lambda _: self.program.completion())

    def _forget(self) -> None:
        """Start on new bounds, in which nothing has been seen yet."""
        self._examples: dict[Label, Tree] = {}
        self._unbuilt = 0
        self._first_unbuilt: Tree | None = None
        self._tags: set[Tag] = set()
        self._outcomes: set[Run] = set()
        self._unseen = list(self._question.syntax.constructors)
        self._unmet = dict(enumerate(self._question.goals))

    def outcomes(self, depth: int, size: int) -> Iterator[Run]:
        """Run each partial program in the bounds. `self.program` is the one that has just been run."""
        program, run, build = self.program, self._runner.run_built, self._builder.build
        program.begin(depth, size)
        self._division = Division(program, self.part)
        more, advance = program.slack >= 0, self._division.advance if self.part.total > 1 else program.advance
        while more:
            self.runs += 1
            yield run(build, program.root)
            more = advance()

    def deepen(self, depth: int | None, size: int | None) -> Iterator[Event]:
        """Cover one size after another, until every goal is met or the bounds are exhausted."""
        self._forget()
        least = self._space.least_size(self._question.syntax.start, UNBOUNDED if depth is None else depth)
        last = UNBOUNDED - 1 if size is None else size
        if 1 < least <= last:
            yield self._covered(depth, least - 1)
        for bound in range(least, last + 1):
            try:
                yield from self._sweep(UNBOUNDED if depth is None else depth, bound)
            except _LazinessShowed:
                self._lazy = False
                self._builder.be_eager()
                yield from self.deepen(depth, size)
                return
            if self._question.goals and not self._unmet:
                return
            if not self.program.cut or bound == last:
                break
            yield self._covered(depth, bound)
        yield self._covered(depth, size)

    def _sweep(self, depth: int, size: int) -> Iterator[Event]:
        """All smaller sizes have been covered, so whatever is new here has exactly this size."""
        known, runner, self._unbuilt = self._outcomes, self._runner, 0
        for outcome in self.outcomes(depth, size):
            if runner.build_error is not None and self._division.is_own:
                self._unbuilt += self.program.completions()
                self._first_unbuilt = self._first_unbuilt or self.program.completion()
            is_new = outcome not in known
            if is_new or (outcome.admitted and self._unseen):
                yield from self._learn(outcome, is_new)
                if self._question.goals and not self._unmet:
                    return
            if not self.runs & 63 and time.monotonic() > self._next_progress:
                self._next_progress = time.monotonic() + _PROGRESS_SECONDS
                yield Progress(f"size {size}, {self.runs:,} runs", {"runs": self.runs})

    def _learn(self, outcome: Run, is_new: bool) -> Iterator[Found]:
        program = self.program
        if is_new:
            self._outcomes.add(outcome)
            if outcome.label in NOTABLE:
                self._examples.setdefault(outcome.label, program.completion())
            yield from self._witness(program.completion(), outcome)
        if not outcome.admitted:
            return
        if not program.rules().isdisjoint(self._unseen):
            yield from self._witness(program.completion(), outcome)
        for hole in program.open_holes():
            for rule in self._unseen:
                cost = program.cost_of_holding(hole.position, rule)
                if cost <= program.slack:
                    yield from self._witness(program.completion(hole, rule), outcome)
                elif cost < UNBOUNDED:
                    program.cut = True

    def _witness(self, tree: Tree, outcome: Run) -> Iterator[Found]:
        tags = outcome.tags(tree)
        if self._lazy and not tags <= self._tags and self._runner.run(tree) != outcome:
            raise _LazinessShowed
        self._tags |= tags
        self._unseen = [rule for rule in self._unseen if Contains.of(rule) not in tags]
        for goal in [goal for goal, wanted in self._unmet.items() if not wanted.isdisjoint(tags)]:
            del self._unmet[goal]
            if size_of(tree) < self.witness_sizes.get(goal, UNBOUNDED):
                self.witness_sizes[goal] = size_of(tree)
                yield Found(goal, tree, outcome.label)

    def _covered(self, depth: int | None, size: int | None) -> Covered | PartCovered:
        sought: set[Tag] = {*map(Contains.of, self._unseen), *map(Reaches, self._runner.labels_met)}
        covered = Covered(
            depth,
            size,
            frozenset(self._unmet),
            admitted=any(outcome.admitted for outcome in self._outcomes),
            undecided=Ending.UNDECIDED in self._tags,
            out_of_fuel=Ending.OUT_OF_FUEL in self._tags,
            missing=frozenset(sought - self._tags),
            valued=Ending.FINE in self._tags,
            examples=dict(self._examples),
            first_unbuilt=self._first_unbuilt,
            unbuilt=self._unbuilt,
        )
        if self.part.total == 1:
            return covered
        return PartCovered(self.part, covered, self._division.digest, frozenset(self._tags))

"""Exhaustive search through a command: every program in order of size, in batches.

A command does not say which nodes it looked at, so no program can answer for another.
"""

from __future__ import annotations

import gc
import time
from collections.abc import Generator, Iterator
from itertools import islice, takewhile

from tcverify.errors import Nondeterministic
from tcverify.external.replies import KEEPS_STATE
from tcverify.model.outcomes import Ending, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Tree, constructors_in, size_of
from tcverify.runtime.workers import Watch
from tcverify.search.batches.batching import BatchRunner, Ran, new_remarks, patient, until_hopeless
from tcverify.search.batches.census import Census, Written
from tcverify.search.events import NOTABLE, Covered, Event, Found, PartCovered, Progress, Remark
from tcverify.search.question import Contains, Job, Part, Reaches, Tag
from tcverify.search.runner import Run, Runner

_PROGRESS_SECONDS = 0.4
#: How many sizes ahead other programs are run, before those that are likely to fail again.
_LOOKAHEAD = 4
#: About as many as the default timeout has room for.
_BATCHES_IN_REACH = 200
_LARGEST_ADVISED = 30


def search(job: Job) -> Iterator[Event | Watch]:
    gc.set_threshold(50_000)  # runs make many short-lived objects, and few cycles
    sweep = _Sweep(job)
    yield patient(sweep.batches.runner.watch(lambda tree: tree), sweep.batches.conversation)
    yield from _forecast(job, sweep.batches.size)
    yield from until_hopeless(_both_sweeps(job, sweep))


def _both_sweeps(job: Job, sweep: _Sweep) -> Iterator[Event]:
    yield from sweep.deepen(job.bounds.depth, job.bounds.size)
    if job.minimal_at_any_depth and job.bounds.depth is not None and sweep.witness_sizes:
        sweep.part = Part()  # the other parts know nothing of this witness
        yield from sweep.deepen(None, max(sweep.witness_sizes.values()) - 1)


def _forecast(job: Job, batch: int) -> Iterator[Remark]:
    """Bounds that suit a checker in Python, which prunes them, may be far out of a command's reach."""
    space, depth, most = Space(job.question.syntax), job.bounds.depth, _BATCHES_IN_REACH * batch
    if job.bounds.endless or (count := space.count(depth, job.bounds.size)) <= most:
        return
    sizes = takewhile(lambda size: space.count(depth, size) <= most, range(1, _LARGEST_ADVISED))
    many = f"{count:,}" if count < 10**12 else f"over {10**12:,}"
    advice = f"--size {max(sizes, default=1)} can be finished sooner"
    yield Remark(f"a command must be asked about each of the {many} programs in these bounds; {advice}")


class _Shifted(Exception):
    """A program was judged otherwise alone than in its batch."""


class _Sweep:
    def __init__(self, job: Job) -> None:
        self._question, self.part = job.question, job.part
        self._space = Space(job.question.syntax)
        self._census = Census(self._space)
        self.batches = BatchRunner(Runner(job.question, job.bounds.fuel))
        self.runs = 0
        #: By goal.
        self.witness_sizes: dict[int, int] = {}
        #: The constructors of each program on which a command has failed, unless they hold those of an earlier one.
        self._suspects: list[set[Rule]] = []
        self._remarks: set[str] = set()
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS

    def deepen(self, depth: int | None, size: int | None) -> Iterator[Event]:
        try:
            yield from self._deepen(depth, size)
        except _Shifted:  # a line too many and a line too few, in one batch
            self.batches.size = 1
            yield from self._deepen(depth, size)

    def _deepen(self, depth: int | None, size: int | None) -> Iterator[Event]:
        """A crash costs a new process, and a hang costs seconds. So that those cannot hide other findings, programs
        like one that has failed are put off, and no size is claimed until they too have been run."""
        self._examples: dict[Label, Tree] = {}
        self._unbuilt: dict[int, int] = {}
        self._first_unbuilt: Tree | None = None
        self._tags: set[Tag] = set()
        self._outcomes: set[Run] = set()
        self._unseen = set(self._question.syntax.constructors)
        self._unmet = dict(enumerate(self._question.goals))
        deepest = UNBOUNDED if depth is None else depth
        least = self._space.least_size(self._question.syntax.start, deepest)
        last = min(UNBOUNDED - 1 if size is None else size, self._space.extent(deepest)[1])
        if 1 < least <= last:
            yield self._covered(depth, least - 1)
        ahead = least
        for bound in range(least, last + 1):
            if bound >= ahead:
                is_whole = yield from self._sweep(deepest, bound, put_off=True)
                ahead = bound + 1 if is_whole else min(bound + _LOOKAHEAD, last) + 1
                for larger in range(bound + 1, ahead):
                    yield from self._sweep(deepest, larger, put_off=True)
            else:
                is_whole = False
            if not is_whole:
                yield from self._sweep(deepest, bound, put_off=False)
            if self._is_settled(bound):
                return
            if bound < last:
                yield self._covered(depth, bound)
        yield self._covered(depth, size)

    def _is_settled(self, size: int) -> bool:
        """Whether every goal has a witness, and no program of this size is a smaller one."""
        return bool(self._question.goals) and not self._unmet and max(self.witness_sizes.values()) <= size

    def _sweep(self, depth: int, size: int, put_off: bool) -> Generator[Event, None, bool]:
        """Returns whether every program of this size was run."""
        programs = islice(self._census.programs(depth, size), self.part.number, None, self.part.total)
        left: list[Written] = []
        is_whole, unbuilt = True, 0
        while not self._is_settled(size) and (
            batch := [*left, *islice(programs, max(self.batches.size - len(left), 0))]
        ):
            if put_off and self._suspects and self.batches.conversation.has_an_answer:
                count, batch = len(batch), [each for each in batch if not self._is_suspect(each[0])]
                is_whole = is_whole and len(batch) == count
            done, left = self.batches.run(batch)
            self.runs += len(done)
            for ran in done:
                if ran.failure or ran.run not in self._outcomes or self._may_be_news(ran, size):
                    yield from self._learn(ran, size)
                if ran.is_unbuilt:
                    unbuilt, self._first_unbuilt = unbuilt + 1, self._first_unbuilt or ran.tree
            yield from new_remarks(self.batches.conversation, self._remarks)
            if time.monotonic() > self._next_progress:
                self._next_progress = time.monotonic() + _PROGRESS_SECONDS
                yield Progress(f"size {size}, {self.runs:,} runs", {"runs": self.runs})
        self._unbuilt[size] = unbuilt
        yield Progress("", {"runs": self.runs})
        return is_whole

    def _is_suspect(self, tree: Tree) -> bool:
        constructors = constructors_in(tree)
        return any(each <= constructors for each in self._suspects)

    def _may_be_news(self, ran: Ran, size: int) -> bool:
        """It may have a constructor that no admitted program has had, or be smaller than a witness found ahead."""
        return (ran.run.admitted and bool(self._unseen)) or (bool(self._suspects) and size < self._largest_witness)

    @property
    def _largest_witness(self) -> int:
        return max(self.witness_sizes.values(), default=0)

    def _learn(self, ran: Ran, size: int) -> Iterator[Event]:
        tree, run = ran.tree, ran.run
        tags = run.tags(tree)
        met = [goal for goal, wanted in enumerate(self._question.goals) if not wanted.isdisjoint(tags)]
        smallest = [goal for goal in met if size < self.witness_sizes.get(goal, UNBOUNDED)]
        if not ran.failure and any(goal in self._question.faults for goal in smallest):
            self._confirm(tree, run)
        if ran.failure and not self._is_suspect(tree):
            self._suspects.append(constructors_in(tree))
        if run.label in NOTABLE and run.label not in self._examples:
            self._examples[run.label] = tree
            if ran.failure:
                yield Remark(f"on {to_sexpr(tree, self._question.syntax.start)}, {ran.failure}")
        self._outcomes.add(run)
        self._tags |= tags
        self._unseen -= constructors_in(tree) if run.admitted else set()
        for goal in met:
            self._unmet.pop(goal, None)
        for goal in smallest:
            self.witness_sizes[goal] = size_of(tree)
            yield Found(goal, tree, run.label)

    def _confirm(self, tree: Tree, run: Run) -> None:
        if self.batches.run_alone(tree).label == run.label:
            return
        if self.batches.size > 1:
            raise _Shifted
        commands = " or ".join(f"`{each}`" for each in self._question.commands)
        raise Nondeterministic(f"{commands} {KEEPS_STATE}; see {to_sexpr(tree, self._question.syntax.start)}")

    def _covered(self, depth: int | None, size: int | None) -> Covered | PartCovered:
        sought: set[Tag] = {*map(Contains.of, self._unseen), *map(Reaches, self.batches.runner.labels_met)}
        larger = {goal for goal, found in self.witness_sizes.items() if size is not None and found > size}
        covered = Covered(
            depth,
            size,
            frozenset(self._unmet.keys() | larger),
            admitted=any(outcome.admitted for outcome in self._outcomes),
            undecided=Ending.UNDECIDED in self._tags,
            out_of_fuel=Ending.OUT_OF_FUEL in self._tags,
            missing=frozenset(sought - self._tags),
            valued=Ending.FINE in self._tags,
            examples=dict(self._examples),
            first_unbuilt=self._first_unbuilt,
            unbuilt=sum(self._unbuilt.values()),
        )
        return covered if self.part.total == 1 else PartCovered(self.part, covered, b"", frozenset(self._tags))

"""`explore` for systems: go on from the states whose buckets have been tried least.

A bucket is a combination of values given to `sometimes_each` or `sometimes`, or a part of the state that a step has
just changed, with its new value. The labels take turns, so that one with many buckets cannot starve the rest.
"""

from __future__ import annotations

import heapq
import time
from collections.abc import Generator, Hashable, Iterator
from itertools import islice
from random import Random

from tcverify.model.outcomes import Ending
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED
from tcverify.search.events import Progress
from tcverify.systems.problem import ENDINGS, Problem, Traced, TraceEvent
from tcverify.systems.stepper import Option, Stepper, Visit

#: The most inputs tried in a state at once, and the most states that wait in a bucket.
_BREADTH, _WAITING = 256, 8
#: With this many states seen, or with none left to try, the search starts afresh. That keeps memory flat.
_MOST_STATES = 400_000
_SECONDS_BETWEEN_REPORTS = 0.5


def search(problem: Problem) -> Iterator[TraceEvent]:
    return _Search(problem).run()


class _Buckets:
    """The states that wait under one label."""

    def __init__(self, random: Random) -> None:
        self._random = random.random
        self._waiting: dict[Hashable, list[Visit]] = {}
        self._tries: dict[Hashable, int] = {}
        self._queue: list[tuple[int, float, Hashable]] = []

    def add(self, bucket: Hashable, visit: Visit) -> None:
        waiting = self._waiting.get(bucket)
        if waiting is None:
            self._waiting[bucket] = [visit]
            heapq.heappush(self._queue, (self._tries.get(bucket, 0), self._random(), bucket))
        elif len(waiting) < _WAITING:
            waiting.append(visit)
        else:
            waiting[int(self._random() * _WAITING)] = visit

    def take(self, done: set[Hashable]) -> Visit | None:
        while self._queue:
            tries, _, bucket = heapq.heappop(self._queue)
            waiting = [visit for visit in self._waiting.pop(bucket) if visit.key not in done]
            if waiting:
                self._tries[bucket] = tries + 1
                for visit in waiting[1:]:
                    self.add(bucket, visit)
                return waiting[0]
        return None


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.stepper, self.random = problem, Stepper(problem), Random(problem.seed)
        self.sampler = Sampler(problem.inputs.space, self.random)
        self.many = not problem.system.choices and any(islice(problem.inputs.trees(), _BREADTH, None))
        self.steps, self.deepest, self.due = 0, 0, 0.0
        #: For each of the user's labels: how many buckets it has had, and its greatest value if it is one number.
        self.counts: dict[str, int] = {}
        self.greatest: dict[str, int] = {}

    def run(self) -> Iterator[TraceEvent]:
        found: Visit | None = self.stepper.start()
        while found is None or found.label == Ending.FINE:
            found, exhausted = yield from self.round()
            if exhausted:
                break
        self.stepper.audit()
        yield self.progress()
        while found is not None and found.label in ENDINGS:
            yield Traced(self.stepper.trace(found.options()), found.label)
            found = self.shorten(found)

    def progress(self) -> Progress:
        counters = {"steps": self.steps, "deepest": self.deepest, "buckets": self.counts, "greatest": self.greatest}
        return Progress(f"{self.steps:,} steps, up to {self.deepest:,} deep", counters)

    def offered(self, visit: Visit) -> list[Option]:
        inputs = self.problem.inputs
        if not self.many:
            return self.stepper.offered(visit)
        start = inputs.syntax.start
        spare = (inputs.size or inputs.space.extent()[1]) - inputs.space.least_size(start)
        trees = [self.sampler.tree(start, UNBOUNDED, spare) for _ in range(_BREADTH // 8)]
        return list(filter(None, map(self.stepper.option, trees)))

    def round(self) -> Generator[Progress, None, tuple[Visit | None, bool]]:
        """Yields progress. Returns where a trace ends, if one was found, and whether there is nothing left to try."""
        stepper, start = self.stepper, self.stepper.start()
        labels: dict[str | None, _Buckets] = {None: _Buckets(self.random)}
        met: dict[str, set[Hashable]] = {}
        seen, done = {start.key: 0}, set[Hashable]()
        labels[None].add((), start)
        while len(seen) < _MOST_STATES:
            if time.monotonic() > self.due:
                yield self.progress()
                self.due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            before = len(done)
            for buckets in list(labels.values()):
                if (visit := buckets.take(done)) is None:
                    continue
                done.add(visit.key)
                for option in self.offered(visit):
                    after = stepper.step(visit, option)
                    self.steps += 1
                    if after.label in ENDINGS:
                        return after, True
                    if after.label != Ending.FINE or after.key in seen or after.depth == self.problem.depth:
                        continue
                    seen[after.key], self.deepest = after.depth, max(self.deepest, after.depth)
                    for bucket in _changes(visit.key, after.key, ()):
                        labels[None].add(bucket, after)
                    for label, values in stepper.hints:
                        if label not in labels:
                            labels[label], met[label] = _Buckets(self.random), set()
                        labels[label].add(bucket := stepper.states.key(values)[0], after)
                        met[label].add(bucket)
                        self.note(label, values, len(met[label]))
            if len(done) == before:
                return None, len(done) == len(seen) and not self.many and self.problem.depth is None
        return None, False

    def note(self, label: str, values: tuple[object, ...], buckets: int) -> None:
        self.counts[label] = max(buckets, self.counts.get(label, 0))
        if len(values) == 1 and type(values[0]) is int:
            self.greatest[label] = max(values[0], self.greatest.get(label, values[0]))

    def shorten(self, found: Visit) -> Visit | None:
        """A trace with some runs of inputs left out that still ends in the same way, if there is one."""
        stepper, best = self.stepper, found
        for length in (
            *(found.depth >> shift for shift in range(1, 6) if found.depth >> shift > 12),
            *range(12, 0, -1),
        ):
            visit, options = stepper.start(), best.options()
            while visit.depth + length <= len(options):
                end = visit
                for option in options[visit.depth + length :]:
                    after = stepper.step(end, option)
                    if after.label == found.label:
                        best, options = after, after.options()
                        break
                    end = after if after.label == Ending.FINE and after.key != end.key else end
                else:
                    visit = stepper.step(visit, options[visit.depth])
                    if visit.label != Ending.FINE:
                        break
            if best is not found and length > 1:
                break
        return None if best is found else best


def _changes(old: Hashable, new: Hashable, path: tuple[int, ...]) -> Iterator[Hashable]:
    """The parts of a state's key that differ from those of the last, each with its place."""
    if type(new) is not tuple or type(old) is not tuple or len(old) != len(new):
        yield path, new
        return
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        if before != after:
            yield from _changes(before, after, (*path, index))

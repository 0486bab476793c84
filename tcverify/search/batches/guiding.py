"""Guided search through a command. Only the Python side gives coverage.

If the premise is in Python, as a reference is, the search needs no reply to choose its next program. It then *scouts*:
it takes every conclusion to be fine, and those are checked afterwards in batches. Once one is not, a second search
starts from that program, and asks the command as it goes, because shrinking does need each reply.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import replace
from importlib import import_module

from tcverify.model.consulting import Conversation, consultants_in
from tcverify.model.hints import listener
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Tree, size_of
from tcverify.runtime.instrument import Meter
from tcverify.runtime.workers import Watch
from tcverify.search.batches.batching import BatchRunner, new_remarks, patient, until_hopeless
from tcverify.search.events import Kept, Progress
from tcverify.search.question import Job
from tcverify.search.registry import ENGINES
from tcverify.search.runner import Runner

#: Of the scout's programs, how many that meet a fault, and how many others, the second search starts from.
_MOST_HITS, _MOST_KEPT = 10, 200


def search(job: Job) -> Iterator[object]:
    question = job.question
    # In the search for a harmful program, it is the student that says which programs are worth building on.
    if not consultants_in(question.premise) and frozenset({Fault.HARMFUL}) not in question.goals:
        starts = yield from _Scout(job).run()
        if not starts:
            return
        job = replace(job, starts=(*starts, *job.starts))
    yield from _explore(job)


def _explore(job: Job) -> Iterator[object]:
    remarks: set[str] = set()
    for event in until_hopeless(import_module(ENGINES["explore"].module).search(job)):
        if isinstance(event, Progress):
            yield from new_remarks(Conversation.current(), remarks)
        yield patient(event, Conversation.current()) if isinstance(event, Watch) else event


class _Scout:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._faults = frozenset[object]().union(*job.question.faults.values())
        #: The programs whose conclusions are still to be checked; None while they are being.
        self._queue: list[object] | None = []

    def run(self) -> Generator[object, None, list[Tree]]:
        """Returns the programs to start again from."""
        conclude = self._job.question.conclusion

        def conclusion(program: object, carried: object) -> Label:
            if self._queue is None:
                return conclude(program, carried)
            self._queue.append(Conversation.current().source())
            return Ending.FINE

        kept: list[Tree] = []
        for event in _explore(replace(self._job, question=replace(self._job.question, conclusion=conclusion))):
            if isinstance(event, Kept):
                kept = [*kept, *event.trees][-_MOST_KEPT:]
            if isinstance(event, Progress) and (hits := self._check_the_queue()):
                return [*sorted(hits, key=size_of)[:_MOST_HITS], *kept]
            yield event
        return []

    def _check_the_queue(self) -> list[Tree]:
        """The programs of the first batch that has any that meet a fault."""
        runner, start = listener.get(), self._job.question.syntax.start
        assert isinstance(runner, Runner) and self._queue is not None
        left = [(tree, to_sexpr(tree, start)) for tree in dict.fromkeys(self._queue) if isinstance(tree, Tree)]
        batches, hits = BatchRunner(runner), list[Tree]()
        # Guided search keeps its runs shorter than the fuel allows.
        self._queue, cap, runner.meter.cap = None, runner.meter.cap, Meter(self._job.bounds.fuel).cap
        while left and not hits:
            done, unfinished = batches.run(left[: batches.size])
            left = [*unfinished, *left[batches.size :]]
            hits = [each.tree for each in done if each.run.label in self._faults]
        self._queue, runner.meter.cap = [], cap
        return hits

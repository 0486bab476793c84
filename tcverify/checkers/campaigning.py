"""One search of one checker: trials, the shrinking of what they find, and the confirming of what is new."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tcverify.checkers.extending import Extender
from tcverify.checkers.interleaving import Promise, begin, together
from tcverify.checkers.lanes import Lanes
from tcverify.checkers.oracle import Hole, Oracle
from tcverify.checkers.reducing import Reducer
from tcverify.checkers.statements import Program, Statements
from tcverify.checkers.templating import close
from tcverify.external.replies import Outcome

#: Checks in a batch: the first batch is small, so that a short search has several rounds.
_FIRST_BATCH, _FULL_BATCH, _GROWTH = 150, 800, 1.25
#: Trials that are begun at once, and the most such lots that go to fill one batch.
_LOT, _MOST_LOTS = 250, 40
_MOST_REDUCTIONS = 16


class Cause(NamedTuple):
    """The features of a shrunk program, and those of its last statement, which is the first to show a hole."""

    features: frozenset[str]
    last: frozenset[str]
    is_crash: bool = False

    @classmethod
    def of(cls, program: Program, is_crash: bool = False) -> Cause:
        return cls(program.features, program.statements[-1].features, is_crash)

    @property
    def id(self) -> str:
        return hashlib.sha256(repr((sorted(self.features), sorted(self.last), self.is_crash)).encode()).hexdigest()[:8]

    def explains(self, other: Cause) -> bool:
        return self.is_within(other) and self.last <= other.last

    def is_within(self, other: Cause) -> bool:
        """Its features may be at fault there too. A cause with no feature is within only its like."""
        has_features = self.features <= other.features and bool(self.features or not other.features)
        return has_features and self.is_crash == other.is_crash


def cause_of(hole: Hole) -> Cause:
    return Cause.of(hole.program, hole.is_crash)


class Confirmed(NamedTuple):
    hole: Hole
    file: str
    message: str


class Campaign:
    """Whatever stops it, `confirmed` and `reduced` hold what it has so far."""

    def __init__(self, lanes: Lanes, statements: Statements, seed: int, confirms: bool = True) -> None:
        self.lanes, self._confirms = lanes, confirms
        self._oracle = Oracle(lanes)
        self.extender = Extender(
            statements, self._oracle, seed, self._found, lambda each: self._is_explained(Cause.of(each))
        )
        self._reducer = Reducer(statements, self._oracle, self.extender.openings)
        #: When to raise `Stopped`, and what to call after each batch.
        self.deadline = math.inf
        self.after_step: Callable[[], None] = lambda: None
        self.confirmed: dict[Cause, Confirmed] = {}
        #: The shrunk programs that had a new cause, confirmed or not, by their text.
        self.reduced: dict[str, Program] = {}
        #: How many holes did not show in a file of their own.
        self.unconfirmed = 0
        #: Whether trials have stopped bringing anything new to check.
        self.is_exhausted = False
        #: The causes to steer away from.
        self._settled: list[Cause] = []
        self._queue: dict[Cause, Hole] = {}
        self._taken: set[Cause] = set()
        self._reductions: list[tuple[Cause, Promise[Hole]]] = []
        self._batch, self._lots = float(_FIRST_BATCH), 0

    def pass_over(self, programs: Iterable[Program]) -> list[Hole | None]:
        """The holes that these still show, whose causes are then not reported."""
        holes = self._replay(programs)
        for hole in filter(None, holes):
            self._note(cause_of(hole))
        return holes

    def adopt(self, programs: Iterable[Program]) -> None:
        """Confirm those of these shrunk programs that show a hole."""
        for hole in sorted(filter(None, self._replay(programs)), key=lambda each: self._reducer.cost(each.program)):
            self._settle(hole)
            self.after_step()

    def _replay(self, programs: Iterable[Program]) -> list[Hole | None]:
        outcomes = begin(together(map(self._oracle.examine, programs)))
        while not outcomes.is_kept:
            self.lanes.step(self.deadline)
        return [each if isinstance(each, Hole) else None for each in outcomes.value]

    def start_from(self, programs: Iterable[Program]) -> None:
        for program in programs:
            begin(self.extender.start_from(program))

    def search(self, goes_on: Callable[[], bool]) -> None:
        """Make new trials for as long as it says so."""
        while goes_on() and not self.is_exhausted:
            checked, self._lots = self.lanes.checked, 0
            self.lanes.step(self.deadline, lambda: goes_on() and self._supply())
            self._batch = min(self._batch * _GROWTH, _FULL_BATCH)
            self._attend()
            self.is_exhausted = self._lots >= _MOST_LOTS and self.lanes.checked == checked
            self.after_step()

    def finish(self) -> None:
        """Shrink and confirm what has been found."""
        while not self.lanes.is_idle or self._reductions or self._queue:
            self.lanes.step(self.deadline)
            self._attend()
            self.after_step()

    def _supply(self) -> bool:
        if self.lanes.waiting >= self._batch or self._lots >= _MOST_LOTS:
            return False
        self._lots += 1
        for _ in range(_LOT):
            begin(self.extender.trial())
        return True

    def _is_explained(self, cause: Cause) -> bool:
        return any(each.explains(cause) for each in self._settled)

    def _found(self, hole: Hole) -> None:
        cause = cause_of(hole)
        rival = self._queue.get(cause)
        if cause not in self._taken and (rival is None or hole.program.size < rival.program.size):
            self._queue[cause] = hole

    def _attend(self) -> None:
        done = [reduction.value for _, reduction in self._reductions if reduction.is_kept]
        self._reductions = [each for each in self._reductions if not each[1].is_kept]
        for hole in sorted(done, key=lambda each: len(each.program.features)):
            self._settle(hole)
        for cause in sorted(self._queue, key=lambda each: self._reducer.cost(self._queue[each].program)):
            if self._is_explained(cause):
                del self._queue[cause]
            elif len(self._reductions) < _MOST_REDUCTIONS and not any(c.explains(cause) for c, _ in self._reductions):
                self._taken.add(cause)
                reduction = self._reducer.reduce(
                    self._queue.pop(cause), lambda each: self._is_explained(cause_of(each))
                )
                self._reductions.append((cause, begin(reduction)))

    def _settle(self, hole: Hole) -> None:
        cause = cause_of(hole)
        if self._is_explained(cause):
            return
        self.reduced[hole.program.body] = hole.program
        if self._confirms:
            confirmed = self._confirm(hole)
            if confirmed is None:
                self.unconfirmed += 1
                return
            self.confirmed = {old: each for old, each in self.confirmed.items() if not cause.explains(old)}
            self.confirmed[cause] = confirmed
        self._note(cause)

    def _note(self, cause: Cause) -> None:
        """Beside a finding, one other may have all its features. From then on, they explain any program."""
        for old in list(self._settled):
            for inner, outer in ((old, cause), (cause, old)):
                if inner.is_within(outer) and not inner.explains(outer):
                    self._settled.append(inner._replace(last=frozenset()))
        self._settled = list(dict.fromkeys([*self._settled, cause]))
        wider = sorted((each for each in self.confirmed if cause.is_within(each)), key=lambda each: len(each.features))
        for each in wider[2:]:
            del self.confirmed[each]

    def _confirm(self, hole: Hole) -> Confirmed | None:
        """In a file of its own, by the real checker and a fresh run."""
        for file in files_of(hole, self.lanes):
            if hole.is_crash:
                if crash := self.lanes.spare.run([file], self.deadline).crash:
                    return Confirmed(hole, file, f"{self.lanes.checker.name} {crash}")
            elif (reply := self.lanes.execute(file)).outcome is Outcome.STUCK:
                output = self.lanes.spare.run([file], self.deadline)
                if output.status == 0 and output.accepts(0):
                    return Confirmed(hole, file, reply.text)
        return None


def files_of(hole: Hole, lanes: Lanes) -> list[str]:
    source = lanes.checker.source
    bodies = [hole.program.body, hole.body] if hole.is_crash else [hole.body]
    return [file for body in dict.fromkeys(bodies) for file in source.files(close(body, source.filler))]

"""One search of one checker: trials, the shrinking of what they find, and the confirming of what is new."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from tcverify.checkers.extending import Extender
from tcverify.checkers.grouping import Cause, explanations, representatives
from tcverify.checkers.lanes import Lanes
from tcverify.checkers.oracle import Hole, Oracle
from tcverify.checkers.reducing import Reducer
from tcverify.checkers.statements import Program, Statements
from tcverify.external.replies import Outcome

#: Checks in a batch: the first batch is small, so that a short search has several rounds.
_FIRST_BATCH, _FULL_BATCH, _GROWTH = 150, 700, 1.25
#: Trials that are begun at once, and the most such lots that go to fill one batch.
_LOT, _MOST_LOTS = 100, 100
#: One more hole may be shrunk at once for so many checks in a batch. Each takes several rounds of the checker, so
#: with fewer at once, holes are still waiting when the time runs out.
_CHECKS_FOR_A_HOLE = 12


class Confirmed(NamedTuple):
    hole: Hole
    file: str
    message: str


class Campaign:
    """Whatever stops it, `findings` and `leads` hold what it has so far."""

    def __init__(self, lanes: Lanes, statements: Statements, seed: int, confirms: bool = True) -> None:
        self.lanes, self._tasks, self._confirms = lanes, lanes.tasks, confirms
        self._oracle = Oracle(lanes)
        self.extender = Extender(statements, self._oracle, seed, self._found, self._is_avoided)
        self.reducer = Reducer(statements, self._oracle, self._tasks, self.extender.openings)
        #: When to raise `Stopped`, and what to call after each batch.
        self.deadline = math.inf
        self.after_step: Callable[[], None] = lambda: None
        #: The confirmed holes that stand for distinct causes.
        self.findings: list[Confirmed] = []
        #: How many holes did not show in a file of their own.
        self.unconfirmed = 0
        #: A hole waits in the queue, is shrunk, and becomes a lead if its cause is new. A lead is then confirmed.
        self._queue: dict[Cause, Hole] = {}
        self._shrinking: dict[int, Cause] = {}
        self.leads: list[Hole] = []
        self._confirmed: dict[Cause, Confirmed] = {}
        self._known: list[Hole] = []
        #: The causes of the known holes and the leads; and those that have ever left the queue.
        self._settled: list[Cause] = []
        self._taken: set[Cause] = set()
        self._numbers = count()
        self._batch, self._lots = float(_FIRST_BATCH), 0

    @property
    def unfinished(self) -> int:
        """How many holes are still to be shrunk or confirmed."""
        return len(self._queue) + len(self._shrinking) + sum(each.cause not in self._confirmed for each in self.leads)

    def pass_over(self, programs: Iterable[Program]) -> list[Hole | None]:
        """The holes that these still show, whose causes are then not reported."""
        outcomes = self._tasks.begin(self._tasks.together(map(self._oracle.examine, programs)))
        self.finish()
        holes = [each if isinstance(each, Hole) else None for each in outcomes.value]
        self._known += filter(None, holes)
        self._set_leads(self.leads)
        return holes

    def adopt(self, programs: Iterable[Program]) -> None:
        """Confirm those of these shrunk programs that show a hole."""

        async def replay(program: Program) -> None:
            if isinstance(hole := await self._oracle.examine(program), Hole):
                await self._settle(hole)

        for program in sorted(programs, key=self.reducer.cost):
            self._tasks.begin(replay(program))
        self.finish()

    def start_from(self, programs: Iterable[Program]) -> None:
        for program in programs:
            self._tasks.begin(self.extender.start_from(program))

    def search(self, goes_on: Callable[[], bool]) -> None:
        """Make new trials for as long as it says so, or until they bring nothing new to check."""
        while goes_on():
            self._lots = 0
            answered = self._step(lambda: goes_on() and self._supply())
            self._batch = min(self._batch * _GROWTH, _FULL_BATCH)
            if self._lots == _MOST_LOTS and not answered:
                return

    def finish(self) -> None:
        """Shrink and confirm what has been found."""
        while not self.lanes.is_idle or self._queue:
            self._step(lambda: False)

    def _step(self, supply: Callable[[], bool]) -> bool:
        answered = self.lanes.step(self.deadline, supply)
        self._start_reductions()
        self.after_step()
        return answered

    def _supply(self) -> bool:
        if self.lanes.waiting >= self._batch or self._lots == _MOST_LOTS or self._is_shrinking_a_crash:
            return False
        self._lots += 1
        for _ in range(_LOT):
            self._tasks.begin(self.extender.trial())
        return True

    @property
    def _is_shrinking_a_crash(self) -> bool:
        """Nothing new begins meanwhile, as each further crash in a batch costs a dozen runs of the checker."""
        return any(cause.is_crash for cause in self._shrinking.values())

    def _is_avoided(self, program: Program) -> bool:
        causes = Cause.of(program), Cause.of(program, is_crash=True)
        near = (each for each in (*self._settled, *self._shrinking.values()) if each.features <= program.features)
        return any(each.explains(cause) for each in near for cause in causes)

    def _is_settled(self, cause: Cause) -> bool:
        return any(each.explains(cause) for each in self._settled)

    def _is_in_hand(self, cause: Cause) -> bool:
        return any(each.explains(cause) for each in self._shrinking.values())

    def _found(self, hole: Hole) -> None:
        rival = self._queue.get(hole.cause)
        if hole.cause not in self._taken and (rival is None or hole.program.size < rival.program.size):
            self._queue[hole.cause] = hole

    def _start_reductions(self) -> None:
        for hole in sorted(self._queue.values(), key=lambda each: self.reducer.cost(each.program)):
            has_room = len(self._shrinking) < self._batch / _CHECKS_FOR_A_HOLE and not self._is_shrinking_a_crash
            if self._is_settled(hole.cause):
                del self._queue[hole.cause]
            elif has_room and not self._is_in_hand(hole.cause):
                del self._queue[hole.cause]
                self._taken.add(hole.cause)
                self._tasks.begin(self._shrink(hole))

    async def _shrink(self, hole: Hole) -> None:
        number = next(self._numbers)

        def is_wanted(smaller: Hole) -> bool:
            self._shrinking.pop(number, None)
            if self._is_settled(smaller.cause) or self._is_in_hand(smaller.cause):
                return False
            self._shrinking[number] = smaller.cause
            return True

        self._shrinking[number] = hole.cause
        if hole.is_crash and not any(cause.is_crash for cause in self._confirmed):
            await self._confirm(hole)  # the time may run out before a crash has been shrunk
        if shrunk := await self.reducer.reduce(hole, is_wanted):
            del self._shrinking[number]
            await self._settle(shrunk, instead_of=hole)

    async def _settle(self, hole: Hole, instead_of: Hole | None = None) -> None:
        self._set_leads([*self.leads, hole])
        if any(each is hole for each in self.leads) and not await self._confirm(hole, instead_of):
            self.unconfirmed += 1
            others = [each for each in self.leads if each is not hole]
            self._set_leads([*others, *(each.hole for each in self._confirmed.values())])

    def _set_leads(self, holes: list[Hole]) -> None:
        self.leads = representatives(holes, self._known)
        self._settled = explanations([*self._known, *self.leads])

    async def _confirm(self, hole: Hole, instead_of: Hole | None = None) -> bool:
        if not self._confirms:
            return True
        confirmed = await self._reproduce(hole)
        if confirmed is None:
            return False
        self._confirmed = {cause: each for cause, each in self._confirmed.items() if each.hole is not instead_of}
        self._confirmed[hole.cause] = confirmed
        holes = representatives((each.hole for each in self._confirmed.values()), self._known)
        self.findings = [self._confirmed[each.cause] for each in holes]
        return True

    async def _reproduce(self, hole: Hole) -> Confirmed | None:
        """In a file of its own, by the real checker and a fresh run."""
        for file in hole.files(self.lanes.checker.source):
            if hole.is_crash:
                if crash := (await self.lanes.check_alone(file)).crash:
                    return Confirmed(hole, file, f"{self.lanes.checker.name} {crash}")
            elif (reply := await self.lanes.execute(file)).outcome is Outcome.STUCK:
                output = await self.lanes.check_alone(file)
                if output.status == 0 and output.accepts(0):
                    return Confirmed(hole, file, reply.text)
        return None

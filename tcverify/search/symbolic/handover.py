"""Proving part of a bound on a spare core while the rest is still being unrolled.

A program that a round of unrolling does not cut already has its final outcome. So a part is the programs that the
last part's round cut and this round does not. Those that every part's round cut are left for the engine itself.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import partial

from tcverify.interpreter.tree import Program
from tcverify.logic.circuit import TRUE, Guard
from tcverify.logic.prover import Effort, Prover
from tcverify.model.syntax import Tree
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Task

#: Gates in a circuit that is worth a process, and by how much it must have grown to be worth another.
_WORTH_A_PROCESS, _GROWTH = 30_000, 1.25
#: One more than there are spare cores, so that the core is not idle between rounds. They give way to the engine.
_MOST_AT_ONCE, _NICENESS = 2, 2


class _Verdict(Enum):
    CLEAR = auto()


class Parts(Pool[int]):
    """Leaving it ends the processes. A part counts as clear only if its process says so."""

    def __init__(self, program: Program, solver: str, effort: Effort) -> None:
        super().__init__()
        self._program, self._solver, self._effort = program, solver, effort
        self._gates = 0
        #: Whether each part is known to hold no witness.
        self._is_clear: list[bool] = []
        #: The programs that are in no part.
        self.rest: Guard = TRUE

    def is_due(self) -> bool:
        gates = len(self._program.circuit.gates)
        return gates >= max(_WORTH_A_PROCESS, self._gates * _GROWTH) and len(self.unfinished()) < _MOST_AT_ONCE

    def hand_over(self, wanted: Sequence[Guard], cut: Guard) -> None:
        """Look among the rest for a program that is `wanted`, which none is that is `cut`. Those are the new rest."""
        program = self._program
        produce = partial(_search, program, self._solver, [*wanted, self.rest])
        self.submit(len(self._is_clear), Task(produce, program.space.syntax.rules, niceness=_NICENESS))
        self._is_clear.append(False)
        self._gates, self.rest = len(program.circuit.gates), cut

    def witness(self, wait: bool) -> Tree | None:
        """A program that some part has found. With `wait`, None means that all have ended."""
        began, found = time.perf_counter(), None
        while self.unfinished() and found is None:
            heard = list(self.listen(None if wait else 0))
            for number, item in heard:
                if item is _Verdict.CLEAR:
                    self._is_clear[number] = True
                    self._effort.queries += 1
                elif isinstance(item, Tree):
                    found = item
            if not (wait or heard):
                break
        self._effort.seconds += time.perf_counter() - began
        return found

    def are_clear(self) -> bool:
        return all(self._is_clear)

    def abandon(self) -> None:
        for number in self.unfinished():
            self.cancel(number)
        self.rest, self._is_clear = TRUE, []


def _search(program: Program, solver: str, guards: list[Guard]) -> Iterator[Tree | _Verdict]:
    prover = Prover(program.circuit, solver, Effort())
    prover.require(guards)
    model = prover.find([])
    yield program.root.decode(model) if model else _Verdict.CLEAR

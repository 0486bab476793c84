"""Unrolling on demand: a loop or a recursive call is followed only as far as some sample takes it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from tcverify.logic.circuit import Guard
from tcverify.logic.prover import Prover

if TYPE_CHECKING:
    from tcverify.logic.arithmetic import ArithmeticProver

#: Conflicts allowed to a query whose answer would be useful now, but can wait for the next round.
HASTY = 500


class Unrollable(Protocol):
    """An interpretation that may have been cut short."""

    def cuts(self) -> Sequence[Guard]:
        """When it is cut short, at each place."""

    def add_sample(self, model: Any) -> object: ...

    def interpret(self) -> None:
        """Again, as far as the samples go."""


def unroll(
    subject: Unrollable, prover: Prover | ArithmeticProver, given: Callable[[], Sequence[Guard]]
) -> Iterator[int]:
    """Until nothing is cut short where `given()` holds. Before each round, yields its number, counting from 1."""
    for round_ in itertools.count(1):
        if not subject.cuts():
            return
        yield round_
        if not [subject.add_sample(model) for model in prover.find_each(subject.cuts(), given(), HASTY)]:
            return
        subject.interpret()

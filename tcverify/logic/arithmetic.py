"""As `Prover`, for a circuit whose inputs may be tests on integers. Queries go to z3's theory of arithmetic."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import z3

from tcverify.logic.circuit import FALSE, Circuit, Guard
from tcverify.logic.prover import Effort, GaveUp


class Terms(Protocol):
    """Translates to z3."""

    def guard(self, guard: Guard, /) -> z3.BoolRef: ...
    def integer(self, value: Any, /) -> z3.ArithRef: ...


class ArithmeticModel:
    def __init__(self, model: z3.ModelRef, terms: Terms) -> None:
        self._model, self._terms = model, terms

    def __call__(self, guard: Guard) -> bool:
        return bool(self._model.eval(self._terms.guard(guard), model_completion=True))

    def integer(self, value: object) -> int:
        return int(self._model.eval(self._terms.integer(value), model_completion=True).as_long())


class ArithmeticProver:
    def __init__(self, circuit: Circuit, terms: Terms, effort: Effort) -> None:
        self._solver, self._circuit, self._terms, self._effort = z3.Solver(), circuit, terms, effort
        self._facts_sent = 0

    def find(self, guards: Sequence[Guard]) -> ArithmeticModel | None:
        if FALSE in guards:
            return None
        assumptions, facts = list(map(self._terms.guard, guards)), self._circuit.facts
        self._solver.add([z3.Or(list(map(self._terms.guard, clause))) for clause in facts[self._facts_sent :]])
        self._facts_sent = len(facts)
        started = time.perf_counter()
        answer = self._solver.check(assumptions)
        self._effort.seconds += time.perf_counter() - started
        self._effort.queries += 1
        if answer == z3.unknown:
            raise GaveUp
        return ArithmeticModel(self._solver.model(), self._terms) if answer == z3.sat else None

    def find_each(self, targets: Sequence[Guard], given: Sequence[Guard], conflicts: int) -> Iterator[ArithmeticModel]:
        """Just one model, if there is any."""
        return filter(None, [self.find([*given, self._circuit.any_of(targets)])])

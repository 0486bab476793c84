"""SAT solvers behind one small door. Each is imported only when it is chosen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

#: What each solver imports. The first is the default.
SOLVERS = {"cadical": "pysat.solvers", "z3": "z3"}
#: Most guards are false in any one run, hence the phase. Our queries need few conflicts, but each conflict runs much
#: of the circuit, and so does each restart, change of phase or probe. So the solver does as few of those as it can.
_CADICAL_OPTIONS = {
    "stabilizeonly": 1,
    **dict.fromkeys(("phase", "rephase", "lucky", "walk", "probe", "vivify", "chrono", "ilb"), 0),
}


class Solver(Protocol):
    """An incremental solver over variables numbered from 1."""

    def add(self, clauses: Sequence[Sequence[int]]) -> None: ...

    def solve(self, assumptions: Sequence[int], conflicts: int | None) -> bool | None:
        """Whether there is a model; None if the solver gave up, as it does after `conflicts` conflicts."""

    def model(self) -> Callable[[int], bool]:
        """The value of each variable in the model that `solve` has just found."""


class Cadical:
    def __init__(self) -> None:
        from pysat.solvers import Cadical195

        self._solver = Cadical195()
        self._solver.configure(_CADICAL_OPTIONS)

    def add(self, clauses: Sequence[Sequence[int]]) -> None:
        add = self._solver.add_clause
        for clause in clauses:
            add(clause)

    def solve(self, assumptions: Sequence[int], conflicts: int | None) -> bool | None:
        if conflicts is None:
            return self._solver.solve(assumptions)
        self._solver.conf_budget(conflicts)
        return self._solver.solve_limited(assumptions)

    def model(self) -> Callable[[int], bool]:
        values = self._solver.get_model()
        return lambda variable: variable <= len(values) and values[variable - 1] > 0


class Z3:
    def __init__(self) -> None:
        import z3

        self._z3 = z3
        self._context = z3.Context()
        self._solver = z3.SolverFor("QF_FD", ctx=self._context)
        self._declared = 0

    def _variable(self, number: int) -> Any:
        return self._z3.Bool(f"v{number}", self._context)

    def add(self, clauses: Sequence[Sequence[int]]) -> None:
        # One parse of a long text is many times quicker than a call for each literal.
        top = max((abs(literal) for clause in clauses for literal in clause), default=0)
        lines = [f"(declare-const v{number} Bool)" for number in range(self._declared + 1, top + 1)]
        self._declared = max(self._declared, top)
        for clause in clauses:
            literals = " ".join([f"v{each}" if each > 0 else f"(not v{-each})" for each in clause])
            lines.append(f"(assert (or {literals}))" if clause else "(assert false)")
        self._solver.from_string("\n".join(lines))

    def solve(self, assumptions: Sequence[int], conflicts: int | None) -> bool | None:
        z3 = self._z3
        self._solver.set("max_conflicts", conflicts or 2**32 - 1)
        answer = self._solver.check([self._variable(a) if a > 0 else z3.Not(self._variable(-a)) for a in assumptions])
        if answer == z3.unknown and "memory" in self._solver.reason_unknown():
            raise MemoryError
        return None if answer == z3.unknown else answer == z3.sat

    def model(self) -> Callable[[int], bool]:
        model = self._solver.model()
        return lambda variable: bool(self._z3.is_true(model[self._variable(variable)]))


def make_solver(name: str) -> Solver:
    return Z3() if name == "z3" else Cadical()

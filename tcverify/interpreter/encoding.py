"""A question about every program in a bound, as a circuit."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from tcverify.interpreter import conditions, scalars, sequences
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.machine import Machine
from tcverify.interpreter.nodes import Objects
from tcverify.interpreter.signals import Assumptions
from tcverify.interpreter.summary import CUT, DISCARD, FUEL, Summary, cuts
from tcverify.interpreter.tree import Program
from tcverify.interpreter.values import Value
from tcverify.logic.circuit import FALSE, TRUE, Circuit, Guard
from tcverify.model.outcomes import Label
from tcverify.model.space import Space
from tcverify.model.syntax import Dialect, Sort, Tree


@dataclass(frozen=True)
class Stages:
    """The two functions to run, and the labels for what they cannot say themselves. See `search.question.Question`."""

    premise: Callable[[Any], object]
    conclusion: Callable[[Any, Any], object]
    dialect: Dialect | None
    admitted: Label
    skipped: Label
    overflows: tuple[Label, Label]


@dataclass
class Outcomes:
    """For each program, exactly one of the labels, cuts and refusals holds."""

    labels: dict[Label, Guard]
    #: The premise holds; the labels that a program can have if it does not; and it holds and is not then skipped.
    entered: Guard
    early: dict[Label, Guard]
    admitted: Guard
    marks: dict[str, Guard]
    cuts: list[Guard]
    #: By file, line and construct.
    refusals: dict[Any, Guard]


class Encoding:
    def __init__(
        self, stages: Stages, space: Space, depth: int | None, size: int | None, fuel: int, assumptions: Assumptions
    ) -> None:
        self.stages = stages
        self.circuit = Circuit()
        self.pool = Pool(self.circuit, assumptions)
        self.machine = Machine(self.pool, fuel)
        self._space = space
        self.plant(depth, size)

    def plant(self, depth: int | None, size: int | None, sort: Sort | None = None) -> None:
        """Start on a new tree. What has been compiled, and calls that do not depend on the program, are kept."""
        dialect = self.stages.dialect
        self.program = Program(self.circuit, self._space, depth, size, sort)
        self._is_program: Guard | None = None
        self.objects = Objects(self.machine, self.program)
        self.copy = self.objects if dialect is None else Objects(self.machine, self.program, dialect)

    def add_sample(self, tree: Tree, switches: list[Guard]) -> int:
        bit = self.program.add_sample(tree)
        for switch in switches:
            self.circuit.sample(switch, bit)
        return bit

    def interpret(self) -> Outcomes:
        """Run both stages, unrolled as far as the samples go. Whatever is complete is reused from the last time."""
        stages, circuit, pool, samples = self.stages, self.circuit, self.pool, self.program.samples
        labels: dict[Label, list[Guard]] = {}
        is_program = self._is_program = self._is_program or conditions.is_program(self.program)
        if is_program != TRUE:
            labels[stages.skipped] = [-is_program]
            samples = samples and samples & circuit.signature(is_program)
        first = self.machine.call(stages.premise, [self.objects.root()], samples=samples)
        self._sort(labels, is_program, first, sequences.item(pool, first.value, 0)[1], stages.overflows[0])
        entered = circuit.any_of(labels.pop(stages.admitted, []))
        early = {label: circuit.any_of(guards) for label, guards in labels.items()}
        calls = [(is_program, first)]
        if entered != FALSE:
            arguments = [self.copy.root(), sequences.item(pool, first.value, 1)[1]]
            samples = samples and samples & circuit.signature(entered)
            second = self.machine.call(stages.conclusion, arguments, first.writes, samples)
            self._sort(labels, entered, second, second.value, stages.overflows[1])
            calls.append((entered, second))
        marks: dict[str, list[Guard]] = {}
        refusals: dict[Hashable, list[Guard]] = {}
        for guard, summary in calls:
            for label, when in summary.marks.items():
                marks.setdefault(label, []).append(circuit.both(guard, when))
            for reason in summary.aborts.keys() - {CUT, DISCARD, FUEL}:
                refusals.setdefault(reason, []).append(circuit.both(guard, summary.aborts[reason]))
        merged = {label: circuit.any_of(guards) for label, guards in labels.items()}
        unfinished = circuit.both(entered, calls[-1][1].aborts.get(CUT, FALSE))
        admitted = circuit.all_of([entered, -merged.get(stages.skipped, FALSE), -unfinished])
        return Outcomes(
            merged,
            entered,
            early,
            admitted,
            {label: circuit.both(admitted, circuit.any_of(guards)) for label, guards in marks.items()},
            cuts(circuit, calls),
            {reason: circuit.any_of(refusals[reason]) for reason in sorted(refusals)},  # type: ignore[type-var]
        )

    def _sort(
        self, labels: dict[Label, list[Guard]], guard: Guard, summary: Summary, label: Value, overflow: Label
    ) -> None:
        both = self.circuit.both
        returned = both(guard, summary.returns)
        for constant, when in scalars.constants(self.pool, label).items():
            labels.setdefault(constant.python, []).append(both(returned, when))
        # A stage lets nothing out but signals: this is a RecursionError that the user's code raised itself.
        endings = [(overflow, summary.raises), (overflow, summary.aborts.get(FUEL, FALSE))]
        for name, when in [*endings, (self.stages.skipped, summary.aborts.get(DISCARD, FALSE))]:
            if when != FALSE:
                labels.setdefault(name, []).append(both(guard, when))

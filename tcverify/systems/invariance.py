"""Checking that an invariant holds at first, survives every step, and excludes the error."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from tcverify.errors import Halt, Refusal, Stopped
from tcverify.interpreter.kinds import SCALAR, STATIC
from tcverify.interpreter.signals import Assumptions, Restart, Unsupported
from tcverify.interpreter.summary import Heap
from tcverify.interpreter.values import Value
from tcverify.logic.circuit import TRUE, Guard
from tcverify.logic.prover import Effort, GaveUp
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.systems.formula import Call, Formula, Numbers, location
from tcverify.systems.inputs import LONGEST_RANGE
from tcverify.systems.problem import Problem, Transition, transitions
from tcverify.systems.shapes import AnyState, Membership, Shape, shape_of
from tcverify.systems.stepper import Stepper


class Flaw(Enum):
    """With CRASH, OUT_OF_FUEL and REACHED (by a step), the ways in which a proof can fail."""

    FALSE_AT_FIRST = auto()
    OUTSIDE_AT_FIRST = auto()
    STUCK_AT_FIRST = auto()
    ALLOWS_ERROR = auto()
    BROKEN = auto()
    LEAVES = auto()


@dataclass(frozen=True)
class Counterstep:
    """The obligation that fails, a state in which it does, and the input if it takes a step."""

    kind: Flaw | Label
    state: object
    given: str | None = None


def induct(problem: Problem, invariant: Callable[..., object]) -> tuple[Shape, Counterstep | None]:
    """The states that the proof ranges over, and why it fails, if it does. Raises `Refusal` where it cannot tell."""
    gc.disable()
    initial = Stepper(problem, metered=False).initial
    try:
        try:
            return _attempt(problem, invariant, initial, listed=False)
        except (Refusal, Unsupported):  # listed numbers allow more operations, but cost more
            return _attempt(problem, invariant, initial, listed=True)
    except Unsupported as error:
        raise Refusal(*location(problem.system.step), str(error)) from None
    except GaveUp:
        raise Stopped(Halt.SOLVER_GAVE_UP) from None


def _attempt(
    problem: Problem, invariant: Callable[..., object], initial: object, listed: bool
) -> tuple[Shape, Counterstep | None]:
    shape, assumptions, inputs = shape_of(Any, initial), Assumptions(), problem.inputs
    numbers: Numbers = {
        sort: ranges for sort, ranges in inputs.ranges.items() if not listed or any(r[LONGEST_RANGE:] for r in ranges)
    }
    numbers |= dict.fromkeys(inputs.any_integer)
    while True:
        try:
            proof = _Proof(Formula(problem, assumptions, Effort(), numbers, arithmetic=True), invariant, shape, listed)
            return shape, proof.failure(initial)
        except Restart:
            continue


class _Proof:
    def __init__(self, formula: Formula, invariant: Callable[..., object], shape: Shape, listed: bool) -> None:
        self.formula, self.shape, self.circuit = formula, shape, formula.circuit
        system = formula.problem.system
        self.judge, self.advance = transitions(system)
        #: Ends as REACHED where the invariant holds.
        self.test = transitions(replace(system, error=invariant, goal=None))[0]
        self.state = AnyState(formula, shape, listed)
        self.in_place = False

    def call(self, function: Transition, arguments: list[Value], heap: Heap, given: Guard) -> tuple[Call, Heap]:
        call = Call(self.formula, function, arguments, heap, given)
        call.refuse()
        return call, {**heap, **call.summary.writes}

    def failure(self, initial: object) -> Counterstep | None:
        formula, state = self.formula, self.state
        tested, _ = self.call(self.test, [state.value], state.heap, TRUE)
        assumed = tested.ends(Ending.REACHED)
        judged, _ = self.call(self.judge, [state.value], state.heap, assumed)
        given = formula.new_input()
        stepped, heap = self.call(self.advance, [state.value, given.root()], state.heap, assumed)
        went_on, after = stepped.ends(Ending.FINE), stepped.value(Ending.FINE)
        self.in_place = any(map(state.owns, stepped.summary.writes))
        membership = Membership(formula, heap, self.in_place)
        inside = self.circuit.both(membership.holds(after, self.shape), -membership.is_global(state))
        retested, _ = self.call(self.test, [after], heap, went_on)
        self.require_no_memory([tested, judged, stepped, retested])
        if cause := self.failure_at_first(initial):
            return Counterstep(cause, initial)
        if model := formula.find(judged.ends(Ending.REACHED, Fault.CRASH)):
            return Counterstep(Flaw.ALLOWS_ERROR, state.decode(model))
        for kind, guard in (
            (Ending.REACHED, stepped.ends(Ending.REACHED)),
            (Fault.CRASH, stepped.ends(Fault.CRASH)),
            (Ending.OUT_OF_FUEL, self.circuit.either(stepped.out_of_fuel, retested.out_of_fuel)),
            (Flaw.BROKEN, self.circuit.both(went_on, -retested.ends(Ending.REACHED))),
            (Flaw.LEAVES, self.circuit.both(went_on, -inside)),
        ):
            if model := formula.find(guard):
                return Counterstep(kind, state.decode(model), given.text(model))
        return None

    def failure_at_first(self, initial: object) -> Flaw | None:
        find = self.formula.find
        judged, heap = self.call(self.judge, [self.formula.machine.lifter.lift(initial)], {}, TRUE)
        if find(-judged.ends(Ending.FINE)):
            return Flaw.FALSE_AT_FIRST
        start = judged.value(Ending.FINE)
        if find(-self.call(self.test, [start], heap, TRUE)[0].ends(Ending.REACHED)):
            return Flaw.FALSE_AT_FIRST
        if find(-Membership(self.formula, heap, self.in_place).holds(start, self.shape)):
            return Flaw.OUTSIDE_AT_FIRST
        first, _ = self.call(self.advance, [start, self.formula.new_input().root()], heap, TRUE)
        return (
            None
            if find(self.circuit.either(first.ends(Ending.FINE, Ending.REACHED, Fault.CRASH), first.out_of_fuel))
            else Flaw.STUCK_AT_FIRST
        )

    def require_no_memory(self, calls: list[Call]) -> None:
        """The values in a state must be all that a step depends on."""
        pool = self.formula.pool
        for call in calls:
            if any(slot.anchor is None and not self.state.owns(slot) for slot in call.summary.writes):
                raise Unsupported("a change to something outside the state, such as a global, in a proof")
        objects = ~(pool.family[SCALAR] | pool.family[STATIC] | pool.missing.mask)
        for a, b in pool.identity_tests:
            if a.mask & b.mask & objects:
                raise Unsupported("comparing objects by identity in a proof; use an Enum, or == on dataclasses")

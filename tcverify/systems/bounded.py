"""`symbolic` for systems: the user's step, unrolled one input at a time on one incremental solver."""

from __future__ import annotations

import gc
import time
from collections.abc import Hashable, Iterator

from tcverify.errors import DependsOnOrder, Halt, Refusal, Stopped
from tcverify.interpreter import scalars
from tcverify.interpreter.kinds import INSTANCE, SYMBOLIC, TUPLE, UNBOUNDED
from tcverify.interpreter.signals import Assumptions, Restart, Unsupported
from tcverify.interpreter.summary import Heap
from tcverify.interpreter.values import Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard
from tcverify.logic.prover import Effort, GaveUp
from tcverify.model.outcomes import Ending, Label
from tcverify.runtime.pool import isolated
from tcverify.search.events import Progress
from tcverify.systems.formula import Call, Formula, Input, Numbers, location
from tcverify.systems.problem import ENDINGS, Cleared, Problem, Traced, TraceEvent, transitions
from tcverify.systems.stepper import Stepper

_MANY_NUMBERS = 24


def search(problem: Problem) -> Iterator[TraceEvent]:
    gc.disable()  # the circuit only grows
    assumptions, effort, started = Assumptions(), Effort(), time.perf_counter()
    initial = Stepper(problem, metered=False).initial
    numbers: Numbers = {sort: ranges for sort, ranges in problem.inputs.ranges.items() if int in sort.open_to}
    while True:
        formula = Formula(problem, assumptions, effort, numbers)
        try:
            for event in _unroll(formula, initial):
                yield event
                seconds = {"solve": effort.seconds, "encode": time.perf_counter() - started - effort.seconds}
                depth = f"depth {event.depth}" if isinstance(event, Cleared) and event.depth else ""
                yield Progress(depth, {"gates": len(formula.circuit.gates), "queries": effort.queries, **seconds})
            return
        except Restart:
            continue
        except Unsupported as error:
            raise Refusal(*location(problem.system.step), str(error)) from None
        except GaveUp:
            raise Stopped(Halt.SOLVER_GAVE_UP) from None
        except RecursionError:
            raise Stopped(Halt.OUT_OF_STACK) from None


def _unroll(formula: Formula, initial: object) -> Iterator[TraceEvent]:
    problem, tidier = formula.problem, _Tidier(formula)
    judge, advance = transitions(problem.system)
    inputs: list[Input] = []
    heap: Heap = {}
    call = Call(formula, judge, [formula.machine.lifter.lift(initial)], heap, TRUE)
    moves = out_of_fuel = False
    while True:
        for label in ENDINGS:
            if model := formula.find(call.ends(label)):
                yield _confirmed(formula, Traced(tuple(each.text(model) for each in inputs), label))
                return
        call.refuse()
        out_of_fuel = out_of_fuel or formula.find(call.out_of_fuel) is not None
        alive = call.ends(Ending.FINE)
        # Whether any run is left is asked only now and then: it can be as hard as the search.
        if len(inputs).bit_count() == 1 and formula.find(alive) is None:
            alive = FALSE
        moves = moves or (bool(inputs) and alive != FALSE)
        yield Cleared(None if alive == FALSE else len(inputs), moves, out_of_fuel)
        if alive == FALSE or len(inputs) == problem.depth:
            return
        state = tidier.tidy(call.value(Ending.FINE), alive)
        heap = heap | {slot: tidier.tidy(value, alive) for slot, value in call.summary.writes.items()}
        inputs.append(formula.new_input())
        call = Call(formula, advance, [state, inputs[-1].root()], heap, alive)


class _Tidier:
    """Rewrites a state between two steps, so that neither its alternatives nor its impossible numbers pile up."""

    def __init__(self, formula: Formula) -> None:
        self._formula, self._pool = formula, formula.pool
        #: An integer with more values than this is worth asking the solver about.
        self._many = _MANY_NUMBERS

    def tidy(self, value: Value, alive: Guard) -> Value:
        """The same value wherever `alive` holds. A choice among like records becomes one record of choices."""
        pool = self._pool
        if not value.flags & SYMBOLIC:
            return value
        if value.mask == pool.int.bit:
            return value if value.flags & UNBOUNDED else self._possible(value, alive)
        parts, groups = [], dict[Hashable, dict[Record, Guard]]()
        for leaf, guard in pool.leaves(value).items():
            if type(leaf) is Record and leaf.original is None and leaf.kind.family in (TUPLE, INSTANCE):
                groups.setdefault((leaf.kind, leaf.names, len(leaf.items)), {})[leaf] = guard
            else:
                parts.append((guard, leaf))
        for group in groups.values():
            first, guards = next(iter(group)), list(group.values())
            columns = zip(*(record.items for record in group), strict=True)
            items = tuple(self.tidy(pool.merge(list(zip(guards, each, strict=True))), alive) for each in columns)
            parts.append((pool.circuit.any_of(guards), pool.record(first.kind, first.names, items)))
        return pool.merge(parts) if groups else value

    def _possible(self, value: Value, alive: Guard) -> Value:
        """Arithmetic pairs every value of one operand with every value of the other, though few occur together."""
        try:
            cases = scalars.constants(self._pool, value)
        except Unsupported:  # which matters only if some later step looks at it
            return value
        if len(cases) <= self._many:
            return value
        unseen, any_of = dict(cases), self._pool.circuit.any_of
        while model := self._formula.find(alive, any_of(list(unseen.values()))):
            remaining = {constant: guard for constant, guard in unseen.items() if not model(guard)}
            if len(remaining) == len(unseen):
                return value
            unseen = remaining
        self._many = max(self._many, 2 * (len(cases) - len(unseen)))
        possible = [(guard, constant) for constant, guard in cases.items() if constant not in unseen]
        return self._pool.merge(possible) if possible else value


def _confirmed(formula: Formula, found: Traced) -> Traced:
    """Sets are iterated in every order at once, so a trace may need an order that CPython never uses."""

    problem = formula.problem

    def label() -> Label:
        stepper = Stepper(problem)
        return list(stepper.follow(map(stepper.read, found.trace)))[-1].label

    if (guesses := formula.machine.guesses) and isolated(label, None) != found.label:
        raise DependsOnOrder(*next(iter(guesses.values())), "a result that depends on the order of a set")
    return found

"""A system's inputs and calls as one growing circuit, with a solver to ask about it."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from tcverify.errors import Refusal
from tcverify.interpreter import scalars, sequences
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.machine import Machine
from tcverify.interpreter.nodes import Objects
from tcverify.interpreter.signals import Assumptions
from tcverify.interpreter.summary import CUT, FUEL, Heap, cuts
from tcverify.interpreter.tree import Position, Program
from tcverify.interpreter.unrolling import unroll
from tcverify.interpreter.values import Value
from tcverify.logic.circuit import FALSE, TRUE, Circuit, Guard
from tcverify.logic.prover import Effort, Model, Prover
from tcverify.model.outcomes import Label
from tcverify.model.source import code_of
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.systems.problem import Problem, Transition

if TYPE_CHECKING:
    from tcverify.logic.arithmetic import ArithmeticProver

#: The numbers that a sort admits where they are not listed: some ranges, or, for None, every integer.
Numbers = dict[Sort, list[range] | None]


class Formula:
    """With `numbers`, or if `arithmetic` is asked for, queries go to z3's theory of integers and not to SAT."""

    def __init__(
        self, problem: Problem, assumptions: Assumptions, effort: Effort, numbers: Numbers, arithmetic: bool = False
    ) -> None:
        self.problem, self.numbers = problem, numbers
        self.circuit = Circuit()
        self.pool = Pool(self.circuit, assumptions)
        self.machine = Machine(self.pool, problem.fuel)
        self.prover: Prover | ArithmeticProver
        if numbers or arithmetic:
            from tcverify.interpreter.smt import Translator
            from tcverify.logic.arithmetic import ArithmeticProver

            self.prover = ArithmeticProver(self.circuit, Translator(self.pool), effort)
        else:
            self.prover = Prover(self.circuit, problem.solver, effort)
        self._programs: list[Program] = []
        self._samples = 0

    def new_input(self) -> Input:
        inputs = self.problem.inputs
        self._programs.append(Program(self.circuit, inputs.space, None, inputs.size))
        return Input(self, self._programs[-1])

    def new_integer(self, ranges: Sequence[range] | None) -> Value:
        """A variable that may be any number in the ranges."""
        from tcverify.interpreter.smt import unbounded

        variable = unbounded(self.pool)
        if ranges is not None:
            self.circuit.facts.append([self.within(variable, each) for each in ranges])
        return variable

    def within(self, value: Value, numbers: range) -> Guard:
        """Whether an `int` is in a range that ascends."""
        pool = self.pool
        least, most, step = pool.const(numbers[0]), pool.const(numbers[-1]), pool.const(numbers.step)
        guards = [scalars.holds(pool, operator.le, least, value), scalars.holds(pool, operator.le, value, most)]
        if numbers.step > 1:
            remainder = pool.lazy(pool.int, operator.mod, value, step)
            guards.append(scalars.holds(pool, operator.eq, remainder, pool.const(numbers[0] % numbers.step)))
        return self.circuit.all_of(guards)

    def find(self, *guards: Guard) -> Any:
        """A model in which the guards hold, or None."""
        return self.prover.find([*guards, *self.within_size()])

    def within_size(self) -> list[Guard]:
        return [program.at_most(self.problem.inputs.size) for program in self._programs]

    def new_sample(self, model: Model) -> int:
        """Make the model a sample of the whole circuit. Gives its bit."""
        bit, self._samples = 1 << self._samples, self._samples + 1
        for variable, conjuncts in enumerate(self.circuit.gates):
            if variable > TRUE and not conjuncts and model(variable):
                self.circuit.sample(variable, bit)
        return bit


class Call:
    """A call of a function that returns a label and a value, unrolled as far as any run goes for which `given` holds.

    Each guard that says how it ends includes `given`.
    """

    def __init__(
        self, formula: Formula, function: Transition, arguments: Sequence[Value], heap: Heap, given: Guard
    ) -> None:
        self._formula, self._given, self._samples = formula, given, 0
        self._call = partial(formula.machine.call, function, arguments, heap)
        self.interpret()
        for _ in unroll(self, formula.prover, lambda: [given, *formula.within_size()]):
            pass
        pool, circuit, summary = formula.pool, formula.circuit, self.summary
        returned = circuit.both(given, summary.returns)
        labels = scalars.constants(pool, sequences.item(pool, summary.value, 0)[1])
        self._labels = {label.python: circuit.both(returned, guard) for label, guard in labels.items()}
        # The function lets nothing out but signals: what it raises is a RecursionError of the user's own.
        self.out_of_fuel = circuit.both(given, circuit.either(summary.raises, summary.aborts.get(FUEL, FALSE)))

    def interpret(self) -> None:
        self.summary = self._call(self._samples)

    def cuts(self) -> list[Guard]:
        return cuts(self._formula.circuit, [(TRUE, self.summary)]) if CUT in self.summary.aborts else []

    def add_sample(self, model: Model) -> None:
        self._samples |= self._formula.new_sample(model)

    def ends(self, *labels: Label) -> Guard:
        return self._formula.circuit.any_of([self._labels.get(label, FALSE) for label in labels])

    def value(self, label: Label) -> Value:
        """What comes with a label, for use only where the call ends with it."""
        pool, parts = self._formula.pool, []
        for row, guard in pool.leaves(self.summary.value).items():
            if pool.const(label) in scalars.constants(pool, sequences.item(pool, row, 0)[1]):
                parts.append((guard, sequences.item(pool, row, 1)[1]))
        return pool.merge(parts)

    def refuse(self) -> None:
        """Raise `Refusal` if some run gets to Python that cannot be modelled."""
        aborts = self.summary.aborts
        for reason in sorted(reason for reason in aborts if isinstance(reason, tuple)):
            if self._formula.find(self._given, aborts[reason]):
                raise Refusal(*reason)


class Input(Objects):
    """One input, which may be any in the grammar. A number that is not listed is a variable."""

    def __init__(self, formula: Formula, program: Program) -> None:
        super().__init__(formula.machine, program)
        self._formula = formula
        self._variables: dict[Position, Value] = {}

    def _is_variable(self, sort: Sort, rule: Rule) -> bool:
        numbers = self._formula.numbers
        if sort not in numbers or rule.kind != "atom":
            return False
        return type(rule.make) is int if numbers[sort] is None else rule in self._formula.problem.inputs.stand_ins

    def build(self, position: Position, rule: Rule) -> Value:
        sort = position.shape.sort
        if not self._is_variable(sort, rule):
            return super().build(position, rule)
        if position not in self._variables:
            self._variables[position] = self._formula.new_integer(self._formula.numbers[sort])
        return self._variables[position]

    def text(self, model: Any) -> str:
        def filled(position: Position | None, tree: Tree) -> Tree:
            if position is None:
                return tree
            if position in self._variables and self._is_variable(position.shape.sort, tree.rule):
                return Tree(Rule("atom", model.integer(self._variables[position])))
            children = map(position.children.get, position.shape.fields[tree.rule])
            return Tree(tree.rule, tuple(map(filled, children, tree.children)))

        return self._formula.problem.inputs.text(filled(self.program.root, self.program.root.decode(model)))


def location(function: object) -> tuple[str, int]:
    """Where a callable is defined, for a refusal that has no line of its own."""
    code = code_of(function)
    return (code.co_filename, code.co_firstlineno) if code else ("<system>", 0)

"""Covering a depth one level at a time, where code sees a subtree only through a few calls.

A checker and an evaluator that recurse on structure learn nothing of a child but the outcomes of their calls on
it. However many subtrees there are of some depth, they have few combinations of those outcomes. So we list the
combinations at each depth from the list for the depth below, with one node's worth of circuit, and a level costs
the same whether it has three positions or thirty thousand. The lists are exact. If any code looks at a child
in another way, the attempt is given up and the whole tree is encoded instead.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple

from tcverify.interpreter import scalars
from tcverify.interpreter.calling import Request
from tcverify.interpreter.compiler.code import Code
from tcverify.interpreter.conditions import has_a_condition
from tcverify.interpreter.encoding import Encoding, Outcomes
from tcverify.interpreter.kinds import HAS_REF, SYMBOLIC
from tcverify.interpreter.nodes import Objects
from tcverify.interpreter.signals import Peek, Unsupported
from tcverify.interpreter.summary import CUT, FUEL, Summary
from tcverify.interpreter.tree import Position, Shape
from tcverify.interpreter.values import Cell, Lazy, Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard
from tcverify.logic.prover import Prover
from tcverify.model.syntax import Sort

#: Beyond this many combinations, the whole tree is likely to be quicker.
_MOST_ROWS = 150
_MOST_OBSERVATIONS = 12


class CannotFold(Exception):
    """The code does not treat subtrees in this way."""


class TooDeep(CannotFold):
    """Some call might run out of fuel at this depth."""


class _NewObservation(Exception):
    """The lists lack a call that is made, so they must be made again."""


class _Observation(NamedTuple):
    """A call on a subtree of the program, or of its copy. None marks the subtree's place among the inputs."""

    on_copy: bool
    code: Code
    inputs: tuple[Value | None, ...]


class _Outcome(NamedTuple):
    #: "value", "error", or the reason for an abort.
    how: Hashable
    value: Value
    marks: tuple[str, ...]


class _Listing(NamedTuple):
    rows: list[tuple[_Outcome, ...]]
    #: For each observation, the fuel that it needs.
    nesting: list[dict[Hashable, int]]


class Folder:
    def __init__(self, encoding: Encoding, prover: Prover) -> None:
        self._encoding, self._prover, self._pool = encoding, prover, encoding.pool
        self._observations: dict[Hashable, list[_Observation]] = {}  # by sort
        self._listings: dict[Hashable, _Listing] = {}  # by sort and depth
        self._choices: dict[Position, list[Guard]] = {}
        encoding.machine.observe = self._observe

    def outcomes(self, depth: int) -> Outcomes:
        """How the programs of a depth can end. The guards do not say which programs those are."""
        if any(map(has_a_condition, self._encoding.program.space.syntax.sorts)):
            raise CannotFold  # whether a subtree may stand somewhere depends on more than its outcomes
        while True:
            try:
                self._plant(depth, None)
                outcomes = self._encoding.interpret()
            except _NewObservation:
                self._listings.clear()
            except (Peek, Unsupported):
                raise CannotFold from None
            else:
                if outcomes.cuts:
                    raise CannotFold
                return outcomes

    def _plant(self, depth: int, sort: Sort | None) -> None:
        """Start on a tree of one node, after listing what its children can do."""
        encoding = self._encoding
        encoding.plant(depth, None, sort)
        if not encoding.objects.is_node(encoding.program.root.shape):
            raise CannotFold
        for shape in list(self._closed_below(encoding.program.root)):
            self._list(shape)
        encoding.plant(depth, None, sort)
        for objects in (encoding.objects, encoding.copy):
            objects.is_closed = self._is_closed

    def _is_closed(self, position: Position) -> bool:
        return position.parent is not None and self._encoding.objects.is_node(position.shape)

    def _closed_below(self, position: Position, levels: int = 4) -> Iterator[Shape]:
        if not levels:
            raise CannotFold
        for key in position.shape.rooms:
            child = position.child(key)
            yield from [child.shape] if self._is_closed(child) else self._closed_below(child, levels - 1)

    def _list(self, shape: Shape) -> None:
        observations = self._observations.get(shape.sort)
        if not observations or (shape.sort, shape.depth) in self._listings:
            return
        self._plant(shape.depth, shape.sort)
        encoding, summaries = self._encoding, []
        for on_copy, code, inputs in observations:
            node = (encoding.copy if on_copy else encoding.objects).root()
            summaries.append(encoding.machine.invoke(Request(code, tuple(each or node for each in inputs))))
        columns = [self._alternatives(summary) for summary in summaries]
        rows: list[tuple[list[Guard], tuple[_Outcome, ...]]] = [([], ())]
        for column in columns:
            longer = []
            for given, row in rows:
                for model in self._prover.find_each(list(column), given, None):
                    guard = next(guard for guard in column if model(guard))
                    longer.append(([*given, guard], (*row, column[guard])))
                    if len(longer) > _MOST_ROWS:
                        raise CannotFold
            rows = longer
        self._listings[shape.sort, shape.depth] = _Listing([row for _, row in rows], [s.nesting for s in summaries])

    def _alternatives(self, summary: Summary) -> dict[Guard, _Outcome]:
        pool, both = self._pool, self._pool.circuit.both
        if FUEL in summary.aborts:
            raise TooDeep
        if summary.reads or CUT in summary.aborts or self._encoding.machine.guesses:
            raise CannotFold
        found: dict[_Outcome, list[Guard]] = {}
        for how, when, value in (("value", summary.returns, summary.value), ("error", summary.raises, summary.error)):
            for guard, ground in self._ground(value):
                found.setdefault(_Outcome(how, ground, ()), []).append(both(when, guard))
        found.update({_Outcome(reason, pool.none, ()): [guard] for reason, guard in summary.aborts.items()})
        cases = [(pool.circuit.any_of(guards), outcome) for outcome, guards in found.items()]
        for label, marked in summary.marks.items():
            with_mark = [(both(g, marked), each._replace(marks=(*each.marks, label))) for g, each in cases]
            cases = [case for case in [(both(g, -marked), each) for g, each in cases] + with_mark if case[0] != FALSE]
            if len(cases) > _MOST_ROWS:
                raise CannotFold
        return {guard: outcome for guard, outcome in cases if guard != FALSE}

    def _ground(self, value: Value) -> list[tuple[Guard, Value]]:
        """Each value, free of guards, that `value` may be. Text that nobody has looked at becomes unreadable."""
        pool, circuit, found = self._pool, self._pool.circuit, []
        for leaf, guard in pool.leaves(value).items():
            cases: list[tuple[Guard, Value]]
            if not leaf.flags & (SYMBOLIC | HAS_REF):
                cases = [(TRUE, leaf)]
            elif type(leaf) is Lazy and leaf.kind is pool.str:
                cases = [(TRUE, pool.lazy(pool.str, None))]
            elif type(leaf) is Lazy:
                cases = [(when, constant) for constant, when in scalars.constants(pool, leaf).items()]
            elif type(leaf) is Record and prod(map(len, items := list(map(self._ground, leaf.items)))) <= _MOST_ROWS:
                cases = [
                    (circuit.all_of(g for g, _ in row), pool.record(leaf.kind, leaf.names, tuple(v for _, v in row)))
                    for row in product(*items)
                ]
            else:
                raise CannotFold
            found += [(circuit.both(guard, when), ground) for when, ground in cases]
        return found

    def _observe(self, request: Request, cell: Cell) -> Summary:
        pool, encoding = self._pool, self._encoding
        node: Any = cell.node
        objects: Objects = node.objects
        inputs = tuple(None if each is cell else each for each in request.inputs)
        if any(each and each.flags & (SYMBOLIC | HAS_REF) for each in inputs):
            raise CannotFold
        observation, shape = _Observation(objects is not encoding.objects, request.code, inputs), node.position.shape
        known = self._observations.setdefault(shape.sort, [])
        if observation not in known:
            known.append(observation)
            raise _NewObservation if len(known) <= _MOST_OBSERVATIONS else CannotFold
        index, listing = known.index(observation), self._listings[shape.sort, shape.depth]
        if not encoding.machine.has_fuel_for(listing.nesting[index]):
            raise TooDeep
        if node.position not in self._choices:
            self._choices[node.position] = pool.circuit.one_hot(len(listing.rows), TRUE)
        column = [(guard, row[index]) for guard, row in zip(self._choices[node.position], listing.rows, strict=True)]
        by_ending: dict[Hashable, list[tuple[Guard, Value]]] = {"value": [], "error": []}
        marks: dict[str, list[Guard]] = {}
        for guard, outcome in column:
            by_ending.setdefault(outcome.how, []).append((guard, outcome.value))
            for label in outcome.marks:
                marks.setdefault(label, []).append(guard)
        guards = {how: pool.circuit.any_of([guard for guard, _ in cases]) for how, cases in by_ending.items()}
        returns, raises = guards.pop("value"), guards.pop("error")
        nesting = dict(listing.nesting[index])
        if request.code.charged:
            nesting[request.code.definition] -= 1  # the machine adds this call itself
        return Summary(
            pool.merge(by_ending["value"]),
            returns,
            pool.merge(by_ending["error"]),
            raises,
            guards,
            {label: pool.circuit.any_of(each) for label, each in marks.items()},
            nesting=nesting,
        )

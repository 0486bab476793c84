"""What makes one run different from another, for guided search.

A bucket is a fact about a run, such as "this rule ran, on children of these shapes, and gave this shape". Facts come
in families of different grain, and the search divides its effort among the families, so that the many fine facts
do not crowd out the few coarse ones.
"""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import TypeAlias

from tcverify.model.outcomes import Ending
from tcverify.model.space import UNBOUNDED
from tcverify.runtime.logbook import Call
from tcverify.search.runner import Run, Runner
from tcverify.search.variation.outlines import Shapes, exactly, is_mutable


class Family(enum.IntEnum):
    """A call's path is its function with the branches that it took. A rule is a function that is passed nodes."""

    #: The path of a call in a run that was not admitted.
    ATTEMPT = 0
    #: The path of any call, with the outlines of its arguments and its result.
    CALL = 1
    #: The path of a rule, with the outlines of its result and of those of the rules that it called.
    RULE = 2
    #: The same with shapes in place of outlines.
    INSTANCE = 3
    #: The path of a rule, with the shapes of its other arguments, such as an environment.
    CONTEXT = 4
    #: The shape that the premise gave a node, with the shape that the conclusion did: a type and a value.
    MEETING = 5
    #: The last few rules that gave or took one value.
    FLOW = 6
    #: How the types of the nodes that gave one value differ, with the last rules that gave or took it.
    #: Where a type system is unsound, some value is made at one type and used at another.
    RETYPING = 7
    #: The same for a value that can be changed, and so written at one type and read at another.
    ALIASING = 8
    #: Two rules with the outlines of their results, which the conclusion used one after the other.
    ORDER = 9
    #: Two of the rarest calls of one run.
    PAIR = 10
    #: A rule with the outline of its result, and one that the conclusion used inside it.
    NESTING = 11
    #: What the user named, with `sometimes` and `sometimes_each`.
    NAMED = 12
    #: The path of a call in the premise that took two values of one class, with how they differ: subtyping, say.
    COMPARISON = 13
    #: What one node gave each time, if it was run or checked more than once, with where it stands.
    HISTORY = 14


#: Facts, with their most telling parts first, each with the number of the node at which it arose, if known.
Facts: TypeAlias = dict[tuple[Hashable, ...], int | None]

#: A stage with more calls than this is not read: it repeats itself, or the program is needlessly large.
_CALLS = 400
_CHILDREN = 4
_ORDERED = 12
_RAREST = 4
_COUNTED = 100_000

#: A call of a rule: its path, its node's number, its arguments, its result and those of the rules that it called.
_Step: TypeAlias = tuple[int, int | None, tuple[object, ...], object, list[object]]


class _Trail:
    """Where one value has been."""

    __slots__ = ("changes", "outline", "steps", "type")

    def __init__(self, outline: Hashable) -> None:
        self.outline = outline
        self.steps: tuple[int, ...] = ()
        self.changes: tuple[Hashable, ...] = ()
        self.type: object = None


class Observer:
    """Reads the facts of a run from the runner's log, one family at a time."""

    def __init__(self, runner: Runner, shapes: Shapes) -> None:
        self._runner = runner
        self._shapes = shapes
        self._nodes: dict[int, int] = {}
        self._outcome: Run | None = None
        self._log: list[Call] = []
        self._checking: list[_Step] = []
        self._running: list[_Step] = []
        #: What the premise made of each node, by its number.
        self.types: dict[int, object] = {}
        self._call_facts: Facts | None = None
        self._frequencies: Counter[int] = Counter()
        self.readers: dict[Family, Callable[[], Facts]] = {
            Family.CALL: self._calls,
            Family.RULE: self._rules,
            Family.INSTANCE: self._instances,
            Family.CONTEXT: self._contexts,
            Family.MEETING: self._meetings,
            Family.FLOW: lambda: self._flows(Family.FLOW),
            Family.RETYPING: lambda: self._flows(Family.RETYPING),
            Family.ALIASING: lambda: self._flows(Family.ALIASING),
            Family.ORDER: self._orders,
            Family.PAIR: self._pairs,
            Family.NESTING: self._nestings,
            Family.NAMED: self._named,
            Family.COMPARISON: self._comparisons,
            Family.HISTORY: self._histories,
        }

    def attempts(self) -> Facts:
        return {(call[0], call[3]): None for call in self._runner.log[-_CALLS:]}

    def watch(self, outcome: Run, nodes: dict[int, int]) -> None:
        """Point `readers` at the last run, which was admitted. `nodes` numbers the program's objects, by identity."""
        log, split = self._runner.log, self._runner.premise_calls
        self._shapes.forget()
        self._outcome, self._nodes, self._call_facts = outcome, nodes, None
        premise, conclusion = (log[:split], log[split:]) if split <= _CALLS else ([], [])
        # Small steps have the checker run again and again, which shows little that it has not shown already.
        checker = {call[0] for call in premise}
        conclusion = [call for call in conclusion if call[0] not in checker] or conclusion
        conclusion = conclusion if len(conclusion) <= _CALLS else []
        self._log = premise + conclusion
        self._checking, self._running = self._steps(premise), self._steps(conclusion)
        self.types = {
            number: result[0] if type(result) is tuple and result else result
            for _, number, _, result, _ in self._checking
            if number is not None and result is not None and type(result) is not bool
        }

    def _steps(self, log: list[Call]) -> list[_Step]:
        nodes = self._nodes
        steps = []
        # Of the rules that have ended and whose caller has not.
        beginnings: list[int] = []
        results: list[object] = []
        for gauge, began, arguments, branches, result in log:
            for argument in arguments:
                if id(argument) in nodes:
                    number = nodes[id(argument)]
                    gauge.reads_nodes = True
                    break
            else:
                if not gauge.reads_nodes:
                    continue
                number = None
            inner = []
            while beginnings and beginnings[-1] < began:
                beginnings.pop()
                inner.append(results.pop())
            beginnings.append(began)
            results.append(result)
            steps.append((hash((gauge, branches)), number, arguments, result, inner))
        return steps

    def _calls(self) -> Facts:
        if self._call_facts is not None:
            return self._call_facts
        outline, nodes = self._shapes.outline, self._nodes
        facts: Facts = {(None, self._outcome): None}
        latest = None
        for gauge, _, arguments, branches, result in self._log:
            for argument in arguments:
                latest = nodes.get(id(argument), latest)
            facts[(gauge, (branches, outline(result)), *map(outline, arguments))] = latest
        if len(self._frequencies) < _COUNTED:
            self._frequencies.update(map(hash, facts))
        self._call_facts = facts
        return facts

    def _pairs(self) -> Facts:
        calls = self._calls()
        rarest = sorted(calls, key=lambda fact: self._frequencies[hash(fact)])[:_RAREST]
        return {(one, other): calls[other] for one in rarest for other in rarest if one is not other}

    def _nestings(self) -> Facts:
        outline = self._shapes.outline
        facts: Facts = {}
        # For each rule that has ended and whose caller has not: the paths in it, each with a node.
        ended: list[dict[int, int | None]] = []
        for path, number, _, result, inner in self._running:
            inside: dict[int, int | None] = {}
            for _ in inner:
                inside |= ended.pop()
            outer = path, outline(result)
            facts |= {(outer, below): at for below, at in inside.items()}
            ended.append({**inside, path: number})
        return facts

    def _rules(self) -> Facts:
        outline = self._shapes.outline
        steps = self._checking + self._running
        return {
            (path, outline(result), *map(outline, inner[:_CHILDREN])): number
            for path, number, _, result, inner in steps
        }

    def _instances(self) -> Facts:
        outline, shape = self._shapes.outline, self._shapes.shape
        return {
            (path, outline(result), shape(result), *map(shape, inner[:_CHILDREN])): number
            for path, number, _, result, inner in self._checking + self._running
        }

    def _contexts(self) -> Facts:
        outline, shape, nodes = self._shapes.outline, self._shapes.shape, self._nodes
        return {
            (path, outline(result), *[shape(each) for each in arguments if id(each) not in nodes]): number
            for path, number, arguments, result, inner in self._checking
            if not inner
        }

    def _meetings(self) -> Facts:
        outline, shape, types = self._shapes.outline, self._shapes.shape, self.types
        return {
            (outline(result), outline(types[number]), shape(result), shape(types[number])): number
            for _, number, _, result, _ in self._running
            if number is not None and number in types
        }

    def _orders(self) -> Facts:
        outline = self._shapes.outline
        used = [*{(path, outline(result)): number for path, number, _, result, _ in self._running}.items()][:_ORDERED]
        return {(step, earlier): number for n, (step, number) in enumerate(used) for earlier, _ in used[:n]}

    def _comparisons(self) -> Facts:
        shapes, nodes = self._shapes, self._nodes
        facts: Facts = {}
        label = self._outcome and self._outcome.label
        #: The rules that the call is inside: when each began, its function and branches, and its node.
        outer: list[tuple[int, Hashable, int | None]] = [(UNBOUNDED, None, None)]
        for gauge, began, arguments, branches, result in reversed(self._log[: self._runner.premise_calls]):
            while outer[-1][0] <= began:
                outer.pop()
            pairs = [(one, other) for one, other in pairwise(arguments) if type(one) is type(other)]
            numbers = [nodes[id(each)] for each in arguments if id(each) in nodes]
            if numbers and not pairs:
                outer.append((began, (gauge, branches), numbers[0]))
            for one, other in pairs:
                if type(one) not in (bool, int, str) and result is not False:
                    difference = shapes.difference(one, other)
                    length = min(len(one), 2) if type(one) is list else None
                    facts[gauge, bool(difference), (branches, outer[-1][1]), difference, length, label] = outer[-1][2]
        return facts

    def _histories(self) -> Facts:
        assert self._outcome is not None
        shape, facts = self._shapes.shape, Facts()
        for steps in (self._checking, self._running) if self._outcome.label == Ending.FINE else ():
            histories: dict[int | None, list[Hashable]] = {}
            for path, number, _, result, _ in steps:
                histories.setdefault(number, [path]).append(shape(result))
            for number, history in histories.items():
                if number is not None and len(set(history)) > 2:
                    facts[history[0], min(len(history), 8), tuple(history[1:7])] = number
        return facts

    def _named(self) -> Facts:
        assert self._outcome is not None
        facts: Facts = {(label, None): None for label in sorted(self._outcome.marks)}
        last = max(self._nodes.values(), default=None)  # the least program for a state tends to end on reaching it
        return facts | {(label, exactly(values[:1]), exactly(values)): last for label, values in self._runner.states}

    def _flows(self, family: Family) -> Facts:
        retyped = family is not Family.FLOW
        shapes, types = self._shapes, self.types if retyped else {}
        facts: Facts = {}
        trails: dict[int, _Trail] = {}

        def follow(trail: _Trail, step: int, number: int | None) -> None:
            trail.steps = (*trail.steps[-2:], step)
            if not retyped:
                facts[trail.outline, step, trail.steps] = number
            elif trail.changes:
                facts[trail.outline, trail.changes[-1], step, trail.steps, trail.changes] = number

        for path, number, _, result, inner in self._running:
            passed_on = False
            for index, taken in enumerate(inner):
                if taken is result:
                    passed_on = True
                elif id(taken) in trails:
                    follow(trails[id(taken)], path + index + 1, number)
            if id(result) not in trails:
                if result is None or (retyped and is_mutable(result) != (family is Family.ALIASING)):
                    continue
                trails[id(result)] = _Trail(shapes.outline(result))
            trail, change = trails[id(result)], None
            if number in types and not shapes.is_unknown(type_ := types[number]):
                change = trail.type is not None and shapes.difference(trail.type, type_)
                trail.type = type_
                trail.changes = (*trail.changes[-1:], change) if change else trail.changes
            if change or not passed_on:
                follow(trail, path, number)
        return facts

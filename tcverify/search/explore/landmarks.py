"""What the code that runs makes the checker do, and the least program that shows each such thing.

Most of a random program is never run, and a bug there harms nobody. So a fact counts only at a node that the evaluator
came to. The facts are coarse and few, which lets each have a good share of the work.
"""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple, TypeAlias

from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.runtime.logbook import Call
from tcverify.search.explore.corpus import Exemplar
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.sites import cost_of
from tcverify.search.variation.workbench import Bench


class Grain(enum.IntEnum):
    #: A path through one of the user's functions.
    BRANCH = 0
    #: How the types or the states in one call differ; the kinds of a node's type and value; or a loop's turns.
    CONTRAST = 1
    #: A constructor with its flags and annotations, with its paths, or with how often it ran.
    FORM = 2
    #: The paths of a node, with those of the node that it is in; or the shapes of a type and of a value.
    NESTING = 3


#: Its first part is its grain.
Fact: TypeAlias = tuple[Any, ...]

_LOTTERY = [Grain.BRANCH] * 6 + [Grain.CONTRAST] * 3 + [Grain.FORM, Grain.NESTING]
_MOST_CALLS, _MOST_FACTS, _RIVALS = 1_000, 20_000, 8
#: The size of program that is most worth starting from.
_HANDY = 8
#: Ends a fact that has been seen only at a leaf which was not run, just below one that was.
_UNRUN = ...
_SETS = set, frozenset


class Sighting(NamedTuple):
    """One run."""

    #: Each with the number of its node.
    facts: dict[Fact, int]
    #: The numbers of the nodes that were run, and of their annotations.
    live: list[int]
    #: The program's size, in which a node that was not run counts twice.
    cost: int


@dataclass(slots=True)
class Landmark:
    fact: Fact
    exemplar: Exemplar
    visits: int = 0


def _burden(landmark: Landmark) -> float:
    size = landmark.exemplar.size + 0.5
    return (landmark.visits + 30) ** 0.5 * (1 + landmark.exemplar.turns) * max(_HANDY / size, size / _HANDY) ** 1.5


class Landmarks:
    def __init__(self, bench: Bench, roles: Roles, random: Random) -> None:
        self._bench, self._roles, self._shapes, self._random = bench, roles, roles.shapes, random.random
        self._by_fact: dict[Fact, Landmark] = {}
        self._by_grain: list[list[Landmark]] = [[] for _ in Grain]
        #: The sorts of which the evaluator has been seen to take a node, and the classes of the checker's types.
        self.code: set[Sort] = set()
        self._type_classes: set[type] = set()

    def choose(self) -> Landmark | None:
        """One that is seldom met and has had few turns. What a tiny program shows, exhaustive search has tried."""
        known = self._by_grain[_LOTTERY[int(self._random() * len(_LOTTERY))]] or self._by_grain[Grain.BRANCH]
        some = [known[int(self._random() * len(known))] for _ in range(_RIVALS if known else 0)]
        some = [each for each in some if each.fact[-1] is not _UNRUN or each.fact[:-1] not in self._by_fact]
        return min(some, key=_burden, default=None)

    def visit(self, program: Tree) -> Sighting | None:
        """Given the program that was run last, and accepted. None if the run is too long to read."""
        bench, runner = self._bench, self._bench.runner
        if len(runner.log) > _MOST_CALLS:
            return None
        bench.work += 3 * len(runner.log) + 2 * len(bench.trees)
        self._shapes.forget()
        sighting = self._sighting()
        exemplar = Exemplar(program, sighting.cost)
        for fact in sighting.facts:
            landmark = self._by_fact.get(fact)
            if landmark is not None:
                landmark.visits += 1
                if exemplar.size < landmark.exemplar.size:
                    landmark.exemplar = exemplar
            elif len(self._by_grain[fact[0]]) < _MOST_FACTS:
                self._by_fact[fact] = landmark = Landmark(fact, exemplar)
                self._by_grain[fact[0]].append(landmark)
        return sighting

    def _sighting(self) -> Sighting:
        bench, log, split = self._bench, self._bench.runner.log, self._bench.runner.premise_calls
        outline, shape = self._shapes.outline, self._shapes.shape
        facts: dict[Fact, int] = {}
        # A loop over statements may run them with no call of their own.
        runs = Counter([bench.nodes[id(item)] for item in log.items if id(item) in bench.nodes])
        values: dict[int, tuple[int, object]] = {}
        for number, is_own, path, call in self._placed(log[split:]):
            facts[Grain.BRANCH, path, call[4] is True] = number
            if is_own and values.setdefault(number, (path, call[4]))[0] == path:
                runs[number] += 1
        checked, paths, types = self._checking(log[:split])
        live, dead = [], 0
        #: For each position to come: its sort, its parent, whether that is live, and the nearest node that branches.
        waiting: list[tuple[Sort, Rule | None, bool, Hashable]] = [(self._roles.syntax.start, None, True, None)]
        for number, (rule, children) in enumerate(bench.trees):
            sort, parent, is_live, outer = waiting.pop()
            if rule.kind == "node":
                if number in runs:
                    self.code.add(sort)
                    is_live = True
                elif number and sort in self.code:
                    # An argument that is passed by reference, say, matters though nothing evaluates it.
                    if is_live and all([child.rule.kind == "atom" for child in children]):
                        facts |= {
                            (*fact, _UNRUN): number for fact in checked.get(number, ()) if fact not in self._by_fact
                        }
                    is_live, dead = False, dead + 1
                own = frozenset(paths.get(number, ()))
                if is_live:
                    live.append(number)
                if is_live and (own or number in runs):
                    path, value = values.get(number, (0, None))
                    found: list[Fact] = checked.get(number, [])
                    found += (Grain.FORM, rule, path, *map(self._flag, children, rule.fields)), (Grain.FORM, rule, own)
                    found += (Grain.FORM, rule, parent, min(runs[number], 4)), (Grain.NESTING, outer, rule, own)
                    if runs[number] > 2:
                        found.append((Grain.CONTRAST, outer, min(runs[number], 5)))
                    if number in types and number in values:
                        found.append((Grain.CONTRAST, rule, outline(types[number]), outline(value)))
                        found.append((Grain.NESTING, shape(types[number]), shape(value)))
                    facts |= dict.fromkeys(found, number)
                parent, outer = rule, (rule, own) if len(children) > 1 else outer
            if children:
                waiting += [(field, parent, is_live, outer) for field in reversed(rule.fields)]
        return Sighting(facts, live, cost_of(bench.trees[0]) + dead)

    def _flag(self, child: Tree, sort: Sort) -> Rule | None:
        """A literal other than a name, or the length of a list that is not code."""
        is_code = sort.items is not None and sort.items[1] in self.code
        return None if child.rule.kind == "node" or is_code or type(child.rule.make) in (str, float) else child.rule

    def _checking(self, log: Sequence[Call]) -> tuple[dict[int, list[Fact]], dict[int, list[int]], dict[int, object]]:
        """By a node's number: the facts of the checker's calls for it, their paths, and its type."""
        checked: dict[int, list[Fact]] = {}
        paths: dict[int, list[int]] = {}
        types: dict[int, object] = {}
        for number, is_own, path, (gauge, _, arguments, _, result) in self._placed(log):
            rule, facts = self._bench.trees[number].rule, checked.setdefault(number, [])
            paths.setdefault(number, []).append(path + (result is True))
            facts.append((Grain.BRANCH, rule, path, result is True))
            for argument in arguments:
                if type(argument) is list or type(argument) in _SETS:
                    change = type(result) in _SETS and self._contrast(argument, result)
                    facts.append((Grain.CONTRAST, rule, gauge, not argument, change))
            for one, other in pairwise(arguments if result is not False else ()):
                if self._are_comparable(type(one), type(other)):
                    facts.append((Grain.CONTRAST, rule, gauge, self._contrast(one, other)))
            if is_own and result is not None and type(result) is not bool:
                is_paired = type(result) is tuple and result and type(result[0]) is not str
                self._type_classes.add(type(types.setdefault(number, result[0] if is_paired else result)))  # type: ignore[index]
        return checked, paths, types

    def _are_comparable(self, one: type, other: type) -> bool:
        if one is other:
            return one is not str and one is not type(None)
        return one in self._type_classes and other in self._type_classes

    def _contrast(self, one: Any, other: Any) -> Hashable:
        if type(one) in _SETS and type(other) in _SETS:
            return one <= other, other <= one
        return self._shapes.difference(one, other, 2)

    def _placed(self, log: Sequence[Call]) -> Iterator[tuple[int, bool, int, Call]]:
        """Each call, callers first: the node that it is for, whether it was given that node, and its path."""
        nodes, trees, annotations = self._bench.nodes, self._bench.trees, self._roles.annotation_rules
        callers = [(UNBOUNDED, 0)]
        for call in reversed(log):
            gauge, began, arguments, branches, _ = call
            while callers[-1][0] <= began:
                callers.pop()
            # A loop takes many branches in one call, in endless combinations.
            path = hash((gauge, branches if branches.bit_count() < 3 else branches.bit_length()))
            for argument in arguments:
                number = nodes.get(id(argument))
                if number is not None and trees[number].rule not in annotations:
                    callers.append((began, number))
                    yield number, True, path, call
                    break
            else:
                yield callers[-1][1], False, path, call

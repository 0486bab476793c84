"""Mending a program that the checker rejects, at the node where it gave up, until it is accepted.

Some edits are of use only with others that follow from them: a longer protocol needs more code at both ends, and a new
parameter needs an argument in every call.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from tcverify.model.syntax import Sort, Tree, size_of
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.sites import Path, extent_of, replaced
from tcverify.search.variation.workbench import Bench

#: Patches that are tried before one is settled for that only moves the fault inside itself.
_TRIES = 10
#: The most positions that mending may add, and the most runs that it may take.
_GROWTH, _MOST_RUNS = 30, 150
_REMEMBERED, _LARGEST_REMEMBERED = 40, 4


class _Fault(NamedTuple):
    """Where the checker gave up on a program, and the nodes that it had come to, by their numbers."""

    program: Tree
    culprit: int
    visited: list[int]


class Mender:
    """`new` makes a small tree of a sort."""

    def __init__(self, bench: Bench, roles: Roles, random: Random, new: Callable[[Sort], Tree]) -> None:
        self._bench, self._roles, self._random, self._new = bench, roles, random.random, new
        #: The latest patches that have helped.
        self._helpful: deque[Tree] = deque(maxlen=_REMEMBERED)

    def mend(self, program: Tree, patience: int) -> tuple[Tree, Run] | None:
        """Given the program that was run last. The one that is returned is accepted, and was run last in turn.

        It gives up after `patience` patches in a row that are of no help.
        """
        fault, largest = self._fault(program), len(self._bench.trees) + _GROWTH
        partial: list[tuple[Tree, _Fault]] = []
        stale = 0
        for _ in range(_MOST_RUNS):
            if fault is None or (stale := stale + 1) > patience:
                break
            number, path, patch = self._patch(fault)
            tree = replaced(fault.program, path, patch)
            outcome = self._bench.run(tree) if tree != fault.program else None
            if outcome is not None and outcome.admitted:
                self._remember(patch)
                return tree, outcome
            later = self._fault(tree) if outcome is not None and len(self._bench.trees) <= largest else None
            if later and number < later.culprit < number + extent_of(patch):
                partial.append((patch, later))
            elif later and later.culprit != number and _has_got_further(fault, later, number, extent_of(patch)):
                self._remember(patch)
                fault, partial, stale = later, [], 0
            if partial and stale >= _TRIES:
                patch, fault = min(partial, key=lambda each: size_of(each[0]))
                partial, stale = [], 0
        return None

    def _remember(self, patch: Tree) -> None:
        if size_of(patch) <= _LARGEST_REMEMBERED and patch not in self._helpful:
            self._helpful.append(patch)

    def _fault(self, program: Tree) -> _Fault | None:
        """The culprit is the innermost node whose call gave nothing, among the calls that the rejection ended."""
        bench, annotations = self._bench, self._roles.annotation_rules
        culprit, visited, innermost, is_unwinding = None, [], None, True
        for _, began, arguments, _, result in reversed(bench.checker_log()):
            is_unwinding = is_unwinding and result is None and (innermost is None or began < innermost)
            innermost = began
            for argument in arguments:
                number = bench.nodes.get(id(argument))
                if number is not None and bench.trees[number].rule not in annotations:
                    visited.append(number)
                    culprit = number if is_unwinding else culprit
                    break
        bench.work += len(visited)
        return None if culprit is None else _Fault(program, culprit, visited)

    def _patch(self, fault: _Fault) -> tuple[int, Path, Tree]:
        """A site at the culprit or just above it, by its number and its path, and something else to put there."""
        spine = _spine(fault.program, self._roles.syntax.start, fault.culprit)
        while len(spine) > 1 and self._random() < 0.2:
            spine.pop()
        number, path, sort, tree = spine[-1]
        if tree.rule.kind == "sequence" and sort.items:
            at = int(self._random() * (len(tree.children) + 1))
            middle = [self._new(sort.items[1])] if self._random() < 0.6 else []
            items = [*tree.children[:at], *middle, *tree.children[at + (not middle) :]]
            if rule := self._bench.list_rule(sort, len(items)):
                return number, path, Tree(rule, tuple(items))
        elif tree.children and self._random() < 0.6:
            index = int(self._random() * len(tree.children))
            return number, path, replaced(tree, (index,), self._new(tree.rule.fields[index]))
        helpful = [each for each in self._helpful if each.rule in sort.rules] if self._random() < 0.5 else []
        return number, path, helpful[int(self._random() * len(helpful))] if helpful else self._new(sort)


def _spine(tree: Tree, sort: Sort, wanted: int) -> list[tuple[int, Path, Sort, Tree]]:
    """The sites from the root down to the one with this number."""
    spine = [(0, Path(), sort, tree)]
    while spine[-1][0] != wanted:
        number, path, _, tree = spine[-1]
        number += 1
        for index, (child, field) in enumerate(tree.fields()):
            if wanted < number + (extent := extent_of(child)):
                spine.append((number, (*path, index), field, child))
                break
            number += extent
    return spine


def _has_got_further(before: _Fault, after: _Fault, patched: int, extent: int) -> bool:
    """Whether the checker has got through the patch, which begins at one number in both, and on to another node."""
    old_extent = extent + extent_of(before.program) - extent_of(after.program)
    was = len({number for number in before.visited if not patched <= number < patched + old_extent})
    now = len({number for number in after.visited if not patched <= number < patched + extent})
    return now > was or (now == was and after.culprit < patched and after.culprit != before.culprit)

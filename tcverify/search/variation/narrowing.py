"""Filling holes in a program by narrowing: a hole is decided when the checker reads it, and again if it then objects.

This finds the edits that take several choices at once, such as a function with its annotation, or a protocol with
the processes that follow it. It needs no types. Unlike enumeration it chooses at random, and soon gives up.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from tcverify.model.outcomes import Ending
from tcverify.model.sampling import priced_with_cells
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.enumerate.partial import Hole, Position
from tcverify.search.variation.material import Material
from tcverify.search.variation.sites import Parent, Path, Site
from tcverify.search.variation.workbench import Bench

#: The runs that one attempt may take, and the chance of giving up a hole that has choices left.
_RUNS, _ITEM_RUNS, _JUMP = [12, 25, 25, 80], 12, 0.04
#: The most nodes that are added beyond the least: to nothing, to a program, and to a new item of a list.
_FRESH_SLACK, _SLACK, _ITEM_SLACK = 8, 4, 3
#: How many more may be added where the checker will have nothing smaller.
_OVERDRAFT = 6
#: The largest subtree that is replaced whole; and the greatest share of such that may change if the checker objects.
_SMALL, _LOOSENED = 3, 0.6


class _Opening(Hole):
    __slots__ = ("filler", "is_tried_first")

    def __init__(self, position: Position, filler: Tree) -> None:
        super().__init__(position)
        #: What it stands for while it has no rule.
        self.filler, self.is_tried_first = filler, False


def tree_of(program: Tree | Hole) -> Tree:
    """A program as far as it has been decided."""
    if not isinstance(program, _Opening):
        assert isinstance(program, Tree)
        return program
    return program.filler if program.rule is None else Tree(program.rule, tuple(map(tree_of, program.children)))


class _Decision(NamedTuple):
    hole: Hole
    price: int
    #: The choices that are left, each with its price. The last is next.
    others: list[tuple[int, Rule]]


class Narrower:
    def __init__(self, bench: Bench, space: Space, material: Material, random: Random) -> None:
        self._bench, self._start, self._material, self._random = bench, space.syntax.start, material, random.random
        sorts = [sort for sort in space.syntax.sorts if space.least_size(sort) < UNBOUNDED]
        self._places = {sort: (Position(sort, UNBOUNDED), space.least_tree(sort)) for sort in sorts}
        self._priced = {sort: priced_with_cells(space, sort, UNBOUNDED) for sort in sorts}
        self._trail: list[_Decision] = []
        self._slack = 0

    def fresh(self) -> list[Tree]:
        """Accepted programs that are made from nothing."""
        return [*self._fillings(self._open(self._start), int(_FRESH_SLACK * self._random()))]

    def neighbours(self, parent: Parent) -> list[Tree]:
        """Accepted programs that differ from this one in a subtree, an item of a list or a new node above some node."""
        random, pick = self._random, self._material.pick
        root = self._fixed(parent.tree, self._start)
        holes = [*_preorder(root)]
        for _ in range(1 + (random() < 0.3)):
            is_a_list = parent.lists and random() < 0.4
            number = parent.sites.index(pick(parent.lists)) if is_a_list else pick(parent.branching)
            if holes[number].rule is parent.sites[number].tree.rule:
                self._punch(holes[number], parent.sites[number])
        share = random() * _LOOSENED
        for site, hole in zip(parent.sites, holes, strict=True):
            if hole.rule is site.tree.rule and site.size <= _SMALL and len(site.sort.rules) > 1 and random() < share:
                assert isinstance(hole, _Opening)
                hole.rule, hole.filler, hole.is_tried_first = None, site.tree, True
        return [*self._fillings(root, int(_SLACK * random()))]

    def item(self, program: Tree, path: Path) -> Tree | None:
        """A small item that is accepted at the end of the list at this path."""
        hole: Hole
        hole = root = self._fixed(program, self._start)
        for index in path:
            hole = hole.children[index]
        if not (new := self._lengthen(hole, len(hole.children))):
            return None
        self._fill(new, self._material.rule(new.position.sort, 3))
        filled = next(self._fillings(root, int(_ITEM_SLACK * self._random() ** 2), _ITEM_RUNS), None)
        return filled and tree_of(new)

    # Making holes.

    def _open(self, sort: Sort) -> Hole:
        return _Opening(*self._places[sort])

    def _fill(self, hole: Hole, rule: Rule) -> None:
        hole.rule, hole.children = rule, [*map(self._open, rule.fields)]

    def _fixed(self, tree: Tree, sort: Sort) -> Hole:
        hole = self._open(sort)
        hole.rule, hole.children = tree.rule, [self._fixed(child, field) for child, field in tree.fields()]
        return hole

    def _punch(self, hole: Hole, site: Site) -> None:
        random, length = self._random, len(hole.children)
        if site.tree.rule.kind == "sequence":
            if not (length and random() < 0.35 and self._enclose(hole)):
                self._lengthen(hole, min(int(random() * (length + 2)), length))
        elif (site.size <= _SMALL and random() < 0.6) or not self._wrap(hole):
            hole.rule = None

    def _lengthen(self, hole: Hole, at: int) -> Hole | None:
        """Gives the new item, if the list may have one."""
        sort = hole.position.sort
        if not sort.items or sort.items[1] not in self._places:
            return None
        if not (rule := self._bench.list_rule(sort, len(hole.children) + 1)):
            return None
        hole.rule = rule
        hole.children.insert(at, self._open(sort.items[1]))
        return hole.children[at]

    def _enclose(self, hole: Hole) -> bool:
        """Put a run of a list's items inside a new item, as the body of a loop."""
        sort, items = hole.position.sort, hole.children
        if not sort.items:
            return False
        first = int(self._random() * len(items))
        end = first + 1 + int(self._random() * (len(items) - first))
        inner, rule = self._open(sort), self._bench.list_rule(sort, len(items) - (end - first) + 1)
        inner.rule, inner.children = self._bench.list_rule(sort, end - first), items[first:end]
        outer = self._around(sort.items[1], inner) if rule and inner.rule else None
        if outer:
            hole.rule, hole.children = rule, [*items[:first], outer, *items[end:]]
        return outer is not None

    def _wrap(self, hole: Hole) -> bool:
        inner = self._open(hole.position.sort)
        inner.rule, inner.children = hole.rule, hole.children
        if outer := self._around(hole.position.sort, inner):
            hole.rule, hole.children = outer.rule, outer.children
        return outer is not None

    def _around(self, sort: Sort, inner: Hole) -> Hole | None:
        way = self._material.holders(sort, inner.position.sort)
        for outer_sort, rule, index in way:
            self._fill(outer := self._open(outer_sort), rule)
            outer.children[index], inner = inner, outer
        return inner if way else None

    # Filling them.

    def _fillings(self, root: Hole, slack: int, runs: int | None = None) -> Iterator[Tree]:
        self._trail, self._slack = [], slack
        for _ in range(runs or self._material.pick(_RUNS)):
            outcome = self._bench.run_lazily(root, self._decide)
            if self._bench.is_wanted(outcome):
                self._bench.run(tree_of(root))
            elif outcome.admitted and outcome.label != Ending.OUT_OF_FUEL:
                yield tree_of(root)
                if self._random() < 0.5:
                    return
                for _ in range(int(self._random() * len(self._trail))):
                    self._undo()
            if not self._advance():
                return

    def _decide(self, hole: Hole) -> Rule:
        assert isinstance(hole, _Opening)
        bias, random, sort = self._material.bias, self._random, hole.position.sort
        choices = [each for each in self._priced[sort] if each[0] <= self._slack + _OVERDRAFT]
        choices.sort(key=lambda each: random() ** (1 / bias(each[1])) + (each[0] <= max(self._slack, 0)))
        if not hole.is_tried_first:
            return self._take(hole, choices)
        old = hole.filler
        self._trail.append(_Decision(hole, 0, [each for each in choices if each[1] is not old.rule or old.children]))
        hole.rule, hole.children = old.rule, self._fixed(old, sort).children
        return old.rule

    def _take(self, hole: Hole, choices: list[tuple[int, Rule]]) -> Rule:
        price, rule = choices.pop()
        self._slack -= price
        self._trail.append(_Decision(hole, price, choices))
        self._fill(hole, rule)
        return rule

    def _advance(self) -> bool:
        """Change the latest decision that has a choice left, if any has."""
        while self._trail:
            hole, _, others = self._undo()
            if others and (self._random() > _JUMP or not self._trail):
                self._take(hole, others)
                return True
        return False

    def _undo(self) -> _Decision:
        decision = self._trail.pop()
        decision.hole.rule = None
        self._slack += decision.price
        return decision


def _preorder(hole: Hole) -> Iterator[Hole]:
    yield hole
    for child in hole.children:
        yield from _preorder(child)

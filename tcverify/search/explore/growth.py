"""Guided search by growth: edit a small accepted program, and mend what the checker then rejects.

This needs no types, so it suits checkers that thread state through statements. Each turn starts from the least program
for some landmark, and either makes short walks of edits from there, or pads it with statements.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from tcverify.model.outcomes import Ending
from tcverify.model.space import Space
from tcverify.model.syntax import Rule, Tree
from tcverify.search.explore.landmarks import Fact, Grain, Landmark, Landmarks, Sighting
from tcverify.search.explore.repair import Mender
from tcverify.search.inhabitation.padding import Padder
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.edits import Editor
from tcverify.search.variation.material import Material
from tcverify.search.variation.sites import Parent, replaced, trimmings
from tcverify.search.variation.workbench import Bench

#: The runs of a turn; how many random programs it may try as a start; the chance that it pads, and how often.
_RUNS, _FRESH, _PADDED, _PADDINGS = 150, 40, 0.45, 2
#: The turns of the shortest epoch.
_EPOCH = 100
#: The chance that a rejected edit is mended, and the runs that it may take: mostly few, but protocols need many.
_MENDED, _MENDING_RUNS = 0.3, [*range(3, 14)] * 2 + [60]
#: The chance that a walk goes on from an accepted edit, and that it goes back to its start.
_ONWARD, _BACK = 0.35, 0.3
#: The chance that an edit is at the node of the landmark.
_FOCUSED = 0.4
#: How many sites of a new landmark's program have their literals changed in turn, and the runs for mending each.
_MOST_FLIPPED, _THOROUGH = 40, 14


class Grower:
    """Right after its run, `noticed` is told of each accepted program, and `kept` of the least for a landmark.

    `host` gives a program from elsewhere, if there is one.
    """

    def __init__(
        self,
        bench: Bench,
        space: Space,
        roles: Roles,
        random: Random,
        noticed: Callable[[Tree, Run], None],
        host: Callable[[], Tree | None],
        kept: Callable[[Tree], None] = lambda _: None,
        padder: Padder | None = None,
    ) -> None:
        self._bench, self._space, self._roles, self._noticed, self._host = bench, space, roles, noticed, host
        self._source, self._random, self._start = random, random.random, space.syntax.start
        self._kept, self._padder, self._epoch = kept, padder, 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Early luck decides which programs and patches are kept, so a search that has stalled does better anew."""
        bench, random = self._bench, self._source
        self._epoch += 1
        self._turns_left = _EPOCH * (self._epoch & -self._epoch)  # 1, 2, 1, 4, 1, 2, 1, 8, ...
        self._material = material = Material(self._space, bench.list_rule, random)
        self._editor = Editor(material, random)
        self._landmarks = Landmarks(bench, self._roles, random)
        self._mender = Mender(bench, self._roles, material, random)

    def turn(self) -> None:
        if not self._turns_left:
            self._start_afresh()
        self._turns_left -= 1
        chance, last = self._random(), self._bench.runs + _RUNS
        self._material.shuffle()
        landmark = self._landmarks.choose() if chance > 0.1 else None
        if landmark is None:
            if program := (self._host() if chance < 0.06 else None) or self._fresh():
                self._walk(program, None, last)
            return
        if not landmark.exemplar.turns:
            self._trim(landmark)
            if landmark.fact[0] <= Grain.CONTRAST:
                if (outcome := self._bench.run(landmark.exemplar.tree)) and outcome.admitted:
                    self._kept(landmark.exemplar.tree)
                self._flip_each_literal(landmark.exemplar.tree)
        landmark.exemplar.turns += 1
        if not self._padder or not self._padder.has_blocks or self._random() > _PADDED:
            self._walk(landmark.exemplar.tree, landmark.fact, last)
            return
        for _ in range(_PADDINGS):
            padded = self._padder.pad(landmark.exemplar.tree)
            self._sighting(padded, self._bench.run(padded))

    def _fresh(self) -> Tree | None:
        self._material.own = {}
        for _ in range(_FRESH):
            tree = self._material.fresh(self._start, 1 + int(3 * self._random()))
            if self._sighting(tree, self._bench.run(tree)):
                return tree
        return None

    def _trim(self, landmark: Landmark) -> None:
        """Until no one cut keeps its fact."""
        tree = None
        while tree is not landmark.exemplar.tree:
            tree = landmark.exemplar.tree
            for smaller in trimmings(Parent(tree, self._start), self._bench.list_rule):
                self._sighting(smaller, self._bench.run_if_new(smaller))
                if tree is not landmark.exemplar.tree:
                    break

    def _flip_each_literal(self, program: Tree) -> None:
        """Flags, labels and base types are few, and each may select another case of a rule. Names are left alone."""
        for site in self._adopt(program).sites[:_MOST_FLIPPED]:
            leaves = [Tree(rule) for rule in site.sort.rules if _is_a_constant(rule) and rule is not site.tree.rule]
            changes = [(leaf, site.path) for leaf in leaves[:3]] if site.size <= 1 else []
            if site.sort.items and site.tree.rule.kind == "sequence":
                items, path = site.tree.children, (*site.path, len(site.tree.children))
                literals = [Tree(rule) for rule in site.sort.items[1].rules if rule.kind == "atom"][:3]
                longer = [self._material.listed(site.sort, [*items, each]) for each in literals]
                changes += [(new, path) for new in longer if new]
            for new, path in changes if site.sort not in self._landmarks.code else ():
                outcome = self._bench.run_if_new(tree := replaced(program, site.path, new))
                if outcome and not outcome.admitted:
                    tree, outcome = self._mender.mend(tree, path, _THOROUGH) or (tree, None)
                self._sighting(tree, outcome)

    def _sighting(self, tree: Tree, outcome: Run | None) -> Sighting | None:
        """Of the program that was run last, if it ran to a value."""
        if outcome is None or not outcome.admitted:
            return None
        sighting = self._landmarks.visit(tree) if outcome.label == Ending.FINE else None
        self._noticed(tree, outcome)
        return sighting

    def _adopt(self, program: Tree) -> Parent:
        parent = Parent(program, self._start)
        self._material.own = parent.by_sort
        self._bench.work += 2 * len(parent.sites)
        return parent

    def _walk(self, program: Tree, fact: Fact | None, last: int) -> None:
        bench, random, material = self._bench, self._random, self._material
        if (first := self._sighting(program, bench.run(program))) is None:
            return
        parent = start = self._adopt(program)
        focus = first.facts.get(fact or ())
        near = _near(start, focus) if focus else start.open
        for _ in range(3 * _RUNS):
            if bench.runs >= last:
                return
            if parent is not start and random() < _BACK:
                parent, material.own = start, start.by_sort
            is_focused = parent is start and random() < _FOCUSED
            tree, path = self._editor.edit(parent, near if is_focused else parent.open)
            if tree is None:
                continue
            bench.work += 8
            outcome = bench.run_if_new(tree) or (bench.run(tree) if random() < 0.15 else None)
            if outcome and not outcome.admitted and (is_focused or random() < _MENDED):
                tree, outcome = self._mender.mend(tree, path, material.pick(_MENDING_RUNS)) or (tree, None)
            if (sighting := self._sighting(tree, outcome)) and sighting.live and random() < _ONWARD:
                parent = self._adopt(tree)
                material.uses.update([parent.sites[number].tree.rule for number in sighting.live])
                material.learn(parent, material.pick(sighting.live))


def _is_a_constant(rule: Rule) -> bool:
    return not rule.fields and type(rule.make) is not str


def _near(parent: Parent, number: int) -> list[int]:
    """The sites with a choice that are at most two levels below this one."""
    site = parent.sites[number]
    below = range(number, number + site.extent)
    near = [n for n in below if len(parent.sites[n].path) <= len(site.path) + 2 and len(parent.sites[n].sort.rules) > 1]
    return near or parent.open

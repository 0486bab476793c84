"""Programs near a witness: some that fail as it does, and some that pass. Every choice comes from counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from tcverify.model.consulting import Conversation
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Tree, size_of
from tcverify.search.question import Question
from tcverify.search.runner import Run, Runner
from tcverify.search.variation.sites import Parent, replaced
from tcverify.search.variation.splicing import Mutator

#: In calls and loop turns: the work for each node of the witness; what one program costs beside its own; and the most
#: for one stage of a run.
_WORK, _OVERHEAD, _LONGEST_RUN = 9_000, 25, 3_000
_TRACED_RUN = 100
_MOST_FAILING, _MOST_PASSING, _MOST_REJECTED = 50, 90, 30
#: The most nodes that a neighbour has beyond the witness's, and the most single edits that are tried in order.
_GROWTH, _MOST_EDITS = 7, 400
#: One wrong rule can end in any of these.
_KIN = (
    {Fault.STUCK, Fault.CRASH, Fault.WRONG_TYPE, Fault.NOT_PRESERVED},
    {Fault.ACCEPTS_TOO_MUCH, Fault.REJECTS_TOO_MUCH, Fault.DIFFERENT_TYPE},
)


def kin_of(label: Label) -> frozenset[Label]:
    return frozenset(next((kin for kin in _KIN if label in kin), {label}))


def passes(run: Run, question: Question) -> bool:
    """Whether the program is well typed, and nothing goes wrong."""
    return run.label == Ending.FINE and (question.well_typed is None or question.well_typed in run.marks)


class Neighbours(NamedTuple):
    """In each list, the most varied come first."""

    failing: list[Tree]
    passing: list[Tree]
    rejected: list[Tree]


class Neighbourhood:
    """A program that the runner's question excuses is no neighbour."""

    def __init__(self, runner: Runner, witness: Tree, label: Label) -> None:
        self._runner, self._witness, self._kin = runner, witness, kin_of(label)
        self._start, self._random = runner.question.syntax.start, Random(0)
        self._space = Space(runner.question.syntax)
        self._mutator = Mutator(self._space, self._random)
        self._failing: list[Parent] = [Parent(witness, self._start)]
        self._passing: list[Parent] = []
        self._rejected: list[Tree] = []
        #: The first to fail with each set of constructors. Those lead away from what the witness only happens to have.
        self._novel, self._kinds = self._failing[:], {_constructors(self._failing[0])}
        self._tried, self._work = {witness}, 0
        #: The programs that are one edit away.
        self.nearby = list(dict.fromkeys(self._edits(self._failing[0])))

    def explore(self) -> Neighbours:
        meter, largest = self._runner.meter, size_of(self._witness) + _GROWTH
        cap, meter.cap = meter.cap, min(meter.cap, _LONGEST_RUN)
        work = _WORK * min(max(size_of(self._witness), 5), 16)
        self._mutator.library.learn(self._failing[0])
        commands = Conversation.current()
        for tree in self._candidates():
            if self._work + commands.work > work:
                break
            self._work += _OVERHEAD // 2
            if tree not in self._tried and size_of(tree) <= largest:
                self._try(tree)
            if min(len(self._failing), len(self._passing)) > 4 * _MOST_FAILING:
                break
        meter.cap = cap
        witness, *failing = self._failing
        passing = _varied(self._passing, _MOST_PASSING, witness)
        return Neighbours(_varied(failing, _MOST_FAILING, witness), passing, self._rejected)

    def _try(self, tree: Tree) -> None:
        self._tried.add(tree)
        run, meter = self._runner.run(tree), self._runner.meter
        # A run that was put to the excuse has been repeated under the tracer, with another cap.
        spent = meter.cap - max(meter.steps, 0) if meter.steps <= meter.cap else _TRACED_RUN
        self._work += _OVERHEAD // 2 + size_of(tree) + spent
        if run.label in self._kin and not self._runner.capped:
            self._failing.append(parent := Parent(tree, self._start))
            if (kinds := _constructors(parent)) not in self._kinds:
                self._kinds.add(kinds)
                self._novel.append(parent)
        elif passes(run, self._runner.question):
            self._passing.append(Parent(tree, self._start))
            if len(self._passing) < _MOST_PASSING:
                self._mutator.library.learn(self._passing[-1])
        elif run.label in (Ending.SKIPPED, Ending.FINE) and len(self._rejected) < _MOST_REJECTED:
            self._rejected.append(tree)

    def _candidates(self) -> Iterator[Tree]:
        yield from self._random.sample(self.nearby, min(len(self.nearby), _MOST_EDITS))
        mutator, random = self._mutator, self._random
        while True:
            chance = random.random()
            if chance < 0.1:
                yield mutator.sampler.tree(self._start, UNBOUNDED, random.randrange(6))
            elif chance < 0.25 and self._passing:
                yield mutator.mutate(self._smaller_of(self._passing))
            elif chance < 0.6:
                yield self._edit_of(self._smaller_of(self._novel))
            else:
                yield mutator.mutate(self._smaller_of(self._novel if chance < 0.8 else self._failing))

    def _smaller_of(self, pool: list[Parent]) -> Parent:
        return min(self._mutator.pick(pool), self._mutator.pick(pool), key=lambda parent: parent.sites[0].size)

    def _edits(self, parent: Parent) -> Iterator[Tree]:
        for site in parent.sites:
            if site.path and site.sort is self._start:
                yield site.tree
            options: list[Tree | None] = [child for child in site.tree.children if child.rule in site.sort.rules]
            options += [self._recast(site.tree, rule) for rule in site.sort.rules for _ in range(2)]
            yield from (replaced(parent.tree, site.path, option) for option in options if option)

    def _edit_of(self, parent: Parent) -> Tree:
        site = parent.sites[self._mutator.pick(parent.open)]
        option = self._recast(site.tree, self._mutator.pick(site.sort.rules))
        return replaced(parent.tree, site.path, option) if option else parent.tree

    def _recast(self, tree: Tree, rule: Rule) -> Tree | None:
        """Another constructor in its place, with those of its children that fit, and small trees for the rest."""
        spare, children = list(tree.fields()), []
        if self._random.random() < 0.3:
            self._random.shuffle(spare)
        for sort in rule.fields:
            index = next((index for index, (_, held) in enumerate(spare) if held is sort), None)
            if index is not None:
                children.append(spare.pop(index)[0])
            elif self._space.least_size(sort) < UNBOUNDED:
                children.append(self._mutator.sampler.tree(sort, UNBOUNDED, int(3 * self._random.random() ** 3)))
            else:
                return None
        return Tree(rule, tuple(children))


def _constructors(parent: Parent) -> frozenset[Rule]:
    return frozenset(site.tree.rule for site in parent.sites if site.tree.rule.kind == "node")


def _varied(pool: list[Parent], most: int, witness: Parent) -> list[Tree]:
    """First one for each choice of the witness's constructors, then one for each set of any; the smallest first."""
    own, seen = _constructors(witness), Counter[object]()
    ranked = []
    for parent in sorted(pool, key=lambda parent: parent.sites[0].size):
        kinds = _constructors(parent)
        ranked.append((min(seen[own, kinds & own], 3) + 3 * seen[kinds], parent.tree))
        seen.update([(own, kinds & own), kinds])
    return [tree for _, tree in sorted(ranked, key=lambda pair: pair[0])[:most]]

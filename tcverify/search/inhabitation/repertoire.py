"""The small statements that have been accepted somewhere, to be tried elsewhere with other names."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.sites import replaced

#: What each node leaves of a statement's chance; and what each block in it does, or its having no name.
_DECAY, _BLOCK_DECAYS = 0.4, [0.05, 0.15, 0.5]
#: How many nodes a leaf counts as if it is no variable; the most nodes that a statement has; and the most statements.
_CONSTANT, _LARGEST, _MOST_KNOWN = 1.4, 5, 300
#: The chance that a bias all but leaves out a constructor, and that it has a statement begin with its favourite name.
_LEFT_OUT, _LOYALTY = [0.1, 0.3, 0.5], [0, 0.5, 0.9]


@dataclass(slots=True)
class _Skeleton:
    """A name in it is the first of its sort if the program had that name already, and else the last."""

    tree: Tree
    nodes: float
    blocks: int
    runs: int = 0

    def weight(self, block_decay: float = _BLOCK_DECAYS[1]) -> float:
        return float(_DECAY**self.nodes * block_decay**self.blocks / (self.runs + 30) ** 0.3)


class Repertoire:
    def __init__(self, naming: Naming, random: Random) -> None:
        self._naming, self._random = naming, random
        self._first_names = {sort.rules[0] for sort in naming.sorts}
        self._known: dict[Sort, dict[Tree, _Skeleton]] = {}
        self._menus: dict[Sort, tuple[list[_Skeleton], list[float]]] = {}
        self._favourites: dict[Sort, Rule] = {}
        self._loyalty = 0.0

    def shuffle(self) -> None:
        """Take a new bias, to some constructors and some names."""
        self._menus.clear()
        self._favourites.clear()
        self._loyalty = self._random.choice(_LOYALTY)

    def record(self, statement: Tree, sort: Sort, names: Collection[Rule], has_run: bool = False) -> None:
        """It was accepted in a program that had these names."""
        tree, known = self._skeleton(statement, sort, names), self._known.setdefault(sort, {})
        if tree in known:
            known[tree].runs += has_run
            return
        nodes, blocks = self._count(tree)
        if nodes > _LARGEST:
            return
        if len(known) >= _MOST_KNOWN:
            del known[min(known.values(), key=_Skeleton.weight).tree]
        known[tree] = _Skeleton(tree, nodes, blocks + (not self._naming.names_in(tree)))
        for general in self._with_a_variable(tree):
            self.record(general, sort, self._first_names)

    def draw(self, sort: Sort, names: Collection[Rule]) -> Tree | None:
        """For a program that has these names."""
        skeletons, weights = self._menu(sort)
        if not skeletons:
            return None
        return self._instance(self._random.choices(skeletons, cum_weights=weights)[0].tree, sort, names, [])

    def _menu(self, sort: Sort) -> tuple[list[_Skeleton], list[float]]:
        if sort not in self._menus:
            random, known = self._random, [*self._known.get(sort, {}).values()]
            block_decay, left_out = random.choice(_BLOCK_DECAYS), random.choice(_LEFT_OUT)
            weights = [each.weight(block_decay) for each in known]
            totals: dict[Rule, float] = {}
            for each, weight in zip(known, weights, strict=True):
                totals[each.tree.rule] = totals.get(each.tree.rule, 0) + weight
            bias = {rule: (0.02 if random.random() < left_out else 1) / total**0.25 for rule, total in totals.items()}
            biased = [bias[each.tree.rule] * weight for each, weight in zip(known, weights, strict=True)]
            self._menus[sort] = known, [*accumulate(biased)]
        return self._menus[sort]

    def _instance(self, skeleton: Tree, sort: Sort, names: Collection[Rule], chosen: list[Rule]) -> Tree:
        if sort not in self._naming.sorts:
            children = [self._instance(child, field, names, chosen) for child, field in skeleton.fields()]
            return Tree(skeleton.rule, tuple(children))
        random, is_old = self._random, skeleton.rule is sort.rules[0]
        name = random.choice([rule for rule in sort.rules if (rule in names) == is_old] or sort.rules)
        if is_old and not chosen and random.random() < self._loyalty:
            name = self._favourites.setdefault(sort, name)
        chosen.append(name)
        return Tree(name)

    def _skeleton(self, tree: Tree, sort: Sort, names: Collection[Rule]) -> Tree:
        if sort in self._naming.sorts:
            return Tree(sort.rules[0 if tree.rule in names else -1])
        return Tree(tree.rule, tuple([self._skeleton(child, field, names) for child, field in tree.fields()]))

    def _with_a_variable(self, tree: Tree) -> Iterator[Tree]:
        """Where a term was accepted, so would a variable of its type be."""
        for index, (child, sort) in enumerate(tree.fields()):
            variables = [] if tree.rule.kind == "sequence" else self._naming.variables.get(sort, [])
            if variables and child.rule not in variables:
                yield replaced(tree, (index,), Tree(variables[0], (Tree(variables[0].fields[0].rules[0]),)))
            yield from (replaced(tree, (index,), new) for new in self._with_a_variable(child))

    def _count(self, tree: Tree) -> tuple[float, int]:
        """Its nodes, without annotations, and its lists."""
        counts = [self._count(child) for child, sort in tree.fields() if self._naming.holds_names(sort)]
        nodes, lists = sum([each for each, _ in counts]), sum([each for _, each in counts])
        return nodes + tree.rule.weight * (1 if counts else _CONSTANT), lists + (tree.rule.kind == "sequence")

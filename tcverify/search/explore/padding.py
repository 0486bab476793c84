"""Scattering a few small statements, many times each, through the blocks of a program.

A bug in control flow or in passing parameters shows only if some state is set before a certain point, changed after it
and used later. The least program that reaches the point has none of those statements, and no one of them shows anything
new.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from random import Random

from tcverify.model.outcomes import Ending
from tcverify.model.syntax import Sort, Tree, size_of
from tcverify.search.explore.material import Material
from tcverify.search.variation.sites import Parent, Path, Site, replaced, tree_at
from tcverify.search.variation.workbench import Bench

#: How many statements one padding tries to add, on average; and the most kinds of them, beyond two.
_TRIES, _KINDS = 30, 4
#: A statement makes way for another after so many rejections, or so many tries.
_PATIENCE, _MOST_USES = 3, 8
_RIVALS, _MEMORY = 4, 20_000


@dataclass(slots=True, eq=False)
class _Statement:
    tree: Tree
    tries: int = 0
    failures: int = 0


class Padder:
    def __init__(self, bench: Bench, material: Material, random: Random) -> None:
        self._bench, self._material, self._random = bench, material, random.random
        #: By statement and by constructor: how often it was added, and how often it was then rejected.
        self._tries: Counter[Hashable] = Counter()
        self._rejections: Counter[Hashable] = Counter()

    def pad(self, base: Parent, blocks: list[Site], enablers: set[Tree]) -> Tree:
        """The longest program that it came to. `enablers` are statements that others need."""
        random, pick = self._random, self._material.pick
        widest = max(len(_item_of(site.sort).rules) for site in blocks)  # statements, rather than declarations
        chosen = [site for site in blocks if len(_item_of(site.sort).rules) == widest or random() < 0.1]
        places = [(site.path, site.sort) for site in chosen for _ in range(len(site.tree.children) + 1)]
        names = {sort: [*dict.fromkeys(site.tree for site in sites)] for sort, sites in base.by_sort.items()}
        loyalty, rivals, kinds = pick([0.3, 0.95, 0.95]), pick([1, _RIVALS]), 2 + int(_KINDS * random())
        program, pools = base.tree, dict[Sort, list[_Statement]]()
        for _ in range(int(_TRIES * (0.5 + random()))):
            path, sort = pick(places)
            pool = pools.setdefault(sort, [])
            while len(pool) < kinds:
                some = [self._statement(_item_of(sort), 3, names, loyalty) for _ in range(rivals)]
                pool.append(_Statement(max(some, key=lambda each: self._interest(each, enablers) * random())))
            statement, items = pick(pool), tree_at(program, path).children
            at = int(random() * (len(items) + 1))
            if longer := self._tried(program, path, sort, [*items[:at], statement.tree, *items[at:]], statement):
                program, places = longer, [(_moved(each, path, at), its_sort) for each, its_sort in places]
            if statement.failures >= _PATIENCE or statement.tries > _MOST_USES:
                pool.remove(statement)
        return program

    def _tried(self, program: Tree, path: Path, sort: Sort, items: list[Tree], new: _Statement) -> Tree | None:
        """The program with these items in one block, if it runs to a value."""
        block = self._material.listed(sort, items)
        outcome = block and self._bench.run(program := replaced(program, path, block))
        new.tries += 1
        if not outcome:
            return None
        if len(self._tries) >= _MEMORY:
            self._tries.clear()
            self._rejections.clear()
        self._tries.update((new.tree, new.tree.rule))
        self._rejections.update(() if outcome.admitted else (new.tree, new.tree.rule))
        new.failures = -_MOST_USES if outcome.label == Ending.FINE else new.failures + 1
        return program if outcome.label == Ending.FINE else None

    def _interest(self, statement: Tree, enablers: set[Tree]) -> float:
        """A statement that the checker takes anywhere, or nowhere, has little to do with its state."""
        tries, rejections, rule = self._tries[statement], self._rejections[statement], statement.rule
        if rejections == tries > 25:
            return 0
        usual = (self._rejections[rule] + 1) / (self._tries[rule] + 2)
        chance = 1 if statement in enablers else min((rejections + 2 * usual) / (tries + 2), 0.7)
        return chance**2 / (1 + size_of(statement))

    def _statement(self, sort: Sort, allowance: int, names: dict[Sort, list[Tree]], loyalty: float) -> Tree:
        """With the chance `loyalty`, a name is one that the program has. If it has none, the first is used again."""
        material, is_a_name = self._material, type(sort.rules[0].make) is str
        if is_a_name and sort in names and self._random() < loyalty:
            return material.pick(names[sort])
        rule = material.rule(sort, allowance)
        below = min(allowance - 1, int(1.25 * self._random()))
        tree = Tree(rule, tuple([self._statement(field, below, names, loyalty) for field in rule.fields]))
        if is_a_name:
            names.setdefault(sort, [tree])
        return tree


def _item_of(sort: Sort) -> Sort:
    assert sort.items is not None
    return sort.items[1]


def _moved(path: Path, block: Path, at: int) -> Path:
    """Where `path` leads after an item is added to the list at `block`."""
    depth = len(block)
    is_behind = len(path) > depth and path[:depth] == block and path[depth] >= at
    return (*block, path[depth] + 1, *path[depth + 1 :]) if is_behind else path

"""Scattering small statements through the blocks of a program, for as long as it is accepted and runs.

A bug in control flow or in passing parameters shows only if some state is set before a certain point, changed after it
and used later. The least program that reaches the point has none of those statements, and no one of them shows anything
new.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from random import Random
from typing import NamedTuple

from tcverify.model.outcomes import Ending
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, sorts_below
from tcverify.search.inhabitation.repertoire import Repertoire
from tcverify.search.inhabitation.routes import Routes
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.narrowing import Narrower
from tcverify.search.variation.sites import Path, replaced, sites_of
from tcverify.search.variation.workbench import Bench

#: The moves of one padding, on average; and how many statements it aims to have added at one time.
_MOVES, _ROOM = 80, [5, 8, 12]
#: The chance that a move changes a literal: for the first few moves, and then.
_FIRST_MOVES, _FLIPPED_AT_FIRST, _FLIPPED = 5, 0.6, 0.08
#: The chance that a statement is made by narrowing; that it goes last in its block; and that a run is learnt from.
_NARROWED, _LAST, _LEARNT = 0.06, 0.4, 0.3
#: The chance of keeping a statement that is not run. It may still mislead a checker that follows every path.
_IDLENESS = [0, 0.2, 1]


class _Block(NamedTuple):
    path: Path
    sort: Sort
    item_sort: Sort
    items: tuple[Tree, ...]


@dataclass
class _Padding:
    program: Tree
    #: The steps of its evaluation, and the route that it must go on taking.
    steps: int
    route: Hashable
    room: int
    idleness: float
    blocks: list[_Block] = field(default_factory=list)
    names: list[Rule] = field(default_factory=list)
    #: The statements that it has added, by identity; and those that it has tried at each gap since it last changed.
    added: dict[int, Tree] = field(default_factory=dict)
    tried: set[tuple[Tree, Path, int]] = field(default_factory=set)


class Padder:
    def __init__(
        self, bench: Bench, syntax: Syntax, naming: Naming, routes: Routes, narrower: Narrower | None, random: Random
    ) -> None:
        self._bench, self._start, self._routes, self._narrower = bench, syntax.start, routes, narrower
        self._random, self._pick = random.random, random.choice
        self._naming, self._repertoire = naming, Repertoire(naming, random)
        #: The sorts of blocks, each with that of its statements; and the sorts that can hold a block.
        items = {sort: sort.items[1] for sort in syntax.sorts if sort.items}
        self._lists = {sort: item for sort, item in items.items() if _is_a_statement(item, syntax)}
        self._holders = {sort for sort in syntax.sorts if not self._lists.keys().isdisjoint(sorts_below(sort))}
        self.has_blocks = bool(self._lists)

    def learn(self) -> None:
        """Now and then, keep one statement of the program that was run last, and accepted."""
        if not self.has_blocks or self._random() > _LEARNT:
            return
        trees = self._bench.trees
        if lists := [tree for tree in trees if tree.rule.kind == "sequence" and tree.children]:
            rule, items = self._pick(lists)
            if rule.fields[0] in self._lists.values():
                statement = self._pick(items)
                before = {tree.rule for tree in takewhile(lambda tree: tree is not statement, trees)}
                self._repertoire.record(statement, rule.fields[0], before)

    def insertions(self, program: Tree) -> Iterator[Tree]:
        """The program with one statement more, time and again."""
        blocks, names = self._blocks(program, self._start, ()), self._naming.names_in(program)
        self._repertoire.shuffle()
        while blocks:
            block = self._pick(blocks)
            new, at = self._repertoire.draw(block.item_sort, names), self._gap(block)
            yield (new and self._spliced(program, block, at, at, new)) or program

    def pad(self, program: Tree) -> Tree:
        """The program that it came to."""
        random, pick, bench = self._random, self._pick, self._bench
        self._repertoire.shuffle()
        bench.run_anyway(program)
        route, rivals = self._routes.rarest(self._routes.taken()), pick([1, 2])
        padding = _Padding(program, bench.steps, route, pick(_ROOM), pick(_IDLENESS))
        self._move_to(program, padding)
        for move in range(int(_MOVES * (0.5 + random())) if padding.blocks else 0):
            bench.work += 10
            block = max([pick(padding.blocks) for _ in range(rivals)], key=lambda each: len(each.items))
            at = int(random() * len(block.items))
            is_removable = bool(block.items) and id(block.items[at]) in padding.added
            if random() < (_FLIPPED_AT_FIRST if move < _FIRST_MOVES else _FLIPPED):
                self._flip(padding)
            elif is_removable and random() < 0.7 * (len(padding.added) / padding.room) ** 2:
                self._remove(padding, block, at)
            else:
                self._insert(padding, block, self._gap(block))
        return padding.program

    def _flip(self, padding: _Padding) -> None:
        """Change one name, flag, number or base type, if about as much of the program is still run."""
        sites = sites_of(padding.program, self._start)
        site = self._pick([each for each in sites if each.extent == 1])
        others = [rule for rule in site.sort.rules if not rule.fields and rule is not site.tree.rule]
        if site.sort in self._lists or not others:
            return
        changed = replaced(padding.program, site.path, Tree(self._pick(others)))
        if self._runs(changed) and self._bench.steps >= 0.8 * padding.steps and padding.route in self._routes.taken():
            self._move_to(changed, padding)

    def _remove(self, padding: _Padding, block: _Block, at: int) -> None:
        if (changed := self._spliced(padding.program, block, at, at + 1)) and self._runs(changed):
            del padding.added[id(block.items[at])]
            self._move_to(changed, padding)

    def _insert(self, padding: _Padding, block: _Block, at: int) -> None:
        if self._narrower and self._random() < _NARROWED:
            new = self._narrower.item(padding.program, block.path)
        else:
            new = self._repertoire.draw(block.item_sort, padding.names)
        if new is None or (new, block.path, at) in padding.tried or new in block.items[max(at - 1, 0) : at + 1]:
            return
        padding.tried.add((new, block.path, at))
        changed = self._spliced(padding.program, block, at, at, new)
        if not changed or not self._runs(changed) or self._bench.steps < padding.steps:
            return
        has_run = self._bench.steps > padding.steps
        if has_run:
            self._repertoire.record(new, block.item_sort, padding.names, has_run=True)
        if has_run or self._random() < padding.idleness:
            padding.added[id(new)] = new
            self._move_to(changed, padding)

    def _move_to(self, program: Tree, padding: _Padding) -> None:
        """It was run last."""
        padding.program, padding.steps, padding.tried = program, self._bench.steps, set()
        padding.blocks, padding.names = self._blocks(program, self._start, ()), self._naming.names_in(program)

    def _gap(self, block: _Block) -> int:
        return len(block.items) if self._random() < _LAST else int(self._random() * (len(block.items) + 1))

    def _runs(self, program: Tree) -> bool:
        outcome = self._bench.run(program)
        return outcome is not None and outcome.label == Ending.FINE

    def _spliced(self, program: Tree, block: _Block, start: int, end: int, *new: Tree) -> Tree | None:
        """None if the bounds allow no list of that length."""
        items = *block.items[:start], *new, *block.items[end:]
        rule = self._bench.list_rule(block.sort, len(items))
        return replaced(program, block.path, Tree(rule, items)) if rule else None

    def _blocks(self, tree: Tree, sort: Sort, path: Path) -> list[_Block]:
        rule, children = tree
        is_a_block = sort in self._lists and rule.kind == "sequence"
        found = [_Block(path, sort, self._lists[sort], children)] if is_a_block else []
        for index, each in enumerate(rule.fields):
            if each in self._holders:
                found += self._blocks(children[index], each, (*path, index))
        return found


def _is_a_statement(sort: Sort, syntax: Syntax) -> bool:
    """It has several forms, and is found only in lists, or as the body of another of its own sort."""
    others = [rule for rule in syntax.constructors if rule not in sort.rules]
    is_a_part = any(sort in rule.fields for rule in others) or sort is syntax.start
    return sum(rule.kind == "node" for rule in sort.rules) > 1 and not is_a_part

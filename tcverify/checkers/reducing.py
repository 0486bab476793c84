"""Shrinking a hole, towards fewer statements, fewer features, and the grammar's earlier alternatives.

Programs with one cause tend to end at the same features, which is how findings are grouped.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from tcverify.checkers.interleaving import together
from tcverify.checkers.oracle import Hole, Oracle
from tcverify.checkers.statements import Program, Statement, Statements
from tcverify.model.syntax import Rule, Sort, Tree, subtrees

#: Candidates: in one batch; and in all, without progress.
_AT_ONCE, _PATIENCE = 30, 90
#: How many of a nonterminal's first alternatives are tried in the place of any other.
_SIMPLEST = 3


class Reducer:
    def __init__(
        self, statements: Statements, oracle: Oracle, openings: Mapping[tuple[str | None, str], Statement]
    ) -> None:
        self._statements, self._oracle, self._openings = statements, oracle, openings
        self._ranks: dict[Rule, int] = {}
        for sort in statements.syntax.sorts:
            self._ranks.update({rule: rank for rank, rule in enumerate(sort.rules) if rule.kind == "node"})
        self._simplest = cache(self._simplest_of)

    def cost(self, program: Program) -> tuple[int, ...]:
        ranks = sum(self._ranks.get(rule, 0) for each in program.statements for rule in each.rules)
        return len(program.statements), len(program.features), program.size, ranks

    async def reduce(self, hole: Hole) -> Hole:
        tried: set[str] = set()
        while smaller := await self._smaller(hole, tried):
            hole = smaller
        return hole

    async def _smaller(self, hole: Hole, tried: set[str]) -> Hole | None:
        programs = (self._statements.program(trees) for trees in dict.fromkeys(self._edits(hole)))
        cost = self.cost(hole.program)
        fresh = {each.body: each for each in programs if each and each.body not in tried and self.cost(each) < cost}
        candidates = sorted(fresh.values(), key=self.cost)[:_PATIENCE]
        for start in range(0, len(candidates), _AT_ONCE):
            batch = candidates[start : start + _AT_ONCE]
            outcomes = await together(map(self._oracle.examine, batch))
            holes = [each for each in outcomes if isinstance(each, Hole) and each.is_crash == hole.is_crash]
            # Two trees may have one text, and so one outcome.
            if holes := [each for each in holes if self.cost(each.program) < cost]:
                return min(holes, key=lambda each: self.cost(each.program))
            tried.update(each.body for each in batch)
        return None

    def _edits(self, hole: Hole) -> Iterator[tuple[Tree, ...]]:
        statements, renamed = hole.program.statements, self._statements.renamed
        trees = tuple(each.tree for each in statements)
        for number, statement in enumerate(statements):
            before, after = trees[:number], trees[number + 1 :]
            yield before + after
            for name in statement.mentions:
                yield before + tuple(renamed(each, dict.fromkeys(statement.introduces, name)) for each in after)
            for variant in self._variants(statement.tree, self._statements.sort):
                yield (*before, variant, *after)
        for old, new in self._repeats(trees):
            yield tuple(_replaced(tree, old, new) for tree in trees)
        # One statement that gives a variable the same type and value may do in place of several.
        state = hole.parent
        while state is not None:
            for name in state.program.names:
                for sight in state.of(name)[:1]:
                    if opening := self._openings.get((sight.believed, sight.value)):
                        first = renamed(opening.tree, dict.fromkeys(opening.introduces, name))
                        yield (first, *trees[len(state.program.statements) :])
            state = state.parent

    def _variants(self, tree: Tree, sort: Sort) -> Iterator[Tree]:
        """With one subtree made simpler."""
        yield from self._replacements(tree, sort)
        for number, (child, field) in enumerate(tree.fields()):
            for variant in self._variants(child, field):
                yield Tree(tree.rule, (*tree.children[:number], variant, *tree.children[number + 1 :]))

    def _replacements(self, tree: Tree, sort: Sort) -> Iterator[Tree]:
        if tree.rule.kind == "atom":
            return
        yield from (each for each in subtrees(tree) if each is not tree and each.rule in sort.rules)
        yield from self._simplest(sort)
        # Another constructor, with those of the parts that fit it: the first of each name.
        parts = list(_parts(tree))
        names: set[str] = set()
        for rule in sort.rules:
            children = _fitted(rule, parts) if rule.fields and rule is not tree.rule else None
            if children is not None and (
                rule.make.__name__ not in names or rule.make.__name__ == tree.rule.make.__name__
            ):
                names.add(rule.make.__name__)
                yield Tree(rule, children)

    def _repeats(self, trees: tuple[Tree, ...]) -> Iterator[tuple[Tree, Tree]]:
        """For a subtree that stands in several places, and may have to stay the same in all."""
        parts = [part for tree in trees for part in _parts(tree)]
        for tree, sort in dict.fromkeys(part for part in parts if parts.count(part) > 1):
            yield from ((tree, simpler) for simpler in self._replacements(tree, sort))

    def _simplest_of(self, sort: Sort) -> list[Tree]:
        return [Tree(rule) for rule in sort.rules if not rule.fields][:_SIMPLEST]


def _parts(tree: Tree) -> Iterator[tuple[Tree, Sort]]:
    for child, sort in tree.fields():
        yield child, sort
        yield from _parts(child)


def _fitted(rule: Rule, parts: list[tuple[Tree, Sort]]) -> tuple[Tree, ...] | None:
    """For each field, the first part of its sort that is left."""
    left, children = list(parts), []
    for field in rule.fields:
        part = next((each for each in left if each[1] is field), None)
        if part is None:
            return None
        left.remove(part)
        children.append(part[0])
    return tuple(children)


def _replaced(tree: Tree, old: Tree, new: Tree) -> Tree:
    return new if tree == old else Tree(tree.rule, tuple(_replaced(child, old, new) for child in tree.children))

"""Shrinking a hole, towards fewer statements, fewer features, and the grammar's earlier alternatives.

Programs with one cause tend to end at the same features, which is how findings are grouped. Checks are dear, so an
edit that has failed is not tried again after some other has succeeded, until a last pass.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TypeAlias

from tcverify.checkers.interleaving import Tasks
from tcverify.checkers.oracle import Hole, Oracle
from tcverify.checkers.statements import Openings, Program, Statements
from tcverify.model.syntax import Rule, Sort, Tree, subtrees

#: What was changed, in terms that outlast other edits; and the statements afterwards.
Edit: TypeAlias = tuple[Hashable, tuple[Tree, ...]]

_AT_ONCE = 40
#: How many of a nonterminal's first alternatives, and of the plainest first statements, are tried in place of others.
_SIMPLEST, _PLAINEST = 3, 8


class Reducer:
    def __init__(self, statements: Statements, oracle: Oracle, tasks: Tasks, openings: Openings) -> None:
        self._statements, self._oracle, self._tasks, self._openings = statements, oracle, tasks, openings
        #: Whether to make do with each hole as it now is.
        self.is_hurried = False
        self._ranks: dict[Rule, int] = {}
        self._simplest: dict[Sort, list[Tree]] = {}
        for sort in statements.syntax.sorts:
            self._ranks.update({rule: rank for rank, rule in enumerate(sort.rules) if rule.kind == "node"})
            self._simplest[sort] = [Tree(rule) for rule in sort.rules if not rule.fields][:_SIMPLEST]

    def cost(self, program: Program) -> tuple[int, ...]:
        ranks = sum(self._ranks.get(rule, 0) for each in program.statements for rule in each.rules)
        return len(program.features), len(program.statements), program.body.count("\n"), program.size, ranks

    async def reduce(self, hole: Hole, is_wanted: Callable[[Hole], bool]) -> Hole | None:
        """None as soon as it comes to a hole that is not wanted."""
        for _ in range(2):
            failed: set[Hashable] = set()
            while True:
                if not is_wanted(hole):
                    return None
                smaller = await self._smaller(hole, failed)
                if smaller is None:
                    break
                hole = smaller
        return hole

    async def _smaller(self, hole: Hole, failed: set[Hashable]) -> Hole | None:
        cost, candidates = self.cost(hole.program), []
        for change, trees in self._edits(hole):
            program = None if change in failed else self._statements.program(trees)
            if program and self.cost(program) < cost:
                candidates.append((change, program))
        candidates.sort(key=lambda each: self.cost(each[1]))
        for start in range(0, len(candidates), _AT_ONCE):
            if self.is_hurried:
                break
            batch, holes = candidates[start : start + _AT_ONCE], []
            outcomes = await self._tasks.together(self._oracle.examine(program, hole) for _, program in batch)
            for (change, _), found in zip(batch, outcomes, strict=True):
                # Two trees may have one text, and so one outcome.
                if isinstance(found, Hole) and found.is_crash == hole.is_crash and self.cost(found.program) < cost:
                    holes.append(found)
                else:
                    failed.add(change)
            if holes:
                return min(holes, key=lambda each: self.cost(each.program))
        return None

    def _edits(self, hole: Hole) -> Iterator[Edit]:
        statements = hole.program.statements
        trees, features = tuple(each.tree for each in statements), hole.program.features
        for number, statement in enumerate(statements):
            before, after = trees[:number], trees[number + 1 :]
            yield (statement.rules[0], number), before + after
            for change, variant in self._variants(statement.tree, self._statements.sort, features):
                yield (statement.rules[0], change), (*before, variant, *after)
        # Subtrees with one constructor may have to change together.
        alike: dict[tuple[Rule, Sort], list[Tree]] = {}
        for part, sort in (each for tree in trees for each in _parts(tree)):
            alike.setdefault((part.rule, sort), []).append(part)
        for (rule, sort), olds in alike.items():
            changes: dict[Rule, dict[Tree, Tree]] = {}
            for old in olds if len(olds) > 1 else ():
                for new in self._replacements(old, sort, features):
                    changes.setdefault(new.rule, {}).setdefault(old, new)
            for other, replacements in changes.items():
                yield (rule, other), tuple(_replaced(tree, replacements) for tree in trees)
        # One statement may do in place of several: one that gives the same type and value, or a very plain one.
        state = hole.parent
        while state is not None:
            rest = trees[len(state.program.statements) :]
            for sight in state.sights:
                for opening in self._openings.like(sight.believed, sight.value) if sight.path == sight.variable else ():
                    first = self._statements.introducing_as(opening, sight.variable)
                    yield (opening.text, len(rest)), (first, *rest)
            state = state.parent
        for opening in self._openings.plainest(_PLAINEST):
            for rest in dict.fromkeys([trees[1:], trees[1:][-1:]]):
                yield (opening.text, len(rest)), (opening.tree, *rest)

    def _variants(self, tree: Tree, sort: Sort, features: frozenset[str]) -> Iterator[tuple[Hashable, Tree]]:
        """With one subtree made simpler."""
        for new in self._replacements(tree, sort, features):
            yield (tree.rule, new.rule), new
        for number, (child, field) in enumerate(tree.fields()):
            for change, variant in self._variants(child, field, features):
                children = (*tree.children[:number], variant, *tree.children[number + 1 :])
                yield (number, change), Tree(tree.rule, children)

    def _replacements(self, tree: Tree, sort: Sort, features: frozenset[str]) -> Iterator[Tree]:
        if tree.rule.kind != "node":
            return
        yield from (each for each in subtrees(tree) if each is not tree and each.rule in sort.rules)
        yield from self._simplest[sort]
        # Another constructor with those of the parts that fit it: an early one, one that brings no new feature, or
        # one that keeps several parts. Any other would only lead to some other hole.
        parts = [part for part, _ in _parts(tree)]
        for rank, rule in enumerate(sort.rules):
            if rule.kind != "node" or rule is tree.rule:
                continue
            own = self._statements.features_of([rule])
            children = _fitted(rule, parts, self._simplest if rank < _SIMPLEST else {})
            if children is None or not (children or own & self._statements.features_of([tree.rule])):
                continue
            if rank < _SIMPLEST or own <= features or sum(child.rule.weight for child in children) > 1:
                yield Tree(rule, children)


def _parts(tree: Tree) -> Iterator[tuple[Tree, Sort]]:
    for child, sort in tree.fields():
        yield child, sort
        yield from _parts(child)


def _fitted(rule: Rule, parts: list[Tree], spares: Mapping[Sort, list[Tree]]) -> tuple[Tree, ...] | None:
    """For each field, the first part that is left and may stand there, or else a spare."""
    left, children = list(parts), []
    for field in rule.fields:
        if part := next((each for each in left if each.rule in field.rules), None):
            left.remove(part)
        elif not (part := next(iter(spares.get(field, ())), None)):
            return None
        children.append(part)
    return tuple(children)


def _replaced(tree: Tree, replacements: Mapping[Tree, Tree]) -> Tree:
    return replacements.get(tree) or Tree(tree.rule, tuple(_replaced(child, replacements) for child in tree.children))

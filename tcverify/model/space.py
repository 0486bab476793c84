"""Which trees fit inside a depth and a size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from tcverify.model.syntax import Rule, Sort, Syntax, Tree, size_of
from tcverify.model.wellformed import is_program

#: Stands for "no bound" as a depth or a size, and for "impossible" as a least size.
UNBOUNDED = 1 << 30


def depth_below(rule: Rule, depth: int) -> int:
    """The depth left for the children of `rule` at a position that has `depth` left. Negative if it cannot fit."""
    if rule.limit is not None and rule.limit < depth:
        depth = rule.limit
    return depth if depth >= UNBOUNDED else depth - rule.weight


class Space:
    """Least and greatest sizes for each sort of one grammar."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        # A least tree never repeats a sort along a path, so more depth than this cannot help.
        self._ample = len(syntax.sorts) + 1
        self._least: dict[tuple[Sort, int], tuple[int, Rule | None]] = {}

    def least_size(self, sort: Sort, depth: int = UNBOUNDED) -> int:
        """The size of the smallest tree of `sort` within `depth`, or UNBOUNDED if there is none."""
        return self._best(sort, depth)[0]

    def rule_size(self, rule: Rule, depth: int = UNBOUNDED) -> int:
        """The size of the smallest tree with `rule` at its root."""
        below = depth_below(rule, depth)
        if below < 0:
            return UNBOUNDED
        return min(UNBOUNDED, rule.weight + sum(self.least_size(child, below) for child in rule.fields))

    def least_tree(self, sort: Sort, depth: int = UNBOUNDED) -> Tree:
        """A smallest tree of `sort`, which must have one."""
        rule = self._best(sort, depth)[1]
        assert rule is not None
        below = depth_below(rule, min(depth, self._ample))
        return Tree(rule, tuple(self.least_tree(child, below) for child in rule.fields))

    def _best(self, sort: Sort, depth: int) -> tuple[int, Rule | None]:
        key = sort, min(depth, self._ample)
        if key not in self._least:
            self._least[key] = UNBOUNDED, None  # what a list that holds itself sees
            sizes = [(self.rule_size(rule, key[1]), rule) for rule in sort.rules]
            # An index may be out of scope, so any other rule of its size is preferred.
            self._least[key] = min(sizes, key=lambda pair: (pair[0], bool(pair[1].indices)), default=(UNBOUNDED, None))
        return self._least[key]

    def least_depth(self) -> int:
        """The depth of the shallowest program, or UNBOUNDED if there is none."""
        start = self.syntax.start
        return next((d for d in range(self._ample + 1) if self.least_size(start, d) < UNBOUNDED), UNBOUNDED)

    def extent(self, depth: int = UNBOUNDED) -> tuple[int, int]:
        """The greatest depth and the greatest size of a program within `depth`; UNBOUNDED where there is none."""
        known: dict[tuple[Sort, int], tuple[int, int]] = {}

        def visit(sort: Sort, left: int) -> tuple[int, int]:
            if (sort, left) not in known:
                known[sort, left] = UNBOUNDED, UNBOUNDED  # met again below itself: it has no end
                deepest = largest = 0
                for rule in sort.rules:
                    if self.rule_size(rule, left) < UNBOUNDED:
                        below = [visit(child, depth_below(rule, left)) for child in rule.fields]
                        deepest = max(deepest, rule.weight + max((d for d, _ in below), default=0))
                        largest = max(largest, rule.weight + sum(s for _, s in below))
                known[sort, left] = min(deepest, UNBOUNDED), min(largest, UNBOUNDED)
            return known[sort, left]

        if depth > 200:  # too deep to walk, and no search gets there
            deepest, largest = visit(self.syntax.start, UNBOUNDED)
            return min(deepest, depth), largest
        return visit(self.syntax.start, depth)

    def trees(self, depth: int = UNBOUNDED, size: int = UNBOUNDED - 1, one_literal: bool = False) -> Iterator[Tree]:
        """Every program within the bounds, in the order of the rules; or just those with each sort's first literal."""

        def below(sort: Sort, depth: int, room: int) -> Iterator[Tree]:
            is_cut = one_literal and all(rule.kind == "atom" for rule in sort.rules)
            for rule in sort.rules[:1] if is_cut else sort.rules:
                if self.rule_size(rule, depth) <= room:
                    yield from (
                        Tree(rule, row) for row in rows(rule.fields, depth_below(rule, depth), room - rule.weight)
                    )

        def rows(sorts: tuple[Sort, ...], depth: int, room: int) -> Iterator[tuple[Tree, ...]]:
            if not sorts:
                yield ()
                return
            reserved = sum(self.least_size(sort, depth) for sort in sorts[1:])
            for tree in below(sorts[0], depth, room - reserved):
                yield from ((tree, *rest) for rest in rows(sorts[1:], depth, room - size_of(tree)))

        return (tree for tree in below(self.syntax.start, depth, size) if is_program(tree, self.syntax))

    def smallest(self, depth: int = UNBOUNDED, size: int = UNBOUNDED, one_literal: bool = False) -> Iterator[Tree]:
        """The same, in order of size."""
        for each in range(self.least_size(self.syntax.start, depth), min(size, self.extent(depth)[1]) + 1):
            yield from (tree for tree in self.trees(depth, each, one_literal) if size_of(tree) == each)

    def count(self, depth: int | None, size: int | None) -> int:
        """How many trees there are within the bounds, or a lower bound where that is beyond counting."""

        @cache
        def trees(sort: Sort, left: int, nodes: int | None) -> int:
            """Those of exactly `nodes` nodes, or of any size if that is None."""
            total = 0
            for rule in sort.rules:
                if self.rule_size(rule, left) <= (UNBOUNDED - 1 if nodes is None else nodes):
                    total += rows(rule.fields, depth_below(rule, left), nodes and nodes - rule.weight)
            return min(total, 10**100)

        @cache
        def rows(sorts: tuple[Sort, ...], left: int, nodes: int | None) -> int:
            if not sorts:
                return 0 if nodes else 1
            shares = [(None, None)] if nodes is None else [(n, nodes - n) for n in range(nodes + 1)]
            return sum(trees(sorts[0], left, first) * rows(sorts[1:], left, rest) for first, rest in shares)

        sizes: Iterable[int | None] = [None] if size is None else range(min(size, 40) + 1)
        return sum(trees(self.syntax.start, min(depth or 40, 40), nodes) for nodes in sizes)


def size_within(tree: Tree, depth: int) -> int:
    """The tree's size, or at least UNBOUNDED if it is deeper than `depth` or than the grammar's limits allow."""
    rule, children = tree
    size = 1 if rule.kind == "node" else 0
    depth = (depth if rule.limit is None or depth < rule.limit else rule.limit) - size
    if depth < 0:
        return UNBOUNDED
    for child in children:
        size += size_within(child, depth)
    return size


def fits(tree: Tree, depth: int | None, size: int | None) -> bool:
    """Whether `tree` is inside the bounds and the grammar's limits."""
    return size_within(tree, UNBOUNDED if depth is None else depth) <= (UNBOUNDED - 1 if size is None else size)

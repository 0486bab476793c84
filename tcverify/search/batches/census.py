"""Every program of one size, each with its s-expression, made from lists of the smaller ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import TypeAlias

from tcverify.model.printing import node_text, to_sexpr
from tcverify.model.space import UNBOUNDED, Space, depth_below
from tcverify.model.syntax import Sort, Tree

Written: TypeAlias = tuple[Tree, str]

#: The longest list that is kept, and the most subtrees in all of them. Others are made again each time.
_LONGEST, _MOST_KEPT = 20_000, 300_000
_ALWAYS_KEPT = 100


class Census:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._lists: dict[tuple[Sort, int, int], list[Written] | None] = {}
        self._kept = 0

    def programs(self, depth: int, size: int) -> Iterator[Written]:
        """Those within `depth` that have exactly `size` nodes."""
        return self._make(self._space.syntax.start, depth, size)

    def _make(self, sort: Sort, depth: int, size: int) -> Iterator[Written]:
        for rule in sort.rules:
            if self._space.rule_size(rule, depth) > size:
                continue
            if not rule.fields:
                if rule.weight == size:
                    yield Tree(rule), to_sexpr(Tree(rule), sort)
                continue
            below = depth_below(rule, depth)
            for sizes in self._shares(rule.fields, below, size - rule.weight):
                for row in self._rows([(field, below, each) for field, each in zip(rule.fields, sizes, strict=True)]):
                    children, texts = zip(*row, strict=True)
                    text = f"[{' '.join(texts)}]" if rule.kind == "sequence" else node_text(rule, [*texts], sort)
                    yield Tree(rule, children), text

    def _shares(self, sorts: tuple[Sort, ...], depth: int, size: int) -> Iterator[tuple[int, ...]]:
        """The ways to divide a size among the fields, so that each has some tree."""
        if not sorts:
            yield from [()] if size == 0 else []
            return
        reserved = sum(self._space.least_size(sort, depth) for sort in sorts[1:])
        least = self._space.least_size(sorts[0], depth) if sorts[1:] else size
        for first in range(least, size - reserved + 1):
            if self._list(sorts[0], depth, first) != []:
                yield from ((first, *rest) for rest in self._shares(sorts[1:], depth, size - first))

    def _rows(self, places: list[tuple[Sort, int, int]]) -> Iterable[tuple[Written, ...]]:
        lists = [self._list(*place) for place in places]
        if None not in lists:
            return product(*filter(None, lists))
        first = lists[0] or self._make(*places[0])
        return ((head, *rest) for head in first for rest in self._rows(places[1:]))

    def _list(self, sort: Sort, depth: int, size: int) -> list[Written] | None:
        """None if there are too many to keep."""
        key = sort, UNBOUNDED if depth >= size else depth, size
        if key not in self._lists:
            room = min(_LONGEST, max(_MOST_KEPT - self._kept, _ALWAYS_KEPT))
            found = list(islice(self._make(*key), room + 1))
            self._lists[key] = found if len(found) <= room else None
            self._kept += len(self._lists[key] or ())
        return self._lists[key]

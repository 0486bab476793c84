"""Where a program stands to a search that passed: inside what it covered, or outside, and then by which bounds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Sort, Syntax, Tree, depth_of, size_of
from tcverify.report.any_size import claim_of
from tcverify.search.answer import Answer
from tcverify.search.events import AnySize, Covered
from tcverify.search.question import Job

#: A program of this share of the size that was finished leaves room to spare, as one level less deep does.
ROOMY_SHARE = 2 / 3


class Distance(IntEnum):
    #: Covered, and so would it be by a search somewhat smaller.
    WELL_INSIDE = 0
    AT_THE_EDGE = 1
    OUTSIDE = 2


class Excess(NamedTuple):
    """A bound that a program breaks, as its flag up to the value, and the least value that would let it in."""

    flag: str
    value: int


DEPTH, SIZE, WIDTH, LIMIT = "--depth ", "--size ", "--width ", "--limit "
#: In place of a flag: the program has a name or a number that the grammar does not, or is not of the sketch's form.
LITERALS, SKETCH = "literals", "sketch"


@dataclass(frozen=True)
class Horizon:
    syntax: Syntax
    #: The depths and sizes that were finished, where None is no bound. The report names the first.
    finished: tuple[tuple[int | None, int | None], ...] = ()
    any_size: AnySize | None = None

    @classmethod
    def of(cls, job: Job, answer: Answer) -> Horizon:
        covers = [answer.covered, *(aside.fate for aside in answer.asides)]
        bounds = [(each.depth, each.size) for each in covers if isinstance(each, Covered) and not each.undecided]
        return cls.within(job.question.syntax, bounds, claim_of(answer))

    @classmethod
    def within(cls, syntax: Syntax, bounds: Sequence[tuple[int | None, int | None]], claim: AnySize | None) -> Horizon:
        """A bound that holds all of a finite grammar is none."""
        deepest, largest = Space(syntax).extent()
        is_finite = largest < UNBOUNDED
        if is_finite and any((depth or deepest) >= deepest and (size or largest) >= largest for depth, size in bounds):
            bounds = [(None, None)]
        return cls(syntax, tuple(bounds), claim)

    @property
    def is_everything(self) -> bool:
        """Whether no depth, size or limit keeps any program out."""
        is_finished = (None, None) in self.finished and not self.syntax.limits
        return is_finished or (self.any_size is not None and self.any_size.type_depth is None)

    def distance(self, tree: Tree, type_depth: int = UNBOUNDED) -> Distance:
        """`type_depth` is that of the program's deepest type, if it is known."""
        flags = [each.flag for each in beyond(tree, self.syntax.start, self.syntax)]
        distances = [Distance.OUTSIDE]
        if self.any_size and all(flag.startswith(LIMIT) for flag in flags):
            deepest = self.any_size.type_depth
            distances.append(Distance.WELL_INSIDE if deepest is None else _within(type_depth, deepest, deepest - 1))
        for depth, size in () if flags else self.finished:
            by_depth = _within(depth_of(tree), depth, depth - 1) if depth else Distance.WELL_INSIDE
            by_size = _within(size_of(tree), size, size * ROOMY_SHARE) if size else Distance.WELL_INSIDE
            distances.append(max(by_depth, by_size))
        return min(distances)

    def leaves_out(self, trees: Iterable[Tree]) -> list[Tree]:
        return [tree for tree in trees if self.distance(tree) is Distance.OUTSIDE]

    def is_too_wide(self, tree: Tree) -> bool:
        """Whether it has a list that is longer than the width, which binds even a claim for any size."""
        return any(each.flag == WIDTH for each in beyond(tree, self.syntax.start, self.syntax))

    def excesses(self, tree: Tree) -> list[Excess]:
        """What keeps a program out of the bounds that the report names."""
        most: dict[str, int] = {}
        for flag, value in beyond(tree, self.syntax.start, self.syntax):
            most[flag] = max(value, most.get(flag, 0))
        for depth, size in self.finished[:1]:
            if depth_of(tree) > (depth or UNBOUNDED):
                most[DEPTH] = depth_of(tree)
            if size_of(tree) > (size or UNBOUNDED):
                most[SIZE] = size_of(tree)
        return [Excess(*each) for each in most.items()]


def _within(measure: int, bound: int, roomy: float) -> Distance:
    if measure <= roomy:
        return Distance.WELL_INSIDE
    return Distance.AT_THE_EDGE if measure <= bound else Distance.OUTSIDE


def beyond(tree: Tree, sort: Sort, syntax: Syntax) -> Iterator[Excess]:
    """Where a program is not one of the grammar's: a longer list, another literal, or a part past its limit."""
    rule = tree.rule
    if rule not in sort.rules:
        if rule.kind == "sequence" and len(tree.children) > syntax.width:
            yield Excess(WIDTH, len(tree.children))
        else:
            yield Excess(SKETCH if syntax.sketch else LITERALS, 0)
    if rule.limit is not None and depth_of(tree) > rule.limit:
        names = [name for name, limit in syntax.limits.items() if limit == rule.limit]
        yield Excess(f"{LIMIT}{sort.name if sort.name in names or not names else names[0]}=", depth_of(tree))
    for child, field in tree.fields():
        if child.children or child.rule not in field.rules:
            yield from beyond(child, field, syntax)

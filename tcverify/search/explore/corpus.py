"""The smallest program for each bucket, and the choice of which to mutate next."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeVar

from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import Tree
from tcverify.search.explore.buckets import Facts, Family

T = TypeVar("T")


class _Policy(NamedTuple):
    #: The family's share of the effort.
    share: int
    #: How many parts of a fact name its groups.
    levels: int
    #: How many rivals a choice is among, and the power of its size that counts against each.
    rivals: int
    size_power: float


# Coarse facts are few, and those that only large programs show are the frontier. Fine facts have no end, so among
# them small programs must come first.
_POLICIES = {
    Family.ATTEMPT: _Policy(1, 0, 5, 0),
    Family.CALL: _Policy(7, 0, 16, 0),
    Family.RULE: _Policy(2, 0, 8, 1),
    Family.INSTANCE: _Policy(3, 2, 5, 2),
    Family.CONTEXT: _Policy(1, 2, 5, 2),
    Family.MEETING: _Policy(2, 2, 5, 2),
    Family.FLOW: _Policy(2, 2, 5, 2),
    Family.RETYPING: _Policy(4, 3, 5, 2),
    Family.ALIASING: _Policy(10, 3, 5, 2),
    Family.ORDER: _Policy(2, 2, 5, 2),
    Family.PAIR: _Policy(6, 0, 12, 0.5),
    Family.NESTING: _Policy(3, 0, 12, 0.5),
    Family.NAMED: _Policy(32, 2, 5, 0),
    Family.COMPARISON: _Policy(10, 3, 5, 2),
    Family.HISTORY: _Policy(6, 2, 5, 2),
}
#: The most buckets in one family. Beyond it a new one takes the place of one that has had its turn.
_CAPACITY = 20_000


@dataclass(slots=True, eq=False)
class Exemplar:
    tree: Tree
    size: int
    #: How many rounds of mutation it has had.
    turns: int = 0


@dataclass(slots=True)
class Bucket:
    family: Family
    key: int
    exemplar: Exemplar
    #: The number of the node at which the fact arose.
    focus: int | None
    #: How many runs have landed in it.
    visits: int = 1
    group: _Group = field(init=False)


class _Group:
    """The buckets whose facts begin alike: either directly, or in smaller groups."""

    __slots__ = ("buckets", "by_key", "count", "groups", "parent", "size", "turns")

    def __init__(self, parent: _Group | None = None) -> None:
        self.parent = parent
        #: That of its smallest program.
        self.size = UNBOUNDED
        self.by_key: dict[int, _Group] = {}
        self.groups: list[_Group] = []
        self.buckets: list[Bucket] = []
        self.count = self.turns = 0

    def shrink_to(self, size: int) -> None:
        if size < self.size:
            self.size = size
            if self.parent is not None:
                self.parent.shrink_to(size)


class Corpus:
    """Facts are sorted into groups by their first parts, and a group's share of the effort grows only slowly with
    its number of buckets. A kind of run that is rare thus gets as much attention as many variations of a common one.
    """

    def __init__(self, random: Random) -> None:
        self._random = random.random
        self._by_key: list[dict[int, Bucket]] = [{} for _ in Family]
        self._families = [_Group() for _ in Family]
        self._lottery: list[Family] = []

    def __len__(self) -> int:
        return sum(map(len, self._by_key))

    def offer(self, exemplar: Exemplar, family: Family, facts: Facts) -> bool:
        """Keep the program for each fact that it is the first or the smallest to show. Says if there was one."""
        by_key, size, kept = self._by_key[family], exemplar.size, False
        for fact in facts:
            bucket = by_key.get(hash(fact))
            if bucket is None:
                self._add(family, fact, Bucket(family, hash(fact), exemplar, facts[fact]))
                kept = True
            else:
                bucket.visits += 1
                if size < bucket.exemplar.size:
                    bucket.exemplar, bucket.focus = exemplar, facts[fact]
                    bucket.group.shrink_to(size)
                    kept = True
        return kept

    def choose(self, family: Family | None = None) -> Bucket:
        """A bucket whose program is small, is seldom met and has had few turns: of this family, if it has any."""
        if family is None or not self._by_key[family]:
            family = self._lottery[int(self._random() * len(self._lottery))]
        group, (_, _, rivals, power) = self._families[family], _POLICIES[family]
        while group.groups:
            groups = self._some(group.groups, rivals)
            group = min(groups, key=lambda each: (each.turns + 1) * (each.size + 1) ** power / each.count**0.5)
            group.turns += 1
        return min(
            self._some(group.buckets, rivals),
            key=lambda each: each.visits**0.5 * (each.exemplar.turns + 1) * (each.exemplar.size + 1) ** power,
        )

    def _some(self, items: list[T], count: int) -> list[T]:
        return [items[int(self._random() * len(items))] for _ in range(count)]

    def _add(self, family: Family, fact: tuple[Hashable, ...], bucket: Bucket) -> None:
        by_key, group = self._by_key[family], self._families[family]
        if not by_key:
            self._lottery += [family] * _POLICIES[family].share
        full = len(by_key) >= _CAPACITY
        for key in map(hash, fact[: _POLICIES[family].levels]):
            if key not in group.by_key:
                if len(by_key) >= 2 * _CAPACITY:
                    return
                group.by_key[key] = _Group(group)
                group.groups.append(group.by_key[key])
            group = group.by_key[key]
            if not full or not group.count:
                group.count += 1
        by_key[bucket.key] = bucket
        bucket.group = group
        group.shrink_to(bucket.exemplar.size)
        buckets = group.buckets
        if full and buckets:
            places = [int(self._random() * len(buckets)) for _ in range(_POLICIES[family].rivals)]
            place = max(places, key=lambda at: (buckets[at].exemplar.turns + 1) * buckets[at].exemplar.size)
            del by_key[buckets[place].key]
            buckets[place] = bucket
        else:
            buckets.append(bucket)

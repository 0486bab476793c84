"""Keeping the least program for each fact, and putting those in order of worth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import sqrt

from tcverify.conformance.traits import Fact, Family, Trait
from tcverify.conformance.watching import Anatomy
from tcverify.model.syntax import Rule, Tree

#: Each family's share of a suite. The first three come before all others.
_SHARES = {
    Family.RULE: 100_000,
    Family.PREMISE: 1_000,
    Family.BRANCH: 200,
    Family.BURIED: 20,
    Family.THROUGH: 10,
    Family.KIND: 6,
    Family.CHAIN: 4,
    Family.SCOPE: 4,
    Family.SHADOW: 4,
    Family.DIFFERENCE: 3,
    Family.EFFECT: 3,
    Family.PATTERN: 2,
    Family.KINDS: 1,
    Family.NESTING: 0.5,
    Family.INSTANCE: 0.02,
    Family.MIXTURE: 0.02,
}
_ONE_NODE = 1_000


@dataclass(eq=False)
class Candidate:
    tree: Tree
    cost: int
    accepted: bool
    #: How many facts it is the least program for, and how often it has been varied.
    holds: int = 0
    turns: int = 0


def cost_of(anatomy: Anatomy) -> int:
    """Its nodes and items. Of two alike, the one that makes earlier choices is the plainer."""
    cost = 0
    for (rule, children), sort in zip(anatomy.trees, anatomy.sorts, strict=True):
        if rule.kind == "sequence":
            cost += _ONE_NODE * sum([child.rule.kind == "atom" for child in children])
        else:
            cost += _ONE_NODE * rule.weight + (sort.rules.index(rule) if rule in sort.rules else _ONE_NODE)
    return cost


class Selection:
    def __init__(self) -> None:
        self._least: dict[Fact, tuple[Candidate, Rule]] = {}

    def offer(self, candidate: Candidate, traits: Iterable[Trait]) -> None:
        least, cost = self._least, candidate.cost
        for fact, rule in traits:
            known = least.get(fact)
            if known is None or cost < known[0].cost:
                if known is not None:
                    known[0].holds -= 1
                candidate.holds += 1
                least[fact] = candidate, rule

    def ranked(self) -> dict[Candidate, Rule]:
        """The worthiest first, each with the rule that it tests.

        Each rule's facts of each family and verdict take turns, the cheapest first. A rule has the more turns, the
        more ways it has to go.
        """
        facts = sorted(self._least.items(), key=lambda item: item[1][0].cost)
        ways = Counter(rule for fact, (_, rule) in facts if fact[0] in (Family.RULE, Family.PREMISE, Family.BRANCH))
        turns: Counter[Hashable] = Counter()
        counted: set[Hashable] = set()
        ranks = []
        for fact, (candidate, rule) in facts:
            family, group = fact[0], (fact[0], fact[1], rule)
            assert isinstance(family, Family)
            if (group, candidate) not in counted:
                counted.add((group, candidate))
                turns[group] += 1
                weight = _SHARES[family] * (1 if family is Family.RULE else sqrt(ways[rule] or 1))
                ranks.append((turns[group] / weight, candidate, rule))
        ranks.sort(key=lambda each: each[0])
        ranked: dict[Candidate, Rule] = {}
        for _, candidate, rule in ranks:
            ranked.setdefault(candidate, rule)
        return ranked

"""Running one term for its own sake before another: `let _ = u in e`, `(λ_. e) u`, `u; e` or `if u then e else e`.

Every constructor with room for both is a candidate, and those that have worked for a kind of type are tried most.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from random import Random
from typing import NamedTuple

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.synthesis.type_terms import Term, Writer
from tcverify.search.variation.material import Material
from tcverify.search.variation.naming import Naming


class Sequel(NamedTuple):
    #: None if the use simply takes the other term's place.
    rule: Rule | None
    #: The field that holds the use, unless it is passed by an `applier`. Other fields for terms hold the other term.
    field: int | None = None
    applier: Rule | None = None


class Sequencer:
    def __init__(self, sort: Sort, naming: Naming, writer: Writer, material: Material, random: Random) -> None:
        self._sort, self._naming, self._writer, self._material, self._random = sort, naming, writer, material, random
        nodes = [rule for rule in sort.rules if rule.kind == "node"]
        appliers = [rule for rule in nodes if rule.fields == (sort, sort)]
        self._sequels = [Sequel(None)]
        for rule in nodes:
            fields = [index for index, field in enumerate(rule.fields) if field is sort]
            if len(fields) > 1:
                self._sequels += [Sequel(rule, index) for index in fields]
            elif fields and not naming.sorts.isdisjoint(rule.fields):
                self._sequels += [Sequel(rule, None, applier) for applier in appliers]
            elif len(rule.fields) == 1 and self._is_a_block(rule.fields[0]):
                self._sequels.append(Sequel(rule))
        #: By a sequel and a kind of type, and by a sequel alone.
        self._tries: Counter[Hashable] = Counter()
        self._successes: Counter[Hashable] = Counter()

    def choose(self, kind: Hashable) -> Sequel:
        def promise(sequel: Sequel) -> float:
            usual = (self._successes[sequel] + 1) / (self._tries[sequel] + 2)
            return ((self._successes[sequel, kind] + 2 * usual) / (self._tries[sequel, kind] + 2)) ** 3

        return self._random.choices(self._sequels, [*map(promise, self._sequels)])[0]

    def learn(self, sequel: Sequel, kind: Hashable, has_worked: bool) -> None:
        self._tries.update((sequel, (sequel, kind)))
        self._successes.update((sequel, (sequel, kind)) if has_worked else ())

    def build(self, sequel: Sequel, use: Tree, type_: Term, then: Tree) -> Tree:
        if sequel.rule is None:
            return use
        taken, children = self._naming.names_in(then), []
        for index, field in enumerate(sequel.rule.fields):
            if field is self._sort:
                children.append(use if index == sequel.field else then)
            elif field in self._naming.sorts:
                children.append(Tree(min(self._random.sample(field.rules, len(field.rules)), key=taken.count)))
            elif self._is_a_block(field) and (block := self._material.listed(field, [use, then])):
                children.append(block)
            else:
                children.append(self._writer.write(type_, field) or self._material.tree(field, 0))
        node = Tree(sequel.rule, tuple(children))
        return Tree(sequel.applier, (node, use)) if sequel.applier else node

    def _is_a_block(self, sort: Sort) -> bool:
        return sort.items is not None and sort.items[1] is self._sort

"""Reads accepted programs, and queues the rule instances in them that no learnt rule covers."""

from __future__ import annotations

from collections import Counter
from random import Random
from typing import NamedTuple

from tcverify.model.sampling import Sampler
from tcverify.model.space import Space
from tcverify.model.syntax import Tree
from tcverify.search.synthesis.extraction import Instance, Reading
from tcverify.search.synthesis.roles import Derivation, Roles
from tcverify.search.synthesis.rulebook import Form, Table
from tcverify.search.synthesis.synthesiser import Generator
from tcverify.search.synthesis.type_terms import Term, weight
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.sites import sites_of
from tcverify.search.variation.workbench import Bench

_MOST_SCHEMAS, _MOST_WAITING = 2_000, 200
#: The largest program that rules are learnt in, and the most slots and constructors of types that one may have.
_LARGEST_HOST, _MOST_SLOTS, _HEAVIEST = 40, 10, 24
#: How many types have a term among `pieces`.
_PIECES = 20


class Lesson(NamedTuple):
    #: The lowest comes first.
    rank: int
    instance: Instance
    #: The run that showed it took some branch of the checker for the first time.
    is_novel: bool


class Learner:
    def __init__(self, bench: Bench, shapes: Shapes, space: Space, random: Random) -> None:
        self.bench, self.random, self._sampler = bench, random, Sampler(space, random)
        self.roles = Roles(space.syntax, shapes)
        #: The programs read since some part of the grammar got a new role.
        self._misread: list[Tree] = []
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.table = Table()
        self.generator = Generator(self.table, self.roles, self._sampler, self.random)
        #: The branches of the checker that the programs read so far have taken, and the first programs that did.
        self._paths: set[tuple[object, int]] = set()
        self._novel: list[Tree] = []
        self._waiting: dict[tuple[Form, Term], Lesson] = {}
        self._failures: Counter[tuple[Form, Term]] = Counter()

    def revise(self) -> None:
        """After a new role, what was learnt is void. Start again, on the same programs."""
        while self._misread:
            programs, self._misread = [*self._novel, *self._misread], []
            self._start_afresh()
            for program in programs:
                if (outcome := self.bench.run(program)) and outcome.admitted:
                    self.read(program)

    def derivation(self) -> Derivation:
        """That of the program that was run last."""
        return Derivation(self.bench, self.roles)

    def is_novel(self) -> bool:
        """Whether the checker took a branch on the last program that it took on none that was read."""
        return not self._paths.issuperset(self.bench.checker_paths())

    def read(self, program: Tree) -> None:
        """Learn from the program that was run last, which the checker accepted."""
        sites = sites_of(program, self.roles.syntax.start)
        if sites[0].size > _LARGEST_HOST:
            return
        self.bench.work += 8 * len(sites)
        derivation, is_novel = self.derivation(), self.is_novel()
        if self.roles.observe(sites, derivation) or self._misread:
            self._misread.append(program)
            return
        if is_novel and len(self._novel) < 10 * _MOST_WAITING:
            self._paths.update(self.bench.checker_paths())
            self._novel.append(program)
        for instance in Reading(sites, derivation, self.roles, self.table).instances:
            key = instance.form, instance.types
            if len(instance.form.slots) > _MOST_SLOTS or key in self._waiting or self._failures[key] > 1:
                continue
            if not self.table.covers(*key) and (cost := weight(instance.types)) <= _HEAVIEST:
                self._waiting[key] = Lesson(cost // 2 if is_novel else cost, instance, is_novel)
        if len(self._waiting) > 2 * _MOST_WAITING:
            self._waiting = dict(sorted(self._waiting.items(), key=lambda item: item[1].rank)[:_MOST_WAITING])

    def is_behind(self) -> bool:
        return bool(self._waiting and self.table.inhabited) and len(self.table.schemas) < _MOST_SCHEMAS

    def next_lesson(self) -> Lesson | None:
        while self._waiting:
            key = min(self._waiting, key=lambda each: self._waiting[each].rank)
            lesson = self._waiting.pop(key)
            if not self.table.covers(*key):
                return lesson
        return None

    def give_up(self, instance: Instance) -> None:
        """It owes its type to more than the types of its subterms."""
        if len(self._failures) < _MOST_SCHEMAS:
            self._failures[instance.form, instance.types] += 1

    def grasp(self) -> float:
        """From 0 to 1: how far the learnt rules speak for the grammar. With fewer than two types they say nothing."""
        roles, table = self.roles, self.table
        if len(table.inhabited) < 2 or not table.by_rule:
            return 0
        rules = [rule for rule in roles.syntax.constructors if rule not in roles.annotation_rules]
        return (sum(rule in table.by_rule or rule in roles.variables for rule in rules) / len(rules)) ** 2

    def pieces(self) -> list[Tree]:
        """The variables, and a least term of each of the lightest types."""
        variables = [each for trees in self.roles.variables.values() for each in trees]
        return variables + [self.table.examples[type_][0][1] for _, type_ in self.table.inhabited[:_PIECES]]

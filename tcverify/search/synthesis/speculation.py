"""Trying nodes that no learnt rule vouches for. This is how subtyping, joins and their bugs are found."""

from __future__ import annotations

from bisect import insort
from collections import Counter
from contextlib import suppress
from typing import TypeAlias

from tcverify.search.synthesis.generalising import generalise
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.rulebook import Role, Schema
from tcverify.search.synthesis.synthesiser import Typed, Uninhabited
from tcverify.search.synthesis.type_terms import (
    Bindings,
    Meta,
    Position,
    Term,
    differences,
    is_literal,
    kind_of,
    occurrences,
    positions,
    substitute,
    weight,
    with_part,
)
from tcverify.search.synthesis.uses import guess, guessed_step
from tcverify.search.variation.sites import number_at, replaced

Pair: TypeAlias = tuple[Term, Term]

_TRIES = 10
#: Until so many runs, constructors that have no rule yet get much of the attention.
_EARLY_RUNS = 1_500
_MOST_RELATED, _MEMORY = 100, 100_000
#: What making up a node costs, as `Bench.work` counts.
_WORK = 60


class Speculator:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._random = learner, learner.random.random
        #: Pairs of types that differ near the top, one of which has stood for the other, lightest first.
        self._related: list[tuple[int, Pair]] = []
        #: How often each pair of types, and each form with the types of its slots, has been tried; by their hashes.
        self._tried: Counter[int] = Counter()
        #: The turns since there was last a new rule, and how many rules there were.
        self._barren = self._known = 0

    def hunger(self) -> float:
        """From 0 to 1: how much more rules are wanted. It falls as they pile up untried, and as they cease to come."""
        untried = sum(not schema.turns for schema in self._learner.table.schemas)
        return max(1 / (1 + untried / 30 + self._barren / 50), 0.15)

    def study(self) -> None:
        """Learn one rule. The first instances of a form may all be coercions, so look for the plain one too."""
        table, generator = self._learner.table, self._learner.generator
        schema = generalise(self._learner)
        if schema and not schema.is_coercion and len(table.by_rule.get(schema.form.rule, ())) < 5:
            for _ in range(2):
                generator.pool = [generator.light(table.inhabited, 1) for _ in range(4)]
                self._equalise(schema)

    def turn(self) -> None:
        table, generator, bench = self._learner.table, self._learner.generator, self._learner.bench
        schemas = [each for each in table.schemas if len(each.form.slots) > 1]
        comparing = [each for each in schemas if not each.is_coercion and each.shared_types()]
        self._barren, self._known = 0 if len(schemas) > self._known else self._barren + 1, len(schemas)
        if len(self._tried) >= _MEMORY:
            self._tried.clear()
        generator.draw(None)
        for _ in range(_TRIES):
            bench.work += _WORK
            with suppress(Uninhabited):
                if self._random() < (0.4 if bench.runs < _EARLY_RUNS else 0.1):
                    self._try_a_constructor()
                elif self._random() < 0.12:
                    self._try_an_elimination()
                elif comparing and self._random() < 0.8:
                    self._strain(generator.pick(comparing))
                else:
                    self._perturb(generator.pick(schemas))

    def _try_a_constructor(self) -> None:
        """One that has few rules, on terms whose types have something in common."""
        learner = self._learner
        table, generator, roles = learner.table, learner.generator, learner.roles
        program, path, sort = generator.pick(
            [place for _, place in table.frames.values() if place.sort in roles.judged]
        )
        rules = [rule for rule in sort.rules if rule.fields and rule not in roles.variables]
        rule = min([generator.pick(rules) for _ in range(3)], key=lambda each: len(table.by_rule.get(each, ())))
        program = replaced(program, path, guess(generator, rule, generator.light(table.inhabited, 1), {}, ()))
        outcome = learner.bench.run_if_new(program)
        if outcome and outcome.admitted and (len(table.by_rule.get(rule, ())) != 1 or self._random() < 0.3):
            learner.read(program)

    def _try_an_elimination(self) -> None:
        """A guess that holds a term of some type which has parts, and which no rule takes apart yet."""
        learner = self._learner
        table, generator = learner.table, learner.generator
        types = [generator.light(table.types, 1) for _ in range(8)]
        unused = [each for each in types if weight(each) > 1 and not generator.is_eliminable(each)]
        type_ = min(unused, key=lambda each: weight(each) + self._tried[hash(each)], default=None)
        places = [place for _, place in table.frames.values() if place.sort in learner.roles.judged]
        program, path, sort = generator.pick(places if unused else [])
        self._tried[hash(type_)] += 1
        subject = Typed(generator.term(sort, type_, (), 0), type_)
        for _ in range(3):
            tree = replaced(program, path, guessed_step(generator, subject, (), sort))
            if (outcome := learner.bench.run_if_new(tree)) and outcome.admitted:
                learner.read(tree)

    def _equalise(self, schema: Schema) -> None:
        """Try each subterm at the types that the other slots mention."""
        types = substitute(schema.types, {}, self._learner.generator.fresh)
        for index, slot in enumerate(schema.form.slots, 1):
            others = dict.fromkeys(part for at, part in self._types_in(types[:-1]) if at[0] != index and len(at) < 5)
            for other in [each for each in others if each != types[index]][:4] if slot.role is Role.TERM else ():
                with suppress(Uninhabited):
                    self._try(schema, with_part(types, (index,), other))

    def _strain(self, schema: Schema) -> None:
        """Where the rule wants one type twice, give it two that are nearly the same."""
        types = substitute(schema.types, {}, self._plainly)
        places = self._learner.generator.pick(schema.shared_types())
        odd = self._learner.generator.pick(places)
        pairs = [pair for pair in (self._near_types() for _ in range(3)) if pair[0] != pair[1]]
        if pairs:
            pair = min(pairs, key=lambda each: weight(each[0]) + weight(each[1]) + 3 * self._tried[hash(each)])
            self._tried[hash(pair)] += 1
            for position in places:
                types = with_part(types, position, pair[1] if position == odd else pair[0])
            if self._try(schema, types) in (*pair, types[-1]):
                self._relate(pair)

    def _perturb(self, schema: Schema) -> None:
        types = substitute(schema.types, {}, self._plainly)
        position, old = self._learner.generator.pick(self._types_in(types[:-1]))
        self._try(schema, with_part(types, position, self._another(old)))

    def _try(self, schema: Schema, types: Term) -> Term:
        """Run a node of the rule's form with these types in its slots, once. Its type, or None if it is rejected."""
        learner, form = self._learner, schema.form
        if self._tried[key := hash((form, types[:-1]))]:
            return None
        self._tried[key] = 1
        given = {index: schema.trees[index] for index in form.references()}
        program, path, _ = schema.origin if given or self._random() < 0.2 else learner.table.frame_for(schema)
        program = replaced(program, path, learner.generator.node(form, types, given, (), 0))
        outcome = learner.bench.run(program)
        if outcome is None or not outcome.admitted:
            return None
        type_ = learner.derivation().type_at(number_at(program, path))
        if not learner.table.covers(form, (*types[:-1], type_)) or learner.is_novel():
            learner.read(program)
        return type_

    def _types_in(self, term: Term) -> list[tuple[Position, Term]]:
        return [(at, part) for at, part in positions(term) if self._learner.table.is_type(part)]

    def _plainly(self, meta: Meta) -> Term:
        return meta.sort.rules[0].make if meta.sort else self._learner.table.inhabited[0][1]

    def _near_types(self) -> Pair:
        """Mostly, a pair that differs, put inside one or two constructors."""
        table, generator, random = self._learner.table, self._learner.generator, self._random
        if random() < 0.15 and (pair := self._with_a_flag_changed(generator.light(table.types, 1))):
            return pair
        if random() < 0.25 or not table.introductions:
            one = generator.light(table.types, 1)
            position, old = generator.pick(self._types_in(one))
            return one, with_part(one, position, self._another(old))
        one, other = self._differing()
        introductions = [schema for alike in table.introductions.values() for schema in alike]
        for _ in range(2 if random() < 0.35 else 1):
            pattern = generator.pick(
                generator.pick([*table.introductions.values()]) if random() < 0.3 else introductions
            ).types[-1]
            metas = [part for part in occurrences(pattern) if type(part) is Meta and part.sort is None]
            ones, others = Bindings(), Bindings()
            for meta in self._learner.random.sample(metas, min(len(metas), 2 if random() < 0.2 else 1)):
                ones[meta], others[meta] = self._differing() if ones else (one, other)
            one = substitute(pattern, ones, self._plainly if random() < 0.7 else generator.fresh)
            other = substitute(pattern, ones | others, self._plainly)
        return one, other

    def _with_a_flag_changed(self, type_: Term) -> Pair | None:
        """Some types, such as that of an optional field, are given by no rule, and are only ever written."""
        choices = [
            with_part(type_, at, other.make)
            for sort in self._learner.roles.syntax.sorts
            if sort in self._learner.roles.annotations
            for at, part in positions(type_)
            if is_literal(part) and any(rule.kind == "atom" and rule.make is part for rule in sort.rules)
            for other in sort.rules
            if other.kind == "atom" and other.make is not part and is_literal(other.make)
        ]
        if not choices:
            return None
        self._learner.table.meet(changed := self._learner.generator.pick(choices))
        return type_, changed

    def _differing(self) -> Pair:
        generator = self._learner.generator
        if self._related and self._random() < 0.7:
            one, other = generator.light(self._related, 2)
            return (one, other) if self._random() < 0.5 else (other, one)
        one = generator.light(self._learner.table.types, 2)
        return one, self._another(one)

    def _another(self, type_: Term) -> Term:
        table, generator = self._learner.table, self._learner.generator
        alike = table.by_kind.get(kind_of(type_), ())
        return generator.light(alike, 1) if len(alike) > 1 and self._random() < 0.6 else generator.light(table.types, 2)

    def _relate(self, pair: Pair) -> None:
        depth = max(len(way) for way, _ in differences(*pair))
        total = weight(pair[0]) + weight(pair[1])
        is_new = all(known not in (pair, pair[::-1]) for _, known in self._related)
        if is_new and (depth == 0 or (depth == 1 and total <= 4)):
            insort(self._related, (total, pair), key=lambda each: each[0])
            del self._related[_MOST_RELATED:]

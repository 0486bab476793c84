"""From a rule instance to a rule, by experiment: whatever can be changed throughout it is a metavariable."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from tcverify.model.syntax import Sort, Tree
from tcverify.search.synthesis.extraction import Instance
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.roles import UNIT
from tcverify.search.synthesis.rulebook import Role, Schema
from tcverify.search.synthesis.synthesiser import Uninhabited
from tcverify.search.synthesis.type_terms import (
    Bindings,
    Meta,
    Position,
    Term,
    is_literal,
    kind_of,
    match,
    occurrences,
    part_at,
    positions,
    substitute,
    weight,
    with_part,
)
from tcverify.search.variation.sites import extent_of, number_at, path_to, replaced

#: How many experiments in a row must succeed, among how many tries at setting one up.
_TRIALS, _ATTEMPTS = 3, 16
_BINDING_TRIALS, _CONFIRMATIONS = 4, 4


def generalise(learner: Learner) -> Schema | None:
    """Make a rule of the first instance that is waiting, and add it to the table."""
    lesson, table, generator = learner.next_lesson(), learner.table, learner.generator
    if lesson is None:
        return None
    instance = lesson.instance
    generator.pool = [generator.light(table.inhabited, 3)]
    experiments = _Experiments(learner, instance)
    with suppress(Uninhabited):  # some types are those of variables only
        if not experiments.holds(instance.types, {}):
            learner.give_up(instance)
            return None
    route = _route(learner)
    schema = Schema(instance.form, experiments.widest(), instance.place, instance.trees, lesson.is_novel, route=route)
    table.add(schema)
    if schema.form.names and schema is table.plainest(schema.form):
        for _ in range(_BINDING_TRIALS):
            with suppress(Uninhabited):
                _look_for_binders(learner, schema)
    return schema


def _route(learner: Learner) -> int:
    """The paths of the last run's calls that returned True, as a test of subtyping does."""
    return hash(frozenset([(call[0], call[3]) for call in learner.bench.checker_log() if call[4] is True]))


class _Experiments:
    """Each puts a node of the instance's form in the instance's place."""

    def __init__(self, learner: Learner, instance: Instance) -> None:
        self._learner, self._instance = learner, instance
        self._table, self._generator = learner.table, learner.generator

    def widest(self) -> Term:
        general = types = self._instance.types
        for number, (places, sort) in enumerate(self._candidates()):
            meta, old, wider = Meta(number, sort), part_at(types, places[0]), general
            for position in places:
                if part_at(general, position) == old:
                    wider = with_part(wider, position, meta)
            if wider != general and self._holds_for_others(wider, meta, old):
                general = wider
        return general if general == types or self._is_confirmed(general) else types

    def _is_confirmed(self, pattern: Term) -> bool:
        """Under subtyping a few experiments can all succeed by chance, and a rule that is too wide hides true ones."""
        metas = {part: None for _, part in positions(pattern) if type(part) is Meta and part.number >= 0}
        is_plainest = self._table.plainest(self._instance.form) is None
        for _ in range(0 if is_plainest or len(metas) < 2 else _CONFIRMATIONS):
            types = substitute(pattern, self._distinct(metas, None), self._generator.fresh)
            with suppress(Uninhabited):
                if not self.holds(types, self._unchanged(types)):
                    return False
        return True

    def _candidates(self) -> list[tuple[list[Position], Sort | None]]:
        """Sets of positions that hold one type or literal, and might hold any other.

        A type may recur by chance, so first come the positions of each metavariable of the form's plainest rule.
        """
        form, types, _, _ = self._instance
        found: list[tuple[list[Position], Sort | None]] = []
        plainest = self._table.plainest(form)
        for meta, places in occurrences(plainest.types).items() if plainest else ():
            parts = [part_at(types, position) for position in places]
            if type(meta) is Meta and parts[0] is not None and parts.count(parts[0]) == len(parts):
                found.append((places, meta.sort))
        where = occurrences(types)
        for part in sorted(filter(self._table.is_type, where), key=weight, reverse=True):
            found.append((where[part], None))
            in_slots = [position for position in where[part] if position[0] <= len(form.slots)]
            if 0 < len(in_slots) < len(where[part]):
                found.append((in_slots, None))
        for (role, sort), written in zip(form.slots, types[1:], strict=False):
            is_a_choice = len(sort.rules) > 1 and all(
                is_literal(rule.make) and rule.kind == "atom" for rule in sort.rules
            )
            if role is Role.WRITTEN and is_a_choice and written is not None:
                found.append((where[written], sort))
        return found

    def _holds_for_others(self, pattern: Term, meta: Meta, old: Term) -> bool:
        """Whether experiments succeed with something else for `meta`: each of another kind, while there are any."""
        generator, tried = self._generator, [old]
        metas = [(at, part) for at, part in positions(pattern) if type(part) is Meta and part.number >= 0]
        as_seen = {part: part_at(self._instance.types, at) for at, part in metas}
        for attempt in range(_ATTEMPTS):
            is_early = 4 * attempt < 3 * _ATTEMPTS
            new = generator.fresh(meta) if meta.sort else generator.light(self._table.inhabited, 1)
            if new in tried or kind_of(new) in map(kind_of, tried if is_early else tried[:1]):
                continue
            others = self._distinct(as_seen, new) if is_early else as_seen
            types = substitute(pattern, others | {meta: new}, generator.fresh)
            with suppress(Uninhabited):
                if not self.holds(types, self._unchanged(types)):
                    return False
                tried.append(new)
            if len(tried) > (1 if meta.sort else _TRIALS):
                break
        return len(tried) > 1

    def _distinct(self, metas: Bindings, taken: Term) -> Bindings:
        """A light type for each, none like another, so that no premise holds by chance."""
        lightest = [type_ for _, type_ in self._table.inhabited[:12] if type_ != taken]
        self._learner.random.shuffle(lightest)
        return dict(zip([meta for meta in metas if meta.sort is None], lightest, strict=False))

    def _unchanged(self, types: Term) -> dict[int, Tree]:
        """The slots that can keep their trees: not those under a binder, whose variables may have changed."""
        form, seen, _, trees = self._instance
        same = [index for index in range(len(trees)) if types[index + 1] == seen[index + 1]]
        return {index: trees[index] for index in same if not form.is_under_a_binder(index)}

    def holds(self, types: Term, given: dict[int, Tree]) -> bool:
        """Whether a node whose slots have these types has the last of them."""
        form, _, (program, path, _), trees = self._instance
        types = substitute(types, {}, self._generator.fresh)
        kept = {index: trees[index] for index, slot in enumerate(form.slots) if slot.role in (Role.NAME, Role.OPAQUE)}
        node = self._generator.node(form, types, kept | given, (), 0)
        program = replaced(program, path, node)
        outcome = self._learner.bench.run(program)
        if outcome is None:
            raise Uninhabited
        derivation, number = self._learner.derivation(), number_at(program, path)
        type_ = derivation.type_at(number)
        if type_ is UNIT and not (outcome.admitted or derivation.went_past(number + extent_of(node) - 1)):
            return False
        return match(type_, types[-1], {})


def _look_for_binders(learner: Learner, schema: Schema) -> None:
    """Put the variable for each name in each subterm, where nothing else binds it, and see if it gets a type."""
    form, generator, table = schema.form, learner.generator, learner.table
    generator.pool = [generator.light(table.inhabited, 1) for _ in range(4)]
    program, path, _ = table.frame_for(schema)
    names: dict[int, Tree] = {}
    for index in form.names:
        names[index] = generator.pick([Tree(r) for r in form.slots[index].sort.rules if Tree(r) not in names.values()])
    types = substitute(schema.types, {}, generator.fresh)
    for binder, (slot, (role, sort)) in product(names, enumerate(form.slots)):
        variable = Tree(*learner.roles.named[names[binder].rule])  # a copy, which `path_to` can tell from any other
        if role is Role.TERM and variable.rule in sort.rules:
            node = generator.node(form, types, names | {slot: variable}, (), 0)
            probe = replaced(program, path, node)
            if learner.bench.run(probe) is None:
                continue
            type_ = learner.derivation().type_at(number_at(probe, path + path_to(node, variable)))
            if type_ is not UNIT:
                form.binds.setdefault(binder, set()).add(slot)
                form.vote(binder, types, type_)

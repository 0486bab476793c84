"""Ways to use a term, or a variable. Any of them may raise `Uninhabited`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.synthesis.synthesiser import Generator, Scope, Typed, Uninhabited, name_of
from tcverify.search.synthesis.type_terms import Term, match, positions, substitute, weight


def taken_apart(generator: Generator, subject: Typed, scope: Scope, most: int) -> Typed:
    """The subject inside a chain of eliminations, which may begin with the favoured coercion."""
    for count in range(most):
        is_base = weight(subject.type) < 2
        subject = generator.step(subject, scope, 1 + int(3 * generator.random()), coercing=0.1 if count else 0.45)
        if not generator.is_eliminable(subject.type) or generator.random() < (0.8 if is_base else 0.1):
            break
    return subject


def delayed(generator: Generator, subject: Typed, scope: Scope) -> Typed:
    """The subject under a binder, as the body of a function is."""
    menus = generator.table.takers.generic, generator.table.extenders.generic
    matches = [each for menu in menus for alike in menu.values() for each in alike[:2]]
    schema, slot, _ = generator.pick([each for each in matches if each.schema.form.is_under_a_binder(each.slot)])
    live = [*map(name_of, scope[-1:])]
    return generator.instance(schema, {schema.slot_type(slot): subject.type}, {slot: subject.tree}, scope, 0, live)


def mention(generator: Generator, variable: Typed, scope: Scope) -> Typed:
    """A node that names the variable without holding it, as an assignment does."""
    plain = [each for schemas in generator.table.by_rule.values() for each in schemas]
    naming = [each for each in plain if each.form.references()]
    schema = min(generator.pick(naming), generator.pick(naming), key=lambda each: len(each.form.slots))
    slot = generator.pick(schema.form.references())
    if name_of(variable) not in schema.form.slots[slot].sort.rules:
        raise Uninhabited
    return generator.instance(schema, {}, {slot: Tree(name_of(variable))}, scope, int(4 * generator.random()))


def declaration(generator: Generator, subject: Typed, sort: Sort, scope: Scope) -> Tree:
    """A statement that binds a new variable to the subject: for preference, by the favoured rule.

    The types that it mentions join the pool, as they may be assigned to the variable.
    """
    indexes = generator.favoured, generator.table.takers
    menus = [menu for index in indexes for menu in (index.specific(subject.type), index.generic)]
    matches = [each for menu in menus for rule in menu if rule in sort.rules for each in menu[rule]]
    matches = [each for each in matches if each.schema.form.declares()]
    schema, slot, bindings = generator.pick(matches[:1] if generator.random() < 0.7 else matches)
    match(schema.slot_type(slot), subject.type, bindings := dict(bindings))
    types = substitute(schema.types, bindings, generator.fresh)
    generator.pool += [part for _, part in positions(types) if generator.table.is_type(part) and part != subject.type]
    return generator.node(schema.form, types, {slot: subject.tree}, scope, 0, [*map(name_of, scope)])


def guess(generator: Generator, rule: Rule, type_: Term, given: Mapping[int, Tree], scope: Scope) -> Tree:
    """A node that no learnt rule vouches for. Its other children have this type, or parts of it."""
    roles, random = generator.roles, generator.random
    generator.work += 1
    parts = [part for _, part in positions(type_) if generator.table.is_type(part)] + generator.pool[:1]

    def filled(sort: Sort) -> Tree:
        part = generator.pick(parts[1:] if parts[1:] and random() < 0.7 else parts)
        if sort in roles.judged:
            with suppress(Uninhabited):
                return generator.term(sort, substitute(part, {}, generator.fresh), scope, 0)
        if sort.items and sort.items[1] in roles.judged:
            sequence = generator.pick([each for each in sort.rules if each.kind == "sequence"][:3])
            return Tree(sequence, tuple(map(filled, sequence.fields)))
        written = roles.writer.write(part, sort) if sort in roles.annotations else None
        return written or generator.sampler.tree(sort, UNBOUNDED, int(4 * random() ** 2))

    return Tree(rule, tuple([given.get(index) or filled(sort) for index, sort in enumerate(rule.fields)]))


def guessed_step(generator: Generator, subject: Typed, scope: Scope, sort: Sort) -> Tree:
    """A guess that holds the subject. Constructors that inspect their first child are the likeliest to be of use."""
    nodes = [rule for rule in sort.rules if rule.kind == "node"]
    places = [(rule, n) for rule in nodes for n, field in enumerate(rule.fields) if subject.tree.rule in field.rules]
    takes_anything = generator.table.takers.generic
    rivals = [generator.pick(places) for _ in range(3)]
    rule, index = min(rivals, key=lambda place: (place[0] in takes_anything) + (place[1] > 0))
    return guess(generator, rule, subject.type, {index: subject.tree}, scope)

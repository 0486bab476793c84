"""From an alarm back to the rule instances that brought its values about, each at the types that fit the others."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from random import Random

from tcverify.model.space import UNBOUNDED
from tcverify.search.rules.facts import Proof
from tcverify.search.rules.schemas import Instance, Instantiator, Schema
from tcverify.search.rules.terms import (
    Pattern,
    Term,
    Variable,
    depth_of,
    exported,
    imported,
    resolved,
    unify,
    variables,
)
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import World

_MOST_STEPS = 24


def steps_of(proof: Proof, universe: Universe, instantiator: Instantiator, random: Random) -> list[list[Instance]]:
    """For each step of the proof, the alarm's own first, its instances under each choice of names."""
    world = World(lambda _: False)
    world.depth = UNBOUNDED
    steps: list[tuple[Schema, list[Term]]] = []
    _replay(world, proof, [], steps)
    bases = base_types(universe)
    usual = random.choice(bases) if bases else None
    for schema, terms in steps:
        for term, domain in zip(terms, schema.domains, strict=True):
            for variable in [each for each in variables(term) if each.bound is None]:
                options = instantiator.options(domain if resolved(term) is variable else None, bases)
                if options and variable.bound is None:
                    variable.bound = usual if usual in options and random.random() < 0.8 else random.choice(options)
        if schema.goal is not None and schema is steps[0][0] and random.random() < 0.7:
            # What the alarm's node gives is the likeliest type to be wanted of the body that it will stand in.
            result = exported([_instance(schema.goal[2], terms)])[0]
            usual = result if result in bases else usual
    found = []
    for number, (schema, terms) in enumerate(steps):
        if not any(type(resolved(term)) is Variable for term in terms):
            found.append(instantiator.instances(schema, dict(enumerate(exported(terms))), 4))
            for instance in found[-1]:
                instance.steps = 1 << number
    return found


def share_steps(instances: Sequence[Instance]) -> None:
    """A proof says which types meet, and not under which names. So a step is also any instance with the same types."""

    def outline(instance: Instance) -> Hashable:
        goals = tuple(socket.goal for socket in instance.sockets)
        return instance.schema.rule, instance.goal, goals, tuple(instance.needs.values())

    steps = {outline(each): each.steps for each in instances if each.steps and not each.schema.is_suspect}
    for instance in instances:
        instance.steps = instance.steps or steps.get(outline(instance), 0)


def _instance(pattern: Pattern, terms: list[Term]) -> Term:
    return terms[pattern] if type(pattern) is int else (pattern[0], *[_instance(each, terms) for each in pattern[1:]])


def _replay(world: World, proof: Proof, conclusion: Sequence[Term], steps: list[tuple[Schema, list[Term]]]) -> None:
    if len(steps) >= _MOST_STEPS:
        return
    if not proof.patterns and proof.schema is None and proof.used:  # a fact carried along an edge
        edge, fact = proof.used
        source = Variable(world, None)
        _replay(world, edge[0], [source, conclusion[0]], steps)
        _replay(world, fact[0], [source, *conclusion[1:]], steps)
        return
    terms = iter(imported(world, proof.patterns))
    if isinstance(proof.schema, Schema):
        steps.append((proof.schema, [next(terms) for _ in proof.schema.domains]))
    for wanted in conclusion:
        unify(world, wanted, next(terms))
    for used, count in proof.used:
        _replay(world, used, [next(terms) for _ in range(count)], steps)


def base_types(universe: Universe) -> list[Pattern]:
    return [(shape,) for shape in universe.types.shapes if not shape.arity]


def pool_of(instances: Sequence[Instance], universe: Universe, random: Random) -> list[Pattern]:
    """The types of these instances, with their parts and a base type or two. Few types make terms likely to meet."""
    goals = [goal for each in instances for goal in (each.goal, *(socket.goal for socket in each.sockets)) if goal]
    types = [type_ for goal in goals for type_ in (*goal[1], goal[2])]
    types += [type_ for each in instances for type_ in each.needs.values()]
    types += [type_ for each in instances for s in each.sockets for _, bound in s.scopes for _, type_ in bound]
    pool = [part for type_ in types if type_ is not None for part in _parts(type_) if part[0].weight]
    bases = base_types(universe)
    pool += random.sample(bases, min(len(bases), 2 if len(set(pool)) < 5 else 1))
    shapes = [shape for shape in universe.types.shapes if shape.arity]
    if pool and shapes and random.random() < 0.4:  # perhaps a way to make, or to use, a type that is only passed around
        shape = random.choice(shapes)
        pool.append((shape, *random.choices(pool, k=shape.arity)))
    return list(dict.fromkeys(pool))


def random_pool(universe: Universe, depth: int, random: Random) -> list[Pattern]:
    """The base types, and a few built from them with one or two constructors."""
    pool = base_types(universe)
    pool = random.sample(pool, min(len(pool), 5))
    heads = list(dict.fromkeys(shape.head for shape in universe.types.shapes if shape.arity))
    heads = random.sample(heads, min(len(heads), random.choice((1, 2, 3))))
    for _ in range(random.randint(3, 5)) if heads and pool and depth > 1 else ():
        head = random.choice(heads)
        shape = random.choice([each for each in universe.types.shapes if each.arity and each.head == head])
        pool.append((shape, *random.choices([each for each in pool if depth_of(each) < depth], k=shape.arity)))
    return list(dict.fromkeys(pool))


def alphabets(universe: Universe, schemas: Sequence[Schema], random: Random) -> list[tuple[Hashable, ...]]:
    """Every pair of type constructors. That of functions is the best partner for another, so its pairs come last."""
    heads = list(dict.fromkeys(shape.head for shape in universe.types.shapes if shape.arity))
    pairs = list(combinations(heads, min(len(heads), 2)))
    random.shuffle(pairs)
    binders = [each for each in schemas if any(bound for socket in each.sockets for _, bound in socket.scopes)]
    results = [each.goal[2] for each in binders if each.goal and len(each.sockets) == 1]
    functions = {result[0].head for result in results if type(result) is not int and result[0].arity}
    return sorted(pairs, key=lambda pair: not functions.isdisjoint(pair))


def _parts(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    for child in pattern[1:]:
        yield from _parts(child)

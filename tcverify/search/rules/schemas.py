"""The typing rules as a table. A schema is an accepted run of the checker, with variables for what it left open."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, TypeAlias

from tcverify.model.space import Space
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.rules.holes import Template
from tcverify.search.rules.premises import Judgement
from tcverify.search.rules.terms import Domain, Pattern, matches, substituted

#: What a term is for: a judgement, the types that it is given, and the type that it gives. None is a whole program.
Goal: TypeAlias = tuple[Judgement, tuple[Pattern, ...], Pattern] | None
#: The type that a term needs each of its free variables to have, or None if it must be unbound. By scope and key.
Needs: TypeAlias = dict[tuple[int, Hashable], Pattern]
#: For each sort of annotations, how each shape of type is written, with the sorts of the blanks.
Spellings: TypeAlias = dict[Sort, dict[Pattern, tuple[Template, list[Sort]]]]


class Blank(NamedTuple):
    """A part of the node that the checker left open. As a key of a context, it is the name written there."""

    sort: Sort
    position: int
    #: The socket, if it is a subterm that was checked, or the type, if it is an annotation.
    socket: int | None = None
    type: Pattern = None


class Socket(NamedTuple):
    """A subterm of a rule. A goal whose type is None takes a term of any type."""

    goal: Goal
    #: For each context: whether it extends the node's own, and its new bindings, innermost first.
    scopes: tuple[tuple[bool, tuple[tuple[Hashable, Pattern], ...]], ...]


@dataclass(eq=False)
class Schema:
    rule: Rule | None
    template: Template
    blanks: list[Blank]
    goal: Goal
    needs: Needs
    sockets: list[Socket]
    #: The domain of each variable; all the types mentioned; and the pairs of them that must differ.
    domains: list[Domain | None]
    types: tuple[Pattern, ...]
    apart: list[tuple[Pattern, Pattern]]
    #: Whether the checker is sure to accept every instance.
    is_exact: bool
    #: Whether this very node is where a checker crashes, or where two disagree.
    is_suspect: bool = False

    @property
    def size(self) -> int:
        """Its own nodes, and one for each part of the types that its subterms must have."""
        written = [blank.type for blank in self.blanks if blank.type is not None]
        wanted = [socket.goal[2] for socket in self.sockets if socket.goal and socket.goal[2] is not None]
        return _size(self.template) + sum(map(_parts, written + wanted))


@dataclass(eq=False)
class Instance:
    """A schema with nothing left open but its subterms, which are numbers in `template`."""

    schema: Schema
    goal: Goal
    needs: Needs
    sockets: list[Socket]
    template: Template
    size: int
    #: A bit for each step of an alarm's proof that this is.
    steps: int = 0


def any_type(goal: Goal) -> Goal:
    return goal and (goal[0], goal[1], None)


def plugged(template: Template, parts: list[Template]) -> Template:
    if type(template) is int:
        return parts[template]
    return template if len(template) == 1 else (template[0], *[plugged(child, parts) for child in template[1:]])


def as_tree(template: Template, subterms: list[Tree]) -> Tree:
    if type(template) is int:
        return subterms[template]
    return Tree(template[0], tuple([as_tree(child, subterms) for child in template[1:]]))


def _as_template(tree: Tree) -> Template:
    return (tree.rule, *map(_as_template, tree.children))


class Instantiator:
    def __init__(self, space: Space, spellings: Spellings, random: Random) -> None:
        self._space, self._spellings, self._random = space, spellings, random
        self._written: dict[tuple[Sort, Pattern], Template | None] = {}

    def over(self, schema: Schema, pool: list[Pattern], most: int) -> list[Instance]:
        """Instances all of whose types are in the pool."""
        types = sorted(dict.fromkeys(schema.types), key=lambda pattern: type(pattern) is int)
        bindings = list(itertools.islice(self._bindings(schema, types, pool, {}), 4 * most))
        chosen = bindings if len(bindings) <= most else self._random.sample(bindings, most)
        return [instance for binding in chosen for instance in self.instances(schema, binding, 2)]

    def _bindings(
        self, schema: Schema, types: list[Pattern], pool: list[Pattern], binding: dict[int, Pattern]
    ) -> Iterator[dict[int, Pattern]]:
        if not types:
            yield binding
            return
        first, rest = types[0], types[1:]
        if type(first) is not int and not first[0].weight:  # a wrapper, which may hold any types of the pool
            yield from self._bindings(schema, [*first[1:], *rest], pool, binding)
            return
        if type(first) is not int and len(first) == 1:
            yield from self._bindings(schema, rest, pool, binding)
            return
        for option in self.options(schema.domains[first], pool) if type(first) is int else pool:
            attempt = dict(binding)
            if matches(first, option, attempt):
                yield from self._bindings(schema, rest, pool, attempt)

    def options(self, domain: Domain | None, pool: list[Pattern]) -> list[Pattern]:
        """What a variable may be: a type of the pool, or something like None that is not a type."""
        if domain is None:
            return pool
        wrappers = [shape for shape in domain.shapes if not shape.weight and (pool or not shape.arity)]
        others = [(shape, *parts) for shape in wrappers for parts in itertools.product(pool, repeat=shape.arity)]
        return [each for each in pool if each[0] in domain.shapes] + others[:64]

    def instances(self, schema: Schema, binding: Mapping[int, Pattern], most: int) -> list[Instance]:
        """Up to `most` ways to choose the names and literals, for these types."""

        def ground(pattern: Pattern) -> Pattern:
            return None if pattern is None else substituted(pattern, binding)

        def goal_of(goal: Goal) -> Goal:
            return goal and (goal[0], tuple(map(ground, goal[1])), ground(goal[2]))

        if any(ground(one) == ground(other) and ground(one) is not None for one, other in schema.apart):
            return []
        options = [self._fillings(blank, ground(blank.type)) for blank in schema.blanks]
        choices = list(itertools.islice(itertools.product(*options), 64))
        goal, needs = goal_of(schema.goal), {key: ground(type_) for key, type_ in schema.needs.items()}
        found = []
        for trees in choices if len(choices) <= most else self._random.sample(choices, most):
            sockets = [
                Socket(
                    goal_of(socket.goal),
                    tuple(
                        (is_open, tuple([(_name(key, trees), ground(type_)) for key, type_ in bindings]))
                        for is_open, bindings in socket.scopes
                    ),
                )
                for socket in schema.sockets
            ]
            template = plugged(schema.template, list(trees))
            found.append(Instance(schema, goal, needs, sockets, template, _size(template)))
        return found

    def _fillings(self, blank: Blank, type_: Pattern) -> list[Template]:
        if blank.socket is not None:
            return [blank.socket]
        if blank.type is not None:
            return list(filter(None, [self._spelling(blank.sort, type_)]))
        literals = [(rule,) for rule in blank.sort.rules if rule.kind == "atom"]
        return (
            literals if len(literals) == len(blank.sort.rules) else [_as_template(self._space.least_tree(blank.sort))]
        )

    def _spelling(self, sort: Sort, type_: Pattern) -> Template | None:
        """The annotation that denotes a type, if one does."""
        if (sort, type_) not in self._written:
            self._written[sort, type_] = None
            for pattern, (template, sorts) in self._spellings.get(sort, {}).items() if type_ is not None else ():
                parts: dict[int, Pattern] = {}
                if matches(pattern, type_, parts) and len(parts) == len(sorts):
                    trees = [self._spelling(inner, parts[index]) for index, inner in enumerate(sorts)]
                    self._written[sort, type_] = plugged(template, trees) if all(trees) else None
                    break
        return self._written[sort, type_]


def _parts(pattern: Pattern) -> int:
    return 1 if type(pattern) is int else 1 + sum(map(_parts, pattern[1:]))


def _name(key: Hashable, trees: tuple[Template, ...]) -> Hashable:
    return trees[key.position][0].make if isinstance(key, Blank) else key


def _size(template: Template) -> int:
    return 0 if type(template) is int else template[0].weight + sum(map(_size, template[1:]))

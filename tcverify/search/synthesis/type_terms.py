"""The checker's types as first-order terms, which can be compared, matched and written back as annotations."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeAlias

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.variation.outlines import Shapes

#: A literal, a `Meta`, or a plain tuple of a class and the terms for the parts of its instance.
Term: TypeAlias = Any
Position: TypeAlias = tuple[int, ...]
#: A position, with the class that each step goes into.
Way: TypeAlias = tuple[tuple[type, int], ...]

_DEEPEST = 40
_MOST_WRITTEN = 20_000
_LITERALS = frozenset({type(None), bool, int, float, str, bytes})
#: What stands for a part that is too deep to read, as in a cyclic type.
_ELIDED = ...


class Meta(NamedTuple):
    """A metavariable: any type or, given a sort, any of its literals. A unifier's unsolved unknown is one too."""

    number: int
    sort: Sort | None = None


Bindings: TypeAlias = dict[Meta, Term]


def is_literal(value: object) -> bool:
    """Whether a value is its own term."""
    return type(value) in _LITERALS or isinstance(value, enum.Enum | type)


class TermReader:
    """Reads the values of one run. Unknowns are numbered as they are met."""

    def __init__(self, shapes: Shapes, class_of: Callable[[type], type]) -> None:
        self._shapes, self._class_of = shapes, class_of
        self._known: dict[int, Term] = {}
        self._unknowns = 0

    def read(self, value: Any, depth: int = _DEEPEST) -> Term:
        if is_literal(value):
            return value
        if id(value) not in self._known:
            self._known[id(value)] = _ELIDED
            self._known[id(value)] = self._compound(value, depth - 1) if depth else _ELIDED
        return self._known[id(value)]

    def _compound(self, value: Any, depth: int) -> Term:
        cls, read = type(value), self.read
        if cls is tuple or cls is list:
            return tuple, *[read(item, depth) for item in value]
        if isinstance(value, set | frozenset):
            return frozenset, *sorted([read(item, depth) for item in value], key=repr)
        if isinstance(value, dict):
            return dict, *sorted(
                [(tuple, read(key, depth), read(item, depth)) for key, item in dict.items(value)], key=repr
            )
        solved = self._shapes.resolved(value)
        if solved is not value:
            return read(solved, depth)
        if self._shapes.is_unknown(value):
            self._unknowns += 1
            return Meta(-self._unknowns)
        return self._class_of(cls), *[read(part, depth) for part in self._shapes.parts(value)]


def head_of(sequence: Rule) -> type:
    """The class that heads the term of what a sequence builds."""
    return dict if sequence.make is dict else frozenset if sequence.make in (set, frozenset) else tuple


def kind_of(term: Term) -> Hashable:
    """A type's constructor: its class, with its tag if it has one."""
    if type(term) is not tuple:
        return term
    return term[0], term[1] if len(term) > 1 and type(term[1]) is str else None


def kind_of_type(type_: Term) -> Hashable:
    """As `kind_of`, but all unknowns are of one kind."""
    return Meta if type(type_) is Meta else kind_of(type_)


def match(pattern: Term, term: Term, bindings: Bindings) -> bool:
    """Extend the bindings so that the pattern becomes the term, if they can be."""
    if type(pattern) is Meta:
        return bool(bindings.setdefault(pattern, term) == term)
    if type(pattern) is not tuple:
        return bool(pattern == term)
    if type(term) is not tuple or len(term) != len(pattern) or term[0] is not pattern[0]:
        return False
    return all(match(pattern[index], term[index], bindings) for index in range(1, len(term)))


def substitute(pattern: Term, bindings: Bindings, fresh: Callable[[Meta], Term]) -> Term:
    """`fresh` chooses for each metavariable that is not yet bound."""
    if type(pattern) is tuple:
        return tuple([substitute(part, bindings, fresh) for part in pattern])
    if type(pattern) is not Meta:
        return pattern
    if pattern not in bindings:
        bindings[pattern] = fresh(pattern)
    return bindings[pattern]


def positions(term: Term, above: Position = ()) -> Iterator[tuple[Position, Term]]:
    """Every subterm, outermost first."""
    yield above, term
    if type(term) is tuple:
        for index in range(1, len(term)):
            yield from positions(term[index], (*above, index))


def part_at(term: Term, position: Position) -> Term:
    """None if the term has no such position."""
    for index in position:
        if type(term) is not tuple or index >= len(term):
            return None
        term = term[index]
    return term


def occurrences(term: Term) -> dict[Term, list[Position]]:
    """Each proper subterm, with where it is."""
    found: dict[Term, list[Position]] = {}
    for position, part in positions(term):
        if position:
            found.setdefault(part, []).append(position)
    return found


def differences(one: Term, other: Term, above: Way = ()) -> Iterator[tuple[Way, bool]]:
    """The way to each place where two terms part, and whether the first is the lighter there."""
    if type(one) is tuple and type(other) is tuple and one[0] is other[0] and len(one) == len(other):
        for index in range(1, len(one)):
            yield from differences(one[index], other[index], (*above, (one[0], index)))
    elif one != other:
        yield above, weight(one) < weight(other)


def with_part(term: Term, position: Position, new: Term) -> Term:
    if not position:
        return new
    index = position[0]
    return *term[:index], with_part(term[index], position[1:], new), *term[index + 1 :]


def weight(term: Term) -> int:
    """How many constructors it has."""
    if type(term) is tuple:
        is_bare_list = term[0] in (tuple, dict, frozenset) and not (len(term) > 1 and type(term[1]) is str)
        return (0 if is_bare_list else 1) + sum([weight(part) for part in term if type(part) is tuple])
    return 0 if type(term) is Meta else 1


def is_ground(term: Term) -> bool:
    return all(map(is_ground, term)) if type(term) is tuple else type(term) is not Meta


class Writer:
    """Finds the annotation for a type, by analogy with those that it has been shown."""

    def __init__(self) -> None:
        self._trees: dict[tuple[Sort, Term], Tree | None] = {}
        #: For each constructor: its term, with a metavariable for each field.
        self._patterns: dict[Rule, Term] = {}
        #: For each literal that is an object.
        self._constants: dict[Rule, Term] = {}

    def learn(self, tree: Tree, term: Term, fields: list[Term]) -> None:
        """A node of an annotation, with its term and those of its children, which come last in it."""
        if tree.rule in self._patterns or tree.rule in self._constants or type(term) is not tuple:
            return
        if tree.rule.kind == "atom":
            self._constants[tree.rule] = term
            self._trees.clear()
            return
        for first in range(1, len(term) - len(fields) + 1):
            if list(term[first : first + len(fields)]) == fields:
                holes = map(Meta, range(len(fields)))
                self._patterns[tree.rule] = *term[:first], *holes, *term[first + len(fields) :]
                self._trees.clear()

    def write(self, term: Term, sort: Sort) -> Tree | None:
        key = sort, term
        if key not in self._trees:
            if len(self._trees) > _MOST_WRITTEN:
                self._trees.clear()
            self._trees[key] = self._write(term, sort)
        return self._trees[key]

    def _write(self, term: Term, sort: Sort) -> Tree | None:
        for rule in sort.rules:
            if rule.kind == "atom":
                written = rule.make if is_literal(rule.make) else self._constants.get(rule, _ELIDED)
                if type(written) is type(term) and written == term:
                    return Tree(rule)
                continue
            holes, bindings = [Meta(number) for number in range(len(rule.fields))], Bindings()
            head = head_of(rule) if rule.kind == "sequence" else rule.make
            pattern = self._patterns.get(rule, (head, *holes))  # a guess, until one has been seen
            if match(pattern, term, bindings):
                children = [self.write(bindings[hole], field) for hole, field in zip(holes, rule.fields, strict=True)]
                if all(children):
                    return Tree(rule, tuple(filter(None, children)))
        return None

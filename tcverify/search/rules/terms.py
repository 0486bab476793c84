"""Types as first-order terms with variables, and patterns: terms that outlive the run that made them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from tcverify.search.rules.world import Object, Token, World

#: A `Variable`, or a tuple of a `Shape` and one term for each of its slots.
Term: TypeAlias = Any
#: The same, with a number for each variable.
Pattern: TypeAlias = Any


class Shape:
    """A type constructor: an object of the user's with slots where smaller types go. Or the tag of an address."""

    __slots__ = ("arity", "constant", "head", "skeleton", "structural", "weight")

    def __init__(self, skeleton: Hashable, arity: int, head: Hashable = None, weight: int = 0) -> None:
        self.skeleton, self.arity, self.head = skeleton, arity, head
        #: 1 for a type, and 0 for a wrapper such as a pair of a type and a flag, which adds nothing to the depth.
        self.weight = weight
        #: Whether `==` holds of two such objects just when their slots are equal, and of no other shape.
        self.structural = True
        #: The one object that has this shape, if only a constant was ever seen to.
        self.constant: Object = None


class Domain:
    """The shapes that may stand at some place: in a slot, in a context, or as the result of a function."""

    def __init__(self) -> None:
        self.own: dict[Shape, None] = {}
        self.includes: dict[Domain, None] = {}
        #: Its own shapes and those of all that it includes.
        self.shapes: dict[Shape, None] = {}
        self.structural = True
        #: Its shapes that add no depth.
        self.leaves: list[Shape] = []
        #: Whether it has several shapes, and each is a constant that is not a type.
        self.is_flag = False


class Variable(Token):
    """A type that the rule has not looked at yet, or a handle on one that is known."""

    __slots__ = ("bound", "domain", "level", "value")

    def __init__(self, world: World, domain: Domain | None, level: int = 1, bound: Term = None) -> None:
        """`level` is 1 for a whole type, 2 for a part of one, and so on. A `domain` of None allows any shape."""
        self._world, self.domain, self.level, self.bound = world, domain, level, bound
        self.value: Object = self

    def force(self) -> Object:
        if self.value is self:
            self.value = self._world.open_type(self)
            self._world.forced.append(self)
        return self.value


def resolved(term: Term) -> Term:
    while type(term) is Variable and term.bound is not None:
        term = term.bound
    return term


def identical(left: Term, right: Term) -> bool:
    left, right = resolved(left), resolved(right)
    if left is right:
        return True
    if type(left) is Variable or type(right) is Variable or left[0] is not right[0]:
        return False
    return all(map(identical, left[1:], right[1:]))


def variables(term: Term) -> Iterator[Variable]:
    term = resolved(term)
    if type(term) is Variable:
        yield term
    else:
        for child in term[1:]:
            yield from variables(child)


def constrain(world: World, term: Term, level: int) -> None:
    """Drop the path unless the term fits at this level of a type, and keep its variables to what will fit."""
    term = resolved(term)
    if type(term) is Variable:
        if level > term.level:
            term.level = level
        if level > world.depth:
            world.too_deep()
        return
    if level > world.depth:
        world.too_deep()
    for child in term[1:]:
        constrain(world, child, level + term[0].weight)


def unify(world: World, left: Term, right: Term) -> bool:
    """After a failure some variables may be left bound, so the path must be dropped."""
    left, right = resolved(left), resolved(right)
    if left is right:
        return True
    if type(left) is not Variable or (type(right) is Variable and _is_wider(right.domain, left.domain)):
        left, right = right, left
    if type(left) is not Variable:
        if left[0] is not right[0]:
            return False
        for index in range(1, len(left)):  # noqa: SIM110 (a generator is slower, and this is hot)
            if not unify(world, left[index], right[index]):
                return False
        return True
    if type(right) is not Variable:
        if left.domain is not None and right[0] not in left.domain.shapes:
            return False
        if len(right) > 1 and any(each is left for each in variables(right)):
            return False
    constrain(world, right, left.level)
    left.bound = right
    return True


def _is_wider(one: Domain | None, other: Domain | None) -> bool:
    """Two variables that are made one keep a single domain. Either holds, and the smaller says more."""
    return one is None or (other is not None and len(one.shapes) > len(other.shapes))


def may_unify(term: Term, pattern: Pattern) -> bool:
    """A quick test that binds nothing. It may err towards True."""
    if type(pattern) is int:
        return True
    term = resolved(term)
    if type(term) is Variable:
        return term.domain is None or pattern[0] in term.domain.shapes
    return term[0] is pattern[0] and (len(term) == 1 or all(map(may_unify, term[1:], pattern[1:])))


class Exporter:
    """Turns terms into patterns, numbering their variables in order of appearance."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self.variables: list[Variable] = []

    def export(self, term: Term) -> Pattern:
        while type(term) is Variable:
            if term.bound is None:
                if id(term) not in self._numbers:
                    self._numbers[id(term)] = len(self.variables)
                    self.variables.append(term)
                return self._numbers[id(term)]
            term = term.bound
        return term if len(term) == 1 else (term[0], *map(self.export, term[1:]))

    def has(self, variable: Term) -> bool:
        return id(resolved(variable)) in self._numbers


def exported(terms: Iterable[Term]) -> tuple[Pattern, ...]:
    return tuple(map(Exporter().export, terms))


def imported(world: World, patterns: Iterable[Pattern]) -> list[Term]:
    """The patterns as terms, with fresh variables."""
    fresh: dict[int, Variable] = {}

    def instance(pattern: Pattern) -> Term:
        if type(pattern) is int:
            if pattern not in fresh:
                fresh[pattern] = Variable(world, None)
            return fresh[pattern]
        return pattern if len(pattern) == 1 else (pattern[0], *map(instance, pattern[1:]))

    return list(map(instance, patterns))


def matches(general: Pattern, specific: Pattern, binding: dict[int, Pattern]) -> bool:
    """Whether `binding` can be extended so that it turns one pattern into the other."""
    if type(general) is int:
        return binding.setdefault(general, specific) == specific
    if type(specific) is int or general[0] is not specific[0]:
        return False
    return all(matches(one, other, binding) for one, other in zip(general[1:], specific[1:], strict=True))


def substituted(pattern: Pattern, binding: Mapping[int, Pattern]) -> Pattern:
    """None if the pattern has a variable that is not bound."""
    if type(pattern) is int:
        return binding.get(pattern)
    if len(pattern) == 1:
        return pattern
    children = [substituted(child, binding) for child in pattern[1:]]
    return None if None in children else (pattern[0], *children)


def overlap(left: Pattern, right: Pattern) -> bool:
    """Whether two patterns may have a common instance. It may err towards True."""
    if type(left) is int or type(right) is int:
        return True
    return left[0] is right[0] and all(map(overlap, left[1:], right[1:]))


def depth_of(pattern: Pattern) -> int:
    return 1 if type(pattern) is int else pattern[0].weight + max(map(depth_of, pattern[1:]), default=0)


def term_depth(term: Term) -> int:
    term = resolved(term)
    return 1 if type(term) is Variable else term[0].weight + max(map(term_depth, term[1:]), default=0)

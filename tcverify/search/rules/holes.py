"""One node of the program, with holes for its subterms and nothing else decided until a rule looks at it."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any, TypeAlias

from tcverify.model.hints import SIGNALS
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import HASHED, Dialect, Rule, Sort, Syntax, counted_collection
from tcverify.model.wellformed import key_position
from tcverify.search.rules import anatomy
from tcverify.search.rules.intervals import Integer
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.terms import Term, Variable
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import (
    Entangled,
    Object,
    Origin,
    Pruned,
    Restart,
    Side,
    Token,
    Unmodelled,
    World,
    force,
)

#: A tree in which a number stands for a blank.
Template: TypeAlias = Any

#: How many levels of syntax a rule may look at below its own node.
_PEEKS = 2


class Part(Token):
    """A field that is not a subterm: a name, a literal, a list, or a type annotation."""

    __slots__ = ("_nodes", "alias", "children", "level", "rule", "sort", "value")

    def __init__(self, nodes: Nodes, sort: Sort, level: int) -> None:
        self._nodes, self.sort, self.level = nodes, sort, level
        self.rule: Rule | None = None
        self.children: list[Part] = []
        self.value: Object = self
        #: The type variable that stands for an annotation which was used as a type before it was looked at.
        self.alias: Variable | None = None

    def force(self) -> Object:
        if self.value is self:
            self._nodes.open(self)
        return force(self.value)

    def as_term(self) -> Term:
        return self._nodes.term(self)


class Hole(Part):
    """A subterm. All that is known of it is what the checker was told when it asked."""

    __slots__ = ("premises",)

    def __init__(self, nodes: Nodes, sort: Sort, level: int) -> None:
        super().__init__(nodes, sort, level)
        self.premises: list[Premise] = []

    @property
    def is_plain(self) -> bool:
        """Whether it is surely an instance of one of the user's classes, and true."""
        makers = [rule.make for rule in self.sort.rules]
        return all(isinstance(m, type) and not hasattr(m, "__len__") and not hasattr(m, "__bool__") for m in makers)

    def __bool__(self) -> bool:  # type: ignore[override]
        return self.is_plain or bool(self.force())


class Nodes:
    def __init__(self, world: World, universe: Universe, syntax: Syntax) -> None:
        self._world, self._universe, self.syntax = world, universe, syntax
        space = Space(syntax)
        self.rules = {s: [rule for rule in s.rules if space.rule_size(rule) < UNBOUNDED] for s in syntax.sorts}
        self._below = {sort: _reachable(sort) for sort in syntax.sorts}
        self._inner = {sort: inner for sort in syntax.sorts if (inner := self._optional(sort))}
        self.type_sorts: list[Sort] = []
        self._inlined: list[Sort] = []
        #: The sorts that the induction is over. Those that turn out to be used as types are moved to `type_sorts`.
        self.term_sorts = self._cut_cycles([])
        #: The sort of the subterm whose syntax a rule last looked at, where it may not.
        self.looked_at: Sort | None = None
        self.classes = {rule.make for rule in syntax.constructors if isinstance(rule.make, type)}
        #: The other checker's constructors.
        self.dialect: Dialect = {}
        #: Set while the constructors of a type sort are being listed, which is not a use of them.
        self.is_listing = False
        #: Whether a bare `int` field stands for every integer.
        self.every_int = False
        #: Called when code looks at a hole. It raises `Restart` if that code turns out to be a recursive function.
        self.on_look: Callable[[Hole], None] = lambda hole: None
        self.on_annotation: Callable[[Part], None] = lambda part: None
        self.on_reclassify: Callable[[], None] = lambda: None
        #: Turns one of the grammar's constructors into something that can be called on tokens.
        self.callee: Callable[[Object], Object] = lambda make: make

    def _optional(self, sort: Sort) -> Sort | None:
        """For a sort such as `Term | None`, the smaller sort that it adds to."""
        own = set(sort.rules)
        for other in self.syntax.sorts:
            extra = own - set(other.rules)
            if other in self._below[other] and set(other.rules) < own and all(not rule.fields for rule in extra):
                return other if all(rule.kind == "atom" for rule in extra) else None
        return None

    def _cut_cycles(self, inlined: list[Sort]) -> list[Sort]:
        """The recursive sorts, less mere wrappers such as a list or the arm of a match, which are opened in place."""
        excluded = *self._inner, *self.type_sorts, *inlined
        recursive = [sort for sort in self.syntax.sorts if sort in self._below[sort] and sort not in excluded]
        chosen = [sort for sort in recursive if sum(rule.kind == "node" for rule in sort.rules) > 1]
        for sort in recursive:
            if sort not in chosen and sort in _reachable(sort, [*chosen, *self._inner]):
                chosen.append(sort)
        return chosen

    def inline(self, sort: Sort) -> bool:
        """From now on open this sort in place, as the statements of a block, if other sorts can be the holes."""
        inlined = [*self._inlined, sort]
        chosen = self._cut_cycles(inlined)
        barriers = [*chosen, *(outer for outer, inner in self._inner.items() if inner in chosen)]
        if sort not in self.term_sorts or any(each in _reachable(each, barriers) for each in inlined):
            return False
        self._inlined, self.term_sorts = inlined, chosen
        self.on_reclassify()
        return True

    def part(self, sort: Sort, level: int = 0) -> Part:
        if sort in self.term_sorts:
            return Hole(self, sort, level)
        if sort in self.type_sorts:
            if level >= self._world.depth:
                self._world.too_deep()
            level += 1
        return Part(self, sort, level)

    def root(self, sort: Sort, rule: Rule) -> Part:
        """A node made by `rule`. Its `value` is the user's object."""
        part = Part(self, sort, 0)
        self.expand(part, rule, 0)
        return part

    def open(self, part: Part) -> None:
        world, sort = self._world, part.sort
        if part.rule is not None:
            self.build(part)
        elif type(part) is Hole:
            self.on_look(part)
            if part.premises or world.side is not Side.CHECKER or part.level >= _PEEKS:
                self.looked_at = sort
                raise Entangled("looks at the syntax of a subterm, other than by calling itself on it")
            self.expand(part, world.pick(self.rules[sort]), part.level + 1)
        elif part.alias is not None:
            part.value = part.alias
        elif self.every_int and int in sort.open_to:
            others = [rule for rule in self.rules[sort] if type(rule.make) is not int]
            if rule := world.pick([None, *others]):
                self.expand(part, rule, part.level)
            else:
                part.value = Integer(world, -math.inf, math.inf)
        elif sort in self._inner:
            inner = self._inner[sort]
            if rule := world.pick([None, *(rule for rule in self.rules[sort] if rule not in inner.rules)]):
                self.expand(part, rule, part.level)
            else:
                part.children = [self.part(inner, part.level)]
                part.value = part.children[0]
        else:
            if sort in self.type_sorts:
                self.on_annotation(part)
            self.expand(part, world.pick(self.rules[sort]), part.level)

    def settle(self, value: Object) -> Object:
        """The same thing, but an optional subterm is first made either a hole or absent."""
        while isinstance(value, Part) and value.sort in self._inner:
            if value.value is value:
                self.open(value)
            value = value.value
        return value

    def expand(self, part: Part, rule: Rule, level: int) -> None:
        part.rule = rule
        # A hole's level counts how far the rule has looked below its node; an annotation's counts its own depth.
        is_written_in_term = part.sort not in self.type_sorts and self.holds_terms(part.sort)
        part.children = [
            self.part(sort, 0 if is_written_in_term and not self.holds_terms(sort) else level) for sort in rule.fields
        ]
        self.build(part)

    def build(self, part: Part) -> None:
        world, rule = self._world, part.rule
        assert rule is not None
        world.forced.append(part)
        make = self.dialect.get(rule, rule.make) if world.side is Side.RIVAL else rule.make
        if rule.kind == "atom":
            part.value = make
            return
        if make is counted_collection:
            raise Unmodelled("looks at a collection that holds itself, or is one of several in a union")
        children = self._items(part, rule) if rule.kind == "sequence" else list(part.children)
        try:
            part.value = rule.apply(children, self.callee(make) if rule.kind == "node" else None)
        except SIGNALS:
            raise
        except BaseException:  # as in every search, what cannot be built is not a program
            world.require_faithful()
            if world.side is Side.RIVAL:
                raise Unmodelled("has a constructor that refuses a program") from None
            raise Pruned from None
        self._own(part.value)

    def _items(self, collection: Part, rule: Rule) -> list[Object]:
        """What a collection is made from. Where its keys are literals they are chosen now, and may not repeat.

        Other lists are left to repeat themselves, which can only add to the programs that a claim is about.
        """
        items, bounds = collection.children, collection.sort.bounds
        keys = [self._literal_key(item, bounds.distinct_by) for item in items] if bounds and bounds.distinct else []
        if items and (not keys or any(key is None for key in keys)):
            if rule.make in HASHED:
                raise Unmodelled(f"looks at a {rule.make.__name__} whose keys are not a few names or literals")
            return list(items)
        values = [force(key) for key in keys]
        if any(one == other for one, other in combinations(values, 2)):
            raise Pruned
        if rule.make is dict:
            return [(key, item.children[1]) for key, item in zip(values, items, strict=True)]
        return values if rule.make in HASHED else list(items)

    def _literal_key(self, item: Part, key: int | str | None) -> Part | None:
        if key is not None:
            if type(item) is Hole or item.sort in self.type_sorts or len(item.sort.rules) > 1:
                return None
            force(item)
            number = key_position(item.sort.rules[0], key)
            assert number is not None
            item = item.children[number]
        is_literal = all(rule.kind == "atom" and anatomy.is_atom(rule.make) for rule in item.sort.rules)
        return item if is_literal and not (self.every_int and int in item.sort.open_to) else None

    def _own(self, value: Object) -> None:
        """Mark a node, and whatever its constructor put inside it."""
        world = self._world
        if not (isinstance(value, Token) or anatomy.is_atom(value) or world.is_constant(value) or world.origin(value)):
            world.mark(value, Origin.NODE)
            for child in anatomy.parts(value)[1]:
                if not isinstance(child, Token):
                    self._own(child)

    def term(self, part: Part) -> Term:
        """The term of an annotation, or None for any other part."""
        if part.sort in self.type_sorts:
            if part.alias is None and part.value is not part:
                return self._universe.term(part.value)
            if part.alias is None:
                part.alias = Variable(self._world, self._universe.domain(part.sort), part.level)
                for sort in () if self.is_listing else self.type_sorts:
                    self._universe.learn(Variable(self._world, self._universe.domain(sort)), self._universe.types)
            return part.alias
        if part.sort in self._inner and self._inner[part.sort] in self.type_sorts:
            inner = self.settle(part)
            return self.term(inner) if isinstance(inner, Part) else None
        if type(part) is Hole:
            self._use_as_type(part.sort)
        return None

    def _use_as_type(self, sort: Sort) -> None:
        group = [each for each in self.term_sorts if each in self._below[sort]]
        if len(group) == len(self.term_sorts) or sort is self.syntax.start:
            raise Unmodelled("compares a subterm, or puts one in a type, a context or a result")
        self.term_sorts = [each for each in self.term_sorts if each not in group]
        self.type_sorts += group
        self.on_reclassify()
        raise Restart

    def template(self, part: Part, blanks: list[Part]) -> Template:
        """The node as a tree, with a number for each part that is still open. Those parts are added to `blanks`."""
        if part.rule is not None:
            return (part.rule, *[self.template(child, blanks) for child in part.children])
        if part.children:
            return self.template(part.children[0], blanks)
        blanks.append(part)
        return len(blanks) - 1

    def is_term_class(self, cls: type) -> bool:
        return cls in self.classes and not any(rule.make is cls for sort in self.type_sorts for rule in sort.rules)

    def holds_terms(self, sort: Sort) -> bool:
        return not self._below[sort].isdisjoint(self.term_sorts)


def _reachable(start: Sort, barriers: list[Sort] | None = None) -> set[Sort]:
    found: set[Sort] = set()
    pending = [start]
    while pending:
        below = {child for rule in pending.pop().rules for child in rule.fields} - found
        found |= below
        pending += [sort for sort in below if sort not in (barriers or ())]
    return found

"""Learnt typing rules, and the table that finds those which give or take a type."""

from __future__ import annotations

from bisect import insort
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import permutations
from typing import NamedTuple, TypeAlias

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.synthesis.type_terms import (
    Bindings,
    Meta,
    Position,
    Term,
    differences,
    is_ground,
    kind_of,
    match,
    occurrences,
    part_at,
    positions,
    weight,
)
from tcverify.search.variation.sites import Path

#: In place of a slot that a name is bound in: the statements that follow.
AFTERWARDS = -1

_EXAMPLES = 4
_ENOUGH_VOTES = 60
_MOST_TYPES = 3_000


class Role(Enum):
    #: A subterm, whose type matters.
    TERM = auto()
    #: An annotation or a literal, which is its own type.
    WRITTEN = auto()
    #: A variable's name, which is either bound here or used.
    NAME = auto()
    #: A list of statements.
    BLOCK = auto()
    #: A subtree that the checker is never called on.
    OPAQUE = auto()


class Slot(NamedTuple):
    role: Role
    sort: Sort


#: A rule with its children, each of which is a layout or the index of a slot.
Layout: TypeAlias = "tuple[Rule, tuple[Layout | int, ...]]"


@dataclass(eq=False)
class Form:
    """A constructor, with its lists and other plain structure spelled out down to its slots."""

    layout: Layout
    slots: tuple[Slot, ...]
    #: For each name that is a binder, the slots that it is bound in.
    binds: dict[int, set[int]] = field(default_factory=dict)
    #: For each binder, how often its variable's type was found at each place among the types of a node.
    sources: dict[int, Counter[Position]] = field(default_factory=dict)
    source: dict[int, Position] = field(default_factory=dict)
    #: The slots that hold a variable's name.
    names: list[int] = field(init=False)

    def __post_init__(self) -> None:
        self.names = [index for index, slot in enumerate(self.slots) if slot.role is Role.NAME]

    @property
    def rule(self) -> Rule:
        return self.layout[0]

    def tree(self, trees: Sequence[Tree]) -> Tree:
        """A node with these in its slots."""
        return _filled(self.layout, trees)

    def references(self) -> list[int]:
        """The names that it uses and does not bind."""
        return [index for index in self.names if index not in self.binds]

    def is_under_a_binder(self, slot: int) -> bool:
        return any(slot in slots for slots in self.binds.values())

    def declares(self) -> bool:
        return self.is_under_a_binder(AFTERWARDS)

    def vote(self, binder: int, types: Term, bound: Term) -> None:
        """In a node that has these types, the binder's variable was seen to have this one."""
        votes = self.sources.setdefault(binder, Counter())
        if max(votes.values(), default=0) < _ENOUGH_VOTES:
            votes.update(position for position, part in positions(types) if part == bound)
            if votes:
                self.source[binder] = votes.most_common(1)[0][0]

    def bound_type(self, binder: int, types: Term) -> Term:
        """None if that is not known."""
        return part_at(types, self.source[binder]) if binder in self.source else None


def _filled(layout: Layout, trees: Sequence[Tree]) -> Tree:
    return Tree(
        layout[0], tuple([trees[part] if isinstance(part, int) else _filled(part, trees) for part in layout[1]])
    )


class Place(NamedTuple):
    """A position in an accepted program."""

    program: Tree
    path: Path
    sort: Sort


@dataclass(eq=False)
class Schema:
    """A typing rule: if the slots have these types, so has the node."""

    form: Form
    #: A term whose parts are the slots' types, in order, and last the node's.
    types: Term
    #: Where it was seen, and the trees that its slots had there.
    origin: Place
    trees: tuple[Tree, ...]
    #: The run that showed it took some branch of the checker for the first time.
    is_novel: bool = False
    #: If it is a plainer rule with different types where that has one, as by subtyping or a join: how they differ.
    strain: Hashable = None
    #: The paths that the checker's helpers, such as subtyping, took for it.
    route: Hashable = None
    #: How often it has been the focus of the search.
    turns: int = 0
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = sum([weight(part) for part in self.types[1:] if type(part) is tuple])

    @property
    def is_coercion(self) -> bool:
        return self.strain is not None

    def shared_types(self) -> list[list[Position]]:
        """For each metavariable that the slots have more than once, where they do: the types that must agree."""
        found = occurrences(self.types[:-1]).items()
        return [places for part, places in found if type(part) is Meta and part.sort is None and len(places) > 1]

    def coerced(self, plain: Schema) -> list[tuple[int, Term]]:
        """Of a coercion: each slot whose whole type the plain rule constrains, with the type that it is taken for."""
        found = []
        for places in plain.shared_types():
            for one, other in permutations(places, 2):
                if len(one) == 1 and self.form.slots[one[0] - 1].role is Role.TERM:
                    found.append((one[0] - 1, part_at(self.types, other)))
        return found

    def sequel(self, first: int) -> int | None:
        """The node's one other subterm, if both may well be run. Two of one type are taken for branches."""
        others = [index for index, slot in enumerate(self.form.slots) if slot.role is Role.TERM and index != first]
        if len(others) != 1 or self.form.is_under_a_binder(first):
            return None
        are_branches = type(self.slot_type(first)) is Meta and self.slot_type(first) == self.slot_type(others[0])
        return None if are_branches else others[0]

    def extends(self) -> bool:
        """Whether it gives more of what it takes, as adding a field to a record does."""
        result = self.types[-1]
        slots = [self.slot_type(index) for index, slot in enumerate(self.form.slots) if slot.role is Role.TERM]
        alike = [each for each in slots if type(each) is tuple and kind_of(each) == kind_of(result)]
        return len(slots) > 1 and not is_ground(result) and any(weight(each) <= weight(result) for each in alike)

    def slot_type(self, index: int) -> Term:
        return self.types[index + 1]


class Match(NamedTuple):
    """A schema that gives a type, or that takes it in this slot."""

    schema: Schema
    slot: int
    bindings: Bindings


#: Matches, in a list for each constructor, the most general first.
Menu: TypeAlias = dict[Rule, list[Match]]


class Index:
    """Patterns by their outermost class. What matches a type is remembered, and brought up to date when asked for."""

    def __init__(self) -> None:
        self._patterns: dict[Hashable, list[tuple[Term, Schema, int]]] = {}
        self._menus: dict[Term, tuple[int, Menu]] = {}
        #: The patterns that are a bare metavariable.
        self.generic: Menu = {}

    def add(self, pattern: Term, schema: Schema, slot: int) -> None:
        if type(pattern) is Meta:
            _offer(self.generic, Match(schema, slot, {}))
        else:
            self._patterns.setdefault(_head(pattern), []).append((pattern, schema, slot))

    def add_slots(self, schema: Schema) -> None:
        for index, slot in enumerate(schema.form.slots):
            if slot.role is Role.TERM:
                self.add(schema.slot_type(index), schema, index)

    def specific(self, type_: Term) -> Menu:
        patterns = self._patterns.get(_head(type_), ())
        done, menu = self._menus.get(type_) or (0, {})
        if done < len(patterns):
            for pattern, schema, slot in patterns[done:]:
                if match(pattern, type_, bindings := Bindings()):
                    _offer(menu, Match(schema, slot, bindings))
            if len(self._menus) >= _MOST_TYPES:
                self._menus.clear()
            self._menus[type_] = len(patterns), menu
        return menu


def _strain(schema: Schema, plain: Schema) -> Hashable:
    """If a rule has the constructors of a plainer one, how it differs where that repeats a metavariable."""

    def fits(pattern: Term, term: Term) -> bool:
        if type(pattern) is not tuple:
            return type(pattern) is Meta or pattern == term
        return type(term) is tuple and len(term) == len(pattern) and all(map(fits, pattern, term))

    if not fits(plain.types[:-1], schema.types[:-1]):
        return None
    found: list[Hashable] = []
    for part, places in occurrences(plain.types[:-1]).items():
        for place in places[1:] if type(part) is Meta else ():
            found += differences(part_at(schema.types, places[0]), part_at(schema.types, place))
    return (schema.form.rule, *found) if found else None


def _offer(menu: Menu, found: Match) -> None:
    insort(menu.setdefault(found.schema.form.rule, []), found, key=lambda each: each.schema.size)


def _enlist(types: list[tuple[int, Term]], type_: Term) -> None:
    insort(types, (weight(type_), type_), key=lambda each: each[0])


def _head(term: Term) -> Hashable:
    return (term[0], len(term)) if type(term) is tuple else term


class Table:
    def __init__(self) -> None:
        self._forms: dict[tuple[Layout, tuple[Slot, ...]], Form] = {}
        self.schemas: list[Schema] = []
        self.by_rule: dict[Rule, list[Schema]] = {}
        #: The plain rules that give a type which has parts, by its kind.
        self.introductions: dict[Hashable, list[Schema]] = {}
        #: The plain rules by the type that they give and by those that they take; the coercions by the former.
        self.givers, self.takers, self.coercions = Index(), Index(), Index()
        #: As `takers`, for the rules that extend what they take.
        self.extenders = Index()
        #: Terms without free variables, by their type, smallest first.
        self.examples: dict[Term, list[tuple[int, Tree]]] = {}
        #: The types met so far with their weights, lightest first: those that have examples, all, and all by kind.
        self.inhabited: list[tuple[int, Term]] = []
        self.types: list[tuple[int, Term]] = []
        self.by_kind: dict[Hashable, list[tuple[int, Term]]] = {}
        #: For each sort of terms or blocks, a place for one in the smallest program that has any, and its size.
        self.frames: dict[Sort, tuple[int, Place]] = {}
        self._met: set[Term] = set()
        self._by_form: dict[Form, list[Schema]] = {}

    def form(self, layout: Layout, slots: tuple[Slot, ...]) -> Form:
        """The one such form. Beyond a limit, new ones are not kept, and so learn nothing."""
        form = self._forms.get((layout, slots)) or Form(layout, slots)
        if len(self._forms) < _MOST_TYPES:
            self._forms[layout, slots] = form
        return form

    def coerced(self, schema: Schema) -> list[tuple[int, Term]]:
        return schema.coerced(self.plainest(schema.form) or schema)

    def is_type(self, term: Term) -> bool:
        """Whether a part of a term is a type itself, and not a label or a list of fields."""
        return type(term) is not Meta and kind_of(term) in self.by_kind

    def frame_for(self, schema: Schema) -> Place:
        return self.frames[schema.origin.sort][1] if schema.origin.sort in self.frames else schema.origin

    def covers(self, form: Form, types: Term) -> bool:
        return any(match(schema.types, types, {}) for schema in self._by_form.get(form, ()))

    def plainest(self, form: Form) -> Schema | None:
        return min(self._by_form.get(form, ()), key=lambda schema: schema.size, default=None)

    def add(self, schema: Schema) -> None:
        siblings = self._by_form.setdefault(schema.form, [])
        subsumed = [each for each in siblings if match(schema.types, each.types, {})]
        siblings[:] = [each for each in siblings if each not in subsumed]
        plain = [each for each in siblings if not each.is_coercion]
        schema.strain = next(filter(None, (_strain(schema, each) for each in plain)), None)
        for each in [] if schema.is_coercion else plain:
            each.strain = _strain(each, schema)
        demoted = [each for each in plain if each.is_coercion]
        siblings.append(schema)
        self.schemas = [*(each for each in self.schemas if each not in subsumed), schema]
        is_reindexed = bool(demoted) or any(not each.is_coercion for each in subsumed)
        if is_reindexed:
            self.givers, self.takers, self.coercions, self.by_rule = Index(), Index(), Index(), {}
            self.extenders, self.introductions = Index(), {}
        for each in self.schemas if is_reindexed else [schema]:
            self._index(each)

    def _index(self, schema: Schema) -> None:
        (self.coercions if schema.is_coercion else self.givers).add(schema.types[-1], schema, len(schema.form.slots))
        if not schema.is_coercion:
            self.by_rule.setdefault(schema.form.rule, []).append(schema)
            (self.extenders if schema.extends() else self.takers).add_slots(schema)
            if type(schema.types[-1]) is tuple and not is_ground(schema.types[-1]):
                self.introductions.setdefault(kind_of(schema.types[-1]), []).append(schema)

    def meet(self, type_: Term) -> None:
        if type_ not in self._met and len(self._met) < _MOST_TYPES:
            self._met.add(type_)
            _enlist(self.types, type_)
            _enlist(self.by_kind.setdefault(kind_of(type_), []), type_)

    def add_example(self, type_: Term, tree: Tree, size: int) -> None:
        """The latest few of the least size are kept."""
        if type_ not in self.examples:
            if len(self.examples) >= _MOST_TYPES:
                return
            _enlist(self.inhabited, type_)
        known = self.examples.setdefault(type_, [])
        if not known or size < known[0][0]:
            known[:] = [(size, tree)]
        elif size == known[0][0] and (size, tree) not in known:
            known[:] = [(size, tree), *known[: _EXAMPLES - 1]]

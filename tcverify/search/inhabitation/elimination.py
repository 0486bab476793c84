"""Taking a term apart as far as its type allows: a function is called, a pair projected, a number added to.

A term whose type is wrong does no harm until then. The steps are found by trial and remembered by the exact type that
the checker gave, so this works where no learnt rule does, as when types are substituted or unified.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeAlias, TypeVar

from tcverify.model.syntax import Rule, Sort, Tree, size_of
from tcverify.search.inhabitation.closed_terms import Stock
from tcverify.search.synthesis.roles import UNIT, Roles
from tcverify.search.synthesis.type_terms import Meta, Term, kind_of_type, positions, weight
from tcverify.search.variation.material import Material

T = TypeVar("T")
#: A field of a constructor.
Slot: TypeAlias = tuple[Rule, int]
#: Runs a term and gives its type, which is None if the term is rejected.
Trial: TypeAlias = Callable[[Tree], Term]

_LONGEST_CHAIN, _MOST_STEPS, _MOST_TYPES, _LARGEST_MODEL = 6, 8, 5_000, 10
#: The guesses that are made in a row; and how readily they are, for a type with no step that leads inside, or with one.
_GUESSES, _FIRST, _AGAIN = 3, 5, 2


class _Step(NamedTuple):
    node: Tree
    hole: int
    type: Term = None

    @property
    def slot(self) -> Slot:
        return self.node.rule, self.hole

    def around(self, term: Tree) -> Tree:
        rule, children = self.node
        return Tree(rule, (*children[: self.hole], term, *children[self.hole + 1 :]))


@dataclass(slots=True)
class _Uses:
    """Of one type."""

    parts: list[Term]
    #: The steps that lead inside a value, as a call does; and those that only look at it, as a test does.
    inward: list[_Step] = field(default_factory=list)
    final: list[_Step] = field(default_factory=list)
    guesses: int = 0


class TakenApart(NamedTuple):
    term: Tree
    type: Term
    has_run: bool


class Eliminator:
    def __init__(
        self, sort: Sort, roles: Roles, variables: list[Rule], stock: Stock, material: Material, random: Random
    ) -> None:
        self._sort, self._roles, self._variables, self._stock = sort, roles, variables, stock
        self._material, self._random = material, random.random
        self._bound = {name for rule in self._variables for name in rule.fields[0].rules}
        nodes = [rule for rule in sort.rules if rule.kind == "node"]
        self._slots = [(rule, index) for rule in nodes for index, each in enumerate(rule.fields) if each is sort]
        self._uses: dict[Term, _Uses] = {}
        self._tries: Counter[tuple[Slot, Hashable]] = Counter()
        #: Accepted nodes to imitate: all of them, and those that led inside. Both are by slot and kind of type.
        self._models: dict[tuple[Slot, Hashable], list[Tree]] = {}
        self._inward: dict[tuple[Slot, Hashable], list[Tree]] = {}
        self._kinds: dict[Slot, set[Hashable]] = {slot: set() for slot in self._slots}
        self._best: dict[Hashable, list[Slot]] = {}

    def take_apart(self, term: Tree, type_: Term, run: Trial) -> TakenApart:
        has_run, random = True, self._random
        for _ in range(_LONGEST_CHAIN):
            uses, step = self._uses_of(type_), None
            is_hungry = not uses.inward if uses.parts else not uses.final
            if random() * (uses.guesses + 1) < (_FIRST if is_hungry else _AGAIN):
                step = self._guess(term, type_, uses, run)
            if step is not None and (step in uses.inward or not uses.inward):
                has_run = True
            elif step := self._known_step(type_, uses):
                has_run = False
            else:
                break
            term, type_ = step.around(term), step.type
            if step not in uses.inward:
                break
        return TakenApart(term, type_, has_run)

    def step(self, term: Tree, type_: Term) -> Tree | None:
        """One step that is known."""
        step = self._known_step(type_, self._uses[type_]) if type_ in self._uses else None
        return step and step.around(term)

    def is_a_dead_end(self, type_: Term) -> bool:
        """Whether a value has parts that no step has reached, as when there is no argument for a function."""
        uses = self._uses.get(type_)
        return uses is not None and bool(uses.guesses and uses.parts) and not uses.inward

    def observe(self, node: Tree, index: int, type_: Term) -> None:
        """The checker has accepted this node, with a term of this type in one of its fields."""
        slot, kind = (node.rule, index), kind_of_type(type_)
        if size_of(node) - size_of(node.children[index]) <= _LARGEST_MODEL:
            _remember(self._models.setdefault((slot, kind), []), node)
        if kind is not Meta and kind not in self._kinds[slot]:
            self._kinds[slot].add(kind)
            self._best.clear()

    def _known_step(self, type_: Term, uses: _Uses) -> _Step | None:
        steps = uses.inward if uses.inward and (self._random() < 0.9 or not uses.final) else uses.final
        while steps:
            step = self._material.pick(steps)
            if step.slot in self._inspecting(kind_of_type(type_)):
                return step
            steps.remove(step)
        return None

    def _uses_of(self, type_: Term) -> _Uses:
        if type_ not in self._uses:
            if len(self._uses) >= _MOST_TYPES:
                self._uses.clear()
            parts = [part for at, part in positions(type_) if 0 < len(at) <= 4 and self._stock.is_a_type(part)]
            inner = [each for part in parts for at, each in positions(part) if at]
            outermost = [part for part in parts if part not in inner]
            self._uses[type_] = _Uses(outermost + [part for part in parts if part not in outermost][:2])
        return self._uses[type_]

    def _inspecting(self, kind: Hashable) -> list[Slot]:
        """The slots that take this kind of type, and as few others as any does. An unknown may be of any kind."""
        if kind not in self._best:
            taking = [slot for slot in self._slots if kind in self._kinds[slot] or (kind is Meta and self._kinds[slot])]
            fewest = min([len(self._kinds[slot]) for slot in taking], default=0)
            is_choosy = fewest < max(len(kinds) for kinds in self._kinds.values())
            self._best[kind] = [slot for slot in taking if len(self._kinds[slot]) == fewest and is_choosy]
        return self._best[kind]

    def _guess(self, term: Tree, type_: Term, uses: _Uses, run: Trial) -> _Step | None:
        kind = kind_of_type(type_)
        for _ in range(_GUESSES):
            uses.guesses += 1
            guess = self._guessed_step(type_, uses)
            self._tries[guess.slot, kind] += 1
            result = run(node := guess.around(term))
            if result is None or result is UNIT:
                continue
            self.observe(node, guess.hole, type_)
            if guess.slot in self._inspecting(kind):
                step = guess._replace(type=result)
                if kind is Meta or self._leads_inside(step, type_, uses):
                    _remember(uses.inward, step)
                    _remember(self._inward.setdefault((step.slot, kind), []), node)
                else:
                    _remember(uses.final, step)
                return step
        return None

    def _leads_inside(self, step: _Step, type_: Term, uses: _Uses) -> bool:
        """Unless it adds to the value, as `cons` does, or has the type of a filler, as a `case` that uses nothing."""
        node = step.node
        fields = [(child, sort) for number, (child, sort) in enumerate(node.fields()) if number != step.hole]
        if self._binds(fields) and not self._has_a_variable(fields):
            return False
        is_larger = kind_of_type(step.type) == kind_of_type(type_) and weight(step.type) > weight(type_)
        is_instance = any(sort in self._roles.annotations for sort in node.rule.fields)
        return is_instance or (bool(uses.parts) and not is_larger and step.type != type_)

    def _binds(self, fields: Iterable[tuple[Tree, Sort]]) -> bool:
        inner = (child for child, sort in fields if sort is not self._sort and sort not in self._roles.annotations)
        return any(child.rule in self._bound or self._binds(child.fields()) for child in inner)

    def _has_a_variable(self, fields: Iterable[tuple[Tree, Sort]]) -> bool:
        return any(
            child.rule in self._variables if sort is self._sort else self._has_a_variable(child.fields())
            for child, sort in fields
        )

    def _guessed_step(self, type_: Term, uses: _Uses) -> _Step:
        kind, pick, random = kind_of_type(type_), self._material.pick, self._random
        slot = min([pick(self._slots) for _ in range(3)], key=lambda each: self._tries[each, kind])
        known = self._inspecting(kind)
        is_a_trial = not known or random() < 8 / (8 + self._tries[slot, kind]) - 0.1
        leading = [each for each in known if (each, kind) in self._inward]
        is_leading = bool(leading) and not is_a_trial and random() < 0.7
        rule, index = slot = slot if is_a_trial else pick(leading if is_leading else known)
        models = (self._inward if is_leading else self._models).get((slot, kind))
        model = pick(models) if models and (is_leading or random() < 0.7) else self._material.node(rule, 1)
        is_own = (is_a_trial and random() < 0.3) or not uses.parts
        part = type_ if is_own else uses.parts[int(len(uses.parts) * random() ** 2)]
        names: list[Tree] = []
        children = [
            child if number == index else self._refilled(child, sort, part, names)
            for number, (child, sort) in enumerate(model.fields())
        ]
        return _Step(Tree(model.rule, tuple(children)), index)

    def _refilled(self, old: Tree, sort: Sort, part: Term, names: list[Tree]) -> Tree:
        """A model's field, with terms of this type or variables that it binds. `names` are those passed so far."""
        chance, material = self._random(), self._material
        if sort is self._sort:
            rule = material.pick(self._variables) if self._variables else None
            bound = [name for name in names if rule and name.rule in rule.fields[0].rules]
            if old.rule in self._variables and old.children[0] in bound and chance < 0.85:
                return old
            if rule and bound and chance < 0.35:
                return Tree(rule, (material.pick(bound[-2:]),))
            return self._stock.term(part if self._random() < 0.8 else None) or material.tree(sort, 0)
        if sort in self._roles.annotations:
            written = self._roles.writer.write(part if chance < 0.1 else self._stock.light_type(), sort)
            return written if written and chance < 0.9 else material.tree(sort, 1)
        if old.children:
            return Tree(old.rule, tuple([self._refilled(child, field, part, names) for child, field in old.fields()]))
        new = material.tree(sort, 0) if chance < (0.1 if old.rule in self._bound else 0.4) else old
        names.append(new)
        return new


def _remember(recent: list[T], item: T) -> None:
    if item not in recent:
        recent[_MOST_STEPS:] = []
        recent.insert(0, item)

"""A place in an accepted program, at which terms can be bound to variables, and run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tcverify.model.outcomes import Ending
from tcverify.model.syntax import Rule, Sort, Tree, subtrees
from tcverify.search.runner import Run
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.roles import UNIT
from tcverify.search.synthesis.rulebook import Place
from tcverify.search.synthesis.synthesiser import Scope, Typed, Uninhabited, name_of
from tcverify.search.synthesis.type_terms import Term
from tcverify.search.synthesis.uses import declaration
from tcverify.search.variation.sites import number_at, path_to, replaced, tree_at

_MOST_STATEMENTS = 10


class Binding(NamedTuple):
    """A place under a new variable, which comes last in the scope, and the constructor that binds it."""

    place: Place
    scope: Scope
    binder: Rule


class Scaffold:
    """The place is a term, or the end of a block. One that `is_free` takes a term of any type.

    The types of variables are the checker's word, and no guess: a bug often shows as a type that is too good.
    """

    def __init__(self, learner: Learner, place: Place, is_free: bool, noticed: Callable[[Tree, Run], None]) -> None:
        self._learner, self._generator, self._bench = learner, learner.generator, learner.bench
        self._place, self._is_free, self._noticed = place, is_free, noticed
        #: If the place is a block, the sort of its statements.
        self._statements = place.sort.items[1] if place.sort.items and learner.roles.is_block(place.sort) else None
        self._type: Term = None
        self.scope: Scope = ()
        self.binder: Rule | None = None

    @property
    def term_sort(self) -> Sort:
        """That of the terms that can be run here, alone or in a statement."""
        roles = self._learner.roles
        sorts = [sort for sort in roles.syntax.sorts if not roles.variables.keys().isdisjoint(sort.rules)]
        return sorts[0] if self._statements and sorts else self._place.sort

    def look_around(self) -> None:
        """Find the variables that the program already has here."""
        variables = [each for trees in self._learner.roles.variables.values() for each in trees]
        typed = [Typed(variable, self.type_of(variable)) for variable in variables]
        self.scope = tuple(each for each in typed if each.type is not UNIT)

    def type_of(self, term: Tree, place: Place | None = None, studying: bool = False) -> Term:
        """UNIT if it has none here. If `studying`, rules may be learnt from it."""
        place, term = place or self._place, Tree(*term)  # a copy, which `path_to` can tell from any other
        with suppress(Uninhabited):
            holder = self._appended([Typed(term, self._generator.pool[0])], place) if self._statements else term
            if self._statements or term.rule in place.sort.rules:
                program = replaced(place.program, place.path, holder)
                type_ = self._type_at(Place(program, place.path + path_to(holder, term), place.sort))
                if studying and self._bench.was_admitted and self._generator.random() < 0.5:
                    self._learner.read(program)
                return type_
        return UNIT

    def run(self, uses: Sequence[Typed]) -> bool:
        """Whether the checker accepts these here, one after another, and they run to their end."""
        program, path, _ = self._place
        new = self._appended(uses[-_MOST_STATEMENTS:], self._place) if self._statements else self._sequence(uses)
        program = replaced(program, path, new)
        outcome = self._bench.run(program)
        if outcome is None or not outcome.admitted:
            return False
        self._noticed(program, outcome)
        return outcome.label == Ending.FINE

    def binding(self, subject: Typed) -> Binding:
        """This place under a variable for the subject."""
        generator, (program, path, sort) = self._generator, self._place
        if self._statements:
            return self.declared(declaration(generator, subject, self._statements, self.scope))
        rest, named = self._rest(), self._learner.roles.named
        live = {*map(name_of, self.scope)} if len(self.scope) < len(named) else names_in(rest.tree, self.scope)
        outer = generator.before(subject, rest, sort, self.scope, live, binds=True).tree
        below = path_to(outer, rest.tree)
        binder = tree_at(outer, below[:-1])
        place = Place(replaced(program, path, outer), path + below, binder.rule.fields[below[-1]])
        return self._under(binder, place, outer.rule)

    def declared(self, statement: Tree) -> Binding:
        """This place, which must be the end of a block, after a statement that declares a variable."""
        program, path, sort = self._place
        block = self._appended([Typed(statement, UNIT)], self._place)
        return self._under(statement, Place(replaced(program, path, block), path, sort), statement.rule)

    def _under(self, binder: Tree, place: Place, outermost: Rule) -> Binding:
        named = self._learner.roles.named
        variable = self._generator.pick([named[part.rule] for part in _own_parts(binder) if part.rule in named])
        type_ = self.type_of(variable, place)
        if type_ is UNIT:
            raise Uninhabited
        others = [each for each in self.scope if each.tree != variable]
        return Binding(place, (*others, Typed(variable, type_)), outermost)

    def enter(self, binding: Binding) -> None:
        self._place, self.scope, self.binder = binding

    def _type_at(self, place: Place) -> Term:
        if self._bench.run(place.program) is None:
            raise Uninhabited
        return self._learner.derivation().type_at(number_at(place.program, place.path))

    def _rest(self) -> Typed:
        """A copy of the term that stands here."""
        if self._type is None:
            self._type = self._type_at(self._place)
        return self._generator.specialised(Typed(Tree(*tree_at(self._place.program, self._place.path)), self._type))

    def _sequence(self, uses: Sequence[Typed]) -> Tree:
        sort, scope = self._place.sort, self.scope
        *firsts, rest = uses if self._is_free else [*uses, self._rest()]
        live = names_in(rest.tree, scope) if firsts else set()
        for first in reversed(firsts):
            rest = self._generator.before(first, rest, sort, scope, live, keeps_type=not self._is_free)
            if len(live) < len(scope):
                live |= names_in(first.tree, scope)
        if rest.tree.rule not in sort.rules:
            raise Uninhabited
        return rest.tree

    def _appended(self, uses: Sequence[Typed], place: Place) -> Tree:
        """The block with each use as a further statement, or inside one."""
        sort, items = self._statements, list(tree_at(place.program, place.path).children)
        rule = self._bench.list_rule(place.sort, len(items) + len(uses))
        if rule is None or sort is None:
            raise Uninhabited
        for use in uses:
            items.append(
                use.tree if use.tree.rule in sort.rules else self._generator.step(use, self.scope, 0, sort).tree
            )
        return Tree(rule, tuple(items))


def names_in(tree: Tree, scope: Scope) -> set[Rule]:
    names = [*map(name_of, scope)]
    return {node.rule for node in subtrees(tree) if node.rule in names}


def _own_parts(tree: Tree) -> list[Tree]:
    """A node's children, with its lists opened."""
    return [
        part for child in tree.children for part in (_own_parts(child) if child.rule.kind == "sequence" else [child])
    ]

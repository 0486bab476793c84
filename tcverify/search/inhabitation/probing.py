"""Making a wrong type show: the value of a program, and those of its variables, are used as their types allow."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from random import Random

from tcverify.model.outcomes import Ending
from tcverify.model.syntax import Sort, Syntax, Tree, size_of
from tcverify.search.inhabitation.abstraction import Abstractor
from tcverify.search.inhabitation.closed_terms import Stock
from tcverify.search.inhabitation.elimination import Eliminator
from tcverify.search.inhabitation.routes import Routes
from tcverify.search.inhabitation.sequencing import Sequencer
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import UNIT, Derivation, Roles
from tcverify.search.synthesis.type_terms import Term, kind_of_type
from tcverify.search.variation.edits import Editor
from tcverify.search.variation.material import Material
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.sites import Parent, Path, Site, number_at, replaced, tree_at
from tcverify.search.variation.workbench import Bench

#: The moves of a walk, and the most nodes that it adds.
_MOVES, _ROOM = 16, 22
#: The chance that a move uses a variable, that it takes the whole term apart, and that another names a part.
_SPIED, _TAKEN_APART, _ABSTRACTED = 0.35, 0.1, 0.2
#: The chance that a use of a variable stays in the program; and the edits that one move may try.
_KEPT, _EDITS = 0.4, 3


class Subject:
    """The program that was run last, with the types that the checker gave its nodes and its main term."""

    def __init__(self, program: Tree, path: Path, bench: Bench, roles: Roles) -> None:
        self.parent, self.steps, self._roles = Parent(program, roles.syntax.start), bench.steps, roles
        derivation = Derivation(bench, roles)
        self.types = {number: derivation.type_at(number) for number in derivation.judged()}
        self.type = self.types.get(number_at(program, path), UNIT)
        bench.work += 6 * len(self.parent.sites)

    def annotation(self, number: int, sort: Sort) -> Tree | None:
        """The type of a node, if it can be written at this sort."""
        is_known = number in self.types and sort in self._roles.annotations
        return self._roles.writer.write(self.types[number], sort) if is_known else None


class Prober:
    """`noticed` is told of each accepted program whose type is read."""

    def __init__(
        self,
        bench: Bench,
        roles: Roles,
        naming: Naming,
        routes: Routes,
        material: Material,
        abstractor: Abstractor,
        random: Random,
        noticed: Callable[[Tree, Run], None],
    ) -> None:
        self._bench, self._roles, self._routes, self._noticed = bench, roles, routes, noticed
        self._material, self._abstractor, self._editor = material, abstractor, Editor(material, random)
        main = _main_term(roles.syntax)
        self._sort, self._path = main or (roles.syntax.start, ())
        self.has_a_term, self.stock, self._random = main is not None, Stock(roles, random), random.random
        self._variables = naming.variables.get(self._sort, [])
        self._eliminator = Eliminator(self._sort, roles, self._variables, self.stock, material, random)
        self._sequencer = Sequencer(self._sort, naming, roles.writer, material, random)

    def main_term(self, program: Tree) -> Tree:
        return tree_at(program, self._path)

    def subject(self, program: Tree) -> Subject:
        self._bench.run_anyway(program)
        return Subject(program, self._path, self._bench, self._roles)

    def type_of(self, program: Tree, outcome: Run | None) -> Term:
        """That of the main term of the program that was run last. UNIT if it has none; None if it was not accepted."""
        if outcome is None or not outcome.admitted:
            return None
        self._noticed(program, outcome)
        return self._type_at(number_at(program, self._path)) if self.has_a_term else UNIT

    def is_a_dead_end(self, type_: Term) -> bool:
        return self._eliminator.is_a_dead_end(type_)

    def take_apart(self, program: Tree, type_: Term) -> Tree:
        """Run the program with its main term taken apart."""

        def trial(term: Tree) -> Term:
            changed = replaced(program, self._path, term)
            return self.type_of(changed, self._bench.run(changed))

        taken = self._eliminator.take_apart(self.main_term(program), type_, trial)
        changed = replaced(program, self._path, taken.term)
        if not taken.has_run:
            self._bench.run(changed)
        return changed

    def stepped(self, subject: Subject) -> Tree | None:
        """The program with one of its terms taken a step apart."""
        number = self._material.pick(subject.parent.branching)
        site = subject.parent.sites[number]
        new = self._eliminator.step(site.tree, subject.types.get(number)) if site.sort is self._sort else None
        return new and replaced(subject.parent.tree, site.path, new)

    def probe(self, program: Tree) -> None:
        """Walk among the programs that take the rarest of this one's routes, and use their values and variables."""
        subject, largest = self.subject(program), size_of(program) + _ROOM
        rarest = self._routes.rarest(self._routes.taken())
        self._learn_uses(subject)
        for _ in range(_MOVES):
            new = self._move(subject, rarest)
            if new and size_of(new) <= largest and (outcome := self._bench.run(new)) and outcome.admitted:
                subject = Subject(new, self._path, self._bench, self._roles)

    def _move(self, subject: Subject, route: Hashable) -> Tree | None:
        """The program that the walk goes on from, if another."""
        random, parent, chance = self._random, subject.parent, self._random()
        self._material.own = parent.by_sort
        self._bench.work += 15
        if chance < _SPIED:
            spied = self._spy(subject)
            return spied if random() < _KEPT else None
        if chance < _SPIED + _TAKEN_APART:
            return None if subject.type is UNIT else self.take_apart(parent.tree, subject.type)
        if random() < _ABSTRACTED:
            made = self._abstractor.abstract(parent, subject.annotation)
            return made[0] if made and self._is_taken_apart_on(route, made[0]) else None
        edits = (self._editor.edit(parent, parent.open).program for _ in range(_EDITS))
        return next((each for each in edits if each and self._is_taken_apart_on(route, each)), None)

    def _is_taken_apart_on(self, route: Hashable, program: Tree) -> bool:
        """If it runs to a value by this route, take that apart."""
        outcome = self._bench.run(program)
        if outcome is None or outcome.label != Ending.FINE or route not in self._routes.taken():
            return False
        if (type_ := self.type_of(program, outcome)) is not UNIT:
            self.take_apart(program, type_)
        return True

    def _type_at(self, number: int) -> Term:
        self._bench.work += 40
        return Derivation(self._bench, self._roles, only=number).type_at(number)

    def _learn_uses(self, subject: Subject) -> None:
        sites = subject.parent.sites
        for number, site in enumerate(sites):
            child = number + 1
            for index in range(len(site.tree.children) if site.sort is self._sort else 0):
                if sites[child].sort is self._sort and subject.types.get(child, UNIT) is not UNIT:
                    self._eliminator.observe(site.tree, index, subject.types[child])
                child += sites[child].extent

    def _spy(self, subject: Subject) -> Tree | None:
        """The program with a variable taken apart somewhere in its scope, if that is accepted and run."""
        bench, program = self._bench, subject.parent.tree
        if not (chosen := self._place_and_variable(subject.parent)):
            return None
        site, variable = chosen
        trial = partial(self._type_in_place, program, site.path, number_at(program, site.path))
        if (type_ := trial(variable)) is None:
            return None
        use, type_, _ = self._eliminator.take_apart(variable, type_, trial)
        sequel = self._sequencer.choose(kind := kind_of_type(type_))
        changed = replaced(program, site.path, self._sequencer.build(sequel, use, type_, site.tree))
        outcome = bench.run(changed)
        has_worked = outcome is not None and outcome.admitted and bench.steps > subject.steps
        self._sequencer.learn(sequel, kind, has_worked)
        return changed if has_worked else None

    def _type_in_place(self, program: Tree, path: Path, number: int, term: Tree) -> Term:
        """The term's own type, if it has one, whether or not the program as a whole is accepted."""
        type_ = self._type_at(number) if self._bench.run(replaced(program, path, term)) else None
        return None if type_ is UNIT else type_

    def _place_and_variable(self, parent: Parent) -> tuple[Site, Tree] | None:
        """A name that is no use of a variable may bind one, in any of the terms that come after it in its node."""
        if not self._variables:
            return None
        pick = self._material.pick
        rule = pick(self._variables)
        names = [site for site in parent.sites if site.tree.rule in rule.fields[0].rules]
        names = [site for site in names if tree_at(parent.tree, site.path[:-1]).rule not in self._variables]
        if not names:
            return None
        name, terms = pick(names), parent.by_sort[self._sort]
        for depth in reversed(range(len(name.path))):
            if later := [site for site in terms if site.path[:depth] == name.path[:depth] and site.path > name.path]:
                return max(pick(later), pick(later), key=lambda site: site.path), Tree(rule, (name.tree,))
        return None


def _main_term(syntax: Syntax) -> tuple[Sort, Path] | None:
    """The sort and the place of the term that a program is, or that it ends in. None for a program of statements."""
    start = syntax.start
    if _nests(start):
        return start, ()
    fields = start.rules[0].fields if len(start.rules) == 1 else ()
    return next(((sort, (index,)) for index, sort in reversed([*enumerate(fields)]) if _nests(sort)), None)


def _nests(sort: Sort) -> bool:
    return any(sort in rule.fields for rule in sort.rules)

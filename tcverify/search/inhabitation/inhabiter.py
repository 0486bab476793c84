"""Keeps the least program for each type, state and flow of data, edits it, and tries to break whatever is accepted.

A faulty rule gives some small term a type that it should not have, or leaves some state that it should not. The types
and states here are the checker's own word, so this needs no learnt rules.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from random import Random

from tcverify.model.outcomes import Ending
from tcverify.model.space import Space
from tcverify.model.syntax import Tree, size_of
from tcverify.search.inhabitation.abstraction import Abstractor, Binder
from tcverify.search.inhabitation.dataflow import FlowReader
from tcverify.search.inhabitation.inhabitants import Inhabitant, Inhabitants
from tcverify.search.inhabitation.padding import Padder
from tcverify.search.inhabitation.probing import Prober, Subject
from tcverify.search.inhabitation.routes import Routes
from tcverify.search.inhabitation.states import StateReader
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import UNIT, Roles
from tcverify.search.synthesis.type_terms import Term, weight
from tcverify.search.variation.edits import Editor
from tcverify.search.variation.material import Material
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.narrowing import Narrower
from tcverify.search.variation.sites import Parent, cost_of, trimmings
from tcverify.search.variation.workbench import Bench

#: The chance that a turn starts from nothing, that it probes, and that it narrows, with types to go by and without.
_FRESH, _PROBED, _NARROWED, _NARROWED_UNTYPED = 0.04, 0.2, 0.1, 0.3
#: The chance that a turn pads, and that an edit adds a statement, in a program of statements and in a term.
_PADDED, _PADDED_TERM = 0.5, 0.15
#: The edits of a turn; the chance that an accepted one gets a few more in turn; and the runs of a turn that narrows.
_EDITS, _ONWARD, _FEW_EDITS, _NARROWING_RUNS = 30, 0.1, 6, 50
#: The chance that an edit names a part, and that it takes a part one step apart.
_ABSTRACTED, _STEPPED = 0.4, 0.1
#: How often a term is taken apart, if its type is old or new; and what each idle part of it leaves of that.
_OLD, _NEW, _IDLE = 0.6, 2, 0.6
#: The heaviest type that is kept, and what it adds to a term's cost that its value cannot be taken apart.
_HEAVIEST, _DEAD_END = 12, 3
#: A program from elsewhere is taken up if fewer than so many have taken one of its routes; and so many may wait.
_RARE, _MOST_OFFERED = 5, 5


class Inhabiter:
    """`noticed` is told of each accepted program right after its run."""

    def __init__(
        self, bench: Bench, space: Space, roles: Roles, random: Random, noticed: Callable[[Tree, Run], None]
    ) -> None:
        self._bench, self._start, self._random = bench, space.syntax.start, random.random
        naming = Naming(space.syntax)
        self._material = material = Material(space, bench.list_rule, random)
        self._routes = routes = Routes(bench, roles)
        self._editor, self._abstractor = Editor(material, random), Abstractor(naming, material, random)
        self._narrower = Narrower(bench, space, material, random) if bench.can_narrow else None
        self._prober = Prober(bench, roles, naming, routes, material, self._abstractor, random, noticed)
        self.padder = Padder(bench, space.syntax, naming, routes, self._narrower, random)
        self._padded = _PADDED_TERM if self._prober.has_a_term else _PADDED
        self._flows, self._states = FlowReader(naming), StateReader(bench, roles, naming)
        self._names = {rule.make for rule in naming.names}
        self._inhabitants = Inhabitants(routes, random)
        self._offered: list[Tree] = []

    @property
    def has_types(self) -> bool:
        """Whether some program has been a term with a type."""
        return bool(self._prober.stock)

    def offer(self, program: Tree) -> None:
        """An accepted program from elsewhere, which was run last."""
        routes = self._routes
        if len(self._offered) < _MOST_OFFERED and routes.visits[routes.rarest(routes.taken())] < _RARE:
            self._offered.append(program)

    def turn(self) -> None:
        random = self._random
        self._material.shuffle()
        offered, self._offered = self._offered, []
        for program in offered:
            self._consider(program, self._bench.run(program))
        if not self._inhabitants or random() < _FRESH:
            self._try_all(self._fresh())
            return
        inhabitant = self._inhabitants.choose()
        if inhabitant.turns == 1 and self._is_trimmed_away(inhabitant):
            return
        if self._narrower and random() < (_NARROWED if self.has_types else _NARROWED_UNTYPED):
            self._try_all(self._narrowed(self._narrower, inhabitant.program))
        elif self.has_types and random() < _PROBED:
            self._prober.probe(inhabitant.program)
        elif self.padder.has_blocks and random() < self._padded:
            self.padder.pad(inhabitant.program)
        else:
            self._vary(inhabitant.program, _EDITS)

    def _fresh(self) -> list[Tree]:
        self._material.own = {}
        if self._narrower:
            return self._narrower.fresh()
        return [self._material.fresh(self._start, int(3 * self._random())) for _ in range(_EDITS)]

    def _narrowed(self, narrower: Narrower, program: Tree) -> Iterator[Tree]:
        parent, last = Parent(program, self._start), self._bench.runs + _NARROWING_RUNS
        while self._bench.runs < last:
            yield from narrower.neighbours(parent)

    def _is_trimmed_away(self, inhabitant: Inhabitant) -> bool:
        """Whether smaller programs take over all its facts."""
        parent = Parent(inhabitant.program, self._start)
        for smaller in chain(trimmings(parent), self._flows.inlinings(parent)):
            self._consider(smaller, self._bench.run_if_new(smaller))
            if not inhabitant.facts:
                return True
        return False

    def _vary(self, program: Tree, edits: int) -> None:
        subject, material = self._prober.subject(program), self._material
        insertions = self.padder.insertions(program)
        for _ in range(edits // 10):
            material.learn(subject.parent, material.pick(subject.parent.branching))
        for _ in range(edits):
            new, binder = self._edited(subject, insertions)
            type_ = new and self._consider(new, self._bench.run_if_new(new))
            if new is None or type_ is None:
                continue
            if binder:
                binder.successes += 1 if type_ == subject.type or binder.applier is None else 0.1
            if edits == _EDITS and self._random() < _ONWARD:
                self._vary(new, _FEW_EDITS)

    def _edited(self, subject: Subject, insertions: Iterator[Tree]) -> tuple[Tree | None, Binder | None]:
        """With the binder that the edit has tried, if any."""
        random, parent = self._random, subject.parent
        self._material.own = parent.by_sort
        self._bench.work += 15
        if random() < self._padded and (longer := next(insertions, None)):
            return longer, None
        if random() < _ABSTRACTED and (made := self._abstractor.abstract(parent, subject.annotation)):
            return made
        if random() < _STEPPED and (stepped := self._prober.stepped(subject)):
            return stepped, None
        return self._editor.edit(parent, parent.open).program, None

    def _try_all(self, programs: Iterable[Tree]) -> None:
        for program in programs:
            self._consider(program, self._bench.run_if_new(program))

    def _consider(self, program: Tree, outcome: Run | None) -> Term:
        """For the program that was run last. Gives its type; UNIT if it has none, or None if it was not accepted."""
        type_ = self._prober.type_of(program, outcome)
        if type_ is None or outcome is None or outcome.label == Ending.OUT_OF_FUEL or weight(type_) > _HEAVIEST:
            return type_
        routes, rules = self._routes.taken(), [tree.rule for tree in self._bench.trees]
        self._routes.visits.update(routes.keys())
        rarest = self._routes.rarest(routes)
        self.padder.learn()
        if type_ is UNIT:
            cost, facts = float(cost_of(program)), self._states.read()
        else:
            cost, facts = self._use_term(program, type_, rarest)
        if self._inhabitants.offer(program, cost, rarest, [*routes, *facts]):
            self._material.uses.update(rules)
        return type_

    def _use_term(self, program: Tree, type_: Term, route: Hashable) -> tuple[float, set[Hashable]]:
        """Take it apart, the more often if its type is new. Gives its cost and its facts."""
        prober, (cost, uses) = self._prober, self._flows.read(program)
        typing = self._up_to_renaming(type_, {}), route
        prober.stock.add(prober.main_term(program), type_, cost)
        times = (_OLD if typing in self._inhabitants else _NEW) * _IDLE ** (cost - size_of(program))
        for _ in range(int(times + self._random())):
            prober.take_apart(program, type_)
        return cost + _DEAD_END * prober.is_a_dead_end(type_), {typing, *[(use, route) for use in uses]}

    def _up_to_renaming(self, type_: Term, numbers: dict[str, int]) -> Term:
        if type(type_) is tuple:
            return tuple([self._up_to_renaming(part, numbers) for part in type_])
        return numbers.setdefault(type_, len(numbers)) if type(type_) is str and type_ in self._names else type_

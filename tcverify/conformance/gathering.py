"""The search for a suite's programs. Every choice comes from the seed and from counts of work.

Guided search learns the typing rules, and makes instances of them: accepted ones, and ones that strain a premise.
Whatever is the least program for some fact is then varied, and its neighbours offered in their turn.
"""

from __future__ import annotations

import gc
from collections.abc import Callable
from itertools import islice
from operator import attrgetter
from random import Random

from tcverify.conformance.cases import DEFAULT_MOST
from tcverify.conformance.neighbours import Neighbour, Neighbourhood
from tcverify.conformance.selecting import Candidate, Selection, cost_of
from tcverify.conformance.traits import Traits, is_ambiguous, main_term, of_an_edit
from tcverify.conformance.watching import Insider, Outsider, Sight, Watcher
from tcverify.model.definition import Language
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Tree, constructors_in, size_of
from tcverify.model.wellformed import is_program
from tcverify.search.explore.composition import Composer
from tcverify.search.explore.growth import Grower
from tcverify.search.explore.mutation import Breeder
from tcverify.search.question import Job
from tcverify.search.runner import Run
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.roles import Derivation
from tcverify.search.synthesis.speculation import Speculator
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.sites import conforms
from tcverify.search.variation.workbench import Bench

_ROUNDS = 16
#: Shares of the work: for guided search before any program is offered, and then in each round.
_WARM_UP, _GUIDED = 0.08, 0.3
#: How many of the smallest programs are tried first, and how many neighbours of each kind in one program's turn.
_SMALLEST, _NEAR, _FAR, _AROUND = 60, 22, 12, 8
#: How many rejected programs are mended in a round, and from among how many of the worthiest.
_MENDED, _FIRST = 8, 100
#: How many ambiguous programs are retyped in a round.
_RETYPED = 6
#: The most positions of a program that is offered. What reading one costs, as `Bench.work` counts.
_LARGEST, _WORK_TO_READ = 120, 4


class Guide:
    """Guided search's strategies, with the shares of the work that suit a checker alone."""

    def __init__(self, bench: Bench, space: Space, random: Random) -> None:
        shapes = Shapes({rule.make for rule in space.syntax.rules if type(rule.make) is str})
        self._bench, self._random, self.learner = bench, random, Learner(bench, shapes, space, random)
        self.breeder = Breeder(bench, shapes, space, random, self._keep)
        speculator = Speculator(self.learner)
        self._strain, self._study = speculator.turn, speculator.study
        self._grow = Grower(bench, space, self.learner.roles, random, self._notice, self.breeder.host).turn
        self._compose = Composer(self.learner, self._notice, self.breeder.host).turn
        self._charged = dict.fromkeys([self.breeder.turn, self._grow, self._compose, self._strain, self._study], 0.0)
        #: The rejections of this turn are of nodes whose subterms are well typed.
        self.is_straining = False

    def work_until(self, work: float) -> None:
        bench, learner = self._bench, self.learner
        while bench.work < work:
            learner.revise()
            grasp, before = learner.grasp(), bench.work
            shares: dict[Callable[[], None], float] = {
                self.breeder.turn: 3 - 1.5 * grasp,
                self._grow: 3 - 2.5 * grasp,
                self._compose: grasp,
                self._strain: 4 * grasp,
                self._study: 2 if learner.is_behind() else 0,
            }
            turn = min((each for each in shares if shares[each]), key=self._charged.__getitem__)
            self._charged = {each: max(paid, self._charged[turn]) for each, paid in self._charged.items()}
            self.is_straining = turn == self._strain
            turn()
            bench.work += 5 * learner.generator.work + 50
            learner.generator.work = 0
            self._charged[turn] += (bench.work - before) / shares[turn]
            bench.take_hits()

    def _keep(self, tree: Tree) -> None:
        if self.learner.is_novel() or self._random.random() < 0.2:
            self.learner.read(tree)

    def _notice(self, tree: Tree, run: Run) -> None:
        if self._random.random() < 0.08:
            self.breeder.file(tree, run)


class Gatherer:
    """Only for a worker. `work` is in the units of `Bench.work`."""

    def __init__(self, language: Language, job: Job, work: float, most_runs: int = UNBOUNDED) -> None:
        self._job, self._work, self._most_runs, self._syntax = job, work, most_runs, job.question.syntax
        self._language, self._random, self._space = language, Random(job.seed), Space(self._syntax)
        self.watcher = Watcher(language, job)
        self._guide = None if job.question.commands else Guide(self.watcher, self._space, self._random)
        self._viewer: Insider | Outsider = Outsider(self.watcher, self._syntax)
        self._traits, self._selection = Traits(), Selection()
        self._neighbourhood = Neighbourhood(self._space, self.watcher.list_rule, self._random)
        #: The programs that have been offered.
        self._offered: set[Tree] = set()
        #: The worthiest, which `_try_each_rule` has built on.
        self._basics: set[Tree] = set()
        #: Those that would not show a variable being given the wrong part of a type, until they are retyped.
        self._ambiguous: list[Candidate] = []
        #: The constructors that some accepted program holds.
        self.accepted_rules: set[Rule] = set()

    def is_term(self, rule: Rule) -> bool:
        return self._viewer.is_term(rule)

    def gather(self) -> dict[Candidate, Rule]:
        """As `Selection.ranked`."""
        gc.set_threshold(50_000, 20, 100)  # runs make many short-lived objects, and few cycles
        starts = [*islice(self._space.smallest(size=self._space.least_size(self._syntax.start) + 2), _SMALLEST)]
        for tree in (*self._job.examples, *starts, *self._warm_up(starts)):
            self._try((tree, 0))
        for done in range(_ROUNDS):
            left = (self._work - self.watcher.work) / (_ROUNDS - done)
            end = self.watcher.work + left
            runs = self.watcher.runs + (self._most_runs - self.watcher.runs) // (_ROUNDS - done)
            if self._guide:
                self.watcher.noticed = self._notice
                self._guide.work_until(self.watcher.work + _GUIDED * left)
                self.watcher.noticed = None
            self._vary_until(end, runs)
        return self._selection.ranked()

    def vary(self, program: Tree) -> Tree:
        return self._neighbourhood.far(program, {})[0]

    def rules_tested_by(self, programs: list[Tree]) -> dict[Tree, Rule]:
        """For programs from elsewhere: the rule that rejects each, or else its outermost that has most parts."""
        self.watcher = watcher = Watcher(self._language, self._job)  # another runner has retired ours
        viewer = Insider(watcher, self._guide.learner.roles) if self._guide else Outsider(watcher, self._syntax)
        rules = {}
        for tree in programs:
            if (run := watcher.run_anyway(tree)).admitted or watcher.is_rejection(run):
                sight = viewer.see(tree, run.admitted)
                rules[tree] = sight.anatomy.trees[main_term(sight)].rule
        return rules

    def _warm_up(self, starts: list[Tree]) -> list[Tree]:
        """Learn which parts of the grammar are terms, if the checker's calls show it. Gives some accepted programs."""
        accepted: dict[Tree, None] = {}
        guide, watcher = self._guide, self.watcher
        if guide is None:
            return []

        def notice(tree: Tree, run: Run) -> None:
            if run.admitted:
                accepted[tree] = None
                if isinstance(self._viewer, Outsider) and len(Derivation(watcher, guide.learner.roles).judged()) > 1:
                    self._viewer = Insider(watcher, guide.learner.roles)

        watcher.noticed = notice
        for tree in (*starts, *self._job.examples):
            guide.breeder.attempt(tree)
        guide.work_until(_WARM_UP * self._work)
        watcher.noticed = None
        if isinstance(self._viewer, Outsider):
            self._guide = None
        return sorted(accepted, key=size_of)[: len(accepted) // 2 + _SMALLEST]

    def _notice(self, tree: Tree, run: Run) -> None:
        assert self._guide is not None
        if (run.admitted or self._guide.is_straining) and tree not in self._offered:
            self._offer(tree, run, None)

    def _vary_until(self, work: float, runs: int) -> None:
        """The worthiest accepted programs go first, and none has a second turn while another has had none."""
        watcher, neighbourhood = self.watcher, self._neighbourhood

        def goes_on() -> bool:
            return watcher.work < work and watcher.runs < runs

        while goes_on():
            best = [*islice(self._selection.ranked(), DEFAULT_MOST)]
            ranked, rejected = [each for each in best if each.accepted], [e for e in best[:_FIRST] if not e.accepted]
            order = sorted(enumerate(ranked), key=lambda each: (each[0] + 30) * each[1].cost * 5 ** each[1].turns)
            missing = [r for r in self._syntax.constructors if r not in self.accepted_rules and self.is_term(r)]
            self._try_each_rule([each.tree for each in best[:_FIRST] if each.accepted], missing, goes_on)
            self._resolve_ambiguities()
            for candidate in self._random.sample(rejected, min(len(rejected), _MENDED)):
                self._mend(candidate.tree, goes_on)
            for _, candidate in order:
                if candidate.holds and goes_on():
                    self._vary(candidate)
                    for rule in self._random.sample(missing, min(len(missing), 2)):
                        for _ in range(0 if rule in self.accepted_rules else 6):
                            self._try(neighbourhood.around(rule, candidate.tree))
            for _ in range(0 if len(ranked) > 10 else 20):
                if goes_on():
                    self._try((neighbourhood.fresh(), 0))

    def _try_each_rule(self, programs: list[Tree], missing: list[Rule], goes_on: Callable[[], bool]) -> None:
        """What must not be left to chance: a first instance of each rule, and a use of each name outside its scope."""
        neighbourhood = self._neighbourhood
        for tree in programs:
            if tree not in self._basics and goes_on() and self.watcher.run_anyway(tree).admitted:
                neighbourhood.learn(self._viewer.see(tree, True))
                is_new = not constructors_in(tree) <= {rule for each in self._basics for rule in constructors_in(each)}
                self._basics.add(tree)
                for neighbour in neighbourhood.escapes(tree) if is_new else ():
                    self._try(neighbour)
        for rule in missing:
            hosts = [tree for tree in sorted(programs, key=size_of) if next(neighbourhood.instances(rule, tree), None)]
            for neighbour in neighbourhood.instances(rule, hosts[0]) if hosts and goes_on() else ():
                self._try(neighbour)

    def _resolve_ambiguities(self) -> None:
        waiting, self._ambiguous = sorted([each for each in self._ambiguous if each.holds], key=attrgetter("cost")), []
        for candidate in waiting[:_RETYPED]:
            for neighbour in self._neighbourhood.retypings(candidate.tree):
                self._try(neighbour)

    def _mend(self, tree: Tree, goes_on: Callable[[], bool]) -> None:
        """What lies past a premise may be known only from its failure. Other rejections may be of two faults."""
        for _ in range(_NEAR):
            mended, edited = self._neighbourhood.far(tree, {})
            is_new = goes_on() and mended not in self._offered and is_program(mended, self._syntax)
            if is_new and (run := self.watcher.run_anyway(mended)).admitted:
                self._offer(mended, run, edited)

    def _vary(self, candidate: Candidate) -> None:
        neighbourhood, tree = self._neighbourhood, candidate.tree
        candidate.turns += 1
        if not self.watcher.run_anyway(tree).admitted:  # it is nondeterministic, which is reported later
            return
        sight = self._viewer.see(tree, True)
        if candidate.turns == 1:
            for neighbour in neighbourhood.smaller(sight):
                self._try(neighbour)
                if not candidate.holds:
                    return
            neighbourhood.learn(sight)
        near = [each for each in neighbourhood.near(tree) if each[0] not in self._offered]
        for neighbour in near[:_NEAR]:
            self._try(neighbour, sight)
        for _ in range(_FAR):
            self._try(neighbourhood.far(tree, sight.types))
        rules = [rule for rule in self._syntax.constructors if rule.fields and self.is_term(rule)]
        for rule in self._random.choices(rules, k=_AROUND) if rules else ():
            self._try(neighbourhood.around(rule, tree))

    def _try(self, neighbour: Neighbour | None, origin: Sight | None = None) -> None:
        self.watcher.work += 10
        if neighbour is not None and neighbour[0] not in self._offered and is_program(neighbour[0], self._syntax):
            self._offer(neighbour[0], self.watcher.run_anyway(neighbour[0]), neighbour[1], origin)

    def _offer(self, tree: Tree, run: Run, edited: int | None, origin: Sight | None = None) -> None:
        """The program that was run last. It is the `origin` with one part changed, if there is one."""
        watcher = self.watcher
        self._offered.add(tree)
        if len(watcher.trees) > _LARGEST or not (run.admitted or watcher.is_rejection(run)):
            return
        watcher.work += _WORK_TO_READ * len(watcher.trees)
        sight: Sight = self._viewer.see(tree, run.admitted, edited)
        candidate = Candidate(tree, cost_of(sight.anatomy), run.admitted)
        if edited is not None or (conforms(tree, self._syntax.start) and is_program(tree, self._syntax)):
            self._selection.offer(candidate, self._traits.of(sight, candidate.cost))
        if origin and edited and not (run.admitted and sight.types.get(0) == origin.types.get(0)):
            self._selection.offer(candidate, of_an_edit(sight, edited))
        if candidate.holds and run.admitted:
            self.accepted_rules |= constructors_in(tree)
            self._ambiguous += [candidate] if is_ambiguous(sight) else []

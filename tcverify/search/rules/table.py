"""The typing rules as a table: every accepted instance over a small pool of types, found by running the checker."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple, TypeAlias

from tcverify.engines.native.sampling import Sampler
from tcverify.engines.native.survey import ABSENT
from tcverify.language.hints import SIGNALS
from tcverify.language.space import UNBOUNDED, Space
from tcverify.language.syntax import Rule, Sort, Tree, size_of
from tcverify.search.rules.analysis import Analysis
from tcverify.search.rules.facts import Step
from tcverify.search.rules.instances import Failed, Run
from tcverify.search.rules.judge import Situation, main_premise
from tcverify.search.rules.nodes import Hole, Part, Template
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.terms import Pattern, Term, Variable, exported, matches, resolved, variables
from tcverify.search.rules.world import Path, Pruned, Restart, force

#: What a term is for: a judgement, the types that it is given, and the type that it gives. None is a whole program.
Goal: TypeAlias = Hashable
#: The type that a term needs each of its free variables to have, or None if it must be unbound. By scope and key.
Needs: TypeAlias = dict[tuple[int, Hashable], Pattern]


class Socket(NamedTuple):
    """A hole of an instance."""

    goal: Goal
    #: For each context: whether it extends the node's own, and its new bindings, innermost first.
    scopes: tuple[tuple[bool, tuple[tuple[Hashable, Pattern], ...]], ...]


@dataclass(eq=False)
class Instance:
    rule: Rule | None
    goal: Goal
    needs: Needs
    sockets: list[Socket]
    #: A tree in which a number stands for the socket of that index.
    template: Template
    size: int
    step: Step
    #: Whether this very node is where a checker crashes, or where two disagree.
    is_suspect: bool = False


def any_type(goal: Goal) -> Goal:
    """The goal of a term that may give whatever type it likes."""
    return (*goal[:2], None) if isinstance(goal, tuple) else goal


class Table:
    def __init__(self, analysis: Analysis, random: Random) -> None:
        self._analysis, self._random = analysis, random
        self._space = Space(analysis.machine.syntax)
        self._sampler = Sampler(self._space, random)
        #: Whether every program made from the instances so far must be accepted.
        self.is_exact = True

    def instances(self, pool: list[Pattern], paths: Callable[[Rule | None], int], suspects: set[Rule]) -> list[Instance]:
        """`paths` limits the runs of each rule; beyond it they are drawn at random. `suspects` may fail."""
        analysis, machine = self._analysis, self._analysis.machine
        world, found = machine.world, []
        saved = world.depth, world.bounded
        world.depth, machine.universe.pool = UNBOUNDED, pool
        try:
            with machine.running():
                found += self._explore(self._program, paths(None))
                for situation in analysis.checkers():
                    for rule in machine.nodes.rules[situation.checker.sort]:
                        run = partial(self._rule, situation, rule, rule in suspects)
                        found += self._explore(run, paths(rule))
        except Restart:
            world.depth = saved[0]
            analysis.forget()
            return []
        finally:
            machine.universe.pool, world.depth = None, saved[0]
        world.bounded = saved[1]
        return found

    def _explore(self, run: Callable[[], Iterator[Instance]], most: int) -> list[Instance]:
        analysis, found = self._analysis, {}
        for path in (Path(), Path(self._random)):
            for _ in range(most):
                analysis.machine.begin(path)
                analysis.judge.begin()
                try:
                    for each in run():
                        found[each.template, each.goal, tuple(each.sockets), tuple(each.needs.items())] = each
                except Restart:
                    raise
                except (*SIGNALS, Failed):
                    pass
                if not path.advance():
                    return list(found.values())
        return list(found.values())

    def _program(self) -> Iterator[Instance]:
        run, result = self._analysis.instances.check_program()
        if result is not ABSENT:
            yield from self._instances(run, is_suspect=False)

    def _rule(self, situation: Situation, rule: Rule, may_fail: bool) -> Iterator[Instance]:
        instances = self._analysis.instances
        try:
            if may_fail and instances.subject.rival is not None:
                instances.rule(situation, rule)
            else:
                instances.check(situation, rule)
        except Failed:
            if may_fail and (run := instances.run) is not None:
                run.result = run.result or Variable(self._analysis.machine.world, self._analysis.machine.universe.types)
                yield from self._instances(run, is_suspect=True)
        else:
            if instances.run is not None and instances.run.result is not None:
                yield from self._instances(instances.run, is_suspect=False)

    def _instances(self, run: Run, is_suspect: bool) -> Iterator[Instance]:
        machine = self._analysis.machine
        holes = [hole for hole in run.holes() if hole.premises]
        if machine.world.guessed or any(len(hole.premises) > 1 for hole in holes):
            self.is_exact = False
        choose = (lambda hole: machine.world.pick(hole.premises)) if is_suspect else main_premise
        premises = list(map(choose, holes))
        is_free = run.situation is None and len(holes) == 1 and type(resolved(premises[0].result)) is Variable
        sockets = [self._socket(premise, is_free) for premise in premises]
        goal = run.situation and (run.situation.checker, tuple(map(_ground, run.types.values())), _ground(run.result))
        blanks: list[Part] = []
        template = self._filled(machine.nodes.template(run.node, blanks), blanks, holes)
        needs = {
            (ordinal, key): None if type_ is ABSENT else _ground(type_)
            for ordinal, view in run.views.items()
            for key, type_ in view.types.items()
            if type(resolved(type_)) is not Variable
        }
        yield Instance(run.node.rule, goal, needs, sockets, template, _size(template), run.step(), is_suspect)

    def _socket(self, premise: Premise, is_free: bool) -> Socket:
        scopes = tuple(
            (
                scope.view is not None,
                tuple((force(key), None if type_ is ABSENT else _ground(type_)) for key, type_ in scope.bindings),
            )
            for scope in premise.scopes
        )
        types = tuple(map(_ground, premise.types))
        return Socket((premise.judgement, types, None if is_free else _ground(premise.result)), scopes)

    def _filled(self, template: Template, blanks: list[Part], holes: list[Hole]) -> Template:
        if type(template) is not int:
            return (template[0], *[self._filled(child, blanks, holes) for child in template[1:]])
        blank = blanks[template]
        for index, hole in enumerate(holes):
            if hole is blank:
                return index
        if blank.alias is not None:
            return self._spelling(blank.sort, _ground(blank.alias))
        if all(rule.kind == "atom" for rule in blank.sort.rules):
            return (self._random.choice(blank.sort.rules),)
        return self._sampler.tree(blank.sort, UNBOUNDED, 0)

    def _spelling(self, sort: Sort, type_: Pattern) -> Tree:
        """The annotation that denotes a type."""
        for pattern, (template, sorts) in self._analysis.spellings.get(sort, {}).items():
            parts: dict[int, Pattern] = {}
            if matches(pattern, type_, parts) and len(parts) == len(sorts):
                return plugged(template, [self._spelling(inner, parts[index]) for index, inner in enumerate(sorts)])
        raise Pruned


def plugged(template: Template, trees: list[Tree]) -> Tree:
    if type(template) is int:
        return trees[template]
    return template if len(template) == 1 else (template[0], *[plugged(child, trees) for child in template[1:]])


def _ground(term: Term) -> Pattern:
    """The term with each variable chosen from the pool."""
    while (variable := next(variables(term), None)) is not None:
        variable.value = variable
        variable.force()
    return exported([term])[0]


def _size(template: Template) -> int:
    return 0 if type(template) is int else size_of(template[:1]) + sum(map(_size, template[1:]))

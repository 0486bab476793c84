"""The search: deepen the types, try to confirm each alarm with a program, and test each pass on CPython."""

from __future__ import annotations

import gc
from collections.abc import Generator as Steps
from collections.abc import Hashable, Iterator
from itertools import count
from random import Random

from tcverify.engines.native.mutation import Mutator
from tcverify.engines.native.runner import Runner
from tcverify.engines.native.shrink import Shrinker
from tcverify.engines.question import FINE, SKIPPED
from tcverify.language.printing import to_sexpr
from tcverify.language.space import UNBOUNDED, Space, fits
from tcverify.language.syntax import Tree, size_of
from tcverify.search.rules.alarms import Alarm
from tcverify.search.rules.analysis import Analysis
from tcverify.search.rules.events import Cleared, Confirmed, Event, Generated, Problem, Unconfirmed, Unmet, Working
from tcverify.search.rules.generator import Derivation, Generator
from tcverify.search.rules.proofs import pool_of, random_pool, steps_of
from tcverify.search.rules.schemas import Instantiator
from tcverify.search.rules.twins import pair_classes
from tcverify.search.rules.world import Side, Unmodelled

#: Paths of the analysis between two looks at its alarms.
_STRIDE = 1_500
#: A campaign makes a table over one pool of types, and this many terms from it.
_TERMS = 1_200
#: For each rule: the most schemas that are tried against the pool, and the most instances.
_SCHEMAS = 150
_INSTANCES = 100
#: Campaigns for an alarm before the types deepen, and before the search ends. Then, for a smaller witness.
_PATIENCE = 12, 100
_AFTERMATH = 4
#: Programs that a pass is tested on.
_CROSS_CHECKS = 200
_SHRINKING_PATIENCE = 40
_DEEPEST = 12


def search(problem: Problem) -> Iterator[Event]:
    """It changes the user's functions as it goes, so it needs a process of its own."""
    gc.set_threshold(20_000)  # runs make many short-lived objects, and few cycles
    return _Search(problem).run()


class _Search:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._question, self._random = problem, problem.question, Random(problem.seed)
        syntax, dialect = problem.question.syntax, problem.question.dialect or {}
        self._analysis = Analysis(problem.subject, syntax, self._random, [*dialect.values(), *problem.twins.values()])
        self._runner = Runner(problem.question, problem.fuel)
        self._space = Space(syntax)
        self._mutator = Mutator(self._space, self._random)
        self._programs = 0
        self._witnesses: dict[int, Tree] = {}
        self._shrunk: set[tuple[int, Tree]] = set()
        self._hunts: dict[Hashable, int] = {}
        self._reported: set[Hashable] = set()

    def run(self) -> Iterator[Event]:
        analysis, problem = self._analysis, self._problem
        try:
            pair_classes(analysis.machine, self._question.dialect or {}, problem.twins)
        except Unmodelled as error:
            yield Unmet(f"the other checker {error}", None, None)
            return
        may_claim = True
        for depth in count(1):
            analysis.set_depth(depth)
            yield from self._analyse()
            if analysis.refusal is not None and not self._witnesses:
                yield Unmet(analysis.refusal.reason, *(analysis.refusal.place or (None, None)))
            may_claim = may_claim and not analysis.alarms and analysis.refusal is None
            is_last = analysis.refusal is not None or not analysis.machine.world.bounded
            if may_claim:
                may_claim = yield from self._cross_check(depth if analysis.machine.world.bounded else None)
            is_last = is_last or depth >= (problem.type_depth or _DEEPEST)
            if not may_claim:
                yield from self._hunt(_PATIENCE[1] if is_last else _PATIENCE[0])
            if is_last or self._witnesses:
                break
        for _ in range(_AFTERMATH if self._witnesses else 0):
            yield from self._campaign_for_alarm()
        for goal, tree in self._witnesses.items():
            yield Confirmed(goal, tree, self._runner.run(tree).label, provisional=False)
        yield self._working()

    def _working(self) -> Working:
        return Working(self._analysis.machine.world.depth, self._analysis.runs, self._programs)

    def _analyse(self) -> Iterator[Event]:
        analysis = self._analysis
        while not analysis.is_done and not self._witnesses:
            self._runner.restore()
            analysis.machine.nodes.every_int = self._problem.every_int
            analysis.advance(_STRIDE)
            analysis.machine.nodes.every_int = False
            yield self._working()
            if analysis.alarms and not analysis.is_done:
                yield from self._campaign_for_alarm()

    def _hunt(self, campaigns: int) -> Iterator[Event]:
        refusal = self._analysis.refusal
        if not self._analysis.alarms:
            campaigns = _PATIENCE[0] if refusal is None or refusal.side is Side.EVALUATOR else 1
        for _ in range(campaigns):
            if self._witnesses:
                return
            yield from self._campaign_for_alarm()

    # Running generated programs.

    def _generator(self, alarm: Alarm | None, depth: int) -> Generator:
        analysis, random = self._analysis, self._random
        universe, instantiator = analysis.machine.universe, Instantiator(self._space, analysis.spellings, random)
        instances = []
        if alarm is not None:
            proof = alarm.proofs[int(len(alarm.proofs) * random.random() ** 2)]
            instances = [each for step in steps_of(proof, universe, instantiator, random) for each in step]
        pool = pool_of(instances, universe, random) if instances else random_pool(universe, depth, random)
        for group in analysis.instances.schemas.values():
            schemas = list(group.values())
            for schema in random.sample(schemas, min(len(schemas), _SCHEMAS)):
                instances += instantiator.over(schema, pool, max(_INSTANCES // len(schemas), 2))
        return Generator(instances, analysis.instances.sequences, random.choice((16, 24, 40)), random)

    def _campaign_for_alarm(self) -> Iterator[Event]:
        """For the alarm that has had fewest, or for none if there is none."""
        alarms = self._analysis.alarms
        key = min(alarms, key=lambda key: self._hunts.get(key, 0) + self._random.random(), default=None)
        alarm = alarms[key] if alarms else None
        self._hunts[key] = self._hunts.get(key, 0) + 1
        generator = self._generator(alarm, self._analysis.machine.world.depth + 1)
        found, sample = 0, []
        for program in generator.programs(_TERMS):
            label, goal = self._run(program.tree)
            if goal is not None:
                yield from self._settle(goal, program.tree, program, generator)
                found += 1
                if found >= 3:
                    break
            elif label == FINE and program.size >= 10:
                sample.append(program.tree)
        if sample and not self._witnesses:
            yield Generated(tuple(self._random.sample(sample, min(len(sample), 20))))
        if alarm is not None and not (self._witnesses or self._reported or self._analysis.refusal):
            first = next(iter(alarms.values()), alarm)
            self._reported.add(key)
            yield Unconfirmed(first.rule and repr(first.rule), *first.instance, *(first.place or (None, None)))
        yield self._working()

    def _run(self, tree: Tree) -> tuple[str, int | None]:
        """The program's label, and the goal that it meets."""
        self._programs += 1
        label = self._runner.run(tree).label
        return label, next((goal for goal, labels in enumerate(self._question.goals) if label in labels), None)

    def _settle(self, goal: int, tree: Tree, program: Derivation | None, generator: Generator | None) -> Iterator[Event]:
        def holds(candidate: Tree) -> bool:
            return self._run(candidate)[1] == goal

        if generator is not None and program is not None:
            tree = generator.shrink(program, holds)
        if (goal, tree) in self._shrunk:
            return
        self._shrunk.add((goal, tree))
        yield from self._report(goal, tree)
        for smaller in Shrinker(self._space, self._mutator, self._random, holds).shrink(tree, _SHRINKING_PATIENCE):
            yield from self._report(goal, smaller)

    def _report(self, goal: int, tree: Tree) -> Iterator[Event]:
        known = self._witnesses.get(goal)
        if fits(tree, self._problem.depth, self._problem.size) and (known is None or size_of(tree) < size_of(known)):
            self._witnesses[goal] = tree
            yield Confirmed(goal, tree, self._runner.run(tree).label, provisional=True)

    def _cross_check(self, depth: int | None) -> Steps[Event, None, bool]:
        """Claim the depth if CPython bears it out, on programs from the table and on arbitrary ones."""
        analysis, start = self._analysis, self._question.syntax.start
        untested = tuple(dict.fromkeys(rule.name for rule in analysis.untested()))
        trees: dict[Tree, tuple[Derivation, Generator] | None] = {}
        for _ in range(4):
            generator = self._generator(None, depth or 3)
            trees |= {program.tree: (program, generator) for program in generator.programs(300)}
            if len(trees) >= _CROSS_CHECKS:
                break
        generated = tuple(tree for tree in trees if size_of(tree) >= 10)
        for number in range(max(_CROSS_CHECKS - len(trees), 50)):
            trees.setdefault(self._mutator.sampler.tree(start, UNBOUNDED, number % 8), None)
        finished = 0
        for tree, derived in trees.items():
            label, goal = self._run(tree)
            finished += 1 if label == FINE else 0
            if goal is not None:
                yield from self._settle(goal, tree, *(derived or (None, None)))
                return False
            if label == SKIPPED and derived and derived[0].is_exact and not analysis.machine.discards:
                yield Unmet(f"the rules accept {to_sexpr(tree, start)}, but on CPython the checker does not", None, None)
                return False
        if finished:
            yield Cleared(depth, len(trees), untested)
            yield Generated(generated[:40])
        elif depth is None:
            yield Unmet("no well-typed program was seen to run to its end, so a pass would mean nothing", None, None)
        return True

"""The engine: deepen the types, try to confirm each alarm with a program, and test each pass on CPython."""

from __future__ import annotations

import gc
from collections.abc import Generator as Steps
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import count
from random import Random

from tcverify.model.outcomes import Ending, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED, Space, fits
from tcverify.model.syntax import Tree, constructors_in, size_of
from tcverify.runtime.workers import Watch
from tcverify.search.events import LEAST_PROGRAMS, AnySize, Beyond, Event, Found, Progress, Suspicion, Unmet, WellTyped
from tcverify.search.question import Job
from tcverify.search.rules.alarms import Alarm
from tcverify.search.rules.analysis import Analysis
from tcverify.search.rules.generator import Derivation, Generator
from tcverify.search.rules.provenance import pool_of, random_pool, share_steps, steps_of
from tcverify.search.rules.schemas import Instantiator
from tcverify.search.rules.tasks import Trouble
from tcverify.search.rules.twins import pair_classes
from tcverify.search.rules.world import Side, Unmodelled
from tcverify.search.runner import Runner
from tcverify.search.variation.shrink import Shrinker
from tcverify.search.variation.sites import Parent
from tcverify.search.variation.splicing import Mutator

#: Paths of the analysis between two looks at its alarms, and the campaigns that follow if there are any.
_STRIDE, _CAMPAIGNS = 400, 3
#: A campaign instantiates the rules over one pool of types, and makes this many terms from them.
_TERMS = 400
#: For each rule: the most schemas that are tried against the pool, and the most instances.
_SCHEMAS, _INSTANCES = 60, 100
#: Campaigns for the alarms of one depth before the types deepen, and before the search ends.
_PATIENCE = 12, 60
#: Campaigns for a smaller witness, or for one of another kind.
_AFTERMATH = 5
#: Paths of one depth after which deeper types are scouted; and the strides of one sortie.
_SLOW, _SORTIE = 400, 3
#: Sorties in a row, before the whole pass goes on.
_SORTIES = 5
#: Paths of a whole pass at depth 2, which mostly ends, before the scout sets out again.
_LONG_PASS = 15_000
_SHRINKING_PATIENCE = 30
_DEEPEST = 12


def search(job: Job) -> Iterator[Event | Watch]:
    if not job.question.has_rules:
        yield Unmet("it takes a checker with a big-step evaluator, or two checkers")
        return
    gc.set_threshold(20_000)  # runs make many short-lived objects, and few cycles
    yield from _Hunt(job).run()


class _Hunt:
    def __init__(self, job: Job) -> None:
        self._job, self._question, self._random = job, job.question, Random(job.seed)
        question = job.question
        question.adopt_edits()
        self._analysis = self._new_analysis()
        #: A second analysis that samples deeper types while the first is slow, and how often it has set out.
        self._scout: Analysis | None = None
        self._sorties = 0
        self._runner = Runner(question, job.bounds.fuel)
        self._space = Space(question.syntax)
        self._mutator = Mutator(self._space, self._random)
        self._programs = 0
        #: The smallest program that meets each goal, whether or not it is inside the bounds.
        self._witnesses: dict[int, Tree] = {}
        self._reported: dict[int, Tree] = {}
        self._shrunk: set[tuple[int, Tree]] = set()
        self._hunts: dict[Hashable, int] = {}
        self._is_announced = False

    def _new_analysis(self) -> Analysis:
        question = self._question
        assert question.functions is not None
        return Analysis(question.functions, question.syntax, self._random, question.dialect or {})

    def _pair_classes(self, analysis: Analysis) -> None:
        pair_classes(analysis.machine, self._question.dialect or {}, analysis.instances.subject.translate)

    def run(self) -> Iterator[Event | Watch]:
        yield self._runner.watch(lambda tree: tree)
        analysis = self._analysis
        try:
            self._pair_classes(analysis)
        except Unmodelled as error:
            yield Unmet(f"the other checker {error}")
            return
        may_claim = True
        for depth in count(1):
            analysis.set_depth(depth)
            yield from self._analyse()
            if analysis.refusal is not None and not self._witnesses:
                yield Unmet(analysis.refusal.reason, *(analysis.refusal.place or ()))
            may_claim = may_claim and analysis.is_done and not (analysis.alarms or analysis.refusal or self._witnesses)
            is_bounded = analysis.machine.world.bounded
            if analysis.is_too_shallow and depth == self._job.type_depth:
                yield Unmet(f"the checker starts with a context whose types are deeper than {depth}")
            if may_claim and not analysis.is_too_shallow:
                may_claim = yield from self._cross_check(depth if is_bounded else None)
            is_last = analysis.refusal is not None or not is_bounded or depth >= (self._job.type_depth or _DEEPEST)
            if not may_claim:
                yield from self._hunt(_PATIENCE[1] if is_last else _PATIENCE[0])
            if is_last or self._witnesses:
                break
        if self._scout is not None and self._scout.alarms and not analysis.alarms:
            analysis = self._scout
        others = len(analysis.alarms) if len(self._question.goals) > 1 else 0
        for _ in range(_AFTERMATH + min(others, 20) if self._witnesses else 0):
            yield from self._campaign(analysis)
        for goal, tree in self._reported.items():
            yield Found(goal, tree, self._runner.run(tree).label)
        yield self._progress()

    def _progress(self) -> Progress:
        analysis = self._analysis
        text = f"types to depth {analysis.machine.world.depth}, {analysis.runs:,} rule instances"
        return Progress(text, {"instances": analysis.runs, "runs": self._programs})

    def _analyse(self) -> Iterator[Event]:
        analysis = self._analysis
        depth, next_sortie = analysis.machine.world.depth, analysis.runs + _SLOW
        analysis.machine.nodes.every_int = self._job.every_int
        while not analysis.is_done and not self._witnesses:
            yield from self._stride(analysis)
            if analysis.runs >= next_sortie and not (analysis.is_done or analysis.alarms):
                # Most bugs need types of depth 3, which is seldom in reach of a whole pass.
                deeper = min(
                    depth + 1 if depth < 3 or self._sorties // _SORTIES % 3 == 2 else depth,
                    self._job.type_depth or _DEEPEST,
                )
                for _ in range(_SORTIES if deeper > 2 else 0):
                    yield from self._sortie(deeper)
                next_sortie = analysis.runs + (_LONG_PASS if depth < 3 else _SLOW * _SORTIES)

    def _stride(self, analysis: Analysis) -> Iterator[Event]:
        self._runner.restore()
        analysis.advance(_STRIDE)
        yield self._progress()
        for _ in range(_CAMPAIGNS if analysis.alarms and (analysis.is_sampling or not analysis.is_done) else 0):
            if not self._witnesses:
                yield from self._campaign(analysis)

    def _sortie(self, depth: int) -> Iterator[Event]:
        if self._witnesses:
            return
        if self._scout is None:
            self._scout = self._new_analysis()
            self._pair_classes(self._scout)
        self._sorties += 1
        self._runner.restore()
        self._scout.sample(depth)
        strides = _SORTIE * (1 + self._sorties // (_SORTIES + 1) % 4)
        for stride in range(strides + _SORTIE):
            if not (self._witnesses or self._scout.is_done) and (stride < strides or self._scout.alarms):
                yield from self._stride(self._scout)

    def _hunt(self, campaigns: int) -> Iterator[Event]:
        """Where an assumption has failed, the table may still be good for generating programs."""
        refusal = self._analysis.refusal
        if refusal is not None or not self._analysis.alarms:
            campaigns = _PATIENCE[0] if refusal is None or refusal.side is Side.EVALUATOR else 2
        for _ in range(campaigns):
            if not self._witnesses:
                yield from self._campaign(self._analysis)

    # Running generated programs.

    def _generator(self, analysis: Analysis, alarm: Alarm | None, depth: int) -> Generator:
        random = self._random
        universe, instantiator = analysis.machine.universe, Instantiator(self._space, analysis.spellings, random)
        steps = []
        if alarm is not None:
            proof = alarm.proofs[int(len(alarm.proofs) * random.random() ** 2)]
            steps = steps_of(proof, universe, instantiator, random)
        instances = [instance for step in steps for instance in step]
        pool = pool_of(instances, universe, random) if instances else []
        if not pool or random.random() < 0.2:
            pool = list(dict.fromkeys([*pool, *random_pool(universe, depth, random)]))
        for group in analysis.instances.schemas.values():
            schemas = list(group.values())
            for schema in random.sample(schemas, min(len(schemas), _SCHEMAS)):
                instances += instantiator.over(schema, pool, max(_INSTANCES // len(schemas), 2))
        share_steps(instances)
        return Generator(instances, analysis.instances.sequences, random.choice((16, 24, 40)), random)

    def _campaign(self, analysis: Analysis) -> Iterator[Event]:
        """For one of the alarms that have had fewest and have short proofs, or at large if there is none."""
        alarms, random = analysis.alarms, self._random

        def burden(key: Hashable) -> float:
            return (self._hunts.get(key, 0) + 1 + random.random()) * (alarms[key].proofs[0].size + 1) ** 3

        key = min(alarms, key=burden, default=None)
        alarm = alarms[key] if alarms else None
        self._hunts[key] = self._hunts.get(key, 0) + 1
        generator = self._generator(analysis, alarm, analysis.machine.world.depth + 1)
        found, sample = 0, []
        for program in generator.programs(_TERMS):
            tree = program.tree
            label, goal = self._run(tree)
            if goal is not None:
                tree = generator.shrink(program, partial(self._meets, goal))
            elif alarm is not None and alarm.trouble is not Trouble.GOES_WRONG and program.size < 16:
                # A checker may go astray only on a subterm that is ill typed, and the table has none.
                tree = self._mutator.mutate(Parent(tree, self._question.syntax.start))
                goal = self._run(tree)[1]
            elif label == Ending.FINE and program.size >= 10:
                sample.append(tree)
            if goal is not None:
                yield from self._settle(goal, tree)
                found += 1
                if found >= 2:
                    break
        if sample and not self._witnesses:
            yield WellTyped(tuple(random.sample(sample, min(len(sample), 10))))
        is_settled = bool(self._witnesses) or not (analysis.is_sampling or analysis.refusal)
        if alarm is not None and is_settled and not self._is_announced:
            self._is_announced = True
            first = min(alarms.values(), key=lambda each: each.proofs[0].size)
            yield Suspicion(None if first.rule is None else repr(first.rule), *first.instance, *(first.place or ()))
        yield self._progress()

    def _run(self, tree: Tree) -> tuple[Label, int | None]:
        """The program's label, and the goal that it meets."""
        self._programs += 1
        label = self._runner.run(tree).label
        if label == self._question.overflow:  # a large program may only need more fuel
            return label, None
        return label, next((goal for goal, labels in enumerate(self._question.goals) if label in labels), None)

    def _meets(self, goal: int, tree: Tree) -> bool:
        return self._run(tree)[1] == goal

    def _settle(self, goal: int, tree: Tree) -> Iterator[Event]:
        holds = partial(self._meets, goal)
        if (goal, tree) in self._shrunk:
            return
        self._shrunk.add((goal, tree))
        yield from self._report(goal, tree)
        for smaller in Shrinker(self._space, self._mutator, self._random, holds).shrink(tree, _SHRINKING_PATIENCE):
            yield from self._report(goal, smaller)

    def _report(self, goal: int, tree: Tree) -> Iterator[Event]:
        bounds = self._job.bounds
        is_inside = fits(tree, bounds.depth, bounds.size)
        known = (self._reported if is_inside else self._witnesses).get(goal)
        if known is None or size_of(tree) < size_of(known):
            self._witnesses[goal], label = tree, self._runner.run(tree).label
            if is_inside:
                self._reported[goal] = tree
            yield Found(goal, tree, label, provisional=True) if is_inside else Beyond(tree, label)

    def _cross_check(self, depth: int | None) -> Steps[Event, None, bool]:
        """Claim the depth if CPython bears it out, on programs from the table and on arbitrary ones."""
        analysis, start = self._analysis, self._question.syntax.start
        trees: dict[Tree, tuple[Derivation, Generator] | None] = {}
        for _ in range(3):
            generator = self._generator(analysis, None, depth or 3)
            trees |= {program.tree: (program, generator) for program in generator.programs(250)}
            if len(trees) >= LEAST_PROGRAMS * 3 // 4:
                break
        generated = sorted(trees, key=size_of)
        for number in range(2 * LEAST_PROGRAMS):
            if number < LEAST_PROGRAMS // 4 or len(trees) < LEAST_PROGRAMS:
                trees.setdefault(self._mutator.sampler.tree(start, UNBOUNDED, number % 12), None)
        valued, untested = False, analysis.untested()
        for tree, derived in trees.items():
            label, goal = self._run(tree)
            valued |= label == Ending.FINE and (derived is not None or self._question.well_typed is None)
            if goal is not None:
                if derived is not None:
                    tree = derived[1].shrink(derived[0], partial(self._meets, goal))
                yield from self._settle(goal, tree)
                return False
            if label == Ending.SKIPPED and derived and derived[0].is_exact and not analysis.machine.discards:
                yield Unmet(f"the rules accept {to_sexpr(tree, start)}, but on CPython the checker does not")
                return False
            if depth is None and label == Ending.FINE and self._question.well_typed is None:
                missed = [rule.name for rule in constructors_in(tree) if rule in untested]
                if missed:
                    yield Unmet(f"the rules accept no {missed[0]}, but on CPython the checker does")
                    return False
        if valued:
            yield WellTyped(tuple(generated[:: len(generated) // 30 + 1]))
            yield AnySize(depth, len(trees), tuple(dict.fromkeys(rule.name for rule in untested)))
        elif depth is None:
            yield Unmet("no well-typed program was seen to run to a value, so a pass would mean nothing")
        return True

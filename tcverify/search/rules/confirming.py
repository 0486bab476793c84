"""Running generated programs on CPython: to confirm an alarm, and to test a claim before it is made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator as Steps
from collections.abc import Hashable, Iterator
from functools import partial
from random import Random

from tcverify.model.outcomes import Ending, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED, Space, fits
from tcverify.model.syntax import Tree, constructors_in, size_of
from tcverify.search.events import LEAST_PROGRAMS, AnySize, Beyond, Event, Found, Unmet, WellTyped
from tcverify.search.question import Job
from tcverify.search.rules.alarms import Alarm
from tcverify.search.rules.analysis import Analysis
from tcverify.search.rules.generator import Derivation, Generator
from tcverify.search.rules.provenance import pool_of, random_pool, share_steps, steps_of
from tcverify.search.rules.schemas import Instantiator
from tcverify.search.rules.tasks import Trouble
from tcverify.search.runner import Runner
from tcverify.search.variation.shrink import Shrinker
from tcverify.search.variation.sites import Parent
from tcverify.search.variation.splicing import Mutator

#: A round instantiates the rules over one pool of types, and makes this many terms from them.
_TERMS = 400
#: For each rule: the most schemas that are tried against the pool, and the most instances.
_SCHEMAS, _INSTANCES = 60, 100
_SHRINKING_PATIENCE = 30


class Confirmer:
    def __init__(self, job: Job, random: Random) -> None:
        self._bounds, self._question, self._random = job.bounds, job.question, random
        self.runner = Runner(job.question, job.bounds.fuel)
        self._space = Space(job.question.syntax)
        self._mutator = Mutator(self._space, random)
        #: How many programs have been run.
        self.count = 0
        #: The smallest program that meets each goal, and the smallest of those inside the bounds.
        self.witnesses: dict[int, Tree] = {}
        self._reported: dict[int, Tree] = {}
        self._shrunk: set[tuple[int, Tree]] = set()
        #: The rounds that each alarm has had.
        self._rounds: Counter[Hashable] = Counter()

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

    def _next_alarm(self, alarms: dict[Hashable, Alarm]) -> Alarm | None:
        """One of those that have had fewest rounds and have short proofs."""

        def burden(key: Hashable) -> float:
            return (self._rounds[key] + 1 + self._random.random()) * (alarms[key].proofs[0].size + 1) ** 3

        key = min(alarms, key=burden, default=None)
        self._rounds[key] += 1
        return alarms.get(key)

    def round(self, analysis: Analysis) -> Iterator[Event]:
        """Generate programs for one alarm, or at large if there is none."""
        alarm = self._next_alarm(analysis.alarms)
        generator = self._generator(analysis, alarm, analysis.machine.world.depth + 1)
        needs_ill_typed = alarm is not None and (alarm.trouble is not Trouble.GOES_WRONG or analysis.judge.partial)
        found, sample = 0, []
        for program in generator.programs(_TERMS):
            tree = program.tree
            label, goal = self._run(tree)
            if goal is not None:
                tree = generator.shrink(program, partial(self._meets, goal))
            elif needs_ill_typed and program.size < 16:
                # A checker may go astray only on a subterm that is ill typed, and the table has none.
                tree = self._mutator.mutate(Parent(tree, self._question.syntax.start))
                goal = self._run(tree)[1]
            elif label == Ending.FINE and program.size >= 10:
                sample.append(tree)
            if goal is not None:
                yield from self._shrink(goal, tree)
                found += 1
                if found >= 2:
                    break
        if sample and not self.witnesses:
            yield WellTyped(tuple(self._random.sample(sample, min(len(sample), 10))))

    def _run(self, tree: Tree) -> tuple[Label, int | None]:
        """The program's label, and the goal that it meets."""
        self.count += 1
        label = self.runner.run(tree).label
        if label == self._question.overflow:  # a large program may only need more fuel
            return label, None
        return label, next((goal for goal, labels in enumerate(self._question.goals) if label in labels), None)

    def _meets(self, goal: int, tree: Tree) -> bool:
        return self._run(tree)[1] == goal

    def _shrink(self, goal: int, tree: Tree) -> Iterator[Event]:
        holds = partial(self._meets, goal)
        if (goal, tree) in self._shrunk:
            return
        self._shrunk.add((goal, tree))
        yield from self._report(goal, tree)
        for smaller in Shrinker(self._space, self._mutator, self._random, holds).shrink(tree, _SHRINKING_PATIENCE):
            yield from self._report(goal, smaller)

    def _report(self, goal: int, tree: Tree) -> Iterator[Event]:
        is_inside = fits(tree, self._bounds.depth, self._bounds.size)
        known = (self._reported if is_inside else self.witnesses).get(goal)
        if known is None or size_of(tree) < size_of(known):
            self.witnesses[goal], label = tree, self.runner.run(tree).label
            if is_inside:
                self._reported[goal] = tree
            yield Found(goal, tree, label, provisional=True) if is_inside else Beyond(tree, label)

    def settled(self) -> list[Found]:
        return [Found(goal, tree, self.runner.run(tree).label) for goal, tree in self._reported.items()]

    def _sample(self, analysis: Analysis, depth: int) -> dict[Tree, tuple[Derivation, Generator] | None]:
        """Programs from the table, each with its derivation, and some arbitrary ones."""
        trees: dict[Tree, tuple[Derivation, Generator] | None] = {}
        for _ in range(3):
            generator = self._generator(analysis, None, depth)
            trees |= {program.tree: (program, generator) for program in generator.programs(250)}
            if len(trees) >= LEAST_PROGRAMS * 3 // 4:
                break
        for number in range(5 * LEAST_PROGRAMS):
            if number < LEAST_PROGRAMS // 4 or len(trees) < LEAST_PROGRAMS:
                trees.setdefault(self._mutator.sampler.tree(self._question.syntax.start, UNBOUNDED, number % 12), None)
        return trees

    def cross_check(self, analysis: Analysis, depth: int | None) -> Steps[Event, None, bool]:
        """Claim the depth if CPython bears it out. False if it does not."""
        trees, place = self._sample(analysis, depth or 3), analysis.machine.home
        valued, untested = False, analysis.untested()
        for tree, derived in trees.items():
            label, goal = self._run(tree)
            valued |= label == Ending.FINE and (derived is not None or self._question.well_typed is None)
            if goal is not None:
                if derived is not None:
                    tree = derived[1].shrink(derived[0], partial(self._meets, goal))
                yield from self._shrink(goal, tree)
                return False
            if label == Ending.SKIPPED and derived and derived[0].is_exact and not analysis.machine.discards:
                program = to_sexpr(tree, self._question.syntax.start)
                yield Unmet(f"the rules accept {program}, but on CPython the checker does not", *place)
                return False
            if depth is None and label == Ending.FINE and self._question.well_typed is None:
                missed = [rule.name for rule in constructors_in(tree) if rule in untested]
                if missed:
                    yield Unmet(f"the rules accept no {missed[0]}, but on CPython the checker does", *place)
                    return False
        if valued:
            generated = sorted((tree for tree, derived in trees.items() if derived), key=size_of)
            yield WellTyped(tuple(generated[:: len(generated) // 30 + 1]))
            yield AnySize(depth, len(trees), tuple(dict.fromkeys(rule.name for rule in untested)))
        elif depth is None:
            yield Unmet("no well-typed program was seen to run to a value, so a pass would mean nothing", *place)
        return True

"""Planting bugs in a checker that has passed, and judging which of them that search would have caught."""

from __future__ import annotations

import ast
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from tcverify.adequacy.bench import Bench
from tcverify.adequacy.editing import Code, Definition, called_name, span
from tcverify.adequacy.exposing import Exposure, Hunt
from tcverify.adequacy.horizon import DEPTH, SIZE, Distance, Horizon
from tcverify.adequacy.planting import DROP, FORGET, Planting, plantings
from tcverify.adequacy.sighting import Start, checker_among, entered_by_the_premise
from tcverify.adequacy.weakness import Doubts
from tcverify.errors import Stopped
from tcverify.model.printing import to_sexpr
from tcverify.model.space import fits
from tcverify.model.syntax import Tree, size_of
from tcverify.report.strength import Effect, Sampled, Strength, Survivor, Untested
from tcverify.search.question import Job

#: Random programs that are checked to see which functions are the checker's.
_SAMPLES = 100
#: One bug is planted for so much work, and never fewer than so many.
_WORK_PER_BUG, _LEAST_BUGS = 100, 24
_MOST_STARTS = 300
#: Guided search is credited with a witness only if it made so many runs for each that was made here.
_RUNS_FOR_CREDIT = 5


class Measure(NamedTuple):
    strength: Strength
    #: Their counterexample has not been replayed.
    doubts: Doubts


@dataclass(frozen=True)
class Measurement:
    """All that a worker needs. If `comparing`, a bug is caught by any program on which it makes a difference."""

    same_type: Callable[[Any, Any], object]
    job: Job
    horizon: Horizon
    #: What guided search kept and how much it ran, if the pass rests on that too.
    kept: tuple[Tree, ...]
    sampled: Sampled | None
    #: In short runs. `seconds` cuts it short only on a machine that is very slow or very busy.
    work: int
    seconds: float
    patience: float = 1.0
    comparing: bool = False

    def take(self) -> Measure:
        """Only for a worker: it rewrites the user's code."""
        job, code = self.job, Code(self.job.question)
        checker = checker_among(code, entered_by_the_premise(job, _SAMPLES, [*job.examples, *self.kept[-_SAMPLES:]]))
        bugs = _some(plantings(code, checker), max(self.work // _WORK_PER_BUG, _LEAST_BUGS))
        if not bugs:
            return self._judged([], [], None)
        hunt = self._hunt(bugs)
        return self._judged(bugs, hunt.exposures, hunt.counterexample)

    def of_survivors(self, entered: Collection[Start], numbers: Sequence[int]) -> list[Survivor]:
        """What some of `mutate`'s bugs do, given by their places among all its `plantings`. Only for a worker."""
        code = Code(self.job.question)
        planted = plantings(code, checker_among(code, entered))
        bugs = [planted[number] for number in numbers]
        return list(map(self._survivor, bugs, self._hunt(bugs).exposures))

    def _hunt(self, bugs: list[Planting]) -> Hunt:
        job = self.job
        hunt = Hunt(Bench(job, bugs, self.same_type), len(bugs), self.horizon, job.seed, self.comparing)
        kept = Random(job.seed).sample(self.kept, min(len(self.kept), _MOST_STARTS))
        hunt.run([*job.examples, *sorted(kept, key=size_of)], self.work, time.monotonic() + self.seconds, self.patience)
        return hunt

    def _judged(self, bugs: list[Planting], exposures: list[Exposure], counterexample: Tree | None) -> Measure:
        horizon, strength, doubts = self.horizon, Strength(len(bugs), 0, sampled=self.sampled), Doubts()
        for bug, exposure in zip(bugs, exposures, strict=True):
            witness = exposure.witness
            if witness and exposure.distance is not Distance.OUTSIDE:
                strength.killed += 1
                doubts.at_the_edge += [witness] if exposure.distance is Distance.AT_THE_EDGE else []
            elif witness and self._was_within_sampling(witness):
                strength.killed += 1
                strength.killed_by_sampling += 1
            else:
                strength.survivors.append(self._survivor(bug, exposure))
                doubts.missed += [witness] if witness else []
                if bug.change == DROP and exposure.effect is not Effect.REJECTS_MORE:
                    self._note_untested(bug, exposure, strength, doubts)
        open_cases = [each for each in strength.survivors if each.witness is None]
        doubts.planted = strength.planted
        doubts.undecided = sum(each.effect is not Effect.REJECTS_MORE for each in open_cases)
        doubts.has_binders = any(bug.change == FORGET for bug in bugs)
        doubts.counterexample = counterexample
        strength.examples_outside = [
            to_sexpr(each, horizon.syntax.start) for each in horizon.leaves_out(self.job.examples)
        ]
        return Measure(strength, doubts)

    def _note_untested(self, bug: Planting, exposure: Exposure, strength: Strength, doubts: Doubts) -> None:
        """Where no bound kept a program out, a premise that none needed is needless, and not untested."""
        if self.horizon.is_everything and exposure.witness is None:
            return
        premise = Untested(bug.definition.file, span(bug.node)[0][0], _rule_of(bug.node, bug.definition))
        strength.untested += [] if premise in strength.untested else [premise]
        if exposure.accepted and self.horizon.distance(exposure.accepted) is Distance.OUTSIDE:
            doubts.unreached.append(exposure.accepted)

    def _was_within_sampling(self, witness: Tree) -> bool:
        """Whether guided search made many more runs than it took to find the witness, and on larger programs."""
        if not (self.kept and self.sampled and self.sampled.runs >= _RUNS_FOR_CREDIT * self.work):
            return False
        flags = [each.flag for each in self.horizon.excesses(witness)]
        if not (set(flags) <= {DEPTH, SIZE} and fits(witness, self.job.bounds.depth, self.job.bounds.size)):
            return False
        return size_of(witness) <= sorted(map(size_of, self.kept))[len(self.kept) // 2]

    def _survivor(self, bug: Planting, exposure: Exposure) -> Survivor:
        trees = exposure.accepted or exposure.rejected, exposure.witness
        example, witness = (to_sexpr(tree, self.horizon.syntax.start) if tree else None for tree in trees)
        return Survivor(bug.definition.file, span(bug.node)[0][0], bug.change, exposure.effect, example, witness)


def failure(error: Exception) -> str:
    """Why a worker gave no measure."""
    return f"the run of the planted bugs {error}" if isinstance(error, Stopped) else str(error)


def _some(bugs: Sequence[Planting], count: int) -> list[Planting]:
    """About `count` of them, in their order. Dropped premises come first, as the report names those that survive."""
    premises, others = [bug for bug in bugs if bug.change == DROP], [bug for bug in bugs if bug.change != DROP]
    random = Random(0)
    chosen = random.sample(premises, min(len(premises), 2 * count))
    chosen += random.sample(others, min(len(others), max(count - len(chosen), count // 2)))
    return [bug for bug in bugs if bug in chosen]


def _rule_of(premise: ast.AST, definition: Definition) -> str:
    """The constructors of the outermost arm that holds a premise, or else the name of its function."""
    for node in definition.nodes:
        classes: list[ast.AST] = []
        match node:
            case ast.match_case(pattern=pattern) if premise in ast.walk(node):
                patterns = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
                classes = [each.cls for each in patterns if isinstance(each, ast.MatchClass)]
            case ast.If(test=ast.Call(args=[_, cls]) as test, body=body) if called_name(test) == "isinstance":
                classes = [cls] if any(premise in ast.walk(statement) for statement in body) else []
        if classes:
            return " | ".join(map(ast.unparse, classes))
    return definition.name

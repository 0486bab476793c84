"""The engine: deepen the types, try to confirm each alarm with a program, and test each pass on CPython."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from itertools import count
from random import Random

from tcverify.runtime.workers import Watch
from tcverify.search.events import Event, Progress, Suspicion, Unmet
from tcverify.search.question import Job
from tcverify.search.rules.analysis import Analysis
from tcverify.search.rules.confirming import Confirmer
from tcverify.search.rules.twins import pair_classes
from tcverify.search.rules.world import Side

#: A step runs so many paths of an analysis and then, if it has alarms, so many rounds of generated programs.
_PATHS_IN_A_STEP, _ROUNDS_IN_A_STEP = 400, 3
#: Rounds for the alarms of one depth: before the types deepen, and before the search ends.
_ROUNDS_BEFORE_DEEPENING, _ROUNDS_BEFORE_ENDING = 12, 60
#: Rounds once there is a witness, for a smaller one or one of another kind.
_ROUNDS_AFTER_A_WITNESS = 5
#: Paths of one depth after which deeper types are sampled. Then so many samples are taken, of about so many steps.
_PATHS_BEFORE_SAMPLING, _SAMPLES, _STEPS_IN_A_SAMPLE = 400, 5, 3
#: Paths of a whole pass at depth 2, which mostly ends, before sampling again.
_LONG_PASS = 15_000
_STEPS_TO_FIND_THE_RULE = 4
_DEEPEST = 12


def search(job: Job) -> Iterator[Event | Watch]:
    if job.question.has_rules:
        yield from Induction(job).run()
    else:
        yield Unmet("it takes a checker with a big-step evaluator and no `elaborate`, or two checkers")


class Induction:
    """It must run in a worker. Unless it `hunts`, it ends at the first alarm and looks for no counterexample."""

    def __init__(self, job: Job, hunts: bool = True) -> None:
        gc.set_threshold(20_000)  # runs make many short-lived objects, and few cycles
        job.question.adopt_edits()
        self._job, self._hunts, self._random = job, hunts, Random(job.seed)
        self.analysis = self._new_analysis()
        self.analysis.machine.nodes.every_int = job.every_int
        #: A second analysis that samples deeper types while the first is slow, and how many samples it has taken.
        self._sampler: Analysis | None = None
        self._samples = 0
        self._confirmer = Confirmer(job, self._random)
        self._has_warned = False

    @property
    def has_a_witness(self) -> bool:
        return bool(self._confirmer.witnesses)

    def _new_analysis(self) -> Analysis:
        question = self._job.question
        assert question.functions is not None
        return Analysis(question.functions, question.syntax, self._random, question.dialect or {})

    def _pair_classes(self, analysis: Analysis) -> Unmet | None:
        return pair_classes(analysis.machine, self._job.question.dialect or {}, analysis.instances.subject.translate)

    def run(self) -> Iterator[Event | Watch]:
        analysis, confirmer = self.analysis, self._confirmer
        yield confirmer.runner.watch(lambda tree: tree)
        if unmet := self._pair_classes(analysis):
            yield unmet
            return
        yield from self._deepen()
        if confirmer.witnesses and analysis.instances.subject.rival is not None:
            yield from self._find_the_rule()
        if self._sampler is not None and self._sampler.alarms and not analysis.alarms:
            analysis = self._sampler
        others = len(analysis.alarms) if len(self._job.question.goals) > 1 else 0
        for _ in range(_ROUNDS_AFTER_A_WITNESS + min(others, 20) if confirmer.witnesses and self._hunts else 0):
            yield from confirmer.round(analysis)
            yield self._progress()
        yield from confirmer.settled()
        yield self._progress()

    def _deepen(self) -> Iterator[Event]:
        analysis, witnesses = self.analysis, self._confirmer.witnesses
        may_claim, wanted = True, self._job.type_depth or _DEEPEST
        for depth in count(1):
            analysis.set_depth(depth)
            yield from self._analyse()
            if analysis.refusal is not None and not witnesses:
                yield Unmet(analysis.refusal.reason, *analysis.refusal.place)
            may_claim = may_claim and analysis.is_done and not (analysis.alarms or analysis.refusal or witnesses)
            is_bounded = analysis.machine.world.bounded
            if analysis.is_too_shallow and may_claim and depth < _DEEPEST:
                continue  # even beyond the depth that was asked for, which a deeper claim includes
            if analysis.is_too_shallow and may_claim:
                yield Unmet(f"the checker starts with types that are deeper than {depth}", *analysis.machine.home)
            elif may_claim:
                may_claim = yield from self._confirmer.cross_check(analysis, min(depth, wanted) if is_bounded else None)
            is_last = analysis.refusal is not None or not is_bounded or depth >= wanted
            if not may_claim:
                if not self._hunts:
                    return
                yield from self._generate(analysis, self._rounds_after_a_pass(is_last))
            if is_last or witnesses:
                return

    def _find_the_rule(self) -> Iterator[Event]:
        """A cross-check may meet a disagreement whose types are deeper than the analysis has gone."""
        analysis = self.analysis
        for _ in range(_STEPS_TO_FIND_THE_RULE):
            if not (self._has_warned or analysis.refusal):
                if analysis.is_done:
                    analysis.set_depth(analysis.machine.world.depth + 1)
                yield from self._step(analysis)

    def _rounds_after_a_pass(self, is_last: bool) -> int:
        """Where an assumption has failed only in the evaluator, the table is still good for generating programs."""
        refusal = self.analysis.refusal
        if refusal is not None and refusal.side is not Side.EVALUATOR:
            return 2
        return _ROUNDS_BEFORE_ENDING if is_last and self.analysis.alarms and not refusal else _ROUNDS_BEFORE_DEEPENING

    def _progress(self) -> Progress:
        analysis = self.analysis
        text = f"types to depth {analysis.machine.world.depth}, {analysis.runs:,} rule instances"
        return Progress(text, {"instances": analysis.runs, "runs": self._confirmer.count})

    def _analyse(self) -> Iterator[Event]:
        analysis = self.analysis
        depth, next_sample = analysis.machine.world.depth, analysis.runs + _PATHS_BEFORE_SAMPLING
        while not (analysis.is_done or self._confirmer.witnesses or (analysis.alarms and not self._hunts)):
            yield from self._step(analysis)
            if self._hunts and analysis.runs >= next_sample and not (analysis.is_done or analysis.alarms):
                # Most bugs need types of depth 3, which is seldom in reach of a whole pass.
                goes_deeper = depth < 3 or self._samples // _SAMPLES % 3 == 2
                deeper = min(depth + 1 if goes_deeper else depth, self._job.type_depth or _DEEPEST)
                for _ in range(_SAMPLES if deeper > 2 else 0):
                    yield from self._sample(deeper)
                next_sample = analysis.runs + (_LONG_PASS if depth < 3 else _PATHS_BEFORE_SAMPLING * _SAMPLES)

    def _step(self, analysis: Analysis) -> Iterator[Event]:
        self._confirmer.runner.restore()
        analysis.advance(_PATHS_IN_A_STEP)
        yield self._progress()
        if analysis.alarms and not (self._has_warned or analysis.refusal):  # at once, lest the timeout come first
            self._has_warned = True
            first = min(analysis.alarms.values(), key=lambda each: each.proofs[0].size)
            if any(rule.indices for rule in self._job.question.syntax.rules):
                reason = "fails on a term whose indices may be out of scope, which a single rule cannot rule out"
                yield Unmet(reason, *first.place or ())
            else:
                yield Suspicion(None if first.rule is None else repr(first.rule), *first.instance, *first.place or ())
        if self._hunts and analysis.alarms and (analysis.is_sampling or not analysis.is_done):
            yield from self._generate(analysis, _ROUNDS_IN_A_STEP)

    def _sample(self, depth: int) -> Iterator[Event]:
        witnesses = self._confirmer.witnesses
        if witnesses:
            return
        if self._sampler is None:
            self._sampler = self._new_analysis()
            self._pair_classes(self._sampler)
        self._samples += 1
        self._confirmer.runner.restore()
        self._sampler.sample(depth)
        steps = _STEPS_IN_A_SAMPLE * (1 + self._samples // (_SAMPLES + 1) % 4)
        for step in range(steps + _STEPS_IN_A_SAMPLE):
            if not (witnesses or self._sampler.is_done) and (step < steps or self._sampler.alarms):
                yield from self._step(self._sampler)

    def _generate(self, analysis: Analysis, rounds: int) -> Iterator[Event]:
        for _ in range(rounds):
            if not self._confirmer.witnesses:
                yield from self._confirmer.round(analysis)
                yield self._progress()

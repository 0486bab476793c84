"""`mutate`: plant bugs in the checker, one at a time, and see whether the search that passed it would find them."""

from __future__ import annotations

import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tcverify.adequacy.editing import Code, Definition, with_edits
from tcverify.adequacy.horizon import Horizon
from tcverify.adequacy.measuring import Measurement, failure
from tcverify.adequacy.planting import Mutant, mutants_of
from tcverify.adequacy.scoreboard import Fate, MutateResult, Trial
from tcverify.adequacy.sighting import Start, checker_among, entered_by_the_premise
from tcverify.errors import Halt, InternalError, Stopped, UsageError
from tcverify.model.definition import Language
from tcverify.model.outcomes import Verdict
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import size_of
from tcverify.report.caveats import searched, why_inconclusive
from tcverify.runtime.cluster import open_pool
from tcverify.runtime.host import usable_cores
from tcverify.runtime.pool import Pool, isolated
from tcverify.runtime.workers import Ended, Task
from tcverify.search.inquiry import search, warm_up
from tcverify.search.options import LanguageLike, Options
from tcverify.search.policy import Plan
from tcverify.search.question import Job
from tcverify.search.registry import REFERENCE_ENGINE, only_samples
from tcverify.soundness.claims import soundness_question
from tcverify.soundness.counterexamples import check

#: The least time for one mutant, and the time for a search that has no bounds of its own to end it.
_LEAST_SECONDS, _UNBOUNDED_SECONDS = 2.0, 4.0
#: Random programs that are checked to see which functions are the checker's, and the time for that.
_SAMPLES, _SAMPLING_SECONDS = 3000, 20.0
#: Runs to see what each survivor accepts and rejects, and for them all.
_WORK_PER_SURVIVOR, _MOST_WORK = 600, 10_000


def mutate(given: LanguageLike, options: Options, scheduler: str | None = None) -> MutateResult:
    if only_samples(options.engine):
        raise UsageError(f"mutate needs an engine that can pass a language, and {options.engine} only samples programs")
    options.require_whole_programs("mutate")
    language, _ = options.load(given)
    language.require_python("mutate edits", "typecheck")
    job = options.job(language, soundness_question(language, options.syntax(language), options.fuel_for(language)))
    first = min((options.timeout or UNBOUNDED) / 4, _UNBOUNDED_SECONDS) if job.bounds.endless else options.timeout
    result = MutateResult.extending(check(given, replace(options, timeout=first), by_rules=False), "mutate")
    if not result.verdict.is_pass or result.interrupted:
        result.notes.append("no bug was planted, because the language must pass as it is")
        return result
    code = Code(job.question)
    refused = result.engine == REFERENCE_ENGINE and not job.bounds.endless
    plan = Plan(REFERENCE_ENGINE if refused else options.engine, repeatable=True)
    entered = _entered(job)
    campaign = _Campaign(job, plan, mutants_of(code, checker_among(code, entered)), options)
    try:
        campaign.run(options.jobs or usable_cores(), scheduler)
        result.notes += _tell_survivors_apart(language, job, entered, campaign.trials, options)
    except KeyboardInterrupt:
        result.stopped = Stopped(Halt.INTERRUPTED)
    result.mutants = list(campaign.trials.values())
    if not result.mutants:
        result.verdict, result.reason = Verdict.INCONCLUSIVE, "the checker has no place where a bug could be planted"
    elif campaign.unfinished:
        advice = "" if result.interrupted else "; raise --timeout, or lower --depth or --size"
        counts = f"{len(campaign.unfinished)} of {len(result.mutants)}"
        result.verdict, result.reason = Verdict.INCONCLUSIVE, f"{counts} mutants were not searched to the end{advice}"
    result.seconds["total"] = time.monotonic() - options.started
    return result


def checker_of(code: Code, job: Job) -> list[Definition]:
    """The functions that the checker really uses, and not those that it overrides or that only `show` calls."""
    return checker_among(code, _entered(job))


def _entered(job: Job) -> set[Start]:
    try:
        return isolated(partial(entered_by_the_premise, job, _SAMPLES), _SAMPLING_SECONDS)
    except Stopped:
        return set()


def _tell_survivors_apart(
    language: Language, job: Job, entered: set[Start], trials: dict[Mutant, Trial], options: Options
) -> list[str]:
    """Say of each whether it accepts more or only rejects more. Gives a note if that fails."""
    survivors = {mutant.number: trial for mutant, trial in trials.items() if trial.status is Fate.SURVIVED}
    if not survivors:
        return []
    horizon = Horizon(job.question.syntax)  # nothing is inside it, so every witness is shrunk
    work = min(_WORK_PER_SURVIVOR * len(survivors), _MOST_WORK)
    seconds = options.remaining(_LEAST_SECONDS / 2, _UNBOUNDED_SECONDS).timeout or _UNBOUNDED_SECONDS
    measurement = Measurement(language.same_type, job, horizon, (), None, work, seconds, patience=3)
    try:
        seen = isolated(partial(measurement.of_survivors, entered, list(survivors)), seconds + _UNBOUNDED_SECONDS)
    except (Stopped, InternalError, UsageError) as error:
        return [f"the survivors were not told apart: {failure(error)}"]
    for trial, each in zip(survivors.values(), seen, strict=True):
        trial.effect, trial.example, trial.witness = each.effect, each.example, each.witness
    return []


class _Campaign:
    """Each mutant gets a fair share of the time. Those that need more then share what is left."""

    def __init__(self, job: Job, plan: Plan, mutants: list[Mutant], options: Options) -> None:
        self._job, self._plan, self._options = job, plan, options
        self.trials = {each: _trial(each, Fate.INCONCLUSIVE, "there was no time for it") for each in mutants}
        #: The mutants that more time might decide, with the seconds that they have had.
        self.unfinished = dict.fromkeys(mutants, 0.0)

    def run(self, jobs: int, scheduler: str | None) -> None:
        waiting = deque(self.trials)
        warm_up()
        pool: Pool[Mutant] = open_pool(jobs, scheduler)
        with pool:
            while waiting or pool.unfinished():
                while waiting and len(pool.unfinished()) < jobs:
                    self._submit(pool, waiting.popleft(), jobs / (len(waiting) + jobs))
                for mutant, item in pool.listen():
                    if isinstance(item, _Searched):
                        self.trials[mutant] = item.trial
                        if not item.timed_out:
                            del self.unfinished[mutant]
                    elif isinstance(item, Ended) and item.error:
                        self.trials[mutant] = _trial(mutant, Fate.INCONCLUSIVE, f"the search {item.error}")
                    elif mutant in self.unfinished:
                        waiting.append(mutant)
                if announce := self._options.announce:
                    announce("mutants", f"{len(self.trials) - len(self.unfinished)} of {len(self.trials)}")

    def _submit(self, pool: Pool[Mutant], mutant: Mutant, share: float) -> None:
        left = (self._options.timeout or UNBOUNDED) - (time.monotonic() - self._options.started)
        seconds = min(left, max(_LEAST_SECONDS, left * share), _UNBOUNDED_SECONDS if self._job.bounds.endless else left)
        if seconds > 1.5 * self.unfinished[mutant] + 0.1:
            self.unfinished[mutant] = seconds
            pool.submit(
                mutant, Task(partial(_search, mutant, self._job, replace(self._plan, timeout=round(seconds, 1))))
            )


class _Searched(NamedTuple):
    trial: Trial
    timed_out: bool = False


def _search(mutant: Mutant, job: Job, plan: Plan) -> list[_Searched]:
    try:
        answer = search(with_edits(job, {mutant.file: [mutant.edit]}), plan)
    except UsageError as error:
        return [_Searched(_trial(mutant, Fate.INCONCLUSIVE, str(error)))]
    if witness := answer.witnesses.get(0):
        trial = _trial(mutant, Fate.KILLED)
        trial.program, trial.kind = to_sexpr(witness.tree, job.question.syntax.start), witness.label
        trial.size, trial.minimal = size_of(witness.tree), witness.minimal
        return [_Searched(trial)]
    if reason := why_inconclusive(job, answer):
        return [_Searched(_trial(mutant, Fate.INCONCLUSIVE, reason), timed_out=not answer.complete)]
    return [_Searched(replace(_trial(mutant, Fate.SURVIVED), searched=searched(job, answer)))]


def _trial(mutant: Mutant, status: Fate, reason: str | None = None) -> Trial:
    diff = [f"-{line}" for line in mutant.before] + [f"+{line}" for line in mutant.after]
    return Trial(mutant.file, mutant.edit.start[0], mutant.change, status, reason=reason, diff=diff)

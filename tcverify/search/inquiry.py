"""A whole search of a language: race the engines, then have CPython confirm their witnesses or their pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from tcverify.errors import Disputed, Halt, InternalError, Nondeterministic, Stopped
from tcverify.logic.solvers import SOLVERS
from tcverify.model.consulting import patience_for
from tcverify.model.examples import abridged
from tcverify.model.outcomes import Label
from tcverify.model.printing import to_sexpr
from tcverify.model.space import fits
from tcverify.model.syntax import Tree
from tcverify.runtime.host import forks
from tcverify.search.answer import Answer, Witness
from tcverify.search.audit import Auditor
from tcverify.search.events import Audit, Brief, Event, Found, Stalled
from tcverify.search.evidence import Evidence
from tcverify.search.policy import Plan, lineup
from tcverify.search.question import Bounds, Job
from tcverify.search.registry import AUTO, CORPUS, ENGINES, EXAMPLES, REFERENCE_ENGINE, engines_for
from tcverify.search.scheduler import Scheduler

_SECONDS_TO_FIND_A_HANG = 0.9
#: So many programs are run again after a native pass, however busy the machine. A command may take seconds for each.
_LEAST_AUDITED = 20
_AFTER_THE_RACE = "tcverify.search.replay"


def search(job: Job, plan: Plan) -> Answer:
    """Answer the job's question. Raises `UsageError` if the chosen engine cannot take the user's code."""
    engines = engines_for(job.question, plan.engine)
    if forks() and engines[lineup(engines, plan)[0]].models:
        import_module(SOLVERS[job.solver])  # as the scheduler imports the engine
    job = replace(job, has_a_spare_core=not plan.repeatable and plan.cores() > 1)
    trials = [(EXAMPLES, job)] if job.examples and job.question.faults else []
    if plan.corpus is None or job.question.edits:  # what is found in edited code is no finding of the user's
        return _Inquiry(Evidence(job, plan), plan).pursue(trials)
    from tcverify.search.checkpoints import SavedEvidence

    evidence = SavedEvidence(job, plan, plan.corpus)
    if evidence.corpus.findings:
        trials.insert(0, (CORPUS, replace(job, examples=evidence.corpus.findings)))
    try:
        answer = _Inquiry(evidence, plan).pursue(trials)
        for goal in answer.witnesses.keys() & job.question.faults:
            evidence.corpus.save_finding(answer.witnesses[goal].tree)
        return answer
    finally:
        evidence.save_programs()


def try_examples(job: Job, plan: Plan) -> Answer:
    """Run the job's examples, and start no engine. They all ran only if the answer was not `stopped`."""
    inquiry = _Inquiry(Evidence(job, plan), replace(plan, engine=REFERENCE_ENGINE))
    inquiry.race(without=REFERENCE_ENGINE, trials=[(EXAMPLES, job)])
    return inquiry.conclude()


def warm_up() -> None:
    """Import all that a search needs, before forking many processes that would each have to."""
    if forks():
        for module in (*(each.module for each in ENGINES.values() if each.exhaustive), "tcverify.search.spot_checks"):
            import_module(module)


def answer_from(job: Job, plan: Plan, engine: str, events: Iterable[Event]) -> Answer:
    """The answer that these events add up to, for a method that the scheduler does not run."""
    inquiry = _Inquiry(Evidence(job, plan), replace(plan, engine=REFERENCE_ENGINE))
    inquiry.answer.engine = engine
    for event in events:
        inquiry.evidence.record(engine, event, 0.0)
    return inquiry.conclude()


class _Inquiry:
    def __init__(self, evidence: Evidence, plan: Plan) -> None:
        self.evidence, self.job, self.plan = evidence, evidence.job, plan
        self.answer = self.evidence.answer
        self.scheduler = Scheduler(engines_for(self.job.question, plan.engine), self.evidence, plan)
        #: The engine whose witness did not replay.
        self.disputed = ""

    def patience(self) -> float:
        return self.plan.patience(self.scheduler.elapsed()) + patience_for(self.job.question.commands)

    def pursue(self, trials: Sequence[tuple[str, Job]]) -> Answer:
        self.race(trials=trials)
        try:
            return self.conclude()
        except Disputed as dispute:
            if self.plan.engine != AUTO:
                raise
            self.scheduler.withdraw(self.disputed, dispute)
        self.race(without=self.disputed)
        return self.conclude()

    def race(self, without: str | None = None, trials: Sequence[tuple[str, Job]] = ()) -> None:
        self.scheduler.run(without, _AFTER_THE_RACE, trials)
        if self.scheduler.silenced:  # as by a loop in C
            self.audit(self.job.bounds, (), min(self.patience(), _SECONDS_TO_FIND_A_HANG))

    def conclude(self) -> Answer:
        """Raises `Disputed`, having forgotten them, if the witnesses of an engine that models do not replay."""
        evidence, answer = self.evidence, self.answer
        evidence.choose_coverage()
        answer.kept = tuple(evidence.kept.trees)
        faulty = not evidence.best.keys().isdisjoint(self.job.question.faults)
        if answer.covered and answer.complete and not (faulty or answer.interrupted or answer.doubt):
            covered = answer.covered
            bounds = Bounds(covered.depth, covered.size, self.job.bounds.fuel)
            if covered.audit is None and self.models(answer.engine):  # an early level of a search with no bound
                question = replace(self.job.question, functions=None)
                bounded = replace(self.job, bounds=bounds, question=question, examples=(), any_width=False)
                again = search(bounded, replace(self.plan, timeout=self.patience(), scheduler=None, corpus=None))
                kept = "stopped", "asides", "counters", "any_size", "suspicion", "unmet", "beyond", "kept", "notes"
                return replace(again, **{name: getattr(answer, name) for name in kept})
            answer.audit = covered.audit or self.audit(bounds, tuple(covered.examples.values()), self.patience())
            if answer.audit is None:
                answer.complete, answer.stopped = False, answer.stopped or Stopped(Halt.NO_AUDIT)
        elif answer.any_size and not (faulty or answer.interrupted or answer.doubt):
            answer.audit = self.audit(self.job.bounds, evidence.well_typed if evidence.endless else (), self.patience())
        labels = self.replayed_together()
        for goal in sorted(evidence.best, key=evidence.first_seen.__getitem__, reverse=True):
            found, engine = evidence.best[goal]
            if label := self.replayed(found, engine) if goal in self.job.question.faults else labels.get(goal):
                seconds = evidence.first_seen[goal]
                answer.witnesses[goal] = Witness(found.tree, label, engine, evidence.is_minimal(goal), seconds)
                answer.engine = engine
                if engine in (CORPUS, EXAMPLES) and not fits(found.tree, self.job.bounds.depth, self.job.bounds.size):
                    program = abridged(to_sexpr(found.tree, self.job.question.syntax.start))
                    answer.notes.append(f"{program} comes from the {engine}, and lies outside the bounds")
        answer.witnesses = dict(sorted(answer.witnesses.items()))
        return answer

    @staticmethod
    def models(engine: str) -> bool:
        return engine in ENGINES and ENGINES[engine].models

    def audit(self, bounds: Bounds, given: tuple[Tree, ...], seconds: float) -> Audit | None:
        """Run a sample of the programs in the bounds. One that goes wrong is a witness; one that hangs, a doubt."""
        least = 0 if self.job.question.commands else _LEAST_AUDITED
        brief = Brief(given, min(max(Brief.seconds, self.scheduler.elapsed() / 20), seconds / 3), least)
        with Auditor(replace(self.job, bounds=bounds), brief, naming=self.scheduler.silenced) as auditor:
            last = None
            with suppress(Stopped):
                *_, last = None, *auditor.finish(Brief(seconds=0), seconds)
        if isinstance(last, Stalled):
            self.answer.doubt = last
        if not isinstance(last, Audit):
            return None
        for found in last.findings(self.job.question):
            self.evidence.forget(self.answer.engine)
            self.evidence.record(REFERENCE_ENGINE, found, self.scheduler.elapsed())
        return last

    def replayed_together(self) -> dict[int, Label]:
        """The labels of the witnesses that only reach or contain something. They are many, and none is a finding."""
        question, fuel = self.job.question, self.job.bounds.fuel
        trees = {goal: found.tree for goal, (found, _) in self.evidence.best.items() if goal not in question.faults}
        if not trees:
            return {}
        from tcverify.search.replay import run_together

        try:
            runs = dict(zip(trees, run_together(question, list(trees.values()), fuel, self.patience()), strict=True))
        except Stopped:
            self.answer.complete, self.answer.stopped = False, Stopped(Halt.NO_REPLAY, "its programs")
            return {}
        for goal, tree in trees.items():
            if question.goals[goal].isdisjoint(runs[goal].tags(tree)):
                program = to_sexpr(tree, question.syntax.start)
                raise InternalError(f"on CPython, {program} does not reach the code that the search said it would")
        return {goal: run.label for goal, run in runs.items()}

    def leave_in_doubt(self, stop: Stopped) -> None:
        """A witness that was not confirmed is no finding, but no claim may stand beside it."""
        self.answer.complete = False
        self.answer.stopped = self.answer.doubt = stop

    def replayed(self, found: Found, engine: str) -> Label | None:
        """The label that the witness gets on CPython, or None if it turns out to need only more fuel."""
        from tcverify.search.replay import replay

        question = self.job.question
        program = to_sexpr(found.tree, question.syntax.start)
        try:
            label = replay(self.job, found.tree, found.label, self.patience())
        except Stopped:
            if found.label == question.overflow:
                return found.label
            self.leave_in_doubt(Stopped(Halt.NO_REPLAY, program))
            return None
        if label is None or label in question.goals[found.goal]:
            return label or found.label
        if found.label == question.overflow:
            self.leave_in_doubt(Stopped(Halt.NEEDS_FUEL, program))
            return None
        if not self.models(engine):
            raise Nondeterministic(f"the language is nondeterministic: {program} gave {found.label}, then {label}")
        self.disputed = engine
        self.evidence.best = {goal: entry for goal, entry in self.evidence.best.items() if entry[1] != engine}
        raise Disputed(f"{program} does not replay: the {engine} engine said {found.label}, CPython {label}")

"""From one witness to its suspects and its cause. It runs in a worker, as it rewrites and runs the user's code."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.causes import Cause, Excuse, Signature, constructor_facts, parts_in, way_of
from tcverify.blame.ranking import Charge, charges
from tcverify.blame.recording import Recorder
from tcverify.blame.spectra import UNEQUAL, Fact, Spectrometer, Tally
from tcverify.blame.story import Narrator
from tcverify.blame.trails import TELLING, Experience, Role, Run, Trail
from tcverify.blame.vicinity import Neighbourhood
from tcverify.explain.transcript import Blame, Suspect
from tcverify.model.hints import SIGNALS
from tcverify.model.outcomes import Fault, Label, fingerprint
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.syntax import Tree
from tcverify.search.question import Job
from tcverify.search.runner import Runner

_MOST_SUSPECTS = 4
#: An arm whose score is this close to the first's is about as likely; and likely enough, if a report has named it.
_CLOSE, _PLAUSIBLE = 0.7, 1.5
#: No type would have kept an evaluator from these.
_SLIPS = NameError, ArithmeticError, NotImplementedError, ImportError


class Ruling(NamedTuple):
    """What an inquest found."""

    blame: Blame
    #: The likeliest first, and then those of the same judgement that are about as likely.
    causes: tuple[Cause, ...]
    #: The index of the first known cause whose signature the witness has.
    excused_by: int | None


class Inquest:
    """A neighbour that has one of the `known` causes is left out, unless the witness has that too."""

    def __init__(self, job: Job, witness: Tree, known: Sequence[Cause] = ()) -> None:
        job, witness = _without_its_sketch(job, witness)
        self._runner = runner = Runner(job.question, job.bounds.fuel)
        recorder, self._spectrometer = Recorder(job.question.syntax), Spectrometer()
        runner.run(witness)
        first = Run(recorder.record(runner, witness))
        self.label: Label = first.label
        syntax = job.question.syntax
        excuses = [Excuse(syntax, [cause])(runner, witness, self.label) for cause in known]
        self._excused_by = excuses.index(True) if any(excuses) else None
        if others := [cause for cause, is_an_excuse in zip(known, excuses, strict=True) if not is_an_excuse]:
            runner.question = replace(job.question, excuse=Excuse(syntax, others))
        neighbourhood = Neighbourhood(runner, witness, self.label)
        (failing, passing), self._nearby = neighbourhood.explore(), set(neighbourhood.nearby)
        self._failing = [first, *(Run(recorder.record(runner, tree)) for tree in failing)]
        self._passing = [Run(recorder.record(runner, tree)) for tree in passing]
        self._experience = Experience()
        for run in self._passing + self._failing:
            self._experience.learn(run)
        self._trails = [Trail(run, self._experience) for run in self._failing]
        if first.recording.is_of_a_guarantee:  # a run that fails at another line has another cause
            ways = [way_of(trail, Arm("", 0, 0, "", "")) for trail in self._trails]
            self._trails = [trail for trail, way in zip(self._trails, ways, strict=True) if way == ways[0]]
            self._failing = [trail.run for trail in self._trails]
        self._tally = self._tallied(lambda run: self._spectrometer.facts(run.recording, run.recording.checks))
        self.charges = charges(first.checks, self._trails, self._tally, self._nearby)
        #: The evaluator's arms that are under suspicion, and the facts about them.
        self._theirs: list[Charge] = []
        if self.charges and first.evaluation and self._looks_like_the_evaluators():
            self._their_tally = self._tallied(lambda run: self._spectrometer.facts(run.recording, run.recording.runs))
            self._theirs = self._charges_against_the_evaluator()
            self.charges = self._theirs[:1] + self.charges[:1] + self._theirs[1:2] + self.charges[1:]

    def conclude(
        self, show: Callable[..., str] | None = None, withheld: Collection[str] = (), expected: str | None = None
    ) -> Ruling:
        """No suspect lies in a file that is `withheld`. The cause with the `expected` id is preferred."""
        listed = [charge for charge in self.charges if charge.arm.file not in withheld][:_MOST_SUSPECTS]
        if not listed:
            return Ruling(Blame(), (self._cause_without_source(),), self._excused_by)
        causes = {each.arm: self._cause(each.arm, self._tally_of(each), each.signs) for each in listed}
        lead = {each.arm: 0 if self._theirs else listed[0].score - each.score for each in listed}
        listed.sort(key=lambda each: causes[each.arm].id != expected or lead[each.arm] > _PLAUSIBLE)
        close = [each for each in listed[1:] if lead[each.arm] <= _CLOSE and each.visit is listed[0].visit]
        blame = Blame(tuple(map(_suspect, listed)), self._story(listed[0], show))
        return Ruling(blame, tuple(causes[each.arm] for each in (listed[0], *close)), self._excused_by)

    def _story(self, charge: Charge, show: Callable[..., str] | None) -> str:
        self._runner.meter.start()
        narrator = Narrator(self._runner.question.syntax, show, self._trails[0])
        with suppress(*SIGNALS):
            return narrator.of_the_evaluator() if charge in self._theirs else narrator.of_the_checker(charge)
        return ""

    def _tally_of(self, charge: Charge) -> Tally:
        return self._their_tally if charge in self._theirs else self._tally

    def _tallied(self, facts_of: Callable[[Run], set[Fact]]) -> Tally:
        return Tally(list(map(facts_of, self._failing)), list(map(facts_of, self._passing)))

    def _looks_like_the_evaluators(self) -> bool:
        trail, taker = self._trails[0], self._trails[0].taker
        if taker is None or taker.node is None or trail.change or Role.SKIPS in trail.roles:
            return trail.taker is not None and self._checks_all_alike()
        errors = [step.error for step in taker.steps if step.raised and step.error]
        has_never_run = taker.node.operation not in self._experience.completed
        has_no_rule = Role.FAILS_ALONE in trail.roles and taker.node.has_terms and taker.steps[0].arm.case in ("", "_")
        return (
            any(issubclass(error, _SLIPS) for error in errors[-1:])
            or (has_never_run and (has_no_rule or (self.label == Fault.CRASH and not trail.is_about_a_name)))
            or trail.lost_a_binding
            or self._checks_all_alike()
        )

    def _checks_all_alike(self) -> bool:
        """Whether the checker does the same with every program, so that no part of it can be singled out."""
        runs = self._tally.failing + self._tally.passing
        return len(runs) > 1 and all(facts == runs[0] for facts in runs)

    def _charges_against_the_evaluator(self) -> list[Charge]:
        trail = self._trails[0]
        assert trail.run.evaluation is not None and trail.taker is not None
        found = charges([trail.run.evaluation], self._trails, self._their_tally, self._nearby)
        raised = [step.arm for step in trail.taker.steps if step.raised] or [trail.taker.steps[0].arm]
        culprit = max(raised, key=lambda arm: self._their_tally.merit(Fact(arm)))
        if trail.lost_a_binding:  # the rule for variables only notices
            return sorted(found, key=lambda charge: charge.arm in raised)
        return sorted(found, key=lambda charge: charge.arm != culprit)

    def _cause_without_source(self) -> Cause:
        tally = self._tallied(lambda run: constructor_facts(run.recording))
        return self._cause(max(sorted(tally.failing[0]), key=tally.merit).arm, tally, {})

    def _cause(self, arm: Arm, tally: Tally, signs: Mapping[str, float]) -> Cause:
        ways = [way_of(trail, arm) for trail, own in zip(self._trails, tally.failing, strict=True) if Fact(arm) in own]
        details = tuple(dict.fromkeys(way.detail for way in ways if way.manner == ways[0].manner))
        kind = self.label if self._trails[0].run.recording.reference else ""
        signature = self._signature(
            arm, tally, is_a_relation=bool(signs.get("lenient") and not signs["calls a likelier"])
        )
        return Cause(fingerprint(arm.name, ways[0].manner, kind), arm, ways[0].manner, details, (signature,))

    def _signature(self, arm: Arm, tally: Tally, is_a_relation: bool) -> Signature:
        """Too narrow, and the search stops for the same bug again. Too wide, and it passes over another.

        A telling role in a run is nearly enough. A lenient relation may serve any rule, so it has no role to keep to.
        """
        own = [parts_in(trail, arm) for trail in self._trails]
        is_telling = not TELLING.isdisjoint(own[0]) and not is_a_relation
        needed = {tally.best(arm, general=is_telling)} | (
            {Fact(arm, UNEQUAL)} & tally.failing[0] if is_a_relation else set()
        )
        if is_a_relation and not self._trails[0].run.recording.reference:
            own = [set() for _ in own]
        alike = [facts for facts, parts in zip(tally.failing, own, strict=True) if needed <= facts and parts == own[0]]
        common = set.intersection(*alike)
        facts = needed if is_telling else {fact for fact in common if fact.arm == arm and fact.is_general} | needed
        if not is_telling and 2 * sum(facts <= each for each in tally.passing) > len(tally.passing):
            facts |= {fact for fact in common if fact.arm == arm or not fact.way}
        is_of_the_run = any(each.arm == arm for each in self._theirs)
        return Signature(self.label, frozenset(facts), frozenset(own[0]), self._experience, is_of_the_run)


def _without_its_sketch(job: Job, witness: Tree) -> tuple[Job, Tree]:
    """Neighbours are sought in the whole grammar, unless a dialect ties the question to the sketch's rules."""
    question, whole = job.question, job.question.syntax.whole
    if whole is None or question.syntax.sketch is None or question.dialect:
        return job, witness
    return replace(job, question=replace(question, syntax=whole)), read_program(
        to_sexpr(witness, question.syntax.start), whole
    )


def _suspect(charge: Charge) -> Suspect:
    arm, node = charge.arm, charge.visit.node
    return Suspect(arm.file, arm.line, arm.end_line, arm.name, node.path if node else None)

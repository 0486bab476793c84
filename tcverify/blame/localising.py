"""From one witness to its suspects and its cause. It runs in a worker, as it rewrites and runs the user's code."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.baseline import Listed
from tcverify.blame.behaviour import Drift, Observer
from tcverify.blame.causes import Cause, Excuse, Signature, constructor_facts, has_drifted, parts_in, way_of
from tcverify.blame.experience import Experience
from tcverify.blame.habits import Habits
from tcverify.blame.involvement import DECISIVE, Role
from tcverify.blame.ranking import Candidate, Evidence
from tcverify.blame.recording import Node, Recorder, Step
from tcverify.blame.spectra import UNEQUAL, Fact, FactFinder, Spectrum
from tcverify.blame.story import Narrator
from tcverify.blame.traced_runs import TracedRun
from tcverify.blame.trails import Trail
from tcverify.blame.vicinity import Neighbourhood
from tcverify.explain.transcript import Blame, Suspect
from tcverify.model.hints import SIGNALS
from tcverify.model.outcomes import Ending, Fault, Label, fingerprint
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.syntax import Tree, constructors_in
from tcverify.search.question import Job
from tcverify.search.runner import Runner
from tcverify.search.variation.sites import sites_of

_MOST_SUSPECTS = 4
#: An arm whose score is this close to the first's is about as likely; and likely enough, if a report has named it.
_CLOSE, _PLAUSIBLE = 0.7, 1.5
#: No type would have kept an evaluator from these.
_SLIPS = NameError, ArithmeticError, NotImplementedError, ImportError


class Located(NamedTuple):
    """All that is learnt from one witness."""

    blame: Blame
    #: The likeliest first, and then those of the same judgement that are about as likely.
    causes: tuple[Cause, ...]
    #: Indices of known causes: the first whose signature the witness has, and those that a change rules out.
    excused_by: int | None
    ruled_out: frozenset[int]


class Localiser:
    """A neighbour that has one of the `known` causes is left out, unless the witness has that too."""

    def __init__(self, job: Job, witness: Tree, known: Sequence[Cause] = ()) -> None:
        job, self._witness = _without_its_sketch(job, witness)
        self._runner = Runner(job.question, job.bounds.fuel)
        self._recorder, self._fact_finder = Recorder(job.question.syntax), FactFinder()
        self._runner.run(self._witness)
        first = self._traced(self._witness)
        self.label: Label = first.label
        self._set_aside(known)
        self._survey(first)
        self._spectrum = self._spectrum_from(lambda run: run.recording.checks)
        self._habits = Habits(self._failing, self._passing)
        self.candidates = Evidence(self._trails, self._spectrum, self._nearby, self._habits).candidates(first.checks)
        #: The evaluator's arms that are under suspicion, and the facts about them.
        self._theirs: list[Candidate] = []
        if self.candidates and first.evaluation and self._looks_like_the_evaluators():
            self._their_spectrum = self._spectrum_from(lambda run: run.recording.runs)
            self._theirs = self._candidates_in_the_evaluator()
            self.candidates = self._theirs[:1] + self.candidates[:1] + self._theirs[1:2] + self.candidates[1:]

    def _traced(self, tree: Tree) -> TracedRun:
        return TracedRun(self._recorder.record(self._runner, tree))

    def _set_aside(self, known: Sequence[Cause]) -> None:
        runner, syntax = self._runner, self._runner.question.syntax
        observer = Observer(runner, self._recorder)
        self._ruled_out = frozenset(n for n, cause in enumerate(known) if has_drifted(cause, observer, self._witness))
        excuses = [Excuse(syntax, [cause])(runner, self._witness, self.label) for cause in known]
        self._excused_by = excuses.index(True) if any(excuses) else None
        if others := [cause for cause, is_an_excuse in zip(known, excuses, strict=True) if not is_an_excuse]:
            runner.question = replace(runner.question, excuse=Excuse(syntax, others))

    def _survey(self, first: TracedRun) -> None:
        """Trace the neighbours, and follow each failure back."""
        neighbourhood = Neighbourhood(self._runner, self._witness, self.label)
        self._neighbours, self._nearby = neighbourhood.explore(), set(neighbourhood.nearby)
        self._runner.question = replace(self._runner.question, excuse=None)
        self._failing = [first, *map(self._traced, self._neighbours.failing)]
        self._passing = list(map(self._traced, self._neighbours.passing))
        self._experience = Experience()
        for run in self._passing + self._failing:
            self._experience.learn(run)
        self._trails = [Trail(run, self._experience) for run in self._failing]
        if first.recording.is_of_a_guarantee:  # a run that fails at another line has another cause
            ways = [way_of(trail, Arm("", 0, 0, "", "")) for trail in self._trails]
            self._trails = [trail for trail, way in zip(self._trails, ways, strict=True) if way == ways[0]]
            self._failing = [trail.run for trail in self._trails]

    def conclude(
        self, show: Callable[..., str] | None = None, withheld: Collection[str] = (), listed: Listed | None = None
    ) -> Located:
        """No suspect lies in a file that is `withheld`. The cause that was `listed` is preferred, if it is likely."""
        suspects = [each for each in self.candidates if each.arm.file not in withheld]
        suspects = suspects[:1] + [each for each in suspects[1:] if not each.only_forwards][: _MOST_SUSPECTS - 1]
        observer = Observer(self._runner, self._recorder)
        drift = observer.drift(listed.behaviour) if listed else Drift()
        if suspects:
            causes = self._causes_of(suspects, listed and listed.id)
            node = None if suspects[0] in self._theirs else suspects[0].visit.node
            blame, path = Blame(tuple(map(_suspect, suspects)), self._story(suspects[0], show)), node and node.path
        else:
            causes, blame = [self._cause_without_source()], Blame()
            sites = sites_of(self._witness, self._runner.question.syntax.start)
            path = next((site.path for site in sites if site.tree.rule.name == causes[0].arm.function), None)
        behaviour = observer.behaviour(
            self._witness, None if self.label == Fault.GUARANTEE_FAILS else path, self._neighbours
        )
        causes[0] = replace(causes[0], drift=drift)
        return Located(replace(blame, samples=behaviour.packed()), tuple(causes), self._excused_by, self._ruled_out)

    def _causes_of(self, suspects: list[Candidate], expected: str | None) -> list[Cause]:
        """As `Located` has them. The suspect with the `expected` id is moved to the front, if it is likely enough."""
        causes = {each.arm: self._cause(each.arm, self._spectrum_of(each), each.features) for each in suspects}
        lead = {each.arm: 0 if self._theirs else suspects[0].score - each.score for each in suspects}
        suspects.sort(key=lambda each: not causes[each.arm].has_id(expected) or lead[each.arm] > _PLAUSIBLE)
        close = [each for each in suspects[1:] if lead[each.arm] <= _CLOSE and each.visit is suspects[0].visit]
        return [causes[each.arm] for each in (suspects[0], *close)]

    def _story(self, candidate: Candidate, show: Callable[..., str] | None) -> str:
        self._runner.meter.start()
        narrator = Narrator(self._runner.question.syntax, show, self._trails[0])
        with suppress(*SIGNALS):
            return narrator.of_the_evaluator() if candidate in self._theirs else narrator.of_the_checker(candidate)
        return ""

    def _spectrum_of(self, candidate: Candidate) -> Spectrum:
        return self._their_spectrum if candidate in self._theirs else self._spectrum

    def _spectrum_from(self, calls_of: Callable[[TracedRun], list[Step]]) -> Spectrum:
        def facts(runs: list[TracedRun]) -> list[set[Fact]]:
            return [self._fact_finder.facts(run.recording, calls_of(run)) for run in runs]

        return Spectrum(facts(self._failing), facts(self._passing))

    def _looks_like_the_evaluators(self) -> bool:
        trail, taker = self._trails[0], self._trails[0].taker
        if taker is None or taker.node is None or trail.change or Role.SKIPS in trail.roles:
            return trail.taker is not None and self._checks_all_alike()
        errors = [step.error for step in taker.steps if step.raised and step.error]
        has_never_run = taker.node.operation not in self._experience.completed and not self._runs_unchecked(taker.node)
        has_no_rule = Role.FAILS_ALONE in trail.roles and taker.node.has_terms and taker.steps[0].arm.case in ("", "_")
        return (
            any(issubclass(error, _SLIPS) for error in errors[-1:])
            or (has_never_run and (has_no_rule or (self.label == Fault.CRASH and not trail.is_about_a_name)))
            or trail.lost_a_binding
            or self._checks_all_alike()
        )

    def _runs_unchecked(self, node: Node) -> bool:
        """Whether the evaluator can do this operation on other operands, which the checker rejects."""
        question, experience = self._runner.question, Experience()
        self._runner.question = replace(question, premise=lambda _: (Ending.ADMITTED, None))
        try:
            for tree in self._neighbours.rejected:
                if node.rule in constructors_in(tree):
                    self._runner.run(tree)
                    experience.learn(self._traced(tree))
        finally:
            self._runner.question = question
        return node.operation in experience.completed

    def _checks_all_alike(self) -> bool:
        """Whether the checker does the same with every program, as a stand-in does while an evaluator is tested.

        A named function that lets an operand or a variable get stuck is at fault all the same.
        """
        runs, trail = self._spectrum.failing + self._spectrum.passing, self._trails[0]
        needs_checking = self.label == Fault.STUCK and (trail.is_about_a_name or bool(trail.way))
        is_a_lambda = self.candidates[0].arm.function.startswith("lambda")
        return len(runs) > 1 and all(facts == runs[0] for facts in runs) and (is_a_lambda or not needs_checking)

    def _candidates_in_the_evaluator(self) -> list[Candidate]:
        trail = self._trails[0]
        assert trail.run.evaluation is not None and trail.taker is not None
        found = Evidence(self._trails, self._their_spectrum, self._nearby, self._habits).candidates(
            [trail.run.evaluation]
        )
        raised = [step.arm for step in trail.taker.steps if step.raised] or [trail.taker.steps[0].arm]
        culprit = max(raised, key=lambda arm: self._their_spectrum.merit(Fact(arm)))
        if trail.lost_a_binding:  # the rule for variables only notices
            return sorted(found, key=lambda candidate: candidate.arm in raised)
        return sorted(found, key=lambda candidate: candidate.arm != culprit)

    def _cause_without_source(self) -> Cause:
        failing, passing = (
            [constructor_facts(run.recording) for run in runs] for runs in (self._failing, self._passing)
        )
        spectrum = Spectrum(failing, passing)
        return self._cause(max(sorted(spectrum.failing[0]), key=spectrum.merit).arm, spectrum, {})

    def _cause(self, arm: Arm, spectrum: Spectrum, features: Mapping[str, float]) -> Cause:
        ways = [
            way_of(trail, arm) for trail, own in zip(self._trails, spectrum.failing, strict=True) if Fact(arm) in own
        ]
        details = tuple(dict.fromkeys(way.detail for way in ways if way.manner == ways[0].manner))
        kind = self.label if self._trails[0].run.recording.reference else ""
        signature = self._signature(
            arm, spectrum, is_a_relation=bool(features.get("lenient") and not features["calls a likelier"])
        )
        return Cause(fingerprint(arm.name, ways[0].manner, kind), arm, ways[0].manner, details, (signature,))

    def _signature(self, arm: Arm, spectrum: Spectrum, is_a_relation: bool) -> Signature:
        """Too narrow, and the search stops for the same bug again. Too wide, and it passes over another.

        A decisive role in a run is nearly enough. A lenient relation may serve any rule, so it has no role to keep to.
        """
        own = [parts_in(trail, arm) for trail in self._trails]
        is_decisive = not DECISIVE.isdisjoint(own[0]) and not is_a_relation
        needed = {spectrum.best(arm, general=is_decisive)} | (
            {Fact(arm, UNEQUAL)} & spectrum.failing[0] if is_a_relation else set()
        )
        if is_a_relation and not self._trails[0].run.recording.reference:
            own = [set() for _ in own]
        alike = [
            facts for facts, parts in zip(spectrum.failing, own, strict=True) if needed <= facts and parts == own[0]
        ]
        common = set.intersection(*alike)
        facts = needed if is_decisive else {fact for fact in common if fact.arm == arm and fact.is_general} | needed
        if not is_decisive and 2 * sum(facts <= each for each in spectrum.passing) > len(spectrum.passing):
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


def _suspect(candidate: Candidate) -> Suspect:
    arm, node = candidate.arm, candidate.visit.node
    return Suspect(arm.file, arm.line, arm.end_line, arm.name, node.path if node else None)

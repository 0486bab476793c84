"""A search that goes on past each cause that it knows: from an earlier report, or from its own findings.

It is a series of ordinary searches, of two sorts. In one, the engines that run on CPython pass over each failing run
that has a known cause's signature, and so still see a new bug that needs the faulty rule. In the other, every program
that uses a faulty arm is discarded, which any engine can follow, and which can finish a far larger bound.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import NamedTuple

from tcverify.blame.accusing import Accuser, outcome_of
from tcverify.blame.arms import Arm
from tcverify.blame.baseline import Listed
from tcverify.blame.causes import Cause, Excuse
from tcverify.blame.localising import Located
from tcverify.blame.masking import masks
from tcverify.blame.vicinity import kin_of
from tcverify.errors import Halt, Refusal, Stopped, UsageError
from tcverify.explain.transcript import Blame
from tcverify.model.examples import abridged
from tcverify.model.outcomes import Fault
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.syntax import Tree, size_of
from tcverify.search.answer import Answer, Witness
from tcverify.search.events import Covered
from tcverify.search.inquiry import search
from tcverify.search.policy import DEFAULT_TIMEOUT, Plan
from tcverify.search.question import Contains, Job
from tcverify.search.registry import AUTO, ENGINES, is_inductive, only_samples
from tcverify.search.replay import run_alone

#: Shares of the timeout: for a first look past the causes; for the search without their arms; and, once that has
#: finished its bounds, for the programs that do use them.
_FIRST_LOOK, _MASKED, _LAST_LOOK = 0.1, 0.25, 0.25
#: With no bound to finish, the first look has this share of what is left. Guided search gains most from one long run.
_WITH_NO_BOUND = 0.8
_LEAST_SECONDS, _SECONDS_FOR_ONE_RUN = 0.3, 10.0
#: In place of an engine, for a witness from the earlier report.
_REPORT = "known"


@dataclass
class Bucket:
    """A cause, with its least witness. It has no cause if none could be found."""

    witness: Witness
    blame: Blame
    cause: Cause | None
    #: What the earlier report said of it, if it is from one.
    listed: Listed | None = None


class Gap(NamedTuple):
    """The bounds were finished only for programs that use none of these arms. The rest were searched so far."""

    arms: tuple[Arm, ...]
    covered: Covered | None


class ContinuedSearch:
    def __init__(self, accuser: Accuser, plan: Plan) -> None:
        self._accuser, self._job, self._plan = accuser, accuser.job, plan
        self._started = time.monotonic()
        self.buckets: list[Bucket] = []
        #: The findings of the earlier report that no longer hold.
        self.fixed: list[Listed] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.gap: Gap | None = None
        #: Further arms through which a known cause has shown itself.
        self._other_arms: list[Arm] = []
        #: For each set of arms that has been masked: the answer, if it cleared the bounds.
        self._masked: dict[tuple[Arm, ...], Answer | None] = {}
        #: All witnesses so far, and those that use none of the arms that were masked.
        self._seen: set[Tree] = set()
        self._unmasked: set[Tree] = set()
        self._kept: tuple[Tree, ...] = ()
        self._has_passed_over = False

    @property
    def found(self) -> list[Bucket]:
        return [each for each in self.buckets if each.listed is None]

    @property
    def known(self) -> list[Bucket]:
        return [each for each in self.buckets if each.listed is not None]

    @property
    def _causes(self) -> list[Cause]:
        return [each.cause for each in self.buckets if each.cause]

    def _recall_all(self, baseline: list[Listed]) -> None:
        """Run each earlier finding on the code as it is now. Only one that still fails, for its old cause, is known."""
        trees = []
        for listed in baseline:
            try:
                trees.append((read_program(listed.program, self._job.question.syntax), listed))
            except UsageError as error:
                self.warnings.append(f"the known finding {abridged(listed.program)} is ignored: {error}")
        for tree, listed in sorted(trees, key=lambda pair: size_of(pair[0])):
            self._recall(tree, listed)

    def _recall(self, tree: Tree, listed: Listed) -> None:
        question, name = self._job.question, f"the known finding {listed.id or abridged(listed.program)}"
        try:
            label = run_alone(question, tree, self._job.bounds.fuel, _SECONDS_FOR_ONE_RUN)
        except Stopped:
            self.warnings.append(f"{name} is ignored: its run does not end")
            return
        if not any(label in goal for goal in question.faults.values()):
            self.fixed.append(listed)
            self.notes.append(f"{name} is fixed: {abridged(listed.program)} no longer shows it")
            return
        witness = Witness(tree, label, _REPORT, False, 0.0)
        located = outcome_of(self._accuser.start(tree, self._causes, listed))
        cause = located.causes[0] if located else None
        self.buckets.append(bucket := Bucket(witness, located.blame if located else Blame(), cause))
        if cause is None:
            self.notes.append(f"{name} still fails, and its cause was not found, so it counts as new")
        elif listed.kind not in kin_of(label) or (listed.id and listed.ways and not cause.has_id(listed.id)):
            self.notes.append(f"{name} still fails, but now for what looks like another cause, so it counts as new")
        else:
            ways = tuple(dict.fromkeys((cause.ways[0], *listed.ways))) if listed.ways else cause.ways
            bucket.cause, bucket.listed = (
                replace(cause, id=listed.id if listed.id and listed.ways else cause.id, ways=ways),
                listed,
            )

    def search(self, baseline: list[Listed], finds_all: bool) -> Answer:
        """The last search's answer, with a witness for each new cause. Without `finds_all`, the first ends it."""
        answer = Answer()
        try:
            self._recall_all(baseline)
            while all(each.cause for each in self.buckets) and (finds_all or not self.found):
                if answer.witnesses and self._seconds_left() <= (0 if self.found else -_LEAST_SECONDS):
                    answer.stopped = Stopped(Halt.TIMED_OUT)
                    answer.engine = answer.engine if self.found else self._plan.engine  # no search ended by itself
                    break
                answer = self._round() if self.buckets else self._search(self._job)
                is_passed = [self._admit(witness) for witness in _by_size(answer.witnesses.values())]
                if not (is_passed and all(is_passed)) or answer.interrupted:
                    break
            if not self.found and not answer.interrupted and self._admit_a_regression():
                answer.covered, answer.complete = None, False
        except KeyboardInterrupt:
            answer.interrupt()
        self._say_what_may_hide()
        if answer.witnesses:  # what it covered is clear only of the kinds that it did not find
            answer.covered, answer.complete = None, False
        if answer.stopped and answer.stopped.reason is Halt.TIMED_OUT:
            answer.stopped = Stopped.after(self._plan.timeout or 0)
        witnesses = _by_size(each.witness for each in self.found)
        answer.witnesses = dict(enumerate(witnesses))
        answer.engine = witnesses[0].engine if witnesses else answer.engine
        return answer

    def _admit_a_regression(self) -> bool:
        """A sample that passed and now fails is new, whatever it looks like."""
        for cause in (cause for cause in self._causes if cause.drift.regression):
            with suppress(UsageError, Stopped):  # it does not fit the sketch
                tree = read_program(cause.drift.regression, self._job.question.syntax)
                label = run_alone(self._job.question, tree, self._job.bounds.fuel, _SECONDS_FOR_ONE_RUN)
                self.buckets.append(bucket := Bucket(Witness(tree, label, _REPORT, False, 0.0), Blame(), None))
                if located := outcome_of(self._accuser.start(tree)):
                    bucket.blame, bucket.cause = located.blame, self._numbered(located.causes[0])
                self.notes.append(f"{abridged(cause.drift.regression)} passed when {cause.id} was reported")
                return True
        return False

    def _say_what_may_hide(self) -> None:
        for cause in self._causes:
            if cause.drift.instances:
                change = (
                    f"the rule of the known finding {cause.id} has changed: it now has another answer in "
                    f"{abridged(cause.drift.example)}"
                )
                if self.found:
                    self.notes.append(change)
                else:
                    self.warnings.append(f"{change}. If that is meant, save the report again")
        if names := dict.fromkeys(cause.arm.name for cause in self._causes if not cause.arm.file):
            self.warnings.append(
                "with no source to blame, causes are told apart by constructor and operand, so another bug may hide "
                f"in the failing programs that have {' or '.join(names)}"
            )
        elif self._has_passed_over:
            self.notes.append(
                "failures that look like a listed one were passed over, so a second bug in the same rule, or one that "
                "shows only beside a listed one, may remain. Only a search after their repair can rule that out"
            )

    def _round(self) -> Answer:
        """Until a search has a witness, or the last has ended without one."""
        self._has_passed_over = True
        self.gap, question, is_endless = None, replace(self._job.question, functions=None), self._job.bounds.endless
        excusing = replace(self._job, question=replace(question, excuse=Excuse(question.syntax, self._causes)))
        arms = tuple(dict.fromkeys([*(cause.arm for cause in self._causes), *self._other_arms]))
        is_maskable = all(arm.file for arm in arms) and not only_samples(self._plan.engine)
        if arms not in self._masked and is_maskable and (edits := masks(arms)):
            seconds = _WITH_NO_BOUND * self._seconds_left() if is_endless else self._share(_FIRST_LOOK)
            if self._is_final(answer := self._search(excusing, seconds)):
                return answer
            masked = self._search_without(arms, replace(self._job, question=replace(question, edits=edits)))
            if masked.witnesses or masked.interrupted:
                return masked
            if is_endless:
                return answer
        cleared = self._masked.get(arms)
        answer = self._search(excusing, self._share(_LAST_LOOK) if cleared else math.inf)
        if cleared is None or self._is_final(answer):
            return answer
        self.gap = Gap(arms, answer.covered)
        return replace(cleared, counters={**cleared.counters, **answer.counters})

    def _search_without(self, arms: tuple[Arm, ...], job: Job) -> Answer:
        """What it covers is noted apart, as it is not about all programs."""
        self._masked[arms] = None
        try:
            answer = self._search(job, self._share(_MASKED))
        except Refusal:
            return Answer()
        covered = answer.covered if answer.complete and not (job.bounds.endless or answer.doubt) else None
        if covered and covered.valued and not (covered.undecided or answer.witnesses):
            lost = sum(isinstance(tag, Contains) for tag in covered.missing)
            is_most_of_the_language = 2 * lost <= len(job.question.syntax.constructors)
            self._masked[arms] = answer if is_most_of_the_language else None
        self._unmasked |= {each.tree for each in answer.witnesses.values()}
        witnesses = {goal: replace(each, minimal=False) for goal, each in answer.witnesses.items()}
        return replace(answer, witnesses=witnesses, covered=None, complete=False)

    def _is_final(self, answer: Answer) -> bool:
        is_finished = answer.complete and not (self._job.bounds.endless and answer.stopped)
        return bool(answer.witnesses) or answer.interrupted or is_finished or answer.doubt is not None

    def _share(self, share: float) -> float:
        return share * (self._plan.timeout or DEFAULT_TIMEOUT)

    def _search(self, job: Job, seconds: float = math.inf) -> Answer:
        plan, seconds = self._plan, max(min(seconds, self._seconds_left()), _LEAST_SECONDS)
        engine = plan.engine
        if self.buckets:
            cannot_excuse = engine != AUTO and ENGINES[engine].models and job.question.excuse is not None
            engine = AUTO if is_inductive(engine) or cannot_excuse else engine
            job = replace(job, starts=self._kept, type_depth=None)
        timeout = None if seconds == math.inf else round(seconds, 2)
        answer = search(job, replace(plan, engine=engine, timeout=timeout, hurried=True))
        self._kept, elapsed = answer.kept or self._kept, time.monotonic() - self._started
        answer.witnesses = {goal: replace(each, seconds=elapsed) for goal, each in answer.witnesses.items()}
        if self.buckets:  # what a search says of the programs that it skipped would mislead
            answer.notes = list(self._job.notes)
        return answer

    def _seconds_left(self) -> float:
        return math.inf if self._plan.timeout is None else self._started + self._plan.timeout - time.monotonic()

    def _admit(self, witness: Witness) -> bool:
        """Take a witness as a new cause's, or as more of an old one's. False if the search cannot go past it."""
        program = abridged(to_sexpr(witness.tree, self._job.question.syntax.start))
        if witness.tree in self._seen:
            self.warnings.append(f"the search could not go on past {program}, as its runs are not all alike")
            return False
        self._seen.add(witness.tree)
        self.buckets.append(newest := Bucket(witness, Blame(), None))  # kept, should Ctrl-C come now
        if witness.label == Fault.REFERENCE_CRASH:
            return False
        located = outcome_of(self._accuser.start(witness.tree, self._causes))
        if located is None:
            self.warnings.append(f"the search could not go on past {program}, as its cause was not found")
            return False
        newest.blame, newest.cause = located.blame, located.causes[0]
        if (same := self._same_cause(located)) is not None:
            self.buckets.pop()
            self._merge(same, newest, located)
        else:
            newest.cause = self._numbered(newest.cause)
        return True

    def _numbered(self, cause: Cause) -> Cause:
        """With an id that no other has."""
        taken = {each.id for each in self._causes if each is not cause}
        ids = chain([cause.id], (f"{cause.id}-{number}" for number in count(2)))
        return replace(cause, id=next(each for each in ids if each not in taken))

    def _same_cause(self, located: Located) -> Bucket | None:
        earlier = [each for each in self.buckets[:-1] if each.cause]
        if located.excused_by is not None:
            return earlier[located.excused_by]
        for cause in located.causes:
            for each in (each for number, each in enumerate(earlier) if number not in located.ruled_out):
                assert each.cause is not None
                if each.cause.is_one_with(cause) and (each.listed is None or cause.ways[0] in each.cause.ways):
                    return each
        return None

    def _merge(self, old: Bucket, new: Bucket, located: Located) -> None:
        assert old.cause is not None and new.cause is not None
        if new.witness.tree in self._unmasked:
            self._other_arms.append(new.cause.arm)
        again = next((cause for cause in located.causes if cause.is_one_with(old.cause)), None)
        if again is not None and located.excused_by is None:
            old.cause = old.cause.joined(again if old.listed is None else replace(again, ways=()))
            if old.listed is None and again is new.cause and size_of(new.witness.tree) < size_of(old.witness.tree):
                old.witness, old.blame = new.witness, new.blame


def _by_size(witnesses: Iterable[Witness]) -> list[Witness]:
    return sorted(witnesses, key=lambda witness: size_of(witness.tree))

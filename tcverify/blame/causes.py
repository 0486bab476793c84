"""What makes two findings one, and how a search tells at a glance that a failing program has a known cause."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.recording import Recorder, Recording, Step
from tcverify.blame.spectra import Fact, Spectrometer
from tcverify.blame.trails import Experience, Role, Run, Trail
from tcverify.blame.vicinity import kin_of
from tcverify.model.outcomes import Label, fingerprint
from tcverify.model.syntax import Syntax, Tree, constructors_in
from tcverify.search.runner import Runner

#: The ways of going wrong: a rule gives a wrong answer, or lets an operand through; other code fails at a line.
ANSWER, OPERAND, LINE = "answer", "operand", "line"


class Signature(NamedTuple):
    """What all the runs near one witness that failed as it did have in common."""

    label: Label
    facts: frozenset[Fact]
    experience: Experience
    #: Some of the facts are about the evaluator.
    is_of_the_run: bool


@dataclass(frozen=True)
class Cause:
    """An arm, and how it goes wrong. Where there is no source to blame, a constructor stands for the arm."""

    arm: Arm
    #: As `way_of` gives them, all of one `manner`. The witness's own is the first.
    ways: tuple[str, ...]
    signatures: tuple[Signature, ...]

    @property
    def id(self) -> str:
        """It rests on names alone, so it outlasts a move of the file and any edit that renames neither."""
        return fingerprint(self.arm.name, OPERAND if self.ways[0].startswith(OPERAND) else self.ways[0])

    def is_one_with(self, other: Cause) -> bool:
        """A rule that both lets an operand through and gives a wrong answer has two bugs."""
        return self.arm == other.arm and manner(self.ways[0]) == manner(other.ways[0])

    def joined(self, other: Cause) -> Cause:
        ways = tuple(dict.fromkeys(self.ways + other.ways))
        return replace(self, ways=ways, signatures=self.signatures + other.signatures)


def manner(way: str) -> str:
    """The ways that one bug may take have the same."""
    if way.startswith(LINE):
        return way
    return OPERAND if way.startswith(OPERAND) else ANSWER


def way_of(trail: Trail, arm: Arm) -> str:
    """How an arm goes wrong in a run, if it does. For `diff`, that is the kind of disagreement."""
    recording = trail.run.recording
    if recording.reference:
        return trail.run.label.value
    if recording.is_of_a_guarantee and recording.checks:
        return _lines(recording.checks[-1])
    if trail.taker is not None and not trail.lost_a_binding:
        for step in trail.taker.steps:
            if step.arm == arm and step.raised and not any(arm == each.arm for each in trail.run.checker_steps()):
                return _lines(step)
    takers = trail.roles.get(Role.TAKES_A_STRANGER, [])
    is_the_rule = any(visit.steps[0].arm == arm for visit in takers)
    return f"{OPERAND} {trail.stranger_at}" if is_the_rule and trail.stranger_at is not None else ANSWER


def _lines(step: Step) -> str:
    """Where a call ended, and where its exception came from, each counted from the start of its arm."""
    innermost = step
    while innermost.raised and innermost.calls and innermost.calls[-1].raised:
        innermost = innermost.calls[-1]
    ends = dict.fromkeys(f"{each.last_line - each.arm.line + 1} of {each.arm.name}" for each in (step, innermost))
    return f"{LINE} {', from '.join(ends)}"


def parts_in(trail: Trail, arm: Arm) -> set[Fact]:
    """The arm's roles in a run and its way of going wrong there, as facts."""
    roles = {Fact(arm, ("role", role.name)) for each, role in trail.parts if each == arm}
    return roles | {Fact(arm, ("way", way_of(trail, arm)))}


def constructor_facts(recording: Recording) -> set[Fact]:
    """All that can be said of a checker that has no source."""
    names = [rule.name for rule in constructors_in(recording.tree)] or [repr(recording.tree.rule)]
    return {Fact(Arm("", 0, 0, name, "")) for name in names}


class Excuse:
    """A `Question.excuse`: whether a failing program has the signature of one of some causes."""

    def __init__(self, syntax: Syntax, causes: Sequence[Cause]) -> None:
        self._causes, self._recorder, self._spectrometer = causes, Recorder(syntax), Spectrometer()

    def __call__(self, runner: Runner, tree: Tree, label: Label) -> bool:
        kin = kin_of(label)
        held = [(cause.arm, each) for cause in self._causes for each in cause.signatures if each.label in kin]
        if not held:
            return False
        recording = self._recorder.record(runner, tree)
        if recording.label != label:
            return False
        steps = recording.checks + (recording.runs if any(each.is_of_the_run for _, each in held) else [])
        facts = self._spectrometer.facts(recording, steps)
        if not all(arm.file for arm, _ in held):
            facts |= constructor_facts(recording)
        run = None
        for arm, signature in held:
            missing = signature.facts - facts
            if all(fact.way[:1] in (("role",), ("way",)) for fact in missing):
                run = run or Run(recording)
                if missing <= parts_in(Trail(run, signature.experience), arm):
                    return True
        return False

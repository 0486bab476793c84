"""What makes two findings one, and how a search tells at a glance that a failing program has a known cause."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.behaviour import Drift, Observer
from tcverify.blame.experience import Experience
from tcverify.blame.involvement import DECISIVE, Role
from tcverify.blame.recording import Recorder, Recording, Step
from tcverify.blame.spectra import Fact, FactFinder
from tcverify.blame.traced_runs import TracedRun
from tcverify.blame.trails import Trail
from tcverify.blame.vicinity import kin_of
from tcverify.model.outcomes import Label
from tcverify.model.syntax import Syntax, Tree, constructors_in
from tcverify.search.runner import Runner

_ONLY_EXIT = "return 1"


class Way(NamedTuple):
    """How an arm goes wrong in one run."""

    #: What all the runs of one bug have in common. Two manners in one arm are two bugs.
    manner: str
    #: As JSON's `ways` has it. One bug may show several, and a report knows only those that it lists.
    detail: str


class Signature(NamedTuple):
    """What all the runs near one witness that failed as it did have in common."""

    label: Label
    facts: frozenset[Fact]
    #: As `parts_in` gives them, by this experience.
    parts: frozenset[Hashable]
    experience: Experience
    #: The facts are about the evaluator.
    is_of_the_run: bool


@dataclass(frozen=True)
class Cause:
    """An arm, and how it goes wrong. Where there is no source to blame, a constructor stands for the arm."""

    #: It rests on names, and on statements counted from the arm's first, so it outlasts edits elsewhere.
    id: str
    arm: Arm
    manner: str
    #: The witness's own is the first.
    ways: tuple[str, ...]
    signatures: tuple[Signature, ...]
    #: If it is from an earlier report: how its rule has changed since.
    drift: Drift = field(default_factory=Drift)

    def has_id(self, id_: str | None) -> bool:
        """A second cause that looks like the first has a number after its id."""
        return id_ is not None and id_.partition("-")[0] == self.id

    def is_one_with(self, other: Cause) -> bool:
        return (self.arm, self.manner) == (other.arm, other.manner)

    def joined(self, other: Cause) -> Cause:
        ways = tuple(dict.fromkeys(self.ways + other.ways))
        return replace(self, ways=ways, signatures=self.signatures + other.signatures)


def way_of(trail: Trail, arm: Arm) -> Way:
    """A rule lets an operand through, or gives a wrong answer. Where types do not tell, the line that failed does."""
    recording, taker = trail.run.recording, trail.taker
    if recording.is_of_a_guarantee and recording.checks:
        return Way(*[_lines(recording.checks[-1])] * 2)
    if not arm.file:
        node, index = taker.node if taker else None, trail.offending_field
        if node is None or node.rule.name != arm.function or index is None:
            return Way("answer", "answer")
        return Way("operand", f"operand {index} of {node.operator}" if node.operator else f"operand {index}")
    is_the_taker = any(visit.steps[0].arm == arm for visit in trail.run.judged(taker))
    if taker is not None and taker.raised and not trail.lost_a_binding:
        if is_the_taker and trail.change is None and (trail.operands_fit or Role.FAILS_ALONE in trail.roles):
            return Way(*[_lines(taker.steps[0])] * 2)
        for step in taker.steps:
            if step.arm == arm and step.raised and all(each.arm != arm for each in trail.run.checker_steps()):
                return Way(*[_lines(step)] * 2)
    way = Way("answer", recording.label.value if recording.reference else "answer")
    if is_the_taker and trail.odd_field is not None:
        way, visits = Way("operand", f"operand {trail.odd_field}"), trail.run.judged(taker)
    else:
        visits = [visit for role in Role if role is not Role.TAKES for visit in trail.roles.get(role, [])]
    for visit in visits:
        rule = visit.steps[0]
        if rule.arm == arm and visit.node is not None:
            # One arm may serve several operators or kinds of literal, each with a `return` of its own.
            is_its_own = visit.node.operator or visit in trail.roles.get(Role.MAKES, [])
            branch = f" at {rule.exit}" if is_its_own and not recording.reference and rule.exit != _ONLY_EXIT else ""
            return Way(
                way.manner + branch, way.detail + (f" of {visit.node.operator}" if visit.node.operator else branch)
            )
    return way


def _lines(step: Step) -> str:
    """The statement at which a call ended, and that which its exception came from."""
    innermost = step
    while innermost.raised and innermost.calls and innermost.calls[-1].raised:
        innermost = innermost.calls[-1]
    return ", from ".join(dict.fromkeys(f"{each.exit} of {each.arm.name}" for each in (step, innermost)))


def parts_in(trail: Trail, arm: Arm) -> set[Hashable]:
    """The arm's way of going wrong in a run, and its roles there that single it out."""
    roles = {role for each, role in trail.parts if each == arm and (role in DECISIVE or role is Role.RAISES)}
    changes = {("changes head", trail.changes_head)} if roles & {Role.RETYPES, Role.STORES} else set()
    return {way_of(trail, arm), *roles, *changes}


def constructor_facts(recording: Recording) -> set[Fact]:
    """All that can be said of a checker that has no source."""
    names = [rule.name for rule in constructors_in(recording.tree)] or [repr(recording.tree.rule)]
    return {Fact(Arm("", 0, 0, name, "")) for name in names}


def has_drifted(cause: Cause, observer: Observer, tree: Tree) -> bool:
    """Whether the program uses the cause's rule only in ways that are new since its report."""
    return bool(cause.drift.instances) and cause.drift.explains(list(observer.instances(tree).values()))


class Excuse:
    """A `Question.excuse`: whether a failing program has the signature of one of some causes."""

    def __init__(self, syntax: Syntax, causes: Sequence[Cause]) -> None:
        self._causes, self._recorder, self._fact_finder = causes, Recorder(syntax), FactFinder()

    def __call__(self, runner: Runner, tree: Tree, label: Label) -> bool:
        kin = kin_of(label)
        causes = [cause for cause in self._causes if not has_drifted(cause, Observer(runner, self._recorder), tree)]
        held = [(cause.arm, each) for cause in causes for each in cause.signatures if each.label in kin]
        if not held:
            return False
        recording = self._recorder.record(runner, tree)
        if recording.label != label:
            return False
        steps = recording.checks + (recording.runs if any(each.is_of_the_run for _, each in held) else [])
        facts = self._fact_finder.facts(recording, steps)
        if not all(arm.file for arm, _ in held):
            facts |= constructor_facts(recording)
        run = None
        for arm, signature in held:
            if signature.facts <= facts:
                run = run or TracedRun(recording)
                if not signature.parts or signature.parts <= parts_in(Trail(run, signature.experience), arm):
                    return True
        return False

"""Weighing the evidence against each arm that a witness used."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import starmap
from types import GeneratorType

from tcverify.blame.arms import Arm
from tcverify.blame.habits import Habits
from tcverify.blame.involvement import DECISIVE, Role
from tcverify.blame.omissions import compared_by, drops_a_part, unread_premises
from tcverify.blame.recording import Recording, Step
from tcverify.blame.silhouettes import Silhouette
from tcverify.blame.spectra import Fact, Spectrum, slots_of
from tcverify.blame.trails import Trail
from tcverify.blame.visits import Visit
from tcverify.model.syntax import Tree

#: What each feature adds to the logarithm of an arm's odds. benchmarks/blame_accuracy.py fits them.
WEIGHTS: dict[str, float] = {
    "BINDS": 0.8,
    "BINDS_ELSEWHERE": -0.4,
    "DIFFERS": 2.0,
    "DIFFERS_ON_A_NAME": 0.3,
    "FAILS_ALONE": -0.5,
    "FAILS_ON_A_NAME": -1.3,
    "FETCHES": -0.8,
    "INVENTS": 1.4,
    "LEAKS": 2.1,
    "MAKES": 2.0,
    "MISBINDS": 1.8,
    "RAISES": 2.6,
    "REDUCES": 1.8,
    "RETURNS_NOTHING": 1.8,
    "RETYPES": 0.7,
    "RETYPES_LATER": -1.2,
    "SHADOWS": 0.1,
    "SKIPS": 2.0,
    "STORES": 0.5,
    "TAKES": -1.1,
    "TAKES_A_NEW_TYPE": 1.9,
    "author": 0.5,
    "bare": 1.3,
    "beside a lenient helper": -0.7,
    "best fact": 1.6,
    "calls a likelier": -0.6,
    "constant": 1.4,
    "delegates": -2.8,
    "driver": -1.4,
    "drops a part": 1.7,
    "drops a premise": 2.5,
    "everywhere": -1.4,
    "fails for one caller": -0.9,
    "fallback": -0.6,
    "feeds a crash": 3.5,
    "given equals": -0.8,
    "helper": 0.5,
    "helper of a subtle change": 1.4,
    "ignores a name": 1.1,
    "lenient": 1.4,
    "necessary": 0.9,
    "necessary alike": 2.0,
    "necessary nearby": 0.6,
    "rule in a decisive role": 0.8,
    "says the converse": -3.3,
    "shadows in all": 2.1,
    "shared": -1.8,
    "size": 1.1,
    "use": 1.1,
}


@dataclass
class Candidate:
    """An arm that the witness used, and the evidence against it."""

    arm: Arm
    #: The judgement that it most likely went wrong in.
    visit: Visit
    #: Each from 0 to 1, or near it.
    features: dict[str, float]
    #: It hands its term to another function and that one's answer back, as a visitor's `accept` does.
    only_forwards: bool

    @property
    def score(self) -> float:
        return sum(WEIGHTS.get(name, 0) * strength for name, strength in self.features.items())


class Evidence:
    """The witness's trail is the first. The programs that are `nearby` are one edit away from it."""

    def __init__(self, trails: Sequence[Trail], spectrum: Spectrum, nearby: Collection[Tree], habits: Habits) -> None:
        self._trail, self._spectrum, self._recording = trails[0], spectrum, trails[0].run.recording
        self._habits = habits
        # Where a checker has several bugs, some neighbours fail for another. These are less likely to.
        own = _outline(trails[0])
        runs = list(zip(trails, spectrum.failing, strict=True))
        self._nearby = [facts for trail, facts in runs if trail.run.recording.tree in nearby or trail is trails[0]]
        self._alike = [facts for trail, facts in runs if _outline(trail) == own]
        self._odd = self._odd_inputs()
        self._shares = Counter[tuple[Arm, Role]]()
        for trail in trails:
            self._shares.update(dict.fromkeys(trail.parts, 1 / len(trails)))

    def candidates(self, outermost: Sequence[Visit]) -> list[Candidate]:
        """The arms that these visits used, the likeliest first."""
        uses: dict[Arm, list[tuple[Step, Visit]]] = {}
        for top in outermost:
            for visit in top.as_they_end():
                for step in visit.steps:
                    uses.setdefault(step.arm, []).append((step, visit))
        return sorted(starmap(self._candidate, uses.items()), key=lambda candidate: -candidate.score)

    def _candidate(self, arm: Arm, uses: list[tuple[Step, Visit]]) -> Candidate:
        spectrum, habits, used = self._spectrum, self._habits, Fact(arm)
        roles = {role: visit for _, visit in uses for role, visits in self._trail.roles.items() if visit in visits}
        visit = roles[max(roles, key=lambda role: WEIGHTS.get(role.name, 0))] if roles else uses[0][1]
        at_fault = [(step, each) for step, each in uses if not roles or each is visit]
        is_helper = all(step is not each.steps[0] for step, each in uses)
        is_leaf = not is_helper and not any(each.premises for _, each in uses) and not self._has_operands(visit)
        steps = [step for step, _ in at_fault]
        is_changer = Role.RETYPES in roles or Role.STORES in roles
        features = {
            # From the spectra.
            "necessary": spectrum.recall(used) ** 8,
            "necessary nearby": (sum(used in facts for facts in self._nearby) / len(self._nearby)) ** 8,
            "necessary alike": (sum(used in facts for facts in self._alike) / len(self._alike)) ** 8,
            "use": spectrum.merit(used),
            "best fact": spectrum.merit(spectrum.best(arm)),
            "everywhere": spectrum.merit(used) < 0.1 and spectrum.recall(used) == 1,
            # From its function's habits.
            "shared": is_helper * math.log(min(max(habits.callers(arm.function), 1), 8)) / 2,
            "fails for one caller": is_helper and habits.fails_for_one_caller(arm.function),
            "constant": is_helper and habits.is_constant(arm.function),
            # From its text.
            "fallback": arm.case == "_",
            "ignores a name": arm.ignores and not is_leaf,
            "delegates": arm.delegates and not any(map(_is_a_case_of_its_callee, steps)),
            "size": math.log(min(arm.end_line - arm.line + 1, 12)) / 2,
            "bare": arm.decisions <= 1 and is_helper,
            # From its place in the judgement.
            "helper": is_helper,
            "lenient": is_helper and any(map(self._is_lenient, steps)),
            "given equals": is_helper and all(map(self._is_trivial, steps)),
            "drops a part": is_helper and any(self._drops_a_part(step) for step, _ in uses),
            "drops a premise": any(self._drops_the_offender(step) for step, _ in uses),
            "says the converse": is_helper and any(map(self._says_the_converse, steps)),
            "driver": all(each.node is None for _, each in uses),
            "beside a lenient helper": not is_helper and any(map(self._is_lenient, visit.steps[1:])),
            "calls a likelier": max(self._likelier_below(step, each) for step, each in at_fault),
            "helper of a subtle change": is_changer and is_helper and not self._trail.changes_head,
            "author": bool(roles) and any(self._is_the_author(step, each) for step, each in at_fault),
            "feeds a crash": any(self._feeds_the_crash(step) for step, _ in uses),
            # From the trail.
            "rule in a decisive role": not is_helper and not DECISIVE.isdisjoint(roles),
            "shadows in all": self._shares[arm, Role.SHADOWS] ** 4,
            **{role.name: ((role in roles) + self._shares[arm, role]) / 2 for role in Role},
        }
        only_forwards = all(_forwards(step, self._recording) for step, _ in uses)
        return Candidate(arm, visit, {name: float(strength) for name, strength in features.items()}, only_forwards)

    def _builds(self, step: Step) -> bool:
        """Whether it only makes a type out of those that it is given, as `arrow(a, b)` does."""
        types, result = self._compared(step), self._recording.silhouettes.of(step.result)
        return bool(types) and not step.calls and all(result != each and result.holds(each) for each in types)

    def _odd_inputs(self) -> set[str]:
        """The heads of what the checker's crashing call was given, if no call that passed was given the like."""
        steps = [step for step in self._trail.run.checker_steps() if step.raised and Role.RAISES in self._trail.roles]
        slots = [(step.arm, name, each.head) for step in steps[-1:] for name, each in slots_of(step, self._recording)]
        passing = self._spectrum.passing
        given = [(Fact(arm, (name, head)), head) for arm, name, head in slots if name != "result"]
        return {head for fact, head in given if not any(fact in facts for facts in passing)}

    def _feeds_the_crash(self, step: Step) -> bool:
        given = [*step.arguments, *(call.result for call in step.calls)]
        is_its_own = not step.raised and step.result is not None and all(each is not step.result for each in given)
        return is_its_own and self._recording.silhouettes.of(self._recording.type_from(step.result)).head in self._odd

    @staticmethod
    def _has_operands(visit: Visit) -> bool:
        return visit.node is None or visit.node.has_terms

    def _compared(self, step: Step) -> list[Silhouette]:
        return compared_by(step, self._recording)

    def _drops_a_part(self, step: Step) -> bool:
        return self._is_lenient(step) and drops_a_part(step, self._recording)

    def _says_the_converse(self, step: Step) -> bool:
        """Whether it lets the value's new type stand for its old one, which is no reason for the opposite."""
        if self._trail.change is None or step.result is not True:
            return False
        old, new = (self._recording.silhouettes.of(each.type) for each in self._trail.change)
        is_reversed = self._habits.takes_the_wanted_type_first(step.arm.function)
        return self._compared(step) == ([old, new] if is_reversed else [new, old])

    def _drops_the_offender(self, step: Step) -> bool:
        """Whether it threw away the type of a term that the offending value came through."""
        nodes = [passage.visit.node for passage in (*self._trail.way, *(self._trail.change or ()))]
        return any(node and node.value is term for term in unread_premises(step, self._recording) for node in nodes)

    def _is_lenient(self, step: Step) -> bool:
        """Whether it was given two types that differ, and did not say no."""
        types = self._compared(step)
        is_a_yes = not step.raised and step.result is not False
        is_a_comparison = self._is_a_comparison(step) and not self._builds(step)
        return len(types) == 2 and types[0] != types[1] and is_a_yes and is_a_comparison

    def _is_trivial(self, step: Step) -> bool:
        types = self._compared(step)
        return len(types) == 2 and types[0] == types[1]

    def _is_a_comparison(self, step: Step) -> bool:
        return step.result is True or self._spectrum.compares(step.arm)

    def _likelier_below(self, step: Step, visit: Visit) -> bool:
        """Whether it relies on a lenient helper that no failing run does without, and that is no commoner."""
        spectrum, merit = self._spectrum, self._spectrum.merit(Fact(step.arm))
        below = [each for each in step.walk() if each.arm != step.arm and each in visit.steps]
        return any(
            spectrum.recall(Fact(each.arm)) == 1 and spectrum.merit(Fact(each.arm)) >= merit and self._is_lenient(each)
            for each in below
        )

    def _is_the_author(self, step: Step, visit: Visit) -> bool:
        """Whether the judgement's type is this step's own result, and not one that a helper handed to it."""
        type_ = self._recording.type_from(visit.steps[0].result)
        gives = [each for each in (step, *step.calls) if self._recording.type_from(each.result) is type_]
        return type_ is not None and [each for each in gives if each in visit.steps and not self._builds(each)] == [
            step
        ]


def _forwards(step: Step, recording: Recording) -> bool:
    terms = [each for each in step.arguments if recording.node_of(each)]
    takers = [call for call in step.calls if any(given is term for given in call.arguments for term in terms)]
    if isinstance(step.result, GeneratorType):
        return True
    return bool(takers) and not step.arm.case and takers[-1].result is step.result and takers == step.calls


def _outline(trail: Trail) -> set[Arm]:
    """The rules in decisive roles or, if there are none, that of the term which failed."""
    decisive = [visit for role in DECISIVE for visit in trail.roles.get(role, [])]
    return {visit.steps[0].arm for visit in decisive or trail.run.judged(trail.taker)}


def _is_a_case_of_its_callee(step: Step) -> bool:
    """A function that only calls the relation that called it still says how a constructor varies."""
    callee = step.calls[0].arm.function if step.calls else None
    return not step.arm.case and step.caller is not None and step.caller.arm.function == callee != step.arm.function

"""One sentence that follows the offending value from where it was made to where it failed."""

from __future__ import annotations

from collections.abc import Callable

from tcverify.blame.involvement import Role
from tcverify.blame.ranking import Candidate
from tcverify.blame.spectra import types_given
from tcverify.blame.traced_runs import type_in
from tcverify.blame.trails import Passage, Trail
from tcverify.blame.visits import Visit
from tcverify.explain.describer import Describer
from tcverify.explain.unifiers import Unifier
from tcverify.model.outcomes import Fault
from tcverify.model.syntax import Syntax

_LONGEST_TERM, _LONGEST_TYPE = 40, 60


class Narrator:
    def __init__(self, syntax: Syntax, show: Callable[..., str] | None, trail: Trail) -> None:
        self._describer, self._trail = Describer(syntax.whole or syntax, show), trail
        self._unifier = Unifier(self._describer)
        self._unifier.learn(trail.run.recording.silhouettes.substitution)

    def of_the_checker(self, candidate: Candidate) -> str:
        if self._trail.run.recording.is_of_a_guarantee:  # it has no offending value, and an exception is no crash
            return _sentence(self._of_a_helper(candidate))
        clauses = self._disagreement() or self._refusal() or self._failure()
        asides = [f"On the way, {each}." for each in self._of_a_helper(candidate)]
        return " ".join([_sentence(clauses), *asides]).strip()

    def _of_a_helper(self, candidate: Candidate) -> list[str]:
        """What it made of two types that differ."""
        recording = self._trail.run.recording
        for step in candidate.visit.steps[1:]:
            types = types_given(step, recording)
            is_a_yes = step.arm == candidate.arm and not step.raised and step.result is not False
            if is_a_yes and candidate.features["lenient"] and len(set(map(recording.silhouettes.of, types))) == 2:
                one, other, result = map(self._solved, (*types, step.result))
                answer = "accepts them" if step.result is None or step.result is True else f"answers {result}"
                return [f"`{candidate.arm.name}` is given {one} and {other}, and {answer}"]
        return []

    def of_the_evaluator(self) -> str:
        taker = self._trail.taker
        if taker is None or taker.node is None:
            return "This looks like the evaluator's fault."
        if self._trail.lost_a_binding:
            why = f"{self._term(taker)} is in scope where it is written, but has no value when it is run"
        elif taker.premises:
            why = f"{_name(taker)} fails on operands that have the types that its rule asks for"
        else:
            why = f"it fails on {self._term(taker)} before any type comes into it"
        return f"This looks like the evaluator's fault: {why}."

    def _disagreement(self) -> list[str]:
        if self._trail.difference is None or Role.RAISES in self._trail.roles:
            return []
        mine, other = self._trail.difference
        ours = f"rejects {self._term(mine)}" if mine.raised else f"gives {self._term(mine)} {self._type_in(mine)}"
        theirs = "rejects it" if other.raised else f"gives it {self._type_in(other)}"
        return [f"{_rule(mine)} {ours}, where the reference {theirs}", *self._binding()]

    def _refusal(self) -> list[str]:
        roles = self._trail.roles
        verbs = {Fault.SAFE_BUT_REJECTED: "rejects", Fault.DOES_NOT_TERMINATE: "does not finish with"}
        clauses = [f"{_rule(each)} returns None" for each in roles.get(Role.RETURNS_NOTHING, [])[:1]]
        for visit in roles.get(Role.RAISES, []):
            if visit.node is not None:
                verb = next((verb for kind, verb in verbs.items() if kind == self._trail.run.label), "crashes on")
                clauses.append(f"{_rule(visit)} {verb} {self._term(visit)}")
        return clauses

    def _failure(self) -> list[str]:
        trail, taker = self._trail, self._trail.taker
        if trail.skipped is not None:
            outcome = ["that then fails"] if taker is trail.skipped else self._end()
            return [f"{_rule(trail.roles[Role.SKIPS][0])} leaves {self._term(trail.skipped)} unchecked", *outcome]
        if trail.change is not None:
            before, after = trail.change
            giver = _rule(after.visit)
            if Role.FETCHES in trail.roles:
                holders = [each.parent for each in trail.run.judged(before.visit) if each.parent]
                passing = [f"{_rule(each)} passes it on, and " for each in holders[:1]]
                giver = "".join([*passing, self._term(after.visit)])
            retyped = f"{giver} gives it {self._type(after.type)}"
            is_taken = any(each.visit is after.visit for each in trail.way) and not trail.operands_fit
            return [self._typed(before), retyped, *self._end(is_taken)]
        if taker is None or taker.node is None:
            return [f"{self._origin(each)}, which its value does not have" for each in trail.way[:1]]
        if Role.TAKES_A_NEW_TYPE in trail.roles and trail.way:
            return [self._typed(trail.way[-1]), f"{_rule(taker)} takes it all the same"]
        for maker in trail.roles.get(Role.MAKES, []):
            return [f"{_rule(maker)} gives {self._term(maker)} {self._type_in(maker)}", *self._end(True)]
        types = [f"{_rule(taker)} gives {self._term(taker)} {self._type_in(each)}" for each in trail.run.judged(taker)]
        ending = "a step then loses that type" if trail.run.label == Fault.NOT_PRESERVED else "it fails when it is run"
        return [*types[-1:], *self._binding(), ending] if types else []

    def _end(self, takes_it: bool = False) -> list[str]:
        taker = self._trail.taker
        if taker is None or taker.node is None:
            return []
        return [f"{_name(taker)} then takes it" if takes_it else f"{self._term(taker)} then fails"]

    def _binding(self) -> list[str]:
        roles = self._trail.roles
        binders = roles.get(Role.LEAKS) or roles.get(Role.BINDS) or roles.get(Role.BINDS_ELSEWHERE, [])
        return [f"{_rule(each)} built its context" for each in binders[-1:] if Role.INVENTS not in roles]

    def _origin(self, passage: Passage) -> str:
        return f"{_rule(passage.visit)} gives {self._term(passage.visit)} {self._type(passage.type)}"

    def _typed(self, passage: Passage) -> str:
        return f"{self._term(passage.visit)} has {self._type(passage.type)}"

    def _term(self, visit: Visit) -> str:
        return f"`{self._describer.term(visit.node.value, _LONGEST_TERM)}`" if visit.node else "the program"

    def _type_in(self, judgement: Visit) -> str:
        return self._type(type_in(judgement, self._trail.run.recording))

    def _type(self, type_: object) -> str:
        return "its approval" if type_ is None else f"type {self._solved(type_)}"

    def _solved(self, type_: object) -> str:
        return self._describer.value(self._unifier.apply(type_), _LONGEST_TYPE)


def _name(visit: Visit) -> str:
    return f"`{visit.node.operator or visit.node.rule.name or visit.node.value}`" if visit.node else "the program"


def _rule(visit: Visit) -> str:
    return f"the rule for {_name(visit)}"


def _sentence(clauses: list[str]) -> str:
    text = "; ".join(clauses)
    return text and f"{text[0].upper()}{text[1:]}."

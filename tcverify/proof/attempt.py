"""One attempt at a proof: derive the clauses, find relations, and check them. It runs in a worker."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import z3

from tcverify.interpreter.encoding import Stages
from tcverify.interpreter.signals import Assumptions, Restart
from tcverify.logic.horn import HornSystem, Instance, Solution, first_violation, least_fixpoint
from tcverify.logic.prover import GaveUp
from tcverify.model.syntax import Syntax
from tcverify.proof.clauses import Clauses, Step
from tcverify.proof.conclusion import Attempt, Method
from tcverify.proof.forms import Outside
from tcverify.proof.induction import Induction, Raised, Returned, Unknown
from tcverify.proof.instances import Reader, describe_solution, describe_step

#: Seconds for Spacer where little hangs on its answer, and where the proof does.
_SPACER_DECORATES, _SPACER_DECIDES = 0.5, 6.0
_LEGEND = (
    "Soundness by induction on the program. The answer `sat` means that it is proved.",
    "A relation holds of what the checker and the evaluator do with one term or, with @, hold for one name.",
    "Its first argument says that both visit the term. The rest are numbers, or say which case each part has.",
)


@dataclass(frozen=True)
class Conjecture:
    stages: Stages
    #: The labels with which a stage may end.
    acceptable: frozenset[str]
    allowed: tuple[type, ...]
    syntax: Syntax
    #: A bare `int` field stands for every integer, and not only for those in the syntax.
    every_int: bool
    invariant: Callable[..., object] | None
    predicates: Sequence[Callable[..., object]]
    #: Given the clauses in SMT-LIB, before any solving.
    export: Callable[[str], None] | None


def attempt(conjecture: Conjecture) -> Attempt:
    assumptions = Assumptions(together=False)  # a call on a subterm can be observed only on its own
    while True:
        try:
            with contextlib.suppress(Restart):
                induction = Induction(conjecture.stages, conjecture.syntax, conjecture.every_int, assumptions)
                return _Proof(conjecture, Clauses(induction, conjecture.acceptable)).conclude()
        except Outside as error:
            return Attempt(outside=str(error))
        except GaveUp:
            return Attempt()


class _Proof:
    def __init__(self, conjecture: Conjecture, clauses: Clauses) -> None:
        self.conjecture, self.clauses = conjecture, clauses
        self.relations, self.steps = clauses.relations, clauses.steps

    def conclude(self) -> Attempt:
        conjecture, clauses = self.conjecture, self.clauses
        if conjecture.export:
            conjecture.export(HornSystem(self.relations, self.steps).to_smtlib(_LEGEND))
        fixed: Solution = {}
        for claim in self.relations:
            claim.features += [clauses.satisfies(claim, each) for each in conjecture.predicates]
            if conjecture.invariant:
                claim.features.append(clauses.satisfies(claim, conjecture.invariant))
                if claim.key is None:
                    fixed[claim] = z3.Or(clauses.is_excused(claim, conjecture.allowed), claim.features[-1])
        method = (
            Method.INVARIANT if conjecture.invariant else Method.PREDICATES if conjecture.predicates else Method.SHAPES
        )
        fixpoint = least_fixpoint(self.relations, self.steps, fixed)
        violation = first_violation(self.steps, fixpoint.solution)
        outside = None if violation is None else self.unmodelled([violation, *fixpoint.history])
        has_scopes = any(claim.key is not None for claim in self.relations)  # these make Spacer slow
        if method is Method.SHAPES and (violation is not None or not has_scopes):
            seconds = _SPACER_DECIDES if violation is not None and outside is None else _SPACER_DECORATES
            inferred = self.by_spacer(seconds, fixpoint.solution)
            if inferred is not None:
                return self.proved(Method.SPACER, inferred)
        if violation is None:
            return self.proved(method, fixpoint.solution)
        if outside is not None:
            return Attempt(method=method, outside=outside)
        return self.failed(method, violation, [] if conjecture.invariant else fixpoint.history)

    def by_spacer(self, seconds: float, shapes: Solution) -> Solution | None:
        """Spacer's relations, less the shapes that never occur: it keeps any that do no harm."""
        inferred = HornSystem(self.relations, self.steps).spacer(seconds)
        if inferred is not None:
            solution = {relation: z3.And(formula, shapes[relation]) for relation, formula in inferred.items()}
            with contextlib.suppress(GaveUp):
                return None if first_violation(self.steps, solution) else solution
        return None

    def proved(self, method: Method, solution: Solution) -> Attempt:
        return Attempt(True, method, len(self.steps), describe_solution(self.clauses, solution))

    def unmodelled(self, instances: list[Instance]) -> str | None:
        """What cannot be modelled, if the checker or a well-typed term meets any such thing in these instances."""
        for step, reader in map(self.read, instances):
            checked, ran = (reader.leaf(run.outcome) for run in step.runs)
            is_typed = checked.kind.cls is Returned if step.term.rules else reader.is_admitted()
            if (ending := ran if is_typed else checked).kind.cls is Unknown:
                return reader.word(ending.items[0])
        return None

    def failed(self, method: Method, violation: Instance, history: list[Instance]) -> Attempt:
        """Show the rule where the trouble starts, and not the top level, where it arrives."""
        step, reader = self.read(violation)
        shown = [violation]
        if step.head is None:
            calls = [[call for guard, call in run.calls if reader.holds(guard)] for run in step.runs]
            arriving = [self.ending(reader, made[-1].outcome) if made else None for made in calls]
            shown = [each for each in history if self.ends_as(each, arriving)] or shown
        step, reader = self.read(shown[0])
        rows = describe_step(reader, step)
        constructor = step.term.name if step.term.rules else None
        return Attempt(False, method, len(self.steps), constructor=constructor, instance=rows, numbers=reader.numbers)

    def read(self, instance: Instance) -> tuple[Step, Reader]:
        assert isinstance(instance.clause, Step)
        return instance.clause, Reader(self.clauses, instance.model)

    @staticmethod
    def ending(reader: Reader, outcome: Any) -> tuple[type, str]:
        leaf = reader.leaf(outcome)
        return leaf.kind.cls, reader.outcome(outcome, "")

    def ends_as(self, instance: Instance, arriving: list[tuple[type, str] | None]) -> bool:
        """Whether a rule's term ends as the program does. A run that raises is to blame whatever its type."""
        step, reader = self.read(instance)
        if step.name != step.term.name or not step.term.rules:
            return False
        checked, ran = (self.ending(reader, run.outcome) for run in step.runs)
        if arriving[1] is not None and arriving[1][0] is Raised:
            return checked[0] is Returned and checked[1] != "None" and ran == arriving[1]
        return checked == arriving[0] and arriving[1] in (None, ran)

"""The trusted side of grading: a copy of the reference that no student's code has touched."""

from __future__ import annotations

from tcverify.errors import InternalError, Stopped, UsageError
from tcverify.grading.assignment import Assignment
from tcverify.grading.marks import Mark
from tcverify.grading.testers import SECONDS_FOR_ONE_RUN
from tcverify.model.judging import always_fine, checking
from tcverify.model.outcomes import Ending, Fault, Label, Verdict
from tcverify.model.reading import Unreadable, read_program
from tcverify.search.question import Question
from tcverify.search.replay import MORE_FUEL, run_alone

#: What the reference must do with a witness of each kind. A crash or a loop is a fault on any program that it decides.
_REQUIRED = {
    Fault.ACCEPTS_TOO_MUCH: (Ending.SKIPPED,),
    Fault.REJECTS_TOO_MUCH: (Ending.FINE,),
    Fault.DIFFERENT_TYPE: (Ending.FINE,),
    Fault.DIFFERENT_ERROR: (Ending.SKIPPED,),
}


class Referee:
    def __init__(self, assignment: Assignment) -> None:
        language, self._syntax = assignment.load()
        self._question = Question(self._syntax, checking(language), always_fine, ())
        self._fuel = assignment.options.fuel_for(language) * MORE_FUEL
        cases = (case for paper in assignment.papers for case in (*paper.cases, *paper.listed))
        self._labels: dict[str, Label | None] = {
            case.program: Ending.FINE if case.accepted else Ending.SKIPPED for case in cases
        }

    def decide(self, mark: Mark) -> Mark:
        """A mark from a submission's process, once each of its witnesses has been replayed against the reference."""
        for finding in mark.findings:
            try:
                label = self._label(finding["program"])
            except (UsageError, InternalError, Stopped) as error:
                return Mark.unmarked(f"{finding['program']} could not be replayed against the reference: {error}")
            if label not in _REQUIRED.get(finding["kind"], (Ending.FINE, Ending.SKIPPED)):
                problem = f"the reference answers otherwise for {finding['program']} once the submission is loaded"
                return Mark(
                    Verdict.ERROR, reason=f"{problem}; a submission must not change the modules that it imports"
                )
        if mark.findings:
            mark.verdict = Verdict.COUNTEREXAMPLE
        return mark

    def _label(self, program: str) -> Label | None:
        if program not in self._labels:
            try:
                tree = read_program(program, self._syntax)
            except Unreadable:
                return None
            self._labels[program] = run_alone(self._question, tree, self._fuel, SECONDS_FOR_ONE_RUN)
        return self._labels[program]

"""The trusted side of grading: a copy of the reference that no student's code has touched."""

from __future__ import annotations

from tcverify.equivalence.students import load_student
from tcverify.errors import Stopped, UsageError
from tcverify.grading.examiner import Assignment, mark_row
from tcverify.grading.marks import Mark
from tcverify.model.judging import always_fine, checking
from tcverify.model.outcomes import Ending, Fault, Label, Verdict
from tcverify.model.reading import read_program
from tcverify.search.question import Question
from tcverify.search.replay import run_alone

#: What the reference must do with a witness of each kind. A crash or a loop is a fault on any program that it decides.
_REQUIRED = {
    Fault.ACCEPTS_TOO_MUCH: (Ending.SKIPPED,),
    Fault.REJECTS_TOO_MUCH: (Ending.FINE,),
    Fault.DIFFERENT_TYPE: (Ending.FINE,),
}
_SECONDS_FOR_ONE_RUN = 10.0


class Referee:
    """Making one raises `UsageError` if the reference cannot be loaded, or the rubric does not fit it."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.language, self.syntax = assignment.load()
        self._grammars = [row.restrict(self.syntax) for row in assignment.rubric.rows]
        self._labels: dict[str, Label | None] = {}

    def rehearse(self) -> list[str]:
        """Mark the reference against itself. A row that it fails is a `UsageError`; one that times out, a warning."""
        warnings = []
        itself = load_student(self.language, self.language, self.syntax)
        for row, grammar in zip(self._assignment.rubric.rows, self._grammars, strict=True):
            where = f"rubric row {row.name!r}: " if len(self._grammars) > 1 or row.constructors is not None else ""
            try:
                result, finished = mark_row(self._assignment, itself, self.language, grammar, row)
            except UsageError as error:
                raise UsageError(f"{where}{error}") from None
            if result.interrupted:
                raise KeyboardInterrupt
            if result.findings:
                advice = "If its types are equal only up to renaming, give it same_type=tcverify.up_to_renaming(...)"
                raise UsageError(
                    f"{where}the reference disagrees with itself on {result.findings[0].program}. {advice}"
                )
            if result.verdict != Verdict.NO_COUNTEREXAMPLE and finished:
                raise UsageError(f"{where}no submission could pass: {result.reason}")
            if not finished:
                warnings.append(f"{where}even for the reference, {result.reason}; lower the bounds or raise --timeout")
        return warnings

    def decide(self, mark: Mark) -> Mark:
        """A mark from a submission's process, once each of its witnesses has been replayed against the reference."""
        for finding in mark.findings:
            if self._label(finding["program"]) not in _REQUIRED.get(finding["kind"], (Ending.FINE, Ending.SKIPPED)):
                problem = f"the reference answers otherwise for {finding['program']} once the submission is loaded"
                return Mark(
                    Verdict.ERROR, reason=f"{problem}; a submission must not change the modules that it imports"
                )
        if mark.findings:
            mark.verdict = Verdict.COUNTEREXAMPLE
        return mark

    def _label(self, program: str) -> Label | None:
        if program not in self._labels:
            question = Question(self.syntax, checking(self.language), always_fine, ())
            fuel = self._assignment.options.fuel_for(self.language)
            try:
                tree = read_program(program, self.syntax)
                self._labels[program] = run_alone(question, tree, fuel, _SECONDS_FOR_ONE_RUN)
            except (UsageError, Stopped):
                return None
        return self._labels[program]

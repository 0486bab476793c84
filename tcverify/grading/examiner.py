"""Marking one submission. Only `mark` loads a student's code, and it runs in a process of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.differences import compare
from tcverify.equivalence.side_by_side import rows
from tcverify.equivalence.students import Student, load_student
from tcverify.errors import Halt, InternalError, Stopped, UsageError
from tcverify.grading.marks import Mark
from tcverify.grading.rubric import Row, Rubric
from tcverify.grading.submissions import dependencies, fingerprint
from tcverify.model.definition import Language
from tcverify.model.outcomes import Verdict
from tcverify.model.space import Space
from tcverify.model.syntax import Syntax
from tcverify.report import text
from tcverify.report.result import Result
from tcverify.runtime.survey import Survey
from tcverify.search.answer import Answer
from tcverify.search.inquiry import search
from tcverify.search.options import Options
from tcverify.search.policy import Plan
from tcverify.search.question import Job
from tcverify.search.registry import AUTO, REFERENCE_ENGINE

#: With no bound from anywhere, programs may have this many nodes more than the smallest.
_DEFAULT_ROOM = 6
#: Enumeration is the better engine up to this many programs; for code that assigns attributes, up to the second.
_FEW_PROGRAMS, _FEW_FOR_UNIFICATION = 20_000, 20_000_000
#: Beyond this many, enumeration has no hope, and the symbolic engine gets all the time instead of half.
_MANY_PROGRAMS = 1_000_000_000
_SECONDS_FOR_A_GLANCE = 5.0


@dataclass(frozen=True)
class Assignment:
    """All that marking needs apart from the submission. It can be sent to another machine."""

    reference: str
    rubric: Rubric
    options: Options
    #: Bytes that a submission may allocate.
    memory: int

    def load(self) -> tuple[Language, Syntax]:
        language = self.options.load(self.reference)[0]
        return language, self.options.syntax(language)

    def options_for(self, row: Row, language: Language, syntax: Syntax) -> Options:
        """Bounds come from the flags, or else the row, the rubric or the language. A grade always has some."""
        for source in (self.options, row, self.rubric, language):
            if source.depth is not None or source.size is not None:
                return replace(self.options, depth=source.depth, size=source.size)
        return replace(self.options, size=Space(syntax).least_size(syntax.start) + _DEFAULT_ROOM)


@dataclass(frozen=True)
class Script:
    """One submission, as it is handed to an examiner."""

    assignment: Assignment
    entry: str
    #: Of the reference's files and the submission's, as `sources` lists them.
    fingerprint: str


class Loaded:
    """The submission has been imported."""


def sources(assignment: Assignment, entry: str) -> list[Path]:
    return dependencies(assignment.reference) + dependencies(entry)


def mark(script: Script) -> Iterator[Mark | Loaded]:
    """`Loaded`, and then a mark for each row. Raises `UsageError` if the submission cannot be loaded."""
    assignment = script.assignment
    if fingerprint(sources(assignment, script.entry)) != script.fingerprint:
        raise UsageError("its files, or the reference's, have changed or are not on the machine that was to mark it")
    language, syntax = assignment.load()
    folder = os.path.join(os.path.dirname(script.entry), "")
    try:
        student = load_student(script.entry, language, syntax)
    except UsageError as error:
        raise UsageError(str(error).replace(folder, "") if os.path.isabs(folder) else error) from None
    yield Loaded()
    for row in assignment.rubric.rows:
        try:
            yield _mark_of(*mark_row(assignment, student, language, row.restrict(syntax), row), student)
        except UsageError as error:
            yield Mark(Verdict.ERROR, reason=str(error))
        except InternalError as error:
            yield Mark(Verdict.ERROR, reason=f"a fault in tcverify itself, not in the submission: {error}")


def mark_row(
    assignment: Assignment, student: Student, language: Language, syntax: Syntax, row: Row
) -> tuple[Result, bool]:
    """The result of `diff` on a row's grammar, and whether all its searches ran to their end."""
    options = assignment.options_for(row, language, syntax)
    answers: list[Answer] = []

    def ask(job: Job) -> Answer:
        answers.append(_repeatably(job, Plan(options.engine, options.timeout, True, memory=assignment.memory)))
        return answers[-1]

    return compare(student, language, syntax, options, ask), not any(answer.stopped for answer in answers)


def _repeatably(job: Job, plan: Plan) -> Answer:
    """Choose the engine from the bounds and the code alone, so that the clock has no say in the witness.

    Assigning attributes is the mark of unification, on which the symbolic engine does badly. Should it fail to
    finish all the same, enumeration gets a turn: the two agree on every verdict and on the size of every witness.
    """
    if plan.engine != AUTO:
        return search(job, plan)
    question, survey = job.question, Survey()
    survey.walk([question.premise, question.conclusion])
    programs = Space(question.syntax).count(job.bounds.depth, job.bounds.size)
    if programs <= (_FEW_FOR_UNIFICATION if survey.written else _FEW_PROGRAMS):
        return search(job, replace(plan, engine=REFERENCE_ENGINE))
    feasible = programs <= _MANY_PROGRAMS
    share = plan.timeout and (plan.timeout / 2 if feasible else plan.timeout)
    first = search(job, replace(plan, timeout=share))
    if not first.stopped or first.interrupted or (first.witnesses and not feasible):
        return first
    # Even where it cannot finish, enumeration finds the small program on which a checker eats all its memory.
    turn = replace(plan, timeout=share) if feasible else replace(plan, timeout=_SECONDS_FOR_A_GLANCE, linger=0)
    second = search(job, replace(turn, engine=REFERENCE_ENGINE))
    if feasible and not second.stopped:
        return second
    stopped = Stopped.after(plan.timeout) if plan.timeout and first.stopped.reason is Halt.TIMED_OUT else first.stopped
    return replace(max(first, second, key=lambda answer: len(answer.witnesses)), stopped=stopped)


def _mark_of(result: Result, finished: bool, student: Student) -> Mark:
    findings = []
    for finding in result.findings:
        assert isinstance(finding, Disagreement)
        explanation = finding.explanation
        if explanation.place and explanation.place.file in student.reference_files:
            explanation.place = None
        document = finding.to_json()
        explanation.place = explanation.place and replace(
            explanation.place, file=os.path.basename(explanation.place.file)
        )
        findings.append(document | {"details": [list(row) for row in rows(finding, "your checker")]})
    searched = result.searched
    extent = f"{text.extent(searched)} ({text.settings(searched)})" if searched and searched.depth != 0 else ""
    files, agreed = sorted(student.files | student.reference_files), searched.cross_checked if searched else 0
    return Mark(result.verdict, findings, result.reason, extent, finished, files, agreed, result.warnings)

"""`grade`: find the submissions, have each marked, decide the verdicts, and keep the files up to date."""

from __future__ import annotations

import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tcverify.equivalence.students import entry_names, namespace_of
from tcverify.errors import Halt, InternalError, Stopped, UsageError
from tcverify.grading.assignment import Assignment, Script, sources
from tcverify.grading.dispatching import NOT_YET, mark_all
from tcverify.grading.examiner import completed
from tcverify.grading.feedback import ClassResult, points
from tcverify.grading.handouts import typeset_all
from tcverify.grading.marks import Grade, Mark
from tcverify.grading.preparation import Preparation, prepare
from tcverify.grading.program_checkers import missing_tools
from tcverify.grading.records import Records
from tcverify.grading.referee import Referee
from tcverify.grading.rubric import Rubric
from tcverify.grading.rubric_report import RubricResult, weaknesses
from tcverify.grading.submissions import Finder, Submission, absolute, dependencies, fingerprint
from tcverify.model.definition import require_bound
from tcverify.model.outcomes import Verdict
from tcverify.runtime.host import resident_memory, usable_cores
from tcverify.runtime.loading import split_reference
from tcverify.search.options import Options
from tcverify.search.policy import DEFAULT_TIMEOUT
from tcverify.search.registry import only_samples

#: With what tcverify itself needs, one submission then stays inside Gradescope's 768 MB.
DEFAULT_MEGABYTES = 512
_LEAST_MEGABYTES = 64
#: Gradescope ends an autograder after ten minutes, and then gives a score of 0.
_SECONDS_ON_GRADESCOPE = 540.0


@dataclass(frozen=True)
class Resources:
    """Where and for how long submissions are marked, and whether those of an earlier run are marked again."""

    scheduler: str | None = None
    megabytes: int = DEFAULT_MEGABYTES
    fresh: bool = False
    #: Seconds on the wall clock, for the whole run.
    deadline: float | None = None
    pdfs: bool = True

    def __post_init__(self) -> None:
        require_bound("memory, in MB,", self.megabytes, _LEAST_MEGABYTES)
        if self.deadline is not None and not self.deadline > 0:
            raise UsageError(f"deadline must be a number of seconds above 0, not {self.deadline!r}")


def vet(reference: str, rubric: Rubric, options: Options, resources: Resources, records: Records) -> RubricResult:
    """`grade --check-rubric`."""
    assignment = _assignment(reference, rubric, options, resources)
    try:
        preparation = prepare(assignment, records.prepared)
    except Stopped as stop:
        raise UsageError(f"making the suite {stop}") from None
    result = RubricResult("grade", reference, Verdict.NO_COUNTEREXAMPLE, options.engine, preparation=preparation)
    result.warnings = [*missing_tools(rubric), *preparation.warnings, *weaknesses(preparation)]
    result.notes = _lowered_bounds(assignment, preparation)
    result.seconds["total"] = time.monotonic() - options.started
    return result


def grade(
    reference: str, given: Sequence[str], rubric: Rubric, options: Options, resources: Resources, records: Records
) -> ClassResult:
    """Ctrl-C ends it early, with the grades that were finished. The other submissions are listed as unmarked."""
    assignment = _assignment(reference, rubric, options, resources)
    submissions, left_out = _find(assignment, given, records)
    is_on_gradescope = records.is_for_gradescope and len(submissions) == 1
    seconds = resources.deadline or (_SECONDS_ON_GRADESCOPE if is_on_gradescope else math.inf)
    if seconds < math.inf:
        assignment = replace(assignment, deadline=time.time() + seconds - (time.monotonic() - options.started))
    result = ClassResult("grade", reference, Verdict.INCONCLUSIVE, options.engine)
    if left_out:
        result.notes.append(f"taken for helpers, tests or other files, and not graded: {', '.join(left_out)}")
    if resident_memory() is None:
        result.warnings.append("the memory limit is off: this machine does not say how much a process uses")
    session = _Session(assignment, submissions, resources, records, result)
    try:
        session.run()
    except KeyboardInterrupt:
        result.stopped = Stopped(Halt.INTERRUPTED)
        result.notes.append(f"interrupted after {session.done} of {len(submissions)}; the same command resumes")
    session.publish()
    result.warnings += dict.fromkeys(line for each in result.grades for mark in each.marks for line in mark.warnings)
    result.warnings += records.warnings
    result.written = records.written() if session.has_begun else []
    result.seconds["total"] = time.monotonic() - options.started
    _conclude(result, submissions)
    if unwritten := records.unwritten():
        result.error = result.error or f"the grades could not be written to {', '.join(map(str, unwritten))}"
    return result


def _assignment(reference: str, rubric: Rubric, options: Options, resources: Resources) -> Assignment:
    if only_samples(options.engine):
        raise UsageError("guided search only samples programs, so it cannot give a grade; choose another --engine")
    options.require_whole_programs("grade")
    # Here a complaint spells the name as the user did. The import is timed by the wall, so it is given long.
    replace(options, timeout=options.timeout and max(options.timeout, DEFAULT_TIMEOUT)).load(reference)
    width = rubric.width if options.width is None else options.width
    settings = replace(options, fuel=options.fuel or rubric.fuel, width=width)
    assignment = Assignment(absolute(reference), rubric, settings, resources.megabytes << 20)
    syntax = assignment.load()[1]
    for row in rubric.rows:
        row.restrict(syntax)
    return assignment


def _find(assignment: Assignment, given: Sequence[str], records: Records) -> tuple[list[Submission], list[str]]:
    (language, syntax), rubric = assignment.load(), assignment.rubric
    theirs = [*namespace_of(language, syntax).files, *dependencies(assignment.reference)[:1], records.feedback.parent]
    excluded = {Path(path).resolve() for path in (*theirs, *filter(None, [rubric.starter]))}
    names = [rubric.function] if rubric.function else entry_names(language)
    words = (*rubric.build, *rubric.command.words) if rubric.command else ()
    return Finder(names, rubric.file, excluded, records.unpacked.absolute(), words).find(given)


def _lowered_bounds(assignment: Assignment, preparation: Preparation) -> list[str]:
    language, syntax = assignment.load()
    lowered = [
        f"{paper.row.name} to size {paper.size}"
        for paper in preparation.papers
        if (paper.depth, paper.size) != assignment.bounds_for(paper.row, language, syntax)
    ]
    note = f"a command is asked about every program, so it is searched less far: {', '.join(lowered)}"
    return [f"{note}. The suite has larger ones, and `programs` in the rubric raises the limit"] if lowered else []


class _Session:
    """One run over a class. From the start, the result has a grade for everybody."""

    def __init__(
        self,
        assignment: Assignment,
        submissions: Sequence[Submission],
        resources: Resources,
        records: Records,
        result: ClassResult,
    ) -> None:
        self._assignment, self._resources, self._records, self._result = assignment, resources, records, result
        result.grades = [Grade(each, assignment.rubric, self._all(Mark.unmarked(NOT_YET))) for each in submissions]
        self._jobs = assignment.options.jobs or usable_cores()
        self.done, self.has_begun = 0, False

    def _all(self, mark: Mark) -> list[Mark]:
        return completed(self._assignment, [], mark)

    def run(self) -> None:
        pending = self._recall()
        if any(not each.submission.problem for each in self._result.grades):
            try:
                preparation = prepare(self._assignment, self._records.prepared)
            except (Stopped, InternalError) as error:
                cause = error if isinstance(error, Stopped) else f"failed: {error}"
                for _, grades in pending:
                    self._finish(grades, self._all(Mark.unmarked(f"making the suite {cause}")))
            else:
                self._result.notes += _lowered_bounds(self._assignment, preparation)
                self._result.warnings += preparation.warnings
                self._result.warnings += [f"{line}; see --check-rubric" for line in weaknesses(preparation)]
                self._mark(pending, preparation)
        self.publish()
        if self._resources.pdfs and self._assignment.seconds_left() != 0:
            self._hand_out()

    def _recall(self) -> list[tuple[Script, list[Grade]]]:
        """What is left to mark. The members of a group have one script."""
        assignment, result = self._assignment, self._result
        language, by_entry = assignment.load()[0], defaultdict(list)
        for each in result.grades:
            if each.submission.problem:
                self._finish([each], self._all(Mark(Verdict.ERROR, reason=each.submission.problem)))
            else:
                by_entry[_entry(each.submission, assignment.rubric)].append(each)
        pending, kept = [], list[Grade]()
        for entry, grades in by_entry.items():
            files = fingerprint(sources(assignment, language, entry))
            script = Script(assignment, entry, files, grades[0].submission.digest)
            if marks := None if self._resources.fresh else self._records.recall(script):
                self._finish(grades, marks)
                kept += grades
            else:
                pending.append((script, grades))
        if kept:
            result.notes.append(f"{len(kept)} unchanged since an earlier run, and not marked again; --fresh would")
        passes = [mark for each in kept for mark in each.marks if mark.verdict == Verdict.NO_COUNTEREXAMPLE]
        if any(mark.cross_checked is None for mark in passes):
            result.warnings.append("some saved passes are from a release that did not cross-check them; use --fresh")
        elif any(mark.suite is None for mark in passes):
            result.warnings.append("some saved passes are from a release that did not run the suite; use --fresh")
        return pending

    def _mark(self, pending: list[tuple[Script, list[Grade]]], preparation: Preparation) -> None:
        if not pending:
            return
        options = replace(self._assignment.options, announce=None)
        assignment = replace(self._assignment, papers=tuple(preparation.papers), options=options)
        scripts, referee = [replace(script, assignment=assignment) for script, _ in pending], Referee(assignment)
        self.publish()
        with contextlib.closing(mark_all(scripts, self._jobs, self._resources.scheduler)) as reports:
            for number, claimed, is_last in reports:
                grades = pending[number][1]
                if is_last:
                    marks = list(map(referee.decide, claimed))
                    self._records.save(scripts[number], marks)
                    self._finish(grades, marks)
                    self.publish(f"; {grades[0].submission.name} has {points(grades[0].score)}")
                elif len(self._result.grades) == 1:
                    grades[0].marks, self.has_begun = list(map(referee.decide, claimed)), True
                    self._records.export(grades)

    def _finish(self, grades: list[Grade], marks: list[Mark]) -> None:
        for each in grades:
            each.marks, self.done, self.has_begun = marks, self.done + 1, True
            self._records.give_feedback(each)

    def publish(self, latest: str = "") -> None:
        self._records.export(self._result.grades if self.has_begun else [])
        if announce := self._assignment.options.announce:
            announce("graded", f"{self.done} of {len(self._result.grades)}{latest}")

    def _hand_out(self) -> None:
        """The grades stand whatever happens here."""
        failures = {}
        try:
            for each, pdf in typeset_all(self._result.grades, self._jobs):
                if isinstance(pdf, bytes):
                    self._records.hand_out(each, pdf)
                else:
                    failures[each.submission.name] = pdf
        except UsageError as error:
            failures["some students"] = str(error)
        if failures:
            self._result.warnings.append(f"no PDF for {', '.join(failures)}: {next(iter(failures.values()))}")


def _entry(submission: Submission, rubric: Rubric) -> str:
    entry = absolute(submission.entry)
    return f"{entry}:{rubric.function}" if rubric.function and not split_reference(entry)[1] else entry


def _conclude(result: ClassResult, submissions: list[Submission]) -> None:
    verdicts = [each.verdict for each in result.grades]
    if all(each.problem for each in submissions):
        result.verdict, result.error = Verdict.ERROR, submissions[0].problem
    elif Verdict.COUNTEREXAMPLE in verdicts:
        result.verdict = Verdict.COUNTEREXAMPLE
    elif undecided := len(submissions) - verdicts.count(Verdict.NO_COUNTEREXAMPLE):
        result.reason = f"{undecided} of {len(submissions)} submissions could not be marked to the end"
    else:
        result.verdict = Verdict.NO_COUNTEREXAMPLE

"""`grade`: find the submissions, have each marked, decide the verdicts, and keep the files up to date."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tcverify.equivalence.students import entry_names, namespace_of
from tcverify.errors import Halt, Stopped, UsageError
from tcverify.grading.examiner import Assignment, Script, sources
from tcverify.grading.feedback import ClassResult
from tcverify.grading.marks import Grade, Mark
from tcverify.grading.records import Records
from tcverify.grading.referee import Referee
from tcverify.grading.rubric import Rubric
from tcverify.grading.sittings import mark_all
from tcverify.grading.submissions import Finder, Submission, absolute, dependencies, fingerprint
from tcverify.model.definition import require_bound
from tcverify.model.outcomes import Verdict
from tcverify.runtime.host import resident_memory, usable_cores
from tcverify.runtime.loading import split_reference
from tcverify.search.options import Options
from tcverify.search.registry import only_samples

#: With what tcverify itself needs, one submission then stays inside Gradescope's 768 MB.
DEFAULT_MEGABYTES = 512
_LEAST_MEGABYTES = 64


@dataclass(frozen=True)
class Resources:
    """Where submissions are marked, and whether those of an earlier run are marked again."""

    scheduler: str | None = None
    megabytes: int = DEFAULT_MEGABYTES
    fresh: bool = False

    def __post_init__(self) -> None:
        require_bound("memory, in MB,", self.megabytes, _LEAST_MEGABYTES)


def grade(
    reference: str, given: Sequence[str], rubric: Rubric, options: Options, resources: Resources, records: Records
) -> ClassResult:
    """Ctrl-C ends it early, with the grades that were finished."""
    if only_samples(options.engine):
        raise UsageError("guided search only samples programs, so it cannot give a grade; choose another --engine")
    options.require_whole_programs("grade")
    width = rubric.width if options.width is None else options.width
    settings = replace(options, fuel=options.fuel or rubric.fuel, width=width, announce=None)
    assignment = Assignment(absolute(reference), rubric, settings, resources.megabytes << 20)
    options.load(reference)  # so that a complaint spells its name as the user did
    referee = Referee(assignment)
    theirs = [*namespace_of(referee.language, referee.syntax).files, *dependencies(assignment.reference)[:1]]
    excluded = {Path(path).resolve() for path in (*theirs, records.feedback.parent)}
    names = [rubric.function] if rubric.function else entry_names(referee.language)
    submissions, helpers = Finder(names, rubric.file, excluded).find(given)

    grades: dict[Submission, Grade] = {}
    pending: list[tuple[Submission, Script]] = []
    result = ClassResult("grade", reference, Verdict.INCONCLUSIVE, options.engine)
    if helpers:
        result.notes.append(f"taken for helpers or tests, and not graded: {', '.join(helpers)}")
    if resident_memory() is None:
        result.warnings.append("the memory limit is off: this machine does not say how much a process uses")

    def finish(submission: Submission, marks: list[Mark]) -> None:
        grades[submission] = Grade(submission, rubric, marks)
        records.give_feedback(grades[submission])

    def publish(latest: str) -> None:
        result.grades = [grades[each] for each in submissions if each in grades]
        records.export(result.grades)
        if options.announce:
            options.announce("graded", f"{len(grades)} of {len(submissions)}{latest}")

    try:
        for submission in submissions:
            script = _script(assignment, submission)
            if submission.problem:
                finish(submission, [Mark(Verdict.ERROR, reason=submission.problem) for _ in rubric.rows])
            elif marks := None if resources.fresh else records.recall(script):
                finish(submission, marks)
            else:
                pending.append((submission, script))
        if kept := sum(not each.problem for each in grades):
            result.notes.append(f"{kept} unchanged since an earlier run, and not marked again; --fresh would")
        passes = [mark for each in grades.values() for mark in each.marks if mark.verdict == Verdict.NO_COUNTEREXAMPLE]
        if any(mark.cross_checked is None for mark in passes):
            result.warnings.append("some saved passes are from a release that did not cross-check them; use --fresh")
        if scripts := [script for _, script in pending]:
            result.warnings += referee.rehearse()
            publish("")
            with contextlib.closing(mark_all(scripts, options.jobs or usable_cores(), resources.scheduler)) as done:
                for index, claimed in done:
                    (submission, script), marks = pending[index], list(map(referee.decide, claimed))
                    records.save(script, marks)
                    finish(submission, marks)
                    publish(f"; {submission.name} has {grades[submission].score:g}")
    except KeyboardInterrupt:
        result.stopped = Stopped(Halt.INTERRUPTED)
        result.notes.append(f"interrupted after {len(grades)} of {len(submissions)}; the same command resumes")
    publish("")
    result.warnings += dict.fromkeys(line for each in result.grades for mark in each.marks for line in mark.warnings)
    result.warnings += records.warnings
    result.written = records.written() if grades else []
    result.seconds["total"] = time.monotonic() - options.started
    _conclude(result, submissions)
    if unwritten := records.unwritten():
        result.error = result.error or f"the grades could not be written to {', '.join(map(str, unwritten))}"
    return result


def _script(assignment: Assignment, submission: Submission) -> Script:
    entry, function = absolute(submission.entry), assignment.rubric.function
    if function and not split_reference(entry)[1]:
        entry += f":{function}"
    return Script(assignment, entry, "" if submission.problem else fingerprint(sources(assignment, entry)))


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

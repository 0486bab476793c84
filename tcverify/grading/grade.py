"""`grade`: find the submissions, have each marked, decide the verdicts, and keep the files up to date."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tcverify.errors import UsageError
from tcverify.grading.feedback import by_witness, class_report
from tcverify.grading.grades import Grade, Mark
from tcverify.grading.marking import Assignment, Task, sources
from tcverify.grading.pool import run_here, run_on_cluster
from tcverify.grading.records import Records
from tcverify.grading.referee import Referee
from tcverify.grading.rubric import Rubric
from tcverify.grading.submissions import Finder, Submission, absolute, dependencies, fingerprint
from tcverify.language.definition import require_bound
from tcverify.language.loading import split_reference
from tcverify.queries.options import Options
from tcverify.queries.result import COUNTEREXAMPLE, ERROR, INCONCLUSIVE, NO_COUNTEREXAMPLE, Result
from tcverify.queries.students import entry_names, namespace_of

#: With what tcverify itself needs, one submission then stays inside Gradescope's 768 MB.
DEFAULT_MEGABYTES = 512
_LEAST_MEGABYTES = 64


@dataclass(frozen=True)
class Resources:
    """Where submissions are marked, and whether those of an earlier run are marked again."""

    jobs: int | None = None
    scheduler: str | None = None
    megabytes: int = DEFAULT_MEGABYTES
    fresh: bool = False

    def __post_init__(self) -> None:
        require_bound("jobs", self.jobs)
        require_bound("memory, in MB,", self.megabytes, _LEAST_MEGABYTES)


@dataclass(repr=False)
class ClassResult(Result):
    grades: list[Grade] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)


def grade(
    reference: str, given: Sequence[str], rubric: Rubric, options: Options, resources: Resources, records: Records
) -> ClassResult:
    """Ctrl-C ends it early, with the grades that were finished."""
    if options.engine == "explore":
        raise UsageError("guided search only samples programs, so it cannot give a grade; choose another --engine")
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
    pending: list[tuple[Submission, Task]] = []
    result = ClassResult("grade", reference, INCONCLUSIVE, options.engine)
    result.notes += [f"taken for helpers or tests, and not graded: {', '.join(helpers)}"] * bool(helpers)

    def finish(submission: Submission, marks: list[Mark]) -> None:
        grades[submission] = Grade(submission, rubric, marks)
        records.give_feedback(grades[submission])

    def publish(news: str) -> None:
        result.grades = [grades[each] for each in submissions if each in grades]
        records.export(result.grades)
        if options.announce:
            options.announce("graded", f"{len(grades)} of {len(submissions)}{news}")

    try:
        for submission in submissions:
            task = _task(assignment, submission)
            if submission.problem:
                finish(submission, [Mark(ERROR, reason=submission.problem) for _ in rubric.rows])
            elif marks := None if resources.fresh else records.recall(task):
                finish(submission, marks)
            else:
                pending.append((submission, task))
        if kept := sum(not each.problem for each in grades):
            result.notes.append(f"{kept} unchanged since an earlier run, and not marked again; --fresh would")
        passes = [mark for each in grades.values() for mark in each.marks if mark.verdict == NO_COUNTEREXAMPLE]
        if any(mark.cross_checked is None for mark in passes):
            result.warnings.append("some saved passes are from a release that did not cross-check them; use --fresh")
        if tasks := [task for _, task in pending]:
            result.warnings += referee.rehearse()
            publish("")
            scheduler, jobs = resources.scheduler, resources.jobs or _cores()
            with contextlib.closing(run_on_cluster(tasks, scheduler) if scheduler else run_here(tasks, jobs)) as done:
                for index, claimed in done:
                    (submission, task), marks = pending[index], list(map(referee.decide, claimed))
                    records.save(task, marks)
                    finish(submission, marks)
                    publish(f"; {submission.name} has {grades[submission].score:g}")
    except KeyboardInterrupt:
        result.interrupted = True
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


def _task(assignment: Assignment, submission: Submission) -> Task:
    entry, function = absolute(submission.entry), assignment.rubric.function
    if function and not split_reference(entry)[1]:
        entry += f":{function}"
    return Task(assignment, entry, "" if submission.problem else fingerprint(sources(assignment, entry)))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _conclude(result: ClassResult, submissions: list[Submission]) -> None:
    verdicts = [each.verdict for each in result.grades]
    if all(each.problem for each in submissions):
        result.verdict, result.error = ERROR, submissions[0].problem
    elif COUNTEREXAMPLE in verdicts:
        result.verdict = COUNTEREXAMPLE
    elif undecided := len(submissions) - verdicts.count(NO_COUNTEREXAMPLE):
        result.reason = f"{undecided} of {len(submissions)} submissions could not be marked to the end"
    else:
        result.verdict = NO_COUNTEREXAMPLE
    groups = [
        {"kind": kind, "program": program, "names": names} for (kind, program), names in by_witness(result.grades)
    ]
    result.extra = {"submissions": [each.to_json() for each in result.grades], "witnesses": groups}


def describe(result: Result) -> str:
    """The report for a terminal."""
    if not isinstance(result, ClassResult) or not result.grades:
        return f"Inconclusive: {result.reason}."
    passed = sum(each.verdict == NO_COUNTEREXAMPLE for each in result.grades)
    lines = [class_report(result.grades), ""]
    lines.append(f"{passed} of {len(result.grades)} agree with {result.language}; {result.seconds['total']:.1f} s.")
    for number, row in enumerate(result.grades[0].rubric.rows):
        marks = [each.marks[number] for each in result.grades]
        bounds = next((mark.searched for mark in marks if mark.finished and mark.searched), None)
        lines += [f"Searched{f' for {row.name}' * (len(result.grades[0].marks) > 1)}: {bounds}."] * bool(bounds)
    lines += [f"Written: {', '.join(map(str, result.written))}"] * bool(result.written)
    lines += [f"error: {result.error}"] if result.error and result.verdict != ERROR else []
    return "\n".join(lines + [f"note: {n}" for n in result.notes] + [f"warning: {w}" for w in result.warnings])

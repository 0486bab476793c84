"""Marking one submission, in a process of its own. Only a child of that process ever imports a student's code."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

from tcverify.errors import Halt, Stopped, UsageError
from tcverify.external.asking import open_session
from tcverify.grading.assignment import Assignment, Script, sources
from tcverify.grading.interfaces import NeedsContext, load_function
from tcverify.grading.marks import Mark
from tcverify.grading.program_checkers import ProgramTester, command_in, prepare
from tcverify.grading.python_checkers import FunctionTester
from tcverify.grading.scoring import FAILURES, failure, score
from tcverify.grading.stopwatch import Allowance, supervise
from tcverify.grading.submissions import fingerprint
from tcverify.model.definition import Language
from tcverify.model.outcomes import Verdict
from tcverify.model.syntax import Syntax
from tcverify.runtime.importing import GUARD_ADVICE
from tcverify.runtime.workers import Task

_SECONDS_TO_IMPORT = 10.0
#: Each step of a row stops itself. This many timeouts and seconds more are for a process that is stuck all the same.
_MOST_TIMEOUTS, _SECONDS_TO_SPARE = 30, 120.0
_IMPORTING, _IMPORTED = "importing", "imported"


def mark(script: Script) -> Iterator[list[Mark]]:
    """The marks so far, again and again. The last list has one for each row, whatever goes wrong."""
    assignment, marks = script.assignment, list[Mark]()
    try:
        language, syntax = assignment.load()
        is_there = not assignment.rubric.command or os.path.isdir(script.entry)
        if not is_there or fingerprint(sources(assignment, language, script.entry)) != script.fingerprint:
            raise UsageError(
                "its files, or the reference's, have changed or are not on the machine that was to mark it"
            )
        for marks in _mark_program(script, language, syntax) if assignment.rubric.command else _mark_function(script):
            yield marks
    except FAILURES as error:
        yield completed(assignment, marks, failure(error))


def completed(assignment: Assignment, marks: list[Mark], rest: Mark) -> list[Mark]:
    return marks + [replace(rest) for _ in assignment.rubric.rows[len(marks) :]]


def _mark_program(script: Script, language: Language, syntax: Syntax) -> Iterator[list[Mark]]:
    prepare(script.entry, script.assignment.rubric)
    with open_session(command_in(script.entry, script.assignment)) as session:
        yield from score(ProgramTester(script.assignment, language, syntax, session))


def _mark_function(script: Script) -> Iterator[list[Mark]]:
    assignment, stage = script.assignment, ""
    import_module("pygraphviz")  # its libraries map over 100 MB, which must not count against the submission's memory
    try:
        for item in supervise(Task(partial(_import_and_score, script), memory=assignment.memory)):
            if isinstance(item, list):
                yield item
            else:
                stage = str(item)
    except Stopped as stop:
        if stage != _IMPORTING or stop.reason is Halt.KILLED or stop.detail == "SIGTERM":
            raise
        yield completed(assignment, [], Mark(Verdict.ERROR, reason=_why_no_import(stop, assignment)))


def _import_and_score(script: Script) -> Iterator[Allowance | str | list[Mark]]:
    assignment, timeout = script.assignment, script.assignment.options.timeout
    language, syntax = assignment.load()
    yield _IMPORTING
    yield Allowance(min(timeout or math.inf, _SECONDS_TO_IMPORT))
    try:
        function = load_function(script.entry, language, syntax, assignment.rubric)
    except UsageError as error:
        yield completed(assignment, [], _refusal(error, script))
        return
    yield _IMPORTED
    yield Allowance(timeout and _MOST_TIMEOUTS * timeout + _SECONDS_TO_SPARE)
    yield from score(FunctionTester(assignment, language, syntax, function))


def _refusal(error: UsageError, script: Script) -> Mark:
    folder = os.path.join(os.path.dirname(script.entry), "")
    reason = str(error).replace(folder, "") if os.path.isabs(folder) else str(error)
    if reason.endswith(MemoryError.__name__):
        reason += f": it ran out of memory; the limit is {script.assignment.memory >> 20} MB"
    return Mark(Verdict.ERROR, reason=reason, warnings=[error.advice] if isinstance(error, NeedsContext) else [])


def _why_no_import(stop: Stopped, assignment: Assignment) -> str:
    if stop.reason is Halt.TIMED_OUT:
        return f"the import timed out: it was still running {stop.detail}. {GUARD_ADVICE}"
    limit = f"; the limit is {assignment.memory >> 20} MB" if stop.reason is Halt.OUT_OF_MEMORY else ""
    return f"importing the submission {stop}{limit}"

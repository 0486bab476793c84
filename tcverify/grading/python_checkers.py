"""Trying a checker in Python: on given programs with fuel, and on a row's bounds with the engines."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from tcverify.blame.accusing import Accuser
from tcverify.conformance.cases import Case
from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.differences import compare
from tcverify.equivalence.disagreement import diff_question
from tcverify.errors import Halt, Nondeterministic, Stopped
from tcverify.grading.assignment import Assignment, Paper
from tcverify.grading.interfaces import Function
from tcverify.grading.marks import Hold
from tcverify.grading.stopwatch import Allowance, Stopwatch, supervise
from tcverify.grading.testers import Quarantine, Search, Tester, Unfinished
from tcverify.model.consulting import patience_for
from tcverify.model.definition import Language
from tcverify.model.outcomes import Fault, Verdict
from tcverify.model.reading import read_program
from tcverify.model.space import Space
from tcverify.model.syntax import Syntax
from tcverify.report import text
from tcverify.report.result import Result
from tcverify.runtime.survey import Survey
from tcverify.runtime.workers import Task
from tcverify.search.answer import Answer
from tcverify.search.inquiry import search
from tcverify.search.policy import Plan
from tcverify.search.question import Bounds, Job, Question
from tcverify.search.registry import AUTO, REFERENCE_ENGINE
from tcverify.search.replay import MORE_FUEL
from tcverify.search.runner import Runner
from tcverify.soundness.attribution import Attribution

#: Enumeration is the better engine up to this many programs; for code that assigns attributes, up to the second.
_FEW_PROGRAMS, _FEW_FOR_UNIFICATION = 20_000, 20_000_000
#: Beyond this many, enumeration has no hope, and the symbolic engine gets all the time instead of half.
_MANY_PROGRAMS = 1_000_000_000
#: Enumeration's work is bounded by the number of programs, so it is given many timeouts, and a slow machine still
#: finishes it. Where it has no hope, it gets a small part of one.
_TIMEOUTS_TO_ENUMERATE, _GLANCE = 4, 1 / 6
#: How many outcomes a worker sends at a time, and the seconds that it has for them.
_BATCH, _SECONDS_TO_A_HANG = 100, 3.0
#: How many programs are run again without putting the checker's state back.
_PROBES = 100
#: A worker that ends in one of these ways was ended from outside, or is a solver.
_NOT_THE_SUBMISSIONS = Halt.KILLED, Halt.SOLVER_ABORTED, Halt.SOLVER_GAVE_UP, Halt.NO_AUDIT


class FunctionTester(Tester):
    def __init__(self, assignment: Assignment, reference: Language, syntax: Syntax, function: Function) -> None:
        super().__init__(assignment, reference, syntax, function.student)
        self._function, self._batch = function, _BATCH
        #: The programs that have ended a worker.
        self._fatal: dict[str, Unfinished] = {}

    def replay(self, finding: Disagreement) -> str:
        return self._function.replay(finding)

    def _explain(self, case: Case) -> Disagreement:
        finding, student = super()._explain(case), self.student
        job = Job(diff_question(student, self.reference, self.syntax), Bounds(fuel=self.fuel))
        accuser = Accuser(job, None if job.question.dialect else self.reference.show, student.reference_files)
        result = Result("diff", None, Verdict.COUNTEREXAMPLE, findings=[finding])
        Attribution(accuser, self.assignment.options, "diff").complete(result)
        return finding

    def run(self, cases: Sequence[Case], thoroughly: bool) -> None:
        if fatal := next((self._fatal[case.program] for case in cases if case.program in self._fatal), None):
            raise fatal
        if all(case.program in self.faults for case in cases):
            return
        question = diff_question(self.student, self.reference, self.syntax)
        seconds, stretch = self.assignment.allowance()
        watch, latest = Stopwatch(stretch=stretch), None
        fuel = self.assignment.fuel_for_the_suite(self.reference)
        outcomes = partial(_outcomes, question, fuel, cases, dict(self.faults), thoroughly, self._batch)
        try:
            for item in supervise(Task(outcomes, memory=self.assignment.memory)):
                if isinstance(item, str):
                    latest = item
                elif isinstance(item, dict):
                    self.faults |= item
                if seconds is not None and watch() > seconds:
                    raise Unfinished(f"the suite {Stopped.after(seconds)}")
        except Stopped as stop:
            if self._batch > 1:  # go on from the last batch, naming each program
                self._batch = 1
                return self.run(cases, thoroughly)
            cause = (
                "hangs where there is no fuel, as in a library or a sleep" if stop.reason is Halt.TIMED_OUT else stop
            )
            self._fatal[latest or ""] = Unfinished(f"the run of {latest or 'the suite'} {cause}", _hold_for(stop))
            raise self._fatal[latest or ""] from None

    def search(self, paper: Paper, without: Collection[str] = ()) -> Search:
        options = replace(self.assignment.options, depth=paper.depth, size=paper.size)
        answers: list[Answer] = []
        is_lost = not without and bool(self.smallest_failures(paper.cases))

        def ask(job: Job) -> Answer:
            answers.append(_repeatably(job, self.assignment, is_lost))
            return answers[-1]

        result = compare(self.student, self.reference, self.grammar_of(paper, without), options, ask)
        if result.interrupted:
            raise KeyboardInterrupt
        searched = result.searched
        assert searched is not None
        is_doubtful = result.verdict == Verdict.INCONCLUSIVE
        return Search(
            [each for each in result.findings if isinstance(each, Disagreement)],
            f"{text.extent(searched)} ({text.settings(searched)})" if searched.depth != 0 else "",
            Unfinished(result.reason or "", _hold_for(result.stopped)) if is_doubtful else None,
            not any(answer.stopped for answer in answers),
            searched.cross_checked,
            result.warnings,
        )


def _hold_for(stop: Stopped | None) -> Hold:
    return Hold.UNMARKED if stop and stop.reason in _NOT_THE_SUBMISSIONS else Hold.UNDECIDED


def _outcomes(
    question: Question,
    fuel: int,
    cases: Sequence[Case],
    known: Mapping[str, Fault | None],
    thoroughly: bool,
    batch: int,
) -> Iterator[Allowance | str | dict[str, Fault | None]]:
    """Only for a worker. `fuel` is what the reference had, and a run is not called endless without far more."""
    runner, quarantine = Runner(question, fuel * MORE_FUEL), Quarantine()
    yield Allowance(_SECONDS_TO_A_HANG + patience_for(question.commands))
    unsent: dict[str, Fault | None] = {}
    ended = []
    for case in cases:
        if quarantine.holds(case):
            continue
        fault = known.get(case.program)
        if case.program not in known:
            if batch == 1:
                yield case.program
            tree = read_program(case.program, question.syntax)
            label = runner.run(tree).label
            fault = unsent[case.program] = (
                label if isinstance(label, Fault) and label != Fault.REFERENCE_CRASH else None
            )
            ended += [] if label == question.overflow else [(case, tree, label)]
        if len(unsent) >= batch or fault == question.overflow:
            yield unsent
            unsent = {}
        if fault == question.overflow:
            if not thoroughly:
                break
            quarantine.add(case)
    yield unsent
    if any(isinstance(label, Fault) for _, _, label in ended):
        return
    runner.restore()
    for case, tree, label in ended[:: len(ended) // _PROBES + 1] * 2:
        if runner.run(tree, restore=False).label != label:
            raise Nondeterministic(
                f"the checker is nondeterministic: its answer for {case.program} changes once it has checked other "
                "programs. The likely cause is state kept between runs, such as a global or a mutable default argument"
            )
        yield from [case.program] if batch == 1 else []


def _repeatably(job: Job, assignment: Assignment, is_lost: bool) -> Answer:
    """Choose the engine from the bounds and the code alone, so that the clock has no say in the witness.

    Assigning attributes is the mark of unification, on which the symbolic engine does badly. Should it fail to
    finish all the same, enumeration gets a turn: the two agree on every verdict and on the size of every witness.
    If the row `is_lost` already, the search is only for better feedback, and not worth a long wait.
    """

    def attempt(engine: str, timeouts: float, linger: float | None = None) -> Answer:
        seconds, stretch = assignment.allowance(timeouts)
        plan = Plan(engine, seconds, repeatable=True, linger=linger, memory=assignment.memory)
        return search(job, replace(plan, clock=Stopwatch(stretch=stretch)))

    if assignment.options.engine != AUTO:
        return attempt(assignment.options.engine, 1)
    question, survey = job.question, Survey()
    survey.walk([question.premise, question.conclusion])
    programs = Space(question.syntax).count(job.bounds.depth, job.bounds.size)
    if question.commands or programs <= (_FEW_FOR_UNIFICATION if survey.written else _FEW_PROGRAMS):
        return attempt(REFERENCE_ENGINE, 1 if is_lost else _TIMEOUTS_TO_ENUMERATE)
    feasible = programs <= _MANY_PROGRAMS
    first = attempt(AUTO, 0.5 if feasible else 1)
    if not first.stopped or first.interrupted or (first.witnesses and not feasible):
        return first
    if feasible:
        second = attempt(REFERENCE_ENGINE, 0.5 if is_lost or first.witnesses else _TIMEOUTS_TO_ENUMERATE)
    else:  # even where it cannot finish, it finds the small program on which a checker eats all its memory
        second = attempt(REFERENCE_ENGINE, _GLANCE, linger=0)
    if feasible and not second.stopped:
        return second
    stopped = second.stopped if feasible else first.stopped
    return replace(max(first, second, key=lambda answer: len(answer.witnesses)), stopped=stopped)

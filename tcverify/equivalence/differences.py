"""`diff`: search for each kind of disagreement between two checkers, and explain what was found."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from tcverify.blame.accusing import Accuser
from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.disagreement import ACCEPTED, diff_question, harm_question
from tcverify.equivalence.restating import explain_disagreement, failure_of_error_kind
from tcverify.equivalence.side_by_side import DiffResult
from tcverify.equivalence.students import Student, StudentLike, load_student, name_of_student
from tcverify.errors import Nondeterministic, Refusal, Stopped, UsageError
from tcverify.explain.retracing import explain
from tcverify.explain.transcript import Explanation
from tcverify.model.consulting import patience_for
from tcverify.model.definition import Language
from tcverify.model.examples import read_examples
from tcverify.model.grammar import compile_grammar
from tcverify.model.judging import checker_only, runs_untyped
from tcverify.model.outcomes import Fault
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Syntax, is_of_sort, size_of
from tcverify.report.caveats import Subject, result_of
from tcverify.report.result import Finding
from tcverify.report.text import replay_command
from tcverify.runtime.program_text import Reader
from tcverify.search.answer import Answer, Witness
from tcverify.search.inquiry import search
from tcverify.search.options import LanguageLike, Options
from tcverify.search.policy import Plan
from tcverify.search.question import Job, Reaches
from tcverify.search.registry import AUTO, is_inductive, only_samples
from tcverify.search.replay import run_alone
from tcverify.soundness.attribution import Attribution

Ask: TypeAlias = Callable[[Job], Answer]

#: Seconds to look for further kinds after one is found.
_LINGER_WITH_NO_BOUND, _LINGER_IN_A_DEFAULT_BOUND = 3.0, 10.0
_SECONDS_FOR_ONE_RUN = 10.0


class ReferenceCrash(UsageError):
    """The reference raised something that is not a rejection, so there is nothing to compare with."""


def diff(student: StudentLike, reference: LanguageLike, options: Options) -> DiffResult:
    """Look for a smallest program of each kind on which the student's checker and the reference disagree."""
    language, name = options.load(reference)
    syntax = options.syntax(language)
    loaded = load_student(student, language, syntax.whole or syntax, options.timeout)
    language = _with_examples_of(loaded.language, language, options.timeout)
    started = time.monotonic()

    def ask(job: Job) -> Answer:
        plan = options.plan()
        if plan.timeout is not None and len(job.question.goals) == 1:  # the second search has what the first left
            left = round(plan.timeout - (time.monotonic() - started), 1)
            plan = replace(plan, timeout=max(left, min(plan.timeout / 4, 5)))
        if is_inductive(plan.engine) and len(job.question.goals) == 1:
            plan = replace(plan, engine=AUTO, timeout=min(plan.timeout or _LINGER_WITH_NO_BOUND, _LINGER_WITH_NO_BOUND))
        return search(job, replace(plan, linger=_linger(job, plan)))

    result = compare(loaded, language, syntax, options, ask)
    result.language = name_of_student(student)
    runs = runs_untyped(language)
    result.reference, result.replay = name, replay_command(name, options.fuel_for(language), language.fuel, runs)
    return result


def _with_examples_of(student: Language | None, reference: Language, timeout: float | None) -> Language:
    """The student's may be made of its own classes."""
    if student is None or not student.examples or student.examples is reference.examples:
        return reference
    syntax = compile_grammar(student.grammar, student.width, domains=student.domains)
    reader = Reader(student, syntax, timeout)
    trees = read_examples(student.examples, syntax, lambda text, _: reader.read(text))
    texts = [to_sexpr(tree, syntax.start) for tree in trees]
    return replace(reference, examples=(*reference.examples, *texts))


def _linger(job: Job, plan: Plan) -> float | None:
    """Bounds that were asked for are searched to the end, by an engine that can reach it."""
    if only_samples(plan.engine) or job.bounds.endless:
        return _LINGER_WITH_NO_BOUND
    return _LINGER_IN_A_DEFAULT_BOUND if job.minimal_at_any_depth else None


def compare(student: Student, reference: Language, syntax: Syntax, options: Options, ask: Ask) -> DiffResult:
    """The result of `diff` on one grammar, where `ask` runs each search."""
    job = options.job(reference, diff_question(student, reference, syntax))
    withheld = student.reference_files if student.files - student.reference_files else frozenset[str]()
    show = None if job.question.dialect else reference.show
    attribution = Attribution(Accuser(job, show, withheld), options, "diff")
    answer = attribution.search(ask)
    if attribution.goes_on:  # a larger program that goes wrong may do so for another cause
        ask = _nothing
    findings: list[Finding] = []
    notes: list[str] = []
    for witness in answer.witnesses.values():
        if witness.label == Fault.REFERENCE_CRASH:
            explanation = explain(checker_only(reference), syntax, witness.tree, job.bounds.fuel)
            where = f" ({explanation.place.file}:{explanation.place.line})" if explanation.place else ""
            cause = failure_of_error_kind(reference, witness.tree) or f"{explanation.message}{where}"
            raise ReferenceCrash(f"the reference crashes on {to_sexpr(witness.tree, syntax.start)}: {cause}")
    for witness in answer.witnesses.values():
        try:
            findings.append(_finding(student, reference, job, witness, answer, ask, notes))
        except KeyboardInterrupt:
            answer.interrupt()
            findings.append(Disagreement.of(witness, syntax, Explanation()))
    if answer.covered and Reaches(ACCEPTED) in answer.covered.missing:
        answer.covered = replace(answer.covered, admitted=False)
    findings.sort(key=lambda finding: finding.size)
    subject = Subject("is accepted by the reference", "the reference")
    result = result_of("diff", None, job, answer, findings, options.started, subject)
    if findings and answer.suspicion and answer.suspicion.rule:
        notes.append(f"the checkers differ in the rule for {answer.suspicion.rule}")
    result.claim, result.notes = "the two checkers agree", notes + result.notes
    attribution.complete(result)
    return DiffResult.extending(result, "diff")


def _nothing(job: Job) -> Answer:
    return Answer()


def _finding(
    student: Student, reference: Language, job: Job, witness: Witness, answer: Answer, ask: Ask, notes: list[str]
) -> Disagreement:
    """For a checker that accepts too much, a program that goes wrong is preferred to the smallest."""
    syntax, fuel = job.question.syntax, job.bounds.fuel
    harmful = None
    if witness.label == Fault.ACCEPTS_TOO_MUCH and runs_untyped(reference) and not answer.interrupted:
        harmful = _harmful(
            replace(job, question=harm_question(student, reference, syntax, fuel)), witness, answer, ask, notes
        )
    if harmful is None:
        return explain_disagreement(student, reference, syntax, witness, fuel)
    larger = size_of(harmful.tree) > size_of(witness.tree)
    minimal = witness.minimal and not larger and (harmful is witness or is_of_sort(harmful.tree, syntax.start))
    witness_of_harm = replace(witness, tree=harmful.tree, minimal=minimal)
    finding = explain_disagreement(student, reference, syntax, witness_of_harm, fuel, goes_wrong=True)
    finding.smaller = to_sexpr(witness.tree, syntax.start) if larger else None
    return finding


def _harmful(job: Job, smallest: Witness, answer: Answer, ask: Ask, notes: list[str]) -> Witness | None:
    try:
        timeout = _SECONDS_FOR_ONE_RUN + patience_for(job.question.commands)
        label = run_alone(job.question, smallest.tree, job.bounds.fuel, timeout)
        if label == Fault.HARMFUL:
            return smallest
        if job.bounds.endless:
            job = replace(job, bounds=replace(job.bounds, size=2 * size_of(smallest.tree) + 3))
        second = ask(job)
    except (Refusal, Nondeterministic, Stopped) as error:
        notes.append(
            f"no program that goes wrong was sought: {'the evaluator ' if isinstance(error, Stopped) else ''}{error}"
        )
        return None
    if second.interrupted:
        answer.interrupt()
    if second.stopped and not second.witnesses:
        notes.append(f"the search for a program that goes wrong {second.stopped}")
    return second.witnesses.get(0)

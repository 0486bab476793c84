"""`prove`: soundness for programs of every size.

The induction is the one that `check` runs, rule by rule. Where that needs more than intervals of integers, or the user
gives an invariant, the last step is Horn clauses. If both fail, a bounded search looks for the reason.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from tcverify.errors import Disputed, Stopped, UsageError
from tcverify.files import write_atomically
from tcverify.model.definition import Language
from tcverify.model.outcomes import Ending, Verdict
from tcverify.model.source import signature_of
from tcverify.model.space import Space
from tcverify.model.transition_system import System
from tcverify.proof.conclusion import Attempt, Method
from tcverify.proof.presentation import ProofResult
from tcverify.report.result import Result, Searched
from tcverify.runtime.loading import load_function, load_subject
from tcverify.runtime.pool import isolated
from tcverify.search.answer import Answer
from tcverify.search.audit import Auditor
from tcverify.search.events import LEAST_CROSS_CHECKED, AnySize, Brief, Event
from tcverify.search.inquiry import answer_from, search, try_examples
from tcverify.search.options import LanguageLike, Options
from tcverify.search.question import Bounds, Job
from tcverify.search.registry import INDUCTIVE_ENGINE
from tcverify.soundness.claims import soundness_question
from tcverify.soundness.counterexamples import conclude_check, search_language

#: A function of a type and a value, its name in the language's file, or file.py:function.
Predicate: TypeAlias = "Callable[..., object] | str"

#: For a search that no flag has bounded.
_SEARCH_SECONDS = 10.0
#: A proof rule by rule comes soon or never: once no rule looks to the bottom of a type, a greater depth adds nothing.
_SECONDS_FOR_RULES, _TYPE_DEPTH = 10.0, 4
#: What stands for every integer when a proof is compared with CPython.
_SOME_INTEGERS = 0, 1, -1, 2, 7, 256, -(10**9), 2**64
#: How much deeper than the least program those may be. Each level may square a number, and nothing interrupts that.
_AUDITED_LEVELS = 12


def prove(
    given: LanguageLike | System,
    options: Options,
    invariant: Predicate | None = None,
    predicates: Sequence[Predicate] = (),
    smtlib: str | os.PathLike[str] | None = None,
) -> Result:
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    subject = load_subject(given, options.timeout) if isinstance(given, str | os.PathLike) else given
    if isinstance(subject, System):
        from tcverify.systems.safety import prove_system

        if predicates or smtlib:
            raise UsageError("--predicates and --smtlib are for languages; a system takes --invariant")
        return prove_system(subject, name, options, invariant)
    if invariant is not None and predicates:
        raise UsageError("give either an invariant or predicates, not both")
    if isinstance(predicates, str) or not isinstance(predicates, Sequence):
        predicates = [predicates]
    helpers = [_predicate(each, name, options) for each in (predicates if invariant is None else [invariant])]
    language = options.load(subject)[0]
    language.require_python("prove reads", "typecheck", "evaluate")
    return _Theorem(language, name, options).prove(helpers, invariant is not None, smtlib)


def _predicate(given: Predicate, language: str | None, options: Options) -> Callable[..., object]:
    function = load_function(given, language, options.timeout) if isinstance(given, str) else given
    try:
        signature_of(function).bind(None, None)
    except (TypeError, ValueError):
        shown = getattr(function, "__name__", repr(function))
        raise UsageError(f"{shown} must be a function of two arguments, a type and a value") from None
    return function


class _Theorem:
    """That a language is sound."""

    def __init__(self, language: Language, name: str | None, options: Options) -> None:
        self.language, self.name, self.options = language, name, options
        self.job = self.job_for(options)
        syntax = self.job.question.syntax
        self.every_int = "int" in syntax.domains and int not in {**language.domains, **options.domains}
        self.domains = {cls: values for cls, values in syntax.domains.items() if cls != "int" or not self.every_int}
        #: For the programs that the proof is compared with.
        self.sampled = replace(
            self.job_for(self.with_integers(_SOME_INTEGERS)), bounds=Bounds(fuel=self.job.bounds.fuel)
        )

    def job_for(self, options: Options) -> Job:
        language = self.language
        return options.job(language, soundness_question(language, options.syntax(language), options.fuel_for(language)))

    def with_integers(self, numbers: Iterable[int]) -> Options:
        chosen: dict[type, Sequence[object]] = {int: list(dict.fromkeys(numbers))} if self.every_int else {}
        return replace(self.options, domains={**self.options.domains, **chosen})

    def prove(
        self, helpers: list[Callable[..., object]], is_invariant: bool, smtlib: str | os.PathLike[str] | None
    ) -> ProofResult:
        """The examples come first: they may have literals and lists of which a proof says nothing."""
        job = replace(self.job, bounds=Bounds(fuel=self.job.bounds.fuel))
        tried = try_examples(job, self.options.remaining(1.0).plan()) if job.examples else Answer()
        if tried.witnesses or tried.stopped:
            attempt, result = Attempt(), conclude_check(self.language, self.name, job, tried, self.options)
            if not (tried.witnesses or tried.doubt):
                result.reason = f"running the examples {tried.stopped}"
        else:
            attempt, result = self.by_induction(helpers, is_invariant, smtlib)
            result.notes += [note for note in tried.notes if note not in result.notes]
        total = time.monotonic() - self.options.started
        result.seconds = {"encode": 0.0, "solve": 0.0, **result.seconds, "total": total}
        return ProofResult.extending(result, "prove", attempt=attempt, every_int=self.every_int)

    def by_induction(
        self, helpers: list[Callable[..., object]], is_invariant: bool, smtlib: str | os.PathLike[str] | None
    ) -> tuple[Attempt, Result]:
        syntax = self.job.question.syntax
        nothing = Searched(0, 0, self.job.bounds.fuel, syntax.width, syntax.limits, False, self.domains)
        result = Result("prove", self.name, Verdict.INCONCLUSIVE, "z3", searched=nothing, about=self.language.about)
        attempt = by_rules = self.by_rules() if self.job.question.has_rules and not helpers else Attempt()
        warnings: list[str] = []
        events: list[Event | Disputed] = []
        if not by_rules.proved or smtlib is not None:
            trying = partial(_try, self.language, self.job, self.sampled, self.every_int, helpers, is_invariant, smtlib)
            try:
                attempt, warnings, events = isolated(
                    trying, self.seconds_left(), shared=self.sampled.question.syntax.rules
                )
            except Stopped as stop:
                attempt, result.reason = Attempt(), f"the proof {stop}"
        if attempt.outside and any(rule.name == attempt.outside.split()[0] for rule in syntax.constructors):
            attempt.constructor = attempt.outside.split()[0]
        if attempt.proved and attempt is not by_rules:
            result = self.confirmed("z3", events, nothing)
        elif by_rules.proved and by_rules.claim:
            attempt, result = by_rules, self.confirmed(INDUCTIVE_ENGINE, [by_rules.claim], nothing)
        elif result.reason is None:
            if attempt.outside and by_rules.instance:  # the rules got further
                attempt = replace(by_rules, outside=attempt.outside)
            if attempt.method is None and attempt.outside and not by_rules.is_unfinished:
                result.reason = _failure(attempt)
            else:
                result, is_in_doubt = self.explain_failure(attempt)
                by_rules.claim = None if is_in_doubt else by_rules.claim
            if by_rules.outside and attempt.method is None and not result.findings:
                result.notes.append(by_rules.outside)
        if result.verdict == Verdict.PROVED:
            result.any_size = AnySize(None, result.searched.cross_checked if result.searched else 0)
        elif result.verdict == Verdict.INCONCLUSIVE and not by_rules.proved:
            result.any_size = result.any_size or by_rules.claim
        result.warnings = warnings + result.warnings
        return attempt, result

    def seconds_left(self) -> float | None:
        return None if self.options.timeout is None else self.options.remaining(1.0).timeout

    def by_rules(self) -> Attempt:
        from tcverify.proof.by_rules import attempt_by_rules

        seconds = min((self.seconds_left() or math.inf) / 2, _SECONDS_FOR_RULES)
        job = replace(self.job, type_depth=self.job.type_depth or _TYPE_DEPTH, every_int=self.every_int)
        try:
            return isolated(partial(attempt_by_rules, job, seconds * 0.8), seconds)
        except Stopped:
            return Attempt(is_unfinished=True)

    def confirmed(self, engine: str, events: list[Event | Disputed], nothing: Searched) -> Result:
        """A proof counts only once programs on CPython agree with it, and some well-typed one has run to a value."""
        plan = self.rest_of(self.options).plan()
        answer = answer_from(self.sampled, plan, engine, [each for each in events if not isinstance(each, Disputed)])
        answer.doubt = next((each for each in events if isinstance(each, Disputed)), None)
        if answer.covered and not answer.covered.valued:  # it may take a search to find one
            found = search(
                replace(self.job, question=replace(self.job.question, goals=(frozenset({Ending.FINE}),))), plan
            )
            if found.interrupted:
                raise KeyboardInterrupt
            if found.witnesses:
                answer.covered = replace(answer.covered, admitted=True, valued=True)
        result = conclude_check(self.language, self.name, self.sampled, answer, self.options)
        if not (result.verdict.is_pass and result.searched):
            if answer.covered and not answer.covered.admitted:
                result.reason = "the induction holds, but no well-typed program was found, so it may be empty"
            return replace(result, searched=nothing)
        return self.proved(result, nothing)

    def proved(self, result: Result, nothing: Searched) -> Result:
        assert result.searched is not None
        kept = "".join(f" with {cls} in {{{', '.join(map(repr, values))}}}" for cls, values in self.domains.items())
        searched = replace(nothing, depth=None, size=None, limits={}, cross_checked=result.searched.cross_checked)
        claim = f"no well-typed program{kept}, of any size, goes wrong"
        return replace(result, verdict=Verdict.PROVED, searched=searched, claim=claim)

    def explain_failure(self, attempt: Attempt) -> tuple[Result, bool]:
        """A search's result, and whether it met something that no claim may stand beside.

        The trouble may lie at a number that a search would not try, so those of the failing instance are added.
        """
        options = self.rest_of(self.with_integers([0, 1, *attempt.numbers[:4]]))
        options = options if options.checks_rules else replace(options, type_depth=None)
        checked = search_language(self.name or self.language, options)
        result = checked.result(options)
        if result.verdict != Verdict.COUNTEREXAMPLE:
            result.verdict, result.claim = Verdict.INCONCLUSIVE, ""
            result.reason = f"{_failure(attempt)}, and {result.reason or 'a bounded search found no counterexample'}"
        return result, bool(checked.answer.doubt or checked.answer.beyond)

    @staticmethod
    def rest_of(options: Options) -> Options:
        return options.remaining(1.0, _SEARCH_SECONDS if options.depth is None and options.size is None else None)


def _try(
    language: Language,
    job: Job,
    sampled: Job,
    every_int: bool,
    helpers: list[Callable[..., object]],
    is_invariant: bool,
    smtlib: str | os.PathLike[str] | None,
) -> tuple[Attempt, list[str], list[Event | Disputed]]:
    """The attempt, any warnings, and what came of comparing a proof with CPython. It runs in a worker."""
    warnings = [f"{smtlib} was not written, because there are no clauses"] if smtlib is not None else []
    if language.step is not None:
        return Attempt(outside="a small-step semantics rewrites the whole program"), warnings, []
    depth = Space(sampled.question.syntax).least_depth() + _AUDITED_LEVELS
    auditor = Auditor(replace(sampled, bounds=replace(sampled.bounds, depth=depth)), Brief(least=LEAST_CROSS_CHECKED))

    from tcverify.proof.attempt import Conjecture, attempt
    from tcverify.search.symbolic.cross_check import cross_check_a_proof
    from tcverify.search.symbolic.level import stages_of

    def export(text: str) -> None:
        warnings.clear()
        try:
            write_atomically(Path(smtlib or ""), text)
        except UsageError as error:
            warnings.append(str(error))

    job.question.adopt_edits()
    conjecture = Conjecture(
        stages_of(job.question),
        frozenset({Ending.ADMITTED, Ending.SKIPPED, Ending.SWALLOWED, Ending.FINE, Ending.ALLOWED}),
        language.allowed,
        job.question.syntax,
        every_int,
        helpers[0] if is_invariant else None,
        () if is_invariant else helpers,
        None if smtlib is None else export,
    )
    outcome, events = attempt(conjecture), list[Event | Disputed]()
    if (has_type := language.has_type) and not (outcome.proved or outcome.outside or helpers):
        second = attempt(replace(conjecture, invariant=lambda type_, value: has_type(value, type_), export=None))
        outcome = second if second.proved else outcome
    try:
        events.extend(cross_check_a_proof(sampled, auditor) if outcome.proved else ())
    except Disputed as dispute:
        events.append(dispute)
    return outcome, warnings, events


def _failure(attempt: Attempt) -> str:
    if attempt.outside and attempt.method is not Method.RULES:
        return f"it is outside the fragment that can be proved, because {attempt.outside}"
    subject = "the invariant does not carry over" if attempt.method is Method.INVARIANT else "the induction fails"
    if not attempt.instance:
        return "the solver gave up"
    beyond = f" (the solver cannot help, because {attempt.outside})" if attempt.outside else ""
    return f"{subject} at {attempt.constructor or 'the top level'}{beyond}"

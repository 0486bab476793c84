"""`prove`: soundness for programs of every size. If the induction fails, a bounded search looks for the reason."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any, TypeAlias

from tcverify.engines.driver import audit_proof, search
from tcverify.engines.question import ADMITTED, ALLOWED, FINE, OUT_OF_FUEL, SKIPPED, SWALLOWED, UNDECIDED, Bounds, Job
from tcverify.engines.worker import WorkerLost, isolated
from tcverify.errors import UsageError
from tcverify.files import write_atomically
from tcverify.language.definition import Language
from tcverify.language.loading import load_object, load_subject, split_reference
from tcverify.language.source import signature_of
from tcverify.language.system import System
from tcverify.proving.verdict import Attempt
from tcverify.queries.check import check, conclude_check
from tcverify.queries.options import Options
from tcverify.queries.result import COUNTEREXAMPLE, INCONCLUSIVE, NO_COUNTEREXAMPLE, PROVED, Result, Searched
from tcverify.queries.soundness import soundness_question

#: A function of a type and a value, its name in the language's file, or file.py:function.
Predicate: TypeAlias = "Callable[[Any, Any], Any] | str"

#: For a search that no flag has bounded.
_SEARCH_SECONDS = 10.0
#: What stands for every integer when a proof is compared with CPython.
_SOME_INTEGERS = 0, 1, -1, 2, 7, 256, -(10**9), 2**64


def prove(
    given: Language | System | str | os.PathLike[str],
    options: Options,
    invariant: Predicate | None = None,
    predicates: Sequence[Predicate] = (),
    smtlib: str | os.PathLike[str] | None = None,
) -> Result:
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    subject: Any = given if name is None else load_subject(name, options.timeout)
    if isinstance(subject, System):
        from tcverify.queries.invariant import prove_system

        if predicates or smtlib:
            raise UsageError("--predicates and --smtlib are for languages; a system takes --invariant")
        return prove_system(subject, name, options, invariant)
    language, _ = options.load(subject)
    syntax, fuel = options.syntax(language), options.fuel_for(language)
    job = options.job(language, soundness_question(language, syntax, fuel))
    if invariant is not None and predicates:
        raise UsageError("give either an invariant or predicates, not both")
    if isinstance(predicates, str) or not isinstance(predicates, Sequence):
        predicates = [predicates]
    helpers = [_predicate(each, name, options) for each in (predicates if invariant is None else [invariant])]
    every_int = "int" in syntax.domains and int not in {**language.domains, **options.domains}
    domains = {cls: values for cls, values in syntax.domains.items() if cls != "int" or not every_int}
    nothing = Searched(0, 0, fuel, syntax.width, syntax.limits, False, domains)
    result = Result("prove", name, INCONCLUSIVE, "z3", searched=nothing, about=language.about)
    try:
        attempt, result.warnings = isolated(
            lambda: attempt_proof(language, job, every_int, helpers, invariant is not None, smtlib), options.timeout
        )
    except (TimeoutError, WorkerLost) as loss:
        attempt = Attempt()
        result.reason = f"the proof {str(loss) or f'timed out after {options.timeout:g} s'}"
    if attempt.outside and any(rule.name == attempt.outside.split()[0] for rule in syntax.constructors):
        attempt.constructor = attempt.outside.split()[0]
    if attempt.proved:
        result = _cross_checked(result, language, job, options, every_int)
        if result.verdict == PROVED:
            kept = "".join(f" with {cls} in {{{', '.join(map(repr, values))}}}" for cls, values in domains.items())
            result.claim = f"no well-typed program{kept}, of any size, goes wrong"
    elif attempt.outside and attempt.method is None:
        result.reason = _failure(attempt)
    elif result.reason is None:
        if every_int:  # the trouble may lie at a number that a search would not try
            numbers = [*syntax.domains["int"], *attempt.numbers[:4]]
            options = replace(options, domains={**options.domains, int: list(dict.fromkeys(numbers))})
        result = _explain_failure(given, _rest_of(options), attempt, result.warnings)
    result.seconds = {"encode": 0.0, "solve": 0.0, **result.seconds, "total": time.monotonic() - options.started}
    result.extra = {
        "method": attempt.method,
        "clauses": attempt.clauses,
        "relation": attempt.relations,
        "constructor": attempt.constructor,
        "instance": [list(row) for row in attempt.instance],
        "every_int": every_int,
    }
    return result


def _predicate(given: Predicate, language: str | None, options: Options) -> Callable[[Any, Any], Any]:
    function: Any = given
    if isinstance(given, str):
        if split_reference(given)[1] is None:
            if language is None or not given.replace("-", "_").isidentifier():
                raise UsageError(f"expected a function in the language's file, or file.py:function, not {given!r}")
            given = f"{split_reference(language)[0]}:{given}"
        function = load_object(given, FunctionType, "", options.timeout)
    try:
        signature_of(function).bind(None, None)
    except (TypeError, ValueError):
        shown = getattr(function, "__name__", repr(function))
        raise UsageError(f"{shown} must be a function of two arguments, a type and a value") from None
    return function


def attempt_proof(
    language: Language,
    job: Job,
    every_int: bool,
    helpers: list[Callable[[Any, Any], Any]],
    is_invariant: bool,
    smtlib: str | os.PathLike[str] | None,
) -> tuple[Attempt, list[str]]:
    """The attempt, and any warnings."""
    from tcverify.proving.attempt import Task, attempt
    from tcverify.symbolic.encoding import Stages

    warnings = [f"{smtlib} was not written, because there are no clauses"] if smtlib is not None else []

    def export(text: str) -> None:
        warnings.clear()
        try:
            write_atomically(Path(smtlib or ""), text)
        except UsageError as error:
            warnings.append(str(error))

    if language.step is not None:
        return Attempt(outside="a small-step semantics rewrites the whole program"), warnings
    question = job.question
    task = Task(
        Stages(question.premise, question.conclusion, None, ADMITTED, SKIPPED, (UNDECIDED, OUT_OF_FUEL)),
        frozenset({ADMITTED, SKIPPED, SWALLOWED, FINE, ALLOWED}),
        language.allowed,
        question.syntax,
        every_int,
        helpers[0] if is_invariant else None,
        () if is_invariant else helpers,
        None if smtlib is None else export,
    )
    return attempt(task), warnings


def _rest_of(options: Options) -> Options:
    """The options for a search in the time that the proof has left."""
    left = None if options.timeout is None else max(options.timeout - (time.monotonic() - options.started), 1.0)
    if options.depth is None and options.size is None:
        left = min(left or _SEARCH_SECONDS, _SEARCH_SECONDS)
    return replace(options, timeout=left and round(left, 1))


def _cross_checked(result: Result, language: Language, job: Job, options: Options, every_int: bool) -> Result:
    """A proof counts only once programs on CPython agree with it, and some well-typed one has run to a value."""
    assert result.searched is not None
    if every_int:
        options = replace(options, domains={**options.domains, int: _SOME_INTEGERS})
        job = options.job(language, soundness_question(language, options.syntax(language), job.bounds.fuel))
    answer = audit_proof(replace(job, bounds=Bounds(fuel=job.bounds.fuel)), _rest_of(options).plan())
    if answer.covered and not answer.covered.valued and not answer.witnesses:  # it may take a search to find one
        question = replace(job.question, goals=(frozenset({FINE}),))
        found = search(replace(job, question=question), _rest_of(options).plan())
        answer.interrupted |= found.interrupted
        if found.witnesses:
            answer.covered = replace(answer.covered, admitted=True, valued=True)
        elif not answer.covered.admitted:
            answer.doubt = "the induction holds, but no well-typed program was found, so it may be empty"
    if answer.interrupted:
        raise KeyboardInterrupt
    tested = conclude_check(language, result.language, job, answer, options)
    tested.command, tested.warnings = "prove", result.warnings + tested.warnings
    if tested.verdict == NO_COUNTEREXAMPLE and answer.audit:
        searched = replace(result.searched, depth=None, size=None, limits={}, cross_checked=answer.audit.agreed)
        return replace(tested, verdict=PROVED, searched=searched)
    return replace(tested, searched=result.searched)


def _explain_failure(given: Any, options: Options, attempt: Attempt, warnings: list[str]) -> Result:
    result = check(given, options)
    result.command, result.warnings = "prove", warnings + result.warnings
    if result.verdict != COUNTEREXAMPLE:
        result.verdict, result.claim = INCONCLUSIVE, ""
        result.reason = f"{_failure(attempt)}, and {result.reason or 'a bounded search found no counterexample'}"
    return result


def _failure(attempt: Attempt) -> str:
    if attempt.outside:
        return f"it is outside the fragment that can be proved, because {attempt.outside}"
    subject = "the invariant does not carry over" if attempt.method == "invariant" else "the induction fails"
    return f"{subject} at {attempt.constructor or 'the top level'}" if attempt.instance else "the solver gave up"

"""The functions behind `tcverify.check` and its siblings. They take a command's options as keywords."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_origin

from tcverify.checkers.routing import check_if_batched
from tcverify.errors import Nondeterministic, Refusal, UsageError
from tcverify.model.outcomes import Verdict
from tcverify.model.reading import nearest
from tcverify.model.transition_system import System
from tcverify.report.result import Result
from tcverify.report.writing import DEFAULT_FOLDER, export_formats, write_reports
from tcverify.search.options import LanguageLike, Options
from tcverify.soundness import counterexamples

if TYPE_CHECKING:
    from tcverify.checkers.description import BatchChecker
    from tcverify.equivalence.students import StudentLike
    from tcverify.proof.theorem import Predicate
    from tcverify.soundness.single_run import RunResult


def check(language: LanguageLike | BatchChecker, *, completeness: bool = False, **options: Any) -> Result:
    """Look for a well-typed program that goes wrong; with `completeness`, for a safe one that is rejected."""
    from tcverify.adequacy import appraisal

    out = options.get("out")

    def ask(parsed: Options) -> Result:
        batched = check_if_batched(language, parsed, completeness, out)
        return batched or appraisal.check(cast(LanguageLike, language), parsed, completeness)

    return _query("check", options, ask)


def diff(
    student: StudentLike | None = None,
    reference: LanguageLike | None = None,
    *,
    command: str | Sequence[str] | None = None,
    input: str | None = None,
    accepts: str | None = None,
    rejects: str | None = None,
    **options: Any,
) -> Result:
    """Look for programs on which two checkers disagree. The student may be a bare function of the program, or a
    `Command`. With `command`, as in `diff(reference, command="node check.js")`, give only the reference.
    The folder of a saved suite may take the reference's place."""
    from tcverify.adequacy.appraisal import appraise_diff
    from tcverify.conformance.storing import is_a_suite
    from tcverify.equivalence import differences
    from tcverify.equivalence.students import sides

    theirs, ours = sides(student, reference, command, input=input, accepts=accepts, rejects=rejects)

    def ask(parsed: Options) -> Result:
        if is_a_suite(ours):
            from tcverify.conformance.self_check import check_against

            return check_against(theirs, ours, parsed)
        return appraise_diff(differences.diff(theirs, ours, parsed), ours, parsed)

    return _query("diff", options, ask)


def suite(
    reference: LanguageLike, out: str | os.PathLike[str] | None = None, *, max: int = 2_000, **options: Any
) -> Result:
    """Make test programs with the reference's answers, which are the result's `cases`, and save them in `out`."""
    from tcverify.conformance.publishing import DEFAULT_TIMEOUT, publish

    _require_known("suite", options, ["seed", "width", "fuel", "timeout", "domains"])
    return _query("suite", {"timeout": DEFAULT_TIMEOUT} | options, lambda parsed: publish(reference, parsed, out, max))


def reach(system: System | str | os.PathLike[str], *, graph: bool = False, **options: Any) -> Result:
    """Look for a shortest trace that takes a state machine to its error or goal. `graph` also draws its states."""
    from tcverify.systems import reachability

    folder = Path(options.get("out") or DEFAULT_FOLDER) if graph else None
    return _query("reach", options, lambda parsed: reachability.reach(system, parsed, folder))


def cover(language: LanguageLike, **options: Any) -> Result:
    """Look for a smallest well-typed program that reaches each constructor, branch and `sometimes` label."""
    from tcverify.adequacy import coverage

    return _query("cover", options, partial(coverage.cover, language))


def mutate(language: LanguageLike, *, scheduler: str | None = None, **options: Any) -> Result:
    """Plant bugs in the checker, one at a time, and search for a counterexample to each."""
    from tcverify.adequacy import campaign

    return _query("mutate", options, lambda parsed: campaign.mutate(language, parsed, scheduler))


def prove(
    language: LanguageLike | System,
    *,
    invariant: Predicate | None = None,
    predicates: Sequence[Predicate] = (),
    smtlib: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Prove soundness for programs of every size. An invariant or a predicate takes a type and a value.

    For a `System`, prove that an invariant of its states is inductive and excludes the error.
    """
    from tcverify.proof import theorem

    return _query("prove", options, lambda parsed: theorem.prove(language, parsed, invariant, predicates, smtlib))


def _anything(program: object) -> bool:
    return True


def verify(
    grammar: object,
    assume: Callable[[Any], object] = _anything,
    guarantee: Callable[[Any], object] | None = None,
    **options: Any,
) -> Result:
    """Look for a program for which `assume` holds and `guarantee` does not.

    Given only a function, or "FILE:FUNCTION", look for arguments for which it returns `False` or raises.
    """
    if guarantee is not None:
        return _query("verify", options, partial(counterexamples.verify, grammar, assume, guarantee))
    is_function = callable(grammar) and not isinstance(grammar, type) and get_origin(grammar) is None
    if assume is not _anything or not (is_function or isinstance(grammar, str | os.PathLike)):
        raise UsageError("verify needs a guarantee: a function of the program. Or give it a lemma alone")
    from tcverify.soundness.lemma_search import verify_lemma

    return _query("verify", options, partial(verify_lemma, cast("Callable[..., object] | str", grammar)))


def run(
    language: LanguageLike,
    program: object,
    *,
    explain: bool = True,
    unchecked: bool = False,
    out: str | os.PathLike[str] | None = None,
    no_pdf: bool = False,
    export: str | Sequence[str] | None = None,
    **options: Any,
) -> RunResult:
    """Check and run one program, given as your own objects or as text. The result shows the derivation and the run."""
    from tcverify.runtime.program_text import Reader
    from tcverify.soundness.single_run import run_program

    _require_known("run", options, ["fuel", "timeout", "explain", "unchecked", "out", "no_pdf", "export"])
    parsed, formats = Options(**options), export_formats(export)
    loaded, name = parsed.load(language)
    syntax = parsed.syntax(loaded)
    tree = Reader(loaded, syntax, parsed.timeout).read_any(program)
    result = run_program(loaded, name, syntax, tree, parsed, unchecked, explain)
    result.write(None if out is None else Path(out), formats, pdf=not no_pdf)
    return result


def assert_no_counterexample(subject: LanguageLike | Result, **options: Any) -> Result:
    """Fail a test, showing the report, unless `check` passes the language. A result may be given in its place."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    if isinstance(subject, Result) and options:
        raise UsageError("options have no effect on a finished result")
    result = subject if isinstance(subject, Result) else check(subject, **options)
    if not result.verdict.is_pass:
        raise AssertionError(repr(result))
    return result


def _require_known(command: str, keywords: dict[str, Any], known: list[str]) -> None:
    for name in keywords:
        if name not in known:
            raise UsageError(f"{command} has no option {name!r}.{nearest(name, known)}")


def _query(command: str, keywords: dict[str, Any], ask: Callable[[Options], Result]) -> Result:
    """Check the keywords, ask, and write PDFs if there is an `out`. Ctrl-C is raised, as anywhere in Python."""
    known = [each.name for each in dataclasses.fields(Options) if each.name != "started"]
    _require_known(command, keywords, [*known, "out", "no_pdf", "export"])
    export = export_formats(keywords.pop("export", None))
    out, no_pdf = keywords.pop("out", None), keywords.pop("no_pdf", False)
    options = Options(**{name: value for name, value in keywords.items() if value is not None or name == "timeout"})
    options.require_taken_by(command)
    try:
        result = ask(options)
    except (Refusal, Nondeterministic) as error:
        result = Result(command, None, Verdict.ERROR, options.engine, error=str(error))
    if result.interrupted:
        raise KeyboardInterrupt(result.text())
    if options.strict:
        result.judge_strictly()
    if (pdf := out is not None and not no_pdf) or export:
        write_reports(result, Path(DEFAULT_FOLDER if out is None else out), pdf, export)
    return result

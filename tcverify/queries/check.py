"""`check` and `verify`: ask the question, search, and explain what was found."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from tcverify.engines.answer import Answer
from tcverify.engines.driver import search
from tcverify.engines.question import Job, mark_tag, rule_tag
from tcverify.errors import UsageError
from tcverify.language.definition import Language
from tcverify.language.syntax import Syntax, Tree
from tcverify.queries.completeness import completeness_question
from tcverify.queries.explanation import Explanation
from tcverify.queries.options import RUN_FUEL, Options
from tcverify.queries.result import NO_COUNTEREXAMPLE, Finding, Result
from tcverify.queries.soundness import general_question, soundness_question


def check(given: Language | str | os.PathLike[str], options: Options, completeness: bool = False) -> Result:
    """Look for a well-typed program that goes wrong or, for `completeness`, a rejected one that does not."""
    language, name = options.load(given)
    syntax, fuel = options.syntax(language), options.fuel_for(language)
    job = options.job(language, (completeness_question if completeness else soundness_question)(language, syntax, fuel))
    return conclude_check(language, name, job, search(job, options.plan()), options, completeness)


def conclude_check(
    language: Language, name: str | None, job: Job, answer: Answer, options: Options, completeness: bool = False
) -> Result:
    syntax, fuel = job.question.syntax, job.bounds.fuel

    def explained(tree: Tree) -> Explanation:
        from tcverify.queries.explaining import explain

        return explain(language, syntax, tree, fuel, completeness)

    result = options.result("check", name, job, answer, findings_of(answer, syntax, explained))
    result.claim = "no rejected program runs to a value" if completeness else "no well-typed program goes wrong"
    result.about = language.about
    result.replay = replay_command(name, language, fuel) + ("--unchecked",) * bool(name and completeness)
    if result.verdict == NO_COUNTEREXAMPLE and not completeness:
        result.warnings += _gaps(syntax, answer)
    if result.findings and not completeness:
        result.warnings += _rejects_by_returning(result.findings[0])
    return result


def verify(grammar: Any, assume: Callable[[Any], Any], guarantee: Callable[[Any], Any], options: Options) -> Result:
    """Look for a program for which `assume` holds and `guarantee` does not."""
    for name, function in (("assume", assume), ("guarantee", guarantee)):
        if not callable(function):
            raise UsageError(f"{name} must be a function, not {function!r}")
    language = Language(grammar, assume)
    syntax = options.syntax(language)
    job = options.job(language, general_question(syntax, assume, guarantee))
    answer = search(job, options.plan())

    def explained(tree: Tree) -> Explanation:
        from tcverify.queries.explaining import explain_guarantee

        return explain_guarantee(assume, guarantee, syntax, tree)

    findings = findings_of(answer, syntax, explained)
    result = options.result("verify", None, job, answer, findings, "meets the assumption", "the assumption")
    result.claim = "the guarantee holds wherever the assumption does"
    return result


def findings_of(answer: Answer, syntax: Syntax, explained: Callable[[Tree], Explanation]) -> list[Finding]:
    """A finding for each witness. Ctrl-C costs its explanation, and marks the answer as interrupted."""
    findings = []
    for witness in answer.witnesses.values():
        try:
            explanation = explained(witness.tree)
        except KeyboardInterrupt:
            explanation, answer.interrupted = Explanation(), True
        findings.append(Finding.of(witness, syntax, explanation))
    return findings


def replay_command(name: str | None, language: Language, fuel: int) -> tuple[str, ...]:
    """The words of the `run` command for a language, up to the program."""
    if name is None:
        return ()
    more_fuel = ("--fuel", str(fuel)) if fuel > max(language.fuel or 0, RUN_FUEL) else ()
    return ("tcverify", "run", f"./{name}" if name.startswith("-") else name, *more_fuel)


def _gaps(syntax: Syntax, answer: Answer) -> list[str]:
    """Warnings that a pass says less than it seems to."""
    missing = answer.covered.missing if answer.covered else frozenset()
    unused = dict.fromkeys(rule.name for rule in syntax.constructors if rule_tag(rule) in missing)
    labels = sorted(repr(tag.removeprefix(mark_tag(""))) for tag in missing if tag.startswith(mark_tag("")))
    gaps = [f"no well-typed program in these bounds contains {', '.join(unused)}"] if unused else []
    return gaps + ([f"no well-typed program in these bounds reaches sometimes {', '.join(labels)}"] if labels else [])


def _rejects_by_returning(finding: Finding) -> list[str]:
    """A hint, if what the checker returned for the program looks like a refusal and not like a type."""
    typing = finding.explanation.typing
    if typing is None or typing.result not in ("None", "False"):
        return []
    advice = "If it rejects by returning that, wrap it in a function that raises IllTyped"
    return [f"the checker returned {typing.result} for this program, which counts as accepting it. {advice}"]

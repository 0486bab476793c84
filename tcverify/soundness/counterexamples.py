"""`check` and `verify`: ask the question, search, and explain what was found."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from tcverify.blame.accusing import Accuser
from tcverify.errors import UsageError
from tcverify.model.definition import Language
from tcverify.model.outcomes import Verdict
from tcverify.model.syntax import Syntax, Tree
from tcverify.report.caveats import Subject, result_of
from tcverify.report.result import Finding, Result
from tcverify.report.text import replay_command
from tcverify.search.answer import Answer
from tcverify.search.inquiry import search
from tcverify.search.options import LanguageLike, Options
from tcverify.search.question import Contains, Job, Reaches, Tag
from tcverify.soundness.attribution import Attribution
from tcverify.soundness.claims import completeness_question, general_question, soundness_question

if TYPE_CHECKING:
    from tcverify.explain.transcript import Explanation, Place


class Checked(NamedTuple):
    """A search of a language, before it is put into words."""

    language: Language
    name: str | None
    job: Job
    answer: Answer
    attribution: Attribution

    def result(self, options: Options, completeness: bool = False) -> Result:
        result = conclude_check(
            self.language, self.name, self.job, self.answer, options, completeness, self.attribution
        )
        if result.verdict == Verdict.NO_COUNTEREXAMPLE and self.answer.covered and not completeness:
            result.warnings += _gaps(self.job.question.syntax, self.answer.covered.missing)
        return result


def check(given: LanguageLike, options: Options, completeness: bool = False, by_rules: bool = True) -> Result:
    """Look for a well-typed program that goes wrong or, for `completeness`, a rejected one that does not.

    Without `by_rules`, nothing is asked about programs of any size.
    """
    return search_language(given, options, completeness, by_rules).result(options, completeness)


def search_language(
    given: LanguageLike, options: Options, completeness: bool = False, by_rules: bool = True
) -> Checked:
    language, name = options.load(given)
    ask = completeness_question if completeness else soundness_question
    question = ask(language, options.syntax(language), options.fuel_for(language))
    job = options.job(language, question if by_rules else replace(question, functions=None))
    attribution = Attribution(Accuser(job, language.show), options, "check")
    return Checked(language, name, job, attribution.search(lambda job: search(job, options.plan())), attribution)


def conclude_check(
    language: Language,
    name: str | None,
    job: Job,
    answer: Answer,
    options: Options,
    completeness: bool = False,
    attribution: Attribution | None = None,
) -> Result:
    syntax, fuel = job.question.syntax, job.bounds.fuel

    def explained(tree: Tree) -> Explanation:
        from tcverify.explain.retracing import explain

        return explain(language, syntax, tree, fuel, completeness)

    result = result_of("check", name, job, answer, _findings(answer, syntax, explained), options.started, Subject())
    result.claim = "no rejected program runs to a value" if completeness else "no well-typed program goes wrong"
    result.about, result.replay = language.about, replay_command(name, fuel, language.fuel, completeness)
    (attribution or Attribution(Accuser(job, language.show), options, "check")).complete(result, explained)
    if result.findings and not completeness:
        result.warnings += _rejects_by_returning(result.findings[0])
    return result


def verify(
    grammar: object,
    assume: Callable[..., object],
    guarantee: Callable[..., object],
    options: Options,
    subject: Subject = Subject("meets the assumption", "the assumption", "the guarantee"),
) -> Result:
    """Look for a program for which `assume` holds and `guarantee` does not."""
    for name, function in (("assume", assume), ("guarantee", guarantee)):
        if not callable(function):
            raise UsageError(f"{name} must be a function, not {function!r}")
    language = Language(grammar, assume)
    syntax = options.syntax(language)
    job = options.job(language, general_question(syntax, assume, guarantee))
    attribution = Attribution(Accuser(job), options, "verify")
    answer = attribution.search(lambda job: search(job, options.plan()))

    def explained(tree: Tree) -> Explanation:
        from tcverify.explain.retracing import explain_guarantee

        return explain_guarantee(assume, guarantee, syntax, tree)

    result = result_of("verify", None, job, answer, _findings(answer, syntax, explained), options.started, subject)
    result.claim = "the guarantee holds wherever the assumption does"
    attribution.complete(result, explained)
    return result


def _findings(answer: Answer, syntax: Syntax, explained: Callable[[Tree], Explanation]) -> list[Finding]:
    """A finding for each witness. Ctrl-C costs its explanation, and marks the answer as interrupted."""
    findings = []
    for witness in answer.witnesses.values():
        try:
            explanation = explained(witness.tree)
        except KeyboardInterrupt:
            from tcverify.explain.transcript import Explanation

            explanation = Explanation()
            answer.interrupt()
        findings.append(Finding.of(witness, syntax, explanation))
    return findings


def _gaps(syntax: Syntax, missing: frozenset[Tag]) -> list[str]:
    """Warnings of what no well-typed program has."""
    unused = dict.fromkeys(rule.name for rule in syntax.constructors if Contains.of(rule) in missing)
    labels = sorted(repr(tag.label) for tag in missing if isinstance(tag, Reaches))
    gaps = [f"no well-typed program in these bounds contains {', '.join(unused)}"] if unused else []
    return gaps + ([f"no well-typed program in these bounds reaches sometimes {', '.join(labels)}"] if labels else [])


def _rejects_by_returning(finding: Finding) -> list[str]:
    """A hint, if what the checker returned for the program looks like a refusal and not like a type."""
    typing = finding.explanation.typing
    if typing is None or typing.result not in ("None", "False"):
        return []
    if typing.result == "None" and typing.origin and not _ever_returns_a_value(typing.origin):
        return []  # it checks statements
    advice = "If it rejects by returning that, wrap it in a function that raises IllTyped"
    return [f"the checker returned {typing.result} for this program, which counts as accepting it. {advice}"]


def _ever_returns_a_value(place: Place) -> bool:
    """Of the innermost function that holds a line."""
    from tcverify.blame.arms import parsed

    functions = [node for node in ast.walk(parsed(place.file)) if isinstance(node, ast.FunctionDef)]
    holders = [node for node in functions if node.lineno <= place.line <= (node.end_lineno or 0)]
    values = [node.value for each in holders[-1:] for node in ast.walk(each) if isinstance(node, ast.Return)]
    return not holders or any(value and ast.unparse(value) != "None" for value in values)

"""`verify FILE:FUNCTION`: search for arguments on which a lemma fails, and report them in its own terms."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from inspect import isfunction, unwrap

from tcverify.blame.accusing import Accuser, outcome_of
from tcverify.errors import Stopped, UsageError
from tcverify.model.definition import Language
from tcverify.model.lemma import Lemma, read_lemma
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import nearest
from tcverify.model.rebuilding import to_python
from tcverify.model.syntax import Sort, Syntax, Tree, build, size_of
from tcverify.report.caveats import Subject
from tcverify.report.refutation import Argument, LemmaResult, Refutation
from tcverify.report.result import Finding
from tcverify.runtime.loading import load_function, load_module, split_reference
from tcverify.runtime.pool import isolated
from tcverify.search.options import Options
from tcverify.search.question import DEFAULT_FUEL, Bounds, Job, Question
from tcverify.search.registry import is_inductive
from tcverify.search.runner import Runner
from tcverify.search.variation.sites import replaced, shortenings, sites_of
from tcverify.soundness.claims import general_question
from tcverify.soundness.counterexamples import verify

_SECONDS_TO_SHORTEN, _SECONDS_FOR_FALSE_VALUES = 4.0, 3.0
_RETURNS_A_VALUE = re.compile(r"\breturn\b(?!\s*(None\s*)?(#|$))")


def verify_lemma(given: Callable[..., object] | str | os.PathLike[str], options: Options) -> LemmaResult:
    if is_inductive(options.engine) or options.type_depth is not None:
        raise UsageError("a lemma has no typing rules, so it cannot be checked rule by rule; choose another engine")
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    lemma = read_lemma(given if callable(given) else _load(os.fspath(given), options.timeout))
    try:
        syntax = options.syntax(Language(lemma.grammar, _always))
    except UsageError:
        lemma.require_readable(options.width, options.domains)
        raise
    subject = Subject(f"gets past assume() in {lemma.name}", lemma.name, lemma.name, "choice of arguments")
    searched = verify(lemma.grammar, _always, lemma.guarantee(), options, subject)
    result = LemmaResult.extending(searched, "verify", lemma=lemma.name)
    result.language, result.claim = name or lemma.name, f"{lemma.name} holds"
    result.noun = "arguments"
    if syntax.domains or any(sort.items for sort in syntax.sorts):  # "all arguments" would say too much
        result.claim += " within the bounds below"
    question = general_question(syntax, _always, lemma.guarantee())
    findings = [_with_short_lists(each, question, options.fuel or DEFAULT_FUEL) for each in searched.findings]
    result.findings = [_refutation(lemma, syntax.whole or syntax, finding) for finding in findings]
    if result.verdict.is_pass:
        result.warnings += _false_values(lemma, syntax, options)
    return result


def _false_values(lemma: Lemma, syntax: Syntax, options: Options) -> list[str]:
    """A warning if the lemma can return a false value other than False, as when a predicate falls off its end."""
    guarantee = lemma.guarantee()

    def is_not_falsy(program: object) -> bool:
        value = guarantee(program)
        return value is False or bool(value)

    brief = options.remaining(0.5, _SECONDS_FOR_FALSE_VALUES)
    bounds = "depth", "size", "fuel", "width", "limits", "domains", "sketch", "timeout", "engine", "jobs"
    plain = Options(**{name: getattr(brief, name) for name in bounds})
    for finding in verify(lemma.grammar, _always, is_not_falsy, plain).findings:
        found = _refutation(lemma, syntax.whole or syntax, finding)
        if found.log.place and not found.log.failure and _RETURNS_A_VALUE.search(found.log.place.text):
            advice = "Only False counts as failing; if this should, wrap the result in bool()"
            return [f"{found.call} returns {found.log.result}. {advice}"]
    return []


def _always(program: object) -> bool:
    return True


def _load(reference: str, timeout: float | None) -> Callable[..., object]:
    target, name = split_reference(reference)
    scope = vars(load_module(target, timeout))
    if name is not None and name.replace("-", "_") in scope:
        return load_function(reference, None, timeout)
    own = [key for key, each in scope.items() if isfunction(each) and unwrap(each).__globals__ is scope]
    problem = f"{target} has no function called {name}.{nearest(name, own)}" if name else ""
    advice = f"Name a function, as in {target}:{own[-1] if own else 'my_lemma'}."
    raise UsageError((problem or advice) + (f" It has: {', '.join(own[-12:])}" if own else ""))


def _with_short_lists(finding: Finding, question: Question, fuel: int) -> Finding:
    """Literals are no nodes, so a search does not mind how many a list has. A reader does."""
    syntax = question.syntax

    def shorten() -> Tree:
        runner, tree = Runner(question, fuel), finding.tree
        while True:
            sites = sites_of(tree, syntax.start)
            shorter = (replaced(tree, site.path, new) for site in sites for new in shortenings(site))
            failing = (
                each for each in shorter if size_of(each) == finding.size and runner.run(each).label == finding.kind
            )
            if (better := next(failing, None)) is None:
                return tree
            tree = better

    if not any(sort.items for sort in syntax.sorts):
        return finding
    try:
        tree = isolated(shorten, _SECONDS_TO_SHORTEN, shared=[*syntax.rules, *syntax.sorts])
    except Stopped:
        return finding
    if tree != finding.tree and finding.explanation.blame.story:
        finding = _retold(finding, Accuser(Job(question, Bounds(fuel=fuel))), tree)
    return replace(finding, tree=tree, program=to_sexpr(tree, syntax.start), python=to_python(tree))


def _retold(finding: Finding, accuser: Accuser, tree: Tree) -> Finding:
    """Its story quotes the arguments, so it is told again of the shorter ones, if they have the same suspect."""
    blame, located = finding.explanation.blame, outcome_of(accuser.start(tree))
    is_alike = located is not None and [each.rule for each in located.blame.suspects[:1]] == [blame.suspects[0].rule]
    blame = replace(blame, story=located.blame.story if located and is_alike else "")
    return replace(finding, explanation=replace(finding.explanation, blame=blame))


def _refutation(lemma: Lemma, syntax: Syntax, finding: Finding) -> Refutation:
    from tcverify.explain.call_log import CallLog, log_calls

    parts = lemma.split(finding.tree, syntax)
    log = log_calls(lemma.function, lemma.call, partial(_built, parts), syntax, lemma.printer(syntax))
    message, place = f"{lemma.name} fails", None
    if log and log.failure:
        message, place = f"{lemma.name} raises {log.failure}", log.failure.place or log.place
    elif log:
        message, place = f"{lemma.name} returns False", log.place
    log = log or CallLog()
    arguments = {
        name: Argument(
            tree, sort, to_sexpr(tree, sort), to_python(tree), log.arguments.get(name) or to_sexpr(tree, sort)
        )
        for name, (tree, sort) in parts.items()
    }
    shared = {each.name: getattr(finding, each.name) for each in fields(finding)}
    shared |= {"message": message, "explanation": replace(finding.explanation, message=message, place=place)}
    return Refutation(**shared, lemma=lemma.name, statement=lemma.about, arguments=arguments, log=log)


def _built(parts: dict[str, tuple[Tree, Sort]]) -> dict[str, object]:
    return {name: build(tree) for name, (tree, _) in parts.items()}

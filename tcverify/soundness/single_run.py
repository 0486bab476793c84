"""`run`: one program, on CPython, with the fuel and the verdicts of a search."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify.errors import Stopped
from tcverify.explain.retracing import explain
from tcverify.explain.transcript import Explanation
from tcverify.model.definition import Language
from tcverify.model.hints import Discarded
from tcverify.model.judging import always_fine, checker_only, checking, running
from tcverify.model.outcomes import GOES_WRONG, Ending, Fault, Label, Verdict, Word
from tcverify.model.printing import to_sexpr
from tcverify.model.rebuilding import to_python
from tcverify.model.syntax import Syntax, Tree, size_of
from tcverify.report.result import Finding, Json, Result
from tcverify.report.text import describe_place, table
from tcverify.search.options import RUN_FUEL, Options
from tcverify.search.question import Question
from tcverify.search.replay import run_alone
from tcverify.soundness.claims import completeness_question


class Outcome(Word):
    """With a finding's kinds, ALLOWED and OUT_OF_FUEL, these are the ways in which `run` can end."""

    VALUE = "value"
    WELL_TYPED = "well-typed"
    ILL_TYPED = "ill-typed"
    DISCARDED = "discarded"


_HEADINGS: dict[str, str] = {
    Ending.ALLOWED: "allowed error",
    Fault.SAFE_BUT_REJECTED: "ill typed",
    Ending.OUT_OF_FUEL: "unfinished",
}


@dataclass(repr=False, kw_only=True)
class RunResult(Result):
    program: str
    outcome: Outcome | Label
    explanation: Explanation

    @property
    def extra(self) -> Json:
        shown = {"program": self.program, "outcome": self.outcome.value}
        explanation = self.explanation
        return shown | {"type": explanation.type, "value": explanation.value, "message": explanation.message or None}

    def text(self) -> str:
        explanation, heading = self.explanation, _HEADINGS.get(self.outcome, self.outcome.replace("-", " "))
        rows = [
            ("written", explanation.shown),
            ("type", explanation.type),
            ("value", explanation.value),
            (heading, explanation.message or (None if self.verdict.is_pass else self.outcome)),
            ("at", explanation.place and describe_place(explanation.place)),
        ]
        return table(((label, text) for label, text in rows if text), indent=0)


def run_program(
    language: Language, name: str, syntax: Syntax, tree: Tree, options: Options, unchecked: bool
) -> RunResult:
    """Check a program and run it; if `unchecked`, even when it is rejected. Without semantics, only check it."""
    fuel, program = options.fuel or max(language.fuel or 0, RUN_FUEL), to_sexpr(tree, syntax.start)
    outcome, explanation = _run(language, syntax, tree, fuel, options.timeout, unchecked)
    result = RunResult(
        "run", name, Verdict.NO_COUNTEREXAMPLE, program=program, outcome=outcome, explanation=explanation
    )
    if isinstance(outcome, Fault) and outcome in GOES_WRONG:
        result.verdict = Verdict.COUNTEREXAMPLE
        result.findings = [
            Finding(outcome, program, to_python(tree), size_of(tree), False, explanation.message, tree, explanation)
        ]
    elif outcome in (Outcome.ILL_TYPED, Outcome.DISCARDED):
        result.verdict, result.error = Verdict.ERROR, explanation.message
    elif outcome == Ending.OUT_OF_FUEL:
        result.verdict = Verdict.INCONCLUSIVE
    return result


def _run(
    language: Language, syntax: Syntax, tree: Tree, fuel: int, timeout: float | None, unchecked: bool
) -> tuple[Outcome | Label, Explanation]:
    runs = bool(language.evaluate or language.step) or unchecked
    conclusion = running(language, fuel) if runs else always_fine
    try:
        label = run_alone(Question(syntax, checking(language), conclusion, ()), tree, fuel, timeout)
        if label == Ending.SKIPPED and unchecked:
            label = run_alone(completeness_question(language, syntax, fuel), tree, fuel, timeout)
            label = Ending.SKIPPED if label == Ending.FINE else label
    except Stopped as stop:
        return Ending.OUT_OF_FUEL, Explanation(message=f"the run {stop}")
    if label == Ending.UNDECIDED:
        return Ending.OUT_OF_FUEL, Explanation(message=f"the checker ran out of fuel ({fuel}); try a larger --fuel")
    if label == Ending.OUT_OF_FUEL:
        explanation = explain(checker_only(language), syntax, tree, fuel)
        return label, replace(explanation, message=f"out of fuel ({fuel}); it loops, or needs a larger --fuel")
    explanation = explain(language, syntax, tree, fuel, unchecked)
    if label == Ending.SKIPPED:
        failure = explanation.typing and explanation.typing.failure
        if failure and failure.exception != Discarded.__name__:
            return Outcome.ILL_TYPED, explanation
        return Outcome.DISCARDED, replace(explanation, message="assume(), or a constructor, rules the program out")
    if label == Ending.FINE:
        return Outcome.VALUE if runs else Outcome.WELL_TYPED, explanation
    return label, explanation

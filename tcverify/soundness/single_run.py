"""`run`: one program, on CPython, with the fuel and the verdicts of a search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tcverify.blame.accusing import Accuser, outcome_of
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
from tcverify.report.text import HEADLINES, blame_rows, describe_place, table
from tcverify.report.writing import DEFAULT_FOLDER, file_stem, write_page
from tcverify.search.options import RUN_FUEL, Options
from tcverify.search.question import Bounds, Job, Question
from tcverify.search.replay import failure_of_a_command, run_alone
from tcverify.soundness.claims import NOTHING_TO_ELABORATE, completeness_question, soundness_question

if TYPE_CHECKING:
    from tcverify.report.blocks import Block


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
#: For the outcomes that are no finding.
_TITLES: dict[str, str] = {
    Outcome.VALUE: "a well-typed program runs to a value",
    Outcome.WELL_TYPED: "a well-typed program",
    Outcome.ILL_TYPED: "an ill-typed program",
    Outcome.DISCARDED: "a program that is ruled out",
    Ending.ALLOWED: "a program ends in an allowed error",
    Ending.OUT_OF_FUEL: "a program does not finish",
}


@dataclass(repr=False, kw_only=True)
class RunResult(Result):
    program: str
    outcome: Outcome | Label
    explanation: Explanation
    tree: Tree
    #: Whether the report has the derivation and the run.
    explains: bool
    #: The paths of the files, once they are written.
    pdf: str | None = None
    exports: list[str] = field(default_factory=list)

    @property
    def type(self) -> str | None:
        return self.explanation.type

    @property
    def value(self) -> str | None:
        return self.explanation.plain_value

    @property
    def message(self) -> str | None:
        return self.explanation.message or None

    @property
    def extra(self) -> Json:
        return {
            "program": self.program,
            "shown": self.explanation.shown,
            "outcome": self.outcome.value,
            **{key: getattr(self, key) for key in ("type", "value", "message", "pdf", "exports")},
            "explanation": self._working() or None,
        }

    def text(self) -> str:
        explanation, heading = self.explanation, _HEADINGS.get(self.outcome, self.outcome.replace("-", " "))
        rows = [
            ("written", explanation.shown),
            ("type", explanation.type),
            ("value", explanation.value),
            (heading, explanation.message or (None if self.verdict.is_pass else self.outcome)),
            ("at", explanation.place and describe_place(explanation.place)),
            *blame_rows(explanation.blame),
        ]
        summary = table(((label, text) for label, text in rows if text), indent=0)
        return "\n\n".join(filter(None, (summary, self._working())))

    def _working(self) -> str:
        if not self.explains:
            return ""
        from tcverify.report.indented import explanation_text

        return explanation_text(self.explanation)

    def whole_page(self) -> list[Block]:
        from tcverify.report.page import program_page

        title = _TITLES.get(self.outcome) or HEADLINES[Fault(self.outcome)]
        return program_page(self, title, self.program, self.tree, self.explanation)

    def _repr_html_(self) -> str:
        from tcverify.report.notebook import to_html

        return to_html(self, self.whole_page)

    def write(self, out: Path | None, export: Sequence[str], suffix: str = "run", pdf: bool = True) -> None:
        """Write the exports and, if there is an `out`, the PDF. What goes wrong becomes a warning."""
        stem = (out or Path(DEFAULT_FOLDER)) / file_stem(self.language, suffix)
        self.pdf, self.exports = write_page(self, stem, self.whole_page, pdf and out is not None, export)
        for finding in self.findings:
            finding.pdf, finding.exports = self.pdf, self.exports


def run_program(
    language: Language, name: str | None, syntax: Syntax, tree: Tree, options: Options, unchecked: bool, explains: bool
) -> RunResult:
    """Check a program and run it; if `unchecked`, even when it is rejected. Without semantics, only check it."""
    fuel, program = options.fuel or max(language.fuel or 0, RUN_FUEL), to_sexpr(tree, syntax.start)
    elaborates = language.elaborate is not None
    outcome, explanation = _run(language, syntax, tree, fuel, options.timeout, unchecked and not elaborates)
    result = RunResult(
        "run",
        name,
        Verdict.NO_COUNTEREXAMPLE,
        about=language.about,
        program=program,
        outcome=outcome,
        explanation=explanation,
        tree=tree,
        explains=explains,
    )
    if unchecked and elaborates and outcome == Outcome.ILL_TYPED:
        result.warnings.append(NOTHING_TO_ELABORATE)
    if isinstance(outcome, Fault) and outcome in GOES_WRONG:
        result.verdict = Verdict.COUNTEREXAMPLE
        result.findings = [
            Finding(outcome, program, to_python(tree), size_of(tree), False, explanation.message, tree, explanation)
        ]
        if explains:
            _find_the_cause(result.findings[0], language, syntax, fuel)
    elif outcome in (Outcome.ILL_TYPED, Outcome.DISCARDED):
        result.verdict, result.error = Verdict.ERROR, explanation.message
    elif outcome == Ending.OUT_OF_FUEL:
        result.verdict = Verdict.INCONCLUSIVE
    return result


def _find_the_cause(finding: Finding, language: Language, syntax: Syntax, fuel: int) -> None:
    if language.evaluate or language.step:
        job = Job(soundness_question(language, syntax, fuel), Bounds(fuel=fuel))
        if located := outcome_of(Accuser(job, language.show).start(finding.tree)):
            finding.explanation.blame = located.blame


def _run(
    language: Language, syntax: Syntax, tree: Tree, fuel: int, timeout: float | None, unchecked: bool
) -> tuple[Outcome | Label, Explanation]:
    runs = bool(language.evaluate or language.step) or unchecked
    question = Question(syntax, checking(language), running(language, fuel) if runs else always_fine, ())
    try:
        label = run_alone(question, tree, fuel, timeout)
        if label == Ending.SKIPPED and unchecked:
            label = run_alone(completeness_question(language, syntax, fuel), tree, fuel, timeout)
            label = Ending.SKIPPED if label == Ending.FINE else label
    except Stopped as stop:
        return Ending.OUT_OF_FUEL, Explanation(message=f"the run {stop}")
    is_unfinished = label in (Ending.UNDECIDED, Ending.OUT_OF_FUEL)
    if is_unfinished and language.commands and (cause := failure_of_a_command(question, tree, fuel, timeout)):
        return Ending.OUT_OF_FUEL, Explanation(message=cause)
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

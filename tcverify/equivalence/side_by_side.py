"""The reports of `diff`: the terminal's, and a PDF that sets the two derivations side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tcverify.equivalence.contrasting import Disagreement
from tcverify.explain.transcript import Judgement, Suspect, Trace
from tcverify.model.outcomes import Fault, Verdict
from tcverify.report import blocks, text
from tcverify.report.blocks import HALF_WIDTH, Block
from tcverify.report.derivation import derivation, run_table
from tcverify.report.result import Finding, Json, Result

#: By a finding's kind; each follows the checker's name.
FAULTS: dict[str, str] = {
    Fault.ACCEPTS_TOO_MUCH: "accepts a program that it should reject",
    Fault.REJECTS_TOO_MUCH: "rejects a well-typed program",
    Fault.DIFFERENT_TYPE: "gives a program the wrong type",
    Fault.DIFFERENT_ERROR: "rejects a program with the wrong kind of error",
    Fault.CHECKER_CRASH: "crashes",
    Fault.DOES_NOT_TERMINATE: "does not terminate",
}
_MOST_RUN_LINES = 14


@dataclass(repr=False)
class DiffResult(Result):
    #: The reference's LANG, if it was given as one.
    reference: str | None = None

    @property
    def extra(self) -> Json:
        return {"reference": self.reference}

    def text(self) -> str:
        return _describe(self)

    def page(self, finding: Finding) -> list[Block]:
        return _page(self, finding)


def _describe(result: Result) -> str:
    if result.verdict != Verdict.COUNTEREXAMPLE:
        return text.describe(result)
    subject = f" in {result.language}" if result.language else ""
    parts = text.summary_lines(result)
    for finding in result.findings:
        assert isinstance(finding, Disagreement)
        shown = rows(finding) + [("replay", command) for command in [text.replay(result, finding)] if command]
        parts += [f"Counterexample{subject}: the checker {FAULTS[finding.kind]}.", "", text.table(shown), ""]
    is_by_kind = not (result.lists_all or result.known)
    unseen = FAULTS.keys() - {Fault.DIFFERENT_ERROR} - {finding.kind for finding in result.findings}
    if result.searched and result.searched.depth != 0 and unseen and is_by_kind and not result.stopped:
        parts.append(f"No other kind of disagreement among {text.extent(result.searched)}.")
    return "\n".join(parts + text.footer(result))


def rows(finding: Disagreement, student: str = "student") -> list[tuple[str, str]]:
    """The program, both verdicts, the run and the student's line. None of it quotes the reference's source."""
    explanation = finding.explanation
    listed = [
        *text.blame_rows(explanation.blame),
        ("program", finding.program),
        ("written", explanation.shown if explanation.shown != finding.program else None),
        ("size", _size_note(finding)),
        (student, finding.student_verdict),
        ("reference", finding.reference_verdict),
        ("run", finding.goes_wrong and "\n".join([f"goes wrong: {finding.goes_wrong}", *_run_lines(finding)])),
        ("at", explanation.place and text.describe_place(explanation.place)),
    ]
    return [(label, words) for label, words in listed if words]


def _size_note(finding: Disagreement) -> str:
    if finding.smaller:
        return f"{finding.size} nodes; {finding.smaller} is also wrongly accepted, but does not go wrong"
    return text.size_note(finding)


def _run_lines(finding: Disagreement) -> list[str]:
    explanation = finding.reference
    if explanation.steps:
        lines = [f"→ {term}" for term, _ in explanation.steps[1:]]
    elif explanation.run and explanation.run.root.premises:
        lines = [f"{row[0]} ⇓ {' '.join(row[-1].split())}" for row in run_table(explanation.run)[0]["rows"]]
    else:
        return []
    return lines if len(lines) <= _MOST_RUN_LINES else [lines[0], "…", *lines[2 - _MOST_RUN_LINES :]]


def _page(result: DiffResult, finding: Finding) -> list[Block]:
    from tcverify.report.page import blame_section, closing, key_to, label_of, run_section, source_section, tree_section

    assert isinstance(finding, Disagreement)
    explanation, ours = finding.explanation, finding.reference
    facts = [
        ("Student", finding.student_verdict),
        ("Reference", finding.reference_verdict),
        ("When run", finding.goes_wrong),
        ("Size", _size_note(finding)),
    ]
    suspects = explanation.blame.suspects

    def side(name: str, trace: Trace | None, suspects: Sequence[Suspect] = ()) -> list[Block]:
        if trace is None:
            return [blocks.paragraph(name), blocks.paragraph("There is no derivation: the checker does not finish.")]
        proofs = derivation(trace, HALF_WIDTH, is_parting, suspects, figure=f"{name.lower()}-derivation")
        return [blocks.paragraph(name), *proofs]

    def is_parting(judgement: Judgement) -> bool:
        return explanation.culprit is not None and judgement.path == explanation.culprit

    gloss = ["Each bar is a call of a checker, with the calls that it made above it."]
    gloss += ["They part at the red one."] if explanation.culprit is not None else []
    gloss += [key_to(explanation.typing, suspects)] if explanation.typing else []
    run = run_section(ours) if finding.goes_wrong else []
    subtitle = (
        f"{result.language or 'The student'} against {result.reference or 'the reference'}",
        label_of(result, finding),
    )
    return [
        blocks.title(f"The checker {FAULTS[finding.kind]}", " · ".join(filter(None, subtitle))),
        *blame_section(explanation.blame),
        blocks.code(explanation.shown or finding.program),
        blocks.facts([(label, words) for label, words in facts if words], marked=["Student", "When run"]),
        *source_section(explanation.place, "The student's line"),
        blocks.heading("The two derivations", " ".join(gloss).strip()),
        blocks.columns(side("Student", explanation.typing, suspects), side("Reference", ours.typing)),
        *tree_section(finding.tree, explanation, "The red node is where the checkers part."),
        *run,
        *closing(result, finding),
    ]

"""A program's derivation and run, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from tcverify.explain.transcript import Explanation, Judgement, Suspect, Trace
from tcverify.report.blocks import Block, width_of
from tcverify.report.derivation import run_table, step_table
from tcverify.report.plain import printable
from tcverify.report.sequents import Notation, suspected

_DEEPEST_INDENT, _LONGEST_CONTEXT = 30, 40


def explanation_text(explanation: Explanation) -> str:
    """The derivation, then the run. For a rejected program, the derivation ends at the premise that fails."""
    sections = []
    if explanation.typing:
        lines = _derivation(explanation.typing, explanation.blame.suspects)
        sections.append(("Derivation, with each rule's premises below it:", lines))
    if explanation.elaborated:
        sections.append(("Elaborated:", explanation.elaborated.split("\n")))
    if explanation.steps:
        sections.append(("Steps:", _lines([step_table(explanation.steps, failed=False)])))
        if explanation.retyping:
            sections.append(("Checking the last term:", _derivation(explanation.retyping)))
    elif explanation.run:
        sections.append(("Run:", _lines(run_table(explanation.run, longest=1000))))
    return printable("\n\n".join("\n  ".join([heading, *lines]) for heading, lines in sections))


def _derivation(trace: Trace, suspects: Sequence[Suspect] = ()) -> list[str]:
    notation, failing, likely = Notation(trace, _LONGEST_CONTEXT), trace.failing, suspected(trace, suspects)
    lines = []

    def add(judgement: Judgement, depth: int) -> None:
        margin = "  " * min(depth, _DEEPEST_INDENT)
        rule = f"   [{judgement.constructor}]" if judgement.constructor else ""
        remark = "   ← likely cause" if any(judgement is each for each in likely) else ""
        lines.append(margin + notation.line(judgement) + rule + remark)
        for premise in judgement.premises:
            add(premise, depth + 1)
        if failing and judgement is failing[-1] and trace.failure:
            lines.append(f"{margin}  ✗ fails here: {trace.failure.message or trace.failure.exception}")

    add(trace.root, 0)
    return [*lines, *map(" ".join, notation.legend()), *filter(None, [notation.key()])]


def _lines(blocks: list[Block]) -> list[str]:
    lines = []
    for block in blocks:
        rows = [block["header"], *block["rows"]] if block["kind"] == "table" else [row[:2] for row in block["rows"]]
        rows = [[cell.replace("\n", " ") for cell in row] for row in rows]
        widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (cell + " " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True))
            lines.append("  ".join(cells).rstrip())
    return lines

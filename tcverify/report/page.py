"""The PDF of a finding of `check`, in sections that other commands' PDFs can share."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

from tcverify.explain.transcript import Explanation, Place
from tcverify.model.outcomes import Fault
from tcverify.report import blocks
from tcverify.report.blocks import Block
from tcverify.report.derivation import derivation, run_table, step_table
from tcverify.report.drawing import syntax_tree
from tcverify.report.text import HEADLINES, replay, settings, size_note

if TYPE_CHECKING:
    from tcverify.report.result import Finding, Result

_REJECTED = Fault.SAFE_BUT_REJECTED
_COMMAND_WIDTH = 84


def page(result: Result, finding: Finding) -> list[Block]:
    return [
        *opening(result, finding),
        *tree_section(finding),
        *_typing_section(finding),
        *run_section(finding.explanation, failed=finding.kind != _REJECTED),
        *closing(result, finding),
    ]


def opening(result: Result, finding: Finding) -> list[Block]:
    """The title, the program, and what is wrong with it."""
    explanation = finding.explanation
    headline = HEADLINES.get(finding.kind, finding.kind.replace("-", " "))
    subtitle = " · ".join(filter(None, (result.language, result.about)))
    verb = "Rejected" if finding.kind == _REJECTED else "Failure"
    rows = [
        ("Type", explanation.type),
        ("Value", explanation.value),
        (verb, finding.message),
        ("Size", size_note(finding)),
    ]
    return [
        blocks.title(headline[0].upper() + headline[1:], subtitle),
        blocks.code(explanation.shown or finding.program),
        blocks.facts([(label, text) for label, text in rows if text], marked=[verb]),
        *source_section(explanation.place),
    ]


def source_section(place: Place | None, heading: str = "Where it happens") -> list[Block]:
    if place is None:
        return []
    gloss = f"{os.path.basename(place.file)}, line {place.line}, in {place.function}"
    return [blocks.heading(heading, gloss), blocks.excerpt(place)]


def tree_section(finding: Finding) -> list[Block]:
    culprit = finding.explanation.culprit
    marked = [] if culprit is None else [culprit]
    fate = "is rejected" if finding.kind == _REJECTED else "fails"
    gloss = f"The red node is the one that {fate}." if marked else ""
    return [blocks.heading("The syntax tree", gloss), syntax_tree(finding.tree, marked=marked)]


def _typing_section(finding: Finding) -> list[Block]:
    typing = finding.explanation.typing
    if typing is None:
        return []
    reading = "Each bar is a call of the checker: its conclusion is below, and the calls that it made are above."
    if typing.failure:
        verb = "rejects" if finding.kind == _REJECTED else "crashes on"
        return [blocks.heading(f"How the checker {verb} it", reading), *derivation(typing)]
    return [blocks.heading("Why the checker accepts it", reading), *derivation(typing)]


def run_section(explanation: Explanation, failed: bool = True) -> list[Block]:
    """The run, big-step or small-step, up to the step that fails."""
    if explanation.steps:
        section = [
            blocks.heading("The run", "Each row is one step from the last."),
            step_table(explanation.steps, failed),
        ]
        if explanation.retyping:
            section += [blocks.heading("Checking the last term"), *derivation(explanation.retyping)]
        elif explanation.run and len(explanation.run.failing) > 1:
            section += [blocks.heading("The step that fails"), *run_table(explanation.run)]
        return section
    if explanation.run is None:
        return []
    gloss = "Each row is a call of the evaluator, and the calls that it made are indented below it."
    return [blocks.heading("The run", gloss), *run_table(explanation.run)]


def closing(result: Result, finding: Finding) -> list[Block]:
    """How to replay the program. Nothing here depends on timing or on which engine was first."""
    command = replay(result, finding)
    if len(command) > _COMMAND_WIDTH:  # a line may then break only inside the quotes, where it does no harm
        start = shlex.join(result.replay)
        command = f"{start} \\\n {command.removeprefix(start)}"
    rows = [("In Python", finding.python)] + ([("Bounds", settings(result.searched))] if result.searched else [])
    return [blocks.heading("Replay it"), blocks.code(command or finding.program), blocks.facts(rows)]

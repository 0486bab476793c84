"""The PDF of a finding of `check` or of any one program, in sections that other commands' PDFs can share."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from textwrap import wrap
from typing import TYPE_CHECKING

from tcverify.explain.describer import shorten
from tcverify.explain.transcript import Blame, Explanation, Place, Suspect, Trace
from tcverify.model.outcomes import Fault
from tcverify.model.syntax import Tree
from tcverify.report import blocks
from tcverify.report.blocks import Block
from tcverify.report.derivation import derivation, run_table, step_table
from tcverify.report.drawing import syntax_tree
from tcverify.report.sequents import Notation, suspected
from tcverify.report.text import replay, settings, size_note, summary, summary_title

if TYPE_CHECKING:
    from tcverify.report.result import Finding, Result

_REJECTED = Fault.SAFE_BUT_REJECTED
_COMMAND_WIDTH, _SUMMARY_CELL, _OTHER_SUSPECTS = 84, 34, 2


def page(result: Result, finding: Finding) -> list[Block]:
    return [
        *opening(result, finding),
        *tree_section(finding.tree, finding.explanation),
        *typing_section(finding.explanation, crashed=finding.kind != _REJECTED),
        *run_section(finding.explanation, failed=finding.kind != _REJECTED),
        *closing(result, finding),
    ]


def program_page(result: Result, headline: str, program: str, tree: Tree, explanation: Explanation) -> list[Block]:
    """The PDF of a program that need not be a finding: it may run to a value, or be rejected."""
    crashed = any(finding.kind == Fault.CHECKER_CRASH for finding in result.findings)
    verb = "Rejected" if explanation.typing and explanation.typing.failure and not crashed else "Outcome"
    rows = [("Type", explanation.type), ("Value", explanation.value), (verb, explanation.message)]
    return [
        blocks.title(headline[0].upper() + headline[1:], " · ".join(filter(None, (result.language, result.about)))),
        *blame_section(explanation.blame),
        blocks.code(explanation.shown or program),
        blocks.facts([(label, text) for label, text in rows if text], marked=[verb]),
        *source_section(explanation.place),
        *tree_section(tree, explanation),
        *typing_section(explanation, crashed),
        *run_section(explanation, failed=bool(result.findings)),
    ]


def summary_section(result: Result) -> list[Block]:
    """The first page of a report of several findings."""
    section = [blocks.title(summary_title(result), result.about), _summary_table(result.findings)]
    if result.known:
        section += [
            blocks.heading("Already known", "These still hold, and have no pages here."),
            _summary_table(result.known),
        ]
    return section


def _summary_table(findings: list[Finding]) -> Block:
    rows = []
    for finding, (name, kind, rule, where, _, program) in zip(findings, summary(findings)[1], strict=True):
        cause = "\n".join([*wrap(rule, _SUMMARY_CELL), *wrap(where, _SUMMARY_CELL)])
        rows.append((f"{name}\n{kind}", cause, shorten(finding.explanation.shown or program, 3 * _SUMMARY_CELL)))
    return blocks.table(("finding", "likely cause", "program"), rows, wide=2)


def opening(result: Result, finding: Finding) -> list[Block]:
    """The title, the likely cause, the program, and what is wrong with it."""
    explanation = finding.explanation
    headline = finding.headline
    subtitle = " · ".join(filter(None, (result.language, label_of(result, finding) or result.about)))
    verb = "Rejected" if finding.kind == _REJECTED else "Failure"
    rows = [
        ("Type", explanation.type),
        ("Value", explanation.value),
        (verb, finding.message),
        ("Size", size_note(finding)),
    ]
    return [
        blocks.title(headline[0].upper() + headline[1:], subtitle),
        *blame_section(explanation.blame),
        blocks.code(explanation.shown or finding.program),
        blocks.facts([(label, text) for label, text in rows if text], marked=[verb]),
        *source_section(explanation.place),
    ]


def label_of(result: Result, finding: Finding) -> str:
    """What ties a finding's page to its row of the summary."""
    return f"finding {finding.id}" if result.lists_all and finding.id else ""


def blame_section(blame: Blame) -> list[Block]:
    """The likeliest suspect with its source, the story and the other suspects; then a heading for the program."""
    if not blame.suspects:
        return []
    first, *others = blame.suspects
    alternatives = "; ".join(f"{each.rule} ({_lines_of(each)})" for each in others[:_OTHER_SUSPECTS])
    return [
        blocks.heading(f"The likely cause: {first.rule}", _lines_of(first)),
        *blocks.rule_source(first),
        *map(blocks.paragraph, filter(None, (blame.story, alternatives and f"Or else: {alternatives}."))),
        blocks.heading("The program"),
    ]


def _lines_of(suspect: Suspect) -> str:
    span = f"line {suspect.line}" if suspect.line == suspect.end_line else f"lines {suspect.line} to {suspect.end_line}"
    return f"{os.path.basename(suspect.file)}, {span}"


def source_section(place: Place | None, heading: str = "Where it happens") -> list[Block]:
    if place is None:
        return []
    gloss = f"{os.path.basename(place.file)}, line {place.line}, in {place.function}"
    return [blocks.heading(heading, gloss), blocks.excerpt(place)]


def tree_section(tree: Tree, explanation: Explanation, red: str = "The red node is the one that fails.") -> list[Block]:
    marked = [] if explanation.culprit is None else [explanation.culprit]
    suspect = next((each.path for each in explanation.blame.suspects), None)
    gloss = [red] if marked else []
    if suspect is not None and suspect not in marked:
        gloss.append("The amber node is the one whose rule is the likely cause.")
    return [blocks.heading("The syntax tree", " ".join(gloss)), syntax_tree(tree, marked=marked, suspect=suspect)]


def typing_section(explanation: Explanation, crashed: bool = False) -> list[Block]:
    """The derivation. An exception in it is a rejection, unless the checker `crashed`."""
    typing, suspects = explanation.typing, explanation.blame.suspects
    if typing is None:
        return []
    heading = "Why the checker accepts it"
    if typing.failure:
        heading = f"How the checker {'crashes on' if crashed else 'rejects'} it"
    gloss = "Each bar is a call of the checker, with the calls that it made above it."
    return [
        blocks.heading(heading, f"{gloss} {key_to(typing, suspects)}".strip()),
        *derivation(typing, suspects=suspects),
    ]


def key_to(trace: Trace, suspects: Sequence[Suspect] = ()) -> str:
    """How to read the signs and the colours of a derivation."""
    amber = "The amber one is the likely cause." if suspected(trace, suspects) else ""
    return f"{Notation(trace, 0).key()} {amber}".strip()


def run_section(explanation: Explanation, failed: bool = True) -> list[Block]:
    """The elaborated term, then the run, big-step or small-step, up to the step that fails."""
    section = []
    if explanation.elaborated:
        section += [blocks.heading("The elaborated term", "This is what runs."), blocks.code(explanation.elaborated)]
    if explanation.steps:
        section += [
            blocks.heading("The run", "Each row is one step from the last."),
            step_table(explanation.steps, failed),
        ]
        if explanation.retyping:
            heading = blocks.heading("Checking the last term", key_to(explanation.retyping))
            section += [heading, *derivation(explanation.retyping, figure="last-derivation")]
        elif explanation.run and len(explanation.run.failing) > 1:
            section += [blocks.heading("The step that fails"), *run_table(explanation.run)]
    elif explanation.run:
        gloss = "Each row is a call of the evaluator, and the calls that it made are indented below it."
        section += [blocks.heading("The run", gloss), *run_table(explanation.run)]
    return section


def closing(result: Result, finding: Finding) -> list[Block]:
    """How to replay the program. Nothing here depends on timing or on which engine was first."""
    command = replay(result, finding)
    if len(command) > _COMMAND_WIDTH:  # a line may then break only inside the quotes, where it does no harm
        start = shlex.join(result.replay)
        command = f"{start} \\\n {command.removeprefix(start)}"
    rows = [("In Python", finding.python)] + ([("Bounds", settings(result.searched))] if result.searched else [])
    return [blocks.heading("Replay it"), blocks.code(command or finding.program), blocks.facts(rows)]

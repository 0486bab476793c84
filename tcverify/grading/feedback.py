"""Grades in words: each student's feedback, and the instructor's table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tcverify.equivalence.side_by_side import FAULTS
from tcverify.grading.marks import Grade, Hold, Mark
from tcverify.grading.rubric import Row
from tcverify.model.outcomes import Fault, Verdict
from tcverify.model.reading import counted
from tcverify.report.plain import printable
from tcverify.report.result import Json, Result
from tcverify.report.text import closing_lines, table

_LONGEST_REMARK = 100
_CONSEQUENCES = {
    Hold.UNDECIDED: "The score is provisional, until the course staff have looked at it.",
    Hold.UNMARKED: "That is no fault of yours, and there is no score until the course staff have marked it.",
}


def points(score: float | None) -> str:
    return "?" if score is None else f"{round(score, 2):g}"


def explain_mark(mark: Mark) -> str:
    """What a student is told of one row."""
    parts = [summary(mark)]
    for finding in distinct_findings(mark):
        subject = f"{finding['rule']}: your" if mark.rules else "Your"
        parts += [f"{subject} checker {FAULTS[finding['kind']]}.", table(finding["details"]), finding.get("hint", "")]
    if mark.verdict != Verdict.NO_COUNTEREXAMPLE and mark.searched:
        parts.append(f"Searched: {mark.searched}.")
    return printable("\n\n".join(filter(None, parts)))


def distinct_findings(mark: Mark) -> list[Json]:
    """A crash that costs many rules in the same words, as a syntax error does, is shown once."""
    first: dict[str, Json] = {}
    for finding in mark.findings:
        first.setdefault(cause_of(finding), finding)
    return list(first.values())


def cause_of(finding: Json) -> str:
    """Findings with the same one need only one explanation."""
    is_crash = finding["kind"] == Fault.CHECKER_CRASH
    return (
        f"{finding.get('student', finding['program'])} {finding.get('line')}"
        if is_crash
        else f"{finding['kind']} {finding['program']}"
    )


def summary(mark: Mark) -> str:
    """All but the findings."""
    if mark.verdict == Verdict.ERROR:
        return f"Error: {mark.reason}"
    lines = [f"Held for review: {mark.reason}. {_CONSEQUENCES[mark.hold]}"] if mark.hold else []
    for title, state in (("Wrong", False), ("No fault found", True)):
        if rules := [rule for rule, is_right in mark.rules.items() if is_right == state]:
            lines.append(f"{title}: {', '.join(rules)}.")
    if mark.verdict == Verdict.NO_COUNTEREXAMPLE and mark.searched:
        suite = f", and on the suite's {counted(mark.suite, 'program')}" if mark.suite and not mark.rules else ""
        lines.append(f"Your checker agrees with the reference on all {mark.searched.removeprefix('all ')}{suite}.")
    return "\n".join(lines)


def visible_rows(grade: Grade) -> list[tuple[Row, Mark, float | None]]:
    return [(row, mark, score) for row, mark, score in grade.rows if row.visibility == "visible"]


def headline(grade: Grade) -> str:
    """For the student. It says nothing of the scores of rows that are not visible, even through the total."""
    visible = visible_rows(grade)
    scores = [score for _, _, score in visible]
    earned = None if None in scores else sum(filter(None, scores))
    withheld = len(grade.rows) - len(visible)
    note = f", not counting {counted(withheld, 'row')} not shown here" if withheld else ""
    name = grade.submission.student or grade.submission.name
    return f"{name}: {points(earned)} of {sum(row.weight for row, _, _ in visible):g}{note}"


def notices(grade: Grade) -> list[str]:
    """What a student must be told even if every row is hidden."""
    lines = ["Handed in late."] if grade.submission.late else []
    lines += [f"Note: {note}." for note in grade.submission.notes]
    if has_one_cause(grade):
        lines.append(explain_mark(grade.marks[0]))
    elif grade.held:
        lines.append(f"Held for review: {counted(len(grade.held), 'row')} could not be decided. This is not final.")
    return list(map(printable, lines))


def feedback(grade: Grade) -> str:
    """A student's whole feedback."""
    parts = [headline(grade), *notices(grade)]
    for row, mark, score in [] if has_one_cause(grade) else visible_rows(grade):
        if len(grade.rows) > 1:
            parts.append(f"== {row.name}: {points(score)} of {row.weight:g}")
        parts.append(explain_mark(mark))
    return printable("\n\n".join(parts)) + "\n"


def has_one_cause(grade: Grade) -> bool:
    """Whether one failure, such as a failure to load, kept every row from being marked."""
    first = grade.marks[0]
    is_failure = first.verdict == Verdict.ERROR or first.hold is Hold.UNMARKED
    return is_failure and all(mark == first for mark in grade.marks)


def review_note(grade: Grade) -> str:
    """For the instructor: which rows are held, and why. Empty if none is."""
    if not grade.held:
        return ""
    is_all = len(grade.held) == len(grade.marks)
    rows = "" if is_all else f" ({', '.join(row.name for row, _ in grade.held)})"
    return f"held for review{rows}: {' '.join((grade.held[0][1].reason or '').split())}"


def wrong_rules(grade: Grade) -> list[str]:
    return list(dict.fromkeys(rule for mark in grade.marks for rule, is_right in mark.rules.items() if not is_right))


def _remark(grade: Grade) -> str:
    """The rules or the kinds of fault, or what else went wrong, on one line."""
    faults = ", ".join(wrong_rules(grade) or [finding["kind"] for finding in grade.findings])
    error = " ".join((grade.reason or "").split()) if grade.verdict == Verdict.ERROR else ""
    parts = "late" if grade.submission.late else "", "HELD FOR REVIEW" if grade.held else "", faults or error
    words = "; ".join(filter(None, parts))
    return words if len(words) <= _LONGEST_REMARK else words[: _LONGEST_REMARK - 1] + "…"


@dataclass(repr=False)
class ClassResult(Result):
    grades: list[Grade] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)

    @property
    def extra(self) -> Json:
        groups = [{"kind": kind, "program": text, "names": names} for (kind, text), names in by_witness(self.grades)]
        held = [each.submission.name for each in self.grades if each.held]
        return {"submissions": [each.to_json() for each in self.grades], "witnesses": groups, "held_for_review": held}

    def text(self) -> str:
        passed, rows = sum(each.verdict.is_pass for each in self.grades), self.grades[0].rubric.rows
        lines = [printable(_class_report(self.grades)), ""]
        lines.append(f"{passed} of {len(self.grades)} agree with {self.language}; {self.seconds['total']:.1f} s.")
        for number, row in enumerate(rows):
            marks = [each.marks[number] for each in self.grades if each.marks[number].searched]
            if mark := max(marks, key=lambda mark: (mark.finished, mark.verdict.is_pass), default=None):
                suite = f"{counted(mark.suite, 'program')} of the suite, and " if mark.suite else ""
                lines.append(f"Searched{f' for {row.name}' if len(rows) > 1 else ''}: {suite}{mark.searched}.")
        if self.written:
            lines.append(f"Written: {', '.join(map(str, self.written))}")
        if self.error and self.verdict != Verdict.ERROR:
            lines.append(f"error: {self.error}")
        return "\n".join(lines + closing_lines(replace(self, engine=None)))


def _class_report(grades: Sequence[Grade]) -> str:
    """A line for each submission; then the students who share each witness, and each reason to be held."""
    rows = [("submission", "score", "verdict", "")]
    for grade in grades:
        rows.append(
            (grade.submission.name, f"{points(grade.score)}/{grade.max_score:g}", grade.verdict, _remark(grade))
        )
    lines = columns(rows, right=(1,))
    held = defaultdict(list)
    for grade in grades:
        if grade.held:
            held[review_note(grade)].append(grade.submission.name)
    witnesses = [(f"{program}  {kind}", names) for (kind, program), names in by_witness(grades)]
    for title, groups in (("By witness:", witnesses), ("Not final:", list(held.items()))):
        lines += ["", title] if groups else []
        for words, names in groups:
            lines += [f"  {words}", f"    {counted(len(names), 'submission')}: {', '.join(names)}"]
    return "\n".join(lines)


def columns(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Lines of cells in columns, of which those numbered in `right` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.rjust(widths[n]) if n in right else cell.ljust(widths[n]) for n, cell in enumerate(row)).rstrip()
        for row in rows
    ]


def by_witness(grades: Sequence[Grade]) -> list[tuple[tuple[str, str], list[str]]]:
    """Each kind and program with the submissions that it is a finding of, the most common first."""
    groups = defaultdict(list)
    for grade in grades:
        for finding in grade.findings:
            groups[finding["kind"], finding["program"]].append(grade.submission.name)
    return sorted(groups.items(), key=lambda group: -len(group[1]))

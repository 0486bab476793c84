"""Grades in words: each student's feedback, and the instructor's table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tcverify.equivalence.side_by_side import FAULTS
from tcverify.grading.marks import Grade, Mark
from tcverify.model.outcomes import Verdict
from tcverify.model.reading import counted
from tcverify.report.plain import printable
from tcverify.report.result import Json, Result
from tcverify.report.text import closing_lines, table

_LONGEST_REMARK = 100


def explain_mark(mark: Mark) -> str:
    """What a student is told of one row."""
    searched = f"Searched: {mark.searched}." if mark.searched else ""
    if mark.verdict == Verdict.NO_COUNTEREXAMPLE:
        parts = [f"Your checker agrees with the reference on all {mark.searched.removeprefix('all ')}."]
    elif mark.verdict == Verdict.ERROR:
        parts = [f"Error: {mark.reason}"]
    elif mark.verdict == Verdict.INCONCLUSIVE:
        parts = [f"Inconclusive: {mark.reason}.", searched]
    else:
        parts = [f"Your checker {FAULTS[each['kind']]}.\n\n{table(each['details'])}" for each in mark.findings]
        parts.append(searched)
    return printable("\n\n".join(filter(None, parts)))


def feedback(grade: Grade) -> str:
    """A student's whole feedback. It says nothing of rows that are not visible, even through the total."""
    visible = [(row, mark, score) for row, mark, score in grade.rows if row.visibility == "visible"]
    earned, most = sum(score for _, _, score in visible), sum(row.weight for row, _, _ in visible)
    withheld = len(grade.rows) - len(visible)
    note = f", not counting {counted(withheld, 'row')} not shown here" if withheld else ""
    parts = [f"{grade.submission.name}: {earned:g} of {most:g}{note}"]
    if unmarked(grade):
        parts.append(explain_mark(grade.marks[0]))
    else:
        for row, mark, score in visible:
            if len(grade.rows) > 1:
                parts.append(f"== {row.name}: {score:g} of {row.weight:g}")
            parts.append(explain_mark(mark))
    return printable("\n\n".join(parts)) + "\n"


def unmarked(grade: Grade) -> bool:
    """Whether one error, such as a failure to load, cost every row."""
    return grade.verdict == Verdict.ERROR and all(mark == grade.marks[0] for mark in grade.marks)


def remark(grade: Grade) -> str:
    """The kinds of fault, or what else went wrong, on one line."""
    return ", ".join(finding["kind"] for finding in grade.findings) or " ".join((grade.reason or "").split())


@dataclass(repr=False)
class ClassResult(Result):
    grades: list[Grade] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)

    @property
    def extra(self) -> Json:
        groups = [{"kind": kind, "program": text, "names": names} for (kind, text), names in by_witness(self.grades)]
        return {"submissions": [each.to_json() for each in self.grades], "witnesses": groups}

    def text(self) -> str:
        if not self.grades:
            return f"Inconclusive: {self.reason}."
        passed, rows = sum(each.verdict.is_pass for each in self.grades), self.grades[0].rubric.rows
        lines = [_class_report(self.grades), ""]
        lines.append(f"{passed} of {len(self.grades)} agree with {self.language}; {self.seconds['total']:.1f} s.")
        for number, row in enumerate(rows):
            marks = [each.marks[number] for each in self.grades]
            if bounds := next((mark.searched for mark in marks if mark.finished and mark.searched), None):
                lines.append(f"Searched for {row.name}: {bounds}." if len(rows) > 1 else f"Searched: {bounds}.")
        if self.written:
            lines.append(f"Written: {', '.join(map(str, self.written))}")
        if self.error and self.verdict != Verdict.ERROR:
            lines.append(f"error: {self.error}")
        return "\n".join(lines + closing_lines(replace(self, engine=None)))


def _class_report(grades: Sequence[Grade]) -> str:
    """A line for each submission, and then the students who share each witness."""
    rows = [("submission", "score", "verdict", "")]
    for grade in grades:
        words = remark(grade)
        words = words if len(words) <= _LONGEST_REMARK else words[: _LONGEST_REMARK - 1] + "…"
        rows.append((grade.submission.name, f"{grade.score:g}/{grade.max_score:g}", grade.verdict, words))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = [f"{a:{widths[0]}}  {b:>{widths[1]}}  {c:{widths[2]}}  {d}".rstrip() for a, b, c, d in rows]
    groups = by_witness(grades)
    lines += ["", "By witness:"] if groups else []
    for (kind, program), names in groups:
        lines += [f"  {program}  {kind}", f"    {counted(len(names), 'submission')}: {', '.join(names)}"]
    return "\n".join(lines)


def by_witness(grades: Sequence[Grade]) -> list[tuple[tuple[str, str], list[str]]]:
    """Each kind and program with the submissions that it is a finding of, the most common first."""
    groups = defaultdict(list)
    for grade in grades:
        for finding in grade.findings:
            groups[finding["kind"], finding["program"]].append(grade.submission.name)
    return sorted(groups.items(), key=lambda group: -len(group[1]))

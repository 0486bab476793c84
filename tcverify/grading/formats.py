"""Grades for other programs: spreadsheets, Gradescope and JUnit readers."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Sequence
from xml.etree import ElementTree

from tcverify.grading.feedback import explain_mark, unmarked
from tcverify.grading.marks import Grade
from tcverify.model.outcomes import Verdict
from tcverify.report.plain import printable
from tcverify.report.result import Json

#: What a spreadsheet would take for a formula, a number, a date, a time or a truth value.
_NOT_TEXT = re.compile(
    r"\s*([=+\-@#'].*|true|false|[$(]?[\d.][\d\s.,:/%)e+-]*([ap]m)?"
    r"|\d*[ /-]?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ /-]?\d[\d ,/-]*"
    r"|\d+[ /-]?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\s*",
    re.IGNORECASE | re.DOTALL,
)
_LONGEST_OUTPUT = 10_000
_JUNIT = {
    Verdict.COUNTEREXAMPLE: ("failure", "failures"),
    Verdict.ERROR: ("error", "errors"),
    Verdict.INCONCLUSIVE: ("skipped", "skipped"),
}


def to_csv(grades: Sequence[Grade]) -> str:
    """A line for each submission. Scores are numbers, and every other cell stays text."""
    stream = io.StringIO()
    writer = csv.writer(stream)

    def write(cells: Sequence[str | float]) -> None:
        writer.writerow(_as_text(cell) if isinstance(cell, str) else f"{cell:.10g}" for cell in cells)

    rows = grades[0].rubric.rows if grades else ()
    scores = [f"row: {row.name}" for row in rows] if len(rows) > 1 else []
    write(["name", "path", "verdict", "score", "max_score", *scores, "kinds", "witness", "reason"])
    for grade in grades:
        earned = [score for _, _, score in grade.rows] if scores else []
        kinds = " ".join(finding["kind"] for finding in grade.findings)
        witness = grade.findings[0]["program"] if grade.findings else ""
        who = grade.submission.name, grade.submission.path
        write([*who, grade.verdict, grade.score, grade.max_score, *earned, kinds, witness, grade.reason or ""])
    text = stream.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel reads UTF-8 only after a byte-order mark


def _as_text(cell: str) -> str:
    return f"'{printable(cell)}" if _NOT_TEXT.fullmatch(cell) else printable(cell)


def to_gradescope(grades: Sequence[Grade]) -> str:
    """A results.json with a test for each row. Of several submissions, each test's name says whose it is."""
    tests: list[Json] = [
        {
            "name": printable(f"{grade.submission.name}: {row.name}" if len(grades) > 1 else row.name),
            "score": score,
            "max_score": row.weight,
            "status": "passed" if mark.verdict == Verdict.NO_COUNTEREXAMPLE else "failed",
            "visibility": row.visibility,
            "output": explain_mark(mark)[:_LONGEST_OUTPUT],
            "output_format": "text",
        }
        for grade in grades
        for row, mark, score in grade.rows
    ]
    # A student whose file does not load must be told so, even if every row is hidden.
    output = explain_mark(grades[0].marks[0])[:_LONGEST_OUTPUT] if len(grades) == 1 and unmarked(grades[0]) else ""
    score = round(sum(grade.score for grade in grades), 6)
    formats = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
    return json.dumps({"score": score, "output": output, **formats, "tests": tests}, indent=2) + "\n"


def to_junit(grades: Sequence[Grade]) -> str:
    """A suite for each submission, with a case for each row."""
    root = ElementTree.Element("testsuites", name="tcverify")
    for grade in grades:
        name = printable(grade.submission.name)
        suite = ElementTree.SubElement(root, "testsuite", name=name, file=printable(grade.submission.path))
        for row, mark, _ in grade.rows:
            case = ElementTree.SubElement(suite, "testcase", name=printable(row.name), classname=name)
            if mark.verdict in _JUNIT:
                found = "; ".join(f"{finding['kind']}: {finding['program']}" for finding in mark.findings)
                outcome = ElementTree.SubElement(case, _JUNIT[mark.verdict][0], message=printable(mark.reason or found))
                outcome.text = explain_mark(mark)
    for element in (root, *root):
        for tag, count in (("testcase", "tests"), *_JUNIT.values()):
            element.set(count, str(len(list(element.iter(tag)))))
    del root.attrib["skipped"]  # the schema has it only on a suite
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'

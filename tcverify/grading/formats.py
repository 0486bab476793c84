"""Grades for other programs: spreadsheets, Gradescope and JUnit readers."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Sequence
from xml.etree import ElementTree

from tcverify.grading.feedback import explain_mark, notices, review_note, wrong_rules
from tcverify.grading.marks import Grade, Mark
from tcverify.grading.rubric import Row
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
    """A line for each submission. Scores are numbers, or empty if there is none, and every other cell stays text."""
    stream = io.StringIO()
    writer = csv.writer(stream)

    def write(cells: Sequence[str | float | None]) -> None:
        writer.writerow(f"{cell:.10g}" if isinstance(cell, int | float) else _as_text(cell or "") for cell in cells)

    rows = grades[0].rubric.rows if grades else ()
    scores = [f"row: {row.name}" for row in rows] if len(rows) > 1 else []
    further = "review", "rules", "student", "id", "late", "notes"
    write(["name", "path", "verdict", "score", "max_score", *scores, "kinds", "witness", "reason", *further])
    for grade in grades:
        submission, earned = grade.submission, [score for _, _, score in grade.rows] if scores else []
        kinds = " ".join(finding["kind"] for finding in grade.findings)
        witness = grade.findings[0]["program"] if grade.findings else ""
        total = submission.name, submission.path, grade.verdict, grade.score, grade.max_score
        faults = kinds, witness, grade.reason, review_note(grade), " ".join(wrong_rules(grade))
        # A user number is matched against a gradebook's, so it is left as a number unless that would change it.
        is_number = re.fullmatch(r"[1-9]\d{0,9}", submission.id)
        who = submission.student, int(submission.id) if is_number else submission.id
        write([*total, *earned, *faults, *who, "late" if submission.late else "", "; ".join(submission.notes)])
    text = stream.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel reads UTF-8 only after a byte-order mark


def _as_text(cell: str) -> str:
    return f"'{printable(cell)}" if _NOT_TEXT.fullmatch(cell) else printable(cell)


def to_gradescope(grades: Sequence[Grade]) -> str:
    """A results.json with a test for each row. Of several submissions, each test's name says whose it is.

    If no row could be marked there is no score, which Gradescope takes for a failure of the autograder.
    """
    is_class = len(grades) > 1
    tests = [_test(grade, *row, is_class) for grade in grades for row in grade.rows]
    lines = [f"{grade.submission.name}: {line}" if is_class else line for grade in grades for line in notices(grade)]
    document: Json = {"output": printable("\n".join(lines))[:_LONGEST_OUTPUT]}
    if any("score" in test for test in tests):
        document["score"] = round(sum(grade.earned for grade in grades), 6)
    document |= {"output_format": "text", "test_output_format": "text", "test_name_format": "text", "tests": tests}
    return json.dumps(document, indent=2) + "\n"


def _test(grade: Grade, row: Row, mark: Mark, score: float | None, is_class: bool) -> Json:
    status = "passed" if mark.verdict == Verdict.NO_COUNTEREXAMPLE else "failed"
    return {
        "name": printable(f"{grade.submission.name}: {row.name}" if is_class else row.name),
        **({} if score is None else {"score": score, "max_score": row.weight, "status": status}),
        "visibility": row.visibility,
        "output": explain_mark(mark)[:_LONGEST_OUTPUT],
        "output_format": "text",
        **({"tags": ["held for review"]} if mark.hold else {}),
    }


def to_junit(grades: Sequence[Grade]) -> str:
    """A suite for each submission, with a case for each row."""
    root = ElementTree.Element("testsuites", name="tcverify")
    for grade in grades:
        name = printable(grade.submission.name)
        suite = ElementTree.SubElement(root, "testsuite", name=name, file=printable(grade.submission.path))
        _add_properties(suite, grade)
        for row, mark, _ in grade.rows:
            case = ElementTree.SubElement(suite, "testcase", name=printable(row.name), classname=name)
            if mark.verdict in _JUNIT:
                found = "; ".join(f"{finding['kind']}: {finding['program']}" for finding in mark.findings)
                reason = f"held for review: {mark.reason}" if mark.hold else mark.reason
                message = printable("; ".join(filter(None, (found, reason))))
                outcome = ElementTree.SubElement(case, _JUNIT[mark.verdict][0], message=message)
                outcome.text = explain_mark(mark)
    for element in (root, *root):
        for tag, count in (("testcase", "tests"), *_JUNIT.values()):
            element.set(count, str(len(list(element.iter(tag)))))
    del root.attrib["skipped"]  # the schema has it only on a suite
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_properties(suite: ElementTree.Element, grade: Grade) -> None:
    submission = grade.submission
    known = {"student": submission.student, "id": submission.id, "late": "true" if submission.late else ""}
    if known := {name: value for name, value in (known | {"notes": "; ".join(submission.notes)}).items() if value}:
        properties = ElementTree.SubElement(suite, "properties")
        for name, value in known.items():
            ElementTree.SubElement(properties, "property", name=name, value=printable(value))

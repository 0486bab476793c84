"""What grading finds, as plain data that can be sent between machines and saved as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from tcverify.grading.rubric import Row, Rubric
from tcverify.grading.submissions import Submission
from tcverify.model.outcomes import Verdict
from tcverify.report.result import Json


@dataclass
class Mark:
    """The outcome of one row of the rubric for one submission."""

    verdict: Verdict
    #: As in the JSON of `diff`, with the "details" that feedback shows: pairs of a label and a text.
    findings: list[Json] = field(default_factory=list)
    #: Why the verdict is inconclusive, or an error.
    reason: str | None = None
    #: The bounds that were finished, in words.
    searched: str = ""
    #: Whether every search ran to its end, so that another try could only give the same.
    finished: bool = False
    #: The source files that the two checkers turned out to use.
    files: list[str] = field(default_factory=list)
    #: As in the JSON of `diff`. A mark that was saved before passes were cross-checked has None.
    cross_checked: int | None = None
    #: For the instructor: what a pass leaves out.
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.verdict = Verdict(self.verdict)  # a saved one is a string


@dataclass
class Grade:
    submission: Submission
    rubric: Rubric
    #: One for each row.
    marks: list[Mark]

    @property
    def verdict(self) -> Verdict:
        verdicts = {mark.verdict for mark in self.marks}
        return next(
            (each for each in (Verdict.COUNTEREXAMPLE, Verdict.ERROR, Verdict.INCONCLUSIVE) if each in verdicts),
            Verdict.NO_COUNTEREXAMPLE,
        )

    @property
    def rows(self) -> list[tuple[Row, Mark, float]]:
        """Each row, with its mark and its score."""
        shares = {Verdict.NO_COUNTEREXAMPLE: 1, Verdict.INCONCLUSIVE: self.rubric.inconclusive}
        pairs = zip(self.rubric.rows, self.marks, strict=True)
        return [(row, mark, round(float(row.weight * shares.get(mark.verdict, 0)), 6)) for row, mark in pairs]

    @property
    def score(self) -> float:
        return round(sum(score for _, _, score in self.rows), 6)

    @property
    def max_score(self) -> float:
        return round(float(sum(row.weight for row in self.rubric.rows)), 6)

    @property
    def findings(self) -> list[Json]:
        """The smallest of each kind over all rows, smallest first."""
        best: dict[str, Json] = {}
        for finding in sorted((each for mark in self.marks for each in mark.findings), key=lambda each: each["size"]):
            best.setdefault(finding["kind"], finding)
        return list(best.values())

    @property
    def reason(self) -> str | None:
        return next((mark.reason for mark in self.marks if mark.verdict == self.verdict), None)

    def to_json(self) -> Json:
        def plain(findings: list[Json]) -> list[Json]:
            return [{key: value for key, value in each.items() if key != "details"} for each in findings]

        rows = [
            {"name": row.name, "score": score, "max_score": row.weight, "visibility": row.visibility}
            | {"verdict": mark.verdict, "findings": plain(mark.findings), "reason": mark.reason}
            | {"searched": mark.searched, "cross_checked": mark.cross_checked or 0}
            for row, mark, score in self.rows
        ]
        return {
            "path": self.submission.path,
            "name": self.submission.name,
            "verdict": self.verdict,
            "score": self.score,
            "max_score": self.max_score,
            "findings": plain(self.findings),
            "error": self.reason if self.verdict == Verdict.ERROR else None,
            "reason": self.reason if self.verdict == Verdict.INCONCLUSIVE else None,
            "rows": rows,
        }

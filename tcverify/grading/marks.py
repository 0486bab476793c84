"""What grading finds, as plain data that can be sent between machines and saved as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from tcverify.grading.rubric import Row, Rubric
from tcverify.grading.submissions import Submission
from tcverify.model.outcomes import Verdict, Word
from tcverify.report.result import Json

#: The keys of a finding that are only for feedback.
_FOR_FEEDBACK = "details", "page", "hint"


class Hold(Word):
    """Why a row is held for review."""

    #: The submission was tried, and neither passed nor failed, as when a search times out.
    UNDECIDED = "undecided"
    #: Something other than the submission failed: tcverify, the reference, the machine or the cluster.
    UNMARKED = "unmarked"


@dataclass
class Mark:
    """The outcome of one row of the rubric for one submission."""

    verdict: Verdict
    #: As in the JSON of `diff`, with what feedback shows: "details", which are pairs of a label and a text; the blocks
    #: of a "page" of the PDF; and a "hint".
    findings: list[Json] = field(default_factory=list)
    #: Why the row is held, or an error.
    reason: str | None = None
    #: The bounds that were finished, in words.
    searched: str = ""
    #: Whether every search ran to its end, so that another try could only give the same.
    finished: bool = False
    #: The source files that the two checkers turned out to use.
    files: list[str] = field(default_factory=list)
    #: As in the JSON of `diff`. A mark that was saved before passes were cross-checked has None.
    cross_checked: int | None = None
    #: For the instructor: what a pass leaves out, and keys of the rubric that would allow the submission's interface.
    warnings: list[str] = field(default_factory=list)
    #: How many of the suite's programs the row has. A mark that was saved before there were suites has None.
    suite: int | None = None
    hold: Hold | None = None
    #: When scoring by rule: those that share the row's weight, each with whether it is right.
    rules: dict[str, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.verdict = Verdict(self.verdict)  # a saved one is a string
        if self.hold or self.verdict == Verdict.INCONCLUSIVE:
            self.hold = Hold(self.hold or Hold.UNDECIDED)

    @classmethod
    def unmarked(cls, reason: str) -> Mark:
        return cls(Verdict.INCONCLUSIVE, reason=reason, hold=Hold.UNMARKED)

    @property
    def best_share(self) -> float:
        """The fraction of the row's weight that the submission has not been seen to lose."""
        if self.rules:
            return sum(self.rules.values()) / len(self.rules)
        return 0 if self.verdict in (Verdict.COUNTEREXAMPLE, Verdict.ERROR) else 1

    def score(self, weight: float, inconclusive: float) -> float | None:
        if self.hold is Hold.UNMARKED:
            return None
        return round(float(weight * self.best_share * (inconclusive if self.hold else 1)), 6)


@dataclass
class Grade:
    submission: Submission
    rubric: Rubric
    #: One for each row.
    marks: list[Mark]
    #: The path of the student's PDF, once that is written.
    pdf: str | None = None

    @property
    def verdict(self) -> Verdict:
        verdicts = {mark.verdict for mark in self.marks}
        return next(
            (each for each in (Verdict.COUNTEREXAMPLE, Verdict.ERROR, Verdict.INCONCLUSIVE) if each in verdicts),
            Verdict.NO_COUNTEREXAMPLE,
        )

    @property
    def rows(self) -> list[tuple[Row, Mark, float | None]]:
        """Each row, with its mark and its score. One that is unmarked has no score."""
        pairs = zip(self.rubric.rows, self.marks, strict=True)
        return [(row, mark, mark.score(row.weight, self.rubric.inconclusive)) for row, mark in pairs]

    @property
    def held(self) -> list[tuple[Row, Mark]]:
        return [(row, mark) for row, mark, _ in self.rows if mark.hold]

    @property
    def earned(self) -> float:
        """In the rows that have a score."""
        return round(float(sum(score or 0 for _, _, score in self.rows)), 6)

    @property
    def score(self) -> float | None:
        """None unless every row has one."""
        return None if any(mark.hold is Hold.UNMARKED for mark in self.marks) else self.earned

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
            return [{key: value for key, value in each.items() if key not in _FOR_FEEDBACK} for each in findings]

        rows = [
            {"name": row.name, "score": score, "max_score": row.weight, "visibility": row.visibility}
            | {"verdict": mark.verdict, "findings": plain(mark.findings), "reason": mark.reason}
            | {"searched": mark.searched, "cross_checked": mark.cross_checked or 0, "suite": mark.suite or 0}
            | {"held": mark.hold is not None, "rules": mark.rules}
            for row, mark, score in self.rows
        ]
        submission = self.submission
        return {
            "path": submission.path,
            "name": submission.name,
            "student": submission.student,
            "id": submission.id,
            "late": submission.late,
            "verdict": self.verdict,
            "score": self.score,
            "max_score": self.max_score,
            "held": bool(self.held),
            "findings": plain(self.findings),
            "error": self.reason if self.verdict == Verdict.ERROR else None,
            "reason": self.reason if self.verdict == Verdict.INCONCLUSIVE else None,
            "notes": list(submission.notes),
            "pdf": self.pdf,
            "rows": rows,
        }

"""What a rubric misses, in words: the report of `--check-rubric`, and the warnings of `grade`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from tcverify.grading.assignment import Paper
from tcverify.grading.preparation import Preparation
from tcverify.grading.vetting import Escape, Review
from tcverify.model.reading import counted
from tcverify.report.plain import printable, short_path
from tcverify.report.result import Json, Result
from tcverify.report.text import table

_MOST_ESCAPES = 8
#: Gradescope gives half a core, and a checker that is not built as the reference is takes longer to prove equal.
_GRADESCOPE_SECONDS, _GRADESCOPE_SLOWDOWN, _STUDENT_SLOWDOWN = 600, 2, 10


def weaknesses(preparation: Preparation) -> list[str]:
    """A line for each row that has one, and for the rubric as a whole."""
    papers, reviews = preparation.papers, preparation.reviews
    names = [f"rubric row {paper.row.name!r}" for paper in papers] + ["the rubric"]
    is_single = len(papers) == 1 and papers[0].row.constructors is None
    lines = []
    for name, each in [("the rubric", reviews[0])] if is_single else zip(names, reviews, strict=True):
        parts = [f"never tests {', '.join(each.untested)} in a well-typed program"] if each.untested else []
        if each.escapes:
            parts.append(f"would give full marks to {len(each.escapes)} of {counted(each.planted, 'planted bug')}")
        if each.outside:
            parts.append(f"has bounds too small for {_outside(each)}, which only the suite tests")
        lines += [f"{name} {', and '.join(parts)}"] if parts else []
    if reviews[-1].escapes and all(paper.row.constructors is not None for paper in papers):
        lines[-1] += "; a row with no `constructors` would test the features together"
    return lines


def _outside(review: Review) -> str:
    return ", ".join(f"{rule} ({counted(size, 'node')})" for rule, size in review.outside.items())


def _bounds_of(depth: int | None, size: int | None) -> str:
    return " and ".join(f"{name} {n}" for name, n in (("depth", depth), ("size", size)) if n is not None)


@dataclass(repr=False)
class RubricResult(Result):
    preparation: Preparation = field(default_factory=lambda: Preparation([], [Review()]))

    @property
    def extra(self) -> Json:
        def plain(review: Review) -> Json:
            escapes = [each._asdict() for each in review.escapes]
            return {"never_tested": review.untested, "planted": review.planted, "full_marks": escapes}

        *reviews, whole = self.preparation.reviews
        rows = [
            {"name": paper.row.name, "rules": list(paper.rules), "depth": paper.depth, "size": paper.size}
            | {"suite": len(paper.cases), "only_in_suite": review.outside, "seconds": review.seconds, **plain(review)}
            for paper, review in zip(self.preparation.papers, reviews, strict=True)
        ]
        return {"rubric": {"rows": rows, **plain(whole), "seconds": self._seconds()}}

    def _seconds(self) -> float:
        return round(sum(each.seconds for each in self.preparation.reviews), 2)

    def text(self) -> str:
        *reviews, whole = self.preparation.reviews
        parts = []
        for paper, review in zip(self.preparation.papers, reviews, strict=True):
            parts += [f"{paper.row.name}, worth {paper.row.weight:g}", table(_row(paper, review)), ""]
        seconds = self._seconds()
        slowest = math.ceil(seconds * _STUDENT_SLOWDOWN)
        time = f"{_time(self.preparation.papers[0], seconds)}\nallow {slowest} s for a submission, without a build; "
        time += f"that is {slowest * _GRADESCOPE_SLOWDOWN} s of Gradescope's {_GRADESCOPE_SECONDS}"
        parts += ["The whole rubric", table([*_misses(whole), ("time", time)]), ""]
        parts += [f"note: {note}" for note in self.notes] + [f"warning: {line}" for line in self.warnings]
        return printable("\n".join(parts if self.warnings else [*parts, "No row misses a rule or a planted bug."]))


def _row(paper: Paper, review: Review) -> list[tuple[str, str]]:
    typed = sum(case.accepted for case in paper.cases)
    count = f"{counted(len(paper.listed), 'program')}, all those" if paper.listed else "all programs"
    rows = [
        ("rules", ", ".join(paper.rules)),
        ("suite", f"{counted(len(paper.cases), 'program')}, {typed:,} of them well typed"),
        ("search", f"{count} up to {_bounds_of(paper.depth, paper.size)}"),
    ]
    if review.outside:
        rows.append(("too small", f"for a well-typed {_outside(review)}, which only the suite tests"))
    return [*rows, *_misses(review), ("time", _time(paper, review.seconds))]


def _time(paper: Paper, seconds: float) -> str:
    return (
        f"about {seconds:.1f} s of CPU for a checker in Node"
        if paper.listed
        else f"{seconds:.1f} s of CPU for the reference"
    )


def _misses(review: Review) -> list[tuple[str, str]]:
    escapes = [line for escape in review.escapes[:_MOST_ESCAPES] for line in _lines(escape)]
    if len(review.escapes) > _MOST_ESCAPES:
        escapes.append(f"and {len(review.escapes) - _MOST_ESCAPES} more, which --json lists")
    bugs = f"{len(review.escapes) or 'none'} of {review.planted} would get full marks{':' if escapes else ''}"
    return [
        ("never tested", ", ".join(review.untested) or "nothing"),
        ("planted bugs", "\n".join([bugs, *escapes]) if review.planted else "none could be planted"),
    ]


def _lines(escape: Escape) -> list[str]:
    return [
        f"{short_path(escape.file)}:{escape.line}: {escape.change}",
        f"  reference  {escape.before}",
        f"  bug        {escape.after}",
        f"  shows on   {escape.program}",
    ]

"""A finding as a student is to see it: with a command that replays it, and with none of the reference's source."""

from __future__ import annotations

import os
from dataclasses import replace

from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.side_by_side import DiffResult, rows
from tcverify.model.outcomes import Verdict
from tcverify.report import blocks
from tcverify.report.page import closing
from tcverify.report.result import Json


def write_up(finding: Disagreement, secret: frozenset[str], replay: str, hint: str, with_page: bool) -> Json:
    """Its JSON, with the keys for feedback that `Mark` describes. No line of the `secret` files is quoted."""
    explanation = finding.explanation
    place = explanation.place if explanation.place and explanation.place.file not in secret else None
    suspects = tuple(each for each in explanation.blame.suspects if each.file not in secret)
    blame = replace(explanation.blame, suspects=suspects)
    finding = replace(finding, explanation=replace(explanation, place=place, blame=blame))
    document = finding.to_json() | {"replay": replay, "hint": hint}
    if with_page:
        result = DiffResult("diff", None, Verdict.COUNTEREXAMPLE)
        page = result.page(finding)[: -len(closing(result, finding))]
        ending = [blocks.heading("Replay it", "In the folder of your checker."), blocks.code(replay)]
        document["page"] = [
            *page,
            *([blocks.heading("What was expected"), blocks.paragraph(hint)] if hint else []),
            *ending,
        ]

    # The student has the files under their bare names.
    place = place and replace(place, file=os.path.basename(place.file))
    blame = replace(blame, suspects=tuple(replace(each, file=os.path.basename(each.file)) for each in suspects))
    finding = replace(finding, explanation=replace(explanation, place=place, blame=blame))
    return document | {"details": [*map(list, rows(finding, "your checker")), ["replay", replay]]}

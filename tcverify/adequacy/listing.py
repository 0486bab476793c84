"""The result of `cover`, and its report: the user's source, with a program beside each branch."""

from __future__ import annotations

import textwrap
from collections import Counter
from dataclasses import asdict, dataclass

from tcverify.model.outcomes import Word
from tcverify.report.plain import short_path
from tcverify.report.result import Json, Result
from tcverify.report.text import table


class Part(Word):
    CONSTRUCTOR = "constructor"
    FUNCTION = "function"
    BRANCH = "branch"
    SOMETIMES = "sometimes"


class Status(Word):
    REACHED = "reached"
    UNREACHED = "unreached"
    UNKNOWN = "unknown"
    # For a branch that no well-typed program is meant to reach, and none does.
    REJECTS = "rejects"
    NEVER_FAILS = "never-fails"


#: Each status's sign and words, the most pressing first.
_STATUSES = {
    Status.UNREACHED: ("!", "NOT REACHED"),
    Status.UNKNOWN: ("?", "unknown: the search did not finish"),
    Status.REACHED: ("+", ""),
    Status.NEVER_FAILS: ("-", "good: no well-typed program fails here"),
    Status.REJECTS: ("-", "rejects the program"),
}
_WIDEST_CODE = 64


@dataclass
class Coverage:
    """One part of the language, with a smallest well-typed program that reaches it if there is one."""

    file: str | None
    line: int | None
    name: str
    kind: Part
    status: Status
    program: str | None = None
    size: int | None = None
    minimal: bool | None = None
    goes_wrong: bool | None = None


@dataclass
class Listing:
    """A function's source."""

    file: str
    line: int
    name: str
    source: list[str]


@dataclass(repr=False, kw_only=True)
class CoverResult(Result):
    coverage: list[Coverage]
    functions: list[Listing]

    @property
    def extra(self) -> Json:
        rows = list(map(asdict, self.coverage))
        gaps = [
            {key: row[key] for key in ("file", "line", "name", "kind")}
            for row in rows
            if row["status"] is Status.UNREACHED
        ]
        return {"unreached": gaps, "coverage": rows, "functions": list(map(asdict, self.functions))}

    def text(self) -> str:
        lines = [line for function in self.functions for line in (*_annotated(function, self.coverage), "")]
        for kind, title in ((Part.CONSTRUCTOR, "Constructors"), (Part.SOMETIMES, "Labels of sometimes")):
            if chosen := [(row.name, _outcome(row)) for row in self.coverage if row.kind is kind]:
                lines += [f"{title}:", table(chosen), ""]
        return "\n".join([*lines, *_summary(self.coverage), "", super().text()])


def _outcome(row: Coverage) -> str:
    if row.program is None:
        return _STATUSES[row.status][1]
    words = f"{row.program}  GOES WRONG" if row.goes_wrong else row.program
    return words if row.minimal else f"{words}  (a smaller one may exist)"


def _annotated(function: Listing, rows: list[Coverage]) -> list[str]:
    source = textwrap.dedent("\n".join(function.source).expandtabs(4)).split("\n")
    width = min(max(map(len, source)), _WIDEST_CODE)
    lines = [f"{short_path(function.file)}, {function.name}:"]
    for number, text in enumerate(source, function.line):
        here = [r for r in rows if (r.file, r.line) == (function.file, number) and r.kind != Part.CONSTRUCTOR]
        sign = next((sign for status, (sign, _) in _STATUSES.items() if any(r.status == status for r in here)), " ")
        notes = [_outcome(row) if row is here[0] else f"{row.name.split(': ', 1)[-1]}: {_outcome(row)}" for row in here]
        lines.append(f"{number:5} {sign} {text:{width}}  {'# ' + notes[0] if notes else ''}".rstrip())
        lines += [f"{'':{width + 10}}# {note}" for note in notes[1:]]
    return lines


def _summary(rows: list[Coverage]) -> list[str]:
    counts = Counter(row.status for row in rows)
    wanted = counts[Status.REACHED] + counts[Status.UNREACHED] + counts[Status.UNKNOWN]
    lines = [f"Well-typed programs reach {counts[Status.REACHED]} of {wanted} constructors, branches and labels."]
    if counts[Status.REJECTS] or counts[Status.NEVER_FAILS]:
        rejections, failures = counts[Status.REJECTS], counts[Status.NEVER_FAILS]
        lines += [f"Not gaps: rejections ({rejections}), and failures that never happen ({failures})."]
    if counts[Status.UNKNOWN]:
        lines += [f"Nothing is known of {counts[Status.UNKNOWN]}. Raise --timeout, or lower --depth or --size."]
    if gaps := [row for row in rows if row.status == Status.UNREACHED]:
        places = [f"{short_path(row.file)}:{row.line}" if row.file else "" for row in gaps]
        names = [f"{row.kind} {row.name}".removeprefix("branch ") for row in gaps]
        lines += ["No well-typed program in these bounds reaches:", table(zip(places, names, strict=True))]
    return lines

"""The blocks that a PDF is made of. They are data, which report.typ lays out, so no text is ever read as markup."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from textwrap import dedent
from typing import Any, TypeAlias

from tcverify.explain.transcript import Place, Suspect
from tcverify.model.source import source_of

Block: TypeAlias = dict[str, Any]

#: In points: the text's width on a page, and in either of two `columns`.
FULL_WIDTH = 480
HALF_WIDTH = 230
#: The advance of a character of the fixed-width font, as a fraction of its size.
CHARACTER = 0.6021
_MOST_SOURCE_LINES = 24
_CODE_SPAN = re.compile(r"(?<![^\s(])`(.+?)`(?![^\s.,;:)'])")


def width_of(text: str) -> int:
    """In characters of a fixed-width font, where those of East Asia take two."""
    return len(text) if text.isascii() else sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def title(text: str, subtitle: str = "") -> Block:
    return {"kind": "title", "text": text, "subtitle": subtitle}


def heading(text: str, gloss: str = "") -> Block:
    """A section's heading, with a sentence on how to read the section."""
    return {"kind": "heading", "spans": _CODE_SPAN.split(text), "gloss": gloss}


def paragraph(text: str) -> Block:
    """Here and in a heading, what stands between backticks is code. That is every second span."""
    return {"kind": "paragraph", "spans": _CODE_SPAN.split(text)}


def code(text: str) -> Block:
    return {"kind": "code", "text": text}


def facts(rows: Iterable[tuple[str, str]], marked: Collection[str] = ()) -> Block:
    """Labels, each with some fixed-width text. Rows whose labels are in `marked` stand out."""
    return {"kind": "facts", "rows": [[label, text, label in marked] for label, text in rows]}


def table(header: Sequence[str], rows: Iterable[Sequence[str]], marked: Collection[int] = (), wide: int = 1) -> Block:
    """Fixed-width cells. Column `wide` takes the spare room, and the rows numbered in `marked` stand out."""
    return {"kind": "table", "header": header, "rows": list(rows), "marked": sorted(marked), "wide": wide}


def columns(left: Sequence[Block], right: Sequence[Block]) -> Block:
    """Two lists of blocks side by side, each made for `HALF_WIDTH`."""
    return {"kind": "columns", "sides": [left, right]}


def excerpt(place: Place, before: int = 3, after: int = 1) -> Block:
    """The user's code around a line, which is marked."""
    first = max(place.line - before, 1)
    lines = source_of(place.file).split("\n")[first - 1 : place.line + after]
    if len(lines) <= place.line - first:
        first, lines = place.line, [place.text]
    rows = list(enumerate(dedent("\n".join(lines)).split("\n"), first))
    blank = [number for number, text in rows if not text.strip() and number != place.line]
    start = max((number for number in blank if number < place.line), default=0)
    end = min((number for number in blank if number > place.line), default=rows[-1][0] + 1)
    shown = [[str(n), text[:200], n == place.line] for n, text in rows if start < n < end]
    return {"kind": "excerpt", "rows": shown, "suspect": False}


def rule_source(suspect: Suspect) -> list[Block]:
    """All the lines of a suspect, if its file can be read."""
    lines = dedent("\n".join(source_of(suspect.file).split("\n")[suspect.line - 1 : suspect.end_line])).split("\n")
    rows = [[str(number), text[:200], True] for number, text in enumerate(lines, suspect.line)]
    if len(rows) > _MOST_SOURCE_LINES:
        rows[_MOST_SOURCE_LINES - 4 : -3] = [["", "…", True]]
    return [{"kind": "excerpt", "rows": rows, "suspect": True}] if any(lines) else []


def page_break() -> Block:
    return {"kind": "break"}


def figure(name: str, blocks: Iterable[Block]) -> list[Block]:
    """Drawings, proofs and facts that `--export` writes together, under this name."""
    return [{**block, "figure": name} for block in blocks]

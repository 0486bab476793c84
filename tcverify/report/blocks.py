"""The blocks that a PDF is made of. They are data, which report.typ lays out, so no text is ever read as markup."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

from tcverify.explain.transcript import Place
from tcverify.model.source import source_of

Block: TypeAlias = dict[str, Any]

#: In points: the text's width on a page, and in either of two `columns`.
FULL_WIDTH = 480
HALF_WIDTH = 230
#: The advance of a character of the fixed-width font, as a fraction of its size.
CHARACTER = 0.6021


def title(text: str, subtitle: str = "") -> Block:
    return {"kind": "title", "text": text, "subtitle": subtitle}


def heading(text: str, gloss: str = "") -> Block:
    """A section's heading, with a sentence on how to read the section."""
    return {"kind": "heading", "text": text, "gloss": gloss}


def paragraph(text: str) -> Block:
    return {"kind": "paragraph", "text": text}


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
    from textwrap import dedent

    first = max(place.line - before, 1)
    lines = source_of(place.file).split("\n")[first - 1 : place.line + after]
    if len(lines) <= place.line - first:
        first, lines = place.line, [place.text]
    rows = list(enumerate(dedent("\n".join(lines)).split("\n"), first))
    blank = [number for number, text in rows if not text.strip() and number != place.line]
    start = max((number for number in blank if number < place.line), default=0)
    end = min((number for number in blank if number > place.line), default=rows[-1][0] + 1)
    return {"kind": "excerpt", "rows": [[str(n), text[:200], n == place.line] for n, text in rows if start < n < end]}

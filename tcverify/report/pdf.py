"""From blocks to the bytes of a PDF. The same blocks always give the same bytes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import typst

from tcverify.report.blocks import Block
from tcverify.report.plain import printable


def to_pdf(blocks: Sequence[Block]) -> bytes:
    data = json.dumps(_shown(blocks), ensure_ascii=False)
    template = Path(__file__).with_name("report.typ").read_bytes()
    return typst.compile(template, sys_inputs={"blocks": data}, ignore_system_fonts=not _needs_other_fonts(data))


def _shown(value: object) -> object:
    if isinstance(value, dict):
        return {key: _shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_shown(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def _needs_other_fonts(text: str) -> bool:
    """Typst's own fonts, the same on every machine, cover Latin, Greek, Cyrillic and mathematics."""
    return any("\u0530" <= character < "\u1d00" or character >= "\u2e80" for character in text)

"""Drawings and derivations as SVG. Their words are `text` elements, so they can be searched and edited."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from textwrap import wrap
from typing import NamedTuple

from tcverify.report.blocks import CHARACTER, FULL_WIDTH, Block, width_of
from tcverify.report.plain import printable

#: As in report.typ.
INK, QUIET, FAINT, PAPER, ACCENT = "#1d2433", "#667085", "#d0d5dd", "#f5f6f8", "#1f4e8c"
ALARM, BLUSH, AMBER, CREAM = "#b42318", "#fde8e6", "#93370d", "#fef0c7"
MONOSPACE = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
_LINE, _GAP, _MARGIN, _FONT, _RULE_FONT = 13, 10, 6, 8, 6


class _Picture(NamedTuple):
    """In points, from its top left corner."""

    width: float
    height: float
    markup: str

    def at(self, x: float, y: float) -> str:
        return f'<g transform="translate({x:.1f} {y:.1f})">{self.markup}</g>\n'


def to_svg(blocks: Sequence[Block]) -> str:
    """Blocks of the kinds "drawing", "proof" and "facts", one below another."""
    draw = {"drawing": _drawing, "proof": _named_proof, "facts": _facts}
    pictures = [draw[block["kind"]](block) for block in blocks]
    width, top, body = max(picture.width for picture in pictures) + 2 * _MARGIN, float(_MARGIN), ""
    for picture in pictures:
        body += picture.at((width - picture.width) / 2, top)
        top += picture.height + _LINE
    height = top - _LINE + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}pt" height="{height:.0f}pt" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="{MONOSPACE}" xml:space="preserve">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{body}</svg>\n'
    )


def _text(words: str, x: float, y: float, size: float, colour: str, anchor: str = "start") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}" fill="{colour}">{escape(printable(words), quote=False)}</text>'


def _drawing(block: Block) -> _Picture:
    parts = []
    for key, pen in (("edges", f'"{QUIET}" stroke-width="0.6"'), ("marked_edges", f'"{ALARM}" stroke-width="1.2"')):
        for spline in block.get(key, ()):
            first, *rest = (f"{x:.1f},{y:.1f}" for x, y in spline)
            parts.append(f'<path d="M{first} C{" ".join(rest)}" fill="none" stroke={pen}/>')
    for caption in block.get("captions", ()):
        parts.append(_text(caption["label"], caption["x"], caption["y"] + 6, 7, ALARM if caption["marked"] else INK))
    for node in block["nodes"]:
        x, y, width, height = node["x"], node["y"], node["width"], node["height"]
        fill, stroke, ink = _look(node)
        box = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="3"'
        parts.append(f'<rect {box} fill="{fill}" stroke="{stroke}" stroke-width="{2 if node.get("heavy") else 0.6}"/>')
        parts.append(_text(node["label"], x + width / 2, y + height / 2 + 3, 9, ink, "middle"))
    return _Picture(block["width"], block["height"], "\n".join(parts))


def _look(node: Block) -> tuple[str, str, str]:
    """The colours of a box, its border and its label."""
    if node["marked"]:
        return ALARM, ALARM, "white"
    if node.get("suspect"):
        return CREAM, AMBER, AMBER
    return ("white", FAINT, INK) if node["list"] else (PAPER, QUIET, INK)


def _named_proof(block: Block) -> _Picture:
    proof = _proof(block["root"])
    if not block["name"]:
        return proof
    name = _text(f"{block['name']} =", 0, proof.height - 4, _FONT, ACCENT)
    indent = (len(block["name"]) + 4) * _FONT * CHARACTER
    return _Picture(indent + proof.width, proof.height, name + proof.at(indent, 0))


def _proof(node: Block) -> _Picture:
    if "reference" in node:
        words, colour = node["reference"], ALARM if node.get("marked") else ACCENT
        width = width_of(words) * _FONT * CHARACTER + 4
        return _Picture(width, _LINE + 2, _text(words, 2, _LINE - 2, _FONT, colour))
    premises = [_proof(premise) for premise in node["premises"]]
    above = sum(premise.width for premise in premises) + _GAP * (len(premises) - 1)
    bar = max(above, max(map(width_of, node["lines"])) * _FONT * CHARACTER + 4)
    level, tall = max((premise.height for premise in premises), default=4), _LINE * len(node["lines"]) + 2
    parts, left = [], (bar - above) / 2
    for premise in premises:
        parts.append(premise.at(left, level - premise.height))
        left += premise.width + _GAP
    ink, wash = tones(node)
    if wash:
        parts.append(f'<rect x="0" y="{level:.1f}" width="{bar:.1f}" height="{tall}" fill="{wash}"/>')
    parts.append(f'<path d="M0,{level:.1f} h{bar:.1f}" stroke="{ink}" stroke-width="0.5"/>')
    for number, line in enumerate(node["lines"], 1):
        parts.append(_text(line, bar / 2, level + number * _LINE - 2, _FONT, ink, "middle"))
    parts.append(_text(node["rule"], bar + 2, level + 2, _RULE_FONT, QUIET))
    return _Picture(bar + 2 + width_of(node["rule"]) * _RULE_FONT * CHARACTER, level + tall, "\n".join(parts))


def tones(node: Block) -> tuple[str, str | None]:
    """The colours of a conclusion's text and of its background."""
    if node["suspect"]:
        return ALARM if node["marked"] else AMBER, CREAM
    return (ALARM, BLUSH) if node["marked"] else (INK, None)


def _facts(block: Block) -> _Picture:
    room = int(FULL_WIDTH / _FONT / CHARACTER)
    lines = [line for label, text, _ in block["rows"] for line in wrap(f"{label} {text}", room, subsequent_indent="  ")]
    markup = "\n".join(_text(line, 0, number * _LINE - 3, _FONT, INK) for number, line in enumerate(lines, 1))
    return _Picture(max(map(width_of, lines)) * _FONT * CHARACTER, len(lines) * _LINE, markup)

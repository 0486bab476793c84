"""A result as HTML, for notebooks: the blocks of its PDF, with no script and no style sheet."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from tcverify.errors import InternalError, Stopped
from tcverify.model.outcomes import Verdict
from tcverify.report.blocks import Block
from tcverify.report.plain import printable
from tcverify.report.svg import ACCENT, ALARM, BLUSH, CREAM, FAINT, INK, MONOSPACE, PAPER, QUIET, to_svg, tones
from tcverify.report.writing import SECONDS_FOR_A_PAGE, Page, document
from tcverify.runtime.pool import isolated

if TYPE_CHECKING:
    from tcverify.report.result import Result

_COLOURS = {Verdict.COUNTEREXAMPLE: "#d92d20", Verdict.ERROR: "#d92d20", Verdict.INCONCLUSIVE: "#dc8a03"}
_CODE = f"font-family:{MONOSPACE};font-size:12px;white-space:pre-wrap;text-align:left"


def to_html(result: Result, page: Page | None = None) -> str:
    """A page, by default that of the findings, and the terminal's report. With no page, that report alone."""
    headline, _, rest = result.text().partition("\n")
    body = f'<strong>{_text(headline)}</strong><pre style="white-space:pre-wrap">{_text(rest.strip(chr(10)))}</pre>'
    if page or result.findings:
        try:
            blocks = isolated(page or partial(document, result), SECONDS_FOR_A_PAGE)  # Graphviz may print, or crash
        except (InternalError, Stopped) as error:
            body += f"<p>{_text(f'warning: no derivation or tree: {error}')}</p>"
        else:
            sheet = f'<div style="background:white;color:{INK};padding:1em;max-width:60em">{_blocks(blocks)}</div>'
            opened = " open" if result.warnings else ""
            body = f"{sheet}<details{opened}><summary>As the terminal has it</summary>{body}</details>"
    # The classes keep MathJax from reading dollar signs in the user's text.
    colour = _COLOURS[Verdict.INCONCLUSIVE] if result.weakness else _COLOURS.get(result.verdict, "#12a150")
    style = f"border-left:4px solid {colour};padding-left:1em"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{body}</div>'


def _blocks(blocks: Sequence[Block]) -> str:
    return "".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block["kind"]:
        case "title":
            return f"<h3>{_text(block['text'])}</h3>{_gloss(block['subtitle'])}"
        case "heading":
            return f'<h4 style="color:{ACCENT};margin:1.2em 0 0.3em">{_prose(block)}</h4>{_gloss(block["gloss"])}'
        case "paragraph":
            return f'<div style="margin:0.5em 0">{_prose(block)}</div>'
        case "code":
            return f'<div style="{_CODE};background:{PAPER};padding:0.8em;margin:0.5em 0">{_text(block["text"])}</div>'
        case "facts":
            return _table(
                [_row([label, text], f"color:{ALARM}" if marked else "") for label, text, marked in block["rows"]]
            )
        case "excerpt":
            wash = CREAM if block["suspect"] else BLUSH
            return _table(
                [_row([n, line], f"background:{wash if marked else PAPER}") for n, line, marked in block["rows"]]
            )
        case "table":
            rows = [
                _row(cells, f"color:{ALARM};background:{BLUSH}" if number in block["marked"] else "")
                for number, cells in enumerate(block["rows"])
            ]
            return _table([_row(block["header"], f"color:{QUIET};border-bottom:1px solid {FAINT}"), *rows])
        case "proof":
            name = f'<i style="color:{ACCENT}">{block["name"]}</i>' if block["name"] else ""
            centred = f'<div style="width:max-content;margin:6px auto 0">{_proof(block["root"])}</div>'
            return f'<div style="overflow-x:auto;margin:1em 0">{name}{centred}</div>'
        case "drawing":
            return f'<div style="overflow-x:auto;text-align:center">{to_svg([block])}</div>'
        case "columns":
            sides = "".join(f'<div style="flex:1;min-width:0">{_blocks(side)}</div>' for side in block["sides"])
            return f'<div style="display:flex;gap:2em">{sides}</div>'
        case _:
            return "<hr>"


def _proof(node: Block) -> str:
    """Premises side by side over a bar, the conclusion below it, and the rule's name at its right."""
    words = f"font-family:{MONOSPACE};font-size:12px;white-space:pre;text-align:center;padding:2px 3px"
    if "reference" in node:
        return f'<div style="{words};color:{ALARM if node.get("marked") else ACCENT}">{_text(node["reference"])}</div>'
    ink, wash = tones(node)
    row = "grid-column:1;display:flex;gap:1em;justify-content:center;align-items:flex-end"
    bar = f"grid-column:1;{words};border-top:1px solid {ink};color:{ink};background:{wash or 'none'}"
    label = f"font-family:{MONOSPACE};font-size:9px;line-height:1;margin:-4px 0 0 3px;white-space:pre;color:{QUIET}"
    return (
        '<div class="inference-rule" style="display:grid;grid-template-columns:auto auto">'
        f'<div style="{row}">{"".join(map(_proof, node["premises"]))}</div>'
        f'<div style="{bar}">{_text(chr(10).join(node["lines"]))}</div>'
        f'<div style="{label}">{_text(node["rule"])}</div></div>'
    )


def _table(rows: Sequence[str]) -> str:
    return (
        f'<table style="border-collapse:collapse;table-layout:auto;margin:0.5em 0;color:{INK}">{"".join(rows)}</table>'
    )


def _row(cells: Sequence[str], style: str) -> str:
    columns = "".join(f'<td style="{_CODE};padding:1px 8px;vertical-align:top">{_text(cell)}</td>' for cell in cells)
    return f'<tr style="background:white;{style}">{columns}</tr>'


def _prose(block: Block) -> str:
    return "".join(f"<code>{_text(span)}</code>" if n % 2 else _text(span) for n, span in enumerate(block["spans"]))


def _gloss(text: str) -> str:
    return f'<div style="color:{QUIET}">{_text(text)}</div>' if text else ""


def _text(text: str) -> str:
    return escape(printable(text))

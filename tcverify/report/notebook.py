"""A result as HTML, for notebooks."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from tcverify.explain.transcript import Judgement, Trace
from tcverify.model.outcomes import Verdict
from tcverify.report.plain import printable

if TYPE_CHECKING:
    from tcverify.report.result import Result

_COLOURS = {Verdict.COUNTEREXAMPLE: "#d92d20", Verdict.ERROR: "#d92d20", Verdict.INCONCLUSIVE: "#dc8a03"}


def to_html(result: Result) -> str:
    """The terminal's report, with each derivation and run below it, folded."""
    headline, _, rest = result.text().partition("\n")
    parts = [
        f"<strong>{_text(headline)}</strong>",
        f'<pre style="white-space:pre-wrap">{_text(rest.strip(chr(10)))}</pre>',
    ]
    for finding in result.findings:
        explanation = finding.explanation
        if explanation.typing:
            parts.append(_folded("Typing derivation", _outline(explanation.typing, ":")))
        if explanation.steps:
            steps = "".join(
                f"<li><code>{_text(term)} : {_text(type_ or '✗')}</code></li>" for term, type_ in explanation.steps
            )
            parts.append(_folded("Run", f'<ol start="0">{steps}</ol>'))
        elif explanation.run:
            parts.append(_folded("Run", _outline(explanation.run, "⇓")))
    # The classes keep MathJax from reading dollar signs in the user's text.
    colour = _COLOURS[Verdict.INCONCLUSIVE] if result.weakness else _COLOURS.get(result.verdict, "#12a150")
    style = f"border-left:4px solid {colour};padding-left:1em"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def _folded(summary: str, html: str) -> str:
    return f"<details><summary>{summary}</summary>{html}</details>"


def _outline(trace: Trace, relation: str) -> str:
    def item(judgement: Judgement) -> str:
        context = ", ".join(f"{name}: {value}" if name else value for name, value in judgement.context)
        outcome = "✗" if judgement.result is None else f"{relation} {judgement.result}" if judgement.result else "ok"
        premises = f"<ul>{''.join(map(item, judgement.premises))}</ul>" if judgement.premises else ""
        return f"<li><code>{_text(f'{context} ⊢ {judgement.term} {outcome}'.strip())}</code>{premises}</li>"

    return f"<ul>{item(trace.root)}</ul>"


def _text(text: str) -> str:
    return escape(printable(text))

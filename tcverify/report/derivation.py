"""Typing derivations and runs, set to fit a given width."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from textwrap import wrap

from tcverify.explain.describer import shorten
from tcverify.explain.transcript import Judgement, Suspect, Trace
from tcverify.report import blocks
from tcverify.report.blocks import CHARACTER, FULL_WIDTH, Block, width_of
from tcverify.report.plain import printable
from tcverify.report.sequents import Abbreviations, Notation, listed, suspected

# In points, as report.typ sets them.
_CHARACTER, _RULE_CHARACTER, _GAP, _PADDING, _REFERENCE = 8 * CHARACTER, 6 * CHARACTER, 10, 6, 18
_WIDE_SIGNS = "⇒⇐⇝"
_TALLEST, _LONG_JUDGEMENT = 12, 56
#: In characters: a table narrower than this has room to spare on its right.
_ROOMY_TABLE = 80
_MOST_JUDGEMENTS, _MOST_ROWS = 150, 45


def derivation(
    trace: Trace,
    width: float = FULL_WIDTH,
    marked: Callable[[Judgement], bool] | None = None,
    suspects: Sequence[Suspect] = (),
    figure: str = "derivation",
) -> list[Block]:
    """A checker's calls as inference rules. Parts that do not fit are named and set below.

    The judgements that `marked` accepts stand out; by default, the one at which the checker raised. So, in another
    colour, does that of the likeliest suspect.
    """
    failing, likely = trace.failing, suspected(trace, suspects)
    notation = Notation(trace, longest=20)
    shown = _within(trace, _MOST_JUDGEMENTS, likely)

    def convert(judgement: Judgement) -> Block:
        rule = printable(judgement.constructor[:16])
        room = int((width - _PADDING - len(rule) * _RULE_CHARACTER) / _CHARACTER) - len(_WIDE_SIGNS)
        fails = bool(failing) and judgement is failing[-1]
        premises = [convert(premise) for premise in judgement.premises if id(premise) in shown]
        if len(premises) < len(judgement.premises):
            premises.append({"reference": "…"})
        if fails and trace.failure:
            reason = printable(shorten(trace.failure.message or trace.failure.exception, min(room // 2, 48)))
            premises.append({"reference": f"✗ {reason}", "marked": True})
        return {
            "lines": _broken(notation.line(judgement), room),
            "rule": rule,
            "marked": marked(judgement) if marked else fails,
            "suspect": any(judgement is each for each in likely),
            "premises": premises,
        }

    parts = [("", convert(trace.root))]
    for _, root in parts:
        for reference, part in _fit(root, width, _TALLEST):
            reference["reference"] = name = f"D{len(parts)}"
            parts.append((name, part))
    proofs = [{"kind": "proof", "name": name, "root": root} for name, root in parts]
    return blocks.figure(figure, [*proofs, *_legend(notation.legend())])


def _broken(line: str, room: int) -> list[str]:
    """A long judgement breaks first before what else comes out of it, which leaves room for its neighbours."""
    pieces = re.split(" (?=[⇝⊣] )", line, maxsplit=1) if len(line) > min(room, _LONG_JUDGEMENT) else [line]
    return [each for piece in pieces for each in wrap(piece, room, break_on_hyphens=False)]


def _legend(rows: Sequence[tuple[str, str]]) -> list[Block]:
    return [blocks.facts(rows)] if rows else []


def _width(node: Block) -> float:
    if "reference" in node:
        return max(_REFERENCE, width_of(node["reference"]) * _CHARACTER)
    above = sum(map(_width, node["premises"])) + _GAP * (len(node["premises"]) - 1)
    below = max(width_of(line) + sum(map(line.count, _WIDE_SIGNS)) for line in node["lines"]) * _CHARACTER
    return max(above, below) + _PADDING + width_of(node["rule"]) * _RULE_CHARACTER


def _fit(node: Block, width: float, height: int) -> list[tuple[Block, Block]]:
    """Cut parts out of a proof until it fits. Returns each part, from the left, with the blank that it left."""
    premises = node["premises"]
    inside = width - _PADDING - len(node["rule"]) * _RULE_CHARACTER
    cut: dict[int, list[tuple[Block, Block]]] = {}

    def cut_out(index: int) -> None:
        blank = {"reference": ""}
        cut[index], premises[index] = [(blank, premises[index])], blank

    def least(premise: Block) -> float:
        """Its width if all its own premises were cut out."""
        blanks = [{"reference": ""}] * len(premise.get("premises", ()))
        return _width({**premise, "premises": blanks})

    while whole := [index for index, premise in enumerate(premises) if "reference" not in premise]:
        if height > 1 and sum(map(least, premises)) + _GAP * (len(premises) - 1) <= inside:
            break
        cut_out(max(whole, key=lambda index: _width(premises[index])))
    # The narrow premises take what they need first, and each leaves room for the least of the others.
    waiting = sorted(whole, key=lambda index: _width(premises[index]))
    while waiting:
        index = waiting.pop(0)
        others = sum(least(p) if i in waiting else _width(p) for i, p in enumerate(premises) if i != index)
        cut[index] = _fit(premises[index], inside - others - _GAP * (len(premises) - 1), height - 1)
    return [each for index in sorted(cut) for each in cut[index]]


def run_table(trace: Trace, longest: int = 30) -> list[Block]:
    """An evaluator's calls in the order in which they began, indented by nesting, with the failing one marked.

    An outcome of more than `longest` characters takes several lines.
    """
    failing = trace.failing
    contexts = Abbreviations("ρ", longest=32)
    shown = _within(trace, _MOST_ROWS)
    rows: list[tuple[str, ...]] = []
    marked = []

    def add(judgement: Judgement, depth: int) -> None:
        if judgement.result is not None:
            outcome = "; ".join(filter(None, (judgement.result, listed(judgement.outputs, " = ")))) or "done"
        elif failing and judgement is failing[-1]:
            outcome = "✗ fails here"
            marked.append(len(rows))
        else:
            outcome = "✗" if any(judgement is each for each in failing) else f"raises {judgement.raised}"
        given = contexts.brief(listed((*judgement.context, *judgement.inputs), " = "))
        rows.append(("  " * min(depth, 14) + judgement.term, given, "\n".join(wrap(outcome, longest))))
        for premise in judgement.premises:
            if id(premise) in shown:
                add(premise, depth + 1)
            elif rows[-1][0] != (gap := "  " * min(depth + 1, 14) + "…"):
                rows.append((gap, "", ""))

    add(trace.root, 0)
    header: Sequence[str] = ("evaluating", "with", "gives")
    if not any(row[1] for row in rows):
        header, rows = header[::2], [row[::2] for row in rows]
    narrow = sum(max(map(len, column)) for column in zip(*rows, strict=True)) < _ROOMY_TABLE
    return [blocks.table(header, rows, marked, wide=len(header) - 1 if narrow else 0), *_legend(contexts.legend())]


def step_table(steps: Sequence[tuple[str, str | None]], failed: bool) -> Block:
    """The terms of a small-step run, with their types."""
    rows = [
        (str(n), term, "\n".join(wrap("✗ none" if type_ is None else type_, 30)))
        for n, (term, type_) in enumerate(steps)
    ]
    if len(rows) > _MOST_ROWS:
        rows[10 : 10 - _MOST_ROWS] = [("…", "", "")]
    columns = 3 if any(type_ != "" for _, type_ in steps) else 2
    header = ("step", "term", "type")[:columns]
    return blocks.table(header, [row[:columns] for row in rows], [len(rows) - 1] if failed else [])


def _within(trace: Trace, most: int, wanted: Sequence[Judgement] = ()) -> set[int]:
    """The ids of about `most` judgements: those on the way to the failure or to one `wanted`, then the nearest."""
    parents = {id(premise): each for each in trace.root.walk() for premise in each.premises}
    queue = [*wanted[:1], *trace.failing[-1:]] or [trace.root]
    for judgement in queue:
        queue += [parents[id(judgement)]] if id(judgement) in parents else []
    chosen = set(map(id, queue))
    for judgement in queue:
        for premise in judgement.premises[::-1]:
            if len(chosen) < most and id(premise) not in chosen:
                chosen.add(id(premise))
                queue.append(premise)
    return chosen

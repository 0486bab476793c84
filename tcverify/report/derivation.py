"""Typing derivations and runs, set to fit a given width."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from textwrap import wrap

from tcverify.explain.transcript import Judgement, Trace
from tcverify.report import blocks
from tcverify.report.blocks import CHARACTER, FULL_WIDTH, Block

# In points, as report.typ sets them.
_CHARACTER, _RULE_CHARACTER, _GAP, _PADDING, _REFERENCE = 8 * CHARACTER, 6 * CHARACTER, 10, 6, 18
_TALLEST = 12
#: In characters: a table narrower than this has room to spare on its right.
_ROOMY_TABLE = 80
_MOST_JUDGEMENTS, _MOST_ROWS = 150, 45


class _Contexts:
    """Gives long environments short names."""

    def __init__(self, letter: str, joiner: str, longest: int) -> None:
        self._letter, self._joiner, self._longest = letter, joiner, longest
        self._names: dict[str, str] = {}

    def brief(self, judgement: Judgement) -> str:
        text = ", ".join(f"{name}{self._joiner}{value}" if name else value for name, value in judgement.context)
        if len(text) <= self._longest:
            return text
        return self._names.setdefault(text, f"{self._letter}{len(self._names) + 1}")

    def legend(self) -> list[Block]:
        return [blocks.facts((f"where {name} is", text) for text, name in self._names.items())] if self._names else []


def derivation(
    trace: Trace, width: float = FULL_WIDTH, marked: Callable[[Judgement], bool] | None = None
) -> list[Block]:
    """A checker's calls as inference rules. Parts that do not fit are named and set below.

    The judgements that `marked` accepts stand out; by default, the one at which the checker raised.
    """
    failing = trace.failing
    contexts = _Contexts("Γ", ": ", longest=20)
    shown = _within(trace, _MOST_JUDGEMENTS)

    def convert(judgement: Judgement) -> Block:
        outcome = "✗" if judgement.result is None else f": {judgement.result}" if judgement.result else "ok"
        text = f"{contexts.brief(judgement)} ⊢ {judgement.term} {outcome}".strip()
        rule = judgement.constructor[:16]
        room = int((width - _PADDING - len(rule) * _RULE_CHARACTER) / _CHARACTER)
        premises = [convert(premise) for premise in judgement.premises if id(premise) in shown]
        return {
            "lines": wrap(text, room, break_on_hyphens=False),
            "rule": rule,
            "marked": marked(judgement) if marked else bool(failing) and judgement is failing[-1],
            "premises": premises if len(premises) == len(judgement.premises) else [*premises, {"reference": "…"}],
        }

    parts = [("", convert(trace.root))]
    for _, root in parts:
        for reference, part in _fit(root, width, _TALLEST):
            reference["reference"] = name = f"D{len(parts)}"
            parts.append((name, part))
    return [{"kind": "proof", "name": name, "root": root} for name, root in parts] + contexts.legend()


def _width(node: Block) -> float:
    if "reference" in node:
        return _REFERENCE
    above = sum(map(_width, node["premises"])) + _GAP * (len(node["premises"]) - 1)
    return max(above, max(map(len, node["lines"])) * _CHARACTER) + _PADDING + len(node["rule"]) * _RULE_CHARACTER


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


def run_table(trace: Trace) -> list[Block]:
    """An evaluator's calls in the order in which they began, indented by nesting, with the failing one marked."""
    failing = trace.failing
    contexts = _Contexts("ρ", " = ", longest=32)
    shown = _within(trace, _MOST_ROWS)
    rows: list[tuple[str, ...]] = []
    marked = []

    def add(judgement: Judgement, depth: int) -> None:
        if failing and judgement is failing[-1]:
            marked.append(len(rows))
        result = judgement.result
        outcome = ("✗ fails here" if marked and marked[0] == len(rows) else "✗") if result is None else result or "done"
        rows.append(("  " * min(depth, 14) + judgement.term, contexts.brief(judgement), "\n".join(wrap(outcome, 30))))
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
    return [blocks.table(header, rows, marked, wide=len(header) - 1 if narrow else 0), *contexts.legend()]


def step_table(steps: Sequence[tuple[str, str | None]], failed: bool) -> Block:
    """The terms of a small-step run, with their types."""
    rows = [(str(n), term, "\n".join(wrap(type_ or "✗ none", 30))) for n, (term, type_) in enumerate(steps)]
    if len(rows) > _MOST_ROWS:
        rows[10 : 10 - _MOST_ROWS] = [("…", "", "")]
    return blocks.table(("step", "term", "type"), rows, [len(rows) - 1] if failed else [])


def _within(trace: Trace, most: int) -> set[int]:
    """The ids of about `most` judgements: those that failed, then those nearest to the failure or the root."""
    queue = trace.failing[::-1] or [trace.root]
    chosen = set(map(id, queue))
    for judgement in queue:
        for premise in judgement.premises[::-1]:
            if len(chosen) < most and id(premise) not in chosen:
                chosen.add(id(premise))
                queue.append(premise)
    return chosen

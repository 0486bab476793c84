"""The results on a system, and their reports: for a terminal, and as a PDF that draws the trace."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tcverify.explain.describer import shorten
from tcverify.model.outcomes import Ending, Fault, Label, Verdict
from tcverify.model.reading import counted
from tcverify.report.result import Finding, Json, Result, Searched
from tcverify.report.text import closing_lines, describe_place, replay, settings, table
from tcverify.systems.moments import Moment

if TYPE_CHECKING:
    from tcverify.report.blocks import Block

_MOST_ROWS = 200
#: In points: a box's height, the distance between states, where the arrows run, and the space between pictures.
_BOX, _PITCH, _SHAFT, _GAP = 15, 38, 48, 9
_WIDEST_STATE, _STEPS_PER_PICTURE = 80, 4


@dataclass(kw_only=True)
class TraceFinding(Finding):
    trace: list[str]
    moments: list[Moment] = field(repr=False)
    #: What the system's `review` says of it.
    review: str = ""

    @property
    def extra(self) -> Json:
        states = [each.state for each in self.moments if each.state]
        return {"trace": self.trace, "states": states, "review": self.review or None}


@dataclass(repr=False)
class ReachResult(Result):
    seeks_a_goal: bool = False
    #: How many states the finished traces reach, if the engine counted them.
    states: int | None = None
    #: No bound on the inputs left any out.
    all_inputs: bool = False
    #: The path of the drawing of the states, if there is one.
    graph: str | None = None

    @property
    def extra(self) -> Json:
        return {"states": self.states, "all_inputs": self.all_inputs} | ({"graph": self.graph} if self.graph else {})

    def text(self) -> str:
        subject = f" for {self.language}" if self.language else ""
        if self.findings:
            lines = _trace_lines(self, self.findings[0])
        elif self.verdict == Verdict.INCONCLUSIVE:
            lines = [f"Inconclusive{subject}: {self.reason}.", *self.details()]
            if self.searched and self.searched.depth != 0:
                lines.append(f"Finished: {self._extent(self.searched)}.")
        elif self.verdict == Verdict.PROVED or self.searched is None:
            lines = [f"Proved{subject}: {self.claim}.", *self.details()]
        else:
            opening = "No solution" if self.seeks_a_goal else "No counterexample"
            lines = [f"{opening}{subject.replace('for', 'in', 1)}: {self._extent(self.searched)}."]
        if self.about:
            lines.append(f"System: {self.about}")
        if (searched := self.searched) and not self.all_inputs:
            size = "" if searched.size is None else f"each input up to size {searched.size}, "
            lines.append(f"Bounds: {size}{settings(searched)}.")
        return "\n".join(lines + closing_lines(self) + ([f"Graph: {self.graph}"] if self.graph else []))

    def page(self, finding: Finding) -> list[Block]:
        assert isinstance(finding, TraceFinding)
        return _page(self, finding)

    def details(self) -> list[str]:
        return []

    def _extent(self, searched: Searched) -> str:
        target = "the goal" if self.seeks_a_goal else "the error"
        if searched.depth is not None:
            return f"no trace of up to {counted(searched.depth, 'input')} reaches {target}"
        visited = f"the search visited every reachable state, {self.states:,} in all" if self.states else None
        known = ", as far as the fuel allows" if searched.out_of_fuel else ""
        return f"no trace of any length reaches {target}{known}; {visited or 'every run comes to an end'}"


@dataclass(repr=False, kw_only=True)
class SafetyResult(ReachResult):
    """Of `prove`: also the invariant, the states that it assumed, and the step that breaks it."""

    invariant: str
    space: str | None = None
    step: dict[str, str] | None = None

    @property
    def extra(self) -> Json:
        return super().extra | {"space": self.space, "step": self.step, "invariant": self.invariant}

    def details(self) -> list[str]:
        rows = [("invariant", self.invariant), ("states", self.space), *(self.step or {}).items()]
        return ["", table((label, text) for label, text in rows if text), ""]


def _headline(finding: Finding) -> str:
    what: dict[Label, str] = {Fault.ERROR_REACHED: "the error is reached", Fault.GOAL_REACHED: "the goal is reached"}
    when = f"after {counted(finding.size, 'input')}" if finding.size else "in the initial state"
    return f"{what.get(finding.kind, 'the system crashes')} {when}"


def _length(finding: Finding) -> str:
    return (
        f"{counted(finding.size, 'input')}; {'no trace is shorter' if finding.minimal else 'a shorter trace may exist'}"
    )


def _numbered(moments: Sequence[Moment]) -> list[tuple[str, Moment]]:
    """Each moment with its number, less the middle of a very long trace."""
    rows = [(str(number), moment) for number, moment in enumerate(moments)]
    half = _MOST_ROWS // 2
    return rows if len(rows) <= _MOST_ROWS else [*rows[:half], ("…", Moment("…", Ending.FINE, "…")), *rows[-half:]]


def _trace_lines(result: Result, finding: Finding) -> list[str]:
    assert isinstance(finding, TraceFinding)
    subject, place = f" in {result.language}" if result.language else "", finding.explanation.place
    numbered = _numbered(finding.moments)
    digits = len(numbered[-1][0])
    steps = [(f"{n:>{digits}}  {'(start)' if m.given is None else m.given}", m.state or m.message) for n, m in numbered]
    rows = [
        ("length", _length(finding)),
        ("review", finding.review),
        ("at", place and describe_place(place)),
        ("replay", replay(result, finding)),
    ]
    opening = (
        f"Solved{subject.removeprefix(' in')}" if finding.kind == Fault.GOAL_REACHED else f"Counterexample{subject}"
    )
    facts = table((label, text) for label, text in rows if text)
    return [
        f"{opening}: {_headline(finding)}.",
        "",
        table(steps),
        "",
        facts,
        "",
    ]


def _page(result: Result, finding: TraceFinding) -> list[Block]:
    from tcverify.report import blocks
    from tcverify.report.page import source_section

    failed = finding.kind != Fault.GOAL_REACHED
    numbered = _numbered(finding.moments)
    rows = [("Length", _length(finding)), ("Review", finding.review), ("Failure", finding.message if failed else "")]
    name = result.language and os.path.basename(result.language)
    gloss = "Each box is a state, and the input that leads to the next stands beside the arrow."
    sections = [
        blocks.title(_headline(finding).capitalize(), " · ".join(filter(None, (name, result.about)))),
        blocks.facts([(label, text) for label, text in rows if text], marked=["Failure"]),
        *source_section(
            finding.explanation.place, "The error" if finding.kind == Fault.ERROR_REACHED else "Where it happens"
        ),
        blocks.heading("The trace", gloss),
        *(
            _picture(numbered[first : first + _STEPS_PER_PICTURE], finding.moments[-1] if failed else None)
            for first in range(0, len(numbered), _STEPS_PER_PICTURE)
        ),
    ]
    if any(moment.narration for moment in finding.moments):
        replies = [(number, moment.given or "", moment.narration) for number, moment in numbered[1:]]
        sections += [blocks.heading("What happens"), blocks.table(("", "Input", "Reply"), replies, wide=2)]
    return [*sections, blocks.heading("Replay it"), blocks.code(replay(result, finding) or finding.program)]


def _picture(rows: Sequence[tuple[str, Moment]], failure: Moment | None) -> Block:
    """A few steps of the trace, each with the arrow into it, so that pictures join up and pages can break."""
    from tcverify.report.blocks import CHARACTER, FULL_WIDTH

    nodes, edges, top = [], [], 0.0

    def box(label: str, x: float, y: float, **look: bool) -> None:
        width = max(len(label) * 9 * CHARACTER + 12, 0 if look["list"] else 2 * (_SHAFT - x))
        nodes.append({"label": label, "x": x, "y": y, "width": width, "height": _BOX, "marked": False, **look})

    def line(start: tuple[float, float], end: tuple[float, float]) -> None:
        edges.append([start, start, end, end])

    for number, moment in rows:
        if moment.given is not None:
            tail = top if nodes else -_GAP
            tip = tail + _PITCH - _BOX
            for start in ((_SHAFT, tail), (_SHAFT - 3, tip - 5), (_SHAFT + 3, tip - 5)):
                line(start, (_SHAFT, tip))
            box(
                shorten(f"input {number}: {moment.given}", _WIDEST_STATE - 8),
                _SHAFT + 10,
                (tail + tip - _BOX) / 2,
                list=True,
            )
            top = tip
        box(shorten(moment.state or moment.message, _WIDEST_STATE), 20, top, list=False, marked=moment is failure)
        top += _BOX
    return {"kind": "drawing", "width": FULL_WIDTH, "height": top, "scale": 1, "nodes": nodes, "edges": edges}

"""Calls in progress, and what is remembered of them afterwards."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tcverify.interpreter.compiler.code import Code
from tcverify.interpreter.values import Slot, Value
from tcverify.logic.circuit import FALSE, TRUE, Circuit, Guard

#: Never changed in place: a write makes a new one.
Heap: TypeAlias = dict[Slot, Value]

# Ways of stopping that user code cannot catch. A `Refusal`'s (file, line, construct) is a fourth.
FUEL = "fuel"
DISCARD = "discard"
CUT = "cut"  # at a call or a turn of a loop that has not been unrolled


class Suspension(NamedTuple):
    """A `yield` with a cleanup around it, and the slot that counts the generators that are waiting there."""

    file: str
    line: int
    waiting: Slot


@dataclass(slots=True, eq=False)
class Summary:
    """All that a call does, under guards that take for granted that it is made. They are exclusive."""

    value: Value
    returns: Guard
    error: Value
    raises: Guard = FALSE
    aborts: dict[Hashable, Guard] = field(default_factory=dict)
    #: For each `sometimes` label, when it is reached with its condition true.
    marks: dict[str, Guard] = field(default_factory=dict)
    #: What the heap must hold for this summary to apply; None for a slot that must not be in it.
    reads: tuple[tuple[Slot, Value | None], ...] = ()
    writes: Heap = field(default_factory=dict)
    error_writes: Heap = field(default_factory=dict)
    #: Its own cuts (None), and its calls that have cuts.
    unfinished: list[tuple[Guard, Summary | None]] = field(default_factory=list)
    #: The samples for which it was unrolled.
    samples: int = 0
    #: How many calls of each definition it may have active at once.
    nesting: dict[Hashable, int] = field(default_factory=dict)
    #: If it met the fuel: how many of those were already active. It applies only with just as many.
    fuel_depths: tuple[int, ...] | None = None


class Frame:
    """One call, while its threads are running."""

    __slots__ = (
        "_samples", "aborts", "arguments", "code", "errors", "extra_samples", "guard", "made", "marks", "nesting",
        "out_of_fuel", "parent", "parked", "results", "site", "together", "touched", "unfinished", "waiting",
    )  # fmt: skip

    def __init__(
        self, code: Code, arguments: tuple[Value, ...], parent: Frame | None, guard: Guard, lead: Frame | None = None
    ) -> None:
        """A frame that runs beside a `lead` records what it does there."""
        self.code: Any = code
        self.arguments, self.parent, self.guard = arguments, parent, guard
        #: The nearest line of the user's that led here.
        self.site: tuple[str, int] = ("", 0)
        self.results: list[tuple[Guard, Value, Heap]] = lead.results if lead else []
        self.errors: list[tuple[Guard, Value, Heap]] = lead.errors if lead else []
        self.aborts: dict[Hashable, list[Guard]] = lead.aborts if lead else {}
        self.marks: dict[str, list[Guard]] = lead.marks if lead else {}
        #: The slots that it has read or written, and the anchors of the objects that it has made.
        self.touched: dict[Slot, None] = lead.touched if lead else {}
        self.made: set[Slot] = lead.made if lead else set()
        self.unfinished: list[tuple[Guard, Summary | None]] = lead.unfinished if lead else []
        self.nesting: dict[Hashable, int] = lead.nesting if lead else {}
        self.out_of_fuel = self.together = False
        #: Threads by the instruction at which they wait for others, and threads that wait to make a call.
        self.waiting: dict[int, list[Any]] = {}
        self.parked: list[Any] = lead.parked if lead else []
        #: Samples to unroll for besides those that come this way.
        self.extra_samples = 0
        self._samples: int | None = None

    def samples(self, circuit: Circuit) -> int:
        """The sample programs that make this call."""
        if self._samples is None:
            inherited = self.parent.samples(circuit) if self.parent else 0
            self._samples = self.extra_samples | (inherited and inherited & circuit.signature(self.guard))
        return self._samples

    def abort(self, reason: Hashable, guard: Guard) -> None:
        if guard != FALSE:
            self.aborts.setdefault(reason, []).append(guard)
            if reason is CUT:
                self.unfinished.append((guard, None))


def cuts(circuit: Circuit, calls: list[tuple[Guard, Summary]]) -> list[Guard]:
    """For each place inside the calls where unrolling stopped, the guard under which a program gets there."""
    order: list[Summary] = []
    seen: set[Summary] = set()

    def visit(summary: Summary) -> None:
        if summary not in seen:
            seen.add(summary)
            for _, callee in summary.unfinished:
                if callee:
                    visit(callee)
            order.append(summary)

    entries: dict[Summary, list[Guard]] = {}
    for guard, summary in calls:
        visit(summary)
        entries.setdefault(summary, []).append(guard)
    found = []
    for summary in reversed(order):
        entered = circuit.any_of(entries.get(summary, [TRUE]))
        for guard, callee in summary.unfinished:
            if callee:
                entries.setdefault(callee, []).append(circuit.both(entered, guard))
            else:
                found.append(circuit.both(entered, guard))
    return found

"""What a search comes back with."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tcverify.errors import DependsOnOrder, Disputed, Halt, InternalError, Refusal, Stopped
from tcverify.model.outcomes import Label
from tcverify.model.syntax import Tree
from tcverify.search.events import AnySize, Audit, Beyond, Counters, Covered, Stalled, Suspicion, Unmet


class Aside(NamedTuple):
    """What became of an engine that did not decide the answer: its error, or how far it got."""

    engine: str
    fate: Refusal | InternalError | Stopped | Covered


@dataclass
class Standing:
    """What any search comes back with, whether of a language or of a system."""

    #: The engine behind the first witness, or else behind the bound that was finished.
    engine: str = ""
    #: Why the search ended early, if it did. After Ctrl-C, the rest still holds.
    stopped: Stopped | None = None
    #: What keeps the finished bounds from being a pass, whatever they are. `Stopped` is a witness's replay.
    doubt: Stalled | DependsOnOrder | Disputed | Stopped | None = None
    asides: list[Aside] = field(default_factory=list)
    #: Further remarks on the search, one line each.
    notes: list[str] = field(default_factory=list)
    #: The latest `Progress.counters` of each engine.
    counters: dict[str, Counters] = field(default_factory=dict)

    @property
    def interrupted(self) -> bool:
        return self.stopped is not None and self.stopped.reason is Halt.INTERRUPTED

    def interrupt(self) -> None:
        self.stopped = Stopped(Halt.INTERRUPTED)


@dataclass(frozen=True)
class Witness:
    """A program that meets a goal. It has been replayed."""

    tree: Tree
    label: Label
    engine: str
    #: No smaller program meets the goal, within the bounds asked for.
    minimal: bool
    #: From the start of the search until the goal's first witness.
    seconds: float


@dataclass
class Answer(Standing):
    """All that the engines learnt about a language."""

    #: By the index of the goal.
    witnesses: dict[int, Witness] = field(default_factory=dict)
    #: The largest bound that an exhaustive engine finished.
    covered: Covered | None = None
    #: Whether `covered` is all that the job asked for, or, if it set no bound, whether any bound was finished.
    complete: bool = False
    #: The sample of `covered` that was run on CPython, if there was no witness.
    audit: Audit | None = None
    #: What checking rule by rule came to: its deepest claim, and what kept it from a deeper one.
    any_size: AnySize | None = None
    suspicion: Suspicion | None = None
    unmet: Unmet | None = None
    beyond: Beyond | None = None
    #: Some of the programs that guided search kept.
    kept: tuple[Tree, ...] = ()

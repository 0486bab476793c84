"""What a search is asked to keep to, and what it comes back with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tcverify.engines.question import Audit, Covered
from tcverify.language.syntax import Tree

ENGINES = ("auto", "symbolic", "enumerate", "explore")
SOLVERS = ("cadical", "z3")
DEFAULT_TIMEOUT = 30.0


@dataclass(frozen=True)
class Plan:
    """How to run a job."""

    engine: str = "auto"
    timeout: float | None = DEFAULT_TIMEOUT
    #: Make the answer independent of timing: "auto" runs the symbolic engine, then enumeration if that refuses
    #: the code, one at a time, and minimises to the end. Only the timeout can still cut it short.
    repeatable: bool = False
    #: Once some goal has a witness, how many seconds without a new one end the search for the others.
    linger: float | None = None
    #: Bytes that each engine may allocate; by default, most of what is free.
    memory: int | None = None
    #: Told the engine's name and a few words, whenever there is news.
    announce: Callable[[str, str], None] | None = None


@dataclass(frozen=True)
class Witness:
    """A program that meets a goal. It has been replayed."""

    tree: Tree
    label: str
    engine: str
    #: No smaller program meets the goal, within the bounds asked for.
    minimal: bool
    #: From the start of the search until the goal's first witness.
    seconds: float


@dataclass
class Answer:
    """All that the engines learnt."""

    #: By the index of the goal.
    witnesses: dict[int, Witness] = field(default_factory=dict)
    #: The largest bound that an exhaustive engine finished.
    covered: Covered | None = None
    #: The engine behind the first witness, or else behind `covered`.
    engine: str = "symbolic"
    #: Whether `covered` is all that the job asked for, or, if it set no bound, whether any bound was finished.
    complete: bool = False
    #: Why the search ended early, if it did, as words that follow "the search": "timed out after 30 s".
    stopped: str | None = None
    #: What keeps the covered bounds from being a pass, whatever they are, as a sentence.
    doubt: str | None = None
    #: The sample of `covered` that was run on CPython, if there was no witness.
    audit: Audit | None = None
    #: Ctrl-C was pressed. The rest of the answer still holds.
    interrupted: bool = False
    #: What the user should know, such as why "auto" fell back to the native engines.
    notes: list[str] = field(default_factory=list)
    #: The latest `Progress.counters` of each engine.
    counters: dict[str, dict[str, Any]] = field(default_factory=dict)

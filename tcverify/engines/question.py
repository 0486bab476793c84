"""The one question that every engine answers, and what an engine says as it works on it.

An engine is a function `search(job)` that yields events. It runs in a process of its own, which it may change freely
and which may be killed at any moment. It returns when it has nothing more to learn, and raises `UsageError` for code
that it cannot take.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

from tcverify.language.syntax import Dialect, Rule, Syntax, Tree

DEFAULT_FUEL = 64

# A run ends with one label. These mean the same to every engine; a question adds its own.
ADMITTED = "admitted"  # from a premise only: go on to the conclusion
SKIPPED = "skipped"  # the premise fails, `assume` discarded the program, or a constructor refused to build it
SWALLOWED = "swallowed"  # as SKIPPED, but by an exception that looks like a slip in the premise's own code
FINE = "fine"
ALLOWED = "allowed"  # the conclusion ended early, in a way that is no fault
UNDECIDED = "undecided"  # the premise ran out of fuel
OUT_OF_FUEL = "out-of-fuel"  # the conclusion did
#: The labels of which a pass shows an example.
NOTABLE = SWALLOWED, ALLOWED, UNDECIDED, OUT_OF_FUEL
#: In place of a label, for the example of a program whose constructor raised.
UNBUILT = "unbuilt"


def mark_tag(label: str) -> str:
    """The tag of an admitted program whose run called `sometimes` with this label and a true condition."""
    return f"sometimes:{label}"


def rule_tag(rule: Rule) -> str:
    """The tag of an admitted program that contains this constructor."""
    return f"constructor:{getattr(rule.make, '__name__', rule.name)}"


class Symptom(Enum):
    """What a label does not show, and a closer look at one run does."""

    #: The premise rejected the program by an exception that it did not mean to raise.
    SLIP = auto()
    #: The conclusion returned a generator or a coroutine, whose code has not run.
    SUSPENDED = auto()
    #: The error that the conclusion was allowed to end in.
    ALLOWED_ERROR = auto()
    #: A constructor raised.
    UNBUILT = auto()


class Observation(NamedTuple):
    symptom: Symptom
    #: The exception, or the class of the result; and the file and line, if there is one.
    what: str
    where: str = ""


@dataclass(frozen=True)
class Question:
    """Assume this, guarantee that.

    A run builds a program and calls `premise(program)`, which returns a label and a value. If the label is
    ADMITTED, `conclusion(program, value)` gives the run's label, and the program counts as admitted unless that
    is SKIPPED. Each has its own fuel. Both are ordinary Python that catch whatever the user's code raises, apart
    from `SIGNALS`: native engines call them, and the symbolic engine interprets them.

    A run's tags are its label and, if it was admitted, its `mark_tag`s and `rule_tag`s. A goal is a set of
    tags, met by a program that has any of them. An engine looks for a smallest witness of each goal.
    """

    syntax: Syntax
    premise: Callable[[Any], tuple[str, Any]]
    conclusion: Callable[[Any, Any], str]
    goals: tuple[frozenset[str], ...]
    #: The label of a run whose conclusion runs out of fuel.
    overflow: str = OUT_OF_FUEL
    #: If not None, the conclusion gets a copy of its own, built with these constructors in place of the grammar's.
    dialect: Dialect | None = None
    #: Given a way to build a program, and the label that it had: runs it again, and says what that label hides.
    diagnose: Callable[[Callable[[], Any], str], Observation | None] | None = None
    #: If the premise admits every program: the `sometimes` label of those that are well typed.
    well_typed: str | None = None

    @property
    def faults(self) -> dict[int, frozenset[str]]:
        """The goals that are sets of labels, by index. A pass is the claim that no program meets any."""
        return {index: goal for index, goal in enumerate(self.goals) if not any(":" in tag for tag in goal)}


@dataclass(frozen=True)
class Bounds:
    """Where to search. With neither depth nor size, an exhaustive engine deepens until it is stopped."""

    depth: int | None = None
    size: int | None = None
    fuel: int = DEFAULT_FUEL

    @property
    def endless(self) -> bool:
        return self.depth is None and self.size is None


@dataclass(frozen=True)
class Job:
    """What an engine is started with."""

    question: Question
    bounds: Bounds
    seed: int = 0
    solver: str = "cadical"
    #: The depth is only the language's default, so a witness is minimal only if none is smaller at any depth.
    minimal_at_any_depth: bool = False
    #: A witness is known, so finding none here can only show it minimal, and is no pass.
    minimising: bool = False


@dataclass(frozen=True)
class Found:
    """A witness of `question.goals[goal]`, whose run ends with `label`. A smaller one may follow."""

    goal: int
    tree: Tree
    label: str
    #: The engine is about to shrink it, and will send it again, settled, when it has.
    provisional: bool = False


@dataclass
class Audit:
    """What running a sample of the programs in some bounds on CPython showed. Programs are s-expressions."""

    #: How many programs ran and agreed with the claim.
    agreed: int = 0
    #: Whether some ran to a value.
    valued: bool = False
    #: The smallest program with each label, and the smallest for each observation.
    examples: dict[str, str] = field(default_factory=dict)
    observations: dict[Observation, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Covered:
    """Every program within `depth` and `size` has been examined; None is no bound.

    An engine sends a goal's witness before any `Covered` that holds it. Once every goal has a witness, the
    engine may leave all after `clear` empty.
    """

    depth: int | None
    size: int | None
    #: The goals that have no witness in these bounds.
    clear: frozenset[int]
    admitted: bool = False
    undecided: bool = False
    out_of_fuel: bool = False
    #: Tags that the engine looked for and no program in these bounds has: a `rule_tag` for each such constructor,
    #: and a `mark_tag` for each such label that it met.
    missing: frozenset[str] = frozenset()
    #: Whether some run ended as FINE.
    valued: bool = False
    #: The smallest program that the engine met with each of the `NOTABLE` labels, and with UNBUILT.
    examples: dict[str, str] = field(default_factory=dict, compare=False)
    #: How many programs a constructor raised on.
    unbuilt: int = 0
    #: From an engine that models the user's code: its comparison with CPython, without which this is no pass.
    audit: Audit | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Stalled:
    """One run of this program has lasted so long, and goes on."""

    program: str
    seconds: float


@dataclass(frozen=True)
class Progress:
    """A few words on what the engine is doing, and its counters so far, such as "runs" or "solve" (seconds)."""

    text: str
    counters: dict[str, Any] = field(default_factory=dict)


Event: TypeAlias = Found | Covered | Stalled | Progress

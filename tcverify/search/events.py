"""What an engine says as it works on a job."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tcverify.model.outcomes import Ending, Label
from tcverify.model.syntax import Tree, size_of
from tcverify.search.question import Observation, Part, Question, Tag

#: The labels of which a pass shows an example.
NOTABLE = Ending.SWALLOWED, Ending.ALLOWED, Ending.UNDECIDED, Ending.OUT_OF_FUEL
#: So many programs of a kind are compared with a model, however long they take.
LEAST_PROGRAMS = 200
#: An audit of a model has three kinds: the smallest, the plainest, and those that are grown.
LEAST_CROSS_CHECKED = 3 * LEAST_PROGRAMS

Counters: TypeAlias = dict[str, Any]


class Found(NamedTuple):
    """A witness of `question.goals[goal]`, whose run ends with `label`. A smaller one may follow."""

    goal: int
    tree: Tree
    label: Label
    #: The engine is about to shrink it, and will send it again, settled, when it has.
    provisional: bool = False


@dataclass(frozen=True)
class Brief:
    """What an audit is to run. The bounds are the job's."""

    #: Programs to run first.
    given: tuple[Tree, ...] = ()
    #: It ends after so many seconds, but not before so many programs.
    seconds: float = 0.1
    least: int = 0
    #: It also ends after so many programs in a row that take no new branch.
    patience: int = 150


@dataclass
class Audit:
    """What running a sample of the programs in some bounds on CPython showed."""

    #: How each ended, and the `sometimes` labels that it reached. A run that was abandoned for its length is left out.
    labels: dict[Tree, Label] = field(default_factory=dict)
    marks: dict[Tree, frozenset[str]] = field(default_factory=dict)
    #: Whether some ran to a value.
    valued: bool = False
    #: With the first program that showed each.
    observations: dict[Observation, Tree] = field(default_factory=dict)

    def smallest(self, wanted: Collection[Tag]) -> Tree | None:
        return min((tree for tree, label in self.labels.items() if label in wanted), key=size_of, default=None)

    def findings(self, question: Question) -> list[Found]:
        """The smallest program that meets each of the question's faults."""
        smallest = {goal: self.smallest(wanted) for goal, wanted in question.faults.items()}
        return [Found(goal, tree, self.labels[tree]) for goal, tree in smallest.items() if tree]


@dataclass(frozen=True)
class Scouting:
    """An exhaustive engine has begun, or ended, work that finishes no bound. Meanwhile it is not behind."""

    is_under_way: bool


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
    #: Tags that the engine looked for and no program in these bounds has: each such constructor, and each such
    #: `sometimes` label that it met.
    missing: frozenset[Tag] = frozenset()
    #: Whether some run ended as FINE.
    valued: bool = False
    #: The smallest program that the engine met with each of the `NOTABLE` labels.
    examples: dict[Label, Tree] = field(default_factory=dict, compare=False)
    #: How many programs a constructor raised on, and the first.
    unbuilt: int = 0
    first_unbuilt: Tree | None = None
    #: From an engine that models the user's code: its comparison with CPython, without which this is no pass.
    audit: Audit | None = field(default=None, compare=False)

    def contains(self, depth: int | None, size: int | None) -> bool:
        """Whether this holds every program within `depth` and `size`. No program is deeper than it is large."""
        deepest = min((bound for bound in (depth, size) if bound is not None), default=None)
        deep_enough = self.depth is None or (deepest is not None and self.depth >= deepest)
        return deep_enough and (self.size is None or (size is not None and self.size >= size))


class PartCovered(NamedTuple):
    """As `Covered`, but of one part's programs only."""

    part: Part
    covered: Covered
    #: A digest of how the bound was divided, and the tags of the part's programs.
    division: bytes
    tags: frozenset[Tag]


class AnySize(NamedTuple):
    """No program of any size meets a goal, while its types are at most this deep. None is all types."""

    type_depth: int | None
    #: How many programs were then run on CPython, and bore this out.
    cross_checked: int
    #: The constructors that no well-typed term has at this depth.
    untested: tuple[str, ...] = ()


class Suspicion(NamedTuple):
    """A rule instance at which the induction breaks. Until a program shows it, it may be a false alarm."""

    rule: str | None
    node: str
    given: tuple[str, ...]
    outcome: str
    file: str | None = None
    line: int | None = None


class Unmet(NamedTuple):
    """An assumption that checking rule by rule needs does not hold, so it will claim no more."""

    reason: str
    file: str | None = None
    line: int | None = None


class Beyond(NamedTuple):
    """A program that meets a goal, but lies outside the bounds."""

    tree: Tree
    label: Label


class WellTyped(NamedTuple):
    """Programs generated from the typing rules."""

    trees: tuple[Tree, ...]


class Kept(NamedTuple):
    """Programs that guided search has lately kept, each for a kind of run that no smaller one has shown.

    If the job `shares`, the engine then waits for a tuple of the programs that other searches have kept.
    """

    trees: tuple[Tree, ...]


class Remark(NamedTuple):
    """A line for the report's notes."""

    text: str


class Stalled(NamedTuple):
    """One run of this program has lasted so long, and goes on."""

    tree: Tree
    seconds: float


@dataclass(frozen=True)
class Progress:
    """A few words on what the engine is doing, and its counters so far, such as "runs" or "solve" (seconds)."""

    text: str
    counters: Counters = field(default_factory=dict)


Event: TypeAlias = (
    Found
    | Covered
    | PartCovered
    | AnySize
    | Suspicion
    | Unmet
    | Beyond
    | WellTyped
    | Kept
    | Remark
    | Scouting
    | Stalled
    | Progress
)

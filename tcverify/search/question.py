"""The one question that every engine answers, and the job that an engine is started with."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

from tcverify.model.consulting import Consultant, consultants_in
from tcverify.model.hints import assume, sometimes
from tcverify.model.judging import Conclusion, Premise
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.source import register_edit
from tcverify.model.syntax import Dialect, Rule, Syntax, Tree, counted_collection

DEFAULT_FUEL = 64
#: The names by which edited code reaches `sometimes` and `assume`.
MARK, ASSUME = "_tcverify_mark", "_tcverify_assume"
#: Names that say nothing of which constructor a function is.
_SHARED_NAMES = "<lambda>", "format", counted_collection.__name__


@dataclass(frozen=True)
class Reaches:
    """The tag of an admitted program whose run called `sometimes` with this label and a true condition."""

    label: str


@dataclass(frozen=True)
class Contains:
    """The tag of an admitted program that contains a constructor of this name."""

    constructor: str

    @classmethod
    def of(cls, rule: Rule) -> Contains:
        name = getattr(rule.make, "__name__", rule.name)
        return cls(rule.name if name in _SHARED_NAMES else name)


Tag: TypeAlias = Label | Reaches | Contains


class Symptom(Enum):
    """What a label does not show, and a closer look at one run does."""

    #: The premise rejected the program by an exception that it did not mean to raise.
    SLIP = auto()
    #: The conclusion returned a generator or a coroutine, whose code has not run.
    SUSPENDED = auto()
    #: The error that the conclusion was allowed to end in.
    ALLOWED_ERROR = auto()
    #: As ALLOWED_ERROR, but one that the conclusion did not mean to raise.
    ALLOWED_SLIP = auto()
    #: A constructor raised.
    UNBUILT = auto()


class Observation(NamedTuple):
    symptom: Symptom
    #: The exception, or the class of the result; and the file and line, if there is one.
    what: str
    where: str = ""


@dataclass(frozen=True)
class Functions:
    """The user's own functions behind a question: a checker, and either an evaluator or a second checker."""

    #: The goals that they answer. A question with other goals asks about something else.
    goals: tuple[frozenset[Tag], ...]
    typecheck: Callable[..., object]
    rejects: tuple[type[BaseException], ...]
    evaluate: Callable[..., object] | None = None
    allowed: tuple[type[BaseException], ...] = ()
    is_value: Callable[..., object] | None = None
    has_type: Callable[..., object] | None = None
    rival: Callable[..., object] | None = None
    rival_rejects: tuple[type[BaseException], ...] = ()
    same_type: Callable[..., object] | None = None
    #: Turns a class or a constant of the second checker's into the first's.
    translate: Callable[..., object] | None = None

    @property
    def roots(self) -> list[object]:
        given = self.typecheck, self.evaluate, self.is_value, self.has_type, self.rival, self.same_type
        return [*filter(None, given), *self.rejects, *self.allowed, *self.rival_rejects]


@dataclass(frozen=True)
class Question:
    """Assume this, guarantee that.

    A run builds a program and calls `premise(program)`, which returns a label and a value. If the label is
    ADMITTED, `conclusion(program, value)` gives the run's label, and the program counts as admitted unless that
    is SKIPPED. Each has its own fuel. Both are ordinary Python that catch whatever the user's code raises, apart
    from `SIGNALS`: native engines call them, and the symbolic engine interprets them.

    A run's tags are its label and, if it was admitted, what it `Reaches` and `Contains`. A goal is a set of tags,
    met by a program that has any of them. An engine looks for a smallest witness of each goal.
    """

    syntax: Syntax
    premise: Premise
    conclusion: Conclusion
    goals: tuple[frozenset[Tag], ...]
    #: The label of a run whose conclusion runs out of fuel.
    overflow: Label = Ending.OUT_OF_FUEL
    #: If not None, the conclusion gets a copy of its own, built with these constructors in place of the grammar's.
    dialect: Dialect | None = None
    #: Given a way to build a program, and the label that it had: runs it again, and says what that label hides.
    diagnose: Callable[[Callable[[], object], Label], Observation | None] | None = None
    #: If the premise admits every program: the `sometimes` label of those that are well typed.
    well_typed: str | None = None
    #: The question is about the user's code as it would be if each of these files had this text.
    edits: Mapping[str, str] = field(default_factory=dict)
    functions: Functions | None = None
    #: Given a runner and a program that it has just seen to meet a fault: whether to pass over it, as SKIPPED.
    #: Only runs on CPython that have fuel ask, so an engine that models the user's code must not be used with it.
    excuse: Callable[[Any, Tree, Label], bool] | None = None

    @property
    def commands(self) -> list[Consultant]:
        """The other programs that a run may ask. Only engines that run whole programs can take such a question."""
        return consultants_in(self.premise, self.conclusion)

    @property
    def has_rules(self) -> bool:
        """Whether it can be asked of each typing rule in turn, which speaks of more programs than a sketch has."""
        is_python = self.functions is not None and self.functions.goals == self.goals and not self.commands
        return is_python and self.syntax.sketch is None

    @property
    def faults(self) -> dict[int, frozenset[Tag]]:
        """The goals that are sets of labels, by index. A pass is the claim that no program meets any."""
        return {n: goal for n, goal in enumerate(self.goals) if all(isinstance(tag, Ending | Fault) for tag in goal)}

    def adopt_edits(self) -> None:
        """Put the edits in force in this process, which must be a worker."""
        for file, text in self.edits.items():
            register_edit(file, text)
            setattr(builtins, MARK, sometimes)
            setattr(builtins, ASSUME, assume)


@dataclass(frozen=True)
class Bounds:
    """Where to search. With neither depth nor size, an exhaustive engine deepens until it is stopped."""

    depth: int | None = None
    size: int | None = None
    fuel: int = DEFAULT_FUEL

    @property
    def endless(self) -> bool:
        return self.depth is None and self.size is None


class Part(NamedTuple):
    """One of the shares into which the programs in some bounds are divided, counting from 0."""

    number: int = 0
    total: int = 1


@dataclass(frozen=True)
class Job:
    """What an engine is started with. It is data, which `runtime.shipping` can send anywhere."""

    question: Question
    bounds: Bounds
    seed: int = 0
    solver: str = "cadical"
    #: The depth is only the language's default, so a witness is minimal only if none is smaller at any depth.
    minimal_at_any_depth: bool = False
    #: A witness is known, so finding none here can only show it minimal, and is no pass.
    minimising: bool = False
    #: Work that may turn out needless can be done on another core meanwhile.
    has_a_spare_core: bool = False
    #: For checking rule by rule: the deepest types, or None to deepen them; and whether `int` is every integer.
    type_depth: int | None = None
    every_int: bool = False
    #: The language's own examples. They may lie outside the bounds, and have longer lists and other literals.
    examples: tuple[Tree, ...] = ()
    #: Further programs for guided search to start from.
    starts: tuple[Tree, ...] = ()
    #: Guided search is answered whenever it sends `Kept`.
    shares: bool = False
    #: Nobody chose the width, and nothing else bounds the search, so guided search may make longer lists.
    any_width: bool = False
    #: For an engine that splits: the programs that this process is to run.
    part: Part = field(default_factory=Part)
    #: What the user should know of how the job was made, one line each.
    notes: tuple[str, ...] = ()

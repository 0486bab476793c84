"""What the rule-by-rule search is given, and what it says as it goes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from tcverify.engines.question import DEFAULT_FUEL, Question
from tcverify.language.syntax import Tree
from tcverify.search.rules.instances import Subject


@dataclass(frozen=True)
class Problem:
    subject: Subject
    #: The same functions as a question, by which programs are run on CPython.
    question: Question
    fuel: int = DEFAULT_FUEL
    #: The deepest types to try. With None they deepen until the search is stopped.
    type_depth: int | None = None
    seed: int = 0
    #: Only a witness within these bounds is reported.
    depth: int | None = None
    size: int | None = None
    #: A bare `int` field stands for every integer.
    every_int: bool = False
    #: For `diff`: the other checker's class or constant for each of the reference's.
    twins: Mapping[object, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Cleared:
    """No program of any size meets a goal while its types are at most this deep. None is all types."""

    type_depth: int | None
    #: How many generated programs were run on CPython and bore this out.
    cross_checked: int
    #: The constructors that no well-typed term has at this depth.
    untested: tuple[str, ...] = ()


@dataclass(frozen=True)
class Confirmed:
    """A program that meets a goal on CPython. A smaller one may follow."""

    goal: int
    tree: Tree
    label: str
    provisional: bool


@dataclass(frozen=True)
class Unconfirmed:
    """A rule instance that breaks the induction, for which no program has been found. It may be a false alarm."""

    rule: str | None
    instance: str
    given: tuple[str, ...]
    outcome: str
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Unmet:
    """An assumption of the argument does not hold, so there will be no claim at this depth or beyond."""

    reason: str
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Generated:
    """Well-typed programs, for guided search to start from."""

    trees: tuple[Tree, ...]


@dataclass(frozen=True)
class Working:
    type_depth: int
    #: Runs of single rules, and of whole programs.
    instances: int
    programs: int


Event: TypeAlias = Cleared | Confirmed | Unconfirmed | Unmet | Generated | Working

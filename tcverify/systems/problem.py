"""The question that every engine for systems answers, and what an engine says as it works on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from tcverify.model.hints import SIGNALS
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.transition_system import System
from tcverify.search.events import Progress
from tcverify.systems.inputs import Inputs

#: A step ends as FINE, SKIPPED (`assume` rules the input out), OUT_OF_FUEL, or one of these, which end a trace.
ENDINGS = Ending.REACHED, Fault.CRASH

#: Each input, as `Inputs.tree` reads it.
Trace: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Problem:
    """What an engine is started with. With no `depth`, an exhaustive engine deepens until it is stopped."""

    system: System
    inputs: Inputs
    depth: int | None
    fuel: int
    seed: int = 0
    solver: str = "cadical"


@dataclass(frozen=True)
class Traced:
    """A trace whose last step ends with `label`. A shorter one may follow."""

    trace: Trace
    label: Label


@dataclass(frozen=True)
class Cleared:
    """No trace of at most `depth` inputs has one of the ENDINGS. None means a trace of any length."""

    depth: int | None
    #: Whether the initial state accepts any input.
    moves: bool
    #: Whether some step ran out of fuel, so that what lies behind it is unknown.
    out_of_fuel: bool
    #: How many states those traces reach, if the engine counts them.
    states: int | None = None


class Limitation(Enum):
    """Why breadth-first search can still find a trace, but cannot rule one out."""

    LONG_RANGE = auto()
    HIDDEN_STATE = auto()


TraceEvent: TypeAlias = Traced | Cleared | Limitation | Progress
#: Given a state, and for a step an input.
Transition: TypeAlias = Callable[..., tuple[Label, object]]


def transitions(system: System) -> tuple[Transition, Transition]:
    """Functions that judge the initial state and take one step. They are run natively and symbolically.

    Each gives a label and the state, or, with CRASH, the exception.
    """
    step, target = system.step, system.target

    def judge(state: object) -> tuple[Label, object]:
        try:
            return Ending.REACHED if target is not None and target(state) else Ending.FINE, state
        except SIGNALS:
            raise
        except BaseException as error:
            return Fault.CRASH, error

    def advance(state: object, given: object) -> tuple[Label, object]:
        try:
            following = step(state, given)
        except SIGNALS:
            raise
        except BaseException as error:
            return Fault.CRASH, error
        return judge(following)

    return judge, advance

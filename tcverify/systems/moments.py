"""Following a trace on CPython, in a fresh process, and putting each step into words."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tcverify.errors import UsageError
from tcverify.explain.describer import Describer, attempt, shorten
from tcverify.explain.tracer import failure_of, place_of
from tcverify.explain.transcript import Place
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.runtime.pool import isolated
from tcverify.systems.problem import Problem
from tcverify.systems.stepper import Stepper, Visit, nondeterministic


@dataclass(frozen=True)
class Moment:
    """One step, or, with no input, the start."""

    given: str | None
    label: Label
    #: The state afterwards, if there is one.
    state: str = ""
    #: What the system's `narrate` says of the step.
    narration: str = ""
    #: Why the label is not FINE, and the line of the user's code.
    message: str = ""
    place: Place | None = None
    #: The system's `choices` leave nothing to do.
    final: bool = False


def follow(problem: Problem, trace: Sequence[str], timeout: float | None) -> list[Moment]:
    """The moments of a trace, up to the first that is not FINE or is final."""
    return isolated(lambda: [moment for moment, _ in _moments(Stepper(problem), trace)], timeout)


def replay(problem: Problem, trace: Sequence[str], timeout: float | None) -> tuple[list[Moment], str]:
    """As `follow`, with the system's `review`. Raises `Nondeterministic` if a second run goes another way."""

    def runs() -> tuple[list[Moment], str]:
        stepper = Stepper(problem)
        moments, visits = zip(*_moments(stepper, trace), strict=True)
        options = visits[-1].options()
        if [(v.label, v.key) for v in stepper.follow(options)] != [(v.label, v.key) for v in visits]:
            raise nondeterministic(problem, tuple(trace))
        review = problem.system.review
        return list(moments), _words(stepper, review, [option.value for option in options]) if review else ""

    return isolated(runs, timeout)


def _moments(stepper: Stepper, trace: Sequence[str]) -> Iterator[tuple[Moment, Visit]]:
    narrate, copy = stepper.problem.system.narrate, stepper.states.copy
    visit = stepper.start()
    yield (moment := _moment(stepper, visit, None, "")), visit
    for text in trace:
        if moment.label != Ending.FINE or moment.final:
            return
        try:
            option = stepper.read(text)
        except UsageError as error:
            yield Moment(text, Ending.UNREADABLE, message=str(error)), visit
            return
        before, visit = visit.state, stepper.step(visit, option)
        narration = _words(stepper, narrate, copy(before), copy(option.value)) if narrate else ""
        yield (moment := _moment(stepper, visit, text, narration)), visit


def _words(stepper: Stepper, function: Callable[..., object], *arguments: object) -> str:
    """The text that a function of the user's gives. It only decorates a report, so its failure costs nothing."""
    return stepper.call(lambda: (Ending.FINE, attempt(lambda each: function(*each), arguments)))[1] or ""


def _moment(stepper: Stepper, visit: Visit, given: str | None, narration: str) -> Moment:
    system = stepper.problem.system
    if visit.label == Fault.CRASH:
        failure = failure_of(visit.state)
        returned = "; does the step return the next state?" if "'NoneType'" in failure.message else ""
        return Moment(given, Fault.CRASH, message=f"{failure}{returned}", place=failure.place)
    if visit.label == Ending.SKIPPED:
        return Moment(given, Ending.SKIPPED, message=f"{given} is not possible in this state")
    if visit.label == Ending.OUT_OF_FUEL:
        return Moment(
            given, Ending.OUT_OF_FUEL, message=f"out of fuel ({stepper.problem.fuel}); it loops, or needs more --fuel"
        )
    state = describe_state(stepper, visit.state)
    if visit.label == Ending.REACHED:
        message = "the goal is reached" if system.goal else "the error is reached"
        return Moment(given, Ending.REACHED, state, narration, message, None if system.goal else place_of(system.error))
    return Moment(given, Ending.FINE, state, narration, final=bool(system.choices) and not stepper.offered(visit))


def describe_state(stepper: Stepper, state: Any) -> str:
    """By the system's `show`, the state's own `__str__`, or its fields."""
    show, describer = stepper.problem.system.show, Describer(stepper.problem.inputs.syntax, None)

    def plainly() -> str:
        is_dataclass = dataclasses.is_dataclass(state) and not isinstance(state, type)
        names = [each.name for each in dataclasses.fields(state)] if is_dataclass else getattr(state, "_fields", None)
        names = names or list(getattr(state, "__dict__", ()))
        if not names or type(state).__str__ is not object.__str__:
            return describer.value(state, 200)
        return shorten(", ".join(f"{name}={describer.value(getattr(state, name))}" for name in names), 300)

    return (show and _words(stepper, show, stepper.states.copy(state))) or _words(stepper, plainly) or "…"

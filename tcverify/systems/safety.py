"""`prove` for a system: check its invariant by induction, and, if that fails, look for a trace."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from tcverify.errors import InternalError, Refusal, Stopped
from tcverify.explain.describer import shorten
from tcverify.explain.tracer import failure_of, place_of
from tcverify.model.outcomes import Ending, Fault, Label, Verdict
from tcverify.model.transition_system import System, require_arity
from tcverify.report.result import Result, Searched
from tcverify.runtime.loading import load_function
from tcverify.runtime.pool import Errand, isolated
from tcverify.search.options import Options
from tcverify.systems.formula import location
from tcverify.systems.invariance import Counterstep, Flaw, induct
from tcverify.systems.moments import describe_state
from tcverify.systems.problem import Problem
from tcverify.systems.reachability import problem_for, reach_in, require_target, target_of
from tcverify.systems.stepper import Stepper, Visit
from tcverify.systems.timeline import SafetyResult

#: After a proof fails, the most that goes into looking for a trace, unless a depth is given.
_SEARCH_SECONDS = 10.0
#: How many traces a proof is compared with on CPython, and the longest.
_TRACES, _LONGEST_TRACE = 400, 25
_REASONS: dict[Flaw | Label, str] = {
    Flaw.FALSE_AT_FIRST: "the invariant does not hold in the initial state",
    Flaw.OUTSIDE_AT_FIRST: "the initial state is not among the states that the proof assumes",
    Flaw.STUCK_AT_FIRST: "no input is possible in the initial state",
    Flaw.ALLOWS_ERROR: "the invariant does not exclude {target}",
    Flaw.BROKEN: "the invariant is not inductive: this step breaks it",
    Flaw.LEAVES: "this step leaves the states that the proof assumes; bound them in the invariant",
    Ending.REACHED: "the invariant is not inductive: this step leads to {target}",
    Fault.CRASH: "the invariant allows a step that crashes",
    Ending.OUT_OF_FUEL: "the invariant allows a step that runs out of fuel",
}


def prove_system(
    system: System, name: str | None, options: Options, invariant: Callable[..., object] | str | None = None
) -> SafetyResult:
    """`invariant` is a function or its name. By default it is the system's, or else that there is no error."""
    require_target(system, name)
    problem, target = problem_for(system, options), target_of(system)
    chosen = (
        load_function(invariant, name, options.timeout) if isinstance(invariant, str) else invariant or system.invariant
    )
    if chosen is not None:
        require_arity("the invariant of a system", chosen, 1)
    place, space, step = place_of(chosen), None, None
    called = f"{target} is not reached" if chosen is None else getattr(chosen, "__name__", "a function")
    called = place.text if place and place.function == "<lambda>" else called
    if options.announce:
        options.announce("prove", "checking the invariant")
    try:
        with Errand(partial(_walk, problem, chosen or _negation(system)), options.timeout) as walk:
            flaw, space, step = _induct(problem, chosen or _negation(system), options)
            agreed, reason = (0, _REASONS[flaw].format(target=target)) if flaw else walk.result()
    except Refusal as refusal:
        advice = "; give it a range, as in Annotated[int, range(256)]" if "no bound" in refusal.construct else ""
        reason = f"{refusal}{advice}"
    except Stopped as stop:
        reason = f"the proof {stop}"
    if reason is None:
        claim = f"the invariant is inductive and excludes {target}, so no trace of any length reaches it"
        searched = Searched(None, None, problem.fuel, problem.inputs.syntax.width, {}, False, {}, agreed)
        seconds = {"total": time.monotonic() - options.started}
        proved = Result(
            "prove", name, Verdict.PROVED, "symbolic", [], searched, seconds, claim=claim, about=system.about
        )
        return SafetyResult.extending(proved, "prove", all_inputs=True, invariant=called, space=space)
    options = options.remaining(1.0, None if options.depth else _SEARCH_SECONDS)
    if problem.inputs.any_integer:  # the search needs a few values for a bare int, and the step's are the likeliest
        numbers = map(int, re.findall(r"-?\b\d+\b", (step or {}).get("input", "")))
        options = replace(options, domains={**options.domains, int: sorted({0, 1, *numbers})})
    result = SafetyResult.extending(reach_in(system, name, options), "prove", invariant=called, space=space, step=step)
    if not result.findings:
        exhausted = result.verdict.is_pass and result.searched and result.searched.depth is None
        if exhausted and step and not problem.inputs.bounded:
            result.notes.append("the system is safe, so it is the invariant that needs mending")
        result.verdict, result.reason, result.all_inputs = Verdict.INCONCLUSIVE, reason, not problem.inputs.bounded
    return result


def _negation(system: System) -> Callable[[object], bool]:
    target: Any = system.target

    def safe(state: object) -> bool:
        return not target(state)

    return safe


def _induct(
    problem: Problem, invariant: Callable[..., object], options: Options
) -> tuple[Flaw | Label | None, str, dict[str, str] | None]:
    """Why the proof fails, if it does; the states that it ranges over; and the offending step, in words."""
    if limit := problem.inputs.why_unlisted:
        raise Refusal(*location(problem.system.step), f"{limit} in a proof")

    def run() -> tuple[Flaw | Label | None, str, dict[str, str] | None]:
        shape, failure = induct(problem, invariant)
        space = shorten(str(shape), 400)
        return (failure.kind, space, _described(problem, invariant, failure)) if failure else (None, space, None)

    return isolated(run, options.timeout and options.timeout * 2 / 3)


def _walk(problem: Problem, invariant: Callable[..., object]) -> tuple[int, str | None]:
    """Take random steps on CPython. Gives how many traces kept the invariant, or why the proof is withdrawn."""
    stepper, random = Stepper(problem, others=[invariant]), Random(problem.seed)
    start = visit = stepper.start()
    agreed = set()
    for _ in range(_TRACES):
        if not (options := stepper.offered(visit)) or visit.depth == _LONGEST_TRACE:
            visit = start
            continue
        after = stepper.step(visit, random.choice(options))
        if after.label == Ending.SKIPPED:
            continue
        trace = stepper.trace(after.options())
        state = stepper.states.copy(after.state)
        if after.label != Ending.FINE or not stepper.call(lambda each: (Ending.FINE, bool(invariant(each))), state)[1]:
            return (
                0,
                f"the proof is withdrawn, since on CPython {problem.inputs.program(trace)} breaks it. Please report it",
            )
        agreed.add(trace)
        visit = after
    return len(agreed), None


def _described(problem: Problem, invariant: Callable[..., object], failure: Counterstep) -> dict[str, str]:
    """The step as CPython takes it."""
    stepper = Stepper(problem, others=[invariant])
    rows = {"state": describe_state(stepper, failure.state)}
    if failure.given is None:
        return rows
    after = stepper.step(Visit(Ending.FINE, failure.state, None, True, 0, None, None), stepper.read(failure.given))
    expected = (Ending.FINE, failure.kind) if failure.kind not in (Ending.REACHED, Fault.CRASH) else (failure.kind,)
    if after.label not in expected:
        raise InternalError(f"the step from {rows['state']} on {failure.given} does not replay")
    outcome = str(failure_of(after.state)) if after.label == Fault.CRASH else describe_state(stepper, after.state)
    return {**rows, "input": failure.given, "next": "out of fuel" if after.label == Ending.OUT_OF_FUEL else outcome}

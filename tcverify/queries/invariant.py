"""`prove` for a system: check its invariant by induction, and, if that fails, look for a trace."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import Any

from tcverify.engines.question import FINE, OUT_OF_FUEL, SKIPPED
from tcverify.engines.reach import induction
from tcverify.engines.reach.encoding import location
from tcverify.engines.reach.stepper import Stepper, Visit
from tcverify.engines.reach.task import CRASH, REACHED, Task
from tcverify.engines.worker import WorkerLost, isolated
from tcverify.errors import InternalError, Refusal
from tcverify.language.loading import load_object, split_reference
from tcverify.language.system import System, require_arity
from tcverify.queries.describing import shorten
from tcverify.queries.options import Options
from tcverify.queries.reach import reach_in, require_target, task_for
from tcverify.queries.result import INCONCLUSIVE, NO_COUNTEREXAMPLE, PROVED, Result, Searched
from tcverify.queries.stepping import describe_state, place_of
from tcverify.queries.tracing import failure_of

#: After a proof fails, the most that goes into looking for a trace, unless a depth is given.
_SEARCH_SECONDS = 10.0
#: How many traces a proof is compared with on CPython, and the longest.
_TRACES, _LONGEST_TRACE = 400, 25
_REASONS = {
    induction.FALSE_AT_FIRST: "the invariant does not hold in the initial state",
    induction.OUTSIDE_AT_FIRST: "the initial state is not among the states that the proof assumes",
    induction.STUCK_AT_FIRST: "no input is possible in the initial state",
    induction.ALLOWS_ERROR: "the invariant does not exclude {target}",
    induction.BROKEN: "the invariant is not inductive: this step breaks it",
    induction.LEAVES: "this step leaves the states that the proof assumes; bound them in the invariant",
    REACHED: "the invariant is not inductive: this step leads to {target}",
    CRASH: "the invariant allows a step that crashes",
    OUT_OF_FUEL: "the invariant allows a step that runs out of fuel",
}


def prove_system(system: System, name: str | None, options: Options, invariant: Any = None) -> Result:
    """`invariant` is a function or its name. By default it is the system's, or else that there is no error."""
    require_target(system, name)
    task, target = task_for(system, options), f"the {'goal' if system.goal else 'error'}"
    chosen = _function(invariant, name, options) if invariant is not None else system.invariant
    place = place_of(chosen)
    extra: dict[str, Any] = {"space": None, "step": None}
    extra["invariant"] = f"{target} is not reached" if chosen is None else getattr(chosen, "__name__", "a function")
    extra["invariant"] = place.text if place and place.function == "<lambda>" else extra["invariant"]
    if options.announce:
        options.announce("prove", "checking the invariant")
    try:
        kind, extra["space"], extra["step"] = _induct(task, chosen or _negation(system), options)
        reason = kind and _REASONS[kind].format(target=target)
        if reason is None:
            agreed, reason = isolated(lambda: _walk(task, chosen or _negation(system)), _SEARCH_SECONDS)
    except Refusal as refusal:
        unbounded = "; give it a range, as in Annotated[int, range(256)]" * ("no bound" in refusal.construct)
        reason = f"{refusal}{unbounded}"
    except (TimeoutError, WorkerLost) as error:
        reason = f"the proof {str(error) or 'timed out'}"
    if reason is None:
        claim = f"the invariant is inductive and excludes {target}, so no trace of any length reaches it"
        seconds = {"total": time.monotonic() - options.started}
        syntax, extra["all_inputs"] = task.inputs.syntax, True
        searched = Searched(None, None, task.fuel, syntax.width, {}, False, {}, agreed)
        return Result(
            "prove", name, PROVED, "symbolic", [], searched, seconds, claim=claim, about=system.about, extra=extra
        )
    left = None if options.timeout is None else max(options.timeout - (time.monotonic() - options.started), 1.0)
    timeout = left if options.depth else min(left or _SEARCH_SECONDS, _SEARCH_SECONDS)
    options = replace(options, timeout=timeout and round(timeout, 1))
    if task.inputs.any_integer:  # the search needs a few values for a bare int, and the step's are the likeliest
        numbers = map(int, re.findall(r"-?\b\d+\b", (extra["step"] or {}).get("input", "")))
        options = replace(options, domains={**options.domains, int: sorted({0, 1, *numbers})})
    result = reach_in(system, name, options)
    result.command, result.extra = "prove", result.extra | extra
    if not result.findings:
        exhausted = result.verdict == NO_COUNTEREXAMPLE and result.searched and result.searched.depth is None
        if exhausted and extra["step"] and not task.inputs.bounded:
            result.notes.append("the system is safe, so it is the invariant that needs mending")
        result.extra["all_inputs"] = not task.inputs.bounded
        result.verdict, result.reason = INCONCLUSIVE, reason
    return result


def _function(invariant: Any, name: str | None, options: Options) -> Callable[[Any], Any]:
    if isinstance(invariant, str):
        elsewhere = split_reference(invariant)[1] is not None or name is None
        reference = invariant if elsewhere else f"{split_reference(name or '')[0]}:{invariant}"
        invariant = load_object(reference, (Callable,), "invariant", options.timeout)  # type: ignore[arg-type]
    require_arity("the invariant of a system", invariant, 1)
    return invariant


def _negation(system: System) -> Callable[[Any], bool]:
    target: Any = system.target

    def safe(state: Any) -> bool:
        return not target(state)

    return safe


def _induct(task: Task, invariant: Any, options: Options) -> tuple[str | None, str, dict[str, str] | None]:
    """Why the proof fails, if it does; the states that it ranges over; and the offending step, in words."""
    if limit := task.inputs.why_unlisted:
        raise Refusal(*location(task.system.step), f"{limit} in a proof")

    def run() -> tuple[str | None, str, dict[str, str] | None]:
        shape, failure = induction.induct(task, invariant)
        space = shorten(str(shape), 400)
        return (failure.kind, space, _described(task, invariant, failure)) if failure else (None, space, None)

    return isolated(run, options.timeout and options.timeout * 2 / 3)


def _walk(task: Task, invariant: Any) -> tuple[int, str | None]:
    """Take random steps on CPython. Gives how many traces kept the invariant, or why the proof is withdrawn."""
    stepper, random = Stepper(task, others=[invariant]), Random(task.seed)
    start = visit = stepper.start()
    agreed = set()
    for _ in range(_TRACES):
        if not (options := stepper.offered(visit)) or visit.depth == _LONGEST_TRACE:
            visit = start
            continue
        after = stepper.step(visit, random.choice(options))
        if after.label == SKIPPED:
            continue
        trace = stepper.trace(after.options())
        state = stepper.states.copy(after.state)
        if after.label != FINE or not stepper.call(lambda each: (FINE, bool(invariant(each))), state)[1]:
            return (
                0,
                f"the proof is withdrawn, since on CPython {task.inputs.program(trace)} breaks it. Please report it",
            )
        agreed.add(trace)
        visit = after
    return len(agreed), None


def _described(task: Task, invariant: Any, failure: induction.Failure) -> dict[str, str]:
    """The step as CPython takes it."""
    stepper = Stepper(task, others=[invariant])
    rows = {"state": describe_state(stepper, failure.state)}
    if failure.given is None:
        return rows
    after = stepper.step(Visit(FINE, failure.state, None, True, 0, None, None), stepper.read(failure.given))
    expected = (FINE, failure.kind) if failure.kind not in (REACHED, CRASH) else (failure.kind,)
    if after.label not in expected:
        raise InternalError(f"the step from {rows['state']} on {failure.given} does not replay")
    outcome = str(failure_of(after.state)) if after.label == CRASH else describe_state(stepper, after.state)
    return {**rows, "input": failure.given, "next": "out of fuel" if after.label == OUT_OF_FUEL else outcome}

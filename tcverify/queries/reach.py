"""`reach`: search a system for a shortest trace to its error or goal, and replay it."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from tcverify.engines.question import DEFAULT_FUEL
from tcverify.engines.reach.race import Standing, race
from tcverify.engines.reach.stepper import nondeterministic
from tcverify.engines.reach.task import CRASH, Task
from tcverify.engines.worker import WorkerLost
from tcverify.errors import InternalError, UsageError
from tcverify.language.inputs import Inputs
from tcverify.language.loading import load_object
from tcverify.language.rebuilding import to_python
from tcverify.language.syntax import Rule
from tcverify.language.system import System
from tcverify.queries.explanation import Explanation
from tcverify.queries.options import RUN_FUEL, Options
from tcverify.queries.result import COUNTEREXAMPLE, INCONCLUSIVE, NO_COUNTEREXAMPLE, Finding, Result, Searched
from tcverify.queries.stepping import Moment, replay

#: With CRASH, the kinds of finding.
ERROR_REACHED, GOAL_REACHED = "error-reached", "goal-reached"

_REPLAY_SECONDS = 30.0


@dataclass
class Story(Explanation):
    """The explanation of a trace."""

    moments: list[Moment] = field(default_factory=list)
    #: What the system's `review` says of it.
    review: str = ""


def load(given: System | str | os.PathLike[str], options: Options) -> tuple[System, str | None]:
    """The system, and its SYSTEM if it was given as one."""
    if isinstance(given, System):
        return given, None
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"expected a System, a bundled name or a path, not {given!r}")
    return load_object(given, System, "system", options.timeout), os.fspath(given)


def task_for(system: System, options: Options) -> Task:
    inputs = Inputs(system, options.size, options.width, options.limits, options.domains)
    depth = options.depth or (None if options.engine == "explore" else system.depth)
    return Task(system, inputs, depth, options.fuel or system.fuel or DEFAULT_FUEL, options.seed, options.solver)


def require_target(system: System, name: str | None) -> None:
    if system.target is None:
        advice = system.about or "give the System an error= or a goal="
        raise UsageError(f"{name or 'the system'} has no error and no goal: {advice}")


def reach(given: System | str | os.PathLike[str], options: Options) -> Result:
    return reach_in(*load(given, options), options)


def reach_in(system: System, name: str | None, options: Options) -> Result:
    require_target(system, name)
    task = task_for(system, options)
    standing = race(task, options.plan())
    findings = _findings(task, standing)
    reason = None if findings else _why_inconclusive(task, standing)
    cleared, syntax = standing.cleared, task.inputs.syntax
    seconds = {"total": time.monotonic() - options.started}
    seconds |= {phase: standing.counters.get("symbolic", {}).get(phase, 0.0) for phase in ("encode", "solve")}
    seconds |= {"first": standing.first or 0.0} if findings else {}
    depth, out_of_fuel = (cleared.depth, cleared.out_of_fuel) if cleared else (0, False)
    more_fuel = ("--fuel", str(task.fuel)) if task.fuel > max(system.fuel or 0, RUN_FUEL) else ()
    stopped = [f"the search {standing.stopped}"] if standing.stopped and not reason else []
    return Result(
        "reach",
        name,
        COUNTEREXAMPLE if findings else INCONCLUSIVE if reason else NO_COUNTEREXAMPLE,
        standing.engine,
        findings,
        Searched(depth, task.inputs.size, task.fuel, syntax.width, syntax.limits, out_of_fuel, syntax.domains),
        seconds,
        reason=reason,
        claim=f"the {'goal' if system.goal else 'error'}",
        about=system.about,
        notes=standing.notes + stopped + ([] if findings else _how_far(standing)),
        interrupted=standing.interrupted,
        counters=standing.counters,
        replay=("tcverify", "run", f"./{name}" if name.startswith("-") else name, *more_fuel) if name else (),
        extra={"states": cleared and cleared.states, "all_inputs": not task.inputs.bounded},
    )


def _findings(task: Task, standing: Standing) -> list[Finding]:
    if (found := standing.found) is None:
        return []
    trace, program = found.trace, task.inputs.program(found.trace)
    try:
        moments, review = replay(task, trace, _REPLAY_SECONDS)
    except (TimeoutError, WorkerLost):
        standing.stopped, standing.cleared = f"could not finish replaying {program[:200]}", None
        return []
    last = moments[-1]
    if (last.label, len(moments) - 1) != (found.label, len(trace)):
        if task.system.read and last.message:
            raise UsageError(f"{program[:200]} does not replay: {last.message}. Do read, write and choices agree?")
        if standing.engine != "symbolic":
            raise nondeterministic(task, trace)
        raise InternalError(f"{program} does not replay: the symbolic engine said {found.label}, CPython {last.label}")
    return [finding_of(task, trace, moments, standing.shortest, review)]


def finding_of(
    task: Task, trace: Sequence[str], moments: list[Moment], shortest: bool = False, review: str = ""
) -> Finding:
    """The finding for a trace that has been followed to its end."""
    last, program = moments[-1], task.inputs.program(trace)
    kind = CRASH if last.label == CRASH else GOAL_REACHED if task.system.goal else ERROR_REACHED
    tree = (Rule("sequence", list), *map(task.inputs.tree, trace))
    story = Story(message=last.message, place=last.place, moments=moments, review=review)
    extra = {"trace": list(trace), "states": [each.state for each in moments if each.state], "review": review or None}
    return Finding(kind, program, to_python(tree), len(trace), shortest, last.message, tree, story, extra=extra)


def _why_inconclusive(task: Task, standing: Standing) -> str | None:
    cleared = standing.cleared
    if cleared is None and standing.engine == "explore":
        return "guided search found nothing, and it only samples traces"
    if standing.doubt and not standing.stopped and not standing.clears(task.depth):
        return standing.doubt
    if cleared is None or cleared.depth == 0 or (task.depth is not None and not standing.clears(task.depth)):
        covered = "its depth" if cleared and cleared.depth else "any depth"
        return f"the search {standing.stopped or 'ended'} before it had covered {covered}"
    if cleared.out_of_fuel:
        return f"some step ran out of fuel ({task.fuel}); it loops, or needs more --fuel"
    return None if cleared.moves else "no input is possible in the initial state, so nothing was tested"


def _how_far(standing: Standing) -> list[str]:
    """What guided search saw, if it had the time."""
    counters = standing.counters.get("explore")
    if not counters or not counters["steps"] or not (standing.stopped or standing.engine == "explore"):
        return []
    greatest = counters["greatest"]
    parts = [
        f"{label}: {count:,} different" + (f", the greatest {greatest[label]}" if label in greatest else "")
        for label, count in counters["buckets"].items()
    ]
    return ["; ".join([f"guided search took {counters['steps']:,} steps, up to {counters['deepest']:,} deep", *parts])]

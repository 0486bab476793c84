"""`reach`: search a system for a shortest trace to its error or goal, and replay it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from tcverify.errors import DependsOnOrder, Halt, InternalError, Stopped, UsageError
from tcverify.explain.transcript import Explanation
from tcverify.model.outcomes import Fault
from tcverify.model.rebuilding import to_python
from tcverify.model.syntax import Rule, Tree
from tcverify.model.transition_system import System
from tcverify.report.caveats import describe_doubt, summary_of
from tcverify.report.result import Finding, Searched
from tcverify.report.text import replay_command
from tcverify.runtime.loading import load_object
from tcverify.search.options import Options
from tcverify.search.registry import only_samples
from tcverify.systems.inputs import Inputs
from tcverify.systems.moments import Moment, replay
from tcverify.systems.problem import Limitation, Problem
from tcverify.systems.standing import SYSTEM_ENGINES, Traces, race
from tcverify.systems.stepper import nondeterministic
from tcverify.systems.timeline import ReachResult, TraceFinding

_REPLAY_SECONDS = 30.0
_LIMITATIONS = {
    Limitation.LONG_RANGE: (
        "breadth-first search tries only a few numbers of a long range; the symbolic engine takes all"
    ),
    Limitation.HIDDEN_STATE: (
        "the step changes something outside the state, such as a global, so equal states may differ"
    ),
}


def load(given: System | str | os.PathLike[str], options: Options) -> tuple[System, str | None]:
    """The system, and its SYSTEM if it was given as one."""
    if isinstance(given, System):
        return given, None
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"expected a System, a bundled name or a path, not {given!r}")
    return load_object(given, System, "system", options.timeout), os.fspath(given)


def problem_for(system: System, options: Options) -> Problem:
    inputs = Inputs(system, options.size, options.width, options.limits, options.domains)
    depth = options.depth or (None if only_samples(options.engine) else system.depth)
    return Problem(system, inputs, depth, options.fuel_for(system), options.seed, options.solver)


def require_target(system: System, name: str | None) -> None:
    if system.target is None:
        advice = system.about or "give the System an error= or a goal="
        raise UsageError(f"{name or 'the system'} has no error and no goal: {advice}")


def reach(given: System | str | os.PathLike[str], options: Options, graph: Path | None = None) -> ReachResult:
    """`graph` is the folder for a drawing of the reachable states, if one is wanted."""
    options.require_taken_by("reach")
    system, name = load(given, options)
    if graph is None:
        return reach_in(system, name, options)
    from tcverify.systems.state_graph import draw, explore

    states = explore(problem_for(system, options), options.timeout)
    result = reach_in(system, name, options)
    draw(states, result, graph)
    return result


def reach_in(system: System, name: str | None, options: Options) -> ReachResult:
    require_target(system, name)
    problem = problem_for(system, options)
    standing = race(problem, options.plan())
    findings = _findings(problem, standing)
    reason = None if findings else _why_inconclusive(problem, standing)
    result = summary_of("reach", name, standing, findings, reason, options.started, standing.first)
    cleared, syntax = standing.cleared, problem.inputs.syntax
    depth, out_of_fuel, states = (cleared.depth, cleared.out_of_fuel, cleared.states) if cleared else (0, False, None)
    size = problem.inputs.size
    result.searched = Searched(depth, size, problem.fuel, syntax.width, syntax.limits, out_of_fuel, syntax.domains)
    result.claim, result.about = target_of(system), system.about
    result.notes += [] if findings else _how_far(standing)
    result.replay = replay_command(name, problem.fuel, system.fuel)
    own = {"seeks_a_goal": bool(system.goal), "states": states, "all_inputs": not problem.inputs.bounded}
    return ReachResult.extending(result, "reach", **own)


def target_of(system: System) -> str:
    return "the goal" if system.goal else "the error"


def _findings(problem: Problem, standing: Traces) -> list[Finding]:
    if (found := standing.found) is None:
        return []
    trace, program = found.trace, problem.inputs.program(found.trace)
    try:
        moments, review = replay(problem, trace, _REPLAY_SECONDS)
    except Stopped:
        standing.stopped, standing.cleared = Stopped(Halt.NO_REPLAY, program[:200]), None
        return []
    last = moments[-1]
    if (last.label, len(moments) - 1) != (found.label, len(trace)):
        if problem.system.read and last.message:
            raise UsageError(f"{program[:200]} does not replay: {last.message}. Do read, write and choices agree?")
        if not SYSTEM_ENGINES[standing.engine].models:
            raise nondeterministic(problem, trace)
        raise InternalError(f"{program} does not replay: the symbolic engine said {found.label}, CPython {last.label}")
    return [finding_of(problem, trace, moments, standing.shortest, review)]


def finding_of(
    problem: Problem, trace: Sequence[str], moments: list[Moment], shortest: bool = False, review: str = ""
) -> TraceFinding:
    """The finding for a trace that has been followed to its end."""
    last, program = moments[-1], problem.inputs.program(trace)
    kind = (
        Fault.CRASH if last.label == Fault.CRASH else Fault.GOAL_REACHED if problem.system.goal else Fault.ERROR_REACHED
    )
    tree = Tree(Rule("sequence", list), tuple(map(problem.inputs.tree, trace)))
    facts = kind, program, to_python(tree), len(trace), shortest, last.message, tree
    explanation = Explanation(message=last.message, place=last.place)
    return TraceFinding(*facts, explanation, trace=list(trace), moments=moments, review=review)


def _why_inconclusive(problem: Problem, standing: Traces) -> str | None:
    cleared = standing.cleared
    if cleared is None and only_samples(standing.engine):
        return "guided search found nothing, and it only samples traces"
    if isinstance(standing.doubt, DependsOnOrder):
        return describe_doubt(standing.doubt)
    if standing.limitation and not standing.stopped and not standing.clears(problem.depth):
        return _LIMITATIONS[standing.limitation]
    if cleared is None or cleared.depth == 0 or (problem.depth is not None and not standing.clears(problem.depth)):
        covered = "its depth" if cleared and cleared.depth else "any depth"
        return f"the search {standing.stopped or 'ended'} before it had covered {covered}"
    if cleared.out_of_fuel:
        return f"some step ran out of fuel ({problem.fuel}); it loops, or needs more --fuel"
    return None if cleared.moves else "no input is possible in the initial state, so nothing was tested"


def _how_far(standing: Traces) -> list[str]:
    """What guided search saw, if it had the time."""
    counters = next((each for name, each in standing.counters.items() if only_samples(name)), None)
    if not counters or not counters["steps"] or not (standing.stopped or only_samples(standing.engine)):
        return []
    greatest = counters["greatest"]
    parts = [
        f"{label}: {count:,} different" + (f", the greatest {greatest[label]}" if label in greatest else "")
        for label, count in counters["buckets"].items()
    ]
    return ["; ".join([f"guided search took {counters['steps']:,} steps, up to {counters['deepest']:,} deep", *parts])]

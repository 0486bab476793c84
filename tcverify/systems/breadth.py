"""`enumerate` for systems: breadth-first search over states."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator

from tcverify.model.outcomes import Ending
from tcverify.search.events import Progress
from tcverify.systems.problem import ENDINGS, Cleared, Limitation, Problem, Traced, TraceEvent
from tcverify.systems.stepper import Stepper

_SECONDS_BETWEEN_REPORTS = 0.2


def search(problem: Problem) -> Iterator[TraceEvent]:
    gc.disable()  # every state stays alive
    stepper = Stepper(problem)
    start = stepper.start()
    if start.label in ENDINGS:
        yield Traced((), start.label)
        return
    seen, frontier = {start.key}, [start] if start.label == Ending.FINE else []
    depth, steps, moves, out_of_fuel, due = 0, 0, False, start.label == Ending.OUT_OF_FUEL, 0.0

    def report(finished: int | None, states: int) -> Iterator[TraceEvent]:
        stepper.audit()
        yield Progress(f"depth {depth}, {len(seen):,} states", {"states": len(seen), "steps": steps})
        if problem.inputs.sampled:
            yield Limitation.LONG_RANGE
        elif stepper.remembers():
            yield Limitation.HIDDEN_STATE
        else:
            yield Cleared(finished, moves, out_of_fuel, states)

    while frontier and depth != problem.depth:
        following, states = [], len(seen)
        for visit in frontier:
            if depth and time.monotonic() > due:
                yield from report(depth, states)
                due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            for option in stepper.offered(visit):
                after = stepper.step(visit, option)
                steps += 1
                if after.label == Ending.FINE:
                    moves = True
                    if after.key not in seen:
                        seen.add(after.key)
                        following.append(after)
                elif after.label in ENDINGS:
                    yield from report(depth, states)
                    yield Traced(stepper.trace(after.options()), after.label)
                    return
                elif after.label == Ending.OUT_OF_FUEL:
                    out_of_fuel = True
        frontier, depth = following, depth + 1
    yield from report(depth if frontier else None, len(seen))

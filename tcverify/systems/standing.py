"""The engines for systems, and what their events add up to."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify.errors import UsageError
from tcverify.search.answer import Standing
from tcverify.search.ledger import Ledger
from tcverify.search.policy import Plan
from tcverify.search.registry import AUTO, Engine
from tcverify.search.scheduler import Scheduler
from tcverify.systems.problem import Cleared, Limitation, Problem, Traced

#: The first has a head start.
SYSTEM_ENGINES = {
    "enumerate": Engine("tcverify.systems.breadth"),
    "symbolic": Engine("tcverify.systems.bounded", models=True),
    "explore": Engine("tcverify.systems.guided", exhaustive=False),
}


@dataclass
class Traces(Standing, Ledger[Problem]):
    """All that the engines learnt about a system. `found` has yet to be replayed."""

    found: Traced | None = None
    #: From the start of the search until the first trace.
    first: float | None = None
    #: The greatest depth that an exhaustive engine finished.
    cleared: Cleared | None = None
    limitation: Limitation | None = None

    def clears(self, depth: int | None) -> bool:
        """Whether every trace of at most `depth` inputs has been examined."""
        cleared = self.cleared
        return cleared is not None and (cleared.depth is None or (depth is not None and cleared.depth >= depth))

    @property
    def shortest(self) -> bool:
        if self.found is None or not self.found.trace:
            return self.found is not None
        return self.cleared is not None and not self.cleared.out_of_fuel and self.clears(len(self.found.trace) - 1)

    def record(self, engine: str, event: object, elapsed: float) -> None:
        if isinstance(event, Limitation):
            self.limitation = event
        elif isinstance(event, Cleared) and not self.clears(event.depth):
            self.cleared, self.engine = event, self.engine if self.found else engine
        elif isinstance(event, Traced) and (self.found is None or len(event.trace) < len(self.found.trace)):
            self.found, self.engine, self.first = event, engine, self.first or elapsed

    def is_settled(self) -> bool:
        return self.shortest or self.clears(self.job.depth if self.found is None else len(self.found.trace) - 1)

    def has_a_witness(self) -> bool:
        return self.found is not None


def race(problem: Problem, plan: Plan) -> Traces:
    """Search for a shortest trace. Raises `UsageError` if the chosen engine cannot take the user's code."""
    if plan.engine not in (AUTO, *SYSTEM_ENGINES):
        raise UsageError(f"the {plan.engine} engine is for languages. Choose {AUTO}, {', '.join(SYSTEM_ENGINES)}")
    traces = Traces()
    traces.job, traces.standing, traces.endless = problem, traces, problem.depth is None
    Scheduler(SYSTEM_ENGINES, traces, plan).run()
    return traces

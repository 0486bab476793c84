"""How the engines share the time and the cores. Every such choice is here, with its reason."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tcverify.runtime.host import usable_cores
from tcverify.search.registry import AUTO, Engine, only_samples

DEFAULT_TIMEOUT = 30.0

#: Seconds that the first engine has to itself. Most searches end by then, and never pay for starting the others.
#: In a search with no bound, guided search does not wait for it.
HEAD_START = 0.3
#: Until then, a pass from CPython waits for an engine that models to speak. Only that sees every order of a set.
FIRST_WORD = 2.0
#: Seconds after which, in a search with no bound, the exhaustive engine that is behind gives way to guided search, and
#: the niceness that it adds. The other keeps its share: some bugs in class tables and patterns are found only by it.
GIVING_WAY, NICENESS_OF_GIVING_WAY = 3.0, 10
#: Until then, a pass in the language's default bounds waits for the rules to be checked for programs of any size.
WORD_ON_ANY_SIZE = 1.5
#: Seconds for which the other engines go on, in a search with no bound, once the rules are cleared as far as asked.
#: They share none of that argument's assumptions.
SECOND_OPINION = 2.0
#: In a search with no bound, the niceness of an exhaustive engine, and of the rules or a further guided search. One of
#: each weighs less than the first guided search, which therefore keeps a whole core.
_NICENESS_BESIDE_GUIDED, _NICENESS_OF_A_SECOND_FINDER = 4, 3
#: What further finders add to their niceness after a find, so that those that are shrinking it have the cores.
NICENESS_AFTER_A_FIND = 10
#: The most programs that one guided search is handed from the others at a time, and that an answer holds.
MOST_SHARED, MOST_KEPT = 200, 2_000
#: Seconds after which a run that has not ended when the search does is called a hang.
HANG = 1.0
#: Seconds for one piece of work on CPython once the engines have stopped, and how far that may overrun the timeout.
_AFTERWARDS, _GRACE = 10.0, 1.5
#: The same where the timeout is not by the wall clock, so that a busy machine does not cut that work short.
_AFTERWARDS_UNDER_LOAD = 120.0
#: In a search with no bound, the bytes at which an engine whose memory grows is ended. The others go on.
_ALLOWANCE = 270_000_000
#: How often a part is run again after its process was killed.
RETRIES = 2
#: Each has a corpus of its own, of a hundred megabytes or so.
_MOST_SEEDS = 8


@dataclass(frozen=True)
class Plan:
    """How to run a job."""

    engine: str = AUTO
    timeout: float | None = DEFAULT_TIMEOUT
    #: Make the answer independent of timing: "auto" runs the exhaustive engines one at a time, each only if the last
    #: could not finish, and minimises to the end. Only the timeout can still cut it short.
    repeatable: bool = False
    #: Once some goal has a witness, how many seconds without a new one end the search for the others.
    linger: float | None = None
    #: Further searches will follow, so this one ends soon after its witnesses have ceased to shrink.
    hurried: bool = False
    #: Bytes that each engine may allocate; by default, most of what is free.
    memory: int | None = None
    #: Told the engine's name and a few words, whenever it reports progress.
    announce: Callable[[str, str], None] | None = None
    #: How many cores to use; by default, all that we may.
    jobs: int | None = None
    #: The address of a Dask scheduler, whose cluster then takes the place of this machine's cores.
    scheduler: str | None = None
    #: The folder in which findings and guided search's programs are saved.
    corpus: Path | None = None
    #: What the timeout is measured by. It must not run faster than the wall clock.
    clock: Callable[[], float] = time.monotonic

    def cores(self) -> int:
        return min(self.jobs or sys.maxsize, usable_cores())

    @property
    def spreads(self) -> bool:
        """Whether one engine may have several processes in any search. Unasked, a named engine stays repeatable."""
        return (self.scheduler is not None or (self.jobs or 1) > 1) and not self.repeatable

    def patience(self, elapsed: float) -> float:
        """How long one piece of work may take that comes after the engines have stopped."""
        if self.clock is not time.monotonic:
            return _AFTERWARDS_UNDER_LOAD
        return _AFTERWARDS if self.timeout is None else min(_AFTERWARDS, max(self.timeout + _GRACE - elapsed, 0.3))


def lineup(engines: Mapping[str, Engine], plan: Plan) -> list[str]:
    """The engines to start, in order."""
    if plan.engine != AUTO:
        return [plan.engine]
    return [name for name, engine in engines.items() if engine.exhaustive or not plan.repeatable]


def starts_at_once(engine: Engine, endless: bool) -> bool:
    """With no bound, finding matters more than finishing, and guided search is the main finder."""
    return endless and engine.seeded


def niceness(engine: Engine, is_first_seed: bool, endless: bool, is_guided: bool, is_awaited: bool) -> int:
    """Of a process that joins others. `is_guided` if a guided search leads them; `is_awaited` if the rules are.

    With a bound, two followers together weigh less than the first engine, which then keeps a whole core to finish it.
    Whoever gave bounds wants an answer for those, and it should not come later for a claim about any size.
    """
    if not endless:
        return 12 if engine.inductive and not is_awaited else 4
    if is_first_seed:
        return 0
    if not is_guided:
        return 2
    return _NICENESS_BESIDE_GUIDED if engine.exhaustive else _NICENESS_OF_A_SECOND_FINDER


def guided_searches(plan: Plan, cores: int, endless: bool, others: Sequence[Engine], elapsed: float) -> int:
    """How many should have started by now, beside the `others`: one for each idle core.

    With no bound there is a second in any case, once the rules have ended or an exhaustive engine has given way.
    """
    if plan.engine != AUTO:
        return cores if plan.spreads else 1
    if elapsed < HEAD_START or not (endless or plan.spreads):
        return 1
    has_room = elapsed >= GIVING_WAY or (cores > 1 and not any(engine.inductive for engine in others))
    idle = cores - len(others)
    return max(2 if endless and has_room else 1, idle if plan.spreads else min(idle, _MOST_SEEDS))


def parts(plan: Plan, cores: int, endless: bool, models: int) -> int:
    """Into how many an engine that splits is divided, beside so many that model. With no bound it gets few cores."""
    if not plan.spreads:
        return 1
    if plan.engine != AUTO:
        return cores
    return max(cores // 4 if endless else cores - models, 1)


def allowance(plan: Plan, engine: Engine, endless: bool, is_awaited: bool) -> int | None:
    """Whoever names an engine, a bound or a depth of types wants that finished, whatever memory it takes."""
    is_optional = plan.engine == AUTO and endless and not (plan.repeatable or (engine.inductive and is_awaited))
    return _ALLOWANCE if engine.grows and is_optional else None


def seconds_between_saves(elapsed: float) -> float:
    """Of guided search's programs. A killed search loses at most this much."""
    return min(max(elapsed / 10, 1.0), 30.0)


def shares(plan: Plan, cores: int) -> bool:
    """Whether guided searches are handed each other's programs. On one core, the seed alone decides the search."""
    return cores > 1 and (plan.spreads or plan.engine == AUTO)


def minimising_seconds(plan: Plan, elapsed: float, bounds_were_given: bool) -> float:
    """How long to spend on showing a witness minimal. Whoever gave bounds wants an answer for those bounds."""
    if plan.spreads and only_samples(plan.engine):
        return 1.0
    return max(15.0 if bounds_were_given else 3.0, min(elapsed / 2, 5))


def ends_when_shrunk(plan: Plan, endless: bool, lacks_a_witness: bool) -> bool:
    """Whether a search that has a witness ends when that has ceased to shrink, and not when it is shown minimal."""
    return plan.hurried or (endless and plan.engine == AUTO and not (plan.repeatable or lacks_a_witness))


def seconds_without_a_gain(plan: Plan, nodes: int) -> float:
    """How long a witness may go without becoming smaller. A large one may yet."""
    return min(max(nodes / 3 - 1, 3.0), 6.0) / (3 if plan.hurried else 1)

"""How the engines share the time and the cores. Every such choice is here, with its reason."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tcverify.runtime.host import usable_cores
from tcverify.search.registry import AUTO, Engine

DEFAULT_TIMEOUT = 30.0

#: Seconds that the first engine has to itself. Most searches end by then, and never pay for starting the others.
HEAD_START = 0.3
#: Until then, a pass from CPython waits for an engine that models to speak. Only that sees every order of a set.
FIRST_WORD = 2.0
#: Seconds after which, in a search with no bound, one more exhaustive engine gives way to guided search, the one
#: that is furthest behind; and the niceness that it adds. Its reach grows only with the logarithm of its time.
GIVING_WAY, NICENESS_OF_GIVING_WAY = (3.0, 10.0), 7
#: Until then, a pass in the language's default bounds waits for the rules to be checked for programs of any size.
WORD_ON_ANY_SIZE = 1.5
#: Seconds for which the other engines go on, in a search with no bound, once the rules are cleared as far as asked.
#: They share none of that argument's assumptions.
SECOND_OPINION = 2.0
#: What the others add to their niceness when the rules are checked in a search with no bound. That is the only way to
#: the bugs that take a large program, and it soon ends where it does not apply.
NICENESS_BESIDE_INDUCTION = 3
#: Seconds after which a run that has not ended when the search does is called a hang.
HANG = 1.0
#: Seconds for one piece of work on CPython once the engines have stopped, and how far that may overrun the timeout.
_AFTERWARDS, _GRACE = 10.0, 1.5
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
    #: Bytes that each engine may allocate; by default, most of what is free.
    memory: int | None = None
    #: Told the engine's name and a few words, whenever it reports progress.
    announce: Callable[[str, str], None] | None = None
    #: How many cores to use; by default, all that we may.
    jobs: int | None = None

    def cores(self) -> int:
        return min(self.jobs or sys.maxsize, usable_cores())

    def patience(self, elapsed: float) -> float:
        """How long one piece of work may take that comes after the engines have stopped."""
        return _AFTERWARDS if self.timeout is None else min(_AFTERWARDS, max(self.timeout + _GRACE - elapsed, 0.3))


def lineup(engines: Mapping[str, Engine], plan: Plan) -> list[str]:
    """The engines to start, in order."""
    if plan.engine != AUTO:
        return [plan.engine]
    return [name for name, engine in engines.items() if engine.exhaustive or not plan.repeatable]


def niceness_of_a_follower(endless: bool) -> int:
    """With a bound, two followers together weigh less than the first engine, which then keeps a whole core to finish
    it. With none, finding matters more than finishing, and all share about evenly."""
    return 2 if endless else 4


def niceness_of_induction(endless: bool, is_awaited: bool) -> int:
    """Whoever gave bounds wants an answer for those, and it should not come later for a claim beside it."""
    return 0 if endless else niceness_of_a_follower(endless) if is_awaited else 12


def further_seeds(cores: int, running: int) -> int:
    """How many more guided searches join when the first exhaustive engine gives way: one, or one for each idle core."""
    return min(max(cores - running, 1), _MOST_SEEDS)


def minimising_seconds(elapsed: float, bounds_were_given: bool) -> float:
    """How long to spend on showing a witness minimal. Whoever gave bounds wants an answer for those bounds."""
    return max(15.0 if bounds_were_given else 3.0, min(elapsed / 2, 5))

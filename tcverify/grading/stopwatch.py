"""Time limits that a busy machine does not tighten."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from tcverify.errors import Stopped
from tcverify.external.accounting import usage_below
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task

#: Whatever else happens, a second is counted for every so many on the wall.
MOST_STRETCH = 50.0
_SECONDS_BETWEEN_SAMPLES = 0.25
#: Processes that use less of a core than this, and are found asleep twice running, have slept in between.
_SHARE_OF_A_SLEEPER = 0.05


class Stopwatch:
    """Called, it gives the seconds that the descendants of a process have since spent on a core or asleep.

    The time that they spend waiting for a core is not counted. With a `root` other than this process, nor is their
    sleep, as they may be waiting for us.
    """

    def __init__(self, root: int | None = None, stretch: float = MOST_STRETCH) -> None:
        self._root, self._counts_sleep, self._stretch = root or os.getpid(), root is None, stretch
        self._started = self._sampled = time.monotonic()
        self._used, self._was_asleep = self._usage()
        self._counted = 0.0

    def __call__(self) -> float:
        now = time.monotonic()
        if (interval := now - self._sampled) >= _SECONDS_BETWEEN_SAMPLES:
            used, is_asleep = self._usage()
            spent = max(used - self._used, 0.0)
            has_slept = is_asleep and self._was_asleep and spent < interval * _SHARE_OF_A_SLEEPER
            self._counted += interval if has_slept and self._counts_sleep else spent
            self._sampled, self._used, self._was_asleep = now, used, is_asleep
        return max(self._counted, (now - self._started) / self._stretch)

    def _usage(self) -> tuple[float, bool]:
        usage = usage_below(self._root)
        return usage.cpu_seconds + usage.reaped_seconds, usage.is_asleep


class Allowance(NamedTuple):
    """Yielded by a supervised task: the seconds that it may take over each item from now on. None is no limit."""

    seconds: float | None


def supervise(task: Task) -> Iterator[object]:
    """The items of a task, in a worker. Raises the error that ends it, or `Stopped` once it is past its `Allowance`."""
    watch, since, seconds = Stopwatch(), 0.0, None
    with Pool[None]() as pool:
        pool.submit(None, task)
        while pool.unfinished():
            for _, item in pool.listen(_SECONDS_BETWEEN_SAMPLES):
                since = watch()
                if isinstance(item, Allowance):
                    seconds = item.seconds
                elif not isinstance(item, Ended):
                    yield item
                elif item.error is not None:
                    raise item.error
            if seconds is not None and pool.unfinished() and watch() - since > seconds:
                raise Stopped.after(seconds)

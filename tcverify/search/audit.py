"""Running a sample of the programs that a pass speaks for on CPython, in a fresh process, beside the search."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from functools import partial

from tcverify.model.syntax import Tree
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task
from tcverify.search.events import Audit, Brief, Stalled
from tcverify.search.question import Job

_SECONDS_TO_A_STALL = 0.2


class Auditor(Pool[None]):
    """Starts on `brief` at once. If `naming`, each program is sent before it runs, to name even a loop in C."""

    def __init__(self, job: Job, brief: Brief, naming: bool = False) -> None:
        super().__init__()
        syntax = job.question.syntax
        self.submit(None, Task(partial(_spot_checks, job, brief, naming), [*syntax.rules, *syntax.sorts]))

    def finish(self, further: Brief, timeout: float | None = None) -> Iterator[Stalled | Audit]:
        """Add to the brief, and wait. Yields each stall, and then the audit if it comes in time.

        Raises `Nondeterministic` if a label changes when the program is run again, and `Stopped`.
        """
        self.send(None, further)
        began = since = time.monotonic()
        running = None
        while self.unfinished() and (timeout is None or time.monotonic() < began + timeout):
            for _, item in self.listen(_SECONDS_TO_A_STALL):
                if isinstance(item, Ended) and item.error:
                    raise item.error
                running, since = item if isinstance(item, Tree) else None, time.monotonic()
                if isinstance(item, Stalled | Audit):
                    yield item
            if running and time.monotonic() > since + _SECONDS_TO_A_STALL:
                yield Stalled(running, time.monotonic() - since)


def _spot_checks(job: Job, brief: Brief, naming: bool) -> Iterable[object]:
    from tcverify.search.spot_checks import SpotChecks

    return SpotChecks(job, naming).run(brief)

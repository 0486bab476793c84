"""Having submissions marked, each in a process of its own, here or on a cluster."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial

from tcverify.errors import Halt, InternalError, Stopped, UsageError
from tcverify.grading.examiner import Script, mark
from tcverify.grading.marks import Mark
from tcverify.model.outcomes import Verdict
from tcverify.runtime.cluster import open_pool
from tcverify.runtime.importing import GUARD_ADVICE
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task
from tcverify.search.inquiry import warm_up

_SECONDS_TO_IMPORT = 10.0
#: A row is two searches, each of which stops itself. This is for replaying and explaining what they find.
_SECONDS_TO_SPARE = 120.0


def mark_all(
    scripts: Sequence[Script], jobs: int, scheduler: str | None
) -> Generator[tuple[int, list[Mark]], None, None]:
    """The index of each script with its marks, as it is finished. Closing the generator ends the processes."""
    warm_up()
    marks: dict[int, list[Mark]] = {}  # of those that have been loaded
    pool: Pool[int] = open_pool(jobs, scheduler)
    with pool:
        for index, script in enumerate(scripts):
            timeout = script.assignment.options.timeout
            patience = min(timeout or math.inf, _SECONDS_TO_IMPORT), timeout and 2 * timeout + _SECONDS_TO_SPARE
            pool.submit(index, Task(partial(mark, script), memory=script.assignment.memory, patience=patience))
        while pool.unfinished():
            for index, item in pool.listen():
                if isinstance(item, Ended):  # the rows that were finished keep their marks
                    assignment, finished = scripts[index].assignment, marks.get(index, [])
                    failure = item.error and _failure(item.error, index in marks, assignment.memory)
                    yield (
                        index,
                        finished + [replace(failure) for _ in assignment.rubric.rows[len(finished) :] if failure],
                    )
                else:
                    marks.setdefault(index, []).extend([item] if isinstance(item, Mark) else [])


def _failure(error: UsageError | InternalError | Stopped, loaded: bool, memory: int) -> Mark:
    limit = f"the limit is {memory >> 20} MB"
    if isinstance(error, InternalError):
        return Mark(Verdict.ERROR, reason=f"the submission could not be marked: {error}")
    if isinstance(error, UsageError):
        starved = str(error).endswith(MemoryError.__name__)
        return Mark(Verdict.ERROR, reason=f"{error}: it ran out of memory; {limit}" if starved else str(error))
    if error.reason is Halt.TIMED_OUT and loaded:
        return Mark(Verdict.INCONCLUSIVE, reason="the submission's process timed out")
    if error.reason is Halt.TIMED_OUT:
        return Mark(Verdict.ERROR, reason=f"the import timed out: it was still running {error.detail}. {GUARD_ADVICE}")
    reason = f"{'marking' if loaded else 'importing'} the submission {error}"
    return Mark(
        Verdict.ERROR, reason=f"{reason}; {limit}" if error.reason in (Halt.OUT_OF_MEMORY, Halt.KILLED) else reason
    )

"""Having submissions marked, each in a process of its own, here or on a cluster."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

from tcverify.errors import UsageError
from tcverify.grading.assignment import Script
from tcverify.grading.examiner import completed, mark
from tcverify.grading.marks import Mark
from tcverify.grading.scoring import failure
from tcverify.runtime.cluster import open_pool
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task
from tcverify.search.inquiry import warm_up

NOT_YET = "the run has not come to it"


class Report(NamedTuple):
    #: The index of the script.
    number: int
    #: One for each row, even before the end.
    marks: list[Mark]
    is_last: bool


def mark_all(scripts: Sequence[Script], jobs: int, scheduler: str | None) -> Generator[Report, None, None]:
    """A report whenever a row is finished, and a last one on each script. Closing the generator ends the processes."""
    warm_up()
    import_module("psutil")
    assignment = scripts[0].assignment
    marks: dict[int, list[Mark]] = {number: [] for number in range(len(scripts))}
    pool: Pool[int] = open_pool(jobs, scheduler)
    with pool:
        try:
            for number, script in enumerate(scripts):
                pool.submit(number, Task(partial(mark, script)))
            while pool.unfinished() and assignment.seconds_left() != 0:
                for number, item in pool.listen(assignment.seconds_left()):
                    if isinstance(item, list):
                        marks[number] = item
                        yield Report(number, completed(assignment, item, Mark.unmarked(NOT_YET)), False)
                    elif isinstance(item, Ended):  # the rows that were finished keep their marks
                        rest = failure(item.error) if item.error else Mark.unmarked("its process ended early")
                        yield Report(number, completed(assignment, marks.pop(number), rest), True)
            rest = Mark.unmarked("the run reached its deadline first")
        except UsageError as error:  # the machine has no more processes to give
            rest = failure(error)
        except Exception as error:  # Dask has many ways to say that its scheduler is gone
            if scheduler is None:
                raise
            rest = Mark.unmarked(f"the cluster failed: {type(error).__name__}: {error}")
    for number, finished in marks.items():
        yield Report(number, completed(assignment, finished, rest), True)

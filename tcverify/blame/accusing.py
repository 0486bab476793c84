"""Holding an inquest in a worker. If it fails or hangs, that costs the blame, and nothing else."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from tcverify.errors import InternalError, Stopped, UsageError
from tcverify.model.consulting import patience_for
from tcverify.model.syntax import Tree
from tcverify.runtime.pool import Errand
from tcverify.search.question import Job

if TYPE_CHECKING:
    from tcverify.blame.causes import Cause
    from tcverify.blame.inquest import Ruling

_SECONDS, _BYTES = 10.0, 1 << 30


@dataclass(frozen=True)
class Accuser:
    """Finds the cause of a job's findings. Nothing else knows what a cause is made of."""

    job: Job
    show: Callable[..., str] | None = None
    #: Files that must not be quoted, as a reference's must not be to a student.
    withheld: frozenset[str] = frozenset()

    def start(self, witness: Tree, known: Sequence[Cause] = (), expected: str | None = None) -> Errand[Ruling]:
        """`expected` is the id of a cause to be preferred, if it is about as likely as any."""
        seconds = _SECONDS + patience_for(self.job.question.commands)
        return Errand(partial(self._rule, witness, tuple(known), expected), seconds, _BYTES)

    def _rule(self, witness: Tree, known: tuple[Cause, ...], expected: str | None) -> Ruling:
        from tcverify.blame.inquest import Inquest

        return Inquest(self.job, witness, known).conclude(self.show, self.withheld, expected)


def ruling_of(errand: Errand[Ruling]) -> Ruling | None:
    try:
        return errand.result()
    except (Stopped, InternalError, UsageError, RecursionError) as error:
        if os.environ.get("TCVERIFY_DEBUG"):
            traceback.print_exception(error)
        return None

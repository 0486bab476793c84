"""Localising a fault in a worker. If it fails or hangs, that costs the blame, and nothing else."""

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
    from tcverify.blame.baseline import Listed
    from tcverify.blame.causes import Cause
    from tcverify.blame.localising import Located

_SECONDS, _BYTES = 30.0, 1 << 30


@dataclass(frozen=True)
class Accuser:
    """Finds the cause of a job's findings. Nothing else knows what a cause is made of."""

    job: Job
    show: Callable[..., str] | None = None
    #: Files that must not be quoted, as a reference's must not be to a student.
    withheld: frozenset[str] = frozenset()

    def start(self, witness: Tree, known: Sequence[Cause] = (), listed: Listed | None = None) -> Errand[Located]:
        """`listed` is what an earlier report said of the witness."""
        seconds = _SECONDS + patience_for(self.job.question.commands)
        return Errand(partial(self._locate, witness, tuple(known), listed), seconds, _BYTES)

    def _locate(self, witness: Tree, known: tuple[Cause, ...], listed: Listed | None) -> Located:
        from tcverify.blame.localising import Localiser

        return Localiser(self.job, witness, known).conclude(self.show, self.withheld, listed)


def outcome_of(errand: Errand[Located]) -> Located | None:
    try:
        return errand.result()
    except (Stopped, InternalError, UsageError, RecursionError) as error:
        if os.environ.get("TCVERIFY_DEBUG"):
            traceback.print_exception(error)
        return None

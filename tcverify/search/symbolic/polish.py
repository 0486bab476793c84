"""A quick native shrink of a solver's witness, which spares the solver most of the way down."""

from __future__ import annotations

from random import Random

from tcverify.model.outcomes import Label
from tcverify.model.space import Space, fits
from tcverify.model.syntax import Tree
from tcverify.runtime.pool import isolated
from tcverify.search.question import Job, Tag
from tcverify.search.runner import Runner
from tcverify.search.variation.shrink import Shrinker
from tcverify.search.variation.splicing import Mutator

_PATIENCE = 20


def polish(job: Job, tree: Tree, labels: frozenset[Tag]) -> tuple[Tree, Label] | None:
    """A smaller program inside the job's bounds whose run ends with one of the labels, and that label."""
    syntax = job.question.syntax

    def shrink() -> tuple[Tree, Label] | None:
        runner, space, random = Runner(job.question, job.bounds.fuel), Space(syntax), Random(0)

        def holds(candidate: Tree) -> bool:
            return fits(candidate, job.bounds.depth, job.bounds.size) and runner.run(candidate).label in labels

        if not holds(tree):
            return None  # for the replay to report
        smaller = list(Shrinker(space, Mutator(space, random), random, holds).shrink(tree, _PATIENCE))
        return (smaller[-1], runner.run(smaller[-1]).label) if smaller else None

    return isolated(shrink, None, shared=syntax.rules)  # the runner changes functions that we have yet to read

"""Planting bugs in the reference, and finding a least program that shows each."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from tcverify.adequacy.bench import Bench, Ran
from tcverify.adequacy.editing import Code
from tcverify.adequacy.exposing import Hunt
from tcverify.adequacy.horizon import Horizon
from tcverify.adequacy.planting import Planting, plantings
from tcverify.adequacy.reshaping import cuts
from tcverify.model.space import Space
from tcverify.model.syntax import Tree, size_of
from tcverify.model.wellformed import is_program
from tcverify.search.question import Job
from tcverify.search.variation.sites import conforms

_MOST_BUGS, _MOST_CUTS = 600, 80
#: The share of the work for trying the bugs on the programs that are given.
_SWEEP = 0.6
#: See `Hunt.run`.
_PATIENCE = 3.0


class Catch(NamedTuple):
    planted: int
    #: One for each bug that was shown.
    witnesses: list[Tree]


def bugs_for(job: Job) -> list[Planting]:
    """Call it before any runner is made. Some may be in code that is no part of the checker, and are never reached."""
    code = Code(job.question)
    bugs = plantings(code, [each for each in code.definitions if each.node.name not in ("__init__", "__post_init__")])
    return [bugs[number] for number in sorted(Random(job.seed).sample(range(len(bugs)), min(len(bugs), _MOST_BUGS)))]


class Catcher:
    """Only for a worker: the bugs stay in the user's code, switched off."""

    def __init__(self, job: Job, bugs: list[Planting], same_type: Callable[[Any, Any], object]) -> None:
        self._job, self._bugs, self._same_type, self._syntax = job, bugs, same_type, job.question.syntax
        self._space = Space(self._syntax)

    def catch(self, programs: Sequence[Tree], work: float) -> Catch:
        """`programs` come worthiest first, and `work` is in runs. The bugs that they miss are then hunted for."""
        self._plant(self._bugs)
        shown: dict[int, Tree] = {}
        reached: dict[int, None] = {}
        for tree in programs:
            if self._bench.work < _SWEEP * work:
                chances = self._run(tree).chances
                reached |= dict.fromkeys(chances)
                shown |= {bug: tree for bug in chances if bug not in shown and self._shows(tree, bug)}
        witnesses = [self._shrunk(tree, bug) for bug, tree in shown.items()]
        if missed := [self._bugs[bug] for bug in reached if bug not in shown]:
            self._plant(missed)
            hunt = Hunt(self._bench, len(missed), Horizon(self._syntax, ((None, None),)), self._job.seed, True)
            hunt.run(programs, (1 - _SWEEP) * work, math.inf, _PATIENCE)
            for bug, exposure in enumerate(hunt.exposures):
                if exposure.witness and conforms(exposure.witness, self._syntax.start):
                    witnesses.append(self._shrunk(exposure.witness, bug))
        self._bench.run(programs[0])  # which switches the last bug off
        return Catch(len(reached), witnesses)

    def _plant(self, bugs: list[Planting]) -> None:
        self._bench = Bench(self._job, bugs, self._same_type)
        self._plain: dict[Tree, Ran] = {}

    def _run(self, tree: Tree) -> Ran:
        if tree not in self._plain:
            self._plain[tree] = self._bench.run(tree)
        return self._plain[tree]

    def _shows(self, tree: Tree, bug: int) -> bool:
        plain = self._run(tree)
        if not plain.chances.get(bug) or not (plain.admitted or plain.is_rejected):
            return False
        bugged = self._bench.run(tree, bug)
        return (
            not self._bench.agree(bugged, plain) if plain.admitted and bugged.admitted else bugged.label != plain.label
        )

    def _shrunk(self, tree: Tree, bug: int) -> Tree:
        def holds(candidate: Tree) -> bool:
            is_smaller = size_of(candidate) < size_of(tree) and is_program(candidate, self._syntax)
            return is_smaller and self._shows(candidate, bug)

        while smaller := next(filter(holds, islice(cuts(tree, self._space), _MOST_CUTS)), None):
            tree = smaller
        return tree

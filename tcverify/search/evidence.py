"""What the engines' events about a language add up to."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from random import Random

from tcverify.model.space import Space, fits
from tcverify.model.syntax import Tree, is_of_sort, size_of
from tcverify.search import policy
from tcverify.search.answer import Answer, Aside
from tcverify.search.assembling import Parts
from tcverify.search.events import (
    AnySize,
    Beyond,
    Covered,
    Found,
    Kept,
    PartCovered,
    Remark,
    Scouting,
    Suspicion,
    Unmet,
    WellTyped,
)
from tcverify.search.ledger import Ledger
from tcverify.search.policy import SECOND_OPINION, WORD_ON_ANY_SIZE, Plan
from tcverify.search.question import Bounds, Job, Part
from tcverify.search.registry import CORPUS, Engine

#: A search with no bound that has finished this size keeps its pass, though larger programs exhaust the fuel.
_DEEP = 12
_MOST_STARTS = 100
#: How many times as long the second opinion takes if only guided search tries lists that are longer than the width.
_WITH_LONGER_LISTS = 4


class Sample:
    """A bounded sample of programs, in which a new one takes the place of any."""

    def __init__(self, trees: Iterable[Tree], seed: int) -> None:
        self.trees: list[Tree] = []
        self._members: set[Tree] = set()
        self._random = Random(seed)
        self.add(trees)

    def add(self, trees: Iterable[Tree]) -> None:
        for tree in trees:
            if tree not in self._members:
                if len(self.trees) >= policy.MOST_KEPT:
                    self._members.remove(self.trees.pop(self._random.randrange(len(self.trees))))
                self._members.add(tree)
                self.trees.append(tree)


class Evidence(Ledger[Job]):
    def __init__(self, job: Job, plan: Plan) -> None:
        self.job, self._plan = job, plan
        self.standing = self.answer = Answer(notes=list(job.notes))
        self.endless, self.shared = job.bounds.endless, [*job.question.syntax.rules, *job.question.syntax.sorts]
        self._space, self._goals = Space(job.question.syntax), range(len(job.question.goals))
        #: For each goal that has a witness: the smallest with its engine, and when the first came.
        self.best: dict[int, tuple[Found, str]] = {}
        self.first_seen: dict[int, float] = {}
        self._coverage: list[tuple[Covered, str]] = []
        #: The latest programs that were generated from the typing rules, and when those were cleared as far as asked.
        self.well_typed: tuple[Tree, ...] = ()
        self._cleared_at: float | None = None
        #: When a witness last became smaller, and when every goal was first decided, with its witness shrunk.
        self._last_gain = 0.0
        self._decided_at: float | None = None
        self.kept = Sample(job.starts, job.seed)
        self._parts = Parts()

    def record(self, engine: str, event: object, elapsed: float) -> None:
        if isinstance(event, Covered):
            self._coverage.append((event, engine))
        elif isinstance(event, PartCovered):
            if covered := self._parts.add(event):
                self._coverage.append((covered, engine))
        elif isinstance(event, Remark):
            # A saved finding is rejected once it is mended, which is no news.
            if engine != CORPUS and event.text not in self.answer.notes:
                self.answer.notes.append(event.text)
        elif isinstance(event, Found):
            self.first_seen.setdefault(event.goal, elapsed)
            known, finder = self.best.get(event.goal, (event, engine))
            new, old = self._rank(event.tree), self._rank(known.tree)
            if new < old or event.goal not in self.best:
                self._last_gain = elapsed
            if new < old or (new == old and finder == engine):  # an engine's last word replaces its own
                self.best[event.goal] = event, engine
        elif isinstance(event, AnySize):
            self.answer.any_size = event
            if event.type_depth in (None, self.job.type_depth):
                self._cleared_at = elapsed
        elif isinstance(event, Suspicion):
            self.answer.suspicion = event
        elif isinstance(event, Unmet):
            self.answer.unmet = event
        elif isinstance(event, Beyond):
            self.answer.beyond = event
        elif isinstance(event, WellTyped):
            self.well_typed = (*self.well_typed, *event.trees)[-_MOST_STARTS:]
        elif isinstance(event, Scouting):
            self.is_scouting = event.is_under_way
        elif isinstance(event, Kept):
            self.kept.add(event.trees)
        self._set_deadline(elapsed)

    def _rank(self, tree: Tree) -> tuple[int, bool]:
        return size_of(tree), not self._is_searched(tree)

    def _is_searched(self, tree: Tree) -> bool:
        """Whether an exhaustive engine would come to it. An example need not keep to the width or the bounds."""
        job = self.job
        depth, size = (None, None) if job.minimal_at_any_depth else (job.bounds.depth, job.bounds.size)
        return is_of_sort(tree, job.question.syntax.start) and fits(tree, depth, size)

    def split(self, total: int) -> list[Job]:
        self._parts = Parts()
        return [replace(self.job, part=Part(number, total)) for number in range(total)]

    def is_badly_split(self) -> bool:
        return self._parts.disagree

    def suits(self, engine: Engine) -> bool:
        if self.job.question.excuse is not None and engine.models:
            return False
        return self.job.question.has_rules or not engine.inductive

    def awaits_induction(self) -> float:
        if self.job.type_depth is not None:
            return math.inf
        return WORD_ON_ANY_SIZE if self.job.minimal_at_any_depth and not self.endless else 0.0

    def _set_deadline(self, elapsed: float) -> None:
        """Once each goal is decided, only a little more time goes into showing the witnesses minimal."""
        shrunk = not any(found.provisional for found, _ in self.best.values())
        decided = shrunk and all(goal in self.best or self._is_cleared(goal) for goal in self._goals)
        if not decided:
            self._decided_at = None
        elif self._decided_at is None:
            self._decided_at = elapsed
        if self.best and policy.ends_when_shrunk(self._plan, self.endless, self.lacks_a_witness()):
            largest = max(size_of(found.tree) for found, _ in self.best.values())
            self.deadline = self._last_gain + policy.seconds_without_a_gain(self._plan, largest)
        elif not decided and self.best and shrunk and self._plan.linger is not None:
            self.deadline = max(self.first_seen.values()) + self._plan.linger
        elif self.endless and not self.best and self._cleared_at is not None:
            has_longer_lists = self.job.any_width and any(sort.items for sort in self.job.question.syntax.sorts)
            self.deadline = self._cleared_at + SECOND_OPINION * (_WITH_LONGER_LISTS if has_longer_lists else 1)
        elif self._decided_at is None or self._plan.repeatable:
            self.deadline = None
        else:
            since, given = self._decided_at, not self.job.minimal_at_any_depth
            self.deadline = since + policy.minimising_seconds(self._plan, since, given)

    def is_settled(self) -> bool:
        return all(
            self._has_none_smaller(goal) if goal in self.best else self._is_cleared(goal) for goal in self._goals
        )

    def has_a_witness(self) -> bool:
        return bool(self.best)

    def lacks_a_witness(self) -> bool:
        return len(self.best) < len(self._goals)

    def reach_of(self, engine: str) -> int:
        latest = next((covered for covered, name in self._coverage[::-1] if name == engine), None)
        return self._space.count(latest.depth, latest.size) if latest else 0

    def forget(self, engine: str) -> None:
        self._coverage = [(covered, name) for covered, name in self._coverage if name != engine]
        self.answer.covered, self.answer.complete, self.answer.witnesses, self.deadline = None, False, {}, None
        self._decided_at = None

    def narrowed(self, engine: str) -> Job | None:
        if len(self._goals) > 1 or not self.best or self.is_settled():
            return None
        found, finder = self.best[0]
        if finder == engine or found.provisional:
            return None
        bounds = Bounds(*self._bounds_below(found.tree), self.job.bounds.fuel)
        return replace(self.job, bounds=bounds, minimising=True, any_width=False)

    def reseeded(self, number: int, shares: bool) -> Job:
        starts = (*self.well_typed, *self.kept.trees) if number else self.job.starts
        return replace(self.job, seed=self.job.seed + (number << 32), starts=starts, shares=shares)

    def is_minimal(self, goal: int) -> bool:
        return self._is_searched(self.best[goal][0].tree) and self._has_none_smaller(goal)

    def _has_none_smaller(self, goal: int) -> bool:
        depth, size = self._bounds_below(self.best[goal][0].tree)
        return self._clears(goal, depth, size) or size < self._space.least_size(self.job.question.syntax.start)

    def _bounds_below(self, witness: Tree) -> tuple[int | None, int]:
        """The depth and the size within which a smaller witness is sought."""
        smaller, bounds = size_of(witness) - 1, self.job.bounds
        return (
            (None, smaller) if self.job.minimal_at_any_depth else (bounds.depth, min(smaller, bounds.size or smaller))
        )

    def _is_cleared(self, goal: int) -> bool:
        return self._clears(goal, self.job.bounds.depth, self.job.bounds.size)

    def _clears(self, goal: int, depth: int | None, size: int | None) -> bool:
        return any(goal in covered.clear and covered.contains(depth, size) for covered, _ in self._coverage)

    def choose_coverage(self) -> None:
        """Put in the answer a bound that was asked for if there is one, and otherwise the engines' largest."""
        answer, bounds = self.answer, self.job.bounds
        open_goals = set(self._goals) - self.best.keys()
        useful = [(c, engine) for c, engine in self._coverage if c.clear >= open_goals and (open_goals or c.clear)]
        # Deepening without end, even a checker that always ends must meet its fuel. That is no reason for doubt.
        deep = max(bounds.fuel // 4, _DEEP)
        if bounds.endless and any(not c.undecided and c.contains(deep, deep) for c, _ in useful):
            useful = [(c, engine) for c, engine in useful if not c.undecided]
        asked = [(c, engine) for c, engine in useful if c.contains(bounds.depth, bounds.size)]
        latest = list({engine: (c, engine) for c, engine in useful}.values())

        def merit(entry: tuple[Covered, str]) -> tuple[bool, bool, int]:
            return entry[0].undecided, entry[0].admitted, self._space.count(entry[0].depth, entry[0].size)

        ranked = asked[:1] or (sorted(latest, key=merit, reverse=True) if len(latest) > 1 else latest)
        if not ranked:
            return
        answer.covered, answer.engine = ranked[0]
        answer.complete = bool(asked) or bounds.endless
        if not self.best and (answer.covered.admitted or asked):
            answer.asides += [Aside(engine, other) for other, engine in ranked[1:]]

"""The symbolic engine: deepen, unroll on demand, ask the solver, minimise."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from dataclasses import replace

from tcverify.errors import Halt, Refusal, Stopped
from tcverify.interpreter.encoding import Encoding
from tcverify.interpreter.folding import CannotFold, Folder, TooDeep
from tcverify.interpreter.signals import Restart
from tcverify.logic.prover import GaveUp, Prover
from tcverify.model.outcomes import Ending, Label
from tcverify.model.space import UNBOUNDED
from tcverify.runtime.host import is_near_its_limit
from tcverify.runtime.workers import Ended, Watch
from tcverify.search.audit import Auditor
from tcverify.search.events import NOTABLE, Covered, Event
from tcverify.search.question import Bounds, Contains, Job, Reaches
from tcverify.search.symbolic.cross_check import AUDIT_SHARE, begin_audit, cross_check
from tcverify.search.symbolic.level import Knowledge, Level, tags_of

#: No tree that branches can be encoded whole to a greater depth.
_WHOLE_TREE = 12
#: Gates in an encoding whose memory is worth the time that it takes to free.
_WORTH_COLLECTING = 50_000
#: In a search with no bound, levels that end this soon are not cross-checked, so that a shallow bug need not wait.
#: Should one be the last that is finished, it is searched again as a bound.
_UNCHECKED_SECONDS = 1.0


def search(job: Job) -> Iterator[Event | Watch]:
    yield Watch(_mind_the_memory)
    gc.disable()  # an encoding is millions of objects that all stay alive until it is dropped whole
    try:
        yield from Search(job).run()
    except GaveUp:
        raise Stopped(Halt.SOLVER_GAVE_UP) from None
    except RecursionError:
        raise Stopped(Halt.OUT_OF_STACK) from None


def _mind_the_memory() -> Ended | None:
    """Small objects can fill memory to the last byte. CPython then has no room to raise `MemoryError`, and spins."""
    return Ended(Stopped(Halt.OUT_OF_MEMORY)) if is_near_its_limit() else None


class Search(Knowledge):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        #: The latest level that was encoded whole, if it is small.
        self.whole: Level | None = None
        #: While the code can be folded: the means, and the labels that the latest fold allows.
        self.foldable = True
        self.folding: tuple[Folder, Prover] | None = None
        self.folded_labels: frozenset[Label] = frozenset()
        self.auditor: Auditor | None = None
        self.audit_due = 0.0

    def levels(self) -> Iterator[tuple[int | None, int | None]]:
        """Ever larger bounds, of which the last is the job's."""
        depth, size = self.job.bounds.depth, self.job.bounds.size
        deepest, largest = self.space.extent(UNBOUNDED if depth is None else depth)
        if size is None:
            yield from ((each, None) for each in range(max(self.space.least_depth(), 2), deepest))
        else:
            each = self.space.least_size(self.question.syntax.start) + 2
            while each * 3 <= min(size, largest) * 2:  # a level close to the last would cost nearly as much
                yield depth, each
                each += max(2, each * 2 // 5)
        yield depth, size

    def run(self) -> Iterator[Event]:
        goals = range(len(self.question.goals))
        unchecked, job = None, self.job
        for number, (depth, size) in enumerate(self.levels()):
            # A shallow bug has shown by the third level, and a pass is likely enough to start on its cross-check.
            if number == 2 and job.has_a_spare_core and not (job.bounds.endless or job.minimising or self.found):
                self.auditor = begin_audit(job)
            unmet = [goal for goal in goals if goal not in self.found]
            try:
                covered = self.fold(depth, unmet) if size is None else None
            except TooDeep:
                if self.job.bounds.depth is None:  # nobody asked for this depth, and it is far beyond a whole tree
                    yield from self.cross_checked(unchecked, None) if unchecked else ()
                    return
                covered = None
            if covered is None:
                yield from self.examine(depth, size, unmet)
            else:
                yield self.progress(f"depth {depth}")
                unchecked = covered
                if not self.is_pass(depth, size):
                    yield covered
                elif self.elapsed() >= self.audit_due:  # folded levels are many and quick, so only some are checked
                    yield from self.cross_checked(covered, None)
            if number == 1 and job.bounds.endless and not self.found:  # the first two levels are quick
                from tcverify.search.symbolic.scouting import is_worth_scouting, scout

                yield from scout(self, [*self.question.faults]) if is_worth_scouting(job) else ()
            if len(self.found) == len(goals):
                break
        widest = None if self.job.minimal_at_any_depth else self.job.bounds.depth
        deepest = self.space.extent(UNBOUNDED if widest is None else widest)[0]
        for goal, best in self.found.items():  # those found in the last bound may need no more work
            if self.reached[goal] >= min(deepest, best - 1):
                yield Covered(widest, best - 1, frozenset({goal}))
        doubtful = {goal: best for goal, best in self.found.items() if self.reached[goal] < min(deepest, best - 1)}
        if doubtful:
            yield from self.examine(widest, max(doubtful.values()) - 1, list(doubtful), final=True)

    def is_pass(self, depth: int | None, size: int | None) -> bool:
        """Whether finishing this level may be the search's verdict."""
        bounds = self.job.bounds
        if self.job.minimising or not self.found.keys().isdisjoint(self.question.faults):
            return False
        return (depth, size) == (bounds.depth, bounds.size) or (bounds.endless and self.elapsed() > _UNCHECKED_SECONDS)

    def cross_checked(self, covered: Covered, level: Level | None) -> Iterator[Event]:
        """With no `level`, the bound was folded."""
        began, job = self.elapsed(), replace(self.job, bounds=Bounds(covered.depth, covered.size, self.job.bounds.fuel))
        auditor, self.auditor = self.auditor or begin_audit(job), None
        audit = yield from cross_check(job, auditor, level or self.whole, began, None if level else self.folded_labels)
        self.audit_due = self.elapsed() + (self.elapsed() - began) / (2 * AUDIT_SHARE)
        yield replace(covered, audit=audit)

    def fold(self, depth: int | None, goals: list[int]) -> Covered | None:
        """Cover a depth without building its tree, if the code allows that and there is nothing to find there."""
        if depth is None or not self.foldable or self.missing != frozenset():
            return None
        try:
            if self.folding is None:
                encoding = Encoding(self.stages, self.space, depth, None, self.job.bounds.fuel, self.assumptions)
                prover = Prover(encoding.circuit, self.job.solver, self.effort)
                self.folding = Folder(encoding, prover), prover
            folder, prover = self.folding
            outcomes = folder.outcomes(depth)
        except (CannotFold, Restart, Refusal) as error:
            self.foldable, self.folding = False, None
            if isinstance(error, TooDeep) and depth > _WHOLE_TREE:
                raise
            return None
        tags = tags_of(outcomes)
        wanted = {tag for goal in goals for tag in self.question.goals[goal]}
        unseen = wanted | {Ending.FINE, *NOTABLE, self.question.overflow, *map(Reaches, outcomes.marks)} - self.seen
        constructors = set(map(Contains.of, self.question.syntax.constructors))
        guards = [*outcomes.refusals.values(), *(guard for tag, guard in tags.items() if tag in unseen)]
        if wanted & constructors or any(prover.find([guard]) for guard in guards):
            return None
        self.folded_labels = frozenset(label for label, guard in outcomes.labels.items() if prover.find([guard]))
        missing = frozenset(map(Reaches, outcomes.marks)) - self.seen
        return self.covered(depth, None, frozenset(goals), missing)

    def examine(self, depth: int | None, size: int | None, goals: list[int], final: bool = False) -> Iterator[Event]:
        deepest = self.space.extent(UNBOUNDED if depth is None else depth)[0] if size is None else depth
        if self.space.least_size(self.question.syntax.start, UNBOUNDED if depth is None else depth) > (
            UNBOUNDED - 1 if size is None else size
        ):
            return
        yield self.progress(", ".join(f"{name} {n}" for name, n in (("depth", depth), ("size", size)) if n is not None))
        while True:
            try:
                level = Level(self, deepest, size)
                yield from level.decide(goals, depth)
                clear = frozenset(goal for goal in goals if goal not in self.found)
                covered = level.survey(depth, clear) if clear and not final else Covered(depth, size, clear)
                break
            except Restart:
                continue
        if not final:
            yield from self.cross_checked(covered, level) if clear and self.is_pass(depth, size) else [covered]
        gates = len(level.circuit.gates)
        self.whole = level if gates < _WORTH_COLLECTING else None
        del level
        if gates > _WORTH_COLLECTING:
            gc.collect()

"""The symbolic engine: deepen, unroll on demand, ask the solver, minimise."""

from __future__ import annotations

import gc
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tcverify.engines.question import (
    ADMITTED,
    FINE,
    NOTABLE,
    SKIPPED,
    SWALLOWED,
    UNDECIDED,
    Bounds,
    Covered,
    Event,
    Found,
    Job,
    Progress,
    mark_tag,
    rule_tag,
)
from tcverify.engines.worker import WorkerLost
from tcverify.errors import DependsOnOrder, Disputed, InternalError, Refusal
from tcverify.language.printing import to_sexpr
from tcverify.language.space import UNBOUNDED, Space, fits
from tcverify.language.syntax import Tree, size_of, subtrees
from tcverify.logic.circuit import FALSE, Guard
from tcverify.logic.prover import Effort, GaveUp, Model, Prover
from tcverify.symbolic.encoding import Encoding, Outcomes, Stages
from tcverify.symbolic.folding import CannotFold, Folder, TooDeep
from tcverify.symbolic.signals import Assumptions, Restart
from tcverify.symbolic.tree import Position

#: Conflicts allowed to a query whose answer would be useful now, but can wait for the next round.
_HASTY = 500
#: Gates in a circuit whose last query is not worth trying in haste.
_LARGE = 10_000
#: No tree that branches can be encoded whole to a greater depth.
_WHOLE_TREE = 12
#: The solver needs no help in shrinking a witness this small.
_SMALL_WITNESS = 9
#: Gates in an encoding whose memory is worth the time that it takes to free.
_WORTH_COLLECTING = 50_000
#: In a search with no bound, levels that end this soon are not cross-checked, so that a shallow bug need not wait.
#: Should one be the last that is finished, the driver has it searched again as a bound.
_HEAD_START = 1.0
#: The share of a level's time that goes into running programs on CPython. Comparing them costs as much again.
_AUDIT_SHARE = 0.05


def search(job: Job) -> Iterator[Event]:
    gc.disable()  # an encoding is millions of objects that all stay alive until it is dropped whole
    try:
        yield from Search(job).run()
    except GaveUp:
        raise WorkerLost("was given up by the solver") from None
    except RecursionError:
        raise WorkerLost("ran out of memory for its stack") from None


class Search:
    """What is carried from one bound to the next."""

    def __init__(self, job: Job) -> None:
        self.job, self.question = job, job.question
        question = job.question
        self.space = Space(question.syntax)
        overflows = UNDECIDED, question.overflow
        self.stages = Stages(question.premise, question.conclusion, question.dialect, ADMITTED, SKIPPED, overflows)
        self.assumptions = Assumptions()
        #: Programs that have shown where recursion must be unrolled.
        self.samples: list[Tree] = []
        #: The size of each goal's best witness.
        self.found: dict[int, int] = {}
        #: For each of those goals, the depth within which it has no smaller one.
        self.reached: dict[int, int] = {}
        #: The tags that some program is known to have, ADMITTED among them.
        self.seen: set[str] = set()
        #: What the latest bound lacked. Folding cannot tell which constructors occur, so it waits until all have.
        self.missing: frozenset[str] | None = None
        #: The smallest program met with each of the NOTABLE labels.
        self.examples: dict[str, str] = {}
        #: The latest level that was encoded whole, while it is small, and the labels that the latest fold allows.
        self.whole: Level | None = None
        self.folded_labels: frozenset[str] = frozenset()
        self.audit_due = 0.0
        self.foldable = True
        self.folding: tuple[Folder, Prover] | None = None
        self.effort = Effort()
        self.started = time.perf_counter()
        self.counters: dict[str, Any] = {"rounds": 0, "gates": 0, "cells": 0, "functions": {}}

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
        unaudited = None
        for depth, size in self.levels():
            unmet = [goal for goal in goals if goal not in self.found]
            try:
                covered = self.fold(depth, unmet) if size is None else None
            except TooDeep:
                if self.job.bounds.depth is None:
                    if unaudited:
                        yield (yield from self.cross_checked(unaudited, None))
                    return  # nobody asked for this depth, and it is far beyond a whole tree
                covered = None
            if covered:
                yield self.progress(f"depth {depth}")
                # Folded levels are many and quick, so only some of them are worth a cross-check.
                skip = self.is_pass(depth, size) and self.job.bounds.endless and self.elapsed() < self.audit_due
                unaudited = covered if depth is not None else None
                if not skip:
                    yield (yield from self.cross_checked(covered, None)) if self.is_pass(depth, size) else covered
            else:
                yield from self.examine(depth, size, unmet)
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

    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def is_pass(self, depth: int | None, size: int | None) -> bool:
        """Whether finishing this level may be the search's verdict."""
        bounds = self.job.bounds
        if self.job.minimising or not self.found.keys().isdisjoint(self.question.faults):
            return False
        return (depth, size) == (bounds.depth, bounds.size) or (bounds.endless and self.elapsed() > _HEAD_START)

    def cross_checked(self, covered: Covered, level: Level | None) -> Generator[Event, None, Covered]:
        """Compare the model with CPython. With no `level` the bound was folded, and has no circuit for each program:
        the last whole level then speaks for those that fit in it, and the rest need a label that the fold allows."""
        from tcverify.engines.audit import LEAST_PROGRAMS, LEAST_SECONDS, Brief, sample

        began, job = self.elapsed(), self.job
        job = replace(job, bounds=Bounds(covered.depth, covered.size, job.bounds.fuel))
        given = tuple(tree for tree in self.samples if fits(tree, covered.depth, covered.size))
        patience = Brief.patience * (1 + 3 * int(began))
        taking = sample(job, Brief(given, max(LEAST_SECONDS, began * _AUDIT_SHARE), LEAST_PROGRAMS, patience))
        try:
            while True:
                yield next(taking) or Progress("")
        except StopIteration as end:
            taken = end.value
        yield from taken.findings(job)
        whole = level or self.whole
        modelled = whole.labels_of(taken.labels, taken.marks) if whole else {}
        for tree in sorted(taken.labels, key=size_of):
            label = taken.labels[tree]
            if modelled.get(tree, label) != label or (level is None and label not in self.folded_labels):
                raise disputed(job, tree, modelled.get(tree, "otherwise"), label)
        self.audit_due = self.elapsed() + (self.elapsed() - began) / _AUDIT_SHARE / 2
        return replace(covered, audit=taken.summary(job))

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
        tags = {**outcomes.labels, **{mark_tag(label): guard for label, guard in outcomes.marks.items()}}
        wanted = {tag for goal in goals for tag in self.question.goals[goal]}
        news = wanted | {FINE, *NOTABLE, self.question.overflow, *map(mark_tag, outcomes.marks)} - self.seen
        constructors = set(map(rule_tag, self.question.syntax.constructors))
        guards = [*outcomes.refusals.values(), *(guard for tag, guard in tags.items() if tag in news)]
        if wanted & constructors or any(prover.find([guard]) for guard in guards):
            return None
        self.folded_labels = frozenset(label for label, guard in outcomes.labels.items() if prover.find([guard]))
        missing = frozenset(map(mark_tag, outcomes.marks)) - self.seen
        return self.covered(depth, None, frozenset(goals), missing)

    def covered(self, depth: int | None, size: int | None, clear: frozenset[int], missing: frozenset[str]) -> Covered:
        seen, self.missing = self.seen, missing
        return Covered(
            depth,
            size,
            clear,
            admitted=ADMITTED in seen,
            undecided=UNDECIDED in seen,
            out_of_fuel=self.question.overflow in seen,
            missing=missing,
            valued=FINE in seen,
            examples=dict(self.examples),
        )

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
                yield from level.decide(goals, depth, final)
                break
            except Restart:
                continue
        gates = len(level.circuit.gates)
        self.whole = level if gates < _WORTH_COLLECTING else None
        del level
        if gates > _WORTH_COLLECTING:
            gc.collect()

    def progress(self, text: str) -> Progress:
        effort, spent = self.effort, time.perf_counter() - self.started
        solving = {"solve": effort.seconds, "encode": spent - effort.seconds}
        return Progress(text, {**self.counters, **solving, "clauses": effort.clauses, "queries": effort.queries})


class Level:
    """The questions asked of one encoding."""

    def __init__(self, search: Search, depth: int | None, size: int | None) -> None:
        self.search, self.depth, self.size, self.question = search, depth, size, search.question
        job = search.job
        self.encoding = Encoding(search.stages, search.space, depth, size, job.bounds.fuel, search.assumptions)
        self.circuit, self.program = self.encoding.circuit, self.encoding.program
        self.prover = Prover(self.circuit, job.solver, search.effort)
        self.trees: dict[int, Tree] = {}
        for tree in search.samples:
            if fits(tree, depth, size):
                self.trees[self.encoding.add_sample(tree, [])] = tree
        self.outcomes = self.interpret()

    def interpret(self) -> Outcomes:
        self.search.counters["rounds"] += 1
        outcomes = self.encoding.interpret()
        self.tags = {**outcomes.labels, **{mark_tag(label): guard for label, guard in outcomes.marks.items()}}
        self.tags[ADMITTED] = outcomes.admitted
        if self.trees:  # a cheap audit: each sample must end in exactly one way
            ended = 0
            for guard in (*outcomes.labels.values(), *outcomes.refusals.values()):
                signature = self.circuit.signature(guard) & self.program.samples
                ended = -1 if ended & signature else ended | signature
            if ended != self.program.samples:
                raise InternalError("the symbolic engine lost track of a program")
        return outcomes

    def guard(self, tag: str) -> Guard:
        if tag not in self.tags:
            rules = [rule for rule in self.question.syntax.constructors if rule_tag(rule) == tag]
            present = self.program.contains(rules.__contains__) if rules else FALSE
            self.tags[tag] = self.circuit.both(self.outcomes.admitted, present)
        return self.tags[tag]

    def sample(self, model: Model) -> int:
        """Make the model's program a sample. Gives its bit."""
        tree = self.program.root.decode(model)
        bit = self.encoding.add_sample(tree, [switch for switch in self.encoding.machine.guesses if model(switch)])
        self.trees[bit] = tree
        self.search.samples.append(tree)
        return bit

    def unroll(self, size: int | None) -> bool:
        """Unroll where programs within `size` are cut short. False if none is."""
        before = len(self.trees)
        for model in self.prover.find_each(self.outcomes.cuts, [self.program.at_most(size)], _HASTY):
            self.sample(model)
        if len(self.trees) > before:
            self.outcomes = self.interpret()
        return len(self.trees) > before

    def smallest_sample(self, guard: Guard, size: int | None) -> int | None:
        """The bit of the smallest sample within `size` for which `guard` holds."""
        signature = self.circuit.signature(guard) if self.trees else 0
        sizes = [(size_of(tree), bit) for bit, tree in self.trees.items() if bit & signature]
        return min(sizes)[1] if sizes and (size is None or min(sizes)[0] <= size) else None

    def witness(self, tags: frozenset[str], size: int | None, conflicts: int | None = None) -> int | None:
        """A sample within `size` that has one of the tags, asking the solver for one unless `conflicts` is 0."""
        guard = self.circuit.any_of([self.guard(tag) for tag in sorted(tags)])
        bit = self.smallest_sample(guard, size)
        if bit is not None or conflicts == 0:
            return bit
        model = self.prover.find([guard, self.program.at_most(size)], conflicts)
        return self.sample(model) if model else None

    def cap(self, goal: int) -> int | None:
        """How large a program may be and still be news for this goal."""
        best = self.search.found.get(goal)
        return self.size if best is None else best - 1 if self.size is None else min(best - 1, self.size)

    def widest_cap(self, goals: list[int]) -> int | None:
        caps = [cap for goal in goals if (cap := self.cap(goal)) is not None]
        return max(caps) if len(caps) == len(goals) else None

    def improve(self, goal: int, conflicts: int) -> Iterator[Event]:
        """Report ever smaller witnesses. Raises `GaveUp` at a query that needs more conflicts."""
        while (bit := self.witness(self.question.goals[goal], self.cap(goal), conflicts)) is not None:
            yield from self.report(goal, bit)

    def exhaust(self, goal: int) -> Iterator[Event]:
        """As `improve`, but to the end. A hard goal gets solvers of its own, which can take it for granted."""
        with suppress(GaveUp):
            yield from self.improve(goal, _HASTY if len(self.circuit.gates) < _LARGE else 0)
            if len(self.circuit.gates) < _LARGE:
                return
        tags, outcomes, any_of = sorted(self.question.goals[goal]), self.outcomes, self.circuit.any_of
        early = [any_of([outcomes.early.get(tag, FALSE) for tag in tags])]
        for guards in (early, [outcomes.entered, any_of([self.guard(tag) for tag in tags])]):
            if FALSE not in guards:
                prover = Prover(self.circuit, self.search.job.solver, self.search.effort)
                prover.require([*guards, self.program.at_most(self.cap(goal))])
                while model := prover.find([]):
                    yield from self.report(goal, self.sample(model))
                    prover.require([self.program.at_most(self.cap(goal))])

    def report(self, goal: int, bit: int) -> Iterator[Event]:
        tree = self.trees[bit]
        label = next(name for name, guard in self.outcomes.labels.items() if self.circuit.signature(guard) & bit)
        self.confirm(tree, label)
        self.search.found[goal] = size_of(tree)
        yield Found(goal, tree, label)
        if size_of(tree) > _SMALL_WITNESS and label in (labels := self.question.goals[goal]):
            from tcverify.engines.polish import polish

            if smaller := polish(self.search.job, tree, labels):
                self.search.found[goal] = size_of(smaller[0])
                yield Found(goal, *smaller)

    def confirm(self, tree: Tree, label: str) -> None:
        """Sets are iterated in every order at once, so a finding may need an order that CPython never uses."""
        guesses, job = self.encoding.machine.guesses, self.search.job
        if guesses:
            from tcverify.engines.polish import native_label

            if native_label(job, tree) != label:
                program = to_sexpr(tree, self.question.syntax.start)
                raise DependsOnOrder(
                    *next(iter(guesses.values())),
                    f"a result that depends on the order of a set, as that of {program} does",
                )

    def labels_of(self, native: dict[Tree, str], marks: dict[Tree, frozenset[str]]) -> dict[Tree, str]:
        """How the circuit says that each program ends, of those that fit. Where a set's order decides, the label that
        it has on CPython is preferred. No more can be interpreted afterwards, since they are all samples."""
        bits = {tree: self.encoding.add_sample(tree, []) for tree in native if fits(tree, self.depth, self.size)}
        signatures = {label: self.circuit.signature(guard) for label, guard in self.outcomes.labels.items()}
        marked = {label: self.circuit.signature(guard) for label, guard in self.outcomes.marks.items()}
        labels = {}
        for tree, bit in bits.items():
            labels[tree] = next((label for label, signature in signatures.items() if signature & bit), "unfinished")
            if labels[tree] != native[tree] and self.encoding.machine.guesses:
                wanted = self.outcomes.labels.get(native[tree], FALSE)
                if self.prover.find([wanted, *_choices(self.program.root, tree)]):
                    labels[tree] = native[tree]
            reached = frozenset(label for label, signature in marked.items() if signature & bit)
            if (
                labels[tree] == native[tree]
                and marks.get(tree, reached) != reached
                and not self.encoding.machine.guesses
            ):
                labels[tree] += f", differing on whether {min(marks[tree] ^ reached)!r}"
        return labels

    def decide(self, goals: list[int], depth: int | None, final: bool) -> Iterator[Event]:
        found, rounds = self.search.found, 0
        hunting = self.search.job.bounds.endless  # with no bound to finish, finding early matters more
        while self.outcomes.cuts:
            rounds += 1
            # A shallow bug should not wait until every loop is unrolled to the end, so look now and then.
            due = rounds.bit_count() == 1 and (rounds > 2 or hunting or len(self.circuit.gates) < _LARGE)
            conflicts = 0 if not due else 2 * _HASTY if hunting else _HASTY
            for goal in goals:
                with suppress(GaveUp):
                    yield from self.improve(goal, conflicts)
            if not self.unroll(self.widest_cap(goals)):
                break
            yield self.search.progress("")
        self.refuse(self.widest_cap(goals))
        for goal in goals:
            yield from self.exhaust(goal)
        self.count()
        yield self.search.progress("")
        for goal in goals:
            if goal in found:
                self.search.reached[goal] = UNBOUNDED if depth is None else depth
                yield Covered(depth, self.cap(goal), frozenset({goal}))
        if not final:
            clear = frozenset(goal for goal in goals if goal not in found)
            covered = self.survey(depth, clear) if clear else Covered(depth, self.size, clear)
            if clear and self.search.is_pass(depth, self.size):
                covered = yield from self.search.cross_checked(covered, self)
            yield covered

    def refuse(self, size: int | None) -> None:
        refusals = self.outcomes.refusals
        if refusals:
            anywhere = self.circuit.any_of(list(refusals.values()))
            if model := self.prover.find([anywhere, self.program.at_most(size)]):
                bit = self.sample(model)
                raise Refusal(*next(why for why, guard in refusals.items() if self.circuit.signature(guard) & bit))

    def survey(self, depth: int | None, clear: frozenset[int]) -> Covered:
        """What else is to be said of a bound that is finished."""
        seen, overflow = self.search.seen, self.question.overflow
        marks = [mark_tag(label) for label in self.outcomes.marks]
        watched = dict.fromkeys([*map(rule_tag, self.question.syntax.constructors), *marks])
        for tag in (ADMITTED, FINE, *NOTABLE, overflow, *watched):
            if tag not in seen and (bit := self.witness(frozenset({tag}), self.size)) is not None:
                seen.add(tag)
                if tag in NOTABLE:
                    self.exemplify(tag, bit)
                if tag not in (UNDECIDED, SWALLOWED):
                    seen.update(rule_tag(node[0]) for node in subtrees(self.trees[bit]) if node[0].kind == "node")
        return self.search.covered(depth, self.size, clear, frozenset(watched.keys() - seen))

    def exemplify(self, label: str, bit: int) -> None:
        """Keep a program with this label, as small as quick queries can make it."""
        with suppress(GaveUp):
            while (smaller := self.witness(frozenset({label}), size_of(self.trees[bit]) - 1, _HASTY)) is not None:
                bit = smaller
        self.search.examples[label] = to_sexpr(self.trees[bit], self.question.syntax.start)

    def count(self) -> None:
        counters = self.search.counters
        counters["gates"] += len(self.circuit.gates)
        counters["cells"] += self.program.opened
        for code, numbers in self.encoding.machine.profile.items():
            if code.is_users:
                row = counters["functions"].setdefault(code.name, {"calls": 0, "reused": 0, "gates": 0})
                for name, number in zip(row, numbers, strict=True):
                    row[name] += number


def _choices(position: Position | None, tree: Tree) -> Iterator[Guard]:
    """The labels that spell a program, wherever code has looked."""
    if position is not None:
        yield position.labels()[position.shape.rules.index(tree[0])]
        for key, subtree in zip(position.shape.fields[tree[0]], tree[1:], strict=True):
            yield from _choices(position.children.get(key), subtree)


def disputed(job: Job, tree: Tree, modelled: str, native: str) -> Disputed:
    program = to_sexpr(tree, job.question.syntax.start)
    return Disputed(f"CPython ends {program} as {native}, and the symbolic engine's model as {modelled}")


def modelled_labels(job: Job, native: dict[Tree, str]) -> dict[Tree, str]:
    """The interpreter's label for each of the programs that is in the job's bounds, unless it refuses that one."""
    search = Search(job)
    search.samples += native
    while True:
        with suppress(Restart):
            level = Level(search, job.bounds.depth, job.bounds.size)
            return {tree: label for tree, label in level.labels_of(native, {}).items() if label != "unfinished"}

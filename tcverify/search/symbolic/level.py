"""The questions that the symbolic engine asks of one encoding of one bound."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress

from tcverify.errors import DependsOnOrder, InternalError, Refusal
from tcverify.interpreter.encoding import Encoding, Outcomes, Stages
from tcverify.interpreter.signals import Assumptions
from tcverify.interpreter.tree import Position
from tcverify.interpreter.unrolling import HASTY, unroll
from tcverify.logic.circuit import FALSE, Guard
from tcverify.logic.prover import Effort, GaveUp, Model, Prover
from tcverify.model.outcomes import Ending, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED, Space, fits
from tcverify.model.syntax import Tree, constructors_in, size_of
from tcverify.search.events import NOTABLE, Audit, Counters, Covered, Event, Found, Progress
from tcverify.search.question import Contains, Job, Question, Reaches, Tag

#: Gates in a circuit whose last query is not worth trying in haste.
_LARGE = 10_000
#: The solver needs no help in shrinking a witness this small.
_SMALL_WITNESS = 9


class Knowledge:
    """What is carried from one bound to the next."""

    def __init__(self, job: Job) -> None:
        self.job, self.question = job, job.question
        self.question.adopt_edits()
        self.space, self.stages, self.assumptions = Space(job.question.syntax), stages_of(job.question), Assumptions()
        #: Programs that have shown where recursion must be unrolled.
        self.samples: list[Tree] = []
        #: The size of each goal's best witness.
        self.found: dict[int, int] = {}
        #: For each of those goals, the depth within which it has no smaller one.
        self.reached: dict[int, int] = {}
        #: The tags that some program is known to have, ADMITTED among them.
        self.seen: set[Tag] = set()
        #: What the latest bound lacked. Folding cannot tell which constructors occur, so it waits until all have.
        self.missing: frozenset[Tag] | None = None
        #: The smallest program met with each of the NOTABLE labels.
        self.examples: dict[Label, Tree] = {}
        self.effort = Effort()
        self.counters: Counters = {"rounds": 0, "gates": 0, "cells": 0, "functions": {}}
        self._started = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def progress(self, text: str) -> Progress:
        effort = self.effort
        solving = {"solve": effort.seconds, "encode": self.elapsed() - effort.seconds}
        return Progress(text, {**self.counters, **solving, "clauses": effort.clauses, "queries": effort.queries})

    def covered(self, depth: int | None, size: int | None, clear: frozenset[int], missing: frozenset[Tag]) -> Covered:
        seen, self.missing = self.seen, missing
        return Covered(
            depth,
            size,
            clear,
            admitted=Ending.ADMITTED in seen,
            undecided=Ending.UNDECIDED in seen,
            out_of_fuel=self.question.overflow in seen,
            missing=missing,
            valued=Ending.FINE in seen,
            examples=dict(self.examples),
        )


def stages_of(question: Question) -> Stages:
    overflows = Ending.UNDECIDED, question.overflow
    return Stages(question.premise, question.conclusion, question.dialect, Ending.ADMITTED, Ending.SKIPPED, overflows)


def tags_of(outcomes: Outcomes) -> dict[Tag, Guard]:
    return dict([*outcomes.labels.items(), *((Reaches(label), guard) for label, guard in outcomes.marks.items())])


class Level:
    """The questions asked of one encoding."""

    def __init__(self, search: Knowledge, depth: int | None, size: int | None) -> None:
        self.search, self.depth, self.size, self.question = search, depth, size, search.question
        job = search.job
        self.encoding = Encoding(search.stages, search.space, depth, size, job.bounds.fuel, search.assumptions)
        self.circuit, self.program = self.encoding.circuit, self.encoding.program
        self.prover = Prover(self.circuit, job.solver, search.effort)
        self.trees: dict[int, Tree] = {}
        for tree in search.samples:
            if fits(tree, depth, size):
                self.trees[self.encoding.add_sample(tree, [])] = tree
        self.interpret()

    def cuts(self) -> list[Guard]:
        return self.outcomes.cuts

    def interpret(self) -> None:
        self.search.counters["rounds"] += 1
        self.outcomes = outcomes = self.encoding.interpret()
        self.tags = {**tags_of(outcomes), Ending.ADMITTED: outcomes.admitted}
        if self.trees:  # a cheap audit: each sample must end in exactly one way
            ended = 0
            for guard in (*outcomes.labels.values(), *outcomes.refusals.values()):
                signature = self.circuit.signature(guard) & self.program.samples
                ended = -1 if ended & signature else ended | signature
            if ended != self.program.samples:
                raise InternalError("the symbolic engine lost track of a program")

    def guard(self, tag: Tag) -> Guard:
        if tag not in self.tags:
            rules = [rule for rule in self.question.syntax.constructors if Contains.of(rule) == tag]
            present = self.program.contains(rules.__contains__) if rules else FALSE
            self.tags[tag] = self.circuit.both(self.outcomes.admitted, present)
        return self.tags[tag]

    def add_sample(self, model: Model) -> int:
        """Make the model's program a sample. Gives its bit."""
        switches = [switch for switch in self.encoding.machine.guesses if model(switch)]
        return self.adopt(self.program.root.decode(model), switches)

    def adopt(self, tree: Tree, switches: list[Guard]) -> int:
        bit = self.encoding.add_sample(tree, switches)
        self.trees[bit] = tree
        self.search.samples.append(tree)
        return bit

    def smallest_sample(self, guard: Guard, size: int | None) -> int | None:
        """The bit of the smallest sample within `size` for which `guard` holds."""
        signature = self.circuit.signature(guard) if self.trees else 0
        sizes = [(size_of(tree), bit) for bit, tree in self.trees.items() if bit & signature]
        return min(sizes)[1] if sizes and (size is None or min(sizes)[0] <= size) else None

    def witness(self, tags: frozenset[Tag], size: int | None, conflicts: int | None = None) -> int | None:
        """A sample within `size` that has one of the tags, asking the solver for one unless `conflicts` is 0."""
        guard = self.circuit.any_of([self.guard(tag) for tag in sorted(tags, key=str)])
        bit = self.smallest_sample(guard, size)
        if bit is not None or conflicts == 0:
            return bit
        model = self.prover.find([guard, self.program.at_most(size)], conflicts)
        return self.add_sample(model) if model else None

    def cap(self, goal: int) -> int | None:
        """How large a program may be and still improve on this goal."""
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
            yield from self.improve(goal, HASTY if len(self.circuit.gates) < _LARGE else 0)
            if len(self.circuit.gates) < _LARGE:
                return
        tags, early = self.question.goals[goal], sorted(self.outcomes.early.items())
        yield from self.minimise(goal, [self.circuit.any_of([guard for label, guard in early if label in tags])])
        yield from self.improve(goal, 0)
        wanted = self.circuit.any_of([self.guard(tag) for tag in sorted(tags, key=str)])
        yield from self.minimise(goal, [self.outcomes.entered, wanted])

    def minimise(self, goal: int, guards: list[Guard]) -> Iterator[Event]:
        if FALSE not in guards:
            prover = Prover(self.circuit, self.search.job.solver, self.search.effort)
            prover.require([*guards, self.program.at_most(self.cap(goal))])
            while model := prover.find([]):
                yield from self.report(goal, self.add_sample(model))
                prover.require([self.program.at_most(self.cap(goal))])

    def label_of(self, bit: int) -> Label:
        return next(label for label, guard in self.outcomes.labels.items() if self.circuit.signature(guard) & bit)

    def report(self, goal: int, bit: int) -> Iterator[Event]:
        tree, label = self.trees[bit], self.label_of(bit)
        self.confirm(tree, label)
        self.search.found[goal] = size_of(tree)
        yield Found(goal, tree, label)
        if size_of(tree) > _SMALL_WITNESS and label in (labels := self.question.goals[goal]):
            from tcverify.search.symbolic.polish import polish

            if smaller := polish(self.search.job, tree, labels):
                self.search.found[goal] = size_of(smaller[0])
                yield Found(goal, *smaller)

    def confirm(self, tree: Tree, label: Label) -> None:
        """Sets are iterated in every order at once, so a finding may need an order that CPython never uses."""
        guesses, job = self.encoding.machine.guesses, self.search.job
        if guesses:
            from tcverify.search.replay import run_alone

            if run_alone(job.question, tree, job.bounds.fuel, None) != label:
                program = to_sexpr(tree, self.question.syntax.start)
                raise DependsOnOrder(
                    *next(iter(guesses.values())),
                    f"a result that depends on the order of a set, as that of {program} does",
                )

    def endings(self, audit: Audit) -> dict[Tree, tuple[Label, frozenset[str]] | None]:
        """How the circuit says that each program ends, of those that fit; None if it does not say. Where a set's order
        decides, CPython's own ending is preferred. No more can be interpreted afterwards, since all are samples."""
        bits = {tree: self.encoding.add_sample(tree, []) for tree in audit.labels if fits(tree, self.depth, self.size)}
        labels = {label: self.circuit.signature(guard) for label, guard in self.outcomes.labels.items()}
        marks = {label: self.circuit.signature(guard) for label, guard in self.outcomes.marks.items()}
        endings: dict[Tree, tuple[Label, frozenset[str]] | None] = {}
        for tree, bit in bits.items():
            label = next((label for label, signature in labels.items() if signature & bit), None)
            reached = frozenset(label for label, signature in marks.items() if signature & bit)
            if self.encoding.machine.guesses:
                wanted, reached = self.outcomes.labels.get(audit.labels[tree], FALSE), audit.marks[tree]
                if label != audit.labels[tree] and self.prover.find([wanted, *_choices(self.program.root, tree)]):
                    label = audit.labels[tree]
            endings[tree] = None if label is None else (label, reached)
        return endings

    def decide(self, goals: list[int], depth: int | None) -> Iterator[Event]:
        found = self.search.found
        hunting = self.search.job.bounds.endless  # with no bound to finish, finding early matters more
        for round_ in unroll(self, self.prover, lambda: [self.program.at_most(self.widest_cap(goals))]):
            yield self.search.progress("")
            # A shallow bug should not wait until every loop is unrolled to the end, so look now and then.
            due = round_.bit_count() == 1 and (round_ > 2 or hunting or len(self.circuit.gates) < _LARGE)
            conflicts = 2 * HASTY if hunting else HASTY
            for goal in goals:
                with suppress(GaveUp):
                    yield from self.improve(goal, conflicts if due else 0)
        self.refuse(self.widest_cap(goals))
        for goal in goals:
            yield from self.exhaust(goal)
        self.count()
        yield self.search.progress("")
        for goal in goals:
            if goal in found:
                self.search.reached[goal] = UNBOUNDED if depth is None else depth
                yield Covered(depth, self.cap(goal), frozenset({goal}))

    def refuse(self, size: int | None) -> None:
        refusals = self.outcomes.refusals
        if refusals:
            anywhere = self.circuit.any_of(list(refusals.values()))
            if model := self.prover.find([anywhere, self.program.at_most(size)]):
                bit = self.add_sample(model)
                raise Refusal(*next(why for why, guard in refusals.items() if self.circuit.signature(guard) & bit))

    def survey(self, depth: int | None, clear: frozenset[int]) -> Covered:
        """What else is to be said of a bound that is finished."""
        seen, overflow = self.search.seen, self.question.overflow
        marks = [Reaches(label) for label in self.outcomes.marks]
        watched: dict[Tag, None] = dict.fromkeys([*map(Contains.of, self.question.syntax.constructors), *marks])
        for tag in (Ending.ADMITTED, Ending.FINE, *NOTABLE, overflow, *watched):
            if tag not in seen and (bit := self.witness(frozenset({tag}), self.size)) is not None:
                seen.add(tag)
                if isinstance(tag, Ending) and tag in NOTABLE:
                    self.exemplify(tag, bit)
                if tag not in (Ending.UNDECIDED, Ending.SWALLOWED):
                    seen.update(map(Contains.of, constructors_in(self.trees[bit])))
        return self.search.covered(depth, self.size, clear, frozenset(watched.keys() - seen))

    def exemplify(self, label: Label, bit: int) -> None:
        """Keep a program with this label, as small as quick queries can make it."""
        with suppress(GaveUp):
            while (smaller := self.witness(frozenset({label}), size_of(self.trees[bit]) - 1, HASTY)) is not None:
                bit = smaller
        self.search.examples[label] = self.trees[bit]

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
        yield position.labels()[position.shape.rules.index(tree.rule)]
        for key, subtree in zip(position.shape.fields[tree.rule], tree.children, strict=True):
            yield from _choices(position.children.get(key), subtree)

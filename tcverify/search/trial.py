"""Running the programs that are known beforehand, whatever the bounds: a language's examples, or saved findings."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from tcverify.model.examples import abridged
from tcverify.model.outcomes import Ending
from tcverify.model.printing import to_sexpr
from tcverify.model.space import Space, fits
from tcverify.model.syntax import Tree, size_of
from tcverify.runtime.workers import Watch
from tcverify.search.events import Event, Found, Remark
from tcverify.search.question import Job
from tcverify.search.replay import MORE_FUEL
from tcverify.search.runner import Runner
from tcverify.search.variation.shrink import Shrinker
from tcverify.search.variation.splicing import Mutator

_SHRINKING_PATIENCE = 30


def search(job: Job) -> Iterator[Event | Watch]:
    """Of `job.examples`, the smallest that meets each fault is shrunk."""
    question, fuel = job.question, job.bounds.fuel
    runner = Runner(question, fuel)
    yield runner.watch(lambda tree: tree)
    witnesses: dict[int, Tree] = {}
    rejected, endless = [], []
    for tree in sorted(job.examples, key=size_of):
        label = runner.run(tree).label
        if label == Ending.SKIPPED:
            rejected.append(tree)
        elif label in (question.overflow, Ending.OUT_OF_FUEL, Ending.UNDECIDED):
            endless.append(tree)
        for goal, labels in question.faults.items():
            if label in labels and label != question.overflow and goal not in witnesses:
                witnesses[goal] = tree
                yield Found(goal, tree, label, provisional=True)
    for goal, tree in witnesses.items():
        yield from _shrunk(job, runner, goal, tree)
    if rejected:
        yield Remark(f"{_named(job, rejected)} rejected, and so never run")
    for goal, labels in question.faults.items():
        if endless and question.overflow in labels:  # a large program may only need more fuel
            runner = Runner(question, fuel * MORE_FUEL)
            yield runner.watch(lambda tree: tree)
            if witness := next((tree for tree in endless if runner.run(tree).label in labels), None):
                yield Found(goal, witness, question.overflow)
                return
    if endless:
        yield Remark(f"{_named(job, endless)} cut short by the fuel ({fuel})")


def _shrunk(job: Job, runner: Runner, goal: int, tree: Tree) -> Iterator[Found]:
    depth, size = job.bounds.depth, job.bounds.size
    was_inside, labels = fits(tree, depth, size), job.question.goals[goal]

    def holds(candidate: Tree) -> bool:
        return (not was_inside or fits(candidate, depth, size)) and runner.run(candidate).label in labels

    space, random = Space(job.question.syntax), Random(job.seed)
    for smaller in Shrinker(space, Mutator(space, random), random, holds).shrink(tree, _SHRINKING_PATIENCE):
        tree = smaller
        yield Found(goal, tree, runner.run(tree).label, provisional=True)
    yield Found(goal, tree, runner.run(tree).label)


def _named(job: Job, trees: list[Tree]) -> str:
    first = abridged(to_sexpr(trees[0], job.question.syntax.start))
    return f"the example {first} is" if len(trees) == 1 else f"{len(trees):,} examples, such as {first}, are"

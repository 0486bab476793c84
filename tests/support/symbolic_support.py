"""How each program ends according to the symbolic engine, and according to CPython.

No other test code touches the engine's internals. Each function gives a dict from program to label; a program
that the engine refuses has the (file, line, construct) of the refusal in place of a label.
"""

import contextlib
import functools
import sys
from dataclasses import replace

from oracle import all_trees, label_of

from tcverify.interpreter.encoding import Encoding
from tcverify.interpreter.folding import CannotFold, Folder
from tcverify.interpreter.signals import Restart
from tcverify.interpreter.unrolling import unroll
from tcverify.logic.prover import Prover
from tcverify.model.outcomes import Ending
from tcverify.model.printing import to_sexpr
from tcverify.runtime.pool import isolated
from tcverify.search.question import Bounds, Job
from tcverify.search.runner import Runner
from tcverify.search.symbolic.deepening import Search
from tcverify.search.symbolic.level import Level


def _read_level(job, samples, read):
    search = Search(job)
    search.samples += samples
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)  # a worker has more still
    try:
        while True:
            with contextlib.suppress(Restart):
                return read(Level(search, job.bounds.depth, job.bounds.size))
    finally:
        sys.setrecursionlimit(limit)


def _endings(level):
    return {**level.outcomes.labels, **level.outcomes.refusals}


def by_simulation(job, trees):
    """Run the circuit on the given programs. This needs no solver, and so is cheap."""

    def read(level):
        signatures = {ending: level.circuit.signature(guard) for ending, guard in _endings(level).items()}
        found = {}
        for bit, tree in level.trees.items():
            (found[tree],) = [ending for ending, signature in signatures.items() if signature & bit]
        return found

    return _read_level(job, trees, read)


def by_solving(job):
    """Unroll on demand, as a search does, then ask the solver for every program of each label but SKIPPED."""

    def read(level):
        for _ in unroll(level, level.prover, lambda: [level.program.at_most(job.bounds.size)]):
            pass
        # Looking at every position gives labels to those that the language's code never looks at.
        inputs = [label for position in level.program.root.walk() for label in position.labels() if label > 1]
        within, found = level.program.at_most(job.bounds.size), {}
        inputs = [label for label in inputs if not level.circuit.gates[label]]
        for ending, guard in _endings(level).items():
            asking = level.circuit.fresh()
            while ending != Ending.SKIPPED and (model := level.prover.find([guard, within, asking])):
                model = functools.cache(model)
                tree = level.program.root.decode(model)
                assert tree not in found, "a program has two labels"
                found[tree] = ending
                level.circuit.facts.append([-asking, *(-label for label in inputs if model(label))])
        return found

    return _read_level(job, [], read)


def by_folding(job):
    """Only the labels that some program has, found level by level; None if the code cannot be folded."""
    search = Search(job)
    while True:
        encoding = Encoding(search.stages, search.space, job.bounds.depth, None, job.bounds.fuel, search.assumptions)
        prover = Prover(encoding.circuit, job.solver, search.effort)
        try:
            outcomes = Folder(encoding, prover).outcomes(job.bounds.depth)
        except Restart:
            continue
        except CannotFold:
            return None
        return {ending for ending, guard in {**outcomes.labels, **outcomes.refusals}.items() if prover.find([guard])}


def on_cpython(job, trees, metered):
    """If `metered`, fuel is counted and the language's state is put back before each run."""
    if not metered:
        return {tree: label_of(job.question, tree) for tree in trees}

    def run():
        runner = Runner(job.question, job.bounds.fuel)
        return [runner.run(tree).label for tree in trees]

    return dict(zip(trees, isolated(run, 240), strict=True))


def differences(job, expected, solver=None):
    """The programs, as text, to which the engine does not give the expected label, each with both labels.

    With a `solver`, `expected` must have every program in the bounds. Without one, the circuit is simulated.
    """
    found = by_solving(replace(job, solver=solver)) if solver else by_simulation(job, list(expected))
    pairs = {tree: (found.get(tree, Ending.SKIPPED), expected.get(tree)) for tree in [*expected, *found]}
    return {to_sexpr(tree, job.question.syntax.start): pair for tree, pair in pairs.items() if pair[0] != pair[1]}


def disagreements(question, depth=None, size=None, fuel=64, solver=None, metered=True, only=()):
    """The `differences` from CPython on all programs in the bounds, or `only` some; and the labels that it gave."""
    job = Job(question, Bounds(depth, size, fuel))
    expected = on_cpython(job, list(only) or all_trees(question.syntax, depth, size), metered)
    return differences(job, expected, solver), set(expected.values())

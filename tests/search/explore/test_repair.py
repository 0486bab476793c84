"""Mending a rejected program where the checker gave up."""

from random import Random

from native_support import PATIENCE, job_for
from tcverify.languages import arithmetic

from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import Space
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search.explore.repair import Mender
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.material import Material
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.workbench import Bench


def parts_of(job, bench, seed):
    random, syntax = Random(seed), job.question.syntax
    return Roles(syntax, Shapes(())), Material(Space(syntax), bench.list_rule, random), random


def mender_for(job, seed):
    bench = Bench(job)
    return bench, Mender(bench, *parts_of(job, bench, seed))


def test_each_fault_is_mended_in_turn_and_the_edit_is_kept():
    job = job_for(arithmetic.language)
    syntax = job.question.syntax

    def mended(seed):
        bench, mender = mender_for(job, seed)
        program = read_program("(if (iszero (succ true)) (pred (pred false)) zero)", syntax)
        assert not bench.run(program).admitted
        tree, outcome = mender.mend(program, (0, 0), runs=200) or (None, None)
        assert tree is None or outcome.admitted
        return tree and to_sexpr(tree, syntax.start)

    programs = [each for each in isolated(lambda: [mended(seed) for seed in range(20)], PATIENCE) if each]
    assert len(programs) >= 10
    assert all(program.startswith("(if (iszero (succ") for program in programs)


def test_a_complaint_that_was_met_before_takes_fewer_runs():
    job = job_for(load_language("tests/cases/deep/wasm.py"))
    program = read_program("(func [] [(add f32)])", job.question.syntax)

    def runs_taken(remembers):
        bench, mender = mender_for(job, 0)
        for seed in range(60):
            mender = mender if remembers else Mender(bench, *parts_of(job, bench, seed))
            bench.run(program)
            mender.mend(program, (1, 0), runs=100)
        return bench.runs

    assert 2 * isolated(lambda: runs_taken(True), PATIENCE) < isolated(lambda: runs_taken(False), PATIENCE)

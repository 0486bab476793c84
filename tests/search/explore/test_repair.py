"""Mending a rejected program where the checker gave up."""

from random import Random

from native_support import PATIENCE, job_for
from tcverify.languages import arithmetic

from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import Space
from tcverify.runtime.pool import isolated
from tcverify.search.explore.repair import Mender
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.workbench import Bench


def test_each_fault_is_mended_in_turn_and_the_rest_is_kept():
    job = job_for(arithmetic.language)
    syntax = job.question.syntax

    def mended(seed):
        bench, random = Bench(job), Random(seed)
        leaves = [*Space(syntax).trees(depth=1)]
        mender = Mender(bench, Roles(syntax, Shapes(())), random, lambda _: random.choice(leaves))
        program = read_program("(if (iszero (pred (succ true))) (pred (pred false)) zero)", syntax)
        assert not bench.run(program).admitted
        tree, outcome = mender.mend(program, patience=50)
        assert outcome.admitted
        return to_sexpr(tree, syntax.start)

    programs = isolated(lambda: [mended(seed) for seed in range(20)], PATIENCE)
    assert sum(program.startswith("(if (iszero (pred") and "(pred" in program[20:] for program in programs) >= 5

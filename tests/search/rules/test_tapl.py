"""The bundled `tapl`: each variant's bug, its repair, and the generator that finds such programs."""

from functools import partial
from itertools import islice

import any_size
import pytest
import trust
from tcverify.languages import tapl

import tcverify
from tcverify import IllTyped, Stuck
from tcverify.model.outcomes import Ending
from tcverify.model.reading import read_program
from tcverify.model.syntax import build, size_of
from tcverify.runtime.pool import isolated
from tcverify.search.events import WellTyped
from tcverify.search.options import Options
from tcverify.search.rules.hunting import search
from tcverify.search.runner import Runner

SYNTAX = Options().syntax(tapl.language)


@pytest.mark.parametrize("name", any_size.WITNESSES)
def test_a_variant_accepts_a_program_that_gets_stuck_and_its_repair_does_not(name):
    program = build(read_program(any_size.WITNESSES[name], SYNTAX))
    getattr(tapl, name.replace("-", "_")).typecheck(program)
    with pytest.raises(Stuck):
        tapl.run(program)
    with pytest.raises(IllTyped):
        tapl.language.typecheck(program)


def test_every_variant_has_a_witness():
    variants = {name for name, held in vars(tapl).items() if isinstance(held, tcverify.Language)} - {"language"}
    assert variants == {name.replace("-", "_") for name in any_size.WITNESSES}


@pytest.mark.slow
def test_a_bug_that_needs_aliasing_is_found_and_shrunk():
    """The least known witness has 14 nodes. With some seeds, shrinking stops at 19."""
    result = tcverify.check(trust.ROOT / "benchmarks/deep/subref.py:covariant_ref", engine="rules", seed=2, timeout=300)
    assert result.findings[0].kind == "stuck"
    assert result.findings[0].size <= 16 + 2


def generated(job):
    batches = islice((event for event in search(job) if isinstance(event, WellTyped)), 2)
    trees = [tree for batch in batches for tree in batch.trees]
    runner = Runner(job.question, job.bounds.fuel)
    return [(size_of(tree), runner.run(tree).label) for tree in trees]


@pytest.mark.slow
def test_generated_programs_are_large_and_all_well_typed():
    programs = isolated(partial(generated, trust.job_for(str(trust.ROOT / "benchmarks/deep/subref.py"))), 300)
    assert {label for _, label in programs} == {Ending.FINE}
    assert max(size for size, _ in programs) >= 15

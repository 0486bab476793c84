"""A search that excuses known causes passes over just the programs that would each be excused if run alone."""

from dataclasses import replace
from pathlib import Path

import pytest
from native_support import PATIENCE, job_for
from oracle import brute_force

from tcverify.blame.accusing import Accuser
from tcverify.blame.causes import Excuse
from tcverify.model.outcomes import GOES_WRONG
from tcverify.model.reading import read_program
from tcverify.model.syntax import size_of
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search import inquiry
from tcverify.search.policy import Plan
from tcverify.search.runner import Runner

TINY = Path(__file__).parents[2] / "cases/blame/tiny.py"
#: Each as the text to replace, and what takes its place.
NEG = 'expect(type_of(negated), "int")', "type_of(negated)"
RIGHT = 'expect(type_of(right), "int")', "type_of(right)"
TEST = 'expect(type_of(test), "bool")', "type_of(test)"
SIZE = 5


def job_with(folder, *bugs):
    source = TINY.read_text(encoding="utf-8")
    for old, new in bugs:
        assert old in source
        source = source.replace(old, new)
    (path := folder / "bugged.py").write_text(source, encoding="utf-8")
    return job_for(load_language(path, None), size=SIZE)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize("other", [None, pytest.param(RIGHT, marks=pytest.mark.slow), TEST])
def test_enumeration_finds_the_least_program_that_the_known_bug_does_not_explain(other, jobs, tmp_path):
    """Whether it explains one is decided by mending it."""
    others = [other] if other else []
    (tmp_path / "mended").mkdir()
    job, mended = job_with(tmp_path, NEG, *others), job_with(tmp_path / "mended", *others)
    syntax = job.question.syntax
    causes = Accuser(job).start(read_program("(neg yes)", syntax)).result().causes[:1]
    excusing = replace(job, question=replace(job.question, functions=None, excuse=Excuse(syntax, causes)))
    failing = [tree for tree, label in brute_force(job.question, size=SIZE).items() if label in GOES_WRONG]

    def sizes_not_excused():
        runner = Runner(excusing.question, job.bounds.fuel)
        return [size_of(tree) for tree in failing if runner.run(tree).label in GOES_WRONG]

    remaining = [
        size_of(tree) for tree, label in brute_force(mended.question, size=SIZE).items() if label in GOES_WRONG
    ]
    assert len(failing) > len(remaining) >= len(others)
    assert sorted(isolated(sizes_not_excused, PATIENCE))[:1] == sorted(remaining)[:1]
    answer = inquiry.search(excusing, Plan("enumerate", PATIENCE, jobs=jobs))
    assert [size_of(witness.tree) for witness in answer.witnesses.values()] == sorted(remaining)[:1]
    assert answer.complete or others

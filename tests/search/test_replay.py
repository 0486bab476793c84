import itertools
import random
import sys
from dataclasses import dataclass

import pytest
from native_support import PATIENCE, job_for
from tcverify.languages import stlc

from tcverify import IllTyped, Language, Stuck
from tcverify.errors import Nondeterministic, Stopped
from tcverify.model.outcomes import Ending
from tcverify.model.reading import read_program
from tcverify.report.caveats import Subject, result_of
from tcverify.search.events import AnySize, Found
from tcverify.search.inquiry import answer_from, search
from tcverify.search.policy import Plan
from tcverify.search.replay import replay


@dataclass
class N:
    n: int


def replayed(evaluate, label, n=0):
    job = job_for(Language(N, repr, evaluate), fuel=5)
    return replay(job, read_program(f"(n {n})", job.question.syntax), label, PATIENCE)


def count_down(program):
    n = program.n
    while n != 0:
        n -= 1
    raise Stuck


def test_a_true_label_is_confirmed_and_a_false_one_corrected():
    assert replayed(count_down, "stuck") is None
    assert replayed(count_down, "crash") == "stuck"


def test_running_out_of_fuel_is_confirmed_with_far_more():
    assert replayed(count_down, Ending.OUT_OF_FUEL, n=-1) is None
    assert replayed(count_down, Ending.OUT_OF_FUEL, n=50) == "stuck"


def test_a_terminating_witness_runs_on_the_users_own_code():
    def evaluate(program):
        assert sys._getframe().f_code is code

    code = evaluate.__code__
    assert replayed(evaluate, Ending.FINE) is None


def test_an_answer_that_changes_by_chance_is_reported():
    generator = random.Random(1)

    def evaluate(program):
        if generator.random() < 0.5:
            raise Stuck

    with pytest.raises(Nondeterministic, match=r'\(n 0\) ended as "stuck" and another as "accepted".*randomness'):
        replayed(evaluate, "stuck")


def remembering():
    declared = set()

    def check(program):
        if program.n in declared:
            raise IllTyped("declared twice")
        declared.add(program.n)

    return job_for(Language(N, check, repr))


def test_state_kept_between_runs_is_reported_on_replay():
    job = remembering()
    with pytest.raises(Nondeterministic, match="state kept between runs"):
        replay(job, read_program("(n 0)", job.question.syntax), Ending.FINE, PATIENCE)


def test_state_kept_between_runs_is_reported_by_the_probe():
    with pytest.raises(Nondeterministic, match=r'"accepted" and another as "rejected".*state kept between runs'):
        search(remembering(), Plan("enumerate"))


@pytest.mark.slow
def test_the_probe_accepts_state_that_changes_no_answer():
    fresh = itertools.count()
    assert search(job_for(Language(N, lambda program: f"t{next(fresh)}", repr)), Plan("enumerate")).complete
    assert search(job_for(stlc.language, depth=3), Plan("enumerate")).complete


def test_a_replay_that_does_not_end_times_out():
    job = job_for(Language(N, repr, count_down))
    with pytest.raises(Stopped, match="timed out"):
        replay(job, read_program("(n -1)", job.question.syntax), "stuck", 0.1)


@pytest.mark.parametrize("engine", ["enumerate", "rules"])
def test_a_witness_whose_replay_is_cut_off_withdraws_the_claim_for_any_size(engine, monkeypatch):
    def cut_off(*_):
        raise Stopped.after(0.3)

    monkeypatch.setattr("tcverify.search.replay.replay", cut_off)
    job = job_for(Language(N, repr, count_down))
    events = AnySize(None, 200), Found(0, read_program("(n 0)", job.question.syntax), "stuck")
    result = result_of("check", None, job, answer_from(job, Plan(), engine, events), [], 0.0, Subject())
    assert (result.verdict, result.any_size) == ("inconclusive", None)
    assert "could not finish replaying (n 0)" in result.reason

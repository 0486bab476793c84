"""Several processes for one engine, here and on a Dask cluster; and what keeps a long search small."""

import os
import signal
import sys
import time
from dataclasses import replace

import psutil
import pytest
from constructs.common import Row
from native_support import PATIENCE, job_for
from tcverify.languages import arithmetic, stlc

import tcverify
from tcverify.errors import Halt
from tcverify.model.outcomes import Fault
from tcverify.model.reading import read_program
from tcverify.search import inquiry, policy
from tcverify.search.events import Found
from tcverify.search.evidence import Evidence
from tcverify.search.policy import Plan
from tcverify.search.registry import ENGINES, Engine

ECHO = """
from tcverify.model.space import Space
from tcverify.runtime.workers import Receive
from tcverify.search.events import Kept, Progress

def search(job):
    own, heard = [*Space(job.question.syntax).trees(1)][job.seed >> 32], []
    while not heard:
        yield Kept((own,))
        yield Receive(heard.extend)
    yield Kept((own,))
    yield Receive(heard.extend)
    yield Progress("", {"runs": 1, "strangers": int(own not in heard)})
"""
WIDE = """
from tcverify.model.outcomes import Fault
from tcverify.model.reading import read_program
from tcverify.search.events import Found

def search(job):
    if job.any_width:
        yield Found(0, read_program("[0 1 2 0 1]", job.question.syntax), Fault.GUARANTEE_FAILS)
"""
GLUTTON = """
import sys
import time
from tcverify.search.events import Covered

def search(job):
    yield Covered(None, 99, frozenset({0}), admitted=True, valued=True)
    held = b"x" * (400 << 20)
    time.sleep(600)
"""


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("tcverify.search.policy.usable_cores", lambda: 2)


@pytest.fixture
def engine(monkeypatch, tmp_path):
    def replace_with(name, module, text, **traits):
        (tmp_path / f"{module}.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(ENGINES, name, Engine(module, **traits))

    return replace_with


def test_seeds_share_their_programs_and_their_counters_add_up(two_cores, engine):
    engine("explore", "echo", ECHO, exhaustive=False, seeded=True)
    answer = inquiry.search(job_for(arithmetic.language), Plan("explore", PATIENCE, jobs=2))
    assert answer.counters["explore"] == {"runs": 2, "strangers": 2}
    assert len(answer.kept) == 2


def test_guided_search_has_no_head_start_to_wait_for_when_there_is_no_bound(monkeypatch, engine):
    monkeypatch.setattr("tcverify.search.policy.HEAD_START", PATIENCE)
    engine("symbolic", "asleep", "import time\ndef search(job):\n    time.sleep(600)", models=True)
    monkeypatch.setattr("tcverify.search.policy.seconds_without_a_gain", lambda *_: 0)
    assert inquiry.search(job_for(arithmetic.unchecked_if), Plan(timeout=PATIENCE / 2)).engine == "explore"


def test_a_search_with_no_bound_ends_once_its_witness_has_ceased_to_shrink():
    job = job_for(arithmetic.language, minimal_at_any_depth=True)
    evidence, deadlines = Evidence(job, Plan()), []
    for elapsed, size in ((1.0, 40), (2.0, 6), (4.0, 6)):
        tree = read_program("(succ " * size + "zero" + ")" * size, job.question.syntax)
        evidence.record("explore", Found(0, tree, Fault.STUCK, provisional=True), elapsed)
        deadlines.append(evidence.deadline)
    assert deadlines == [7.0, 5.0, 5.0]


def test_an_engine_that_outgrows_its_allowance_is_ended_alone(monkeypatch, engine):
    engine("symbolic", "glutton", GLUTTON, grows=True)
    engine("enumerate", "idle", "def search(job):\n    return ()")
    engine("explore", "idle", "def search(job):\n    return ()")
    job = job_for(arithmetic.language)
    monkeypatch.setattr("tcverify.search.policy.HEAD_START", PATIENCE)
    monkeypatch.setattr("tcverify.search.policy._ALLOWANCE", 100 << 20)
    answer = inquiry.search(replace(job, question=replace(job.question, functions=None)), Plan(timeout=PATIENCE))
    assert [(aside.engine, aside.fate.reason) for aside in answer.asides] == [("symbolic", Halt.OUT_OF_MEMORY)]
    assert (answer.covered.size, answer.complete) == (99, True)


@pytest.mark.parametrize("start", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
@pytest.mark.slow
def test_a_witness_with_a_longer_list_than_the_width_is_replayed_and_never_minimal(start, engine, monkeypatch):
    monkeypatch.setenv("TCVERIFY_START", start)
    engine("explore", "wide", WIDE, exhaustive=False, seeded=True)
    result = tcverify.verify(Row, guarantee=lambda row: len(row) < 5, engine="explore", timeout=PATIENCE)
    assert [(finding.program, finding.minimal) for finding in result.findings] == [("[0 1 2 0 1]", False)]
    for bound in ("width", "depth", "size"):
        assert not tcverify.verify(Row, guarantee=lambda row: len(row) < 5, engine="explore", **{bound: 3}).findings


def dying_once(language, mark, victim):
    """The first process to check a program with a `succ` as a condition has `victim` killed."""
    check = language.typecheck

    def typecheck(term):
        if isinstance(term, stlc.If) and isinstance(term.condition, stlc.Succ) and not os.path.exists(mark):
            os.mkdir(mark)
            os.kill(victim(), signal.SIGKILL)
            time.sleep(PATIENCE)
        return check(term)

    return replace(language, typecheck=typecheck, rejects=(*language.rejects, FileExistsError))


def test_a_part_that_is_killed_is_run_again(two_cores, tmp_path):
    language = dying_once(stlc.language, str(tmp_path / "mark"), os.getpid)
    result = tcverify.check(language, engine="enumerate", size=5, jobs=2, timeout=PATIENCE)
    assert (result.verdict, result.searched.size) == ("no-counterexample", 5)
    assert (tmp_path / "mark").exists()


def test_a_part_that_is_always_lost_is_never_counted(two_cores):
    def guarantee(row):
        return row != (2, 2, 2) or os.kill(os.getpid(), signal.SIGKILL)

    assert tcverify.verify(Row, guarantee=guarantee, engine="enumerate", depth=1, jobs=2).verdict == "inconclusive"


def test_parts_that_divide_the_work_differently_give_way_to_one_process(two_cores, engine):
    text = """
from tcverify.search.enumerate import sweeping
from tcverify.search.events import PartCovered

def search(job):
    for event in sweeping.search(job):
        yield event._replace(division=bytes(job.part)) if isinstance(event, PartCovered) else event
"""
    engine("enumerate", "fickle", text, splits=True)
    assert inquiry.search(job_for(stlc.language, size=4), Plan("enumerate", PATIENCE, jobs=2)).complete


def test_only_a_flag_gives_a_named_engine_more_processes():
    assert [policy.guided_searches(Plan("explore", jobs=jobs), 4, True, [], 0) for jobs in (None, 4)] == [1, 4]
    assert [policy.parts(Plan("enumerate", jobs=jobs), 4, False, 0) for jobs in (None, 4)] == [1, 4]


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        yield cluster


def falls_idle(cluster):
    deadline = time.monotonic() + PATIENCE
    while any(psutil.Process(nanny.pid).children() for nanny in cluster.workers.values() if nanny.pid):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


@pytest.mark.slow
def test_a_cluster_covers_a_bound_and_stops_at_a_finding(cluster):
    there = {"scheduler": cluster.scheduler_address, "timeout": PATIENCE}
    assert tcverify.check("stlc", engine="enumerate", size=6, **there).verdict == "no-counterexample"
    found = tcverify.diff("arithmetic:unchecked-if", "arithmetic", size=5, **there)
    assert "accepts-too-much" in [finding.kind for finding in found.findings]
    assert falls_idle(cluster)


@pytest.mark.slow
def test_a_timeout_and_ctrl_c_end_the_cluster_s_tasks(cluster):
    def press(engine, text):
        raise KeyboardInterrupt

    there = {"scheduler": cluster.scheduler_address, "engine": "explore"}
    assert tcverify.check("stlc", timeout=3, **there).verdict == "inconclusive"
    assert falls_idle(cluster)
    with pytest.raises(KeyboardInterrupt):
        tcverify.check("stlc", timeout=None, announce=press, **there)
    assert falls_idle(cluster)


@pytest.mark.slow
def test_a_lost_worker_s_part_is_run_again(cluster, tmp_path):
    language = dying_once(stlc.language, str(tmp_path / "mark"), os.getppid)
    result = tcverify.check(language, engine="enumerate", size=6, scheduler=cluster.scheduler_address, timeout=PATIENCE)
    assert (result.verdict, result.searched.size) == ("no-counterexample", 6)
    assert (tmp_path / "mark").exists()


def test_no_dask_and_no_scheduler_each_get_one_message(cli, monkeypatch):
    pytest.importorskip("distributed")
    ran = cli("check stlc --scheduler nonsense://127.0.0.1:1")
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "cannot reach a Dask scheduler" in ran.err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "--scheduler needs Dask" in cli("diff stlc stlc --scheduler tcp://127.0.0.1:1").err

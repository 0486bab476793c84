"""A search ends when it is told to, says why, and leaves nothing behind."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import make_dataclass, replace
from typing import Literal

import pytest
from constructs import refused
from constructs.common import Pair, Row, Term
from native_support import job_for
from tcverify.languages import arithmetic, stlc

import tcverify
from tcverify.errors import Refusal
from tcverify.logic.solvers import SOLVERS
from tcverify.model.grammar import compile_grammar
from tcverify.model.syntax import build, size_of
from tcverify.runtime.workers import Worker
from tcverify.search import inquiry
from tcverify.search.policy import Plan
from tcverify.search.question import Bounds, Job
from tcverify.search.registry import ENGINES, Engine
from tcverify.soundness.claims import general_question

HOLES = 13
PIGEONS = tuple(f"pigeon{n}" for n in range(HOLES + 1))
Loft = make_dataclass("Loft", [(name, Literal[tuple(range(HOLES))]) for name in PIGEONS])


def job_of(grammar, guarantee, **options):
    return Job(general_question(compile_grammar(grammar), lambda program: True, guarantee), Bounds(depth=1), **options)


@pytest.fixture(autouse=True)
def no_process_is_left(monkeypatch):
    started = []

    class Recorded(Worker):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            started.append(self.pid)

    monkeypatch.setattr("tcverify.runtime.pool.Worker", Recorded)
    yield
    assert started
    for pid in started:
        with pytest.raises(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)


def two_share_a_hole(loft):
    """True, and far too hard for a SAT solver to prove."""
    holes = [getattr(loft, name) for name in PIGEONS]
    return any(hole in holes[:i] for i, hole in enumerate(holes))


def spins(row):
    return sum(range(10**12))


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_timeout_ends_a_solver(solver):
    answer = inquiry.search(job_of(Loft, two_share_a_hole, solver=solver), Plan("symbolic", timeout=1))
    assert (str(answer.stopped), answer.complete, answer.witnesses) == ("timed out after 1 s", False, {})


@pytest.mark.parametrize("engine", ["auto", "enumerate"])
def test_the_timeout_ends_a_checker_that_spins_inside_a_built_in(engine):
    answer = inquiry.search(job_of(Row, spins), Plan(engine, timeout=0.5))
    assert (str(answer.stopped), answer.complete) == ("timed out after 0.5 s", False)


def test_ctrl_c_ends_a_solver():
    press = threading.Timer(0.5, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        plan = Plan("symbolic", timeout=120, announce=lambda engine, text: press.ident or press.start())
        answer = inquiry.search(job_of(Loft, two_share_a_hole), plan)
    finally:
        press.cancel()
        signal.signal(signal.SIGINT, earlier)
    assert answer.interrupted
    assert not answer.complete


def visited(term, parent=None):
    return not isinstance(term, Pair) or (visited(term.left, term), visited(term.right, term)) is not parent


def test_a_bound_too_big_for_memory_keeps_what_was_finished():
    job = replace(job_of(Term, visited), bounds=Bounds(depth=40))
    answer = inquiry.search(job, Plan("symbolic", timeout=120, memory=1 << 20))
    assert "memory" in str(answer.stopped)
    assert not answer.complete
    assert answer.covered.depth >= 2


def managed(row):
    return refused.with_statement(row == (2, 1)) is None


def test_the_symbolic_engine_alone_refuses_with_file_and_line():
    with pytest.raises(Refusal, match=r"refused\.py:\d+: .*ExitStack"):
        inquiry.search(job_of(Row, managed), Plan("symbolic"))


@pytest.mark.parametrize("repeatable", [False, True])
def test_auto_falls_back_and_says_why(repeatable, monkeypatch):
    monkeypatch.setattr("tcverify.search.policy.HEAD_START", 60)
    answer = inquiry.search(job_of(Row, managed), Plan("auto", timeout=120, repeatable=repeatable))
    assert build(answer.witnesses[0].tree) == (2, 1)
    assert answer.engine != "symbolic"
    assert any("refused.py:" in str(aside.fate) and "ExitStack" in str(aside.fate) for aside in answer.asides)


@pytest.mark.parametrize("threads", [1, 2])
def test_searches_in_one_process_do_not_meet(threads):
    def verdict(language):
        answer = inquiry.search(job_for(language, depth=3), Plan("symbolic", timeout=120, repeatable=True))
        return size_of(answer.witnesses[0].tree) if answer.witnesses else answer.complete and "pass"

    with ThreadPoolExecutor(threads) as pool:
        verdicts = list(pool.map(verdict, [arithmetic.unchecked_if, stlc.language, arithmetic.language] * 2))
    assert verdicts == [5, "pass", "pass"] * 2


def test_an_engine_is_added_with_one_line(monkeypatch, tmp_path):
    (tmp_path / "least.py").write_text(
        "from tcverify.model.outcomes import Fault\nfrom tcverify.model.space import Space\n"
        "from tcverify.search.events import Found\n\n"
        "def search(job):\n"
        "    syntax = job.question.syntax\n"
        "    yield Found(0, Space(syntax).least_tree(syntax.start), Fault.GUARANTEE_FAILS)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(ENGINES, "least", Engine("least", exhaustive=False))
    result = tcverify.verify(Row, guarantee=lambda row: False, engine="least")
    assert (result.verdict, result.engine) == ("counterexample", "least")

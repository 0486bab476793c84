"""Guided search and shrinking."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Literal

import pytest
from native_support import PATIENCE, events_of, job_for, labels_of
from tcverify.languages import arithmetic, stlc

from tcverify import Language, Stuck, sometimes, sometimes_each
from tcverify.model.printing import to_sexpr
from tcverify.model.space import fits
from tcverify.model.syntax import size_of
from tcverify.search import inquiry
from tcverify.search.events import Covered, Found, Progress
from tcverify.search.explore import corpus
from tcverify.search.explore import exploration as explore
from tcverify.search.policy import Plan
from tcverify.search.question import Contains, Reaches


def after(runs):
    return lambda event: isinstance(event, Progress) and event.counters["runs"] > runs


def finds(events):
    return [event for event in events if isinstance(event, Found)]


def test_a_find_is_sent_at_once_then_shrunk_and_settled():
    job = job_for(arithmetic.unchecked_if)
    events = events_of(explore, job)
    first, *_, last = finds(events)
    assert first.provisional and not last.provisional and size_of(last.tree) == 5
    assert labels_of(job, to_sexpr(last.tree, job.question.syntax.start)) == [last.label]
    assert not any(isinstance(event, Covered) for event in events)
    assert set(events[-1].counters) == {"runs", "admitted", "buckets", "rules"}


@pytest.mark.parametrize("name", ["zipped_arguments", "tuple_prefix", "first_return", "early_return", "no_congruence"])
def test_checkers_in_other_styles_are_searched(name):
    language = import_module(f"pitfalls.{name}").buggy
    assert size_of(finds(events_of(explore, job_for(language)))[-1].tree) == language.size


def test_no_program_outside_the_bounds_is_run():
    def height(term):
        return 1 + max((height(part) for part in vars(term).values() if not isinstance(part, str)), default=0)

    def check(term):
        assert height(term) <= 4
        assert not isinstance(term, stlc.Lam) or height(term.annotation) <= 2

    assert not finds(events_of(explore, job_for(replace(stlc.language, typecheck=check, evaluate=id), 4), after(1000)))
    found = finds(events_of(explore, job_for(stlc.unchecked_argument, depth=4, size=8)))
    assert found and all(fits(event.tree, 4, 8) for event in found)


def test_finding_nothing_is_no_pass():
    answer = inquiry.search(job_for(arithmetic.language, depth=2), Plan("explore", timeout=0.3))
    assert not answer.complete and answer.covered is None and not answer.witnesses


def test_a_search_depends_on_its_seed_and_not_on_hashing():
    script = (
        "from native_support import events_of, job_for\n"
        "from tcverify.search.explore import exploration as explore\n"
        "from tcverify.languages import stlc\n"
        "for seed in 1, 2:\n"
        "    events = events_of(explore, job_for(stlc.unchecked_argument, seed=seed))\n"
        "    print([event.tree for event in events if hasattr(event, 'tree')], events[-1].counters)\n"
    )
    outputs = [
        subprocess.run(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[2] / "support",
            env={**os.environ, "PYTHONHASHSEED": hashing},
            capture_output=True,
            text=True,
            check=True,
            timeout=PATIENCE,
        ).stdout.splitlines()
        for hashing in ("1", "2")
    ]
    assert outputs[0] == outputs[1] and outputs[0][0] != outputs[0][1]


@dataclass
class End: ...


@dataclass
class Press:
    key: Literal[0, 1, 2, 3]
    rest: End | Press


CODE = [3, 1, 0, 2, 2, 1, 3, 0, 1, 1, 2, 0, 3, 3]


def lock(hinted):
    """Every run takes the same branches, so only a hint can tell how much of the code is right."""

    def evaluate(presses):
        right = 0
        while isinstance(presses, Press):
            right = (right + 1) * (presses.key == CODE[right % len(CODE)])
            presses = presses.rest
        if hinted:
            sometimes_each("right so far", right)
        sometimes(right == 3, "three")
        if right == len(CODE):
            raise Stuck

    return job_for(Language(End | Press, lambda program: None, evaluate))


def test_naming_the_state_that_matters_gets_a_stuck_search_through():
    def stop(event):
        return isinstance(event, Found) or after(20_000)(event)

    assert finds(events_of(explore, lock(hinted=True), stop))
    assert not finds(events_of(explore, lock(hinted=False), after(5_000)))


def test_the_search_goes_on_until_every_goal_is_met():
    job = lock(hinted=True)
    goals = frozenset({Reaches("three")}), frozenset({Contains("Press")})
    events = finds(events_of(explore, replace(job, question=replace(job.question, goals=goals))))
    assert {event.goal: size_of(event.tree) for event in events if not event.provisional} == {0: 4, 1: 2}


def test_the_number_of_buckets_is_bounded(monkeypatch):
    monkeypatch.setattr(corpus, "_CAPACITY", 10)
    job = job_for(replace(stlc.language, evaluate=lambda program: sometimes_each("all", repr(program))))
    assert events_of(explore, job, after(2_000))[-1].counters["buckets"] <= 2 * 10 * len(corpus.Family)

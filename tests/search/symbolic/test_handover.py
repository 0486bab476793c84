"""A bound that is searched in parts on a spare core is covered by them, whatever becomes of their processes."""

import contextlib
import os
import time
from dataclasses import dataclass
from typing import Literal

import psutil
import pytest

from tcverify.interpreter.signals import Restart
from tcverify.model.grammar import compile_grammar
from tcverify.model.syntax import build
from tcverify.runtime.host import forks
from tcverify.search.events import Found
from tcverify.search.question import Bounds, Job
from tcverify.search.symbolic.handover import Parts
from tcverify.search.symbolic.level import Knowledge, Level
from tcverify.soundness.claims import general_question

pytestmark = pytest.mark.skipif(not forks(), reason="parts are forked")


@dataclass(frozen=True)
class Walk:
    steps: Literal[0, 1, 2, 3, 4]
    colour: Literal["a", "b", "c", "d", "e", "f"]


def fails_only_for(bad, order=tuple):
    def guarantee(walk):
        taken = 0
        while taken < walk.steps:  # the second turn is unrolled in a later round
            taken += 1
            rest = walk.steps if taken == 2 and walk.colour == "d" else 0
            while rest > 1:  # and this loop's in a later one still
                rest -= 1
        return all((taken, colour) != bad for colour in order([walk.colour, "a"]))

    return guarantee


@pytest.fixture
def handed(monkeypatch):
    """Every round is handed over, if it may be, and no hasty query finds the witness first. Lists the parts."""
    monkeypatch.setattr("tcverify.search.symbolic.level._LARGE", 0)
    monkeypatch.setattr("tcverify.search.symbolic.handover._WORTH_A_PROCESS", 0)
    monkeypatch.setattr("tcverify.search.symbolic.handover._GROWTH", 1)
    improve, hand_over, cuts = Level.improve, Parts.hand_over, []
    monkeypatch.setattr(Level, "improve", lambda level, goal, conflicts: improve(level, goal, 0))
    monkeypatch.setattr(
        Parts, "hand_over", lambda parts, wanted, cut: (cuts.append(cut), hand_over(parts, wanted, cut))
    )
    return cuts


def events(guarantee, spare=True):
    question = general_question(compile_grammar(Walk), lambda walk: True, guarantee)
    knowledge = Knowledge(Job(question, Bounds(size=1), has_a_spare_core=spare))
    while True:
        with contextlib.suppress(Restart):
            yield from Level(knowledge, None, 1).decide([0], None)
            return


def witnesses(guarantee, spare=True):
    return [build(event.tree) for event in events(guarantee, spare) if isinstance(event, Found)]


@pytest.mark.parametrize("steps", range(5))
def test_a_lone_witness_is_found_in_whichever_part_it_lies(handed, steps):
    assert witnesses(fails_only_for((steps, "d"))) == [Walk(steps, "d")]
    assert handed


def test_parts_that_are_clear_are_not_searched_again(handed, monkeypatch):
    monkeypatch.setattr(Parts, "abandon", lambda parts: pytest.fail("the parts were given up"))
    assert witnesses(fails_only_for(None)) == []
    assert len(handed) > 1


@pytest.mark.parametrize("death", [lambda *_: os._exit(1), lambda *_: ()], ids=["killed", "silent"])
def test_a_part_whose_process_is_lost_is_not_covered(handed, monkeypatch, death):
    monkeypatch.setattr("tcverify.search.symbolic.handover._search", death)
    assert witnesses(fails_only_for((0, "d"))) == [Walk(0, "d")]
    assert handed


def test_nothing_is_handed_over_without_a_spare_core(handed):
    assert witnesses(fails_only_for((1, "d")), spare=False) == [Walk(1, "d")]
    assert not handed


def test_nothing_is_handed_over_where_the_order_of_a_set_is_chosen(handed):
    assert witnesses(fails_only_for(None, order=set)) == []
    assert not handed


def test_no_part_outlives_a_search_that_is_closed(handed, monkeypatch):
    monkeypatch.setattr("tcverify.search.symbolic.handover._search", lambda *_: [time.sleep(20)])
    before, search = set(psutil.Process().children()), events(fails_only_for(None))
    while not handed:
        next(search)
    assert set(psutil.Process().children()) > before
    search.close()
    assert set(psutil.Process().children()) <= before

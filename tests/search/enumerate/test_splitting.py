"""The parts of a split enumeration together cover its bound, and nothing is claimed until they do."""

from dataclasses import replace
from itertools import zip_longest

import pytest
from constructs.common import Pair, Term
from native_support import PATIENCE, events_of, job_for
from oracle import all_trees, brute_force
from tcverify.languages import arithmetic, ml, stlc

import tcverify
from tcverify.model.grammar import compile_grammar
from tcverify.model.outcomes import GOES_WRONG
from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import size_of
from tcverify.runtime.pool import isolated
from tcverify.search.assembling import Parts
from tcverify.search.enumerate import sweeping
from tcverify.search.events import Covered, PartCovered
from tcverify.search.question import Bounds, Job, Part
from tcverify.soundness.claims import general_question


def parts_of(job, total):
    return [replace(job, part=Part(number, total)) for number in range(total)]


def claims_of(job):
    return [event for event in events_of(sweeping, job) if isinstance(event, Covered | PartCovered)]


def runs_of(job):
    """For each run, the choices that it made, and how it ended."""

    def run():
        enumeration = sweeping.Enumeration(job)
        program = enumeration.program
        outcomes = enumeration.outcomes(job.bounds.depth or UNBOUNDED, job.bounds.size)
        return {program.outline(): (outcome.label, program.completions()) for outcome in outcomes}

    return isolated(run, PATIENCE)


@pytest.mark.parametrize("total", [2, 3])
@pytest.mark.parametrize(
    ("language", "size"), [(arithmetic.unchecked_if, 6), (stlc.unchecked_argument, 6), (ml.language, 4)]
)
@pytest.mark.slow
def test_the_parts_give_every_program_the_label_that_brute_force_does(language, size, total):
    job = job_for(language, size=size)
    shares = [runs_of(part) for part in parts_of(job, total)]
    runs = {outline: run for share in shares for outline, run in share.items()}
    assert sum(count for _, count in runs.values()) == len(all_trees(job.question.syntax, size=size))
    labels = list(brute_force(job.question, size=size).values())
    for label in set(labels):
        assert sum(count for each, count in runs.values() if each == label) == labels.count(label)
    assert all(len(share) < len(runs) for share in shares)


@pytest.mark.parametrize("bounds", [{"size": 6}, {"depth": 3, "size": 7}, {"depth": 2}])
@pytest.mark.slow
def test_a_bound_is_covered_only_when_every_part_has_covered_it(bounds):
    job, parts = job_for(stlc.language, **bounds), Parts()
    *others, last = map(claims_of, parts_of(job, 3))
    assert not any(parts.add(event) for events in zip_longest(*others) for event in events if event)
    assert [parts.add(event) for event in last][-1] == claims_of(job)[-1]


def looks(order):
    def walk(term):
        return not isinstance(term, Pair) or all(walk(getattr(term, side)) for side in order)

    return Job(general_question(compile_grammar(Term), lambda term: True, walk), Bounds(size=7))


def test_parts_that_look_in_different_orders_cover_nothing():
    parts = Parts()
    for event in claims_of(parts_of(looks(["left", "right"]), 2)[0]):
        parts.add(event)
    assert [parts.add(event) for event in claims_of(parts_of(looks(["right", "left"]), 2)[1])][-1] is None
    assert parts.disagree


@pytest.mark.parametrize("language", [stlc.language, stlc.unchecked_argument])
def test_a_split_search_agrees_with_brute_force(language, monkeypatch):
    monkeypatch.setattr("tcverify.search.policy.usable_cores", lambda: 3)
    labels = brute_force(job_for(language).question, size=6)
    sizes = sorted(size_of(tree) for tree, label in labels.items() if label in GOES_WRONG)
    result = tcverify.check(language, size=6, engine="enumerate", jobs=3, timeout=PATIENCE)
    assert [(each.size, each.minimal) for each in result.findings] == [(size, True) for size in sizes[:1]]
    assert result.verdict == ("counterexample" if sizes else "no-counterexample")

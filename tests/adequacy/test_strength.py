"""A pass states its strength, and a weak one reads as weak."""

import json
import operator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import pytest

import tcverify
from tcverify.adequacy import appraisal
from tcverify.adequacy.bench import Bench
from tcverify.adequacy.campaign import checker_of
from tcverify.adequacy.editing import Code, with_edits
from tcverify.adequacy.horizon import Distance, Horizon
from tcverify.adequacy.measuring import Measurement
from tcverify.adequacy.planting import mutants_of, plantings
from tcverify.adequacy.reshaping import cuts
from tcverify.adequacy.weakness import Doubts, weakness_of
from tcverify.errors import Stopped
from tcverify.model.outcomes import Verdict
from tcverify.model.reading import read_program
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import size_of, subtrees
from tcverify.report.result import Result, Searched
from tcverify.report.strength import Sampled
from tcverify.runtime.pool import isolated
from tcverify.search.events import AnySize
from tcverify.search.options import Options
from tcverify.search.runner import Runner
from tcverify.soundness.claims import soundness_question
from tcverify.soundness.counterexamples import search_language

pytestmark = pytest.mark.usefixtures("unhurried")

THREADED = str(Path(__file__).parents[1] / "support/threaded.py")
LISTS = """\
import os
from dataclasses import dataclass
from tcverify import IllTyped, Language

@dataclass
class Row:
    cells: list[bool]

def check(row):
    if len(row.cells) > 3:
        raise IllTyped("too long")
    if row.cells == [True]:
        raise IllTyped("needless")

def fatal(row):
    if row.cells:
        raise IllTyped
    if row.cells:
        os._exit(9)

def run(row):
    return (0, 1, 2, 3)[len(row.cells)]

language = Language(Row, check, run)
needless = Language(Row, check, run, width=4)
exits = Language(Row, fatal, run)
"""


def job_of(name, **options):
    options = Options(**options)
    language, _ = options.load(name)
    return language, options.job(language, soundness_question(language, options.syntax(language), 64))


def measured(name, horizon, kept=(), sampled=None, examples=()):
    """For a search that covered `horizon`, which is a function of the grammar."""
    language, job = job_of(name)
    syntax = job.question.syntax
    job = replace(
        job, bounds=replace(job.bounds, depth=None), examples=tuple(read_program(e, syntax) for e in examples)
    )
    kept = tuple(read_program(each, syntax) for each in kept)
    measurement = Measurement(language.same_type, job, horizon(syntax), kept, sampled, 3000, 600)
    return isolated(measurement.take, None, shared=[*syntax.rules, *syntax.sorts])


@pytest.fixture
def lists(tmp_path):
    (tmp_path / "lists.py").write_text(LISTS)
    return str(tmp_path / "lists.py")


def test_a_pass_with_room_to_spare_catches_every_planted_bug(cli):
    ran = cli("check arithmetic --depth 4 --strict --json")
    strength = ran.json["strength"]
    assert (ran.code, ran.json["warnings"], strength["untested"], strength["weak"]) == (0, [], [], False)
    assert strength["killed"] == strength["planted"] >= 12


def test_a_shallow_pass_is_weak_beside_its_headline_and_names_the_premise_and_the_remedy():
    result = tcverify.check("arithmetic", depth=2, engine="enumerate")
    strength = result.to_json()["strength"]
    (premise,) = strength["untested"]
    assert "self.expect(otherwise, result)" in Path(premise["file"]).read_text().split("\n")[premise["line"] - 1]
    assert (premise["rule"], strength["advice"]) == ("Checker.type_of_branches", "--depth 3")
    assert strength["planted"] - strength["killed"] == len(strength["survivors"]) > 0
    assert repr(result).split("\n")[1] == f"warning: {result.warnings[0]}"
    assert repr(result).count("this pass is weak") == result._repr_html_().count("this pass is weak") == 1
    result.judge_strictly()
    assert result.verdict == "inconclusive"


@pytest.mark.slow
def test_no_more_is_counted_as_caught_than_mutate_kills():
    strength = tcverify.check("arithmetic", size=3, engine="enumerate").strength
    mutants = tcverify.mutate("arithmetic", size=3, engine="enumerate", timeout=300).extra["mutants"]
    survivors = [each for each in mutants if each["status"] != "killed"]
    assert sorted(each.line for each in strength.survivors) == [each["line"] for each in survivors]
    assert all(each["witness"] and each["effect"] for each in survivors)


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("arithmetic:unchecked-if", {"size": 4}),
        ("let-arithmetic:no-shadowing", {"depth": 3}),
        ("stlc:dynamic-scope", {"depth": 4}),
        (f"{Path(THREADED).parent}/pitfalls/shared_environment.py:buggy", {"depth": 3}),
        ("ml:no-value-restriction", {"size": 4}),
    ],
)
def test_a_pass_of_a_buggy_language_is_weak(name, bound):
    result = tcverify.check(name, **bound)
    assert (result.verdict, result.strength.weak) == ("no-counterexample", True)


def test_a_counterexample_met_outside_the_bounds_is_shown():
    result = tcverify.check("arithmetic:unchecked-if", depth=2, engine="enumerate")
    assert result.verdict == "no-counterexample"
    assert "there is a counterexample outside these bounds (stuck, " in result.warnings[0]


def test_a_counterexample_met_inside_the_bounds_overturns_the_pass(monkeypatch, tmp_path):
    passed = search_language("arithmetic", Options(depth=3, engine="enumerate", size=5))
    language, job = job_of("arithmetic:unchecked-if", depth=3)
    mistaken = passed._replace(language=language, job=job)
    mistaken.answer.covered, mistaken.answer.audit = replace(passed.answer.covered, depth=9, size=None), None
    monkeypatch.setattr(appraisal, "search_language", lambda *_: mistaken)
    result = tcverify.check(language, corpus=tmp_path)
    assert (result.verdict, result.findings[0].kind, result.strength) == ("counterexample", "stuck", None)
    assert len(list((tmp_path / "findings").iterdir())) == 1


@pytest.mark.slow
def test_a_hang_while_measuring_costs_only_the_strength(lists, monkeypatch):
    monkeypatch.setattr(appraisal, "_MOST_SECONDS", 0.5)
    Path(lists).write_text(LISTS.replace("os._exit(9)", "sum(range(1 << 60))"))
    result = tcverify.check(f"{lists}:exits", engine="enumerate")
    assert (result.verdict, result.strength) == ("no-counterexample", None)
    assert "timed out" in result.notes[-1]


def test_a_premise_that_only_a_longer_list_needs_asks_for_width(lists):
    strength = tcverify.check(lists, engine="enumerate").strength
    assert (strength.advice, [each.line for each in strength.untested]) == ("--width 4", [10])


def test_a_claim_for_all_types_is_weak_if_a_planted_bug_needs_a_longer_list(lists):
    result = tcverify.check(lists, engine="rules")
    assert (result.any_size.type_depth, result.strength.weak, result.strength.advice) == (None, True, "--width 4")


def test_no_claim_for_any_size_stands_beside_a_program_whose_replay_is_cut_off(lists, monkeypatch):
    def cut_off(*_):
        raise Stopped.after(3)

    monkeypatch.setattr("tcverify.search.replay.replay", cut_off)
    Path(lists).write_text(LISTS.replace("> 3", "> 4"))
    result = tcverify.check(lists, engine="rules")
    assert (result.verdict, result.any_size) == ("inconclusive", None)


def test_no_claim_for_any_size_stands_beside_a_counterexample_with_a_longer_list(lists):
    Path(lists).write_text(LISTS.replace("> 3", "> 4"))
    assert tcverify.check(lists, engine="rules").verdict == "counterexample"
    alone = tcverify.check(lists, engine="rules", width=3)
    assert (alone.verdict, alone.any_size) == ("inconclusive", None)
    bounded = tcverify.check(lists, size=3, type_depth=2)
    assert (bounded.verdict, bounded.any_size, bounded.strength.advice) == ("no-counterexample", None, "--width 4")


@pytest.mark.slow
@pytest.mark.parametrize("command", [tcverify.check, partial(tcverify.diff, reference="stlc")])
def test_a_shallow_pass_beside_known_findings_is_weak(command, tmp_path):
    report = command("stlc:unchecked-argument", size=6, engine="enumerate").to_json()
    (known := tmp_path / "known.json").write_text(json.dumps(report))
    result = command("stlc:unchecked-argument", size=3, engine="enumerate", known=known)
    assert (result.verdict, result.strength.weak, len(result.warnings) > 0) == ("only-known", True, True)
    assert not any("goes wrong" in warning for warning in result.warnings)


def test_what_needs_no_planted_bug_is_said_of_completeness():
    result = tcverify.check("arithmetic", size=2, completeness=True, sketch="(succ ?)", engine="enumerate")
    assert "says nothing of programs of another form" in result.weakness


def test_a_needless_premise_is_no_weakness(lists):
    result = tcverify.check(f"{lists}:needless", engine="enumerate", strict=True)
    (survivor,) = result.strength.survivors
    assert (result.verdict, result.strength.untested) == ("no-counterexample", [])
    assert (survivor.line, survivor.effect, survivor.example) == (12, "accepts-more", "(row [true])")


def test_a_failure_to_measure_costs_only_the_strength(lists):
    result = tcverify.check(f"{lists}:exits", engine="enumerate", strict=True)
    assert (result.verdict, result.to_json()["strength"]) == ("no-counterexample", None)
    assert "not measured" in result.notes[-1]


def test_only_a_pass_of_soundness_is_measured():
    assert tcverify.check("arithmetic:unchecked-if", depth=3).to_json()["strength"] is None
    assert tcverify.check("arithmetic", size=2, completeness=True).strength is None


def test_diff_plants_its_bugs_in_the_reference():
    shallow, deep = (tcverify.diff("arithmetic", "arithmetic", size=size, engine="enumerate") for size in (2, 6))
    assert (shallow.strength.advice, deep.warnings) == ("--size 4", [])
    assert shallow.strength.killed < deep.strength.killed == deep.strength.planted


@pytest.mark.slow
def test_mutate_tells_stricter_survivors_from_laxer_ones():
    result = tcverify.mutate(THREADED, size=3, engine="enumerate", timeout=600)
    effects = {each["diff"][1][1:].strip(): each["effect"] for each in result.extra["mutants"]}
    assert effects["return all((name != other and (not used)) for other in used)"] == "rejects-more"
    assert effects["return Both(rename(first, name, depth), rename(second, name, depth))"] == "no-difference"
    assert "accepts-more" in effects.values()
    assert "only rejecting more" in repr(result)


def test_a_bug_behind_the_switch_is_the_bug_that_mutate_plants():
    _, job = job_of(THREADED)
    code, trees = Code(job.question), list(islice(Space(job.question.syntax).smallest(), 0, 1500, 5))
    checker = checker_of(code, job)
    bugs, mutants = plantings(code, checker), mutants_of(code, checker)
    assert {bug.change for bug in bugs} >= {
        "be off by one",
        "confuse and with or",
        "drop an operand",
        "forget an update",
        "ignore a side condition",
        "make a relation hold",
        "skip a recursive call",
        "stop short of a fixed point",
    }

    def switched():
        bench = Bench(job, bugs, operator.eq)
        return [[bench.run(tree, mutant.number).label for tree in trees] for mutant in mutants]

    def edited():
        questions = (with_edits(job, {mutant.file: [mutant.edit]}).question for mutant in mutants)
        return [[run.label for run in map(Runner(question, 64).run, trees)] for question in questions]

    labels = isolated(switched, None)
    assert labels == isolated(edited, None)
    assert len(set(map(tuple, labels))) > 5


def test_guided_search_is_credited_only_with_what_it_reached():
    def shallow(syntax):
        return Horizon(syntax, ((2, None),))

    large, small = ["(succ " * 12 + "zero" + ")" * 12], ["(succ zero)"]
    many, few = Sampled(100_000, 50_000), Sampled(100, 50)
    strength = measured("arithmetic", shallow, large, many).strength
    assert (strength.killed, strength.killed_by_sampling) == (strength.planted, 7)
    for kept, sampled in ((small, many), (large, few)):
        assert measured("arithmetic", shallow, kept, sampled).strength.killed == strength.planted - 7


def test_a_claim_for_any_size_catches_bugs_only_to_its_depth_of_types():
    killed = [
        measured("stlc", lambda syntax, depth=depth: Horizon(syntax, (), AnySize(depth, 0))).strength.killed
        for depth in (1, 3)
    ]
    assert 0 < killed[0] < killed[1]


def test_an_example_outside_the_bounds_makes_a_pass_weak():
    deep = "(succ (succ (succ (succ (succ zero)))))"
    strength, doubts = measured("arithmetic", lambda syntax: Horizon(syntax, ((4, None),)), examples=["zero", deep])
    _, job = job_of("arithmetic", depth=4)
    doubts.examples = [read_program(deep, job.question.syntax)]
    weakness = weakness_of(job, Horizon(job.question.syntax, ((4, None),)), doubts, 30, False)
    assert (strength.examples_outside, weakness.advice) == ([deep], "--depth 6")


def test_a_search_with_no_bound_says_that_the_rest_was_sampled():
    _, job = job_of(THREADED)
    shallow = Horizon(job.question.syntax, ((3, None),))
    weakness = str(weakness_of(job, shallow, Doubts(), 5, True))
    assert "only depth 3, and the rest was only sampled. Try --timeout 50" in weakness
    assert weakness_of(job, replace(shallow, any_size=AnySize(None, 0)), Doubts(), 5, True) is None


@pytest.mark.parametrize(
    ("program", "excess"),
    [("(lam x (arrow nat (arrow nat nat)) zero)", ("--limit Type=", 3)), ("(succ (succ zero))", None)],
)
def test_a_program_is_placed_against_each_bound(program, excess):
    syntax = job_of("stlc")[1].question.syntax
    horizon, tree = Horizon(syntax, ((5, None),)), read_program(program, syntax)
    assert horizon.excesses(tree) == ([excess] if excess else [])
    assert horizon.distance(tree) is (Distance.OUTSIDE if excess else Distance.WELL_INSIDE)


@pytest.mark.parametrize("name", ["guards", "typescript", "fj"])
def test_every_cut_is_simpler_so_that_shrinking_ends(name):
    def bulk(tree):
        return size_of(tree), len(list(subtrees(tree)))

    space = Space(job_of(name)[1].question.syntax)
    sampler = Sampler(space, Random(0))
    trees = [sampler.tree(space.syntax.start, UNBOUNDED, 8) for _ in range(30)]
    pairs = [(bulk(cut), bulk(tree)) for tree in trees for cut in cuts(tree, space)]
    assert pairs
    assert all(after < before for after, before in pairs)


def test_a_pass_under_a_sketch_says_so():
    searched = Searched(4, None, 64, 3, {}, False, {}, sketch="(succ ?)")
    result = Result("check", "mine", Verdict.NO_COUNTEREXAMPLE, searched=searched)
    headline, bounds = repr(result).split("\n")
    assert "among programs of the form (succ ?) up to depth 4" in headline
    assert bounds.startswith("Bounds: only programs of the form (succ ?)")
    assert result.to_json()["searched"]["sketch"] == "(succ ?)"

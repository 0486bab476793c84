"""The models in benchmarks/suites: each listed witness exposes its bug, and the unmodified models are clean."""

import json
import subprocess
import sys

import pytest
from catalogue import FOLDER, Case, all_cases
from oracle import brute_force, label_of

import tcverify
from tcverify.model.outcomes import GOES_WRONG, Ending
from tcverify.model.reading import read_program
from tcverify.model.syntax import size_of
from tcverify.search.question import DEFAULT_FUEL
from tcverify.soundness.claims import soundness_question

CASES = {case.name: case for case in all_cases()}
BUGS = [name for name, case in CASES.items() if case.bug]


def question_of(case):
    return soundness_question(*case.load(), DEFAULT_FUEL)


def label(case, program):
    question = question_of(case)
    return label_of(question, read_program(program, question.syntax))


def test_the_suites_are_complete():
    suites = [CASES[name].suite for name in BUGS]
    assert [suites.count(suite) for suite in ("redex", "etna", "etna-multi")] == [34, 28, 28]


@pytest.mark.parametrize("name", BUGS)
def test_listed_witnesses_go_wrong_under_their_bug_alone(name):
    case = CASES[name]
    for witness in case.witnesses:
        assert label(case, witness) in GOES_WRONG
        # Etna's witnesses are well typed without the mutant too.
        assert label(case.unmodified, witness) in (
            {Ending.FINE, Ending.ALLOWED, Ending.SKIPPED} if case.suite == "redex" else {Ending.FINE}
        )


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("redex/stlc/unmodified", 6),
        ("redex/poly-stlc/unmodified", 5),
        ("redex/stlc-sub/unmodified", 6),
        ("redex/let-poly/unmodified", 5),
        ("etna/stlc/unmodified", 9),
        ("etna/fsub/unmodified", 7),
        ("etna-multi/stlc/unmodified", 9),
        ("etna-multi/fsub/unmodified", 7),
    ],
)
@pytest.mark.slow
def test_unmodified_models_have_no_small_counterexample(name, size):
    assert set(brute_force(question_of(CASES[name]), size=size).values()) - {Ending.ALLOWED} == {Ending.FINE}


@pytest.mark.parametrize("name", [name for name in BUGS if name.startswith("etna/") and CASES[name].listed_size() <= 7])
def test_least_sizes_agree_with_those_listed(name):
    labels = brute_force(question_of(CASES[name]), size=7)
    assert min(size_of(tree) for tree, end in labels.items() if end in GOES_WRONG) == CASES[name].listed_size()


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        pytest.param(
            "(app (app (fun a1 (let b (var a1) (fun a (app hd (var b))))) (num 0)) nil)",
            Ending.SKIPPED,
            id="no capture",
        ),
        pytest.param("(app tl (app (app cons (num 0)) nil))", Ending.FINE, id="a step may generalise"),
        pytest.param(
            "(fun a (app (app cons (var a)) (app (app cons (var a)) nil)))", Ending.FINE, id="a variable is itself"
        ),
        pytest.param(
            "(app (app set (app new (app new nil))) (app new nil))", Ending.FINE, id="a later location is stored"
        ),
        pytest.param(
            "(let a (app new (fun b (var b))) (app (app set (var a)) (fun b (app (app get (var a)) (var b)))))",
            Ending.FINE,
            id="a location holds itself",
        ),
        pytest.param("(app hd nil)", Ending.ALLOWED, id="error is allowed"),
    ],
)
def test_let_poly_is_repaired(program, expected):
    assert label(Case("redex", "let-poly"), program) == expected


def test_map_changes_the_type_of_a_list():
    one = "(app (app (at cons int) (num 1)) (at nil int))"
    program = f"(app (app (at (at map int) (arrow int int)) plus) {one})"
    assert label(Case("redex", "poly-stlc"), program) == Ending.FINE


@pytest.mark.parametrize(
    ("engine", "name", "least"),
    [
        ("symbolic", "redex/stlc/2", 5),
        ("symbolic", "redex/poly-stlc/1", 5),
        ("symbolic", "redex/stlc-sub/1", 5),
        ("symbolic", "etna/stlc/shift_var_all", 7),
        ("symbolic", "etna-multi/stlc/subst_var_none", 5),
        ("enumerate", "redex/stlc-sub/4", 7),
        ("enumerate", "redex/let-poly/1", 4),
        ("enumerate", "etna/stlc/shift_var_leq", 11),
        ("auto", "redex/let-poly/3", 3),
        ("auto", "etna/fsub/subst_var_flip", 7),
    ],
)
@pytest.mark.slow
def test_engines_find_a_least_witness_and_pass_the_unmodified_model(engine, name, least):
    case = CASES[name]
    (finding,) = tcverify.check(case.target, engine=engine, size=least, timeout=None).findings
    assert finding.size == least
    assert (
        tcverify.check(case.unmodified.target, engine=engine, size=least, timeout=None).verdict == "no-counterexample"
    )


def test_suites_run_in_parts_and_the_table_holds_them_all(tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("psutil")
    data = tmp_path / "results.json"
    command = [sys.executable, FOLDER.parent / "run_suites.py", "--only=tcverify", "--engine=enumerate", "--cap=120"]
    for part in ("redex/stlc/1", "etna/stlc/subst_var_none"):
        table = subprocess.run([*command, "--data", data, part], capture_output=True, text=True, check=True).stdout
    assert [record["size"] for record in json.loads(data.read_text()).values()] == [5, 3]
    assert "| enumerate | 3 | 3 | 0.076 s (ordered, recorded) |" in table
    assert "| stlc | subst_var_none |" in table
    assert "<svg" in data.with_suffix(".svg").read_text()

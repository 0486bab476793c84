"""`prove` on languages. What matters most is that nothing unsound is ever proved."""

import json
import operator
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import z3

import tcverify
from tcverify import UsageError
from tcverify.adequacy.campaign import checker_of
from tcverify.adequacy.editing import Code, with_edits
from tcverify.adequacy.planting import mutants_of
from tcverify.cli.app import dispatch
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.signals import Assumptions
from tcverify.interpreter.smt import Translator, unbounded
from tcverify.logic import horn
from tcverify.logic.circuit import Circuit
from tcverify.proof import attempt, theorem
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search import inquiry
from tcverify.search.options import Options
from tcverify.search.policy import Plan
from tcverify.soundness.claims import soundness_question

HERE = Path(__file__).parents[1] / "support/structural"
CHAINS, METHODS, COUNTING = (str(HERE / f"{name}.py") for name in ("chains", "methods", "counting"))


def prove(language, **options):
    return tcverify.prove(language, timeout=120, **options)


def rows(relation):
    return {row["type"]: row["values"] for row in relation["rows"]}


@pytest.fixture
def hasty(monkeypatch):
    """For languages that have no proof, on which Spacer would use all its time."""
    monkeypatch.setattr(attempt, "_SPACER_DECORATES", 0.1)
    monkeypatch.setattr(attempt, "_SPACER_DECIDES", 0.2)


def test_arithmetic_is_proved_with_its_canonical_forms(capfd, tmp_path):
    assert dispatch(["prove", "arithmetic", "--json", "--smtlib", str(tmp_path / "clauses.smt2")]) == 0
    document = json.loads(capfd.readouterr().out)
    assert (document["command"], document["verdict"], document["findings"]) == ("prove", "proved", [])
    assert document["clauses"] == 7 + 1
    relation = rows(document["relation"][0])
    assert relation.pop("Nat") in (["any int"], ["n where n >= 0"])
    assert relation == {"Bool": ["False", "True"]}
    solver = z3.SolverFor("HORN")
    solver.from_file(str(tmp_path / "clauses.smt2"))
    assert solver.check() == z3.sat


def test_let_is_proved_with_a_relation_on_environments():
    result = prove("let-arithmetic")
    assert result.verdict == "proved"
    scope = result.extra["relation"][1]
    assert scope["names"] == ["x", "y"]
    assert rows(scope) == {"Bool": ["False", "True"], "Int": ["any int"], "unbound": ["unbound"]}


@pytest.mark.parametrize(
    "language",
    [CHAINS, METHODS, f"{COUNTING}:assumes", f"{COUNTING}:inner_functions", f"{COUNTING}:strings"],
    ids=lambda name: Path(name).name,
)
def test_other_styles_are_proved(language):
    assert prove(language).verdict == "proved"


def test_the_sign_of_an_integer_needs_no_solver():
    result = prove(COUNTING)
    assert (result.verdict, result.extra["method"]) == ("proved", "rules")
    assert rows(result.extra["relation"][0]) == {"'nat'": ["n where n >= 0"]}


@pytest.mark.parametrize("variant", ["saturates", "sized"])
def test_spacer_finds_other_facts_about_integers(variant):
    result = prove(f"{COUNTING}:{variant}")
    assert (result.verdict, result.extra["method"]) == ("proved", "spacer")


def test_has_type_is_tried_as_the_invariant(hasty):
    result = prove(f"{COUNTING}:even_by_type")
    assert (result.verdict, result.extra["method"]) == ("proved", "invariant")
    assert prove(f"{COUNTING}:not_kept", depth=2).verdict == "inconclusive"


def test_has_type_is_shown_of_values_that_nest():
    result = prove(f"{COUNTING}:nests_by_type")
    assert (result.verdict, result.extra["method"]) == ("proved", "rules")


def test_a_wrong_answer_from_spacer_is_not_believed(monkeypatch):
    def agreeable(system, seconds):
        return dict.fromkeys(system._symbols, z3.BoolVal(True))

    monkeypatch.setattr(horn.HornSystem, "spacer", agreeable)
    assert prove(f"{COUNTING}:deep_bug", depth=2).verdict == "inconclusive"


def test_an_example_that_goes_wrong_is_the_counterexample_though_a_proof_would_leave_it_out():
    language = load_language(f"{COUNTING}:few_literals")
    assert prove(replace(language, examples=["(literal 5)"])).verdict == "proved"
    result = prove(replace(language, examples=["(literal 5)", "(literal 77)"]))
    assert (result.verdict, result.engine, result.any_size) == ("counterexample", "examples", None)
    assert "(literal 77)" in repr(result)


def test_nothing_is_proved_beside_an_example_that_was_not_run(monkeypatch):
    monkeypatch.setattr("tcverify.search.trial.search", lambda job: os._exit(9))
    result = prove(replace(load_language(COUNTING), examples=["zero"]))
    assert (result.verdict, result.any_size) == ("inconclusive", None)
    assert "running the examples ended" in repr(result)


def test_a_proof_says_what_it_ranged_over():
    result = prove(f"{COUNTING}:few_literals")
    assert result.verdict == "proved"
    assert "with int in {1, 2}" in repr(result)


@pytest.mark.parametrize(
    ("language", "kind", "size"),
    [
        ("arithmetic:unchecked-if", "stuck", 5),
        ("let-arithmetic:no-shadowing", "stuck", 7),
        (f"{CHAINS}:nothing_allowed", "crash", 3),
        (f"{CHAINS}:wrong_has_type", "wrong-type", 2),
        (f"{CHAINS}:wrong_is_value", "stuck", 1),
        (f"{CHAINS}:open_checker", "crash", 1),
        (f"{CHAINS}:no_rejects", "checker-crash", 1),
        (f"{METHODS}:forgets_the_argument", "crash", 5),
        (f"{COUNTING}:orders_keys", "stuck", 3),
        (f"{COUNTING}:literals", "stuck", 1),  # only at 77, which `check` does not try
    ],
    ids=lambda each: str(each).rpartition(":")[2],
)
@pytest.mark.slow
def test_an_unsound_language_is_refuted_by_a_program(hasty, language, kind, size):
    result = prove(language, engine="symbolic")
    assert (result.verdict, result.findings[0].kind, result.findings[0].size) == ("counterexample", kind, size)


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ("deep_bug", "the induction fails at inc"),
        ("skips_a_child", "the induction fails"),
        ("crashes", "the induction fails at inc"),
        ("catches", "the induction fails"),
        ("peeks", "square looks at the syntax of its subterm"),
        ("loops", "loops, or recurses"),
        ("remembers", "mutable state"),
        ("rebinds", "rebinds a function"),
        ("compares_nodes", "by identity"),
        ("measures_text", "the induction fails at square"),
        ("spells", "too long to print"),
        ("floats", "does what cannot be modelled: comparing a float"),
        ("lists", "sum has a list"),
        ("small_step", "small-step"),
        ("rejects_all", "no well-typed program was found"),
    ],
)
def test_what_lies_beyond_the_bound_or_the_fragment_is_inconclusive(hasty, variant, cause):
    result = prove(f"{COUNTING}:{variant}", depth=1, engine="enumerate")
    assert result.verdict == "inconclusive"
    assert cause in result.reason


def test_values_that_nest_without_bound_are_proved_rule_by_rule():
    result = prove(f"{COUNTING}:nests")
    assert (result.verdict, result.extra["method"]) == ("proved", "rules")


def test_what_neither_method_can_take_is_blamed_on_its_constructor(capfd):
    assert dispatch(["prove", f"{COUNTING}:peeks", "--json"]) == 3
    document = json.loads(capfd.readouterr().out)
    assert (document["verdict"], document["constructor"]) == ("inconclusive", "square")


def test_the_api_takes_a_system_too():
    assert prove("arbiter").verdict == "proved"


def test_a_weak_invariant_is_shown_the_rule_that_breaks_it():
    result = prove(COUNTING, invariant="anything", depth=2)
    assert result.verdict == "inconclusive"
    instance = dict(result.extra["instance"])
    assert instance["rule"] == "(inc arg)"
    assert "running it gives -" in instance["given"]
    assert instance["then"].endswith("raises Stuck")
    assert prove(COUNTING, invariant="is_natural").verdict == "proved"


def test_an_invariant_extends_to_environments():
    def canonical(type_, value):
        return isinstance(value, bool) == (type_.name == "BOOL")

    assert prove("let-arithmetic", invariant=canonical).verdict == "proved"
    assert prove("let-arithmetic:no-shadowing", invariant=canonical, depth=2).verdict == "inconclusive"


def test_predicates_rescue_the_solver():
    assert prove(f"{COUNTING}:even", predicates=["is_natural"], depth=2).verdict == "inconclusive"
    assert prove(f"{COUNTING}:even", predicates=["is_natural", f"{COUNTING}:is_even"]).verdict == "proved"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"invariant": "is_naturel"}, "is-natural"),
        ({"invariant": "nat"}, "two arguments"),
        ({"invariant": "anything", "predicates": ["is_even"]}, "not both"),
    ],
)
def test_bad_help_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        prove(COUNTING, **options)


def test_a_failed_export_does_not_hide_the_proof(tmp_path):
    result = prove(f"{COUNTING}:few_literals", smtlib=tmp_path)
    assert result.verdict == "proved"
    assert "cannot write" in result.warnings[0]


@pytest.mark.parametrize("name", ["arithmetic", "let-arithmetic"])
@pytest.mark.slow
def test_no_mutant_that_check_kills_is_proved(hasty, name):
    language, options = load_language(name), Options(depth=4)
    question = soundness_question(language, options.syntax(language), 64)
    job, code = options.job(language, question), Code(question)
    mutants, proved = mutants_of(code, checker_of(code, job)), 0
    for mutant in mutants:
        edited = with_edits(job, {mutant.file: [mutant.edit]})
        trying = partial(theorem._try, language, edited, edited, True, [], False, None)
        outcome = isolated(trying, None, shared=question.syntax.rules)[0]
        assert outcome.outside is None
        if outcome.proved:
            proved += 1
            assert not inquiry.search(edited, Plan(timeout=None)).witnesses, mutant.after
    assert len(mutants) - proved >= 15


@pytest.mark.parametrize("function", [operator.floordiv, operator.mod, operator.sub, max, min])
def test_z3_computes_as_python_does(function):
    pool = Pool(Circuit(), Assumptions())
    translator, variables = Translator(pool), [unbounded(pool), unbounded(pool)]
    term = translator.integer(pool.lazy(pool.int, function, *variables))
    for numbers in [(a, b) for a in (-7, -6, 0, 7) for b in (-3, -1, 2)]:
        pairs = [(translator.integer(v), z3.IntVal(n)) for v, n in zip(variables, numbers, strict=True)]
        assert z3.simplify(z3.substitute(term, *pairs)).as_long() == function(*numbers)

"""What goes into a judgement and what comes out, for checkers in many styles."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from tcverify.explain.retracing import explain
from tcverify.model.examples import read_examples
from tcverify.model.grammar import compile_grammar
from tcverify.report.indented import explanation_text
from tcverify.runtime.loading import load_language

ROOT = Path(__file__).parent.parent.parent
IDENTITY = "(app (lam x (var x)) (num 1))"
LET = "(let x (num 1) (add (var x) (num 0)))"


def explained(language, program):
    language = load_language(f"{ROOT}/tests/cases/{language}") if isinstance(language, str) else language
    syntax = compile_grammar(language.grammar, language.width)
    return explain(language, syntax, read_examples([program], syntax)[0], 64)


def lines(language, program):
    """Each line of the explanation, less its indentation and its rule's name, with | between columns."""
    text = explanation_text(explained(language, program))
    return [re.sub(" {2,}", " | ", re.sub(r"   \[\w+\]$", "", line).strip()) for line in text.split("\n")]


DERIVATIONS = {
    "checking against synthesis": (
        "deep/gradual.py",
        "(app (ann (lam x (var x)) (arrow dyn dyn)) (num 0))",
        ["⊢ (lam x (var x)) ⇐ (? → ?)", "⊢ (num 0) ⇒ Int ⇐ ? ⇝ (cast (num 0) Int ?)"],
    ),
    "bidirectional methods": ("reports/styles.py:methods", LET, ["⊢ (num 1) ⇒ int", "x: int ⊢ (var x) ⇐ int"]),
    "types that are terms": (
        "reports/styles.py:dependent",
        "(the (pi star star) (fn (ix 0)))",
        ["⊢ (fn (ix 0)) ⇐ (pi star star)", "star ⊢ (ix 0) ⇐ star"],
    ),
    "a set that is threaded": (
        "deep/affine.py",
        "(let x new (pair (var x) unit))",
        ["x: Box; {} ⊢ (var x) : Box ⊣ {x}", "x: Box; {x} ⊢ unit : ()"],
    ),
    "a leftover context": ("reports/styles.py:linear", LET, ["x: int ⊢ (var x) : int ⊣ ∅", "⊢ (num 0) : int"]),
    "statements": (
        "deep/flow.py",
        "(program [(if (var h) [(assign m (num 0))] [])])",
        ["{h} ⊢ (var h) : True", "{h}; pc=True ⊢ (assign m (num 0)) ⊣ {h, m}"],
    ),
    "a stack in an attribute": (
        "deep/wasm.py",
        "(func [i32] [(const i32 0) (const i32 1) (add i32)])",
        ["[i32, i32] ⊢ (add i32) ⊣ [i32]", "(add i32) | stack = [(i32, 0), (i32, 1)] | stack = [(i32, 1)]"],
    ),
    "rules inside a loop, and a global stack": (
        "reports/styles.py:forth",
        "(program [(push 1) dup add])",
        ["1 ⊢ dup ⊣ 2", "2 ⊢ add ⊣ 1", "add | STACK = [1, 1] | STACK = [2]"],
    ),
    "a result in an attribute, and a store": (
        "reports/styles.py:collecting",
        LET,
        ["x: int ⊢ (var x) : int", "(num 0) | x = 0, heap = [1] | 1; heap = [1, 0]"],
    ),
    "types written on nodes": ("reports/adapted.py:records", "(pred zero)", ["⊢ (pred zero) : Nat", "⊢ zero : Nat"]),
    "substitutions": ("reports/terms.py:algorithm_w", IDENTITY, ["x: int ⊢ (var x) : int"]),
    "constraints": ("reports/terms.py:constraints", IDENTITY, ["[] ⊢ (lam x (var x)) : (int -> int)"]),
    "a core language": (
        "reports/terms.py:elaborated",
        IDENTITY,
        ["x: int ⊢ (var x) : int ⇝ (ref x)", "(ref x) | x' = 1 | ✗ fails here"],
    ),
    "compiled code": (
        "reports/terms.py:compiled",
        IDENTITY,
        ["[(push 1), (load 1), slide]", "(load 1) | stack = [1] | ✗ fails here"],
    ),
    "Python source": (
        "reports/adapted.py:python",
        "(plus one text)",
        ["⊢ 1 + 'a' ✗", "⊢ 'a' : str", "✗ fails here: int + str"],
    ),
    "source with its own parser": ("reports/adapted.py:parsed", "(plus one one)", ["⊢ (leaf 1) : int"]),
}


@pytest.mark.parametrize(("language", "program", "expected"), DERIVATIONS.values(), ids=DERIVATIONS)
def test_the_form_of_a_judgement_is_recovered(language, program, expected):
    shown = lines(language, program)
    assert [line for line in expected if line not in shown] == [], "\n".join(shown)


def test_linked_variables_are_followed_and_unsolved_ones_are_named():
    language = load_language(f"{ROOT}/benchmarks/deep/inference.py")
    assert explained(language, "(fun x (var x))").type == "function(?a, ?a)"
    assert "⊢ (fun x (var x)) : function(int, int)" in lines(language, "(call (fun x (var x)) (lit 0))")


def test_two_runs_are_kept_apart_with_their_statements():
    program = "(program [(while (num 1) [(if (var h) [break] []) (assign l (num 1)) break])])"
    first, second = explained("deep/flow.py:secret_break", program).run.root.premises
    assert (first.term[:6], dict(first.context)["h"], second.term[:6], dict(second.context)["h"]) == (
        ("run 1:", "0", "run 2:", "1")
    )
    assert [each.constructor for each in first.premises[0].premises] == ["num", "if", "assign", "break"]
    assert [each.constructor for each in second.premises[0].premises] == ["num", "if"]


def test_an_elaborator_that_the_evaluator_calls_is_no_part_of_the_run():
    program = "(app (ann (ann (lam x (succ (var x))) (arrow int int)) (arrow dyn int)) (num 0))"
    explanation = explained("deep/gradual.py:skip_cast", program)
    assert {each.function for each in explanation.run.root.walk()} == {"ev"}
    assert "cast" in [each.constructor for each in explanation.run.root.walk()]
    assert explanation.culprit == (0, 0, 0, 1)


def test_an_exception_that_is_caught_is_not_the_failure():
    explanation = explained("deep/wasm.py:loop_label", "(func [] [(const i32 0) (loop [i32] [] [drop (br 0)])])")
    assert [each.constructor for each in explanation.run.failing] == ["func", "loop"]
    assert "raises Branch" in explanation_text(explanation)


def test_the_elaborated_term_is_apart_from_the_type_and_leads_back_to_its_source():
    explanation = explained("reports/terms.py:elaborated", IDENTITY)
    assert (explanation.type, explanation.elaborated) == ("int", "(bind x' (const 1) (ref x))")
    assert explanation.culprit == (0, 1)


def test_small_steps_begin_at_the_elaborated_term():
    explanation = explained("reports/terms.py:stepped", IDENTITY)
    assert explanation.steps == [("(bind x' (const 1) (ref x))", "int"), ("(ref x)", "")]
    assert explanation.message == "no rule applies to (ref x)"


def test_a_failure_to_elaborate_is_placed():
    def elaborate(program, checked):
        raise KeyError("no core")

    explanation = explained(replace(load_language("arithmetic"), elaborate=elaborate), "zero")
    assert (explanation.message, explanation.place.function) == ("KeyError: 'no core'", "elaborate")


def test_a_result_that_is_no_value_shows_its_parts_and_the_evaluators_line():
    explanation = explained("reports/adapted.py:records", "(record (pred zero))")
    assert explanation.message == "the result, (record [[a (pred zero)] [b zero]]), is not a value"
    assert explanation.place.function == "normalise"

"""A language's examples are run before any search, whatever the engine and the bounds."""

import os
from dataclasses import dataclass, replace

import pytest
from tcverify.languages import arithmetic, stlc
from tcverify.languages.arithmetic import False_, If, Succ, True_, Zero

import tcverify
from tcverify import Grammar, Language, Stuck, UsageError
from tcverify.model.examples import read_examples
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr

GOES_WRONG = "(succ (succ (succ (if true (iszero zero) (succ zero)))))"


@dataclass(frozen=True)
class Sum:
    terms: tuple[int, ...]


def evaluate(program):
    if len(program.terms) > 4 and 77 in program.terms:
        raise Stuck


def sums(*examples):
    return Language(Sum, lambda program: "int", evaluate, examples=examples)


@pytest.mark.parametrize("engine", ["auto", "symbolic", "enumerate", "explore", "rules"])
@pytest.mark.slow
def test_one_outside_the_bounds_is_a_finding_shrunk_but_not_minimal(engine, monkeypatch):
    monkeypatch.setattr("tcverify.search.policy.minimising_seconds", lambda *_: 0.2)
    language = replace(arithmetic.unchecked_if, examples=["zero", GOES_WRONG])
    result = tcverify.check(language, engine=engine, depth=2, timeout=120)
    assert [(finding.size, finding.minimal) for finding in result.findings] == [(5, False)]
    assert any("outside the bounds" in note for note in result.notes)


def test_it_is_minimal_once_an_engine_shows_that():
    language = replace(arithmetic.unchecked_if, examples=[Succ(Succ(If(True_(), False_(), Zero())))])
    result = tcverify.check(language, engine="enumerate", depth=4)
    assert [(finding.size, finding.minimal) for finding in result.findings] == [(5, True)]


@pytest.mark.parametrize("start", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
@pytest.mark.slow
def test_it_may_have_longer_lists_and_other_literals(start, monkeypatch):
    monkeypatch.setenv("TCVERIFY_START", start)
    result = tcverify.check(sums(Sum((5, 6, 77, 8, 9, 10))), engine="enumerate", timeout=120)
    assert 77 in result.counterexample.terms
    assert not result.findings[0].minimal


def test_one_that_is_ill_typed_gets_a_note_and_the_pass_stands():
    result = tcverify.check(replace(arithmetic.language, examples=["(succ true)", "zero"]), depth=2, engine="enumerate")
    assert result.verdict == "no-counterexample"
    assert "the example (succ true) is rejected, and so never run" in result.notes


def test_one_that_ends_the_process_is_no_pass():
    language = Language(Sum, lambda program: None, lambda p: 77 in p.terms and os._exit(9), examples=["(sum [77])"])
    result = tcverify.check(language, depth=1)
    assert result.verdict == "inconclusive"
    assert "status 9" in result.reason


def test_cover_calls_no_failure_unreachable_that_an_example_reaches():
    result = tcverify.cover(sums(Sum((77,) * 5)), depth=1, engine="enumerate")
    assert result.verdict == "counterexample"
    assert "never-fails" not in [row["status"] for row in result.extra["coverage"]]


def test_one_outside_the_sketch_is_skipped_with_a_note():
    language = replace(arithmetic.unchecked_if, examples=[GOES_WRONG])
    assert tcverify.check(language, sketch="(succ (succ ?))", size=3).findings[0].program.startswith("(succ (succ ")
    result = tcverify.check(language, sketch="(pred ?)", size=3)
    assert (result.verdict, result.notes[0]) == ("no-counterexample", "skipped 1 example outside the sketch")


@pytest.mark.parametrize("owner", ["student", "reference"])
@pytest.mark.slow
def test_diff_runs_those_of_both_languages(owner):
    pair = {"student": arithmetic.unchecked_if, "reference": arithmetic.language}
    pair[owner] = replace(pair[owner], examples=[GOES_WRONG])
    assert "accepts-too-much" in [each.kind for each in tcverify.diff(*pair.values(), size=2).findings]


def test_objects_are_read_through_plain_classes_and_functions():
    class Operation:
        def __init__(self, symbol, a, b):
            self.symbol, self.operands = symbol, [a, b]

    class Block:
        def __init__(self, items):
            self.items = tuple(items)

    def plus(a, b):
        return Operation("+", a, b)

    def times(a, b):
        return Operation("*", a, b)

    alternatives = [0, (plus, "term", "term"), (times, "term", "term"), (Block, ["term"])]
    syntax = compile_grammar(Grammar("term", term=alternatives))
    [tree] = read_examples([Block([times(1, plus(0, 2))])], syntax)
    assert to_sexpr(tree, syntax.start) == "(block [(times 1 (plus 0 2))])"


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        (["zero", "(suc zero)"], r"cannot read example 2, \(suc zero\): .* Did you mean succ"),
        ([Succ(stlc.Zero())], r"cannot read example 1, Succ\(arg=Zero\(\)\): the grammar cannot make Zero\(\)"),
        ([3], "cannot read example 1, 3"),
        ("zero", "examples must be a list"),
    ],
)
def test_one_that_cannot_be_read_is_named(examples, message):
    with pytest.raises(UsageError, match=message):
        tcverify.check(replace(arithmetic.language, examples=examples))

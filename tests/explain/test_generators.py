"""Checkers and evaluators that are written as generators, and other things that are easily misread."""

from pathlib import Path

import pytest

import tcverify

TRAMPOLINED = Path(__file__).parents[1] / "cases" / "blame" / "trampolined.py"


def test_each_generator_of_a_trampoline_is_a_judgement():
    result = tcverify.run(TRAMPOLINED, "(let x (lit y) (size (var x)))")
    text = result.text()
    assert "    x: text ⊢ (size (var x)) : number   [size]\n      x: text ⊢ (var x) : text   [var]" in text
    assert [each.result for each in result.explanation.run.root.walk()] == ["1", "'y'", "1", "'y'"]


def test_a_premise_that_fails_ends_the_generators_that_wait_for_it():
    root = tcverify.run(TRAMPOLINED, "(pair (lit 0) (second (lit 0)))").explanation.typing.root
    assert [each.result for each in root.walk()] == [None, "number", None, "number"]


def constraints(term):
    if isinstance(term, list):
        yield (yield from constraints(term[1])), "int"
    return "str" if term == "text" else "int"


def solve(term):
    for found, wanted in constraints(term):
        if found != wanted:
            raise tcverify.IllTyped(found)


def negate(term):
    return ["negate", term]


def test_a_constraint_that_fails_is_laid_at_the_rule_that_yielded_it():
    language = tcverify.Language(tcverify.Grammar("term", term=[1, "text", (negate, "term")]), solve)
    typing = tcverify.run(language, "(negate (negate text))").explanation.typing
    assert typing.failing[-1].term == "(negate text)"


def test_blame_follows_a_value_through_generators(tmp_path):
    source = TRAMPOLINED.read_text(encoding="utf-8").replace("return parts[1]", "return parts[0]")
    (tmp_path / "lang.py").write_text(source, encoding="utf-8")
    (finding,) = tcverify.run(tmp_path / "lang.py", "(size (second (pair (lit x) (lit 0))))").findings
    assert finding.blame[0].rule == "infer, case Second"
    assert not any(each.rule.startswith(("drive", "lambda")) for each in finding.blame)
    assert finding.explanation.blame.story.startswith("`(lit 0)` has type number; the rule for `second` gives it")


def test_a_string_is_quoted_for_a_reader_and_not_in_json():
    result = tcverify.run(TRAMPOLINED, "(lit x)")
    assert ("'x'" in result.text().split("\n")[1], result.to_json()["value"]) == (True, "x")


def check_statement(word):
    if word == "bad":
        raise tcverify.IllTyped(word)


def type_or_none(word):
    if word != "worse":
        return "unit"


@pytest.mark.parametrize(("checker", "is_hinted"), [(check_statement, False), (type_or_none, True)])
def test_none_is_taken_for_a_rejection_only_from_a_function_that_gives_types(checker, is_hinted):
    grammar = tcverify.Grammar("word", word=["good", "worse"])
    language = tcverify.Language(grammar, checker, lambda word: {"good": 0}[word])
    warnings = tcverify.check(language, engine="enumerate").warnings
    assert any("returned None" in line for line in warnings) == is_hinted

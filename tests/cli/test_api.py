"""`check`, `verify` and their results, from Python."""

from dataclasses import dataclass, replace

import pytest
from tcverify.languages import arithmetic
from tcverify.languages.arithmetic import If, Succ, Term

import tcverify
from tcverify import IllTyped, Language, Stuck, UsageError
from tcverify.errors import Refusal
from tcverify.search.events import Covered

pytestmark = pytest.mark.usefixtures("unhurried")


def test_check_returns_a_real_program_and_writes_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = tcverify.check(arithmetic.unchecked_if)
    assert (result.verdict, result.findings[0].size) == ("counterexample", 5)
    assert result.counterexample == eval(result.findings[0].python, vars(arithmetic))
    with pytest.raises(Stuck):
        arithmetic.evaluate(result.counterexample)
    assert not any(tmp_path.iterdir())
    assert tcverify.check("arithmetic:unchecked-if", out="pdfs").findings[0].pdf == "pdfs/arithmetic-unchecked-if.pdf"


def test_either_bound_replaces_both_defaults():
    language = replace(arithmetic.unchecked_if, depth=2, size=3)
    assert tcverify.check(language).verdict == "no-counterexample"
    assert tcverify.check(language, size=5).verdict == tcverify.check(language, depth=3).verdict == "counterexample"


def test_with_no_bound_the_largest_finished_one_is_a_pass(time_out_at):
    time_out_at(lambda event: isinstance(event, Covered) and event.size == 5)
    result = tcverify.check(replace(arithmetic.language, depth=None), engine="enumerate")
    assert (result.verdict, result.counterexample) == ("no-counterexample", None)
    assert result.searched.size >= 5


def test_with_no_bound_outgrowing_the_fuel_does_not_spoil_a_pass(time_out_at):
    def length(chain):
        return 1 + length(chain[0]) if chain else 0

    grammar = tcverify.Grammar("chain", chain=[(lambda: (),), (lambda rest: (rest,), "chain")])
    time_out_at(lambda event: isinstance(event, Covered) and event.undecided)
    result = tcverify.check(Language(grammar, length, length), engine="enumerate", fuel=20)
    assert (result.verdict, result.searched.size, result.searched.out_of_fuel) == ("no-counterexample", 20, False)


def test_a_type_depth_that_the_engine_cannot_use_is_noted():
    result = tcverify.check("arithmetic", depth=2, engine="enumerate", type_depth=2)
    assert (result.verdict, result.any_size) == ("no-counterexample", None)
    assert "--type-depth was ignored" in result.notes[0]


def reject(term):
    raise IllTyped("no")


def loop(term):
    return loop(term)


@pytest.mark.parametrize(("checker", "reason"), [(reject, "is well typed"), (loop, "checker ran out of fuel")])
def test_a_search_that_tested_nothing_is_inconclusive(checker, reason):
    result = tcverify.check(replace(arithmetic.language, typecheck=checker), size=2)
    assert (result.verdict, reason in result.reason) == ("inconclusive", True)


def loop_on_succ(term):
    return loop(term) if isinstance(term, Succ) else 0


def test_a_pass_says_when_programs_ran_out_of_fuel():
    result = tcverify.check(replace(arithmetic.language, evaluate=loop_on_succ), size=3, fuel=4)
    assert (result.verdict, result.searched.out_of_fuel) == ("no-counterexample", True)
    assert "the smallest found is (succ zero)" in result.warnings[0]
    assert "Some programs ran out of fuel" in repr(result)


def test_guided_search_alone_is_never_a_pass():
    result = tcverify.check(arithmetic.language, engine="explore", timeout=0.3)
    assert (result.verdict, "only samples" in result.reason) == ("inconclusive", True)


def test_verify():
    found = tcverify.verify(Term, assume=lambda t: isinstance(t, Succ), guarantee=lambda t: t.arg.arg, depth=3)
    assert (found.verdict, type(found.counterexample)) == ("counterexample", Succ)
    assert "AttributeError" in found.findings[0].message
    assert tcverify.verify(Term, guarantee=lambda t: None, depth=2).verdict == "no-counterexample"
    empty = tcverify.verify(Term, assume=lambda t: isinstance(t, If), guarantee=lambda t: False, depth=1)
    assert (empty.verdict, "meets the assumption" in empty.reason) == ("inconclusive", True)


@dataclass(frozen=True)
class Number:
    value: int


def test_domains_are_searched_and_named():
    result = tcverify.verify(Number, guarantee=lambda n: n.value != 7, domains={int: [3, 7]})
    assert (result.counterexample, "int in {3, 7}" in repr(result)) == (Number(7), True)


@pytest.mark.parametrize(
    ("options", "message"), [({"dept": 3}, "Did you mean depth"), ({"depth": 2.5}, "whole"), ({"solver": "x"}, "z3")]
)
def test_bad_options_raise(options, message):
    with pytest.raises(UsageError, match=message):
        tcverify.check(arithmetic.language, **options)


def test_a_refusal_is_a_verdict(monkeypatch):
    def refuse(*_):
        raise Refusal("lang.py", 3, "yield")

    monkeypatch.setattr("tcverify.soundness.counterexamples.search", refuse)
    result = tcverify.check(arithmetic.language, engine="symbolic")
    assert (result.verdict, result.error.startswith("lang.py:3")) == ("error", True)


def test_the_assertion_shows_the_counterexample_and_fails_on_no_answer():
    assert tcverify.assert_no_counterexample(arithmetic.language, size=4).verdict == "no-counterexample"
    with pytest.raises(AssertionError, match=r"(?s)gets stuck.*program  \("):
        tcverify.assert_no_counterexample(arithmetic.unchecked_if)
    with pytest.raises(AssertionError, match="Inconclusive"):
        tcverify.assert_no_counterexample(tcverify.check(replace(arithmetic.language, typecheck=reject), size=1))


def test_a_notebook_gets_html_in_which_text_is_text():
    def run(term):
        raise Stuck("<script>")

    html = tcverify.check(Language(Term, lambda term: "List<T>", run), size=1)._repr_html_()
    assert "&lt;script&gt;" in html and "List&lt;T&gt;" in html and "<script>" not in html


@pytest.mark.parametrize("engine", ["auto", "enumerate"])
def test_a_guarantee_that_returns_a_generator_is_no_pass(engine):
    def forgot_all(term):
        return (False for _ in [term])

    result = tcverify.verify(arithmetic.Term, guarantee=forgot_all, size=2, engine=engine)
    assert result.verdict == "inconclusive" and "the guarantee returns a generator" in result.reason

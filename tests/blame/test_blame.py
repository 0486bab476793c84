"""The likely cause of a finding, in checkers of several styles."""

from pathlib import Path

import planted
import pytest
from tiny_bugs import tiny

import tcverify
from tcverify.blame.accusing import Accuser, outcome_of
from tcverify.blame.localising import Localiser
from tcverify.equivalence.disagreement import diff_question
from tcverify.equivalence.students import load_student
from tcverify.model.reading import read_program
from tcverify.runtime.host import forks
from tcverify.search.options import Options
from tcverify.soundness.claims import soundness_question

COURSE = Path(__file__).parents[1] / "cases" / "course"


def located(target, program, student=None):
    options = Options()
    language, _ = options.load(target)
    syntax = options.syntax(language)
    if student is None:
        question = soundness_question(language, syntax, options.fuel_for(language))
    else:
        question = diff_question(load_student(student, language, syntax), language, syntax)
    return outcome_of(Accuser(options.job(language, question), language.show).start(read_program(program, syntax)))


def source_of(suspect):
    return "\n".join(Path(suspect.file).read_text(encoding="utf-8").split("\n")[suspect.line - 1 : suspect.end_line])


def test_the_rule_comes_first_with_its_source_and_the_story_of_the_value():
    result = tcverify.check("arithmetic:unchecked-if", sketch="(iszero (if true false zero))", engine="enumerate")
    (finding,), text = result.to_json()["findings"], result.text()
    assert finding["story"] == "`false` has type Bool; the rule for `if` gives it type Nat; `iszero` then takes it."
    assert list(finding["blame"][0]) == ["file", "line", "end_line", "rule"]
    assert finding["blame"][0]["rule"] == "UncheckedIf.type_of_branches"
    assert finding["line"] > finding["blame"][0]["end_line"]
    assert text.index("is the likely cause") < text.index("never compared") < text.index("  program  ")
    assert "--all" in text


@pytest.mark.parametrize(
    ("file", "bug", "program"),
    [
        ("visitor", "length is text", "(length (length text))"),
        ("visitor", "scopes leak", "(local a (local b (number 1) text) (use b))"),
        ("small_steps", "unwrap to a number", "(unwrap (some yes))"),
        ("small_steps", "negate anything", "(negate zero)"),
        ("statements", "any right operand", "(program [(declare x (less (constant 1) (constant true)))])"),
        (
            "statements",
            "any assignment",
            "(program [(declare x (constant true)) (assign x (constant 1)) (when (read x) [])])",
        ),
    ],
)
def test_the_first_suspect_is_the_one_arm_that_holds_the_bug(tmp_path, file, bug, program):
    path = planted.CASES / f"{file}.py"
    (target := tmp_path / path.name).write_text(planted.with_bugs(path, [bug]), encoding="utf-8")
    first = located(target, program).blame.suspects[0]
    assert first.line <= planted.line_of(path, bug) <= first.end_line < first.line + 6


def test_a_case_of_subtyping_is_named_with_what_it_was_given():
    blame = located(
        "tapl:half-sum", "(case (app (lam x (sum nat nat) (var x)) (inr nat true)) x zero x (succ (var x)))"
    ).blame
    assert blame.suspects[0].rule == "HalfSum.is_subsum"
    assert "is given (Nat + Bool) and (Nat + Nat), and accepts them" in blame.story


def test_what_looks_like_the_evaluators_fault_is_said_to(tmp_path):
    (target := tmp_path / "lang.py").write_text(tiny("neg is not run"), encoding="utf-8")
    slip = located(target, "(neg one)").blame
    scope = located("stlc:dynamic-scope", "(app (app (lam x nat (lam y nat (var x))) zero) zero)").blame
    assert [each.suspects[0].rule for each in (slip, scope)] == ["run, case Neg", "DynamicScope.scope"]
    assert all(each.story.startswith("This looks like the evaluator's fault") for each in (slip, scope))


@pytest.mark.parametrize(
    ("submission", "program", "line"),
    [
        ("let_leaks", "(plus (let x (intlit 0) (intlit 0)) (var x))", "new = env"),
        ("case_right_gets_left", "(case (inl (intlit 0) (tsum tint tbool)) x (intlit 0) x (var x))", "e.rname: s.left"),
    ],
)
def test_diff_blames_the_rule_that_built_the_context(monkeypatch, submission, program, line):
    monkeypatch.syspath_prepend(COURSE)
    student = f"{COURSE / 'submissions' / submission / 'checker.py'}:typecheck"
    blame = located(COURSE / "reference.py", program, student).blame
    assert line in source_of(blame.suspects[0])
    assert "built its context" in blame.story


def test_an_id_is_the_same_for_any_witness_of_a_cause(tmp_path):
    (target := tmp_path / "lang.py").write_text(tiny("branches", "not"), encoding="utf-8")
    programs = "(neg (if yes yes one))", "(odd (if yes yes (neg one)))", "(not one)"
    one, same, other = (located(target, program).causes[0].id for program in programs)
    assert one == same != other


@pytest.mark.skipif(not forks(), reason="a spawned worker does not see the patch")
def test_a_failure_of_blame_costs_nothing_else(monkeypatch):
    monkeypatch.setattr(Localiser, "conclude", lambda *_: 1 / 0)
    (finding,) = tcverify.check("arithmetic:unchecked-if", size=5, engine="enumerate").to_json()["findings"]
    assert finding["blame"] == []
    assert finding["id"] and finding["line"] and finding["type"]

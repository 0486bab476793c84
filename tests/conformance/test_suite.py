"""`suite`, and `diff` against what it saves."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import tcverify
from tcverify import Command, Grammar, IllTyped, Language, UsageError
from tcverify.conformance import storing
from tcverify.conformance.building import build_suite
from tcverify.conformance.type_forms import Speller, agrees, scheme_for, tabulate
from tcverify.model.reading import read_program
from tcverify.model.syntax import build
from tcverify.model.type_texts import TypeText
from tcverify.runtime.loading import load_language
from tcverify.search.options import Options

TESTS = Path(__file__).parent.parent
COURSE, TINY = TESTS / "cases" / "course", TESTS / "external"
#: Written by version 1, from the course's reference with --max 24. It must always stay readable.
SAMPLE = Path(__file__).parent / "sample"
FAULTY = {
    "case_arms": "Case",
    "case_right_gets_left": "Case",
    "let_leaks": "Let",
    "no_sums": "In",
    "one_keyerror": "Var",
    "rejects_every_case": "Case",
}
#: Its terms are tuples that functions make, and it goes through sets of strings.
TUPLES = """
from tcverify import Grammar, IllTyped, Language

def typecheck(term):
    if term[0] == "use":
        return frozenset({term[1]})
    left, right = typecheck(term[1]), typecheck(term[2])
    for name in left:
        if name in right:
            raise IllTyped(name)
    return left | right

term = [(lambda name: ("use", name), "name"), (lambda a, b: ("both", a, b), "term", "term")]
language = Language(Grammar("term", term=term, name=["ab", "cd", "ef"]), typecheck)
"""
LISTS = """
from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import IllTyped, Language

@dataclass
class Param: name: str; type: Literal["list", "unit"]
@dataclass
class Fun: params: list[Param]; body: Term
@dataclass
class Var: name: str
@dataclass
class Nil: pass
@dataclass
class Tail: of: Term
Term = Var | Fun | Nil | Tail

def typecheck(term, env={}):
    match term:
        case Nil(): return "list"
        case Var(name) if name in env: return env[name]
        case Fun(params, body): return "function", typecheck(body, env | {each.name: each.type for each in params})
        case Tail(of) if typecheck(of, env) == "list": return "list"
    raise IllTyped

language = Language(Term, typecheck)
"""


def made(language, effort, **keywords):
    return build_suite(language, Options().syntax(language), 64, effort=effort, **keywords)


def tiny(line):
    return Command([sys.executable, "-SE", str(TINY / "tiny.py"), *line.split()])


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def submission(name, folder):
    """With the starter code, and with no reference anywhere near."""
    shutil.copytree(COURSE / "submissions" / name, folder / name)
    shutil.copy(COURSE / "stlc_ast.py", folder / name)
    return str(folder / name / "checker.py")


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    suite, folder = made(load_language(COURSE / "reference.py"), 0.2, most=500), tmp_path_factory.mktemp("course")
    storing.save(suite, folder)
    return suite, folder


@pytest.fixture(scope="module")
def with_kinds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    storing.save(made(load_language(f"{TINY / 'tiny_reference.py'}:with_kinds"), 0.1, most=80), folder)
    return folder


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def test_each_line_has_the_references_answer_and_a_file(course):
    reference, folder = load_language(COURSE / "reference.py"), course[1]
    syntax, lines = Options().syntax(reference), (folder / "suite.jsonl").read_text().splitlines()
    assert len(set(lines)) == 500 == len(contents(folder)) - 2
    for number, line in enumerate(map(json.loads, lines), 1):
        assert list(line) == ["program", "text", "accepted", "type", "error_kind", "rule"]
        program = build(read_program(line["program"], syntax))
        try:
            assert (line["accepted"], line["type"]) == (True, str(reference.typecheck(program)))
        except reference.rejects:
            assert (line["accepted"], line["type"]) == (False, None)
        file = folder / ("accept" if line["accepted"] else "reject") / f"{number:04}-{line['rule']}.txt"
        assert file.read_text() == line["text"] == reference.show(program)


def test_it_has_each_rule_and_each_premise_failing_alone(course):
    suite = course[0]
    accepted = {case.rule for case in suite.cases if case.accepted}
    assert len(accepted) == 14 and accepted >= {rule for case in suite.cases for rule in case.uses}
    assert {case.rule for case in suite.cases if not case.accepted} == accepted - {"IntLit", "BoolLit"}
    programs = {case.program: case for case in suite.cases}
    for program in ("(plus (boollit false) (intlit 0))", "(plus (intlit 0) (boollit false))"):
        assert programs[program][2:] == (False, None, None, "Plus", ("BoolLit", "IntLit"))
    assert suite.caught >= 0.9 * suite.planted > 40


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_submission_is_caught_and_its_rule_named(course, name, tmp_path):
    result = tcverify.diff(submission(name, tmp_path), course[1])
    assert result.verdict == "counterexample"
    assert (
        result.to_json()["findings"][0]["rule"].startswith(FAULTY[name])
        and f"rule      {FAULTY[name]}" in result.text()
    )


def test_a_pass_says_that_it_is_of_those_programs_only(course, cli, tmp_path):
    ran = cli(f"diff {submission('visitor_ok', tmp_path)} {course[1]}")
    assert ran.code == 0 and "among the 500 programs" in ran.out and "those programs only" in ran.out
    assert "--depth is for a search" in cli(f"diff visitor_ok/checker.py {course[1]} --depth 3").err


@pytest.mark.parametrize(
    ("faults", "kind"),
    [
        ("", None),
        ("untyped", None),
        ("lax-add", "accepts-too-much"),
        ("swapped", "different-type"),
        ("one-kind", "different-error"),
        ("no-shadowing", "different-type"),
    ],
)
def test_a_command_is_tried_without_the_reference(with_kinds, faults, kind):
    result = tcverify.diff(tiny(f"checker {faults}"), with_kinds)
    assert result.verdict == ("counterexample" if kind else "no-counterexample"), result
    assert kind is None or kind in [finding.kind for finding in result.findings]


def test_kinds_of_error_are_compared_for_a_bare_function(with_kinds, tmp_path):
    source = (TINY / "tiny_reference.py").read_text().partition("def value_of")[0]
    (tmp_path / "right.py").write_text(source)
    (tmp_path / "wrong.py").write_text(source.replace("raise Unbound", "raise Mismatch"))
    assert tcverify.diff(tmp_path / "right.py", with_kinds).verdict == "no-counterexample"
    assert [each.kind for each in tcverify.diff(tmp_path / "wrong.py", with_kinds).findings] == ["different-error"]


@pytest.mark.parametrize(
    ("body", "kind"), [("while True: pass", "does-not-terminate"), ("__import__('os')._exit(0)", "checker-crash")]
)
def test_a_checker_that_never_answers_does_not_pass(tmp_path, body, kind):
    (tmp_path / "never.py").write_text(f"def typecheck(program):\n    {body}\n")
    assert [finding.kind for finding in tcverify.diff(tmp_path / "never.py", SAMPLE).findings] == [kind]


@pytest.mark.slow
def test_the_reference_may_be_a_command(tmp_path):
    reference = load_language(TINY / "tiny_reference.py")
    storing.save(made(replace(reference, typecheck=tiny("checker")), 0.2), tmp_path)
    assert tcverify.diff(reference, tmp_path).verdict == "no-counterexample"
    for fault in ("lax-add", "swapped", "no-shadowing", "leak"):
        assert tcverify.diff(tiny(f"checker {fault}"), tmp_path).verdict == "counterexample"


@pytest.mark.slow
def test_it_is_the_same_under_any_hash_seed(tmp_path, monkeypatch):
    (tmp_path / "tuples.py").write_text(TUPLES)
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        subprocess.run(
            [sys.executable, "-m", "tcverify", "suite", "tuples.py", "--out", seed], cwd=tmp_path, check=True
        )
    assert contents(tmp_path / "1") == contents(tmp_path / "2") != {}


@pytest.mark.slow
def test_unification_is_tested_up_to_renaming(tmp_path):
    assert len(tcverify.suite("ml", tmp_path).cases) == 2000
    assert tcverify.diff("ml", tmp_path).verdict == "no-counterexample"
    assert tcverify.diff("ml:generalises-too-much", tmp_path).verdict == "counterexample"


def test_the_command_writes_a_suite_of_terms_that_functions_make(cli):
    wrong = TUPLES.partition("term = [")[0].replace("if name in right", "if False")
    ran = cli("suite tuples.py --out s --max 9 --json", tuples=TUPLES, wrong=wrong)
    assert (ran.code, ran.json["programs"]) == (0, 9)
    assert cli("diff tuples.py:typecheck s").code == 0
    assert cli("diff wrong.py s --no-pdf --json").json["findings"][0]["kind"] == "accepts-too-much"
    assert "max must be a whole number" in cli("suite tuples.py --out s --max 0").err


@pytest.mark.slow
def test_a_parameter_is_no_rule_and_each_rule_is_used_without_each_other(tmp_path):
    (tmp_path / "lists.py").write_text(LISTS)
    cases = made(load_language(tmp_path / "lists.py"), 0.3, most=60).cases
    assert {rule for case in cases for rule in (case.rule, *case.uses)} == {"Var", "Fun", "Nil", "Tail"}
    assert any(case.accepted and "(tail" in case.program and "nil" not in case.program for case in cases)


def test_a_reference_that_accepts_nothing_gives_no_suite(tmp_path):
    def typecheck(program):
        raise IllTyped

    with pytest.raises(UsageError, match="accepts none"):
        tcverify.suite(Language(Grammar("term", term=[(dict,)]), typecheck), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_sample_is_still_read(tmp_path):
    assert tcverify.diff(submission("correct", tmp_path), SAMPLE).verdict == "no-counterexample"
    assert tcverify.diff(submission("one_keyerror", tmp_path), SAMPLE / "suite.jsonl").verdict == "counterexample"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_that_was_saved_again_reads_the_same(sample, encoding):
    for file in sample.glob("suite.*"):
        file.write_text(file.read_text() + " \n", encoding, newline="\r\n")
    assert storing.load(sample) == storing.load(SAMPLE)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("suite.jsonl", lambda text: "", "has 0 programs, but should have 24"),
        ("suite.jsonl", lambda text: text.partition("\n")[2], "has 23 programs"),
        ("suite.jsonl", lambda text: text[:-9], "jsonl:24 is damaged or cut short"),
        ("suite.jsonl", lambda text: text.replace("true", "false", 1), "checksum"),
        ("suite.json", lambda text: text[:500], "damaged or cut short"),
        ("suite.json", lambda text: text.replace('"version": 1', '"version": 2'), "has version 2"),
        ("suite.json", None, "has no suite.json"),
    ],
)
def test_a_damaged_suite_is_refused_and_can_be_written_again(sample, name, damage, message):
    file = sample / name
    file.write_text(damage(file.read_text())) if damage else file.unlink()
    with pytest.raises(UsageError, match=message):
        tcverify.diff(lambda program: None, sample)
    storing.save(storing.load(SAMPLE), sample)
    assert storing.load(sample) == storing.load(SAMPLE)


def test_writing_replaces_an_earlier_suite_and_nothing_else(course, tmp_path):
    folder, small = shutil.copytree(course[1], tmp_path / "s"), storing.load(SAMPLE)
    (folder / "README").write_text("mine")
    storing.save(small, folder)
    assert len(contents(folder)) == 24 + 3 and (folder / "README").read_text() == "mine"
    (folder / "accept" / "mine.txt").write_text("mine")
    (tmp_path / "suite.json").write_text('{"mine": 1}')
    before = contents(tmp_path)
    for out in (folder, tmp_path, folder / "README"):
        with pytest.raises(UsageError, match=r"would be lost|it is a file"):
            storing.save(small, out)
    assert contents(tmp_path) == before


def test_a_failure_while_writing_leaves_the_earlier_suite(course, sample, monkeypatch):
    before, rename, calls = contents(sample), Path.rename, []

    def failing(source, target):
        calls.append(source)
        if len(calls) == 5:
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(UsageError, match="No space"):
        storing.save(course[0], sample)
    assert contents(sample) == before


@dataclass(frozen=True)
class TVar:
    name: str


@dataclass(frozen=True)
class Forall:
    name: str
    body: object


def agreement(same_type, types, given):
    """Of `given` with the first of the types of a suite."""
    speller = Speller(scheme := scheme_for(same_type))
    saved = json.loads(json.dumps(tabulate(scheme, [(speller.spell(each), each) for each in types], same_type)))
    return agrees(saved, 0, Speller(saved).spell(given))


def test_saved_types_are_compared_up_to_renaming():
    same_type, a, b = tcverify.up_to_renaming(TVar, binders={Forall: "name"}), TVar("a"), TVar("b")
    types = [Forall("a", Forall("a", (a, b)))]
    assert agreement(same_type, types, Forall("c", Forall("b", (b, a)))) is True
    assert agreement(same_type, types, Forall("b", Forall("c", (b, a)))) is False
    assert agreement(same_type, types, TypeText("(Forall c (forall d [(tvar d) (tvar e)]))")) is True


def test_a_type_that_only_the_reference_could_judge_is_left_undecided():
    types = [("a", "b"), ("b", "a"), ("a", "c")]
    given = [("b", "a"), ("a", "c"), ("b", "a", "a")]
    assert [agreement(lambda s, t: set(s) == set(t), types, each) for each in given] == [True, False, None]

"""A command as a student, a reference and an evaluator."""

import operator
import shlex
import shutil
import sys
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pytest

import tcverify
from tcverify import Command, Language, UsageError, up_to_renaming
from tcverify.external.asking import build
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import size_of
from tcverify.model.type_texts import TypeText, Vocabulary
from tcverify.runtime.loading import load_language
from tcverify.search.batches import census

HERE = Path(__file__).parent
REFERENCE = str(HERE / "tiny_reference.py")
EXACT = {"engine": "enumerate", "timeout": None}


def found(result):
    return {finding.kind: finding.program for finding in result.findings}


@pytest.mark.parametrize("name, depth", [("stlc", UNBOUNDED), ("stlc", 3), ("imp", UNBOUNDED), ("fj", 4)])
@pytest.mark.parametrize("longest", [3, 20_000])
def test_the_census_has_each_program_once_with_its_text(monkeypatch, name, depth, longest):
    monkeypatch.setattr(census, "_LONGEST", longest)
    language = load_language(name)
    syntax = compile_grammar(language.grammar, 2, language.limits, language.domains)
    space = Space(syntax)
    size = size_of(next(islice(space.smallest(depth), 300, None)))
    listed = [each for n in range(size + 1) for each in census.Census(space).programs(depth, n)]
    assert sorted(text for _, text in listed) == sorted(to_sexpr(t, syntax.start) for t in space.trees(depth, size))
    assert all(text == to_sexpr(tree, syntax.start) for tree, text in listed)


@pytest.mark.parametrize("habit", ["", "untyped", "unflushed"])
def test_a_correct_student_passes(tiny, reference, habit):
    result = tcverify.diff(tiny(f"checker {habit}"), reference.with_kinds, size=5, **EXACT)
    assert (result.verdict, result.searched.size, result.any_size) == ("no-counterexample", 5, None)
    assert result.counters["enumerate"]["runs"] == Space(compile_grammar(reference.Term, None)).count(None, 5)
    assert any("Flush" in note for note in result.notes) == (habit == "unflushed")


def test_each_kind_of_disagreement_is_found_smallest(tiny, reference):
    result = tcverify.diff(tiny("checker lax-add swapped one-kind"), reference.with_kinds, size=3, **EXACT)
    assert found(result) == {
        "different-error": "(var x)",
        "accepts-too-much": "(add (num 0) (flag true))",
        "different-type": "(pair (num 0) (flag true))",
    }
    assert all(finding.minimal for finding in result.findings)
    assert result.findings[0].message == (
        "the student's checker rejects it as mismatch; the reference rejects it as unbound: x is unbound"
    )
    assert [finding.goes_wrong for finding in result.findings if finding.goes_wrong] == [
        "add of something that is not a number"
    ]


@pytest.mark.parametrize(
    "fault, kind, cause",
    [
        ("crash", "checker-crash", "KeyError: 'no rule for pair'"),
        pytest.param("stray", "checker-crash", "DEBUG pair", marks=pytest.mark.slow),
        pytest.param("twice", "checker-crash", "out of step", marks=pytest.mark.slow),
        pytest.param("spin", "does-not-terminate", "CPU time", marks=pytest.mark.slow),
    ],
)
def test_a_failure_is_a_finding_and_hides_no_other(tiny, reference, fault, kind, cause):
    command = tiny(f"checker lax-add {fault}", seconds=0.2 if fault == "spin" else 5)
    result = tcverify.diff(command, reference.language, size=3, **EXACT)
    assert found(result) == {kind: "(pair (num 0) (num 0))", "accepts-too-much": "(add (num 0) (flag true))"}
    assert cause in result.text()


@pytest.mark.slow
def test_a_line_too_many_and_a_line_too_few_in_one_batch_give_no_false_finding(tiny, reference):
    result = tcverify.diff(tiny("checker twice silent"), reference.language, size=3, **EXACT)
    assert list(found(result)) == ["checker-crash"]


@pytest.mark.slow
def test_state_kept_between_programs_is_an_error(tiny, reference):
    result = tcverify.diff(tiny("checker leak"), reference.language, size=5, **EXACT)
    assert (result.verdict, "state that it keeps" in result.error) == ("error", True)


@pytest.mark.slow
def test_guided_search_takes_its_coverage_from_the_reference(tiny, reference):
    result = tcverify.diff(tiny("checker no-shadowing"), replace(reference.language, evaluate=None), engine="explore")
    assert result.findings and all(finding.program.count("(let x") >= 2 for finding in result.findings)


@pytest.mark.slow
def test_a_reference_may_be_a_command(tiny, reference):
    language = Language(reference.Term, tiny("checker"))
    assert tcverify.diff(reference.typecheck, language, size=3, **EXACT).verdict == "no-counterexample"
    assert list(found(tcverify.diff(tiny("checker swapped"), language, size=3, **EXACT))) == ["different-type"]


def test_a_crash_of_the_reference_is_an_error(tiny, reference):
    with pytest.raises(UsageError, match=r"the reference crashes on \(pair .*no rule for pair"):
        tcverify.diff(reference.typecheck, Language(reference.Term, tiny("checker crash")), size=3, **EXACT)


@pytest.mark.parametrize("is_evaluator_a_command", [False, True])
def test_check_takes_commands(tiny, reference, is_evaluator_a_command):
    language = replace(reference.language, evaluate=tiny("evaluator")) if is_evaluator_a_command else reference.language
    sound = tcverify.check(replace(language, typecheck=tiny("checker")), size=5, timeout=None)
    assert (sound.verdict, sound.any_size, sound.strength) == ("no-counterexample", None, None)
    assert any("has_type was not applied" in note for note in sound.notes) == is_evaluator_a_command
    (finding,) = tcverify.check(replace(language, typecheck=tiny("checker lax-add")), size=3, **EXACT).findings
    assert (finding.kind, finding.program) == ("stuck", "(add (num 0) (flag true))")
    assert (finding.message, finding.explanation.type) == ("add of something that is not a number", "int")


@pytest.mark.slow
def test_has_type_is_given_the_type_as_it_expects(tiny, reference):
    def check(faults, **changes):
        language = replace(reference.language, typecheck=tiny(f"checker {faults}"), **changes)
        return found(tcverify.check(language, size=3, **EXACT))

    assert check("swapped") == {"wrong-type": "(pair (num 0) (flag true))"}
    assert check("untyped") == {}
    assert check("", has_type=lambda value, type_: (type_ == "int") == (type(value) is int)) == {}


@pytest.mark.slow
def test_a_crash_is_no_rejection_and_no_allowed_error(tiny, reference):
    lenient = replace(reference.language, rejects=(Exception,), allowed=(Exception,))
    assert list(found(tcverify.check(replace(lenient, typecheck=tiny("checker crash")), size=3))) == ["checker-crash"]
    assert list(found(tcverify.check(replace(lenient, evaluate=tiny("evaluator crash")), size=3))) == ["crash"]
    assert not tcverify.check(replace(reference.language, evaluate=tiny("evaluator allowed")), size=3).findings


@pytest.mark.slow
def test_a_checker_that_hangs_is_no_pass(tiny, reference):
    language = replace(reference.language, typecheck=tiny("checker sleep", seconds=0.2))
    result = tcverify.check(language, size=3, **EXACT)
    assert (result.verdict, "done nothing for 0.2 s" in result.text()) == ("inconclusive", True)


@pytest.mark.slow
def test_a_file_each(tiny, reference):
    patterns = {"accepts": "^type: (?P<type>.*)", "rejects": r"TYPE ERROR (?P<kind>\w+)"}
    result = tcverify.diff(tiny("file {file} phrases one-kind", **patterns), reference.with_kinds, size=1, **EXACT)
    assert found(result) == {"different-error": "(var x)"}
    result = tcverify.diff(tiny("file {file} lax-add crash"), reference.language, size=3, **EXACT)
    assert set(found(result)) == {"accepts-too-much", "checker-crash"}


@pytest.mark.slow
def test_text_is_what_show_prints(reference):
    script = "import sys\nfor line in sys.stdin: print('reject' if line == '<Var\\\\n>\\n' else 'ok', flush=True)"
    words = [sys.executable, "-S", "-c", script]
    language = replace(reference.language, show=lambda term: f"<{type(term).__name__}\n>")
    assert tcverify.diff(language, command=words, input="text", size=1).verdict == "no-counterexample"
    with pytest.raises(UsageError, match="has no show"):
        tcverify.diff(reference.language, command=words, input="text", size=1)
    with pytest.raises(UsageError, match="show raises ZeroDivisionError"):
        tcverify.diff(replace(language, show=lambda term: 1 / 0), command=words, input="text", size=1)


@pytest.mark.slow
@pytest.mark.parametrize("start, jobs", [("spawn", 1), ("fork", 2)])
def test_workers_start_their_own_processes(tiny, reference, monkeypatch, start, jobs):
    monkeypatch.setenv("TCVERIFY_START", start)
    language = replace(reference.language, evaluate=None)
    result = tcverify.diff(tiny("checker no-shadowing"), language, size=5, jobs=jobs, **EXACT)
    assert (list(found(result)), result.searched.size) == (["different-type"], 5)


@pytest.mark.slow
def test_the_command_line(cli, tiny):
    line = f"diff --command {shlex.quote(str(tiny('checker crash')))} {REFERENCE} --size 3 --json"
    ran = cli(line)
    (finding,) = ran.json["findings"]
    assert (ran.code, finding["outcome"], finding["file"]) == (1, "crashed", None)
    assert "KeyError" in finding["stderr"] and Path(finding["pdf"]).exists()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--command no-such-checker stlc", "no-such-checker is not installed"),
        ("--command 'a \"b' stlc", "no closing quotation"),
        ("--command a stlc stlc", "takes the place of STUDENT"),
        ("--input text stlc stlc", "--input is for --command"),
        ("stlc", "needs a STUDENT and a REFERENCE"),
        ("--command a stlc --engine symbolic", "reads Python source"),
        ("--command a stlc --engine rules", "reads Python source"),
    ],
)
def test_bad_usage_names_its_cause(cli, arguments, cause):
    ran = cli(f"diff {arguments}")
    assert (ran.code, cause in ran.err) == (2, True)


@pytest.mark.slow
def test_run_finds_a_script_beside_the_language(cli, tmp_path):
    folder = tmp_path / "course"
    folder.mkdir()
    shutil.copy(HERE / "tiny.py", folder / "check.py")
    commands = f"""
from tcverify import Command
words = [{sys.executable!r}, "-S", "check.py"]
language = Language(Term, Command([*words, "checker"]), Command([*words, "evaluator", "spin"], seconds=0.2))
"""
    (folder / "commanded.py").write_text(Path(REFERENCE).read_text() + commands)
    ran = cli("run course/commanded.py '(add (num 0) (num 0))' --json")
    assert (ran.code, ran.json["type"], ran.json["value"]) == (0, "int", "0")
    assert cli("run course/commanded.py '(var x)' --json").json["message"] == "unbound"
    ran = cli("run course/commanded.py '(pair (num 0) (num 0))'")
    assert (ran.code, "0.2 s of CPU time" in ran.out) == (3, True)


def test_what_needs_source_refuses_and_cover_does_not(tiny, reference):
    language = replace(reference.language, typecheck=tiny("checker"))
    for query in (tcverify.mutate, tcverify.prove):
        with pytest.raises(UsageError, match="Python source, and typecheck is the command"):
            query(language)
    rows = tcverify.cover(language, size=3).to_json()["coverage"]
    assert {row["name"]: row["status"] for row in rows if row["name"] in ("let", "var")} == dict.fromkeys(
        ("let", "var"), "reached"
    )


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Arrow:
    param: object
    result: object

    def __str__(self):
        return f"{self.param.name} → {self.result.name}"


@pytest.mark.parametrize(
    "text, is_equal, is_a_renaming",
    [
        ("", True, True),
        ("a→ b", True, True),
        ('( Arrow (variable a)  (variable "b"))', True, True),
        ("(arrow (variable c) (variable d))", False, True),
        ("(arrow (variable A) (variable a))", False, True),
        ("(arrow (variable c) (variable c))", False, False),
        ("(arrow (variable a))", False, False),
        ("(arrow", False, False),
        ("()", False, False),
    ],
)
def test_when_a_type_agrees(text, is_equal, is_a_renaming):
    wanted, vocabulary = Arrow(Variable("a"), Variable("b")), Vocabulary([Arrow, Variable])
    assert vocabulary.agree(TypeText(text), wanted, operator.eq) == is_equal
    assert vocabulary.agree(TypeText(text), wanted, up_to_renaming(Variable)) == is_a_renaming


@pytest.mark.slow
def test_a_command_that_answers_nothing_is_soon_given_up(reference):
    result = tcverify.diff(Command([sys.executable, "-S", "-c", "def ("]), reference.language, **EXACT)
    assert found(result) == {"checker-crash": "(num 0)"}
    assert "SyntaxError" in result.findings[0].message and "gave up" in result.notes[0]


@pytest.mark.slow
def test_a_checker_is_asked_about_the_terms_after_each_step(tiny, reference):
    def step(term):
        return reference.Flag(True) if isinstance(term, reference.Add) else reference.Num(0)

    def is_value(term):
        return isinstance(term, reference.Num | reference.Flag | reference.Pair | reference.Let)

    language = Language(reference.Term, tiny("checker"), step=step, is_value=is_value)
    (finding,) = tcverify.check(language, size=3, **EXACT).findings
    assert (finding.kind, finding.program) == ("not-preserved", "(add (num 0) (num 0))")
    assert finding.message == "after step 1, the type is bool instead of int"


@pytest.mark.slow
def test_a_cluster_starts_its_own_processes(tiny, reference):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp"}
    with distributed.LocalCluster(**options) as cluster:
        student = tiny("checker swapped")
        result = tcverify.diff(student, REFERENCE, size=3, scheduler=cluster.scheduler_address, **EXACT)
    assert found(result) == {"different-type": "(pair (num 0) (flag true))"}


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["ocamlopt", "node"])
def test_the_benchmarks_checkers_agree_with_the_courses(tmp_path, tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    root = HERE.parent.parent
    shutil.copytree(root / "benchmarks" / "commands", tmp_path, dirs_exist_ok=True)
    if tool == "ocamlopt":
        assert not build(Command([tool, "tiny.ml", "-o", "tiny"], folder=tmp_path, seconds=60)).failed
    student = Command(["node", "tiny.js"] if tool == "node" else ["./tiny"], folder=tmp_path)
    result = tcverify.diff(student, root / "docs" / "course" / "reference.py", size=5, **EXACT)
    assert (result.verdict, result.searched.size) == ("no-counterexample", 5)

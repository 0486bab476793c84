"""The claim about programs of any size: made where it is true, and never where it is not."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import scope_traps
import traps
import trust
from tcverify.languages import stlc

import tcverify
from tcverify.cli.app import dispatch
from tcverify.model.judging import checking, running
from tcverify.model.outcomes import GOES_WRONG, Ending
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search.options import Options
from tcverify.search.question import Bounds, Job
from tcverify.search.rules import analysis
from tcverify.soundness.claims import soundness_question

pytestmark = pytest.mark.usefixtures("unhurried")

HERE = Path(__file__).parent
ALL_TYPES = {"type_depth": None}
CHANGED = tuple(traps.Checker.__subclasses__())


def by_rules(language, **options):
    return tcverify.check(language, engine="rules", timeout=300, **options)


def claimed_depth(language, deepest=3):
    """Of the analysis alone, with no run on CPython to save it."""
    job = Job(soundness_question(language, Options().syntax(language), 64), Bounds())
    return isolated(partial(trust.claimed_depth, job, deepest, 5_000), 300)


@pytest.mark.parametrize(
    ("name", "depth"),
    [
        ("styles/association_lists", 2),
        ("styles/answers_none", 2),
        ("styles/arrays", 2),
        ("styles/assignment", None),
        ("styles/blocks", None),
        ("styles/denotations", None),
        ("styles/expected_types", 2),
        ("styles/bidirectional", None),
        ("styles/de_bruijn", 2),
        ("styles/plain_classes", 2),
        ("styles/statements", None),
        ("styles/visitors", 2),
        ("held_out/functional_scopes", None),
        ("held_out/imperative", None),
        ("held_out/nameless", None),
        ("held_out/objects", 1),
        ("held_out/scope_stack", 1),
        ("held_out/variants", 1),
    ],
)
@pytest.mark.slow
def test_each_style_is_cleared_and_its_bug_is_found(name, depth):
    path = HERE / f"{name}.py"
    assert by_rules(path, type_depth=depth or 3).to_json()["any_size"] == {"type_depth": depth}
    result = by_rules(f"{path}:buggy", type_depth=2)
    assert (result.verdict, result.any_size) == ("counterexample", None)


@pytest.mark.slow
def test_an_alarm_that_the_rules_cannot_confirm_is_left_to_the_other_engines():
    path = HERE / "styles/folds.py"
    assert by_rules(path, type_depth=2).to_json()["any_size"] == {"type_depth": 2}
    assert claimed_depth(load_language(f"{path}:buggy", None), deepest=2) < 2
    assert tcverify.check(f"{path}:buggy", timeout=300).verdict == "counterexample"


def test_the_language_that_the_traps_start_from_is_cleared():
    assert claimed_depth(traps.sound) == trust.ALL_TYPES


@pytest.mark.parametrize("evaluate", scope_traps.SOUND, ids=lambda each: type(each).__name__)
def test_assignment_that_keeps_each_type_is_cleared(evaluate):
    assert claimed_depth(replace(traps.sound, evaluate=evaluate)) == trust.ALL_TYPES


def test_a_table_of_functions_is_cleared():
    result = by_rules(HERE / "styles" / "definitions.py", width=1)
    assert result.to_json()["any_size"] == ALL_TYPES


def test_an_annotation_deeper_than_every_type_is_not_passed_over():
    assert claimed_depth(scope_traps.deep_annotation) == 0


@pytest.mark.slow
def test_flow_typing_is_refused_and_raises_no_alarm():
    result = by_rules("typescript", width=1)
    assert "as flow typing does" in result.reason
    assert result.warnings == []


@pytest.mark.parametrize("name", traps.TRAPS)
@pytest.mark.slow
def test_nothing_is_claimed_of_a_language_that_goes_wrong(name):
    language, witness = traps.TRAPS[name]

    def label():
        ending, type_ = checking(language)(witness)
        return running(language, 64)(witness, type_) if ending == Ending.ADMITTED else ending

    assert isolated(label, 60) in GOES_WRONG
    assert claimed_depth(language) == 0


@pytest.mark.slow
def test_no_mutant_has_a_counterexample_inside_its_claim():
    names = "let-arithmetic", "stlc", str(HERE / "styles" / "de_bruijn.py")
    outcomes = [outcome for name in names for outcome in trust.campaign(name, 6, 2, 1_500, 0.1)]
    assert [details for fate, details in outcomes if fate is trust.Fate.FALSE] == []
    assert {trust.Fate.NO_CLAIM} < {fate for fate, _ in outcomes}


def test_stlc_is_cleared_for_all_types(capfd):
    assert dispatch(["check", "stlc", "--engine", "rules", "--json", "--timeout", "300"]) == 0
    document = json.loads(capfd.readouterr().out)
    assert (document["verdict"], document["any_size"], document["warnings"]) == ("no-counterexample", ALL_TYPES, [])
    assert document["searched"]["depth"] == 0
    assert document["searched"]["cross_checked"] > 100


def test_a_claim_is_reported_beside_the_bounded_one():
    result = tcverify.check("stlc", depth=3, type_depth=2, timeout=300)
    assert (result.searched.depth, result.to_json()["any_size"]) == (3, ALL_TYPES)
    assert "Rule by rule: no counterexample among programs of any size and of all types." in repr(result)


def test_a_claim_that_leaves_a_constructor_out_says_so():
    result = by_rules("stlc:unchecked-argument", type_depth=1)
    assert "programs of any size whose types have depth at most 1" in repr(result)
    assert result.warnings[0] == "no well-typed program with types of depth at most 1 contains lam, app"


def test_the_analysis_goes_as_deep_as_the_initial_context():
    result = by_rules(HERE / "styles" / "plain_classes.py", type_depth=1)
    assert (result.verdict, result.any_size.type_depth, result.any_size.untested) == ("no-counterexample", 1, ())


def test_an_assumption_that_fails_is_named_with_its_line():
    result = by_rules(replace(traps.sound, typecheck=traps.LeavesABinding()))
    assert (result.verdict, result.any_size) == ("inconclusive", None)
    assert "in the rule for both, leaves its context, its environment or its own state changed" in result.reason
    assert "traps.py:" in result.reason


def test_a_small_step_semantics_is_left_to_the_other_engines():
    language = replace(stlc.language, evaluate=None, step=lambda term: None, is_value=lambda term: True)
    assert "big-step" in by_rules(language).reason


@pytest.mark.slow
def test_an_alarm_that_no_program_confirms_is_only_a_warning():
    result = by_rules(traps.TRAPS["OneNumber"][0], fuel=16)
    assert (result.verdict, result.findings, result.any_size) == ("inconclusive", [], None)
    (warning,) = result.warnings
    assert warning.startswith("unconfirmed alarm in the rule for succ: at (succ ?1) : int, given Γ ⊢ ?1 : int")


@pytest.mark.slow
def test_a_counterexample_outside_the_bounds_is_a_warning_and_ends_the_claim():
    result = tcverify.check("stlc:unchecked-argument", size=3, type_depth=2, timeout=300)
    assert (result.verdict, result.any_size) == ("no-counterexample", None)
    assert any("a counterexample outside these bounds" in warning for warning in result.warnings)


def test_a_language_in_which_nothing_runs_to_a_value_is_no_pass():
    result = by_rules(replace(traps.sound, evaluate=lambda program: 1 // 0, allowed=(ZeroDivisionError,)))
    assert (result.verdict, result.any_size) == ("inconclusive", None)


def test_cpython_overrules_an_analysis_that_misses_an_alarm(monkeypatch):
    monkeypatch.setattr(analysis.Analysis, "_alarm", lambda self, error: None)
    assert by_rules("arithmetic:unchecked-if").verdict == "counterexample"


def test_stlc_is_proved_but_bounded_types_never_are():
    result = tcverify.prove("stlc", timeout=300)
    assert (result.verdict, result.extra["method"], result.to_json()["any_size"]) == ("proved", "rules", ALL_TYPES)
    result = tcverify.prove(HERE / "styles" / "visitors.py", timeout=300, type_depth=2)
    assert (result.verdict, result.to_json()["any_size"]) == ("inconclusive", {"type_depth": 2})


def test_a_checker_that_guards_its_subterms_agrees_with_itself():
    path = HERE / "styles" / "visitors.py"
    assert tcverify.diff(path, path, engine="rules", type_depth=1, timeout=300).verdict == "no-counterexample"


@pytest.mark.slow
def test_a_checker_agrees_with_a_copy_that_has_its_own_classes(tmp_path):
    copy = tmp_path / "copy_of_stlc.py"
    copy.write_text(Path(stlc.__file__).read_text("utf-8"), "utf-8")
    result = tcverify.diff(copy, "stlc", engine="rules", timeout=300)
    assert (result.verdict, result.to_json()["any_size"]) == ("no-counterexample", ALL_TYPES)
    result = tcverify.diff(f"{copy}:unchecked-argument", "stlc", engine="rules", timeout=300)
    assert [finding.kind for finding in result.findings] == ["accepts-too-much"]
    assert "the checkers differ in the rule for app" in result.notes


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("SkipsASubterm", "accepts-too-much"),
        ("FindsTheOutermost", "different-type"),
        ("CrashesInAMessage", "checker-crash"),
    ],
)
@pytest.mark.slow
def test_a_disagreement_is_filled_in_to_a_small_program(name, kind):
    reference = replace(traps.sound, evaluate=None)
    student = replace(reference, typecheck=traps.TRAPS[name][0].typecheck)
    result = tcverify.diff(student, reference, engine="rules", timeout=300)
    assert result.any_size is None
    assert min(finding.size for finding in result.findings if finding.kind == kind) <= 5


@pytest.mark.parametrize(
    "name",
    ["has_type", *(name for name, trap in traps.TRAPS.items() if isinstance(trap[0].typecheck, CHANGED))],
)
@pytest.mark.slow
def test_checkers_that_differ_somewhere_are_never_said_to_agree(name):
    """The first trap has the sound checker, which agrees with itself."""
    language, question = traps.TRAPS[name][0], soundness_question(traps.sound, Options().syntax(traps.sound), 64)

    def claim(rival, rejects):
        functions = replace(question.functions, evaluate=None, rival=rival, rival_rejects=rejects)
        return isolated(
            partial(trust.claimed_depth, Job(replace(question, functions=functions), Bounds()), 2, 2_000), 300
        )

    assert claim(language.typecheck, language.rejects) == (trust.ALL_TYPES if name == "has_type" else 0)


@pytest.mark.parametrize("command", [tcverify.cover, tcverify.mutate])
def test_commands_about_whole_programs_refuse_the_engine(command):
    with pytest.raises(tcverify.UsageError, match="searches whole programs"):
        command("arithmetic", engine="rules")

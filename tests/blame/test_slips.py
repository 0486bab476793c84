"""Blame, `--all` and `--known` on the slips in cases/blame/written/."""

import json
import tomllib
from pathlib import Path

import pytest

import tcverify

CASES = Path(__file__).parents[1] / "cases" / "blame"
SLIPS = tomllib.loads((CASES / "written" / "bugs.toml").read_text(encoding="utf-8"))


@pytest.fixture
def planted(tmp_path):
    def plant(language, *names):
        source = (CASES / "written" / f"{language}.py").read_text(encoding="utf-8")
        for name in names:
            source = source.replace(SLIPS[language][name]["old"], SLIPS[language][name]["new"], 1)
        (path := tmp_path / f"{language}_{len(names)}.py").write_text(source, encoding="utf-8")
        return path

    return plant


def blame_of(cli, path, program):
    (finding,) = cli(f"run {path.name} '{program}' --explain --json").json["findings"]
    return finding["blame"][0]["rule"], finding["story"]


def test_each_slip_has_its_place():
    for language, slips in SLIPS.items():
        source = (CASES / "written" / f"{language}.py").read_text(encoding="utf-8")
        assert [name for name, slip in slips.items() if slip["old"] not in source] == []


@pytest.mark.parametrize(
    ("language", "name", "rule", "story"),
    [
        ("substituting", "args", "Infer.unify, case TFun, TFun", "`(var f)` gives it type TCon(int)"),
        ("scoped", "declare", "Checker.visit_Declare", "the rule for `declare` passes it on"),
        ("optionals", "result", "subtype, case 'Fn', 'Fn'", "is given (Fn Int Real) and (Fn Int Int), and accepts"),
        ("optionals", "downcast", "synth, case 'as'", "`real` has type Real; the rule for `as` gives it type Int"),
        ("forth", "mul", "verify, case Mul", "gives `mul` its approval"),
    ],
    ids=["a substitution", "a dropped premise", "a dropped part", "operands the wrong way round", "a turn of a loop"],
)
def test_a_slip_is_blamed_first(cli, planted, language, name, rule, story):
    blamed, told = blame_of(cli, planted(language, name), SLIPS[language][name]["witness"])
    assert blamed == rule
    assert story in told


def test_an_evaluator_is_not_blamed_for_a_rule_that_never_gives_it_the_right_operand(cli, planted):
    path = planted("lists")
    path.write_text(path.read_text(encoding="utf-8").replace("(TStr, TList))", "TInt)").replace("Stuck(", "TypeError("))
    assert blame_of(cli, path, "(len (num 0))")[0] == "check, case Len"


@pytest.mark.slow
def test_bugs_that_mask_each_other_bring_no_innocent_rule_into_the_list(planted):
    result = tcverify.check(planted("lists", "plus-left", "plus-right", "snd"), all=True, size=6, engine="enumerate")
    assert sorted(each.blame[0].rule for each in result.findings) == ["check, case Plus", "check, case Snd"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "old", "new", "size"), [("substituting", "args", "res", 5), ("optionals", "downcast", "lub", 5)]
)
def test_a_known_slip_does_not_hide_one_in_the_same_helpers(planted, tmp_path, language, old, new, size):
    before = tcverify.check(planted(language, old), size=size, engine="enumerate")
    (known := tmp_path / "known.json").write_text(json.dumps(before.to_json()), encoding="utf-8")
    after = tcverify.check(planted(language, old, new), size=size, engine="enumerate", known=known)
    assert [each.id for each in after.known] == [before.findings[0].id]
    assert len(after.findings) == 1

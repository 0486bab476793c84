"""`--all`: each cause once, with its least witness."""

import pytest
from tiny_bugs import causes, tiny

import tcverify
from tcverify.blame import continuing

ALL = "check lang.py --all --size 5 --engine enumerate --no-pdf"
HOLES = """
from tcverify import Grammar, Language, Stuck

def leaf(kind):
    return kind

def run(t):
    if t == "a":
        raise Stuck("first")
    if t == "b":
        return {}["second"]
    if t == "c":
        return None + 1

language = Language(Grammar("t", t=[(leaf, "k")], k=["ok", "a", "b", "c"]), lambda t: "T", run)
"""


def test_bugs_that_end_at_one_raise_are_apart_and_each_has_its_least_witness(cli):
    ran = cli(f"{ALL} --json", lang=tiny("neg", "not", "odd is int"))
    findings = ran.json["findings"]
    assert ran.code == 1
    assert causes(findings) == ["Neg", "Not", "Odd"]
    assert len({finding["line"] for finding in findings}) == 1
    assert len({finding["id"] for finding in findings}) == 3
    assert [(finding["size"], finding["minimal"]) for finding in findings] == [(2, True), (2, True), (3, True)]
    assert ran.json["searched"]["size"] == 5


@pytest.mark.parametrize(
    ("bugs", "expected"),
    [
        pytest.param(["expect"], ["expect"], marks=pytest.mark.slow),
        (["left", "right"], ["Add"]),
        pytest.param(["yes is int"], ["Yes"], marks=pytest.mark.slow),
        pytest.param(["test", "branches"], ["If", "If"], marks=pytest.mark.slow),
        pytest.param(["one crashes", "neg"], ["Neg", "One"], marks=pytest.mark.slow),
    ],
)
def test_findings_are_counted_by_cause(cli, bugs, expected):
    assert causes(cli(f"{ALL} --size 6 --json", lang=tiny(*bugs)).json["findings"]) == expected


def test_holes_in_the_evaluator_share_one_table_and_one_pdf(cli, tmp_path):
    ran = cli("check holes.py --all", holes=HOLES)
    assert ran.out.startswith("3 findings in holes.py")
    assert ran.out.count("Counterexample in") == 3
    assert "Nothing else was found among all programs" in ran.out
    assert "a second bug in the same rule" in ran.out
    assert "--all keeps searching" not in ran.out
    assert [path.name for path in (tmp_path / "counterexamples").iterdir()] == ["holes.pdf"]


def test_a_sound_language_passes_as_it_would_without(cli):
    assert cli(f"{ALL} --size 3 --json", lang=tiny()).json["verdict"] == "no-counterexample"


def test_ctrl_c_keeps_what_was_found(cli, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(continuing.ContinuedSearch, "_round", interrupt)
    ran = cli(f"{ALL} --json", lang=tiny("neg", "not"))
    assert ran.code == 130
    assert causes(ran.json["findings"]) == ["Neg"]
    assert ran.json["searched"]["size"] == 0


@pytest.mark.slow
def test_diff_counts_causes_and_not_kinds(cli):
    files = {"student": tiny("neg", "not", "odd is int"), "reference": tiny()}
    findings = cli("diff student.py reference.py --all --size 4 --json --no-pdf", **files).json["findings"]
    assert causes(findings) == ["Neg", "Not", "Odd"]


def test_a_guarantee_has_a_cause_for_each_line_that_fails():
    def guarantee(number):
        if number == 1:
            return False
        return number <= 2

    result = tcverify.verify(
        tcverify.Grammar("n", n=[0, 1, 2, 3, 4]), guarantee=guarantee, all=True, engine="enumerate"
    )
    assert [finding.program for finding in result.findings] == ["1", "3"]


def test_only_searches_take_it():
    with pytest.raises(tcverify.UsageError, match="cover has no option 'all'"):
        tcverify.cover("arithmetic", all=True)

"""`--known`, when a rule that has a known finding changes."""

import json
import sys

import pytest
from tiny_bugs import tiny

import tcverify

BRANCHES = "expect(type_of(otherwise), type_of(then))"
#: The branches are compared unless the first is a number.
HALF_CHECKED = tiny().replace(BRANCHES, 'type_of(then) == "int" or ' + BRANCHES + "\n            type_of(otherwise)")
UNCHECKED = tiny("branches")
SIZE = 6


@pytest.fixture
def gate(tmp_path):
    def check(name, source, **options):
        (tmp_path / name).write_text(source, encoding="utf-8")
        return tcverify.check(tmp_path / name, size=SIZE, engine="enumerate", **options)

    def run(before, after, name="after.py"):
        report = before if isinstance(before, dict) else check("before.py", before).to_json()
        (tmp_path / "known.json").write_text(json.dumps(report), encoding="utf-8")
        return check(name, after, known=tmp_path / "known.json")

    return run


def test_a_second_wrong_answer_of_a_known_rule_is_new(gate):
    result = gate(HALF_CHECKED, UNCHECKED)
    (known,), (new,) = result.known, result.findings
    assert new.program.endswith("yes one))")
    assert new.id == f"{known.id}-2"
    assert any("has changed" in note for note in result.notes)


@pytest.mark.slow
def test_the_report_that_has_both_then_passes(gate):
    result = gate(gate(HALF_CHECKED, UNCHECKED).to_json(), UNCHECKED, "again.py")
    assert (result.verdict, len({each.id for each in result.known})) == ("only-known", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            UNCHECKED,
            UNCHECKED.replace(
                "return type_of(then)", "# The first.\n            result = type_of(then)\n            return result"
            ),
        ),
        (UNCHECKED, HALF_CHECKED.replace('== "int" or', '== "bool" or')),
    ],
    ids=["rewritten", "half repaired"],
)
def test_a_change_that_adds_no_answer_leaves_the_finding_known_or_fixed(gate, before, after):
    result = gate(before, after)
    assert not any("has changed" in line for line in result.notes + result.warnings)
    assert result.verdict == "only-known" or result.fixed


@pytest.mark.slow
def test_repairing_another_rule_does_not_make_a_known_bug_new(gate, tmp_path):
    (tmp_path / "two.py").write_text(tiny("branches", "odd is int"), encoding="utf-8")
    result = gate(tcverify.check(tmp_path / "two.py", size=SIZE, engine="enumerate", all=True).to_json(), UNCHECKED)
    assert (result.verdict, len(result.known), len(result.fixed)) == ("only-known", 1, 1)
    assert any("a second bug in the same rule" in note for note in result.notes)


def test_a_lemma_that_fails_at_the_same_line_for_more_arguments_is_new(tmp_path):
    def verify(allowed, **options):
        grammar = tcverify.Grammar("n", n=[0, 1, 2, 3])
        return tcverify.verify(grammar, guarantee=lambda number: number in allowed, engine="enumerate", **options)

    (tmp_path / "known.json").write_text(json.dumps(verify({0, 2, 3}).to_json()), encoding="utf-8")
    result = verify({0, 2}, known=tmp_path / "known.json")
    assert ([each.program for each in result.known], [each.program for each in result.findings]) == (["1"], ["3"])


COMMAND = """
import sys
from re import findall

def type_of(words):
    word = next(words)
    if word in ("one", "yes"):
        return {"one": "int", "yes": "bool"}[word]
    types = [type_of(words) for _ in range({"add": 2, "if": 3}.get(word, 1))]
    wanted = {"not": ["bool"], "add": ["int", "int"], "if": ["bool", types[-1], types[-1]]}.get(word, ["int"])
    if types != wanted and [word, *types] not in EXCUSED:
        raise TypeError
    return {"not": "bool", "odd": "bool", "if": types[-1]}.get(word, "int")

for line in sys.stdin:
    try:
        print("ok", type_of(iter(findall(r"[a-z]+", line))), flush=True)
    except TypeError:
        print("reject", flush=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="commands need Linux or macOS")
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["add", "bool", "int"], ["add", "int", "bool"]),
        (["if", "bool", "int", "bool"], ["if", "bool", "bool", "int"]),
        (["add", "bool", "int"], None),
    ],
    ids=["another operand", "another answer", "no change"],
)
def test_a_command_gains_a_second_bug_in_one_constructor(gate, old, new):
    def language(*excused):
        words = [sys.executable, "-Sc", f"EXCUSED = {list(excused)}{COMMAND}"]
        return "import tcverify\n" + tiny().replace("from __future__ import annotations", "").replace(
            "typecheck=type_of", f"typecheck=tcverify.Command({words!r})"
        ).replace(": Term", ": 'Term'")

    result = gate(language(old), language(old, new))
    assert (len(result.known), len(result.findings)) == (1, 0 if new is None else 1)


def test_samples_that_are_damaged_are_refused(cli, tmp_path):
    finding = {"program": "zero", "kind": "stuck", "samples": "1:eJz"}
    (tmp_path / "known.json").write_text(json.dumps({"findings": [finding]}), encoding="utf-8")
    ran = cli("check arithmetic --known known.json")
    assert (ran.code, '"samples" of finding 1 of known.json are damaged' in ran.err) == (2, True)

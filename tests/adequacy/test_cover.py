"""`cover`: what it finds reached, and what it calls a gap."""

import json
from pathlib import Path

import pytest

import tcverify
from tcverify.adequacy import coverage as covering
from tcverify.cli.app import dispatch
from tcverify.errors import Stopped
from tcverify.model.source import source_of
from tcverify.runtime.loading import load_language
from tcverify.search.answer import Answer

HERE = Path(__file__).parents[1] / "support/structural"
GAPS = str(HERE / "gaps.py")


def text_of(row):
    return Path(row["file"]).read_text(encoding="utf-8").split("\n")[row["line"] - 1].strip()


def with_status(result, status):
    return [row for row in result.extra["coverage"] if row["status"] == status]


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_the_gaps_are_exactly_the_dead_code(engine):
    result = tcverify.cover(GAPS, engine=engine, timeout=120)
    assert result.verdict == "no-counterexample"
    assert [text_of(row) for row in result.extra["unreached"]] == [
        "class Head:",
        'if infer(items) == "list":',
        'return "int"  # dead: no term is a list',
        "return run(term.items)[0]  # dead: no head is well typed",
        "return True  # dead: no term has this type",
        'sometimes(left + right == 5, "five")',
    ]
    assert [text_of(row) for row in with_status(result, "never-fails")] == ['raise Stuck("not a number")']
    assert {text_of(row) for row in with_status(result, "rejects")} == {
        "return None",
        "return False",
        "raise IllTyped(describe(term))",
    }
    sizes = {row["name"]: (row["size"], row["minimal"]) for row in with_status(result, "reached")}
    assert (sizes["one"], sizes["add"], sizes["three"]) == ((1, True), (3, True), (5, True))
    assert {each["name"] for each in result.extra["functions"]} == {"infer", "check", "run", "same"}


def test_a_larger_bound_closes_a_gap():
    result = tcverify.cover(GAPS, depth=4, engine="symbolic", timeout=120)
    assert "five" not in [row["name"] for row in result.extra["unreached"]]


def test_arithmetic_has_no_gap_and_its_variant_is_left_out(capfd):
    assert dispatch(["cover", "arithmetic", "--depth", "3", "--json"]) == 0
    document = json.loads(capfd.readouterr().out)
    assert (document["command"], document["unreached"]) == ("cover", [])
    assert not any(row["name"].startswith("UncheckedIf") for row in document["coverage"])


def test_reaching_stuck_is_a_counterexample():
    result = tcverify.cover(f"{GAPS}:unsound", depth=2, timeout=120)
    assert (result.verdict, result.findings[0].size) == ("counterexample", 3)
    assert any("raise Stuck" in line and "GOES WRONG" in line for line in repr(result).split("\n"))


def test_an_unfinished_search_calls_nothing_unreached(monkeypatch):
    monkeypatch.setattr(covering, "search", lambda job, plan: Answer(stopped=Stopped.after(1)))
    result = tcverify.cover(GAPS)
    assert (result.verdict, result.extra["unreached"]) == ("inconclusive", [])
    assert with_status(result, "unknown")
    assert not with_status(result, "never-fails")


def test_the_users_code_is_as_it_was_afterwards():
    language = load_language(GAPS)
    before = language.typecheck.__code__, source_of(GAPS), set(language.typecheck.__globals__)
    tcverify.cover(language, depth=1)
    assert (language.typecheck.__code__, source_of(GAPS), set(language.typecheck.__globals__)) == before


def test_any_layout_of_source_can_be_marked(tmp_path):
    path = tmp_path / "dense.py"
    text = (
        "from typing import Literal\r\nfrom dataclasses import dataclass\r\nfrom tcverify import *\r\n"
        "@dataclass\r\nclass Né:\r\n\tn: Literal[0, 1, 2]\r\n"
        "def check(t):\r\n"
        "\té = 'é'; é = 'ü' if t.n == 1 else é if t.n < 5 else 'dead'\r\n"
        "\tif (m := t.n) > 0: é += 'a'\r\n"
        "\tmatch m, é:\r\n\t\tcase 2, _:\r\n\t\t\ttry: return [][0]\r\n\t\t\texcept IndexError: return 1\r\n"
        "\tfor _ in (): pass\r\n"
        "\treturn 0\r\n"
        "language = Language(Né, check, lambda t: 0)\r\n"
    )
    path.write_bytes(b"\xef\xbb\xbf" + text.encode())
    result = tcverify.cover(path, depth=1, engine="symbolic", timeout=120)
    assert [row["name"] for row in result.extra["unreached"]] == ["check: unless t.n < 5", "check: the loop of line 14"]
    programs = {row["name"]: row["program"] for row in result.extra["coverage"]}
    assert programs["check: except IndexError"] == "(né 2)"
    assert programs["check: unless (m := t.n) > 0"] == "(né 0)"

"""Searching a checker of source files: the core on a toy checker, and the bundled Python side on mypy."""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from counted_search import stop_trials_after

import tcverify
from tcverify.checkers.grouping import representatives
from tcverify.checkers.interleaving import Promise, Tasks
from tcverify.checkers.oracle import Hole
from tcverify.checkers.statements import Program, Statement
from tcverify.checkers.templating import REST, close, follow
from tcverify.runtime.loading import bundled_by_short_name, load_module

TOY = str(Path(__file__).with_name("toy.py"))
SEARCH = "--width 2 --jobs 1 --timeout inf --json"  # the toy grammar soon runs out


@pytest.fixture(autouse=True)
def small_lots(monkeypatch, request):
    if "mypy" not in request.node.name:
        monkeypatch.setattr("tcverify.checkers.campaigning._LOT", 4)


def test_a_finding_is_a_shrunk_file_that_goes_wrong_and_is_then_known(cli, tmp_path):
    ran = cli(f"check {TOY} {SEARCH} --corpus saved")
    (finding,) = ran.json["findings"]
    assert (ran.code, ran.json["checker"]) == (1, {"name": "toy", "version": "1.2", "arguments": ["unsound"]})
    assert finding["shown"] == Path(finding["source_file"]).read_text() == "x = 0.5\nx.bit_length()\n"
    assert [finding[key] for key in ("type", "value", "cause")] == ["int", "0.5", ["float"]]
    assert finding["other_checkers"] == {"sound": False}
    assert finding["message"].startswith("AttributeError")
    assert Path(finding["pdf"]).read_bytes().startswith(b"%PDF")
    assert finding["program"] in next((tmp_path / "saved/findings").iterdir()).read_text()

    (tmp_path / "known.json").write_text(ran.out)
    again = cli(f"check {TOY} {SEARCH} --known known.json --corpus saved --seed 1")
    assert (again.code, again.json["findings"], again.json["known"][0]["id"]) == (3, [], finding["id"])
    repaired = cli(f"check {TOY}:sound {SEARCH} --known known.json")
    assert (repaired.code, repaired.json["verdict"]) == (3, "inconclusive")
    assert [each["id"] for each in repaired.json["fixed"]] == [finding["id"]]


def test_a_crash_of_the_checker_is_a_finding():
    (finding,) = tcverify.check(f"{TOY}:crashing", width=2, jobs=1, timeout=None).findings
    assert finding.kind == "checker-crash"
    assert finding.shown.endswith("x = 0\ny = same(x)\n")
    assert "INTERNAL ERROR" in finding.message


@pytest.mark.slow
def test_a_hang_of_the_checker_is_a_finding(monkeypatch):
    monkeypatch.setattr("tcverify.checkers.workspace._LEAST_SECONDS", 1)
    stop_trials_after(monkeypatch, 10)
    result = tcverify.check(f"{TOY}:hanging", width=2, jobs=1, timeout=None)
    (finding,) = result.findings
    assert (finding.kind, finding.cause) == ("checker-crash", ("call",))
    assert "hangs" in finding.message


def test_a_crash_is_reported_before_it_has_been_shrunk():
    def interrupt(checker, progress):
        if "1 finding" in progress:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="INTERNAL ERROR"):
        tcverify.check(f"{TOY}:crashing", width=2, jobs=1, timeout=None, announce=interrupt)


def test_a_checker_that_never_answers_is_said_not_to_have():
    result = tcverify.check(f"{TOY}:asleep", jobs=1, timeout=0.1)
    assert result.verdict == "inconclusive"
    assert result.reason == "the time ran out before asleep had checked even the simplest file"


@pytest.mark.parametrize(("name", "warning"), [("contrary", "accepted no program"), ("reticent", "revealed no type")])
def test_a_search_that_the_checker_hampers_has_a_warning(name, warning):
    result = tcverify.check(f"{TOY}:{name}", width=1, jobs=1, timeout=None)
    assert warning in result.warnings[0]
    assert "unreachable" not in result.text()


def test_with_no_time_left_a_first_finding_is_confirmed_as_it_stands(monkeypatch):
    def end_at_once(self, campaign, found):
        self._end = 0

    monkeypatch.setattr("tcverify.checkers.checking._Check._announce", end_at_once)
    monkeypatch.setattr("tcverify.checkers.checking._Check._compare", lambda _: None)
    result = tcverify.check(TOY, width=1, jobs=1, timeout=1000)
    assert result.findings
    assert "the time ran out while shrinking" in result.notes[0]


def hole(features, last="", message="it failed"):
    statement = Statement(None, "", (), frozenset(last.split()), (), ())
    return Hole(Program((statement,), features=frozenset(features.split())), "", message)


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        ([hole("a", "a")], hole("a b", "a b")),
        ([hole("a", "a"), hole("a b", "b")], hole("a c", "c")),
        ([hole("a b c"), hole("a b d")], hole("a b e")),
        ([hole("a b"), hole("a c")], hole("a d")),
    ],
)
def test_a_cause_has_at_most_two_findings(kept, dropped):
    assert representatives([*kept, dropped], []) == kept
    assert representatives([dropped], kept) == []


def test_one_shared_feature_and_a_common_message_are_no_shared_cause():
    holes = [hole("z"), hole("a b"), hole("a c"), hole("a d")]
    assert representatives(holes, []) == holes


def test_a_checker_may_find_its_files_by_itself():
    toy = load_module(TOY).language
    assert replace(toy, plumbing=["program0.py"], takes_files=False).check(['x: int = "a"'])[0].errors == ["mismatch"]


def test_another_build_is_told_from_the_stock_one():
    own = load_module(TOY).language
    own = replace(own, arguments=["unsound too"], source=replace(own.source, checkers=[TOY]))
    assert tcverify.check(own, width=1, jobs=1, timeout=None).findings[0].others == {"stock toy": True}


def test_a_scout_s_findings_are_replayed():
    result = tcverify.check(f"{TOY}:scouted", width=1, jobs=2, timeout=None)
    assert result.counterexample == "x = 0.5\nx.bit_length()\n"
    assert result.notes == ["the search began with 1 program that toy gets wrong"]


def test_ctrl_c_keeps_what_was_confirmed():
    def interrupt(checker, progress):
        if "1 finding" in progress:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match=r"x\.bit_length"):
        tcverify.check(TOY, width=2, jobs=1, timeout=None, announce=interrupt)


def test_unfinished_coroutines_are_closed_with_their_search():
    async def wait():
        await Promise()

    tasks, coroutine = Tasks(), wait()
    tasks.begin(coroutine)
    assert inspect.getcoroutinestate(coroutine) == inspect.CORO_SUSPENDED
    tasks.close()
    assert inspect.getcoroutinestate(coroutine) == inspect.CORO_CLOSED


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"check {TOY}:silent", "accepts the ill-typed program"),
        (f"check {TOY}:garbled", "cannot be read"),
        (f"check {TOY}:missing", "no-such-checker is not installed, or not on PATH. Install it with: pip install it"),
        (f"check {TOY} --depth 3", "--depth does not apply"),
        ("cover mypy", "Only check takes one"),
    ],
)
def test_what_cannot_be_searched_is_an_error(cli, line, message):
    ran = cli(line)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_a_batch_has_an_answer_for_each_program_despite_a_syntax_error_or_a_crash():
    programs = ["x = 0", "(", 'x: int = "a"', "x = 0\nx = same(x)", 'x = "a"']
    judgements = load_module(TOY).crashing.check(programs, reveal=["x"])
    assert [each.accepted for each in judgements] == [True, False, False, False, True]
    assert [bool(each.crash) for each in judgements] == [False, False, False, True, False]
    assert (judgements[0].types, judgements[2].errors, judgements[4].types) == (["int"], ["mismatch"], ["str"])


def test_later_statements_go_inside_an_open_block():
    body = follow(follow(REST, "x = 0"), "def f():\n    $rest\nf()")
    assert close(body, "pass") == "x = 0\ndef f():\n    pass\nf()"
    assert close(follow(body, "if x:\n    y = x"), "pass") == "x = 0\ndef f():\n    if x:\n        y = x\nf()"


def test_the_bundled_checkers_are_listed_and_shadow_no_package(cli):
    assert {"mypy", "pyright", "ty", "pyrefly"} <= {each["name"] for each in cli("list --json").json["checkers"]}
    with bundled_by_short_name():
        assert sys.modules.get("mypy") is not load_module("mypy")


def test_the_python_grammar_has_no_escape_hatch():
    folder = Path(load_module("mypy").__file__).with_name("_python")
    for name in ("grammar.py", "prelude.txt"):
        assert not re.search(r"\b(Any|cast|ignore|raise|print|open|input)\b", (folder / name).read_text("utf-8"))


@pytest.mark.slow
def test_findings_in_mypy_hold_alone_whatever_settings_are_in_the_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    if not shutil.which("mypy"):
        pytest.skip("mypy is not installed")
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_errors = True\n")
    stop_trials_after(monkeypatch, 300)
    monkeypatch.setattr("tcverify.checkers.checking._Check._compare", lambda _: None)
    report = json.loads(cli("check mypy --timeout inf --seed 0 --jobs 1 --no-pdf --json").out)
    assert (report["verdict"], report["checker"]["arguments"]) == ("counterexample", ["--strict"])
    (tmp_path / "mypy.ini").unlink()
    files = [each["source_file"] for each in report["findings"] if each["kind"] == "stuck"]
    assert subprocess.run(["mypy", "--strict", *files], capture_output=True).returncode == 0
    for file in files:
        stderr = subprocess.run([sys.executable, file], capture_output=True, text=True).stderr
        assert re.match("TypeError|AttributeError", stderr.splitlines()[-1])

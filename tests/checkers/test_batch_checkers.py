"""Searching a checker of source files: the core on a toy checker, and the bundled Python side on mypy."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from counted_search import stop_trials_after

import tcverify
from tcverify.checkers.templating import REST, close, follow
from tcverify.runtime.loading import bundled_by_short_name, load_module

TOY = str(Path(__file__).with_name("toy.py"))
SEARCH = "--width 2 --jobs 1 --timeout inf --json"  # the toy grammar soon runs out


@pytest.fixture(autouse=True)
def small_lots(monkeypatch, request):
    if "slow" not in request.keywords:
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

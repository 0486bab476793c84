"""The commands as a user meets them: what they print, and how they exit."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from native_support import heed_ctrl_c

from tcverify import __version__
from tcverify.errors import InternalError
from tcverify.search.answer import Answer

pytestmark = pytest.mark.usefixtures("unhurried")

COMMAND = [sys.executable, "-m", "tcverify"]
BUG = "arithmetic:unchecked-if"
VARIANT = "from dataclasses import replace\nfrom tcverify import *\nfrom tcverify.languages.arithmetic import *\n"


def test_a_counterexample_is_shown_with_a_pdf_and_a_command_that_replays_it(cli, tmp_path):
    ran = cli(f"check {BUG}")
    assert ran.code == 1
    for part in ("gets stuck", "5 nodes; none is smaller", "arithmetic.py:", "raise Stuck", "does not compare"):
        assert part in ran.out
    assert (tmp_path / "counterexamples/arithmetic-unchecked-if.pdf").read_bytes().startswith(b"%PDF")
    replayed = cli(ran.out.split("replay   tcverify ")[1].splitlines()[0])
    assert (replayed.code, "stuck" in replayed.out) == (1, True)


def test_json_has_the_documented_shape(cli, tmp_path):
    document = cli(f"check {BUG} --json --no-pdf").json
    (finding,) = document["findings"]
    assert [document[key] for key in ("schema", "command", "language", "verdict", "error")] == [
        *(1, "check", BUG, "counterexample", None)
    ]
    assert [finding[key] for key in ("kind", "size", "minimal", "pdf")] == ["stuck", 5, True, None]
    assert document["searched"].keys() >= {"depth", "size", "fuel", "width", "limits", "out_of_fuel"}
    assert document["seconds"].keys() >= {"total", "encode", "solve"}
    assert not any(tmp_path.iterdir())


def test_a_pass_states_its_bounds_and_never_says_sound(cli):
    ran = cli("check stlc --size 4 --limit Type=1")
    assert ran.code == 0
    for part in ("No counterexample", "size 4", "Type up to depth 1", "No program ran out of fuel"):
        assert part in ran.out
    assert "sound" not in ran.out.lower()


def test_stats_show_encoding_against_solving_and_the_costliest_function_first(cli, monkeypatch):
    functions = {"run": {"calls": 2, "reused": 0, "gates": 5}, "type_of": {"calls": 9, "reused": 4, "gates": 1200}}
    answer = Answer(counters={"symbolic": {"encode": 0.25, "solve": 1.5, "gates": 1205, "functions": functions}})
    monkeypatch.setattr("tcverify.soundness.counterexamples.search", lambda *_: answer)
    words = " ".join(cli("check arithmetic --stats").out.split())
    assert words.endswith(
        "encode 0.250 s solve 1.500 s gates 1,205 function calls reused gates type_of 9 4 1,200 run 2 0 5"
    )
    assert cli("check arithmetic --stats --json").json["stats"] == answer.counters


def test_a_pass_warns_of_constructors_and_labels_that_no_well_typed_program_has(cli):
    source = VARIANT + (
        "def check(term):\n    sometimes(False, 'never')\n    return Checker().type_of(term)\n"
        "language = replace(language, typecheck=check)\n"
    )
    ran = cli("check gaps.py --size 3", gaps=source)
    assert ran.code == 0
    assert "warning: no well-typed program in these bounds contains if\n" in ran.out
    assert "reaches sometimes 'never'" in ran.out


def test_unfinished_bounds_are_inconclusive_and_say_what_was_finished(cli):
    document = cli("check arithmetic --size 60 --engine enumerate --timeout 0.5 --json").json
    assert (document["verdict"], "timed out" in document["reason"]) == ("inconclusive", True)
    assert document["searched"]["size"] < 60


def test_completeness_finds_the_smallest_safe_program_that_is_rejected(cli):
    ran = cli("check arithmetic --completeness --no-pdf")
    assert (ran.code, "4 nodes; none is smaller" in ran.out, "rejected  expected" in ran.out) == (1, True, True)
    replayed = cli(ran.out.split("tcverify ")[1].splitlines()[0])
    assert (replayed.code, "value" in replayed.out, "ill typed" in replayed.out) == (0, True, True)


NO_BASE_CASE = "from dataclasses import dataclass\nfrom tcverify import *\n@dataclass\nclass S:\n    a: {!r}\n"
NO_BASE_CASE += "language = Language(S, id, id)\n"


@pytest.mark.parametrize(
    ("line", "source", "message"),
    [
        ("check arithmetik", "", "Did you mean arithmetic?"),
        ("check arithmetic:unchecked", "", "Did you mean unchecked-if?"),
        ("check lamg.py", "", "there is no file lamg.py. Did you mean lang.py?"),
        ("check .", "", "is a folder"),
        ("check lang.py", "", "has no Language called language"),
        ("check lang.py", "language = 3", "is of type int, not a Language"),
        ("check lang.py", "\ndef f(:", "line 2: SyntaxError"),
        ("check lang.py", "print('noise')\n1 / 0", "line 2: ZeroDivisionError"),
        ("check lang.py", "import sys\nsys.exit(0)", "calls sys.exit"),
        ("check lang.py", "input()", "reads input"),
        ("check lang.py --timeout 0.1", "while True: pass", "still running after 0.1 s"),
        ("check lang.py", NO_BASE_CASE.format("S"), "no finite program"),
        ("check lang.py", NO_BASE_CASE.format("Missing"), "annotation of S.a"),
        ("check lang.py", VARIANT + "language = Language(Term, id)", "no evaluate or step"),
        ("check arithmetic --depth 0", "", "depth must be a whole number of at least 1"),
        ("check arithmetic --depth deep", "", "--depth"),
        ("check arithmetic --timeout nan", "", "timeout must be"),
        ("check fj --size 1", "", "the smallest has size"),
        ("check fj --depth 1", "", "the shallowest has depth"),
        ("check stlc --limit Type", "", "--limit Type=2"),
        ("check stlc --limit Kind=2", "", "not in the grammar"),
        ("check arithmetic --engine symbolc", "", "Did you mean symbolic?"),
        ("check arithmetic --deep 3", "", "No such option"),
        ("check", "", "Missing argument"),
        ("chek arithmetic", "", "No such command"),
        ("run arithmetic (suc", "", "never closed"),
    ],
)
def test_bad_input_gets_one_message_and_one_json_document(cli, line, source, message):
    ran = cli(line + " --json", lang=source)
    assert (ran.code, ran.json["verdict"]) == (2, "error")
    assert message in ran.json["error"]
    assert ran.err == f"error: {ran.json['error']}\n"


def test_an_unwritable_folder_does_not_hide_the_verdict(cli):
    ran = cli(f"check {BUG} --out taken.py --json", taken="")
    assert (ran.code, ran.json["findings"][0]["pdf"]) == (1, None)
    assert "taken.py is a file, not a folder" in ran.err


def test_our_own_fault_exits_70(cli, monkeypatch):
    def broken(*_):
        raise InternalError("does not replay")

    monkeypatch.setattr("tcverify.soundness.counterexamples.search", broken)
    ran = cli("check arithmetic --json")
    assert (ran.code, ran.json["verdict"], "does not replay" in ran.err) == (70, "error", True)


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        ("arithmetic '(succ zero)'", 0, "written  succ 0\ntype     Nat\nvalue    1\n"),
        pytest.param(f"arithmetic '{'(succ ' * 99}zero{')' * 99}'", 0, "value    99", id="deep"),
        ("arithmetic '(succ true)'", 2, "expected Nat, found Bool"),
        (f"{BUG} '(pred (if true false zero))'", 1, "pred of a boolean"),
        ("imp '(program int int (while (bool true) skip) (num 0))'", 3, "out of fuel"),
        ("dot '(length null)'", 0, "allowed error"),
    ],
)
def test_run_exits_by_how_the_program_ends(cli, arguments, code, text):
    ran = cli(f"run {arguments}")
    assert (ran.code, text in ran.out) == (code, True)
    assert cli(f"run {arguments} --json").code == code


def test_run_reads_piped_programs_and_carries_on_after_a_bad_one(cli):
    ran = cli("run arithmetic", stdin=b"\xef\xbb\xbf; two\r\n(succ\r\n (succ zero))\r\n\r\n(oops)\r\ntrue\r\n")
    assert (ran.code, re.findall(r"value +(.*)", ran.out)) == (2, ["2", "True"])
    assert "not oops" in ran.err


def test_run_prompts_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "run", "arithmetic"], stdin=theirs, stdout=subprocess.PIPE, text=True) as process:
        os.write(ours, b"help\n(iszero\nzero)\nquit\n")
        out = process.communicate(timeout=60)[0]
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, "(succ <Term>)" in out, "value    True" in out) == (0, True, True)


def test_list_and_version(cli):
    assert BUG in cli("list").out
    assert {"stlc", "stlc:dynamic-scope"} <= {entry["name"] for entry in cli("list --json").json["languages"]}
    assert cli("--version")[:2] == (0, f"tcverify {__version__}\n")


def test_new_writes_a_language_that_passes_and_never_overwrites(cli, tmp_path):
    assert cli("new 'my lång'").code == 0
    assert cli("check 'my lång.py'").code == 0
    assert cli("check 'my lång.py:broken' --no-pdf").code == 1
    (tmp_path / "my lång.py").write_text("mine")
    assert cli("new 'my lång.py'").code == 2
    assert (tmp_path / "my lång.py").read_text() == "mine"


def test_users_text_cannot_steer_the_terminal(cli):
    source = (
        VARIANT + "def run(t):\n    print('noise')\n    raise Stuck('\\x1b[2J')\nlanguage = Language(Term, type, run)"
    )
    ran = cli("check loud.py --no-pdf --engine enumerate", loud=source)
    assert (ran.code, "\\x1b[2J" in ran.out) == (1, True)
    assert "\x1b" not in ran.out and "noise" not in ran.out + ran.err


def test_an_ascii_terminal_and_a_closed_pipe_keep_the_exit_code():
    command = [*COMMAND, "run", "stlc", "(lam x bool true)"]
    ascii_only = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (ascii_only.returncode, b"(Bool -> Bool)" in ascii_only.stdout) == (0, True)
    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (0, b"")


def test_a_modules_threads_and_exit_handlers_do_not_outlast_the_command(tmp_path):
    lingering = "import atexit, threading\natexit.register(print, 'bye')\n"
    (tmp_path / "l.py").write_text(VARIANT + lingering + "threading.Thread(target=threading.Event().wait).start()")
    ran = subprocess.run([*COMMAND, "run", tmp_path / "l.py", "zero", "--json"], capture_output=True, timeout=60)
    assert json.loads(ran.stdout)["value"] == "0"


def test_ctrl_c_prints_what_was_finished():
    command = [*COMMAND, "check", "arithmetic", "--size", "60", "--engine", "enumerate", "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=heed_ctrl_c,
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        document = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, document["verdict"]) == (130, "inconclusive")
    assert document["searched"]["size"] < 60


def test_check_imports_nothing_heavy():
    script = (
        "import sys; from tcverify.cli.app import dispatch\n"
        "dispatch(['check', 'arithmetic', '--depth', '2', '--no-pdf'])\n"
        "print({'rich', 'pydantic', 'z3', 'typst', "
        "'pygraphviz', 'networkx', 'psutil', 'cloudpickle', 'tcverify.cli.run', "
        "'tcverify.checkers.description'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.endswith("set()\n")


def test_the_manuals_first_language_has_the_counterexample_that_it_says(cli):
    manual = (Path(__file__).parents[2] / "docs/languages.md").read_text(encoding="utf-8")
    source = manual.split("```python\n")[1].split("```")[0]
    program = cli("check first.py --json --no-pdf --engine enumerate", first=source).json["findings"][0]["program"]
    assert f"`{program}`" in manual

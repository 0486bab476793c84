"""Asking a command about programs, with no search."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from native_support import heed_ctrl_c

from tcverify import Command, UsageError
from tcverify.external.asking import build, open_session
from tcverify.external.replies import Outcome, Reply, Role, read_line, read_run
from tcverify.runtime.pool import isolated

GOOD = {"(num 0)": "int", "(flag true)": "bool", "(var x)": "unbound", "(add (num 0) (flag true))": "mismatch"}
PAIR = "(pair (num 0) (num 0))"
#: Starts a child in a session of its own, which starts another and exits. All write their ids to a file.
DAEMONS = """
import os, sys, time
def note():
    with open(sys.argv[1], "a") as file:
        print(os.getpid(), file=file)
note()
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    note()
    time.sleep(1000)
while len(open(sys.argv[1]).read().split()) < 2:
    time.sleep(0.01)
print("ok", flush=True)
time.sleep(1000)
"""


def python(code, *arguments, **options):
    return Command([sys.executable, "-SE", "-c", code, *arguments], **options)


def ask(command, texts, role=Role.CHECKER):
    with open_session(command, role) as session:
        return list(session.ask(texts))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize(
    "fault, outcome, cause",
    [
        ("crash", Outcome.CRASHED, "exited with status 1 without an answer; standard error: KeyError: 'no rule"),
        ("abort", Outcome.CRASHED, "signal 6"),
        ("crash unflushed", Outcome.CRASHED, "KeyError"),
        ("spin", Outcome.HUNG, "0.2 s of CPU time"),
        ("sleep", Outcome.HUNG, "done nothing for 0.2 s"),
        ("flood", Outcome.FLOODED, "floods its output"),
        ("flood-errors", Outcome.FLOODED, "floods its output"),
        ("hoard", Outcome.OUT_OF_MEMORY, "more than 60 MB"),
        ("stray", Outcome.STRAY_OUTPUT, 'printed "DEBUG pair"'),
        ("twice", Outcome.OUT_OF_STEP, "gave 2 answers"),
        ("twice unflushed", Outcome.OUT_OF_STEP, "gave 2 answers"),
    ],
)
def test_a_failure_costs_only_its_program_and_names_the_cause(tiny, fault, outcome, cause):
    command = tiny(f"checker {fault}", seconds=0.2 if outcome is Outcome.HUNG else 5, megabytes=60)
    texts = [*GOOD] * 6 + [PAIR] + [*GOOD] * 6
    replies = ask(command, texts)
    failure = replies.pop(24)
    assert failure.outcome is outcome
    assert cause in failure.with_stderr(failure.text)
    assert [reply.text for reply in replies] == [*GOOD.values()] * 12


@pytest.mark.parametrize("place", [0, 17])
def test_a_missing_answer_shifts_no_other(tiny, place):
    texts = [*GOOD] * 10
    texts[place] = "(add (flag true) (num 0))"
    replies = ask(tiny("checker silent"), texts)
    assert replies[place] == (Outcome.OUT_OF_STEP, "is out of step: it read the program, and gave no answer", "")
    assert all(reply.text == GOOD[text] for text, reply in zip(texts, replies, strict=True) if text in GOOD)


@pytest.mark.parametrize("habit", ["", "unflushed"])
def test_a_line_too_many_does_not_make_up_for_a_line_too_few(tiny, habit):
    texts = ["(num 0)", "(add (num 0) (flag false))", "(add (num 0) (flag true))", "(var x)"]
    outcomes = [reply.outcome for reply in ask(tiny(f"checker cancelling {habit}"), texts)]
    assert outcomes == [Outcome.ACCEPTED, Outcome.OUT_OF_STEP, Outcome.OUT_OF_STEP, Outcome.REJECTED]


def test_later_programs_share_a_fence(tiny, monkeypatch):
    monkeypatch.setattr("tcverify.external.lines._FENCED_SINGLY", 0)
    replies = ask(tiny("checker twice"), [*GOOD] * 6 + [PAIR] + [*GOOD] * 6)
    assert replies.pop(24).outcome is Outcome.OUT_OF_STEP
    assert [reply.text for reply in replies] == [*GOOD.values()] * 12


def test_programs_asked_one_at_a_time_stay_in_step_when_the_extra_answer_is_late():
    late = """
import sys
owed = ""
for line in sys.stdin:
    print(owed + "ok " + line.strip(), flush=True)
    owed = "ok again\\n" if line == "c\\n" else ""
"""
    with open_session(python(late)) as session:
        assert [next(session.ask([text])).text for text in "abcdecf"] == list("abcdecf")


@pytest.mark.parametrize("habit", ["unflushed", "once", "farewell", "farewell unflushed"])
def test_habits_that_lose_no_answer_are_put_up_with(tiny, habit):
    with open_session(tiny(f"checker {habit}")) as session:
        assert [reply.text for reply in session.ask([*GOOD] * 5)] == [*GOOD.values()] * 5
        assert any("Flush" in remark for remark in session.remarks) == ("unflushed" in habit)


@pytest.mark.parametrize("flush", [True, False])
def test_a_banner_that_looks_like_an_answer_is_not_taken_for_one(flush):
    script = f"import sys\nprint('ok', flush={flush})\nfor line in sys.stdin: print('reject', flush={flush})"
    assert [reply.outcome for reply in ask(python(script), ["a", "b"])] == [Outcome.OUT_OF_STEP] * 2


def test_the_process_stays_up_and_large_batches_do_not_block():
    echo = (
        "import os, sys\nfor line in sys.stdin: print('reject' if line[0] == 'r' else f'ok {os.getpid()} {line[:-1]}')"
    )
    command = Command([sys.executable, "-S", "-u", "-c", echo])
    texts = ["r", *(f"{number:0999}" for number in range(2000))]
    answers = [reply.text.split() for reply in ask(command, texts)[1:]]
    assert [text for _, text in answers] == texts[1:]
    assert len({pid for pid, _ in answers}) <= 2


@pytest.mark.slow
def test_a_slow_start_and_a_short_sleep_are_no_hang():
    slow = "import sys, time\ntime.sleep(1.2)\nfor line in sys.stdin: time.sleep(0.3); print('ok', flush=True)"
    assert ask(python(slow, seconds=1), ["a"]) == [Reply(Outcome.ACCEPTED)]


@pytest.mark.slow
def test_waiting_for_a_core_is_no_hang():
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("needs affinity")
    starved = """
import os, sys, time
input()
os.nice(10)
while time.process_time() < 0.1:
    pass
print("ok")
"""
    core = f"import os\nos.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    with subprocess.Popen([sys.executable, "-S", "-c", core + "while True: pass"]) as busy:
        try:
            assert ask(python(core + starved, seconds=0.3), ["a"]) == [Reply(Outcome.ACCEPTED)]
        finally:
            busy.kill()


def test_text_is_sent_on_one_line():
    echo = "import sys\nfor line in sys.stdin.buffer: print('ok', line.hex(), flush=True)"
    (reply,) = ask(python(echo, input="text"), ["λ a\\n\nb\r\nc"])
    assert bytes.fromhex(reply.text).decode() == "λ a\\\\n\\nb\\nc\n"


def test_words_pass_through_no_shell(tmp_path):
    word = "$(touch x); `touch x` * > x"
    (reply,) = ask(python("import sys; input(); print('ok', sys.argv[1])", word, folder=tmp_path), ["a"])
    assert (reply.text, os.listdir(tmp_path)) == (word, [])


@pytest.mark.parametrize(
    "line, outcome, text",
    [
        (b"\xef\xbb\xbfok  int -> int \r", Outcome.ACCEPTED, "int -> int"),
        (b"ok", Outcome.ACCEPTED, ""),
        (b"reject\tunbound", Outcome.REJECTED, "unbound"),
        (b"reject two words", Outcome.STRAY_OUTPUT, 'printed "reject two words"'),
        (b"okay", Outcome.STRAY_OUTPUT, 'printed "okay"'),
        (b"stuck here", Outcome.STRAY_OUTPUT, 'printed "stuck here"'),
        (b"", Outcome.STRAY_OUTPUT, "printed an empty line"),
        (b"\x1b[2J\xff", Outcome.STRAY_OUTPUT, 'printed "\\x1b[2J\ufffd"'),
    ],
)
def test_a_checkers_line(line, outcome, text):
    reply = read_line(line, Role.CHECKER)
    assert (reply.outcome, reply.text.partition(", which")[0]) == (outcome, text)


@pytest.mark.parametrize(
    "patterns, status, output, outcome",
    [
        ({}, 0, "", Outcome.ACCEPTED),
        ({}, 1, "", Outcome.REJECTED),
        ({}, 2, "", Outcome.CRASHED),
        ({"rejects": "^ERROR"}, 0, "x\nERROR", Outcome.REJECTED),
        ({"rejects": "^ERROR"}, 0, "fine", Outcome.ACCEPTED),
        ({"rejects": "^ERROR"}, 1, "Exception", Outcome.CRASHED),
        ({"rejects": "^ERROR"}, -11, "ERROR", Outcome.CRASHED),
        ({"accepts": "typed"}, 0, "no", Outcome.REJECTED),
        ({"accepts": "typed", "rejects": "ill typed"}, 0, "ill typed", Outcome.REJECTED),
        ({"accepts": "typed", "rejects": "ill typed"}, 3, "well typed", Outcome.ACCEPTED),
        ({"accepts": "typed", "rejects": "ill typed"}, 0, "", Outcome.CRASHED),
    ],
)
def test_a_run_on_a_file(patterns, status, output, outcome):
    assert read_run(Command(["x", "{file}"], **patterns), Role.CHECKER, status, output, "").outcome is outcome


def test_the_file_has_the_text_and_the_suffix_and_is_removed():
    show = "import sys; path = sys.argv[1][5:]; print(path[::-1], open(path).read().encode().hex())"
    (reply,) = ask(python(show, "--in={file}", suffix=".ml", accepts="(?P<type>.+)"), ["a\\\nb"])
    path, text = reply.text.split()
    assert (bytes.fromhex(text), path[::-1][-3:]) == (b"a\\\nb", ".ml")
    assert not os.path.exists(os.path.dirname(path[::-1]))


@pytest.mark.parametrize(
    "word, content, cause",
    [
        ("no-such-compiler", None, "not installed"),
        ("./check", None, "there is no file ./check"),
        ("check", "#!/bin/sh\n", "did you mean ./check?"),
        ("./check", "#!/bin/sh\r\n", "CRLF"),
        ("./check", "", "not executable"),
    ],
)
def test_what_cannot_start_says_why(tmp_path, word, content, cause):
    if content is not None:
        (tmp_path / "check").write_bytes(content.encode())
        (tmp_path / "check").chmod(0o755 if content else 0o644)
    replies = [*ask(Command([word], folder=tmp_path), ["a", "b"]), build(Command([word], folder=tmp_path))]
    assert [(reply.outcome, cause in reply.text) for reply in replies] == [(Outcome.NOT_STARTED, True)] * 3


def test_a_build_runs_in_its_folder_and_keeps_what_it_printed(tmp_path):
    assert not build(python("open('made', 'w')", folder=tmp_path)).failed
    assert (tmp_path / "made").exists()
    failed = build(python("print('line 3: syntax error'); raise SystemExit(2)"))
    assert failed == (Outcome.CRASHED, "exited with status 2", "line 3: syntax error\n")
    assert build(python("while True: pass", seconds=0.1)).outcome is Outcome.HUNG


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux finds a process that has left its group")
@pytest.mark.parametrize("ending", ["closed", signal.SIGKILL, signal.SIGINT])
def test_no_descendant_outlives_us(tmp_path, ending):
    ids = tmp_path / "ids"
    ids.touch()
    command = python(DAEMONS, str(ids), seconds=0.5 if ending == "closed" else 1000)
    if ending == "closed":
        assert ask(command, ["a"])[0].outcome is Outcome.ACCEPTED
    else:
        script = "import sys, tcverify.external.asking as a\n"
        script += "a.build(a.Command(sys.argv[1:], seconds=1000))"
        words = [sys.executable, "-c", script, *command.words]
        with subprocess.Popen(words, stderr=subprocess.DEVNULL, preexec_fn=heed_ctrl_c) as us:
            assert eventually(lambda: len(ids.read_text().split()) == 2)
            us.send_signal(ending)
    pids = [*map(int, ids.read_text().split())]
    assert len(pids) == 2
    assert eventually(lambda: not any(map(psutil.pid_exists, pids)))


def test_a_worker_that_limits_its_address_space_does_not_limit_a_commands():
    reserve = python("import mmap; m = mmap.mmap(-1, 1 << 34, mmap.MAP_PRIVATE, 0); input(); print('ok')")
    assert isolated(lambda: ask(reserve, ["a"]), None, memory=200 << 20) == [Reply(Outcome.ACCEPTED)]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node_runs_from_a_worker():
    script = "require('readline').createInterface({input: process.stdin}).on('line', l => console.log('ok ' + l))"
    replies = isolated(lambda: ask(Command(["node", "-e", script]), ["a", "b"]), None, memory=200 << 20)
    assert [reply.text for reply in replies] == ["a", "b"]


@pytest.mark.parametrize(
    "words, options, cause",
    [
        ("node check.js", {}, "a list of words"),
        ([], {}, "first word"),
        (["a"], {"input": "json"}, "input must be"),
        (["a"], {"accepts": "ok"}, "{file}"),
        (["a", "{file}"], {"rejects": "("}, "not a regular expression"),
        (["a", "{file}"], {"suffix": "/../x"}, "suffix"),
        (["a"], {"seconds": 0}, "above 0"),
    ],
)
def test_a_bad_command_is_refused(words, options, cause):
    with pytest.raises(UsageError) as error:
        Command(words, **options)
    assert cause in str(error.value)

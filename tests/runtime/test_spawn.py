"""With TCVERIFY_START=spawn, everything works with no fork and no call that only POSIX has."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

import tcverify
from tcverify import Grammar, Language, Stuck, UsageError

COURSE = Path(__file__).parents[2] / "docs/course"
#: Run first by every Python that the command starts. psutil and subprocess have versions of their own for each system.
WITHOUT_POSIX = """
import os, signal, subprocess, sys
import psutil
for module, names in (
    (os, "fork setpgid killpg nice setpriority getpriority sched_getaffinity sched_setaffinity register_at_fork"),
    (signal, "SIGALRM SIGIO setitimer alarm pthread_sigmask pthread_kill"),
):
    for name in names.split():
        vars(module).pop(name, None)
sys.modules["fcntl"] = sys.modules["resource"] = None
"""
SENTINELS = """
from tcverify import Grammar, IllTyped, Language, Stuck

class Type:
    pass

TYPES = {"number": Type(), "truth": Type()}
calls = 0

def check(term):
    global calls
    calls += 1
    return term[1]

def run(term):
    if term[1] is not TYPES["number"] and term[1] is not TYPES["truth"]:
        raise Stuck("a copy")

def counted():
    return lambda term: 1 / (-calls + (check(term) and calls))

grammar = Grammar("term", term=[(lambda type_: ("default", type_), "type")], type=[TYPES["number"]])
language = Language(grammar, counted(), run)
"""


@pytest.fixture
def spawning(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(WITHOUT_POSIX)
    environment = {**os.environ, "TCVERIFY_START": "spawn", "PYTHONPATH": str(tmp_path / "site")}

    def run(*words, **files):
        for stem, text in files.items():
            (tmp_path / f"{stem}.py").write_text(text)
        command = (
            [sys.executable, *words]
            if words[0].endswith(".py")
            else [sys.executable, "-m", "tcverify", *words, "--json"]
        )
        ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        assert ran.stdout, ran.stderr
        return json.loads(ran.stdout)

    return run


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("check stlc --depth 3 --engine symbolic", "no-counterexample"),
        ("prove let-arithmetic", "proved"),
        ("prove arbiter", "proved"),
        ("reach arbiter:no-priority --no-pdf", "counterexample"),
        ("cover arithmetic --size 4", "no-counterexample"),
        ("run arithmetic zero", "no-counterexample"),
        (
            f"diff {COURSE}/submissions/unbound_variable_crashes.py {COURSE}/reference.py --size 2 --no-pdf",
            "counterexample",
        ),
    ],
)
def test_each_command(spawning, line, verdict):
    assert spawning(*line.split())["verdict"] == verdict


def test_a_finding_is_explained_and_typeset(spawning, tmp_path):
    [finding] = spawning("check", "arithmetic:unchecked-if", "--engine", "enumerate")["findings"]
    assert (finding["size"], finding["type"], (tmp_path / finding["pdf"]).read_bytes()[:4]) == (5, "Nat", b"%PDF")


def test_mutants_run_with_their_edits(spawning):
    source = "from tcverify import *\nclass N:\n    def __init__(self, n: int):\n        self.n = n\n"
    source += (
        "def check(t):\n    if t.n == 0:\n        raise IllTyped\nlanguage = Language(N, check, lambda t: 1 / t.n)\n"
    )
    [mutant] = spawning("mutate", "small.py", "--size", "1", "--engine", "enumerate", small=source)["mutants"]
    assert (mutant["status"], mutant["program"]) == ("killed", "(n 0)")


def test_grading_limits_time_and_memory(spawning, tmp_path):
    hoards = "import time\nheld = b'x' * (400 << 20)\ntime.sleep(60)\n"
    words = "grade", f"{COURSE}/reference.py", f"{COURSE}/submissions/correct.py", "hoards.py", "--size", "1"
    (rubric := tmp_path / "rubric.toml").write_text("suite = 0")
    correct, hoarder = spawning(*words, "--rubric", str(rubric), "--memory", "100", hoards=hoards)["submissions"]
    assert (correct["score"], "out of memory" in hoarder["error"]) == (1, True)


def test_an_import_that_sleeps_is_ended(spawning):
    assert (
        "still running"
        in spawning("check", "slow.py", "--timeout", "0.2", slow="import time; time.sleep(600)")["error"]
    )


def test_a_files_objects_keep_their_identity_and_its_globals_stay_shared(spawning):
    assert (
        spawning("check", "same.py", "--size", "1", "--engine", "enumerate", same=SENTINELS)["verdict"]
        == "no-counterexample"
    )


def test_a_script_needs_no_guard_and_its_source_goes_along(spawning):
    script = SENTINELS.replace("counted(), run", "lambda term: term[1], run")
    script += "import json, tcverify\nprint(json.dumps(tcverify.check(language, size=1, engine='symbolic').to_json()))"
    assert spawning("script.py", script=script)["verdict"] == "no-counterexample"


def test_a_language_made_in_a_test(monkeypatch):
    @dataclass(frozen=True)
    class Number:
        value: int

    @cache
    def run(term):
        if term == Number(1):
            raise Stuck

    monkeypatch.setenv("TCVERIFY_START", "spawn")
    assert tcverify.check(Language(Number, type, run), engine="enumerate").counterexample == Number(1)


def test_what_cannot_be_sent_is_named(monkeypatch):
    source = (n for n in range(3))
    monkeypatch.setenv("TCVERIFY_START", "spawn")
    with pytest.raises(UsageError, match=r"cannot be sent to another process: .*generator"):
        tcverify.check(Language(Grammar("t", t=[(int,)]), lambda term: source, repr))


def test_an_unknown_way_to_start_is_refused(monkeypatch):
    monkeypatch.setenv("TCVERIFY_START", "thread")
    with pytest.raises(UsageError, match="TCVERIFY_START must be"):
        tcverify.check("arithmetic")

"""A mark follows from the code alone, and whatever cannot be marked is held, not failed."""

import csv
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from classroom import CORRECT, COURSE, CRASHES, edited, feedback, replay_command, write

from tcverify.conformance.cases import Case
from tcverify.errors import InternalError
from tcverify.external.accounting import Usage
from tcverify.grading import stopwatch
from tcverify.grading.handouts import handout
from tcverify.grading.python_checkers import FunctionTester
from tcverify.grading.records import Records
from tcverify.grading.testers import Unfinished
from tcverify.grading.wrong_rules import attribute
from tcverify.model.outcomes import Fault

CASES = Path(__file__).parents[1] / "cases/course"
SMALL = "size = 1\nsuite = 120\n"
TWO_ROWS = 'size = 1\n[[row]]\nname = "a"\nconstructors = ["Num"]\n[[row]]\nname = "b"\nweight = 2\n'
NO_SHADOWING = (COURSE / "submissions/let_does_not_shadow.py").read_text(encoding="utf-8")


def test_the_suite_finds_what_the_bounds_miss_and_each_student_can_replay_it(grade_tiny, monkeypatch):
    pages = Path("pages.json").absolute()

    def recording(grade):
        pages.write_text(json.dumps(blocks := handout(grade)))
        return blocks

    monkeypatch.setattr("tcverify.grading.handouts.handout", recording)
    write({"rubric.toml": SMALL, "ann/checker.py": NO_SHADOWING, "ann/syntax.py": (COURSE / "syntax.py").read_bytes()})
    _, document, grades = grade_tiny("ann/checker.py", pdf=True)
    graded = grades["checker"]
    assert (graded["score"], graded["findings"][0]["program"].count("(let") > 0) == (0, True)
    assert any("only the suite tests" in warning for warning in document["warnings"])
    assert Path(graded["pdf"]).read_bytes().startswith(b"%PDF")
    assert "The two derivations" in pages.read_text() and "reference.py" not in pages.read_text()
    command = replay_command("checker").replace("python3", sys.executable, 1)
    replayed = subprocess.run(command, shell=True, cwd="ann", capture_output=True, text=True)
    assert replayed.stdout.strip() in graded["findings"][0]["student"] and replayed.stdout


def test_by_rule_one_slip_costs_one_rule(grade_tiny):
    write({"rubric.toml": SMALL + 'scoring = "rules"', "class/ann.py": CRASHES})
    grades = grade_tiny("class")[2]
    assert [rule for rule, is_right in grades["ann"]["rows"][0]["rules"].items() if not is_right] == ["Var"]
    assert grades["ann"]["score"] == round(8 / 9, 6)
    assert "Wrong: Var." in feedback("ann")


@pytest.mark.slow
def test_by_rule_a_slip_counts_even_if_it_shows_only_beside_another_rows_rule(grade_tiny):
    rows = {"numbers": ["Num", "Add"], "flags": ["Flag", "If"]}
    rubric = "".join(f"[[row]]\nname = {name!r}\nconstructors = {each}\n" for name, each in rows.items())
    lax = "\nsound = typecheck\ndef typecheck(e, env=()):\n"
    lax += "    return Int() if isinstance(e, Add) and isinstance(e.left, Flag) else sound(e, env)\n"
    write({"rubric.toml": f'{SMALL}scoring = "rules"\n{rubric}', "ann.py": CORRECT + lax})
    assert [row["score"] for row in grade_tiny("ann.py")[2]["ann"]["rows"]] == [0.5, 1]


@pytest.mark.slow
def test_by_rule_a_row_that_is_cut_short_is_held_and_not_lost(grade_tiny, monkeypatch):
    run = FunctionTester.run

    def running(self, cases, thoroughly):
        if self.student.language is None and any(case.rule == "Fun" for case in cases):
            raise Unfinished("the suite timed out")
        run(self, cases, thoroughly)

    monkeypatch.setattr(FunctionTester, "run", running)
    rows = {"lets": ["Num", "Var", "Let"], "functions": ["Num", "Fun"]}
    rubric = "".join(f"[[row]]\nname = {name!r}\nconstructors = {each}\n" for name, each in rows.items())
    write({"rubric.toml": f'{SMALL}scoring = "rules"\n{rubric}', "ann.py": CRASHES})
    lets, functions = grade_tiny("ann.py")[2]["ann"]["rows"]
    assert (lets["rules"]["Var"], functions["held"], functions["rules"]) == (False, True, {"Fun": True})


@pytest.mark.slow
def test_a_checker_that_eats_its_memory_on_the_suite_is_not_searched_as_well(grade_tiny):
    hog = "def typecheck(term):\n    heap = []\n    while True:\n        heap.append(bytearray(10**7))\n"
    write({"rubric.toml": edited(SMALL, "size = 1", "size = 3"), "ann.py": hog})
    (row,) = grade_tiny("ann.py --memory 64")[2]["ann"]["rows"]
    assert ([each["kind"] for each in row["findings"]], row["searched"]) == (["does-not-terminate"], "")


def test_what_small_rows_leave_over_goes_to_a_large_one(grade, monkeypatch):
    """The rows have 2 and 210 programs at size 3, and 426 at size 4."""
    monkeypatch.setattr("tcverify.grading.papers._PROGRAMS", 300)
    write({"rubric.toml": 'command = ["./checker"]\n' + edited(TWO_ROWS, "size = 1", "size = 4")})
    assert [row["size"] for row in grade("--check-rubric --rubric rubric.toml")[1]["rubric"]["rows"]] == [4, 3]


@pytest.mark.parametrize(
    ("failing", "wrong"),
    [
        (["let-var"], {"Let"}),
        (["let-var", "fun-var"], {"Var"}),
        (["let-var", "add"], {"Let", "Add"}),
        (["var", "let-unbound"], {"Var"}),
        (["num", "add-nums", "let", "fun", "fun-var", "let-var", "let-fun-var"], {"Num", "Var", "Add", "Let", "Fun"}),
    ],
)
def test_the_fewest_rules_account_for_the_failures(failing, wrong):
    programs = {
        "num": (True, "Num", ()),
        "var": (False, "Var", ()),
        "add": (False, "Add", ("Num",)),
        "add-nums": (True, "Add", ("Num",)),
        "let": (True, "Let", ("Num",)),
        "fun": (True, "Fun", ("Num",)),
        "fun-var": (True, "Var", ("Fun",)),
        "let-var": (True, "Var", ("Let", "Num")),
        "let-unbound": (False, "Var", ("Let", "Num")),
        "let-fun-var": (True, "Var", ("Fun", "Let")),
    }
    cases = [Case(name, name, accepted, None, None, rule, uses) for name, (accepted, rule, uses) in programs.items()]
    faults = {name: Fault.CHECKER_CRASH if name in failing else None for name in programs}
    assert attribute(cases, faults, frozenset({"Num", "Var"})).keys() == wrong


def test_other_interfaces_are_named_and_can_be_allowed(grade):
    context_first = edited(CORRECT, "def typecheck(", "def check(").replace("typecheck(", "check(")
    write(
        {
            "class/context.py": edited(CORRECT, "env=()", "env"),
            "class/context_first.py": context_first + "def typecheck(gamma, e):\n    return check(e, gamma)\n",
            "class/none.py": edited(CORRECT, 'raise IllTyped("no rule applies")', "return None"),
            "class/type_error.py": edited(CORRECT, "raise IllTyped", "raise TypeError"),
            "rubric.toml": "size = 1",
        }
    )
    _, document, grades = grade("class --rubric rubric.toml")
    assert [each["score"] for each in grades.values()] == [0, 0, 0, 0]
    assert "called as typecheck(program)" in feedback("context")
    assert all("To reject a program, raise IllTyped." in feedback(name) for name in ("none", "type_error"))
    for key in ("context = {}", 'rejects = ["None"]', 'rejects = ["TypeError"]'):
        assert any(key in warning for warning in document["warnings"])
    write({"rubric.toml": 'size = 1\ncontext = []\nrejects = ["None", "TypeError"]'})
    assert grade("class --rubric rubric.toml")[0] == 0


def test_kinds_of_error_are_compared_unless_the_rubric_says_not_to(grade):
    kinds = '    error_kind=lambda error: "unbound" if "unbound" in str(error) else "mismatch",\n    size=7,'
    write({"course/reference.py": edited(Path("course/reference.py").read_text(), "    size=7,", kinds)})
    write({"ann.py": CORRECT, "rubric.toml": "size = 1"})
    assert [each["kind"] for each in grade("ann.py --rubric rubric.toml")[2]["ann"]["findings"]] == ["different-error"]
    write({"rubric.toml": "size = 1\nerror_kinds = false"})
    assert grade("ann.py --rubric rubric.toml")[0] == 0


@pytest.mark.slow
def test_a_checker_that_hangs_on_the_suite_is_held_with_the_program(grade_tiny, monkeypatch):
    monkeypatch.setattr("tcverify.grading.python_checkers._SECONDS_TO_A_HANG", 0.3)
    sleeps = edited(
        CORRECT,
        "        case Num():\n",
        "        case Call():\n            __import__('time').sleep(99)\n        case Num():\n",
    )
    write({"rubric.toml": SMALL + "inconclusive = 0.5", "ann.py": sleeps})
    graded = grade_tiny("ann.py")[2]["ann"]
    assert (graded["held"], graded["score"], "(call " in graded["reason"]) == (True, 0.5, True)
    assert "Held for review" in feedback("ann")


def test_a_failure_of_ours_is_no_score_in_any_output(grade, monkeypatch):
    from tcverify.grading.scoring import _examine

    def failing(tester, paper):
        if paper.row.name == "b":
            raise InternalError("a witness does not replay")
        return _examine(tester, paper)

    monkeypatch.setattr("tcverify.grading.scoring._examine", failing)
    write({"rubric.toml": TWO_ROWS, "ann.py": CORRECT})
    code, document, grades = grade("ann.py --rubric rubric.toml --csv g.csv --junit g.xml --gradescope g.json")
    assert (code, document["held_for_review"], grades["ann"]["score"]) == (3, ["ann"], None)
    assert [row["score"] for row in grades["ann"]["rows"]] == [1, None]
    (line,) = csv.DictReader(Path("g.csv").read_text().splitlines())
    assert (line["score"], line["row: b"], line["review"].startswith("held for review (b)")) == ("", "", True)
    assert ElementTree.parse("g.xml").find(".//skipped").get("message").startswith("held for review")
    results = json.loads(Path("g.json").read_text())
    assert ([test.get("score") for test in results["tests"]], "Held for review" in results["output"]) == (
        [1, None],
        True,
    )
    assert "no fault of yours" in feedback("ann")
    assert not Path("out/saved").exists()


def test_gradescope_has_each_row_as_it_finishes(grade, monkeypatch):
    seen, export = [], Records.export

    def watched(self, grades):
        export(self, grades)
        if Path("g.json").exists():
            seen.append([test.get("score") for test in json.loads(Path("g.json").read_text())["tests"]])

    monkeypatch.setattr(Records, "export", watched)
    write({"rubric.toml": TWO_ROWS, "ann.py": CORRECT})
    grade("ann.py --rubric rubric.toml --gradescope g.json")
    assert (seen[0], seen[-1]) == ([1, None], [1, 2])


def test_what_the_deadline_cuts_off_is_held(grade, monkeypatch):
    write({"rubric.toml": TWO_ROWS, "ann.py": CORRECT})
    assert grade("ann.py --rubric rubric.toml")[0] == 0
    monkeypatch.setattr("tcverify.grading.assignment.Assignment.seconds_left", lambda self: 0)
    graded = grade("ann.py --rubric rubric.toml --gradescope g.json --fresh")[2]["ann"]
    assert (graded["held"], "deadline" in graded["reason"]) == (True, True)
    assert "Held for review" in json.loads(Path("g.json").read_text())["output"]


@pytest.mark.slow
def test_the_loss_of_a_cluster_is_nobodys_zero(grade):
    distributed = pytest.importorskip("distributed")
    write({"ann.py": "import os, time\nos.write(os.open(__file__ + '.gate', os.O_WRONLY), b'.')\ntime.sleep(60)\n"})
    os.mkfifo("ann.py.gate")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:

        def fail():
            with open("ann.py.gate") as gate:
                gate.read(1)
            cluster.close()

        (failing := threading.Thread(target=fail, daemon=True)).start()
        graded = grade(f"ann.py --size 1 --scheduler {cluster.scheduler_address}")[2]["ann"]
        failing.join()
    assert (graded["score"], graded["held"], "cluster" in graded["reason"]) == (None, True, True)


def test_a_stopwatch_counts_work_and_sleep_but_not_waiting_for_a_core(monkeypatch):
    machine = SimpleNamespace(now=0.0, usage=Usage(0.0, 0, False, 0.0))
    monkeypatch.setattr(stopwatch, "time", SimpleNamespace(monotonic=lambda: machine.now))
    monkeypatch.setattr(stopwatch, "usage_below", lambda pid: machine.usage)
    watch, readings = stopwatch.Stopwatch(), []
    for machine.now, cpu, is_asleep in ((10, 1, False), (20, 2, False), (21, 2, True), (26, 2, True), (1000, 3, False)):
        machine.usage = Usage(cpu, 0, is_asleep, 0.0)
        readings.append(watch())
    assert readings == [1, 2, 2, 7, 1000 / stopwatch.MOST_STRETCH]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it keeps processes to one core")
def test_busy_processes_beside_it_do_not_change_a_mark(grade):
    """The import and the search each take longer than the timeout by the wall clock, but not in CPU time."""
    spins = "import time\nstart = time.process_time()\nwhile time.process_time() < start + 0.5: pass\n"
    write({"rubric.toml": "size = 5", "ann.py": spins + CORRECT})
    assert grade("ann.py --rubric rubric.toml --timeout 2")[0] == 0
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(5)]
    try:
        graded = grade("ann.py --rubric rubric.toml --timeout 2 --fresh")[2]["ann"]
    finally:
        os.sched_setaffinity(0, cores)
        for process in busy:
            process.kill()
            process.wait()
    assert (graded["score"], graded["held"]) == (1, False)


@pytest.mark.slow
def test_checking_a_rubric_shows_what_it_misses(grade):
    rows = '[[row]]\nname = "lets"\nconstructors = ["Num", "Flag", "Let"]\n'
    rows += '[[row]]\nname = "calls"\nconstructors = ["Num", "Call"]\n'
    write({"rubric.toml": "size = 3\nsuite = 200\n" + rows, "ann.py": CORRECT})
    code, document, _ = grade("--check-rubric --rubric rubric.toml")
    lets, calls = document["rubric"]["rows"]
    assert (code, calls["never_tested"], "If" in document["rubric"]["never_tested"]) == (0, ["Call"], True)
    assert "forget an environment extension" in [bug["change"] for bug in lets["full_marks"]]
    assert lets["seconds"] > 0
    warnings = grade("ann.py --rubric rubric.toml")[1]["warnings"]
    assert any("'lets' would give full marks" in warning for warning in warnings)
    assert grade("--check-rubric --rubric rubric.toml --strict")[0] == 3


@pytest.mark.slow
def test_a_realistic_class_loses_only_the_rules_that_it_got_wrong(grade):
    write({"rubric.toml": 'scoring = "rules"\nsize = 1\nsuite = 2000'})
    due = {
        "case_arms": ["Case"],
        "case_right_gets_left": ["Case"],
        "let_leaks": ["Let"],
        "no_sums": ["Inl", "Inr", "Case"],
        "one_keyerror": ["Var"],
        "rejects_every_case": ["Case"],
        "visitor_ok": [],
    }
    for name in due:
        shutil.copytree(CASES / "submissions" / name, f"class/{name}")
    grades = grade("class --rubric rubric.toml --file checker.py", CASES / "reference.py")[2]
    rules = {name: each["rows"][0]["rules"] for name, each in grades.items()}
    assert {name: [rule for rule in each if not each[rule]] for name, each in rules.items()} == due
    blamed = [grades[name]["findings"][0]["blame"][0]["rule"] for name in ("let_leaks", "case_right_gets_left")]
    assert ("Let" in blamed[0], "Case" in blamed[1]) == (True, True)

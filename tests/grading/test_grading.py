"""`grade` as an instructor meets it: a class of submissions in, grades and feedback out."""

import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from classroom import CORRECT, COURSE, CRASHES, feedback, write
from native_support import heed_ctrl_c

from tcverify import UsageError
from tcverify.errors import Stopped
from tcverify.grading.formats import to_csv
from tcverify.grading.marks import Grade, Mark
from tcverify.grading.rubric import Rubric, read_rubric
from tcverify.grading.submissions import Finder, Submission
from tcverify.search import inquiry
from tcverify.search.answer import Answer

#: A submission with this in it leaves a trace each time that it is loaded.
COUNTED = "\nwith open(__file__ + '.log', 'a') as log: log.write('.')\n"
RUBRIC = """
size = 3
[[row]]
name = "numbers"
constructors = ["Num", "Flag", "Add"]
weight = 2
[[row]]
name = "variables"
constructors = ["Num", "Var", "Let"]
weight = 3
visibility = "hidden"
"""
pytestmark = pytest.mark.usefixtures("course")


def looping(body):
    return f"from syntax import *\ndef typecheck(term):\n    heap = []\n    while True:\n        {body}\n"


def test_a_bad_submission_costs_only_itself_and_is_told_why(grade):
    cases = {
        "a_patches": ("import reference\nreference.expect = lambda a, b: a\n" + CORRECT, "error", "reference.expect"),
        "b_prints": ("print('{')\n" + CORRECT, "no-counterexample", "agrees"),
        "broken": ("def typecheck(term)\n", "error", "line 1: SyntaxError"),
        "empty": ("", "error", "no Language or function called"),
        "exits": ("import sys\nsys.exit(0)\n", "error", "line 2: it calls sys.exit"),
        "vanishes": ("import os\nos._exit(0)\n", "error", "ended its own process"),
        "hoards_early": ("heap = bytearray(1 << 31)\n", "error", "ran out of memory"),
        "hoards": (looping("heap.append(bytearray(1 << 30))"), "counterexample", "ran out of memory"),
        "loops": (looping("pass"), "counterexample", "it loops"),
        "quits": (looping("raise SystemExit"), "counterexample", "crashes: SystemExit"),
    }
    write({f"class/{name}.py": text for name, (text, _, _) in cases.items()})
    code, _, grades = grade("class --size 1 --fuel 4")
    assert code == 1
    for name, (_, verdict, cause) in cases.items():
        assert (name, grades[name]["verdict"], grades[name]["score"]) == (name, verdict, name == "b_prints")
        assert cause in feedback(name)


@pytest.mark.parametrize("bounds", ["--size 5", "--depth 4"])
def test_enumeration_takes_over_when_the_symbolic_engine_gives_out(grade, monkeypatch, bounds):
    def search(job, plan):
        if plan.engine == "auto":
            return Answer(stopped=Stopped.after(1))
        return inquiry.search(replace(job, bounds=replace(job.bounds, size=2)), plan)

    monkeypatch.setattr("tcverify.grading.python_checkers._FEW_PROGRAMS", 0)
    monkeypatch.setattr("tcverify.grading.python_checkers.search", search)
    write({"ann.py": CRASHES})
    assert [finding["kind"] for finding in grade(f"ann.py {bounds}")[2]["ann"]["findings"]] == ["checker-crash"]


def test_an_endless_import_times_out(grade, monkeypatch):
    monkeypatch.setattr("tcverify.grading.examiner._SECONDS_TO_IMPORT", 0.3)
    write({"slow.py": "import time\nwhile True: time.sleep(1)\n"})
    code, _, grades = grade("slow.py --size 1")
    assert (code, "import timed out" in grades["slow"]["error"]) == (3, True)


def test_a_witness_that_the_untouched_reference_denies_is_not_believed(grade):
    write({"sly.py": "import reference\nreference.typecheck.__code__ = (lambda p: Int()).__code__\n" + CORRECT})
    graded = grade("sly.py --size 1")[2]["sly"]
    assert (graded["verdict"], graded["findings"], graded["score"]) == ("error", [], 0)


def test_files_as_people_save_them(grade):
    helper = CORRECT.replace("def typecheck", "def rules").replace("typecheck(", "rules(")
    front = "from helpers import rules\ndef typecheck(term):\n    return rules(term)\n"
    write(
        {
            "class/Zoë O'Neil.py": b"\xef\xbb\xbf" + CORRECT.replace("\n", "\r\n").encode(),
            "class/ann/checker.py": front,
            "class/ann/helpers.py": helper,
            "class/ann/test_checker.py": "from checker import typecheck",
            "class/bob/checker.py": front,
            "class/bob/helpers.py": helper.replace("return Bool()", "return Int()"),
            "class/eve/notes.txt": "",
            "late/ann/checker.py": CRASHES,
            "late/bob/checker.py": CORRECT,
        }
    )
    grades = grade("class late/ann/checker.py late/bob --size 1")[2]
    scores = {name: each["score"] for name, each in grades.items()}
    assert scores == {"Zoë O'Neil": 1, "ann": 1, "bob": 0, "eve": 0, "ann-checker": 0, "bob-checker": 1}


def test_helpers_beside_submissions_are_not_graded():
    write({"class/a.py": "import util\ndef typecheck(t): ...", "class/b.py": "def (", "class/util.py": ""})
    found, helpers = Finder(["typecheck"], None, ()).find(["class", "class/a.py"])
    assert ([each.name for each in found], helpers) == (["a", "b"], ["class/util.py"])


def test_a_rubric_scores_by_row_in_every_format(grade):
    nothing = (COURSE / "submissions/rejects_everything.py").read_text(encoding="utf-8")
    write({"rubric.toml": RUBRIC, "class/ann.py": CORRECT, "class/bob.py": CRASHES, "class/cy.py": nothing})
    write({"class/di.py": CRASHES})
    _, document, grades = grade("class --rubric rubric.toml --csv g.csv --junit g.xml --gradescope g.json")
    assert [each["score"] for each in grades.values()] == [5, 2, 0, 2]
    assert document["witnesses"][0] == {"kind": "checker-crash", "program": "(var x)", "names": ["bob", "di"]}
    assert "(var" not in feedback("bob") and "2 of 2" in feedback("bob")
    with open("g.csv", newline="", encoding="utf-8") as file:
        assert [row["row: numbers"] for row in csv.DictReader(file)] == ["2", "2", "0", "2"]
    suites = ElementTree.parse("g.xml").getroot()
    assert (suites.get("tests"), suites.get("failures"), len(suites.findall(".//failure"))) == ("8", "4", 4)
    tests = json.loads(Path("out/feedback/bob.json").read_text())["tests"]
    assert [(test["status"], test["visibility"]) for test in tests] == [("passed", "visible"), ("failed", "hidden")]
    assert len(json.loads(Path("g.json").read_text())["tests"]) == 8


def test_the_rubric_says_what_inconclusive_earns(grade):
    write({"rubric.toml": "inconclusive = 0.5\nsize = 1", "ann.py": looping("__import__('os')._exit(1)")})
    code, _, grades = grade("ann.py --rubric rubric.toml")
    assert (code, grades["ann"]["verdict"], grades["ann"]["score"]) == (3, "inconclusive", 0.5)


def test_feedback_never_quotes_the_reference(grade):
    write({"ann.py": "from reference import expect\ndef typecheck(term):\n    return expect(1, 2)\n"})
    document = grade("ann.py --size 1")[1]
    assert "return expect(1, 2)" in feedback("ann")
    for text in (feedback("ann"), json.dumps(document["submissions"])):
        assert "raise IllTyped" not in text and "reference.py" not in text


def test_a_run_resumes_until_something_changes(grade):
    write({"class/ann.py": "import util\n" + CORRECT + COUNTED, "class/util.py": "", "rubric.toml": "size = 1"})

    def loads(flags=""):
        assert grade(f"class --rubric rubric.toml {flags}")[0] == 0
        return len(Path("class/ann.py.log").read_text())

    assert (loads(), loads(), loads("--fresh"), loads("--fuel 9"), loads("--fuel 9")) == (1, 1, 2, 3, 3)
    for count, name in enumerate(("class/ann.py", "class/util.py", "course/syntax.py"), 4):
        write({name: Path(name).read_text() + "\n# edited\n"})
        assert loads("--fuel 9") == count
    write({"rubric.toml": "size = 2"})
    assert loads("--fuel 9") == 7
    (saved,) = Path("out/saved").iterdir()
    saved.write_text(saved.read_text().replace('"format": 2', '"format": 0'))
    assert loads("--fuel 9") == 8


def test_ctrl_c_keeps_what_was_finished(grade):
    waits = "import os, time\nos.write(os.open('gate', os.O_WRONLY), b'.')\ntime.sleep(60)\n"
    write({"class/ann.py": CORRECT + COUNTED, "class/bob.py": waits, "rubric.toml": "suite = 0"})
    os.mkfifo("gate")
    line = "-m tcverify grade course/reference.py class --rubric rubric.toml --size 1 --jobs 1 --out out --csv g.csv"
    with subprocess.Popen(
        [sys.executable, *line.split()], stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        with open("gate") as gate:
            gate.read(1)
        ann, bob = csv.DictReader(Path("g.csv").read_text().splitlines())
        assert (ann["score"], bob["score"], "has not come to it" in bob["review"]) == ("1", "", True)
        process.send_signal(signal.SIGINT)
        assert "interrupted after 1 of 2" in process.communicate()[0]
    assert process.returncode == 130
    write({"class/bob.py": CORRECT})
    assert (grade("class --size 1 --rubric rubric.toml")[0], Path("class/ann.py.log").read_text()) == (0, ".")


@pytest.mark.slow
def test_the_witness_is_the_same_on_every_run():
    write(
        {"rubric.toml": "suite = 0\ndepth = 3", "ann.py": (COURSE / "submissions/let_does_not_shadow.py").read_bytes()}
    )
    line = "-m tcverify grade course/reference.py ann.py --rubric rubric.toml --fresh --json --no-pdf"
    runs = [
        subprocess.run([sys.executable, *line.split()], env={**os.environ, "PYTHONHASHSEED": seed}, capture_output=True)
        for seed in "12"
    ]
    first, second = (json.loads(run.stdout)["submissions"] for run in runs)
    assert first == second and first[0]["findings"]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_grades(grade):
    distributed = pytest.importorskip("distributed")
    write({"class/ann.py": CORRECT, "class/bob.py": CRASHES, "class/cy.py": "import os; os._exit(3)"})
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        there = grade(f"class --size 3 --scheduler {cluster.scheduler_address}")[2]
    assert [each["verdict"] for each in there.values()] == ["no-counterexample", "counterexample", "error"]
    assert there == grade("class --size 3 --fresh")[2]


def test_an_example_counts_in_the_rows_that_have_its_constructors(grade):
    reference = Path("course/reference.py").read_text(encoding="utf-8")
    example = '    examples=["(let x (num 0) (let x (flag true) (var x)))"],\n    size=7,'
    shadows = (COURSE / "submissions/let_does_not_shadow.py").read_bytes()
    rubric = RUBRIC.replace('"Num", "Var"', '"Num", "Flag", "Var"')
    write({"course/reference.py": reference.replace("    size=7,", example), "ann.py": shadows, "rubric.toml": rubric})
    rows = grade("ann.py --rubric rubric.toml")[2]["ann"]["rows"]
    assert [row["verdict"] for row in rows] == ["no-counterexample", "counterexample"]


def test_an_unwritable_file_does_not_hide_the_grades(grade):
    write({"ann.py": CORRECT, "file": ""})
    code, document, _ = grade("ann.py --size 1 --csv file/g.csv")
    assert (code, document["verdict"], document["submissions"][0]["score"]) == (2, "no-counterexample", 1)
    assert "file/g.csv" in document["error"]


def test_an_output_that_cannot_be_replaced_does_not_look_current(grade, monkeypatch):
    def full(path, text):
        raise UsageError(f"cannot write {path}: No space left on device")

    write({"ann.py": CORRECT, "g.csv": "last week's"})
    with monkeypatch.context() as disk:
        disk.setattr("tcverify.grading.records.write_atomically", full)
        code, document, _ = grade("ann.py --size 1 --csv g.csv")
    assert (code, Path("g.csv").exists(), Path("g.csv.outdated").read_text()) == (2, False, "last week's")
    assert any("g.csv.outdated is OUTDATED" in warning for warning in document["warnings"])
    assert grade("ann.py --size 1 --csv g.csv --junit g.xml")[0] == 0
    assert not Path("g.csv.outdated").exists()
    root = ElementTree.parse("g.xml").getroot()
    assert ("skipped" in root.attrib, root[0].get("skipped")) == (False, "0")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ('["Nun"]', "Did you mean num?"),
        ('["Add"]', "no program is made of"),
        ('["Var"]', "no submission could pass"),
    ],
)
def test_a_row_that_does_not_fit_the_reference_is_refused(grade, rehearsal, row, complaint):
    write({"ann.py": CORRECT, "rubric.toml": f'[[row]]\nname = "odd"\nconstructors = {row}'})
    code, document, _ = grade("ann.py --rubric rubric.toml")
    assert (code, "'odd'" in document["error"], complaint in document["error"]) == (2, True, True)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "empty"),
        ("depth = ", "not TOML"),
        ("[[rows]]", "Did you mean row"),
        ("[row]", r"\[\[row\]\]"),
        ("inconclusive = 50", "from 0 to 1"),
        ('[[row]]\nname = "a"\nweight = nan', "row 1: weight"),
        ('[[row]]\nname = "a"\nvisibility = "no"', "row 1: visibility"),
        ('[[row]]\nname = "a"\n[[row]]\nname = "a"', "two rows"),
        ('scoring = "rule"', 'must be "rows" or "rules"'),
        ('command = "./checker"', "list of words"),
        ('build = ["make"]', "add a line such as command"),
        ('command = ["./c"]\ncontext = {}', "for checkers in Python"),
        ('command = ["./c"]\nstarter = "gone"', "there is no"),
        ("context = 3", "the empty context"),
        ('rejects = ["a b"]', "list of names"),
        ('[[row]]\nname = "a"\ncommand = ["./c"]', "before the first"),
        ("depth = " + "[" * 5000, "nested too deeply"),
        ("# é".encode("latin-1"), "line 1 is not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_rubric_gets_its_cause(text, complaint):
    write({"rubric.toml": text})
    with pytest.raises(UsageError, match=complaint):
        read_rubric("rubric.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rubric_may_be_saved_on_windows(encoding):
    write({"plain.toml": RUBRIC, "saved.toml": RUBRIC.replace("\n", "\r\n").encode(encoding)})
    assert read_rubric("saved.toml") == read_rubric("plain.toml")


def test_cells_stay_text_in_a_spreadsheet():
    risky, plain = ["=1+1", "-x", "@a", "007", "1e5", "3-4", "may5", "true"], ["ann", "a,b", 'Zoë "Z"', "2pac"]
    grades = [Grade(Submission(name, name, name), Rubric(), [Mark("error")]) for name in risky + plain]
    text = to_csv(grades)
    names = [row["name"] for row in csv.DictReader(text.removeprefix("\ufeff").splitlines())]
    assert (text[0], names) == ("\ufeff", [f"'{name}" for name in risky] + plain)

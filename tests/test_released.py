"""What users stored with the first release, or read from it, still works. The samples were written by that release."""

import json
import sys
from pathlib import Path

import pytest

from tcverify.cli.app import dispatch
from tcverify.grading.examiner import Assignment, Script
from tcverify.grading.records import Records
from tcverify.grading.rubric import Row, Rubric, read_rubric
from tcverify.search.options import Options

pytestmark = pytest.mark.usefixtures("unhurried")

SAMPLES = Path(__file__).parent / "released"
REPORTS = json.loads((SAMPLES / "reports.json").read_text(encoding="utf-8"))
#: Keys whose values depend on the machine, or on the lines of a bundled file.
VARYING = {"seconds", "file", "line", "source", "clauses", "relation", "method", "engine"}


def assert_extends(new, old, path=""):
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{path}.{key}"
            if key not in VARYING:
                assert_extends(new[key], value, f"{path}.{key}")
    elif isinstance(old, list):
        assert len(new) >= len(old), path
        for index, value in enumerate(old):
            assert_extends(new[index], value, f"{path}[{index}]")
    elif old is not None:
        assert new == old, path


@pytest.mark.parametrize("line", REPORTS)
def test_each_report_has_all_that_it_had(line, capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(SAMPLES)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("tcverify.grading.preparation._SUITE", 50)  # a whole one takes seconds to make
    where = [] if line.startswith("run") else ["--no-pdf", "--out", str(tmp_path)]
    assert dispatch([*line.split(), "--json", *where]) == REPORTS[line]["exit"]
    assert_extends(json.loads(capfd.readouterr().out), REPORTS[line]["report"])


def test_a_rubric_opens():
    assert [row.weight for row in read_rubric(str(SAMPLES / "rubric.toml")).rows] == [2, 2, 2, 3, 1]


def test_saved_marks_are_recalled():
    rubric = Rubric((Row("a", ("Num",)), Row("b")), size=3)
    task = Script(Assignment("stlc", rubric, Options(fuel=9, limits={"Type": 2}), 512 << 20), "class/ann.py", "0f")
    passed, failed = Records(SAMPLES, {}).recall(task)
    assert (passed.verdict, passed.cross_checked, failed.findings[0]["program"]) == (
        "no-counterexample",
        None,
        "(var x)",
    )

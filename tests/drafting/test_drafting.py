"""`new --from`, on checkers that know nothing of tcverify. Each has one bug."""

import shutil
import sys
from pathlib import Path

import pytest

CHECKERS = Path(__file__).with_name("checkers")
slow = pytest.mark.slow


@pytest.fixture
def draft(cli, tmp_path):
    before = set(sys.modules)
    shutil.copytree(CHECKERS, tmp_path, dirs_exist_ok=True)
    yield lambda source, name="adapter": cli(f"new {name} --from {source}")
    for name in set(sys.modules) - before:
        if str(tmp_path) in (getattr(sys.modules[name], "__file__", None) or ""):
            del sys.modules[name]


@pytest.mark.parametrize(
    ("source", "size", "failure"),
    [
        ("visiting/tuples.py", 3, "unsupported operand"),
        ("minilang.checker", 7, "KeyError"),
        pytest.param("plain/typechecker.py", 7, "'Closure' and 'Closure'", marks=slow),
        pytest.param("pierce/core.py", 5, "is not a value", marks=slow),
        pytest.param("methods/hw3-solution.py", 6, "unary -: 'str'", marks=slow),
        pytest.param("snake/check_source.py", 4, "unary -: 'tuple'", marks=slow),
    ],
)
def test_the_draft_finds_the_bug_unedited(source, size, failure, draft, cli):
    assert draft(source).code == 0
    assert "# GUESS: " in Path("adapter.py").read_text(encoding="utf-8")
    (finding,) = cli(f"check adapter.py --size {size} --engine enumerate --jobs 1 --no-pdf --json").json["findings"]
    assert failure in finding["message"]
    assert finding["size"] == size


def test_a_checker_alone_is_drafted_for_diff(draft):
    Path("plain/evaluator.py").unlink()
    ran = draft("plain/typechecker.py", "plain/adapter")
    assert "evaluator  none was found" in ran.out
    assert "tcverify diff" in ran.out
    assert "sys.path" not in Path("plain/adapter.py").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("missing.py", "adapter", "there is no file missing.py"),
        ("missing", "adapter", "No module named 'missing'"),
        ("empty.py", "adapter", "no function or method with a name like typecheck"),
        ("tuples_only.py", "adapter", "found no classes"),
        ("broken.py", "adapter", "ZeroDivisionError"),
        ("plain/typechecker.py", "nodes", "would hide the module nodes"),
        ("plain/typechecker.py", "empty", "already exists"),
    ],
)
def test_what_cannot_be_drafted_is_refused_and_writes_nothing(source, name, cause, draft):
    for stem, text in {"empty": "", "tuples_only": "def typecheck(t):\n    return t[0]\n", "broken": "1 / 0"}.items():
        Path(f"{stem}.py").write_text(text, encoding="utf-8")
    before = sorted(Path().glob("*.py"))
    ran = draft(source, name)
    assert ran.code == 2
    assert cause in ran.err
    assert sorted(Path().glob("*.py")) == before

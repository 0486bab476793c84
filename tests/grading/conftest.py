import json
import shlex
import sys
from pathlib import Path

import pytest
from classroom import COURSE, write

from tcverify.cli.app import dispatch


@pytest.fixture(autouse=True)
def briefly(monkeypatch, request):
    """There is no suite unless the rubric asks for one, and in quick tests the reference is not marked first."""
    monkeypatch.setattr("tcverify.grading.preparation._SUITE", 0)
    if not (request.node.get_closest_marker("slow") or "rehearsal" in request.fixturenames):
        monkeypatch.setattr("tcverify.grading.preparation._Preparer._rehearse", lambda *_: 0.0)


@pytest.fixture
def rehearsal():
    """The reference is marked first, as it is for users."""


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("reference.py", "syntax.py"):
        write({f"course/{name}": (COURSE / name).read_bytes()})
    yield
    for name in ("reference", "syntax", "stlc_ast"):
        sys.modules.pop(name, None)


@pytest.fixture
def grade(course, capfd):
    """Gives the exit code, the JSON, and its submissions by name."""

    def run(line, reference="course/reference.py", pdf=False):
        flags = ["--json", "--out", "out", *([] if pdf else ["--no-pdf"])]
        code = dispatch(["grade", str(reference), *flags, *shlex.split(line)])
        document = json.loads(capfd.readouterr().out)
        return code, document, {each["name"]: each for each in document.get("submissions", ())}

    return run


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    return tmp_path_factory.mktemp("prepared")


@pytest.fixture
def grade_tiny(grade, prepared):
    """As `grade`, by rubric.toml. The tests share the suites that they make."""
    Path("out").mkdir()
    Path("out/prepared").symlink_to(prepared)
    return lambda line, **keywords: grade(f"{line} --rubric rubric.toml", COURSE / "reference.py", **keywords)

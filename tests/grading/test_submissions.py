"""Finding every student in what Canvas and Gradescope give, however they named or packed their work."""

import io
import json
import runpy
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tcverify.cli.app import dispatch
from tcverify.errors import UsageError
from tcverify.grading.submissions import Finder

COURSE = Path(__file__).parents[2] / "docs/course"
OCAML = "ocamlopt", "syntax.ml", "checker.ml", "-o", "checker", "./checker"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def checker(answer):
    return f"def typecheck(term):\n    return {answer!r}\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    return stream.getvalue()


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Homework"}, *cells]})


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture(params=["folder", "zip", "wrapped folder", "wrapped zip"])
def download(request):
    def make(files):
        if "wrapped" in request.param:
            files = {f"export/{name}": content for name, content in files.items()} | {"__MACOSX/export/._a.py": ""}
        if "zip" in request.param:
            write({"class.zip": zipped(files)})
            return "class.zip"
        write({f"class/{name}": content for name, content in files.items()})
        return "class"

    return make


def find(*given, file=None, command=()):
    found = Finder(["typecheck"], file, (), Path("out/unpacked"), command).find(given)[0]
    assert len({each.name.casefold() for each in found}) == len(found)
    return {each.name: each for each in found}


def answer(submission):
    assert submission.problem is None
    return runpy.run_path(submission.entry)["typecheck"](None)


def on_disk(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("file", [None, "checker.py"])
def test_a_canvas_download(download, file):
    given = download(
        {
            "ann_1001_5001_checker-2.py": checker("ann"),
            "ann_1001_5002_env-1.py": "",
            "ann_1001_5003_report.pdf": "%PDF",
            "bob_LATE_1002_5004_checker.py": checker("old"),
            "bob_LATE_1002_5005_checker-1.py": checker("bob"),
            "cy_1003_5006_hw.zip": zipped(
                {"hw/in.zip": zipped({"src/checker.py": checker("cy")}), "__MACOSX/._x.py": ""}
            ),
            "dee_1004_5007_checker.py.txt": checker("dee"),
            "eli_1005_5008_checker (1).py": checker("eli"),
            "fay_1006_5009_Checker.PY": checker("fay"),
            "gus_1007_5010_hw4.ipynb": notebook(checker("gus")),
            "hal_1008_5011_hw.tar.gz": tarred({"./hw/checker.py": checker("hal")}),
            "leejo_1009_5012_checker.py": checker("leejo-1009"),
            "leejo_1010_5013_mine.py": checker("leejo-1010"),
            "van_der_berg_1011_5014_checker.py": checker("van_der_berg"),
            "wes_1012_5015_essay.docx": "",
            "xia_1013_text.html": "<p>sorry</p>",
            "yan_1014_5016_checker (1).py": checker(1),
            "yan_1014_5017_checker (2).py": checker(2),
            "zed_1015_5018_hw.rar": "Rar!",
            ".DS_Store": "",
        }
    )
    found = find(given, file=file)
    problems = {
        "wes": "only essay.docx",
        "xia": "only text.html",
        "yan": "(1).py, checker (2).py",
        "zed": "hw.rar is not",
    }
    assert len(found) == 15
    for name, submission in found.items():
        assert problems[name] in submission.problem if name in problems else answer(submission) == name
    assert [(each.student, each.id) for each in found.values() if each.late] == [("bob", "1002")]
    assert "checker.py was left out, as checker-1.py was uploaded after it" in found["bob"].notes
    assert set(on_disk("out/unpacked/ann")) == {"checker.py", "env.py", "report.pdf"}


def test_canvas_files_given_one_by_one_are_grouped():
    write({"ann_1_501_checker.py": checker("ann"), "ann_1_502_env.py": ""})
    assert list(find("ann_1_501_checker.py", "ann_1_502_env.py")) == ["ann"]


METADATA = """\
---
submission_1:
  :submitters:
  - :name: Zoë O'Neil
    :sid: 007
    :email: zoe@example.edu
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: &1 2025-01-01 00:00:00.000000000 Z
    time: *1
submission_2:
  :submitters:
  - {":name": Jo Lee, ":sid": '2'}
  - {":name": ../Al/Bo, ":sid": null, ":email": al@example.edu}
submission_3:
  :submitters:
  - {":name": Jo Lee, ":sid": '3'}
"""


def test_a_gradescope_export(download):
    files = {f"submission_{n}/checker.py": checker(n) for n in (1, 2, 4)}
    found = find(download(files | {"submission_metadata.yml": METADATA}), file="checker.py")
    assert "lists submission_3, but it is not there" in found.pop("Jo Lee-3").problem
    assert {name: (each.id, answer(each)) for name, each in found.items()} == {
        "Zoë O'Neil": ("007", 1),
        "Jo Lee-2": ("2", 2),
        "Al-Bo": ("al@example.edu", 2),
        "submission_4": ("", 4),
    }
    assert found["Al-Bo"].notes == ("handed in with Jo Lee",)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ("a: [", "is not YAML at line"),
        ("[" * 500 + "]" * 500, "nested too deeply"),
        ("- 1", "does not list"),
        (b"\xff:", "UTF-8"),
    ],
    ids=["broken", "deep", "list", "bytes"],
)
def test_unreadable_metadata_costs_only_the_names(metadata, cause):
    write({"class/submission_metadata.yml": metadata, "class/submission_1/checker.py": checker(1)})
    (submission,) = find("class").values()
    assert (answer(submission), cause in submission.notes[0]) == (1, True)


def test_metadata_runs_no_code():
    write({"class/submission_metadata.yml": "submission_1: !!python/object/apply:os.mkdir [made]"})
    assert (list(find("class")), Path("made").exists()) == (["submission_1"], False)


def test_a_notebook_defines_what_running_it_would():
    cells = [
        "%load_ext autoreload\n!pip install x\nimport missing_module\nfiles = !ls",
        "from __future__ import annotations\nTEXT = '''\n%a\n  b'''",
        checker("draft"),
        "%%time\nimport functools\n@functools.cache\ndef typecheck(term: Unknown):\n    return TEXT, (7\n        % 4)",
        "def broken(:",
        "%%bash\necho hello",
        "typecheck?",
        "assert typecheck(1) == 2\nresult = 1 / 0",
    ]
    write({"ann.ipynb": notebook(*cells), "bob.ipynb": "{"})
    found = find("ann.ipynb", "bob.ipynb")
    assert answer(found["ann"]) == ("\n%a\n  b", 3)
    assert [note[:36] for note in found["ann"].notes if "cell" in note] == ["cell 6 of ann.ipynb was left out: li"]
    assert "not a notebook" in found["bob"].problem


def test_a_bad_archive_costs_only_its_student_and_writes_nothing_outside(download, monkeypatch, tmp_path):
    monkeypatch.setattr("tcverify.grading.unpacking.MOST_BYTES", 1 << 20)
    monkeypatch.setattr("tcverify.grading.unpacking.MOST_FILES", 50)
    good = {"checker.py": checker("ann")}
    nested = zipped(good)
    for _ in range(3):
        nested = zipped({"in.zip": nested})
    understated = zipped({"checker.py": "#" * 5000}).replace((5000).to_bytes(4, "little"), (50).to_bytes(4, "little"))
    cases = {
        "up.zip": (zipped(good | {"../../../escaped.py": ""}), "outside its folder"),
        "root.zip": (zipped(good | {f"{tmp_path}/escaped.py": ""}), "outside its folder"),
        "back.zip": (zipped(good | {"a\\..\\..\\escaped.py": ""}), "outside its folder"),
        "tar.tgz": (tarred(good | {"../escaped.py": ""}), "outside its folder"),
        "large.zip": (zipped(good | {"zeros": bytes(2 << 20)}), "over the limit of 1 MB"),
        "gzip.tgz": (tarred(good | {"zeros": "0" * (2 << 20)}), "over the limit of 1 MB"),
        "many.zip": (zipped(good | {f"{n}.txt": "" for n in range(60)}), "limit of 50 files"),
        "zips.zip": (zipped(good | {f"{n}.zip": "" for n in range(21)}), "limit of 20 archives"),
        "nested.zip": (nested, "limit of 3 archives"),
        "cut.zip": (zipped(good)[:40], "is damaged"),
        "lies.zip": (understated, "is damaged"),
        "bzip.zip": (zipped(good, zipfile.ZIP_BZIP2), "unusual way"),
        "long.zip": (zipped(good | {"x" * 300: ""}), "cannot be given the name"),
        "loose.py": (b"#" * (2 << 20), "over the limit of 1 MB"),
    }
    files = {f"{name.split('.')[0]}_{n}_50{n}_{name}": data for n, (name, (data, _)) in enumerate(cases.items())}
    found = find(download(files | {"ann_99_599_hw.zip": zipped(good)}))
    assert answer(found["ann"]) == "ann"
    for name, (_, cause) in cases.items():
        assert cause in found[name.split(".")[0]].problem
    assert not list(tmp_path.rglob("*escaped*"))


def test_in_a_zip_of_folders_a_bad_member_costs_only_the_student_whose_it_is(monkeypatch):
    monkeypatch.setattr("tcverify.grading.unpacking.MOST_BYTES", 1000)
    files = {f"submission_{n}/checker.py": checker(n) for n in (1, 2, 3)}
    write(
        {
            "class.zip": zipped(
                files | {"submission_2/../../x": "", "submission_3/data": bytes(2000), "submission_4/": ""}
            )
        }
    )
    first, second, third, fourth = find("class.zip").values()
    assert (answer(first), "outside" in second.problem, "over the limit" in third.problem) == (1, True, True)
    assert "is empty" in fourth.problem
    monkeypatch.setattr("tcverify.grading.submissions._MOST_BYTES_OF_A_CLASS", 10)
    with pytest.raises(UsageError, match="is over the limit"):
        find("class.zip")


def test_python_that_needs_no_repair_is_used_where_it_is(monkeypatch):
    monkeypatch.setattr("tcverify.grading.unpacking.MOST_BYTES", 1000)
    write(
        {
            "class/ann/checker.py": checker("ann"),
            "class/ann/scratch.ipynb": notebook(checker("scratch")),
            "class/bob/checker.py": checker("bob"),
            "class/bob/data.bin": bytes(2000),
            "class/cy/checker.py": "import env\n" + checker("cy"),
            "class/cy/env (1).py": "",
            "class/dee/old/checker.py": checker(1),
            "class/dee/new/checker.py": checker(2),
            "class/eli.py.txt": checker("eli"),
            "class/fay.pdf": "",
        }
    )
    found, left_out = Finder(["typecheck"], None, (), Path("out")).find(["class"])
    entries = ["class/ann/checker.py", "class/bob/checker.py", "out/cy/checker.py", "class/dee", "class/eli.py.txt"]
    assert ([each.entry for each in found], left_out) == (entries, ["class/fay.pdf"])
    assert "checker.py was marked, and not scratch.py" in found[0].notes
    assert "could be in any of new/checker.py, old/checker.py" in found[3].problem


def test_one_students_zip_or_folder_is_one_submission():
    write({"ann.zip": zipped({"hw/mine.py": "import env\n" + checker(1), "hw/env.py": ""})})
    write({"bob/Checker.PY": checker(2), "bob/extra.py": ""})
    assert list(find("ann.zip")) == ["ann"]
    assert {name: answer(each) for name, each in find("bob", file="checker.py").items()} == {"bob": 2}


@pytest.mark.parametrize("file", [None, "checker.ml"])
def test_programs_get_a_folder_each_with_their_own_names(download, file):
    given = download(
        {
            "ann_1_501_checker-1.ml": "ann",
            "ann_1_502_syntax-3.ml": "syntax",
            "ann_1_503_run.sh": "#!/bin/sh",
            "bob_2_504_hw.zip": zipped({"hw/Checker.ML": "bob", "hw/_build/x.o": "", "README.md": ""}),
            "cy_3_505_checker (1).ml.txt": "cy",
            "dee_4_506_essay.pdf": "",
            "eli_5_507_hw.zip": zipped({"a/checker.ml": "one", "b/checker.ml": "other"}),
        }
    )
    before = on_disk(".")
    found = find(given, file=file, command=OCAML)
    assert on_disk(found["ann"].entry) == {"checker.ml": b"ann", "syntax.ml": b"syntax", "run.sh": b"#!/bin/sh"}
    assert [on_disk(found[name].entry) for name in ("bob", "cy")] == [{"checker.ml": b"bob"}, {"checker.ml": b"cy"}]
    assert ("only essay.pdf" in found["dee"].problem, "could be in any" in found["eli"].problem) == (True, True)
    write({f"{found['cy'].entry}/checker.o": "built"})
    assert find(given, file=file, command=OCAML) == found
    assert on_disk(found["cy"].entry) == {"checker.ml": b"cy"}
    assert len({found[name].digest for name in ("ann", "bob", "cy")}) == 3
    shutil.rmtree("out")
    assert on_disk(".") == before


def test_programs_in_plain_folders_and_files():
    write(
        {
            "class/ann.ml": "ann",
            "class/bob/hw/checker.ml": "bob",
            "class/syntax.ml": "",
            "one/Makefile": "",
            "one/a.c": "",
        }
    )
    found = find("class", file="checker.ml", command=OCAML)
    assert {name: on_disk(each.entry)["checker.ml"] for name, each in found.items()} == {"ann": b"ann", "bob": b"bob"}
    assert set(on_disk(find("one", command=["make", "./a.out"])["one"].entry)) == {"Makefile", "a.c"}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["syntax.ml", "ann/hw/checker.ml"], ["ann"]),
        (["checker.ml", "ann/checker.ml", "bob/checker.ml"], ["ann", "bob"]),
        (["checker.ml", "old/checker.ml", "Screenshot_20250101_120000_a.png"], ["given"]),
    ],
)
def test_a_class_with_starter_files_is_told_from_one_students_project(files, names):
    write({f"given/{name}": name for name in files})
    assert list(find("given", command=OCAML)) == names


def test_files_that_are_not_ours_are_never_replaced():
    write({"ann.zip": zipped({"checker.ml": ""}), "out/unpacked/ann/precious": ""})
    with pytest.raises(UsageError, match="did not put there"):
        find("ann.zip", command=OCAML)
    shutil.rmtree("out")
    folder = find("ann.zip", command=OCAML)["ann"].entry
    with pytest.raises(UsageError, match="would replace"):
        find(folder, command=OCAML)


def test_a_download_is_graded_and_its_marks_are_reused(capfd):
    correct = (COURSE / "submissions/correct.py").read_text(encoding="utf-8")
    files = {
        "ann_LATE_1_501_checker-1.py": correct,
        "bob_2_502_hw.ipynb": notebook("%time 1", correct),
        "cy_3_503_a.pdf": "",
    }
    write(
        {"class.zip": zipped(files), **{name: (COURSE / name).read_bytes() for name in ("reference.py", "syntax.py")}}
    )
    try:
        for _ in range(2):
            dispatch(["grade", "reference.py", "class.zip", "--size", "2", "--jobs", "1", "--json", "--csv", "all.csv"])
            document = json.loads(capfd.readouterr().out)
            assert {each["name"]: each["score"] for each in document["submissions"]} == {"ann": 1, "bob": 1, "cy": 0}
    finally:
        for name in ("reference", "syntax"):
            sys.modules.pop(name, None)
    assert any("2 unchanged" in note for note in document["notes"])
    assert "only a.pdf" in Path("all.csv").read_text(encoding="utf-8-sig")

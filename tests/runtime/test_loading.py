"""Files as people save them, and files that must not meet."""

import os
import py_compile
import sys
from collections.abc import Callable

import pytest

from tcverify import UsageError
from tcverify.runtime.loading import bundled_names, load_language, load_module, load_object

LANGUAGE = "from tcverify import Language\nlanguage = Language(bool, id, about={})\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    yield write
    for name in set(sys.modules) - before:
        if str(tmp_path) in (getattr(sys.modules[name], "__file__", None) or ""):
            del sys.modules[name]


def test_bundled_names_are_discovered_and_take_either_dash():
    assert {"arithmetic", "stlc", "fj"} <= set(bundled_names())
    assert load_language("arithmetic:unchecked-if") is load_language("arithmetic:unchecked_if")


@pytest.mark.parametrize("name", ["my lang.py", "größe.py", "a:b/c:d.py", "v1.2.py", "types.py", "ast.py", "lang.txt"])
def test_any_file_name_works_and_displaces_no_standard_module(write, name):
    standard = sys.modules["types"], sys.modules["ast"]
    path = write(name, "import ast, types\nassert ast.parse and types.ModuleType\n" + LANGUAGE.format("'here'"))
    assert load_language(path).about == load_language(f"{path}:language").about == "here"
    assert (sys.modules["types"], sys.modules["ast"]) == standard


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(write, encoding, newline):
    assert load_language(write("l.py", LANGUAGE.format("'é'").replace("\n", newline).encode(encoding))).about == "é"


def test_a_file_in_a_legacy_encoding_is_told_so(write):
    with pytest.raises(UsageError, match=r"line 2.*save it as UTF-8"):
        load_language(write("l.py", LANGUAGE.format("'é'").encode("latin-1")))


@pytest.mark.parametrize("helper", ["helper", "ast", "types", ".helper"])
def test_helpers_of_one_name_in_two_folders_do_not_meet(write, helper):
    paths = {}
    for folder in "ab":
        write(f"{folder}/{helper.lstrip('.')}.py", f"OWNER = {folder!r}")
        paths[folder] = write(f"{folder}/lang.py", f"from {helper} import OWNER\n" + LANGUAGE.format("OWNER"))
    assert [load_language(paths[folder]).about for folder in "aba"] == list("aba")


def test_a_student_who_imports_the_reference_meets_the_same_classes(write):
    reference = load_module(write("course/reference.py", "class App: ..."))
    student = write("student/answer.py", "from reference import App\ndef type_of(term): return App")
    assert load_object(f"{student}:type-of", Callable, "type_of")(None) is reference.App


def test_edits_are_seen_even_beside_a_pyc_that_looks_fresh(write):
    helper = write("helper.py", "WORD = 'old'")
    path = write("lang.py", "from helper import WORD\n" + LANGUAGE.format("WORD"))
    py_compile.compile(helper)
    first, stamp = load_language(path), os.stat(helper).st_mtime_ns
    assert load_language(path) is first
    os.utime(write("helper.py", "WORD = 'new'"), ns=(stamp, stamp))
    assert load_language(path).about == "new"


def test_an_import_is_silent_and_leaves_the_working_directory(write, capfd):
    before = os.getcwd()
    noisy = "import os, sys\nprint('a'); os.write(1, b'b'); os.write(2, b'c'); os.chdir('/')\n"
    load_language(write("noisy.py", noisy + LANGUAGE.format("''")))
    assert (tuple(capfd.readouterr()), os.getcwd()) == (("", ""), before)


def test_a_prompt_loop_that_catches_everything_still_times_out(write):
    path = write("repl.py", "while True:\n    try:\n        input()\n    except:\n        print('again')\n")
    with pytest.raises(UsageError, match="still running"):
        load_language(path, timeout=0.1)


def test_an_error_in_a_helper_names_the_helper(write):
    write("helper.py", "\n\nraise ValueError('no')")
    with pytest.raises(UsageError, match=r"helper\.py, line 3: ValueError: no"):
        load_language(write("lang.py", "import helper"))

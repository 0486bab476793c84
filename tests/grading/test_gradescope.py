"""The worked course's autograder, with stand-ins for `apt-get` and `pip`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from classroom import COURSE, write

EDITIONS = {
    "python": ("submissions/branches_not_compared.py", "checker (1).py", [2, 0, 2, 3, 0]),
    "ocaml": ("ocaml/submissions/branches_not_compared/checker.ml", "checker.ml", [2, 0, 2, 3, 0.888889]),
}


@pytest.mark.slow
@pytest.mark.parametrize("edition", EDITIONS)
def test_the_courses_scripts_run(edition, tmp_path):
    if edition == "ocaml" and not shutil.which("ocamlopt"):
        pytest.skip("OCaml is not installed")
    root, tools = tmp_path / "autograder", tmp_path / "tools"
    shutil.copytree(COURSE, root / "source")
    if edition == "ocaml":
        shutil.copytree(COURSE / "ocaml", root / "source", dirs_exist_ok=True)
    rubric = root / "source/rubric.toml"
    rubric.write_text("suite = 200\nprograms = 200\n" + rubric.read_text().replace("size = 7", "size = 5"))
    site = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    paths = [path for path in sys.path if path.endswith("-packages")]
    write({tmp_path / "here.pth": "".join(f"import site; site.addsitedir({path!r})\n" for path in paths)})
    scripts = {
        "apt-get": f'echo "$@" >> "{tmp_path}/apt.log"',
        "add-apt-repository": "true",
        "python3.12": f'exec "{sys.executable}" "$@"',
        "installer": f'cp "{tmp_path}/here.pth" "$1/{site}"',
    }
    for name, body in scripts.items():
        write({tools / name: f"#!/bin/sh\n{body}\n"})
        (tools / name).chmod(0o755)
    environment = {**os.environ, "AUTOGRADER": str(root), "PYTHON": "false", "INSTALLER": "installer"}
    environment |= {"PATH": f"{tools}{os.pathsep}{environment['PATH']}", "TMPDIR": str(tmp_path)}

    def run(script):
        command = ["bash", root / "source" / script]
        subprocess.run(command, env=environment, cwd=tmp_path, check=True, capture_output=True)

    def results():
        run("run_autograder")
        return json.loads((root / "results/results.json").read_text())

    run("setup.sh")
    assert "python3.12-venv" in Path(tmp_path, "apt.log").read_text()
    prepared = sorted((root / "graded/prepared").iterdir())
    write({root / "submission/notes.txt": ""})
    missing = results()
    assert (missing["score"], "there is no" in missing["output"]) == (0, True)
    source, name, scores = EDITIONS[edition]
    shutil.copy(COURSE / source, root / "submission" / name)
    graded = results()
    assert [test["score"] for test in graded["tests"]] == scores
    assert "should reject" in graded["tests"][1]["output"]
    assert sorted((root / "graded/prepared").iterdir()) == prepared

"""Grade a made-up class on the worked course, from nothing saved, with PDFs. Prints Markdown.

OCaml's builds are done beforehand, and not timed. For Python, the memory of one submission is measured too.
Exits 1 if any submission gets another score than it should.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from itertools import cycle, islice
from pathlib import Path

from measure import Run, run, seconds, table

COURSE = Path(__file__).parents[1] / "docs/course"
#: Half of the class is right. The Python edition scores by row, and the OCaml edition by rule.
CLASS = ["correct", "branches_not_compared", "correct", "let_does_not_shadow", "correct", "unbound_variable_crashes"]
SCORES = {"python": [10, 7, 10, 7, 10, 4], "ocaml": [10, 7.89, 10, 8.89, 10, 8.89]}
HOG = "def typecheck(term):\n    heap = []\n    while True:\n        heap.append(bytearray(b'x') * 10**7)\n"


def set_up_python(folder: Path) -> str:
    """Makes a folder for each kind of submission, and returns the rubric."""
    for name in set(CLASS):
        (folder / name).mkdir()
        shutil.copy(COURSE / f"submissions/{name}.py", folder / name / "checker.py")
    return (COURSE / "rubric.toml").read_text(encoding="utf-8")


def set_up_ocaml(folder: Path) -> str:
    """Likewise. The folders are built, so the rubric has no build."""
    rubric = (COURSE / "ocaml/rubric.toml").read_text(encoding="utf-8")
    for name in set(CLASS):
        build = shutil.copytree(COURSE / "ocaml/starter", folder / "builds" / name)
        shutil.copytree(COURSE / "ocaml/submissions" / name, folder / name)
        shutil.copy(folder / name / "checker.ml", build)
        subprocess.run(tomllib.loads(rubric)["build"], cwd=build, check=True)
        shutil.copy(build / "checker", folder / name)
    return re.sub(r"(?m)^(build|starter) = .*\n", "", rubric)


def grade(folder: Path, submissions: str, *flags: str, watch_memory: bool = False) -> Run:
    command = [sys.executable, "-m", "tcverify", "grade", str(COURSE / "reference.py"), str(folder / submissions)]
    command += ["--rubric", str(folder / "rubric.toml"), "--out", str(folder / "out"), "--json", *flags]
    return run(command, 3600, watch_memory)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edition", choices=SCORES)
    parser.add_argument("--count", type=int, default=100, help="how many submissions")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--programs", type=int, help="the rubric's key; with 1200000, no row's size is lowered")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rubric = set_up_python(folder) if arguments.edition == "python" else set_up_ocaml(folder)
        programs = f"programs = {arguments.programs}\n" if arguments.programs else ""
        (folder / "rubric.toml").write_text(programs + rubric, encoding="utf-8")
        for number, name in enumerate(islice(cycle(CLASS), arguments.count)):
            shutil.copytree(folder / name, folder / f"class/student{number:04}")
        before = sum(os.times()[2:4])
        whole = grade(folder, "class", "--jobs", str(arguments.jobs))
        time = f"{seconds(whole.seconds)} ({seconds(sum(os.times()[2:4]) - before)} of CPU, without commands' own)"
        rows = [(f"{arguments.count} submissions, {arguments.jobs} jobs", time)]
        if arguments.edition == "python":
            (folder / "hog.py").write_text(HOG, encoding="utf-8")
            for words, submission in (("correct", "correct/checker.py"), ("that allocates without end", "hog.py")):
                peak = grade(folder, submission, watch_memory=True).megabytes
                rows.append((f"One submission, {words}: all processes", f"{peak:.0f} MB"))
    print(table(("Work", "Measured"), rows), *whole.document.get("notes", ()), sep="\n")
    scores = [each["score"] and round(each["score"], 2) for each in whole.document.get("submissions", ())]
    if scores != (due := list(islice(cycle(SCORES[arguments.edition]), arguments.count))):
        print(f"expected {due}, but got {scores or whole.document}", file=sys.stderr)
    return int(scores != due)


if __name__ == "__main__":
    sys.exit(main())

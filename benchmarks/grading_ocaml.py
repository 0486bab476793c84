"""Grade a made-up class in OCaml on the worked course, from nothing saved, with PDFs. Prints Markdown.

The builds are done beforehand, and not timed. Exits 1 if any submission loses other rules than it should.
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

from measure import run, seconds, table

COURSE = Path(__file__).parents[1] / "docs/course"
#: Each submission of the course, with the rules that it has wrong. Half of the class is right.
SUBMISSIONS = [
    ("correct", []),
    ("branches_not_compared", ["If"]),
    ("correct", []),
    ("let_does_not_shadow", ["Let"]),
    ("correct", []),
    ("unbound_variable_crashes", ["Var"]),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many submissions")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    rubric = (COURSE / "ocaml/rubric.toml").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        folder, due = Path(scratch), []
        for name in dict(SUBMISSIONS):
            shutil.copytree(COURSE / "ocaml/starter", folder / name)
            shutil.copy(COURSE / "ocaml/submissions" / name / "checker.ml", folder / name)
            subprocess.run(tomllib.loads(rubric)["build"], cwd=folder / name, check=True)
        for number, (name, wrong) in enumerate(islice(cycle(SUBMISSIONS), arguments.count)):
            (student := folder / f"class/student{number:04}").mkdir(parents=True)
            for file in ("checker", "checker.ml"):
                shutil.copy(folder / name / file, student)
            due.append(wrong)
        (folder / "rubric.toml").write_text(re.sub(r"(?m)^(build|starter) = .*\n", "", rubric), encoding="utf-8")
        command = [sys.executable, "-m", "tcverify", "grade", str(COURSE / "reference.py"), str(folder / "class")]
        command += ["--rubric", str(folder / "rubric.toml"), "--out", str(folder / "out")]
        before = sum(os.times()[2:4])
        whole = run([*command, "--jobs", str(arguments.jobs), "--json"], 1800)
        time = f"{seconds(whole.seconds)} ({seconds(sum(os.times()[2:4]) - before)} of CPU, without the checkers' own)"
    print(table(("Work", "Measured"), [(f"{arguments.count} OCaml submissions, {arguments.jobs} jobs", time)]))
    lost = [
        [rule for rule, is_right in each["rows"][-1]["rules"].items() if not is_right]
        for each in whole.document.get("submissions", ())
        if not (each["held"] or each["error"])
    ]
    if lost != due:
        print(f"expected {due}, but got {lost or whole.document}", file=sys.stderr)
    return int(lost != due)


if __name__ == "__main__":
    sys.exit(main())

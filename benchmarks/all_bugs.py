"""Whether `check --all` finds three bugs that are planted at once, and each just once.

    python benchmarks/all_bugs.py [LANGUAGE ...] [--timeout SECONDS] [--seed N] [--known]

A bug is found if a reported program goes wrong with that bug alone planted, and blamed if such a finding's first
suspect holds its line. With `--known`, the report is then given to a second search, which should find nothing new.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import run, table
from planted import BUGS, line_of, with_bugs

TCVERIFY = sys.executable, "-m", "tcverify"


def measured(path: Path, folder: Path, options: argparse.Namespace) -> list[object]:
    def planted(stem: str, names: list[str]) -> str:
        (file := folder / f"{path.stem}_{stem}.py").write_text(with_bugs(path, names), encoding="utf-8")
        return str(file)

    def shows(file: str, program: str) -> bool:
        return run([*TCVERIFY, "run", file, program, "--json"], 30).document["verdict"] == "counterexample"

    flags = "--json", "--no-pdf", "--timeout", str(options.timeout), "--seed", str(options.seed)
    command = *TCVERIFY, "check", planted("all", list(BUGS[path])), *flags
    search = run([*command, "--all"], options.timeout)
    findings, found, blamed = search.document["findings"], 0, 0
    for number, name in enumerate(BUGS[path]):
        alone = planted(str(number), [name])
        own = [finding for finding in findings if shows(alone, finding["program"])]
        first = [suspect for finding in own for suspect in finding["blame"][:1]]
        found += bool(own)
        blamed += any(each["line"] <= line_of(path, name) <= each["end_line"] for each in first)
    for finding in findings:
        print(f"{path.stem}: {finding['program']}: {[each['rule'] for each in finding['blame'][:1]]}", file=sys.stderr)
    row = [path.stem, f"{found} of 3", f"{blamed} of 3", len(findings), f"{search.seconds:.0f} s"]
    if options.known:
        (report := folder / "known.json").write_text(json.dumps(search.document), encoding="utf-8")
        row.append(run([*command, "--known", str(report)], options.timeout).document["verdict"])
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("languages", nargs="*")
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--known", action="store_true")
    options = parser.parse_args()
    paths = [path for path in BUGS if not options.languages or path.stem in options.languages]
    with tempfile.TemporaryDirectory() as folder:
        rows = [measured(path, Path(folder), options) for path in paths]
    heads = ["Language", "Found", "Blamed first", "Findings", "Time"]
    print(table([*heads, "With --known"] if options.known else heads, rows))


if __name__ == "__main__":
    main()

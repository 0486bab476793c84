"""How long checking rule by rule takes: to clear programs of any size, and to find the bugs in `tapl`.

    python benchmarks/any_size.py [--seeds N] [--engine NAME] [--only TEXT]

Each line is one whole `tcverify check`: the time on the clock, the CPU time of all its processes, and the outcome.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

SUBREF = str(Path(__file__).parent / "deep" / "subref.py")
CLEARED = ("stlc", 3), ("stlc", 4), ("tapl", 2), (SUBREF, 2)
#: For each variant of `tapl`, the smallest program that we know to go wrong.
WITNESSES = {
    "covariant-ref": "(let x (ref zero) (let y (app (lam y (reference top) (assign (var y) true)) (var x))"
    " (succ (deref (var x)))))",
    "covariant-param": "(app (app (lam x (arrow top top) (var x)) (lam x nat (succ (var x)))) true)",
    "half-sum": "(case (app (lam x (sum nat nat) (var x)) (inr nat true)) x zero x (succ (var x)))",
    "first-field": "(get (app (lam x (fields [[a nat] [b nat]]) (var x)) (record [[a zero]])) b)",
    "joined-params": "(app (if true (lam x nat (succ (var x))) (lam x bool zero)) true)",
    "joined-refs": "(let x (ref zero) (let y (assign (if true (var x) (ref true)) true) (succ (deref (var x)))))",
    "careless-meet": "(app (if true (lam x (fields [[a nat]]) (succ (get (var x) a))) (lam x (fields [[a bool]]) zero))"
    " (record [[a true]]))",
    "leaky-case": "(case (inr nat zero) x zero y (var x))",
    "hidden-param": "(app (rec x x nat nat (app (var x) zero)) zero)",
    "backwards-write": "(let x (ref (record [[a zero]])) (let y (assign (var x) (record [])) (get (deref (var x)) a)))",
}


def measure(language: str, *flags: object) -> str:
    command = [sys.executable, "-m", "tcverify", "check", language, "--json", "--no-pdf", *map(str, flags)]
    began, spent = time.monotonic(), sum(os.times()[2:4])
    report = json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)
    times = f"{time.monotonic() - began:5.1f} s, CPU {sum(os.times()[2:4]) - spent:5.1f} s"
    if report["findings"]:
        size = report["findings"][0]["size"]
        return f"{times}: {size} nodes, by {report['engine']}, first at {report['seconds']['first']:.1f} s"
    return f"{times}: {report['verdict']}, any size {report['any_size']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--engine", default="auto", help="for the bugs")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    runs = [(name, "--engine", "rules", "--type-depth", depth) for name, depth in CLEARED]
    for name in [*(f"tapl:{each}" for each in WITNESSES), f"{SUBREF}:covariant_ref", f"{SUBREF}:join_ref"]:
        runs += [(name, "--engine", arguments.engine, "--seed", seed) for seed in range(arguments.seeds)]
    for name, *flags in runs:
        title = " ".join(map(str, [Path(name).name, *flags]))
        if arguments.only in title:
            print(f"{title:52} {measure(name, *flags)}", flush=True)


if __name__ == "__main__":
    main()

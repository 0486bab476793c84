"""How often, and how soon, the plain `check` finds bugs that take a large program.

    python benchmarks/deep_bugs.py [PART ...] [--seeds N] [--timeout SECONDS]

A part is a group or the start of a bug's name, such as `blind` or `affine.py:shadow`. Each result is saved as it
arrives, and the table shows all that are saved, so the benchmark can be run in parts.
"""

from __future__ import annotations

import argparse
import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import RESULTS, Records, check, outcome, progress, seconds, table, time_to_find

from tcverify import Language
from tcverify.runtime.loading import load_module, members_of

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "tests" / "cases" / "deep"
#: The search is tuned on all of these but `blind`. Do not read those files, or their results, while changing it.
GROUPS = {
    "cases": [*sorted(CASES.glob("*.py")), HERE / "deep" / "subref.py"],
    "tuning": [path for path in sorted((HERE / "deep").glob("*.py")) if path.name != "subref.py"],
    "natural": sorted((CASES.parent / "natural").glob("*.py")),
    "blind": sorted((HERE / "blind").glob("*.py")),
    "bundled": [HERE.parent / "languages" / name for name in ("ml.py", "tapl.py")],
}


def bugs() -> Iterator[tuple[str, str, str]]:
    """Each one's group, its name, and what `tcverify check` takes."""
    for group, paths in GROUPS.items():
        for path in paths:
            for variant in members_of(load_module(str(path)), Language):
                if variant != "language":
                    yield group, f"{path.name}:{variant}", f"{path}:{variant}"


def row(name: str, runs: list[dict[str, Any]]) -> list[object]:
    times = [time_to_find(run) for run in runs]
    sizes = sorted({run["size"] for run in runs if run["size"]})
    warned = sum(bool(run.get("weak")) for run in runs)
    found = f"{sum(time < math.inf for time in times)} of {len(runs)}"
    return [name, found, seconds(statistics.median(times)), ", ".join(map(str, sizes)) or None, warned or None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--data", type=Path, default=RESULTS / "deep_bugs.json", help="where results are kept")
    options = parser.parse_args()
    records, rows = Records(options.data), []
    for group, name, target in bugs():
        is_chosen = not options.parts or any(part == group or name.startswith(part) for part in options.parts)
        for seed in range(options.seeds if is_chosen else 0):
            if records.get(f"{name}/{seed}") is None:
                records.put(f"{name}/{seed}", record := check([target, "--seed", str(seed)], options.timeout))
                found = f", {record['size']} nodes by {record['engine']}" if record["size"] else ""
                progress(f"{name}, seed {seed}: {outcome(record)}{found}; {seconds(record['wall'])} in all")
        if runs := [run for seed in range(max(options.seeds, 5)) if (run := records.get(f"{name}/{seed}"))]:
            rows.append([group, *row(name, runs)])
    print(table(["Group", "Bug", "Found", "First witness, median", "Nodes", "Passes called weak"], rows))


if __name__ == "__main__":
    main()

"""Measure tcverify's speed and memory beside its peers, and print the results as Markdown.

Each result is saved as it arrives. Exits 1 if a run ends in an error, or a repaired language has a counterexample.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import plots
from catalogue import Case
from measure import RESULTS, Records, bounds, check, outcome, progress, run, seconds, table, time_to_find

from tcverify import Language
from tcverify.runtime.loading import load_module, members_of

PASS, FIND = "no-counterexample", "counterexample"


@dataclass(frozen=True)
class Work:
    arguments: str
    #: Someone else's figure in seconds, as stated. Their models are like ours, and not the same.
    baseline: tuple[str, float] | None = None
    expected: str = PASS


WORK = (
    Work("arithmetic --depth 6", baseline=("Bonsai with Yices, on a subset", 16.9)),
    Work("arithmetic --depth 7", baseline=("Bonsai, on a subset, unfinished after", 120)),
    Work("arithmetic --depth 8", baseline=("Roberson et al., 2008 hardware", 38)),
    Work("arithmetic --depth 10"),
    Work("arithmetic:unchecked-if", expected=FIND),
    Work("stlc --depth 5"),
    Work("stlc --depth 6 --size 15"),
    Work("fj:covariant-args", baseline=("Bonsai's authors, 2016 hardware", 190), expected=FIND),
    Work("fj_two_names.py:one_name", baseline=("Roberson et al., 2008 hardware", 475)),
    Work("fj_two_names.py"),
    Work("fj_two_names.py:one_name --limit Expr=3"),
)
SOLVED_TWICE = (
    Work("arithmetic --depth 8"),
    Work("stlc --depth 5"),
    Work("stlc:dynamic-scope", expected=FIND),
    Work("fj:covariant-args --depth 8 --limit Expr=2", expected=FIND),
    Work("fj_two_names.py:one_name"),
)
DEPTHS = {"arithmetic": range(2, 11), "stlc": range(2, 7)}
QUOTED = {"arithmetic: Bonsai with Yices": (6, 16.9), "arithmetic: Roberson et al., 2008 hardware": (8, 38.0)}
HOLES = {
    "imp": ("no-definite-assignment",),
    "minijava": ("covariant-arrays",),
    "ownership": ("leaked-owner",),
    "dot": ("null-paths",),
    "typescript": ("bivariant-methods", "stale-narrowing", "invented-optional"),
    "guards": ("writing-guard",),
}
SHARED_BUGS = {
    **{name: name for name in ("arithmetic:unchecked-if", "stlc:unchecked-argument", "stlc:dynamic-scope")},
    **{name: name for name in ("fj:covariant-args", "ml:generalises-too-much", "ml:no-value-restriction")},
    **{
        case.name: case.target
        for case in (Case("redex", "stlc", "1"), Case("redex", "stlc", "5"), Case("etna", "fsub", "subst_var_flip"))
    },
}


class Bench:
    """Takes measurements, or with --only-table reads them back."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.records = options, Records(options.data)
        self.failures: list[str] = []
        self._taken: set[str] = set()

    def record(self, name: str, cap: float, take: Callable[[float], dict[str, Any]]) -> dict[str, Any]:
        if not self.options.only_table and name not in self._taken:
            self._taken.add(name)
            self.records.put(name, take(self.options.cap or cap))
            progress(f"{name}: {self.records.get(name)['verdict']}")
        record = self.records.get(name)
        if record is None:
            sys.exit(f"{self.options.data} has no result for {name}; run its part first")
        if record["verdict"] == "error":
            self.failures.append(f"{name}: {record['error']}")
        return record

    def check(self, arguments: str, expected: str, cap: float, repeat: bool = True) -> dict[str, Any]:
        """The run with the median time, and the most memory that any run held. A miss is not repeated."""

        def take(cap: float) -> dict[str, Any]:
            words = [str(Path(__file__).with_name(w)) if ".py" in w else w for w in arguments.split()]
            runs = [check(words, cap, watch_memory=True)]
            while repeat and len(runs) < self.options.repeats and runs[-1]["verdict"] == expected:
                runs.append(check(words, cap, watch_memory=True))
            middle = sorted(runs, key=lambda each: each["wall"])[len(runs) // 2]
            shown = middle if runs[-1]["verdict"] == expected else runs[-1]
            return {**shown, "megabytes": max(each["megabytes"] for each in runs)}

        record = self.record(arguments, cap, take)
        if record["verdict"] == FIND and expected != FIND:
            self.failures.append(f"{arguments}: {record['verdict']}")
        return record


def wall(record: dict[str, Any], expected: str) -> str:
    return seconds(record["wall"]) + ("" if record["verdict"] == expected else f" ({record['verdict']})")


def headline(bench: Bench) -> str:
    """Whole process, without the PDF"""
    rows = []
    for work in WORK:
        record = bench.check(work.arguments, work.expected, 120)
        done = record["verdict"] == work.expected
        baseline = ratio = None
        if work.baseline:
            baseline = f"{work.baseline[0]}: {work.baseline[1]:g} s"
            ratio = f"{work.baseline[1] / record['wall']:.0f}×" if done else None
        memory = f"{record['megabytes']:.0f} MB"
        rows.append([f"`{work.arguments}`", wall(record, work.expected), memory, baseline, ratio])
    return table(["`tcverify check`", "Time", "Peak memory", "Stated baseline", "Baseline ÷ ours"], rows)


def solvers(bench: Bench) -> str:
    """The symbolic engine on each solver"""
    rows = []
    for work in SOLVED_TWICE:
        commands = [f"{work.arguments} --engine symbolic --solver {solver}" for solver in ("cadical", "z3")]
        cadical, z3 = (bench.check(command, work.expected, 60) for command in commands)
        finished = cadical["verdict"] == z3["verdict"] == work.expected
        rows.append([f"`{work.arguments}`", f"{z3['wall'] / cadical['wall']:.1f}×" if finished else "unfinished"])
    return table(["`tcverify check`", "Time with z3 ÷ time with CaDiCaL"], rows)


def depth(bench: Bench) -> str:
    """Time against depth, for the symbolic engine"""
    lines: dict[str, dict[int, float]] = {}
    rows = []
    for language, depths in DEPTHS.items():
        for bound in depths:
            record = bench.check(f"{language} --depth {bound} --engine symbolic", PASS, 60)
            rows.append([language, bound, wall(record, PASS), f"{record['megabytes']:.0f} MB"])
            if record["verdict"] != PASS:
                break
            lines.setdefault(language, {})[bound] = record["wall"]
    plot = bench.options.plot or bench.options.data.with_name("depth.svg")
    plots.time_against_depth(lines, QUOTED, plot)
    progress(f"drew {plot}")
    return table(["Language", "Depth", "Time", "Peak memory"], rows)


def enumeration(bench: Bench) -> str:
    """Enumeration's rate, start-up included"""
    arguments = "stlc --size 30 --engine enumerate --stats"
    record = bench.check(arguments, "inconclusive", 10, repeat=False)
    runs = (record["stats"] or {}).get("enumerate", {}).get("runs", 0)
    row = [f"`{arguments}`", seconds(record["wall"]), f"{runs:,}", f"{runs / record['wall']:,.0f}"]
    return table(["`tcverify check`", "Stopped after", "Runs", "Runs a second"], [row])


def seeds(bench: Bench) -> str:
    """`ml:no-value-restriction` on ten seeds"""
    records = [bench.check(f"ml:no-value-restriction --seed {seed}", FIND, 30, repeat=False) for seed in range(10)]
    rows = [[seed, outcome(r), seconds(r["wall"]), r["size"], r["engine"]] for seed, r in enumerate(records)]
    good = sum(record["verdict"] == FIND and record["size"] <= 12 for record in records)
    return (
        f"{table(['Seed', 'First witness', 'Whole process', 'Size', 'Engine'], rows)}\n\n"
        f"Found with 12 nodes or fewer on {good} of 10 seeds. "
        f"Median time to the first witness: {seconds(statistics.median(map(time_to_find, records)))}."
    )


def languages(bench: Bench) -> str:
    """The bundled holes and their repairs"""
    rows = []
    for module, holes in HOLES.items():
        for member in members_of(load_module(module), Language):
            variant = member.replace("_", "-")
            name, expected = f"{module}:{variant}".removesuffix(":language"), FIND if variant in holes else PASS
            record = bench.check(name, expected, 30, repeat=False)
            found = [outcome(record), f"size {record['size']}"] if record["size"] else [None, bounds(record)]
            rows.append([f"`{name}`", record["verdict"], seconds(record["wall"]), *found, record["engine"]])
    return table(["Language", "Verdict", "Whole process", "First witness", "Witness or bounds", "Engine"], rows)


def peers(bench: Bench) -> str:
    """Time to the first counterexample beside Hypothesis and CrossHair, start-up left out"""

    def measured(tool: str, name: str) -> dict[str, Any]:
        def once(seed: int, cap: float) -> dict[str, Any]:
            if tool == "tcverify":
                return check([SHARED_BUGS[name], "--seed", str(seed)], cap)
            script = str(Path(__file__).with_name("python_peers.py"))
            command = [sys.executable, script, tool, SHARED_BUGS[name], "--cap", str(cap), "--seed", str(seed)]
            return run(command, cap).document

        def take(cap: float) -> dict[str, Any]:
            """The median over the seeds, which is settled once most of them have missed. CrossHair has no seed."""
            count = 1 if tool == "crosshair" else bench.options.repeats
            runs: list[dict[str, Any]] = []
            while len(runs) < count and sum(each["verdict"] != FIND for each in runs) < count - count // 2:
                runs.append(once(len(runs), cap))
            return sorted(runs, key=time_to_find)[count // 2 if len(runs) == count else -1]

        return bench.record(f"{name}, by {tool}", 20, take)

    rows = []
    for name in SHARED_BUGS:
        records = [measured(tool, name) for tool in ("tcverify", "hypothesis", "crosshair")]
        ours, best = time_to_find(records[0]), min(map(time_to_find, records[1:]))
        ratio = None
        if ours < math.inf:
            times = min(best, records[1].get("cap", math.inf)) / max(ours, 0.001)
            ratio = f"{'over ' if best == math.inf else ''}{times:.{1 if times < 10 else 0}f}×"
        rows.append([f"`{name}`", *map(outcome, records), ratio])
    return table(["Bug", "tcverify", "Hypothesis", "CrossHair", "Better peer ÷ ours"], rows)


PARTS = {part.__name__: part for part in (headline, solvers, depth, enumeration, seeds, languages, peers)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--cap", type=float, metavar="SECONDS", help="replace every cap, for a quick look")
    parser.add_argument("--only-table", action="store_true", help="print and draw the saved results")
    parser.add_argument("--data", type=Path, default=RESULTS / "speed.json", help="where results are kept")
    parser.add_argument("--plot", type=Path, help="default: depth.svg beside the data")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose among {', '.join(PARTS)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    bench = Bench(options)
    for part in options.parts or PARTS:
        print(f"### {PARTS[part].__doc__}\n\n{PARTS[part](bench)}\n", flush=True)
    for failure in bench.failures:
        progress(f"FAILED {failure}")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())

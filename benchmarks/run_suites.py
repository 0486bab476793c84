"""Run the Redex and Etna bug suites, print the results as Markdown and draw them.

Each result is saved as it arrives, and the tables show all that is saved, so the suites can be run in parts.
Exits 1 if an unmodified model does not pass or a run ends in an error.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import plots
import redex_peer
from catalogue import SUITES, Case, all_cases
from measure import RESULTS, Records, bounds, check, outcome, progress, seconds, table, time_to_find

#: The time within which a bug counts as found. It is also the one option that a suite's searches get.
CAPS = {"redex": 10, "etna": 30, "etna-multi": 30}
#: Redex has never found this one.
LONG_CAPS = {"redex/let-poly/2": 600}
TITLES = {"redex": "Redex", "etna": "Etna, SinglePreserve", "etna-multi": "Etna, MultiPreserve"}


def measure(case: Case, options: argparse.Namespace, records: Records) -> None:
    if options.only != "peer":
        arguments = [case.target, "--engine", options.engine, "--seed", str(options.seed)]
        record = check(arguments, options.cap or LONG_CAPS.get(case.name, CAPS[case.suite]))
        records.put(case.name, record)
        progress(f"{case.name}: {outcome(record) if case.bug else record['verdict']}")
    if options.only != "tcverify" and case.suite == "redex" and case.bug and redex_peer.is_installed():
        record = redex_peer.measured(case, options.seed, options.cut_peer)
        records.put(f"peer/{case.name}", record)
        progress(f"{case.name}, by Redex: {outcome(record)}")


def peer_of(case: Case, records: Records) -> dict[str, Any]:
    """Redex's result as measured here or, failing that, as recorded."""
    record = records.get(f"peer/{case.name}")
    return record if record and record["verdict"] != "error" else redex_peer.recorded(case)


def bug_table(bugs: Sequence[Case], records: Records) -> str:
    with_peer = bugs[0].suite == "redex"
    header = ["Model", "Bug", "First witness", "Whole process", "Engine", "Size"]
    header += ["Smallest listed", "Redex, best of three"] if with_peer else ["Least size"]
    rows = []
    for case in bugs:
        ours = records.get(case.name)
        row: list[object] = [case.model, case.bug]
        if ours is None:
            row += ["not run", None, None, None]
        else:
            size = ours["size"] and f"{ours['size']}{'' if ours['minimal'] else '+'}"
            row += [outcome(ours), seconds(ours["wall"]), ours["engine"] if size else None, size]
        row.append(case.listed_size())
        if with_peer:
            peer = peer_of(case, records)
            notes = [note for note in (peer.get("generator"), peer.get("recorded") and "recorded") if note]
            row.append(outcome(peer) + (f" ({', '.join(notes)})" if notes else ""))
        rows.append(row)
    return table(header, rows) + "\n\nA size with + was not shown to be the least."


def times_by_tool(bugs: Sequence[Case], records: Records) -> dict[str, list[float]]:
    """Each tool's times on the bugs that tcverify was run on, or the peer's on all if it was run alone."""
    ours = [case for case in bugs if records.get(case.name)]
    times = {"tcverify": [time_to_find(records.get(case.name)) for case in ours]} if ours else {}
    if bugs[0].suite == "redex":
        times["Redex, best of three"] = [time_to_find(peer_of(case, records)) for case in ours or bugs]
    return times


def summary(bugs: Sequence[Case], records: Records) -> str:
    caps = [record["cap"] for case in bugs if (record := records.get(case.name))]
    cap, rows = min([CAPS[bugs[0].suite], *caps]), []
    for tool, times in times_by_tool(bugs, records).items():
        found = [time for time in times if time < math.inf]
        within = f"{sum(time <= cap for time in times)} of {len(times)}"
        rows.append([tool, within, seconds(statistics.median(times)), seconds(statistics.median(found or [math.inf]))])
    header = ["Tool", f"Found within {cap:g} s", "Median, misses included", "Median of those found"]
    text = table(header, rows) + "\n\nTimes are to the first witness, start-up left out."
    gaps = [size - case.listed_size() for case in bugs if (size := (records.get(case.name) or {}).get("size"))]
    if gaps:
        smaller, larger = sum(gap < 0 for gap in gaps), sum(gap > 0 for gap in gaps)
        text += f" Sizes against those listed: {smaller} smaller, {gaps.count(0)} equal, {larger} larger."
    return text


def report(records: Records, plot: Path) -> None:
    curves = {}
    for suite in SUITES:
        cases = [case for case in all_cases() if case.suite == suite]
        cases = [case for case in cases if records.get(case.name) or records.get(f"peer/{case.name}")]
        if cases:
            print(f"### {TITLES[suite]}\n")
        if bugs := [case for case in cases if case.bug]:
            print(summary(bugs, records), bug_table(bugs, records), sep="\n\n", end="\n\n")
            curves[TITLES[suite]] = times_by_tool(bugs, records)
        if controls := [(case.model, records.get(case.name)) for case in cases if not case.bug]:
            rows = [[model, r["verdict"], bounds(r), r["engine"], seconds(r["wall"])] for model, r in controls]
            print(table(["Unmodified model", "Verdict", "Finished", "Engine", "Whole process"], rows), end="\n\n")
    if curves:
        plots.bugs_found(curves, plot)
        progress(f"drew {plot}")


def failures(cases: Sequence[Case], records: Records) -> list[str]:
    found = []
    for case in cases:
        for name in (case.name, f"peer/{case.name}"):
            record = records.get(name)
            if record and (record["verdict"] == "error" or (not case.bug and record["verdict"] != "no-counterexample")):
                found.append(f"{name}: {record['error'] or record['verdict']}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="such as redex, etna/fsub, redex/stlc/4 or '*/unmodified'; default: all"
    )
    parser.add_argument("--skip", action="append", default=[], metavar="PART", help="leave this part out")
    parser.add_argument("--only", choices=("tcverify", "peer", "table"), help="run one side, or just print and draw")
    parser.add_argument("--cut-peer", action="store_true", help="stop a Redex generator at the bug's best time so far")
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cap", type=float, metavar="SECONDS", help="replace tcverify's caps, for a quick look")
    parser.add_argument("--data", type=Path, default=RESULTS / "suites.json", help="where results are kept")
    parser.add_argument("--plot", type=Path, help="default: beside the data, as SVG")
    options = parser.parse_args()

    def selected(parts: Sequence[str]) -> list[Case]:
        return [case for case in all_cases() if any(fnmatchcase(f"{case.name}/", f"{p.rstrip('/')}/*") for p in parts)]

    for part in options.parts + options.skip:
        if not selected([part]):
            parser.error(f"nothing is named {part}; a name is SUITE/MODEL/BUG, and the suites are {', '.join(SUITES)}")
    if options.only == "peer" and not redex_peer.is_installed():
        parser.error("racket is not installed; Debian's racket package includes Redex")
    skipped = selected(options.skip)
    cases = [case for case in selected(options.parts or SUITES) if case not in skipped]
    records = Records(options.data)
    if options.only != "table":
        for case in cases:
            measure(case, options, records)
    report(records, options.plot or options.data.with_suffix(".svg"))
    for failure in (failed := failures(cases, records)):
        progress(f"FAILED {failure}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

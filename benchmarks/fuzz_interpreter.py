"""Compare the symbolic interpreter with CPython on random functions. Exits 1 if they ever disagree.

Each function is written from its own seed, so `--first N --count 1` runs function N again.
"""

from __future__ import annotations

import argparse
import gc
import random
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))

from constructs.generating import EffectWriter
from constructs.probing import Prober
from constructs.suspension_writer import SuspensionWriter

#: Functions that one `Prober` is given. It keeps the source of each.
_BATCH = 1000


def fuzz(seeds: range, writer: type[EffectWriter | SuspensionWriter]) -> int:
    """Print each disagreement, and a tally after each batch. Gives the number of disagreements."""
    refusals: Counter[str] = Counter()
    disagreements = done = 0
    for start in range(0, len(seeds), _BATCH):
        prober = Prober()
        for seed in seeds[start : start + _BATCH]:
            text = writer(random.Random(seed).choice).effects()
            done += 1
            try:
                report = prober.compare(text)
            except Exception:
                disagreements += 1
                print(f"Function {seed} broke the interpreter:{text}{traceback.format_exc(-4)}")
                continue
            if report.differences:
                disagreements += 1
                arguments, (theirs, ours) = next(iter(report.differences.items()))
                print(f"Function {seed}, given {arguments}:{text}CPython:     {theirs}\nInterpreter: {ours}\n")
            elif report.refusals:
                refusals[next(iter(report.refusals.values()))] += 1
        tally = f"{disagreements:,} disagreements, {refusals.total():,} refused for some input"
        print(f"{done:,} functions: {tally}, {time.process_time():.0f} s of CPU", flush=True)
    for construct, count in refusals.most_common():
        print(f"{count:7,}  {construct}")
    return disagreements


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000, help="how many functions")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first")
    parser.add_argument("--generators", action="store_true", help="write generators and `with` statements")
    options = parser.parse_args()
    gc.set_threshold(200_000)  # each function leaves many small cycles, which are cheaper to collect together
    writer = SuspensionWriter if options.generators else EffectWriter
    return 1 if fuzz(range(options.first, options.first + options.count), writer) else 0


if __name__ == "__main__":
    sys.exit(main())

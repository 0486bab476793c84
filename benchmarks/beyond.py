"""Times `cover`, `mutate` and `prove`, each as a whole process: python benchmarks/beyond.py"""

from __future__ import annotations

import resource
import statistics
import sys

import measure

_REPEATS = 3
#: The command's arguments, and the verdict that it must reach.
WORK = (
    ("cover arithmetic", "no-counterexample"),
    ("cover let-arithmetic", "no-counterexample"),
    ("mutate arithmetic", "no-counterexample"),
    ("mutate let-arithmetic", "no-counterexample"),
    ("prove arithmetic", "proved"),
    ("prove let-arithmetic", "proved"),
    ("prove arithmetic:unchecked-if", "counterexample"),
    ("prove let-arithmetic:no-shadowing", "counterexample"),
)


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    rows, wrong = [], 0
    for arguments, verdict in WORK:
        command, before = [sys.executable, "-m", "tcverify", *arguments.split(), "--no-pdf", "--json"], _cpu_seconds()
        runs = [measure.run(command, 30) for _ in range(_REPEATS)]
        verdicts = {run.document["verdict"] for run in runs}
        wrong += verdicts != {verdict}
        times = statistics.median(run.seconds for run in runs), (_cpu_seconds() - before) / _REPEATS
        rows.append([f"`{arguments}`", ", ".join(sorted(verdicts)), *map(measure.seconds, times)])
    print(measure.table(["Work", "Verdict", "Median time", "Mean CPU time"], rows))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

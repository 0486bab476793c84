"""Search the installed production checkers, and print each one's findings for a reader to group by cause.

    python benchmarks/production.py [--timeout 60] [--seed 0] [--out DIR] [CHECKER ...]

Linux only: the CPU time and the memory include the checkers', which are counted by adopting their processes.
"""

import argparse
import contextlib
import ctypes
import json
import os
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

import tcverify

PR_SET_CHILD_SUBREAPER = 36


def cpu_seconds() -> float:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sum(os.times()[:4])


def sample_memory(megabytes: list[float]) -> None:
    """Twice a second, for ever. Pages that processes share are counted for each."""
    own = psutil.Process()
    while True:
        with contextlib.suppress(psutil.Error):
            megabytes.append(sum(each.memory_info().rss for each in (own, *own.children(recursive=True))) / 2**20)
        time.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkers", nargs="*", default=["mypy", "ty", "pyrefly", "pyright", "tsc"])
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "production")
    given = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    given.out.mkdir(parents=True, exist_ok=True)
    megabytes: list[float] = []
    threading.Thread(target=sample_memory, args=[megabytes], daemon=True).start()
    for name in given.checkers:
        megabytes.clear()
        before = cpu_seconds()
        try:
            result = tcverify.check(name, timeout=given.timeout, seed=given.seed, jobs=2, out=given.out)
        except tcverify.UsageError as error:
            print(f"{name}: {error}")
            continue
        report = result.to_json()
        (given.out / f"{name}.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
        (given.out / f"{name}.txt").write_text(result.text(), encoding="utf-8")
        findings = report["findings"]
        shared = Counter(other for each in findings for other, accepts in each["other_checkers"].items() if accepts)
        print(
            f"{name} {report['checker']['version']}: {len(findings)} findings in {report['programs_checked']:,} checks",
            f"{report['seconds']['total']:.0f} s, {cpu_seconds() - before:.0f} CPU s, at most {max(megabytes):.0f} MB;",
            f"also accepted: {dict(shared)}",
            flush=True,
        )


if __name__ == "__main__":
    main()

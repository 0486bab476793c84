"""What a tree of processes uses, in terms that the machine's load does not change."""

from __future__ import annotations

import contextlib
import sys
from typing import NamedTuple


class Usage(NamedTuple):
    """Of all the descendants of a process."""

    cpu_seconds: float
    resident_bytes: int
    #: No thread is running, or waiting for a core or a disk.
    is_asleep: bool
    #: The CPU time of the children that have ended, and that it has waited for.
    reaped_seconds: float


def usage_below(pid: int) -> Usage:
    """Raises `psutil.Error` if the process is gone."""
    import psutil

    root, awake = psutil.Process(pid), (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    reaped, seconds, resident, is_asleep = sum(root.cpu_times()[2:4]), 0.0, 0, True
    for process in root.children(recursive=True):
        with contextlib.suppress(psutil.Error):  # it has just ended
            seconds += sum(process.cpu_times()[:4])
            resident += process.memory_info().rss
            threads = [each.id for each in process.threads()] if sys.platform == "linux" else [process.pid]
            is_asleep = is_asleep and not any(psutil.Process(each).status() in awake for each in threads)
    return Usage(seconds, resident, is_asleep, reaped)

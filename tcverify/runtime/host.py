"""What differs between machines: how workers start, how many cores there are, and how a process is limited.

Where workers are forked, POSIX does all of it. Otherwise psutil does what it can, and no POSIX-only call is made.
"""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType

from tcverify.errors import UsageError

#: Held while the process's streams or import hooks are borrowed, so that threads take turns and no fork copies that.
EXCLUSIVE = threading.RLock()

#: Files that hold a control group's quota and period of CPU time, in its two versions; and its limit on memory.
_QUOTAS = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
_MEMORY_LIMITS = "memory.max", "memory/memory.limit_in_bytes"
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_SECONDS_BETWEEN_ALARMS = 0.01


def forks() -> bool:
    """Whether workers are forked. Only on Linux is that safe, whatever libraries the user's code has loaded."""
    method = os.environ.get("TCVERIFY_START", "").strip().lower() or ("fork" if sys.platform == "linux" else "spawn")
    if method not in ("fork", "spawn") or (method == "fork" and not hasattr(os, "fork")):
        raise UsageError(f"TCVERIFY_START must be spawn or, where there is one, fork; not {method!r}")
    return method == "fork"


def _read(*names: str) -> Iterator[list[str]]:
    """The words in some files, for our control group and for each above it."""
    groups = {_CONTROL_GROUPS}
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::"):
                own = Path(line.removeprefix("0::/"))
                groups |= {_CONTROL_GROUPS / each for each in (own, *own.parents)}
    for group in groups:
        with contextlib.suppress(OSError):
            yield [word for name in names for word in (group / name).read_text().split()]


def _allowed_cores() -> list[int]:
    if forks() and sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    with _best_effort():
        import psutil

        return psutil.Process().cpu_affinity()
    return list(range(os.cpu_count() or 1))


def usable_cores() -> int:
    """How many cores this process may keep busy, by its affinity and its control group's quota."""
    quotas = [words for names in _QUOTAS for words in _read(*names) if len(words) == 2 and words[0].isdecimal()]
    return min([len(_allowed_cores()), *(max(math.ceil(int(quota) / int(period)), 1) for quota, period in quotas)])


def choose_cores(count: int) -> tuple[int, ...] | None:
    """That many cores to confine workers to, or None if there are no more. Processes tend to choose apart."""
    allowed = _allowed_cores()
    first = os.getpid() % len(allowed)
    return tuple((allowed[first:] + allowed[:first])[:count]) if count < len(allowed) else None


def confine(cores: tuple[int, ...]) -> None:
    """macOS has no way to."""
    with _best_effort():
        if forks() and sys.platform == "linux":
            os.sched_setaffinity(0, cores)
        else:
            import psutil

            psutil.Process().cpu_affinity(list(cores))


def lower_priority(pid: int, niceness: int) -> None:
    with _best_effort():
        if forks():
            os.setpriority(os.PRIO_PGRP, pid, os.getpriority(os.PRIO_PGRP, pid) + niceness)
        else:
            import psutil

            process = psutil.Process(pid)
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else process.nice() + niceness)


def kill_descendants(pid: int) -> None:
    with _best_effort():
        if forks():
            os.killpg(pid, signal.SIGKILL)
        else:
            import psutil

            for child in psutil.Process(pid).children(recursive=True):
                with _best_effort():
                    child.kill()


def limit_address_space(allowance: int | None, stack: int) -> bool:
    """Make allocation fail `allowance` bytes from here; by default, well before the machine has to kill anything.

    False if that cannot be done, as where there is no /proc to say how much is mapped already.
    """
    if not forks():
        return False
    import resource

    with contextlib.suppress(OSError):  # if the kernel must kill something, let it not be the process that reports
        Path("/proc/self/oom_score_adj").write_text("1000")
    with contextlib.suppress(OSError, ValueError):
        wanted = _mapped_memory() + (stack + _free_memory() * 2 // 3 if allowance is None else allowance + (128 << 20))
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or wanted < soft:
            resource.setrlimit(resource.RLIMIT_AS, (wanted, hard))
        return True
    return False


def is_near_its_limit() -> bool:
    """Whether this process has all but used up what `limit_address_space` left it."""
    if not forks():
        return False
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    with contextlib.suppress(OSError):
        return limit != resource.RLIM_INFINITY and _mapped_memory() > limit - (32 << 20)
    return False


def _mapped_memory() -> int:
    return int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")


def resident_memory() -> int | None:
    """The bytes that this process holds, or has held at most; None if there is no way to know."""
    with _best_effort():
        if forks():
            import resource

            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        import psutil

        return psutil.Process().memory_info().rss
    return None


def memory_held_by(pid: int) -> int:
    """The bytes that a process has resident now, or 0 if there is no way to know."""
    with _best_effort():
        if forks() and sys.platform == "linux":
            return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        import psutil

        return psutil.Process(pid).memory_info().rss
    return 0


def default_allowance() -> int | None:
    with _best_effort():
        import psutil

        return psutil.virtual_memory().available * 2 // 3
    return None


def _free_memory() -> int:
    lines = Path("/proc/meminfo").read_text().splitlines()
    free = [int(line.split()[1]) << 10 for line in lines if line.startswith("MemAvailable")]
    return min(free + [int(words[0]) for name in _MEMORY_LIMITS for words in _read(name) if words[0].isdecimal()])


@contextlib.contextmanager
def alarms(seconds: float, handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Call `handler` in the main thread after so long, and then again and again."""
    number = signal.SIGALRM if forks() else signal.SIGTERM
    over = threading.Event()

    def ring() -> None:
        import _thread

        delay = seconds
        while not over.wait(delay):
            delay = _SECONDS_BETWEEN_ALARMS
            if sys.platform == "win32":
                _thread.interrupt_main(number)
            else:
                os.kill(os.getpid(), number)  # a real signal also ends a sleep

    with contextlib.ExitStack() as undo:
        undo.callback(signal.signal, number, signal.signal(number, handler) or signal.SIG_DFL)
        if forks():
            timer = signal.setitimer(signal.ITIMER_REAL, seconds, _SECONDS_BETWEEN_ALARMS)
            undo.callback(signal.setitimer, signal.ITIMER_REAL, *timer)
        else:
            (ringer := threading.Thread(target=ring, daemon=True)).start()
            undo.callback(ringer.join)
            undo.callback(over.set)
        yield


def _best_effort() -> contextlib.suppress:
    """The process may be gone, or the platform may lack the call; psutil's errors share no base but `Exception`."""
    return contextlib.suppress(Exception)

"""Running the user's code, or a solver, in a forked process that can always be stopped.

A fork sees the user's objects as they are, lambdas and all, and whatever it does to them stays with it.
"""

from __future__ import annotations

import contextlib
import gc
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn, TypeVar

from tcverify.errors import InternalError, UsageError, exhausted, is_exhaustion

T = TypeVar("T")

_STACK_BYTES = 256 << 20
_RECURSION_LIMIT = 20_000
_SECONDS_BETWEEN_LOOKS = 0.1


class WorkerLost(Exception):
    """The process ended without an answer. The message completes "the search ...", as in "ran out of memory"."""


class Watch(NamedTuple):
    """Yielded in a worker, it is not sent: `look` is called now and then from another thread, and whatever that
    returns, other than None, is sent. This is how a worker speaks while the user's code holds it up."""

    look: Callable[[], object]


class Worker:
    """A process that sends back each item that `produce()` yields. Items must be picklable.

    The process has no terminal: it reads end-of-file and its prints vanish. It dies with its parent.
    """

    def __init__(self, produce: Callable[[], Iterable[Any]], memory: int | None = None, nice: int = 0) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("tcverify needs Linux or macOS; on Windows, run it under WSL")
        self.finished = False
        self._buffer = bytearray()
        try:
            self._results, sender = os.pipe()
            lifeline, self._lifeline = os.pipe()
        except OSError as error:
            raise exhausted(error) from None
        held = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._pid = _fork()
            if self._pid == 0:
                os.close(self._results)
                os.close(self._lifeline)
                _serve(produce, sender, lifeline, memory, nice)
            os.close(sender)
            os.close(lifeline)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, held)

    def fileno(self) -> int:
        return self._results

    def receive(self) -> Iterator[Any]:
        """The items that have arrived; call when `ready` says so. Raises what ended the process, if not success."""
        data = os.read(self._results, 1 << 20)
        if not data:
            raise WorkerLost(_cause_of_death(self.stop()))
        self._buffer += data
        while len(self._buffer) >= 4 and len(self._buffer) >= (end := 4 + int.from_bytes(self._buffer[:4])):
            kind, payload = pickle.loads(self._buffer[4:end])
            del self._buffer[:end]
            if kind == "item":
                yield payload
                continue
            self.stop()
            if kind == "error":
                raise payload

    def give_way(self, niceness: int) -> None:
        """Lower the process's priority by so much."""
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self._pid, os.getpriority(os.PRIO_PGRP, self._pid) + niceness)

    def stop(self) -> int:
        """End the process and anything that it started. Returns its wait status."""
        if self.finished:
            return 0
        self.finished = True
        for kill in (os.kill, os.killpg):
            with contextlib.suppress(OSError):
                kill(self._pid, signal.SIGKILL)
        os.close(self._results)
        os.close(self._lifeline)
        with contextlib.suppress(ChildProcessError):
            return os.waitpid(self._pid, 0)[1]
        return 0


def ready(workers: Iterable[Worker], timeout: float | None) -> list[Worker]:
    """Wait until some of the workers have something to `receive`, or the time is up."""
    by_descriptor = {worker.fileno(): worker for worker in workers}
    poll = select.poll()
    for descriptor in by_descriptor:
        poll.register(descriptor, select.POLLIN)
    milliseconds = None if timeout is None else min(max(timeout, 0), 3600) * 1000
    return [by_descriptor[descriptor] for descriptor, _ in poll.poll(milliseconds)]


def isolated(function: Callable[[], T], timeout: float | None, memory: int | None = None) -> T:
    """Call `function` in a worker. Raises `TimeoutError`, `WorkerLost`, or the `UsageError` that it raised."""
    deadline = None if timeout is None else time.monotonic() + timeout
    worker = Worker(lambda: [function()], memory)
    try:
        while deadline is None or time.monotonic() < deadline:
            if ready([worker], None if deadline is None else deadline - time.monotonic()):
                for item in worker.receive():
                    return item
        raise TimeoutError
    finally:
        worker.stop()


def _fork() -> int:
    import warnings

    # Python warns of forking beside threads. The child takes none of their locks: it has its own streams.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return os.fork()


def _cause_of_death(status: int) -> str:
    if os.waitstatus_to_exitcode(status) == 127:  # glibc's way, when a solver's exception finds no memory either
        return "ran out of memory"
    if not os.WIFSIGNALED(status):
        return f"ended its own process, with status {os.WEXITSTATUS(status)}"
    cause = signal.Signals(os.WTERMSIG(status))
    if cause == signal.SIGKILL:
        return "was killed, as the kernel does when it runs out of memory"
    return "aborted (SIGABRT)" if cause == signal.SIGABRT else f"was ended by {cause.name}"


def _serve(produce: Callable[[], Iterable[Any]], sender: int, lifeline: int, memory: int | None, nice: int) -> NoReturn:
    out_of_memory = pickle.dumps(("error", WorkerLost("ran out of memory")))

    sending, watches = threading.Lock(), list[Watch]()

    def send(data: bytes) -> None:
        view = memoryview(len(data).to_bytes(4) + data)
        with sending:
            while view:
                view = view[os.write(sender, view) :]

    def supervise(thread: threading.Thread, ceiling: int | None) -> None:
        while thread.is_alive():
            thread.join(_SECONDS_BETWEEN_LOOKS)
            if ceiling is not None and _peak_memory() > ceiling:
                return send(out_of_memory)
            for watch in watches[-1:]:
                with contextlib.suppress(Exception):  # the other thread may have moved on meanwhile
                    if (item := watch.look()) is not None:
                        send(pickle.dumps(("item", item)))

    def work() -> None:
        try:
            for item in produce():
                if isinstance(item, Watch):
                    watches.append(item)
                else:
                    send(pickle.dumps(("item", item)))
            last = pickle.dumps(("done", None))
        except MemoryError:
            last = out_of_memory
        except (UsageError, InternalError, WorkerLost, TimeoutError) as error:
            last = pickle.dumps(("error", error))
        except BaseException as error:
            # This is how CPython fails when it has no memory for a frame.
            no_frame = isinstance(error, SystemError) and "without exception set" in str(error)
            fault = exhausted(error) if is_exhaustion(error) else _internal(error)
            last = out_of_memory if no_frame else pickle.dumps(("error", fault))
        send(last)

    try:
        _detach(lifeline, nice)
        limited = _limit_memory(memory)
        ceiling = None if limited or memory is None else _peak_memory() + memory
        sys.setrecursionlimit(_RECURSION_LIMIT)
        threading.stack_size(_STACK_BYTES if memory is None else _STACK_BYTES // 4)
        thread = threading.Thread(target=work)  # only a new thread can have a stack this deep
        try:
            thread.start()
        except RuntimeError:
            sys.setrecursionlimit(_RECURSION_LIMIT // 10)
            work()
        else:
            supervise(thread, ceiling)
    except OSError as error:
        send(pickle.dumps(("error", exhausted(error) if is_exhaustion(error) else _internal(error))))
    finally:
        os._exit(0)


def _internal(error: BaseException) -> InternalError:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    fault = InternalError(f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})")
    fault.add_note("".join(traceback.format_exception(error, limit=-12)))
    return fault


def _detach(lifeline: int, nice: int) -> None:
    import fcntl

    gc.freeze()  # the parent's objects: collecting them would copy their pages, and run their finalisers here
    os.setpgid(0, 0)
    os.nice(nice)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # When the parent's end closes, however it died, the kernel sends SIGIO, which ends us even inside a solver.
    signal.signal(signal.SIGIO, signal.SIG_DFL if sys.platform == "linux" else lambda *_: os._exit(1))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0] if lifeline < 1024 else False:
        os._exit(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.stdin = open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115
    sys.settrace(None)
    if faulthandler := sys.modules.get("faulthandler"):
        faulthandler.disable()


def _peak_memory() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _limit_memory(allowance: int | None) -> bool:
    """Make allocation fail `allowance` bytes from here; by default, well before the machine has to kill anything.

    False where there is no /proc to say how much is mapped already.
    """
    import resource

    limited = False
    with contextlib.suppress(OSError, ValueError):
        with open("/proc/self/statm") as statm:
            mapped = int(statm.read().split()[0]) * resource.getpagesize()
        wanted = mapped + (_STACK_BYTES + _free_memory() * 2 // 3 if allowance is None else allowance + (128 << 20))
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or wanted < soft:
            resource.setrlimit(resource.RLIMIT_AS, (wanted, hard))
        limited = True
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # if the kernel must kill something, let it be us and not the process that reports
    return limited


def _free_memory() -> int:
    with open("/proc/meminfo") as info:
        free = next(int(line.split()[1]) << 10 for line in info if line.startswith("MemAvailable"))
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError), open(path) as limit:
            free = min(free, int(limit.read()))
    return free

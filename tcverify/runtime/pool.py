"""The one loop over workers. Searching, explaining, `mutate` and `grade` all submit tasks to a pool, and listen."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Generic, Self, TypeVar, cast

from tcverify.errors import Halt, Stopped
from tcverify.runtime import host
from tcverify.runtime.workers import Ended, Task, Worker

Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")

_SECONDS_BETWEEN_WEIGHINGS = 0.05


class Pool(Generic[Key]):
    """Runs at most `jobs` tasks at once, in processes of this machine. Leaving it ends those that are running."""

    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = jobs
        self._waiting: deque[tuple[Key, Task]] = deque()
        self._running: dict[Key, Worker] = {}
        #: When each was last heard from, and how long it may then be silent.
        self._silences: dict[Key, tuple[float, float | None]] = {}
        #: The resident bytes at which each is ended, if it has a limit.
        self._ceilings: dict[Key, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for key in self.unfinished():
            self.cancel(key)

    def unfinished(self) -> list[Key]:
        """The keys of the tasks that have not ended."""
        return [*(key for key, _ in self._waiting), *self._running]

    def submit(self, key: Key, task: Task) -> None:
        self._waiting.append((key, task))
        self._fill()

    def cancel(self, key: Key) -> None:
        self._waiting = deque(each for each in self._waiting if each[0] != key)
        if key in self._running:
            self._running.pop(key).stop()
            self._ceilings.pop(key, None)

    def send(self, key: Key, item: object) -> None:
        """For a task that yields `Receive`."""
        if key in self._running:
            self._running[key].send(item)

    def lower_priority(self, key: Key, niceness: int) -> None:
        host.lower_priority(self._running[key].pid, niceness)

    def listen(self, timeout: float | None = None) -> Iterator[tuple[Key, object]]:
        """Wait until some tasks have sent an item, or have `Ended`, or the time is up; and give those."""
        self._fill()
        now = time.monotonic()
        silences = [self._silences[key] for key in self._running]
        waits = [since + patience - now for since, patience in silences if patience is not None]
        waits += [_SECONDS_BETWEEN_WEIGHINGS] if self._ceilings else []
        seconds = min([*waits, 3600.0 if timeout is None else timeout])
        ready = wait([worker.connection for worker in self._running.values()], max(seconds, 0)) if silences else []
        for key, worker in list(self._running.items()):
            if self._running.get(key) is not worker:  # the caller has cancelled it meanwhile
                continue
            since, patience = self._silences[key]
            item = worker.receive() if worker.connection in ready else None
            if item is not None:
                self._silences[key] = time.monotonic(), worker.task.patience[1]
            elif patience is not None and time.monotonic() >= since + patience:
                item = Ended(Stopped.after(patience))
            elif key in self._ceilings and host.memory_held_by(worker.pid) > self._ceilings[key]:
                item = Ended(Stopped(Halt.OUT_OF_MEMORY, f"at its allowance of {self._ceilings[key] // 10**6} MB"))
            if isinstance(item, Ended):
                self.cancel(key)
            if item is not None:
                yield key, item

    def _fill(self) -> None:
        while self._waiting and (self._jobs is None or len(self._running) < self._jobs):
            key, task = self._waiting.popleft()
            self._running[key] = Worker(task)
            self._silences[key] = time.monotonic(), task.patience[0]
            if task.resident is not None:  # a worker may start as large as this process, and must have room to grow
                self._ceilings[key] = max(task.resident, host.memory_held_by(os.getpid()) + task.resident // 2)


def stream(task: Task) -> Iterator[object]:
    """The items of one task. Raises the error that ends it. Closing the iterator ends the process."""
    with Pool[None]() as pool:
        pool.submit(None, task)
        yield from _items(pool)


def _items(pool: Pool[None]) -> Iterator[object]:
    while pool.unfinished():
        for _, item in pool.listen():
            if not isinstance(item, Ended):
                yield item
            elif item.error is not None:
                raise item.error


class Errand(Pool[None], Generic[T]):
    """One call in a worker, which runs while the caller does something else."""

    def __init__(
        self, function: Callable[[], T], timeout: float | None, memory: int | None = None, shared: Sequence[object] = ()
    ) -> None:
        super().__init__()
        self.submit(None, Task(lambda: [[function()]], shared, memory, (timeout, None)))

    def result(self) -> T:
        """Raises `Stopped`, or the error of ours that the function raised."""
        with self:
            return cast("list[T]", next(_items(self)))[0]


def isolated(
    function: Callable[[], T], timeout: float | None, memory: int | None = None, shared: Sequence[object] = ()
) -> T:
    return Errand(function, timeout, memory, shared).result()

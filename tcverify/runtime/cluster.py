"""A pool on a Dask cluster. Each task still has a process of its own, on one of the cluster's machines."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial

from tcverify.errors import InternalError, UsageError
from tcverify.runtime.pool import Key, Pool
from tcverify.runtime.workers import Codec, Ended, Task

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 10, 60


def open_pool(jobs: int, scheduler: str | None) -> Pool[Key]:
    """A pool on this machine, or on the cluster that has this scheduler."""
    return Pool(jobs) if scheduler is None else Cluster(scheduler)


class Cluster(Pool[Key]):
    """A task's items all arrive when it ends."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client, Future
        except ImportError:
            raise UsageError('--scheduler needs Dask. In a clone of tcverify, run: pip install ".[cluster]"') from None
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            self._client.close()
            raise UsageError(
                f"the Dask scheduler at {address} has had no worker for {_SECONDS_FOR_A_WORKER} s"
            ) from None
        self._futures: dict[Key, tuple[Future, Task]] = {}

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def unfinished(self) -> list[Key]:
        return list(self._futures)

    def submit(self, key: Key, task: Task) -> None:
        from tcverify.runtime.shipping import ship

        there = Task(partial(_unpacked, ship(task)), (), task.memory, task.patience)
        self._futures[key] = self._client.submit(_run, there, pure=False), task

    def cancel(self, key: Key) -> None:
        self._futures.pop(key)[0].cancel()

    def listen(self, timeout: float | None = None) -> Iterator[tuple[Key, object]]:
        from distributed import wait

        with contextlib.suppress(TimeoutError), self._client.as_current():
            wait([future for future, _ in self._futures.values()], timeout, "FIRST_COMPLETED")
        for key in [key for key, (future, _) in self._futures.items() if future.done()]:
            future, task = self._futures.pop(key)
            try:
                *items, ended = future.result()
            except Exception as error:
                items, ended = [], Ended(InternalError(f"the cluster failed: {type(error).__name__}: {error}"))
            yield from ((key, Codec(task.shared).loads(data)) for data in items)
            yield key, ended


def _unpacked(cargo: bytes) -> Iterator[bytes]:
    """Only the task's own process loads the user's code, and never the cluster's worker."""
    from tcverify.runtime.shipping import unship

    task = unship(cargo)
    return map(Codec(task.shared).dumps, task.produce())


def _run(task: Task) -> list[object]:
    items: list[object] = []
    with Pool[None]() as pool:
        pool.submit(None, task)
        while pool.unfinished():
            items += [item for _, item in pool.listen()]
    return items

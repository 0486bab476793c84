"""A pool on a Dask cluster. Each task still has a process of its own, on one of the cluster's machines."""

from __future__ import annotations

import contextlib
import pickle
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, cast

from tcverify.errors import Halt, InternalError, Stopped, UsageError
from tcverify.runtime.pool import Key, Pool
from tcverify.runtime.workers import Codec, Ended, Receive, Task, Watch

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 10, 60
#: How long either end of a live task waits for items before it looks at anything else.
_SECONDS_BETWEEN_POLLS = 0.025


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
        if key in self._futures:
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


class _Lower(NamedTuple):
    """Sent to a live task in place of an item."""

    niceness: int


class LiveCluster(Cluster[Key]):
    """Tasks start at once, however many there are, and are heard and answered as they run, through Dask's queues.

    Dask runs the task of a lost worker again from the start, so its items may be repeated. It is `Ended` only once.
    """

    def __init__(self, address: str) -> None:
        super().__init__(address)
        from_here = uuid.uuid4().hex
        self._names = (f"tcverify-{from_here}-{number}" for number in count())
        self._heard = self._queue(next(self._names))
        #: The queue on which each task is sent items. The task has the same name.
        self._inboxes: dict[Key, Any] = {}
        threads = self._client.nthreads()
        self.cores: int = max(sum(threads.values()), 1)
        self._places = [each for turn in range(self.cores) for each in sorted(threads) if turn < threads[each]]
        self._placed: dict[Key, str] = {}

    def _queue(self, name: str) -> Any:
        from distributed import Queue

        return Queue(name, self._client)

    def __exit__(self, *_: object) -> None:
        for queue in (self._heard, *self._inboxes.values()):
            with contextlib.suppress(Exception):  # the scheduler may be gone
                queue.close()
        self._client.close()  # which releases its tasks

    def submit(self, key: Key, task: Task) -> None:
        from tcverify.runtime.shipping import ship

        name, there = next(self._names), replace(task, produce=partial(_unpacked, ship(task)), shared=())
        free = list(self._places)
        for place in (self._placed[each] for each in self._futures):
            free = [*free[: free.index(place)], *free[free.index(place) + 1 :], place]
        self._placed[key], self._inboxes[key] = free[0], self._queue(name)
        placing = {"workers": free[:1], "allow_other_workers": True}
        self._futures[key] = self._client.submit(_relay, there, name, self._heard.name, key=name, **placing), task

    def send(self, key: Key, item: object) -> None:
        if key in self._futures:
            self._tell(key, Codec(self._futures[key][1].shared).dumps(item))

    def lower_priority(self, key: Key, niceness: int) -> None:
        self._tell(key, _Lower(niceness))

    def _tell(self, key: Key, message: bytes | _Lower) -> None:
        with contextlib.suppress(OSError):  # the loss of the scheduler will be heard
            self._inboxes[key].put(pickle.dumps(message))

    def listen(self, timeout: float | None = None) -> Iterator[tuple[Key, object]]:
        ended = [key for key, (future, _) in self._futures.items() if future.done()]  # all that they sent is queued
        try:
            batches = self._heard.get(batch=True)
        except Exception:  # Dask has many ways to say that its scheduler is gone
            batches, ended = [], self.unfinished()
        if not (batches or ended):  # Dask could wait for us, but its scheduler logs each wait that times out
            time.sleep(_SECONDS_BETWEEN_POLLS)
        keys = {inbox.name: key for key, inbox in self._inboxes.items()}
        for name, items in map(pickle.loads, batches):
            for data in items:
                if keys[name] in self._futures:
                    yield keys[name], Codec(self._futures[keys[name]][1].shared).loads(data)
        for key in ended:
            if key in self._futures:
                yield key, _ending(self._futures.pop(key)[0])


def _ending(future: Any) -> Ended:
    from distributed import KilledWorker

    try:
        if future.status in ("finished", "error"):
            return future.result(timeout=_SECONDS_TO_CONNECT)
    except KilledWorker:
        return Ended(Stopped(Halt.SIGNALLED, "the loss of one Dask worker after another"))
    except UsageError as error:
        return Ended(error)
    except OSError:
        pass
    except Exception as error:
        return Ended(InternalError(f"the cluster failed: {type(error).__name__}: {error}"))
    return Ended(Stopped(Halt.SIGNALLED, "the loss of its Dask cluster"))


def _unpacked(cargo: bytes) -> Iterable[object]:
    """Only the task's own process loads the user's code, and never the cluster's worker."""
    from tcverify.runtime.shipping import unship

    task = unship(cargo)
    codec = Codec(task.shared)

    def packed(item: Any) -> object:
        if isinstance(item, Watch):
            return Watch(lambda: packed(item.look()))
        if isinstance(item, Receive):
            return Receive(lambda data: item.deliver(codec.loads(cast(bytes, data))))
        return item if item is None or isinstance(item, Ended) else codec.dumps(item)

    return map(packed, task.produce())


def _relay(task: Task, name: str, outbox_name: str) -> Ended:
    """On a worker of the cluster. It stops once nobody wants it: when it is cancelled, or its client has gone."""
    from distributed import Queue, get_client, get_worker, secede

    worker, client = get_worker(), get_client()
    secede()  # it may never end, so it must not keep others from the worker's thread
    inbox, outbox, ended = Queue(name, client), Queue(outbox_name, client), None
    with Pool[None]() as pool, contextlib.closing(inbox), contextlib.closing(outbox):
        pool.submit(None, task)
        while ended is None and getattr(worker.state.tasks.get(name), "state", None) in ("executing", "long-running"):
            items = [item for _, item in pool.listen(_SECONDS_BETWEEN_POLLS)]
            if items and isinstance(items[-1], Ended):
                ended = cast(Ended, items.pop())
            if items:
                outbox.put(pickle.dumps((name, items)))
            for message in map(pickle.loads, inbox.get(batch=True) if ended is None else ()):
                if isinstance(message, _Lower):
                    pool.lower_priority(None, message.niceness)
                else:
                    pool.send(None, message)
    return ended or Ended(Stopped(Halt.SIGNALLED, "its Dask cluster"))


def _run(task: Task) -> list[object]:
    items: list[object] = []
    with Pool[None]() as pool:
        pool.submit(None, task)
        while pool.unfinished():
            items += [item for _, item in pool.listen()]
    return items

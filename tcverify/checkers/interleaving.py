"""Coroutines that each deal with one program, while their requests are answered in batches.

Unlike with asyncio, the caller knows when all are waiting, and the order of events never depends on timing.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Generator, Iterable
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Promise(Generic[T]):
    """A value that any number of coroutines may await."""

    value: T

    def __init__(self) -> None:
        self._is_kept = False
        self.waiting: list[Callable[[], None]] = []

    def __await__(self) -> Generator[Promise[T], None, T]:
        if not self._is_kept:
            yield self
        return self.value

    def keep(self, value: T) -> None:
        """Those that await it run on at once, each until it next has to wait."""
        self.value, self._is_kept = value, True
        waiting, self.waiting = self.waiting, []
        for resume in waiting:
            resume()


class Tasks:
    """The coroutines of one search."""

    def __init__(self) -> None:
        self._unfinished: set[Coroutine[Any, None, Any]] = set()

    def begin(self, coroutine: Coroutine[Any, None, T]) -> Promise[T]:
        self._unfinished.add(coroutine)
        self._advance(coroutine, result := Promise[T]())
        return result

    async def together(self, coroutines: Iterable[Coroutine[Any, None, T]]) -> list[T]:
        return [await result for result in [*map(self.begin, coroutines)]]

    def close(self) -> None:
        """The garbage collector would close them from the inside out, and print an error for each."""
        for coroutine in self._unfinished:
            coroutine.close()

    def _advance(self, coroutine: Coroutine[Any, None, T], result: Promise[T]) -> None:
        try:
            coroutine.send(None).waiting.append(partial(self._advance, coroutine, result))
            return
        except StopIteration as end:
            value = end.value
        self._unfinished.remove(coroutine)
        result.keep(value)

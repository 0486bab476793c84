"""Coroutines that each deal with one program, while their requests are answered in batches.

Unlike with asyncio, the caller knows when all are waiting, and the order of events never depends on timing.
"""

from __future__ import annotations

from collections.abc import Coroutine, Generator, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Promise(Generic[T]):
    """A value that any number of coroutines may await."""

    value: T

    def __init__(self) -> None:
        self.is_kept = False
        self._waiting: list[tuple[Coroutine[Any, None, Any], Promise[Any]]] = []

    def __await__(self) -> Generator[Promise[T], None, T]:
        if not self.is_kept:
            yield self
        return self.value

    def keep(self, value: T) -> None:
        """Those that await it run on at once, each until it next has to wait."""
        self.value, self.is_kept = value, True
        waiting, self._waiting = self._waiting, []
        for coroutine, result in waiting:
            _advance(coroutine, result)


def begin(coroutine: Coroutine[Any, None, T]) -> Promise[T]:
    result = Promise[T]()
    _advance(coroutine, result)
    return result


async def together(coroutines: Iterable[Coroutine[Any, None, T]]) -> list[T]:
    return [await result for result in [*map(begin, coroutines)]]


def _advance(coroutine: Coroutine[Any, None, T], result: Promise[T]) -> None:
    try:
        coroutine.send(None)._waiting.append((coroutine, result))
        return
    except StopIteration as end:
        value = end.value
    result.keep(value)

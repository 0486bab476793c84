"""What instrumented code records of one run, for guided search and for blame."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

T = TypeVar("T")


class Gauge:
    """How many more calls of one `def` may be active."""

    __slots__ = ("left", "reads_nodes")

    def __init__(self, fuel: int) -> None:
        self.left = fuel
        #: For the reader of a log: whether the function has ever been passed a node of the program.
        self.reads_nodes = False


#: The function's gauge; `Meter.steps` on entry, so that the calls inside it have lower numbers; its arguments; a bit
#: for each branch that it took; and its result.
Call: TypeAlias = tuple[Gauge, int, tuple[object, ...], int, object]


class Log(list[Call]):
    """The calls, in the order in which they ended."""

    def __init__(self) -> None:
        super().__init__()
        #: What `for` loops have been given.
        self.items: list[object] = []
        #: How many of the calls are the premise's, and what `sometimes_each` got.
        self.premise_calls = 0
        self.states: list[tuple[str, tuple[object, ...]]] = []
        self._raised: tuple[int, object] | None = None

    def reset(self) -> None:
        self.clear()
        self.items.clear()
        self.states.clear()
        self._raised = None

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Whatever runs meanwhile, the log is of the same run afterwards."""
        saved = self[:], self.items[:], self.states[:], self.premise_calls, self._raised
        try:
            yield
        finally:
            self[:], self.items[:], self.states[:], self.premise_calls, self._raised = saved

    def raising(self, error: T) -> T:
        self._raised = len(self), error
        return error

    def last_raise(self) -> tuple[int, str]:
        """The index of the innermost call that an exception ended, with its message if that is a plain string."""
        index, error = self._raised or (len(self), None)
        if index < len(self):
            arguments = BaseException.args.__get__(error) if isinstance(error, BaseException) else ()  # type: ignore[attr-defined]
            return index, arguments[0] if arguments and type(arguments[0]) is str else ""
        index = len(self) - 1  # Python raised it, as for a missing key
        while index and self[index - 1][4] is None and self[index - 1][1] < self[index][1]:
            index -= 1
        return index, ""

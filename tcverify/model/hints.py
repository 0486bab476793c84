"""What a checker or an evaluator can tell the search. Outside a search, only `assume` has any effect."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Protocol


class Signal(BaseException):
    """Ends a run from outside the language. Inside a search, user code cannot catch it."""


class Discarded(Signal):
    """`assume` ruled the program out."""


class OutOfFuel(Signal):
    """The run used up its fuel."""


#: What code that wraps a user's function must let through: none of these says anything about the program.
SIGNALS = (Signal, RecursionError, MemoryError)


class Listener(Protocol):
    """The native run in progress."""

    def discard(self) -> None: ...
    def mark(self, label: str, reached: bool) -> None: ...
    def state(self, label: str, values: tuple[object, ...]) -> None: ...


listener: ContextVar[Listener | None] = ContextVar("tcverify.listener", default=None)


def assume(condition: object) -> None:
    """Discard the program unless `condition` holds."""
    if not condition:
        if run := listener.get():
            run.discard()
        raise Discarded("assume() discarded the program")


def sometimes(condition: object, label: str) -> None:
    """Claim that some well-typed program gets here with `condition` true."""
    if run := listener.get():
        run.mark(label, bool(condition))


def sometimes_each(label: str, *values: object) -> None:
    """Tell guided search that each combination of `values` seen here is a state worth exploring from."""
    if run := listener.get():
        run.state(label, values)

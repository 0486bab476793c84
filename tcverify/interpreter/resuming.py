"""Generator objects, and the context managers of `contextlib`. As with the prelude, this is not run on CPython."""

from __future__ import annotations

import contextlib
import sys
import types
from collections import abc
from collections.abc import Callable
from typing import Any, TypeAlias

from tcverify.interpreter.kinds import StandIn
from tcverify.interpreter.prelude import Generator, Iterator, fail, new_primitive, refuse

#: The rest of a generator's body. It is given a value, and whether to raise that. It gives what it yields or returns,
#: its next continuation unless it has returned, and the place of the `yield` if closing it there would run a cleanup.
Continuation: TypeAlias = Callable[[object, bool], "tuple[object, Continuation | None, object]"]
#: All of a generator's body. It ignores the same two arguments, and gives all that it yields, and what it returns.
Whole: TypeAlias = Callable[[object, bool], tuple[tuple[object, ...], object]]

coalesced = new_primitive("coalesced")  # (continuation): the same, with one alternative for each place in the code
tally = new_primitive("tally")  # (place, change): counts the generators that wait at a `yield` with a cleanup to run

_CLOSE_GIVES_A_VALUE = sys.version_info >= (3, 13)
_NOTHING_TO_SUPPRESS = contextlib.suppress(Exception).__exit__(None, None, None)  # False or None, by the version


class Resumable(Iterator):
    """What a generator function returns."""

    poses_as = types.GeneratorType
    public = (*Iterator.public, "send", "throw", "close")

    def __init__(self, body: Continuation, whole: Whole) -> None:
        self.rest: Continuation | None = body
        self.whole = whole
        self.cleanup: object = None
        self.started = self.running = False
        #: A `with` statement will see it to its end, so it cannot be abandoned.
        self.is_managed = False

    def resume(self, value: object, is_thrown: bool) -> tuple[object, bool]:
        """What it yields or returns next, and whether it has returned."""
        if self.running:
            fail(ValueError)
        rest = self.rest
        if is_thrown and isinstance(value, StopIteration) and (rest is None or not self.started):
            refuse("throwing StopIteration into a generator that is not at a `yield`")
        if rest is None:
            if is_thrown:
                raise value  # type: ignore[misc]
            return None, True
        self.rest, self.started, self.running = None, True, True  # an exception ends it for good
        tally(self.cleanup, -1)
        try:
            value, self.rest, cleanup = coalesced(rest)(value, is_thrown)
        except StopIteration:
            fail(RuntimeError)
        finally:
            self.running, self.cleanup = False, None
        if not self.is_managed:
            self.cleanup = cleanup
            tally(cleanup, 1)
        return value, self.rest is None

    def feed(self, value: object) -> tuple[object, bool]:
        if value is not None and not self.started:
            fail(TypeError)
        return self.resume(value, False)

    def __next__(self) -> object:
        return _yielded(*self.resume(None, False))

    def send(self, value: object, /) -> object:
        return _yielded(*self.feed(value))

    def throw(self, error: object, /, *more: object) -> object:
        if isinstance(error, type) and issubclass(error, BaseException):
            try:
                error = error()
            except BaseException:
                refuse("throw() of a class whose constructor raises")
        if more or not isinstance(error, BaseException):
            refuse("throw() of anything but one exception")
        return _yielded(*self.resume(error, True))

    def close(self) -> object:
        try:
            value, is_over = self.resume(GeneratorExit(), True)
        except GeneratorExit:
            return None
        if not is_over:
            fail(RuntimeError)
        return value if _CLOSE_GIVES_A_VALUE else None


def _yielded(value: object, is_over: bool) -> object:
    if is_over:
        raise StopIteration() if value is None else StopIteration(value)
    return value


def delegate(source: abc.Iterator[object], value: object, is_thrown: bool) -> tuple[object, bool]:
    """One step of `yield from`, with the result of `Resumable.resume`."""
    if isinstance(source, Resumable):
        if not is_thrown:
            return source.feed(value)
        if not isinstance(value, GeneratorExit):
            return source.resume(value, True)
        source.close()
    elif isinstance(source, Generator) and (is_thrown or value is not None):
        refuse("send(), throw() or close() that `yield from` passes to a generator expression")
    if is_thrown:
        raise value  # type: ignore[misc]
    if value is not None:
        fail(AttributeError)
    try:
        return source.__next__(), False
    except StopIteration as stop:
        return stop.value, True


def claim(iterable: abc.Iterable[object]) -> tuple[Whole, Resumable | None]:
    """For one who takes every item and does nothing in between: how to get them, and what then to `release`."""
    if isinstance(iterable, tuple | list):
        return lambda *_: (tuple(iterable), None), None
    source = iter(iterable)
    if isinstance(source, Resumable) and not source.started:
        source.rest, source.started, source.running = None, True, True
        return source.whole, source
    return lambda *_: _stepwise(source), None


def release(claimed: Resumable | None) -> None:
    if claimed is not None:
        claimed.running = False


def _stepwise(source: abc.Iterator[object]) -> tuple[tuple[object, ...], object]:
    items: tuple[object, ...] = ()
    for _ in range(sys.maxsize):
        value, is_over = delegate(source, None, False)
        if is_over:
            break
        items = (*items, value)
    return items, value


def collect(generator: Resumable) -> tuple[object, ...]:
    whole, claimed = claim(generator)
    try:
        return whole(None, False)[0]
    finally:
        release(claimed)


def is_generator(value: object, /) -> bool:
    return isinstance(value, types.GeneratorType)


class Managed(StandIn):
    """What a function under `contextmanager` returns."""

    public = "__enter__", "__exit__"

    def __init__(self, generator: object) -> None:
        if not isinstance(generator, Resumable):
            refuse("contextmanager() on anything but a generator function")
        self.generator, self.is_entered = generator, False

    def __enter__(self) -> object:
        if self.is_entered:
            fail(AttributeError)
        self.is_entered = True
        value, is_over = self.generator.resume(None, False)
        if is_over:
            fail(RuntimeError)
        return value

    def __exit__(self, cls: type | None, error: object, traceback: object) -> bool:
        if cls is not None and not isinstance(error, BaseException):
            refuse("`__exit__` given a class and no exception")
        try:
            return self.leave_a_block(cls, error, traceback)
        except BaseException as caught:
            if cls is None or caught is not error:
                raise
            return False

    def enter_a_block(self) -> object:
        """`__enter__`, as a `with` statement calls it."""
        if not (self.is_entered or self.generator.started):
            self.generator.is_managed = True
        return self.__enter__()

    def leave_a_block(self, cls: type | None, error: object, traceback: object) -> bool:
        """`__exit__`, for which raising the same exception is then as good as declining it, and needs no identity."""
        try:
            _, is_over = self.generator.resume(None if cls is None else error, cls is not None)
        except RuntimeError:
            if isinstance(error, StopIteration):
                refuse("a StopIteration that passes through contextmanager()")
            raise
        if not is_over:
            refuse("a second `yield` under contextmanager()")
        return cls is not None

    def __call__(self, function: object) -> None:
        refuse("a context manager used as a decorator")


def managed(function: Callable[..., object], /, *arguments: object, **keywords: object) -> Managed:
    return Managed(function(*arguments, **keywords))


def contextmanager(func: Callable[..., object]) -> Callable[..., Managed]:
    return lambda *arguments, **keywords: Managed(func(*arguments, **keywords))


class Suppress(StandIn):
    poses_as = contextlib.suppress
    public = "__enter__", "__exit__"

    def __init__(self, *exceptions: type[BaseException]) -> None:
        self.exceptions = exceptions

    def __enter__(self) -> None:
        pass

    def __exit__(self, cls: type | None, error: object, traceback: object) -> bool | None:
        return _NOTHING_TO_SUPPRESS if cls is None else issubclass(cls, self.exceptions)


class NullContext(StandIn):
    poses_as = contextlib.nullcontext
    public = "__enter__", "__exit__", "enter_result"

    def __init__(self, enter_result: object = None) -> None:
        self.enter_result = enter_result

    def __enter__(self) -> object:
        return self.enter_result

    def __exit__(self, *details: object) -> None:
        pass


class Closing(StandIn):
    poses_as = contextlib.closing
    public = "__enter__", "__exit__", "thing"

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def __enter__(self) -> object:
        return self.thing

    def __exit__(self, *details: object) -> None:
        self.thing.close()


def enter_as_itself(self: object) -> object:
    return self


def add_note(error: Any, note: object, /) -> None:
    if not isinstance(note, str):
        fail(TypeError)
    if not hasattr(error, "__notes__"):
        error.__notes__ = []
    if not isinstance(error.__notes__, list):
        fail(TypeError)
    error.__notes__.append(note)

"""`print` and `logging`. Nothing is written, but making the text can raise, and can run the user's code."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType

from tcverify.interpreter import prelude
from tcverify.interpreter.kinds import Defaulting
from tcverify.interpreter.semantics import native, side_conditions
from tcverify.interpreter.semantics.comparison import truth
from tcverify.interpreter.semantics.strings import str_
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Const, Value

_LEVELS = {
    "debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR,
    "exception": logging.ERROR, "critical": logging.CRITICAL, "log": None,
}  # fmt: skip


def print_(t: Thread, /, *values: Value, **options: Value) -> Value:
    pool = t.pool
    if options.keys() - {"sep", "end", "flush", "file"}:
        t.fail(TypeError)
    if "flush" in options:
        truth(t, options["flush"])
    file = options.get("file", pool.none)
    if type(file) is not Const or not _is_console(file.python):
        raise Unsupported("printing to a file")
    for option in (options[name] for name in ("sep", "end") if name in options):
        strings = sum(kind.bit for kind in pool.kinds(option.mask) if issubclass(kind.cls, str))
        t.fail_if(-t.has_class(option, strings | pool.none.mask), TypeError)
    for value in values:
        str_(t, value)
    return pool.none


def _is_console(file: object) -> bool:
    return any(file is each for each in (None, sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__))


def get_logger(t: Thread, /, name: Value | None = None) -> Value:
    name = name or t.pool.none
    if t.kind(name).cls not in (str, type(None)):
        raise Unsupported("a logger whose name is not a string")
    return t.pool.const(logging.getLogger(t.constant(name)))


def _machinery(logger: logging.Logger) -> Iterator[object]:
    """All that takes part in handling one of the logger's records."""
    yield from (logger, *logger.filters)
    current: logging.Logger | None = logger
    while current:
        for handler in current.handlers:
            yield from filter(None, (handler, handler.formatter, *handler.filters))
        current = current.parent if current.propagate else None


def _log(
    t: Thread, logger: logging.Logger, level: int | None, parts: tuple[Value, ...], options: Mapping[str, Value]
) -> Value:
    if level is None and parts and t.kind(parts[0]) is t.pool.int:
        level, parts = t.constant(parts[0]), parts[1:]
    if level is None or not parts or options.keys() - {"exc_info", "stack_info"}:
        raise Unsupported("logging with these arguments")
    if logger.isEnabledFor(level):
        if any(type(each).__module__ != "logging" for each in _machinery(logger)):
            raise Unsupported("logging with a handler, a filter or a formatter of your own")
        native.forbid_conversions(t, *parts[1:])
        if any(issubclass(kind.cls, Defaulting) for each in parts[1:] for kind in t.pool.kinds(each.mask)):
            raise Unsupported("logging a defaultdict")
        audit = side_conditions.unobservable("the text of a log message")
        t.audited_call(audit, prelude.logged, *parts, *options.values())
    return t.pool.none


def _function(level: int | None) -> Callable[..., Value]:
    return lambda t, /, *parts, **options: _log(t, logging.getLogger(), level, parts, options)


def _method(level: int | None) -> Callable[..., Value]:
    def model(t: Thread, logger: Value, /, *parts: Value, **options: Value) -> Value:
        if t.kind(logger).cls not in (logging.Logger, logging.RootLogger):
            raise Unsupported("a logger of a class of your own")
        return _log(t, t.constant(logger), level, parts, options)

    return model


LOGGING: Mapping[object, Callable[..., Value]] = MappingProxyType({
    **{getattr(logging, name): _function(level) for name, level in _LEVELS.items()},
    **{getattr(logging.Logger, name): _method(level) for name, level in _LEVELS.items()},
})  # fmt: skip

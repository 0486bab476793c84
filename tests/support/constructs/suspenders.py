"""Generators and context managers for probes and generated functions. Each says in the log when it runs."""

# ruff: noqa: F401
import contextlib
import inspect
import types
from collections import abc
from contextlib import closing, contextmanager, nullcontext, suppress

from constructs.actors import log, note, risky


def one_by_one(items):
    return [item for item in items]  # noqa: C416, RUF100


def each(items):
    log.append("start")
    for item in items:
        yield risky(item)
        log.append("resumed")
    return len(log)


def naturals(n=0):
    while True:
        yield note(n)
        n += 1


def countdown(n):
    if n > 0:
        yield n
        return (yield from countdown(n - 1)) + 1
    return 0


def relay(items):
    log.append((yield from items))


def totals():
    total = 0
    while total < 4:
        try:
            total += (yield total) or 1
        except KeyError:
            total = note(0)
    return total


def tidy(items):
    try:
        yield from items
    finally:
        log.append("tidied")


def stubborn():
    try:
        yield 0
    except GeneratorExit:
        yield 1


class Scope:
    """Fails on the way in for 2, and on the way out if `after` is 2. Suppresses if `answer` is true."""

    def __init__(self, n, answer=None, after=0):
        self.n, self.answer, self.after = n, answer, after

    def __enter__(self):
        log.append("enter")
        return risky(self.n)

    def __exit__(self, cls, error, traceback):
        log.append((cls and cls.__name__, isinstance(error, Exception), traceback is None))
        risky(self.after)
        return self.answer


class Plain(contextlib.AbstractContextManager):
    def __exit__(self, *details):
        log.append(len(details))


@contextmanager
def pushed(stack, n):
    stack.append(risky(n))
    try:
        yield len(stack)
    finally:
        log.append(stack.pop())


@contextmanager
def explained(n):
    """Swallows a ValueError for 0, lets it go for 1, and replaces it for 2."""
    try:
        yield
    except ValueError as error:
        if n == 1:
            raise
        if n == 2:
            raise KeyError(f"in {n}: {error}") from error


@contextmanager
def yielding(times):
    for n in range(times):
        yield note(n)
    log.append("over")

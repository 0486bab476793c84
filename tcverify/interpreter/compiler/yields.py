"""Compiling generator functions. At a `yield` the body returns, with a closure that carries on from there."""

from __future__ import annotations

import ast

from tcverify.interpreter import resuming
from tcverify.interpreter.compiler.code import COMPUTE, RETURN, Label
from tcverify.interpreter.compiler.patterns import Patterns


class Yields(Patterns):
    #: In a generator function: the registers for what it is resumed with, and for whether to raise that.
    received: tuple[int, ...] = ()
    #: The handlers that would run some of the user's code if a generator were closed under them.
    cleanups: frozenset[Label] = frozenset()

    def has_a_cleanup(self) -> bool:
        return self.handler is not None and self.handler[0] in self.cleanups

    def make_a_generator(self) -> None:
        """All that a call of a generator function does. What is compiled next is the body."""
        self.received, body = (self.temporary(), self.temporary()), Label()
        self.emit(RETURN, "", self.call(self.constant(resuming.Resumable), self.continuation(body)))
        self.place(body)
        self.compute("receive", *self.received)

    def continuation(self, label: Label) -> int:
        result = self.temporary()
        self.emit(COMPUTE, "continuation", result=result, target=label)
        return result

    def give_back(self, result: int) -> None:
        """`return`, once the cleanups have run. See `resuming.Continuation`."""
        none = self.constant(None)
        self.emit(RETURN, "", self.compute("row", result, none, none) if self.received else result)

    def suspend(self, value: int, until: Label) -> None:
        place = (self.home.file, self.line) if self.has_a_cleanup() else None
        rest = self.continuation(until)
        self.emit(RETURN, "", self.compute("row", value, rest, self.value(self.home.lifter.lift(place))))

    def _Yield(self, node: ast.Yield) -> int:
        resumed = Label()
        self.suspend(self.expression(node.value), resumed)
        self.place(resumed)
        return self.compute("receive", *self.received)

    def _YieldFrom(self, node: ast.YieldFrom) -> int:
        again, done = Label(), Label()
        source = self.compute("source_of", self.expression(node.value))
        for register, first in zip(self.received, (None, False), strict=True):
            self.move(self.constant(first), register)
        self.place(again)
        step = self.call(self.constant(resuming.delegate), source, *self.received)
        value = self.compute("item", step, self.constant(0))
        self.branch(done, "truth", self.compute("item", step, self.constant(1)), sense=True)
        self.suspend(value, again)
        self.place(done)
        return value

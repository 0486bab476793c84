"""Compiling generator functions. The body is compiled twice.

In one copy a `yield` returns, with a closure that carries on from there. The other is for consumers such as `list`,
which take every item and do nothing in between: it runs to its end, and costs as much as building a list.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import AbstractContextManager

from tcverify.interpreter import resuming
from tcverify.interpreter.compiler.code import COMPUTE, RETURN, Label
from tcverify.interpreter.compiler.patterns import Patterns


class Yields(Patterns):
    #: In a generator function: the registers for what it is resumed with, and for whether to raise that.
    received: tuple[int, ...] = ()
    #: The handlers that would run some of the user's code if a generator were closed under them.
    cleanups: frozenset[Label] = frozenset()
    #: In the body that runs to its end: the register for what it has yielded, and the handler around it all.
    yielded: int | None = None
    outermost: tuple[Label, int] | None = None

    def has_a_cleanup(self) -> bool:
        return self.handler is not None and self.handler[0] in self.cleanups

    def protected(self, cleanup: Callable[[], object]) -> AbstractContextManager[None]:
        raise NotImplementedError

    def generator(self, body: Callable[[], object]) -> None:
        """A generator function. `body` compiles its statements."""
        self.received, stepwise, whole = (self.temporary(), self.temporary()), Label(), Label()
        bodies = self.continuation(stepwise), self.continuation(whole, is_whole=True)
        self.emit(RETURN, "", self.call(self.constant(resuming.Resumable), *bodies))
        self.place(whole)
        self.yielded = self.compute("row")
        with self.generating(in_line=False):
            self.outermost = self.handler
            body()
        self.give_back(self.constant(None))
        self.yielded = None
        self.place(stepwise)
        self.compute("receive", *self.received)
        body()

    def continuation(self, label: Label, is_whole: bool = False) -> int:
        result = self.temporary()
        self.emit(COMPUTE, "continuation", self.constant(is_whole), result=result, target=label)
        return result

    def give_back(self, result: int) -> None:
        """`return`, once the cleanups have run. See `resuming.Continuation` and `resuming.Whole`."""
        if self.yielded is not None:
            result = self.compute("row", self.yielded, result)
        elif self.received:
            result = self.compute("row", result, self.constant(None), self.constant(None))
        self.emit(RETURN, "", result)

    def pair(self, row: int) -> list[int]:
        return [self.compute("item", row, self.constant(index)) for index in range(2)]

    def suspend(self, value: int, until: Label) -> None:
        place = (self.home.file, self.line) if self.has_a_cleanup() else None
        rest = self.continuation(until)
        self.emit(RETURN, "", self.compute("row", value, rest, self.value(self.home.lifter.lift(place))))

    def _Yield(self, node: ast.Yield) -> int:
        value, resumed = self.expression(node.value), Label()
        if self.yielded is not None:
            self.compute("append_row", self.yielded, value, into=self.yielded)
            return self.constant(None)
        self.suspend(value, resumed)
        self.place(resumed)
        return self.compute("receive", *self.received)

    def _YieldFrom(self, node: ast.YieldFrom) -> int:
        if self.yielded is not None and isinstance(node.value, ast.GeneratorExp):
            yielded, clauses = self.yielded, node.value
            self.feed(
                clauses, self.begin(clauses), lambda item: self.compute("append_row", yielded, item, into=yielded)
            )
            return self.constant(None)
        iterable, again, done = self.expression(node.value), Label(), Label()
        first = self.constant(None), self.constant(False)
        # Under a handler, the items before an exception would still count.
        if self.yielded is not None and self.handler == self.outermost:
            whole, claimed = self.pair(self.call(self.constant(resuming.claim), iterable))
            with self.protected(lambda: self.call(self.constant(resuming.release), claimed)):
                items, result = self.pair(self.call(whole, *first))
            self.compute("extend_row", self.yielded, items, into=self.yielded)
            return result
        source, turns = self.compute("source_of", iterable), self.compute("first_turn")
        for register, constant in zip(self.received, first, strict=True):
            self.move(constant, register)
        self.place(again)
        value, is_over = self.pair(self.call(self.constant(resuming.delegate), source, *self.received))
        self.branch(done, "truth", is_over, sense=True)
        if self.yielded is None:
            self.suspend(value, again)
        else:
            self.compute("for_turn", turns, into=turns)
            self.compute("append_row", self.yielded, value, into=self.yielded)
            self.jump(again)
        self.place(done)
        return value

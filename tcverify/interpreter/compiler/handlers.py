"""Compiling `try` and `with`, and the statements that leave a block and so must run its cleanups."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tcverify.interpreter.compiler.code import END, Label
from tcverify.interpreter.compiler.emitter import Emitter, Home
from tcverify.interpreter.compiler.signatures import may_catch
from tcverify.interpreter.compiler.yields import Yields
from tcverify.interpreter.signals import Unsupported


@dataclass
class Loop:
    again: Label
    done: Label


@dataclass
class _Cleanup:
    """What to compile on the way out of a block, under the handler that was in force outside it."""

    compile: Callable[[], object]
    handler: tuple[Label, int] | None
    handling: int | None


class Handlers(Yields):
    def __init__(self, home: Home, outer: Emitter | None) -> None:
        super().__init__(home, outer)
        self.blocks: list[Loop | _Cleanup] = []
        self.handling: int | None = None  # the register of the exception that a bare `raise` means

    @contextmanager
    def inside(self, block: Loop | _Cleanup) -> Iterator[None]:
        self.blocks.append(block)
        yield
        self.blocks.pop()

    def leave(self, to_loop: bool) -> Loop | None:
        """Run the cleanups between here and the nearest loop, or the end of the function."""
        blocks, handler, handling, found = self.blocks, self.handler, self.handling, None
        for depth in reversed(range(len(blocks))):
            block = blocks[depth]
            if isinstance(block, _Cleanup):
                self.blocks, self.handler, self.handling = blocks[:depth], block.handler, block.handling
                block.compile()
            elif to_loop:
                found = block
                break
        self.blocks, self.handler, self.handling = blocks, handler, handling
        return found

    def _Break(self, node: ast.Break | ast.Continue) -> None:
        loop = self.leave(to_loop=True)
        assert loop is not None
        self.jump(loop.done if isinstance(node, ast.Break) else loop.again)

    _Continue = _Break

    def _Return(self, node: ast.Return) -> None:
        result = self.expression(node.value)
        if any(isinstance(block, _Cleanup) for block in self.blocks):
            result = self.move(result)
            self.leave(to_loop=False)
        self.give_back(result)

    def _Raise(self, node: ast.Raise) -> None:
        if node.exc is None and self.handling is None:
            raise Unsupported("a bare `raise` outside its `except` block")
        error = self.expression(node.exc) if node.exc else self.handling
        assert error is not None
        self.emit(END, "raise", error, *([self.expression(node.cause)] if node.cause else []))

    def handle(self, sees_closing: bool) -> tuple[Label, int]:
        """Put a new handler in force. `sees_closing` says whether GeneratorExit would make it do anything."""
        label = Label()
        if sees_closing or self.has_a_cleanup():
            self.cleanups |= {label}
        self.handler = label, self.temporary()
        return self.handler

    @contextmanager
    def protected(
        self, cleanup: Callable[[], object], failing: Callable[[int, Label], object] | None = None, seen: bool = True
    ) -> Iterator[None]:
        """Compile a block so that `cleanup` runs however it is left, and can be `seen` to from outside the call.

        After an exception, `failing` runs in its place. It is given the exception, and where to go to suppress it.
        """
        outer, done = self.handler, Label()
        failed, error = self.handle(seen)
        with self.inside(_Cleanup(cleanup, outer, self.handling)):
            yield
        self.handler = outer
        cleanup()
        self.jump(done)
        self.place(failed)
        handling, self.handling = self.handling, error
        if failing:
            failing(error, done)
        else:
            cleanup()
        self.handling = handling
        self.emit(END, "raise", error)
        self.place(done)

    def _Try(self, node: ast.Try) -> None:
        if node.finalbody:
            with self.protected(lambda: self.block(node.finalbody)):
                self.attempt(node)
        else:
            self.attempt(node)

    def attempt(self, node: ast.Try) -> None:
        outer, done = self.handler, Label()
        closing = bool(self.received) and any(may_catch(self, each.type, GeneratorExit) for each in node.handlers)
        caught, error = self.handle(closing)
        self.block(node.body)
        self.handler = outer
        self.block(node.orelse)
        self.jump(done)
        self.place(caught)
        handling, self.handling = self.handling, error
        for clause in node.handlers:
            other = Label()
            if clause.type:
                self.branch(other, "catches", error, self.expression(clause.type))
            if clause.name:
                self.named_clause(clause.name, error, clause.body)
            else:
                self.block(clause.body)
            self.jump(done)
            self.place(other)
        self.handling = handling
        self.emit(END, "raise", error)
        self.place(done)

    def named_clause(self, name: str, error: int, body: list[ast.stmt]) -> None:
        """The name in `except ... as name` is unbound at the end of the clause."""
        self.store(name, error)
        variable = self.variable(name)
        is_private = variable is not None and variable.key not in self.home.shared
        with self.protected(lambda: self.store(name, self.value(self.pool.missing)), seen=not is_private):
            self.block(body)

    def _With(self, node: ast.With, first: int = 0) -> None:
        if first == len(node.items):
            self.block(node.body)
            return
        item, none = node.items[first], self.constant(None)
        manager = self.expression(item.context_expr)
        enter, leave = (self.compute("manager_method", manager, self.constant(n)) for n in ("__enter__", "__exit__"))
        entered = self.call(enter)

        def failing(error: int, suppressed: Label) -> None:
            answer = self.call(leave, self.call(self.constant(type), error), error, self.compute("traceback"))
            self.branch(suppressed, "truth", answer, sense=True)

        with self.protected(lambda: self.call(leave, none, none, none), failing):
            if item.optional_vars:
                self.assign(item.optional_vars, entered)
            self._With(node, first + 1)

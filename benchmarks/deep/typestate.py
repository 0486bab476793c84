"""Typestate for files, in an imperative language with loops, multi-level breaks and exceptions.

Files start closed. Writing to a closed file, or closing it again, goes wrong; opening an open file rewinds it.
The checker is a visitor that threads the set of files that are certainly open. As in Java, it keeps a list of the
jumps that have yet to land, and rejects code that cannot be reached. An uncaught exception ends the program.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from tcverify import IllTyped, Language, Stuck

File = Literal["f", "g"]


class Node:
    def accept(self, visitor: object) -> Any:
        return getattr(visitor, f"visit_{type(self).__name__.lower()}")(self)


@dataclass
class Num(Node):
    value: int


@dataclass
class Var(Node):
    name: str


@dataclass
class Minus(Node):
    left: Expr
    right: Expr


@dataclass
class Block(Node):
    statements: list[Stmt]


@dataclass
class Assign(Node):
    name: str
    value: Expr


@dataclass
class Open(Node):
    file: File


@dataclass
class Close(Node):
    file: File


@dataclass
class Write(Node):
    file: File
    value: Expr


@dataclass
class If(Node):
    condition: Expr
    then: Block
    otherwise: Block | None


@dataclass
class While(Node):
    condition: Expr
    body: Block


@dataclass
class Break(Node):
    outward: int  # 0 leaves the innermost loop, 1 the loop around it


@dataclass
class Throw(Node):
    pass


@dataclass
class Try(Node):
    body: Block
    handler: Block


Expr = Num | Var | Minus
Stmt = Assign | Open | Close | Write | If | While | Break | Throw | Try

#: The files that are certainly open, or None at a point that cannot be reached.
State = frozenset[str] | None
#: The nesting level of a loop, or the nearest handler.
Target = int | Literal["handler"]


class Jump(NamedTuple):
    target: Target
    state: State


def merge(left: State, right: State) -> State:
    if left is None or right is None:
        return right if left is None else left
    return left & right


class Checker:
    def __init__(self) -> None:
        self.state: State = frozenset()
        self.pending: list[Jump] = []
        self.level = 0

    @classmethod
    def check(cls, program: Block) -> State:
        checker = cls()
        program.accept(checker)
        return checker.state

    def require_open(self, file: File) -> None:
        if file not in self.state:
            raise IllTyped(f"{file} may be closed")

    def jump(self, target: Target) -> None:
        self.pending.append(Jump(target, self.state))
        self.state = None

    def land(self, target: Target) -> State:
        """Take the pending jumps to `target`, and merge their states."""
        state = None
        for jump in self.pending:
            if jump.target == target:
                state = merge(state, jump.state)
        self.pending = [jump for jump in self.pending if jump.target != target]
        return state

    def visit_block(self, node: Block) -> None:
        for statement in node.statements:
            if self.state is None:
                raise IllTyped("unreachable code")
            statement.accept(self)

    def visit_assign(self, node: Assign) -> None:
        """Variables hold numbers, and start at 0: there is nothing to check."""

    def visit_open(self, node: Open) -> None:
        self.state |= {node.file}

    def visit_close(self, node: Close) -> None:
        self.require_open(node.file)
        self.state -= {node.file}

    def visit_write(self, node: Write) -> None:
        self.require_open(node.file)

    def visit_if(self, node: If) -> None:
        before = self.state
        node.then.accept(self)
        after_then, self.state = self.state, before
        if node.otherwise is not None:
            node.otherwise.accept(self)
        self.state = merge(after_then, self.state)

    def visit_while(self, node: While) -> None:
        earlier, self.pending = self.pending, []
        self.level += 1
        head = None
        while head != self.state:
            head = self.state
            node.body.accept(self)
            self.state = merge(head, self.state)
        self.state = merge(head, self.land(self.level))
        self.level -= 1
        self.resume_after_loop(earlier)

    def resume_after_loop(self, earlier: list[Jump]) -> None:
        self.pending = earlier + self.pending

    def visit_break(self, node: Break) -> None:
        if not 0 <= node.outward < self.level:
            raise IllTyped("there is no such loop")
        self.jump(self.loop_left_by(node))

    def loop_left_by(self, node: Break) -> int:
        return self.level - node.outward

    def visit_throw(self, node: Throw) -> None:
        self.jump("handler")

    def visit_try(self, node: Try) -> None:
        earlier, self.pending = self.pending, []
        node.body.accept(self)
        after_body, self.state = self.state, self.land("handler")
        if self.state is None:
            raise IllTyped("nothing is thrown to this handler")
        self.check_handler(node.handler)
        self.state = merge(after_body, self.state)
        self.pending = earlier + self.pending

    def check_handler(self, handler: Block) -> None:
        handler.accept(self)


class Thrown(Exception):
    pass


class Broken(Exception):
    def __init__(self, outward: int) -> None:
        self.outward = outward


class Interpreter:
    def __init__(self) -> None:
        self.variables: dict[str, int] = {}
        self.open_files: dict[str, list[int]] = {}

    def contents(self, file: File) -> list[int]:
        if file not in self.open_files:
            raise Stuck(f"{file} is closed")
        return self.open_files[file]

    def visit_num(self, node: Num) -> int:
        return node.value

    def visit_var(self, node: Var) -> int:
        return self.variables.get(node.name, 0)

    def visit_minus(self, node: Minus) -> int:
        return node.left.accept(self) - node.right.accept(self)

    def visit_block(self, node: Block) -> None:
        for statement in node.statements:
            statement.accept(self)

    def visit_assign(self, node: Assign) -> None:
        self.variables[node.name] = node.value.accept(self)

    def visit_open(self, node: Open) -> None:
        self.open_files[node.file] = []

    def visit_close(self, node: Close) -> None:
        self.contents(node.file)
        del self.open_files[node.file]

    def visit_write(self, node: Write) -> None:
        self.contents(node.file).append(node.value.accept(self))

    def visit_if(self, node: If) -> None:
        if node.condition.accept(self):
            node.then.accept(self)
        elif node.otherwise is not None:
            node.otherwise.accept(self)

    def visit_while(self, node: While) -> None:
        try:
            while node.condition.accept(self):
                node.body.accept(self)
        except Broken as broken:
            if broken.outward > 0:
                raise Broken(broken.outward - 1) from None

    def visit_break(self, node: Break) -> None:
        raise Broken(node.outward)

    def visit_throw(self, node: Throw) -> None:
        raise Thrown

    def visit_try(self, node: Try) -> None:
        try:
            node.body.accept(self)
        except Thrown:
            node.handler.accept(self)


def run(program: Block) -> dict[str, int]:
    interpreter = Interpreter()
    with suppress(Thrown):
        program.accept(interpreter)
    return interpreter.variables


language = Language(grammar=Block, typecheck=Checker.check, evaluate=run, about="typestate for files")


class InnermostBreak(Checker):
    def loop_left_by(self, node: Break) -> int:
        return self.level


class LostJumps(Checker):
    def resume_after_loop(self, earlier: list[Jump]) -> None:
        pass


class SelfCatching(Checker):
    def check_handler(self, handler: Block) -> None:
        handler.accept(self)
        self.land("handler")


innermost_break = replace(
    language, typecheck=InnermostBreak.check, about="every break is taken to leave the innermost loop"
)
lost_jumps = replace(language, typecheck=LostJumps.check, about="a loop forgets the jumps that were pending before it")
self_catching = replace(
    language, typecheck=SelfCatching.check, about="a try also discharges what its own handler throws"
)

OPEN, CLOSE, YES, NO = Open("f"), Close("f"), Num(1), Num(0)
RETHROW = Try(Block([Throw()]), Block([CLOSE, Throw()]))
WITNESSES = {
    "innermost_break": Block([OPEN, While(YES, Block([CLOSE, While(YES, Block([Break(1)])), OPEN])), CLOSE]),
    "lost_jumps": Block(
        [OPEN, While(YES, Block([If(YES, Block([CLOSE, Break(0)]), None), While(NO, Block([]))])), CLOSE]
    ),
    "self_catching": Block([OPEN, Try(Block([If(NO, Block([Throw()]), None), RETHROW]), Block([CLOSE]))]),
}

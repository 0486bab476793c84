"""Compiled functions, and the analyses that let threads meet and merge."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tcverify.interpreter.kinds import Internal
from tcverify.interpreter.values import Value

# How an instruction acts.
COMPUTE = 0  # result = operation(arguments)
BRANCH = 1  # go to the target if the guard from operation(arguments) is `sense`
CALL = 2  # result = arguments[0](arguments[1:]), which may wait for other threads that make the same call
MOVE = 3
NEXT = 4  # operation(arguments) gives a guard and the result; go to the target where the guard is false
JUMP = 5
RETURN = 6
END = 7  # operation(arguments) never returns


class Label:
    """A place in the code."""

    __slots__ = ("pc",)
    pc: int


@dataclass(slots=True, eq=False)
class Instruction:
    mode: int
    #: A key of `models.OPERATIONS`; the machine puts the function itself in `function`.
    operation: str
    arguments: tuple[int, ...]
    result: int | None
    target: Label | None
    line: int
    column: int
    #: Where an exception goes, and the register that receives it.
    handler: tuple[Label, int] | None
    sense: bool = False
    #: For a call: the names of its last arguments, or None if it is given a tuple and a dict to spread.
    keywords: tuple[str, ...] | None = ()
    function: Any = None
    #: It is part of a generator expression that is compiled in line, whose handler looks only at an error's class.
    in_generator: bool = False
    #: Other threads may arrive here too.
    joins: bool = False
    #: The registers that matter from here on.
    live: tuple[int, ...] = ()
    #: Bit i is set if a thread here may yet come to instruction i, within this turn of any loop.
    reach: int = 0


@dataclass(eq=False)
class Code(Internal):
    name: str
    file: str
    #: One for each `def`, however many functions were made from it.
    definition: Hashable
    is_users: bool
    #: Whether its calls use fuel.
    charged: bool
    #: Whether it says that it makes text.
    textual: bool
    positional: tuple[str, ...]
    positional_only: int
    keyword_only: tuple[str, ...]
    star: bool
    double_star: bool
    #: Where a call's values go: the parameters in the order above, then the captured variables.
    inputs: list[int] = field(default_factory=list)
    #: The registers at entry, constants included.
    registers: list[Value] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    #: For a generator function: the first two inputs of its continuations, and where this one starts.
    received: tuple[int, ...] = ()
    entry: int = 0


def lay_out(items: list[Instruction | Label]) -> list[Instruction]:
    """Give each label its place."""
    instructions: list[Instruction] = []
    for item in items:
        if isinstance(item, Label):
            item.pc = len(instructions)
        else:
            instructions.append(item)
    return instructions


def _successors(instruction: Instruction, pc: int) -> Iterator[int]:
    if instruction.mode < JUMP:
        yield pc + 1
    if instruction.target:
        yield instruction.target.pc
    if instruction.handler:
        yield instruction.handler[0].pc


def assigned_before(instructions: list[Instruction], at_entry: int) -> list[int]:
    """For each instruction, the mask of the registers that hold a value on every path to it."""
    assigned = [at_entry] + [-1] * len(instructions)
    changed = True
    while changed:
        changed = False
        for pc, instruction in enumerate(instructions):
            before = after = assigned[pc]
            if instruction.result is not None and before != -1:
                bit = 1 << instruction.result
                after = before & ~bit if instruction.operation == "unbind" else before | bit
            for successor in _successors(instruction, pc):
                meet = assigned[successor] & (after if successor == pc + 1 else before)
                if instruction.handler and successor == instruction.handler[0].pc:
                    meet &= before
                if meet != assigned[successor]:
                    assigned[successor], changed = meet, changed or successor <= pc
    return assigned


def written_after(instructions: list[Instruction], start: int) -> set[int | None]:
    """The registers that may be written at or after `start`."""
    seen, pending = {start}, [start]
    while pending:
        pc = pending.pop()
        following = set(_successors(instructions[pc], pc)) - seen
        seen |= following
        pending += following
    return {instructions[pc].result for pc in seen if instructions[pc].operation != "bound"}


def analyse(instructions: list[Instruction], constants: int) -> None:
    """Fill in `joins`, `live` and `reach`."""
    live, reach = [0] * (len(instructions) + 1), [0] * (len(instructions) + 1)
    edges = [list(_successors(instruction, pc)) for pc, instruction in enumerate(instructions)]
    used = [sum({1 << register for register in each.arguments}) & ~constants for each in instructions]
    loops = any(successor <= pc for pc, successors in enumerate(edges) for successor in successors)
    changed = True
    while changed:
        changed = False
        for pc in reversed(range(len(instructions))):
            instruction = instructions[pc]
            needed, ahead = used[pc], 0
            if instruction.mode < JUMP:
                needed |= live[pc + 1] & ~(0 if instruction.result is None else 1 << instruction.result)
            if instruction.target:
                needed |= live[instruction.target.pc]
            if instruction.handler:
                needed |= live[instruction.handler[0].pc] & ~(1 << instruction.handler[1])
            for successor in edges[pc]:
                ahead |= reach[successor] | 1 << successor
            ahead = ahead >> pc + 1 << pc + 1
            if (needed, ahead) != (live[pc], reach[pc]):
                live[pc], reach[pc], changed = needed, ahead, loops
    for pc, instruction in enumerate(instructions):
        mask, registers = live[pc], []
        while mask:
            registers.append(mask.bit_length() - 1)
            mask ^= 1 << registers[-1]
        instruction.live, instruction.reach = tuple(registers), reach[pc]
        for label in (instruction.target, instruction.handler and instruction.handler[0]):
            if label:
                instructions[label.pc].joins = True

"""Running the threads of one call side by side.

Threads wait for each other wherever their paths can meet, and merge there. A thread about to call a recursive
function waits too, so that the arms of a `match` that visit the same child make one call between them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Protocol, TypeAlias

from tcverify.interpreter import tables
from tcverify.interpreter.calling import Callees, Request
from tcverify.interpreter.compiler.code import BRANCH, CALL, COMPUTE, JUMP, MOVE, NEXT, RETURN, Code, Instruction
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.signals import Ended, Fork, Unsupported
from tcverify.interpreter.summary import Frame, Summary
from tcverify.interpreter.thread import Thread, join, merge_heaps
from tcverify.interpreter.values import Cell, Merge, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard

#: Calls under exclusive guards.
Members: TypeAlias = tuple[tuple[Guard, Request], ...]
_Parked: TypeAlias = tuple[Thread, Request]


class Caller(Protocol):
    pool: Pool
    callees: Callees

    def summarise_together(self, members: Members, thread: Thread) -> Summary: ...


def run(machine: Caller, threads: list[Thread]) -> None:
    """Run until every thread of these frames has returned, raised or been stopped."""
    for thread in threads:
        _advance(machine, thread)
    frames = [thread.frame for thread in threads]
    while frames:
        for frame in frames:
            while frame.waiting and _advance_one(machine, frame):
                pass
        if not frames[0].parked:
            break
        _make_parked_call(machine, frames[0].parked)


def _advance_one(machine: Caller, frame: Frame) -> bool:
    """Merge and run the threads at the first place that no other thread can still come to, if there is one."""
    instructions, behind = frame.code.instructions, 0
    for thread, _ in frame.parked:
        if thread.frame is frame:
            behind |= instructions[thread.pc].reach
    for pc in sorted(frame.waiting):
        if not behind >> pc & 1:
            threads = frame.waiting.pop(pc)
            _advance(machine, threads[0] if len(threads) == 1 else join(threads, instructions[pc].live))
            return True
    return False


def _advance(machine: Caller, t: Thread, once: bool = False) -> None:
    """Run one thread until it has to wait; with `once`, for one instruction."""
    frame, registers, pc = t.frame, t.registers, t.pc
    instructions, waiting, parked = frame.code.instructions, frame.waiting, frame.parked
    try:
        while True:
            instruction = instructions[pc]
            mode, t.pc = instruction.mode, pc
            pc += 1
            if mode == COMPUTE:
                registers[instruction.result] = instruction.function(t, *[registers[i] for i in instruction.arguments])
            elif mode == MOVE:
                registers[instruction.result] = registers[instruction.arguments[0]]
            elif mode in (BRANCH, NEXT):
                guard = instruction.function(t, *[registers[i] for i in instruction.arguments])
                if mode == NEXT:
                    guard, found = guard
                elif instruction.sense:
                    guard = -guard
                if guard != TRUE:
                    if guard == FALSE:
                        pc = instruction.target.pc
                    else:
                        other = t.copy()
                        if other.assume(-guard):
                            other.pc = instruction.target.pc
                            waiting.setdefault(other.pc, []).append(other)
                        if not t.assume(guard):
                            return
                if mode == NEXT:
                    registers[instruction.result] = found
            elif mode == CALL:
                if not _call(machine, t, instruction):
                    return
            elif mode == JUMP:
                pc = instruction.target.pc
            elif mode == RETURN:
                frame.results.append((t.guard, t.escape(registers[instruction.arguments[0]]), t.heap))
                return
            else:
                instruction.function(t, *[registers[i] for i in instruction.arguments])
                return
            if once or ((waiting or parked) and (instructions[pc].joins or pc in waiting)):
                t.pc, t.choices = pc, None
                waiting.setdefault(pc, []).append(t)
                return
    except Fork as fork:
        key, cases = fork.key, fork.cases
    except Unsupported as error:
        frame.abort((*t.site(), str(error)), t.guard)
        return
    except Ended:
        return
    for guard, answer in cases:
        twin = t.copy()
        if twin.assume(guard):
            twin.choices = {**(t.choices or {}), key: answer}
            _advance(machine, twin, once=True)


def _call(machine: Caller, t: Thread, instruction: Instruction) -> bool:
    """Make a call, or park the thread. Whether the thread goes on now."""
    function, *arguments = [t.registers[i] for i in instruction.arguments]
    names = instruction.keywords
    keywords: dict[str, Value] = {}
    if names is None:
        positional, table = arguments
        arguments = list(t.items(positional))
        for key in t.items(tables.keys(t.pool, table)):
            t.fail_if(-t.has_class(key, t.pool.str.bit), TypeError)
            keywords[t.constant(key)] = tables.get(t.pool, table, t.pool.const(t.constant(key)))
    elif names:
        keywords = dict(zip(names, arguments[-len(names) :], strict=True))
        del arguments[-len(names) :]
    result = machine.callees.resolve(t, function, arguments, keywords)
    if type(result) is Request:
        if result.code.definition in t.pool.assumptions.recursive:
            result = _on_one_child(t, result)
            if t.frame.waiting or t.frame.parked or t.frame.together or t.choices:
                t.choices = None
                t.frame.parked.append((t, result))
                return False
        summary = machine.summarise_together(((TRUE, result),), t)
        if not resume([t], t.guard, summary):
            return False
        result = summary.value
    t.registers[instruction.result] = result  # type: ignore[index, assignment]
    return True


def _on_one_child(t: Thread, request: Request) -> Request:
    """Split a call on `then if test else otherwise`, so that each child is visited in its own place."""
    for position, value in enumerate(request.inputs):
        if type(value) is Merge:
            parents = {part.node.parent if type(part) is Cell else None for _, part in value.parts}
            if len(parents) == 1 and None not in parents:
                before, after = request.inputs[:position], request.inputs[position + 1 :]
                return Request(request.code, (*before, t.leaf(value), *after))
    return request


def _cell(request: Request) -> Cell | None:
    return next((value for value in request.inputs if type(value) is Cell), None)


def _subject(request: Request) -> object:
    """Calls of one function are made as one only if they have the same subject."""
    if request.code.name == "construct" and not request.code.is_users:  # different classes have nothing to share
        return request.inputs[0]
    cell = _cell(request)
    return cell and cell.node


def _priority(entry: _Parked) -> tuple[int, int]:
    """Calls on a node's first child go first, so that the arms stay in step."""
    cell = _cell(entry[1])
    return cell.node.order if cell else 1 << 20, entry[0].pc


def _make_parked_call(machine: Caller, parked: list[_Parked]) -> None:
    pool, (caller, request) = machine.pool, min(parked, key=_priority)
    subject = _subject(request)
    alike = [entry for entry in parked if _subject(entry[1]) is subject]
    groups: dict[Code, list[_Parked]] = {request.code: []}
    if pool.assumptions.together:  # the other functions that this same call may be of
        groups = {each.code: [] for thread, each in alike if thread.frame is caller.frame and thread.pc == caller.pc}
    for entry in alike:
        if entry[1].code in groups:
            groups[entry[1].code].append(entry)
    threads = [thread for group in groups.values() for thread, _ in group]
    parked[:] = [entry for entry in parked if entry[0] not in threads]
    members: Members = ((TRUE, request),)
    if len(threads) > 1:
        members = _members(pool, list(groups.values()))
        caller = caller.copy()
        caller.guard = pool.circuit.any_of([thread.guard for thread in threads])
        caller.heap = merge_heaps(pool, [(thread.guard, thread.heap) for thread in threads])
    summary = machine.summarise_together(members, caller)
    for thread in resume(threads, caller.guard, summary):
        thread.registers[thread.frame.code.instructions[thread.pc].result] = summary.value
        thread.pc += 1
        thread.frame.waiting.setdefault(thread.pc, []).append(thread)


def _members(pool: Pool, groups: list[list[_Parked]]) -> Members:
    """One call for each function, with the arguments of all who call it."""
    requests = []
    for group in groups:
        columns = zip(*([(thread.guard, value) for value in each.inputs] for thread, each in group), strict=True)
        requests.append(Request(group[0][1].code, tuple(map(pool.merge, columns))))
    if len(requests) == 1:
        return ((TRUE, requests[0]),)
    cells = [cell for cell in map(_cell, requests) if cell]
    masks = [cell.mask for cell in cells]
    by_class = len(cells) == len(requests) and sum(masks) == reduce(or_, masks) and len({c.node for c in cells}) == 1
    if by_class:  # then the summary is the same whoever calls
        guards = [pool.circuit.any_of([cell.node.label(kind) for kind in pool.kinds(cell.mask)]) for cell in cells]
    else:
        guards = [pool.circuit.any_of([thread.guard for thread, _ in group]) for group in groups]
    return tuple(zip(guards, requests, strict=True))


def resume(threads: Sequence[Thread], guard: int, summary: Summary) -> list[Thread]:
    """Pass on a call's outcomes to those who made it under `guard`. Gives the threads that carry on."""
    frame, both = threads[0].frame, threads[0].pool.circuit.both
    for reason, when in summary.aborts.items():
        if (when := both(guard, when)) != FALSE:
            frame.aborts.setdefault(reason, []).append(when)
    for label, when in summary.marks.items():
        frame.marks.setdefault(label, []).append(both(guard, when))
    if summary.unfinished:
        frame.unfinished.append((guard, summary))
    for slot, _ in summary.reads:
        frame.touched[slot] = None
        if (
            slot.anchor is slot
            and slot not in threads[0].heap
            and (slot in summary.writes or slot in summary.error_writes)
        ):
            frame.made.add(slot)
    if summary.raises != FALSE:
        heap, writes = threads[0].heap, summary.error_writes
        if all(t.heap is heap and t.frame.code.instructions[t.pc].handler is None for t in threads):
            frame.errors.append((both(guard, summary.raises), summary.error, {**heap, **writes} if writes else heap))
        else:
            for t in threads:
                t.throw(summary.raises, summary.error, {**t.heap, **writes} if writes else t.heap)
    going = []
    for t in threads:
        t.guard = both(t.guard, summary.returns)
        if t.guard != FALSE:
            t.heap = {**t.heap, **summary.writes} if summary.writes else t.heap
            going.append(t)
    return going

"""Suspending a generator's body, and the protocol of `with`."""

from __future__ import annotations

import contextlib
import dataclasses
import operator
import types
from collections.abc import Callable
from typing import Any

from tcverify.interpreter import resuming, scalars
from tcverify.interpreter.internals import Closure, Method, Traceback
from tcverify.interpreter.kinds import ABSENT, OPAQUE, StandIn
from tcverify.interpreter.semantics.attributes import special_method, stored
from tcverify.interpreter.semantics.iteration import Turns, iter_
from tcverify.interpreter.signals import Ended
from tcverify.interpreter.summary import Suspension
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Cell, Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard


def continuation(t: Thread, is_whole: Value) -> Value:
    """The code from this instruction's target on, as a closure over the registers that matter there.

    Threads merge only within one turn of a loop, so the counts of turns are part of the code. The body that
    `is_whole` is a definition of its own, so that its recursion is seen to descend as a function's does.
    """
    pool, code = t.pool, t.frame.code
    entry = code.instructions[t.pc].target.pc
    held = {register: t.registers[register] for register in code.instructions[entry].live}
    turns = {register: value.count for register, value in held.items() if type(value) is Turns}
    saved = [register for register in held if register not in turns]
    key = continuation, code.instructions[entry], tuple(turns.items())
    if key not in pool.cache:
        registers = [Turns(turns[i], TRUE) if i in turns else value for i, value in enumerate(code.registers)]
        signature: dict[str, Any] = {"positional_only": 0, "keyword_only": (), "star": False, "double_star": False}
        pool.cache[key] = dataclasses.replace(
            code,
            definition=(code.definition, entry) if is_whole is pool.true else code.definition,
            positional=("value", "is_thrown"),
            inputs=[*code.received, *saved],
            registers=registers,
            entry=entry,
            **signature,
        )
    values = [t.escape(held[register]) for register in saved]
    return pool.record(pool.kind(Closure), (), (pool.const(pool.cache[key]), pool.row(()), pool.row(()), *values))


def coalesced(t: Thread, rest: Value) -> Value:
    """Without this, each `yield` would multiply the alternatives. Those for different nodes have nothing to share."""
    pool = t.pool
    groups: dict[object, list[tuple[Guard, Record]]] = {}
    for leaf, guard in pool.leaves(t.narrowed(rest)).items():
        assert type(leaf) is Record
        subject = next((item.node for item in leaf.items if type(item) is Cell), None)
        groups.setdefault((leaf.items[0], subject), []).append((guard, leaf))
    parts = []
    for group in groups.values():
        columns = zip(*([(guard, item) for item in leaf.items] for guard, leaf in group), strict=True)
        closure = pool.record(pool.kind(Closure), (), tuple(map(pool.merge, columns)))
        parts.append((pool.circuit.any_of([guard for guard, _ in group]), closure))
    return pool.merge(parts)


def receive(t: Thread, value: Value, is_thrown: Value) -> Value:
    """The value of a `yield`."""
    thrown = t.pool.literal(is_thrown)
    if thrown != FALSE:
        t.throw(thrown, t.pool.narrow(value, t.pool.exceptions))
        if not t.assume(-thrown):
            raise Ended
    return value


def source_of(t: Thread, iterable: Value) -> Value:
    """The iterator of a `yield from`."""
    iterator = iter_(t, iterable)
    for kind in t.pool.kinds(iterator.mask):
        hooks = "send", "throw", "close", "__getattr__"
        is_ours = issubclass(kind.cls, StandIn)
        if not is_ours and (kind.family is OPAQUE or any(kind.member(name) is not ABSENT for name in hooks)):
            t.refuse_if(t.has_class(iterator, kind.bit), f"`yield from` a {kind}, which may have send, throw or close")
    return iterator


def tally(t: Thread, place: Value, change: Value) -> Value:
    """CPython closes a generator when the last reference to it goes, and we do not count references. So a run that
    ends while one waits with a cleanup to run is refused: see `Machine.call`."""
    pool = t.pool
    for leaf, guard in pool.leaves(t.narrowed(place)).items():
        if type(leaf) is Record:
            file, line = map(t.constant, leaf.items)
            label, slot = f"waiting at {file}:{line}", t.host.lifter.slot((tally, file, line), lambda: 0)
            t.host.suspensions[label] = Suspension(file, line, slot)
            t.frame.marks.setdefault(label, []).append(pool.circuit.both(t.guard, guard))
            old = t.read(slot)
            counts = scalars.constants(pool, pool.choose(guard, pool.lazy(pool.int, operator.add, old, change), old))
            t.write(slot, pool.merge([(when, count) for count, when in counts.items() if count.python >= 0]))
    return pool.none


def has_run(t: Thread, result: Value) -> Value:
    """The result of a checker, an evaluator or the like. If it is a generator that has not begun, nothing was done."""
    pool, mask = t.pool, t.pool.kind(resuming.Resumable).bit
    if result.mask & mask:
        is_new = pool.circuit.both(pool.test(result, mask), -pool.literal(stored(t, result, mask, "started")))
        bodies = pool.narrow(stored(t, result, mask, "rest"), pool.kind(Closure).bit)
        for body, guard in pool.leaves(bodies).items():
            assert type(body) is Record
            code = t.constant(body.items[0])
            reason = code.file, code.instructions[0].line, "a result that is a generator, whose code has not run"
            t.abort_if(pool.circuit.both(is_new, guard), reason)
    return result


def manager_method(t: Thread, manager: Value, name: Value) -> Value:
    pool, kind = t.pool, t.kind(manager)
    if kind.cls is resuming.Managed:
        method = kind.member("enter_a_block" if t.constant(name) == "__enter__" else "leave_a_block")
        return pool.record(pool.kind(Method), (), (pool.const(method), t.narrowed(manager)))
    return special_method(t, manager, t.constant(name))


def traceback(t: Thread) -> Value:
    return t.pool.record(t.pool.kind(Traceback), (), ())


def managed_function(python: object) -> Callable[..., object] | None:
    """The generator function, if this is what `contextmanager` made of one."""
    helper: Any = contextlib.contextmanager(iter)  # type: ignore[arg-type, unused-ignore]
    if type(python) is not types.FunctionType or python.__code__ is not helper.__code__ or not python.__closure__:
        return None
    return python.__closure__[0].cell_contents

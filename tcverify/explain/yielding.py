"""Following a generator under `sys.settrace`, which reports each `yield` as a return and each resumption as a call.

A tracer keeps a suspended generator on its stack. Whatever runs meanwhile is then a part of it: the premise that it
has asked a trampoline for, or the solving of the constraint that it has yielded.
"""

from __future__ import annotations

from inspect import CO_COROUTINE, CO_GENERATOR
from types import CodeType, FrameType

from tcverify.cpython import is_returning


def suspends(code: CodeType) -> bool:
    return bool(code.co_flags & (CO_GENERATOR | CO_COROUTINE))


def is_yielding(frame: FrameType, value: object, has_seen_an_exception: bool) -> bool:
    """For a "return" event. Only exceptions since the frame was last resumed count."""
    return suspends(frame.f_code) and not is_returning(frame) and (value is not None or not has_seen_an_exception)

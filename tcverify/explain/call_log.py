"""What a lemma did with some arguments: the calls that it made, and how it ended. It runs the lemma in a worker."""

from __future__ import annotations

import inspect
import linecache
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from tcverify.cpython import is_returning
from tcverify.errors import InternalError, Stopped
from tcverify.explain.describer import Describer
from tcverify.explain.tracer import failure_of
from tcverify.explain.transcript import Failure, Place
from tcverify.model.source import code_of, is_user_file
from tcverify.model.syntax import Syntax
from tcverify.runtime.pool import isolated

_SECONDS, _BYTES = 4.0, 512 << 20
#: Calls deeper than this are not logged, and nor are more than so many at one depth.
_DEEPEST, _MOST_CALLS = 6, 200
_LONGEST_ARGUMENT = 2000


@dataclass
class Call:
    #: The lemma's own calls have depth 1.
    depth: int
    text: str
    #: None if it raised.
    result: str | None = None


@dataclass
class CallLog:
    """Everything in it is text."""

    arguments: dict[str, str] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    #: The lemma's other variables, as they were at its end.
    variables: dict[str, str] = field(default_factory=dict)
    #: The lemma's last line.
    place: Place | None = None
    #: It has a result or a failure.
    result: str | None = None
    failure: Failure | None = None

    def outline(self, most: int) -> list[Call]:
        """The calls down to the greatest depth at which there are at most so many, or else the lemma's last."""
        levels = [[call for call in self.calls if call.depth <= depth] for depth in range(_DEEPEST, 0, -1)]
        return next((calls for calls in levels if len(calls) <= most), levels[-1][-most:])


def log_calls(
    lemma: Callable[..., object],
    invoke: Callable[[Mapping[str, object]], object],
    arguments: Callable[[], Mapping[str, object]],
    syntax: Syntax,
    show: Callable[..., Any],
) -> CallLog | None:
    """The log of `invoke(arguments())`, which calls `lemma`. None if that hangs or ends its process."""
    with suppress(Stopped, InternalError):
        return isolated(lambda: _Logger(lemma, Describer(syntax, show)).follow(invoke, arguments()), _SECONDS, _BYTES)
    return None


class _Logger:
    def __init__(self, lemma: Callable[..., object], describer: Describer) -> None:
        self._code, self._describer, self._log = code_of(inspect.unwrap(lemma)), describer, CallLog()
        #: How many logged calls are in progress, the lemma's included, and how many there have been at each depth.
        self._depth, self._counts = 0, [0] * (_DEEPEST + 1)

    def follow(self, invoke: Callable[[Mapping[str, object]], object], arguments: Mapping[str, object]) -> CallLog:
        log = self._log
        log.arguments = {name: self._describer.term(value, _LONGEST_ARGUMENT) for name, value in arguments.items()}
        sys.settrace(self._on_call)
        try:
            result = invoke(arguments)
        except BaseException as error:
            sys.settrace(None)
            log.failure = failure_of(error)
        else:
            sys.settrace(None)
            log.result = self._text(result)
        return log

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code, depth = frame.f_code, self._depth
        if depth > _DEEPEST or not (_is_logged(code) if depth else self._code in (code, None)):
            return None
        self._depth += 1
        self._counts[depth] += 1
        call = Call(depth, "")
        if depth and self._counts[depth] <= _MOST_CALLS:
            call.text = self._call_text(frame, depth)
            self._log.calls.append(call)

        def on_event(frame: FrameType, event: str, value: object) -> Any:
            if event == "return":
                self._depth = depth
                call.result = self._text(value) if call.text and is_returning(frame) else None
                if depth == 0:
                    self._note_the_end(frame)
            return on_event

        return on_event

    def _call_text(self, frame: FrameType, depth: int) -> str:
        """The lemma's own calls name their class, since it may compare two that have the same methods."""
        code = frame.f_code
        given = {
            name: frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        }
        owner = ""
        if "self" in given:
            receiver = given.pop("self")
            if self._describer.rule_of(receiver):
                owner = f"{self._text(receiver)}."
            elif depth == 1:
                owner = f"{type(receiver).__name__}."
        return f"{owner}{code.co_name}({', '.join(map(self._text, given.values()))})"

    def _note_the_end(self, frame: FrameType) -> None:
        log, code, line = self._log, frame.f_code, frame.f_lineno
        if is_user_file(code.co_filename):
            log.place = Place(code.co_filename, line, code.co_name, linecache.getline(code.co_filename, line).strip())
            own = {name: value for name, value in frame.f_locals.items() if name not in (*code.co_freevars, "self")}
            log.variables = {
                name: self._text(value)
                for name, value in own.items()
                if name not in log.arguments and name.isidentifier() and name != "_" and not self._is_a_tool(value)
            }

    def _is_a_tool(self, value: object) -> bool:
        """A function, or an object such as a checker, of which there is nothing to say but its class."""
        is_blank = type(value).__eq__ is object.__eq__ and self._text(value) == type(value).__name__
        return callable(value) or (is_blank and type(value).__str__ is object.__str__)

    def _text(self, value: object) -> str:
        try:
            return self._describer.term(value, 100)
        except Exception:  # it would surface in the lemma, and be blamed on it
            return "…"


def _is_logged(code: CodeType) -> bool:
    suspends = code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE)
    return is_user_file(code.co_filename) and not code.co_name.startswith(("__", "<")) and not suspends

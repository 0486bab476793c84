"""Recording the calls that the user's code makes on nodes, with what each was given and what it left behind."""

from __future__ import annotations

import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from tcverify.cpython import is_returning, names_in
from tcverify.explain.describer import Describer
from tcverify.explain.inspecting import attributes, is_variable, scopes, snapshot
from tcverify.explain.transcript import Bindings
from tcverify.explain.turns import Loop, Loops
from tcverify.explain.unifiers import SOLVER
from tcverify.explain.yielding import is_yielding, suspends
from tcverify.model.source import is_user_file

CONTAINERS = Mapping, list, set, frozenset, deque
_MUTABLE = dict, list, set, deque
#: Calls beyond the first number are kept only if they fail, and those beyond the second have no record of state.
_MOST_CALLS, _MOST_WITH_STATE = 4000, 600
_LONGEST_STATE = 300
#: Where a visitor whose methods return nothing may leave their results.
_REGISTER = re.compile(r"\._?(result|(last|current|result)_(type|value)|type|ty)")
_DECLARATIONS = re.compile(r"table|classes|decl|defs|^ct$|^sigs?$|signatures|^funs$|functions|cache|memo", re.I)
_ENVIRONMENT = re.compile(r"env|ctx|context|gamma|Γ|scope|symb|locals|variables|bindings|store|state|frame", re.I)


@dataclass(eq=False)
class Call:
    """A call that is given a node, or one turn of a loop over nodes. Later passes fill in the fields from `subject`."""

    code: CodeType
    #: By parameter: all the arguments, and those that are nodes.
    arguments: dict[str, object] = field(default_factory=dict)
    nodes: dict[str, object] = field(default_factory=dict)
    #: The ids of the items of the arguments that are lists.
    listed: set[int] = field(default_factory=set)
    loop: Loop | None = None
    children: list[Call] = field(default_factory=list)

    #: The variable that holds the environment, and copies of it from the start and the end of the call.
    scope: str = ""
    environments: list[object] = field(default_factory=list)
    #: The text of each variable and attribute that may hold state, at the start and at the end.
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)

    line: int = 0
    returned: bool = False
    value: object = None
    #: The class of the exception that ended it.
    raised: str = ""
    #: By id, the value and its parts as they were at the end, since later changes to them would mislead.
    snapshots: dict[int, object] = field(default_factory=dict)

    #: The node that it is about.
    subject: object = None
    #: Its number, if it is one of several whole runs of the program.
    run: int = 0
    #: Of what it returned: the type or the value, the elaborated term, and the rest, by the variable that it updates.
    result: object = None
    elaborated: object = None
    passed_on: list[tuple[str, object]] = field(default_factory=list)
    #: The parameter that holds the type to check against, and that type.
    against: str = ""
    expected: object = None

    @property
    def name(self) -> str:
        return self.code.co_name

    @property
    def strings(self) -> tuple[str, ...]:
        return tuple(value for value in self.arguments.values() if type(value) is str)

    def walk(self) -> Iterator[Call]:
        stack = [self]
        while stack:
            yield (call := stack.pop())
            stack += call.children[::-1]


@dataclass(frozen=True)
class Worded:
    """The snapshot of a value of a run, or of its environment: their text at the time."""

    text: str = ""
    bindings: Bindings = ()


class Recorder:
    """Records one call of a function. Types are kept as objects, for unification to fill in; a run's values as text."""

    def __init__(self, describer: Describer, loops: Loops, typing: bool, watches_state: bool = True) -> None:
        self._describer, self._loops, self._typing = describer, loops, typing
        self._most_with_state = _MOST_WITH_STATE if watches_state else 0
        self.top = Call(Call.walk.__code__)
        self._stack, self._count = [self.top], 0
        #: The class of the exception that is on its way up, if one is.
        self._unwinding = ""
        #: The last line that each function ran, the latest last.
        self.lines: dict[CodeType, int] = {}
        self.visited: set[tuple[str, int]] = set()
        #: By id, what may be substitutions, each with the name of the variable or the function that it came from.
        self.tables: dict[int, tuple[str, object]] = {}

    def record(self, function: Callable[..., object], term: object) -> BaseException | None:
        """Call `function(term)`, and return the exception that came in place of a value."""
        top = self.top
        top.subject = term
        sys.settrace(self._on_call)
        try:
            top.value, top.returned = function(term), True
        except BaseException as error:
            top.raised = type(error).__name__
            return error
        finally:
            sys.settrace(None)
        return None

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        if frame.f_trace is not None:  # a generator is resumed
            return frame.f_trace
        if not is_user_file(code.co_filename):
            return None
        special = code.co_name.startswith(("__", "<")) and code.co_name not in ("__call__", "<lambda>")
        if special:
            return self._follower(None, [])
        given, describer = frame.f_locals, self._describer
        arguments = {name: given.get(name) for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]}
        nodes = {name: value for name, value in arguments.items() if describer.rule_of(value)}
        call = None
        if nodes or any(id(value) in describer.blocks for value in arguments.values()):
            listed = {id(item) for value in arguments.values() if isinstance(value, list | tuple) for item in value}
            call = self._begin(Call(code, arguments, nodes, listed), frame)
        return self._follower(call, self._loops.of(code))

    def _follower(self, call: Call | None, loops: list[Loop]) -> Callable[..., Any]:
        """What follows one frame, and ends its call and the turns of its loops."""
        turns: list[Call] = []
        depth = len(self._stack) - (call is not None)
        #: The latest exception's class, and whether any line has run since.
        exception, is_fresh = "", False

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal exception, is_fresh
            line = frame.f_lineno
            if event == "exception" and (argument[0] is not StopIteration or not suspends(frame.f_code)):
                exception, is_fresh = argument[0].__name__, True
                self._unwinding = self._unwinding if argument[0] is GeneratorExit else exception
            elif event == "line":
                self.lines.pop(frame.f_code, None)
                self.lines[frame.f_code] = line
                self.visited.add((frame.f_code.co_filename, line))
                while turns and turns[-1].loop and line not in turns[-1].loop.lines:
                    self._end(turns.pop(), frame, None, exception if is_fresh else "")
                for loop in loops:
                    if line == loop.lines.start and all(turn.loop is not loop for turn in turns):
                        turns.extend(self._turn(loop, frame))
                for turn in turns:
                    turn.line = line
                is_fresh = False
                self._unwinding = self._unwinding if suspends(frame.f_code) else ""
            elif event == "return" and is_yielding(frame, argument, bool(exception)):
                exception = ""
            elif event == "return":
                if isinstance(argument, Mapping) and SOLVER.search(frame.f_code.co_name):
                    self.tables[id(argument)] = "substitution", argument
                elif isinstance(self.top.subject, str) and "parse" in frame.f_code.co_name:
                    with suppress(Exception):
                        self._describer.adopt(argument)
                raised = "" if is_returning(frame) else exception or "an exception"
                if raised == GeneratorExit.__name__:  # it is closed, perhaps because what it yielded led to a failure
                    raised = self._unwinding
                for ended in [*turns[::-1], *([call] if call else [])]:
                    ended.line = line
                    self._end(ended, frame, argument, raised)
                if not suspends(frame.f_code):
                    self._abandon(self._stack[depth:], raised)
            return on_event

        return on_event

    def _turn(self, loop: Loop, frame: FrameType) -> list[Call]:
        values = frame.f_locals
        name = next((name for name in loop.subjects if self._describer.is_term(values.get(name))), None)
        if name is None:
            return []
        return [self._begin(Call(frame.f_code, nodes={name: values[name]}, loop=loop), frame)]

    def _begin(self, call: Call, frame: FrameType) -> Call:
        self._count += 1
        with suppress(Exception):  # an exception here would surface in the user's code, and be blamed on it
            call.before = self._observe(call, frame)
        self._stack[-1].children.append(call)
        self._stack.append(call)
        return call

    def _end(self, call: Call, frame: FrameType, value: object, raised: str) -> None:
        if call not in self._stack:  # it was abandoned, and is now being closed
            return
        caller = self._stack[self._stack.index(call) - 1]
        self._stack.remove(call)
        call.value, call.result, call.returned, call.raised = value, value, not raised, raised
        only_picks = isinstance(value, GeneratorType | CoroutineType) and not call.children
        is_surplus = not raised and self._count > _MOST_CALLS and (call.loop or len(self._stack) > 3)
        if (only_picks or is_surplus) and caller.children[-1:] == [call]:
            caller.children.pop()
            return
        with suppress(Exception):
            if value is None and not self._describer.rule_of(visitor := call.arguments.get("self")):
                call.result = value = _register(visitor, call.code)
            for part in [value, *(value if isinstance(value, tuple) and len(value) <= 4 else ())]:
                call.snapshots[id(part)] = snapshot(part) if self._typing else Worded(self._describer.outcome(part))
            if self._count <= self._most_with_state and not raised:
                call.after = self._observe(call, frame)

    def _abandon(self, suspended: list[Call], raised: str) -> None:
        """End the generators that a function has left waiting, as a trampoline does when a premise fails."""
        for call in suspended:
            self._stack.remove(call)
            call.returned, call.raised, call.line = not raised, raised, self.lines.get(call.code, 0)

    def _observe(self, call: Call, frame: FrameType) -> dict[str, str]:
        """Add the environment as it is now to the call, and return the text of the state. `.x` is an attribute."""
        describer, code, values = self._describer, frame.f_code, frame.f_locals
        own = call.arguments
        if call.loop:
            own = {name: value for name, value in values.items() if name not in call.loop.temporaries}
        outer = {name: values.get(name) for name in code.co_freevars}
        outer |= {name: value for name in names_in(code) if type(value := frame.f_globals.get(name)) in _MUTABLE}
        if not describer.rule_of(own.get("self")):
            outer |= {f".{name}": value for name, value in attributes(own.get("self")).items()}
        call.scope, environment = self._environment(own, outer)
        is_worded = not self._typing and self._count <= _MOST_CALLS
        call.environments.append(
            Worded(bindings=describer.context(environment, of_a_run=True)) if is_worded else environment
        )
        if self._count > self._most_with_state:
            return {}
        variables = outer | own
        for holder, value in own.items():
            is_plain = holder != call.scope and not describer.rule_of(value)
            held = {f".{name}": part for name, part in attributes(value).items() if is_plain and type(part) in _MUTABLE}
            if held or holder in ("self", "visitor"):
                variables |= held
                del variables[holder]
        self.tables |= {id(value): (name, value) for name, value in variables.items() if isinstance(value, Mapping)}
        variables = {name: v for name, v in variables.items() if type(v) in _MUTABLE or not _REGISTER.fullmatch(name)}
        if self._typing:
            variables.pop(call.scope, None)
        return {
            name: describer.value(value, _LONGEST_STATE)
            for name, value in variables.items()
            if not _DECLARATIONS.search(name) and self._may_be_state(value)
        }

    def _environment(self, arguments: Mapping[str, object], outer: Mapping[str, object]) -> tuple[str, object]:
        """The variable that holds the environment, and a snapshot of it. `outer` has those that are no arguments."""
        describer = self._describer
        variables = {
            name: value
            for name, value in (*arguments.items(), *outer.items())
            if not (describer.rule_of(value) or callable(value) or id(value) in describer.blocks)
        }
        named = [name for name in variables if _ENVIRONMENT.search(name)]
        named.sort(key=lambda name: (name not in arguments, isinstance(variables[name], set | frozenset)))
        tables = [
            name for name in arguments if isinstance(variables.get(name), Mapping) and not _DECLARATIONS.search(name)
        ]
        name = next(iter(named + tables), "")
        return name, scopes(variables.get(name))

    def _may_be_state(self, value: object) -> bool:
        describer = self._describer
        return not (callable(value) or is_variable(value) or describer.is_term(value) or id(value) in describer.blocks)


def _register(visitor: object, method: CodeType) -> object:
    """The result that a method has left in an attribute, or None."""
    used = [(f".{name}", part) for name, part in attributes(visitor).items() if name in names_in(method)]
    return next((part for name, part in used if _REGISTER.fullmatch(name) and type(part) not in _MUTABLE), None)

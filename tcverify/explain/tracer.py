"""Recovering a derivation from the calls that the user's code makes, with no annotation. It runs in a worker.

Every call of a user's function that is given a node is recorded. Then each function is assigned the parameter that
it is about; questions on the side, such as free variables, are dropped; and calls that merely hand their node on,
such as `expect(term, Bool)` or a visitor's `accept`, are merged with the call that does the work.
"""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import CO_COROUTINE, CO_GENERATOR
from itertools import pairwise, starmap
from types import CodeType, FrameType
from typing import Any

from tcverify.cpython import is_returning
from tcverify.explain.describer import Context, Describer, attempt, shorten
from tcverify.explain.transcript import Failure, Judgement, NodePath, Place, Trace
from tcverify.model.source import code_of, is_user_file
from tcverify.model.syntax import Dialect, Rule, Sort, Syntax, Tree

#: Calls beyond these are kept only if they fail; and a judgement keeps no premises below this depth.
_MOST_CALLS, _DEEPEST = 4000, 120
_SIDE_QUESTION = re.compile(r"subst|shift|free|^_*is_|lookup|find|fresh|rename|show|pretty")
_TYPE_SORT = re.compile(r"type|^ty$", re.IGNORECASE)


@dataclass
class _Call:
    code: CodeType
    #: The arguments that are nodes, by parameter.
    nodes: dict[str, object]
    #: The ids of the items of the arguments that are lists, and the arguments that are strings.
    listed: set[int] = field(default_factory=set)
    names: tuple[str, ...] = ()
    environment: object = None
    line: int = 0
    returned: bool = False
    value: object = None
    #: The environment and the value as they were at the time, where later changes to them would mislead.
    context: Context | None = None
    text: str | None = None
    subject: object = None
    children: list[_Call] = field(default_factory=list)

    def walk(self) -> Iterator[_Call]:
        stack = [self]
        while stack:
            yield (call := stack.pop())
            stack += call.children[::-1]


class Tracer:
    """Builds one copy of a program, and traces calls on it."""

    def __init__(
        self, syntax: Syntax, tree: Tree, show: Callable[..., str] | None = None, dialect: Dialect | None = None
    ) -> None:
        self.describer = Describer(syntax.whole or syntax, show)
        self._syntax = syntax
        self._types: set[Rule] = set()
        self._paths: dict[int, tuple[NodePath, Rule, object]] = {}
        self.program = self._build(tree, (), dialect or {})
        self._note_types(lambda sort: bool(_TYPE_SORT.search(sort.name)) and " | " not in sort.name)
        #: The functions that sometimes return a value, so that None from them is one too.
        self._speaking: set[str] = set()
        #: The text of what the program declares under some names, such as a class that does not hold its own.
        self._declarations: dict[tuple[str, ...], str] = {}
        #: The last line that each function ran, the latest last.
        self._lines: dict[CodeType, int] = {}
        #: The program as `show` prints it.
        self.shown = self._overhear(show) if show else None

    def trace(
        self, function: Callable[..., object], term: object, typing: bool
    ) -> tuple[Trace, object, BaseException | None]:
        """Call `function(term)`. Returns the trace, the value, and the exception that came in place of a value.

        For `typing`, results are put into words at the end, when unification has filled them in.
        """
        top = _Call(_Call.walk.__code__, {}, subject=term)
        error = None
        self._lines.clear()
        term_text = self.describer.term(term)
        sys.settrace(self._recorder(top, eager=not typing))
        try:
            top.value, top.returned = function(term), True
        except BaseException as raised:
            error = raised
        finally:
            sys.settrace(None)
        if typing and (rule := self.describer.rule_of(top.value)):
            self._note_types(lambda sort: rule in sort.rules)
        self._choose_subjects(top)
        _drop_side_questions(top, typing, self._is_term)
        ranks = _ranks(top)
        self._speaking = {name for name, (_, speaks) in ranks.items() if speaks}
        premises = [kept for child in top.children for kept in _merged(child, ranks)]
        if len(premises) == 1 and premises[0].subject is term and premises[0].returned == top.returned:
            root = self._judgement(premises[0], 0)
        else:
            top.children = [each for p in premises for each in (p.children if p.subject is term else [p])]
            root = self._judgement(top, 0)
            root.function, root.term, root.place = getattr(function, "__name__", ""), term_text, None
        if term is self.program and "\n" in (self.shown or "").strip() and root.term.endswith("…"):
            root.term = "the program"
        whole = self.describer.term if self._is_term(top.value) else self.describer.value
        result = whole(top.value, 400) if top.returned else None
        failure, lines = None if error is None else failure_of(error), [*starmap(_place, self._lines.items())][::-1]
        return Trace(root, result, failure, lines, type(top.value).__name__), top.value, error

    def _overhear(self, show: Callable[..., str]) -> str | None:
        """Call `show`, and learn the text of each node from what its helpers return for that node."""
        top = _Call(_Call.walk.__code__, {})
        sys.settrace(self._recorder(top, eager=False))
        try:
            shown = attempt(show, self.program)
        finally:
            sys.settrace(None)
        calls = list(top.walk())
        uses = Counter(call.code for call in calls)
        for call in sorted(calls[::-1], key=lambda call: uses[call.code]):  # the general printer has the last word
            known = [node for node in call.nodes.values() if id(node) in self._paths]
            lines = call.value if isinstance(call.value, list) else [call.value]
            if not known or not lines or not all(isinstance(line, str) for line in lines):
                continue
            node = max(known, key=lambda node: len(self._paths[id(node)][0]))
            if node is self.program:
                self._declarations[call.names] = " ".join(map(str, lines))
            elif call.listed.isdisjoint(self._paths):
                self.describer.written[id(node)] = " ".join(map(str, lines))
        return shown

    def _build(self, tree: Tree, path: NodePath, dialect: Dialect) -> object:
        rule = tree.rule
        if rule.kind == "atom":
            return dialect.get(rule, rule.make)
        children = [self._build(child, (*path, index), dialect) for index, child in enumerate(tree.children)]
        made = rule.apply(children, dialect.get(rule))
        if rule.kind == "node" and not isinstance(made, str | int | None):
            self._paths[id(made)] = path, rule, made
            self.describer.learn(made, rule)
        return made

    def _note_types(self, is_type: Callable[[Sort], bool]) -> None:
        """Annotations are nodes too, but a call about one, such as a subtype test, is no step of a derivation."""
        rules = {rule for sort in self._syntax.sorts if is_type(sort) for rule in sort.rules}
        self._types |= rules - set(self._syntax.start.rules)

    def _rule_of(self, value: object) -> Rule | None:
        return self._paths[id(value)][1] if id(value) in self._paths else self.describer.rule_of(value)

    def _is_term(self, value: object) -> bool:
        rule = self._rule_of(value)
        return rule is not None and rule not in self._types

    def _recorder(self, top: _Call, eager: bool) -> Callable[..., Any]:
        stack, count = [top], 0

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            nonlocal count
            code = frame.f_code
            if not is_user_file(code.co_filename):
                return None
            special = code.co_name.startswith(("__", "<")) and code.co_name not in ("__call__", "<lambda>")
            if special or code.co_flags & (CO_GENERATOR | CO_COROUTINE):
                return on_line
            given = frame.f_locals
            arguments = {
                name: given.get(name) for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            }
            nodes = {name: value for name, value in arguments.items() if self._rule_of(value)}
            if not nodes:
                return on_line
            count += 1
            listed = {id(item) for value in arguments.values() if isinstance(value, list | tuple) for item in value}
            names = tuple(value for value in arguments.values() if type(value) is str)
            call = _Call(code, nodes, listed, names)
            with suppress(Exception):  # an exception here would surface in the user's code, and be blamed on it
                call.environment = self.describer.environment(arguments)
                if eager and count <= _MOST_CALLS:
                    call.context = self.describer.context(call.environment)
            stack[-1].children.append(call)
            stack.append(call)
            return on_event

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            if event == "line":
                self._lines.pop(frame.f_code, None)
                self._lines[frame.f_code] = frame.f_lineno
            return on_line

        def on_event(frame: FrameType, event: str, value: object) -> Any:
            on_line(frame, event, value)
            if event == "return":
                call = stack.pop()
                call.line = frame.f_lineno
                call.returned = is_returning(frame)
                call.value = value
                if call.returned and count > _MOST_CALLS and len(stack) > 3:
                    stack[-1].children.pop()
                elif call.returned and eager:
                    with suppress(Exception):
                        call.text = self._value_text(value)
            return on_event

        return on_call

    def _value_text(self, value: object) -> str:
        if value is None:
            return ""
        if type(value) is tuple and len(value) == 2:  # a result beside a substitution or a store, which may be long
            bulky = [isinstance(part, dict | list) and not 2 < len(self.describer.value(part)) < 30 for part in value]
            if sum(bulky) == 1:
                value = value[bulky.index(False)]
        return self.describer.term(value) if self._is_term(value) else self.describer.value(value)

    def _choose_subjects(self, top: _Call) -> None:
        """A function is about the parameter that takes the most different terms, or else the deepest.

        A minor function that is given terms side by side, such as both branches of an if, is about none of them.
        """
        seen: dict[CodeType, dict[str, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
        calls = list(top.walk())[1:]
        for call in calls:
            for name, node in call.nodes.items():
                if self._is_term(node):
                    seen[call.code][name][id(node)] = len(self._paths.get(id(node), ((),))[0])
        reach = {code: max(map(len, terms.values())) for code, terms in seen.items()}
        for call in calls:
            terms = seen.get(call.code)
            if terms and not (self._has_peers(call) and sum(n >= reach[call.code] for n in reach.values()) > 1):
                best = max(terms, key=lambda name: (len(terms[name]), max(terms[name].values())))
                call.subject = call.nodes[best] if self._is_term(call.nodes.get(best)) else None
        for call in reversed([top, *calls]):
            call.children = [kept for c in call.children for kept in (c.children if c.subject is None else [c])]

    def _has_peers(self, call: _Call) -> bool:
        paths = sorted(
            self._paths[id(node)][0] for node in call.nodes.values() if self._is_term(node) and id(node) in self._paths
        )
        return any(inner[: len(outer)] != outer for outer, inner in pairwise(paths))

    def _subject_text(self, call: _Call) -> str:
        """A declaration that `show` has no helper for is known by the name that is passed along with it."""
        rule = self._rule_of(call.subject)
        if rule and call.names and self.shown and id(call.subject) not in self.describer.written:
            if call.names in self._declarations:
                return shorten(self._declarations[call.names], 80)
            if "name" in call.code.co_varnames[: call.code.co_argcount]:
                return f"{rule.name} {call.names[0]}"
        return self.describer.term(call.subject)

    def _judgement(self, call: _Call, depth: int) -> Judgement:
        rule = self._rule_of(call.subject)
        children = call.children
        if depth >= _DEEPEST:
            failed = [each for each in call.walk() if not each.returned][1:]
            children = failed[-1:] if depth == _DEEPEST else []
        result = self._value_text(call.value) if call.text is None else call.text
        if not result and call.code.co_name in self._speaking:
            result = "None"
        return Judgement(
            call.code.co_name,
            rule.name if rule else "",
            self._subject_text(call),
            self._paths[id(call.subject)][0] if id(call.subject) in self._paths else None,
            self.describer.context(call.environment) if call.context is None else call.context,
            result if call.returned else None,
            _place(call.code, call.line),
            [self._judgement(child, depth + 1) for child in children],
        )


def failure_of(error: BaseException) -> Failure:
    return Failure(type(error).__name__, shorten(attempt(str, error) or "", 400), next(iter(places_of(error)), None))


def places_of(error: BaseException) -> list[Place]:
    """The lines of the user's that an exception passed through, the innermost first."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return [_place(code, line) for code, line in frames[::-1] if is_user_file(code.co_filename)]


def place_of(function: object) -> Place | None:
    """The line on which a function begins."""
    code = code_of(function)
    place = code and _place(code, code.co_firstlineno)
    return place if place and place.text else None


def _place(code: CodeType, line: int) -> Place:
    return Place(code.co_filename, line, code.co_name, linecache.getline(code.co_filename, line).strip()[:200])


def _drop_side_questions(top: _Call, typing: bool, is_term: Callable[[object], bool]) -> None:
    """Drop calls that look something up or rewrite a term, unless they lead back to a function above them."""

    def is_aside(call: _Call) -> bool:
        if _SIDE_QUESTION.search(call.code.co_name) or isinstance(call.value, set | frozenset):
            return True
        if type(call.value) is bool:
            return typing and type(top.value) is not bool
        return typing and is_term(call.value) and not is_term(top.value)

    def visit(call: _Call, above: frozenset[str]) -> None:
        above |= {call.code.co_name}
        call.children = [
            child
            for child in call.children
            if not is_aside(child) or any(each.code.co_name in above for each in child.walk())
        ]
        for child in call.children:
            visit(child, above)

    for outermost in top.children:
        visit(outermost, frozenset())
    if len(top.children) > 1:
        top.children = [call for call in top.children if not is_aside(call)] or top.children


def _ranks(top: _Call) -> dict[str, tuple[int, bool]]:
    """By a function's name: how many nodes it was called on, and whether it ever returned anything."""
    subjects: dict[str, set[int]] = defaultdict(set)
    speaks = set()
    for call in list(top.walk())[1:]:
        subjects[call.code.co_name].add(id(call.subject))
        if call.value is not None:
            speaks.add(call.code.co_name)
    return {name: (len(nodes), name in speaks) for name, nodes in subjects.items()}


def _merged(call: _Call, ranks: dict[str, tuple[int, bool]]) -> list[_Call]:
    """The call, or what it delegated to: of two functions called on one node, the more widely used one stays."""

    def outranks(one: _Call, other: _Call) -> bool:
        return ranks[one.code.co_name] > ranks[other.code.co_name]

    children = [kept for child in call.children for kept in _merged(child, ranks)]
    handed_on = call.listed | set(map(id, call.nodes.values()))
    if any(id(child.subject) in handed_on and outranks(child, call) for child in children):
        return children
    call.children = []
    for child in children:
        if child.subject is call.subject and (child.code is not call.code or not child.children):
            if call.environment is None:
                call.environment, call.context = child.environment, child.context
            call.children += child.children
        elif child.children or not any(c.subject is child.subject and outranks(c, child) for c in children):
            call.children.append(child)
    return [call]

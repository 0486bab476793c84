"""Running one program under a tracer, and keeping each call of the user's code with its arm, arguments and result."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from types import FrameType
from typing import Any, NamedTuple

from tcverify.blame.arms import Arm, ArmFinder, Division
from tcverify.blame.silhouettes import Silhouettes, head_of, looks_like_a_type, parts_of
from tcverify.cpython import is_returning
from tcverify.explain.inspecting import attributes, is_variable
from tcverify.explain.inventory import is_of_types
from tcverify.explain.transcript import NodePath
from tcverify.explain.unifiers import SOLVER, SUBSTITUTION
from tcverify.explain.yielding import is_yielding, suspends
from tcverify.model.outcomes import Fault, Label
from tcverify.model.syntax import Dialect, Rule, Syntax, Tree
from tcverify.search.question import Question
from tcverify.search.runner import Runner

_MOST_STEPS = 3_000
_OPERATOR = re.compile(
    r"(bin|un|binary|unary)?_?(op|oper|operator|operation|opcode|prim|primitive|kind)", re.IGNORECASE
)


class Node(NamedTuple):
    """A term. One that was made during the run has no path and no tree."""

    value: object
    rule: Rule
    path: NodePath | None = None
    tree: Tree | None = None

    @property
    def operator(self) -> str:
        """The literal that says which operation it is, if one constructor stands for several."""
        if self.tree is None or not self.has_terms:
            return ""
        for index, child in enumerate(self.tree.children):
            word, name = child.rule.make, "".join(self.rule.field_names[index : index + 1])
            is_a_sign = type(word) is str and not word.isidentifier()
            if child.rule.kind == "atom" and (is_a_sign or _OPERATOR.fullmatch(name or self.rule.fields[index].name)):
                return str(word.name if isinstance(word, Enum) else word)
        return ""

    @property
    def operation(self) -> str:
        return f"{self.rule.name} {self.operator}".rstrip()

    @property
    def has_terms(self) -> bool:
        return any(rule.kind != "atom" for sort in self.rule.fields for rule in sort.rules)


@dataclass(eq=False, slots=True)
class Step:
    """One call of a function, or one turn of a loop in it that takes an arm."""

    arm: Arm
    division: Division
    arguments: list[object]
    caller: Step | None
    #: The caller's line.
    called_at: int = 0
    calls: list[Step] = field(default_factory=list)
    lines: set[int] = field(default_factory=set)
    last_line: int = 0
    result: object = None
    raised: bool = False
    #: The class of the latest exception in it.
    error: type | None = None

    @property
    def exit(self) -> str:
        """The statement at which it returned or raised."""
        return self.division.statement_at(self.last_line, self.arm)

    def walk(self) -> Iterator[Step]:
        stack = [self]
        while stack:
            yield (step := stack.pop())
            stack += step.calls[::-1]


@dataclass
class Recording:
    """A run. The outermost calls are divided among those who made them."""

    tree: Tree
    label: Label
    #: The checker that is under suspicion: on the program, and then on each term that a small step led to.
    checks: list[Step]
    #: The evaluator, with the predicates on its values.
    runs: list[Step]
    #: For `diff`, the checker that is right.
    reference: list[Step]
    #: The term that a value is, if it is one.
    node_of: Callable[[object], Node | None]
    #: The heads of the grammar's nodes that are no terms.
    annotations: frozenset[str]
    #: For `verify`, where nothing is a checker or an evaluator, and all calls count as `checks`.
    is_of_a_guarantee: bool = False
    silhouettes: Silhouettes = field(default_factory=Silhouettes)

    def type_from(self, result: object) -> object:
        """The type in what a checker returned, which may also hold some state or an elaborated term."""
        parts = parts_of(result)
        if len(parts) == 1:
            return parts[0]
        others = [part for part in parts if self.node_of(part) is None] or parts
        types = (part for part in others if head_of(part) in self.annotations or looks_like_a_type(part))
        return next(types, others[0])


def compares(question: Question) -> bool:
    """Whether the premise is a reference, and the conclusion the checker under suspicion."""
    return any(Fault.ACCEPTS_TOO_MUCH in goal for goal in question.goals)


class Recorder:
    def __init__(self, syntax: Syntax) -> None:
        self._finder = ArmFinder()
        whole = syntax.whole or syntax
        sorts = [sort for sort in whole.sorts if not is_of_types(sort, whole)]
        #: The builders of terms, by id. A sketch has rules of its own for them, and a type may have a term's name.
        self._terms = {id(rule.make) for sort in sorts for rule in sort.rules if rule.kind == "node"}
        mixed = [sort for sort in sorts if any(rule.kind == "node" for rule in sort.rules)]
        #: The literals that stand where a term may.
        self._words = {rule.make for sort in mixed for rule in sort.rules if type(rule.make) is str}
        #: By `head_of` what they make, if that is an instance of theirs or a tuple that is tagged with their name.
        heads = {
            rule.make.__name__ if isinstance(rule.make, type) else f"({rule.name})": rule
            for rule in whole.constructors
            if getattr(rule.make, "__module__", "") != "builtins"
        }
        self._rules = {head: rule for head, rule in heads.items() if id(rule.make) in self._terms}
        self._annotations = frozenset(heads.keys() - self._rules.keys())

    def record(self, runner: Runner, tree: Tree) -> Recording:
        """The runner must have run the program before, so that no function is still a stub."""
        question, nodes = runner.question, dict[int, Node]()
        stages: tuple[list[Step], list[Step]] = [], []

        def traced(function: Callable[..., Any], outermost: list[Step]) -> Callable[..., Any]:
            def call(*arguments: object) -> object:
                before = sys.gettrace()
                sys.settrace(_Tracing(self._finder, outermost).on_call)
                try:
                    return function(*arguments)
                finally:
                    sys.settrace(before)

            return call

        def make(tree: Tree, dialect: Dialect | None) -> object:
            return self._build(tree, (), dialect or {}, nodes)

        def node_of(value: object) -> Node | None:
            if id(value) not in nodes and (rule := self._rules.get(head_of(value))):
                nodes[id(value)] = Node(value, rule)
            return nodes.get(id(value))

        premise, conclusion = traced(question.premise, stages[0]), traced(question.conclusion, stages[1])
        runner.question = replace(question, premise=premise, conclusion=conclusion, excuse=None)
        try:
            label = runner.run_built(make, tree).label
        finally:
            runner.question = question
        first, second = stages
        if compares(question):
            return Recording(tree, label, second, [], first, node_of, self._annotations)
        if any(Fault.GUARANTEE_FAILS in goal for goal in question.goals):
            return Recording(tree, label, first + second, [], [], node_of, self._annotations, is_of_a_guarantee=True)
        # A small-step run calls the checker again, but never first. A driver that both share tells nothing.
        entries = {step.division.definition for step in first} - {step.division.definition for step in second[:1]}
        checks = first + [step for step in second if step.division.definition in entries]
        runs = [step for step in second if step not in checks]
        silhouettes = Silhouettes(_substitution(first) if checks == first else None)  # another check reuses the names
        return Recording(tree, label, checks, runs, [], node_of, self._annotations, silhouettes=silhouettes)

    def _build(self, tree: Tree, path: NodePath, dialect: Dialect, nodes: dict[int, Node]) -> object:
        rule = tree.rule
        if rule.kind == "atom":
            made = dialect.get(rule, rule.make)
            if type(made) is str and made in self._words:
                nodes[id(made)] = Node(made, rule, path, tree)
            return made
        children = [self._build(child, (*path, index), dialect, nodes) for index, child in enumerate(tree.children)]
        made = rule.apply(children, dialect.get(rule))
        if id(rule.make) in self._terms and not isinstance(made, int | None):
            nodes[id(made)] = Node(made, rule, path, tree)
        return made


def _substitution(checks: list[Step]) -> dict[object, object]:
    """From the tables that a unifier returned, was given, or keeps in its object."""
    tables: dict[int, dict[object, object]] = {}
    for step in (step for check in checks for step in check.walk() if SOLVER.search(step.arm.function)):
        given = dict(zip(step.division.parameters, step.arguments, strict=False))
        for name, table in (given | attributes(given.get("self")) | {"solution": step.result}).items():
            if isinstance(table, dict) and (SUBSTITUTION.search(name) or all(map(is_variable, table))):
                tables[id(table)] = table
    return {key: type_ for table in tables.values() for key, type_ in table.items()}


class _Frame:
    """The tracer of one call. `first` is the call's own step, and `step` that of the turn which it is in."""

    __slots__ = (
        "division",
        "error",
        "first",
        "is_a_generator",
        "is_over",
        "is_unwinding",
        "last_line",
        "stack",
        "step",
    )

    def __init__(self, step: Step, stack: list[_Frame], is_a_generator: bool) -> None:
        self.division, self.first, self.step, self.stack, self.last_line = step.division, step, step, stack, 0
        #: The class of the latest exception since it was called or resumed, and whether no line has run since that.
        self.error: type | None = None
        self.is_unwinding, self.is_over, self.is_a_generator = False, False, is_a_generator

    def on_event(self, frame: FrameType, event: str, value: Any) -> Any:
        division, step = self.division, self.step
        if self.is_over:
            return None
        if event == "line" and (line := frame.f_lineno) != division.heading:
            spot, previous, self.last_line = division.spots.get(line), self.last_line, line
            self.is_unwinding = False
            if spot is None:
                step.lines.add(line)
            elif not spot.is_test:
                is_a_new_turn = previous in division.spots and division.spots[previous].is_test and line in step.lines
                if step.arm is not spot.arm or is_a_new_turn:
                    step = self._enter(frame, step, spot.arm, spot.subject)
                step.lines.add(line)
        elif event == "return":
            spot = division.spots.get(self.last_line)
            if spot is not None and spot.arm is not step.arm and spot.arm.line == spot.arm.end_line:
                self._enter(frame, step, spot.arm, spot.subject)  # its test and its body share a line
            if not is_yielding(frame, value, self.error is not None):
                raised = value is None and not is_returning(frame)
                if self.error is GeneratorExit:  # it is closed, perhaps because what it yielded led to an exception
                    raised = any(each.is_unwinding for each in self.stack if not each.is_a_generator)
                while not self.is_a_generator and self.stack[-1] is not self:
                    self.stack[-1].end(None, raised)  # a generator that it leaves suspended
                self.end(value, raised)
            self.error = None
        elif event == "exception" and (value[0] is not StopIteration or not self.is_a_generator):
            step.error, self.error, self.is_unwinding = value[0], value[0], True
        return self.on_event

    def end(self, result: object, raised: bool) -> None:
        is_the_turns = raised or not self.division.is_after_a_loop(self.last_line, self.step.arm)
        for step in (self.step, self.first) if is_the_turns else (self.first,):
            step.result, step.last_line, step.raised = result, self.last_line, raised
        self.stack.remove(self)
        self.is_over = True

    def _enter(self, frame: FrameType, step: Step, arm: Arm, subject: str) -> Step:
        """The call becomes one of the arm. If it dispatches on something else than a parameter, a new step does."""
        first = self.first
        if not subject or subject in self.division.parameters:
            if first.arm is self.division.whole or step.arm.line < arm.line <= step.arm.end_line:
                step.arm = arm
                return step
            arguments = first.arguments
        else:
            term = frame.f_locals.get(subject)
            if first.arm is self.division.whole and not first.calls and _is_a_tag(term):
                step.arm = arm
                return step
            arguments = [term, *first.arguments[1:]]
        self.step = step = Step(arm, self.division, arguments, first)
        first.calls.append(step)
        return step


def _is_a_tag(value: object) -> bool:
    return isinstance(value, str | int | type | Enum)


class _Tracing:
    def __init__(self, finder: ArmFinder, outermost: list[Step]) -> None:
        self._finder, self._outermost, self._left = finder, outermost, _MOST_STEPS
        self._stack: list[_Frame] = []

    def on_call(self, frame: FrameType, _event: str, _: object) -> Any:
        if frame.f_trace is not None:  # a generator is resumed
            return frame.f_trace
        division, stack = self._finder.division(frame.f_code), self._stack
        if division is None or not self._left:
            return None
        self._left -= 1
        given, caller = frame.f_locals, stack[-1].step if stack else None
        step = Step(division.whole, division, [given.get(name) for name in division.parameters], caller)
        step.called_at = stack[-1].last_line if stack else 0
        (caller.calls if caller else self._outermost).append(step)
        stack.append(tracer := _Frame(step, stack, suspends(frame.f_code)))
        return tracer.on_event

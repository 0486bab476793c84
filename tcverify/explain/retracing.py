"""Replaying one program under the tracer, in a worker. A failure here costs the explanation, never the verdict."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tcverify.errors import InternalError, Stopped
from tcverify.explain.tracer import Tracer, failure_of
from tcverify.explain.transcript import Explanation, NodePath, Trace
from tcverify.model.consulting import Conversation, patience_for
from tcverify.model.definition import IllTyped, Language, Stuck
from tcverify.model.hints import SIGNALS
from tcverify.model.judging import running
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.syntax import Dialect, Syntax, Tree, subtrees
from tcverify.runtime.pool import stream
from tcverify.runtime.workers import Task

#: How long one stage may take, and how much it may allocate.
_SECONDS, _BYTES = 4.0, 512 << 20
_LONGEST_LISTING, _LONGEST_STEP = 6000, 300


def explain(
    language: Language, syntax: Syntax, tree: Tree, fuel: int, unchecked: bool = False, dialect: Dialect | None = None
) -> Explanation:
    """Check and run a program, and say how it went. If `unchecked`, run it even though the checker rejects it.

    A language without semantics is only checked. Whatever hangs or crashes is left out of the explanation.
    """

    def replay(show: Callable[..., str] | None) -> tuple[Explanation, bool]:
        seconds = _SECONDS + patience_for(language.commands)
        return _latest(lambda: _Replay(language, syntax, tree, show, dialect).stages(fuel, unchecked), seconds)

    explanation, finished = replay(language.show)
    if not finished and language.show is not None:  # `show` may be what hangs
        plain, finished = replay(None)
        if finished or explanation.typing is None:
            plain.shown = explanation.shown
            return plain
    return explanation


def explain_guarantee(
    assume: Callable[..., object], guarantee: Callable[..., object], syntax: Syntax, tree: Tree
) -> Explanation:
    """How the guarantee of a general query fails."""

    def stages() -> Iterator[Explanation]:
        tracer = Tracer(syntax, tree)
        assume(tracer.program)
        run = tracer.trace(guarantee, tracer.program, typing=False)[0]
        message = f"the guarantee raised {run.failure}" if run.failure else "the guarantee returned False"
        place = run.failure.place if run.failure else run.root.place
        yield Explanation(run=run, message=message, place=place, culprit=_culprit(run))

    return _latest(stages)[0]


def _latest(stages: Callable[[], Iterator[Explanation]], seconds: float = _SECONDS) -> tuple[Explanation, bool]:
    """The last explanation that a worker sent, and whether the worker got to the end."""
    latest = Explanation()
    with contextlib.suppress(Stopped, InternalError, RecursionError):
        for item in stream(Task(stages, memory=_BYTES, patience=(seconds, seconds))):
            latest = item if isinstance(item, Explanation) else latest
        return latest, True
    return latest, False


def _culprit(trace: Trace) -> NodePath | None:
    return next((each.path for each in trace.failing[::-1] if each.path is not None), None)


class _Replay:
    """Runs the language as a search does, with a tracer around each of its functions."""

    def __init__(
        self, language: Language, syntax: Syntax, tree: Tree, show: Callable[..., str] | None, dialect: Dialect | None
    ) -> None:
        self.language, self.tree = language, tree
        Conversation(syntax, lambda: tree).begin()
        self.tracer = Tracer(syntax, tree, show, dialect)
        self.describer = self.tracer.describer
        self.explanation = Explanation(self.tracer.shown and self.tracer.shown.strip("\n")[:_LONGEST_LISTING])
        #: The term or the value that the run has come to.
        self.current: object = self.tracer.program
        #: What the evaluator, or the latest step, raised; and what any other function of the language did.
        self.run_error: BaseException | None = None
        self.other_error: BaseException | None = None

    def stages(self, fuel: int, unchecked: bool) -> Iterator[Explanation]:
        language, explanation, program = self.language, self.explanation, self.tracer.program
        yield explanation
        explanation.typing, type_, error = self.check(program)
        if error is not None:
            self.blame(explanation.typing, error, language.rejects)
        yield explanation
        runs = error is None or (unchecked and isinstance(error, language.rejects))
        if runs and (language.evaluate or language.step):
            if language.step and not language.elaborate:
                explanation.steps.append((self.describer.term(program, _LONGEST_STEP), explanation.type or ""))
            label = None
            with contextlib.suppress(*SIGNALS):
                label = running(self.traced(), fuel, typed=error is None)(program, type_)
            self.describe(label)
            yield explanation

    def check(self, term: object) -> tuple[Trace, object, BaseException | None]:
        """Trace the checker. If it returns an elaborated term beside the type, the trace's result is the type."""
        trace, type_, error = self.tracer.trace(self.language.typecheck, term, typing=True)
        if self.language.elaborate and trace.root.result and trace.root.result in (trace.result or ""):
            trace.result = trace.root.result
        return trace, type_, error

    def traced(self) -> Language:
        language, explanation, steps = self.language, self.explanation, self.explanation.steps

        def run(term: object) -> object:
            semantics = language.step or language.evaluate
            assert semantics is not None
            explanation.run, self.current, self.run_error = self.tracer.trace(semantics, term, typing=False)
            if self.run_error is not None:
                raise self.run_error
            if language.step and self.current is not None:
                steps.append((self.describer.term(self.current, _LONGEST_STEP), ""))
            return self.current

        def typecheck(term: object) -> object:
            """It is not traced, since only the last term's derivation may be shown."""
            text = None
            try:
                type_ = language.typecheck(term)
                text = self.describer.result(type_, _LONGEST_STEP)
                return type_
            finally:
                if len(steps) > 1:  # before the first step, it is only asked whether it can check elaborated terms
                    steps[-1] = steps[-1][0], text

        def elaborate(program: object, checked: object) -> object:
            assert language.elaborate is not None
            if program is not self.tracer.program:
                return language.elaborate(program, checked)
            self.current = watched(language.elaborate, program, checked)
            self.describer.adopt(self.current)
            explanation.elaborated = self.describer.term(self.current, _LONGEST_LISTING)
            if language.step:
                steps.append((self.describer.term(self.current, _LONGEST_STEP), explanation.type))
            return self.current

        def watched(function: Callable[..., object], *arguments: object) -> object:
            try:
                return function(*arguments)
            except BaseException as error:
                self.other_error = error
                raise

        others = {name: getattr(language, name) for name in ("is_value", "has_type", "conforms")}
        functions: dict[str, Any] = {name: partial(watched, each) for name, each in others.items() if each}
        functions["step" if language.step else "evaluate"] = run
        return replace(language, typecheck=typecheck, elaborate=elaborate if language.elaborate else None, **functions)

    def describe(self, label: Label | None) -> None:
        explanation, steps = self.explanation, self.language.step is not None
        if self.other_error is not None:
            failure = failure_of(self.other_error)
            explanation.message, explanation.place = str(failure), failure.place
        elif explanation.run and steps and (self.run_error is not None or label == Fault.STUCK):
            self.stuck(explanation.run, self.run_error)
        elif explanation.run and self.run_error is not None:
            self.blame(explanation.run, self.run_error, (Stuck,))
            if explanation.culprit is None:  # what ran was made from the program
                explanation.culprit = _only(self.tree, explanation.run.failing[-1].constructor)
        elif explanation.run and label == Fault.STUCK:
            self.conclude(f"the result, {explanation.run.result}, is not a value")
        elif label in (Fault.NOT_PRESERVED, Fault.CHECKER_CRASH):
            self.lost_its_type()
        elif label in (Ending.FINE, Fault.WRONG_TYPE):
            describe = self.describer.term if self.describer.rule_of(self.current) else self.describer.value
            explanation.value = explanation.plain_value = describe(self.current, 400)
            if type(self.current) in (str, list):
                explanation.value = self.describer.outcome(self.current, 400)
            if label == Fault.WRONG_TYPE:
                self.conclude(f"the result, {explanation.value}, does not have the type {explanation.type}")

    def blame(self, trace: Trace, error: BaseException, expected: tuple[type[BaseException], ...]) -> None:
        """An exception that the language means to raise speaks for itself; any other is named."""
        assert trace.failure is not None
        plain = isinstance(error, expected) and (
            isinstance(error, IllTyped | Stuck) or type(error).__module__ != "builtins"
        )
        self.explanation.message = (plain and trace.failure.message) or str(trace.failure)
        self.explanation.place, self.explanation.culprit = trace.failure.place, _culprit(trace)

    def lost_its_type(self) -> None:
        explanation, (typing, _, error) = self.explanation, self.check(self.current)
        explanation.retyping, when = typing, f"after step {len(explanation.steps) - 1}"
        if error is None:
            self.conclude(f"{when}, the type is {explanation.steps[-1][1]} instead of {explanation.steps[-2][1]}")
        else:
            self.blame(typing, error, self.language.rejects)
            verb = "rejects" if isinstance(error, self.language.rejects) else "crashes on"
            explanation.message = f"{when}, the checker {verb} the term: {explanation.message}"

    def stuck(self, run: Trace, error: BaseException | None) -> None:
        explanation = self.explanation
        if error is None:
            last = run.root
            while last.premises and last.premises[-1].result in ("", "None"):
                last = last.premises[-1]
            explanation.message, explanation.place, explanation.culprit = (
                f"no rule applies to {last.term}",
                last.place,
                last.path,
            )
        else:
            self.blame(run, error, (Stuck,))
            last = run.failing[-1]
        if last.path is None:  # a step rebuilt the node, so it is known only if there was just one of its kind
            explanation.culprit = _only(self.tree, last.constructor)

    def conclude(self, message: str) -> None:
        """A failure that no exception marks is laid at the line that returned the result."""
        self.explanation.message, self.explanation.place = (
            message,
            self.explanation.run.origin if self.explanation.run else None,
        )


def _only(tree: Tree, constructor: str) -> NodePath | None:
    """The path of the one node with this constructor, if there is exactly one."""
    if not constructor:
        return None
    holders = [
        i for i, child in enumerate(tree.children) if any(node.rule.name == constructor for node in subtrees(child))
    ]
    if tree.rule.name == constructor:
        return None if holders else ()
    below = _only(tree.children[holders[0]], constructor) if len(holders) == 1 else None
    return None if below is None else (holders[0], *below)

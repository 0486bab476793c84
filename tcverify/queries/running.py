"""`run`: one program, on CPython, with the fuel and the verdicts of a search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from tcverify.engines.question import FINE, OUT_OF_FUEL, SKIPPED, SWALLOWED, UNDECIDED, Question
from tcverify.engines.worker import WorkerLost, isolated
from tcverify.language.definition import Language
from tcverify.language.syntax import Syntax, Tree
from tcverify.queries.completeness import completeness_question
from tcverify.queries.explaining import explain
from tcverify.queries.explanation import Explanation
from tcverify.queries.soundness import checking, soundness_question

#: With a finding's kinds, ALLOWED and OUT_OF_FUEL, these are the ways in which `run` can end.
VALUE, WELL_TYPED, ILL_TYPED, DISCARDED = "value", "well-typed", "ill-typed", "discarded"


@dataclass(frozen=True)
class Run:
    outcome: str
    explanation: Explanation


def run_program(
    language: Language, syntax: Syntax, tree: Tree, fuel: int, timeout: float | None, unchecked: bool = False
) -> Run:
    """Check a program and run it; if `unchecked`, even when it is rejected. Without semantics, only check it."""
    runs = bool(language.evaluate or language.step) or unchecked
    question = soundness_question(language, syntax, fuel) if runs else Question(syntax, checking(language), _fine, ())
    try:
        label = _label(question, tree, fuel, timeout)
        label = SKIPPED if label == SWALLOWED else label
        if label == SKIPPED and unchecked:
            label = _label(completeness_question(language, syntax, fuel), tree, fuel, timeout)
            label = SKIPPED if label == FINE else label
    except (TimeoutError, WorkerLost) as error:
        return Run(OUT_OF_FUEL, Explanation(message=f"the run {str(error) or f'timed out after {timeout:g} s'}"))
    if label == UNDECIDED:
        return Run(OUT_OF_FUEL, Explanation(message=f"the checker ran out of fuel ({fuel}); try a larger --fuel"))
    if label == OUT_OF_FUEL:
        told = explain(replace(language, evaluate=None, step=None), syntax, tree, fuel)
        return Run(label, replace(told, message=f"out of fuel ({fuel}); it loops, or needs a larger --fuel"))
    told = explain(language, syntax, tree, fuel, unchecked)
    if label == SKIPPED:
        failure = told.typing and told.typing.failure
        if failure and failure.exception != "Discarded":
            return Run(ILL_TYPED, told)
        return Run(DISCARDED, replace(told, message="assume(), or a constructor, rules the program out"))
    if label == FINE:
        label = VALUE if runs else WELL_TYPED
    return Run(label, told)


def _fine(program: Any, type_: Any) -> str:
    return FINE


def _label(question: Question, tree: Tree, fuel: int, timeout: float | None) -> str:
    def run() -> str:
        from tcverify.engines.native.runner import Runner

        return Runner(question, fuel).run(tree).label

    return isolated(run, timeout)

"""The questions behind `check` and `verify`. The functions made here are run natively and symbolically."""

from __future__ import annotations

from collections.abc import Callable

from tcverify.errors import UsageError
from tcverify.model.definition import Language
from tcverify.model.hints import SIGNALS
from tcverify.model.judging import checking, running
from tcverify.model.outcomes import GOES_WRONG, Ending, Fault, Label
from tcverify.model.syntax import Syntax
from tcverify.search.question import Functions, Question, Tag
from tcverify.soundness.diagnosis import diagnosis, diagnosis_of_a_guarantee, swallowed_slips

NOTHING_TO_ELABORATE = "a rejected program cannot be run, because `elaborate` needs what the checker returns"


def soundness_question(language: Language, syntax: Syntax, fuel: int) -> Question:
    """Is there a well-typed program that goes wrong, or any program that crashes the checker?"""
    premise = checking(language, swallowed_slips(language))
    goals: tuple[frozenset[Tag], ...] = (GOES_WRONG,)
    functions = None
    if language.evaluate is not None and language.elaborate is None:  # the rules pair each term with its own run
        semantics = language.evaluate, language.allowed, language.is_value, language.has_type
        functions = Functions(goals, language.typecheck, language.rejects, *semantics)
    return Question(syntax, premise, running(language, fuel), goals, diagnose=diagnosis(language), functions=functions)


def completeness_question(language: Language, syntax: Syntax, fuel: int) -> Question:
    """Is there a program that the checker rejects, but that runs to a value?"""
    if language.elaborate is not None:
        raise UsageError(f"{NOTHING_TO_ELABORATE}, so completeness cannot be checked")
    well_typed, run = checking(language), running(language, fuel, typed=False)

    def premise(program: object) -> tuple[Label, object]:
        label = well_typed(program)[0]
        return label if label == Fault.CHECKER_CRASH else Ending.ADMITTED, label == Ending.ADMITTED

    def conclusion(program: object, accepted: bool) -> Label:
        if accepted:
            return Ending.FINE
        label = run(program, None)
        if label == Ending.FINE:
            return Fault.SAFE_BUT_REJECTED
        return label if label == Ending.OUT_OF_FUEL else Ending.FINE

    return Question(syntax, premise, conclusion, (frozenset({Fault.SAFE_BUT_REJECTED, Fault.CHECKER_CRASH}),))


def general_question(syntax: Syntax, assume: Callable[..., object], guarantee: Callable[..., object]) -> Question:
    """Is there a program for which `assume` holds and `guarantee` does not?"""

    def holds(function: Callable[..., object], program: object) -> bool:
        try:
            return function(program) is not False
        except SIGNALS:
            raise
        except BaseException:
            return False

    def premise(program: object) -> tuple[Label, object]:
        return Ending.ADMITTED if holds(assume, program) else Ending.SKIPPED, None

    def conclusion(program: object, _: object) -> Label:
        return Ending.FINE if holds(guarantee, program) else Fault.GUARANTEE_FAILS

    goals: tuple[frozenset[Tag], ...] = (frozenset({Fault.GUARANTEE_FAILS}),)
    return Question(syntax, premise, conclusion, goals, diagnose=diagnosis_of_a_guarantee(guarantee))

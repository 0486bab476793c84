"""The questions behind `check` and `verify`. The functions made here are run natively and symbolically."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tcverify.engines.question import ADMITTED, ALLOWED, FINE, OUT_OF_FUEL, SKIPPED, SWALLOWED, Question
from tcverify.errors import UsageError
from tcverify.language.definition import Language, Stuck
from tcverify.language.hints import SIGNALS
from tcverify.language.syntax import Syntax
from tcverify.queries.diagnosis import diagnosis, swallowed_slips

STUCK = "stuck"
CRASH = "crash"
WRONG_TYPE = "wrong-type"
NOT_PRESERVED = "not-preserved"
CHECKER_CRASH = "checker-crash"
GOES_WRONG = frozenset({STUCK, CRASH, WRONG_TYPE, NOT_PRESERVED, CHECKER_CRASH})
GUARANTEE_FAILS = "guarantee-fails"


def checking(language: Language, slips: tuple[type[BaseException], ...] = ()) -> Callable[[Any], tuple[str, Any]]:
    """The checker as a premise: ADMITTED with the type, SKIPPED, CHECKER_CRASH, or SWALLOWED for one of `slips`."""
    typecheck, rejects = language.typecheck, language.rejects

    def well_typed(program: Any) -> tuple[str, Any]:
        try:
            return ADMITTED, typecheck(program)
        except SIGNALS:
            raise
        except slips:
            return SWALLOWED, None
        except rejects:
            return SKIPPED, None
        except BaseException:
            return CHECKER_CRASH, None

    return well_typed


def running(language: Language, fuel: int, typed: bool = True) -> Callable[[Any, Any], str]:
    """The semantics as a conclusion about a program and its type. Unless `typed`, the program may have none."""
    evaluate, step, is_value = language.evaluate, language.step, language.is_value
    has_type, conforms, allowed = language.has_type if typed else None, language.conforms, language.allowed
    if evaluate is None and step is None:
        raise UsageError("the language has no evaluate or step, so it can be diffed but not checked or run")
    well_typed = checking(language)
    allowed_stuck = tuple(cls for cls in allowed if issubclass(cls, Stuck))  # a base class of Stuck does not name it

    def big_step(program: Any, type_: Any) -> str:
        assert evaluate is not None
        value = evaluate(program)
        if is_value is not None and not is_value(value):
            return STUCK
        return FINE if has_type is None or has_type(value, type_) else WRONG_TYPE

    def small_steps(term: Any, type_: Any) -> str:
        assert step is not None and is_value is not None
        current, steps = type_, 0
        while not is_value(term):
            if steps == fuel:
                return OUT_OF_FUEL
            steps += 1
            term = step(term)
            if term is None:
                return STUCK
            if not typed:
                continue
            label, following = well_typed(term)
            if label == CHECKER_CRASH:
                return CHECKER_CRASH
            if label == SKIPPED or not conforms(following, current):
                return NOT_PRESERVED
            current = following
        return FINE if has_type is None or has_type(term, type_) else WRONG_TYPE

    run = big_step if step is None else small_steps

    def goes_right(program: Any, type_: Any) -> str:
        try:
            return run(program, type_)
        except SIGNALS:
            raise
        except allowed_stuck:
            return ALLOWED
        except Stuck:
            return STUCK
        except allowed:
            return ALLOWED
        except BaseException:
            return CRASH

    return goes_right


def soundness_question(language: Language, syntax: Syntax, fuel: int) -> Question:
    """Is there a well-typed program that goes wrong, or any program that crashes the checker?"""
    premise = checking(language, swallowed_slips(language))
    return Question(syntax, premise, running(language, fuel), (GOES_WRONG,), diagnose=diagnosis(language))


def general_question(syntax: Syntax, assume: Callable[[Any], Any], guarantee: Callable[[Any], Any]) -> Question:
    """Is there a program for which `assume` holds and `guarantee` does not?"""

    def holds(function: Callable[[Any], Any], program: Any) -> bool:
        try:
            return function(program) is not False
        except SIGNALS:
            raise
        except BaseException:
            return False

    def premise(program: Any) -> tuple[str, Any]:
        return ADMITTED if holds(assume, program) else SKIPPED, None

    def conclusion(program: Any, _: Any) -> str:
        return FINE if holds(guarantee, program) else GUARANTEE_FAILS

    return Question(syntax, premise, conclusion, (frozenset({GUARANTEE_FAILS}),))

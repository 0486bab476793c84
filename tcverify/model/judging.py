"""What it means for a program to be well typed, and to go wrong. Every engine, and every explanation, runs these."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from tcverify.errors import UsageError
from tcverify.model.definition import Language, Stuck
from tcverify.model.hints import SIGNALS, assume
from tcverify.model.outcomes import Ending, Fault, Label

#: Given a program. With ADMITTED comes what the conclusion is given beside it, such as the type.
Premise: TypeAlias = Callable[[Any], tuple[Label, object]]
Conclusion: TypeAlias = Callable[[Any, Any], Label]


def checking(language: Language, slips: tuple[type[BaseException], ...] = ()) -> Premise:
    """The checker as a premise: ADMITTED with the type, SKIPPED, CHECKER_CRASH, or SWALLOWED for one of `slips`."""
    typecheck, rejects = language.typecheck, language.rejects

    def well_typed(program: object) -> tuple[Label, object]:
        try:
            return Ending.ADMITTED, typecheck(program)
        except SIGNALS:
            raise
        except slips:
            return Ending.SWALLOWED, None
        except rejects:
            return Ending.SKIPPED, None
        except BaseException:
            return Fault.CHECKER_CRASH, None

    return well_typed


def running(language: Language, fuel: int, typed: bool = True) -> Conclusion:
    """The semantics as a conclusion about a program and its type.

    Unless `typed`, the program may have none. It is then discarded if it cannot run without: see `runs_untyped`.
    """
    evaluate, step, is_value, elaborate = language.evaluate, language.step, language.is_value, language.elaborate
    has_type, conforms, allowed = language.has_type if typed else None, language.conforms, language.allowed
    if evaluate is None and step is None:
        raise UsageError("the language has no evaluate or step, so it can be diffed but not checked or run")
    if not typed and not runs_untyped(language):
        return _never_run
    well_typed, compares_whole_results = checking(language), conforms is operator.eq
    allowed_stuck = tuple(cls for cls in allowed if issubclass(cls, Stuck))  # a base class of Stuck does not name it

    def big_step(program: object, type_: object) -> Label:
        assert evaluate is not None
        value = evaluate(program)
        if is_value is not None and not is_value(value):
            return Fault.STUCK
        return Ending.FINE if has_type is None or has_type(value, type_) else Fault.WRONG_TYPE

    def is_typed_as_a_program(core: object, type_: object) -> bool:
        """Whether the checker can speak for preservation after elaboration, which may leave its language."""
        assert elaborate is not None
        label, again = well_typed(core)
        if label != Ending.ADMITTED or not conforms(again, type_):
            return False
        return not (compares_whole_results and _is_taken_from(elaborate, type_, core))

    def small_steps(term: object, type_: object) -> Label:
        assert step is not None and is_value is not None
        current, steps = type_, 0
        retypes = typed and (elaborate is None or is_typed_as_a_program(term, type_))
        while not is_value(term):
            if steps == fuel:
                return Ending.OUT_OF_FUEL
            steps += 1
            term = step(term)
            if term is None:
                return Fault.STUCK
            if not retypes:
                continue
            label, following = well_typed(term)
            if label == Fault.CHECKER_CRASH:
                return Fault.CHECKER_CRASH
            if label == Ending.SKIPPED or not conforms(following, current):
                return Fault.NOT_PRESERVED
            current = following
        return Ending.FINE if has_type is None or has_type(term, type_) else Fault.WRONG_TYPE

    run = big_step if step is None else small_steps

    def goes_right(program: object, type_: object) -> Label:
        try:
            return run(program if elaborate is None else elaborate(program, type_), type_)
        except SIGNALS:
            raise
        except allowed_stuck:
            return Ending.ALLOWED
        except Stuck:
            return Fault.STUCK
        except allowed:
            return Ending.ALLOWED
        except BaseException:
            return Fault.CRASH

    return goes_right


def runs_untyped(language: Language) -> bool:
    """Whether a rejected program can be run. Elaboration needs what the checker returned, and it returned nothing."""
    return language.elaborate is None and (language.evaluate or language.step) is not None


def _never_run(program: object, type_: object) -> Label:
    assume(False)
    return Ending.SKIPPED


def _is_taken_from(elaborate: Callable[[Any, Any], object], checked: object, core: object) -> bool:
    """Whether the checker's result holds the elaborated term, and so differs after every step."""
    try:
        return bool(elaborate(None, checked) == core)
    except Exception:
        return False


def always_fine(program: object, type_: object) -> Label:
    """The conclusion for a question that is only about the premise."""
    return Ending.FINE


def checker_only(language: Language) -> Language:
    return replace(language, evaluate=None, step=None, elaborate=None)

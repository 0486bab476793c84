"""The questions behind `diff`. The functions made here are run natively and symbolically."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tcverify.engines.question import ADMITTED, ALLOWED, FINE, OUT_OF_FUEL, SKIPPED, Question
from tcverify.language.definition import Language
from tcverify.language.hints import SIGNALS, sometimes
from tcverify.language.syntax import Dialect, Syntax
from tcverify.queries.diagnosis import diagnosis
from tcverify.queries.soundness import CHECKER_CRASH, checking, running
from tcverify.queries.students import Student

ACCEPTS_TOO_MUCH = "accepts-too-much"
REJECTS_TOO_MUCH = "rejects-too-much"
DIFFERENT_TYPE = "different-type"
DOES_NOT_TERMINATE = "does-not-terminate"
KINDS = ACCEPTS_TOO_MUCH, REJECTS_TOO_MUCH, DIFFERENT_TYPE, CHECKER_CRASH, DOES_NOT_TERMINATE
REFERENCE_CRASH = "reference-crash"
GOES_WRONG = "goes-wrong"
#: The `sometimes` label of a program that the reference accepts.
ACCEPTED = "the reference accepts"


class _Unbuilt(NamedTuple):
    make: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def _unbuilt(make: Any, /, *arguments: Any, **keywords: Any) -> _Unbuilt:
    return _Unbuilt(make, arguments, keywords)


def _built(part: Any) -> Any:
    if type(part) is _Unbuilt:
        return part.make(*[_built(each) for each in part.arguments], **{k: _built(v) for k, v in part.keywords.items()})
    return type(part)([_built(each) for each in part]) if type(part) in (tuple, list) else part


def student_checker(student: Student, syntax: Syntax) -> tuple[Callable[[Any], Any], Dialect]:
    """The student's checker, and the constructors of the program that it is to be given.

    An engine skips a program that a constructor refuses to build. If it is the student's constructor, that would
    hide a fault, so constructors that do any work of their own are called as part of the checker.
    """
    from tcverify.engines.native.layout import is_inert, layout_of

    dialect, typecheck = student.dialect(syntax), student.typecheck
    if all(rule.kind == "atom" or layout_of(rule, make) or is_inert(rule, make) for rule, make in dialect.items()):
        return typecheck, dialect

    def build_and_check(program: Any) -> Any:
        return typecheck(_built(program))

    deferred = {rule: partial(_unbuilt, dialect.get(rule, rule.make)) for rule in syntax.constructors}
    return build_and_check, {**dialect, **deferred}


def diff_question(student: Student, reference: Language, syntax: Syntax) -> Question:
    """On which programs do the checkers disagree? There is a goal for each of `KINDS`, and one for REFERENCE_CRASH."""
    typecheck, dialect = student_checker(student, syntax)
    expected = checking(reference)
    answered = checking(replace(reference, typecheck=typecheck, rejects=student.rejects))
    same_type, translate = reference.same_type, student.translate

    def premise(program: Any) -> tuple[str, Any]:
        label, type_ = expected(program)
        sometimes(label == ADMITTED, ACCEPTED)
        return REFERENCE_CRASH if label == CHECKER_CRASH else ADMITTED, (label == ADMITTED, type_)

    def conclusion(program: Any, verdict: Any) -> str:
        accepted, wanted = verdict
        label, type_ = answered(program)
        if label == CHECKER_CRASH:
            return CHECKER_CRASH
        if label == SKIPPED:
            return REJECTS_TOO_MUCH if accepted else FINE
        if not accepted:
            return ACCEPTS_TOO_MUCH
        try:
            return FINE if same_type(type_ if translate is None else translate(type_), wanted) else DIFFERENT_TYPE
        except SIGNALS:
            raise
        except BaseException:  # what the student returned is not a type at all
            return DIFFERENT_TYPE

    goals = tuple(frozenset({kind}) for kind in (*KINDS, REFERENCE_CRASH))
    diagnose = diagnosis(replace(reference, evaluate=None), rejected=(FINE,))
    return Question(syntax, premise, conclusion, goals, DOES_NOT_TERMINATE, dialect, diagnose, ACCEPTED)


def harm_question(student: Student, reference: Language, syntax: Syntax, fuel: int) -> Question:
    """Is there a program that only the student accepts, and that goes wrong under the reference's semantics?"""
    typecheck, dialect = student_checker(student, syntax)
    expected = checking(reference)
    answered = checking(replace(reference, typecheck=typecheck, rejects=student.rejects))
    run = running(reference, fuel, typed=False)

    def premise(program: Any) -> tuple[str, Any]:
        return ADMITTED if expected(program)[0] == SKIPPED else SKIPPED, program

    def conclusion(program: Any, original: Any) -> str:
        if answered(program)[0] != ADMITTED:
            return SKIPPED
        label = run(original, None)
        return label if label in (FINE, ALLOWED, OUT_OF_FUEL) else GOES_WRONG

    return Question(syntax, premise, conclusion, (frozenset({GOES_WRONG}),), dialect=dialect)

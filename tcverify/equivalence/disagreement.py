"""The questions behind `diff`. The functions made here are run natively and symbolically."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tcverify.equivalence.students import Student
from tcverify.model.definition import Language
from tcverify.model.hints import SIGNALS, sometimes
from tcverify.model.judging import checker_only, checking, running
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.syntax import Dialect, Syntax
from tcverify.runtime.layout import is_inert, layout_of
from tcverify.search.question import Functions, Question
from tcverify.soundness.diagnosis import diagnosis

KINDS = (
    Fault.ACCEPTS_TOO_MUCH,
    Fault.REJECTS_TOO_MUCH,
    Fault.DIFFERENT_TYPE,
    Fault.CHECKER_CRASH,
    Fault.DOES_NOT_TERMINATE,
)
#: The `sometimes` label of a program that the reference accepts.
ACCEPTED = "the reference accepts"


class _Unbuilt(NamedTuple):
    make: Callable[..., object]
    arguments: tuple[object, ...]
    keywords: dict[str, object]


def _unbuilt(make: Any, /, *arguments: object, **keywords: object) -> _Unbuilt:
    return _Unbuilt(make, arguments, keywords)


def _built(part: object) -> object:
    if type(part) is _Unbuilt:
        return part.make(*[_built(each) for each in part.arguments], **{k: _built(v) for k, v in part.keywords.items()})
    return type(part)([_built(each) for each in part]) if type(part) is tuple or type(part) is list else part


def student_checker(student: Student, syntax: Syntax) -> tuple[Callable[..., object], Dialect]:
    """The student's checker, and the constructors of the program that it is to be given.

    An engine skips a program that a constructor refuses to build. If it is the student's constructor, that would
    hide a fault, so constructors that do any work of their own are called as part of the checker.
    """
    dialect, typecheck = student.dialect(syntax), student.typecheck
    if all(rule.kind == "atom" or layout_of(rule, make) or is_inert(rule, make) for rule, make in dialect.items()):
        return typecheck, dialect

    def build_and_check(program: object) -> object:
        return typecheck(_built(program))

    deferred = {rule: partial(_unbuilt, dialect.get(rule, rule.make)) for rule in syntax.constructors}
    return build_and_check, {**dialect, **deferred}


def diff_question(student: Student, reference: Language, syntax: Syntax) -> Question:
    """On which programs do the checkers disagree? There is a goal for each of `KINDS`, and one for REFERENCE_CRASH."""
    typecheck, dialect = student_checker(student, syntax)
    expected = checking(reference)
    answered = checking(replace(reference, typecheck=typecheck, rejects=student.rejects))
    same_type, translate = reference.same_type, student.translate

    def premise(program: object) -> tuple[Label, object]:
        label, type_ = expected(program)
        sometimes(label == Ending.ADMITTED, ACCEPTED)
        return Fault.REFERENCE_CRASH if label == Fault.CHECKER_CRASH else Ending.ADMITTED, (
            label == Ending.ADMITTED,
            type_,
        )

    def conclusion(program: object, verdict: tuple[bool, object]) -> Label:
        accepted, wanted = verdict
        label, type_ = answered(program)
        if label == Fault.CHECKER_CRASH:
            return Fault.CHECKER_CRASH
        if label == Ending.SKIPPED:
            return Fault.REJECTS_TOO_MUCH if accepted else Ending.FINE
        if not accepted:
            return Fault.ACCEPTS_TOO_MUCH
        try:
            return (
                Ending.FINE
                if same_type(type_ if translate is None else translate(type_), wanted)
                else Fault.DIFFERENT_TYPE
            )
        except SIGNALS:
            raise
        except BaseException:  # what the student returned is not a type at all
            return Fault.DIFFERENT_TYPE

    goals = tuple(frozenset({kind}) for kind in (*KINDS, Fault.REFERENCE_CRASH))
    diagnose = diagnosis(checker_only(reference), rejected=(Ending.FINE,))
    question = Question(syntax, premise, conclusion, goals, Fault.DOES_NOT_TERMINATE, dialect, diagnose, ACCEPTED)
    if typecheck is not student.typecheck:
        return question
    functions = Functions(goals, reference.typecheck, reference.rejects, rival=typecheck, rival_rejects=student.rejects)
    return replace(question, functions=replace(functions, same_type=same_type, translate=translate))


def harm_question(student: Student, reference: Language, syntax: Syntax, fuel: int) -> Question:
    """Is there a program that only the student accepts, and that goes wrong under the reference's semantics?"""
    typecheck, dialect = student_checker(student, syntax)
    expected = checking(reference)
    answered = checking(replace(reference, typecheck=typecheck, rejects=student.rejects))
    run = running(reference, fuel, typed=False)

    def premise(program: object) -> tuple[Label, object]:
        return Ending.ADMITTED if expected(program)[0] == Ending.SKIPPED else Ending.SKIPPED, program

    def conclusion(program: object, original: object) -> Label:
        if answered(program)[0] != Ending.ADMITTED:
            return Ending.SKIPPED
        label = run(original, None)
        return label if label in (Ending.FINE, Ending.ALLOWED, Ending.OUT_OF_FUEL) else Fault.HARMFUL

    return Question(syntax, premise, conclusion, (frozenset({Fault.HARMFUL}),), dialect=dialect)

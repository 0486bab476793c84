"""The questions behind `diff`. The functions made here are run natively and symbolically."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tcverify.equivalence.students import Student, namespace_of
from tcverify.external.command import Command
from tcverify.model.consulting import Consultant, Rejection
from tcverify.model.definition import Language
from tcverify.model.hints import SIGNALS, sometimes
from tcverify.model.judging import Premise, checker_only, checking, running
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.syntax import HASHED, Dialect, Syntax, sorts_below
from tcverify.model.type_texts import Vocabulary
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
#: In place of the kind of a Python student's error, where it should have one. No word equals it.
NO_KIND = "no kind"


class _Unbuilt(NamedTuple):
    make: Callable[..., object]
    arguments: tuple[object, ...]
    keywords: tuple[tuple[str, object], ...]


def _unbuilt(make: Any, /, *arguments: object, **keywords: object) -> _Unbuilt:
    return _Unbuilt(make, arguments, tuple(keywords.items()))


def _built(part: object) -> object:
    if type(part) is _Unbuilt:
        return part.make(*[_built(each) for each in part.arguments], **{k: _built(v) for k, v in part.keywords})
    if type(part) is dict:
        return {_built(key): _built(value) for key, value in part.items()}
    if type(part) is tuple or type(part) is list or type(part) is set or type(part) is frozenset:
        return type(part)([_built(each) for each in part])
    return part


def _cannot_be_hashed(dialect: Dialect, syntax: Syntax) -> bool:
    """Whether a class of the student's that has no hash may stand in a set, or in the key of a dict."""
    collections = [sort.items for sort in syntax.sorts if sort.items and sort.items[0] in HASHED]
    keys = [item.rules[0].fields[0] if cls is dict else item for cls, item in collections]
    hashed = {rule for key in keys for sort in sorts_below(key) for rule in sort.rules if rule.kind == "node"}
    return any(rule in hashed and getattr(make, "__hash__", 0) is None for rule, make in dialect.items())


def student_checker(student: Student, syntax: Syntax) -> tuple[Callable[..., object], Dialect]:
    """The student's checker, and the constructors of the program that it is to be given.

    An engine skips a program that a constructor refuses to build. If it is the student's constructor, that would
    hide a fault, so constructors that do any work of their own are called as part of the checker.
    """
    dialect, typecheck = student.dialect(syntax), student.typecheck
    is_plain = all(
        rule.kind == "atom" or layout_of(rule, make) or is_inert(rule, make) for rule, make in dialect.items()
    )
    if is_plain and not _cannot_be_hashed(dialect, syntax):
        return typecheck, dialect

    def build_and_check(program: object) -> object:
        return typecheck(_built(program))

    deferred = {rule: partial(_unbuilt, dialect.get(rule, rule.make)) for rule in syntax.constructors}
    return build_and_check, {**dialect, **deferred}


def kind_of(error: BaseException, error_kind: Callable[[Any], object] | None) -> str | None:
    """The kind of a rejection, or None if it has none to compare."""
    if isinstance(error, Rejection):
        return error.kind or None
    kind = None if error_kind is None else error_kind(error)
    return None if kind is None else str(kind)


def _classifying(language: Language, is_student: bool) -> Premise:
    """As `checking`, but with SKIPPED comes the kind of error. A student's that `error_kind` raises on is NO_KIND."""
    typecheck, rejects, error_kind = language.typecheck, language.rejects, language.error_kind

    def classified(program: object) -> tuple[Label, object]:
        try:
            return Ending.ADMITTED, typecheck(program)
        except SIGNALS:
            raise
        except rejects as error:
            try:
                kind = kind_of(error, error_kind)
            except SIGNALS:
                raise
            except BaseException:
                return (Ending.SKIPPED, NO_KIND) if is_student else (Fault.CHECKER_CRASH, None)
            return Ending.SKIPPED, NO_KIND if kind is None and is_student and error_kind is not None else kind
        except BaseException:
            return Fault.CHECKER_CRASH, None

    return classified


def _as_language(student: Student, typecheck: Callable[..., object], reference: Language) -> Language:
    show = typecheck.show if isinstance(typecheck, Consultant) else None
    return Language(reference.grammar, typecheck, rejects=student.rejects, show=show, error_kind=student.error_kind)


def _same_type(student: Student, reference: Language, syntax: Syntax) -> Callable[[Any, Any], object]:
    """A command's types are text. Only a `same_type` of the reference's own needs them read as its objects."""
    same_type = reference.same_type
    if not isinstance(student.typecheck, Command) and not isinstance(reference.typecheck, Command):
        return same_type
    values = () if same_type is operator.eq else namespace_of(reference, syntax).values
    return partial(Vocabulary(values, syntax.whole or syntax).agree, same_type=same_type)


def diff_question(student: Student, reference: Language, syntax: Syntax) -> Question:
    """On which programs do the checkers disagree? There is a goal for each of `KINDS`, one for REFERENCE_CRASH, and,
    if the reference has an `error_kind`, one for DIFFERENT_ERROR."""
    typecheck, dialect = student_checker(student, syntax)
    has_kinds, theirs = reference.error_kind is not None, _as_language(student, typecheck, reference)
    ours = checker_only(reference)
    expected = _classifying(ours, is_student=False) if has_kinds else checking(ours)
    answered = _classifying(theirs, is_student=True) if has_kinds else checking(theirs)
    same_type, translate = _same_type(student, reference, syntax), student.translate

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
            if accepted:
                return Fault.REJECTS_TOO_MUCH
            is_compared = has_kinds and wanted is not None and type_ is not None
            return Fault.DIFFERENT_ERROR if is_compared and type_ != wanted else Ending.FINE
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

    kinds = (*KINDS, Fault.REFERENCE_CRASH, *([Fault.DIFFERENT_ERROR] if has_kinds else []))
    goals = tuple(frozenset({kind}) for kind in kinds)
    diagnose = diagnosis(ours, rejected=(Ending.FINE,))
    own_copy = None if isinstance(typecheck, Command) else dialect
    question = Question(syntax, premise, conclusion, goals, Fault.DOES_NOT_TERMINATE, own_copy, diagnose, ACCEPTED)
    if typecheck is not student.typecheck or has_kinds:  # the rules' argument says nothing of kinds of error
        return question
    functions = Functions(goals, reference.typecheck, reference.rejects, rival=typecheck, rival_rejects=student.rejects)
    return replace(question, functions=replace(functions, same_type=same_type, translate=translate))


def harm_question(student: Student, reference: Language, syntax: Syntax, fuel: int) -> Question:
    """Is there a program that only the student accepts, and that goes wrong under the reference's semantics?"""
    typecheck, dialect = student_checker(student, syntax)
    expected = checking(reference)
    answered = checking(_as_language(student, typecheck, reference))
    run = running(reference, fuel, typed=False)

    def premise(program: object) -> tuple[Label, object]:
        return Ending.ADMITTED if expected(program)[0] == Ending.SKIPPED else Ending.SKIPPED, program

    def conclusion(program: object, original: object) -> Label:
        if answered(program)[0] != Ending.ADMITTED:
            return Ending.SKIPPED
        label = run(original, None)
        return label if label in (Ending.FINE, Ending.ALLOWED, Ending.OUT_OF_FUEL) else Fault.HARMFUL

    return Question(syntax, premise, conclusion, (frozenset({Fault.HARMFUL}),), dialect=dialect)

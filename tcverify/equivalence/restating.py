"""The findings of `diff` that a trace does not explain: a command's answers, and kinds of error."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, fields, replace
from functools import partial

from tcverify.equivalence.contrasting import Disagreement, contrast
from tcverify.equivalence.disagreement import NO_KIND, kind_of, student_checker
from tcverify.equivalence.students import Student
from tcverify.errors import Stopped
from tcverify.explain.transcript import Trace
from tcverify.external.replies import Outcome, Reply, quotable
from tcverify.model.consulting import Consultant, Conversation, patience_for
from tcverify.model.definition import Language
from tcverify.model.outcomes import Fault
from tcverify.model.source import blame
from tcverify.model.syntax import Syntax, Tree, build
from tcverify.report.result import Json
from tcverify.runtime.pool import isolated
from tcverify.search.answer import Witness

_SECONDS = 10.0
_KEPT_STDERR = 4_000


@dataclass
class CommandDisagreement(Disagreement):
    #: The student's reply to the program alone.
    reply: Reply | None = None

    @property
    def extra(self) -> Json:
        outcome, stderr = (self.reply.outcome.value, self.reply.stderr[-_KEPT_STDERR:]) if self.reply else (None, None)
        return super().extra | {"outcome": outcome, "stderr": stderr}


def explain_disagreement(
    student: Student, reference: Language, syntax: Syntax, witness: Witness, fuel: int, goes_wrong: bool = False
) -> Disagreement:
    """As `contrast`, for any student and any kind."""
    checker, reply = student.typecheck, None
    if isinstance(checker, Consultant):
        with suppress(Stopped):
            reply = isolated(partial(_ask, checker, syntax, witness.tree), _SECONDS + patience_for([checker]))
    if isinstance(checker, Consultant) and reply is not None:
        student = replace(student, typecheck=partial(_as_it_did, checker, reply))
    finding = contrast(student, reference, syntax, witness, fuel, goes_wrong)
    said, expected = finding.student_verdict, finding.reference_verdict
    if witness.label == Fault.DIFFERENT_ERROR:
        with suppress(Stopped):
            timeout = _SECONDS + patience_for(reference.commands)
            theirs, ours = isolated(partial(_kinds, student, reference, syntax, witness.tree), timeout)
            said, expected = (
                _rejects_as(theirs, finding.explanation.typing),
                _rejects_as(ours, finding.reference.typing),
            )
    if reply is not None:
        said = _verdict_of(reply)
        finding = CommandDisagreement(
            **{each.name: getattr(finding, each.name) for each in fields(finding)}, reply=reply
        )
    message = finding.message.replace(f"checker {finding.student_verdict}", f"checker {said}", 1)
    message = message.replace(f"; the reference {finding.reference_verdict}", f"; the reference {expected}", 1)
    finding.explanation.message = message
    return replace(finding, message=message, student_verdict=said, reference_verdict=expected)


def failure_of_error_kind(reference: Language, tree: Tree) -> str | None:
    """What the reference's `error_kind` raises on its own rejection of the program, if it does."""

    def attempt() -> str | None:
        try:
            _kind(reference.typecheck, build(tree), reference.rejects, reference.error_kind)
        except BaseException as error:
            if isinstance(error.__context__, reference.rejects):
                return "error_kind raises {} ({})".format(*blame(error))
        return None

    with suppress(Stopped):
        return isolated(attempt, _SECONDS) if reference.error_kind and not reference.commands else None
    return None


def _ask(checker: Consultant, syntax: Syntax, tree: Tree) -> Reply:
    with closing(Conversation(syntax, lambda: tree)) as conversation:
        conversation.is_alone = True
        return conversation.reply(checker, None)


def _as_it_did(checker: Consultant, reply: Reply, program: object) -> object:
    return checker.act_on(reply)


def _verdict_of(reply: Reply) -> str:
    text = quotable(reply.text)
    if reply.outcome is Outcome.ACCEPTED:
        return reply.with_stderr(f"accepts it, with type {text}" if text else "accepts it")
    if reply.outcome is Outcome.REJECTED:
        return reply.with_stderr(f"rejects it as {text}" if text else "rejects it")
    verb = "does not finish" if reply.outcome in (Outcome.HUNG, Outcome.OUT_OF_MEMORY) else "crashes"
    return reply.with_stderr(f"{verb}: it {reply.text}")


def _kinds(student: Student, reference: Language, syntax: Syntax, tree: Tree) -> tuple[str | None, str | None]:
    Conversation(syntax, lambda: tree).begin()
    typecheck, dialect = student_checker(student, syntax)
    ours, theirs = _kind(reference.typecheck, build(tree), reference.rejects, reference.error_kind), None
    with suppress(Exception):
        theirs = _kind(typecheck, build(tree, dialect), student.rejects, student.error_kind)
    return theirs, ours


def _kind(
    typecheck: Callable[..., object],
    program: object,
    rejects: tuple[type[BaseException], ...],
    error_kind: Callable[..., object] | None,
) -> str | None:
    try:
        typecheck(program)
    except rejects as error:
        return kind_of(error, error_kind)
    return None


def _rejects_as(kind: str | None, typing: Trace | None) -> str:
    message = typing.failure.message if typing and typing.failure else ""
    words = f"rejects it as {quotable(kind)}" if kind else f"rejects it with {NO_KIND} of error"
    return f"{words}: {message}" if message and message != kind else words

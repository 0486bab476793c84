"""A student's answers to a saved suite, each set against the one that was saved."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tcverify.conformance.cases import Suite
from tcverify.conformance.error_kinds import kind_by
from tcverify.conformance.type_forms import Speller, Spelling, agrees
from tcverify.conformance.watching import question_for
from tcverify.equivalence.disagreement import NO_KIND, kind_of
from tcverify.equivalence.students import Student, StudentLike, load_student
from tcverify.errors import Halt, Stopped, UsageError
from tcverify.external.asking import open_session
from tcverify.external.command import TEXT, Command
from tcverify.external.replies import Outcome, Reply, quotable
from tcverify.model.definition import Language
from tcverify.model.outcomes import Ending, Fault
from tcverify.model.source import blame
from tcverify.model.syntax import Sort, Syntax, Tree
from tcverify.model.type_texts import TypeText
from tcverify.runtime.loading import bundled_names, load_module
from tcverify.runtime.pool import stream
from tcverify.runtime.workers import Task
from tcverify.search.replay import MORE_FUEL
from tcverify.search.runner import Runner

#: After so many programs that a checker does not finish, or that a command fails on, the rest are not tried.
_MOST_HANGS, _MOST_FAILURES = 3, 20
_BYTES = 2 << 30


class Response(NamedTuple):
    #: The index of the case.
    number: int
    fault: Fault | None
    #: What the checker does with it, in words that follow its name.
    said: str
    #: It has a type of which only the reference could say whether it is right.
    is_undecided: bool = False


def load_alone(given: StudentLike, suite: Suite, folder: Path, timeout: float | None) -> Student:
    """As `load_student`. The starter code may also be in the current folder, or in the suite's."""

    def typecheck(program: object) -> None:
        """Only its name matters."""

    def exception(name: str) -> Any:
        known = getattr(builtins, name, None)
        return known if isinstance(known, type) and issubclass(known, BaseException) else type(name, (Exception,), {})

    typecheck.__name__ = suite.blueprint["functions"][1]
    for name in suite.blueprint["bundled"]:
        if name.replace("_", "-") in bundled_names():
            load_module(name)
    sys.path += [each for each in (str(Path.cwd()), str(folder.resolve())) if each not in sys.path]
    reference = Language(None, typecheck, rejects=tuple(map(exception, suite.blueprint["rejects"])))
    return load_student(given, reference, Syntax(Sort("program"), 0, {}, {}), timeout)


def error_kind_of(student: Student, suite: Suite) -> Callable[[Any], object] | None:
    recipe = suite.blueprint["error_kind"]
    return student.error_kind or (recipe and partial(kind_by, recipe))


def of_python(
    student: Student, suite: Suite, syntax: Syntax, trees: list[Tree], seconds: float | None
) -> Iterator[Response]:
    """In order, and perhaps not to the end. A program that takes `seconds`, or that ends the process, is the last."""

    def respond() -> Iterator[Response]:
        outcome: list[object] = [None]
        language = Language(None, student.typecheck, rejects=student.rejects)
        runner, speller = Runner(question_for(language, syntax, outcome), suite.fuel * MORE_FUEL), Speller(suite.types)
        for number, tree in enumerate(trees):
            outcome[0] = None
            label = runner.run(tree).label
            answer, is_discarded = runner.build_error or outcome[0], runner.meter.discarded
            runner.meter.start()
            if label is Ending.FINE:
                yield _acceptance(suite, number, speller.spell(answer))
            elif label is Ending.UNDECIDED:
                yield Response(number, Fault.DOES_NOT_TERMINATE, "does not finish: it loops, or recurses forever")
            elif label is Ending.SKIPPED and not is_discarded:
                yield _rejection(suite, number, _kind(answer, error_kind_of(student, suite)), _message(answer))
            else:
                what = blame(answer)[0] if isinstance(answer, BaseException) else ""
                yield Response(number, Fault.CHECKER_CRASH, f"crashes: {what}")

    answered = hangs = 0
    try:
        with closing(stream(Task(respond, memory=_BYTES, patience=(seconds, seconds)))) as responses:  # type: ignore[type-var]
            for response in responses:
                assert isinstance(response, Response)
                yield response
                answered, hangs = answered + 1, hangs + (response.fault is Fault.DOES_NOT_TERMINATE)
                if hangs == _MOST_HANGS:
                    return
    except Stopped as stop:
        if stop.reason in (Halt.TIMED_OUT, Halt.KILLED) or answered == len(trees):  # the machine may be at fault
            raise
        if stop.reason in (Halt.OUT_OF_MEMORY, Halt.OUT_OF_STACK):
            yield Response(answered, Fault.DOES_NOT_TERMINATE, f"does not finish: it {stop}")
        else:
            yield Response(answered, Fault.CHECKER_CRASH, f"crashes: it {stop}")


def _kind(error: Any, error_kind: Callable[[Any], object] | None) -> str | None:
    with suppress(Exception):
        return kind_of(error, error_kind) or (error_kind and NO_KIND)
    return NO_KIND


def _message(error: object) -> str:
    with suppress(Exception):
        return quotable(str(error))
    return ""


def of_command(command: Command, suite: Suite, remarks: list[str]) -> Iterator[Response]:
    """The first disagreement of each kind is seen again in a process of its own."""
    texts = [case.text if command.input == TEXT or command.takes_a_file else case.program for case in suite.cases]
    speller, failures, hangs = Speller(suite.types), 0, 0
    confirmed: set[Fault | None] = {None}
    with open_session(command) as session, open_session(command) as spare:
        for number, reply in enumerate(session.ask(texts)):
            if reply.outcome is Outcome.NOT_STARTED:
                raise UsageError(reply.with_stderr(f"`{command}` {reply.text}"))
            response = _of_reply(suite, number, reply, speller)
            if response.fault not in confirmed and not reply.failed:
                confirmed.add(response.fault)
                alone = _of_reply(suite, number, spare.ask_alone(texts[number]), speller)
                remark = "; it answers otherwise for this program alone, so it keeps state or is out of step"
                response = alone if alone.fault == response.fault else response._replace(said=response.said + remark)
            yield response
            failures, hangs = failures + reply.failed, hangs + (response.fault is Fault.DOES_NOT_TERMINATE)
            if failures == _MOST_FAILURES or hangs == _MOST_HANGS:
                break
        remarks += sorted(f"`{command}` {remark}" for remark in session.remarks)


def _of_reply(suite: Suite, number: int, reply: Reply, speller: Speller) -> Response:
    if reply.outcome is Outcome.ACCEPTED:
        response = _acceptance(suite, number, speller.spell(TypeText(reply.text)))
    elif reply.outcome is Outcome.REJECTED:
        response = _rejection(suite, number, reply.text or None, "")
    elif reply.outcome in (Outcome.HUNG, Outcome.OUT_OF_MEMORY):
        response = Response(number, Fault.DOES_NOT_TERMINATE, f"does not finish: it {reply.text}")
    else:
        response = Response(number, Fault.CHECKER_CRASH, f"crashes: it {reply.text}")
    return response._replace(said=reply.with_stderr(response.said))


def _acceptance(suite: Suite, number: int, spelling: Spelling) -> Response:
    case = suite.cases[number]
    said = f"accepts it, with type {quotable(spelling.text)}" if spelling.text else "accepts it"
    if not case.accepted:
        return Response(number, Fault.ACCEPTS_TOO_MUCH, said)
    agreement = agrees(suite.types, number, spelling)
    if agreement is False and spelling.text == case.type:
        said += f" (made of other classes: {quotable(spelling.form or '')})"
    return Response(number, Fault.DIFFERENT_TYPE if agreement is False else None, said, agreement is None)


def _rejection(suite: Suite, number: int, kind: str | None, message: str) -> Response:
    case, reason = suite.cases[number], f": {message}" if message else ""
    if case.accepted:
        return Response(number, Fault.REJECTS_TOO_MUCH, f"rejects it{reason}")
    if kind is None or case.error_kind in (None, kind):
        return Response(number, None, "")
    words = f"with {NO_KIND} of error" if kind == NO_KIND else f"as {quotable(kind)}"
    return Response(number, Fault.DIFFERENT_ERROR, f"rejects it {words}{reason}")

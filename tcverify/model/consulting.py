"""A `Command` as a function of a program, which returns and raises as a checker or an evaluator in Python does."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

from tcverify.errors import Nondeterministic, UsageError
from tcverify.external.asking import open_session
from tcverify.external.command import TEXT, Command
from tcverify.external.replies import KEEPS_STATE, Outcome, Reply, Role
from tcverify.model.definition import IllTyped, Language, Stuck
from tcverify.model.examples import tree_of
from tcverify.model.hints import SIGNALS, OutOfFuel, Signal
from tcverify.model.printing import as_source, to_sexpr
from tcverify.model.reading import Unreadable
from tcverify.model.source import blame, is_own_file
from tcverify.model.syntax import Syntax, Tree, build
from tcverify.model.type_texts import TypeText, given_types, write_value

if TYPE_CHECKING:
    from tcverify.external.session import Session

_MOST_FAILURES, _FAILURES_BEFORE_GIVING_UP = 1_000, 12
#: A run may start a command twice, and see it hang twice, on a machine that is several times oversubscribed.
_PATIENCE = 30
_WORK_OF_A_LINE, _WORK_OF_A_PROCESS, _WORK_OF_A_HANG = 150, 4_000, 200_000
_ENDLESS = Outcome.HUNG, Outcome.OUT_OF_MEMORY


class Rejection(IllTyped):
    """A command rejects the program. `kind` may be empty."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.kind = kind


class AllowedError(Exception):
    """A command says that the run ends in an error that is no fault."""


class CommandCrash(BaseException):
    """It is no `Exception`, so that neither `rejects` nor `allowed` can take it for one of theirs."""


class CommandHang(OutOfFuel):
    """A command's limits on time and memory are its fuel."""


class Abort(Signal):
    """No program can be judged, for a reason that is the user's to mend. A runner raises `error` in its place."""

    def __init__(self, error: UsageError) -> None:
        super().__init__(error)
        self.error = error


class Unanswered(Signal):
    """The run needs a reply that is to be fetched with others. It will be run again."""


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Consultant(Command):
    """A command in its place in a language. It has slots, so a survey of the user's code does not look inside."""

    role: Role
    show: Callable[[Any], str] | None
    #: It is also given terms that are not the program that was built: those after a step, or after elaboration.
    takes_terms: bool
    #: The language's functions that cannot be applied, as values stay in the other process.
    unused: tuple[str, ...] = ()

    @classmethod
    def of(cls, command: Command, role: Role, show: Callable[[Any], str] | None, takes_terms: bool) -> Consultant:
        given = {each.name: getattr(command, each.name) for each in fields(Command)}
        return cls(**given, role=role, show=show, takes_terms=takes_terms)

    def __repr__(self) -> str:
        return f"Command({list(self.words)!r})"

    @property
    def is_sent_text(self) -> bool:
        return self.input == TEXT or self.takes_a_file

    def __call__(self, program: object) -> object:
        conversation, tracer = _current.get(), sys.gettrace()
        if tracer is not None:  # `show` and psutil are no part of a derivation
            sys.settrace(None)
        try:
            if conversation is not None and conversation.pid == os.getpid():
                reply = conversation.reply(self, program)
            else:
                with closing(Conversation(None, lambda: None)) as conversation:
                    reply = conversation.reply(self, program)
        finally:
            if tracer is not None:
                sys.settrace(tracer)
        return self.act_on(reply)

    def act_on(self, reply: Reply) -> TypeText:
        outcome = reply.outcome
        if outcome is Outcome.REJECTED:
            raise Rejection(reply.text)
        if outcome is Outcome.ACCEPTED:
            return TypeText(reply.text)
        if outcome is Outcome.STUCK:
            raise Stuck(reply.text or "the evaluator is stuck")
        if outcome is Outcome.ALLOWED:
            raise AllowedError(reply.text)
        if outcome is Outcome.NOT_STARTED:
            raise Abort(UsageError(self.describe(reply)))
        if outcome in _ENDLESS:
            raise CommandHang(self.describe(reply))
        raise CommandCrash(self.describe(reply))

    def describe(self, failure: Reply) -> str:
        return failure.with_stderr(f"`{self}` {failure.text}")

    def text_of(self, program: object) -> str | None:
        """What `show` prints, or None if the command is to be sent the s-expression."""
        if not self.is_sent_text:
            return None
        if self.show is None:
            if (source := as_source(program)) is None and self.input == TEXT:
                raise Abort(UsageError(f"`{self}` is to be sent text, but the language has no show to print it"))
            return source
        try:
            text = self.show(program)
        except SIGNALS:
            raise
        except Exception as error:
            what, where = blame(error)
            raise Abort(UsageError(f"show raises {what} ({where}) on {write_value(program)}")) from None
        if not isinstance(text, str):
            raise Abort(UsageError(f"show must return a string, but returns {type(text).__name__}"))
        return text


class Conversation:
    """One process's sessions with a question's commands. `source()` is the tree of the run in progress, if any is."""

    def __init__(self, syntax: Syntax | None, source: Callable[[], object]) -> None:
        self._syntax, self.source = syntax, source
        #: A forked worker must not speak through its parent's pipes.
        self.pid = os.getpid()
        self._sessions: dict[int, Session] = {}
        self._closing = ExitStack()
        self._failures: dict[tuple[int, str], Reply] = {}
        self.has_an_answer = False
        #: What the replies have cost, as so many calls in Python. It is the same on any machine.
        self.work = 0
        #: Replies that were fetched ahead, by the identity of the consultant, and the tree's identity or the text.
        self.fetched: dict[tuple[int, int | str], Reply] = {}
        #: If not None, a reply that is missing is not asked for. Its text is put here, and the run ends.
        self.wanted: list[tuple[Consultant, str]] | None = None
        #: Give each program a fresh process.
        self.is_alone = False
        #: Whether we are waiting for a command, which has limits of its own.
        self.is_waiting = False
        #: The latest failure, in words; and what the user should know, one line each.
        self.failure: str | None = None
        self.own_remarks: set[str] = set()

    @staticmethod
    def current() -> Conversation:
        """That of the latest runner."""
        conversation = _current.get()
        assert conversation is not None
        return conversation

    def begin(self) -> None:
        """Take the place of any other. Only for a worker, whose end also ends the commands."""
        if (earlier := _current.get()) is not None and earlier.pid == self.pid:
            earlier.close()
        _current.set(self)

    def close(self) -> None:
        self._closing.close()
        self._sessions.clear()

    @property
    def is_hopeless(self) -> bool:
        """Whether there have been many failures and not one answer, as from a script that has a syntax error."""
        return not self.has_an_answer and len(self._failures) >= _FAILURES_BEFORE_GIVING_UP

    def remarks(self) -> list[str]:
        sessions = list(self._sessions.values())
        return sorted(self.own_remarks | {f"`{each.command}` {remark}" for each in sessions for remark in each.remarks})

    def session(self, consultant: Consultant) -> Session:
        """It holds the consultant, whose identity therefore lasts."""
        if id(consultant) not in self._sessions:
            self._sessions[id(consultant)] = self._closing.enter_context(open_session(consultant, consultant.role))
            if consultant.unused:
                unused = " or ".join(consultant.unused)
                self.own_remarks.add(f"{unused} was not applied, because the values stay inside `{consultant}`")
        return self._sessions[id(consultant)]

    def reply(self, consultant: Consultant, program: object) -> Reply:
        tree = None if consultant.takes_terms else self.source()
        reply = self.fetched.get((id(consultant), id(tree)))
        if reply is None:
            text = self._text(consultant, tree, program)
            key = id(consultant), text
            reply = self._failures.get(key) or self.fetched.get(key)
            if reply is None and self.wanted is not None:
                self.wanted.append((consultant, text))
                raise Unanswered
            try:
                reply = reply or next(self.ask(consultant, [text]))
            except UsageError as error:
                raise Abort(error) from None
        if reply.failed:
            self.failure = consultant.describe(reply)
        return reply

    def ask(self, consultant: Consultant, texts: Sequence[str]) -> Iterator[Reply]:
        """A failure is remembered, as it was seen in a fresh process and costs much to see again."""
        session = self.session(consultant)
        replies = map(session.ask_alone, texts) if self.is_alone else session.ask(texts)
        for text in texts:
            self.is_waiting = True
            try:
                reply = next(replies)
            finally:
                self.is_waiting = False
            if session.keeps_state:
                raise Nondeterministic(f"`{consultant}` {KEEPS_STATE}")
            self.work += _work_of(reply, session)
            self.has_an_answer = self.has_an_answer or not reply.failed
            if reply.failed and len(self._failures) < _MOST_FAILURES:
                self._failures[id(consultant), text] = reply
            yield reply

    def _text(self, consultant: Consultant, tree: object, program: object) -> str:
        """The tree is the better source: a checker may have written on the program, or it may be of other classes."""
        if isinstance(tree, Tree) and self._syntax is not None:
            text = consultant.text_of(build(tree)) if consultant.is_sent_text else None
            return to_sexpr(tree, self._syntax.start) if text is None else text
        if (text := consultant.text_of(program)) is not None:
            return text
        if syntax := self._syntax and (self._syntax.whole or self._syntax):
            with suppress(Unreadable):  # a run may make terms that the grammar does not have
                return to_sexpr(tree_of(program, syntax.start), syntax.start)
        return write_value(program, syntax)


_current: ContextVar[Conversation | None] = ContextVar("tcverify.conversation", default=None)


def _work_of(reply: Reply, session: Session) -> int:
    if reply.outcome in _ENDLESS:
        return _WORK_OF_A_HANG
    return _WORK_OF_A_PROCESS if reply.failed or session.command.takes_a_file or session.remarks else _WORK_OF_A_LINE


def adaptations(language: Language) -> dict[str, object]:
    """The fields to change in a language that is given commands. Changing them again does no harm."""
    changes: dict[str, object] = {}
    if isinstance(language.typecheck, Command):
        changes["typecheck"] = Consultant.of(language.typecheck, Role.CHECKER, language.show, bool(language.step))
        changes["rejects"] = tuple(dict.fromkeys([*language.rejects, Rejection]))
        changes["has_type"] = language.has_type and given_types(language.has_type, _remark)
        changes["conforms"] = given_types(language.conforms, _remark)
    if isinstance(language.evaluate, Command):
        evaluator = Consultant.of(language.evaluate, Role.EVALUATOR, language.show, bool(language.elaborate))
        unused = tuple(name for name in ("has_type", "is_value") if getattr(language, name))
        changes["evaluate"] = replace(evaluator, unused=unused or getattr(language.evaluate, "unused", ()))
        changes["allowed"] = tuple(dict.fromkeys([*language.allowed, AllowedError]))
        changes |= dict.fromkeys(unused)
    return changes


def _remark(text: str) -> None:
    if (conversation := _current.get()) is not None:
        conversation.own_remarks.add(text)


def patience_for(commands: Iterable[Command]) -> float:
    """Seconds to add to a timeout on a few runs, so that it is the commands' own limits that end those."""
    return sum(_PATIENCE * each.seconds for each in commands)


def consultants_in(*functions: object) -> list[Consultant]:
    """Those that our own functions close over. Looking for them means that no question can forget to declare one."""
    found: dict[int, Consultant] = {}
    pending, seen = list(functions[::-1]), set()
    while pending:
        held = pending.pop()
        if id(held) in seen:
            continue
        seen.add(id(held))
        if type(held) is Consultant:
            found[id(held)] = held
        elif type(held) is partial:
            pending += [held.func, *held.args]
        elif type(held) is FunctionType and is_own_file(held.__code__.co_filename):
            pending += [cell.cell_contents for cell in held.__closure__ or () if _is_filled(cell)]
    return list(found.values())


def _is_filled(cell: Any) -> bool:
    try:
        return cell.cell_contents is not None
    except ValueError:
        return False

"""What a command made of one program, and how that is read from its output."""

from __future__ import annotations

import re
from enum import Enum, StrEnum
from typing import NamedTuple

from tcverify.external.command import Command

_LONGEST_QUOTATION = 200
#: It follows a command's name.
KEEPS_STATE = (
    "answers a program one way alone, and another way after other programs. "
    "The likely cause is state that it keeps from one line to the next, or randomness"
)


class Role(Enum):
    CHECKER = "checker"
    EVALUATOR = "evaluator"


class Outcome(StrEnum):
    #: A checker accepts, with a type; an evaluator gives a value.
    ACCEPTED = "accepted"
    #: With a kind of error.
    REJECTED = "rejected"
    STUCK = "stuck"
    ALLOWED = "allowed"
    #: It exited, or was ended by a signal, in place of an answer.
    CRASHED = "crashed"
    #: It printed something that is no answer.
    STRAY_OUTPUT = "stray-output"
    #: It gave one program no answer, or several.
    OUT_OF_STEP = "out-of-step"
    FLOODED = "flooded"
    HUNG = "hung"
    OUT_OF_MEMORY = "out-of-memory"
    NOT_STARTED = "not-started"


_ANSWERS = frozenset({Outcome.ACCEPTED, Outcome.REJECTED, Outcome.STUCK, Outcome.ALLOWED})
_FIRST_WORDS = {
    Role.CHECKER: {"ok": Outcome.ACCEPTED, "reject": Outcome.REJECTED},
    Role.EVALUATOR: {"ok": Outcome.ACCEPTED, "stuck": Outcome.STUCK, "allowed": Outcome.ALLOWED},
}
_FORMS = {
    Role.CHECKER: "ok, ok TYPE, reject, or reject and one word",
    Role.EVALUATOR: "ok VALUE, stuck TEXT or allowed TEXT",
}


class Reply(NamedTuple):
    outcome: Outcome
    #: Of an answer: the type, the kind of error or the value, which may be empty. Of a failure: its cause, in words
    #: that follow the command's name.
    text: str = ""
    #: The end of the standard error, if the program had a process to itself.
    stderr: str = ""

    @property
    def failed(self) -> bool:
        return self.outcome not in _ANSWERS

    @property
    def gist_of_stderr(self) -> str:
        """Its last lines, without the frames of a stack trace."""
        lines = [line for line in self.stderr.splitlines() if line.strip() and not line.startswith("Traceback (")]
        gist = [line for line in lines if not line[0].isspace() and re.search(r"\w", line)] or lines
        return " | ".join(map(quotable, list(dict.fromkeys(gist))[-3:]))

    def with_stderr(self, words: str) -> str:
        return f"{words}; standard error: {gist}" if (gist := self.gist_of_stderr) else words


def quotable(text: str) -> str:
    """One short line that does nothing to a terminal."""
    text = " ".join(text.split())
    text = text if len(text) <= _LONGEST_QUOTATION else text[:_LONGEST_QUOTATION] + "…"
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def read_line(line: bytes, role: Role) -> Reply:
    text = line.decode("utf-8-sig", "replace").strip()
    first, rest = [*text.split(None, 1), "", ""][:2]
    outcome = _FIRST_WORDS[role].get(first)
    if outcome is None or (outcome is Outcome.REJECTED and len(rest.split()) > 1):
        printed = f'"{quotable(text)}"' if text else "an empty line"
        advice = "Anything else belongs on standard error"
        return Reply(Outcome.STRAY_OUTPUT, f"printed {printed}, which is not an answer ({_FORMS[role]}). {advice}")
    return Reply(outcome, rest)


def read_run(command: Command, role: Role, status: int, stdout: str, stderr: str) -> Reply:
    """The reply of a command that was run on a file. `status` is minus the signal, if one ended it."""
    output = f"{stdout}\n{stderr}" if stdout and stderr else stdout or stderr
    refusal = Outcome.REJECTED if role is Role.CHECKER else Outcome.STUCK
    said = "" if role is Role.CHECKER else quotable(stdout or stderr)
    crash = describe_exit(status)
    if status < 0:
        return Reply(Outcome.CRASHED, crash)
    if command.rejects and (match := re.search(command.rejects, output, re.MULTILINE)):
        return Reply(refusal, match.groupdict().get("kind") or said)
    if command.accepts and (match := re.search(command.accepts, output, re.MULTILINE)):
        return Reply(Outcome.ACCEPTED, (match.groupdict().get("type") or said).strip())
    if status == 0 and not command.accepts:
        return Reply(Outcome.ACCEPTED, said)
    if status in (0, 1) and not command.rejects:
        return Reply(refusal, said)
    if patterns := " or ".join(repr(each) for each in (command.accepts, command.rejects) if each):
        crash += f", and its output does not match {patterns}"
    return Reply(Outcome.CRASHED, f'{crash}; it printed "{quotable(stdout)}"' if stdout.strip() else crash)


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    import signal

    return f"was ended by signal {-status} ({signal.strsignal(-status)})"

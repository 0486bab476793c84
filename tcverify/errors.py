"""The ways in which tcverify itself can fail, with the user's mistakes kept apart from ours."""

from __future__ import annotations

import errno


class UsageError(Exception):
    """Bad usage, or input that cannot be read. The message names the cause and is all that the user sees."""


class Refusal(UsageError):
    """An engine met Python that it cannot model exactly."""

    def __init__(self, file: str, line: int, construct: str) -> None:
        super().__init__(file, line, construct)
        self.file, self.line, self.construct = file, line, construct

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: the symbolic engine cannot model {self.construct}"


class DependsOnOrder(Refusal):
    """A program goes wrong if a set is iterated in an order that this process does not happen to use."""


class Nondeterministic(UsageError):
    """The user's code gave two different answers for one program."""


class InternalError(Exception):
    """Our own fault, such as a counterexample that does not replay."""


class Disputed(InternalError):
    """CPython and an engine's model of it disagree on a program, so nothing that the engine has claimed stands."""


def is_exhaustion(error: BaseException) -> bool:
    """Whether the system has refused us a file or a process, which is no fault of ours or of the language."""
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)


def exhausted(error: BaseException) -> UsageError:
    advice = "Raise the limits on open files and processes (ulimit -n, ulimit -u)"
    return UsageError(f"the system refused a file or a process: {getattr(error, 'strerror', error)}. {advice}")

"""The ways in which tcverify itself can fail, with the user's mistakes kept apart from ours."""

from __future__ import annotations

import errno
import os
from enum import Enum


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


class Halt(Enum):
    """Why work stopped early. Each value completes "the search ..."."""

    TIMED_OUT = "timed out"
    INTERRUPTED = "was interrupted"
    OUT_OF_MEMORY = "ran out of memory"
    OUT_OF_STACK = "ran out of memory for its stack"
    KILLED = "was killed, as the kernel does when it runs out of memory"
    ABORTED = "aborted (SIGABRT)"
    SOLVER_ABORTED = "aborted (SIGABRT), as the solver does when it has no more memory"
    SOLVER_GAVE_UP = "was given up by the solver"
    SIGNALLED = "was ended by"
    EXITED = "ended its own process, with status"
    NO_AUDIT = "could not run the smallest programs on CPython"
    NO_REPLAY = "could not finish replaying"
    NEEDS_FUEL = "needs more --fuel for"


class Stopped(Exception):
    """Work ended without an answer. `detail` is the time, the signal, the status or the program."""

    def __init__(self, reason: Halt, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    @classmethod
    def after(cls, seconds: float) -> Stopped:
        return cls(Halt.TIMED_OUT, f"after {seconds:g} s")

    def __str__(self) -> str:
        return f"{self.reason.value} {self.detail}".rstrip()


def is_exhaustion(error: BaseException) -> bool:
    """Whether the system has refused us a file or a process, which is no fault of ours or of the language."""
    if isinstance(error, ImportError):  # the dynamic linker gives only the words
        return os.strerror(errno.EMFILE) in str(error)
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)


def exhausted(error: BaseException) -> UsageError:
    cause = getattr(error, "strerror", None) or os.strerror(errno.EMFILE)
    return UsageError(f"the system refused a file or a process: {cause}. Raise the limits (ulimit -n, ulimit -u)")

"""The way in to this package: asking a command about programs, and building one."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING

from tcverify.errors import UsageError
from tcverify.external.command import Command
from tcverify.external.replies import Outcome, Reply, Role

if TYPE_CHECKING:
    from tcverify.external.session import Session

_KEPT_OUTPUT = 64 << 10


def open_session(command: Command, role: Role = Role.CHECKER) -> Session:
    """Use it in a `with`. `session.ask(texts)` yields a `Reply` to each program, and sends them in batches.

    Fork no worker while it is open: that would hold the command's input open too.
    """
    require_posix()
    from tcverify.external.file_each import FileSession
    from tcverify.external.lines import LineSession

    return (FileSession if command.takes_a_file else LineSession)(command, role)


def build(command: Command) -> Reply:
    """Run a build in the command's folder, with its `seconds` and `megabytes` for the whole of it.

    The outcome is ACCEPTED if it exits with 0. `stderr` has the end of both streams, as compilers use either.
    """
    require_posix()
    from tcverify.external.launching import CannotStart, Launcher
    from tcverify.external.supervising import Process, Stop

    with closing(Launcher(command.words, os.fspath(command.folder or os.curdir))) as launcher:
        try:
            process = Process(launcher, command.megabytes)
        except CannotStart as error:
            return Reply(Outcome.NOT_STARTED, str(error))
        try:
            process.close_input()
            stop = process.wait(None, command.seconds)
        finally:
            process.abandon()
    reply = Reply(Outcome.ACCEPTED) if stop is Stop.EXITED and process.status == 0 else process.failure(stop)
    return reply._replace(stderr=process.output[-_KEPT_OUTPUT:].decode("utf-8", "replace") + process.stderr)


def require_posix() -> None:
    if sys.platform == "win32":
        raise UsageError("a Command needs Linux or macOS. On Windows, use WSL")

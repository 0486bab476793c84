"""Starting and ending a command's processes, through a keeper."""

from __future__ import annotations

import contextlib
import errno
import marshal
import os
import socket
import subprocess
import sys
from collections.abc import Sequence

from tcverify.errors import UsageError, exhausted, is_exhaustion
from tcverify.external import keeper
from tcverify.external.accounting import Usage, usage_below


class CannotStart(UsageError):
    """The command is at fault, and not this machine. The message follows the command's name."""


class KeeperLost(UsageError):
    def __str__(self) -> str:
        return "the process that looks after the command has ended unexpectedly"


class Launcher:
    """Runs the words, with no shell, one process at a time. The folder `scratch` exists until this is closed."""

    def __init__(self, words: Sequence[str], folder: str, scratch: str = "") -> None:
        self._program, self._folder = words[0], folder
        self._line, theirs = socket.socketpair()
        self._replies = self._line.makefile("rb")
        try:
            with theirs:
                script, nowhere = [sys.executable, "-I", "-S", keeper.__file__], subprocess.DEVNULL
                subprocess.run(script, stdin=theirs.fileno(), stdout=nowhere, stderr=nowhere, start_new_session=True)
        except OSError as error:
            self.close()
            raise exhausted(error) from None
        #: The process that all of the command's descend from.
        self.keeper = int(self._ask(marshal.dumps((list(words), folder, scratch))))

    def start(self, streams: Sequence[int]) -> None:
        """With these as its standard input, output and error."""
        if number := self._ask(keeper.START, streams):
            error = OSError(int(number), os.strerror(int(number)))
            raise exhausted(error) if is_exhaustion(error) else CannotStart(f"cannot be started: {self._why(error)}")

    def status(self) -> int | None:
        """The exit code, or minus the signal that ended it; None while it runs."""
        reply = self._ask(keeper.STATUS)
        return int(reply) if reply else None

    def kill(self) -> None:
        """End the process, and all that it started."""
        self._ask(keeper.KILL)

    def close(self) -> None:
        """Returns once the keeper has cleaned up."""
        with self._line, self._replies, contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
            self._replies.read()

    def usage(self) -> Usage:
        import psutil

        try:
            return usage_below(self.keeper)
        except psutil.Error:
            raise KeeperLost from None

    def _ask(self, request: bytes, streams: Sequence[int] = ()) -> bytes:
        with contextlib.suppress(OSError):
            if streams:
                socket.send_fds(self._line, [request], streams)
            else:
                self._line.sendall(request)
            if reply := self._replies.readline():
                return reply.strip()
        raise KeeperLost

    def _why(self, error: OSError) -> str:
        program, is_here = self._program, os.path.isfile(os.path.join(self._folder, self._program))
        if not os.path.isdir(self._folder):
            return f"there is no folder {self._folder}"
        if error.errno == errno.ENOENT and os.sep not in program:
            return f"{program} is not installed, or not on PATH" + (f"; did you mean ./{program}?" if is_here else "")
        if error.errno == errno.ENOENT and is_here:
            return f"the interpreter on the #! line of {program} is missing, or that line ends in CRLF"
        if error.errno == errno.ENOENT:
            return f"there is no file {program} in {self._folder}"
        if error.errno == errno.EACCES and is_here:
            return f"{program} is not executable; put its interpreter before it, or use chmod +x"
        if error.errno == errno.ENOEXEC:
            return f"{program} has no #! line, or was built for another kind of machine"
        return f"{program}: {error.strerror}"

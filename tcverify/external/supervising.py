"""One run of a command: feeding it, reading it, and holding it to limits that the machine's load does not affect."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import select
import sys
import termios
import time
from enum import Enum, auto

from tcverify.external.launching import Launcher
from tcverify.external.replies import Outcome, Reply, describe_exit

_SECONDS_BETWEEN_LOOKS = 0.1
#: Bytes: what may be printed, on both streams, without a new answer; what is kept of standard error; one read.
_MOST_OUTPUT, _KEPT_ERRORS, _CHUNK = 16 << 20, 64 << 10, 64 << 10


class Stop(Enum):
    """Why a wait ended."""

    ANSWERED = auto()
    EXITED = auto()
    SPINNING = auto()
    ASLEEP = auto()
    FLOODING = auto()
    TOO_LARGE = auto()
    LATE = auto()


class Process:
    """Making one starts it."""

    def __init__(self, launcher: Launcher, megabytes: float) -> None:
        self._launcher, self._megabytes = launcher, megabytes
        (stdin, self._stdin), (self._stdout, stdout), (self._stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
        self._open = {self._stdin, self._stdout, self._stderr}
        self._poll = select.poll()
        try:
            launcher.start((stdin, stdout, stderr))
        except BaseException:
            self.abandon()
            raise
        finally:
            for theirs in (stdin, stdout, stderr):
                os.close(theirs)
        os.set_blocking(self._stdin, False)
        self._poll.register(self._stdout, select.POLLIN)
        self._poll.register(self._stderr, select.POLLIN)
        #: What it has printed and nobody has taken, and how many whole lines that is.
        self.output, self.lines = bytearray(), 0
        self.status: int | None = None
        #: Whether its input is closed, or will be once all is sent.
        self.is_spent = False
        #: Whether it has been seen to read any of its input, and to sleep in the latest wait.
        self.is_reading = self.has_slept = False
        self._errors, self._unsent = bytearray(), b""
        self._sent = self._printed = 0
        self._allowed = 0.0
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS

    @property
    def stderr(self) -> str:
        return self._errors.decode("utf-8", "replace")

    def send(self, data: bytes) -> None:
        self._unsent += data
        self._write()

    def close_input(self) -> None:
        self.is_spent = True
        self._write()

    def take_lines(self, most: int = -1, unfinished: bool = True) -> list[bytes]:
        """The first lines of its output, by default all. If `unfinished`, the last needs no line break."""
        *lines, rest = bytes(self.output).split(b"\n", most)
        self.lines -= len(lines)
        if rest and unfinished and len(lines) != most:
            lines, rest = [*lines, rest], b""
        self.output = bytearray(rest)
        return lines

    def abandon(self) -> None:
        """Close our ends of its streams. It is for the launcher to end it."""
        for stream in list(self._open):
            self._close(stream)

    def wait(
        self,
        lines: int | None,
        seconds: float,
        sleep: float | None = None,
        start_up: float = 0.0,
        deadline: float = math.inf,
    ) -> Stop:
        """Until it has printed so many lines or, with None, until it exits; at most until the monotonic `deadline`.

        For each of those lines it may use `seconds` of CPU time, and spend `sleep` asleep, by default as much. Before
        it begins to read it has `start_up` of each, if that is given.
        """
        pause, answered, cpu_before, slept = 0.0005, self.lines, None, 0.0
        self._printed, self.has_slept = 0, False
        while True:
            if lines is not None and self.lines > answered:
                answered, cpu_before, slept, self._printed = self.lines, None, 0.0, 0
                self.is_reading = True
            if self._printed > _MOST_OUTPUT:
                return Stop.FLOODING
            if lines is not None and self.lines >= lines:
                return Stop.ANSWERED
            if self.status is not None:
                if not self._transfer(0):
                    return Stop.EXITED
                continue
            is_closing = self._stdout not in self._open  # it will have a status in a moment
            self._transfer(pause if is_closing else max(self._next_look - time.monotonic(), 0))
            pause = min(2 * pause, _SECONDS_BETWEEN_LOOKS) if is_closing else pause
            is_due = time.monotonic() >= self._next_look
            if is_due or self._stdout not in self._open:
                self.status = self._launcher.status()
            if not is_due or self.status is not None:
                continue
            if time.monotonic() > deadline:
                return Stop.LATE
            usage = self._launcher.usage()
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            if usage.resident_bytes > self._megabytes * 2**20:
                return Stop.TOO_LARGE
            if start_up and not self.is_reading and self._has_read():
                self.is_reading, cpu_before, slept = True, None, 0.0
            is_starting = bool(start_up) and not self.is_reading
            if cpu_before is None:
                cpu_before = usage.cpu_seconds
            elif usage.is_asleep and not self._transfer(0):
                slept, self.has_slept = slept + _SECONDS_BETWEEN_LOOKS, True
            self._allowed = start_up if is_starting else seconds
            if usage.cpu_seconds - cpu_before > self._allowed:
                return Stop.SPINNING
            if slept >= (self._allowed if is_starting or sleep is None else sleep):
                return Stop.ASLEEP

    def failure(self, stop: Stop) -> Reply:
        """For a wait that ended without what it was waiting for."""
        if stop is Stop.SPINNING:
            return Reply(Outcome.HUNG, f"is still running after {self._allowed:g} s of CPU time")
        if stop is Stop.ASLEEP:
            return Reply(Outcome.HUNG, f"hangs: it has done nothing for {self._allowed:g} s")
        if stop is Stop.TOO_LARGE:
            return Reply(Outcome.OUT_OF_MEMORY, f"ran out of memory: it held more than {self._megabytes:g} MB")
        if stop is Stop.FLOODING:
            return Reply(Outcome.FLOODED, f"floods its output: it printed more than {_MOST_OUTPUT >> 20} MB")
        return Reply(Outcome.CRASHED, describe_exit(self.status or 0))

    def _has_read(self) -> bool:
        """Where a pipe's writer cannot see how full it is, the answer is yes."""
        with contextlib.suppress(OSError):
            if self._stdin in self._open:
                unread = int.from_bytes(fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)), sys.byteorder)
                return unread < self._sent
        return self._stdin in self._open

    def _transfer(self, timeout: float) -> bool:
        """Whether any stream was ready."""
        ready = self._poll.poll(1000 * timeout)
        for stream, _ in ready:
            if stream == self._stdin:
                self._write()
                continue
            data = os.read(stream, _CHUNK)
            self._printed += len(data)
            if not data:
                self._close(stream)
            elif stream == self._stdout:
                self.output += data
                self.lines += data.count(b"\n")
            else:
                self._errors += data
                del self._errors[:-_KEPT_ERRORS]
        return bool(ready)

    def _write(self) -> None:
        if self._stdin not in self._open:
            return
        try:
            written = os.write(self._stdin, self._unsent) if self._unsent else 0
        except BlockingIOError:
            written = 0
        except BrokenPipeError:
            written, self.is_spent = len(self._unsent), True
        self._sent, self._unsent = self._sent + written, self._unsent[written:]
        if self._unsent:
            self._poll.register(self._stdin, select.POLLOUT)
        elif self.is_spent:
            self._close(self._stdin)
        else:
            self._unwatch(self._stdin)

    def _unwatch(self, stream: int) -> None:
        with contextlib.suppress(KeyError):
            self._poll.unregister(stream)

    def _close(self, stream: int) -> None:
        self._unwatch(stream)
        self._open.remove(stream)
        os.close(stream)

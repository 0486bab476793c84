"""A script that is the parent of a command's processes, so that none of them outlives tcverify.

Its standard input is a socket. When that closes, however the other end died, it kills all that it started and removes
its scratch folder. It imports little, and nothing of ours, because every search waits for it to start.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import resource
import signal
import socket
import sys

#: Each request is one byte, and has one line for a reply. START comes with the three standard streams.
START, STATUS, KILL = b"s", b"?", b"k"
_PR_SET_CHILD_SUBREAPER = 36


class Keeper:
    def __init__(self, words: list[str], folder: str) -> None:
        self._words, self._folder = words, folder
        self._child = 0
        self._status: int | None = None

    def start(self, streams: list[int]) -> str:
        """Empty, or why it failed."""
        try:
            os.chdir(self._folder)
            self._child, self._status = self._spawn(streams), None
        except OSError as error:
            return str(error.errno)
        finally:
            for stream in streams:
                os.close(stream)
        return ""

    def _spawn(self, streams: list[int]) -> int:
        for stream in streams:
            os.set_inheritable(stream, False)
        actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
        ignored = signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ
        return os.posix_spawnp(
            self._words[0], self._words, os.environ, file_actions=actions, setpgroup=0, setsigmask=(), setsigdef=ignored
        )

    def status(self) -> str:
        """Empty while it runs."""
        if self._status is None:
            pid, status = os.waitpid(self._child, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return "" if self._status is None else str(self._status)

    def kill(self) -> str:
        """On Linux, a process that has left the group becomes our child once its parent is dead."""
        if self._child:
            with contextlib.suppress(OSError):
                os.killpg(self._child, signal.SIGKILL)
            if self._status is None:
                os.kill(self._child, signal.SIGKILL)
                os.waitpid(self._child, 0)
            self._child = 0
        with contextlib.suppress(ChildProcessError):
            while True:
                if not os.waitpid(-1, os.WNOHANG)[0]:
                    for child in _children():
                        os.kill(child, signal.SIGKILL)
                    os.waitpid(-1, 0)
        return ""


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _detach() -> None:
    """Be nobody's descendant and in nobody's group, so that whatever kills a worker leaves us to clean up."""
    if os.fork():
        os._exit(0)
    os.setsid()
    # A worker limits its address space, of which Node and the JVM reserve far more than they use.
    resource.setrlimit(resource.RLIMIT_AS, (resource.getrlimit(resource.RLIMIT_AS)[1],) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def main() -> None:
    _detach()
    line = socket.socket(fileno=0)
    words, folder, scratch = marshal.load(line.makefile("rb"))
    keeper = Keeper(words, folder)
    try:
        if scratch:
            os.mkdir(scratch, 0o700)
        reply = str(os.getpid())
        while True:
            line.sendall(f"{reply}\n".encode())
            request, streams, _, _ = socket.recv_fds(line, 1, 3)
            if not request:
                break
            reply = keeper.start(streams) if request == START else keeper.kill() if request == KILL else keeper.status()
    finally:
        keeper.kill()
        if scratch:
            import shutil

            shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main()

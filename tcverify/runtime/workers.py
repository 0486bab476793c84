"""One task in a process of its own, which the task may change freely and which can always be stopped.

A forked worker sees the task as it is. A spawned one is sent it as data, by `shipping`.
"""

from __future__ import annotations

import contextlib
import gc
import io
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from tcverify.errors import Halt, InternalError, Stopped, UsageError, exhausted, is_exhaustion
from tcverify.runtime import host

if TYPE_CHECKING:
    from subprocess import Popen

_STACK_BYTES = 255 << 20  # Windows allows less than 256 MB
_RECURSION_LIMIT = 20_000
_SECONDS_BETWEEN_LOOKS = 0.1
#: A worker's exit code when it may have no room even to say so. glibc has the same, for a solver's exceptions.
_NO_MEMORY = 127
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from tcverify.runtime.workers import serve_spawned; serve_spawned()"


@dataclass(frozen=True)
class Task:
    """Each item that `produce()` yields is sent back. The process reads end-of-file, and its prints vanish."""

    produce: Callable[[], Iterable[object]]
    #: Objects that items may hold and that arrive as themselves, not as copies: the rules of a grammar.
    shared: Sequence[object] = ()
    #: Bytes that it may allocate; by default, most of what is free.
    memory: int | None = None
    #: Seconds that it may be silent before its first item, and after each.
    patience: tuple[float | None, float | None] = (None, None)
    niceness: int = 0
    #: The cores to keep to, if not all.
    cores: tuple[int, ...] | None = None
    #: Bytes of resident memory beyond which the pool ends it, even inside a solver.
    resident: int | None = None
    #: Strings hash alike on every run, so that sets keep one order. Such a worker is always spawned.
    fixed_hashes: bool = False


class Watch(NamedTuple):
    """Yielded by a task, it is not sent: `look` is called now and then from another thread, and whatever that
    returns, other than None, is sent. This is how a worker speaks while the user's code holds it up."""

    look: Callable[[], object]


class Receive(NamedTuple):
    """Yielded by a task, it is not sent: the worker waits for what `Worker.send` sends, and hands it to `deliver`."""

    deliver: Callable[[object], None]


class Ended(NamedTuple):
    """The last that is heard of a task."""

    error: UsageError | InternalError | Stopped | None = None


class Codec:
    """Pickles items so that each of the `shared` objects stays itself."""

    def __init__(self, shared: Sequence[object]) -> None:
        numbers = {id(each): number for number, each in enumerate(shared)}

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                return numbers.get(id(value))

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> object:
                return shared[number]

        self._pickler, self._unpickler = Pickler if shared else pickle.Pickler, Unpickler

    def dumps(self, item: object) -> bytes:
        self._pickler(stream := io.BytesIO()).dump(item)
        return stream.getvalue()

    def loads(self, data: bytes) -> object:
        return self._unpickler(io.BytesIO(data)).load()


class Worker:
    """Making one starts the process. It dies with its parent."""

    def __init__(self, task: Task) -> None:
        self.task, self._codec = task, Codec(task.shared)
        self._spawned: Popen[bytes] | None = None
        self._lifeline = -1
        self.connection: Connection
        try:
            self.pid = self._fork() if host.forks() and not task.fixed_hashes else self._spawn()
        except OSError as error:
            raise exhausted(error) from None

    def send(self, item: object) -> None:
        with contextlib.suppress(OSError):  # its end will be heard
            self.connection.send_bytes(self._codec.dumps(item))

    def receive(self) -> object:
        """The next item, `Ended`, or None for a sign of life. Call it when the connection is ready."""
        try:
            return self._codec.loads(self.connection.recv_bytes())
        except (EOFError, OSError):
            return Ended(_cause_of_death(self.stop(gone=True)))

    def stop(self, gone: bool = False) -> int:
        """End the process and anything that it started. Returns its exit code, or minus the signal that ended it."""
        if self.connection.closed:
            return 0
        if self._spawned is not None:
            host.kill_descendants(self.pid)
            if gone:  # it closes its connection a moment before it has an exit code
                with contextlib.suppress(Exception):
                    self._spawned.wait(1)
            self._spawned.kill()
            self.connection.close()
            return self._spawned.wait()
        with contextlib.suppress(OSError):
            os.kill(self.pid, signal.SIGKILL)
        host.kill_descendants(self.pid)
        self.connection.close()
        os.close(self._lifeline)
        with contextlib.suppress(ChildProcessError):
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return 0

    def _fork(self) -> int:
        held = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            # Python warns of forking beside threads. The child takes none of their locks: it has its own streams.
            # The pipes are made in turn too, or two threads' children could each keep the other's lifeline open.
            with host.EXCLUSIVE, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self.connection, theirs = Pipe()
                lifeline, self._lifeline = os.pipe()
                pid = -1
                try:
                    pid = os.fork()
                finally:
                    if pid != 0:
                        theirs.close()
                        os.close(lifeline)
            if pid == 0:
                try:
                    self.connection.close()
                    os.close(self._lifeline)
                    _detach(lifeline)
                    _Server(theirs).serve(lambda: self.task)
                finally:
                    os._exit(1)
            return pid
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, held)

    def _spawn(self) -> int:
        """Not by `multiprocessing`, which would run the user's script again. The connection is the child's input."""
        import subprocess

        from tcverify.runtime.shipping import ship

        cargo = ship(self.task)
        self.connection, theirs = Pipe()
        handle = theirs.fileno()
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            process = _winapi.GetCurrentProcess()
            handle = _winapi.DuplicateHandle(process, handle, process, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
            handle = msvcrt.open_osfhandle(handle, 0)
        command = [sys.executable, "-c", _BOOT, *map(os.fspath, sys.path)]
        fixed = os.environ | {"PYTHONHASHSEED": "0", "TCVERIFY_START": "spawn"} if self.task.fixed_hashes else None
        nowhere = subprocess.DEVNULL
        self._spawned = subprocess.Popen(command, stdin=handle, stdout=nowhere, stderr=nowhere, env=fixed)
        if sys.platform == "win32":
            os.close(handle)
        theirs.close()
        with contextlib.suppress(OSError):  # its end will be heard
            self.connection.send_bytes(cargo)
        return self._spawned.pid


def _cause_of_death(code: int) -> Stopped:
    if code == _NO_MEMORY:
        return Stopped(Halt.OUT_OF_MEMORY)
    if code >= 0:
        return Stopped(Halt.EXITED, str(code))
    name = signal.Signals(-code).name
    known = {"SIGKILL": Halt.KILLED, "SIGABRT": Halt.ABORTED}
    return Stopped(known[name]) if name in known else Stopped(Halt.SIGNALLED, name)


def _detach(lifeline: int) -> None:
    import fcntl

    gc.freeze()  # the parent's objects: collecting them would copy their pages, and run their finalisers here
    os.setpgid(0, 0)
    # When the parent's end closes, however it died, the kernel sends SIGIO, which ends us even inside a solver.
    signal.signal(signal.SIGIO, signal.SIG_DFL if sys.platform == "linux" else lambda *_: os._exit(1))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        os.read(lifeline, 1)
        os._exit(1)  # it has closed already
    sys.settrace(None)
    if faulthandler := sys.modules.get("faulthandler"):
        faulthandler.disable()


def serve_spawned() -> NoReturn:
    from tcverify.runtime.shipping import unship

    if sys.platform == "win32":
        import msvcrt
        from multiprocessing.connection import PipeConnection

        connection = PipeConnection(msvcrt.get_osfhandle(os.dup(0)))
    else:
        connection = Connection(os.dup(0))
    cargo = connection.recv_bytes()
    _Server(connection).serve(lambda: unship(cargo))


class _Server:
    """The worker's side. The task runs in a thread with a deep stack, and the main thread looks after it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._codec = Codec(())
        self._watch: Watch | None = None

    def serve(self, load: Callable[[], Task]) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nowhere, descriptor)
            if nowhere > 2:
                os.close(nowhere)
            sys.stdin = open(0, closefd=False)  # noqa: SIM115
            sys.stdout = sys.stderr = open(1, "w", errors="replace", closefd=False)  # noqa: SIM115
            sys.setrecursionlimit(_RECURSION_LIMIT // 4)
            self._start(load())
        except BaseException as error:
            self._fail(error)
        finally:
            os._exit(0)

    def _start(self, task: Task) -> None:
        self._codec = Codec(task.shared)
        if task.cores:
            host.confine(task.cores)
        if task.niceness:
            host.lower_priority(os.getpid(), task.niceness)
        limited = host.limit_address_space(task.memory, _STACK_BYTES)
        at_first = None if limited or task.memory is None else host.resident_memory()
        sys.setrecursionlimit(_RECURSION_LIMIT)
        threading.stack_size(_STACK_BYTES if task.memory is None else _STACK_BYTES // 4)
        thread = threading.Thread(target=self._work, args=[task])  # only a new thread can have a stack this deep
        try:
            thread.start()
        except RuntimeError:
            sys.setrecursionlimit(_RECURSION_LIMIT // 10)
            self._work(task)
            return
        ceiling = None if at_first is None or task.memory is None else at_first + task.memory
        while thread.join(_SECONDS_BETWEEN_LOOKS) or thread.is_alive():  # type: ignore[func-returns-value]
            if not limited:
                ceiling = ceiling or host.default_allowance()
                if ceiling and (host.resident_memory() or 0) > ceiling:
                    os._exit(_NO_MEMORY)
            with contextlib.suppress(Exception):  # the other thread may have moved on meanwhile
                if self._watch and (item := self._watch.look()) is not None:
                    self._send(self._codec.dumps(item))
            if not host.forks():
                self._send(pickle.dumps(None))  # this fails, and so ends us, once the parent is gone

    def _work(self, task: Task) -> None:
        try:
            for item in task.produce():
                if isinstance(item, Watch):
                    self._watch = item
                elif isinstance(item, Receive):
                    item.deliver(self._codec.loads(self._connection.recv_bytes()))
                else:
                    self._send(self._codec.dumps(item))
            self._send(pickle.dumps(Ended()))
        except BaseException as error:
            self._fail(error)

    def _send(self, data: bytes) -> None:
        with self._sending:
            self._connection.send_bytes(data)

    def _fail(self, error: BaseException) -> None:
        with contextlib.suppress(MemoryError):
            if isinstance(error, UsageError | InternalError | Stopped):
                error.__context__ = error.__cause__ = None  # once Dask is loaded, pickle tries to take these too
                return self._send(pickle.dumps(Ended(error)))
            # This is how CPython fails when it has no memory for a frame.
            no_frame = isinstance(error, SystemError) and "without exception set" in str(error)
            if not (isinstance(error, MemoryError) or no_frame):
                return self._send(pickle.dumps(Ended(exhausted(error) if is_exhaustion(error) else _internal(error))))
        os._exit(_NO_MEMORY)


def _internal(error: BaseException) -> InternalError:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    fault = InternalError(f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})")
    fault.add_note("".join(traceback.format_exception(error, limit=-12)))
    return fault

"""A command that is run once for each program, on a file."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tcverify.external.command import FILE, START_UP, Command
from tcverify.external.replies import Reply, Role, read_run
from tcverify.external.session import Session
from tcverify.external.supervising import Stop
from tcverify.files import write_atomically


class FileSession(Session):
    batch = 8

    def __init__(self, command: Command, role: Role) -> None:
        super().__init__(command, role)
        self._scratch = os.path.join(tempfile.gettempdir(), f"tcverify-{os.urandom(8).hex()}")
        self._file = Path(self._scratch, f"program{command.suffix}")
        self._words = [word.replace(FILE, str(self._file)) for word in command.words]

    def ask(self, texts: Sequence[str]) -> Iterator[Reply]:
        return map(self.ask_alone, texts)

    def ask_alone(self, text: str) -> Reply:
        self._launched()
        write_atomically(self._file, text)
        process = self._start()
        if isinstance(process, Reply):
            return process
        process.close_input()
        stop = process.wait(None, START_UP * self.command.seconds)
        self._stop()
        streams = process.output.decode("utf-8-sig", "replace"), process.stderr
        stdout, stderr = (self._without_paths(each).replace("\r\n", "\n") for each in streams)
        if stop is not Stop.EXITED:
            return process.failure(stop)._replace(stderr=stderr)
        return read_run(self.command, self.role, process.status or 0, stdout, stderr)._replace(stderr=stderr)

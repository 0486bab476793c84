"""Running a checker on files in a folder of its own, and reading what it prints."""

from __future__ import annotations

import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tcverify.errors import Halt, Stopped, UsageError
from tcverify.external.asking import build, require_posix
from tcverify.external.command import Command
from tcverify.external.replies import Outcome, describe_exit, quotable
from tcverify.files import write_atomically

if TYPE_CHECKING:
    from tcverify.checkers.description import BatchChecker
    from tcverify.external.supervising import Process

#: A run hangs once its CPU time, or its time asleep, is so many times what any earlier run took, within these limits.
_SLOWER, _LEAST_SECONDS, _MOST_SECONDS = 4, 3, 60
_MEGABYTES = 1024
#: The exit codes of a checker that has done its work, if it also prints an error.
_REJECTIONS = (1, 2)
_FILE = re.compile(r"\bprogram(\d+)\.")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass
class Output:
    """Of one run. Errors and types are by the number of the file and that of the line."""

    status: int
    text: str
    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    types: dict[tuple[int, int], str] = field(default_factory=dict)
    #: The places with an error other than one that reveals a type.
    faults: set[tuple[int, int]] = field(default_factory=set)
    #: How the checker crashed, in words that follow its name.
    crash: str | None = None
    hangs: bool = False

    def accepts(self, file: int) -> bool:
        return not self.crash and all(number != file for number, _ in self.errors)


class Workspace:
    """One run at a time, always on `count` files. The checker may keep a cache there until this is closed."""

    def __init__(self, checker: BatchChecker, count: int = 1) -> None:
        require_posix()
        from tcverify.external.launching import Launcher

        self.checker = checker
        folder = Path(tempfile.gettempdir(), f"tcverify-{os.urandom(8).hex()}")
        self._files = [folder / f"program{number}{checker.source.suffix}" for number in range(count)]
        names = [file.name for file in self._files] if checker.takes_files else []
        self._launcher = Launcher([*located(checker), *checker.plumbing, *names], str(folder), str(folder))
        self._process: Process | None = None
        self._runs = 0
        self._started = self._longest = 0.0
        for name, text in checker.settings.items():
            write_atomically(folder / name, text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process is not None:
            self._process.abandon()
        self._launcher.close()

    def start(self, texts: Sequence[str]) -> None:
        from tcverify.external.launching import CannotStart
        from tcverify.external.supervising import Process

        self._stop()
        self._runs += 1
        self._started = time.monotonic()
        for file, text in zip(self._files, texts, strict=True):
            write_atomically(file, text)
            os.utime(file, (self._runs, self._runs))  # a cache takes files of one size and one second for the same
        try:
            self._process = Process(self._launcher, _MEGABYTES)
        except CannotStart as error:
            raise UsageError(f"{self.checker.name} {error}") from None
        self._process.close_input()

    def finish(self, deadline: float = math.inf) -> Output:
        """Raises `Stopped` at the deadline, and `UsageError` if the output cannot be read."""
        from tcverify.external.supervising import Stop

        process = self._process
        assert process is not None
        patience = max(math.ceil(_SLOWER * self._longest), _LEAST_SECONDS) if self._longest else _MOST_SECONDS
        stop = process.wait(None, min(patience, _MOST_SECONDS), deadline=deadline)
        self._stop()
        if stop is Stop.LATE:
            raise Stopped(Halt.TIMED_OUT)
        text = _COLOUR.sub("", f"{process.output.decode('utf-8', 'replace')}\n{process.stderr}")
        output = Output(process.status or 0, text.replace(f"{self._files[0].parent}{os.sep}", ""))
        if stop is Stop.EXITED:
            self._longest = max(self._longest, time.monotonic() - self._started)
            self._read(output)
        else:
            failure = process.failure(stop)
            output.crash, output.hangs = failure.text, failure.outcome is Outcome.HUNG
        return output

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.abandon()
            self._launcher.kill()

    def _read(self, output: Output) -> None:
        checker = self.checker
        error, revealed = re.compile(checker.error), re.compile(checker.revealed)
        for line in output.text.splitlines():
            if file := _FILE.search(line):
                if shown := revealed.search(line):
                    text = re.sub(checker.noise, "", shown["type"]) if checker.noise else shown["type"]
                    output.types.setdefault((int(file[1]), int(shown["line"])), text)
                if found := error.search(line):
                    place = int(file[1]), int(found["line"])
                    output.errors.setdefault(place, line[found.end() :].strip(" :-"))
                    output.faults.update([] if shown else [place])
        if output.status == 0:
            return
        sign = re.search(rf"^.*(?:{checker.crash}).*$", output.text, re.MULTILINE)
        if sign or output.status not in _REJECTIONS:
            said = sign[0] if sign else output.text.strip().rpartition("\n")[2]
            output.crash = describe_exit(output.status) + (f': "{quotable(said)}"' if said else "")
        elif not output.errors:
            raise unreadable(checker, output, f"it {describe_exit(output.status)}, and no line matches its `error`")


def unreadable(checker: BatchChecker, output: Output, problem: str) -> UsageError:
    printed = f'It printed "{quotable(output.text)}"' if output.text.strip() else "It printed nothing"
    return UsageError(f"the output of {checker.name} cannot be read: {problem}. {printed}")


def is_installed(checker: BatchChecker) -> bool:
    return shutil.which(checker.command[0]) is not None


def located(checker: BatchChecker) -> list[str]:
    """The command and the arguments, with the paths in them made absolute, as it runs in another folder."""
    program, *words = *checker.command, *checker.subcommand, *checker.arguments
    found = shutil.which(program)
    if found is None and os.sep in program:
        raise UsageError(f"{checker.name} cannot be started: {program} is not an executable file")
    if found is None:
        advice = f". Install it with: {checker.install}" if checker.install else ""
        raise UsageError(f"{program} is not installed, or not on PATH{advice}")
    paths = [os.path.abspath(word) if re.search(r"[./]", word) and os.path.exists(word) else word for word in words]
    return [os.path.abspath(found), *paths]


def version_of(checker: BatchChecker) -> str | None:
    """The first version number that `--version` prints."""
    words = located(checker)[: len(checker.command)]
    reply = build(Command([*words, "--version"], seconds=_LEAST_SECONDS, folder=tempfile.gettempdir()))
    found = re.search(r"\d+\.\d[\w.+-]*", reply.stderr) if reply.outcome is Outcome.ACCEPTED else None
    return found[0] if found else None

"""What the two forms of command share: a process at a time, and a reply to each program."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

from tcverify.external.command import Command
from tcverify.external.launching import CannotStart, Launcher
from tcverify.external.replies import KEEPS_STATE, Outcome, Reply, Role
from tcverify.external.supervising import Process


class Session(ABC):
    """One user's processes of a command, which start when they are needed. Closing it ends them.

    Whatever the command does wrong is a `Reply`. Only a failure of this machine is raised, as a `UsageError`.
    """

    #: How many programs are worth asking about at once.
    batch: int

    def __init__(self, command: Command, role: Role) -> None:
        self.command, self.role = command, role
        #: What the command's author should know, in words that follow its name.
        self.remarks: set[str] = set()
        #: Whether a program was seen to change the answer to a later one. Replies are then still those given alone.
        self.keeps_state = False
        self._words, self._scratch = command.words, ""
        self._launcher: Launcher | None = None
        self._process: Process | None = None

    @abstractmethod
    def ask(self, texts: Sequence[str]) -> Iterator[Reply]:
        """A reply to each, in order. The caller may stop early. Each failure was seen on that program alone."""

    @abstractmethod
    def ask_alone(self, text: str) -> Reply:
        """In a fresh process that sees no other program. The reply has its standard error."""

    def reset(self) -> None:
        """End the process, and forget that it kept state."""
        self._stop()
        self.keeps_state = False
        self.remarks.discard(KEEPS_STATE)

    @property
    def keeper(self) -> int:
        """The process that all of the command's descend from, for measuring what they use in all."""
        return self._launched().keeper

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        launcher, process, self._launcher, self._process = self._launcher, self._process, None, None
        if process is not None:
            process.abandon()
        if launcher is not None:
            launcher.close()

    def _without_paths(self, printed: str) -> str:
        """A scratch folder's name is random, and an instructor's folder means nothing to a student."""
        for folder in filter(None, (self._scratch, os.path.realpath(self.command.folder or os.curdir))):
            printed = printed.replace(folder + os.sep, "")
        return printed

    def _launched(self) -> Launcher:
        if self._launcher is None:
            self._launcher = Launcher(self._words, os.fspath(self.command.folder or os.curdir), self._scratch)
        return self._launcher

    def _start(self) -> Process | Reply:
        """A fresh process in place of any other, or why there is none."""
        self._stop()
        try:
            self._process = Process(self._launched(), self.command.megabytes)
        except CannotStart as error:
            return Reply(Outcome.NOT_STARTED, str(error))
        return self._process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.abandon()
            self._launched().kill()

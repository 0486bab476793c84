"""Answering a search's requests: runs by one child process, and checks by several runs of the checker at a time."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from tcverify.checkers.batch_runs import Batch, Judgement, Query
from tcverify.checkers.description import BatchChecker
from tcverify.checkers.interleaving import Promise
from tcverify.checkers.workspace import Workspace, located
from tcverify.errors import Halt, Stopped, UsageError
from tcverify.external.asking import open_session
from tcverify.external.command import Command
from tcverify.external.replies import Outcome, Reply, Role

#: Among the words of a language's commands, it stands for the checker's command and arguments.
CHECKER = "{checker}"
_LARGEST_BATCH = 2_500
#: A runner that fails on so many programs in a row is broken.
_MOST_FAILURES = 20


class Lanes:
    """Batches are taken in the order in which they were started, so a seed and a count of lanes decide a search."""

    def __init__(self, checker: BatchChecker, count: int, stack: ExitStack) -> None:
        self.checker = checker
        self.checked = self.ran = 0
        self._free = [stack.enter_context(Workspace(checker)) for _ in range(count)]
        self._busy: deque[tuple[Workspace, Batch, list[Promise[Judgement]]]] = deque()
        self._runner = stack.enter_context(open_session(self._resolved(checker.source.runner), Role.EVALUATOR))
        self._executor = stack.enter_context(open_session(self._resolved(checker.source.execute), Role.EVALUATOR))
        self._runs: list[tuple[str, Promise[Reply]]] = []
        self._checks: list[tuple[Query, Promise[Judgement]]] = []
        self._failures = 0

    def _resolved(self, command: Command) -> Command:
        words = [each for word in command.words for each in (located(self.checker) if word == CHECKER else [word])]
        return replace(command, words=words)

    def run(self, text: str) -> Promise[Reply]:
        self._runs.append((text, promise := Promise[Reply]()))
        return promise

    def check(self, query: Query) -> Promise[Judgement]:
        self._checks.append((query, promise := Promise[Judgement]()))
        return promise

    def execute(self, file: str) -> Reply:
        reply = self._executor.ask_alone(file)
        if reply.outcome is Outcome.NOT_STARTED:
            raise UsageError(f"{self._executor.command.words[0]}, which runs the programs, {reply.text}")
        return reply

    @property
    def spare(self) -> Workspace:
        """There is always one between steps."""
        return self._free[-1]

    @property
    def waiting(self) -> int:
        return len(self._checks)

    @property
    def is_idle(self) -> bool:
        return not (self._runs or self._checks or self._busy)

    def step(self, deadline: float, supply: Callable[[], bool] = lambda: False) -> None:
        """Fill the free lanes, and take the answers of the oldest. `supply` adds requests, or says that it has none."""
        while self._free:
            self._settle_runs(deadline)
            while supply():
                self._settle_runs(deadline)
            if not self._checks:
                break
            taken, self._checks = self._checks[:_LARGEST_BATCH], self._checks[_LARGEST_BATCH:]
            workspace = self._free.pop()
            self._busy.append((workspace, Batch(workspace, [query for query, _ in taken]), [each for _, each in taken]))
        if self._busy:
            workspace, batch, promises = self._busy.popleft()
            self._free.append(workspace)
            for promise, judgement in zip(promises, batch.finish(deadline), strict=True):
                self.checked += judgement.is_known
                promise.keep(judgement)

    def _settle_runs(self, deadline: float) -> None:
        while self._runs:
            taken, self._runs = self._runs, []
            for (_, promise), reply in zip(taken, self._runner.ask([text for text, _ in taken]), strict=True):
                self.ran, self._failures = self.ran + 1, self._failures + 1 if reply.failed else 0
                if reply.outcome is Outcome.NOT_STARTED or self._failures == _MOST_FAILURES:
                    name = self._runner.command.words[0]
                    raise UsageError(reply.with_stderr(f"{name}, which runs the programs, {reply.text}"))
                if time.monotonic() > deadline:
                    raise Stopped(Halt.TIMED_OUT)
                promise.keep(reply)

"""Answering a search's requests: runs by one child process, and checks by several runs of the checker at a time."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from tcverify.checkers.batch_runs import LARGEST_BATCH, Batch, Judgement, Query
from tcverify.checkers.description import BatchChecker
from tcverify.checkers.interleaving import Promise, Tasks
from tcverify.checkers.workspace import Output, Workspace, located
from tcverify.errors import Halt, Stopped, UsageError
from tcverify.external.asking import open_session
from tcverify.external.command import Command
from tcverify.external.replies import Outcome, Reply, Role

#: Among the words of a language's commands, it stands for the checker's command and arguments.
CHECKER = "{checker}"
#: A runner that fails on so many programs in a row is broken.
_MOST_FAILURES = 20


class _Check(NamedTuple):
    query: Query
    answer: Promise[Judgement]
    insists: bool


class Lanes:
    """Answers are taken in an order that timing does not affect, so a seed and a count of lanes decide a search."""

    def __init__(self, checker: BatchChecker, count: int, stack: ExitStack) -> None:
        self.checker = checker
        #: How many programs have been run, checked and accepted.
        self.ran = self.checked = self.accepted = 0
        #: Whether the checker has been seen to reveal any type.
        self.reveals = False
        self.tasks = stack.enter_context(closing(Tasks()))
        self._free = [stack.enter_context(Workspace(checker)) for _ in range(count)]
        #: Each with what takes its answers, given a deadline.
        self._busy: deque[tuple[Workspace, Callable[[float], None]]] = deque()
        self._runner = stack.enter_context(open_session(self._resolved(checker.source.runner), Role.EVALUATOR))
        self._executor = stack.enter_context(open_session(self._resolved(checker.source.execute), Role.EVALUATOR))
        self._runs: list[tuple[str, Promise[Reply]]] = []
        self._executions: deque[tuple[str, Promise[Reply]]] = deque()
        self._checks: list[_Check] = []
        self._alone: deque[tuple[str, Promise[Output]]] = deque()
        self._failures = 0

    def _resolved(self, command: Command) -> Command:
        words = [each for word in command.words for each in (located(self.checker) if word == CHECKER else [word])]
        return replace(command, words=words)

    def vet(self, deadline: float) -> None:
        """Give each lane only the planted programs. That also fills its cache, and shows how long a run takes."""
        for batch in [Batch(workspace, []) for workspace in self._free]:
            batch.finish(deadline)

    def run(self, statements: str) -> Promise[Reply]:
        self._runs.append((statements, promise := Promise[Reply]()))
        return promise

    def execute(self, file: str) -> Promise[Reply]:
        self._executions.append((file, promise := Promise[Reply]()))
        return promise

    def check(self, query: Query, insists: bool = True) -> Promise[Judgement]:
        """Unless it insists, a crash on another program in the batch may leave it with no answer."""
        self._checks.append(check := _Check(query, Promise(), insists))
        return check.answer

    def check_alone(self, file: str) -> Promise[Output]:
        self._alone.append((file, promise := Promise[Output]()))
        return promise

    @property
    def waiting(self) -> int:
        return len(self._checks)

    @property
    def is_idle(self) -> bool:
        return not (self._runs or self._executions or self._checks or self._alone or self._busy)

    def step(self, deadline: float, supply: Callable[[], bool]) -> bool:
        """Fill the free lanes, and take the answers of one, if any is busy. `supply` adds requests, if it has some."""
        while self._free:
            _require_time(deadline)
            while self._executions and not self._alone:
                self._execute(*self._executions.popleft())
            if self._alone:
                self._start_alone(*self._alone.popleft())
                continue
            self._settle_runs(deadline)
            while supply():
                self._settle_runs(deadline)
            if not self._checks:
                break
            self._start_batch()
        if not self._busy:
            return False
        workspace, take_answers = self._busy.popleft()
        take_answers(deadline)
        self._free.append(workspace)
        return True

    def _start_alone(self, file: str, answer: Promise[Output]) -> None:
        """One file is soon checked, so it is taken before a batch, unless others need that batch's lane."""
        workspace = self._free.pop()
        workspace.start([file])
        place = len(self._busy) if self._alone or self._executions else 0
        self._busy.insert(place, (workspace, lambda deadline: answer.keep(workspace.finish(deadline))))

    def _start_batch(self) -> None:
        checks, self._checks = self._checks[:LARGEST_BATCH], self._checks[LARGEST_BATCH:]
        workspace = self._free.pop()
        batch = Batch(workspace, [check.query for check in checks])

        def take_answers(deadline: float) -> None:
            for check, judgement in zip(checks, batch.finish(deadline), strict=True):
                self.checked += judgement.is_known
                self.accepted += judgement.accepted
                self.reveals |= any(judgement.types)
                if check.insists and not judgement.is_known:
                    self._checks.append(check)
                else:
                    check.answer.keep(judgement)

        self._busy.append((workspace, take_answers))

    def _execute(self, file: str, answer: Promise[Reply]) -> None:
        reply = self._executor.ask_alone(file)
        if reply.outcome is Outcome.NOT_STARTED:
            raise _broken(self._executor.command, reply)
        answer.keep(reply)

    def _settle_runs(self, deadline: float) -> None:
        while self._runs:
            taken, self._runs = self._runs, []
            for (_, answer), reply in zip(taken, self._runner.ask([text for text, _ in taken]), strict=True):
                self.ran += 1
                self._failures = self._failures + 1 if reply.failed else 0
                if reply.outcome is Outcome.NOT_STARTED or self._failures == _MOST_FAILURES:
                    raise _broken(self._runner.command, reply)
                _require_time(deadline)
                answer.keep(reply)


def _require_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Stopped(Halt.TIMED_OUT)


def _broken(command: Command, reply: Reply) -> UsageError:
    return UsageError(reply.with_stderr(f"{command.words[0]}, which runs the programs, {reply.text}"))

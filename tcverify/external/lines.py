"""A command that stays up, and answers each line with a line.

Answers carry no numbers, so one line too many or too few would shift the rest onto the wrong programs. A batch is
therefore believed only if it is seen to end in step. Either it is followed by a *fence*, which is three programs whose
answers are known and cannot be mistaken for themselves shifted; or the input is closed, and all the output counted.
A batch that fails is narrowed down, and a program is blamed only for what it does alone in a fresh process.

A line too many and a line too few would cancel out between two fences. So each of a session's first programs has a
fence of its own, which no shift can pass.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tcverify.external.command import START_UP, TEXT, Command
from tcverify.external.replies import KEEPS_STATE, Outcome, Reply, Role, describe_exit, read_line
from tcverify.external.session import Session
from tcverify.external.supervising import Process, Stop

#: Programs in the first batch, and in any that a fence follows.
_FIRST_BATCH, _FENCED_BATCH = 16, 256
#: How many programs are each followed by a fence. That sends four lines for one.
_FENCED_SINGLY = 4_096
#: Seconds asleep after which we close its input, to see if answers were stuck in a buffer; and seconds to exit then.
_NUDGE, _LEAVING = 0.2, 0.3
#: More lines than this for one program are a flood.
_FLOOD = 1_000
_FLOODED = Reply(Outcome.FLOODED, f"floods its output: it printed over {_FLOOD:,} lines for one program")
_MOST_REMEMBERED = 10_000
_UNFLUSHED = "answers only when its input is closed, so it is started again for each batch. Flush after each answer"
_EXITS = "ends after programs that it has answered, and has to be started again. It should read until its input ends"
_BROKEN_FENCE = Reply(Outcome.OUT_OF_STEP)


class _Known(NamedTuple):
    line: bytes
    reply: Reply


class _Exchange(NamedTuple):
    #: The answers that came before any failure. They are believed only if there was none.
    replies: list[Reply]
    failure: Reply | None = None


class LineSession(Session):
    batch = 2_048

    def __init__(self, command: Command, role: Role) -> None:
        super().__init__(command, role)
        self._size, self._asked = _FIRST_BATCH, 0
        #: Failures come in runs, and each costs least when its program is sent alone in the first place.
        self._has_just_failed = False
        #: The first program that was answered, and the first with another answer: if possible, another first word.
        self._first: _Known | None = None
        self._other: _Known | None = None
        self._read: dict[bytes, Reply] = {}

    def ask(self, texts: Sequence[str]) -> Iterator[Reply]:
        lines, done = [*map(self._line, texts)], 0
        while done < len(lines):
            batch = lines[done : done + min(self._size, self.batch if self._restarts else _FENCED_BATCH)]
            done, self._size = done + len(batch), min(self._size + 3 * len(batch), self.batch)
            yield from self._settle(batch)
            self._asked += len(batch)

    def ask_alone(self, text: str) -> Reply:
        return self._alone(self._line(text))

    def _line(self, text: str) -> bytes:
        if self.command.input == TEXT:
            text = text.replace("\\", "\\\\").replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\\n")
        return f"{text}\n".encode("utf-8", "backslashreplace")

    @property
    def _restarts(self) -> bool:
        """Whether each batch ends by closing the input, and so costs a new process."""
        return self._other is None or _UNFLUSHED in self.remarks

    def _settle(self, batch: list[bytes]) -> Iterator[Reply]:
        while batch and self._has_just_failed:
            yield self._alone(batch[0])
            batch = batch[1:]
        if len(batch) == 1 and self._first is None:
            yield self._alone(batch[0])
            return
        if not batch:
            return
        replies, failure = self._exchange(batch)
        if failure is None:
            yield from replies
        elif failure.outcome is Outcome.NOT_STARTED:
            yield from [failure] * len(batch)
        elif len(batch) == 1:
            reply = self._alone(batch[0])
            if failure is _BROKEN_FENCE and not reply.failed and not self.keeps_state:
                self._examine_fence(batch[0])
            elif failure.outcome is Outcome.CRASHED and not reply.failed:
                self.remarks.add(_EXITS)
            yield reply
        else:
            # It most likely failed on the first program that has no answer.
            self._size = _FIRST_BATCH
            is_placed = len(replies) < len(batch) and failure.outcome is not Outcome.OUT_OF_STEP
            suspect = len(replies) if is_placed else 0
            yield from self._settle(batch[:suspect])
            yield self._alone(batch[suspect])
            middle = (suspect + 1 + len(batch)) // 2
            yield from self._settle(batch[suspect + 1 : middle])
            yield from self._settle(batch[middle:])

    def _alone(self, line: bytes) -> Reply:
        process = self._start()
        if isinstance(process, Reply):
            return process
        replies, failure = self._counted(process, [line])
        self._stop()
        if failure is None:
            self._learn([line], replies)
        self._has_just_failed = failure is not None
        return (failure or replies[0])._replace(stderr=self._without_paths(process.stderr))

    def _exchange(self, batch: list[bytes]) -> _Exchange:
        process, has_a_fence = self._process or self._start(), self._other is not None
        if isinstance(process, Reply):
            return _Exchange([], process)
        if has_a_fence:
            exchange = self._fenced(process, batch)
        elif len(batch) == 1 and _UNFLUSHED not in self.remarks:
            exchange = self._as_before(process, batch[0])
        else:
            exchange = self._counted(process, batch)
        if exchange.failure or process.is_spent:
            self._stop()
        if exchange.failure is None:
            self._learn(batch, exchange.replies)
            if self._other is not None and not has_a_fence:  # it was only counted, and can now be fenced
                return self._exchange(batch)
        return exchange

    def _fenced(self, process: Process, batch: list[bytes]) -> _Exchange:
        first, other = self._first, self._other
        assert first is not None and other is not None
        fence, stride = (first, first, other), 1 if self._asked < _FENCED_SINGLY else len(batch)
        starts, lines = range(0, len(batch), stride), [each.line for each in fence]
        sent = [line for start in starts for line in (*batch[start : start + stride], *lines)]
        answers, failure = (self._counted if _UNFLUSHED in self.remarks else self._answers)(process, sent)
        # Where the first word will do, the rest may vary, as the names of type variables do.
        telling, period = 1 if first.reply.outcome is not other.reply.outcome else 2, stride + len(fence)
        for place, known in enumerate(fence, stride) if failure is None else ():
            if any(each[:telling] != known.reply[:telling] for each in set(answers[place::period])):
                return _Exchange([], _BROKEN_FENCE)
        return _Exchange(answers[::period] if stride == 1 else answers[:stride], failure)

    def _examine_fence(self, line: bytes) -> None:
        """It broke after a program that does no wrong alone. Either it is itself unsound, or the command has state."""
        first, other = self._first, self._other
        assert first is not None and other is not None
        if self._exchange([line]).failure is not _BROKEN_FENCE:
            return
        if any(self._alone(each.line)[:2] != each.reply[:2] for each in (first, other)):
            self._first = self._other = None
        elif first.reply.outcome is not other.reply.outcome:
            self.keeps_state = True
            self.remarks.add(KEEPS_STATE)

    def _as_before(self, process: Process, line: bytes) -> _Exchange:
        """While every program has had the same answer there is no fence, and only that answer is believed."""
        exchange = self._answers(process, [line])
        is_new = self._first is None or exchange.replies != [self._first.reply]
        return _Exchange([], Reply(Outcome.OUT_OF_STEP)) if is_new else exchange

    def _counted(self, process: Process, batch: list[bytes]) -> _Exchange:
        replies, failure = self._answers(process, batch)
        if failure is None and (surplus := _last_lines(process)) and not self._is_farewell(surplus):
            return _Exchange(replies, self._surplus(surplus))
        return _Exchange(replies, failure)

    def _answers(self, process: Process, batch: list[bytes]) -> _Exchange:
        """Send the programs, and read as many lines. Any further ones are a failure, unless its input is closed."""
        seconds, count = self.command.seconds, len(batch)
        process.send(b"".join(batch))
        if _UNFLUSHED in self.remarks:
            process.close_input()
        stop = process.wait(count, seconds, None if process.is_spent else _NUDGE, START_UP * seconds)
        was_nudged = stop is Stop.ASLEEP and process.is_reading and not process.is_spent
        if was_nudged:
            process.close_input()
            stop = process.wait(count, seconds)
        lines = process.take_lines(count, unfinished=stop is Stop.EXITED)
        replies = [self._read.get(line) or self._reply(line) for line in lines]
        for number, reply in enumerate(replies):
            if reply.outcome is Outcome.STRAY_OUTPUT:
                is_flood = count == 1 and len(_last_lines(process)) >= _FLOOD
                return _Exchange(replies[:number], _FLOODED if is_flood else reply)
        if len(replies) < count:
            return _Exchange(replies, self._shortfall(process, stop, was_nudged or _UNFLUSHED in self.remarks))
        if was_nudged and not process.has_slept:
            self.remarks.add(_UNFLUSHED)
        if process.output and not process.is_spent:
            return _Exchange(replies, self._surplus(_last_lines(process)))
        return _Exchange(replies)

    def _is_farewell(self, lines: list[bytes]) -> bool:
        """Whether it prints the like whenever its input ends: a summary, or an answer to an empty last line."""
        usual = self._farewell
        if len(lines) != len(usual) and min(len(lines), len(usual)) < _FLOOD:
            return False
        return all(line == same or self._reply(line).failed for line, same in zip(lines, usual, strict=False))

    @cached_property
    def _farewell(self) -> list[bytes]:
        """What it prints for no programs at all, unless that comes at the start."""
        process = self._start()
        if isinstance(process, Reply):
            return []
        seconds = START_UP * self.command.seconds
        is_banner = process.wait(1, seconds, _NUDGE) is Stop.ANSWERED
        process.close_input()
        process.wait(_FLOOD, seconds)
        self._stop()
        return [] if is_banner else process.take_lines()

    def _reply(self, line: bytes) -> Reply:
        if len(self._read) >= _MOST_REMEMBERED:
            self._read.clear()
        reply = self._read[line] = read_line(line, self.role)
        return reply

    def _learn(self, batch: list[bytes], replies: list[Reply]) -> None:
        first = self._first = self._first or _Known(batch[0], replies[0])
        if self._other is None or self._other.reply.outcome is first.reply.outcome:
            for line, reply in zip(batch, replies, strict=False):
                if reply.outcome is not first.reply.outcome:
                    self._other = _Known(line, reply)
                    return
                if reply != first.reply and self._other is None:
                    self._other = _Known(line, reply)

    def _surplus(self, lines: list[bytes]) -> Reply:
        if len(lines) >= _FLOOD:
            return _FLOODED
        stray = next((reply for reply in map(self._reply, lines) if reply.failed), None)
        return stray or Reply(Outcome.OUT_OF_STEP, f"is out of step: it gave {len(lines) + 1} answers to one program")

    def _shortfall(self, process: Process, stop: Stop, was_closed: bool) -> Reply:
        if stop is Stop.EXITED and was_closed and process.status == 0:
            return Reply(Outcome.OUT_OF_STEP, "is out of step: it read the program, and gave no answer")
        if stop is Stop.EXITED and was_closed:
            return Reply(Outcome.CRASHED, f"gave no answer, and {describe_exit(process.status or 0)}")
        if stop is Stop.EXITED:
            return Reply(Outcome.CRASHED, f"{describe_exit(process.status or 0)} without an answer")
        failure = process.failure(stop)
        if stop is Stop.ASLEEP and process.is_reading:
            return failure._replace(text=f"{failure.text}, and gave no answer. Does it flush its output?")
        return failure


def _last_lines(process: Process) -> list[bytes]:
    """What else it prints once its input is closed."""
    process.close_input()
    process.wait(_FLOOD, _LEAVING)
    return process.take_lines()

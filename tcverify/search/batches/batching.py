"""Running many programs so that each command is asked about them all at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from tcverify.external.replies import Role
from tcverify.model.consulting import Consultant, Conversation
from tcverify.model.syntax import Tree, build
from tcverify.model.wellformed import is_program
from tcverify.runtime.layout import is_inert, layout_of
from tcverify.runtime.workers import Watch
from tcverify.search.batches.census import Written
from tcverify.search.events import Progress, Remark
from tcverify.search.runner import Run, Runner

T = TypeVar("T")


class Ran(NamedTuple):
    tree: Tree
    run: Run
    #: Whether a constructor raised; and how a command failed, if one did.
    is_unbuilt: bool
    failure: str | None


class BatchRunner:
    """A checker is asked about every program beforehand. What else a run needs, such as an evaluator's reply, ends
    the run; those replies are then fetched together, and the runs made again."""

    def __init__(self, runner: Runner) -> None:
        """`runner` is the latest that was made."""
        self.runner, self.conversation = runner, Conversation.current()
        consultants, syntax = runner.question.commands, runner.question.syntax
        self._checkers = [each for each in consultants if each.role is Role.CHECKER and not each.takes_terms]
        is_plain = all(layout_of(rule, rule.make) or is_inert(rule, rule.make) for rule in syntax.constructors)
        #: Whether every tree is a program, so that none need be built to see.
        self._all_build = is_plain and not syntax.has_conditions
        self.size = min(self.conversation.session(each).batch for each in consultants)

    def run(self, programs: Sequence[Written]) -> tuple[list[Ran], list[Written]]:
        """The runs, and the programs that were left for later. Failures are slow, so a batch ends with the first."""
        conversation, count = self.conversation, len(programs)
        try:
            for checker in self._checkers:
                count = self._fetch_ahead(checker, programs[:count])
            done, left = self._run_in_rounds(programs[:count])
        finally:
            conversation.fetched.clear()
            conversation.wanted = None
        return done, [*left, *programs[count:]]

    def _fetch_ahead(self, checker: Consultant, programs: Sequence[Written]) -> int:
        """For how many of the programs it has done so."""
        numbers, texts = self._texts(checker, programs)
        fetched = self.conversation.fetched
        for number, reply in zip(numbers, self.conversation.ask(checker, texts), strict=False):
            fetched[id(checker), id(programs[number][0])] = reply
            if reply.failed:
                return number + 1
        return len(programs)

    def _texts(self, checker: Consultant, programs: Sequence[Written]) -> tuple[Sequence[int], list[str]]:
        """The places of the programs that can be built, and what to send for each."""
        if self._all_build and not checker.is_sent_text:
            return range(len(programs)), [sexpr for _, sexpr in programs]
        numbers, texts = [], []
        for number, (tree, sexpr) in enumerate(programs):
            self.runner.meter.start()
            try:
                if not is_program(tree, self.runner.question.syntax):
                    continue
                text = checker.text_of(build(tree))
            except BaseException:  # the run will meet this again, and knows what it means
                continue
            numbers.append(number)
            texts.append(sexpr if text is None else text)
        return numbers, texts

    def _run_in_rounds(self, programs: Sequence[Written]) -> tuple[list[Ran], list[Written]]:
        conversation, runner, done = self.conversation, self.runner, []
        has_failed = False
        while True:
            wanted: list[tuple[Consultant, str]] = []
            # An excuse runs further programs, and would take a run that was put off for one that has ended.
            conversation.wanted = wanted if runner.question.excuse is None else None
            waiting = []
            for program in programs:
                conversation.failure, before = None, len(wanted)
                run = runner.run(program[0])
                if len(wanted) > before:
                    waiting.append(program)
                else:
                    done.append(Ran(program[0], run, runner.build_error is not None, conversation.failure))
            if has_failed or not waiting:
                return done, waiting
            programs, has_failed = waiting, not self._fetch(wanted)

    def _fetch(self, wanted: list[tuple[Consultant, str]]) -> bool:
        """False if it stopped at a failure."""
        for consultant in {id(each): each for each, _ in wanted}.values():
            texts = list(dict.fromkeys(text for each, text in wanted if each is consultant))
            for text, reply in zip(texts, self.conversation.ask(consultant, texts), strict=False):
                self.conversation.fetched[id(consultant), text] = reply
                if reply.failed:
                    return False
        return True

    def run_alone(self, tree: Tree) -> Run:
        """With a fresh process for each question to a command."""
        self.conversation.is_alone = True
        try:
            return self.runner.run(tree)
        finally:
            self.conversation.is_alone = False


def patient(watch: Watch, conversation: Conversation) -> Watch:
    """Waiting for a command is no stall, however busy the machine: it has limits of its own."""
    return Watch(lambda: Progress("") if conversation.is_waiting else watch.look())


def until_hopeless(events: Iterable[T]) -> Iterator[T | Remark]:
    """An engine's events, for as long as there is any point."""
    for event in events:
        yield event
        if Conversation.current().is_hopeless:
            yield Remark("the search gave up, because the command failed on every program that it was given")
            return


def new_remarks(conversation: Conversation, made: set[str]) -> Iterator[Remark]:
    for remark in conversation.remarks():
        if remark not in made:
            made.add(remark)
            yield Remark(remark)

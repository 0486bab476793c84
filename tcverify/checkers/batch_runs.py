"""Checking many programs in one file, and telling what was said of each.

One syntax error can hide the rest of a file, and a checker that finds no settings may say nothing at all. So an
ill-typed program is planted at each end, and nothing is taken for accepted unless both are rejected.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tcverify.checkers.templating import REST, close, fill, follow
from tcverify.checkers.workspace import Output, Workspace, unreadable
from tcverify.errors import UsageError

if TYPE_CHECKING:
    from tcverify.checkers.description import BatchChecker

#: The type of an expression about which the checker says nothing, as it does where it thinks that no run arrives.
UNREACHABLE = ""
LARGEST_BATCH = 1_500
#: A run that hangs takes far longer than one that does not, so it pays to have more of the second kind.
_PARTS_AFTER_A_HANG = 8


class Query(NamedTuple):
    #: Statements, with `REST` where the questions go.
    body: str
    #: Expressions whose types are wanted, and statements that the checker may or may not allow.
    paths: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()


@dataclass
class Judgement:
    """What a checker made of one program."""

    errors: list[str] = field(default_factory=list)
    #: For each expression asked about. None if the expression is itself an error.
    types: list[str | None] = field(default_factory=list)
    #: For each further statement asked about.
    allows: list[bool] = field(default_factory=list)
    #: How the checker crashed on this program alone.
    crash: str | None = None
    #: False if a crash on some other program has cost this one its answer.
    is_known: bool = True

    @property
    def accepted(self) -> bool:
        return self.is_known and not self.errors and not self.crash


class Batch:
    """Making one starts the checker."""

    def __init__(self, workspace: Workspace, queries: Sequence[Query]) -> None:
        self._workspace, self._queries, self._source = workspace, queries, workspace.checker.source
        planted = Query(follow(REST, self._source.planted))
        self._all = [planted, *queries, planted]
        laid_out = [self._lay_out(number, query) for number, query in enumerate(self._all)]
        self._texts, self._questions = zip(*laid_out, strict=True)
        self._definitions = self._source.needs("\n".join(self._texts))
        pieces = [*(self._source.prelude[name] for name in self._definitions), *self._texts]
        self._starts = [1]
        for piece in pieces:
            self._starts.append(self._starts[-1] + piece.count("\n") + 1)
        workspace.start(["\n".join(pieces) + "\n"])

    def _lay_out(self, number: int, query: Query) -> tuple[str, list[int]]:
        """The text, and the offsets of the lines where each question starts and where the last has ended."""
        text = fill(self._source.wrapper, {"name": f"p{number}", "rest": query.body})
        questions = [*(fill(self._source.reveal, {"path": path}) for path in query.paths), *query.uses]
        offsets = [text.count("\n", 0, text.index(REST))]
        for question in questions:
            offsets.append(offsets[-1] + question.count("\n") + 1)
        return fill(text, {"rest": "\n".join(questions)}) if questions else close(text, self._source.filler), offsets

    def finish(self, deadline: float = math.inf) -> list[Judgement]:
        output = self._workspace.finish(deadline)
        if output.crash:
            return self._after_crash(output, deadline)
        first, *judgements, last = self._read(output)
        if first.errors and last.errors:
            return judgements
        for each in judgements:
            if None in each.types or not all(each.allows):
                each.errors.append("a question about it may be a syntax error")
        unsure = [query for query, each in zip(self._queries, judgements, strict=True) if not each.errors]
        if len(unsure) == len(judgements):
            raise self._distrust(output)
        again = iter(Batch(self._workspace, unsure).finish(deadline))
        return [each if each.errors else next(again) for each in judgements]

    def _read(self, output: Output) -> list[Judgement]:
        judgements = [Judgement([], [UNREACHABLE] * len(each.paths), [True] * len(each.uses)) for each in self._all]
        for place in sorted(output.errors.keys() | output.types.keys()):
            piece = bisect_right(self._starts, place[1]) - 1
            number, error = piece - len(self._definitions), output.errors.get(place)
            if piece < 0 or number >= len(judgements):
                continue
            if number < 0:
                self._reject_users(self._definitions[piece], error, judgements)
                continue
            judgement, offsets = judgements[number], self._questions[number]
            question = bisect_right(offsets, place[1] - self._starts[piece]) - 1
            if not 0 <= question < len(offsets) - 1:
                judgement.errors += [] if error is None else [error]
            elif question >= len(judgement.types):
                judgement.allows[question - len(judgement.types)] &= error is None
            elif judgement.types[question] is not None:
                judgement.types[question] = None if place in output.faults else output.types[place]
        return judgements

    def _reject_users(self, definition: str, error: str | None, judgements: list[Judgement]) -> None:
        """Stricter flags, or an older checker, may reject a part of the prelude. The planted programs do not count."""
        for text, judgement in zip(self._texts[1:-1], judgements[1:-1], strict=True):
            if error is not None and definition in self._source.needs(text):
                judgement.errors.append(f"in the prelude's {definition}: {error}")

    def _distrust(self, output: Output) -> UsageError:
        checker, planted = self._workspace.checker, "; ".join(self._source.planted.splitlines())
        if output.status:
            return unreadable(checker, output, f"it has no error for the ill-typed program `{planted}`")
        return UsageError(f"{checker.name} accepts the ill-typed program `{planted}`, so its answers mean nothing")

    def _after_crash(self, output: Output, deadline: float) -> list[Judgement]:
        """Divide the batch until one program is left. Whatever comes after that one goes unanswered."""
        if not self._queries:
            raise UsageError(f"{self._workspace.checker.name} cannot check even the simplest file: it {output.crash}")
        if len(self._queries) == 1:
            Batch(self._workspace, []).finish(deadline)
            return [Judgement(crash=output.crash)]
        size = math.ceil(len(self._queries) / (_PARTS_AFTER_A_HANG if output.hangs else 2))
        judgements: list[Judgement] = []
        while len(judgements) < len(self._queries) and not any(each.crash for each in judgements):
            judgements += Batch(self._workspace, self._queries[len(judgements) :][:size]).finish(deadline)
        return judgements + [Judgement(is_known=False) for _ in self._queries[len(judgements) :]]


def judge_all(checker: BatchChecker, programs: Sequence[str], reveal: Sequence[str]) -> list[Judgement]:
    for name, given in (("programs", programs), ("reveal", reveal)):
        if isinstance(given, str) or not all(isinstance(each, str) for each in given):
            raise UsageError(f"check: {name} must be a list of strings, not {given!r}")
    queries = [Query(follow(REST, program.strip("\n")), tuple(reveal)) for program in programs]
    judgements: list[Judgement] = []
    with Workspace(checker) as workspace:
        while len(judgements) < len(queries):
            batch = Batch(workspace, queries[len(judgements) :][:LARGEST_BATCH])
            judgements += [each for each in batch.finish() if each.is_known]
    return judgements

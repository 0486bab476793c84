"""Telling whether a checker is wrong about a program, without parsing any type.

The program is run first, and shows its values. The checker then reveals the type of each. For each new pair of a type
and a value, it is asked which of the language's `uses` it allows. If one of those goes wrong when run, that is a hole.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from tcverify.checkers.batch_runs import Judgement, Query
from tcverify.checkers.description import SourceLanguage
from tcverify.checkers.grouping import Cause
from tcverify.checkers.interleaving import Promise
from tcverify.checkers.lanes import Lanes
from tcverify.checkers.statements import Program
from tcverify.checkers.templating import close, fill, follow
from tcverify.errors import UsageError
from tcverify.external.replies import Outcome, Reply, quotable

_WORD = re.compile(r"\w+")
_MOST_USES = 2


class Sight(NamedTuple):
    """A value at the end of a program."""

    path: str
    value: str
    identity: int
    variable: str
    #: The checker's type for the path. None if the path is an error, or has not been asked about.
    believed: str | None = None


class State(NamedTuple):
    """The checker accepts the program, it runs to its end, and no type was seen to be wrong."""

    program: Program
    sights: tuple[Sight, ...]
    parent: State | None = None

    def of(self, variable: str) -> list[Sight]:
        return [sight for sight in self.sights if sight.variable == variable and sight.believed is not None]


class Hole(NamedTuple):
    """The checker accepts the program, which goes wrong; or else the checker crashes."""

    program: Program
    #: The program's body, with the use that goes wrong if it needs one.
    body: str
    message: str
    #: The values that the last statement goes wrong on.
    sights: Sequence[Sight] = ()
    parent: State | None = None
    is_crash: bool = False
    #: The statements that asked for types when the checker crashed. `body` has them all.
    questions: Sequence[str] = ()

    @property
    def cause(self) -> Cause:
        return Cause.of(self.program, self.is_crash)

    def files(self, source: SourceLanguage) -> list[str]:
        """The files that may show it, the plainest first. A crash may need none of the questions, or only one."""
        fewer = [self.program.body, *(follow(self.program.body, each) for each in self.questions)]
        bodies = [*fewer, self.body] if self.is_crash else [self.body]
        return [file for body in dict.fromkeys(bodies) for file in source.files(close(body, source.filler))]


class Oracle:
    def __init__(self, lanes: Lanes) -> None:
        self._lanes, self._tasks, self._source = lanes, lanes.tasks, lanes.checker.source
        self._gradual = re.compile(self._source.gradual or r"(?!)")
        #: By type and use: the check that asks about it, and its place there.
        self._allowed: dict[tuple[str, str], tuple[Promise[Judgement], int]] = {}
        #: By type and value: the first few uses that are allowed and go wrong.
        self._wrong: dict[tuple[str, str], Promise[list[str]]] = {}
        self._examined: dict[tuple[str, bool, bool], Promise[State | Hole | None]] = {}

    async def examine(self, program: Program, like: Hole | None = None) -> State | Hole | None:
        """None if the program is rejected, does not reach its end, or has a gradual type.

        Given a hole that goes wrong as it stands, it is None too for a program that does not.
        """
        is_crash = like is not None and like.is_crash
        must_fail = like is not None and like.body == like.program.body and not is_crash
        key = program.body, must_fail, is_crash
        if key not in self._examined:
            outcome = self.extend(None, program, lambda sights, _: not (must_fail and sights), insists=not is_crash)
            self._examined[key] = self._tasks.begin(outcome)
        return await self._examined[key]

    async def extend(
        self,
        parent: State | None,
        program: Program,
        is_worth_checking: Callable[[list[Sight], str], bool],
        insists: bool = False,
    ) -> State | Hole | None:
        """As `examine`. What the last statement cannot have changed is taken from `parent`, the state before it.

        `is_worth_checking` is given what the run showed or, if that is nothing, how it went wrong. Unless it insists,
        the program is given up when another in its batch crashes the checker.
        """
        reply = await self._lanes.run(fill(program.body, {"rest": self._source.observe(program.names)}))
        sights = _read_sights(reply, program.names) if reply.outcome is Outcome.ACCEPTED else []
        if not (sights or reply.outcome is Outcome.STUCK) or not is_worth_checking(sights, reply.text):
            return None
        if not sights:
            return await self._gone_wrong(parent, program, reply.text, insists)
        touched = program.statements[-1].mentions
        before = {each[:2]: each.believed for each in parent.sights if each.variable not in touched} if parent else {}
        paths = tuple(dict.fromkeys(sight.path for sight in sights if sight[:2] not in before))
        judgement = await self._lanes.check(Query(program.body, paths), insists)
        if not judgement.accepted:
            return self._crash(program, paths, judgement)
        types = dict(zip(paths, judgement.types, strict=True))
        if any(self._gradual.search(each) for each in judgement.types if each):
            return None
        sights = [Sight(*each[:4], types[each.path] if each.path in types else before[each[:2]]) for each in sights]
        fresh = [sight for sight in sights if sight.path in types and sight.believed is not None]
        for sight, verdict in [(sight, self._verdict(program, sight)) for sight in fresh]:
            for use in await verdict:
                body = follow(program.body, fill(use, {"path": sight.path}))
                # Two types may print alike, and one use may have changed what was believed at the next.
                reply = await self._run(body)
                if reply.outcome is Outcome.STUCK and (await self._lanes.check(Query(body))).accepted:
                    return Hole(program, body, reply.text, [sight], parent)
        return State(program, tuple(sights), parent)

    async def _gone_wrong(self, parent: State | None, program: Program, message: str, insists: bool) -> Hole | None:
        judgement = await self._lanes.check(Query(program.body), insists)
        if not judgement.accepted:
            return self._crash(program, (), judgement)
        *earlier, last = program.statements
        if parent is None and earlier:
            before = await self.examine(Program.of(earlier))
            if not isinstance(before, State):
                return before
            parent = before
        sights = [sight for name in last.mentions for sight in parent.of(name)[:1]] if parent else []
        return Hole(program, program.body, message, sights, parent)

    def _verdict(self, program: Program, sight: Sight) -> Promise[list[str]]:
        pair = sight.believed or "", sight.value
        if pair not in self._wrong:
            self._wrong[pair] = self._tasks.begin(self._misuses(program, sight.path, *pair))
        return self._wrong[pair]

    async def _misuses(self, program: Program, path: str, believed: str, value: str) -> list[str]:
        uses = {use: fill(use, {"path": path}) for use in self._source.uses(believed, value)}
        if unasked := [use for use in uses if (believed, use) not in self._allowed]:
            asked = self._lanes.check(Query(program.body, (), tuple(uses[use] for use in unasked)))
            self._allowed.update({(believed, use): (asked, number) for number, use in enumerate(unasked)})
        bodies = {}
        for use, statement in uses.items():
            asked, number = self._allowed[believed, use]
            if (judgement := await asked).accepted and judgement.allows[number]:
                bodies[use] = follow(program.body, statement)
        replies = await self._tasks.together(self._run(body) for body in bodies.values())
        return [use for use, reply in zip(bodies, replies, strict=True) if reply.outcome is Outcome.STUCK][:_MOST_USES]

    async def _run(self, body: str) -> Reply:
        return await self._lanes.run(close(body, self._source.filler))

    def _crash(self, program: Program, paths: Sequence[str], judgement: Judgement) -> Hole | None:
        """The crash may need the questions, so they are part of it."""
        if not judgement.crash:
            return None
        questions = [fill(self._source.reveal, {"path": path}) for path in paths]
        return Hole(
            program, reduce(follow, questions, program.body), judgement.crash, is_crash=True, questions=questions
        )


def _read_sights(reply: Reply, names: Sequence[str]) -> list[Sight]:
    try:
        return [
            Sight(path, value, identity, next(word for word in _WORD.findall(path) if word in names))
            for path, value, identity in json.loads(reply.text)
        ]
    except (ValueError, TypeError, StopIteration):
        problem = "is not a JSON list of [path, value, identity], with a variable in each path"
        raise UsageError(f'the runner answered "ok {quotable(reply.text)}", which {problem}') from None

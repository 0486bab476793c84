"""Which of the user's functions are the checker's: not those that it overrides, or that only `show` calls."""

from __future__ import annotations

import sys
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from random import Random
from types import FrameType
from typing import TypeAlias

from tcverify.adequacy.editing import Code, Definition
from tcverify.model.hints import OutOfFuel
from tcverify.model.judging import always_fine
from tcverify.model.outcomes import Label
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Tree
from tcverify.search.question import Job
from tcverify.search.runner import Runner

#: A function's file, and its first line, which is that of its first decorator.
Start: TypeAlias = tuple[str, int]

_MOST_CALLS, _SECONDS = 5_000, 5.0


def entered_by_the_premise(job: Job, count: int, given: Sequence[Tree] = ()) -> set[Start]:
    """The functions that checking these programs and `count` small random ones enters. Only for a worker."""
    entered: set[Start] = set()
    question, calls = job.question, [0]
    premise = question.premise

    def listen(frame: FrameType, event: str, _: object) -> None:
        calls[0] += 1
        if calls[0] > _MOST_CALLS:  # nothing else gives this code fuel
            raise OutOfFuel
        if event == "call":
            entered.add((frame.f_code.co_filename, frame.f_code.co_firstlineno))

    runner = Runner(replace(question, conclusion=always_fine), None)

    def watched(program: object) -> tuple[Label, object]:
        calls[0] = 0
        sys.setprofile(listen)
        try:
            return premise(program)
        finally:
            sys.setprofile(None)

    runner.question = replace(runner.question, premise=watched)
    sampler, deadline = Sampler(Space(question.syntax), Random(0)), time.monotonic() + _SECONDS
    for tree in chain(given, (sampler.tree(question.syntax.start, UNBOUNDED, n % 12) for n in range(count))):
        if time.monotonic() < deadline:
            runner.run(tree)
    runner.restore()
    return entered


def checker_among(code: Code, entered: Collection[Start]) -> list[Definition]:
    """The functions to plant bugs in: those that were entered, and those that they call by name."""

    def start(definition: Definition) -> Start:
        node = definition.node
        return definition.file, (node.decorator_list[0] if node.decorator_list else node).lineno

    used = code.with_callees(each for each in code.definitions if start(each) in entered)
    return [each for each in code.definitions if each in used and each.node.name not in ("__init__", "__post_init__")]

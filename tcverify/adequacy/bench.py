"""Running programs on CPython with the checker as it is, or with one of many planted bugs turned on."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from tcverify.adequacy.editing import with_edits
from tcverify.adequacy.planting import Planting
from tcverify.adequacy.schemata import Switch, schema_of
from tcverify.model.outcomes import GOES_WRONG, Ending, Label
from tcverify.model.source import is_user_file
from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import Rule, Tree, build, size_of
from tcverify.runtime.survey import attributes_of, read_slot, slots_of
from tcverify.search.question import Job
from tcverify.search.runner import Runner

#: The most calls and loop turns in one stage, for each node; and how many short runs cost as much as one that loops.
_STEPS_PER_NODE, _WORK_OF_A_LOOP = 60, 4
_DEEPEST_TYPE = 12


class Ran(NamedTuple):
    label: Label
    admitted: bool
    #: What the checker returned, and the top of that, outermost first, if the program was admitted.
    type: object
    shape: tuple[Hashable, ...] | None
    #: The bugs whose places it reached, each with how often it could have made a difference.
    chances: dict[int, int]

    @property
    def is_rejected(self) -> bool:
        return self.label in (Ending.SKIPPED, Ending.SWALLOWED)

    @property
    def goes_wrong(self) -> bool:
        return self.label in GOES_WRONG


class Bench:
    """Only for a worker: it rewrites the user's code. A bug's number is its index."""

    def __init__(self, job: Job, bugs: Sequence[Planting], same_type: Callable[[Any, Any], object]) -> None:
        self._switch, self._same_type, self._syntax = Switch(), same_type, job.question.syntax
        question = with_edits(job, schema_of(bugs)).question
        premise = question.premise
        typed: list[object] = [None]
        self._typed = typed

        def recording(program: object) -> tuple[Label, object]:
            label, typed[0] = premise(program)
            return label, typed[0]

        self._runner = Runner(replace(question, premise=recording), job.bounds.fuel)
        self._full_cap = self._runner.meter.cap
        #: The work so far, in short runs. It is counted, not timed, so that it is the same on any machine.
        self.work = 0.0

    def run(self, tree: Tree, bug: int | None = None, size: int | None = None) -> Ran:
        meter, switch = self._runner.meter, self._switch
        meter.cap = min(self._full_cap, _STEPS_PER_NODE * ((size or size_of(tree)) + 4))
        switch.on, switch.chances = bug, {}
        label, admitted, _ = self._runner.run(tree)
        chances, switch.chances, type_ = switch.chances, {}, self._typed[0]
        self.work += _WORK_OF_A_LOOP if meter.steps < 0 and not meter.discarded else 1
        return Ran(label, admitted, type_, _shape(type_, 2) if admitted else None, chances)

    def agree(self, one: Ran, other: Ran) -> bool:
        """Whether two runs that were admitted gave the program the same type."""
        self._switch.on = None
        self._runner.meter.start()
        try:
            return bool(self._same_type(one.type, other.type))
        except BaseException:  # what a bug returns may be no type at all
            return False

    def type_depth(self, tree: Tree, bug: int) -> int:
        """That of the deepest value that the checker returns, or that the program writes as a type."""
        returned: list[object] = []

        def listen(frame: Any, event: str, value: object) -> None:
            if event == "return" and value is not None and is_user_file(frame.f_code.co_filename):
                returned.append(value)

        self._switch.on = bug
        self._runner.restore()
        try:
            program = build(tree)
            sys.setprofile(listen)
            self._runner.question.premise(program)
        except BaseException:
            return UNBOUNDED
        finally:
            sys.setprofile(None)
        classes = set(map(type, returned))
        sorts = [sort for sort in self._syntax.sorts if any(rule.make in classes for rule in _nodes(sort.rules))]
        classes = {rule.make for sort in sorts for rule in _nodes(sort.rules)}
        written = [part for part in _all_parts(program, _DEEPEST_TYPE) if type(part) in classes]
        return max((_depth(value, _DEEPEST_TYPE) for value in (*returned, *written)), default=1)


def _nodes(rules: Sequence[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.kind == "node" and isinstance(rule.make, type)]


def _parts(value: object) -> list[object]:
    if isinstance(value, tuple | list | set | frozenset | dict):
        return list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, Enum | type) or type(value).__module__ == "builtins":
        return []
    return [*(attributes_of(value) or {}).values(), *(read_slot(slot, value) for slot in slots_of(type(value)))]


def _shape(value: object, depth: int) -> tuple[Hashable, ...]:
    if type(value) in (str, bool) or isinstance(value, Enum | type):
        return (value,)
    parts = [_shape(part, depth - 1) for part in _parts(value)[:3]] if depth else []
    if isinstance(value, set | frozenset):  # which have no order
        return type(value), len(value)
    outermost: Any = parts[0] if type(value) is tuple and parts else type(value)
    return outermost, *parts


def _all_parts(value: object, depth: int) -> Iterator[object]:
    yield value
    for part in _parts(value) if depth else ():
        yield from _all_parts(part, depth - 1)


def _depth(value: object, patience: int) -> int:
    """An instance of the user's is one level, and so is a tuple that begins with a tag, as `("ref", t)` does."""
    is_tagged = type(value) is tuple and bool(value) and isinstance(value[0], str)
    is_level = is_tagged or type(value).__module__ != "builtins"
    below = [_depth(part, patience - 1) for part in _parts(value)] if patience else [UNBOUNDED]
    return max(below, default=0) + (1 if is_level else 0)

"""Trying the guesses on small programs, to choose among the ways of calling a function. It runs in a worker."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType
from typing import Any

from tcverify.model.grammar import compile_grammar
from tcverify.model.source import is_user_file
from tcverify.model.space import Space
from tcverify.model.syntax import Tree, build

_PROGRAMS, _LARGEST = 300, 8


@dataclass
class Record:
    """What one way of calling did with the programs."""

    #: Empty if no way worked.
    call: str
    tried: int = 0
    returned: int = 0
    #: Of those that it returned for: how many gave None or False.
    falsy: int = 0
    #: The exceptions, by module and name: those from a `raise` or an `assert`, and the rest with their counts.
    raised: dict[tuple[str, str], None] = field(default_factory=dict)
    slips: dict[tuple[str, str], int] = field(default_factory=dict)
    #: The lines that it ran, by file.
    lines: set[tuple[str, int]] = field(default_factory=set)

    @property
    def merit(self) -> int:
        """A failed look-up is how some checkers reject an unbound name."""
        return self.returned - 2 * sum(count for (_, name), count in self.slips.items() if name != "KeyError")

    @property
    def is_convincing(self) -> bool:
        return 2 * self.merit > self.returned > 0


def rehearse(setup: str, file: str, stages: Sequence[Sequence[Sequence[str]]]) -> Iterator[Record]:
    """For each stage in turn, the best call of the best entry, on what the first stage accepted.

    `setup` is the text of an adapter, which defines `language`.
    """
    names: dict[str, Any] = {"__file__": file, "__name__": "adapter"}
    exec(setup, names)
    language = names["language"]
    space = Space(compile_grammar(language.grammar, 2, domains=language.domains))
    trees = list(islice(space.smallest(size=_LARGEST, one_literal=True), _PROGRAMS))
    for number, entries in enumerate(stages):
        bests = [max((_try(call, names, trees) for call in calls), key=_by_merit) for calls in entries]
        record, passed = max(bests, key=_by_reach, default=(Record(""), []))
        trees = passed if number == 0 else trees
        yield record if record.returned else Record("")


def _by_merit(outcome: tuple[Record, list[Tree]]) -> tuple[int, int]:
    return outcome[0].merit, len(outcome[0].lines)


def _by_reach(outcome: tuple[Record, list[Tree]]) -> tuple[bool, int]:
    """The function for whole programs runs more code than its helpers, or than one that falls through."""
    record = outcome[0]
    return record.is_convincing, len(record.lines) if record.is_convincing else record.merit


def _try(call: str, names: dict[str, Any], trees: list[Tree]) -> tuple[Record, list[Tree]]:
    """Also gives the programs that it accepted, taking None or False for a rejection unless that is all it gives."""
    record, function = Record(call, len(trees)), eval(f"lambda program: {call}", names)
    results = {}

    def note(frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            record.lines.add((frame.f_code.co_filename, frame.f_lineno))
        return note if is_user_file(frame.f_code.co_filename) else None

    for tree in trees:
        try:
            program = build(tree)
            sys.settrace(note)
            try:
                results[tree] = function(program)
            finally:
                sys.settrace(None)
        except RecursionError:
            continue
        except BaseException as error:
            key, line = (
                (type(error).__module__, type(error).__name__),
                traceback.extract_tb(error.__traceback__)[-1].line,
            )
            if isinstance(error, SystemExit) or any(word in (line or "") for word in ("raise ", "assert ")):
                record.raised[key] = None
            else:
                record.slips[key] = record.slips.get(key, 0) + 1
    truthy = [tree for tree, result in results.items() if result is not None and result is not False]
    record.returned, record.falsy = len(results), len(results) - len(truthy)
    return record, truthy or list(results)

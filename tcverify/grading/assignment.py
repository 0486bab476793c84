"""What is handed to the process that marks a submission. It is all data, which can be sent to another machine."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tcverify.conformance.cases import Case
from tcverify.grading.rubric import Row, Rubric
from tcverify.grading.stopwatch import MOST_STRETCH
from tcverify.grading.submissions import dependencies
from tcverify.model.definition import Language
from tcverify.model.space import Space
from tcverify.model.syntax import Syntax
from tcverify.search.options import Options
from tcverify.search.question import DEFAULT_FUEL

#: With no bound from anywhere, programs may have this many nodes more than the smallest.
_DEFAULT_ROOM = 6
#: One piece of work may take this share of the time to the deadline.
_SHARE_OF_THE_REST = 1 / 3


@dataclass(frozen=True)
class Paper:
    """What one row tries on every submission."""

    row: Row
    #: Those of the row's grammar, by name.
    constructors: frozenset[str]
    #: The suite's programs that are made of those, the smallest first. When scoring by rule, also those that test one
    #: of its rules beside another row's.
    cases: tuple[Case, ...]
    #: The rules that share the row's weight, when scoring by rule.
    rules: tuple[str, ...]
    #: The bounds to search. Where a checker is a command, they may be lower than the rubric's.
    depth: int | None
    size: int | None
    #: If the submissions are commands: every program in those bounds, the smallest first.
    listed: tuple[Case, ...] = ()


@dataclass(frozen=True)
class Assignment:
    reference: str
    rubric: Rubric
    options: Options
    #: Bytes that a submission may allocate.
    memory: int
    #: One for each row, once they have been set.
    papers: tuple[Paper, ...] = ()
    #: When marking must be over, by `time.time`.
    deadline: float | None = None

    def load(self) -> tuple[Language, Syntax]:
        language = replace(self.options, timeout=None).load(self.reference)[0]
        if not self.rubric.error_kinds:
            language = replace(language, error_kind=None)
        return language, self.options.syntax(language)

    def bounds_for(self, row: Row, language: Language, syntax: Syntax) -> tuple[int | None, int | None]:
        """The depth and the size of the flags, or else the row, the rubric or the language. A grade always has some."""
        for source in (self.options, row, self.rubric, language):
            if source.depth is not None or source.size is not None:
                return source.depth, source.size
        return None, Space(syntax).least_size(syntax.start) + _DEFAULT_ROOM

    def fuel_for_the_suite(self, language: Language) -> int:
        """Its programs are larger than the bounds, for which a small fuel may have been chosen."""
        return max(self.options.fuel_for(language), DEFAULT_FUEL)

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.time(), 0.0)

    def allowance(self, timeouts: float = 1) -> tuple[float | None, float]:
        """The seconds for work that may take so many timeouts, and the stretch of the `Stopwatch` to measure them."""
        timeout, left = self.options.timeout and self.options.timeout * timeouts, self.seconds_left()
        if left is None:
            return timeout, MOST_STRETCH
        share = max(round(left * _SHARE_OF_THE_REST, 1), 0.1)
        seconds = min(timeout or share, share)
        return seconds, min(share / seconds, MOST_STRETCH)


@dataclass(frozen=True)
class Script:
    """One submission: a file of Python, or the folder of a program."""

    assignment: Assignment
    entry: str
    #: Of the files that `sources` lists; and of those that were handed in, if a build is to change their folder.
    fingerprint: str
    digest: str = ""


def reference_sources(assignment: Assignment, language: Language) -> list[Path]:
    named = [Path(command.folder or os.curdir, word) for command in language.commands for word in command.words]
    return [*dependencies(assignment.reference), *filter(os.path.isfile, named)]


def sources(assignment: Assignment, language: Language, entry: str) -> list[Path]:
    rubric = assignment.rubric
    return reference_sources(assignment, language) + (starter_files(rubric) if rubric.command else dependencies(entry))


def starter_files(rubric: Rubric) -> list[Path]:
    return sorted(path for path in rubric.starter.rglob("*") if path.is_file()) if rubric.starter else []

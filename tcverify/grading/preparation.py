"""All that is done once for a course, before any submission is marked. What takes long is saved for the next run."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

from tcverify import __version__
from tcverify.conformance.building import build_suite
from tcverify.conformance.cases import DEFAULT_MOST, Case, name_of
from tcverify.equivalence.students import load_student, namespace_of
from tcverify.errors import InternalError, Stopped, UsageError
from tcverify.files import write_atomically
from tcverify.grading.assignment import Assignment, Paper, reference_sources
from tcverify.grading.interfaces import Function
from tcverify.grading.papers import cases_within, in_order, set_papers, takes_files, with_listed
from tcverify.grading.python_checkers import FunctionTester
from tcverify.grading.rubric import BY_RULE
from tcverify.grading.submissions import fingerprint
from tcverify.grading.testers import Unfinished
from tcverify.grading.vetting import Review, review
from tcverify.model.definition import Language
from tcverify.model.syntax import Syntax
from tcverify.report.result import Json
from tcverify.runtime.host import usable_cores
from tcverify.runtime.pool import Pool, isolated
from tcverify.runtime.workers import Ended, Task

T = TypeVar("T")
#: Those of a grammar's constructors.
Names: TypeAlias = tuple[str, ...]

#: Of a saved file. One in any other format is ignored, and made again.
_FORMAT = 2
#: A row's own suite makes up for the programs of the whole one that stray outside the row. It has this share of
#: the programs, and of the work.
_SHARE_OF_A_ROW = 0.25
#: The size of the suite; and that for a command that is started anew for each program.
_SUITE, _SUITE_IN_FILES = DEFAULT_MOST, 300
#: What a checker in Node answers, when it stays up and when it is started for each program.
_LINES_A_SECOND, _FILES_A_SECOND = 20_000, 6
_RENAMING = "If its types are equal only up to renaming, give it same_type=tcverify.up_to_renaming(...)"


@dataclass
class Preparation:
    papers: list[Paper]
    #: One for each row, and then one for the whole rubric.
    reviews: list[Review]
    warnings: list[str] = field(default_factory=list)


class _Suite(NamedTuple):
    cases: list[Case]
    warnings: list[str]


@dataclass
class _Trial:
    """What came of trying the rubric out on the reference."""

    reviews: list[Review]
    warnings: list[str] = field(default_factory=list)
    #: The programs of the suite on which the reference disagrees with itself.
    unfair: list[str] = field(default_factory=list)
    #: Whether nothing was cut short.
    is_final: bool = True


def prepare(assignment: Assignment, folder: Path) -> Preparation:
    """Raises `UsageError` if the rubric does not fit the reference; `Stopped` or `InternalError` for our failures."""
    return _Preparer(assignment, folder).prepare()


class _Preparer:
    def __init__(self, assignment: Assignment, folder: Path) -> None:
        self._assignment, self._folder, self._rubric = assignment, folder, assignment.rubric
        self._language, self._syntax = language, syntax = assignment.load()
        options, self._fuel = assignment.options, assignment.fuel_for_the_suite(language)
        files = [*reference_sources(assignment, language), *map(Path, sorted(namespace_of(language, syntax).files))]
        settings = options.fuel_for(language), options.width, options.limits, options.domains, self._rubric.error_kinds
        self._course = __version__, assignment.reference, fingerprint(files), settings
        usual = _SUITE_IN_FILES if takes_files(assignment, language) else _SUITE
        self._most = usual if self._rubric.suite is None else self._rubric.suite
        self._warnings: list[str] = []

    def prepare(self) -> Preparation:
        assignment, language, syntax = self._assignment, self._language, self._syntax
        whole, suites = self._suites()
        papers = set_papers(assignment, language, syntax, whole, suites)
        if self._rubric.command:
            papers = with_listed(assignment, language, syntax, papers)
        rows = [(each.row.name, each.row.constructors, each.row.weight > 0, each.depth, each.size) for each in papers]
        takes_a_file = self._rubric.command and self._rubric.command.takes_a_file
        key = rows, self._most, self._rubric.scoring, takes_a_file, assignment.options.engine
        trial = self._recall(key, _read_trial)
        if trial is None:
            trial = self._try_out(whole, papers)
            if trial.is_final:
                self._save(key, asdict(trial))
        unfair = set(trial.unfair)
        papers = [replace(each, cases=tuple(c for c in each.cases if c.program not in unfair)) for each in papers]
        return Preparation(papers, trial.reviews, self._warnings + trial.warnings)

    def _file(self, key: object) -> Path:
        return self._folder / f"{hashlib.sha256(ascii((self._course, key)).encode()).hexdigest()[:24]}.json"

    def _recall(self, key: object, read: Callable[[Json], T]) -> T | None:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if (saved := json.loads(self._file(key).read_bytes()))["format"] == _FORMAT:
                return read(saved)
        return None

    def _save(self, key: object, document: Json) -> None:
        with contextlib.suppress(UsageError):  # it will only be made again
            write_atomically(self._file(key), json.dumps({"format": _FORMAT, **document}))

    def _announce(self, words: str) -> None:
        if self._assignment.options.announce:
            self._assignment.options.announce("graded", f"none yet; {words}")

    def _suites(self) -> tuple[list[Case], list[list[Case]]]:
        """The whole language's, and each row's."""
        syntax, rows = self._syntax, self._rubric.rows
        grammars = [row.restrict(syntax) for row in rows]
        parts = {_names(each): each for each in grammars} | {_names(syntax): syntax}
        try:
            made = self._make_suites(parts)
        except UsageError as error:
            if self._rubric.command or self._rubric.scoring == BY_RULE:
                raise
            self._warnings.append(f"there is no suite, so nothing outside the rows' bounds is tested: {error}")
            return [], [[] for _ in rows]
        whole, warnings = made[_names(syntax)]
        self._warnings += [f"in making the suite, {warning}" for warning in warnings]
        suites = {
            names: in_order([*cases_within(frozenset(names), whole, syntax), *made[names][0]], syntax)
            for names, grammar in parts.items()
            if grammar is not syntax
        }
        return whole, [suites.get(_names(each), whole) for each in grammars]

    def _make_suites(self, grammars: dict[Names, Syntax]) -> dict[Names, _Suite]:
        """Side by side, and the largest first. Those of an earlier run are recalled."""
        made, keys = {}, {}
        care = 1.0 if self._most >= _SUITE_IN_FILES else self._most / DEFAULT_MOST  # a tiny one is for a quick try
        with Pool[Names](self._assignment.options.jobs or usable_cores()) as pool:
            for names, grammar in sorted(grammars.items(), key=lambda item: -len(item[0])):
                share = 1 if grammar is self._syntax else _SHARE_OF_A_ROW
                most, effort = int(self._most * share), care * share
                keys[names] = names, most, effort
                if known := self._recall(keys[names], _read_suite) if most else _Suite([], []):
                    made[names] = known
                else:
                    self._announce("making the suite")
                    building = partial(_build, self._language, grammar, self._fuel, most, effort)
                    pool.submit(names, Task(building, patience=(self._assignment.seconds_left(), None)))
            while pool.unfinished():
                for names, item in pool.listen():
                    if isinstance(item, _Suite):
                        made[names] = item
                        self._save(keys[names], item._asdict())
                    elif isinstance(item, Ended) and item.error:
                        raise item.error
        return made

    def _try_out(self, whole: list[Case], papers: list[Paper]) -> _Trial:
        """Mark the reference, and then the reference with bugs planted in it."""
        self._announce("checking the rubric")
        trial = _Trial([Review() for _ in range(len(papers) + 1)])
        seconds = [self._rehearse(paper, trial) for paper in papers]
        by_rule = self._rubric.scoring == BY_RULE
        reviewing = partial(review, self._language, self._syntax, self._fuel, whole, papers, by_rule)
        try:
            trial.reviews = isolated(reviewing, self._assignment.seconds_left()) if whole else trial.reviews
        except (Stopped, InternalError, UsageError) as error:
            trial.is_final = False
            trial.warnings.append(f"the rubric was not checked for what it misses: {error}")
        for each, spent in zip(trial.reviews, seconds, strict=False):
            each.seconds = spent
        return trial

    def _rehearse(self, paper: Paper, trial: _Trial) -> float:
        """The CPU time for marking the reference against itself in one row. A row that it fails is a `UsageError`."""
        is_named = len(self._rubric.rows) > 1 or paper.row.constructors is not None
        where = f"rubric row {paper.row.name!r}: " if is_named else ""
        if self._rubric.command:
            if not any(case.accepted for case in (*paper.cases, *paper.listed)):
                raise UsageError(f"{where}no submission could pass: the reference accepts none of its programs")
            rate = _FILES_A_SECOND if self._rubric.command.takes_a_file else _LINES_A_SECOND
            return round((len(paper.cases) + len(paper.listed)) / rate, 2)
        itself = Function(load_student(self._language, self._language, self._syntax), "", "")
        tester, started = FunctionTester(self._assignment, self._language, self._syntax, itself), _cpu_seconds()
        try:
            tester.run(paper.cases, thoroughly=True)
            search = tester.search(paper)
            if search.findings:
                raise UsageError(f"the reference disagrees with itself on {search.findings[0].program}. {_RENAMING}")
            if search.doubt and search.is_final:
                raise UsageError(f"no submission could pass: {search.doubt}")
            if search.doubt:
                raise search.doubt
        except UsageError as error:
            raise UsageError(f"{where}{error}") from None
        except Unfinished as error:
            trial.is_final = False
            trial.warnings.append(f"{where}even for the reference, {error}; lower the bounds or raise --timeout")
        if unfair := [program for program, fault in tester.faults.items() if fault]:
            trial.unfair += unfair
            problem = f"the reference disagrees with itself on {unfair[0]}, so such programs are left out"
            trial.warnings.append(f"{where}{problem}. {_RENAMING}")
        return round(_cpu_seconds() - started, 2)


def _names(grammar: Syntax) -> Names:
    return tuple(map(name_of, grammar.constructors))


def _build(language: Language, grammar: Syntax, fuel: int, most: int, effort: float) -> Iterator[_Suite]:
    suite = build_suite(language, grammar, fuel, most, effort)
    yield _Suite(list(suite.cases), suite.warnings)


def _read_suite(saved: Json) -> _Suite:
    return _Suite([Case._make([*each[:-1], tuple(each[-1])]) for each in saved["cases"]], saved["warnings"])


def _read_trial(saved: Json) -> _Trial:
    return _Trial([Review(**each) for each in saved["reviews"]], saved["warnings"], saved["unfair"])


def _cpu_seconds() -> float:
    return sum(os.times()[:4])

"""What a rubric fails to test: rules that no program uses, and planted bugs that would get full marks."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import NamedTuple

from tcverify.adequacy.bench import Bench
from tcverify.adequacy.editing import span
from tcverify.adequacy.planting import Planting
from tcverify.conformance.cases import Case, name_of
from tcverify.conformance.catching import bugs_for, shows
from tcverify.grading.assignment import Paper
from tcverify.grading.wrong_rules import rules_of
from tcverify.model.definition import Language
from tcverify.model.examples import abridged
from tcverify.model.judging import always_fine, checking
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import UNBOUNDED, Space, fits
from tcverify.model.syntax import Syntax, size_of
from tcverify.model.wellformed import is_program
from tcverify.search.question import Bounds, Job, Question

#: How many of the programs in a row's bounds are tried, the smallest first, on a bug that its suite misses.
_SMALLEST = 500


class Escape(NamedTuple):
    """A planted bug that gets full marks, and a program that would show it."""

    file: str
    line: int
    change: str
    before: str
    after: str
    program: str


@dataclass
class Review:
    """Of one row, or of the rubric as a whole."""

    #: The rules that no well-typed program has.
    untested: list[str] = field(default_factory=list)
    #: Those that only the suite tests, each with the size of its least well-typed program.
    outside: dict[str, int] = field(default_factory=dict)
    #: How many planted bugs are its concern, and those that it misses.
    planted: int = 0
    escapes: list[Escape] = field(default_factory=list)
    #: The CPU time for marking the reference itself; for a command, a guess from the number of programs.
    seconds: float = 0.0

    def __post_init__(self) -> None:
        self.escapes = [Escape(*each) for each in self.escapes]  # saved ones are lists


def review(
    language: Language, syntax: Syntax, fuel: int, suite: Sequence[Case], papers: Sequence[Paper], by_rule: bool
) -> list[Review]:
    """One for each row, and then one for them all. Only for a worker: it rewrites the reference."""
    reviews = [_coverage(paper, syntax) for paper in papers]
    inside = {
        rule for paper, each in zip(papers, reviews, strict=True) for rule in paper.rules if rule not in each.outside
    }
    for each in reviews:
        each.outside = {rule: size for rule, size in each.outside.items() if rule not in inside}
    tested = _typed_rules(case for paper in papers for case in paper.cases)
    reviews.append(Review([rule for rule in _typed_rules(suite) if rule not in tested]))
    if not language.commands:
        _Planted(language, syntax, fuel).assess(suite, papers, reviews, by_rule)
    return reviews


def _typed_rules(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(rule for case in cases if case.accepted for rule in (*case.uses, case.rule)))


def _coverage(paper: Paper, syntax: Syntax) -> Review:
    least: dict[str, int] = {}
    inside: set[str] = set()
    for case in paper.cases:
        if case.accepted and not rules_of(case) <= inside:
            tree = read_program(case.program, syntax)
            least = dict.fromkeys(rules_of(case), size_of(tree)) | least
            if rules_of(case) <= paper.constructors and fits(tree, paper.depth, paper.size):
                inside |= rules_of(case)
    rules = dict.fromkeys(rule for case in paper.cases for rule in (*case.uses, case.rule))
    outside = {rule: least[rule] for rule in paper.rules if rule in least and rule not in inside}
    return Review([rule for rule in rules if rule in paper.constructors and rule not in least], outside)


class _Planted:
    def __init__(self, language: Language, syntax: Syntax, fuel: int) -> None:
        job = Job(Question(syntax, checking(language), always_fine, ()), Bounds(fuel=fuel))
        self._bugs, self._syntax = bugs_for(job), syntax
        self._bench = Bench(job, self._bugs, language.same_type)
        self._tree = cache(lambda program: read_program(program, syntax))
        self._plain = cache(lambda program: self._bench.run(self._tree(program)))
        self._shows = cache(self._differs)

    def assess(self, suite: Sequence[Case], papers: Sequence[Paper], reviews: list[Review], by_rule: bool) -> None:
        """A bug that no program shows may be no bug, and is left out. By rule, any row's programs can catch it."""
        known = [*suite, *(case for paper in papers for case in paper.cases)]
        counted = [number for number, paper in enumerate(papers) if paper.row.weight][::-1]
        smallest = cache(lambda number: self._smallest(papers[number]))

        def catches(number: int, bug: int) -> bool:
            in_suite = any(self._shows(case.program, bug) for case in papers[number].cases)
            return in_suite or any(self._shows(program, bug) for program in smallest(number))

        for bug, planting in enumerate(self._bugs):
            witness = next((case for case in known if self._shows(case.program, bug)), None)
            if witness is None:
                continue
            escape, rules = _escape(planting, witness), {witness.rule, name_of(self._tree(witness.program).rule)}
            is_caught = any(catches(number, bug) for number in counted)
            for number, paper in enumerate(papers):
                is_reached = (bug in self._plain(case.program).chances for case in paper.cases)
                if not rules.isdisjoint(paper.rules) and any(is_reached):
                    reviews[number].planted += 1
                    reviews[number].escapes += [] if (by_rule and is_caught) or catches(number, bug) else [escape]
            reviews[-1].planted += 1
            reviews[-1].escapes += [] if is_caught else [escape]

    def _smallest(self, paper: Paper) -> list[str]:
        grammar = paper.row.restrict(self._syntax)
        trees = Space(grammar).smallest(paper.depth or UNBOUNDED, paper.size or UNBOUNDED)
        return [to_sexpr(tree, grammar.start) for tree in islice(trees, _SMALLEST) if is_program(tree, grammar)]

    def _differs(self, program: str, bug: int) -> bool:
        return shows(self._bench, self._tree(program), self._plain(program), bug)


def _escape(bug: Planting, witness: Case) -> Escape:
    before, after = abridged(ast.unparse(bug.node)), abridged(bug.text)
    return Escape(bug.definition.file, span(bug.node)[0][0], bug.change, before, after, witness.program)

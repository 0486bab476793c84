"""Setting each row's programs, once for a whole class: from the suite, and from the row's bounds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from tcverify.conformance.answering import Answerer
from tcverify.conformance.cases import Case, name_of
from tcverify.errors import UsageError
from tcverify.grading.assignment import Assignment, Paper
from tcverify.grading.rubric import BY_RULE, Row
from tcverify.grading.wrong_rules import rules_of
from tcverify.model.definition import Language
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Syntax, Tree, constructors_in, size_of
from tcverify.model.type_texts import TypeText, write_value
from tcverify.model.wellformed import is_program
from tcverify.runtime.pool import isolated
from tcverify.search.batches.census import Census, Written

#: How many programs of their bounds all the rows together ask a command about; and one that is started for each.
_PROGRAMS, _PROGRAMS_IN_FILES = 60_000, 200
_LARGEST = 40


def takes_files(assignment: Assignment, language: Language) -> bool:
    return any(each.takes_a_file for each in (assignment.rubric.command, *language.commands) if each)


def cases_within(allowed: frozenset[str], cases: Iterable[Case], syntax: Syntax) -> list[Case]:
    """Those that are made of the constructors of these names."""
    likely = (case for case in cases if rules_of(case) <= allowed)
    return [c for c in likely if allowed.issuperset(map(name_of, constructors_in(read_program(c.program, syntax))))]


def in_order(cases: Iterable[Case], syntax: Syntax) -> list[Case]:
    """Each program once, the smallest first."""
    distinct = {case.program: case for case in cases}.values()
    return sorted(distinct, key=lambda case: size_of(read_program(case.program, syntax)))


def set_papers(
    assignment: Assignment, language: Language, syntax: Syntax, whole: Sequence[Case], suites: Sequence[Sequence[Case]]
) -> list[Paper]:
    """But for their `listed` programs. `whole` is the suite of the whole language, and `suites` are the rows'."""
    rubric, papers = assignment.rubric, []
    for row, cases, rules in zip(rubric.rows, suites, _own_rules(rubric.rows, suites, syntax), strict=True):
        constructors = frozenset(map(name_of, row.restrict(syntax).constructors))
        papers.append(Paper(row, constructors, tuple(cases), rules, *assignment.bounds_for(row, language, syntax)))
    if rubric.scoring == BY_RULE:
        papers = _with_programs_across_rows(papers, whole, syntax)
    if rubric.command or language.commands:
        total = _PROGRAMS_IN_FILES if takes_files(assignment, language) else _PROGRAMS
        papers = _within_reach(papers, syntax, rubric.programs, total)
    return papers


def _with_programs_across_rows(papers: list[Paper], whole: Sequence[Case], syntax: Syntax) -> list[Paper]:
    """A slip in `==` may show only on functions, which are in another row."""
    known = {case.program for paper in papers for case in paper.cases}
    graded = frozenset[str]().union(*(paper.constructors for paper in papers))
    across = cases_within(graded, (case for case in whole if case.program not in known), syntax)
    return [
        replace(paper, cases=tuple(in_order([*paper.cases, *(c for c in across if c.rule in paper.rules)], syntax)))
        if across
        else paper
        for paper in papers
    ]


def _within_reach(papers: list[Paper], syntax: Syntax, most: int | None, total: int) -> list[Paper]:
    """With lower sizes, for a command. Unless each row has `most` programs, it has what smaller rows leave over."""
    spaces = [Space(paper.row.restrict(syntax)) for paper in papers]
    order = sorted(range(len(papers)), key=lambda n: spaces[n].count(papers[n].depth, papers[n].size))
    lowered = list(papers)
    for done, number in enumerate(order):
        paper, space = papers[number], spaces[number]
        size = _size_for(space, paper.depth, paper.size, most or total // (len(papers) - done))
        lowered[number], total = replace(paper, size=size), total - space.count(paper.depth, size)
    return lowered


def _own_rules(rows: Sequence[Row], suites: Sequence[Sequence[Case]], syntax: Syntax) -> list[tuple[str, ...]]:
    """A rule belongs to the first row that names it. A row that is left with none has all that it tests."""
    names = dict.fromkeys(map(name_of, syntax.constructors))
    used = [{rule for case in cases for rule in rules_of(case)} for cases in suites]
    tested = [[rule for rule in names if rule in rules] for rules in used]
    own: dict[int, tuple[str, ...]] = {}
    for number in sorted(range(len(rows)), key=lambda number: rows[number].constructors is None):
        taken = {rule for rules in own.values() for rule in rules}
        own[number] = tuple([rule for rule in tested[number] if rule not in taken] or tested[number])
    return [own[number] for number in range(len(rows))]


def _size_for(space: Space, depth: int | None, size: int | None, most: int) -> int | None:
    """A command is asked about every program, with no pruning. This is the largest size that has few enough."""
    if space.count(depth, size) <= most:
        return size
    fitting = space.least_size(space.syntax.start, depth or UNBOUNDED)
    while fitting < _LARGEST and space.count(depth, fitting + 1) <= most:
        fitting += 1
    return fitting


def with_listed(assignment: Assignment, language: Language, syntax: Syntax, papers: Sequence[Paper]) -> list[Paper]:
    """For commands: with the programs in their bounds, and types as s-expressions. The reference must not crash."""
    listing = partial(_with_listed, language, syntax, papers, assignment.fuel_for_the_suite(language))
    return isolated(listing, assignment.seconds_left())


def _with_listed(language: Language, syntax: Syntax, papers: Sequence[Paper], fuel: int) -> list[Paper]:
    """Only for a worker."""
    answerer, rules = Answerer(language, syntax, fuel), {rule for paper in papers for rule in paper.rules}

    def answer(tree: Tree) -> Case | None:
        rule = name_of(tree.rule)
        case = answerer.case(tree, rule, sorted(rules.intersection(map(name_of, constructors_in(tree))) - {rule}))
        if case is None and isinstance(error := answerer.answer, Exception):
            program = to_sexpr(tree, syntax.start)
            raise UsageError(f"the reference crashes on {program}: {type(error).__name__}: {error}")
        return case and case._replace(type=_spelt(answerer.answer, syntax) if case.accepted else None)

    @cache
    def respelt(case: Case) -> Case:
        again = answer(read_program(case.program, syntax)) if case.accepted else None
        return case._replace(type=again.type if again else None)

    known: dict[str, Case | None] = {}
    filled = []
    for paper in papers:
        programs = list(_programs(paper, syntax))
        known |= {program: answer(tree) for tree, program in programs if program not in known}
        listed = tuple(filter(None, (known[program] for _, program in programs)))
        filled.append(replace(paper, cases=tuple(map(respelt, paper.cases)), listed=listed))
    return filled


def _spelt(type_: object, syntax: Syntax) -> str | None:
    """As most commands will give it. Unlike its `str`, this tells it from every other type."""
    try:
        return str(type_) if isinstance(type_, TypeText) else write_value(type_, syntax)
    except RecursionError:
        return None


def _programs(paper: Paper, syntax: Syntax) -> Iterator[Written]:
    grammar, depth = paper.row.restrict(syntax), paper.depth or UNBOUNDED
    space = Space(grammar)
    census = Census(space)
    for size in range(space.least_size(grammar.start, depth), min(paper.size or UNBOUNDED, space.extent(depth)[1]) + 1):
        yield from (each for each in census.programs(depth, size) if is_program(each[0], grammar))

"""Trying a student's checker on a suite's programs, with the reference at hand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from tcverify.conformance.cases import Case
from tcverify.equivalence.disagreement import diff_question
from tcverify.equivalence.students import Student
from tcverify.model.definition import Language
from tcverify.model.outcomes import Fault
from tcverify.model.reading import read_program
from tcverify.model.syntax import Syntax, Tree
from tcverify.runtime.workers import Watch
from tcverify.search.replay import MORE_FUEL
from tcverify.search.runner import Runner


def judge(
    student: Student,
    reference: Language,
    syntax: Syntax,
    cases: Iterable[Case],
    fuel: int,
    watched: Callable[[Watch], None] = lambda watch: None,
) -> Iterator[tuple[Case, Tree, Fault | None]]:
    """Each case with how the checkers disagree on it, if they do. Only for a worker."""
    runner = Runner(diff_question(student, reference, syntax), fuel * MORE_FUEL)
    watched(runner.watch(lambda tree: tree))
    for case in cases:
        tree = read_program(case.program, syntax)
        label = runner.run(tree).label
        yield case, tree, label if isinstance(label, Fault) else None

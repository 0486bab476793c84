"""From what a checker does to a mark for each row: all or nothing, or by rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tcverify.conformance.cases import name_of
from tcverify.equivalence.contrasting import Disagreement
from tcverify.errors import InternalError, Nondeterministic, Stopped, UsageError
from tcverify.grading.assignment import Paper
from tcverify.grading.interfaces import hint_for
from tcverify.grading.marks import Mark
from tcverify.grading.program_checkers import BuildFailed
from tcverify.grading.rubric import BY_RULE
from tcverify.grading.testers import Search, Tester, Unfinished
from tcverify.grading.writeups import write_up
from tcverify.grading.wrong_rules import attribute, rules_of
from tcverify.model.outcomes import Verdict
from tcverify.model.reading import read_program
from tcverify.model.space import fits
from tcverify.model.syntax import Rule, sorts_below, subtrees
from tcverify.report.result import Json

#: What a row's marking may end in.
FAILURES = Unfinished, UsageError, InternalError, Stopped


def failure(error: Exception) -> Mark:
    """Only what is surely the submission's fault costs it anything."""
    if isinstance(error, Nondeterministic | BuildFailed):
        return Mark(Verdict.ERROR, reason=str(error))
    if isinstance(error, Unfinished):
        return Mark(Verdict.INCONCLUSIVE, reason=str(error), hold=error.hold)
    if isinstance(error, InternalError):
        return Mark.unmarked(f"marking failed: {error}")
    return Mark.unmarked(f"marking {error}" if isinstance(error, Stopped) else str(error))


def score(tester: Tester) -> Iterator[list[Mark]]:
    """The marks of the rows so far, after each row. A later list may change an earlier mark."""
    return _ByRule(tester).marks() if tester.assignment.rubric.scoring == BY_RULE else _by_row(tester)


def _by_row(tester: Tester) -> Iterator[list[Mark]]:
    marks = []
    for paper in tester.assignment.papers:
        try:
            marks.append(_mark(tester, paper, _examine(tester, paper)))
        except FAILURES as error:
            marks.append(failure(error))
        yield marks


def _examine(tester: Tester, paper: Paper) -> Search:
    """The search has the smaller witnesses, so the suite's are shown only if it has none."""
    try:
        tester.run(paper.cases, thoroughly=False)
    except Unfinished as unfinished:
        search = Search(doubt=unfinished, is_final=False)
    else:
        try:
            search = tester.search(paper)
        except FAILURES as error:
            if isinstance(error, Nondeterministic) or not tester.smallest_failures(paper.cases):
                raise
            search = Search(is_final=False)
    findings = search.findings or list(map(tester.explain, tester.smallest_failures(paper.cases)))
    return replace(search, findings=findings, doubt=None if findings else search.doubt)


def _mark(tester: Tester, paper: Paper, search: Search, wrong: dict[str, Disagreement] | None = None) -> Mark:
    """By rule, the findings are those of the `wrong` rules."""
    student, assignment = tester.student, tester.assignment
    findings, warnings = list[Json](), list(search.warnings)
    for rule, finding in wrong.items() if wrong is not None else [("", each) for each in search.findings]:
        hint = hint_for(finding, tester.reference, assignment.rubric)
        with_page = bool(rule) or not findings
        document = write_up(finding, student.reference_files, tester.replay(finding), hint.for_the_student, with_page)
        findings.append(document | ({"rule": rule} if rule else {}))
        warnings += [hint.for_the_instructor] if hint.for_the_instructor else []
    doubt = search.doubt
    return Mark(
        Verdict.COUNTEREXAMPLE if findings else Verdict.INCONCLUSIVE if doubt else Verdict.NO_COUNTEREXAMPLE,
        findings,
        str(doubt) if doubt else None,
        search.extent,
        search.is_final,
        sorted(student.files | student.reference_files),
        search.cross_checked,
        warnings,
        len(paper.cases),
        doubt.hold if doubt else None,
        {} if wrong is None else {rule: rule not in wrong for rule in paper.rules},
    )


class _ByRule:
    """The suite says which rules are wrong. Each row is then searched without those, until nothing more is found."""

    def __init__(self, tester: Tester) -> None:
        self._tester, self._papers = tester, tester.assignment.papers
        self._rules = {rule for paper in self._papers for rule in paper.rules}
        self._wrong: dict[str, Disagreement] = {}

    def marks(self) -> Iterator[list[Mark]]:
        tester, doubts = self._tester, dict[str, Search | Mark]()
        for paper in self._papers:
            try:
                tester.run(paper.cases, thoroughly=True)
            except Unfinished as unfinished:
                doubts[paper.row.name] = Search(doubt=unfinished, is_final=False)
            except Nondeterministic as error:
                doubts[paper.row.name] = failure(error)
        self._attribute()
        outcomes: list[Search | Mark] = []
        for paper in self._papers:
            try:
                outcomes.append(doubts.get(paper.row.name) or self._search(paper))
            except FAILURES as error:
                outcomes.append(failure(error))
            yield [self._mark(*pair) for pair in zip(self._papers, outcomes, strict=False)]

    def _attribute(self) -> None:
        tester = self._tester
        cases = {case.program: case for paper in self._papers for case in paper.cases}.values()
        in_order = sorted(cases, key=lambda case: len(case.program))
        leaves = frozenset(name_of(rule) for rule in tester.syntax.constructors if self._is_leaf(rule))
        self._wrong = {rule: tester.explain(case) for rule, case in attribute(in_order, tester.faults, leaves).items()}

    def _is_leaf(self, rule: Rule) -> bool:
        below = (each for field in rule.fields for sort in sorts_below(field) for each in sort.rules)
        return self._rules.isdisjoint(name_of(each) for each in below if each.kind == "node")

    def _search(self, paper: Paper) -> Search:
        while self._has_a_program_left(paper):
            search = self._tester.search(paper, self._wrong.keys())
            if not search.findings:
                without = [rule for rule in self._wrong if any(rule in rules_of(case) for case in paper.cases)]
                suffix = f" that have no {' or '.join(without)}" if without and search.extent else ""
                return replace(search, extent=search.extent + suffix)
            if (culprit := self._culprit(search.findings[0])) is None:
                return search
            self._wrong[culprit] = search.findings[0]
        return Search()

    def _has_a_program_left(self, paper: Paper) -> bool:
        """One that is well typed, in the bounds, and has no wrong rule."""
        left = (case for case in paper.cases if case.accepted and rules_of(case).isdisjoint(self._wrong))
        trees = (read_program(case.program, self._tester.syntax) for case in left)
        return not self._wrong or any(fits(tree, paper.depth, paper.size) for tree in trees)

    def _culprit(self, finding: Disagreement) -> str | None:
        """The rule of the node that is blamed, or else of that where the checkers part, or else the outermost."""
        explanation = finding.explanation
        for path in (*(each.path for each in explanation.blame.suspects), explanation.culprit):
            tree = finding.tree
            for number in path or ():
                tree = tree.children[number]
            if path is not None and name_of(tree.rule) in self._rules:
                return name_of(tree.rule)
        names = (name_of(node.rule) for node in subtrees(finding.tree) if node.rule.kind == "node")
        return next((name for name in names if name in self._rules), None)

    def _mark(self, paper: Paper, outcome: Search | Mark) -> Mark:
        if isinstance(outcome, Mark):
            return outcome
        if outcome.findings or not paper.rules:  # the suite has none of its rules, so the row is all or nothing
            return _mark(self._tester, paper, outcome)
        wrong = {rule: self._wrong[rule] for rule in paper.rules if rule in self._wrong}
        is_lost = len(wrong) == len(paper.rules)
        return _mark(self._tester, paper, replace(outcome, doubt=None) if is_lost else outcome, wrong)

"""From what a checker does to a mark for each row: all or nothing, or by rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tcverify.conformance.cases import name_of
from tcverify.equivalence.contrasting import Disagreement
from tcverify.errors import InternalError, Nondeterministic, Stopped, UsageError
from tcverify.explain.transcript import Suspect
from tcverify.grading.assignment import Paper
from tcverify.grading.interfaces import hint_for
from tcverify.grading.marks import Mark
from tcverify.grading.program_checkers import BuildFailed
from tcverify.grading.rubric import BY_RULE
from tcverify.grading.testers import Search, Tester, Unfinished
from tcverify.grading.writeups import write_up
from tcverify.grading.wrong_rules import attribute, rules_of
from tcverify.model.outcomes import Fault, Verdict
from tcverify.model.reading import read_program
from tcverify.model.space import fits
from tcverify.model.syntax import Rule, size_of, sorts_below, subtrees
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
        search = _search_after_the_suite(tester, paper)
    findings = search.findings or list(map(tester.explain, tester.smallest_failures(paper.cases)))
    return replace(search, findings=findings, doubt=None if findings else search.doubt)


def _search_after_the_suite(tester: Tester, paper: Paper) -> Search:
    """If the suite has lost the row, a search is only for better feedback. That is not worth many endless runs."""
    faults = {tester.faults[case.program] for case in tester.smallest_failures(paper.cases)}
    if Fault.DOES_NOT_TERMINATE in faults:
        return Search()
    try:
        return tester.search(paper)
    except FAILURES as error:
        if isinstance(error, Nondeterministic) or not faults:
            raise
        return Search(is_final=False)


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


def _suspecting(rule: str, finding: Disagreement) -> Disagreement:
    """With the student's code for this rule as the first suspect, since the whole suite speaks for that."""

    def is_elsewhere(suspect: Suspect) -> bool:
        node = finding.tree
        for number in suspect.path or ():
            node = node.children[number]
        return suspect.path is None or name_of(node.rule) != rule

    blame = finding.explanation.blame
    blame = replace(blame, suspects=tuple(sorted(blame.suspects, key=is_elsewhere)))
    return replace(finding, explanation=replace(finding.explanation, blame=blame))


class _ByRule:
    """The suite says which rules are wrong. Each row is then searched without those, until nothing more is found."""

    def __init__(self, tester: Tester) -> None:
        self._tester, self._papers = tester, tester.assignment.papers
        self._rules = {rule for paper in self._papers for rule in paper.rules}
        self._wrong: dict[str, Disagreement] = {}

    def marks(self) -> Iterator[list[Mark]]:
        doubts = {paper.row.name: self._run_suite(paper) for paper in self._papers}
        self._attribute(unfinished={name for name, doubt in doubts.items() if doubt})
        outcomes: list[Search | Mark] = []
        for paper in self._papers:
            try:
                outcomes.append(doubts[paper.row.name] or self._search(paper))
            except FAILURES as error:
                outcomes.append(failure(error))
            yield [self._mark(*pair) for pair in zip(self._papers, outcomes, strict=False)]

    def _run_suite(self, paper: Paper) -> Search | Mark | None:
        """What keeps the row from being marked by rule, if anything does."""
        try:
            try:
                self._tester.run(paper.cases, thoroughly=True)
            except Nondeterministic:  # it may be another row's rule that keeps state
                self._tester.run([c for c in paper.cases if rules_of(c) <= paper.constructors], thoroughly=True)
        except Unfinished as unfinished:
            return Search(doubt=unfinished, is_final=False)
        except Nondeterministic as error:
            return failure(error)
        return None

    def _attribute(self, unfinished: set[str]) -> None:
        """The programs that the `unfinished` rows did not come to are no evidence against their rules."""
        tester = self._tester
        cases = {
            case.program: case
            for paper in self._papers
            for case in paper.cases
            if case.program in tester.faults or paper.row.name not in unfinished
        }
        in_order = sorted(cases.values(), key=lambda case: len(case.program))
        leaves = frozenset(name_of(rule) for rule in tester.syntax.constructors if self._is_leaf(rule))
        for rule, case in attribute(in_order, tester.faults, leaves).items():
            self._wrong[rule] = _suspecting(rule, tester.explain(case))

    def _is_leaf(self, rule: Rule) -> bool:
        below = (each for field in rule.fields for sort in sorts_below(field) for each in sort.rules)
        return self._rules.isdisjoint(name_of(each) for each in below if each.kind == "node")

    def _search(self, paper: Paper) -> Search:
        while self._has_a_program_left(paper):
            search = self._tester.search(paper, self._wrong.keys())
            if not search.findings:
                without = [rule for rule in self._wrong if rule in paper.constructors]
                suffix = f" that have no {' or '.join(without)}" if without and search.extent else ""
                return replace(search, extent=search.extent + suffix)
            if (culprit := self._culprit(search.findings)) is None:
                return search
            self._wrong[culprit[0]] = culprit[1]
        return Search()

    def _has_a_program_left(self, paper: Paper) -> bool:
        """One that is well typed, in the row's grammar and bounds, and has no wrong rule."""
        usable = paper.constructors.difference(self._wrong)
        left = (case for case in paper.cases if case.accepted and rules_of(case) <= usable)
        trees = (read_program(case.program, self._tester.syntax) for case in left)
        return not self._wrong or any(fits(tree, paper.depth, paper.size) for tree in trees)

    def _culprit(self, findings: list[Disagreement]) -> tuple[str, Disagreement] | None:
        """The outermost rule of the smallest failure. Blame is not asked: a busy machine may cut that short."""
        failures = [(read_program(each.smaller or each.program, self._tester.syntax), each) for each in findings]
        tree, finding = min(failures, key=lambda failure: (size_of(failure[0]), failure[1].kind))
        names = (name_of(node.rule) for node in subtrees(tree) if node.rule.kind == "node")
        return next(((name, finding) for name in names if name in self._rules), None)

    def _mark(self, paper: Paper, outcome: Search | Mark) -> Mark:
        if isinstance(outcome, Mark):
            return outcome
        if outcome.findings or not paper.rules:  # the suite has none of its rules, so the row is all or nothing
            return _mark(self._tester, paper, outcome)
        wrong = {rule: self._wrong[rule] for rule in paper.rules if rule in self._wrong}
        is_lost = len(wrong) == len(paper.rules)
        return _mark(self._tester, paper, replace(outcome, doubt=None) if is_lost else outcome, wrong)

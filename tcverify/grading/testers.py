"""What marking asks of a checker, whether it is a function in Python or another program."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from tcverify.conformance.cases import Case, name_of
from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.disagreement import harm_question
from tcverify.equivalence.restating import explain_disagreement
from tcverify.equivalence.students import Student
from tcverify.errors import Stopped
from tcverify.grading.assignment import Assignment, Paper
from tcverify.grading.marks import Hold
from tcverify.grading.wrong_rules import rules_of
from tcverify.model.definition import Language
from tcverify.model.judging import runs_untyped
from tcverify.model.outcomes import Fault
from tcverify.model.reading import read_program
from tcverify.model.syntax import Syntax
from tcverify.search.answer import Witness
from tcverify.search.replay import run_alone

#: By the wall clock, for one run that has fuel. It is generous, so that a busy machine does not cut the run short.
SECONDS_FOR_ONE_RUN = 120.0


class Unfinished(Exception):
    """Some programs have no answer. The message says why."""

    def __init__(self, reason: str, hold: Hold = Hold.UNDECIDED) -> None:
        super().__init__(reason)
        self.hold = hold


@dataclass
class Search:
    """What came of searching a row's bounds."""

    findings: list[Disagreement] = field(default_factory=list)
    #: The bounds that were finished, in words.
    extent: str = ""
    #: What keeps it from being a pass, if it has no finding.
    doubt: Unfinished | None = None
    #: Whether another try could only give the same.
    is_final: bool = True
    cross_checked: int = 0
    warnings: list[str] = field(default_factory=list)


class Quarantine:
    """A hang takes seconds, so after one, programs that would most likely hang in the same way are passed over.

    They are those with all of its rules; but an ill-typed program says nothing of well-typed ones.
    """

    def __init__(self) -> None:
        self._failures: list[tuple[frozenset[str], bool]] = []

    def add(self, case: Case) -> None:
        self._failures.append((rules_of(case), case.accepted))

    def holds(self, case: Case) -> bool:
        return any(rules <= rules_of(case) and (accepted or not case.accepted) for rules, accepted in self._failures)


class Tester(ABC):
    def __init__(self, assignment: Assignment, reference: Language, syntax: Syntax, student: Student) -> None:
        self.assignment, self.reference, self.syntax, self.student = assignment, reference, syntax, student
        self.fuel = assignment.options.fuel_for(reference)
        #: The outcome of each program that has been run.
        self.faults: dict[str, Fault | None] = {}
        self._explained: dict[str, Disagreement] = {}

    @abstractmethod
    def run(self, cases: Sequence[Case], thoroughly: bool) -> None:
        """Put their outcomes in `faults`. After a failure that is slow, it goes on only if `thoroughly`.

        Raises `Unfinished`, or `Nondeterministic` if the checker's answers vary.
        """

    @abstractmethod
    def search(self, paper: Paper, without: Collection[str] = ()) -> Search:
        """All the programs in a row's bounds, less those that have any of these rules."""

    @abstractmethod
    def replay(self, finding: Disagreement) -> str:
        """A shell command with which the student can see their checker's answer."""

    def grammar_of(self, paper: Paper, without: Collection[str]) -> Syntax:
        grammar = paper.row.restrict(self.syntax)
        return grammar.restricted(lambda rule: name_of(rule) not in without) if without else grammar

    def smallest_failures(self, cases: Iterable[Case]) -> list[Case]:
        """One of each kind, from cases that are in order of size."""
        first: dict[Fault, Case] = {}
        for case in cases:
            if fault := self.faults.get(case.program):
                first.setdefault(fault, case)
        return list(first.values())

    def explain(self, case: Case, minimal: bool = False) -> Disagreement:
        if case.program not in self._explained:
            self._explained[case.program] = self._explain(case)
        finding = self._explained[case.program]
        return replace(finding, minimal=minimal or finding.size == 1)

    def _explain(self, case: Case) -> Disagreement:
        fault, tree = self.faults[case.program], read_program(case.program, self.syntax)
        assert fault is not None
        goes_wrong = False
        if fault == Fault.ACCEPTS_TOO_MUCH and runs_untyped(self.reference):
            accepting = replace(self.student, typecheck=lambda program: None, constructors={}, literal=None)
            question = harm_question(accepting, self.reference, self.syntax, self.fuel)
            try:
                goes_wrong = run_alone(question, tree, self.fuel, SECONDS_FOR_ONE_RUN) == Fault.HARMFUL
            except Stopped:
                goes_wrong = False
        witness = Witness(tree, fault, "suite", False, 0.0)
        return explain_disagreement(self.student, self.reference, self.syntax, witness, self.fuel, goes_wrong)

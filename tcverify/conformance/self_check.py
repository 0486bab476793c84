"""`diff STUDENT DIR`: a checker against a saved suite, with no reference."""

from __future__ import annotations

import os
import time
from collections import Counter
from dataclasses import dataclass, field, fields, replace

from tcverify.conformance import responses, storing
from tcverify.conformance.blueprint import Rebuilt, rebuild
from tcverify.conformance.cases import Suite
from tcverify.conformance.responses import Response
from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.namespaces import Namespace
from tcverify.equivalence.side_by_side import FAULTS, DiffResult, rows
from tcverify.equivalence.students import Student, StudentLike, name_of_student
from tcverify.errors import Stopped, UsageError
from tcverify.explain.retracing import explain
from tcverify.explain.transcript import Explanation
from tcverify.external.command import Command
from tcverify.model.definition import Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.outcomes import Fault, Verdict
from tcverify.model.reading import counted
from tcverify.model.rebuilding import to_python
from tcverify.model.syntax import size_of
from tcverify.report import blocks, text
from tcverify.report.blocks import Block
from tcverify.report.result import Finding, Json
from tcverify.search.options import Options

#: The options that are about a search, which there is none of here.
_OF_A_SEARCH = {"depth", "size", "width", "type_depth", "limits", "domains"}
_OF_A_SEARCH |= {"engine", "sketch", "corpus", "scheduler", "all", "known"}


@dataclass
class Failure(Disagreement):
    rule: str = ""
    #: Its line in suite.jsonl, and how many programs fail in this way.
    number: int = 0
    alike: int = 0

    @property
    def extra(self) -> Json:
        return super().extra | {"rule": self.rule, "case": self.number, "count": self.alike}

    def rows(self) -> list[tuple[str, str]]:
        shown = [(label.replace("reference", "expected"), words) for label, words in rows(self) if label != "size"]
        return [
            ("rule", self.rule),
            *shown,
            ("case", f"line {self.number} of {storing.LINES}; the first of {self.alike:,}"),
        ]


@dataclass(repr=False)
class SelfCheck(DiffResult):
    programs: int = 0
    tried: int = 0
    #: How many programs the checker fails on, by the rule that is likely at fault.
    failed: dict[str, int] = field(default_factory=dict)

    @property
    def extra(self) -> Json:
        suite = {"programs": self.programs, "tried": self.tried, "failed": sum(self.failed.values())}
        return super().extra | {"suite": suite | {"rules": self.failed}}

    def text(self) -> str:
        subject, programs = f" in {self.language}" if self.language else "", counted(self.programs, "program")
        if self.verdict.is_pass:
            scope = "That holds for those programs only; others may still be judged wrongly."
            lines = [f"No counterexample{subject} among the {programs} of the suite in {self.reference}.", scope]
        elif self.verdict != Verdict.COUNTEREXAMPLE:
            lines = [text.headline(self)]
        else:
            lines = []
            for finding in self.findings:
                assert isinstance(finding, Failure)
                lines += [f"Counterexample{subject}: the checker {FAULTS[finding.kind]}.", ""]
                lines += [text.table(finding.rows()), ""]
            tried = f"the {programs}" if self.tried == self.programs else f"the first {self.tried:,} of the {programs}"
            by_rule = ", ".join(f"{rule} {count:,}" for rule, count in self.failed.items())
            lines.append(
                f"It fails on {sum(self.failed.values()):,} of {tried} in {self.reference}. By rule: {by_rule}."
            )
        return "\n".join(lines + text.closing_lines(self))

    def page(self, finding: Finding) -> list[Block]:
        from tcverify.report.derivation import derivation
        from tcverify.report.page import source_section, tree_section

        assert isinstance(finding, Failure)
        explanation = finding.explanation
        facts = [("Rule", finding.rule), ("Student", finding.student_verdict), ("Expected", finding.reference_verdict)]
        heading = blocks.heading("The student's derivation", "Each bar is a call of the checker.")
        return [
            blocks.title(f"The checker {FAULTS[finding.kind]}", f"{self.language or 'The student'} against a suite"),
            blocks.code(explanation.shown or finding.program),
            blocks.facts(facts, marked=["Student"]),
            *source_section(explanation.place, "The student's line"),
            *([heading, *derivation(explanation.typing)] if explanation.typing else []),
            *tree_section(finding.tree, explanation, ""),
        ]


def check_against(given: StudentLike, path: str | os.PathLike[str], options: Options) -> SelfCheck:
    """The first program of each kind of disagreement. A suite has its smallest first."""
    usual = Options()
    for each in fields(options):
        if each.name in _OF_A_SEARCH and getattr(options, each.name) != getattr(usual, each.name):
            flag = each.name.replace("_", "-").replace("limits", "limit")
            raise UsageError(f"--{flag} is for a search against a reference; a suite's programs are fixed")
    folder = storing.folder_of(path)
    suite = storing.load(folder)
    suite = replace(suite, fuel=options.fuel or suite.fuel)
    student = responses.load_alone(given, suite, folder, options.timeout)
    result = SelfCheck("diff", name_of_student(given), Verdict.NO_COUNTEREXAMPLE, reference=os.fspath(path))
    result.programs = len(suite.cases)
    if isinstance(student.typecheck, Command):
        rebuilt, answers = rebuild(suite.blueprint, None), responses.of_command(student.typecheck, suite, result.notes)
    else:
        rebuilt = rebuild(suite.blueprint, _namespace_of(student))
        answers = responses.of_python(student, suite, rebuilt.syntax, rebuilt.trees, options.timeout)
        result.warnings += _caveats(student, suite, rebuilt)
    given_answers: list[Response] = []
    try:
        for response in answers:
            given_answers.append(response)
    except Stopped as stop:
        result.stopped = stop
    blamed = _blamed(suite, given_answers)
    result.tried, result.failed = len(given_answers), Counter(blamed.values())
    _conclude(result, suite, given_answers)
    faults = [each for each in given_answers if each.fault]
    for kind, alike in Counter(each.fault for each in faults).items():
        first = next(each for each in faults if each.fault is kind)
        result.findings.append(_failure(student, suite, rebuilt, first, blamed[first.number], alike))
    result.seconds["total"] = time.monotonic() - options.started
    return result


def _namespace_of(student: Student) -> Namespace:
    own = student.language
    declared = compile_grammar(own.grammar, own.width, domains=own.domains).constructors if own else []
    return Namespace([student.typecheck, *(rule.make for rule in declared)])


def _caveats(student: Student, suite: Suite, rebuilt: Rebuilt) -> list[str]:
    warnings = []
    if rebuilt.missing:
        names = ", ".join(rebuilt.missing)
        warnings.append(f"the checker's code neither defines nor imports {names}, so it was given stand-ins")
    if any(case.error_kind for case in suite.cases) and not responses.error_kind_of(student, suite):
        warnings.append("kinds of error were not compared; to do so, give the checker as a Language with error_kind")
    return warnings


def _blamed(suite: Suite, answers: list[Response]) -> dict[int, str]:
    """For each case that fails, its rule; or else a rule that it relies on, if that has failed on a smaller case."""
    blamed: dict[int, str] = {}
    wrong: list[str] = []
    for number in (each.number for each in answers if each.fault):
        case = suite.cases[number]
        blamed[number] = next((rule for rule in wrong if rule in (case.rule, *case.uses)), case.rule)
        wrong += [] if blamed[number] in wrong else [blamed[number]]
    return blamed


def _conclude(result: SelfCheck, suite: Suite, answers: list[Response]) -> None:
    """A pass needs a right answer to every program."""
    undecided = [each for each in answers if each.is_undecided]
    result.claim = "the checker gives the suite's answers"
    if result.tried < result.programs:
        result.reason = f"the checker {result.stopped} on {suite.cases[result.tried].program}"
    elif undecided:
        case = suite.cases[undecided[0].number]
        result.reason = (
            f"the reference compares types in a way of its own, so a suite cannot tell whether {len(undecided):,} of "
            f"the checker's are right. On {case.program} it {undecided[0].said}, and the suite has {case.type}"
        )
    if result.failed:
        result.verdict, result.reason = Verdict.COUNTEREXAMPLE, None
    elif result.reason:
        result.verdict = Verdict.INCONCLUSIVE


def _failure(student: Student, suite: Suite, rebuilt: Rebuilt, response: Response, rule: str, alike: int) -> Failure:
    case, tree, kind = suite.cases[response.number], rebuilt.trees[response.number], response.fault
    assert kind is not None
    explanation, python = Explanation(), ""
    if not isinstance(student.typecheck, Command):
        python = to_python(tree)
        if kind is not Fault.DOES_NOT_TERMINATE:
            checker = Language(None, student.typecheck, rejects=student.rejects)
            explanation = explain(checker, rebuilt.syntax, tree, suite.fuel)
    explanation.shown, expected = case.text, case.verdict
    message = explanation.message = f"in the rule for {rule}, the checker {response.said}; the reference {expected}"
    finding = Failure(kind, case.program, python, size_of(tree), False, message, tree, explanation)
    finding.student_verdict, finding.reference_verdict = response.said, expected
    finding.rule, finding.number, finding.alike = rule, response.number + 1, alike
    return finding
